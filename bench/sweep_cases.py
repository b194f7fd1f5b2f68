"""Random programs of one op each, or of its gradient, for `sweep.py`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.random import Generator as Rng

T = TypeVar("T")

# Smaller programs measure JAX's dispatch, and larger ones make the sweep slow.
ELEMENTS = (20_000, 1_500_000)
MULTIPLICATIONS = (500_000, 100_000_000)

FLOATS = ["float32"] * 6 + ["bfloat16", "float16", "float64"]
NUMBERS = [*FLOATS, "int32", "int32", "int8"]


class Draw(NamedTuple):
    """A function of `inputs`, and the parameters that it was drawn with."""

    fn: Callable[..., Any]
    inputs: list[np.ndarray]
    parameters: dict[str, object]


def pick(rng: Rng, options: Sequence[T]) -> T:
    """One of the options."""
    return options[int(rng.integers(len(options)))]


def size(rng: Rng, least: int, most: int) -> int:
    """A log-uniform size, which half of the time is a power of two."""
    exponent = rng.uniform(math.log2(least), math.log2(most))
    return min(max(round(2 ** (round(exponent) if rng.random() < 0.5 else exponent)), least), most)


def shape(rng: Rng, rank: int) -> list[int]:
    """Dimensions of any proportions, with a product within `ELEMENTS`."""
    while True:
        dims = [size(rng, 2, min(ELEMENTS[1], 4 * 2 ** (20 // rank))) for _ in range(rank)]
        if ELEMENTS[0] <= math.prod(dims) <= ELEMENTS[1]:
            return dims


def array(rng: Rng, dims: Sequence[int], dtype: str) -> np.ndarray:
    """Gaussian values, which are spread wider if they are to be integers."""
    values = rng.standard_normal(dims, dtype=np.float32)
    if dtype.startswith("complex"):
        return (values + 1j * rng.standard_normal(dims)).astype(dtype)
    scale = {"int8": 20, "int32": 1000}.get(dtype, 1)
    return np.asarray(values * scale).astype(jnp.dtype(dtype))


def sometimes_gradient(rng: Rng, draw: Draw, positions: Sequence[int] = (0,)) -> Draw:
    """`draw`, or its gradient by the input at one of `positions`."""
    at = pick(rng, positions)
    if rng.random() < 0.6 or not jnp.issubdtype(draw.inputs[at].dtype, jnp.floating):
        return draw

    def fn(slope: Array, *inputs: Array) -> Array:
        pullback = jax.vjp(lambda x: draw.fn(*inputs[:at], x, *inputs[at + 1 :]), inputs[at])[1]
        return pullback(slope)[0]

    result = jax.eval_shape(draw.fn, *draw.inputs)
    slope = array(rng, result.shape, result.dtype.name)
    return Draw(fn, [slope, *draw.inputs], draw.parameters | {"gradient": at})


def dot(rng: Rng) -> Draw:
    """An einsum of two operands, with its axes in any order."""
    while True:
        letters = pick(
            rng, ["mnk"] * 4 + ["bmnk"] * 3 + ["mk", "bmk", "bk", "mpnk", "mnkl", "bcmnk"]
        )
        sizes = {it: size(rng, 2, 16384 if len(letters) < 4 else 1024) for it in letters}
        axes = [[it for it in own if it in sizes] for own in ("bcmpkl", "bckln", "bcmpn")]
        largest = max(math.prod(sizes[it] for it in own) for own in axes)
        work = math.prod(sizes.values())
        if largest <= ELEMENTS[1] and MULTIPLICATIONS[0] <= work <= MULTIPLICATIONS[1]:
            break
    left, right, result = (
        "".join(rng.permutation(it) if rng.random() < 0.4 else it) for it in axes
    )
    formula, dtype = f"{left},{right}->{result}", pick(rng, [*NUMBERS, "complex64"])
    wide = jnp.int32 if dtype == "int8" else None
    inputs = [array(rng, [sizes[it] for it in own], dtype) for own in (left, right)]

    def fn(a: Array, b: Array) -> Array:
        return jnp.einsum(formula, a, b, preferred_element_type=wide)

    return Draw(fn, inputs, {"formula": formula})


def convolution(rng: Rng) -> Draw:
    """A convolution in one to three dimensions: strided, transposed, dilated or grouped."""
    while True:
        rank = pick(rng, [1, 2, 2, 2, 2, 3])
        batch, side = size(rng, 1, 32), size(rng, 4, [8192, 224, 32][rank - 1])
        window = pick(rng, [1, 2, 3, 3, 3, 4, 5, 7, 8, 16] + [31, 128] * (rank == 1))
        step, dilation = pick(rng, [1, 1, 1, 2, 2, 3, 4, window]), pick(rng, [1] * 6 + [2, 4])
        stride, spread = (1, step) if rng.random() < 0.25 else (step, 1)
        groups = pick(rng, [1, 1, 1, 1, size(rng, 2, 8), size(rng, 8, 256)])
        features = [
            size(rng, 1, 256 // groups) if groups <= 8 else pick(rng, [1, 1, 2, 4]) for _ in "io"
        ]
        reach = (window - 1) * dilation
        padding = pick(
            rng, [(reach, reach) if spread > 1 else (0, 0), (reach // 2, -(-reach // 2))]
        )
        length = ((side - 1) * spread + sum(padding) - reach) // stride + 1
        image, kernel = batch * groups * side**rank, groups * math.prod(features) * window**rank
        largest = max(image * features[0], kernel, batch * groups * features[1] * length**rank)
        work = batch * kernel * min(length, side) ** rank
        # XLA multiplies the holes too, and would take minutes.
        fits = largest <= ELEMENTS[1] and work * step**rank <= 10 * MULTIPLICATIONS[1]
        if length > 0 and fits and MULTIPLICATIONS[0] <= work <= MULTIPLICATIONS[1]:
            break
    space = "DHW"[-rank:]
    images, weights = pick(rng, [(f"N{space}C", f"{space}IO")] * 2 + [(f"NC{space}", f"OI{space}")])
    sizes = {"N": batch, "C": groups * features[0], "I": features[0], "O": groups * features[1]}
    dtype = pick(rng, FLOATS)
    inputs = [
        array(rng, [sizes.get(it, side) for it in images], dtype),
        array(rng, [sizes.get(it, window) for it in weights], dtype),
    ]

    def fn(x: Array, w: Array) -> Array:
        steps, spreads, dilations = ([it] * rank for it in (stride, spread, dilation))
        layouts = (images, weights, images)
        return lax.conv_general_dilated(
            x, w, steps, [padding] * rank, spreads, dilations, layouts, groups
        )

    parameters = {"layout": images, "stride": stride, "spread": spread, "dilation": dilation}
    return sometimes_gradient(
        rng, Draw(fn, inputs, parameters | {"padding": padding, "groups": groups}), (0, 1)
    )


def window(rng: Rng) -> Draw:
    """Pooling along one or two axes."""
    dims, dtype = shape(rng, pick(rng, [1, 2, 3, 4, 4, 4])), pick(rng, [*FLOATS, "int32"])
    first = int(rng.integers(len(dims)))
    sliding = range(first, first + pick(rng, [1, 2, 2]))
    length = pick(rng, [2, 2, 3, 3, 4, 5, 7] + [16, 50] * (len(sliding) == 1))
    step, padding = pick(rng, [1, 2, length]), pick(rng, ["VALID", "SAME"])
    lengths = [min(length, dim) if axis in sliding else 1 for axis, dim in enumerate(dims)]
    strides = [step if axis in sliding else 1 for axis in range(len(dims))]
    name = pick(rng, ["max", "add"])
    least = np.iinfo(dtype).min if dtype == "int32" else -np.inf

    def fn(x: Array) -> Array:
        initial = np.array(least if name == "max" else 0, x.dtype)
        return lax.reduce_window(x, initial, getattr(lax, name), lengths, strides, padding)

    parameters = {"op": name, "window": lengths, "strides": strides, "padding": padding}
    return sometimes_gradient(rng, Draw(fn, [array(rng, dims, dtype)], dict(parameters)))


def indexed(rng: Rng, is_unique: bool) -> tuple[list[int], int, list[np.ndarray]]:
    """The dimensions of an array, and positions along one or two axes from the given one on."""
    dims = shape(rng, pick(rng, [1, 2, 2, 2, 3, 3]))
    axis = pick(rng, [0, int(rng.integers(len(dims)))])
    bounds = dims[axis : axis + pick(rng, [1, 1, 1, 2])]
    places = math.prod(bounds)
    count = max(size(rng, *ELEMENTS) * places // math.prod(dims), 2)
    flat = rng.permutation(places)[:count] if is_unique else rng.integers(places, size=count)
    flat = np.sort(flat) if rng.random() < 0.25 else flat
    return dims, axis, [it.astype(np.int32) for it in np.unravel_index(flat, bounds)]


def gather(rng: Rng) -> Draw:
    """Indexing by arrays, `take_along_axis`, or slices at many starts."""
    dims, axis, positions = indexed(rng, is_unique=False)
    form, dtype = pick(rng, ["index"] * 3 + ["along", "slices"]), pick(rng, NUMBERS)
    length = size(rng, 1, min(dims[axis], 64))
    if form == "along":
        taken = [*dims[:axis], size(rng, 1, dims[axis]), *dims[axis + 1 :]]
        positions = [rng.integers(dims[axis], size=taken, dtype=np.int32)]
    elif form == "slices":
        count = min(len(positions[0]), ELEMENTS[1] * dims[axis] // math.prod(dims))
        positions = [positions[0][: max(count // length, 2)]]

    def fn(x: Array, *at: Array) -> Array:
        if form == "along":
            return jnp.take_along_axis(x, at[0], axis)
        if form == "slices":
            return jax.vmap(lambda start: lax.dynamic_slice_in_dim(x, start, length, axis))(at[0])
        return x[(slice(None),) * axis + at]

    parameters = {"form": form, "axis": axis} | ({"length": length} if form == "slices" else {})
    return sometimes_gradient(rng, Draw(fn, [array(rng, dims, dtype), *positions], parameters))


def scatter(rng: Rng) -> Draw:
    """Updates at positions that arrays give. Those that overwrite are distinct."""
    name, dtype = pick(rng, ["add", "add", "add", "set", "set", "max", "min"]), pick(rng, NUMBERS)
    dims, axis, positions = indexed(rng, is_unique=name == "set")
    updates = [*dims[:axis], len(positions[0]), *dims[axis + len(positions) :]]

    def fn(x: Array, new: Array, *at: Array) -> Array:
        return getattr(x.at[(slice(None),) * axis + at], name)(new)

    inputs = [array(rng, dims, dtype), array(rng, updates, dtype), *positions]
    return Draw(fn, inputs, {"op": name, "axis": axis})


def reduction(rng: Rng) -> Draw:
    """A reduction over any axes or a prefix along one, at times of a product with a transpose."""
    dims, dtype = shape(rng, pick(rng, [1, 2, 2, 2, 3, 3, 4])), pick(rng, NUMBERS)
    names = ["sum", "sum", "sum", "max", "argmax", "any", "cumsum", "cummax"]
    name = pick(rng, names + ["var", "logsumexp", "softmax"] * (dtype in FLOATS))
    count = 1 if name in ("argmax", "cumsum", "cummax") else rng.integers(len(dims)) + 1
    axes = tuple(sorted(rng.permutation(len(dims))[:count].tolist()))
    order = rng.permutation(len(dims)).tolist() if rng.random() < 0.25 else None
    inputs = [array(rng, dims, dtype)]
    if order and name in ("sum", "max", "any"):
        inputs.append(array(rng, [dims[order.index(axis)] for axis in range(len(dims))], dtype))

    def fn(x: Array, *other: Array) -> Array:
        x = x * other[0].transpose(order) if other else x
        if name == "any":
            return (x > 3).any(axes)
        if name in ("argmax", "cumsum", "cummax"):
            return getattr(lax if name == "cummax" else jnp, name)(x, axes[0])
        return getattr(jax.nn if name in ("logsumexp", "softmax") else jnp, name)(x, axes)

    draw = Draw(fn, inputs, {"op": name, "axes": axes} | ({"order": order} if inputs[1:] else {}))
    return draw if name in ("argmax", "any", "cummax") else sometimes_gradient(rng, draw)


def sort(rng: Rng) -> Draw:
    """Sorts along any axis, with one key or two, medians and top-k."""
    while math.prod(dims := shape(rng, pick(rng, [1, 2, 2, 2, 3]))) > ELEMENTS[1] // 8:
        pass
    name, dtype = (
        pick(rng, ["sort", "argsort", "pairs", "median", "top_k", "top_k"]),
        pick(rng, NUMBERS),
    )
    axis = len(dims) - 1 if name == "top_k" else int(rng.integers(len(dims)))
    k = size(rng, 1, min(dims[axis], 1024))

    def fn(x: Array, *other: Array) -> Any:
        if name == "pairs":
            return lax.sort((x, *other), axis, num_keys=2)
        return lax.top_k(x, k) if name == "top_k" else getattr(jnp, name)(x, axis)

    inputs = [array(rng, dims, dtype) for _ in range(1 + (name == "pairs"))]
    return Draw(fn, inputs, {"op": name} | ({"k": k} if name == "top_k" else {"axis": axis}))


KINDS: dict[str, Callable[[Rng], Draw]] = {
    kind.__name__: kind for kind in (dot, convolution, window, gather, scatter, reduction, sort)
}
