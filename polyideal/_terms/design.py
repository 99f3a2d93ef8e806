"""A design: a library's values on weighted rows, and the mean products of its terms and gradients."""

from functools import cached_property
from typing import Self

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._terms.library import Library


class Design:
    """A library that holds all the terms up to its degree, evaluated on points."""

    def __init__(self, library: Library, points: np.ndarray) -> None:
        self.library, self.points = library, points
        # For each variable and each term below the top degree: the place of their product in the library,
        # and the variable's power in that product.
        self._up = np.array([orders[0].sources for orders in library.derivatives])
        self._powers = np.array([orders[0].factors for orders in library.derivatives])

    @classmethod
    def up_to(cls, degree: int, points: np.ndarray) -> Self:
        """All terms up to `degree`, on points that are already scaled."""
        return cls(Library.up_to(degree, Scaling.identity(points.shape[1])), points)

    def weighted(self, weights: np.ndarray) -> "Design":
        """With these factors on the values at each point. A point of weight 0 still counts in the means."""
        design = Design(self.library, self.points)
        design.values = self.values * weights[:, None]
        return design

    def __len__(self) -> int:
        return len(self.library)

    @cached_property
    def values(self) -> np.ndarray:
        return self.library.values(self.points)

    @cached_property
    def moments(self) -> np.ndarray:
        """`g @ moments @ g` is the mean square of g."""
        return self.values.T @ self.values / len(self.points)

    @cached_property
    def gradient_moments(self) -> np.ndarray:
        """`g @ gradient_moments @ g` is the mean square of the length of g's gradient."""
        total, lower = np.zeros_like(self.moments), self._up.shape[1]
        for up, powers in zip(self._up, self._powers, strict=True):
            total[np.ix_(up, up)] += powers * powers.T * self.moments[:lower, :lower]
        return total

    def at(self, polynomials: np.ndarray, points: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Values (points, polynomials) and gradients (..., variables), by default on the sample."""
        values = self.values if points is None else self.library.values(points)
        derivatives = (self._powers * polynomials[self._up]).transpose(1, 2, 0)
        gradients = values[:, : len(derivatives)] @ derivatives.reshape(len(derivatives), -1)
        return values @ polynomials, gradients.reshape(len(values), -1, self.library.variables)

    def noise_slopes(self, form: np.ndarray) -> np.ndarray:
        """The derivative of `noise_moments(moments, variances) @ form` in each variance, where all are 0.

        `form` is one polynomial. The result has a row for each term and a column for each variable.
        """
        lower, columns = self._up.shape[1], np.arange(self.library.variables)[:, None]
        first = np.zeros((self.library.variables, len(self)))
        first[:, :lower] = self._powers[..., 0] * form[self._up]
        slopes = (self._powers[..., 0] * first[columns, self._up]) @ self.moments[:lower] / 2
        slopes[columns, self._up] += self._powers[..., 0] * (first @ self.moments[:, :lower])
        return slopes.T
