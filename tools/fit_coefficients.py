#!/usr/bin/env python3
"""Writes src/lang/math/coefficients.hpp: the polynomials and constants of the math functions.

Run it from the repository's root. It needs mpmath and clang-format, and takes about a minute.
"""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp  # type: ignore[import-untyped]

Real = Any  # mpmath has no type hints.
Function = Callable[[Real], Real]

OUTPUT = Path("src/lang/math/coefficients.hpp")
F32, F64 = 24, 53  # Bits of precision.
NODES = 160
REWEIGHTINGS = 10
REFITS = 2  # So many leading coefficients are rounded before the later ones are fitted, which then make up for it.
TWO_OVER_PI_WORDS = 38


@dataclass(frozen=True)
class Fit:
    """A polynomial for `function` on an interval. `weight` turns its error into that of the final result."""

    name: str
    meaning: str
    interval: tuple[float, float]
    function: Function
    weight: Function
    tolerance: float = 0.25  # In units of 2^-precision.


@dataclass(frozen=True)
class Samples:
    """A weighted function at the nodes of a fit."""

    points: list[Real]
    values: list[Real]
    weights: list[Real]

    def errors(self, coefficients: list[Real]) -> list[Real]:
        """The weighted error at each node."""
        rows = zip(self.points, self.values, self.weights, strict=True)
        return [abs(weight * (mp.polyval(coefficients[::-1], point) - value)) for point, value, weight in rows]

    def without(self, constant: Real) -> Samples:
        """What is left for the higher terms once the constant one is fixed."""
        values = [(value - constant) / point for point, value in zip(self.points, self.values, strict=True)]
        return Samples(self.points, values, products(self.points, self.weights))


def products(left: list[Real], right: list[Real]) -> list[Real]:
    """Multiplies element by element."""
    return [a * b for a, b in zip(left, right, strict=True)]


def rounded(value: Real, bits: int) -> Real:
    """The nearest number with so many significant bits."""
    with mp.workprec(bits):
        return +value


def least_squares(samples: Samples, emphasis: list[Real], terms: int) -> list[Real]:
    """Solves the normal equations, whose bad condition the working precision absorbs."""
    moments, right = [], []
    powers = products(emphasis, products(samples.weights, samples.weights))
    for _ in range(2 * terms - 1):
        moments.append(mp.fsum(powers))
        right.append(mp.fdot(powers, samples.values))
        powers = products(powers, samples.points)
    return list(mp.lu_solve([moments[row : row + terms] for row in range(terms)], right[:terms]))


def minimax(samples: Samples, terms: int) -> list[Real]:
    """Lawson's method: least squares, with ever more emphasis on the nodes where the error is large."""
    emphasis = [mp.one] * NODES
    for _ in range(REWEIGHTINGS):
        errors = samples.errors(least_squares(samples, emphasis, terms))
        worst = max(errors)
        emphasis = products(emphasis, [error / worst for error in errors])
    return least_squares(samples, emphasis, terms)


def polynomial(fit: Fit, bits: int) -> list[Real]:
    """The fewest coefficients of this precision that come near the tolerance, lowest power first."""
    low, high = map(mp.mpf, fit.interval)
    points = [low + (high - low) * mp.sinpi((node + mp.mpf(0.5)) / (2 * NODES)) ** 2 for node in range(NODES)]
    samples = Samples(points, [fit.function(x) for x in points], [abs(fit.weight(x)) for x in points])

    # Reweighting about halves the largest error of plain least squares.
    terms = REFITS + 1
    while max(samples.errors(least_squares(samples, [mp.one] * NODES, terms))) > 2 * fit.tolerance * 2.0**-bits:
        terms += 1

    result: list[Real] = []
    rest = samples
    for _ in range(REFITS):
        result.append(rounded(minimax(rest, terms - len(result))[0], bits))
        rest = rest.without(result[-1])
    result += [rounded(coefficient, bits) for coefficient in minimax(rest, terms - REFITS)]
    print(f"{fit.name}, {bits} bits: {terms} terms, error {float(max(samples.errors(result))) * 2**bits:.2f}")
    return result


def tail(name: str, meaning: str, interval: tuple[float, float], function: Function, head: Function) -> Fit:
    """P in `function(x) = head(x) + x^2 P(x)`, for the least relative error."""
    return Fit(name, meaning, interval, lambda x: (function(x) - head(x)) / x**2, lambda x: x**2 / function(x))


def odd(name: str, limit: float, function: Function, tolerance: float = 0.25) -> Fit:
    """P in `function(x) = x + x^3 P(x^2)`."""
    return Fit(
        name,
        f"{name.lower()}(x) = x + x^3 P(x^2), for |x| <= {limit}",
        (0, limit**2),
        lambda z: (function(mp.sqrt(z)) / mp.sqrt(z) - 1) / z,
        lambda z: z * mp.sqrt(z) / function(mp.sqrt(z)),
        tolerance,
    )


