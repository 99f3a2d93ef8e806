"""Fully corrective steps anywhere in the ball and at any conditioning: Wolfe's minimum-norm-point method.

The iterate is a convex combination of atoms, which are vertices of the ball or the origin.
"""

import math
from typing import NamedTuple

import numpy as np

from polyideal._algebra.scaling import ROUNDING
from polyideal._compile import compiled, compiled_callee
from polyideal._oracles.base import BALL_SLACK
from polyideal._oracles.problem import SOLVER_ERROR

TIE = 1 + SOLVER_ERROR  # slopes or costs this close are equal, so that rounding does not choose their term
_NOISE = ROUNDING / 16  # of a sum's parts: what is left of a zero after orthogonalizing twice


class _Face(NamedTuple):
    """The atoms, and a QR factor of the images of `atom[i + 1] - atom[0]` under the problem's columns."""

    columns: np.ndarray
    terms: np.ndarray  # atom i is `reach[i] * e[terms[i]]`
    reach: np.ndarray  # +-radius for a vertex, and 0 for the origin
    weights: np.ndarray
    basis: np.ndarray  # orthonormal rows
    triangle: np.ndarray  # row i holds the coordinates of difference i
    along: np.ndarray  # the coordinates of the target less the first atom


@compiled
def corrective_steps(
    columns: np.ndarray,
    target: np.ndarray,
    rest: float,
    radius: float,
    psi: float,
    x: np.ndarray,
    residual: np.ndarray,
    log: np.ndarray,
) -> tuple[int, bool]:
    """Returns the steps, and whether it vanishes or no vertex can improve it."""
    k = len(target)
    terms, reach, weights = np.zeros(k + 2, np.int64), np.zeros(k + 2), np.zeros(k + 2)
    face = _Face(
        columns, terms, reach, weights, np.empty((k + 1, k)), np.empty((k + 1, k + 1)), np.empty(k + 1)
    )
    norms, slopes, length = np.empty(k), np.empty(k), math.sqrt(dot(target, target) + rest * rest)
    count, floor = _start(face, radius, x), np.inf
    steps, before, largest = 0, np.inf, length  # `largest` is the size of a polynomial on the ball's surface
    for j in range(k):
        norms[j] = math.sqrt(dot(columns[j, : j + 1], columns[j]))
        largest = max(largest, length + radius * norms[j])
    while True:
        count, floor = _correct(face, count, target, residual, floor)
        size = length
        for j in range(k):
            x[j], slopes[j] = 0.0, dot(columns[j, : j + 1], residual)
        for i in range(count):
            x[terms[i]] += weights[i] * reach[i]
            size += weights[i] * abs(reach[i]) * norms[terms[i]]
        if count > 1 and reach[count - 1] == 0:  # with the origin as base, the radius adds no rounding
            count, floor = _start(face, radius, x), np.inf
            continue
        inside = math.sqrt(dot(residual, residual))
        loss = math.hypot(inside, rest)

        # The residual is orthogonal to the face, so every atom has the slope of the first: the multiplier.
        multiplier = reach[0] / radius * slopes[terms[0]]
        pick, best = -1, 0.0
        for j in range(k):
            score = abs(slopes[j]) - multiplier
            noise = _NOISE * inside * (norms[j] + abs(reach[0]) / radius * norms[terms[0]])
            if x[j] == 0 and score > max(best * TIE, noise):
                pick, best = j, score
        for j in range(log.shape[1] if steps else 0):
            log[steps - 1, j] = x[j]
        # Half of what counts as zero to rounding leaves room for the errors of a later check.
        zero = ROUNDING / 2 * (largest if psi == 0 and reach[0] != 0 else size)
        if (psi >= 0 and loss <= max(psi, zero)) or inside <= _NOISE * size:
            return steps, True
        if inside >= before or (pick < 0 and multiplier >= 0):
            return steps, True
        if steps == len(log):
            return steps, False
        steps, before = steps + 1, inside

        # Where no vertex is much better, a negative multiplier brings the origin back.
        inward = multiplier < 0 and best <= -3 * multiplier
        terms[count], weights[count] = max(pick, 0), 0.0
        reach[count] = 0.0 if inward else math.copysign(radius, slopes[pick])
        count, floor = (count + 1, floor) if _append(face, count) else (count, np.inf)


@compiled_callee
def _start(face: _Face, radius: float, x: np.ndarray) -> int:
    """Write `x` in independent atoms, the origin first if it has weight, and return their count."""
    _, terms, reach, weights, _, _, _ = face
    spare = 1.0
    for j in range(len(x)):
        spare -= abs(x[j]) / radius
    terms[0], reach[0], weights[0] = 0, 0.0, spare
    count = 1 if spare > BALL_SLACK else 0
    for j in range(len(x)):
        if x[j] != 0:
            terms[count], reach[count], weights[count] = j, math.copysign(radius, x[j]), abs(x[j]) / radius
            if count == 0 or _append(face, count):
                count += 1
            else:
                weights[0] += weights[count]
    return count


