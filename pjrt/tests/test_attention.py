"""Attention as people write it gives XLA's results, and never stores its scores."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import Array
from support import assert_close, on_both

attend = jax.nn.dot_product_attention


def by_hand(q: Array, k: Array, v: Array, fill: float = -jnp.inf, cap: float = 0) -> Array:
    scores = jnp.einsum("bthd,bshd->bhts", q, k) / 4
    scores = cap * jnp.tanh(scores / cap) if cap else scores
    later = jnp.triu(jnp.ones(scores.shape[2:], bool), 1)
    return jnp.einsum("bhts,bshd->bthd", jax.nn.softmax(jnp.where(later, fill, scores)), v)


def as_exported(q: Array, k: Array, v: Array) -> Array:
    """PyTorch's way: heads in the batch, a mask that is added, and empty rows made zero."""
    b, t, h, d = q.shape
    q, k, v = (x.transpose(0, 2, 1, 3).reshape(b * h, -1, d) for x in (q, k, v))
    mask = jnp.where(jnp.tri(t, k.shape[1], -1, dtype=bool), 0, -jnp.inf)
    scores = ((q / 2) @ (k / 2).mT).reshape(b, h, t, -1) + mask
    weights = jnp.where((scores == -jnp.inf).all(-1, keepdims=True), 0, jax.nn.softmax(scores))
    return (weights.reshape(b * h, t, -1) @ v).reshape(b, h, t, d)


def divided_last(q: Array, k: Array, v: Array) -> Array:
    """With a bias by distance, and with the division after the second product."""
    distance = abs(jnp.arange(q.shape[1])[:, None] - jnp.arange(k.shape[1]))
    scores = jnp.einsum("bthd,bshd->bhts", q, k) - distance / 50
    powers = jnp.exp(scores - scores.max(-1, keepdims=True))
    return powers @ v.transpose(0, 2, 1, 3) / powers.sum(-1, keepdims=True)


def padded(q: Array, k: Array, v: Array) -> Array:
    lengths = jnp.array([q.shape[1] // 2], jnp.int32)
    return attend(q, k, v, query_seq_lengths=lengths, key_value_seq_lengths=lengths)


Attention = Callable[[Array, Array, Array], Array]

# Each with the heads of its keys, and their number beside the queries'.
FORMS: dict[str, tuple[Attention, int, float]] = {
    "plain": (attend, 4, 1),
    "causal": (partial(attend, is_causal=True), 4, 1),
    "grouped": (partial(attend, is_causal=True), 2, 1),
    "local": (partial(attend, local_window_size=(70, 10)), 1, 1),
    "cross": (attend, 4, 1.5),
    "padded": (padded, 4, 1),
    "by_hand": (by_hand, 4, 1),
    "capped": (partial(by_hand, fill=-1e9, cap=3), 4, 1),
    "shallow_mask": (partial(by_hand, fill=-2), 4, 1),
    "as_exported": (as_exported, 4, 1),
    "divided_last": (divided_last, 4, 0.5),
}


def arguments(form: str, tokens: int, dtype: Any = np.float32) -> list[np.ndarray]:
    _, heads, ratio = FORMS[form]
    shapes = [(1, tokens, 4, 16), *[(1, int(tokens * ratio), heads, 16)] * 2]
    rng = np.random.default_rng(0)
    return [rng.standard_normal(shape, np.float32).astype(dtype) for shape in shapes]


def gradient(attention: Attention) -> Callable[..., Any]:
    return jax.grad(lambda *qkv: (attention(*qkv) ** 2).sum(), (0, 1, 2))


def temp_bytes(function: Callable[..., Any], inputs: list[np.ndarray]) -> int:
    with jax.default_device(jax.devices("hloom")[0]):
        stats: Any = jax.jit(function).lower(*inputs).compile().memory_analysis()
    return stats.temp_size_in_bytes


@pytest.mark.parametrize("form", FORMS)
def test_results_and_gradients(form: str) -> None:
    attention = FORMS[form][0]
    for function, tokens in [(attention, 601), (gradient(attention), 1500)]:
        inputs = arguments(form, tokens)
        assert_close(*on_both(partial(jax.jit(function), *inputs)), 2e-4)


@pytest.mark.parametrize("form", FORMS)
def test_memory_is_linear(form: str) -> None:
    for function in [FORMS[form][0], gradient(FORMS[form][0])]:
        short, long = (temp_bytes(function, arguments(form, it)) for it in (16384, 65536))
        assert long < 8 * short


def test_bfloat16() -> None:
    inputs = arguments("grouped", 700, jnp.bfloat16)
    assert_close(*on_both(partial(jax.jit(FORMS["grouped"][0]), *inputs)), 2e-2)


@pytest.mark.parametrize("form", ["causal", "by_hand"])
@pytest.mark.parametrize("operand", range(3))
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e38])
def test_what_is_not_finite_spreads_as_written(form: str, operand: int, value: float) -> None:
    inputs = arguments(form, 601)
    inputs[operand][0, 0, 0, 0] = inputs[operand][0, 500, 1, 2] = value
    ours, theirs = on_both(partial(jax.jit(FORMS[form][0]), *inputs))
    np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
