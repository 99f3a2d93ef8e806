"""The result of the Buchberger-Möller algorithm."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from flint import fmpq

from polyideal._algebra.exact.buchberger_moller import Basis, exact_basis
from polyideal._algebra.exact.groebner import cut_basis, follows_from, groebner_basis
from polyideal._algebra.exact.points import Point, Polynomial, RationalPoints, to_flint, to_fraction
from polyideal._algebra.exact.zeros import rational_zeros
from polyideal._algebra.orders import TermOrder, resolve_order
from polyideal._algebra.quotient import Quotient
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._certificates.rational import check_count_and_box, check_independence, check_vanishing
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._data.rationals import read_rationals
from polyideal._oracles.validation import Rules
from polyideal._results import files
from polyideal._results.ideal import Ideal
from polyideal._results.matrices import MultiplicationMatrices
from polyideal._results.verification import Check, Verification
from polyideal._terms.polynomials import Polynomials


@dataclass(frozen=True, eq=False, repr=False)
class ExactIdeal(Ideal):
    _kind = "exact ideal"
    _exact = True
    _rules = Rules("exact", "monic", np.inf)

    _columns: Columns
    _order: TermOrder
    _inside: tuple[Term, ...]
    _leading: tuple[Term, ...]
    _generators: tuple[Polynomial, ...]
    _cut_at: int | None  # max_degree, if that stopped the search
    _rows: int
    _corners: tuple[Point, ...]  # the least and the greatest coordinates

    @property
    def leading_terms(self) -> tuple[Term, ...]:
        return self._leading

    @property
    def order_ideal(self) -> tuple[Term, ...]:
        return self._inside

    @property
    def psi(self) -> float:
        return 0.0

    @property
    def rmse(self) -> np.ndarray:
        return np.zeros(len(self._leading))

    def evaluate(self, X: Any) -> np.ndarray:
        """The values are worked out exactly and then rounded to floats, so a zero is exactly 0."""
        points, _ = read_rationals(X, like=self._columns)
        return points.values(self._generators)

    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        points, _ = read_rationals(X, like=self._columns)
        searched = sorted((term for term in self._inside if self._was_searched([term])), key=self._order.key)
        vanishing = check_vanishing(points, self._generators, self._leading)
        independence = check_independence(points, searched)
        report = self._report(vanishing, independence, self._generators, len(points), "rational arithmetic")
        stored = check_count_and_box(points, self._rows, self._corners)
        return replace(report, stored_figures=Check(stored.status, None, stored.message))

    def rationalize(self) -> Self:
        return self

    def eliminate(self, variables: Any) -> Self:
        names = self._columns.names
        one = isinstance(variables, str) or not isinstance(variables, Iterable)
        removed = set(map(str, [variables] if one else variables))
        if unknown := sorted(removed - set(names)):
            raise ValueError(f"{', '.join(unknown)} is not among the variables {', '.join(names)}.")
        kept = [column for column, name in enumerate(names) if name not in removed]
        if not kept:
            raise ValueError("At least one variable must remain; eliminate fewer.")
        if not removed:
            return self
        order, labels = self._order._restricted(kept), self._columns.labels
        if self._cut_at is None:
            projected = RationalPoints.of([[point[column] for column in kept] for point in self._zeros])
            basis = exact_basis(projected[projected.distinct_rows()], order)
        else:
            basis = cut_basis(self._consequences_in(kept, order), order, self._cut_at)
        columns = Columns.of(len(kept), [names[c] for c in kept], labels and [labels[c] for c in kept])
        corners = tuple(tuple(corner[column] for column in kept) for corner in self._corners)
        return type(self)(columns, order, *basis, self._rows, corners)

    def _consequences_in(self, kept: list[int], order: TermOrder) -> list[Polynomial]:
        """The members in the `kept` columns of a Gröbner basis in which the other columns are larger."""
        removed = [column for column in range(len(self._columns.names)) if column not in kept]
        blocks = TermOrder.block(len(removed), (order, len(kept)))
        ranking = [*removed, *(kept[column] for column in order._ranking)]
        free = [
            {tuple(term[column] for column in kept): value for term, value in polynomial.items()}
            for polynomial in groebner_basis(self._generators, resolve_order(blocks, ranking))
            if not any(term[column] for term in polynomial for column in removed)
        ]
        if not free:
            self._require_whole("Any relation among the other variables")
        return free

    def _was_searched(self, terms: Iterable[Term]) -> bool:
        return self._cut_at is None or all(sum(term) <= self._cut_at for term in terms)

    def _contains(self, polynomial: Polynomial) -> bool:
        left = self._remainder(polynomial)
        if not left or self._was_searched(left) or self._was_searched(polynomial):
            return not left
        # Past max_degree, the generators need not be a Gröbner basis of the ideal that they generate.
        if not follows_from(left, self._generators):
            self._require_whole("Whether this polynomial vanishes")
        return True

    @cached_property
    def _quotient(self) -> Quotient:
        generators = [{term: to_flint(value) for term, value in each.items()} for each in self._generators]
        return Quotient(self._inside, generators, self._order, fmpq(1))

    def _border_basis(self) -> list[Polynomial]:
        return [
            {t: to_fraction(value) for t, value in each.items()} for each in self._quotient.border_basis()
        ]

    def _multiplication_matrices(self) -> MultiplicationMatrices:
        from sympy import ImmutableMatrix, Rational

        to_sympy = np.frompyfunc(lambda value: Rational(int(value.p), int(value.q)), 1, 1)
        matrices = [ImmutableMatrix(matrix.tolist()) for matrix in to_sympy(self._quotient.matrices)]
        return MultiplicationMatrices(matrices, 0.0, self._inside, self._columns.names)

    @cached_property
    def _zeros(self) -> list[Point]:
        return rational_zeros(Basis(self._inside, self._leading, self._generators, None), self._order)

    def _points(self, exact: bool) -> np.ndarray:
        return np.array(self._zeros, dtype=object if exact else np.float64)

    @property
    def _box(self) -> np.ndarray:
        return np.array(self._corners, dtype=np.float64)

    @cached_property
    def _polynomials(self) -> Polynomials:  # type: ignore[override]
        scaling, terms = Scaling.of_box("maxabs", *self._box), [*self._inside, *self._leading]
        units = np.prod(scaling.scale ** np.array(terms), axis=1)
        matrix = np.array(
            [[float(generator.get(term, 0)) for term in terms] for generator in self._generators]
        )
        return Polynomials.of(terms, matrix.reshape(-1, len(terms)) * units, scaling)

    def _generator(self, index: int) -> dict[Term, Fraction]:
        return self._generators[index]

    def _digits(self, index: int) -> None:
        return None

    def _heading(self) -> str:
        return self._describe("Exact ideal", str(self._order))

    def _to_document(self) -> dict[str, Any]:
        return {
            **files.dump_columns(self._columns),
            **self._order._to_document(),
            "cut_at_degree": self._cut_at,
            "points": self._rows,
            "low": list(map(_dump, self._corners[0])),
            "high": list(map(_dump, self._corners[1])),
            "order_ideal": self._inside,
            "leading_terms": self._leading,
            "generators": [
                {"terms": list(generator), "coefficients": list(map(_dump, generator.values()))}
                for generator in self._generators
            ],
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns = files.read_columns(document)
        variables = len(columns.names)

        def terms(exponents: Any) -> tuple[Term, ...]:
            return tuple(map(tuple, files.read_exponents(exponents, variables).tolist()))

        generators = tuple(
            dict(zip(terms(row["terms"]), map(_read, row["coefficients"]), strict=True))
            for row in document["generators"]
        )
        leading = terms(document["leading_terms"])
        corners = tuple(tuple(map(_read, document[corner])) for corner in ("low", "high"))
        if len(leading) != len(generators) or any(len(corner) != variables for corner in corners):
            raise ValueError("its lists differ in length")
        if not all(value for generator in generators for value in generator.values()):
            raise ValueError("a stored coefficient is 0")
        order, rows = (
            TermOrder._from_document(document, variables),
            check_integer("points", document["points"]),
        )
        cut_at = document.get("cut_at_degree")  # version 1 has no such field
        cut_at = None if cut_at is None else check_integer("cut_at_degree", cut_at)
        return cls(columns, order, terms(document["order_ideal"]), leading, generators, cut_at, rows, corners)


# FLINT converts these, since Python refuses to turn integers of over 4,300 digits into text and back.
def _dump(value: Fraction) -> str:
    return str(to_flint(value))


def _read(text: str) -> Fraction:
    return to_fraction(fmpq(text))
