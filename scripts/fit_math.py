"""Fit the polynomials behind the math functions, and write src/codegen/math/tables.rs.

Each fit is a weighted least-squares problem on Chebyshev nodes, reweighted toward the least
maximum error. Coefficients are rounded from the lowest degree up, and the higher ones make up for
each rounding. Needs mpmath and NumPy.
"""

import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np

TYPE_NAMES = {24: "f32", 53: "f64"}
Real = Any
NODES = 96
mp.mp.prec = 300


@dataclass
class Fit:
    """A polynomial in v that approximates `target` from `start` to `end`."""

    name: str
    meaning: str
    target: Callable[[Real], Real]
    # How much an error of the polynomial changes the final result, relative to that result.
    weight: Callable[[Real], Real]
    start: float
    # For each precision: the end of the interval, and the number of coefficients.
    sizes: dict[int, tuple[float, int]]


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def least_squares(columns: list[list[Real]], values: list[Real], bits: int) -> list[Real]:
    """Solve by Gram-Schmidt, rounding each unknown as back-substitution reaches it."""
    basis: list[list[Real]] = []
    for column in reversed(columns):
        for unit in basis:
            share = mp.fdot(column, unit)
            column = [c - share * u for c, u in zip(column, unit, strict=True)]
        length = mp.norm(column)
        basis.append([c / length for c in column])
    solution = []
    for column, unit in zip(columns, reversed(basis), strict=True):
        solution.append(rounded(mp.fdot(values, unit) / mp.fdot(column, unit), bits))
        values = [v - solution[-1] * c for v, c in zip(values, column, strict=True)]
    return solution


def solve(fit: Fit, bits: int) -> tuple[Real, list[Real]]:
    """The worst weighted error, and the coefficients from the lowest degree up."""
    end, count = fit.sizes[bits]
    angles = [mp.pi * (node + 0.5) / NODES / 2 for node in range(NODES)]
    nodes = [fit.start + (end - fit.start) * mp.sin(angle) ** 2 for angle in angles]
    samples = [(v, fit.target(v), abs(fit.weight(v))) for v in nodes]
    emphasis = [mp.mpf(1)] * NODES
    attempts = []
    for _ in range(5):
        rows = [(v, y, w * mp.sqrt(e)) for (v, y, w), e in zip(samples, emphasis, strict=True)]
        columns = [[w * v**degree for v, _, w in rows] for degree in range(count)]
        solution = least_squares(columns, [w * y for _, y, w in rows], bits)
        errors = [w * abs(mp.polyval(solution[::-1], v) - y) for v, y, w in samples]
        attempts.append((max(errors), solution))
        emphasis = [e * (0.1 + r / max(errors)) for e, r in zip(emphasis, errors, strict=True)]
    return min(attempts)


def of_root(function: Callable[[Real], Real]) -> Callable[[Real], Real]:
    return lambda v: function(mp.sqrt(v))


def odd(name: str, function: Callable[[Real], Real], end: float, single: int, double: int) -> Fit:
    target = of_root(lambda x: (function(x) - x) / x**3)
    weight = of_root(lambda x: x**3 / function(x))
    sizes = {24: (end**2, single), 53: (end**2, double)}
    return Fit(name.upper(), f"{name}(x) = x + x³ P(x²)", target, weight, 0, sizes)


def erf_inv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def scaled_erfc(t: Real) -> Real:
    x = 3 * t / (1 - t)
    return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)


def scaled_bessel(x: Real) -> Real:
    return mp.besseli(1, x) * mp.exp(-x) * mp.sqrt(x)


def relative(
    name: str, meaning: str, target: Callable[[Real], Real], start: float, end: float, count: int
) -> Fit:
    return Fit(name, meaning, target, lambda v: 1 / target(v), start, {53: (end, count)})


def exp_tail(r: Real) -> Real:
    return (mp.expm1(r) - r) / r**2


def stirling(x: Real) -> Real:
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


DIGAMMA_ROOT = mp.findroot(mp.digamma, 1.46)

