"""Evaluate many terms with one multiplication each, by building every term from an earlier one."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, Word, to_word

_SHORT = 64  # so few terms are not worth the second that it takes to compile a loop


@dataclass(frozen=True, eq=False)
class TermTable:
    """Term t is the earlier term `parents[t]` times column `variables[t]`. Term 0 is the constant."""

    parents: np.ndarray
    variables: np.ndarray
    scaling: Scaling

    def __len__(self) -> int:
        return len(self.parents)

    def values(self, chunk: np.ndarray) -> np.ndarray:
        """One row per term, and one column per point of a float chunk in the user's units."""
        if len(self) <= _SHORT and "polyideal._terms.kernels" not in sys.modules:
            return self.numpy_values(chunk)
        from polyideal._terms.kernels import term_values

        return term_values(chunk, self.scaling.shift, self.scaling.scale, self.parents, self.variables)

    def numpy_values(self, chunk: np.ndarray) -> np.ndarray:
        """The same with no compiled loop, for one whole matrix: using that takes longer than making it."""
        values = np.empty((len(self), len(chunk)))
        values[0] = 1.0
        with np.errstate(all="ignore"):
            scaled = self.scaling.apply(np.asfortranarray(chunk)).T
            for row, parent, variable in zip(
                count(1), self.parents[1:].tolist(), self.variables[1:].tolist()
            ):
                np.multiply(values[parent], scaled[variable], values[row])
        return values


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
    return table.numpy_values(X)[rows].T
