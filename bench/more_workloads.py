"""A second set of workloads: gradients, other layouts and types, and small state in long loops."""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import workloads
from jax import Array, lax
from numpy.random import Generator as Rng
from workloads import Program, conv, layer_norm, norm_params, normal, weight, workload

# The decorator adds to the list of the first set.
FIRST_SET = len(workloads.WORKLOADS)


def gradients(loss: Callable[..., Array], count: int) -> Callable[..., list[Array]]:
    """The gradients of `loss` by its first `count` arguments."""
    return lambda *arrays: list(jax.grad(loss, tuple(range(count)))(*arrays))


def key_data(rng: Rng) -> np.ndarray:
    """The two words of a Threefry key."""
    return rng.integers(0, 2**32, 2, np.uint32)


# dense


@workload("dense", tol=3e-2)
def matmul_bf16(rng: Rng) -> Program:
    """A bf16 product with odd sizes."""
    inputs = [normal(rng, 500, 700), weight(rng, 700, 900)]
    return Program(lambda a, b: [a @ b], [x.astype(jnp.bfloat16) for x in inputs])


@workload("dense", tol=1e-10)
def gram_f64(rng: Rng) -> Program:
    """The Gram matrix of a tall f64 matrix."""
    return Program(lambda x: [x.T @ x], [rng.normal(size=(6000, 300))])


@workload("dense")
def matmul_int8(rng: Rng) -> Program:
    """An int8 product that sums in int32."""
    inputs = [rng.integers(-127, 128, shape, np.int8) for shape in [(256, 1024), (1024, 768)]]
    return Program(lambda a, b: [jnp.dot(a, b, preferred_element_type=jnp.int32)], inputs)


@workload("dense")
def matmul_complex(rng: Rng) -> Program:
    """A complex product."""
    inputs = [normal(rng, 300, 300) + 1j * normal(rng, 300, 300) for _ in range(2)]
    return Program(lambda a, b: [a @ b], inputs)


@workload("dense")
def small_matrices(rng: Rng) -> Program:
    """Many products of 4x4 and of 12x12 matrices."""
    inputs = [normal(rng, *shape) for shape in [(20_000, 4, 4)] * 2 + [(2000, 12, 12)] * 2]
    return Program(lambda a, b, c, d: [a @ b, c @ d], inputs)


@workload("dense")
def conv_nchw(rng: Rng) -> Program:
    """Two convolutions with channels first, the second strided."""

    def fn(x: Array, first: Array, second: Array) -> list[Array]:
        return [lax.conv(jax.nn.relu(lax.conv(x, first, (1, 1), "SAME")), second, (2, 2), "SAME")]

    kernels = [normal(rng, 48, 24, 3, 3, std=0.1), normal(rng, 96, 48, 5, 5, std=0.05)]
    return Program(fn, [normal(rng, 4, 24, 45, 45), *kernels])


@workload("dense", tol=5e-4)
def conv_gradient(rng: Rng) -> Program:
    """The gradients of a plain and of a strided convolution."""

    def loss(x: Array, first: Array, second: Array) -> Array:
        return jnp.square(conv(jnp.tanh(conv(x, first)), second, stride=2)).sum()

    inputs = [normal(rng, 8, 32, 32, 32), weight(rng, 3, 3, 32, 64), weight(rng, 3, 3, 64, 64)]
    return Program(gradients(loss, 3), inputs)


# fusion


@workload("fusion", tol=5e-4)
def layernorm_gradient(rng: Rng) -> Program:
    """Row and column reductions of the same values."""

    def loss(x: Array, scale: Array, shift: Array, slope: Array) -> Array:
        return (layer_norm(x, scale, shift) * slope).sum()

    inputs = [normal(rng, 1500, 640), *norm_params(rng, 640), normal(rng, 1500, 640)]
    return Program(gradients(loss, 3), inputs)


@workload("fusion")
def batch_norm(rng: Rng) -> Program:
    """Statistics over all axes but the channels, in both layouts."""

    def normalise(x: Array, axes: Sequence[int]) -> Array:
        mean, variance = x.mean(axes, keepdims=True), x.var(axes, keepdims=True)
        return jax.nn.relu((x - mean) * lax.rsqrt(variance + 1e-5))

    inputs = [normal(rng, 16, 28, 28, 48), normal(rng, 16, 48, 28, 28)]
    return Program(lambda a, b: [normalise(a, (0, 1, 2)), normalise(b, (0, 2, 3))], inputs)


