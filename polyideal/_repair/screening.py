"""One pass over a table that finds the rows which break a law, and the cells that could not be read."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from polyideal._data.points import Points
from polyideal._data.table import Table
from polyideal._evidence.new_rows import chance_per_row
from polyideal._repair.blocks import storage_errors
from polyideal._repair.equations import NoisyEquation, columns_of

MAX_DETAILED = 100_000  # breaking rows whose cells are kept; of the others, only the positions are
_SAMPLED_ROWS = 2000
_CHUNK_ROWS = 16_384


class Unreadable(NamedTuple):
    """The cells of one column that hold something other than a number."""

    cells: int
    first_row: Any  # its label, or None if the table has no labels
    first_position: int


class Screening(NamedTuple):
    rows: int
    positions: np.ndarray  # of the rows that break a law
    tested: np.ndarray  # for each law, how many rows have its cells
    failed: np.ndarray  # and how many of those break it
    cells: np.ndarray  # of the first `MAX_DETAILED` breaking rows
    broken: np.ndarray  # which laws each of those breaks
    labels: list[Any]  # of those rows; None where the table has no labels
    sample: np.ndarray  # evenly spaced rows of the whole table
    storage: np.ndarray  # for each column, the relative error of its stored type
    unreadable: dict[int, Unreadable]  # by column
    absent: frozenset[int]  # the columns that the table lacks
    uncovered: Counter[int] = Counter()  # for a column with cases, its cells in none of them

    @property
    def chance(self) -> float:
        """The chance of a false alarm for one row and one law."""
        return chance_per_row(self.rows, len(self.tested))


def screen(
    equations: Sequence[NoisyEquation], points: Points, storage: np.ndarray | None = None
) -> Screening:
    storage = np.zeros(len(points.names)) if storage is None else storage
    chance = chance_per_row(points.summary.rows, len(equations))
    return points.reduce(partial(_screen_chunk, equations, chance, storage), joined, _CHUNK_ROWS)


def screen_block(equations: Sequence[NoisyEquation], table: Table) -> Screening:
    """Screen a table in memory, which may be one block of a longer one."""
    screening = screen(equations, table.points, storage_errors(table))

    def labels(positions: np.ndarray) -> list[Any]:
        given = table.row_labels(positions)
        return [None] * len(positions) if given is positions else list(given)

    unreadable = {
        column: Unreadable(len(rows), labels(rows[:1])[0], int(rows[0]))
        for column in columns_of(equations)
        if len(rows := np.flatnonzero(table.unreadable(column)))
    }
    kept = screening.positions[: len(screening.cells)]
    return screening._replace(labels=labels(kept), unreadable=unreadable, absent=frozenset(table.absent))


def joined(first: Screening, second: Screening) -> Screening:
    rows, room = first.rows + second.rows, MAX_DETAILED - len(first.cells)
    unreadable = dict(first.unreadable)
    for column, later in second.unreadable.items():
        earlier = unreadable.get(column, Unreadable(0, later.first_row, first.rows + later.first_position))
        unreadable[column] = earlier._replace(cells=earlier.cells + later.cells)
    return Screening(
        rows,
        np.concatenate([first.positions, first.rows + second.positions]),
        first.tested + second.tested,
        first.failed + second.failed,
        np.concatenate([first.cells, second.cells[:room]]),
        np.concatenate([first.broken, second.broken[:room]]),
        first.labels + second.labels[:room],
        np.concatenate([_spaced(part.sample, _SAMPLED_ROWS * part.rows // rows) for part in (first, second)]),
        np.maximum(first.storage, second.storage),
        unreadable,
        first.absent | second.absent,
        first.uncovered + second.uncovered,
    )


def at_limit_of_whole(equations: Sequence[NoisyEquation], screening: Screening) -> Screening:
    """Test the kept rows again. A block was held to the narrower limit that suits its own number of rows."""
    broken = screening.broken & _broken(equations, screening.chance, screening.storage, screening.cells)
    kept = broken.any(axis=1)
    return screening._replace(
        positions=np.delete(screening.positions, np.flatnonzero(~kept)),
        failed=screening.failed - (screening.broken & ~broken).sum(axis=0),
        cells=screening.cells[kept],
        broken=broken[kept],
        labels=[label for label, keep in zip(screening.labels, kept, strict=True) if keep],
    )


def _broken(
    equations: Sequence[NoisyEquation], chance: float, storage: np.ndarray, X: np.ndarray
) -> np.ndarray:
    broken = np.zeros((len(equations), len(X)), dtype=bool)
    for row, equation in zip(broken, equations, strict=True):
        cells, errors = X.T[equation.columns].T, storage[equation.columns]
        row[:] = equation.breaks(cells, chance, np.abs(cells) * errors if errors.any() else None)
    return broken.T


def _screen_chunk(
    equations: Sequence[NoisyEquation], chance: float, storage: np.ndarray, chunk: np.ndarray
) -> Screening:
    broken, present = _broken(equations, chance, storage, chunk), ~np.isnan(chunk.T)
    tested = np.array([np.count_nonzero(present[each.columns].all(axis=0)) for each in equations], dtype=int)
    positions = np.flatnonzero(broken.any(axis=1))
    kept, sample = positions[:MAX_DETAILED], _spaced(chunk, _SAMPLED_ROWS)
    counts = len(chunk), positions, tested, broken.sum(axis=0)
    return Screening(*counts, chunk[kept], broken[kept], [], sample, storage, {}, frozenset())


def _spaced(X: np.ndarray, count: int) -> np.ndarray:
    return X[np.arange(count) * len(X) // count] if count < len(X) else X
