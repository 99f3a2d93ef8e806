"""Run the search for exact laws on the complete columns of a table."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from polyideal._algebra.exact.groebner import follows_from
from polyideal._algebra.scaling import Scaling
from polyideal._data.table import Table
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact.find import find_exact_laws
from polyideal._relations.exact.judged import ExactTable, Proposal
from polyideal._relations.merge import Answer
from polyideal._relations.short.limits import TESTED_ROWS
from polyideal._repair.nearest import nearest_rows
from polyideal._results.fitted import FittedPolynomial
from polyideal._results.law import Law

_MOST_COLUMNS = 24  # among more, this search reaches little that the short laws do not
_NARROW_COLUMNS = 10  # among so many it reaches degree 4
_MOST_ROWS = 20_000  # that are searched; the laws are then measured on all, and may show exceptions


def exact_answer(table: Table, searched: Subtable, max_degree: int | None) -> Answer:
    """The laws that hold on every row. The answer is final if they leave nothing for a noisy law to say."""
    summary = table.points.summary
    is_complete = summary.present[list(searched.positions)] == summary.rows
    complete = searched.select(np.flatnonzero(is_complete).tolist())
    if table.points.distributed or not 2 <= len(complete.positions) <= _MOST_COLUMNS:
        return Answer([], 0)
    rows = table.points.sample_rows(_MOST_ROWS)
    cells = [_cells(table, position, rows) for position in complete.positions]
    unions = not table.categories and bool(is_complete.all())
    found, is_proved = find_exact_laws(complete, cells, max_degree, unions=unions)
    laws, width = found.laws, len(cells)
    if len(laws) == found.pinned:
        laws = [replace(law, _solved_for=_lone_column(law)) for law in laws]
    is_settled = len(found.columns) == width  # no column is left for a noisy law to explain
    if is_proved:
        # Whole numbers that are mostly tied by such laws come from a program, and not from measurements.
        is_whole = width < 2 * len(found.columns) and not any(np.any(column % 1) for column in cells)
        is_final = (is_settled or is_whole) if width <= _NARROW_COLUMNS else (is_settled and is_whole)
    else:
        # Columns that were computed from others read better as short laws, each solved for its column.
        box = np.array([summary.low, summary.high])
        is_derived = len(laws) == found.pinned and all(gives_a_column(law, box) for law in laws)
        # The other searches would cut a whole ideal down to independent laws, which one column is not worth.
        is_settled |= len(laws) > found.pinned and len(found.columns) == width - 1
        is_final = is_settled and (not is_derived or max_degree is not None)
    is_final &= any(law._degree > 1 for law in laws) and bool(is_complete.all())
    return Answer(laws, found.pinned, is_final=is_final, degree=found.degree * is_final)


def completed_curve(
    table: Subtable, X: np.ndarray, short: list[Law], max_degree: int | None
) -> Answer | None:
    """The ideal of a curve on which noisy short laws hold, if they do not generate it.

    Near a cusp many dense polynomials come within the noise, and hide the generators. But laws with round
    numbers move the rows onto the curve exactly, where the exact search sees its whole ideal.
    """
    laws, width = (
        [law._rationalized() for law in short if law._error.kind == "additive"],
        len(table.positions),
    )
    if not 1 < len(laws) == width - 1 < _NARROW_COLUMNS or any(None in law._fitted.rationals for law in laws):
        return None
    X = X[:: len(X) // TESTED_ROWS + 1]
    X = X[~np.isnan(X[:, table.positions]).any(axis=1)]
    if not len(cells := X[:, table.positions]):
        return None
    # The short laws may also hold on other curves through the origin, which draw the rows near it.
    scaling = Scaling.of_box("maxabs", cells.min(axis=0), cells.max(axis=0))
    sizes = np.abs(scaling.apply(cells)).min(axis=1)
    moved = nearest_rows(
        [law._equation for law in laws], len(laws), table.positions, X[sizes >= np.median(sizes)]
    )
    if moved.converged.mean() < 0.5:
        return None
    exact = list(moved.points[moved.converged][:, table.positions].T)
    ideal = find_exact_laws(table, exact, max_degree, unions=False).answer
    given: Any = [law._fitted.coefficients for law in laws]
    if ideal.pinned != len(laws) or any(None in law._fitted.rationals for law in ideal.laws):
        return None
    if all(follows_from(cast(Any, law._fitted.coefficients), given) for law in ideal.laws):
        return None
    noisy = ExactTable(cells, scaling)
    judged = noisy.judged(
        table, [Proposal(_narrowed(law, table, scaling), noisy, is_proved=False) for law in ideal.laws]
    )
    is_sure = len(judged) == len(ideal.laws) and not any(law.doubts for law in judged)
    return replace(ideal, laws=judged) if is_sure else None


def _narrowed(law: Law, table: Subtable, scaling: Scaling) -> FittedPolynomial:
    terms = tuple(tuple(term[position] for position in table.positions) for term in law._fitted.terms)
    return FittedPolynomial.unshifted(
        replace(law._fitted.estimate, terms=terms), law._fitted.rationals, scaling.scale
    )


def _cells(table: Table, position: int, rows: np.ndarray) -> np.ndarray:
    """A column in its own type, so that large integers and fractions stay exact. Text becomes floats."""
    cells = table.original(position)[rows]
    is_text = cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells)
    return table.points.select([position]).take(rows)[:, 0] if is_text else cells


def gives_a_column(law: Law, X: np.ndarray) -> bool:
    """Whether it can be solved for a column by dividing by columns that do not pass through zero in `X`."""
    terms, changes_sign = np.array(law._fitted.terms), np.any(X < 0, axis=0) & np.any(X > 0, axis=0)
    divisors = (np.delete(terms[terms[:, p] > 0] * changes_sign, p, axis=1) for p in law._positions)
    return any(
        terms[:, p].max() == 1 and not each.any() for p, each in zip(law._positions, divisors, strict=True)
    )


def _lone_column(law: Law) -> int | None:
    """A column that occurs only as a term of its own. A total is preferred to its parts, then the last."""
    coefficients = law._fitted.coefficients
    choices = []
    for position in law._positions:
        own, *others = (term for term in coefficients if term[position])
        if not others and sum(own) == 1:
            same_sign = sum((value > 0) == (coefficients[own] > 0) for value in coefficients.values())
            choices.append((-same_sign, position))
    return max(choices)[1] if choices else None
