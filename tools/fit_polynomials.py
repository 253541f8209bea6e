#!/usr/bin/env python3
"""Fits the polynomials of Oriel's math functions and writes include/oriel/math/coefficients.hpp.

Needs NumPy, SciPy and clang-format. Run it with no arguments, then run the accuracy sweep.
"""

import subprocess
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.special import erf, erfc, expit

Array = NDArray[np.float64]
Function = Callable[[Array], Array]

OUTPUT = Path(__file__).resolve().parent.parent / "include/oriel/math/coefficients.hpp"
SAMPLES = 1000
# A little more than ln(2) / 2, since the multiple of ln 2 to subtract is picked from a rounded product.
HALF_OCTAVE = 0.3467


@dataclass(frozen=True)
class Fit:
    """A polynomial P that minimises the largest `weight(t) * |P(t) - target(t)|` for t in `interval`."""

    name: str
    meaning: str
    terms: int
    interval: tuple[float, float]
    target: Function
    weight: Function


def minimax(basis: Array, residual: Array) -> Array:
    """The coefficients that minimise max |basis @ c - residual|, by linear programming."""
    # The solver's tolerances are absolute, so it gets orthogonal columns and a residual of order 1.
    orthogonal, triangle = np.linalg.qr(basis)
    start = orthogonal.T @ residual
    rest = residual - orthogonal @ start
    scale = np.abs(rest).max()
    slack = -np.ones((len(rest), 1))
    solution = linprog(
        c=[0] * basis.shape[1] + [1],
        A_ub=np.block([[orthogonal, slack], [-orthogonal, slack]]),
        b_ub=np.concatenate([rest, -rest]) / scale,
        bounds=(None, None),
    )
    return np.linalg.solve(triangle, start + solution.x[:-1] * scale)


def solve(fit: Fit) -> tuple[list[float], float]:
    """The float coefficients, lowest power first, and their largest weighted error."""
    low, high = fit.interval
    points = low + (high - low) * (1 - np.cos(np.pi * (np.arange(SAMPLES) + 0.5) / SAMPLES)) / 2
    weight = fit.weight(points)
    basis = np.vander(points, fit.terms, increasing=True) * weight[:, None]
    residual = fit.target(points) * weight
    coefficients = []
    # One coefficient is rounded at a time, so that the others can make up for it.
    for power in range(fit.terms):
        coefficients.append(float(np.float32(minimax(basis[:, power:], residual)[0])))
        residual = residual - coefficients[-1] * basis[:, power]
    return coefficients, float(np.abs(residual).max())


def exp2_fit(name: str, low: float, high: float) -> Fit:
    return Fit(
        name,
        f"2^f = 1 + f P(f) for f in [{low}, {high}].",
        5,
        (low, high),
        lambda f: np.expm1(f * np.log(2)) / f,
        lambda f: np.abs(f) / np.exp2(f),
    )


def gelu_fit(name: str, tail: Function, meaning: str, terms: int, power: int, end: float) -> Fit:
    """Fits a root of the tail, which is far closer to a polynomial than the tail itself."""

    def band(a: Array) -> tuple[Array, Array]:
        # The result holds a * tail(a), and its error is absolute. Near 0 the relative error is kept small too.
        margin = 4e-7 / np.maximum(a, 0.1)
        upper = (tail(a) + margin) ** (1 / power)
        return np.where(tail(a) > margin, np.abs(tail(a) - margin) ** (1 / power), -upper), upper

    return Fit(
        name,
        f"{meaning} = (({end} - a) P(a))^{power} for a in [0, {end}].",
        terms,
        (0, end),
        lambda a: (band(a)[0] + band(a)[1]) / 2 / (end - a),
        lambda a: 8e-7 * (end - a) / (band(a)[1] - band(a)[0]),
    )


