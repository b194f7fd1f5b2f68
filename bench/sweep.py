#!/usr/bin/env python3
"""Check and time many small random programs on hloom's plugin and on XLA, to find the slow ones.

A case is named by its kind and its seed, as in `convolution-17`.
"""

import argparse
import os
import statistics
import sys
import time
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from compare import elapsed_ms, matches, save
from sweep_cases import KINDS, Draw

PLATFORMS = ("cpu", "hloom")
GLANCE_S = 0.005  # for each platform, on every case
ROUND_S = 0.03  # for each platform and further round, on a case that looks slow
TOL = 2e-4
NARROW_TOL = 3e-2  # for floats of 16 bits


class Row(NamedTuple):
    """The outcome of one case. One with a `problem` has no speed-up."""

    kind: str
    speedup: float = 0.0
    problem: str = ""


def compile_on(platform: str, draw: Draw) -> Callable[[], list[jax.Array]]:
    """A call of the compiled program, whose inputs are already on the device."""
    inputs = jax.device_put(draw.inputs, jax.devices(platform)[0], may_alias=False)
    compiled = jax.jit(draw.fn, keep_unused=True).lower(*inputs).compile()
    return lambda: jax.block_until_ready(jax.tree.leaves(compiled(*inputs)))


def least_ms(call: Callable[[], object], seconds: float) -> float:
    """The fastest of the calls in so many seconds, which other load disturbs the least."""
    deadline = time.perf_counter() + seconds
    least = elapsed_ms(call)
    while time.perf_counter() < deadline:
        least = min(least, elapsed_ms(call))
    return least


def is_narrow(x: np.ndarray) -> bool:
    """Whether the elements are floats of fewer than 32 bits."""
    return x.itemsize < 4 and jnp.issubdtype(x.dtype, jnp.floating)


def agree(results: Sequence[jax.Array], expected: Sequence[jax.Array], tol: float) -> bool:
    """Whether all results match, once the expected ones are rounded to their types."""
    pairs = [(np.asarray(a), np.asarray(b)) for a, b in zip(results, expected, strict=True)]
    pairs = [(got, want.astype(got.dtype)) for got, want in pairs]
    return all(
        np.array_equal(a, b) or a.shape == b.shape and matches(a, b, tol).all() for a, b in pairs
    )


def is_right(draw: Draw, results: Sequence[jax.Array], expected: Sequence[jax.Array]) -> bool:
    """Whether the results are XLA's. It rounds some sums at each step, so it may retry in f64."""
    tol = NARROW_TOL if any(map(is_narrow, draw.inputs)) else TOL
    if agree(results, expected, tol):
        return True
    wide = [
        x.astype(np.float64) if jnp.issubdtype(x.dtype, jnp.floating) else x for x in draw.inputs
    ]
    with jax.enable_x64():
        return agree(results, compile_on("cpu", draw._replace(inputs=wide))(), tol)


def export(draw: Draw, folder: Path) -> None:
    """Write the program and its inputs for the command line."""
    folder.mkdir(parents=True, exist_ok=True)
    lowered = jax.jit(draw.fn, keep_unused=True).lower(*draw.inputs)
    (folder / "prog.mlir").write_text(lowered.as_text())
    save(folder / "inputs.npz", "arg", draw.inputs)


def measure(kind: str, draw: Draw, args: argparse.Namespace) -> tuple[Row, str]:
    """Check and time one case. Also gives the figures as text."""
    calls = [compile_on(platform, draw) for platform in PLATFORMS]
    expected, results = (call() for call in calls)
    if not is_right(draw, results, expected):
        return Row(kind, problem="wrong"), "WRONG"
    xla, hloom = (least_ms(call, GLANCE_S) for call in calls)
    for _ in range(args.rounds):
        if xla / hloom >= 1.5 * args.threshold and not args.cases:
            break
        xla, hloom = (
            min(ms, least_ms(call, ROUND_S)) for ms, call in zip((xla, hloom), calls, strict=True)
        )
    return Row(kind, xla / hloom), f"{xla / hloom:5.2f}x  xla {xla:.3f} ms  hloom {hloom:.3f} ms"


def run(kind: str, seed: int, args: argparse.Namespace) -> Row:
    """Draw and measure one case. If it is slow, wrong or asked for by name, print and export it."""
    with jax.enable_x64():
        draw = KINDS[kind](np.random.default_rng([zlib.crc32(kind.encode()), seed]))
    with jax.enable_x64(any(x.dtype == np.float64 for x in draw.inputs)):
        try:
            row, figures = measure(kind, draw, args)
        except jax.errors.JaxRuntimeError as error:
            row, figures = Row(kind, problem="failed"), f"FAILED: {str(error)[:200]}"
        if row.speedup < args.threshold or args.cases:
            types = " ".join(f"{x.dtype}{list(x.shape)}" for x in draw.inputs)
            parameters = " ".join(f"{key}={value}" for key, value in draw.parameters.items())
            print(f"{f'{kind}-{seed}':<16} {figures}  {types}  {parameters}", flush=True)
            if args.export:
                export(draw, args.export / f"{kind}-{seed}")
    return row


def summarize(name: str, rows: Sequence[Row], threshold: float) -> str:
    """One line of the summary."""
    speedups = [row.speedup for row in rows if not row.problem]
    slow, problems = sum(it < threshold for it in speedups), len(rows) - len(speedups)
    line = f"{name:<12}{len(rows):6} cases{problems:4} wrong or failed{slow:4} under {threshold}x"
    if not speedups:
        return line
    return f"{line}  mean {statistics.geometric_mean(speedups):.2f}x  worst {min(speedups):.2f}x"


def case(name: str) -> tuple[str, int]:
    """The kind and the seed in the name of a case."""
    kind, _, seed = name.partition("-")
    if kind not in KINDS or not seed.isdecimal():
        raise argparse.ArgumentTypeError(
            f"{name} is not KIND-SEED; the kinds are {', '.join(KINDS)}"
        )
    return kind, int(seed)


def parse_args() -> argparse.Namespace:
    """The options."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "cases",
        metavar="KIND-SEED",
        nargs="*",
        type=case,
        help="run only these, and time them longer",
    )
    add("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS))
    add("--count", metavar="N", type=int, default=150, help="cases of each kind (default 150)")
    add("--seed", metavar="N", type=int, default=0, help="the seed of each kind's first case")
    add("--threshold", metavar="X", type=float, default=0.7, help="list speed-ups under this")
    add("--rounds", metavar="N", type=int, default=4, help="further rounds for a slow case")
    add("--export", metavar="DIR", type=Path, help="keep each listed program and its inputs")
    args = parser.parse_args()
    if args.count < 1 or args.seed < 0:
        parser.error("--count must be at least 1, and --seed at least 0")
    return args


def main() -> int:
    """Print the slow cases and a summary by kind; fail if any result is wrong."""
    args = parse_args()
    os.environ.update(HLOOM_DEVICE="cpu", HLOOM_CACHE_LIMIT="0")
    jax.config.update("jax_platforms", ",".join(PLATFORMS))
    jax.config.update("jax_enable_compilation_cache", False)
    seeds = range(args.seed, args.seed + args.count)
    cases = args.cases or [(kind, seed) for seed in seeds for kind in args.kinds]
    rows = [run(kind, seed, args) for kind, seed in cases]
    for kind in dict.fromkeys(row.kind for row in rows):
        print(summarize(kind, [row for row in rows if row.kind == kind], args.threshold))
    print(summarize("all", rows, args.threshold))
    return int(any(row.problem for row in rows))


if __name__ == "__main__":
    sys.exit(main())
