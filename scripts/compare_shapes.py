"""Exports programs once with symbolic shapes, and compares hloom's results with JAX's at each size.

Usage: compare_shapes.py HLOOM [--device DEVICE] [--only NAME]
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, export, lax
from numpy.typing import NDArray

WIDTH, HEADS, WORDS = 32, 4, 50


def mlp(x: Array, hidden: Array, output: Array) -> Any:
    """A training step: the loss, and its gradients."""

    def loss(hidden: Array, output: Array) -> Array:
        logits = jax.nn.gelu(x @ hidden, approximate=False) @ output
        return -jax.nn.log_softmax(logits)[:, 0].mean()

    return jax.value_and_grad(loss, argnums=(0, 1))(hidden, output)


def convolutional(images: Array, first: Array, second: Array, output: Array) -> Any:
    def convolve(x: Array, kernel: Array) -> Array:
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.nn.relu(lax.conv_general_dilated(x, kernel, (1, 1), "SAME", None, None, layout))

    def logits(first: Array) -> Array:
        two = (1, 2, 2, 1)
        x = lax.reduce_window(convolve(images, first), -jnp.inf, lax.max, two, two, "VALID")
        x = lax.reduce_window(convolve(x, second), 0.0, lax.add, two, two, "VALID") / 4
        return x.reshape(x.shape[0], -1) @ output

    return logits(first), jax.grad(lambda first: logits(first).mean())(first)


def transformer(words: Array, table: Array, attend: Array, widen: Array, narrow: Array) -> Any:
    batch, length = words.shape

    def layer(x: Array, weights: tuple[Array, Array, Array]) -> tuple[Array, None]:
        attend, widen, narrow = weights
        heads = (jax.nn.standardize(x) @ attend).reshape(batch, length, 3, HEADS, -1)
        query, key, value = (heads[:, :, part] for part in range(3))
        x += jax.nn.dot_product_attention(query, key, value, is_causal=True).reshape(x.shape)
        return x + jax.nn.gelu(jax.nn.standardize(x) @ widen) @ narrow, None

    positions = jnp.sin(jnp.arange(length)[:, None] / jnp.arange(1, WIDTH + 1))
    x, _ = lax.scan(layer, table[words] + positions, (attend, widen, narrow))
    return jax.nn.softmax(x[:, -1] @ table.T), x


def dynamic_calls(x: Array) -> Any:
    """What JAX spells as custom calls once the sizes are symbolic."""
    length = x.shape[1]
    return (
        jnp.cumsum(x, axis=1),
        lax.reduce_window(x, -jnp.inf, lax.max, (1, 3), (1, 2), "SAME"),
        lax.top_k(x, length - 1),
        lax.approx_max_k(x, length - 1),
        jax.random.bits(jax.random.key(1, impl="rbg"), x.shape),
        jnp.linalg.solve(x.T @ x + jnp.eye(length), x.T),
    )


def indexing(x: Array) -> Any:
    batch, length = x.shape
    start = jnp.argmax(x[0, :2])
    return (
        lax.scan(lambda total, row: (total + row, total * row), jnp.ones(length), x),
        lax.dynamic_slice(x, (0, start), (batch, length - 1)),
        jnp.take_along_axis(x, jnp.argsort(x), axis=1),
        jnp.pad(x, ((0, length), (batch, 1)))[::-1, ::2],
        x.at[:, -1].add(length),
        jnp.tile(x, (2, batch)),
        jax.random.uniform(jax.random.key(0), (2 * batch, length)),
        lax.cond(x.sum() > 0, jnp.tril, jnp.triu, x),
    )


def platform_dependent(x: Array) -> Any:
    square = x @ x.T + jnp.eye(x.shape[0])
    return lax.platform_dependent(square, cpu=jnp.linalg.cholesky, default=jnp.negative)


@dataclass
class Program:
    function: Callable[..., Any]
    symbolic: str
    """The shape of the first argument."""
    sizes: list[tuple[int, ...]]
    weights: list[tuple[int, ...]] = field(default_factory=list)
    dtype: type = np.float32
    constraints: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ("cpu",)
    refused: tuple[tuple[int, ...], str] | None = None
    """A shape that breaks a constraint, and what the error must say."""


PROGRAMS = [
    Program(
        mlp,
        "b, 20",
        [(1, 20), (7, 20), (64, 20)],
        [(20, 48), (48, 10)],
        refused=((0, 20), "Expected value >= 1 for dimension variable 'b'"),
    ),
    Program(
        convolutional,
        "b, 12, 12, 3",
        [(1, 12, 12, 3), (2, 12, 12, 3), (9, 12, 12, 3)],
        [(3, 3, 3, 8), (3, 3, 8, 16), (144, 10)],
    ),
    Program(
        transformer,
        "b, n",
        [(1, 1), (2, 7), (3, 33)],
        [(WORDS, WIDTH), (2, WIDTH, 3 * WIDTH), (2, WIDTH, 64), (2, 64, WIDTH)],
        dtype=np.int32,
    ),
    Program(dynamic_calls, "b, n", [(1, 3), (4, 10)], constraints=("n >= 3",)),
    Program(
        indexing,
        "b, 2*n",
        [(1, 2), (5, 6)],
        refused=((2, 3), "Division had remainder 1 when computing the value of 'n'"),
    ),
    Program(platform_dependent, "b, 3", [(2, 3), (5, 3)], platforms=("tpu", "cpu")),
]


def arguments_of(program: Program, size: tuple[int, ...]) -> list[NDArray[Any]]:
    random = np.random.default_rng(0)
    takes_words = program.dtype is np.int32
    first = random.integers(WORDS, size=size) if takes_words else random.normal(size=size)
    weights = [random.normal(scale=0.2, size=shape).astype(np.float32) for shape in program.weights]
    return [first.astype(program.dtype), *weights]


def compare(program: Program, command: list[str], folder: Path) -> Iterator[tuple[Any, str | None]]:
    """Each size, and what is wrong with it."""
    function = jax.jit(program.function)
    symbolic = export.symbolic_shape(program.symbolic, constraints=program.constraints)
    types = [jax.ShapeDtypeStruct(shape, np.float32) for shape in program.weights]
    first = jax.ShapeDtypeStruct(symbolic, program.dtype)
    exported = export.export(function, platforms=program.platforms)(first, *types)
    source, inputs, outputs = folder / "program.export", folder / "in.npz", folder / "out.npz"
    source.write_bytes(exported.serialize())
    command = [*command, str(source), "--inputs", str(inputs), "--output", str(outputs)]

    def error_of(arguments: list[NDArray[Any]]) -> str | None:
        np.savez(inputs, *arguments)
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return f"status {done.returncode}: {done.stderr}" if done.returncode else None

    def difference(expected: list[Array]) -> str | None:
        with np.load(outputs) as results:
            for position, wanted in enumerate(map(np.asarray, expected)):
                found = results[f"result{position}"]
                tolerance = 1e-4 if wanted.dtype.kind == "f" else 0
                fits = found.shape == wanted.shape
                if not (fits and np.allclose(found, wanted, tolerance, tolerance / 10)):
                    return f"result {position} is\n{found}\nbut JAX gives\n{wanted}"
        return None

    for size in program.sizes:
        arguments = arguments_of(program, size)
        yield size, error_of(arguments) or difference(jax.tree.leaves(function(*arguments)))
    if program.refused:
        size, message = program.refused
        error = error_of(arguments_of(program, size)) or "no error"
        yield size, None if message in error else f"expected `{message}`, but got {error}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hloom")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="")
    options = parser.parse_args()
    command, failures = [options.hloom, "run", "--device", options.device], 0
    with tempfile.TemporaryDirectory() as folder:
        for program in PROGRAMS:
            name = program.function.__name__
            if options.only in name:
                for size, fault in compare(program, command, Path(folder)):
                    print(f"{name} {size}: {fault or 'ok'}")
                    failures += fault is not None
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
