"""Sort the columns into rational ones and computed floats, search each kind, and have the laws judged."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational

import numpy as np

from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._data.rationals import decimal_places, to_rationals
from polyideal._evidence.dimension import own_dimension
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import round_to_fractions
from polyideal._relations.exact.floats import float_laws, holds
from polyideal._relations.exact.judged import ExactTable, Proposal
from polyideal._relations.exact.rational import embedded, rational_laws
from polyideal._relations.polynomials import JudgedPolynomial
from polyideal._results.fitted import FittedPolynomial

_DEFAULT_DEGREE = 12
_TRIAL_TERMS, _MOST_TERMS = 350, 1500  # without and with a max_degree from the user
# If most columns are in exact laws, but the trial stopped below this degree, more terms are worth their time.
_USUAL_DEGREE, _FURTHER_TERMS = 4, 1100  # degree 4 in ten columns has 1,001
_TRIAL_ROWS = 5000  # a longer table is read whole only if so many of its rows have a law
_WRITTEN_DIGITS = 12  # floats of up to so many digits stand for decimals; longer ones were computed
# On a very short arc each term brings an approximation much closer, but no coefficient is this well fixed.
_COEFFICIENT_ERROR = 1e-9
_GRLEX = TermOrder()


@dataclass(frozen=True)
class ExactLaws:
    """Minimal generators in the user's units, monic in grlex and in ascending degree."""

    laws: list[JudgedPolynomial]
    is_proved: bool  # all of them, in rational arithmetic; otherwise some hold to rounding
    dimension: int
    degree: int  # the search was complete up to here
    variables: int

    @property
    def columns(self) -> set[int]:
        """Those that are in some law."""
        return {position for law in self.laws for position in law.fitted.positions}

    @property
    def settled(self) -> bool:
        """Whether every column is in a law, so that no column is left for a noisy law to explain."""
        return len(self.columns) == self.variables


def find_exact_laws(cells: Sequence[np.ndarray], max_degree: int | None, *, unions: bool) -> ExactLaws:
    """The laws among columns that come in their own types. No cell may be missing.

    `unions` says whether the rows may lie on several varieties that nothing else tells apart.
    A quick trial comes first, since most tables have no exact law.
    """
    degree, count = max_degree or _DEFAULT_DEGREE, len(cells[0])
    terms = _TRIAL_TERMS if max_degree is None else _MOST_TERMS
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, _TRIAL_ROWS), replace=False))
    trial = _search([column[rows] for column in cells], degree, terms, unions)
    if trial.laws and terms < _MOST_TERMS and _leaves_too_much(trial, [column[rows] for column in cells]):
        return _search(cells, degree, _MOST_TERMS, unions)
    if 2 * len(trial.columns) > len(cells) and trial.degree < _USUAL_DEGREE and terms < _FURTHER_TERMS:
        return _search(cells, degree, _FURTHER_TERMS, unions)
    return _search(cells, degree, terms, unions) if trial.laws and count > len(rows) else trial


def _leaves_too_much(found: ExactLaws, cells: Sequence[np.ndarray]) -> bool:
    """Whether the points have fewer dimensions than the laws leave them."""
    return own_dimension(np.column_stack(cells).astype(float), found.dimension) < found.dimension


def _search(cells: Sequence[np.ndarray], max_degree: int, most_terms: int, unions: bool) -> ExactLaws:
    X, variables = np.column_stack([np.asarray(column, dtype=float) for column in cells]), len(cells)
    exact = {p: own for p, column in enumerate(cells) if (own := _as_rational(column, X[:, p])) is not None}
    scaling, order = _scaling_and_order(X)
    table, proposals, degree = ExactTable(X, scaling), [], max_degree
    if exact:
        points = to_rationals(list(exact.values()), list(map(str, exact)))
        found, degree = rational_laws(points, order._restricted(tuple(exact)), max_degree, most_terms)
        for law in found:
            terms, values = (
                tuple(embedded(term, tuple(exact), variables) for term in law),
                tuple(law.values()),
            )
            estimate = Estimate(terms, np.array(values, dtype=float), np.zeros((len(terms), 0)))
            fitted = FittedPolynomial.unshifted(estimate, values, scaling.scale)
            proposals.append(Proposal(fitted, table, is_proved=True))
    if computed := [column for column in range(variables) if column not in exact]:
        estimates, reached = float_laws(X, scaling, order, max_degree, most_terms)
        degree = min(degree, reached)
        with_floats = (law for law in estimates if np.array(law.terms)[:, computed].any())
        converted = filter(None, (_in_user_units(law, X, scaling) for law in with_floats))
        proposals += [Proposal(fitted, table, is_proved=False) for fitted in converted]

    laws = table.generators(proposals, unions=unions)
    is_proved = all(law.is_proved for law in laws)
    return ExactLaws(table.judged(laws), is_proved, variables - table.codimension(laws), degree, variables)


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
    lead = law.terms.index(max(law.terms, key=_GRLEX.key))
    ratios = law.coefficients / law.coefficients[lead]
    errors = (law.error_factor - np.outer(ratios, law.error_factor[lead])) / law.coefficients[lead]
    logarithms = (np.array(law.terms[lead]) - law.terms) @ np.log(scaling.scale)
    if np.abs(logarithms).max() > math.log(1e250):  # no float could hold such a coefficient
        return None
    exact_units = scaling.to_user_units(dict.fromkeys(law.terms, 1.0))
    units = np.array([float(exact_units[term] / exact_units[law.terms[lead]]) for term in law.terms])
    user = Estimate(law.terms, ratios * units, errors * units[:, None])
    (rounded,), fractions = round_to_fractions([user])
    if None not in fractions and holds(Estimate(law.terms, rounded.coefficients / units, errors), X, scaling):
        return FittedPolynomial.unshifted(rounded, fractions, scaling.scale)
    if np.linalg.norm(errors) > _COEFFICIENT_ERROR * np.linalg.norm(ratios):
        return None
    rationals = tuple(Fraction(1) if place == lead else None for place in range(len(ratios)))
    return FittedPolynomial.unshifted(user, rationals, scaling.scale)
