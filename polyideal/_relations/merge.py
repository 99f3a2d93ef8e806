"""Run the search by degree where it can add to the short laws, and make one answer of the two."""

from dataclasses import dataclass, replace

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.conversion import Subtable
from polyideal._relations.shapes import Shapes, find_shapes
from polyideal._results.law import Law


@dataclass(frozen=True)
class Answer:
    """Laws that have not been measured on the whole table yet."""

    laws: list[Law]
    pinned: int  # how many dimensions they take from the table
    shapes: Shapes | None = None  # the search by degree, if it ran
    columns: Subtable | None = None  # where it ran
    shapes_stand: bool = False  # whether its answer was taken whole, with its doubts and its runner-up
    is_final: bool = False  # whether no further search could add to it
    degree: int = 0  # the search for exact laws was complete up to this degree, if its answer is final


def merged(
    known: Answer, table: Subtable, rows: np.ndarray, noise: np.ndarray | None, max_degree: int | None
) -> Answer:
    """Add the dense relations among the columns of `table` to the laws that are known."""
    short, columns = known.laws, len(table.positions)
    table = _dense_columns(table, rows, short)
    if len(table.positions) < (1 if noise is not None else 2):
        return known
    cells = rows[:, table.positions]
    cells = cells[~np.isnan(cells).any(axis=1)]
    degree, max_terms = _budget(max_degree, len(table.positions))
    shapes = find_shapes(cells, None if noise is None else noise[table.positions], degree, max_terms)
    dense = [law for law in table.shape_laws(shapes) if not _lists_levels(law)]
    pinned = min(len(table.positions) - shapes.dimension, len(dense))
    inside = [law for law in short if set(law._positions) <= set(table.positions)]
    outside = [law for law in short if law not in inside]

    if _dense_answer_stands(dense, pinned, inside, columns):
        laws = [_better_form(law, inside, alone=len(dense) == 1) for law in dense]
        return Answer(
            outside + laws,
            len(outside) + pinned,
            shapes,
            table,
            shapes_stand=not short or any(law not in short for law in laws),
        )
    # A law that follows from the short ones uses a column that one of them is solved for.
    subjects = subjects_of(inside)
    added = [
        law
        for law in dense
        if not subjects & set(law._positions) and not law.doubts and _are_presentable([law], columns)
    ]
    if not short and not added:
        return Answer([], 0, _as_runner_up(shapes), table, shapes_stand=True)
    return Answer(short + added, known.pinned + min(len(added), pinned), shapes, table)


def subjects_of(laws: list[Law]) -> set[int]:
    """The columns that the laws determine. A law that is solved for none may determine any of its own."""
    return {position for law in laws for position in law._positions if law._subject in (None, position)}


def _dense_columns(table: Subtable, rows: np.ndarray, short: list[Law]) -> Subtable:
    """The columns to search by degree: many of them together on at least half of the rows.

    In a wide table, a derived column is left out if the search could not find its law again. So are counts
    and ratings, which are no coordinates of a shape, and among which the search takes longest.
    """
    present = ~np.isnan(rows[:, table.positions])
    is_wide = len(table.positions) > thresholds.laws.narrow_columns
    left_out = {law._subject for law in short if is_wide and not law.doubts and law._degree > 1}
    if is_wide:
        left_out |= {position for position in table.positions if _has_common_value(rows[:, position])}
    complete, places = np.ones(len(rows), dtype=bool), []
    for place in np.argsort(-present.sum(axis=0), kind="stable").tolist():
        if table.positions[place] not in left_out and np.mean(complete & present[:, place]) >= 0.5:
            complete &= present[:, place]
            places.append(place)
    return table.select(sorted(places) if len(places) <= thresholds.laws.max_dense_columns else [])


def _has_common_value(column: np.ndarray) -> bool:
    values = column[~np.isnan(column)][: thresholds.laws.tested_rows]
    counts = np.unique(values, return_counts=True)[1]
    return bool(counts.max(initial=0) > max(2, thresholds.laws.common_value_share * len(values)))


def _budget(max_degree: int | None, columns: int) -> tuple[int, int]:
    """The highest degree and the most terms of the search by degree."""
    limits = thresholds.laws
    if max_degree is not None and term_count(columns, max_degree) <= limits.requested_terms:
        return max_degree, 2 * limits.requested_terms
    return max_degree or limits.default_degree, limits.default_terms


def _dense_answer_stands(dense: list[Law], pinned: int, short: list[Law], columns: int) -> bool:
    """Whether the dense relations say all that the short laws among their columns say, and no less simply."""
    sure = [law for law in short if not law.doubts]
    if not short:
        return _are_presentable(dense, columns)
    if not dense or pinned < len(sure) or not _are_presentable(dense, columns):
        return False
    terms = {law._fitted.terms for law in dense}
    if all(law._fitted.terms in terms for law in short) and len(dense) == pinned:
        return True
    if any(law.doubts for law in dense):
        return pinned > len(short) and not sure
    if not sure:
        return True
    if (
        max(law._degree for law in sure) > max(law._degree for law in dense)
        and pinned <= len(sure)
        and _length(dense) > _length(sure)
    ):
        return False
    if pinned > len(sure):
        return True
    # A curve or surface may need more equations than it has dimensions missing, as the twisted cubic does.
    fills_table = _count_columns(dense) == columns
    return (
        fills_table
        and len(dense) > pinned
        and all(law._error.kind in ("exact", "additive") or law._subject is None for law in sure)
        and _length(dense) <= _length(sure) + 2
    )


def _better_form(law: Law, short: list[Law], *, alone: bool) -> Law:
    """The short law with the same terms, if its errors are other than the additive noise of the dense fit."""
    for twin in short:
        if twin._fitted.terms == law._fitted.terms:
            if twin._error.kind != "additive" or (law.doubts and not twin.doubts):
                return twin
            if alone and not law.doubts:
                return replace(law, _subject=twin._subject)
    return law


def _are_presentable(laws: list[Law], columns: int) -> bool:
    """Whether dense relations among so many columns are worth reading.

    Many correlated columns always lie near some polynomial. So a long or doubtful one is shown only where
    it describes a few columns or the whole table, and a doubtful one must be short and thin besides.
    """
    limits = thresholds.laws
    fills_table = _count_columns(laws) == columns

    def is_presentable(law: Law) -> bool:
        is_short = len(law._fitted.terms) <= limits.max_found_terms
        if not law.doubts:
            return is_short or fills_table or len(law._positions) <= 3
        thickness = np.median((law._error.additive / law._scaling.scale)[law._positions])
        return len(law._positions) == 1 or (
            fills_table and is_short and thickness < 2 * limits.fine_thickness
        )

    return columns <= 3 or all(map(is_presentable, laws))


def _count_columns(laws: list[Law]) -> int:
    return len({position for law in laws for position in law._positions})


def _as_runner_up(shapes: Shapes) -> Shapes:
    """No relation, with the doubtful ones that were found as the next best answer."""
    doubt = "some polynomials come close, but too loosely to tell a law from a correlation; try fewer columns"
    rival = replace(shapes, runner_up=None)
    constants = np.zeros_like(shapes.constant_within_noise)
    return replace(
        shapes,
        laws=(),
        law_doubts=(),
        doubts=(doubt,),
        notes=(),
        constant_within_noise=constants,
        runner_up=rival,
    )


def _lists_levels(law: Law) -> bool:
    """Whether it only says which few values a column takes."""
    return len(law._positions) == 1 and law._degree > 1 and not law._error.is_noisy


def _length(laws: list[Law]) -> int:
    return max(len(law._fitted.terms) for law in laws)
