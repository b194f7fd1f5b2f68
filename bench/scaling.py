#!/usr/bin/env python3
"""Show how hloom's compile time grows with a program, and its run time with data and threads."""

import argparse
import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from workloads import chunks, conv, layer_norm, masked_attention

Shapes = Sequence[Sequence[int]]


def measure(
    hloom: str,
    fn: Callable[..., Array],
    shapes: Shapes,
    metric: str,
    *options: str,
    rounds: int = 3,
) -> float:
    """The least `metric` that `hloom bench` reports for `fn` on f32 arrays of these shapes."""
    lowered = jax.jit(fn).lower(*(jax.ShapeDtypeStruct(tuple(s), jnp.float32) for s in shapes))
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program.mlir")
        program.write_text(lowered.as_text())
        command = [hloom, "bench", str(program), "--json", *options]
        reports = [subprocess.check_output(command, text=True) for _ in range(rounds)]
    return min(float(json.loads(report)[metric]) for report in reports)


def transformer(x: Array, *weights: Array) -> Array:
    """A stack of attention and feed-forward blocks."""
    for w_qkv, w_up, w_down in chunks(weights, 3):
        q, k, v = jnp.split((layer_norm(x, x[0], x[1]) @ w_qkv)[None], 3, -1)
        x += masked_attention(q, k, v, jnp.tri(len(x), dtype=bool))[0]
        x += jax.nn.gelu(x @ w_up) @ w_down
    return x


def chain(length: int) -> Callable[[Array, Array], Array]:
    """`length` elementwise ops in a seeded order, so that no two of its kernels are alike."""
    steps: list[Callable[[Array, Array], Array]] = [jnp.add, jnp.multiply, jnp.maximum]

    def fn(x: Array, y: Array) -> Array:
        for step in np.random.default_rng(0).integers(0, len(steps), length):
            x = steps[step](x, y)
        return x

    return fn


def compile_times(hloom: str) -> None:
    """Print the compile times of small and large programs."""
    for layers in (4, 40):
        shapes = [(64, 128), *[(128, 384), (128, 512), (512, 128)] * layers]
        time = measure(hloom, transformer, shapes, "compile_ms")
        print(f"transformer of {layers} layers: compiles in {time:.0f} ms")
    for length in (1000, 10_000):
        time = measure(hloom, chain(length), [(1024,)] * 2, "compile_ms")
        print(f"chain of {length} ops: compiles in {time:.0f} ms")
    table = np.random.default_rng(0).random((5000, 5000), np.float32)
    time = measure(hloom, lambda x: table @ x, [(5000,)], "compile_ms")
    print(f"100 MB of constants: compiles in {time:.0f} ms")


PROGRAMS: dict[str, tuple[Callable[..., Array], Shapes]] = {
    "matmul": (jnp.matmul, [(1024, 1024), (1024, 1024)]),
    "convolution": (conv, [(4, 56, 56, 64), (3, 3, 64, 64)]),
    "softmax": (jax.nn.softmax, [(2048, 1000)]),
    "gelu": (jax.nn.gelu, [(1024, 1024)]),
    "sort": (jnp.sort, [(64, 4096)]),
}


def threads(hloom: str) -> None:
    """Print the speed on more and more threads, up to all, beside that on one."""
    cores = len(os.sched_getaffinity(0))
    counts = [str(min(1 << level, cores)) for level in range((cores - 1).bit_length() + 1)]
    for name, (fn, shapes) in PROGRAMS.items():
        times = [measure(hloom, fn, shapes, "run_ms", "--threads", n, rounds=1) for n in counts]
        gains = (f"{times[0] / time:.2f}x on {n}" for n, time in zip(counts, times, strict=True))
        print(f"{name}: {times[0]:.2f} ms, {', '.join(gains)}", flush=True)


def sizes(hloom: str) -> None:
    """Print the effect of ten times the data."""
    for name, (fn, (first, *rest)) in PROGRAMS.items():
        shapes = ([(scale * first[0], *first[1:]), *rest] for scale in (1, 10))
        small, large = (measure(hloom, fn, it, "run_ms") for it in shapes)
        print(f"{name}: at 10x the data, {large / small / 10:.2f}x the time for each element")


def main() -> None:
    """Run the parts."""
    parts = {part.__name__: part for part in (compile_times, threads, sizes)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hloom", metavar="PATH", required=True, help="the hloom executable")
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    for name in args.only:
        parts[name](args.hloom)


if __name__ == "__main__":
    main()
