"""Much of `jax.numpy`, `jax.scipy` and `lax`, over types, under `jit`, `vmap` and `grad`."""

import inspect
import zlib
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import sweep
from support import assert_close, on_both

QUICK_ONE_IN = 67
TOLERANCE_BY_BITS = {16: 6e-2, 32: 2e-4, 64: 1e-9}


def is_inexact(array: Any) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))


def gradient(function: Callable[..., Any], arguments: list[Any]) -> Any:
    """Of a sum of the results, each element with another weight."""

    def loss(*arguments: Any) -> Any:
        results = filter(is_inexact, jax.tree.leaves(function(*arguments)))
        weights = [(it.ravel(), np.cos(np.arange(it.size))) for it in results]
        return sum((jnp.sum((it * weight).real) for it, weight in weights), jnp.zeros(()))

    positions = [at for at, it in enumerate(arguments) if is_inexact(it)]
    return jax.grad(loss, positions)(*arguments) if positions else None


def xla_takes(function: Any, *arguments: Any) -> bool:
    """JAX refuses some types, and cannot batch or differentiate every function."""
    try:
        with jax.default_device(jax.devices("cpu")[0]):
            function.lower(*arguments)
    except (TypeError, ValueError, NotImplementedError):
        return False
    return True


@pytest.mark.parametrize(
    ("name", "function", "dtype"),
    [
        pytest.param(
            *case, id=f"{case[0]}-{case[2]}", marks=[pytest.mark.slow] * (at % QUICK_ONE_IN > 0)
        )
        for at, case in enumerate(sweep.cases())
    ],
)
def test_against_xla(name: str, function: Callable[..., Any], dtype: str) -> None:
    source, element = np.random.default_rng(zlib.crc32(name.encode())), jnp.dtype(dtype)
    makers = [sweep.ARGUMENTS[parameter] for parameter in inspect.signature(function).parameters]
    arguments = [make(source, element) for make in makers]
    batch = [np.stack([make(source, element) for _ in range(3)], -1) for make in makers]

    ways = {
        "jit": jax.jit(lambda arguments, _: function(*arguments)),
        "vmap": jax.jit(lambda _, batch: jax.vmap(function, in_axes=-1)(*batch)),
        "grad": jax.jit(lambda arguments, _: gradient(function, arguments)),
    }
    with jax.enable_x64():
        ways = {way: it for way, it in ways.items() if xla_takes(it, arguments, batch)}
        if "jit" not in ways:
            pytest.skip("JAX does not take it for XLA either")
        all_ways = jax.jit(lambda *both: {way: it(*both) for way, it in ways.items()})
        ours, theirs = on_both(lambda: all_ways(arguments, batch))

    # A result is no better than the narrower of its own type and the arguments'.
    for way, results in theirs.items():
        for got, want in zip(jax.tree.leaves(ours[way]), jax.tree.leaves(results), strict=True):
            bits = [jnp.finfo(it.dtype).bits for it in [want, *arguments] if is_inexact(it)]
            assert_close({way: got}, {way: want}, TOLERANCE_BY_BITS[min(bits, default=64)])
