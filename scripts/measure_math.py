"""Measure the worst error of each math function, and print the tables of docs/numerics.md.

    measure_math.py [--hloom PATH] [--samples N] [--all-f32] [FUNCTION...]

Sampled arguments are judged against mpmath. With --all-f32, each function of one f32 argument is
also run on all 2^32 of them and judged against its f64 form, which takes some minutes.
Needs mpmath and NumPy.
"""

import argparse
import math
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Number = Any
TYPES = {
    "f32": "float32",
    "f64": "float64",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}


@dataclass
class Function:
    op: str
    reference: Callable[..., Number]
    # For each argument, where most of the function's cases lie.
    intervals: Sequence[tuple[float, float]] = ((-10, 10),)
    has_complex: bool = True
    # Whether arguments are also drawn from all the floats.
    is_wide: bool = True
    has_wide_complex: bool = True

    @property
    def name(self) -> str:
        return self.op.split(".")[1]


def clamped(function: Callable[[Number], Number], limit: float) -> Callable[[Number], Number]:
    """A function that no float can tell from `function`, and that is quick on huge arguments."""
    return lambda x: function(max(-limit, min(limit, x)))


def cbrt(x: Number) -> Number:
    return mp.cbrt(x) if isinstance(x, mp.mpc) else mp.sign(x) * mp.cbrt(abs(x))


def i1e(x: Number) -> Number:
    return mp.besseli(1, x) * mp.exp(-abs(x))


def erf_inv(x: Number) -> Number:
    return mp.erfinv(x) if abs(x) <= 1 else mp.nan


def zeta(s: Number, q: Number) -> Number:
    # mpmath's error is absolute, and the result may be tiny.
    with mp.workprec(240):
        return mp.zeta(s, q) if s >= 1 else mp.nan


UNIT = [(-1.0, 1.0)]
FUNCTIONS = [
    Function("stablehlo.sqrt", mp.sqrt),
    Function("stablehlo.rsqrt", lambda x: 1 / mp.sqrt(x)),
    Function("stablehlo.cbrt", cbrt),
    Function("stablehlo.exponential", mp.exp, [(-110, 90)]),
    Function("stablehlo.exp2", lambda x: mp.power(2, x), [(-155, 130)], has_wide_complex=False),
    Function("stablehlo.exponential_minus_one", mp.expm1),
    Function("stablehlo.logistic", lambda x: 1 / (1 + mp.exp(-x))),
    Function("stablehlo.log", mp.log, [(-2, 3)]),
    Function("stablehlo.log2", lambda x: mp.log(x, 2), [(-2, 3)]),
    Function("stablehlo.log_plus_one", lambda x: mp.log(mp.fadd(1, x, exact=True)), [(-2, 2)]),
    Function("stablehlo.power", mp.power, [(0, 2), (-700, 700)], has_complex=False),
    Function("stablehlo.remainder", math.fmod, [(-99, 99), (-3, 3)], has_complex=False),
    Function("stablehlo.sine", mp.sin),
    Function("stablehlo.cosine", mp.cos),
    Function("stablehlo.tan", mp.tan),
    Function("chlo.asin", mp.asin, UNIT),
    Function("chlo.acos", mp.acos, UNIT),
    Function("chlo.atan", mp.atan, [(-3, 3)]),
    Function("stablehlo.atan2", mp.atan2, UNIT * 2, has_complex=False),
    Function("chlo.sinh", mp.sinh),
    Function("chlo.cosh", mp.cosh),
    Function("stablehlo.tanh", mp.tanh, [(-3, 3)]),
    Function("chlo.asinh", mp.asinh),
    Function("chlo.acosh", mp.acosh, [(-1, 4)]),
    Function("chlo.atanh", mp.atanh, UNIT),
    Function("chlo.erf", clamped(mp.erf, 30), [(-4, 4)], has_complex=False),
    Function("chlo.erfc", clamped(mp.erfc, 30), [(-2, 28)], has_complex=False),
    Function("chlo.erf_inv", erf_inv, UNIT, has_complex=False),
    Function("chlo.bessel_i1e", i1e, [(-20, 20)], has_complex=False),
    Function("chlo.lgamma", mp.loggamma, [(0, 14)], has_complex=False),
    Function("chlo.digamma", mp.digamma, [(0, 14)], has_complex=False),
    Function("chlo.zeta", zeta, [(1, 12), (0, 20)], has_complex=False, is_wide=False),
]


