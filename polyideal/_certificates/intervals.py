"""Proving in Arb's interval arithmetic whether an rmse is above psi. Floating point proposes witnesses."""

import math
import threading
from collections.abc import Iterator, Sequence

import numpy as np
from flint import arb, arb_mat, ctx

from polyideal._algebra.terms import Term
from polyideal._certificates.floating import Margin
from polyideal._certificates.measure import recipe, squared_gradient_norms
from polyideal._certificates.outcome import FAILED, PASSED, UNDECIDED
from polyideal._data.points import chunks
from polyideal._oracles.problem import on_surface
from polyideal._oracles.validation import Rules
from polyideal._terms.polynomials import Polynomials

MOST_VALUES = 5_000_000  # points times terms
MOST_INSIDE = 400  # terms in O
_RETRY = 8  # times as many bits, where the first try leaves something undecided
_ONE_THREAD = threading.Lock()  # flint has one working precision, which all threads share


def check_size(points: int, terms: int, inside: int) -> None:
    if points * terms > MOST_VALUES or inside > MOST_INSIDE:
        raise ValueError(
            f"Exact verification takes up to {MOST_VALUES:,} points times terms and {MOST_INSIDE} terms in "
            f"O, and this has {points * terms:,} and {inside}; verify in floating point instead."
        )


def prove(
    X: np.ndarray,
    polynomials: Polynomials,
    inside: Sequence[Term],
    rules: Rules,
    generators: list[Margin],
    terms: dict[int, Margin],
) -> tuple[list[Margin], dict[int, Margin]]:
    """Replace the status of each floating-point margin by a proved one, at the same threshold."""
    bits = 256 + 4 * len(inside)  # each term of O takes some digits from the pivots
    for precision in (bits, _RETRY * bits):
        with _ONE_THREAD, ctx.workprec(precision):
            # Sums are used, since dividing by the number of points would blur an exact tie.
            gram, sums = _sums(X, polynomials, inside)
            norms, weights = [len(X)] * len(polynomials), [len(X)] * len(inside)
            if rules.normalization == "gradient":
                norms, weights = squared_gradient_norms(polynomials, inside, gram.diagonal(), arb)
            limits = _intervals(np.array([margin.threshold for margin in generators])) ** 2 * norms
            vanishing = list(map(_status, sums <= limits, sums > limits))
            maximal = list(_prove_terms(gram, len(X), weights, rules, terms))
        if UNDECIDED not in vanishing + maximal:
            break
    return (
        [margin._replace(status=status) for margin, status in zip(generators, vanishing, strict=True)],
        {j: terms[j]._replace(status=status) for j, status in zip(terms, maximal, strict=True)},
    )


def _status(holds: bool, fails: bool) -> str:
    """Arb's comparisons are true only if they are true for all numbers in the intervals."""
    return PASSED if holds else FAILED if fails else UNDECIDED


def _intervals(values: np.ndarray) -> np.ndarray:
    return np.frompyfunc(arb, 1, 1)(values)


def _sums(X: np.ndarray, polynomials: Polynomials, inside: Sequence[Term]) -> tuple[np.ndarray, np.ndarray]:
    """The summed products of the terms of O, and each generator's summed squares."""
    steps, rows = recipe([*inside, *polynomials.terms])
    shift, scale = _intervals(polynomials.scaling.shift), _intervals(polynomials.scaling.scale)
    matrix, own = polynomials.coefficients, np.array(rows[len(inside) :])
    weights = _intervals(matrix.data)
    gram, sums = arb_mat(len(inside), len(inside)), _intervals(np.zeros(len(polynomials)))
    for chunk in chunks(X, MOST_INSIDE):
        scaled = ((_intervals(chunk) - shift) / scale).T
        terms = np.empty((len(steps) + 1, len(chunk)), dtype=object)
        terms[0] = arb(1)
        for row, (earlier, variable) in enumerate(steps, 1):
            terms[row] = terms[earlier] * scaled[variable]
        block = arb_mat(terms[rows[: len(inside)]].tolist())
        gram += block * block.transpose()
        for index, entries in enumerate(map(slice, matrix.indptr[:-1], matrix.indptr[1:])):
            values = weights[entries] @ terms[own[matrix.indices[entries]]]
            sums[index] += values @ values
    return np.array(gram.tolist(), dtype=object), sums


def _prove_terms(
    gram: np.ndarray, points: int, weights: list, rules: Rules, terms: dict[int, Margin]
) -> Iterator[str]:
    pivots = _pivots(gram) if rules.normalization == "monic" else []
    for j, margin in terms.items():
        limit = points * arb(margin.threshold) ** 2
        if rules.normalization != "monic":
            # No polynomial of norm 1 vanishes if, and only if, this matrix is positive definite.
            shift = np.diag([arb(margin.threshold) ** 2 * weight for weight in weights[: j + 1]])
            shifted = _pivots(gram[: j + 1, : j + 1] - shift)
            yield _status(shifted[-1] > 0, shifted[-1] <= 0)
        elif j < len(pivots) and (pivots[j] > limit or math.isinf(rules.radius)):
            yield _status(pivots[j] > limit, pivots[j] <= limit)
        elif math.isinf(rules.radius) or margin.polynomial is None:
            yield UNDECIDED
        else:
            yield _prove_in_ball(gram[: j + 1, : j + 1], -margin.polynomial[:-1], rules.radius, limit)


def _pivots(matrix: np.ndarray) -> list[arb]:
    """The pivots of the LDL' factorization, up to the first that is not surely positive.

    Pivot j is the least-squares residual of term j against the earlier ones.
    """
    lower, pivots = np.empty_like(matrix), np.empty(len(matrix), dtype=object)
    for j in range(len(matrix)):
        column = matrix[j:, j] - lower[j:, :j] @ (lower[j, :j] * pivots[:j])
        pivots[j] = column[0]
        if not column[0] > 0:
            return list(pivots[: j + 1])
        lower[j:, j] = column / column[0]
    return list(pivots)


def _prove_in_ball(gram: np.ndarray, guess: np.ndarray, radius: float, limit: arb) -> str:
    """Bound the optimum from both sides, at the point that is best on the face of `guess`."""
    G, products, square = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
    face = np.flatnonzero(guess)
    system, right = G[np.ix_(face, face)], products[face]
    if on_surface(guess, radius):  # the optimality conditions gain a multiplier
        signs = np.sign(guess[face])
        system = np.block([[system, signs[:, None]], [signs, 0]])
        right = np.array([*right, radius * (1 - arb(2) ** -(ctx.prec // 2))])
    points = [_intervals(guess)]
    if len(face):
        solution = arb_mat(system.tolist()).solve(arb_mat(right[:, None].tolist()), nonstop=True)
        points.append(_intervals(np.zeros(len(G))))
        points[-1][face] = [entry.mid() for entry in solution.entries()[: len(face)]]
    for x in points:
        slopes = products - G @ x
        along = square - products @ x
        loss = along - slopes @ x
        slack = along - radius * max(slope.abs_upper() for slope in slopes)
        if slack > 0 and slack * slack > limit * loss:
            return PASSED
        if loss <= limit and sum(map(abs, x)) <= radius:
            return FAILED
    return UNDECIDED
