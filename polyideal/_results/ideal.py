"""What approximate and exact ideals have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from polyideal._algebra.division import remainder
from polyideal._algebra.export import Export
from polyideal._algebra.notation import TEXT, UNICODE, Notation
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.printing import count_of, digits_for, format_polynomial, format_sum, format_term
from polyideal._algebra.quotient import Quotient, commutator_size
from polyideal._algebra.scaling import ROUNDING
from polyideal._algebra.symbolic import Coefficients, collector_paused, from_poly, to_poly
from polyideal._algebra.terms import Term, Word, to_word
from polyideal._certificates import bounds, structure
from polyideal._certificates.measure import measure
from polyideal._certificates.outcome import PASSED, Outcome, worst
from polyideal._checks import check_integer, check_number
from polyideal._data.inputs import read_points
from polyideal._oracles.validation import Rules
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.bound import Bound
from polyideal._results.matrices import MultiplicationMatrices
from polyideal._results.report import SHOWN_TERMS, Math
from polyideal._results.verification import Check, Verification
from polyideal._terms.polynomials import Polynomials

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

# What may decide a fit at psi = 0 in place of its points, and the way out.
FALSE_ENDINGS = {
    "rounding": "Rounding ended the search, so these are not the points' exact relations; use exact_ideal.",
    "ball": "The oracle's ball put more terms into O than there are points; use the default oracle.",
}


class Ideal(Result):
    """Generators that vanish on a set of points, and the order ideal O of the terms that do not.

    `vanishing_ideal` and `exact_ideal` make one, and `load` opens a saved one. Terms are exponent tuples
    in the order of the columns.

    Attributes:
        leading_terms: The largest term of each generator, in ascending order.
        order_ideal: The terms of O, ascending.
        psi: The largest rmse that counts as vanishing.
    """

    leading_terms: tuple[Term, ...]
    order_ideal: tuple[Term, ...]
    psi: float
    _noun = "generator"
    _exact: ClassVar[bool]
    _order: TermOrder
    _polynomials: Polynomials
    _quotient: Quotient
    _matrices: np.ndarray  # those of the quotient in the user's units, of fractions if the ideal is exact
    _rules: Rules
    _cut_at: int | None  # max_degree, if that stopped the search
    _rows: int  # 0 for a sum or an intersection whose points are not known
    _box: np.ndarray  # the least and the greatest coordinates of the points
    _modulus: int | None = None
    _ended_by: str | None = None  # one of `FALSE_ENDINGS`

    @property
    def rmse(self) -> np.ndarray:
        """The rmse of each generator on the points that were fitted."""
        return np.zeros(self._count())

    @cached_property
    def generators(self) -> tuple[sympy.Poly, ...]:
        """Polynomials in `variables`, in the user's units."""
        with collector_paused():
            return tuple(
                self._poly(self._descending(index), exact=self._is_rational(index))
                for index in range(self._count())
            )

    @property
    def stop_reason(self) -> str:
        """Why the search ended: "border_exhausted", "max_degree", or at psi = 0 "rounding" or "ball"."""
        return (self._ended_by or "border_exhausted") if self._cut_at is None else "max_degree"

    @property
    def steps(self) -> Any:
        """What was decided for each border term, if the fit was traced."""
        raise ValueError("This ideal has no steps; fit it with vanishing_ideal(..., trace=True).")

    def evaluate(self, X: Any) -> Any:
        """The (points, generators) values. A frame's columns are matched by name; Dask input stays lazy."""
        return self._polynomials.evaluate(read_points(X, like=self._columns))

    @abstractmethod
    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        """Check the guarantees anew on the points `X`, sharing no factorization with the fit.

        With `exact`, the result is a proof about the given floats; docs/theory.md gives its size limit.
        """

    def reduce(self, poly: Any) -> sympy.Poly:
        """What division of a SymPy polynomial by the generators leaves. Its terms are in O.

        For an exact ideal this is the normal form. The generators of an approximate ideal are no Gröbner
        basis, so a multiple of one need not reduce to 0; `multiplication_matrices().commutator` says how far
        they are from being one.
        """
        names = self._columns.names
        polynomial, rational = from_poly(poly, names)
        left = self._remainder(polynomial)
        if outside := left.keys() - set(self.order_ideal):
            self._require_whole(f"The normal form of {format_term(max(outside, key=self._order.key), names)}")
        return self._poly(left, exact=self._exact and rational)

    def __contains__(self, poly: Any) -> bool:
        """Whether a SymPy polynomial is in the ideal.

        For an exact ideal, that is whether it is 0 at every point. For an approximate one, it is whether
        division by the generators leaves at most `psi` times the polynomial's size. Sizes are taken term by
        term, on the box of the scaled points.
        """
        polynomial, _ = from_poly(poly, self._columns.names)
        return not polynomial or self._contains(polynomial)

    def hilbert_function(self, degree: int) -> int:
        """The number of terms in O of at most this total degree.

        If the order compares total degrees first, this is the number of polynomials up to that degree that
        are independent on the points: exactly so for an exact ideal, and up to `psi` for an approximate one.
        """
        degree = check_integer("degree", degree, least=0)
        if self._cut_at is not None and degree > self._cut_at:
            self._require_whole(f"The Hilbert function at {degree}")
        return sum(sum(term) <= degree for term in self.order_ideal)

    def rationalize(self) -> Ideal:
        """A copy with monic generators, whose coefficients are simple fractions where they lie near enough.

        A generator moves so little that it still vanishes to `psi`. An exact ideal is returned as it is.
        """
        return self

    def border_basis(self) -> tuple[sympy.Poly, ...]:
        """One monic polynomial for each term of the full border, ascending, with its other terms in O.

        The corners have the generators. The others are derived from those, so for an approximate ideal they
        vanish only about as well, and may miss `psi`.
        """
        self._require_whole("The border basis")
        basis = []
        for term in self._quotient.forms:
            variable, parent = self._quotient.parents_inside(term)[0]
            tail = zip(self.order_ideal, (-self._matrices[variable, :, parent]).tolist(), strict=True)
            basis.append(self._poly({term: 1, **dict(tail)}, exact=self._exact))
        return tuple(basis)

    def multiplication_matrices(self) -> MultiplicationMatrices:
        """For each variable, the matrix whose column j is that variable times term j of O, written in O.

        They are SymPy matrices for an exact ideal, and commute. For an approximate ideal they are arrays,
        and the result's `commutator` says how nearly they commute.
        """
        self._require_whole("Each multiplication matrix")
        inside, names = self.order_ideal, self._columns.names
        if not self._exact:
            commutator = commutator_size(self._quotient.matrices)
            return MultiplicationMatrices(list(self._matrices.copy()), commutator, inside, names)
        from sympy import ImmutableMatrix

        return MultiplicationMatrices(list(map(ImmutableMatrix, self._matrices.tolist())), 0.0, inside, names)

    def points(self, *, exact: bool = False) -> np.ndarray:
        """The common zeros of the generators, one sorted row for each term of O.

        They come from the joint eigenvectors of the multiplication matrices. For an exact ideal they are the
        distinct points that were given: as floats, or with `exact` as fractions. For an approximate ideal
        they are the centres of the clusters. A warning says so if the generators have no such common zeros,
        as happens when the points lie along a curve.
        """
        self._require_whole("The set of points")
        if self._ended_by:
            raise ValueError(f"This ideal does not give its points. {FALSE_ENDINGS[self._ended_by]}")
        return self._points(exact)

    def eliminate(self, variables: Any) -> Ideal:
        """The polynomials of an exact ideal that are free of `variables`, which are names or symbols.

        The result is the ideal of the points without those columns. If `max_degree` cut the search, it holds
        what follows from the generators that were found, which may be of a higher degree.
        """
        raise ValueError(
            "Only an exact ideal can eliminate variables: approximate generators, taken exactly, have no "
            "common zero. Fit the other columns alone, or use exact_ideal."
        )

    def to_singular(self) -> str:
        """A Singular script that defines the ring `R` with this term order, and the ideal `I`."""
        return self._export().to_singular()

    def to_macaulay2(self) -> str:
        """A Macaulay2 script that defines the ring `R` with this term order, and the ideal `I`."""
        return self._export().to_macaulay2()

    def generalization_bound(self, delta: float = 0.05, *, held_out: Any = None) -> Bound:
        """Bound each generator's true rmse; the bounds hold together with probability 1 - delta.

        Without `held_out`, the bound is `mse + |c|_1^2 sqrt(2 ln(2 M d (d + 1) / delta) / m)` for the mean
        square of a generator with scaled coefficients c and degree d, where `M = C(n + 2d, n)`. With
        `held_out` points that had no part in the fit or in the choice of psi, it is much sharper.

        Both assume that the points are independent draws from one distribution, and that the box which holds
        it was fixed in advance. The box is [-1, 1]^n in scaled coordinates, widened to hold the points seen.
        Where the scaling or the widening came from the points, nothing is promised for tails beyond the box.
        """
        if not 0 < check_number("delta", delta) < 1:
            raise ValueError(f"delta must lie between 0 and 1, not {delta:g}.")
        if not self._rows:
            raise ValueError("This ideal was not fitted to points, so it has no generalization bound.")
        polynomials, (low, high) = self._polynomials, self._box
        if held_out is not None:
            points = read_points(held_out, like=self._columns)
            low, high = np.minimum(low, points.summary.low), np.maximum(high, points.summary.high)
        ceilings, alone = bounds.ceilings(polynomials, self.leading_terms, low, high)
        if held_out is None:
            seen, source = self.rmse, f"the {count_of(self._rows, 'fitted point')}"
            rmse = bounds.uniform_bound(polynomials, seen, ceilings, self._rows, delta)
        else:
            seen, source = measure(points, polynomials).rmse, count_of(points.summary.rows, "held-out point")
            rmse = bounds.held_out_bound(seen, ceilings, points.summary.rows, delta)
        labels = tuple(Math.of(partial(format_term, t, self._columns.names)) for t in self.leading_terms)
        return Bound(rmse, seen, rmse >= alone, float(delta), labels, source)

    def plot(self, X: Any, ax: Axes | None = None) -> Axes:
        """Draw the generators' zero sets over the points `X`, in two or three variables."""
        from polyideal._plots.zero_sets import plot_zero_sets

        labels = [self._equation(i, UNICODE, most=SHOWN_TERMS) for i in range(self._count())]
        return plot_zero_sets(self._polynomials, read_points(X, like=self._columns), labels, ax)

    def plot_staircase(self, ax: Axes | None = None, *, step: int | None = None) -> Axes:
        """Draw O, its border and the leading terms: at the end, or at one of the `steps` of a traced fit."""
        from polyideal._plots.ideals import plot_staircase

        if step is not None:
            return self.steps[step].plot_staircase(ax)
        return plot_staircase(self.order_ideal, self.leading_terms, self._columns.names, ax)

    def _report(
        self,
        vanishing: Outcome,
        smallest: Outcome,
        stored: Outcome | None,
        generators: Sequence[structure.Generator],
        points: int,
        arithmetic: str,
    ) -> Verification:
        """Add the checks that need no points to those that do, and put all into the user's names."""
        names, inside, leading = self._columns.names, self.order_ideal, self.leading_terms
        rules, is_proof = self._rules, arithmetic != "floating point"
        covered = structure.check_coverage(inside, leading, len(names), self._cut_at)
        maximality = worst([smallest, covered])
        if maximality.status == PASSED:
            maximality = replace(smallest, message=f"{smallest.message}; {covered.message}")
        outcomes = {
            "vanishing": vanishing,
            "maximality": maximality,
            "leading_terms": structure.check_leading_terms(generators, leading, inside, self._order, rules),
            "ball": structure.check_ball(generators, leading, rules.radius, exact=is_proof),
            "order_ideal": structure.check_closure(inside, len(names)),
            **({"stored_figures": stored} if stored else {}),
        }
        checks, shown = {}, []
        for name, outcome in outcomes.items():
            detail = outcome.message.format(*(format_term(term, names) for term in outcome.terms))
            witness: Any = None if outcome.status == PASSED else next(iter(outcome.terms), None)
            if witness is not None and outcome.polynomial is not None:
                polynomial: Any = outcome.polynomial
                if not self._exact:
                    polynomial = self._polynomials.scaling.to_user_units(polynomial)
                witness = self._poly(polynomial, exact=self._exact)
                text = format_polynomial(polynomial, names, key=self._order.key, most=SHOWN_TERMS)
                shown.append(f"Witness against {name.replace('_', ' ')}: {text}")
            checks[name] = Check(outcome.status, outcome.margin, detail, witness)
        setting = f"on {count_of(points, 'point')}, in {arithmetic}"
        return Verification(**checks, _setting=setting, _witnesses=tuple(shown))

    @abstractmethod
    def _generator(self, index: int) -> Mapping[Term, Fraction]:
        """The coefficients of one generator, in the user's units."""

    def _is_rational(self, index: int) -> bool:
        """Whether a generator's coefficients are meant as exact fractions."""
        return self._exact

    @abstractmethod
    def _contains(self, polynomial: dict[Term, Fraction]) -> bool: ...

    @abstractmethod
    def _points(self, exact: bool) -> np.ndarray: ...

    def _remainder(self, polynomial: Mapping[Term, Fraction]) -> dict[Term, Fraction]:
        divisor = cache(lambda lead: self._generator(self.leading_terms.index(lead)))
        return remainder(polynomial, self.leading_terms, divisor, self._order, ROUNDING * (not self._exact))

    def _require_whole(self, subject: str) -> None:
        if self._cut_at is not None:
            raise ValueError(
                f"{subject} needs terms that were not reached, as the search stopped at "
                f"max_degree={self._cut_at}; raise max_degree or leave it out."
            )

    def _poly(self, polynomial: Coefficients | Sequence[tuple[Word, Any]], *, exact: bool) -> sympy.Poly:
        poly = to_poly(polynomial, self._columns.names, exact=exact or bool(self._modulus))
        return poly.set_modulus(self._modulus) if self._modulus else poly

    def _descending(self, index: int) -> list[tuple[Word, Any]]:
        """The words and coefficients of a generator in the user's units, from its largest term down."""
        generator = self._generator(index)
        return [(to_word(t), generator[t]) for t in sorted(generator, key=self._order.key, reverse=True)]

    def _export(self) -> Export:
        generators, remarks = [], list(self._remarks())
        for index in range(self._count()):
            generator, number = self._generator(index), Fraction if self._is_rational(index) else float
            leading = generator[max(generator, key=self._order.key)]
            generators.append({term: number(value / leading) for term, value in generator.items()})
        if not self._exact:
            remarks += [f"The generators vanish only to psi = {self.psi:g}; taken exactly they may give 1."]
        return Export(generators, self._columns.names, self._order, remarks, self._modulus)

    def _count(self) -> int:
        return len(self.leading_terms)

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        terms = self._descending(index)
        monic = [(word, value / terms[0][1]) for word, value in terms]
        lead = list(terms[0][0])  # a variable is listed once for each of its powers
        digits = None if self._is_rational(index) else digits_for((1,) * len(lead), *self._box[:, lead])
        left = format_sum(monic, self._columns.names, digits=digits, notation=notation, most=most)
        return f"{left} {'=' if self._exact else notation.approximately} 0"

    def _describe(self, what: str, how: str) -> str:
        names = self._columns.names
        where = ", ".join(map(TEXT.name, names)) if len(names) < SHOWN_TERMS else f"{len(names)} variables"
        source = f" of {count_of(self._rows, 'point')}" if self._rows else ""
        return (
            f"{what}{source} in {where} ({how}): "
            f"{count_of(self._count(), 'generator')}, {count_of(len(self.order_ideal), 'term')} in O"
        )

    def _to_document(self) -> dict[str, Any]:
        search = {"cut_at_degree": self._cut_at, "points": self._rows}
        return files.dump_columns(self._columns) | self._order._to_document() | search

    def _remarks(self) -> Sequence[str]:
        if self._cut_at is not None:
            return [f"The search stopped at max_degree = {self._cut_at}."]
        return [FALSE_ENDINGS[self._ended_by]] if self._ended_by else []