@workload("fusion")
def pooling_gradient(rng: Rng) -> Program:
    """The gradients of max and average pooling."""

    def loss(x: Array) -> Array:
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        x = lax.reduce_window(x, 0.0, lax.add, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")
        return jnp.square(x).sum()

    return Program(gradients(loss, 1), [normal(rng, 8, 56, 56, 32)])


@workload("fusion", tol=2e-2)
def rotary_f16(rng: Rng) -> Program:
    """RMS norm and a rotary embedding of interleaved pairs, in f16."""

    def fn(x: Array, cos: Array, sin: Array) -> list[Array]:
        square = jnp.square(x.astype(jnp.float32)).mean(-1, keepdims=True)
        x = x * lax.rsqrt(square + 1e-6).astype(x.dtype)
        even, odd = x[..., ::2], x[..., 1::2]
        return [jnp.stack([even * cos - odd * sin, even * sin + odd * cos], -1).reshape(x.shape)]

    inputs = [normal(rng, 16, 777, 96), normal(rng, 777, 48), normal(rng, 777, 48)]
    return Program(fn, [x.astype(np.float16) for x in inputs])


@workload("fusion", tol=1e-9)
def gravity_f64(rng: Rng) -> Program:
    """The forces between all pairs of points in three dimensions."""

    def fn(position: Array, mass: Array) -> list[Array]:
        apart = position[:, None] - position
        cube = (jnp.square(apart).sum(-1) + 1e-3) ** -1.5
        return [(apart * (cube * mass)[..., None]).sum(1)]

    return Program(fn, [rng.normal(size=(900, 3)), rng.random(900)])


@workload("fusion")
def cross_entropy(rng: Rng) -> Program:
    """The loss and its gradient over a large vocabulary."""

    def loss(logits: Array, labels: Array) -> Array:
        return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(labels, logits.shape[1])).sum()

    inputs = [normal(rng, 120, 10_007, std=2.0), rng.integers(0, 10_007, 120, np.int32)]
    return Program(lambda *arrays: list(jax.value_and_grad(loss)(*arrays)), inputs)


# models


@workload("models", tol=5e-4)
def attention_gradient(rng: Rng) -> Program:
    """The gradients of causal attention over 8 heads."""

    def loss(q: Array, k: Array, v: Array) -> Array:
        return jnp.square(jax.nn.dot_product_attention(q, k, v, is_causal=True)).sum()

    return Program(gradients(loss, 3), [normal(rng, 2, 256, 8, 64) for _ in range(3)])


