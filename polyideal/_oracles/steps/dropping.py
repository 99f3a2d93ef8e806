"""Drop steps: from a vanishing polynomial that uses every term, remove the terms that it can do without."""

import math

import numpy as np
from scipy.linalg import blas

from polyideal._algebra.scaling import ROUNDING
from polyideal._oracles.base import least_squares
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.sweep import solve_lower


def drop_terms(problem: ReducedProblem, whole: np.ndarray, radius: float, psi: float) -> np.ndarray:
    """Drop terms from the least-squares fit `whole`, the cheapest first, while the fit still vanishes.

    A term's cost is how much the mean square rises when the others are fitted without it. A drop that would
    take the fit out of the ball, or further from it, is passed over. The columns must be independent.
    """
    # The rows of `inverse` are vectors whose products with the target are the coefficients. Dropping a term
    # makes the other rows orthogonal to its row.
    inverse = solve_lower(problem.columns, np.eye(len(problem))).T.copy()
    x, square, untried = whole.copy(), problem.loss(whole) ** 2, np.ones(len(whole), bool)
    lengths = np.vecdot(inverse, inverse)
    while untried.any():
        costs = np.divide(x * x, lengths, out=np.full(len(x), np.inf), where=untried)
        j = int(np.argmax(costs <= costs.min() * (1 + 1e-6)))
        untried[j] = False
        shares = blas.dgemv(1 / lengths[j], inverse.T, inverse[j], trans=1)
        fewer = x - x[j] * shares
        fewer[j] = 0.0
        # The loss stays below the threshold by the error that `verify` allows for.
        rounding = ROUNDING * problem.size(fewer)
        if math.sqrt(square + costs[j]) > max(psi - rounding / 2, rounding / 2):
            break
        if np.abs(fewer).sum() <= max(radius, np.abs(x).sum()):
            x, square = fewer, square + costs[j]
            inverse = blas.dger(-1.0, inverse[j].copy(), shares, a=inverse.T, overwrite_a=True).T
            inverse[j] = 0.0
            lengths = np.vecdot(inverse, inverse)
    keep = np.flatnonzero(x)
    if 0 < len(keep) < len(x):  # the updates lose digits, so the remaining terms are fitted again
        x[keep] = least_squares(problem.restricted(keep))
    return x