def even(name: str, limit: float, function: Function) -> Fit:
    """P in `function(x) = 1 + x^2 P(x^2)`."""
    meaning = f"{name.lower()}(x) = 1 + x^2 P(x^2), for |x| <= {limit}"
    return Fit(
        name, meaning, (0, limit**2), lambda z: (function(mp.sqrt(z)) - 1) / z, lambda z: z / function(mp.sqrt(z))
    )


def power(name: str, base: int, limit: float, tolerance: float = 0.25) -> Fit:
    """P in `base^x = 1 + x P(x)`."""
    meaning = f"{base}^x = 1 + x P(x), for |x| <= {limit}"
    return Fit(name, meaning, (-limit, limit), lambda x: (base**x - 1) / x, lambda x: x / base**x, tolerance)


def error_function(name: str, bits: int, tolerance: float) -> Fit:
    """The exponent of erfc. Its weight has a floor, so that erf still reaches 1 at the interval's end."""
    return Fit(
        name,
        "erf(x) = 1 - exp(-x - x P(x)), from 0 to 4 in f32 and to 6 in f64",
        (0, 4 if bits == F32 else 6),
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        lambda x: x * (mp.erfc(x) / mp.erf(x) + tolerance * 2.0 ** (3 - bits)),
        tolerance,
    )


def erfc_factor(t: Real) -> Real:
    """erfc without its decay, as a function of t = (x - 2) / (x + 2)."""
    x = 2 * (1 + t) / (1 - t)
    return (1 + 2 * x) * mp.exp(x * x) * mp.erfc(x)


def stirling_rest(z: Real) -> Real:
    """What Stirling's formula misses of lgamma(x), times x, as a function of z = 1 / x^2."""
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def fits(bits: int) -> list[Fit]:
    """Every polynomial. The intervals have a little room for the rounding errors of the argument's reduction."""
    near_zero, near_one, half = (-0.347, 0.347), (-0.293, 0.4143), (-0.5, 0.5)
    fast = 64 if bits == F32 else 1024  # The tolerance of fast math.
    return [
        tail("Exp", "exp(x) = 1 + x + x^2 P(x), for |x| <= log(2) / 2", near_zero, mp.exp, lambda x: 1 + x),
        tail("Expm1", "expm1(x) = x + x^2 P(x), for |x| <= log(2) / 2", near_zero, mp.expm1, lambda x: x),
        power("Exp2", 2, 0.5),
        power("Exp10", 10, 0.151),
        tail(
            "Log1p", "log(1 + x) = x + x^2 P(x), for 1 + x from sqrt(1/2) to sqrt(2)", near_one, mp.log1p, lambda x: x
        ),
        Fit(
            "Atanh",
            "2 atanh(x) = 2 x + 2/3 x^3 + x^5 P(x^2), for |x| <= 0.172, with the extra bits that pow needs",
            (0, 0.172**2),
            lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
            lambda z: z**2 / 2,
            2.0**-12,
        ),
        odd("Sinh", 0.347, mp.sinh),
        even("Cosh", 0.347, mp.cosh),
        odd("Sin", 0.8, mp.sin),
        even("Cos", 0.8, mp.cos),
        odd("Tan", 0.8, mp.tan),
        odd("Asin", 0.5, mp.asin),
        odd("Atan", 1, mp.atan),
        Fit(
            "InverseCbrt",
            "1 / cbrt(x) from 1 to 2, to 15 bits",
            (1, 2),
            lambda x: 1 / mp.cbrt(x),
            mp.cbrt,
            2e-5 * 2**bits,
        ),
        error_function("Erf", bits, 0.5),
        Fit(
            "Erfc",
            "erfc(x) = exp(-x^2) (1 + P(t)) / (1 + 2 x), with t = (x - 2) / (x + 2), from 0 until it underflows",
            (-1, 0.675 if bits == F32 else 0.865),
            lambda t: erfc_factor(t) - 1,
            lambda t: 1 / erfc_factor(t),
        ),
        Fit(
            "LgammaNearTwo",
            "lgamma(2 + x) = (1 - euler) x + x^2 P(x), for |x| <= 1/2",
            half,
            lambda x: (mp.loggamma(2 + x) - (1 - mp.euler) * x) / x**2,
            lambda x: x**2 / mp.loggamma(2 + x),
        ),
        Fit(
            "Stirling",
            "What Stirling's formula lacks is P(1 / x^2) / x, from 8 on",
            (0, 1 / 64),
            stirling_rest,
            mp.sqrt,
            0.1,
        ),
        Fit(
            "LogSinc",
            "log(sin(pi x) / (pi x)) = x^2 P(x^2), for |x| <= 1/2",
            (0, 0.25),
            lambda z: mp.log(mp.sincpi(mp.sqrt(z))) / z,
            lambda z: z,
            0.1,
        ),
        power("FastExp2", 2, 0.5, fast),
        Fit(
            "FastLog2",
            "log2(1 + x) = x P(x), for 1 + x from sqrt(1/2) to sqrt(2)",
            near_one,
            lambda x: mp.log(1 + x, 2) / x,
            lambda x: x / mp.log(1 + x, 2),
            fast,
        ),
        Fit(
            "FastSinPi",
            "sin(pi x) = x P(x^2), for |x| <= 1/2",
            (0, 0.25),
            lambda z: mp.pi * mp.sincpi(mp.sqrt(z)),
            lambda z: 1 / (mp.pi * mp.sincpi(mp.sqrt(z))),
            fast,
        ),
        Fit(
            "FastErf",
            "erf(x) = 1 - 2^(x P(x)), from 0 to 4 in f32 and to 6 in f64, for the least absolute error",
            (0, 4 if bits == F32 else 6),
            lambda x: mp.log(mp.erfc(x), 2) / x,
            lambda x: x * mp.ln2 * (mp.erfc(x) + 2.0 ** (8 - bits)),
            fast,
        ),
    ]


