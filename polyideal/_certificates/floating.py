"""Deciding in floating point whether an rmse is above psi. One within rounding of psi is undecided."""

import math
from bisect import bisect_left
from typing import NamedTuple

import numpy as np
from scipy.linalg import orth

from polyideal._algebra.scaling import ROUNDING
from polyideal._certificates.outcome import FAILED, PASSED, UNDECIDED
from polyideal._oracles.problem import CHECK_ERROR, ReducedProblem, on_surface
from polyideal._oracles.validation import Rules


class Level(NamedTuple):
    """The largest rmse that counts as vanishing."""

    psi: float
    rounding: float  # of the scaled points themselves

    def at(self, size: float) -> float:
        """The threshold for a polynomial of this size. Only psi = 0 makes an allowance for rounding."""
        return self.psi or max(self.rounding, ROUNDING * size)


class Margin(NamedTuple):
    """An rmse against its threshold: that of a generator, or the least that a term of O can lead."""

    status: str
    value: float  # the generator's rmse; for a term a lower bound on the rmse, or the witness's on failure
    threshold: float  # psi, or zero to rounding
    polynomial: np.ndarray | None = None  # coefficients of O up to the term, if a solver was run


def check_generators(rmse: np.ndarray, sizes: np.ndarray, level: Level) -> list[Margin]:
    margins = []
    for value, size in zip(rmse.tolist(), sizes.tolist(), strict=True):
        threshold, error = level.at(size), CHECK_ERROR * size
        status = PASSED if value + error <= threshold else UNDECIDED if value - error <= threshold else FAILED
        margins.append(Margin(status, value, threshold))
    return margins


def check_terms(
    upper: np.ndarray, weights: np.ndarray | None, rules: Rules, level: Level
) -> dict[int, Margin]:
    """Check that no term of O leads a vanishing polynomial, given the triangular factor of O.

    The result maps a term's place in O to its margin, and ends at the first failure. `weights` are the
    factors of the coefficients in the oracle's norm, or None if it fixes the leading coefficient.
    """
    if len(upper) < 2:
        return {}
    if weights is not None:
        # The smallest singular value only falls as terms are added, so a pass covers the earlier terms.
        first = len(upper) - 1
        if _singular(upper, weights, first, level).status != PASSED:
            first = bisect_left(
                range(first), True, 1, key=lambda j: _singular(upper, weights, j, level).status != PASSED
            )
        return {j: _singular(upper, weights, j, level) for j in sorted({first, len(upper) - 1})}

    # A term's distance from the span of the earlier ones is a lower bound, with or without a ball. Its
    # rounding error grows with the size of the least-squares fit, which the ball caps. A solver is run only
    # for a term that this bound does not clear.
    norms, distances = np.linalg.norm(upper, axis=0), np.abs(upper.diagonal())
    regular = int(np.argmin(np.append(distances > ROUNDING * norms, False)))  # independent first terms
    sizes = norms + rules.radius * np.maximum.accumulate(norms)
    with np.errstate(over="ignore", invalid="ignore"):
        inverse = np.linalg.inv(upper[:regular, :regular])
        sizes[:regular] = np.fmin(sizes[:regular], norms[:regular] @ np.abs(inverse) * distances[:regular])
    margins = {}
    for j in range(1, len(upper)):
        threshold = level.at(sizes[j])
        clear = j < regular and distances[j] - CHECK_ERROR * sizes[j] > threshold
        margins[j] = Margin(PASSED, distances[j], threshold) if clear else _monic(upper, j, rules, level)
        if margins[j].status == FAILED:
            break
    return margins


def check_terms_by_gram(
    gram: np.ndarray, weights: np.ndarray | None, rules: Rules, level: Level
) -> dict[int, Margin] | None:
    """`check_terms` on inner products. Returns None unless all terms pass by more than their error."""
    norms = np.sqrt(gram.diagonal())
    if not (len(norms) and norms.all()):
        return None
    # No polynomial's mean square is off by more than this share of itself.
    slack = CHECK_ERROR * len(gram) / max(np.linalg.eigvalsh(gram / np.outer(norms, norms))[0], CHECK_ERROR)
    if slack > 1e-3:
        return None
    margins = check_terms(np.linalg.cholesky(gram).T, weights, rules, level)
    clear = all(v.status == PASSED and v.value * (1 - slack) > v.threshold for v in margins.values())
    return margins if clear else None


def _singular(upper: np.ndarray, weights: np.ndarray, j: int, level: Level) -> Margin:
    """The margin of term j among polynomials of weighted norm 1: the smallest singular value up to it."""
    # A constant of weight 0 is free. Leaving out its row and column subtracts the mean from the other terms.
    block, first = upper[: j + 1, : j + 1], int(weights[0] == 0)
    weights = weights[first : j + 1]
    if not weights.all():  # a divisor of this term is missing from O, or is zero on all the points
        return Margin(UNDECIDED, 0.0, level.at(0.0))
    vector = np.zeros(j + 1)
    vector[first:] = np.linalg.svd(block[first:, first:] / weights)[2][-1] / weights
    if first:
        vector[0] = -(block[0] @ vector) / block[0, 0]
    value = float(np.linalg.norm(block @ vector))
    error = CHECK_ERROR * float(np.linalg.norm(block[:, first:] / weights))
    return _compare(value - error, value, math.copysign(1, vector[-1]) * vector, block, level)


def _monic(upper: np.ndarray, j: int, rules: Rules, level: Level) -> Margin:
    """The margin of term j among monic polynomials. A solver proposes a point, which is measured here."""
    block = upper[: j + 1, : j + 1]
    A, y, norms = block[:, :-1], block[:, -1], np.linalg.norm(block, axis=0)
    problem = ReducedProblem(A[:-1].T.copy(), y[:-1].copy(), abs(y[-1]))
    x = rules.exact_solver()._solve(problem, None).coefficients
    if math.isinf(rules.radius):
        bound, size = abs(y[-1]), norms[-1] + np.abs(x) @ norms[:-1]
    else:
        bound, size = _dual_bound(A, y, x, rules.radius), norms[-1] + rules.radius * norms[:-1].max()
    return _compare(bound - CHECK_ERROR * size, bound, np.append(-x, 1.0), block, level)


def _dual_bound(A: np.ndarray, y: np.ndarray, x: np.ndarray, radius: float) -> float:
    """A lower bound on `|y - A x|` in the ball: `u.y - radius * max|A'u|`, which holds for any unit vector u.

    It is tight if u is the residual of the optimum. So u is the residual of `x`, made orthogonal to the face
    of the ball on which `x` lies.
    """
    face = A[:, x != 0] * np.sign(x[x != 0])
    if on_surface(x, radius):
        face = face[:, 1:] - face[:, :1]
    u = y - A @ x
    if face.size:
        basis = orth(face)
        for _ in range(2):
            u -= basis @ (basis.T @ u)
    length = np.linalg.norm(u)
    return max(abs(y[-1]), (u @ y - radius * np.abs(u @ A).max()) / length if length else 0.0)


def _compare(sure: float, bound: float, polynomial: np.ndarray, block: np.ndarray, level: Level) -> Margin:
    """Fail if `polynomial` vanishes, and pass if `sure`, the bound less its error, is above the threshold."""
    size = float(np.abs(polynomial) @ np.linalg.norm(block, axis=0))
    loss, threshold = float(np.linalg.norm(block @ polynomial)), level.at(size)
    if loss + CHECK_ERROR * size <= threshold:
        return Margin(FAILED, loss, threshold, polynomial)
    return Margin(PASSED if sure > threshold else UNDECIDED, float(bound), threshold, polynomial)
