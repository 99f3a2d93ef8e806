"""Fully corrective steps in the interior of the ball, on inner products.

Each step asks the linear oracle for its vertex, which is the term with the largest entry of the gradient.
While the ball holds the least-squares fit on the terms that have entered, that fit is the full correction.
So the steps are a Cholesky factorization whose pivots the linear oracle chooses.
"""

import math
from collections.abc import Callable

import numpy as np

from polyideal._compile import compiled, compiled_callee
from polyideal._oracles.factor import GRAM_ERROR, GRAM_RESOLUTION, GrowingFactor
from polyideal._oracles.steps.corrective import TIE
from polyideal._oracles.steps.dropping import LONG_RUN, drop_terms

_OPERATIONS = 10**9  # per compiled call, between which Python can see Ctrl-C
_LEAST_SHARE = GRAM_RESOLUTION**2  # of a mean square, that inner products resolve
_AHEAD = 4  # terms and rows of the factor that `_look_ahead` takes together; their weights fill the registers


def interior_fits(
    factor: GrowingFactor,
    joins: np.ndarray,
    radius: float,
    psi: float,
    most: int,
    advance: Callable[[float], None],
) -> tuple[np.ndarray, np.ndarray]:
    """For each border term that never `joins` O, take at most `most` steps, until the loss is at most `psi`.

    Returns the coefficients and the losses of all the border terms. A loss is infinite if the steps ran out,
    or if the next iterate would leave the ball or need more digits than inner products have.
    """
    lower, known = factor.lower, factor.known
    k, rows, counts = len(lower), (~joins).nonzero()[0], known + joins.cumsum()
    gram, products = lower @ lower.T, factor.rows[known:, :k] @ lower.T
    x, losses = np.zeros(products.shape), factor.norms[known:].copy()
    scratch = np.empty((2, k, k)), np.empty((2, k), np.uint32), np.empty((4, k))
    sums = np.empty((_AHEAD, k)) if k > 2 * LONG_RUN else None  # for None, Numba compiles no looking ahead
    batch = 1 + _OPERATIONS // k**3
    for first in range(0, len(rows), batch):
        _interior_steps(
            rows[first : first + batch], gram, products, counts, radius, psi, most, x, losses, *scratch, sums
        )
        advance(0)
    return x, losses


@compiled
def _interior_steps(
    rows: np.ndarray,
    gram: np.ndarray,
    products: np.ndarray,
    counts: np.ndarray,
    radius: float,
    psi: float,
    most: int,
    x: np.ndarray,
    losses: np.ndarray,
    matrices: np.ndarray,
    indices: np.ndarray,
    vectors: np.ndarray,
    sums: np.ndarray | None,
) -> None:
    """For each of `rows`, improve `x` from zero, and with it the entry of `losses`.

    The last four arrays are scratch space. `terms` lists the active terms in the order of their entry, and
    then the others, and the vectors follow that order.

    The active terms span an orthonormal basis, in which column n of `factor` holds the
    coordinates of term n, and `along` those of the target. A slope is a term's product with the residual.
    Row t of `reduced` holds the products of term t with all terms, less their parts along the first
    `depths[t]` vectors of the basis.
    """
    factor, reduced, terms, depths = matrices[0], matrices[1], indices[0], indices[1]
    slopes, along, fit, weights = vectors[0], vectors[1], vectors[2], vectors[3]
    for row in rows:
        k, square, size, length = counts[row], losses[row] * losses[row], losses[row], 0.0
        steps = np.int64(0)  # for a literal 0, Numba would compile each callee once more
        for j in range(k):
            terms[j], depths[j], slopes[j] = j, 0, products[row, j]
        while square + GRAM_ERROR * size * size > psi * psi and steps < min(k, most):
            vertex = _linear_oracle(slopes, terms, steps, k)
            terms[steps], terms[vertex] = terms[vertex], terms[steps]
            slopes[steps], slopes[vertex] = slopes[vertex], slopes[steps]
            for i in range(steps):
                factor[i, steps], factor[i, vertex] = factor[i, vertex], factor[i, steps]

            # The term's part outside the basis becomes the next basis vector, unless it is too short.
            term, new = terms[steps], factor[steps]
            columns = range(np.uint64(steps), np.uint64(k))  # only unsigned indices get vector instructions
            if sums is not None and steps >= _AHEAD**2 and not depths[term]:
                _look_ahead(factor, gram, terms[:k], slopes, steps, reduced, depths, sums)
            source = reduced[term] if depths[term] else gram[term]
            for n in columns:
                new[n] = source[terms[n]]
            for i in range(depths[term], steps):
                weight = factor[i, steps]
                for n in columns:
                    new[n] -= weight * factor[i, n]
            if new[steps] <= _LEAST_SHARE * gram[term, term]:
                length = np.inf
                break
            shrink = 1 / math.sqrt(new[steps])
            along[steps] = step = slopes[steps] * shrink
            for n in columns:
                new[n] *= shrink
                slopes[n] -= step * new[n]
            square, steps = square - step * step, steps + 1
            if steps > LONG_RUN and square > psi * psi:  # a long run forms only its last iterate
                continue

            # Back substitution gives the iterate, which must be in the ball and accurate.
            length, size = 0.0, losses[row]
            for n in range(steps - 1, -1, -1):
                value = along[n]
                for later in range(np.uint64(n + 1), np.uint64(steps)):
                    value -= factor[n, later] * fit[later]
                fit[n] = value / factor[n, n]
                length, size = length + abs(fit[n]), size + abs(fit[n]) * math.sqrt(gram[terms[n], terms[n]])
            if length > radius or square < _LEAST_SHARE * size * size:
                length = np.inf
                break

        slack, losses[row] = psi * psi - square - GRAM_ERROR * size * size, np.inf
        if slack >= 0 and length <= radius:
            if 1 < steps < min(LONG_RUN, most):
                square += drop_terms(factor, fit, steps, slack, radius, reduced, weights, slopes)
            losses[row] = math.sqrt(square)
            for n in range(steps):
                x[row, terms[n]] = fit[n]


