"""Checks of the plugin on the GPU that HLOOM_DEVICE names, beside XLA's CPU.

It is a script, since a process has one device and a machine with a GPU may lack pytest. It runs
the checks that its arguments name, or all, and goes on past a failure.
"""

import ctypes
import sys
import traceback
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax_plugins.hloom import _library
from support import assert_close, on_both

RNG = np.random.default_rng(0)


def normal(*shape: int, dtype: Any = np.float32) -> np.ndarray:
    real, imaginary = RNG.standard_normal((2, *shape))
    return (real + 1j * imaginary if np.dtype(dtype).kind == "c" else real).astype(dtype)


def waits() -> int:
    count = _library.load().hloom_waits
    count.restype = ctypes.c_uint64
    return int(count())


def assert_stays_on_device(function: Callable[..., Any], *inputs: Any, tolerance: float) -> None:
    compiled = jax.jit(function).lower(*inputs).compile()
    arrays = jax.block_until_ready(jax.device_put(inputs))
    before = waits()
    results = compiled(*arrays)
    jax.block_until_ready(results)
    assert waits() == before, compiled.as_text()
    with jax.default_device(jax.devices("cpu")[0]):
        assert_close(jax.device_get(results), jax.device_get(jax.jit(function)(*inputs)), tolerance)


def a_training_step_never_waits() -> None:
    def step(weights: Any, key: jax.Array, x: jax.Array) -> Any:
        key, mask = jax.random.split(key)

        def loss(weights: Any) -> jax.Array:
            hidden = jax.nn.relu(x @ weights[0]) * jax.random.bernoulli(mask, 0.9, (len(x), 64))
            return -jax.nn.log_softmax(hidden @ weights[1])[:, 0].mean()

        value, gradients = jax.value_and_grad(loss)(weights)
        return jax.tree.map(lambda w, g: w - 0.01 * g, weights, gradients), key, value

    start = [normal(32, 64) / 6, normal(64, 10) / 8], normal(48, 32)
    counts = []

    def train() -> Any:
        jitted, (weights, x) = jax.jit(step, donate_argnums=0), jax.device_put(start)
        weights, key, loss = jax.block_until_ready(jitted(weights, jax.random.key(0), x))
        before = waits()
        for _ in range(20):
            weights, key, loss = jitted(weights, key, x)
        jax.block_until_ready(loss)
        counts.append(waits() - before)
        return weights, loss

    assert_close(*on_both(train), 1e-4)
    assert counts[0] == 0, f"20 steps waited {counts[0]} times"


def a_call_to_the_host_is_counted_as_a_wait() -> None:
    x, before = jax.device_put(normal(4, 4)), waits()
    jnp.linalg.eigvalsh(x).block_until_ready()
    assert waits() > before


def random_bits_are_one_kernel() -> None:
    draw = jax.jit(lambda key: jax.random.normal(jax.random.wrap_key_data(key), (1000, 64)))
    compiled = draw.lower(np.uint32([0, 7])).compile()
    stats: Any = compiled.memory_analysis()
    assert stats.temp_size_in_bytes < 1000, compiled.as_text()
    assert_stays_on_device(draw, np.uint32([0, 7]), tolerance=1e-5)


def small_factorisations_stay_on_the_device() -> None:
    def factorise(a: jax.Array, tall: jax.Array) -> Any:
        definite = a @ a.mT.conj() + jnp.eye(7)
        return (
            jnp.linalg.cholesky(definite),
            jnp.linalg.cholesky(-definite, upper=True),
            jnp.linalg.solve(definite, tall[..., :7, :]),
            jnp.linalg.det(a.at[0, 0, 3].set(0)),
            jax.vmap(jax.vmap(jax.scipy.linalg.lu))(tall.mT),
            jnp.linalg.qr(tall),
            jnp.linalg.qr(a.at[..., 2].set(0) * 1e-30, "complete"),
            jax.lax.linalg.triangular_solve(definite, tall[..., :7, :].mT, transpose_a=True),
        )

    for dtype in (np.float32, np.complex64):
        inputs = normal(2, 3, 7, 7, dtype=dtype), normal(2, 3, 9, 4, dtype=dtype)
        assert_stays_on_device(factorise, *inputs, tolerance=1e-4)


def small_ffts_stay_on_the_device() -> None:
    def transform(x: jax.Array) -> Any:
        return jnp.fft.fft(x), jnp.fft.ifft2(x), jnp.fft.rfft(x.real), jnp.fft.irfft(x, 63)

    assert_stays_on_device(transform, normal(15, 224, dtype=np.complex64), tolerance=1e-5)


attend = partial(jax.nn.dot_product_attention, is_causal=True)
gradient = jax.grad(lambda *qkv: (attend(*qkv) ** 2).sum(), (0, 1, 2))


def attention_stores_no_scores() -> None:
    long = [jax.ShapeDtypeStruct((1, 4096, 4, 32), jnp.bfloat16)] * 3
    with jax.default_matmul_precision("default"):
        stats: Any = jax.jit(gradient).lower(*long).compile().memory_analysis()
    assert stats.temp_size_in_bytes < 16e6, stats


def the_gradient_of_attention_is_right() -> None:
    inputs = normal(1, 1500, 4, 16), normal(1, 1500, 2, 16), normal(1, 1500, 2, 16)
    assert_stays_on_device(gradient, *inputs, tolerance=2e-4)


CHECKS = [
    a_training_step_never_waits,
    a_call_to_the_host_is_counted_as_a_wait,
    random_bits_are_one_kernel,
    small_factorisations_stay_on_the_device,
    small_ffts_stay_on_the_device,
    attention_stores_no_scores,
    the_gradient_of_attention_is_right,
]


def passes(check: Callable[[], None]) -> bool:
    try:
        check()
    except Exception:  # noqa: BLE001 (it is reported)
        print(f"{check.__name__}: FAILED\n{traceback.format_exc()}", flush=True)
        return False
    print(f"{check.__name__}: passed", flush=True)
    return True


if __name__ == "__main__":
    jax.config.update("jax_platforms", "hloom,cpu")
    jax.config.update("jax_default_matmul_precision", "highest")
    chosen = [check for check in CHECKS if check.__name__ in sys.argv or len(sys.argv) == 1]
    sys.exit(sum(not passes(check) for check in chosen))