FITS = [
    Fit(
        "expm1",
        "e^r - 1 = r + r^2 P(r) for |r| <= ln(2) / 2.",
        5,
        (-HALF_OCTAVE, HALF_OCTAVE),
        lambda r: (np.expm1(r) - r) / r**2,
        lambda r: r**2 / np.abs(np.expm1(r)),
    ),
    exp2_fit("exp2_centred", -0.5, 0.5),
    exp2_fit("exp2_fraction", 0, 1),
    Fit(
        "coth",
        "r coth(r) = 1 + t P(t) for t = r^2, |r| <= ln(2) / 4.",
        2,
        (1e-6, (HALF_OCTAVE / 2) ** 2),
        lambda t: (np.sqrt(t) / np.tanh(np.sqrt(t)) - 1) / t,
        lambda t: t,
    ),
    Fit(
        "atanh",
        "2 atanh(w / 2) = w + w t P(t) for t = w^2, |w| <= 2 / 3.",
        4,
        (1e-6, 4 / 9),
        lambda t: (2 * np.arctanh(np.sqrt(t) / 2) / np.sqrt(t) - 1) / t,
        lambda t: t,
    ),
    Fit(
        "erf_near",
        "erf(x) = x + x P(x^2) for |x| <= 1.",
        7,
        (0, 1),
        lambda t: erf(np.sqrt(t)) / np.sqrt(t) - 1,
        lambda t: np.sqrt(t) / erf(np.sqrt(t)),
    ),
    Fit(
        "erf_far",
        "1 - erf(1 + t) = 2^P(t) for t in [0, 3].",
        7,
        (0, 3),
        lambda t: np.log2(erfc(1 + t)),
        lambda t: erfc(1 + t) + 1e-5,
    ),
    gelu_fit("gelu", lambda a: erfc(a / np.sqrt(2)) / 2, "Gelu(-a) / -a", 8, 4, 5.5),
    gelu_fit("gelu_tanh", lambda a: expit(-np.sqrt(8 / np.pi) * (a + 0.044715 * a**3)), "GeluTanh(-a) / -a", 8, 8, 5.5),
]


def softplus_fit(n: int) -> Fit:
    def scaled(r: Array) -> Array:
        return np.asarray(np.log1p(np.exp(-r) / 2**n) * 2**n)

    return Fit("", "", 6, (-HALF_OCTAVE if n > 0 else 0, HALF_OCTAVE), scaled, lambda r: 1 / scaled(r))


def literals(values: Iterable[float]) -> str:
    return ", ".join(f"{np.format_float_scientific(np.float32(value))}F" for value in values)


def declaration(fit: Fit) -> str:
    coefficients, error = solve(fit)
    comment = f"/// {fit.meaning} Fitting error {error:.1e}."
    return f"{comment}\ninline constexpr std::array {fit.name}{{{literals(coefficients)}}};\n"


def softplus_table() -> str:
    polynomials, errors = zip(*(solve(softplus_fit(n)) for n in reversed(range(32))))
    rows = ", ".join(f"{{{literals(row)}}}" for row in zip(*polynomials))
    return (
        "/// ln(1 + 2^-n e^-r) = 2^-n P(r) for |r| <= ln(2) / 2. P is column 31 - n, and the first for any larger n.\n"
        f"/// Fitting error {max(errors):.1e}.\n"
        f"alignas(64) inline constexpr std::array<std::array<float, 32>, {len(polynomials[0])}> softplus{{{{{rows}}}}};\n"
    )


def main() -> None:
    namespace = "namespace oriel::inline ORIEL_ISA::detail::coefficients"
    head = """\
        // Polynomial coefficients, lowest power first. Written by tools/fit_polynomials.py: change that, not this.
        #pragma once

        #include <array>

        #include "oriel/core/config.hpp"
        """
    body = [*map(declaration, FITS), softplus_table()]
    parts = [textwrap.dedent(head), f"{namespace} {{\n", *body, f"}}  // {namespace}\n"]
    OUTPUT.write_text("\n".join(parts))
    subprocess.run(["clang-format", "-i", OUTPUT], check=True)


if __name__ == "__main__":
    main()