@compiled_callee
def _linear_oracle(slopes: np.ndarray, terms: np.ndarray, active: int, k: int) -> int:
    """The place of the steepest term, or the smallest of several. Active terms have the slope 0."""
    place, least = active, -1.0
    for n in range(np.uint64(active), np.uint64(k)):
        slope = abs(slopes[n])
        if slope >= least and (slope > least * TIE * TIE or terms[n] < terms[place]):
            place, least = np.int64(n), slope / TIE  # type: ignore[assignment]
    return place


@compiled_callee
def _look_ahead(
    factor: np.ndarray,
    gram: np.ndarray,
    terms: np.ndarray,
    slopes: np.ndarray,
    active: int,
    reduced: np.ndarray,
    depths: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Subtract the basis from the products of the entering term, and of the steepest others that need it.

    Most of a long run's time goes here, and one pass over the factor serves four terms nearly as fast as one.
    Three in four of them enter later, which the linear oracle alone decides.
    """
    places, steepest, depth = np.full(_AHEAD, active), np.zeros(_AHEAD), active - active % _AHEAD
    columns, steepest[0] = range(np.uint64(active), np.uint64(len(terms))), np.inf
    for n in range(active + 1, len(terms)):
        if abs(slopes[n]) > steepest[-1] and not depths[terms[n]]:
            rank = _AHEAD - 1
            while abs(slopes[n]) > steepest[rank - 1]:
                places[rank], steepest[rank], rank = places[rank - 1], steepest[rank - 1], rank - 1
            places[rank], steepest[rank] = n, abs(slopes[n])
    sums[:], weights = 0, np.empty((_AHEAD, _AHEAD))
    for first in range(0, depth, _AHEAD):
        for i in range(_AHEAD):
            for number in range(_AHEAD):
                weights[number, i] = factor[first + i, places[number]]
        for n in columns:
            a, b, c, d = sums[0, n], sums[1, n], sums[2, n], sums[3, n]
            for i in range(_AHEAD):
                entry = factor[first + i, n]
                a, b = a + weights[0, i] * entry, b + weights[1, i] * entry
                c, d = c + weights[2, i] * entry, d + weights[3, i] * entry
            sums[0, n], sums[1, n], sums[2, n], sums[3, n] = a, b, c, d
    for number in range(_AHEAD):
        term = terms[places[number]]
        depths[term] = depth
        for n in columns:
            reduced[term, terms[n]] = gram[term, terms[n]] - sums[number, n]
