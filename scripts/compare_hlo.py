"""Checks hloom's import of HLO text against XLA's results.

Each program is run twice: as JAX prints it, and as XLA dumps it after optimising. The programs are
those of bench/workloads.py, and the group `coverage`, which has the instructions that they lack.
"""

import argparse
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental import sparse
from jaxlib._hlo import HloPrintOptions

sys.path.insert(0, str(Path(__file__).parents[1] / "bench"))
from compare import Case, Wrong  # noqa: E402
from workloads import WORKLOADS, Program, normal, workload  # noqa: E402


def coverage(function: Callable[[Array, Array], list[Any]]) -> None:
    """Registers a function of an f32[4,6] and an s32[3] of indices."""

    def build(rng: np.random.Generator) -> Program:
        inputs = [normal(rng, 4, 6), np.array([2, 0, 3], np.int32)]
        return Program(lambda x, i: jax.tree.leaves(function(x, i)), inputs)

    build.__name__ = function.__name__
    workload("coverage")(build)


@coverage
def literals(x: Array, i: Array) -> list[Any]:
    return [
        x + np.linspace(-1e-3, 1e9, 24, dtype=np.float32).reshape(4, 6),
        jnp.minimum(x[0, :2], np.array([np.inf, -np.inf], np.float32)),
        jnp.where(np.arange(6) % 2 == 0, x, 0),
        x[0, :2] * np.array([1 + 2j, -3.5j], np.complex64),
        x[0, :3].astype(jnp.bfloat16) * np.array([0.1, 3, -7e4], jnp.bfloat16),
        i.astype(jnp.uint8) + np.array([255, 0, 7], np.uint8),
    ]


@coverage
def functions(x: Array, i: Array) -> list[Any]:
    unary: list[Callable[[Array], Array]]
    unary = [lax.erf, lax.erfc, lax.sinh, lax.cosh, lax.asinh, lax.atan, lax.tan, lax.cbrt]
    unary += [lax.logistic, lax.expm1, lax.sign, lax.round, jnp.round, lax.ceil, lax.is_finite]
    small = jnp.tanh(x)
    return [
        [function(x) for function in unary],
        [lax.asin(small), lax.acos(small), lax.atanh(small / 2), lax.acosh(small + 3)],
        [lax.clamp(-0.5, x, 0.5), lax.rem(x, 0.3), lax.reduce_precision(x, 5, 3)],
        [lax.clz(i), lax.population_count(i), -i >> 1, lax.bitcast_convert_type(x, jnp.uint8)],
    ]


@coverage
def movement(x: Array, i: Array) -> list[Any]:
    return [
        lax.pad(x, 1.0, [(1, -1, 1), (0, 2, 0)]),
        x.reshape(2, 3, 4).transpose(2, 0, 1).reshape(8, 3)[1::3, ::-1],
        x.at[i].mul(2.0)[i],
        jnp.take_along_axis(x[:3], i[:, None], 1),
        lax.dynamic_update_slice(x, lax.dynamic_slice(x, i[:2], (1, 2)), i[1:]),
        lax.optimization_barrier((x, i)),
    ]


@coverage
def windows(x: Array, i: Array) -> list[Any]:
    def pool(x: Array) -> Array:
        return lax.reduce_window(x, -jnp.inf, lax.max, (2, 3), (2, 1), "SAME")

    image, kernel = x[None, None], x[:2, :4].reshape(2, 1, 2, 2)

    def convolve(kernel: Array) -> Array:
        return lax.conv_general_dilated(image, kernel, (1, 2), [(1, 0), (2, 1)], (2, 1), (1, 2))

    return [
        pool(x),
        jax.grad(lambda x: pool(x).sum())(x),
        convolve(kernel),
        jax.grad(lambda kernel: (convolve(kernel) ** 2).sum())(kernel),
    ]


@coverage
def control(x: Array, i: Array) -> list[Any]:
    return [
        lax.cond(i[0] > 0, lambda v: (v + 1, v), lambda v: (v * 2, -v), x),
        lax.switch(i[0], [jnp.sin, jnp.cos, jnp.abs], x),
        lax.fori_loop(0, i[2], lambda row, v: v.at[row].set(v[0] * 2), x),
        lax.sort((x, -x), dimension=0),
        lax.top_k(x, 2),
        x.argmin(0),
    ]