@compiled_callee
def _correct(
    face: _Face, count: int, target: np.ndarray, residual: np.ndarray, floor: float
) -> tuple[int, float]:
    """Walk towards the optimum of the atoms' affine hull, dropping each atom whose weight runs out.

    While the square of the `residual` stays above the `floor`, it loses only its part along the newest atom.
    Once it has halved, the old rounding errors would tell, and it is computed anew.
    """
    columns, terms, reach, weights, basis, triangle, along = face
    goal = np.empty(count)
    while True:
        if floor < np.inf:
            _project(residual, basis[count - 2 : count - 1], along[count - 2 :])
        if floor == np.inf or dot(residual, residual) < floor:
            for j in range(len(target)):
                residual[j] = target[j] - reach[0] * columns[terms[0], j]
            _project(residual, basis[: count - 1], along)
            floor = dot(residual, residual) / 4
        goal[0] = spare = 1.0
        for i in range(1, count):
            goal[i] = along[i - 1]
        for i in range(count - 1, 0, -1):
            goal[i] /= triangle[i - 1, i - 1]
            goal[0], spare = goal[0] - goal[i], spare - abs(goal[i])
            for earlier in range(1, i):
                goal[earlier] -= goal[i] * triangle[i - 1, earlier - 1]
        if reach[0] == 0 and spare > 0:
            # The ball holds the least-squares fit, so a term that changes sign moves to its opposite vertex.
            goal[0] = weights[0] = spare
            for i in range(1, count):
                sign = math.copysign(1.0, goal[i])
                reach[i], weights[i], goal[i] = sign * reach[i], sign * goal[i], sign * goal[i]
                for j in range(i):
                    triangle[i - 1, j] *= sign
        leaving, share = -1, 1.0
        for i in range(count):
            if goal[i] <= 0:
                limit = weights[i] / (weights[i] - goal[i]) if weights[i] > 0 else 0.0
                if limit <= share:
                    leaving, share = i, limit
        for i in range(count):
            weights[i] = goal[i] if leaving < 0 else weights[i] + share * (goal[i] - weights[i])
        if leaving < 0:
            return count, floor
        for i in range(leaving, count - 1):
            terms[i], reach[i], weights[i] = terms[i + 1], reach[i + 1], weights[i + 1]
        _remove(basis, triangle, count - 1, leaving)
        count, floor = count - 1, np.inf


@compiled_callee
def _append(face: _Face, atom: int) -> bool:
    """Extend the factor by an atom, unless it lies in the affine hull of those before it."""
    columns, terms, reach, _, basis, triangle, _ = face
    vector = basis[atom - 1]
    for j in range(len(vector)):
        vector[j] = reach[atom] * columns[terms[atom], j] - reach[0] * columns[terms[0], j]
    whole = math.sqrt(dot(vector, vector))
    _project(vector, basis[: atom - 1], triangle[atom - 1])
    triangle[atom - 1, atom - 1] = length = math.sqrt(dot(vector, vector))
    if length <= _NOISE * whole:
        return False
    for j in range(len(vector)):
        vector[j] /= length
    return True


@compiled_callee
def _remove(basis: np.ndarray, triangle: np.ndarray, size: int, atom: int) -> None:
    """Take an atom out of a factor of `size` differences, and restore its shape by Givens rotations."""
    if atom == 0:  # the next atom becomes the base of all differences
        for i in range(1, size):
            triangle[i, 0] -= triangle[0, 0]
    first = max(atom - 1, 0)
    for i in range(first, size - 1):
        for j in range(i + 2):
            triangle[i, j] = triangle[i + 1, j]
    for i in range(first, size - 1):
        length = math.hypot(triangle[i, i], triangle[i, i + 1])
        cos, sin = triangle[i, i] / length, triangle[i, i + 1] / length
        for later in range(i, size - 1):
            a, b = triangle[later, i], triangle[later, i + 1]
            triangle[later, i], triangle[later, i + 1] = cos * a + sin * b, cos * b - sin * a
        upper, lower = basis[i], basis[i + 1]
        for j in range(len(upper)):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]


@compiled_callee
def _project(vector: np.ndarray, basis: np.ndarray, coordinates: np.ndarray) -> None:
    """Move `vector`'s part along the basis into `coordinates`. A second pass removes the rounding."""
    for repeat in range(2):
        for i in range(len(basis)):
            direction = basis[i]
            along = dot(direction, vector)
            coordinates[i] = coordinates[i] + along if repeat else along
            for j in range(len(vector)):
                vector[j] -= along * direction[j]


@compiled_callee
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total