def run(hloom: str, program: str, inputs: Sequence[Array]) -> Array:
    with tempfile.TemporaryDirectory() as folder:
        arguments, results = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(arguments, allow_pickle=False, **{f"arg{i}": x for i, x in enumerate(inputs)})
        command = [hloom, "run", "-", "--inputs", str(arguments), "--output", str(results)]
        subprocess.run(command, input=program, text=True, check=True)
        return np.asarray(np.load(results)["result0"])


def evaluate(hloom: str, op: str, element: str, inputs: Sequence[Array]) -> Array:
    tensor = f"tensor<{len(inputs[0])}x{element}>"
    names = [f"%x{i}" for i in range(len(inputs))]
    program = f"""
    func.func @main({", ".join(f"{name}: {tensor}" for name in names)}) -> {tensor} {{
      %y = "{op}"({", ".join(names)}) : ({", ".join([tensor] * len(names))}) -> {tensor}
      return %y : {tensor}
    }}"""
    return run(hloom, program, inputs)


def draw(
    rng: np.random.Generator, dtype: Any, interval: tuple[float, float], count: int, is_wide: bool
) -> Array:
    """Numbers from the interval, from all scales near its ends and zero, and from all floats."""
    start, end = interval
    scales = rng.uniform(1, 2, count) * 2.0 ** -rng.integers(2, np.finfo(dtype).nmant, count)
    kinds = [rng.uniform(start, end, count)] * 3 + [start + scales, end - scales, scales]
    if is_wide:
        anything = np.frombuffer(rng.bytes(count * np.dtype(dtype).itemsize), dtype)
        kinds += [np.where(np.isfinite(anything), anything, 1.5)] * 2
    return np.asarray(np.choose(rng.integers(len(kinds), size=count), kinds).astype(dtype))


def ulps(found: Any, exact: Number) -> float:
    """The error in units of the last place of the exact result."""
    info = np.finfo(found.dtype)
    if np.isnan(found):
        return math.inf
    limit = mp.ldexp(1, info.maxexp)
    value, exact = (max(-limit, min(limit, x)) for x in (mp.mpf(float(found)), exact))
    exponent = max(mp.frexp(exact)[1] - 1 if exact else info.minexp, info.minexp)
    return float(mp.ldexp(abs(value - exact), info.nmant - min(exponent, info.maxexp - 1)))


def error(function: Function, found: Any, arguments: Sequence[Any]) -> float:
    if np.iscomplexobj(found):
        z = complex(arguments[0])
        # mpmath keeps its precision relative to the larger part of a complex number.
        spread = sum(abs(math.frexp(part)[1]) for part in (z.real, z.imag))
        with mp.workprec(160 + 2 * spread):
            exact = function.reference(mp.mpc(z))
        return max(ulps(found.real, exact.real), ulps(found.imag, exact.imag))
    if function.name in ("lgamma", "digamma") and arguments[0] <= 0:
        return 0  # Among the negative roots, only the absolute error is small.
    exact = function.reference(*(mp.mpf(float(x)) for x in arguments))
    if mp.im(exact) or mp.isnan(exact):
        return 0 if np.isnan(found) else math.inf
    return ulps(found, mp.re(exact))


def sampled(hloom: str, function: Function, element: str, count: int) -> tuple[float, Any]:
    """The worst error among `count` samples, and the arguments that have it."""
    rng, dtype = np.random.default_rng(0), np.dtype(TYPES[element])
    is_wide = function.is_wide and (dtype.kind != "c" or function.has_wide_complex)
    inputs = []
    for interval in function.intervals:
        re, im = (draw(rng, np.finfo(dtype).dtype, interval, count, is_wide) for _ in "ri")
        inputs.append(np.stack([re, im], 1).view(dtype)[:, 0] if dtype.kind == "c" else re)
    results = evaluate(hloom, function.op, element, inputs)
    errors = [error(function, y, xs) for y, *xs in zip(results, *inputs, strict=True)]
    return max(errors), [x[np.argmax(errors)] for x in inputs]


