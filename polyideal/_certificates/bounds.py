"""Bounds on the true rmse of polynomials. docs/theory.md has the statements and their proofs."""

import math

import numpy as np
from scipy.special import rel_entr

from polyideal._engine.polynomials import Polynomials


def term_ceilings(polynomials: Polynomials, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Each term's largest size in the scaled box [-1, 1]^n, widened where the points reach beyond it."""
    reach = np.abs(polynomials.scaling.apply(np.stack([low, high]))).max(axis=0, initial=1.0)
    return np.prod(reach**polynomials.exponents, axis=1)


def uniform_bound(
    rmse: np.ndarray, ceilings: np.ndarray, degrees: list[int], variables: int, points: int, delta: float
) -> np.ndarray:
    """Hoeffding's inequality for every moment, so that it holds for polynomials chosen from the same points.

    `ceilings` are the coefficients' L1 norms. Degree d gets `delta / (d (d + 1))`, and these add up to delta.
    """
    logs = [
        math.log(2 * math.comb(variables + 2 * d, 2 * d) * d * (d + 1)) - math.log(delta) for d in degrees
    ]
    return np.sqrt(rmse**2 + ceilings**2 * np.sqrt(2 * np.array(logs) / points))


def held_out_bound(rmse: np.ndarray, ceilings: np.ndarray, points: int, delta: float) -> np.ndarray:
    """The relative-entropy form of Hoeffding's inequality, for each of a few polynomials fixed in advance."""
    budget = math.log(max(len(rmse), 1) / delta) / points
    seen = np.minimum((rmse / ceilings) ** 2, 1.0)
    low, high = seen, np.ones(len(rmse))
    for _ in range(64):
        middle = (low + high) / 2
        plausible = rel_entr(seen, middle) + rel_entr(1 - seen, 1 - middle) <= budget
        low, high = np.where(plausible, middle, low), np.where(plausible, high, middle)
    return ceilings * np.sqrt(high)
