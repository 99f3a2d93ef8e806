"""Sort the columns into rational ones and computed floats, search each kind, and have the laws judged."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Rational
from typing import Any

import numpy as np

from polyideal._algebra.exact.groebner import follows_from
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._data.rationals import decimal_places, to_rationals
from polyideal._data.table import Table
from polyideal._evidence.dimension import own_dimension
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact.floats import float_laws
from polyideal._relations.exact.judged import ExactTable, Proposal
from polyideal._relations.exact.rational import embedded, rational_laws
from polyideal._relations.merge import Answer
from polyideal._relations.shapes.columns import NARROW_COLUMNS, gives_a_column, has_common_value
from polyideal._relations.short.limits import HIGHEST_DEGREE, TESTED_ROWS
from polyideal._repair.nearest import nearest_rows
from polyideal._results.law import Law

_MOST_COLUMNS = 24  # among more, this search reaches little that the short laws do not
_MOST_ROWS = 20_000  # that are searched; the laws are then measured on all, and may show exceptions
_TRIAL_ROWS = 5000  # the others are read only if these have a law
_TRIAL_TERMS, _MOST_TERMS = 350, 1500  # without and with a max_degree from the user
# If most columns are in exact laws, but the trial stopped below this degree, more terms are worth their time.
_USUAL_DEGREE, _FURTHER_TERMS = 4, 1100  # degree 4 in ten columns has 1,001
_WRITTEN_DIGITS = 12  # floats of up to so many digits stand for decimals; longer ones were computed


def exact_answer(table: Table, searched: Subtable, X: np.ndarray, max_degree: int | None) -> Answer:
    """The laws that hold on every row. The answer is final if they leave nothing for a noisy law to say.

    `X` is a sample of the table. In a wide one with counts or flags, most polynomials but sums list levels.
    """
    summary, X = table.points.summary, X[:TESTED_ROWS, searched.positions]
    is_complete = summary.present[list(searched.positions)] == summary.rows
    complete = searched.select(np.flatnonzero(is_complete).tolist())
    width, is_narrow = len(complete.positions), len(searched.positions) <= NARROW_COLUMNS + 1
    if table.points.distributed or not 2 <= width <= _MOST_COLUMNS:
        return Answer([], 0)
    if max_degree is None and not is_narrow and np.any(X % 1) and any(map(has_common_value, X.T)):
        max_degree = 1
    rows = table.points.sample_rows(_MOST_ROWS)
    cells = [_cells(table, position, rows) for position in complete.positions]
    unions = not table.categories and bool(is_complete.all())
    found, is_proved = _after_a_trial(complete, cells, max_degree, unions)
    laws, used = found.laws, len(found.columns)
    if len(laws) == found.pinned:
        laws = [replace(law, _solved_for=_lone_column(law)) for law in laws]
    if is_proved:
        # Whole numbers that are mostly tied by such laws come from a program, and not from measurements.
        is_whole = width < 2 * used and not any(np.any(column % 1) for column in cells)
        is_final = (used == width or is_whole) if is_narrow else (used == width and is_whole)
    else:
        # Columns that were computed from others read better as short laws, each solved for its column.
        box = np.array([summary.low, summary.high])
        is_derived = len(laws) == found.pinned and all(gives_a_column(law, box) for law in laws)
        # The other searches would cut a whole ideal down to independent laws, which one column is not worth.
        is_final = used >= width - (len(laws) > found.pinned) and (not is_derived or max_degree is not None)
    is_final &= any(law._degree > 1 for law in laws) and bool(is_complete.all())
    return Answer(laws, found.pinned, is_final=is_final, degree=found.degree * is_final)


def completed_curve(
    table: Subtable, X: np.ndarray, short: list[Law], max_degree: int | None
) -> Answer | None:
    """The ideal of a curve on which noisy short laws hold, if they do not generate it.

    Near a cusp many dense polynomials come within the noise, and hide the generators. But laws with round
    numbers move the rows onto the curve exactly, where the exact search sees its whole ideal.
    """
    laws, own = [law._rationalized() for law in short if law._error.kind == "additive"], table.positions
    if not 1 < len(laws) == len(own) - 1 <= NARROW_COLUMNS or not (given := _with_fractions(laws, own)):
        return None
    X = X[~np.isnan(X[:, own]).any(axis=1)]
    if not len(X := X[:: len(X) // TESTED_ROWS + 1]):
        return None
    # The short laws may also hold on other curves through the origin, which draw the rows near it.
    rows = ExactTable(X[:, own], Scaling.of_box("maxabs", X[:, own].min(axis=0), X[:, own].max(axis=0)))
    sizes = np.abs(rows.scaling.apply(rows.X)).min(axis=1)
    moved, converged = nearest_rows(
        [law._equation for law in laws], len(laws), own, X[sizes >= np.median(sizes)]
    )
    if converged.mean() < 0.5:
        return None
    ideal = _after_a_trial(table, list(moved[converged][:, own].T), max_degree, unions=False)[0]
    generators = _with_fractions(ideal.laws, own)
    if ideal.pinned != len(laws) or all(follows_from(each, given) for each in generators):
        return None
    judged = rows.judged(table, [Proposal.of_fractions(each, rows, is_proved=False) for each in generators])
    is_sure = len(judged) == len(generators) and not any(law.doubts for law in judged)
    return replace(ideal, laws=judged) if is_sure else None


def _with_fractions(laws: list[Law], positions: Sequence[int]) -> list[Any]:
    """The laws in these columns alone. The list is empty unless all the coefficients are fractions."""
    if any(None in law._fitted.rationals for law in laws):
        return []
    pairs = (law._fitted.coefficients.items() for law in laws)
    return [{tuple(term[p] for p in positions): value for term, value in each} for each in pairs]


def _after_a_trial(
    table: Subtable, cells: Sequence[np.ndarray], max_degree: int | None, unions: bool
) -> tuple[Answer, bool]:
    """As `_search`, with as many rows and terms as a quick trial shows to be worth it."""
    degree, count = max_degree or HIGHEST_DEGREE, len(cells[0])
    terms = needed = _TRIAL_TERMS if max_degree is None else _MOST_TERMS
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, _TRIAL_ROWS), replace=False))
    some = [column[rows] for column in cells]
    trial, _ = found = _search(table, some, degree, terms, unions)
    if not trial.laws:
        return found
    dimension = len(cells) - trial.pinned
    if own_dimension(np.column_stack(some).astype(float), dimension) < dimension:
        needed = _MOST_TERMS
    elif 2 * len(trial.columns) > len(cells) and trial.degree < _USUAL_DEGREE:
        needed = max(terms, _FURTHER_TERMS)
    return _search(table, cells, degree, needed, unions) if needed > terms or count > len(rows) else found


def _search(
    table: Subtable, cells: Sequence[np.ndarray], max_degree: int, most_terms: int, unions: bool
) -> tuple[Answer, bool]:
    """Minimal generators among the `cells`, and whether all were proved in rational arithmetic.

    `unions` says whether the rows may lie on several varieties that nothing else tells apart.
    """
    X, variables = np.column_stack([np.asarray(column, dtype=float) for column in cells]), len(cells)
    exact = {p: kept for p, each in enumerate(cells) if (kept := _as_rational(each, X[:, p])) is not None}
    scaling, order = _scaling_and_order(X)
    rows, proposals, degree, own = ExactTable(X, scaling), [], max_degree, tuple(exact)
    if exact:
        points = to_rationals(list(exact.values()), list(map(str, exact)))
        # Written decimals have too few digits for a law of high degree, which the pairs are searched for.
        pairs = sum(column.dtype.kind != "f" for column in exact.values()) > len(exact) / 2
        found, degree = rational_laws(points, order._restricted(own), max_degree, most_terms, pairs=pairs)
        proposals += [
            Proposal.of_fractions(embedded(law, own, variables), rows, is_proved=True) for law in found
        ]
    if len(exact) < variables:
        fitted, reached = float_laws(X, scaling, order, max_degree, most_terms)
        proposals += [Proposal(law, rows, is_proved=False) for law in fitted if set(law.positions) - set(own)]
        degree = min(degree, reached)
    # Counts and amounts often exclude each other, so among those a union must tie every column.
    laws = rows.generators(proposals, set(exact) if unions else None)
    answer = Answer(rows.judged(table, laws), rows.codimension(laws), degree=degree)
    return answer, all(law.is_proved for law in laws)


def _cells(table: Table, position: int, rows: np.ndarray) -> np.ndarray:
    """A column in its own type, so that large integers and fractions stay exact. Text becomes floats."""
    cells = np.asarray(table.original(position)[rows])
    is_text = cells.dtype.kind in "OU" and any(isinstance(cell, str) for cell in cells)
    return table.points.select([position]).take(rows)[:, 0] if is_text else cells


def _as_rational(column: np.ndarray, floats: np.ndarray) -> np.ndarray | None:
    """The column if it holds integers, fractions or written decimals. None if it holds computed floats."""
    kind = column.dtype.kind
    if kind in "biu" or (kind == "O" and all(isinstance(cell, Rational) for cell in column)):
        return column
    own = column if kind == "f" else floats
    limits = np.finfo(own.dtype)
    if np.abs(floats).max() < 2.0 ** (limits.nmant + 1) and (floats == floats.round()).all():
        return floats.astype(np.int64)
    return None if decimal_places(own, min(_WRITTEN_DIGITS, limits.precision)) is None else own


def _scaling_and_order(X: np.ndarray) -> tuple[Scaling, TermOrder]:
    """Each column's size without its long tail, and an order that does not depend on the table's layout.

    A column with few values, or one that grows slowly, is likely an input, and becomes a small variable. Its
    high powers then come early in their degree, and the other columns are written in terms of it.
    """
    sizes = np.abs(X[:: len(X) // _TRIAL_ROWS + 1]).T
    scale = np.array([np.quantile(column[column > 0], 0.9) if column.any() else 1.0 for column in sizes])
    evenness = np.mean(sizes / np.maximum(sizes.max(axis=1), scale)[:, None], axis=1).astype(np.float32)
    values = [len(np.unique(column)) for column in X.T]
    ranking = np.lexsort((evenness, np.negative(values)))
    return Scaling(np.zeros(len(scale)), scale), TermOrder("grlex", tuple(ranking.tolist()))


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
