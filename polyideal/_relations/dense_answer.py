"""Run the search by degree on the columns of a table that may be the coordinates of a shape."""

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._evidence.judge import Context
from polyideal._relations.conversion import Subtable
from polyideal._relations.merge import Answer
from polyideal._relations.rows import Rows
from polyideal._relations.shapes import Shapes, find_shapes
from polyideal._relations.short.limits import TESTED_ROWS
from polyideal._results.law import Law

NARROW_COLUMNS = 9  # in so few, the search reaches degree 4, and so can find the short laws again
_MOST_COLUMNS = 100  # in more, even its first degree would cost more than the short laws do
_DEGREE, _TERMS = 6, 750  # by default, which takes about a second
_REQUESTED_TERMS = 3000  # for a degree that the user asks for, which takes a minute


def dense_shapes(
    table: Subtable, rows: Rows, short: list[Law], max_degree: int | None
) -> tuple[Shapes, Subtable] | None:
    """The shapes and the columns in which they were sought. None if too few columns are eligible."""
    table = _coordinates(table, rows.X, short)
    own, width = rows.select(table.positions), len(table.positions)
    noise = None if own.noise is None or np.isnan(own.noise).any() else own.noise
    if width < (2 if noise is None else 1):
        return None
    own = own.take(np.flatnonzero(~np.isnan(own.X).any(axis=1)))
    return find_shapes(own.X, noise, *budget(width, max_degree), Context(labels=own.labels)), table


def budget(columns: int, max_degree: int | None) -> tuple[int, int]:
    """The highest degree and the most terms of the search."""
    is_requested = max_degree is not None and term_count(columns, max_degree) <= _REQUESTED_TERMS
    return max_degree or _DEGREE, 2 * _REQUESTED_TERMS if is_requested else _TERMS


def dense_answer(shapes: Shapes, table: Subtable, searched: int) -> Answer:
    """The laws of the shapes, in a table of so many `searched` columns.

    Exact polynomials in only some of the columns are left to the other searches. Most of those that they
    pass over list the values of a count, or the cases of a flag.
    """
    laws = table.shape_laws(shapes)
    laws = [law for law in laws if law._error.is_noisy or law._degree == 1 or len(law._positions) > 1]
    if len(Answer(laws, 0).columns) < searched:
        laws = [law for law in laws if law._degree == 1 or not _is_exact(law)]
    return Answer(laws, min(len(table.positions) - shapes.dimension, len(laws)))


def _is_exact(law: Law) -> bool:
    """Whether it holds to the precision of a dense fit, which is about eight digits."""
    return not law._error.is_noisy and bool(np.all(law._error.steps < 1e-7 * law._scaling.scale))


def _coordinates(table: Subtable, rows: np.ndarray, short: list[Law]) -> Subtable:
    """As many of the eligible columns as are present together on at least half of the rows."""
    is_wide = len(table.positions) > NARROW_COLUMNS
    # A narrow table keeps a derived column, which may be in more equations, as those of a twisted cubic are.
    products = (law for law in short if law._degree > 1 and not law.doubts)
    left_out = {law._solved_for for law in products if is_wide or law._error.kind == "rounding"}
    if is_wide:
        left_out |= {position for position in table.positions if has_common_value(rows[:, position])}
    present = ~np.isnan(rows[:, table.positions])
    complete, places = np.ones(len(rows), dtype=bool), []
    for place in np.argsort(-present.sum(axis=0), kind="stable").tolist():
        if table.positions[place] not in left_out and np.mean(complete & present[:, place]) >= 0.5:
            complete &= present[:, place]
            places.append(place)
    table = table.select(sorted(places) if len(places) <= _MOST_COLUMNS else [])
    if len(present.T) > 3 and table.positions:
        table = table.select(_without_transforms(rows[complete][:TESTED_ROWS, table.positions]))
    return table


def has_common_value(column: np.ndarray) -> bool:
    """Whether one value fills a tenth of the column, as in a count or a rating."""
    values = column[~np.isnan(column)][:TESTED_ROWS]
    counts = np.unique(values, return_counts=True)[1]
    return bool(counts.max(initial=0) > max(2, len(values) / 10))


def _without_transforms(cells: np.ndarray) -> list[int]:
    """The places of the columns that do not rise and fall strictly with an earlier one.

    Such a column is a logarithm, a root or the like. A polynomial could only approximate that.
    """
    kept: dict[bytes, int] = {}
    for place, column in enumerate(cells.T):
        ranks = np.unique(column, return_inverse=True)[1]
        kept.setdefault(min(ranks.tobytes(), (ranks.max() - ranks).tobytes()), place)
    return list(kept.values())
