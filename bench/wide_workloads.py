"""Programs with much work in awkward shapes, which must still divide among many threads."""

import jax
import jax.numpy as jnp
import numpy as np
import workloads
from jax import Array, lax
from numpy.random import Generator as Rng
from workloads import Program, conv, normal, weight, workload

# The decorator adds to the list of the first set.
FIRST_SET = len(workloads.WORKLOADS)


@workload("dense")
def narrow_product(rng: Rng) -> Program:
    """A product with a long sum and few columns."""
    return Program(lambda a, b: [a @ b], [normal(rng, 2048, 4096), weight(rng, 4096, 128)])


@workload("dense", tol=5e-4)
def filter_gradient(rng: Rng) -> Program:
    """The gradient of a convolution by its filter."""

    def fn(x: Array, kernel: Array, slope: Array) -> list[Array]:
        return list(jax.vjp(lambda kernel: conv(x, kernel), kernel)[1](slope))

    inputs = [normal(rng, 16, 56, 56, 32), weight(rng, 3, 3, 32, 32), normal(rng, 16, 56, 56, 32)]
    return Program(fn, inputs)


@workload("dense", tol=5e-4)
def tall_gram(rng: Rng) -> Program:
    """The Gram matrix of a million rows."""
    return Program(lambda x: [x.T @ x], [normal(rng, 1_000_000, 32)])


@workload("dense")
def vector_times_matrix(rng: Rng) -> Program:
    """A vector times a matrix that no cache holds."""
    return Program(lambda x, a: [x @ a], [normal(rng, 8191), weight(rng, 8191, 4096)])


@workload("dense", tol=1e-2)
def large_solve(rng: Rng) -> Program:
    """A system of 2,000 equations."""
    matrix = normal(rng, 2000, 2000) + 100 * np.eye(2000, dtype=np.float32)
    return Program(lambda a, b: [jnp.linalg.solve(a, b)], [matrix, normal(rng, 2000)])


@workload("fusion", tol=1e-3)
def few_long_rows(rng: Rng) -> Program:
    """A softmax and an argmax of four long rows."""
    return Program(lambda x: [jax.nn.softmax(x), x.argmax(1)], [normal(rng, 4, 3_000_001)])


@workload("fusion", tol=1e-3)
def few_long_columns(rng: Rng) -> Program:
    """The mean and the variance of three long columns."""
    return Program(lambda x: [x.mean(0), x.var(0)], [normal(rng, 6_000_007, 3, mean=1.0)])


@workload("indexing", tol=0.0)
def long_sort(rng: Rng) -> Program:
    """A sort of four million floats."""
    return Program(lambda x: [jnp.sort(x)], [normal(rng, 4_000_000)])


@workload("indexing", tol=0.0)
def long_argsort(rng: Rng) -> Program:
    """The order of a million floats, and the largest of ten million."""
    inputs = [normal(rng, 1_000_000), normal(rng, 10_000_000)]
    return Program(lambda x, y: [jnp.argsort(x), *lax.top_k(y, 10)], inputs)


@workload("indexing", tol=1e-3)
def long_cumsum(rng: Rng) -> Program:
    """The prefix sums of twenty million floats."""
    return Program(lambda x: [jnp.cumsum(x)], [normal(rng, 20_000_000, mean=1.0)])


@workload("indexing", tol=1e-3)
def few_segments(rng: Rng) -> Program:
    """Ten million terms, summed into a thousand segments."""
    inputs = [normal(rng, 10_000_000), rng.integers(0, 1000, 10_000_000, np.int32)]
    return Program(lambda x, ids: [jax.ops.segment_sum(x, ids, 1000)], inputs)


@workload("indexing", tol=1e-3)
def many_segments(rng: Rng) -> Program:
    """Ten million terms, summed into two million segments."""
    inputs = [normal(rng, 10_000_000), rng.integers(0, 2_000_000, 10_000_000, np.int32)]
    return Program(lambda x, ids: [jax.ops.segment_sum(x, ids, 2_000_000)], inputs)


@workload("indexing", tol=1e-3)
def segments_of_rows(rng: Rng) -> Program:
    """Half a million rows, summed into fifty thousand segments."""
    inputs = [normal(rng, 500_000, 48), rng.integers(0, 50_000, 500_000, np.int32)]
    return Program(lambda x, ids: [jax.ops.segment_sum(x, ids, 50_000)], inputs)


WORKLOADS = workloads.WORKLOADS[FIRST_SET:]
