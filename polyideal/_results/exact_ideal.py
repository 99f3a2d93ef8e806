"""The result of the Buchberger-Möller algorithm."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from flint import fmpq

from polyideal._algebra.orders import ORDERS, TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._certificates.rational import check_exactly
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._data.rationals import Point, exact_values, read_rationals, to_flint, to_fraction
from polyideal._oracles.validation import Rules
from polyideal._results import files
from polyideal._results.ideal import Ideal
from polyideal._results.verification import Verification
from polyideal._terms.polynomials import Polynomials


@dataclass(frozen=True, eq=False, repr=False)
class ExactIdeal(Ideal):
    _kind = "exact ideal"
    _exact = True
    _cut_at = None
    _rules = Rules("exact", "monic", np.inf)

    _columns: Columns
    _order: TermOrder
    _inside: tuple[Term, ...]
    _leading: tuple[Term, ...]
    _generators: tuple[dict[Term, Fraction], ...]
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
        values = [int(value.p) / int(value.q) for value in exact_values(points, self._generators).entries()]
        return np.reshape(values, (len(points), len(self._generators)))

    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        points, _ = read_rationals(X, like=self._columns)
        inside = sorted(self._inside, key=self._order.key)
        vanishing, independence = check_exactly(points, self._generators, self._leading, inside)
        return self._report(vanishing, independence, self._generators, len(points), "rational arithmetic")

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
        return Polynomials.of(terms, matrix * units, scaling)

    def _generator(self, index: int) -> dict[Term, Fraction]:
        return self._generators[index]

    def _digits(self, index: int) -> None:
        return None

    def _heading(self) -> str:
        return self._describe("Exact ideal", self._order.name)

    def _to_document(self) -> dict[str, Any]:
        return {
            **files.dump_columns(self._columns),
            **files.dump_order(self._order),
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
            files.read_order(document, variables, ORDERS),
            check_integer("points", document["points"]),
        )
        return cls(columns, order, terms(document["order_ideal"]), leading, generators, rows, corners)


# Through FLINT, as Python refuses to convert integers of more than 4,300 digits to and from text.
def _dump(value: Fraction) -> str:
    return str(to_flint(value))


def _read(text: str) -> Fraction:
    return to_fraction(fmpq(text))