def exhaustive(hloom: str, function: Function) -> float:
    """The worst error over all f32 arguments. The program measures it, so no array is stored."""
    shape = "65536x65536"
    u32, u64, f32, f64, i1 = (f"tensor<{shape}x{t}>" for t in ("ui32", "ui64", "f32", "f64", "i1"))
    program = f"""
    func.func @main() -> tensor<f64> {{
      %high = stablehlo.iota dim = 0 : {u32}
      %low = stablehlo.iota dim = 1 : {u32}
      %stride = stablehlo.constant dense<65536> : {u32}
      %row = stablehlo.multiply %high, %stride : {u32}
      %bits = stablehlo.add %row, %low : {u32}
      %x = stablehlo.bitcast_convert %bits : ({u32}) -> {f32}
      %y = "{function.op}"(%x) : ({f32}) -> {f32}
      %wide_x = stablehlo.convert %x : ({f32}) -> {f64}
      %wide_y = stablehlo.convert %y : ({f32}) -> {f64}
      %reference = "{function.op}"(%wide_x) : ({f64}) -> {f64}

      %above = stablehlo.constant dense<{2.0**128:.17e}> : {f64}
      %below = stablehlo.negate %above : {f64}
      %found = stablehlo.clamp %below, %wide_y, %above : {f64}
      %exact = stablehlo.clamp %below, %reference, %above : {f64}
      %exact_bits = stablehlo.bitcast_convert %exact : ({f64}) -> {u64}
      %exponent_mask = stablehlo.constant dense<{0x7FF << 52}> : {u64}
      %exponent = stablehlo.and %exact_bits, %exponent_mask : {u64}
      %power = stablehlo.bitcast_convert %exponent : ({u64}) -> {f64}
      %least = stablehlo.constant dense<{2.0**-126:.17e}> : {f64}
      %binade = stablehlo.maximum %power, %least : {f64}
      %difference = stablehlo.subtract %found, %exact : {f64}
      %distance = stablehlo.abs %difference : {f64}
      %error = stablehlo.divide %distance, %binade : {f64}

      %found_nan = stablehlo.compare NE, %found, %found : ({f64}, {f64}) -> {i1}
      %exact_nan = stablehlo.compare NE, %exact, %exact : ({f64}, {f64}) -> {i1}
      %both_nan = stablehlo.and %found_nan, %exact_nan : {i1}
      %none = stablehlo.constant dense<0.0> : {f64}
      %errors = stablehlo.select %both_nan, %none, %error : {i1}, {f64}
      %zero = stablehlo.constant dense<0.0> : tensor<f64>
      %worst = stablehlo.reduce(%errors init: %zero) applies stablehlo.maximum
        across dimensions = [0, 1] : ({f64}, tensor<f64>) -> tensor<f64>
      return %worst : tensor<f64>
    }}"""
    return float(run(hloom, program, [])) * 2**23


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the worst error of each math function.")
    parser.add_argument("functions", nargs="*", help="names such as tanh; all by default")
    parser.add_argument("--hloom", default="hloom", help="the command to measure")
    parser.add_argument("--samples", type=int, default=20000, help="a tenth as many if complex")
    parser.add_argument("--all-f32", action="store_true", help="try every f32 argument")
    parser.add_argument("--where", action="store_true", help="print the worst sampled arguments")
    options = parser.parse_args()
    mp.mp.prec = 120

    def cell(function: Function, element: str) -> str:
        is_complex = element.startswith("complex")
        if is_complex and not function.has_complex:
            return ""
        count = options.samples // 10 if is_complex else options.samples
        worst, arguments = sampled(options.hloom, function, element, count)
        if options.all_f32 and element == "f32" and len(function.intervals) == 1:
            worst = float(np.maximum(worst, exhaustive(options.hloom, function)))
        return f"{worst:.2f}" + (f" at {', '.join(map(str, arguments))}" if options.where else "")

    print("| Function |", " | ".join(f"`{element}`" for element in TYPES), "|")
    print("|---|" + "--:|" * len(TYPES))
    for function in FUNCTIONS:
        if function.name in options.functions or not options.functions:
            cells = " | ".join(cell(function, element) for element in TYPES)
            print(f"| `{function.name}` | {cells} |", flush=True)


if __name__ == "__main__":
    main()
