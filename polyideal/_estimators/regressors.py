"""Polynomial regression by conditional gradients, as scikit-learn estimators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from polyideal._algebra.symbolic import to_poly
from polyideal._checks import check_integer, check_number
from polyideal._data.columns import Columns
from polyideal._estimators.cgied import fit_cgied
from polyideal._estimators.cgl import ValidatedPolynomial, fit_cgl
from polyideal._estimators.training_data import start_fit, validated
from polyideal._terms.library import check_library

if TYPE_CHECKING:
    import sympy


class CGLRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Minimize `rmse(y - f(X))` over polynomials `f` with coefficients in an L1 ball, by Frank-Wolfe.

    Where a few terms, refitted without the ball, do as well on held-out points, they are the answer.

    Args:
        degree: The highest degree of a term. None chooses it, up to 6, by five-fold validation.
        radius: Of the ball, for a standardized target and standardized terms of the centred columns, where
            each degree past 1 doubles a term's weight. None chooses it by validation. With a radius, terms
            are never refitted.

    Attributes:
        polynomial_: The `sympy.Poly` that `predict` evaluates, in the user's units.
        degree_: Its degree.
        radius_: The radius of the ball, or None if the terms were refitted.

    If `y` has two dimensions, each attribute is a tuple with one entry per target.
    """

    def __init__(self, *, degree: int | None = None, radius: float | None = None) -> None:
        self.degree = degree
        self.radius = radius

    def fit(self, X: Any, y: Any) -> Self:
        """Fit `X` of shape (m, n) to `y` of shape (m,) or (m, targets)."""
        start_fit(self, y)
        degree = None if self.degree is None else check_integer("degree", self.degree)
        radius = None if self.radius is None else check_number("radius", self.radius, positive=True)
        X, y = validated(self, X, y, y_numeric=True, multi_output=True, ensure_min_samples=2)
        check_library(X.shape[1], degree or 1)
        self._names = Columns.of(X.shape[1], getattr(self, "feature_names_in_", None)).names
        self._flat = y.ndim == 1
        fits = self._fit_targets(X, np.asarray(y, dtype=np.float64).reshape(len(X), -1), degree, radius)
        self._polynomials = [fit.polynomial for fit in fits]
        self.degree_ = self._per_target([fit.degree for fit in fits])
        self.radius_ = self._per_target([fit.radius for fit in fits])
        return self

    def _fit_targets(
        self, X: np.ndarray, Y: np.ndarray, degree: int | None, radius: float | None
    ) -> list[ValidatedPolynomial]:
        return [fit_cgl(X, y, degree, radius) for y in Y.T]

    def predict(self, X: Any) -> np.ndarray:
        """The values of `polynomial_`, of shape (m,) or (m, targets) as `y` was."""
        check_is_fitted(self, "degree_")
        X = validated(self, X, reset=False)
        values = np.hstack([polynomial.values(X) for polynomial in self._polynomials])
        return values[:, 0] if self._flat else values

    @property
    def polynomial_(self) -> sympy.Poly | tuple[sympy.Poly, ...]:
        check_is_fitted(self, "degree_")
        return self._per_target([to_poly(each.in_user_units(0), self._names) for each in self._polynomials])

    def _per_target(self, values: list[Any]) -> Any:
        return values[0] if self._flat else tuple(values)


class CGIEDRegressor(CGLRegressor):
    """CGAVI on the columns, then `CGLRegressor` on the terms of O alone, so dependent terms never compete.

    Where columns are linearly dependent, the later ones are expressed by the earlier ones.

    Args:
        degree, radius: As for `CGLRegressor`.
        psi: The largest rmse, on standardized columns, at which a relation holds. None takes 0.03, unless
            the held-out error is lower with exact relations alone.

    Attributes:
        polynomial_, degree_, radius_: As for `CGLRegressor`.
        invariants_: The relations among the columns, as a tuple of `sympy.Poly` that are about zero.
    """

    def __init__(
        self, *, degree: int | None = None, radius: float | None = None, psi: float | None = None
    ) -> None:
        super().__init__(degree=degree, radius=radius)
        self.psi = psi

    def _fit_targets(
        self, X: np.ndarray, Y: np.ndarray, degree: int | None, radius: float | None
    ) -> list[ValidatedPolynomial]:
        psi = None if self.psi is None else check_number("psi", self.psi)
        fits, self._invariants = fit_cgied(X, Y, degree, radius, psi)
        return fits

    @property
    def invariants_(self) -> tuple[sympy.Poly, ...]:
        check_is_fitted(self, "degree_")
        return tuple(
            to_poly(self._invariants.in_user_units(i), self._names) for i in range(len(self._invariants))
        )
