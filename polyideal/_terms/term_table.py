"""Evaluate many terms with one multiplication each, by building every term from an earlier one."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, Word, to_word

_SHORT = 12  # terms up to which NumPy is nearly as fast as a compiled loop, which takes a second to compile


@dataclass(frozen=True, eq=False)
class TermTable:
    """Term t is the earlier term `parents[t]` times column `variables[t]`. Term 0 is the constant."""

    parents: np.ndarray
    variables: np.ndarray
    scaling: Scaling

    def __len__(self) -> int:
        return len(self.parents)

    @property
    def is_short(self) -> bool:
        return len(self) <= _SHORT

    def values(self, chunk: np.ndarray) -> np.ndarray:
        """One row per term, and one column per point of a float chunk in the user's units."""
        shift, scale = self.scaling.shift, self.scaling.scale
        if not self.is_short:
            from polyideal._terms.kernels import term_values

            return term_values(chunk, shift, scale, self.parents, self.variables)
        values = np.ones((len(self), len(chunk)))
        with np.errstate(all="ignore"):
            scaled = np.subtract(chunk.T, shift[:, None], order="C") / scale[:, None]
            for term in range(1, len(self)):
                np.multiply(values[self.parents[term]], scaled[self.variables[term]], out=values[term])
        return values

    def matrix(self, X: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The (points, terms) matrix of the terms at these `rows` of the table."""
        values = self.values(X)
        return (values if np.array_equal(rows, np.arange(len(self))) else values[rows]).T


def tabulate(terms: Iterable[Term], scaling: Scaling) -> tuple[TermTable, np.ndarray]:
    """A table of `terms` and the divisors that they need, and the row of each of `terms` in it."""
    rows: dict[Word, int] = {(): 0}
    parents, variables = [0], [0]

    def row(word: Word) -> int:
        if word not in rows:
            parents.append(row(word[:-1]))
            variables.append(word[-1])
            rows[word] = len(rows)
        return rows[word]

    wanted = np.array([row(to_word(term)) for term in terms], dtype=np.int64)
    return TermTable(np.array(parents, np.int64), np.array(variables, np.int64), scaling), wanted


def term_matrix(X: np.ndarray, terms: Iterable[Term], scaling: Scaling | None = None) -> np.ndarray:
    """The (points, terms) matrix of any terms on a float array."""
    table, rows = tabulate(terms, scaling or Scaling.identity(X.shape[1]))
    return table.matrix(X, rows)
