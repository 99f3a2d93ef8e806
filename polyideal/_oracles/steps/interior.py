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
_ROWS = 8  # of the factor that are read together


def interior_fits(
    factor: GrowingFactor, radius: float, psi: float, most: int, advance: Callable[[float], None]
) -> tuple[np.ndarray, np.ndarray]:
    """For each border term that has not joined O, take at most `most` steps, until the loss is at most `psi`.

    Returns the coefficients and the losses of all the border terms. A loss is infinite if the steps ran out,
    or if the next iterate would leave the ball or need more digits than inner products have.
    """
    lower, joins, known = factor.lower, factor.joins, factor.known
    k, rows, counts = len(lower), np.flatnonzero(~joins), known + np.cumsum(joins)
    gram, products = lower @ lower.T, factor.rows[known:, :k] @ lower.T
    x, losses = np.zeros(products.shape), factor.norms[known:].copy()
    scratch = (*np.empty((2, k, k)), np.empty(k, np.uint32), *np.empty((4, k)))
    batch = 1 + _OPERATIONS // k**3
    for first in range(0, len(rows), batch):
        _interior_steps(
            rows[first : first + batch], gram, products, counts, radius, psi, most, x, losses, scratch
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
    scratch: tuple[np.ndarray, ...],
) -> None:
    """For each of `rows`, improve `x` from zero, and with it the entry of `losses`.

    `terms` lists the active terms in the order of their entry, and then the others. The other scratch arrays
    follow that order. The active terms span an orthonormal basis, in which column n of `factor` holds the
    coordinates of term n, and `along` those of the target. A slope is a term's product with the residual.
    """
    factor, inverse, terms, slopes, along, fit, weights = scratch
    for row in rows:
        k, square, size, length = counts[row], losses[row] * losses[row], losses[row], 0.0
        steps = np.int64(0)  # for a literal 0, Numba would compile each callee once more
        for j in range(k):
            terms[j], slopes[j] = j, products[row, j]
        while square + GRAM_ERROR * size * size > psi * psi and steps < min(k, most):
            vertex = _linear_oracle(slopes, terms, steps, k)
            terms[steps], terms[vertex] = terms[vertex], terms[steps]
            slopes[steps], slopes[vertex] = slopes[vertex], slopes[steps]
            for i in range(steps):
                weights[i] = factor[i, vertex]
                factor[i, steps], factor[i, vertex] = weights[i], factor[i, steps]
            if not _extend_basis(factor, weights, gram[terms[steps]], terms[:k], steps):
                length = np.inf
                break
            along[steps] = step = slopes[steps] / factor[steps, steps]
            for n in range(np.uint64(steps), np.uint64(k)):
                slopes[n] -= step * factor[steps, n]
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
                square += drop_terms(factor, fit, steps, slack, radius, inverse, weights, slopes)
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
def _extend_basis(
    factor: np.ndarray, weights: np.ndarray, products: np.ndarray, terms: np.ndarray, new: int
) -> bool:
    """Make the part of term `new` outside the basis the next basis vector, unless it is too short to resolve.

    `weights` are the term's coordinates, and `products` those with all terms. Most of a run's time goes here.
    """
    row, blocks = factor[new], new // _ROWS
    columns = range(np.uint64(new), np.uint64(len(terms)))  # only unsigned indices get vector instructions
    for n in columns:
        row[n] = products[terms[n]]
    for block in range(blocks):
        # Every other pass runs backwards, and so starts with the rows that are still in the cache.
        first = _ROWS * (block if new % 2 else blocks - 1 - block)
        for n in columns:
            overlap = 0.0
            for i in range(_ROWS):
                overlap += weights[first + i] * factor[first + i, n]
            row[n] -= overlap
    for i in range(_ROWS * blocks, new):
        for n in columns:
            row[n] -= weights[i] * factor[i, n]
    if row[new] <= _LEAST_SHARE * products[terms[new]]:
        return False
    shrink = 1 / math.sqrt(row[new])
    for n in columns:
        row[n] *= shrink
    return True