@coverage
def libraries(x: Array, i: Array) -> list[Any]:
    factor = jnp.linalg.cholesky(x @ x.T + jnp.eye(4))
    state = jnp.resize(i, (4,)).astype(jnp.uint32)
    return [
        factor,
        lax.linalg.triangular_solve(factor, x, left_side=True, lower=True),
        jnp.fft.rfft2(x),
        lax.rng_bit_generator(state, (5,), algorithm=lax.RandomAlgorithm.RNG_THREE_FRY),
    ]


@coverage
def targets(x: Array, i: Array) -> list[Any]:
    """What jaxlib has handlers for, besides LAPACK."""
    wide, complex_x = jnp.tile(x.T, 5), x * (1 + 2j) + x[::-1]

    def solve(x: Array, scale: float = 1) -> Array:
        diagonals = (x[:2] * scale, x[1:3], x[2:] * scale)
        sides = jnp.stack([x[:2], x[2:]], -1)
        return lax.linalg.tridiagonal_solve(*diagonals, sides, perturb_singular=True)

    def product(x: Array, dense: Array) -> Array:
        # The entries beyond those that are there lie outside the matrix.
        return sparse.BCSR.fromdense(jnp.where(x.real > 0, x, 0), nse=24) @ dense

    whole = (x * 9).astype(jnp.int32)
    singular = solve(x.at[1, 3].set(0), scale=0)
    return [
        [lax.lgamma(x + 4), lax.digamma(x + 4)],
        [product(x, x[0]), product(x, wide), product(complex_x, complex_x.T)],
        product(whole, whole.T),
        [solve(x), solve(complex_x), jnp.isfinite(singular), jnp.abs(singular) > 1e4],
    ]


@coverage
def precisions(x: Array, i: Array) -> list[Any]:
    presets = lax.DotAlgorithmPreset
    return [
        [jnp.exp2(x), jnp.log2(x * x), lax.erf_inv(jnp.tanh(x))],
        [jnp.dot(x, x.T, precision=it) for it in (presets.F32_F32_F32, presets.F16_F16_F16)],
    ]


def optimised(lowered: jax.stages.Lowered) -> str:
    """XLA's dump of the module after its optimisations, with every constant in full."""
    options = HloPrintOptions()
    options.print_large_constants = True
    executable: Any = lowered.compile().runtime_executable()
    return executable.hlo_modules()[0].to_string(options)


def failure(hloom: str, case: Case, text: str) -> str | None:
    """What goes wrong when hloom runs `text` on the case's inputs."""
    program, output = case.folder / "prog.hlo", case.folder / "output.npz"
    program.write_text(text)
    command = [hloom, "run", str(program), "--inputs", str(case.inputs), "--output", str(output)]
    command.append("--no-cache")
    run = subprocess.run(command, capture_output=True, text=True)
    if run.returncode != 0:
        return run.stderr.strip() or f"exit status {run.returncode}"
    try:
        with np.load(output) as results:
            case.check([results[f"result{position}"] for position in range(len(results))])
    except Wrong as error:
        return str(error)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hloom", help="the hloom executable")
    parser.add_argument("--only", metavar="NAME|GROUP", nargs="+", help="run a subset")
    args = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")

    failures = []
    for chosen in WORKLOADS:
        if args.only and not {chosen.name, chosen.group} & set(args.only):
            continue
        program = chosen.build(np.random.default_rng(zlib.crc32(chosen.name.encode())))
        wide = any(x.dtype in (np.float64, np.int64, np.complex128) for x in program.inputs)
        with tempfile.TemporaryDirectory() as scratch, jax.enable_x64(wide):
            case = Case(chosen, program, "cpu", Path(scratch))
            lowered = case.lower()
            forms = {"lowered": lowered.as_text("hlo"), "optimised": optimised(lowered)}
            for form, text in forms.items():
                failures.append(failure(args.hloom, case, text))
                print(f"{chosen.name}, {form}: {failures[-1] or 'ok'}", flush=True)
    passed = failures.count(None)
    print(f"{passed} passed, {len(failures) - passed} failed")
    return int(passed == 0 or passed < len(failures))


if __name__ == "__main__":
    sys.exit(main())
