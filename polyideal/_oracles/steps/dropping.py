"""The last step of a fully corrective run: drop the terms without which the polynomial still vanishes."""

import numpy as np

from polyideal._compile import compiled
from polyideal._oracles.steps.corrective import dot

TIE = 1 + 1e-9  # slopes or costs this close are equal, so that rounding does not choose between their terms


@compiled
def drop_terms(upper: np.ndarray, x: np.ndarray, slack: float, radius: float) -> float:
    """Drop terms from the least-squares fit `x`, in place, and return the rise of its mean square.

    A term's cost is that rise when the others are fitted without it. The cheapest go first, until the costs
    would exceed `slack`. A drop that would take the fit out of the ball, or further from it, is passed over.
    `upper` starts with the terms' triangular factor.
    """
    # The rows of the factor's inverse are vectors whose products with the target are the coefficients.
    # Dropping a term makes the other rows orthogonal to its row.
    count, rise = len(x), 0.0
    inverse, shares, untried = np.empty((count, count)), np.empty(count), np.empty(count, np.bool_)
    for j in range(count - 1, -1, -1):
        untried[j] = x[j] != 0
        for i in range(count):
            inverse[j, i] = (i == j) / upper[j, j]
        for later in range(j + 1, count):
            _subtract(inverse[j], upper[j, later] / upper[j, j], inverse[later])
    while True:
        cheapest, least = 0, np.inf
        for j in range(count):
            cost = x[j] ** 2 / dot(inverse[j], inverse[j]) if untried[j] else np.inf
            if cost * TIE < least:
                cheapest, least = j, cost
        if rise + least > slack:
            return rise
        value, untried[cheapest], before, after = x[cheapest], False, 0.0, 0.0
        for j in range(count):
            shares[j] = dot(inverse[j], inverse[cheapest]) * least / value**2 if x[j] else 0.0
            before, after = before + abs(x[j]), after + abs(x[j] - value * shares[j])
        if after > max(radius, before):
            continue
        x[cheapest], shares[cheapest], rise = 0.0, 0.0, rise + least
        for j in range(count):
            x[j] -= value * shares[j]
            _subtract(inverse[j], shares[j], inverse[cheapest])


@compiled
def _subtract(vector: np.ndarray, weight: float, other: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] -= weight * other[i]
