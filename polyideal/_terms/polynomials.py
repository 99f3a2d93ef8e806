"""Polynomials with float coefficients, kept in the scaled coordinates in which they were fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, raised
from polyideal._data.points import Points, chunk_rows, chunks
from polyideal._terms.term_table import TermTable, tabulate

_DENSE_SHARE = 0.15  # with more of its entries filled, a matrix is multiplied faster by BLAS


@dataclass(frozen=True, eq=False)
class Polynomials:
    """Polynomial i is the sum over t of `coefficients[i, t] * z ** exponents[t]`, for the scaled point z."""

    exponents: np.ndarray  # (terms, variables)
    coefficients: sparse.csr_array  # (polynomials, terms)
    scaling: Scaling

    @classmethod
    def of(cls, terms: Sequence[Term], coefficients: np.ndarray, scaling: Scaling) -> Self:
        """From a dense (polynomials, terms) matrix, whose zeros are not stored."""
        exponents = np.array(terms, dtype=np.int16).reshape(len(terms), len(scaling.scale))
        return cls(exponents, sparse.csr_array(np.asarray(coefficients, dtype=np.float64)), scaling)

    @classmethod
    def of_mappings(
        cls, polynomials: Sequence[Mapping[Term, Any]], scaling: Scaling, terms: Sequence[Term] = ()
    ) -> Self:
        """From each polynomial's coefficients by term, in the scaled variables. `terms` may list them."""
        terms = terms or sorted({term for each in polynomials for term in each})
        rows = [[float(each.get(term, 0)) for term in terms] for each in polynomials]
        return cls.of(terms, np.reshape(rows, (len(rows), len(terms))), scaling)

    def __len__(self) -> int:
        return self.coefficients.shape[0]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(map(tuple, self.exponents.tolist()))

    def normalized(self) -> Self:
        """Divide each polynomial by its largest coefficient but the constant, so that no square overflows."""
        matrix = self.coefficients.toarray()
        sizes = np.abs(matrix[:, self.exponents.any(axis=1)]).max(axis=1, keepdims=True)
        return self.of(self.terms, matrix / sizes, self.scaling)

    def on_columns(self, columns: Sequence[int] | np.ndarray) -> Self:
        """The same polynomials for a table of these columns alone, which must include all that they use."""
        terms, places = np.unique(self.coefficients.indices), np.asarray(columns, dtype=int)
        scaling = Scaling(self.scaling.shift[places], self.scaling.scale[places])
        return type(self)(self.exponents[np.ix_(terms, places)], self.coefficients[:, terms], scaling)

    def scaled(self, index: int) -> dict[Term, float]:
        """The non-zero coefficients of one polynomial, in the scaled variables."""
        matrix = self.coefficients
        entries = slice(matrix.indptr[index], matrix.indptr[index + 1])
        pairs = zip(matrix.indices[entries].tolist(), matrix.data[entries].tolist(), strict=True)
        return {self.terms[term]: value for term, value in pairs if value}

    def in_user_units(self, index: int) -> dict[Term, Fraction]:
        return self.scaling.to_user_units(self.scaled(index))

    def evaluate(self, points: Points) -> Any:
        """The (points, polynomials) values: an array, or a lazy Dask array for Dask points."""
        return points.map(self.values, len(self))

    def values(self, X: np.ndarray) -> np.ndarray:
        """As `evaluate`, on a real array in the user's units that needs no checking."""
        table, matrix = self._on_table
        out, rows = np.empty((len(self), len(X))), chunk_rows(len(table))
        for number, chunk in enumerate(chunks(X, rows)):
            out[:, number * rows : (number + 1) * rows] = matrix @ table.values(chunk)
        return out.T

    def sizes(self, X: np.ndarray) -> np.ndarray:
        """The summed sizes of each one's terms, to which the rounding of its value is proportional."""
        return replace(self, coefficients=abs(self.coefficients)).values(np.abs(X))

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values (points, polynomials), and gradients (..., variables) in the scaled variables."""
        both = self._with_derivatives.values(X).reshape(len(X), len(self), 1 + len(self.scaling.scale))
        return both[:, :, 0], both[:, :, 1:]

    @cached_property
    def _with_derivatives(self) -> Self:
        """Each polynomial, followed by its partial derivatives."""
        stacked = []
        for each in map(self.scaled, range(len(self))):
            stacked.append(each)
            for j in range(len(self.scaling.scale)):
                stacked.append({raised(t, j, -1): t[j] * value for t, value in each.items() if t[j]})
        return self.of_mappings(stacked, self.scaling)

    @cached_property
    def _on_table(self) -> tuple[TermTable, Any]:
        """A table of the terms in use, and the coefficients of its rows."""
        matrix = self.coefficients
        used, places = np.unique(matrix.indices, return_inverse=True)
        table, rows = tabulate(self.exponents[used].tolist(), self.scaling)
        matrix = sparse.csr_array((matrix.data, rows[places], matrix.indptr), (len(self), len(table)))
        return table, dense_if_full(matrix)


def dense_if_full(matrix: sparse.csr_array) -> Any:
    return matrix.toarray() if matrix.nnz > _DENSE_SHARE * np.prod(matrix.shape) else matrix
