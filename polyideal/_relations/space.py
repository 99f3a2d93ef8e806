"""All polynomials up to a degree, as coefficient vectors, and their values on a sample of points."""

from functools import cached_property
from math import factorial, prod

import numpy as np

from polyideal._algebra.terms import monomials, raised, term_count, to_word
from polyideal._terms.basis import Basis
from polyideal._terms.term_table import term_matrix


class Space(Basis):
    """Terms ascend in grlex, so a lower degree is a shorter vector. Polynomials are columns."""

    def __init__(self, points: np.ndarray, degree: int, weights: np.ndarray | None = None) -> None:
        """`weights` multiply the values and gradients at each point."""
        super().__init__([term for d in range(degree + 1) for term in monomials(points.shape[1], d)])
        self.points, self._weights, places = points, weights, self.places
        lower = self.terms[: self._size(degree - 1)]
        # By variable and term below the top degree: the place of their product, and the power there.
        self._up = np.array([[places[raised(term, j)] for term in lower] for j in range(self.variables)])
        self._powers = np.array(lower).T[:, :, None] + 1.0

    def _size(self, degree: int) -> int:
        return term_count(self.variables, degree)

    @cached_property
    def values(self) -> np.ndarray:
        values = term_matrix(self.points, self.terms)
        return values if self._weights is None else values * self._weights[:, None]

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

    def padded(self, polynomials: np.ndarray) -> np.ndarray:
        return np.vstack([polynomials, np.zeros((len(self) - len(polynomials), polynomials.shape[1]))])

    def at(self, polynomials: np.ndarray, points: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Values (points, polynomials) and gradients (..., variables), by default on the sample."""
        values = self.values if points is None else term_matrix(points, self.terms)
        derivatives = (self._powers * polynomials[self._up]).transpose(1, 2, 0)
        gradients = values[:, : len(derivatives)] @ derivatives.reshape(len(derivatives), -1)
        return values @ polynomials, gradients.reshape(len(values), -1, self.variables)

    def _multiples(self, polynomials: np.ndarray) -> np.ndarray:
        """Shorter polynomials times every term that keeps them in this space."""
        factors = self.terms[: self._size(self.degree - sum(self.terms[len(polynomials) - 1]))]
        result = np.zeros((len(self), len(factors), polynomials.shape[1]))
        for number, factor in enumerate(factors):
            places = np.arange(len(polynomials))
            for variable in to_word(factor):
                places = self._up[variable, places]
            result[places, number] = polynomials
        return result.reshape(len(self), -1)

    def ideal_part(self, relations: list[np.ndarray], error: float) -> tuple[np.ndarray, np.ndarray]:
        """Bases of the multiples of `relations`, which are known to `error`, and of a complement."""
        if not relations:
            return np.zeros((len(self), 0)), np.eye(len(self))
        # In Bombieri's norm a product is about as long as its factors, so only a syzygy is nearly zero.
        weights = np.sqrt([[float(prod(map(factorial, (*t, self.degree - sum(t)))))] for t in self.terms])
        products = weights * np.hstack([self._multiples(np.linalg.qr(block)[0]) for block in relations])
        products /= np.linalg.norm(products, axis=0)
        squares, vectors = np.linalg.eigh(products @ products.T)
        inside = squares > np.clip(2 * error, 1e-6, 0.1) ** 2
        return vectors[:, inside] / weights, vectors[:, ~inside] / weights

    def noise_products(self, polynomials: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """`noise_moments(moments, variances) @ polynomials` to second order, with no matrix formed."""
        lower, lowest = self._size(self.degree - 1), self._size(self.degree - 2)
        first = np.hstack(list(self._powers * polynomials[self._up]))
        inner = self.moments[:lower, :lower] @ first
        for up, powers, variance in zip(
            self._up[:, :lowest], self._powers[:, :lowest], variances, strict=True
        ):
            inner[up] -= variance / 2 * powers * (self.moments[:lowest, :lowest] @ (powers * first[up]))
        total = np.zeros_like(polynomials)
        for variable, part in enumerate(np.split(inner, self.variables, axis=1)):
            total[self._up[variable]] += variances[variable] * self._powers[variable] * part
        return total

    def noise_slopes(self, form: np.ndarray) -> np.ndarray:
        """To first order, what each column's noise variance adds to the products of the terms with `form`."""
        lower, columns = self._up.shape[1], np.arange(self.variables)[:, None]
        first = np.zeros((self.variables, len(self)))
        first[:, :lower] = self._powers[..., 0] * form[self._up]
        slopes = (self._powers[..., 0] * first[columns, self._up]) @ self.moments[:lower] / 2
        slopes[columns, self._up] += self._powers[..., 0] * (first @ self.moments[:, :lower])
        return slopes.T
