#!/usr/bin/env python3
"""Show the time of cached eager ops on small tensors, in hloom and in JAX."""

import argparse
import re
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp

BATCH = 200
MICROSECONDS = {"ns": 1e-3, "µs": 1.0, "ms": 1e3}


def jax_ops() -> dict[str, Callable[[], jax.Array]]:
    """The ops of `eager_ops` in runtime.rs, under the same names."""
    x = jnp.ones((4, 4), jnp.float32)
    function = jax.jit(lambda a, b: a + b)
    scalar = jnp.float32(1)
    return {
        "x + x": lambda: x + x,
        "x * 2.0": lambda: x * 2.0,
        "tanh": lambda: jnp.tanh(x),
        "dot": lambda: jnp.dot(x, x),
        "sum": lambda: jnp.sum(x, 1),
        "transpose by name": lambda: jax.lax.transpose(x, (1, 0)),
        "function": lambda: function(scalar, scalar),
    }


def jax_microseconds(op: Callable[[], jax.Array]) -> float:
    """The median time of a call. Only the last of each batch is waited for."""

    def batch() -> None:
        for _ in range(BATCH - 1):
            op()
        op().block_until_ready()

    batch()
    return statistics.median(timeit.repeat(batch, number=1, repeat=25)) / BATCH * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, help="the saved output of the runtime's benchmark")
    saved = parser.parse_args().report
    command = ["cargo", "bench", "--bench", "runtime"]
    root = Path(__file__).resolve().parent.parent
    report = saved.read_text() if saved else subprocess.check_output(command, cwd=root, text=True)
    rows = re.findall(r"^eager (.+?) +([\d.]+)(ns|µs|ms)$", report, re.MULTILINE)
    ours = {name: float(time) * MICROSECONDS[unit] for name, time, unit in rows}

    jax.config.update("jax_platforms", "cpu")
    print(f"{'op':<20}{'hloom µs':>10}{'JAX µs':>10}{'speed-up':>10}")
    for name, op in jax_ops().items():
        if name not in ours:
            sys.exit(f"the report has no line for `eager {name}`")
        theirs = jax_microseconds(op)
        print(f"{name:<20}{ours[name]:>10.2f}{theirs:>10.2f}{theirs / ours[name]:>10.1f}")


if __name__ == "__main__":
    main()
