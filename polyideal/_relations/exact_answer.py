"""Run the search for exact laws on the complete columns of a table."""

from dataclasses import replace

import numpy as np

from polyideal._data.table import Table
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact import find_exact_laws
from polyideal._relations.merge import Answer
from polyideal._results.law import Law


def exact_answer(table: Table, searched: Subtable, max_degree: int | None) -> Answer:
    """The laws that hold on every row. The answer is final if they leave nothing for a noisy law to say."""
    summary, limits = table.points.summary, thresholds.laws
    is_complete = summary.present[list(searched.positions)] == summary.rows
    complete = searched.select(np.flatnonzero(is_complete).tolist())
    if table.points.distributed or not 2 <= len(complete.positions) <= limits.max_exact_columns:
        return Answer([], 0)
    found = find_exact_laws([table.original(position) for position in complete.positions], max_degree)
    laws, pinned = complete.exact_laws(found, summary), found.variables - found.dimension
    if len(laws) == pinned:
        laws = [replace(law, _solved_for=_lone_column(law)) for law in laws]

    degree = max((law._degree for law in laws), default=0)
    if all(found.proved):
        # Whole numbers that are mostly tied by such laws come from a program, and not from measurements.
        is_whole = found.variables < 2 * len(found.columns) and _are_whole(table, complete)
        is_final = degree > 1 and (found.settled or is_whole)
        is_final &= found.variables <= limits.narrow_columns + 1 or (found.settled and is_whole)
    else:
        # Within its reach, the search by degree gives the generators of lowest degree, as textbooks do.
        is_final = found.settled and (degree > limits.default_degree or max_degree is not None)
    is_final &= bool(is_complete.all())
    return Answer(laws, pinned, is_final=is_final, degree=found.degree * is_final)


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
    cells = table.points.select(list(searched.positions)).sample(thresholds.laws.tested_rows)
    return bool(np.all(cells == np.rint(cells)))
