"""Fully corrective steps in the interior of the ball, on inner products.

Each step asks the linear oracle for its vertex, which is the term with the largest entry of the gradient.
While the ball holds the least-squares fit on the terms that have entered, that fit is the full correction.
So the steps are a Cholesky factorization whose pivots the linear oracle chooses.
"""

import math
from collections.abc import Callable

import numpy as np

from polyideal._compile import compiled
from polyideal._oracles.steps.dropping import TIE, drop_terms
from polyideal._oracles.sweep import GRAM_ERROR, GRAM_RESOLUTION, Sweep

OPERATIONS = 10**9  # per compiled call, between which Python can see Ctrl-C
# Past this many steps a run drops no terms, which would cost much and save about 4% of them. A panel then
# forms only the last iterate.
_SHORT_RUN = 64
_LEAST_SHARE = GRAM_RESOLUTION**2  # of a mean square, that inner products resolve
_ROWS = 8  # of the factor that are read together


def interior_fits(
    sweep: Sweep,
    rows: np.ndarray,
    radius: float,
    psi: float,
    most: int,
    log: np.ndarray | None = None,
    advance: Callable[[float], None] = lambda share: None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of the sweep's `rows`, take at most `most` steps from zero, until the loss is at most `psi`.

    Returns the coefficients, the losses and the numbers of steps, for all rows of the sweep. A loss is
    infinite if the steps ran out, or if the next iterate would leave the ball or need more digits than inner
    products have. A `log` suits a single row.
    """
    count, k = sweep.products.shape
    x, losses, steps = np.zeros((count, k)), sweep.norms.copy(), np.zeros(count, np.int64)
    data = (sweep.factor.gram, sweep.products, sweep.norms, sweep.counts, radius, psi)
    output = (x, losses, steps, np.empty((0, 0)) if log is None else log)
    scratch = (*np.empty((2, k, k)), np.empty(k, np.uint32), *np.empty((4, k)))
    batch = max(1, OPERATIONS // k**3)
    for first in range(0, len(rows), batch):
        _interior_steps(rows[first : first + batch], most, *data, *output, *scratch)
        advance(0)
    return x, losses, steps


@compiled
def _interior_steps(
    rows: np.ndarray,
    most: int,
    gram: np.ndarray,
    products: np.ndarray,
    norms: np.ndarray,
    counts: np.ndarray,
    radius: float,
    psi: float,
    x: np.ndarray,
    losses: np.ndarray,
    iterations: np.ndarray,
    log: np.ndarray,
    factor: np.ndarray,
    inverse: np.ndarray,
    terms: np.ndarray,
    slopes: np.ndarray,
    along: np.ndarray,
    fit: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Fill in `x`, `losses` and `iterations` for each of `rows`. The arrays after `log` are scratch space.

    `terms` lists the active terms in the order of their entry, and then the others. The other scratch arrays
    follow that order. The active terms span an orthonormal basis, in which column n of `factor` holds the
    coordinates of term n, and `along` those of the target. A slope is a term's product with the residual.
    """
    for row in rows:
        k, square, size = counts[row], norms[row] * norms[row], norms[row]
        steps = formed = np.int64(0)  # for a literal 0, Numba would compile each callee once more
        for j in range(k):
            terms[j], slopes[j] = j, products[row, j]
        while square + GRAM_ERROR * size * size > psi * psi and steps < k and steps < most:
            vertex = _linear_oracle(slopes, terms, steps, k)
            terms[steps], terms[vertex] = terms[vertex], terms[steps]
            slopes[steps], slopes[vertex] = slopes[vertex], slopes[steps]
            for i in range(steps):
                weights[i] = factor[i, vertex]
                factor[i, steps], factor[i, vertex] = weights[i], factor[i, steps]
            if not _extend_basis(factor, weights, gram[terms[steps]], terms[:k], steps):
                break
            along[steps] = step = slopes[steps] / factor[steps, steps]
            for n in range(np.uint64(steps), np.uint64(k)):
                slopes[n] -= step * factor[steps, n]
            square, steps = square - step * step, steps + 1
            if steps > _SHORT_RUN and len(log) == 0 and square > psi * psi:
                continue

            # Back substitution gives the iterate, which is kept if it is in the ball and accurate.
            length, size = 0.0, norms[row]
            for n in range(steps - 1, -1, -1):
                value = along[n]
                for later in range(np.uint64(n + 1), np.uint64(steps)):
                    value -= factor[n, later] * fit[later]
                fit[n] = value / factor[n, n]
                length, size = length + abs(fit[n]), size + abs(fit[n]) * math.sqrt(gram[terms[n], terms[n]])
            if length > radius or square < _LEAST_SHARE * size * size:
                break
            formed = steps
            _record(fit, terms, steps, x[row], log, formed)

        slack = psi * psi - square - GRAM_ERROR * size * size
        vanishes = slack >= 0 and formed == steps
        if vanishes and 1 < steps < _SHORT_RUN and steps < most:
            rise = drop_terms(factor, fit, steps, slack, radius, inverse, weights, slopes)
            if rise:
                square, formed = square + rise, formed + 1
                _record(fit, terms, steps, x[row], log, formed)
        losses[row], iterations[row] = math.sqrt(square) if vanishes else np.inf, formed


@compiled
def _linear_oracle(slopes: np.ndarray, terms: np.ndarray, active: int, k: int) -> int:
    """The place of the steepest term, or the smallest of several. Active terms have the slope 0."""
    place, steepest = active, abs(slopes[active])
    for n in range(np.uint64(active), np.uint64(k)):
        slope = abs(slopes[n])
        if slope * TIE >= steepest and (slope > steepest * TIE or terms[n] < terms[place]):
            place, steepest = np.int64(n), slope  # type: ignore[assignment]
    return place


@compiled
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


@compiled
def _record(
    fit: np.ndarray, terms: np.ndarray, active: int, x: np.ndarray, log: np.ndarray, step: int
) -> None:
    """Write the iterate of a step into `x`, in the order of the columns, and into the log."""
    for n in range(active):
        x[terms[n]] = fit[n]
    for j in range(log.shape[1]):
        log[step - 1, j] = x[j]
