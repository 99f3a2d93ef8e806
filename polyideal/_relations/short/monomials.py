"""Monomials of a wide table, written as the sorted positions of their factors: x2^2*x5 is (2, 2, 5)."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

Monomial = tuple[int, ...]
Powers = Mapping[int, int]  # the exponent of each column, which may be negative


def columns_of(terms: Iterable[Monomial]) -> list[int]:
    return sorted({column for term in terms for column in term})


def exponents_of(terms: Sequence[Monomial], columns: Sequence[int]) -> np.ndarray:
    """The (terms, columns) matrix of exponents."""
    return np.array([[term.count(column) for column in columns] for term in terms])


def cleared(terms: Sequence[Powers]) -> tuple[Monomial, ...]:
    """Multiply the terms by one monomial, so that they have no denominator and no common factor.

    >>> cleared([{0: 1}, {1: 1, 2: -1}]), cleared([{0: 2}, {0: 1, 1: 1}])
    (((0, 2), (1,)), ((0,), (1,)))
    """
    columns = sorted({column for term in terms for column in term})
    least = {column: min(term.get(column, 0) for term in terms) for column in columns}
    return tuple(
        tuple(column for column in columns for _ in range(term.get(column, 0) - least[column]))
        for term in terms
    )


def without_common_factor(terms: Sequence[Monomial]) -> tuple[Monomial, ...]:
    return cleared([Counter(term) for term in terms])


def evaluate(
    terms: Sequence[Monomial], columns: Sequence[int], X: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (rows, terms) values and (rows, columns, terms) derivatives. `X` holds only these columns."""
    values, derivatives = np.ones((len(X), len(terms))), np.zeros((len(X), len(columns), len(terms)))
    for index, term in enumerate(terms):
        places = [columns.index(column) for column in term]
        values[:, index] = X[:, places].prod(axis=1)
        for factor, place in enumerate(places):
            derivatives[:, place, index] += X[:, places[:factor] + places[factor + 1 :]].prod(axis=1)
    return values, derivatives
