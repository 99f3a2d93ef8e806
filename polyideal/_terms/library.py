"""The candidate terms of a regression, and the linear maps between their forms."""

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Self

import numpy as np

from polyideal._algebra.border import successors
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, Word, from_word, term_count, to_word
from polyideal._data.columns import Columns
from polyideal._data.points import ArrayPoints
from polyideal._terms.basis import Basis
from polyideal._terms.passes import triangular_factor
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import tabulate, term_matrix

MAX_TERMS = 2000


def check_library(variables: int, degree: int) -> None:
    if (size := term_count(variables, degree)) > MAX_TERMS:
        way_out = "lower the degree" if degree > 1 else "use fewer columns"
        raise ValueError(
            f"{variables} variables have {size:,} terms up to degree {degree}, and the limit is "
            f"{MAX_TERMS:,}; {way_out}."
        )


def standardizing(X: np.ndarray) -> Scaling:
    """Mean 0 and deviation 1. A constant column becomes exactly 0."""
    size = np.maximum(np.abs(X).max(axis=0), np.finfo(float).tiny)  # so that no square overflows
    varies = np.ptp(X, axis=0) > 0
    mean, deviation = (X / size).mean(axis=0) * size, (X / size).std(axis=0) * size
    return Scaling(np.where(varies, mean, X[0]), np.where(varies, deviation, np.where(X[0], size, 1.0)))


class Library(Basis):
    """All terms up to a degree, ascending, so that a term keeps its number as the degree grows.

    Numbers are computed on *centred* terms, the monomials of (x - shift) / scale, which are well
    conditioned. An equation is sparse in *plain* terms, the monomials of x / scale.
    """

    def __init__(self, terms: Sequence[Term], scaling: Scaling) -> None:
        super().__init__(terms)
        self.scaling = scaling

    @classmethod
    def up_to(cls, degree: int, scaling: Scaling, leading: Collection[Term] = ()) -> Self:
        """Without the multiples of `leading`, which leaves the order ideal O of an ideal."""
        variables = len(scaling.scale)
        excluded = set(map(to_word, leading))
        layers: list[list[Word]] = [[()]]
        for _ in range(degree):
            layers.append(sorted(set(successors(layers[-1], variables)) - excluded, reverse=True))
        terms = (from_word(word, variables) for layer in layers for word in layer)
        return cls(tuple(terms), scaling)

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
        """The numbers of the terms that none of `leading` divides."""
        return np.array([self.places[term] for term in self.up_to(self.degree, self.scaling, leading).terms])

    @property
    def plain_scaling(self) -> Scaling:
        return Scaling(np.zeros_like(self.scaling.shift), self.scaling.scale)

    def values(self, X: np.ndarray) -> np.ndarray:
        """The (points, terms) matrix of the centred terms."""
        return term_matrix(X, self.terms, self.scaling)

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
        rows = np.vstack([coefficients, self.gradient(coefficients[:, None])[:, :, 0]])
        values = Polynomials.of(self.terms, rows, self.plain_scaling).values(X)
        return values[:, 0], values[:, 1:]

    @cached_property
    def plain(self) -> np.ndarray:
        """Column t holds the centred coefficients of plain term t, by Taylor's formula."""
        return self.shifted(np.eye(len(self)), self.scaling.shift / self.scaling.scale)

    def hermite(self, noise: np.ndarray) -> np.ndarray:
        """Column t holds the unbiased form of centred term t. `noise` is in scaled units."""
        return self.blurred(np.eye(len(self)), -(noise**2))

    def costs(self, samples: int) -> np.ndarray:
        """The chi-square that each term must gain, so that a false one enters about once in `samples` fits.

        This is Bonferroni's bound over the terms of the same or lower degree. Each degree past 2 is also
        taken to be e times less likely than the last, as far from the origin x^2 can pass for x.
        """
        rivals = np.searchsorted(self.degrees, self.degrees, side="right")
        return 2 * (np.log(samples * rivals) + np.maximum(self.degrees - 2, 0))
