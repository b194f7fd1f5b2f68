"""Small programs whose answers are known, each of a kind that a compiler easily gets wrong."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import Array
from numpy.testing import assert_allclose, assert_array_equal

f32 = np.float32


def random(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, f32)


# What versions of JAX lower in different ways


def test_normal_samples() -> None:
    assert_allclose(jax.random.normal(jax.random.key(0), (2,)), [1.6226422, 2.0252647], rtol=1e-6)


def test_exact_gelu() -> None:
    assert_allclose(jax.nn.gelu(f32(0.5), approximate=False), 0.3457312, rtol=1e-6)


def test_log_gamma() -> None:
    assert_allclose(jax.scipy.special.gammaln(f32([5])), np.log([24]), rtol=1e-6)


def test_result_of_pmap() -> None:
    assert_array_equal(np.asarray(jax.pmap(lambda x: 2 * x)(np.arange(4, dtype=f32))), [0, 2, 4, 6])


# A value is the same wherever it is used


@pytest.mark.parametrize("shape", [(64, 64), (60, 70)])
def test_gradient_of_a_maximum(shape: tuple[int, int]) -> None:
    gradient = jax.jit(jax.grad(lambda x: (0.3 * x + 0.1).max(0).sum()))(random(*shape))
    assert_allclose(gradient.sum(0), 0.3, rtol=1e-6)


def test_softmax_of_masked_rows() -> None:
    weights = jax.jit(lambda x: jax.nn.softmax(0.1 * x))(np.full((128, 128), -1e30, f32))
    assert_array_equal(weights, 1 / 128)


# Long sums


@pytest.mark.parametrize(("dtype", "length"), [(jnp.bfloat16, 1000), (jnp.float16, 8192)])
def test_running_sum_of_narrow_floats(dtype: Any, length: int) -> None:
    assert_allclose(float(jnp.cumsum(jnp.ones((length, 64), dtype), 0)[-1, 0]), length, rtol=1e-2)


@pytest.mark.parametrize("shape", [(10**6, 16), (10**7, 1)])
def test_running_sum_of_tenths(shape: tuple[int, int]) -> None:
    assert_allclose(jnp.cumsum(np.full(shape, 0.1, f32), 0)[-1], shape[0] / 10, rtol=1e-5)


def test_running_log_sum() -> None:
    last = jax.lax.cumlogsumexp(np.zeros(4_000_000, f32))[-1]
    assert_allclose(last, np.log(4e6), rtol=1e-4)


def test_column_sums() -> None:
    assert_allclose(jnp.sum(np.full((200_000, 512), 0.1, f32), 0), 20_000, rtol=5e-6)


def test_histogram_in_a_loop() -> None:
    def count(total: Array, batch: Array) -> tuple[Array, None]:
        return total + jnp.zeros(5000).at[batch].add(1.0), None

    histogram = jax.jit(lambda batches: jax.lax.scan(count, jnp.zeros(5000), batches)[0])
    assert histogram(np.zeros((20_000, 1000), np.int32))[0] == 20_000_000


# Decompositions


def test_eigenvalues_of_a_badly_scaled_matrix() -> None:
    a, scales = random(6, 6), 100.0 ** np.arange(6)
    got = jnp.linalg.eigvals((a * scales[:, None] / scales).astype(f32))
    assert_allclose(np.sort(got.real), np.sort(np.linalg.eigvals(a).real), atol=1e-4)


def one_hot_rows() -> np.ndarray:
    rng = np.random.default_rng(7)
    rng.standard_normal((400, 200))
    return np.eye(400, dtype=f32)[rng.integers(0, 400, 400)]


def checkerboard() -> np.ndarray:
    return np.add.outer(np.arange(300), np.arange(300)) % 2.0


def projection() -> np.ndarray:
    basis = np.linalg.qr(np.random.default_rng(0).standard_normal((400, 200)))[0]
    return basis @ basis.T


@pytest.mark.parametrize("make", [one_hot_rows, checkerboard, projection])
def test_svd(make: Callable[[], np.ndarray]) -> None:
    a = make()
    want = np.linalg.svd(a.astype(np.float64), compute_uv=False)
    with jax.enable_x64():
        u, s, vt = map(np.asarray, jnp.linalg.svd(a))
    tolerance = 100 * np.finfo(a.dtype).eps * want[0]
    assert_allclose(s, want, rtol=0, atol=tolerance)
    assert_allclose(u * s @ vt, a, rtol=0, atol=tolerance)
