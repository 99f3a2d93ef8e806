"""One pass over a table that finds the rows which break a law."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from polyideal._data.points import Points
from polyideal._fitting.thresholds import thresholds
from polyideal._repair.equations import NoisyEquation

MAX_DETAILED = 100_000  # breaking rows whose cells are kept; of the others, only the positions are
_CHUNK_ROWS = 16_384


class Screening(NamedTuple):
    rows: int
    positions: np.ndarray  # of the rows that break a law
    tested: np.ndarray  # for each law, how many rows have its cells
    failed: np.ndarray  # and how many of those break it
    cells: np.ndarray  # of the first `MAX_DETAILED` breaking rows
    broken: np.ndarray  # which laws each of those breaks


def screen(equations: Sequence[NoisyEquation], points: Points) -> Screening:
    """The chance of a false alarm is shared among all rows and laws (Bonferroni's bound)."""
    chance = thresholds.checking.false_alarm / max(points.summary.rows * len(equations), 1)
    return points.reduce(partial(_screen_chunk, equations, chance), _joined, _CHUNK_ROWS)


def _screen_chunk(equations: Sequence[NoisyEquation], chance: float, chunk: np.ndarray) -> Screening:
    broken, tested = np.zeros((len(equations), len(chunk)), dtype=bool), np.zeros(len(equations), dtype=int)
    for number, equation in enumerate(equations):
        cells = chunk.T[equation.columns]
        broken[number] = equation.breaks(cells.T, chance)
        tested[number] = len(chunk) - np.count_nonzero(np.isnan(cells).any(axis=0))
    positions = np.flatnonzero(broken.any(axis=0))
    return Screening(len(chunk), positions, tested, broken.sum(axis=1), chunk[positions], broken.T[positions])


def _joined(first: Screening, second: Screening) -> Screening:
    room = MAX_DETAILED - len(first.cells)
    return Screening(
        first.rows + second.rows,
        np.concatenate([first.positions, first.rows + second.positions]),
        first.tested + second.tested,
        first.failed + second.failed,
        np.concatenate([first.cells, second.cells[:room]]),
        np.concatenate([first.broken, second.broken[:room]]),
    )
