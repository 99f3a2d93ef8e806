"""The vanilla, away-step, pairwise and blended pairwise variants, with exact line search.

`weights` lies on the simplex: entry j is for +radius * e_j, entry k + j for -radius * e_j, and the last
for the origin. The variants differ only in the two ends of a step (Lacoste-Julien and Jaggi 2015; Tsuji,
Tanaka and Pokutta 2022).
"""

import numpy as np

from polyideal._algebra.scaling import ROUNDING
from polyideal._compile import compiled, compiled_callee
from polyideal._oracles.problem import SOLVER_ERROR
from polyideal._oracles.steps.corrective import dot

VARIANTS = ("vanilla", "away-step", "pairwise", "blended-pairwise")
_VANILLA, _AWAY, _PAIRWISE, _BLENDED = range(len(VARIANTS))
_ITERATE = -1  # as an end of a step: the iterate itself, not an atom


@compiled
def first_order_steps(
    variant: int,
    columns: np.ndarray,
    target: np.ndarray,
    rest: float,
    radius: float,
    psi: float,
    x: np.ndarray,
    residual: np.ndarray,
    log: np.ndarray,
) -> tuple[int, bool]:
    """Returns the steps, and whether the problem is solved or `psi` decided."""
    k, whole = len(target), dot(target, target) + rest * rest
    weights = np.concatenate((np.maximum(x, 0), np.maximum(-x, 0), np.zeros(1))) / radius
    weights[-1] = max(0.0, 1 - weights.sum())
    residual[:] = target - x @ columns
    gram, products, slopes, direction = columns @ columns.T, columns @ target, columns @ residual, np.empty(k)
    scores, steps = np.zeros(2 * k + 1), 0  # an atom's product with the residual: higher is better
    while True:
        square, level = dot(residual, residual) + rest * rest, 0.0
        for j in range(k):
            scores[j], scores[k + j] = radius * slopes[j], -radius * slopes[j]
            x[j] = radius * (weights[j] - weights[k + j])
            level += x[j] * slopes[j]
        best, local, worst = 0, -1, -1
        for atom in range(2 * k + 1):
            best = atom if scores[atom] > scores[best] else best
            if weights[atom] > 0:
                local = atom if local < 0 or scores[atom] > scores[local] else local
                worst = atom if worst < 0 or scores[atom] < scores[worst] else worst
        gap = 2 * max(0.0, scores[best] - level)
        for j in range(log.shape[1] if steps else 0):
            log[steps - 1, j] = x[j]
        if square <= ROUNDING**2 * whole or (psi >= 0 and (square <= psi * psi or square - gap > psi * psi)):
            return steps, True
        if gap == 0 or (psi < 0 and min(gap, square - rest * rest) <= SOLVER_ERROR * square):
            return steps, True
        if steps == len(log):
            return steps, False
        steps += 1

        to, away, longest = best, _ITERATE, 1.0
        if variant == _AWAY and level - scores[worst] > gap / 2 and weights[worst] < 1:
            to, away, longest = _ITERATE, worst, weights[worst] / (1 - weights[worst])
        elif variant == _PAIRWISE:
            away, longest = worst, weights[worst]
        elif variant == _BLENDED and scores[local] - scores[worst] >= gap / 2:
            to, away, longest = local, worst, weights[worst]

        # The step is `own` times the iterate, plus multiples of up to two unit vectors.
        own = 1.0 if to == _ITERATE else -1.0 if away == _ITERATE else 0.0
        (p, a), (q, b) = _coordinate(to, k, radius), _coordinate(away, k, -radius)
        for j in range(k):
            direction[j] = own * (target[j] - residual[j]) + a * columns[p, j] + b * columns[q, j]
        descent, curvature = dot(direction, residual), dot(direction, direction)
        length = min(longest, max(descent, 0.0) / curvature) if curvature > 0 else longest
        for j in range(k):
            residual[j] -= length * direction[j]
            slopes[j] -= length * (own * (products[j] - slopes[j]) + a * gram[p, j] + b * gram[q, j])
        for atom in range(2 * k + 1):
            weights[atom] *= 1 + own * length
        if to != _ITERATE:
            weights[to] += length
        if away != _ITERATE:
            weights[away] = 0.0 if length == longest else max(0.0, weights[away] - length)


@compiled_callee
def _coordinate(atom: int, k: int, radius: float) -> tuple[int, float]:
    """An atom's one non-zero coordinate and its value; zero for the origin and the iterate."""
    if atom == _ITERATE or atom == 2 * k:
        return 0, 0.0
    return (atom, radius) if atom < k else (atom - k, -radius)
