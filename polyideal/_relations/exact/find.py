"""Sort the columns into rational ones and computed floats, search each kind, and have the laws judged."""

from collections.abc import Sequence
from numbers import Rational
from typing import NamedTuple

import numpy as np

from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._data.rationals import decimal_places, to_rationals
from polyideal._evidence.conventions import FIT_ERROR
from polyideal._evidence.dimension import own_dimension
from polyideal._fitting.estimate import Estimate
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact.floats import float_laws, holds
from polyideal._relations.exact.judged import ExactTable, Proposal
from polyideal._relations.exact.rational import embedded, rational_laws
from polyideal._relations.merge import Answer
from polyideal._results.fitted import FittedPolynomial

_DEFAULT_DEGREE = 12
_TRIAL_TERMS, _MOST_TERMS = 350, 1500  # without and with a max_degree from the user
# If most columns are in exact laws, but the trial stopped below this degree, more terms are worth their time.
_USUAL_DEGREE, _FURTHER_TERMS = 4, 1100  # degree 4 in ten columns has 1,001
_TRIAL_ROWS = 5000  # a longer table is read whole only if so many of its rows have a law
_WRITTEN_DIGITS = 12  # floats of up to so many digits stand for decimals; longer ones were computed


class ExactLaws(NamedTuple):
    answer: Answer  # minimal generators, monic in grlex and in ascending degree
    is_proved: bool  # all of them, in rational arithmetic; otherwise some hold to rounding


def find_exact_laws(
    table: Subtable, cells: Sequence[np.ndarray], max_degree: int | None, *, unions: bool
) -> ExactLaws:
    """The laws among the table's columns, whose `cells` come in their own types. None may be missing.

    `unions` says whether the rows may lie on several varieties that nothing else tells apart.
    A quick trial comes first, since most tables have no exact law.
    """
    degree, count = max_degree or _DEFAULT_DEGREE, len(cells[0])
    terms = needed = _TRIAL_TERMS if max_degree is None else _MOST_TERMS
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, _TRIAL_ROWS), replace=False))
    some = [column[rows] for column in cells]
    trial = _search(table, some, degree, terms, unions)
    if not trial.answer.laws:
        return trial
    dimension = len(cells) - trial.answer.pinned
    if own_dimension(np.column_stack(some).astype(float), dimension) < dimension:
        needed = _MOST_TERMS
    elif 2 * len(trial.answer.columns) > len(cells) and trial.answer.degree < _USUAL_DEGREE:
        needed = max(terms, _FURTHER_TERMS)
    return _search(table, cells, degree, needed, unions) if needed > terms or count > len(rows) else trial


def _search(
    table: Subtable, cells: Sequence[np.ndarray], max_degree: int, most_terms: int, unions: bool
) -> ExactLaws:
    X, variables = np.column_stack([np.asarray(column, dtype=float) for column in cells]), len(cells)
    exact = {p: own for p, column in enumerate(cells) if (own := _as_rational(column, X[:, p])) is not None}
    scaling, order = _scaling_and_order(X)
    rows, proposals, degree = ExactTable(X, scaling), [], max_degree
    if exact:
        points = to_rationals(list(exact.values()), list(map(str, exact)))
        # Written decimals have too few digits for a law of high degree, which the pairs are searched for.
        pairs = sum(column.dtype.kind != "f" for column in exact.values()) > len(exact) / 2
        found, degree = rational_laws(
            points, order._restricted(tuple(exact)), max_degree, most_terms, pairs=pairs
        )
        for law in found:
            terms, values = (
                tuple(embedded(term, tuple(exact), variables) for term in law),
                tuple(law.values()),
            )
            estimate = Estimate.of_matrix(terms, np.array(values, dtype=float)[:, None])
            proposals.append(
                Proposal(FittedPolynomial.unshifted(estimate, values, scaling.scale), rows, is_proved=True)
            )
    if computed := [column for column in range(variables) if column not in exact]:
        estimates, reached = float_laws(X, scaling, order, max_degree, most_terms)
        degree = min(degree, reached)
        with_floats = (law for law in estimates if np.array(law.terms)[:, computed].any())
        converted = filter(None, (_in_user_units(law, X, scaling) for law in with_floats))
        proposals += [Proposal(fitted, rows, is_proved=False) for fitted in converted]
    # Counts and amounts often exclude each other, so among those a union must tie every column.
    laws = rows.generators(proposals, set(exact) if unions else None)
    answer = Answer(rows.judged(table, laws), rows.codimension(laws), degree=degree)
    return ExactLaws(answer, all(law.is_proved for law in laws))


def _as_rational(column: np.ndarray, floats: np.ndarray) -> np.ndarray | None:
    """The column if it holds integers, fractions or written decimals. None if it holds computed floats."""
    column = np.asarray(column)
    if column.dtype.kind in "biu" or (
        column.dtype.kind == "O" and all(isinstance(c, Rational) for c in column)
    ):
        return column
    own = column if column.dtype.kind == "f" else floats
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
    evenness = np.round(np.mean(sizes / np.maximum(sizes.max(axis=1), scale)[:, None], axis=1), 9)
    values = [len(np.unique(column)) for column in X.T]
    ranking = np.lexsort((evenness, np.negative(values)))
    return Scaling(np.zeros(len(scale)), scale), TermOrder("grlex", tuple(ranking.tolist()))


def _in_user_units(law: Estimate, X: np.ndarray, scaling: Scaling) -> FittedPolynomial | None:
    """Make the law monic in the user's units, with fractions for its coefficients if all are near one."""
    with np.errstate(all="ignore"):
        user = Estimate.of_matrix(law.terms, law.matrix / np.prod(scaling.scale**law.terms, axis=1)[:, None])
    fitted = FittedPolynomial.unshifted(user, (None,) * len(law.terms), scaling.scale)
    rounded = fitted.rationalized()
    rounded = FittedPolynomial.unshifted(rounded.estimate, rounded.rationals, scaling.scale)
    if None not in rounded.rationals and holds(rounded.scaled, X, scaling):
        return rounded
    # On a very short arc each term brings an approximation much closer, but no coefficient is well fixed.
    matrix = fitted.scaled.matrix / fitted.scaled.coefficients[-1]
    return fitted if np.linalg.norm(matrix[:, 1:]) <= FIT_ERROR * np.linalg.norm(matrix[:, 0]) else None