FITS = [
    Fit(
        "EXP",
        "exp(x) = 1 + x + x² P(x)",
        exp_tail,
        lambda r: r * r / mp.exp(r),
        -0.3467,
        {24: (0.3467, 5), 53: (0.3467, 10)},
    ),
    Fit(
        "EXPM1",
        "exp(x) - 1 = x + x² P(x)",
        exp_tail,
        lambda r: r * r / mp.expm1(r),
        -0.3467,
        {24: (0.3467, 6), 53: (0.3467, 11)},
    ),
    Fit(
        "LOG",
        "2 atanh(s) = 2s + s³ P(s²)",
        of_root(lambda s: 2 * (mp.atanh(s) - s) / s**3),
        lambda v: v / 2,
        0,
        {24: (0.02944, 3), 53: (0.02944, 7)},
    ),
    Fit(
        "LOG_EXTENDED",
        "2 atanh(s) = 2s + 2s³/3 + s⁵ P(s²)",
        of_root(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3) / s**5),
        lambda v: v * v / 2,
        0,
        {53: (0.02944, 7)},
    ),
    odd("tanh", mp.tanh, 0.625, 5, 11),
    odd("sin", mp.sin, 0.8, 3, 6),
    Fit(
        "COS",
        "cos(x) = 1 - x²/2 + x⁴ P(x²)",
        of_root(lambda x: (mp.cos(x) - 1 + x * x / 2) / x**4),
        of_root(lambda x: x**4 / mp.cos(x)),
        0,
        {24: (0.64, 3), 53: (0.64, 6)},
    ),
    odd("atan", mp.atan, 0.5, 5, 12),
    odd("asin", mp.asin, 0.5, 5, 12),
    Fit(
        "ERF_NEAR",
        "erf(x) = x + x P(x²)",
        of_root(lambda x: mp.erf(x) / x - 1),
        of_root(lambda x: x / mp.erf(x)),
        0,
        {24: (1, 7), 53: (1, 12)},
    ),
    Fit(
        "ERF_FAR",
        "erf(x) = 1 - exp(P(x - 1))",
        lambda v: mp.log(mp.erfc(v + 1)),
        lambda v: mp.erfc(v + 1) / mp.erf(v + 1),
        0,
        {24: (3, 6), 53: (5, 18)},
    ),
    Fit(
        "ERFC",
        "erfc(x) = exp(-x²) (1 + t P(t - ½)) / (1 + 2x), where t = x / (x + 3)",
        lambda v: (scaled_erfc(v + 0.5) - 1) / (v + 0.5),
        lambda v: (v + 0.5) / scaled_erfc(v + 0.5),
        -0.5,
        {24: (0.273, 10), 53: (0.402, 22)},
    ),
    Fit(
        "ERF_INV_NEAR",
        "erfinv(x) = x + x P(w), where w = -log(1 - x²)",
        lambda w: erf_inv_ratio(w) - 1,
        lambda w: 1 / erf_inv_ratio(w),
        0,
        {24: (6.25, 11), 53: (6.25, 24)},
    ),
    Fit(
        "ERF_INV_FAR",
        "erfinv(x) = x (s + P(s - 4)), where s = √-log(1 - x²)",
        lambda v: erf_inv_ratio((v + 4) ** 2) - (v + 4),
        lambda v: 1 / (v + 4),
        -1.5,
        {24: (0, 8), 53: (2.01, 30)},
    ),
    relative(
        "LGAMMA_NEAR",
        "log Γ(x) = (x - 1) (x - 2) P(x - 2)",
        lambda v: mp.loggamma(v + 2) / (v * (v + 1)),
        -1,
        1,
        28,
    ),
    Fit(
        "LGAMMA_FAR",
        "log Γ(x) = (x - ½) log x - x + ½ log 2π + P(1/x²) / x",
        of_root(lambda u: stirling(1 / u)),
        of_root(lambda u: u / mp.loggamma(1 / u)),
        0,
        {53: (0.01, 5)},
    ),
    relative(
        "DIGAMMA_NEAR",
        "ψ(x) = (x - root) P(x - 1.5)",
        lambda v: mp.digamma(v + 1.5) / (v + 1.5 - DIGAMMA_ROOT),
        -0.5,
        0.5,
        22,
    ),
    Fit(
        "DIGAMMA_FAR",
        "ψ(x) = log x - 1/2x + P(1/x²) / x²",
        of_root(lambda u: (mp.digamma(1 / u) + mp.log(u) + u / 2) / u**2),
        of_root(lambda u: u * u / mp.digamma(1 / u)),
        0,
        {53: (0.01, 5)},
    ),
    relative("BESSEL_NEAR", "I₁(x) = x P(x²)", of_root(lambda x: mp.besseli(1, x) / x), 0, 64, 15),
    relative(
        "BESSEL_FAR",
        "I₁(x) = exp(x) P(1/x - 1/16) / √x",
        lambda v: scaled_bessel(1 / (v + 0.0625)),
        -0.0625,
        0.0625,
        25,
    ),
]


