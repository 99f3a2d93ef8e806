"""The place of a jump. The loss is flat in it between two rows, so it is found and measured by a scan."""

from collections.abc import Iterator

import numpy as np

from polyideal._fitting.multistart import descend_all, ties
from polyideal._fitting.nonlinear import Problem, Solution, Spread, solve

_SCANS = 4


def moves_for(scale: np.ndarray, rows: int) -> np.ndarray:
    """Ascending moves, from the columns' spreads down to well within the gap between two rows, and 0."""
    octaves = np.arange(np.log2(scale.min() / rows) - 4, np.log2(scale.max()) + 1, 1 / 3)
    return np.r_[-(2 ** octaves[::-1]), 0, 2**octaves]


def with_jumps_placed(
    problem: Problem, solution: Solution, shared: np.ndarray, moves: np.ndarray
) -> Solution:
    """Move each parameter that has no slope to the middle of its best gap, and refit the others."""
    for _ in range(_SCANS):
        values = solution.values.copy()
        for place, low, high in _free_moves(problem, values, shared, moves, 0):
            values[:, place] += np.nan_to_num(low + high) / 2
        if np.array_equal(values, solution.values):
            break
        found = solve(problem, values, shared)
        solution = found if ties(problem, found.loss, solution.loss) else solution
    return solution


def with_jump_errors(
    problem: Problem, values: np.ndarray, shared: np.ndarray, moves: np.ndarray, spread: Spread, level: float
) -> Spread:
    """A jump's error is half of how far it can move for the loss that two standard errors usually cost."""
    factors, undetermined, rank = spread.factors.copy(), spread.undetermined.copy(), spread.rank
    for place, low, high in _free_moves(problem, values, shared, moves, (2 * level) ** 2):
        errors = np.maximum(-low, high) / 2 / (level or 1)
        factors[:, place, place] = np.where(np.isnan(errors), factors[:, place, place], errors)
        undetermined[:, place] &= np.isnan(errors)
        rank += int(np.isfinite(errors).sum())
    return Spread(factors, undetermined, rank)


def _free_moves(
    problem: Problem, values: np.ndarray, shared: np.ndarray, moves: np.ndarray, loss: float
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Each parameter without a slope, and its least and greatest move that lose at most `loss`.

    There is one pair for each group, or one if the parameter is shared. NaN stands for moves without end.
    """
    slopes = problem.triangles(values, np.arange(len(values)))[:, :, :-1]
    for place in np.flatnonzero(~slopes.any(axis=(0, 1))).tolist():
        guesses = values[:, None] + np.outer(moves, np.arange(len(shared)) == place)
        losses = descend_all(problem, guesses, 0, problem.linear & (~shared | (len(values) == 1))).losses
        losses = losses.sum(axis=0, keepdims=True) if shared[place] else losses
        good, ends = (
            ties(problem, losses, losses.min(axis=1, keepdims=True) + loss),
            np.r_[np.nan, moves[1:-1], np.nan],
        )
        yield place, ends[good.argmax(axis=1)], ends[::-1][good[:, ::-1].argmax(axis=1)]