@workload("models", tol=1e-3)
def cnn_train(rng: Rng) -> Program:
    """The gradients of a small image classifier with pooling."""

    def loss(first: Array, second: Array, dense: Array, x: Array, labels: Array) -> Array:
        for kernel in (first, second):
            x = jax.nn.silu(conv(x, kernel))
            x = lax.reduce_window(x, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID") / 4
        log_probs = jax.nn.log_softmax(x.reshape(len(x), -1) @ dense)
        return -jnp.take_along_axis(log_probs, labels[:, None], 1).mean()

    params = [weight(rng, 3, 3, 1, 32), weight(rng, 3, 3, 32, 64), weight(rng, 7 * 7 * 64, 10)]
    batch = [normal(rng, 32, 28, 28, 1), rng.integers(0, 10, 32, np.int32)]
    return Program(gradients(loss, 3), params + batch)


@workload("models")
def graph_network(rng: Rng) -> Program:
    """One round of message passing: gathers, a dense layer and segment sums."""

    def fn(nodes: Array, senders: Array, receivers: Array, w: Array) -> list[Array]:
        messages = jax.nn.relu(jnp.concatenate([nodes[senders], nodes[receivers]], -1) @ w)
        degree = jax.ops.segment_sum(jnp.ones(len(senders)), receivers, len(nodes))
        return [jax.ops.segment_sum(messages, receivers, len(nodes)) / (degree[:, None] + 1)]

    edges = [rng.integers(0, 5000, 40_000, np.int32) for _ in range(2)]
    return Program(fn, [normal(rng, 5000, 32), *edges, weight(rng, 64, 32)])


# loops


@workload("loops", tol=1e-3)
def gru_gradient(rng: Rng) -> Program:
    """The gradients of a gated recurrent network, back through 100 steps."""

    def loss(w_x: Array, w_h: Array, xs: Array) -> Array:
        def step(h: Array, x: Array) -> tuple[Array, Array]:
            (r_x, z_x, n_x), (r_h, z_h, n_h) = jnp.split(x @ w_x, 3, -1), jnp.split(h @ w_h, 3, -1)
            z = jax.nn.sigmoid(z_x + z_h)
            h = (1 - z) * jnp.tanh(n_x + jax.nn.sigmoid(r_x + r_h) * n_h) + z * h
            return h, h

        return jnp.square(lax.scan(step, jnp.zeros((16, 96)), xs)[1]).mean()

    inputs = [weight(rng, 40, 288), weight(rng, 96, 288), normal(rng, 100, 16, 40)]
    return Program(gradients(loss, 2), inputs)


@workload("loops", tol=1e-3)
def kalman_filter(rng: Rng) -> Program:
    """5,000 steps of a filter with six states and one measurement."""

    def fn(move: Array, look: Array, measurements: Array) -> list[Array]:
        def step(state: tuple[Array, Array], seen: Array) -> tuple[tuple[Array, Array], Array]:
            mean, spread = move @ state[0], move @ state[1] @ move.T + 0.1 * jnp.eye(6)
            gain = spread @ look / (look @ spread @ look + 1)
            mean += gain * (seen - look @ mean)
            return (mean, spread - jnp.outer(gain, look @ spread)), mean

        return [lax.scan(step, (jnp.zeros(6), jnp.eye(6)), measurements)[1]]

    return Program(fn, [normal(rng, 6, 6, std=0.3), normal(rng, 6), normal(rng, 5000)])


@workload("loops", tol=1e-3)
def langevin_sampler(rng: Rng) -> Program:
    """5,000 noisy gradient steps in ten dimensions, each with a fresh key."""

    def fn(data: Array, start: Array) -> list[Array]:
        def step(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
            key, noise = jax.random.split(state[0])
            x = state[1] - 0.05 * jax.grad(lambda x: jnp.logaddexp(x, -x).sum())(state[1])
            x += 0.3 * jax.random.normal(noise, x.shape)
            return (key, x), x

        key = jax.random.wrap_key_data(data, impl="threefry2x32")
        return [lax.scan(step, (key, start), length=5000)[1]]

    return Program(fn, [key_data(rng), normal(rng, 10)])


@workload("loops", tol=1e-6)
def conjugate_gradients(rng: Rng) -> Program:
    """A Helmholtz problem on a 150x150 f64 grid, solved until the residual is small."""

    def apply(u: Array) -> Array:
        wide = jnp.pad(u, 1)
        return 4.01 * u - wide[2:, 1:-1] - wide[:-2, 1:-1] - wide[1:-1, 2:] - wide[1:-1, :-2]

    def fn(source: Array) -> list[Array]:
        return [jax.scipy.sparse.linalg.cg(apply, source, tol=1e-10)[0]]

    return Program(fn, [rng.normal(size=(150, 150))])


@workload("loops", tol=1e-3)
def periodic_wave(rng: Rng) -> Program:
    """200 steps of the wave equation on a torus."""

    def step(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        u, v = state
        around = sum(jnp.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1))
        v += 0.1 * (around - 4 * u)
        return u + 0.1 * v, v

    inputs = [normal(rng, 250, 330), normal(rng, 250, 330)]
    return Program(lambda u, v: list(lax.fori_loop(0, 200, step, (u, v))), inputs)


# indexing


@workload("indexing")
def histogram_search(rng: Rng) -> Program:
    """A binary search for each sample's bin, the counts, and a table look-up."""

    def fn(samples: Array, edges: Array) -> list[Array]:
        bins = jnp.searchsorted(edges, samples)
        return [jnp.bincount(bins, length=len(edges) + 1), jnp.take(edges, bins, mode="clip")]

    return Program(fn, [normal(rng, 200_000), np.sort(normal(rng, 255))])


@workload("indexing", tol=1e-3)
def nearest_neighbours(rng: Rng) -> Program:
    """One step of k-means: distances, an argmin, and the new centres."""

    def fn(points: Array, centres: Array) -> list[Array]:
        nearest = jnp.square(points[:, None] - centres).sum(-1).argmin(1)
        sizes = jnp.zeros(len(centres)).at[nearest].add(1)
        return [jnp.zeros_like(centres).at[nearest].add(points) / (sizes[:, None] + 1)]

    return Program(fn, [normal(rng, 20_000, 16), normal(rng, 50, 16)])


@workload("indexing")
def dropout_shuffle(rng: Rng) -> Program:
    """A random permutation of rows, and a dropout mask."""

    def fn(data: Array, x: Array) -> list[Array]:
        order, mask = jax.random.split(jax.random.wrap_key_data(data, impl="threefry2x32"))
        x = x[jax.random.permutation(order, len(x))]
        return [jnp.where(jax.random.bernoulli(mask, 0.9, x.shape), x / 0.9, 0)]

    return Program(fn, [key_data(rng), normal(rng, 6000, 100)])


WORKLOADS = workloads.WORKLOADS[FIRST_SET:]
