"""Run the search by degree on the columns of a table that may be the coordinates of a shape."""

from dataclasses import replace

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._evidence.conventions import DOUBLE_DIGITS_KEPT
from polyideal._evidence.dimension import MOST_DIMENSIONS, own_dimension
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact_answer import gives_a_column
from polyideal._relations.merge import Answer
from polyideal._relations.rows import Rows
from polyideal._relations.shapes.find import Shapes, find_shapes
from polyideal._relations.short.limits import TESTED_ROWS
from polyideal._results.law import Law

NARROW_COLUMNS = 9  # in so few, the search reaches degree 4, and so can find the short laws again
_MOST_COLUMNS = 100  # in more, even its first degree would cost more than the short laws do
_DEGREE, _TERMS = 6, 750  # by default, which takes about a second
_REQUESTED_TERMS = 3000  # for a degree that the user asks for, which takes a minute
_LENGTH_RATIO = 10.0  # projective points whose lengths differ by more are brought to one length


def dense_shapes(
    table: Subtable, rows: Rows, short: list[Law], max_degree: int | None
) -> tuple[Shapes, Subtable] | None:
    """The shapes and the columns in which they were sought. None if too few columns are eligible."""
    table = _coordinates(table, rows.X, short)
    is_noise_given = rows.noise is not None and not np.isnan(rows.noise[table.positions]).any()
    if len(table.positions) < 2 - is_noise_given:
        return None
    rows = rows.take(np.flatnonzero(~np.isnan(rows.X[:, table.positions]).any(axis=1)))
    return find_shapes(table, rows, *_budget(table, max_degree), homogeneous=False), table


def whole_shape(table: Subtable, rows: Rows, max_degree: int | None) -> Shapes | None:
    """The ideal of a table that is nothing but a variety. None if the other searches may add to it.

    Short laws are slow to find among many dependent columns, as of the atoms of a molecule, and rules would
    cut a union into cases. Neither says more than a sure ideal of the rows' own dimension, unless it has a
    column that was computed from others.
    """
    width = len(table.positions)
    most, is_wide = min(width, MOST_DIMENSIONS), width > NARROW_COLUMNS
    if width <= 2 or (rows.labels and not is_wide):
        return None
    dimension = own_dimension(rows.X[:, table.positions], most)
    if dimension == most or not (searched := dense_shapes(table, rows, [], max_degree)):
        return None
    shapes, curved = searched[0], [law for law in searched[0].laws if law._degree > 1]
    if any(law.doubts for law in shapes.laws) or any(gives_a_column(law, rows.X) for law in curved):
        return None
    is_whole = width - shapes.pinned <= dimension and len(Answer(shapes.laws, 0).columns) == width
    # In few columns, a curve with a cusp may need the short laws, and one equation may be a rule's two cases.
    is_beyond_rules = is_wide or (len(shapes.laws) > shapes.pinned and not shapes.notes)
    return shapes if curved and is_whole and is_beyond_rules else None


def projective_answer(table: Subtable, rows: Rows, max_degree: int | None) -> tuple[Answer, Shapes]:
    """The search by degree among the homogeneous polynomials. No other search keeps to those."""
    lengths = np.hypot.reduce(rows.X[:, table.positions], axis=1, initial=0.0)
    rows, lengths = rows.take(np.flatnonzero(lengths > 0)), lengths[lengths > 0, None]
    if len(table.positions) < 2 or not len(lengths):
        raise ValueError("Projective points need at least two columns, and a complete row that is not zero.")
    if rows.noise is None and np.quantile(lengths, 0.95) > _LENGTH_RATIO * np.quantile(lengths, 0.05):
        rows = replace(rows, X=rows.X / lengths * np.median(lengths))
    shapes = find_shapes(table, rows, *_budget(table, max_degree), homogeneous=True)
    # The rounding of an exact law must grow with the row, since any multiple of that is the same point.
    laws = [
        replace(law, _error=replace(law._error, digits=law._error.digits.clip(max=DOUBLE_DIGITS_KEPT)))
        for law in shapes.laws
    ]
    return Answer(laws, shapes.pinned + 1, degree=shapes.degree), shapes


def _budget(table: Subtable, max_degree: int | None) -> tuple[int, int]:
    """The highest degree and the most terms of the search."""
    is_requested = max_degree is not None and term_count(len(table.positions), max_degree) <= _REQUESTED_TERMS
    return max_degree or _DEGREE, 2 * _REQUESTED_TERMS if is_requested else _TERMS


def dense_answer(shapes: Shapes, searched: int) -> Answer:
    """The laws of the shapes, in a table of so many `searched` columns.

    Exact polynomials in only some of the columns are left to the other searches. Most of those that they
    pass over list the values of a count, or the cases of a flag.
    """
    laws = shapes.laws
    if len(Answer(laws, 0).columns) < searched:
        laws = [law for law in laws if law._degree == 1 or not _is_exact(law)]
    return Answer(laws, min(shapes.pinned, len(laws)))


def _is_exact(law: Law) -> bool:
    """Whether it holds to the precision of a dense fit, which is about eight digits."""
    return not law._error.is_noisy and bool(np.all(law._error.steps < 1e-7 * law._scaling.scale))


def _coordinates(table: Subtable, rows: np.ndarray, short: list[Law]) -> Subtable:
    """As many of the eligible columns as are present together on at least half of the rows."""
    is_wide = len(table.positions) > NARROW_COLUMNS
    # A narrow table keeps a derived column, which may be in more equations, as those of a twisted cubic are.
    products = (law for law in short if law._degree > 1 and not law.doubts and gives_a_column(law, rows))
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
