"""Fully corrective steps inside the ball, on inner products.

While the ball holds the least-squares fit on the chosen terms, that fit is the full correction. Each step
picks the term that lowers its residual most, so the steps are a Cholesky factorization with pivoting.
"""

import math
from collections.abc import Callable

import numpy as np

from polyideal._compile import compiled
from polyideal._oracles.sweep import GRAM_ERROR, GRAM_RESOLUTION, Sweep, solve_lower

_TIE = 1 + 1e-9  # gains this close are equal, and the smaller term wins, whatever the order of the rows
_LANES = 16  # dot products are padded to a multiple of this length, which keeps them in vector instructions
_OPERATIONS = 4 * 10**9  # per compiled call, between which Python can see Ctrl-C
# A problem of more than _MANY_TERMS terms that is not solved in _FEW_STEPS starts again on a working set.
_MANY_TERMS, _FEW_STEPS = 128, 16
_SCREENED_SHARE = 0.33  # of the slack; from 0.4 on, some working sets hold no generator


def greedy_fits(
    sweep: Sweep,
    rows: np.ndarray,
    radius: float,
    psi: float,
    most: int,
    log: np.ndarray | None = None,
    advance: Callable[[float], None] | None = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each of the sweep's `rows`, take at most `most` steps from zero, until the loss is at most `psi`.

    Returns the coefficients, the losses and the numbers of steps, for all rows of the sweep. A loss is
    infinite if the steps ran out, or if an iterate left the ball or needed more digits than inner products
    have. With a `log`, which suits a single row, the coefficients are then those of the iterate before it.
    """
    count, k = sweep.products.shape
    x, losses, steps = np.zeros((count, k)), sweep.norms.copy(), np.zeros(count, np.int64)
    work, places = np.zeros((k + 5, k + _LANES)), np.empty((2, k + 3), np.uint32)
    data = (sweep.factor.gram, sweep.products, sweep.norms, radius, psi)
    output = (x, losses, steps, np.empty((0, 0)) if log is None else log, work, places)

    def run(rows: np.ndarray, usable: np.ndarray, most: int) -> np.ndarray:
        """Solve the rows on their usable terms, and return those that are still unsolved."""
        batch = max(1, _OPERATIONS // k**3)
        for first in range(0, len(rows), batch):
            _greedy_batch(rows[first : first + batch], usable, most, *data, *output)
            if advance:
                advance(0)
        return rows[losses[rows] > psi]

    preceding = np.arange(k) < sweep.counts[:, None]
    if psi > GRAM_RESOLUTION and k > _MANY_TERMS and most > _FEW_STEPS:
        rows = run(rows, preceding, _FEW_STEPS)
        if log is not None:  # every iterate was checked, so it is known if one has already left the ball
            rows = rows[steps[rows] == _FEW_STEPS]
        if len(rows):
            rows = run(rows, preceding & _working_sets(sweep, psi), most)
    run(rows, preceding, most)
    return x, losses, steps


def _working_sets(sweep: Sweep, psi: float) -> np.ndarray:
    """For each row, mark the terms that are worth searching.

    The slack is how far the mean square of the least-squares fit is below psi^2. Each term has a cost: how
    much that mean square rises without it. The cheapest terms are left out, up to a share of the slack. This
    makes the steps several times faster, and the generators a little sparser.
    """
    lower = sweep.factor.lower
    with np.errstate(all="ignore"):  # a singular factor gives costs that are not numbers, whose terms stay
        variances = np.cumsum(solve_lower(lower, np.eye(len(lower))) ** 2, axis=0)[sweep.counts - 1]
        costs = sweep.coefficients**2 / np.where(variances == 0, 1.0, variances)
        ascending = np.sort(costs, axis=1)
        affordable = np.cumsum(ascending, axis=1) <= _SCREENED_SHARE * (psi**2 - sweep.losses[:, None] ** 2)
        cheapest_kept = np.where(affordable, np.inf, ascending).min(axis=1, keepdims=True)
        return ~(costs < cheapest_kept * (1 - 1e-6))


@compiled
def _greedy_batch(
    rows: np.ndarray,
    usable: np.ndarray,
    most: int,
    gram: np.ndarray,
    products: np.ndarray,
    norms: np.ndarray,
    radius: float,
    psi: float,
    x: np.ndarray,
    losses: np.ndarray,
    counts: np.ndarray,
    log: np.ndarray,
    work: np.ndarray,
    places: np.ndarray,
) -> None:
    """Fill in `x`, `losses` and `counts` for each of `rows`. `work` and `places` are scratch space."""
    k = len(gram)
    # Row j of `work` holds the coordinates of term j in the orthonormal basis of the chosen terms. Each term
    # also has a slope, its product with the residual, and the mean square of its part outside that basis.
    slopes, outside, overlaps, along, trial = work[k], work[k + 1], work[k + 2], work[k + 3], work[k + 4]
    candidates, chosen = places[0], places[1]
    for row in rows:
        remaining = 0
        for j in range(k):
            x[row, j], slopes[j], outside[j], candidates[remaining] = 0.0, products[row, j], gram[j, j], j
            remaining += usable[row, j]
        left, size, steps = norms[row] * norms[row], norms[row], 0
        losses[row], counts[row] = np.inf, 0
        while left + GRAM_ERROR * size * size > psi * psi:
            place, best = -1, GRAM_ERROR * size * size
            for n in range(remaining):
                j = candidates[n]
                gain = slopes[j] * slopes[j]
                if gain > best * outside[j] and outside[j] > GRAM_RESOLUTION**2 * gram[j, j]:
                    place, best = n, gain / outside[j] * _TIE
            if place < 0 or steps == most:
                break
            pick, remaining = candidates[place], remaining - 1
            for n in range(place, remaining):
                candidates[n] = candidates[n + 1]
            for n in range(remaining, remaining + 3):
                candidates[n] = pick

            # The part of the picked term outside the basis becomes the next basis vector.
            chosen[steps], work[pick, steps] = pick, math.sqrt(outside[pick])
            shrink = 1 / work[pick, steps]
            along[steps] = step = slopes[pick] * shrink
            padded = (steps + _LANES - 1) // _LANES * _LANES if steps > 3 else steps
            for i in range(padded):
                trial[i] = work[pick, i] if i < steps else 0.0
            for n in range(0, remaining, 4):
                a, b, c, d = candidates[n], candidates[n + 1], candidates[n + 2], candidates[n + 3]
                p = q = r = s = 0.0
                for i in range(padded):
                    p, q = p + work[a, i] * trial[i], q + work[b, i] * trial[i]
                    r, s = r + work[c, i] * trial[i], s + work[d, i] * trial[i]
                overlaps[n], overlaps[n + 1], overlaps[n + 2], overlaps[n + 3] = p, q, r, s
            for n in range(remaining):
                j = candidates[n]
                work[j, steps] = coordinate = (gram[pick, j] - overlaps[n]) * shrink
                slopes[j] -= step * coordinate
                outside[j] -= coordinate * coordinate
            left, steps = left - step * step, steps + 1
            if len(log) == 0 and left > psi * psi:
                continue

            # Back substitution gives the iterate, which is kept if it is in the ball and accurate.
            norm, size = 0.0, norms[row]
            for i in range(steps):
                trial[i] = along[i]
            for i in range(steps - 1, -1, -1):
                j = chosen[i]
                trial[i] = value = trial[i] / work[j, i]
                for earlier in range(i):
                    trial[earlier] -= value * work[j, earlier]
                norm, size = norm + abs(value), size + abs(value) * math.sqrt(gram[j, j])
            if norm > radius or left < (GRAM_RESOLUTION * size) ** 2:
                break
            for i in range(steps):
                x[row, chosen[i]] = trial[i]
            for j in range(log.shape[1]):
                log[steps - 1, j] = x[row, j]
            counts[row] = steps
        else:
            losses[row] = math.sqrt(left)