def split(value: Real, widths: list[int]) -> list[Real]:
    """Numbers of these widths in bits, whose sum is nearest to `value`."""
    parts: list[Real] = []
    for width in widths:
        parts.append(rounded(value - mp.fsum(parts), width))
    return parts


def constants(bits: int) -> list[tuple[str, str, list[Real]]]:
    """The constants that are kept as sums."""
    short = [bits - (9 if bits == F32 else 12), bits]
    exact = "The first part's product with an exponent is exact"
    return [
        ("Ln2", f"log(2). {exact}", split(mp.ln2, short)),
        ("Log10Of2", f"log10(2). {exact}", split(mp.log10(2), short)),
        ("Log2OfE", "log2(e)", split(1 / mp.ln2, [bits] * 2)),
        ("Log10OfE", "log10(e)", split(1 / mp.ln10, [bits] * 2)),
        ("HalfPi", "pi / 2", split(mp.pi / 2, [bits] * 3)),
        ("TwoThirds", "2 / 3", split(mp.mpf(2) / 3, [bits] * 2)),
        ("OneMinusEuler", "1 - euler, the slope of lgamma at 2", split(1 - mp.euler, [bits] * 2)),
        ("StirlingOffset", "(log(2 pi) - 1) / 2", split((mp.log(2 * mp.pi) - 1) / 2, [bits] * 2)),
    ]


def table(name: str, meaning: str, rows: tuple[list[Real], list[Real]]) -> str:
    """One definition. Each number has the digits that bring it back in its own type."""
    single = ", ".join(f"{float(number):.9g}" for number in rows[0])
    double = ", ".join(repr(float(number)) for number in rows[1])
    return f"/// {meaning}.\nconstexpr Constants k{name}{{{{{single}}}, {{{double}}}}};\n"


def bits_of_pi() -> str:
    """The definitions for the reduction of huge angles."""
    with mp.workprec(32 * TWO_OVER_PI_WORDS + 64):
        words = [int(mp.ldexp(2 / mp.pi, 32 * (word + 1))) % 2**32 for word in range(TWO_OVER_PI_WORDS)]
    return (
        "/// The binary digits of 2 / pi, from the point on.\n"
        f"constexpr std::array<std::uint32_t, {len(words)}> kTwoOverPi{{{', '.join(f'0x{w:08X}' for w in words)}}};\n\n"
        "/// The binary digits of pi / 4.\n"
        f"constexpr std::uint64_t kQuarterPiDigits = 0x{int(mp.ldexp(mp.pi, 62)):X};\n"
    )


def main() -> None:
    """Fits everything and writes the header."""
    mp.prec = 320
    parts = [
        f"// Polynomials, lowest power first, and constants as sums. Written by tools/{Path(__file__).name}.\n"
        '#pragma once\n\n#include <array>\n#include <cstdint>\n\n#include "lang/math/floats.hpp"\n\n'
        "namespace cubelet::lang {\n"
    ]
    for single, double in zip(fits(F32), fits(F64), strict=True):
        parts.append(table(single.name, single.meaning, (polynomial(single, F32), polynomial(double, F64))))
    for (name, meaning, narrow), (_, _, wide) in zip(constants(F32), constants(F64), strict=True):
        parts.append(table(name, meaning, (narrow, wide)))
    OUTPUT.write_text("\n".join([*parts, bits_of_pi(), "}  // namespace cubelet::lang\n"]))
    subprocess.run([shutil.which("clang-format-19") or "clang-format", "-i", OUTPUT], check=True)


if __name__ == "__main__":
    main()
