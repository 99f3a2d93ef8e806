"""Calculus on coefficient vectors: derivatives, shifts, and what Gaussian noise does to polynomials."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from math import factorial

import numpy as np

from polyideal._algebra.terms import Term, raised


class Basis:
    """Terms that include their divisors. A polynomial is a column of coefficients, one row per term."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.terms = tuple(terms)
        self.variables, self.degree = len(self.terms[0]), max(map(sum, self.terms))

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def places(self) -> dict[Term, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @cached_property
    def _lowerings(self) -> list[list[tuple[np.ndarray, np.ndarray, np.ndarray]]]:
        """By variable and order from 1: the terms that survive the derivative, their images and factors."""
        table = []
        for variable, powers in enumerate(np.array(self.terms).T):
            sources, down = np.flatnonzero(powers), np.zeros(len(self), dtype=int)
            down[sources] = [self.places[raised(self.terms[s], variable, -1)] for s in sources]
            orders, images, factors = [], sources, np.ones((len(sources), 1))
            while (left := powers[images] > 0).any():
                sources, images, factors = sources[left], images[left], factors[left]
                factors, images = factors * powers[images, None], down[images]
                orders.append((sources, images, factors))
            table.append(orders)
        return table

    def gradient(self, polynomials: np.ndarray) -> np.ndarray:
        """The partial derivatives, of shape (variables, terms, polynomials)."""
        gradient = np.zeros((self.variables, *polynomials.shape))
        for derivative, orders in zip(gradient, self._lowerings, strict=True):
            for sources, images, factors in orders[:1]:
                derivative[images] = factors * polynomials[sources]
        return gradient

    def of_derivatives(self, values: np.ndarray, variable: int) -> np.ndarray:
        """From what a linear map gives for each term (the last axis), what it gives for their derivatives."""
        result = np.zeros_like(values)
        for sources, images, factors in self._lowerings[variable][:1]:
            result[..., sources] = factors[:, 0] * values[..., images]
        return result

    def shifted(self, polynomials: np.ndarray, shift: np.ndarray) -> np.ndarray:
        """g(z + shift), by Taylor's formula."""
        return self._exponential(polynomials, shift, 1)

    def blurred(self, polynomials: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The mean of g(z + Gaussian noise). Negative variances undo that, and give g's Hermite form."""
        return self._exponential(polynomials, variances / 2, 2)

    def noise_moments(self, moments: np.ndarray, variances: np.ndarray) -> np.ndarray:
        """The part that Gaussian noise adds to `moments`, the mean products of the terms' Hermite forms.

        Less this part, `moments` is the sum over multi-indices a of (-variances)^a / a! times the moments of
        the a-th derivatives. That is unbiased for the points without noise ("adjusted least squares").
        """
        total = np.zeros_like(moments)
        for series in self._series(-variances, 1):
            rest = moments - total
            for weight, sources, images, factors in series:
                total[np.ix_(sources, sources)] -= weight * factors * factors.T * rest[np.ix_(images, images)]
        return total

    def _exponential(self, polynomials: np.ndarray, weights: np.ndarray, order: int) -> np.ndarray:
        """Apply exp(sum over j of weights[j] (d / dz_j)^order), whose series ends."""
        result = polynomials.astype(np.float64)
        for series in self._series(weights, order):
            parts = [
                (images, weight * factors * result[sources]) for weight, sources, images, factors in series
            ]
            for images, part in parts:
                result[images] += part
        return result

    def _series(self, weights: np.ndarray, order: int) -> Iterator[list[tuple]]:
        """For each variable with a weight w: w^k / k! and the derivative of order k * `order`, for k >= 1."""
        for weight, orders in zip(weights, self._lowerings, strict=True):
            if weight:
                steps = enumerate(orders[order - 1 :: order], 1)
                yield [(weight**k / factorial(k), *lowering) for k, lowering in steps]
