"""Run the search for exact laws on the complete columns of a table."""

from dataclasses import replace

import numpy as np

from polyideal._data.points import Summary
from polyideal._data.table import Table
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact import find_exact_laws
from polyideal._relations.merge import Answer
from polyideal._results.law import Law

_MOST_COLUMNS = 24  # among more, this search reaches little that the short laws do not
_NARROW_COLUMNS = 10  # among so many it reaches degree 4
_MOST_ROWS = 20_000  # that are searched; the laws are then measured on all, and may show exceptions
_TESTED_ROWS = 2000


def exact_answer(table: Table, searched: Subtable, max_degree: int | None) -> Answer:
    """The laws that hold on every row. The answer is final if they leave nothing for a noisy law to say."""
    summary = table.points.summary
    is_complete = summary.present[list(searched.positions)] == summary.rows
    complete = searched.select(np.flatnonzero(is_complete).tolist())
    if table.points.distributed or not 2 <= len(complete.positions) <= _MOST_COLUMNS:
        return Answer([], 0)
    rows = table.points.sample_rows(_MOST_ROWS)
    cells = [_cells(table, position, rows) for position in complete.positions]
    found = find_exact_laws(cells, max_degree, unions=not table.categories and bool(is_complete.all()))
    laws = [complete.law(law.fitted, law.scaling, law.errors, doubts=law.doubts) for law in found.laws]
    pinned, degree = found.variables - found.dimension, max((law._degree for law in laws), default=0)
    if len(laws) == pinned:
        laws = [replace(law, _solved_for=_lone_column(law)) for law in laws]

    is_narrow = found.variables <= _NARROW_COLUMNS
    if found.is_proved:
        # Whole numbers that are mostly tied by such laws come from a program, and not from measurements.
        is_whole = found.variables < 2 * len(found.columns) and _are_whole(table, complete)
        is_final = (found.settled or is_whole) if is_narrow else (found.settled and is_whole)
    else:
        # Columns that were computed from others read better as short laws, each solved for its column.
        is_derived = len(laws) == pinned and all(_gives_a_column(law, summary) for law in laws)
        is_final = found.settled and (not is_derived or max_degree is not None)
    is_final &= degree > 1 and bool(is_complete.all())
    return Answer(laws, pinned, is_final=is_final, degree=found.degree * is_final)


def _cells(table: Table, position: int, rows: np.ndarray) -> np.ndarray:
    """A column in its own type, so that large integers and fractions stay exact. Text becomes floats."""
    cells = table.original(position)[rows]
    is_text = cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells)
    return table.points.select([position]).take(rows)[:, 0] if is_text else cells


def _gives_a_column(law: Law, summary: Summary) -> bool:
    """Whether it can be solved for a column by dividing by columns that do not pass through zero."""
    terms, changes_sign = np.array(law._fitted.terms), (summary.low < 0) & (summary.high > 0)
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


def _are_whole(table: Table, searched: Subtable) -> bool:
    cells = table.points.select(list(searched.positions)).sample(_TESTED_ROWS)
    return bool(np.all(cells == np.rint(cells)))
