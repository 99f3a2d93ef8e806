"""Polynomials with float coefficients, kept in the scaled coordinates in which they were fitted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._data.points import Points, chunk_rows, chunks
from polyideal._terms.term_table import TermTable, tabulate

_DENSE_SHARE = 0.2  # a term in more than this share of the polynomials is cheaper in a BLAS product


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

    def __len__(self) -> int:
        return self.coefficients.shape[0]

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        return tuple(map(tuple, self.exponents.tolist()))

    def normalized(self) -> Self:
        """Divide each polynomial by its largest coefficient but the constant, so that no square overflows."""
        sizes = abs(self.coefficients[:, self.exponents.any(axis=1)]).max(axis=1).toarray().ravel()
        matrix = self.coefficients.copy()
        matrix.data /= np.repeat(sizes, np.diff(matrix.indptr))
        return replace(self, coefficients=matrix)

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
        table, common, dense, rare = self._plan
        out = np.zeros((len(self), len(X)))
        rows = chunk_rows(len(table))
        for number, chunk in enumerate(chunks(X, rows)):
            values, first = table.values(chunk), number * rows
            if len(common):
                np.matmul(dense, values[common], out=out[:, first : first + rows])
            if table.is_short:
                out[:, first : first + rows] += rare @ values
            else:
                from polyideal._terms.kernels import add_sparse

                add_sparse(rare.indptr, rare.indices, rare.data, values, out, first)
        return out.T

    @cached_property
    def _plan(self) -> tuple[TermTable, np.ndarray, np.ndarray, sparse.csr_array]:
        """How `values` evaluates the polynomials.

        The parts are the table of the terms in use, the rows of that table that many polynomials share, the
        dense coefficients of those, and the coefficients of the other terms as a compressed-row matrix.
        """
        uses = np.bincount(self.coefficients.indices, minlength=len(self.exponents))
        used = np.flatnonzero(uses)
        table, rows = tabulate(self.exponents[used].tolist(), self.scaling)
        common = uses[used] > max(4, _DENSE_SHARE * len(self))
        common &= common.sum() > 2  # BLAS is slow on so thin a product
        rest = self.coefficients[:, used[~common]]
        rare = sparse.csr_array(
            (rest.data, rows[~common][rest.indices], rest.indptr), (len(self), len(table))
        )
        return table, rows[common], self.coefficients[:, used[common]].toarray(), rare
