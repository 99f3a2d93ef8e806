"""The result of the Buchberger-Möller algorithm."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from flint import fmpq

from polyideal._algebra.division import remainder
from polyideal._algebra.exact import groebner
from polyideal._algebra.exact.buchberger_moller import Basis, exact_basis
from polyideal._algebra.exact.modular import check_modulus
from polyideal._algebra.exact.points import Point, Polynomial, RationalPoints, in_field, to_flint, to_fraction
from polyideal._algebra.exact.zeros import exact_zeros
from polyideal._algebra.orders import TermOrder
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
from polyideal._results.verification import Verification
from polyideal._terms.polynomials import Polynomials


@dataclass(frozen=True, eq=False, repr=False)
class ExactIdeal(Ideal):
    _kind = "exact ideal"
    _exact = True
    psi = 0.0
    _rules = Rules("exact", "monic", np.inf)

    _columns: Columns
    _order: TermOrder
    order_ideal: tuple[Term, ...]
    leading_terms: tuple[Term, ...]
    _generators: tuple[Polynomial, ...]
    _cut_at: int | None
    _rows: int
    _corners: tuple[Point, ...]  # the least and the greatest coordinates
    _modulus: int | None = None

    def evaluate(self, X: Any) -> np.ndarray:
        """The values are worked out exactly, so a zero is exactly 0. They are floats, or residues."""
        return self._read(X).values(self._generators)

    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        points = self._read(X)
        inside = sorted(self.order_ideal, key=self._order.key)
        vanishing = check_vanishing(points, self._generators, self.leading_terms)
        independence = check_independence(points, [term for term in inside if self._was_searched([term])])
        arithmetic = f"arithmetic modulo {self._modulus}" if self._modulus else "rational arithmetic"
        stored = check_count_and_box(points, self._rows, self._corners) if self._rows else None
        return self._report(vanishing, independence, stored, self._generators, len(points), arithmetic)

    def _read(self, X: Any) -> RationalPoints:
        return read_rationals(X, like=self._columns, modulus=self._modulus)[0]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ExactIdeal) and self._ring == other._ring and self <= other <= self

    def __hash__(self) -> int:
        return hash(self._ring)

    def __le__(self, other: object) -> bool:
        """Whether the other ideal contains this one."""
        return all(map(self._in_same_ring(other)._generates, self._generators))

    def __add__(self, other: object) -> Self:
        """The sum, in this ideal's term order. It vanishes on the points that the two have in common."""
        other = self._in_same_ring(other)
        if self._cut_at is None and other._cut_at is None:
            return self._of_points(set(self._zeros) & set(other._zeros))
        both = [*self._generators, *other._generators]
        return self._generated_by(groebner.groebner_basis(both, self._order, self._modulus), other)

    def __and__(self, other: object) -> Self:
        """The intersection, in this ideal's term order. It vanishes on the points of both."""
        other = self._in_same_ring(other)
        if self._cut_at is None and other._cut_at is None:
            return self._of_points({*self._zeros, *other._zeros})
        common = groebner.intersection(self._generators, other._generators, self._order, self._modulus)
        return self._generated_by(common, other)

    @property
    def _ring(self) -> str:
        return f"{f'GF({self._modulus})' if self._modulus else 'QQ'}{list(self._columns.names)}"

    def _in_same_ring(self, other: object) -> "ExactIdeal":
        if not isinstance(other, ExactIdeal):
            raise TypeError(f"Only exact ideals can be compared or combined, not a {type(other).__name__}.")
        if self._ring != other._ring:
            raise ValueError(
                f"The ideals lie in different rings, {self._ring} and {other._ring}; give both the same "
                "modulus, and the same names in the same order."
            )
        return other

    def _of_points(self, zeros: Collection[Point]) -> Self:
        """The ideal of distinct points, in this one's ring and order."""
        if not zeros:
            one = (0,) * len(self._columns.names)
            return self._with(Basis((), (one,), ({one: Fraction(1)},), None), 0, self._corners)
        points = RationalPoints.of(sorted(zeros), self._modulus)
        return self._with(exact_basis(points, self._order), len(points), points.box())

    def _generated_by(self, basis: list[Polynomial], other: "ExactIdeal") -> Self:
        """The ideal of a Gröbner basis, with O up to the degree to which both operands were searched."""
        degree = min(filter(None, (self._cut_at, other._cut_at)))
        box = RationalPoints.of([*self._corners, *other._corners]).box()
        return self._with(groebner.cut_basis(basis, self._order, degree), 0, box)

    def _with(self, basis: Basis, rows: int, corners: tuple[Point, ...]) -> Self:
        return type(self)(self._columns, self._order, *basis, rows, corners, self._modulus)

    def eliminate(self, variables: Any) -> Self:
        if len(kept := groebner.remaining_columns(variables, self._columns.names)) == len(
            self._columns.names
        ):
            return self
        order, columns = self._order._restricted(kept), self._columns.select(kept)
        corners = tuple(tuple(corner[column] for column in kept) for corner in self._corners)
        smaller = replace(self, _columns=columns, _order=order, _corners=corners)
        if self._cut_at is None:
            projected = {tuple(point[column] for column in kept) for point in self._zeros}
            return replace(smaller._of_points(projected), _rows=self._rows)
        if not (free := groebner.eliminated(self._generators, kept, order, self._modulus)):
            self._require_whole("Any relation among the other variables")
        return smaller._with(groebner.cut_basis(free, order, self._cut_at), self._rows, corners)

    def _was_searched(self, terms: Iterable[Term]) -> bool:
        return self._cut_at is None or all(sum(term) <= self._cut_at for term in terms)

    def _contains(self, polynomial: Polynomial) -> bool:
        left = self._remainder(polynomial)
        if not left or self._was_searched(left) or self._was_searched(polynomial):
            return not left
        # Past max_degree, the generators need not be a Gröbner basis of the ideal that they generate.
        if not (self._generates(left) if self._modulus else groebner.follows_from(left, self._generators)):
            self._require_whole("Whether this polynomial vanishes")
        return True

    def _remainder(self, polynomial: Mapping[Term, Fraction]) -> Polynomial:
        return in_field(super()._remainder(in_field(polynomial, self._modulus)), self._modulus)

    def _generates(self, polynomial: Polynomial) -> bool:
        """Whether the polynomial is a combination of multiples of the generators."""
        left = self._remainder(polynomial)
        if left and self._cut_at is not None:
            left = remainder(left, list(self._groebner), self._groebner.__getitem__, self._order)
        return not in_field(left, self._modulus)

    @cached_property
    def _groebner(self) -> dict[Term, Polynomial]:
        """A Gröbner basis by its leading terms, for an ideal that `max_degree` cut."""
        basis = groebner.groebner_basis(self._generators, self._order, self._modulus)
        return {max(each, key=self._order.key): each for each in basis}

    @cached_property
    def _quotient(self) -> Quotient:  # type: ignore[override]
        if not self.order_ideal:
            raise ValueError("This ideal holds 1, so it has no points, no border and no matrices.")
        generators = [{t: to_flint(c, self._modulus) for t, c in each.items()} for each in self._generators]
        return Quotient(self.order_ideal, generators, self._order, to_flint(Fraction(1), self._modulus))

    @cached_property
    def _matrices(self) -> np.ndarray:  # type: ignore[override]
        return np.frompyfunc(to_fraction, 2, 1)(self._quotient.matrices, self._modulus)

    @cached_property
    def _zeros(self) -> list[Point]:
        basis = Basis(self.order_ideal, self.leading_terms, self._generators, None)
        return exact_zeros(basis, self._order, self._modulus)

    def _points(self, exact: bool) -> np.ndarray:
        zeros = np.array(self._zeros, dtype=object).reshape(-1, len(self._columns.names))
        if self._modulus:
            return np.frompyfunc(int, 1, 1)(zeros)
        return zeros if exact else zeros.astype(np.float64)

    @cached_property
    def _box(self) -> np.ndarray:  # type: ignore[override]
        return np.array(self._corners, dtype=np.float64)

    @cached_property
    def _polynomials(self) -> Polynomials:  # type: ignore[override]
        if self._modulus:
            raise ValueError(f"An ideal modulo {self._modulus} has no real zero set to plot, and no rmse.")
        scaling = Scaling.of_box("maxabs", *self._box)
        return Polynomials.of_mappings(list(map(scaling.inverse().to_user_units, self._generators)), scaling)

    def _generator(self, index: int) -> dict[Term, Fraction]:
        return self._generators[index]

    def _heading(self) -> str:
        return self._describe(
            "Exact ideal", f"{self._order}" + f", modulo {self._modulus}" * bool(self._modulus)
        )

    def _to_document(self) -> dict[str, Any]:
        return {
            **super()._to_document(),
            "modulus": self._modulus,
            "low": list(map(_dump, self._corners[0])),
            "high": list(map(_dump, self._corners[1])),
            "order_ideal": self.order_ideal,
            "leading_terms": self.leading_terms,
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
        order = TermOrder._from_document(document, variables)
        rows = check_integer("points", document["points"], least=0)
        modulus = check_modulus(document.get("modulus"))  # since version 3
        if modulus and any(in_field(generator, modulus) != generator for generator in generators):
            raise ValueError("a stored coefficient is no residue")
        cut_at = document.get("cut_at_degree")  # version 1 has no such field
        cut_at = None if cut_at is None else check_integer("cut_at_degree", cut_at)
        inside = terms(document["order_ideal"])
        return cls(columns, order, inside, leading, generators, cut_at, rows, corners, modulus)


# FLINT converts these, since Python refuses to turn integers of over 4,300 digits into text and back.
def _dump(value: Fraction) -> str:
    return str(to_flint(value))


def _read(text: str) -> Fraction:
    return to_fraction(fmpq(text))
