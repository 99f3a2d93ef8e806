"""Sort the columns into rational ones and computed floats, search each kind, and merge the laws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Rational
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._data.rationals import decimal_places, to_rationals
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import round_to_fractions
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.exact.evidence import lists_cases
from polyideal._relations.exact.floats import float_laws, holds
from polyideal._relations.exact.minimal import jacobian_rank, minimal_places
from polyideal._relations.exact.rational import embedded, rational_laws

_DEFAULT_DEGREE = 12
_TRIAL_TERMS, _MOST_TERMS = 350, 1500  # without and with a max_degree from the user
# If most columns are in exact laws, but the trial stopped below this degree, more terms are worth their time.
_USUAL_DEGREE, _FURTHER_TERMS = 4, 1100  # degree 4 in ten columns has 1,001
_TRIAL_ROWS = 5000  # a longer table is read whole only if so many of its rows have a law
_JACOBIAN_ROWS = 5
_GRLEX = TermOrder()


@dataclass(frozen=True)
class ExactLaws:
    """Minimal generators in the user's units, monic in grlex and in ascending degree."""

    polynomials: list[dict[Term, Any]]  # the coefficients of one law are all fractions or all floats
    standard_errors: list[dict[Term, float]]
    proved: list[bool]  # in rational arithmetic; the others hold to rounding
    dimension: int
    degree: int  # the search was complete up to here
    variables: int

    @property
    def columns(self) -> set[int]:
        """Those that are in some law."""
        return {
            column for law in self.polynomials for term in law for column, power in enumerate(term) if power
        }

    @property
    def settled(self) -> bool:
        """Whether every column is in a law, so that no column is left for a noisy law to explain."""
        return len(self.columns) == self.variables


class _Law(NamedTuple):
    coefficients: dict[Term, Any]
    errors: dict[Term, float]  # empty for fractions
    proved: bool


def find_exact_laws(cells: Sequence[np.ndarray], max_degree: int | None = None) -> ExactLaws:
    """The laws among columns that come in their own types. A column with a missing cell is in no law.

    A quick trial comes first, since most tables have no exact law.
    """
    degree, count = max_degree or _DEFAULT_DEGREE, len(cells[0])
    terms = _TRIAL_TERMS if max_degree is None else _MOST_TERMS
    rows = np.sort(np.random.default_rng(0).choice(count, min(count, _TRIAL_ROWS), replace=False))
    trial = _search([column[rows] for column in cells], degree, terms)
    if 2 * len(trial.columns) > len(cells) and trial.degree < _USUAL_DEGREE and terms < _FURTHER_TERMS:
        return _search(cells, degree, _FURTHER_TERMS)
    return _search(cells, degree, terms) if trial.polynomials and count > len(rows) else trial


def _search(cells: Sequence[np.ndarray], max_degree: int, most_terms: int) -> ExactLaws:
    variables = len(cells)
    floats = {
        place: values for place, column in enumerate(cells) if (values := _as_floats(column)) is not None
    }
    exact = {place: own for place in floats if (own := _as_rational(cells[place], floats[place])) is not None}
    if not floats:
        return ExactLaws([], [], [], variables, 0, variables)
    usable, X = tuple(floats), np.column_stack(list(floats.values()))
    scaling, order = _scaling_and_order(X)

    laws, degree = [], max_degree
    if exact:
        points = to_rationals(list(exact.values()), list(map(str, exact)))
        inner = tuple(usable.index(place) for place in exact)
        found, degree = rational_laws(points, order._restricted(inner), max_degree, most_terms)
        laws += [
            _Law(_monic({embedded(t, inner, len(usable)): c for t, c in law.items()}), {}, True)
            for law in found
        ]
    if computed := [column for column, place in enumerate(usable) if place not in exact]:
        estimates, reached = float_laws(X, scaling, order, max_degree, most_terms)
        degree = min(degree, reached)
        with_floats = (law for law in estimates if np.array(law.terms)[:, computed].any())
        laws += filter(None, (_in_user_units(law, X, scaling) for law in with_floats))

    laws = [laws[place] for place in minimal_places([law.coefficients for law in laws], scaling.scale)]
    laws.sort(key=lambda law: max(map(_GRLEX.key, law.coefficients)))
    rows = X[np.random.default_rng(0).integers(len(X), size=_JACOBIAN_ROWS)].tolist() if laws else []
    polynomials = [law.coefficients for law in laws]
    ranks = [jacobian_rank(polynomials, list(map(Fraction, row)), scaling.scale) for row in rows]
    return ExactLaws(
        polynomials=[{embedded(t, usable, variables): c for t, c in law.items()} for law in polynomials],
        standard_errors=[
            {embedded(term, usable, variables): law.errors.get(term, 0.0) for term in law.coefficients}
            for law in laws
        ],
        proved=[law.proved for law in laws],
        dimension=variables - int(np.median(ranks or [0])),
        degree=degree,
        variables=variables,
    )


def _as_floats(column: np.ndarray) -> np.ndarray | None:
    """None unless every cell is a finite number."""
    try:
        values = np.ma.filled(column.astype(np.float64), np.nan)
    except (TypeError, ValueError, OverflowError):
        return None
    return values if np.isfinite(values).all() else None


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
    return (
        None if decimal_places(own, min(thresholds.exact.written_digits, limits.precision)) is None else own
    )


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


def _monic(law: dict[Term, Fraction]) -> dict[Term, Fraction]:
    leading = law[max(law, key=_GRLEX.key)]
    return {term: value / leading for term, value in law.items()}


def _in_user_units(law: Estimate, X: np.ndarray, scaling: Scaling) -> _Law | None:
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
        polynomial: dict[Term, Any] = dict(zip(law.terms, fractions, strict=True))
        return None if lists_cases(polynomial) else _Law(polynomial, {}, False)
    if np.linalg.norm(errors) > thresholds.exact.float_coefficient_error * np.linalg.norm(ratios):
        return None
    coefficients, deviations = user.coefficients.tolist(), user.standard_errors.tolist()
    return _Law(
        dict(zip(law.terms, coefficients, strict=True)), dict(zip(law.terms, deviations, strict=True)), False
    )
