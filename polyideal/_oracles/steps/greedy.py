"""Fully corrective steps inside the ball, on inner products, with each vertex picked by its residual gain."""

import math

import numpy as np

from polyideal._compile import compiled
from polyideal._oracles.sweep import GRAM_ERROR, GRAM_RESOLUTION

_TIE = 1 + 1e-9  # gains this close are equal, and the smaller term wins, whatever the order of the rows


@compiled
def greedy_steps(
    gram: np.ndarray,
    products: np.ndarray,
    square: float,
    radius: float,
    psi: float,
    x: np.ndarray,
    log: np.ndarray,
    work: np.ndarray,
    watch: bool,
) -> tuple[int, float]:
    """Step from `x` = 0 until the loss is at most `psi`, and return the steps and that loss.

    While the ball holds the least-squares fit on the chosen terms, that fit is the full correction. The loss
    is infinite if the next one leaves the ball or needs more digits; `x` is then the last good iterate.
    Without `watch`, only the last iterate is worked out, checked and logged. `work` is scratch space of shape
    (2, k, k) or more.
    """
    k = len(products)
    overlaps, triangle = work[0], work[1]  # of each column, and each chosen one, with the orthonormal basis
    slopes, free, floor = products.copy(), np.empty(k), np.empty(k)
    gains, chosen, along, trial = np.empty(k), np.empty(k, np.int64), np.empty(k), np.empty(k)
    for j in range(k):
        free[j], floor[j] = gram[j, j], GRAM_RESOLUTION**2 * gram[j, j]
    left, size, steps = square, math.sqrt(square), 0
    while left + GRAM_ERROR * size * size > psi * psi:
        for j in range(k):
            gains[j] = slopes[j] * slopes[j] / free[j] if free[j] > floor[j] else 0.0
        pick, best = -1, GRAM_ERROR * size * size
        for j in range(k):
            if gains[j] > best:
                pick, best = j, gains[j] * _TIE
        if pick < 0 or steps == len(log):
            return steps, np.inf

        row, factors, source = overlaps[steps], triangle[steps], gram[pick]
        for j in range(k):
            row[j] = source[j]
        for i in range(steps):
            factors[i] = overlaps[i, pick]
        _subtract_rows(row, overlaps, factors, steps, k)
        factors[steps] = math.sqrt(free[pick])
        shrink = 1 / factors[steps]
        chosen[steps], along[steps] = pick, slopes[pick] * shrink
        step = along[steps]
        for j in range(k):
            row[j] *= shrink
            slopes[j] -= step * row[j]
            free[j] -= row[j] * row[j]
        free[pick] = 0.0
        left -= step * step
        if not watch and left > psi * psi:
            steps += 1
            continue

        norm, size = 0.0, math.sqrt(square)
        for i in range(steps + 1):
            trial[i] = along[i]
        for i in range(steps, -1, -1):
            factors = triangle[i]
            trial[i] = value = trial[i] / factors[i]
            for earlier in range(i):
                trial[earlier] -= value * factors[earlier]
            norm += abs(value)
            size += abs(value) * math.sqrt(floor[chosen[i]]) / GRAM_RESOLUTION
        if norm > radius or left < (GRAM_RESOLUTION * size) ** 2:
            return steps, np.inf
        steepest = 0.0
        for j in range(k):
            steepest = max(steepest, abs(slopes[j]))
        for i in range(steps + 1):
            x[chosen[i]] = trial[i]
        log[steps, 0], log[steps, 1], log[steps, 2] = math.sqrt(left), 2 * radius * steepest, steps + 1
        steps += 1
    return steps, math.sqrt(left)


@compiled
def _subtract_rows(row: np.ndarray, rows: np.ndarray, factors: np.ndarray, count: int, k: int) -> None:
    """`row -= factors[:count] @ rows[:count, :k]`, four rows at a time, which saves most of the stores."""
    for i in range(0, count - 3, 4):
        a, b, c, d = rows[i], rows[i + 1], rows[i + 2], rows[i + 3]
        p, q, r, s = factors[i], factors[i + 1], factors[i + 2], factors[i + 3]
        for j in range(k):
            row[j] -= p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(count - count % 4, count):
        a, p = rows[i], factors[i]
        for j in range(k):
            row[j] -= p * a[j]


@compiled
def greedy_batch(
    rows: np.ndarray,
    gram: np.ndarray,
    products: np.ndarray,
    squares: np.ndarray,
    counts: np.ndarray,
    radius: float,
    psi: float,
    coefficients: np.ndarray,
    losses: np.ndarray,
    log: np.ndarray,
    work: np.ndarray,
) -> None:
    """Run `greedy_steps` for each of `rows`, on the first `counts[row]` columns."""
    watch = np.bool_(False)  # for a literal, Numba would compile a second copy of the steps
    for row in rows:
        own = products[row, : counts[row]]
        losses[row] = greedy_steps(gram, own, squares[row], radius, psi, coefficients[row], log, work, watch)[
            1
        ]
