"""A library of terms, and the calculus on its coefficient vectors: derivatives, shifts and Gaussian noise."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from math import factorial
from typing import Any, NamedTuple, Self

import numpy as np

from polyideal._algebra.border import standard_terms, with_divisors
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, from_word, raised, term_count, to_word
from polyideal._data.columns import Columns
from polyideal._data.points import ArrayPoints
from polyideal._terms.passes import triangular_factor
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import TermTable, tabulate

MAX_TERMS = 2000


def check_library(variables: int, degree: int) -> None:
    if (size := term_count(variables, degree)) > MAX_TERMS:
        way_out = "lower the degree" if degree > 1 else "use fewer columns"
        raise ValueError(
            f"{variables} variables have {size:,} terms up to degree {degree}, and the limit is "
            f"{MAX_TERMS:,}; {way_out}."
        )


class Derivative(NamedTuple):
    """A partial derivative turns the term at `sources[i]` into `factors[i]` times that at `images[i]`."""

    sources: np.ndarray
    images: np.ndarray
    factors: np.ndarray  # of shape (sources, 1), so that it multiplies rows of coefficients


class Library:
    """A list of terms that holds every divisor of each of them.

    The terms ascend in grlex, so a term keeps its place as the degree grows. A polynomial is a column of
    coefficients, with one row per term. The package's docstring defines centred and plain terms.
    """

    def __init__(self, terms: Sequence[Term], scaling: Scaling) -> None:
        self.terms, self.scaling = tuple(terms), scaling
        self.variables, self.degree = len(self.terms[0]), max(map(sum, self.terms))

    def __len__(self) -> int:
        return len(self.terms)

    @classmethod
    def with_divisors(cls, terms: Iterable[Term], scaling: Scaling) -> Self:
        """The smallest library that holds `terms`."""
        found = with_divisors([(0,) * len(scaling.scale), *terms])
        return cls(sorted(found, key=lambda term: (sum(term), term)), scaling)

    @classmethod
    def up_to(cls, degree: int, scaling: Scaling, leading: Collection[Term] = ()) -> Self:
        """All the terms up to `degree` that none of `leading` divides.

        If `leading` holds the leading terms of an ideal, these are the terms of its order ideal O.
        """
        return cls(standard_terms(leading, len(scaling.scale), degree), scaling)

    @classmethod
    def growing(cls, scaling: Scaling, leading: Collection[Term] = ()) -> Iterator[Self]:
        """The libraries of degree 1, 2, ..., for as long as they grow and stay within `MAX_TERMS`."""
        free = len(scaling.scale) - sum(sum(term) == 1 for term in leading)
        for degree in count(1):
            if degree > 1 and term_count(free, degree) > MAX_TERMS:
                return
            library = cls.up_to(degree, scaling, leading)
            if degree > 1 and library.degree < degree:
                return
            yield library

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.array([sum(term) for term in self.terms])

    def standard(self, leading: Collection[Term]) -> np.ndarray:
        """The places of the standard terms of an ideal: those that none of its `leading` terms divides."""
        return np.array([self.places[term] for term in self.up_to(self.degree, self.scaling, leading).terms])

    @property
    def plain_scaling(self) -> Scaling:
        return Scaling(np.zeros_like(self.scaling.shift), self.scaling.scale)

    def values(self, X: np.ndarray) -> np.ndarray:
        """The (points, terms) matrix of the centred terms."""
        return self._table.numpy_values(X).T

    @cached_property
    def _table(self) -> TermTable:
        return tabulate(self.terms, self.scaling)[0]  # divisors come first, so its rows are the terms

    def factor(self, X: np.ndarray, Y: np.ndarray) -> np.ndarray:
        """The QR factor R of the centred terms with `Y` beside them, in one pass over the points."""
        variables, targets = X.shape[1], Y.shape[1]
        terms = [term + (0,) * targets for term in self.terms]
        terms += [from_word((variables + k,), variables + targets) for k in range(targets)]
        shift, scale = self.scaling.shift, self.scaling.scale
        table, _ = tabulate(terms, Scaling(np.r_[shift, np.zeros(targets)], np.r_[scale, np.ones(targets)]))
        points = ArrayPoints(np.hstack([X, Y]), Columns.of(variables + targets, None))
        return triangular_factor(points, table).T[: len(X)] * np.sqrt(len(X))

    def with_gradient(self, coefficients: np.ndarray, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values of a polynomial in plain terms, and its gradient in the scaled variables."""
        values, gradients = Polynomials.of(self.terms, coefficients[None], self.plain_scaling).at(X)
        return values[:, 0], gradients[:, 0]

    @cached_property
    def plain(self) -> np.ndarray:
        """Column t holds the centred coefficients of plain term t, by Taylor's formula."""
        return self.shifted(np.eye(len(self)), self.scaling.shift / self.scaling.scale)

    def hermite(self, noise: np.ndarray) -> np.ndarray:
        """Column t holds the Hermite form of centred term t, for `noise` in units of the scales."""
        return self.blurred(np.eye(len(self)), -(noise**2))

    def costs(self, samples: int) -> np.ndarray:
        """The chi-square that each term must gain, so that a false one enters about once in `samples` fits.

        This is Bonferroni's bound over the terms of the same or lower degree. Each degree past 2 costs 2
        more. On data far from the origin a power of x is nearly proportional to the next one, and the lower
        power should then win.
        """
        rivals = np.searchsorted(self.degrees, self.degrees, side="right")
        return 2 * (np.log(samples * rivals) + np.maximum(self.degrees - 2, 0))

    @cached_property
    def places(self) -> dict[Term, int]:
        return {term: place for place, term in enumerate(self.terms)}

    @cached_property
    def derivatives(self) -> list[list[Derivative]]:
        """For each variable, its derivatives of order 1, 2, ..., as far as any term survives them."""
        table = []
        for variable, powers in enumerate(np.array(self.terms).T):
            sources, down = np.flatnonzero(powers), np.zeros(len(self), dtype=int)
            down[sources] = [self.places[raised(self.terms[s], variable, -1)] for s in sources]
            orders, images, factors = [], sources, np.ones((len(sources), 1))
            while (left := powers[images] > 0).any():
                sources, images, factors = sources[left], images[left], factors[left]
                factors, images = factors * powers[images, None], down[images]
                orders.append(Derivative(sources, images, factors))
            table.append(orders)
        return table

    def coefficients(self, polynomial: Mapping[Term, Any]) -> np.ndarray:
        """Those of all the terms up to the polynomial's own degree."""
        vector = np.zeros(np.count_nonzero(self.degrees <= max(map(sum, polynomial))))
        vector[[self.places[term] for term in polynomial]] = list(polynomial.values())
        return vector

    def multiples(self, polynomials: np.ndarray) -> np.ndarray:
        """The products of polynomials of a lower degree with each term, in a library of all the terms."""
        factors = self.terms[: np.sum(self.degrees <= self.degree - self.degrees[len(polynomials) - 1])]
        result = np.zeros((len(self), len(factors), polynomials.shape[1]))
        for number, factor in enumerate(factors):
            places = np.arange(len(polynomials))
            for variable in to_word(factor):
                places = self.derivatives[variable][0].sources[places]
            result[places, number] = polynomials
        return result.reshape(len(self), -1)

    def of_derivatives(self, values: np.ndarray, variable: int) -> np.ndarray:
        """From the values of the terms, along the last axis, to those of their derivatives in `variable`.

        The values may be those of any linear map on polynomials, such as an integral over a window.
        """
        result = np.zeros_like(values)
        for sources, images, factors in self.derivatives[variable][:1]:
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
        """The Taylor series of exp(w (d / dz)^order) without its first term, for each variable z.

        Term k is the factor w^k / k!, followed by the fields of the `Derivative` of order k * `order`. A
        variable whose weight w is 0 is skipped.
        """
        for weight, orders in zip(weights, self.derivatives, strict=True):
            if weight:
                steps = enumerate(orders[order - 1 :: order], 1)
                yield [(weight**k / factorial(k), *derivative) for k, derivative in steps]