def split(value: Real, widths: Iterable[int]) -> list[Real]:
    """Numbers of the given precisions whose sum approaches `value`."""
    parts: list[Real] = []
    for bits in widths:
        parts.append(rounded(value - sum(parts), bits))
    return parts


def wrapped(items: Iterable[object], indent: int) -> str:
    text = " ".join(f"{item}," for item in items)
    margin = " " * indent
    lines = textwrap.fill(text, 100, initial_indent=margin, subsequent_indent=margin)
    return f"[\n{lines}\n{margin[4:]}]"


def table(name: str, comment: str, numbers: dict[int, list[Real]]) -> str:
    def field(bits: int) -> str:
        number = np.float32 if bits == 24 else np.float64
        items = [str(number(float(item))) for item in numbers.get(bits, [])]
        line = f"[{', '.join(items)}]"
        return f"    {TYPE_NAMES[bits]}: &{line if len(line) < 88 else wrapped(items, 8)},\n"

    return f"/// {comment}\npub const {name}: Table = Table {{\n{field(24)}{field(53)}}};\n"


def polynomial(fit: Fit) -> str:
    solutions = {bits: solve(fit, bits) for bits in fit.sizes}
    errors = " and ".join(f"2^{float(mp.log(error, 2)):.1f}" for error, _ in solutions.values())
    numbers = {bits: coefficients for bits, (_, coefficients) in solutions.items()}
    return table(fit.name, f"{fit.meaning}.\n/// Error: {errors}.", numbers)


def constants() -> list[str]:
    with mp.workprec(1300):
        digits = [int(mp.ldexp(2 / mp.pi, 24 * place)) % 2**24 for place in range(1, 51)]
    bernoulli = [mp.bernoulli(2 * k) / mp.factorial(2 * k) for k in range(1, 13)]
    return [
        table(
            "LN_2_PARTS",
            "Parts of log 2. The product of the first with any exponent is exact.",
            {24: split(mp.log(2), [15, 24]), 53: split(mp.log(2), [40, 53])},
        ),
        table(
            "HALF_PI_PARTS",
            "Parts of π/2.",
            {bits: split(mp.pi / 2, [bits] * 3) for bits in TYPE_NAMES},
        ),
        table(
            "DIGAMMA_ROOT_PARTS", "Parts of ψ's positive root.", {53: split(DIGAMMA_ROOT, [53] * 2)}
        ),
        table("BERNOULLI", "B₂ₖ / (2k)!, from k = 1.", {53: bernoulli}),
        (
            "/// The digits of 2/π in base 2²⁴.\n"
            f"pub const TWO_OVER_PI_DIGITS: [i64; {len(digits)}] = {wrapped(digits, 4)};\n"
        ),
    ]


HEADER = """\
//! Polynomials, from the lowest degree up, and constants. Written by `scripts/fit_math.py`.
//!
//! An error is relative to the function's result, and leaves out the rounding of the evaluation.

#![allow(clippy::approx_constant)]

use super::precision::Table;
"""

if __name__ == "__main__":
    destination = Path(__file__).parent.parent / "src/codegen/math/tables.rs"
    destination.write_text("\n".join([HEADER, *map(polynomial, FITS), *constants()]))
