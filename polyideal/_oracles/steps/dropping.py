"""The last step of a fully corrective run: drop the terms without which the polynomial still vanishes."""

import numpy as np

from polyideal._compile import compiled_callee
from polyideal._oracles.steps.corrective import TIE, dot

LONG_RUN = 64  # with so many terms, dropping would as a rule cost much and save about 4% of them


@compiled_callee
def drop_terms(
    upper: np.ndarray,
    x: np.ndarray,
    count: int,
    slack: float,
    radius: float,
    inverse: np.ndarray,
    shares: np.ndarray,
    costs: np.ndarray,
) -> float:
    """Drop some of the `count` terms of the least-squares fit `x`, and return the rise of its mean square.

    A term's cost is that rise when the others are fitted without it. The cheapest go first, until the costs
    would exceed `slack`. A drop that would take the fit out of the ball, or further from it, is passed over.
    `upper` starts with the terms' triangular factor. The last three arrays are scratch space.
    """
    # The rows of the factor's inverse are vectors whose products with the target are the coefficients.
    # Dropping a term makes the other rows orthogonal to its row.
    columns, rise = range(np.uint64(count)), 0.0
    for j in range(count - 1, -1, -1):
        costs[j] = 0.0 if x[j] else np.inf
        for i in range(count):
            inverse[j, i] = (i == j) / upper[j, j]
        for later in range(j + 1, count):
            weight = upper[j, later] / upper[j, j]
            for i in columns:
                inverse[j, i] -= weight * inverse[later, i]
    while True:
        cheapest, least = 0, np.inf
        for j in range(count):
            if costs[j] < np.inf:  # a term that was tried has an infinite cost
                costs[j] = x[j] * x[j] / dot(inverse[j, :count], inverse[j])
            if costs[j] * TIE < least:
                cheapest, least = j, costs[j]
        if rise + least > slack:
            return rise
        value, costs[cheapest], before, after = x[cheapest], np.inf, 0.0, 0.0
        for j in range(count):
            shares[j] = dot(inverse[j, :count], inverse[cheapest]) * least / (value * value) if x[j] else 0.0
            before, after = before + abs(x[j]), after + abs(x[j] - value * shares[j])
        if after > radius and after > before:
            continue
        x[cheapest], shares[cheapest], rise = 0.0, 0.0, rise + least
        for j in range(count):
            x[j] -= value * shares[j]
            for i in columns:
                inverse[j, i] -= shares[j] * inverse[cheapest, i]
