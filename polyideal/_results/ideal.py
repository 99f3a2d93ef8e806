"""What approximate and exact ideals have in common."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from polyideal._algebra.division import remainder
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import ROUNDING
from polyideal._algebra.symbolic import from_poly, to_poly
from polyideal._algebra.terms import Term
from polyideal._engine.inputs import read_array
from polyideal._engine.polynomials import Polynomials
from polyideal._results.base import Result
from polyideal._results.printing import count_of, format_polynomial, format_term, text_name

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

    from polyideal._results.bound import Bound
    from polyideal._results.verification import Verification

_NAMED_VARIABLES = 6


class Ideal(Result):
    """Generators that vanish on a set of points, and the order ideal O of the terms that do not.

    `vanishing_ideal` and `exact_ideal` make one, and `load` opens a saved one. Terms are exponent tuples
    in the order of the columns.
    """

    _noun = "generator"
    _exact: ClassVar[bool]
    _order: TermOrder
    _polynomials: Polynomials
    _cut_at: int | None
    _rows: int

    @property
    @abstractmethod
    def leading_terms(self) -> tuple[Term, ...]:
        """Ascending, and aligned with `generators`."""

    @property
    @abstractmethod
    def order_ideal(self) -> tuple[Term, ...]:
        """The terms of O, ascending."""

    @property
    @abstractmethod
    def psi(self) -> float:
        """The largest rmse that counts as vanishing."""

    @property
    @abstractmethod
    def rmse(self) -> np.ndarray:
        """Of each generator, on the points that were fitted."""

    @cached_property
    def generators(self) -> tuple[sympy.Poly, ...]:
        """Polynomials in `variables`, in the user's units."""
        names = self._columns.names
        return tuple(to_poly(self._generator(i), names, exact=self._exact) for i in range(self._count()))

    @property
    def stop_reason(self) -> str:
        """ "border_exhausted", or "max_degree" if that cut the search."""
        return "border_exhausted" if self._cut_at is None else "max_degree"

    @abstractmethod
    def evaluate(self, X: Any) -> Any:
        """The (points, generators) values. A frame's columns are matched by name; Dask input stays lazy."""

    @abstractmethod
    def verify(self, X: Any, *, exact: bool = False) -> Verification:
        """Check the guarantees anew on the points `X`, sharing no factorization with the fit.

        With `exact`, the verdict is a proof about the given floats; docs/theory.md gives its size limit.
        """

    def reduce(self, poly: Any) -> sympy.Poly:
        """The normal form of a SymPy polynomial: what division by the generators leaves, with terms in O."""
        names = self._columns.names
        polynomial, rational = from_poly(poly, names)
        tolerance = 0.0 if self._exact else ROUNDING
        left = remainder(polynomial, self.leading_terms, cache(self._generator), self._order, tolerance)
        if outside := left.keys() - set(self.order_ideal):
            term = format_term(max(outside, key=self._order.key), names)
            raise ValueError(
                f"{term} has no normal form, as the search stopped at max_degree={self._cut_at}."
            )
        return to_poly(left, names, exact=self._exact and rational)

    def plot(self, X: Any, ax: Axes | None = None) -> Axes:
        """Draw the generators' zero sets over the points `X`, in two or three variables."""
        from polyideal._plots.zero_sets import plot_zero_sets

        points, _ = read_array(X, like=self._columns)
        labels = [self._equation(i, latex=False, most=6) for i in range(self._count())]
        return plot_zero_sets(self._polynomials, self._columns.names, points, labels, ax)

    def plot_staircase(self, ax: Axes | None = None) -> Axes:
        """Draw O, its border and the leading terms."""
        from polyideal._plots.staircase import plot_staircase

        return plot_staircase(self.order_ideal, self.leading_terms, self._columns.names, ax)

    @abstractmethod
    def _generator(self, index: int) -> Mapping[Term, Fraction]:
        """In the user's units."""

    @abstractmethod
    def _digits(self, index: int) -> int | None: ...

    def _count(self) -> int:
        return len(self.leading_terms)

    def _equation(self, index: int, *, latex: bool, most: int | None) -> str:
        generator, key = self._generator(index), self._order.key
        leading = generator[max(generator, key=key)] if generator else Fraction(1)
        monic = {term: value / leading for term, value in generator.items()}
        names, digits = self._columns.names, self._digits(index)
        sign = "=" if self._exact else r"\approx" if latex else "≈"
        return f"{format_polynomial(monic, names, key=key, digits=digits, latex=latex, most=most)} {sign} 0"

    def _describe(self, what: str, how: str) -> str:
        names = self._columns.names
        where = (
            ", ".join(map(text_name, names)) if len(names) <= _NAMED_VARIABLES else f"{len(names)} variables"
        )
        return (
            f"{what} of {count_of(self._rows, 'point')} in {where} ({how}): "
            f"{count_of(self._count(), 'generator')}, {count_of(len(self.order_ideal), 'term')} in O"
        )

    def _remarks(self) -> Sequence[str]:
        return [] if self._cut_at is None else [f"The search stopped at max_degree = {self._cut_at}."]
