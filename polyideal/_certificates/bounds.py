"""Bounds on the true rmse of polynomials. docs/theory.md has the statements and their proofs."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import rel_entr

from polyideal._algebra.terms import Term, term_count
from polyideal._terms.polynomials import Polynomials


def ceilings(
    polynomials: Polynomials, leading: Sequence[Term], low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds on the size of each polynomial, and of its leading term alone, anywhere in the box.

    In the scaled box [-1, 1]^n the first is the L1 norm; the box is widened where `low` or `high` pass it.
    """
    reach = np.abs(polynomials.scaling.apply(np.stack([low, high]))).max(axis=0, initial=1.0)
    whole = abs(polynomials.coefficients) @ np.prod(reach**polynomials.exponents, axis=1)
    alone = [
        abs(polynomials.scaled(i).get(term, 0.0)) * np.prod(reach**term) for i, term in enumerate(leading)
    ]
    return whole, np.array(alone)


def uniform_bound(
    polynomials: Polynomials, rmse: np.ndarray, ceilings: np.ndarray, points: int, delta: float
) -> np.ndarray:
    """Hoeffding's inequality for every moment, so that it holds for polynomials chosen from the same points.

    Degree d gets `delta / (d (d + 1))`, and these add up to delta.
    """
    variables = polynomials.exponents.shape[1]
    degrees = (max(map(sum, polynomials.scaled(i))) for i in range(len(polynomials)))
    logs = [math.log(2 * term_count(variables, 2 * d) * d * (d + 1)) - math.log(delta) for d in degrees]
    return np.sqrt(rmse**2 + ceilings**2 * np.sqrt(2 * np.array(logs) / points))


def held_out_bound(rmse: np.ndarray, ceilings: np.ndarray, points: int, delta: float) -> np.ndarray:
    """The relative-entropy form of Hoeffding's inequality, for each of a few polynomials fixed in advance."""
    budget = math.log(max(len(rmse), 1) / delta) / points
    seen = np.minimum((rmse / ceilings) ** 2, 1.0)
    low, high = seen, np.ones(len(rmse))
    for _ in range(np.finfo(float).nmant):  # bisection, to the last bit
        middle = (low + high) / 2
        plausible = rel_entr(seen, middle) + rel_entr(1 - seen, 1 - middle) <= budget
        low, high = np.where(plausible, middle, low), np.where(plausible, high, middle)
    return ceilings * np.sqrt(high)
