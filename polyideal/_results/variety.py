"""The laws as the equations of a variety: its points and components, and the algebra of its ideal."""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import combinations
from typing import Any, Self

import numpy as np

from polyideal._algebra.border import standard_terms
from polyideal._algebra.exact.groebner import eliminated, groebner_basis, remaining_columns
from polyideal._algebra.exact.points import Polynomial
from polyideal._algebra.export import Export
from polyideal._algebra.notation import TEXT, UNICODE
from polyideal._algebra.orders import resolve_order
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import term_count
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._evidence.conventions import FIT_ERROR
from polyideal._evidence.ideal_membership import hilbert_function, minimal_generators
from polyideal._fitting.projection import nearest_points
from polyideal._results.fitted import FittedPolynomial
from polyideal._results.law import Law
from polyideal._results.law_set import LawSet
from polyideal._results.report import SHOWN_TERMS
from polyideal._terms.library import MAX_TERMS, Library, check_library

_MOST_POINTS = 1_000_000  # of a sample, and terms that the Hilbert function of an exact ideal counts
_BATCH, _EMPTY_BATCHES = 200, 10  # sampling gives up if so many batches of starts yield no point


@dataclass(frozen=True, eq=False, repr=False)
class Variety(LawSet):
    """The set on which all the polynomial laws hold."""

    _components: tuple[Self, ...] = field(default=(), kw_only=True)  # none if the rows showed only one
    _homogeneous: bool = field(default=False, kw_only=True)  # whether the rows are projective points

    def components(self) -> tuple[Self, ...]:
        """One result for each component on which rows lie, the largest dimension first.

        Each was fitted to the rows on it, so its laws count those, and its `check` tells which they are. A
        set that the rows do not show to be a union is its own only component.
        """
        return self._components or (self,)

    def sample(self, n: int, seed: int = 0) -> np.ndarray:
        """An (n, columns) array of points on which the laws hold, within the box of the fitted rows.

        They are uniform points of the box that were moved to the set, so they are not uniform on it. The
        components get equally many.
        """
        if check_integer("n", n, least=0) > _MOST_POINTS:
            raise ValueError(f"n must be at most {_MOST_POINTS:,}, not {n:,}.")
        self._warn_of_rules("sample")
        rng, parts = np.random.default_rng(check_integer("seed", seed, least=0)), self.components()
        points = np.vstack([part._drawn(-(-n // len(parts)), rng) for part in parts])
        if len(points) < n:
            raise ValueError("Hardly any point of the box can be moved onto all the laws; use project(X).")
        return rng.permutation(points)[:n]

    def hilbert_function(self, degree: int) -> int:
        """How many polynomials of at most this degree are independent modulo the laws.

        For projective points, how many homogeneous ones of exactly this degree are.
        """
        degree = check_integer("degree", degree, least=0)
        self._warn_of_rules("hilbert_function")
        below = self._independent_up_to(degree - 1) if self._homogeneous and degree else 0
        return self._independent_up_to(degree) - below

    def eliminate(self, variables: Any) -> Self:
        """The laws that follow for the other columns. `variables` are names or symbols.

        It takes a Gröbner basis, so every coefficient must be a fraction, or round to one.
        """
        kept = remaining_columns(variables, self._columns.names)
        if (rational := self._rational_laws()) is None:
            raise ValueError(
                "Only laws whose coefficients are simple fractions can eliminate variables; call "
                "find_relations on the other columns alone."
            )
        self._warn_of_rules("eliminate")
        basis = eliminated(rational, kept, resolve_order("grevlex", range(len(kept))))
        columns, places = self._columns.select(kept), minimal_generators(basis, lambda place: True)
        smaller = replace(
            self,
            laws=tuple(self._consequence(basis[place], kept, columns) for place in places),
            dimension=_dimension(basis, len(kept)) - self._homogeneous,
            _columns=columns,
            _box=self._box[:, kept],
            _bulk=self._bulk[:, kept],
            _last_digits=self._last_digits[kept],
            _components=(),
        )
        return smaller._on_columns(kept)

    def to_singular(self) -> str:
        """A Singular script that defines the ring `R` and the ideal `I`, with the coefficients as printed."""
        self._warn_of_rules("to_singular")
        return self._export().to_singular()

    def to_macaulay2(self) -> str:
        """The same for Macaulay2."""
        self._warn_of_rules("to_macaulay2")
        return self._export().to_macaulay2()

    def plot(self, X: Any, ax: Any = None) -> Any:
        """Draw the laws with the rows of `X`, and return the axes.

        In two or three columns, this draws the zero sets over the points, or the points of each component in
        a colour of its own. Otherwise it draws the first four laws as `law.plot` does, and returns an array
        with a row of axes for each.
        """
        from polyideal._plots.zero_sets import DIMENSIONS, drawn_columns, drawn_rows, plot_components

        shown = drawn_columns(self._polynomials) if self._components else []
        if len(shown) not in DIMENSIONS:
            return super().plot(X, ax)
        rows = drawn_rows(self._points(X))
        members = {
            ", ".join(law._text(UNICODE, SHOWN_TERMS) for law in part.laws): part._holds(rows)
            for part in self._components
        }
        return plot_components(rows[:, shown], members, [self._columns.names[p] for p in shown], ax)

    def _warn_of_rules(self, method: str) -> None:
        for law in self.laws[len(self._generators) :]:
            text = law._text(TEXT, SHOWN_TERMS)
            warnings.warn(f"Skipped {text}: {method} uses polynomial laws alone.", stacklevel=3)

    def _on_columns(self, kept: list[int]) -> Self:
        """The result with whatever else it knows of each column cut down to those that are `kept`."""
        raise NotImplementedError

    def _at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, laws) values, and the (rows, laws, columns) gradients."""
        values = np.zeros((len(X), len(self._generators)))
        gradients = np.zeros((*values.shape, X.shape[1]))
        for number, law in enumerate(self._generators):
            values[:, number], gradients[:, number, law._positions] = law._equation.at(X[:, law._positions])
        return values, gradients

    def _holds(self, X: np.ndarray) -> np.ndarray:
        """For each row, whether it obeys all the laws, with leeway for the rounding of a projection."""
        holds, sizes = np.ones(len(X), dtype=bool), np.abs(self._box).max(axis=0)
        for law in self._generators:
            cells = X[:, law._positions]
            values, gradients = law._equation.at(cells)
            limits = law._equation.error.tolerances(cells, gradients)
            holds &= np.abs(values) <= limits + FIT_ERROR * np.abs(gradients) @ sizes[law._positions]
        return holds

    def _drawn(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """So many points of the set within the box, or fewer if they are too hard to find."""
        (low, high), found, empty = self._box, np.empty((0, len(self._columns.names))), 0
        widths = high - low
        while len(found) < count and empty < _EMPTY_BATCHES:
            points = rng.uniform(low, high, (_BATCH, len(low)))
            if self._generators:
                points, converged = nearest_points(self._at, points, widths, widths, self._codimension)
                is_inside = np.abs(points - points.clip(low, high)) <= FIT_ERROR * widths
                points = points[converged & is_inside.all(axis=1) & self._holds(points)].clip(low, high)
            found, empty = np.vstack([found, points]), 0 if len(points) else empty + 1
        return found[:count]

    @property
    def _codimension(self) -> int:
        return super()._codimension - self._homogeneous

    def _rational_laws(self) -> list[Polynomial] | None:
        rounded = [law._rounded for law in self._generators]
        if any(None in each.rationals for each in rounded):
            return None
        return [{term: Fraction(value) for term, value in each.coefficients.items()} for each in rounded]

    def _independent_up_to(self, degree: int) -> int:
        width = len(self._columns.names)
        if not self._generators:
            return term_count(width, degree)
        if (rational := self._rational_laws()) is not None and term_count(width, degree) <= _MOST_POINTS:
            order = resolve_order("grevlex", range(width))
            return len(
                standard_terms(map(order.leading_term, groebner_basis(rational, order)), width, degree)
            )
        check_library(width, degree)
        # Exact laws may generate a polynomial by way of a higher degree. Noisy ones were sought in each.
        is_noisy = any(law._error.is_noisy for law in self._generators)
        top = degree + sum(term_count(width, degree + more) <= MAX_TERMS and not is_noisy for more in (1, 2))
        library, widths = Library.up_to(max(top, 1), Scaling.identity(width)), np.ptp(self._box, axis=0) / 2
        scaling = Scaling(self._box.mean(axis=0), np.where(widths > 0, widths, 1))
        laws = (law._fitted.coefficients for law in self._generators if law._degree <= library.degree)
        vectors = [library.coefficients(scaling.inverse().to_user_units(law)) for law in laws]
        error = max(np.max(law._error.additive / scaling.scale) for law in self._generators)
        return hilbert_function(library, [each / np.abs(each).max() for each in vectors], degree, error)

    def _consequence(self, polynomial: Polynomial, kept: list[int], columns: Columns) -> Law:
        """A law in the `kept` columns that follows from the laws. It inherits their errors and doubts."""
        scale = np.abs(self._box).max(axis=0)[kept]
        scale[scale == 0] = 1
        errors = self._generators[0]._error.loosest(law._error for law in self._generators).select(kept)
        return Law(
            FittedPolynomial.of_fractions(polynomial, scale),
            Scaling(0 * scale, scale),
            columns,
            errors,
            doubts=tuple(dict.fromkeys(doubt for law in self._generators for doubt in law.doubts)),
            rows=min(law.rows for law in self._generators),
            share=min(law.share for law in self._generators),
            _distance=max(law._distance for law in self._generators),
        )

    def _export(self) -> Export:
        generators = [law._rounded.coefficients for law in self._generators]
        warning = "Some coefficients are estimates; taken exactly, the generators may give 1."
        names, remarks = self._columns.names, [warning] * (self._rational_laws() is None)
        return Export(generators, names, resolve_order("grevlex", range(len(names))), remarks)


def _dimension(basis: list[Polynomial], variables: int) -> int:
    """The most variables of which no leading term of a Gröbner basis in grevlex consists alone."""
    key = resolve_order("grevlex", range(variables)).key
    supports = [set(np.flatnonzero(max(each, key=key))) for each in basis]
    used = sorted(set().union(*supports))
    cuts = (cut for size in range(len(used) + 1) for cut in combinations(used, size))
    return variables - next((len(cut) for cut in cuts if all(each & {*cut} for each in supports)), variables)
