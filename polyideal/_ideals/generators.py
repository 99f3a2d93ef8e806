"""Collect the generators that the template finds, and assemble them into one sparse matrix."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Word
from polyideal._ideals.order_ideal import OrderIdeal, exponents_of
from polyideal._oracles.panel import PanelSolutions
from polyideal._terms.polynomials import Polynomials

Generator = tuple[PanelSolutions, int]  # the solutions of a panel, and the row that holds the generator


class _Batch(NamedTuple):
    """The generators of one panel, as the rows of a sparse matrix."""

    values: np.ndarray  # the non-zero coefficients of each generator in turn, with its leading one last
    columns: np.ndarray  # the place in O of each value's term, which means nothing for a leading one
    lengths: np.ndarray  # how many values each generator has
    preceding: np.ndarray  # how many terms of O precede each leading term
    losses: np.ndarray


class Generators:
    """Polynomials `leading_coefficient * term - coefficients @ O`, of which only the non-zeros are kept."""

    def __init__(self) -> None:
        self.leading_terms: list[Word] = []
        self._panel = PanelSolutions(np.zeros(0, bool), np.zeros((0, 0)), np.zeros(0), np.zeros(0))
        self._rows: list[int] = []  # of the generators in the latest panel
        self._batches: list[_Batch] = []  # the generators of the earlier panels

    def add(self, term: Word, generator: Generator) -> None:
        panel, row = generator
        if panel is not self._panel:
            if self._rows:
                self._batches.append(_compress(self._panel, self._rows))
            self._panel, self._rows = panel, []
        self._rows.append(row)
        self.leading_terms.append(term)

    def finish(self, inside: OrderIdeal, scaling: Scaling) -> tuple[Polynomials, np.ndarray, np.ndarray]:
        """The generators over all terms in ascending order, their leading terms' places, and their rmse."""
        batches = [*self._batches, _compress(self._panel, self._rows)]
        values, columns, lengths, preceding, losses = map(np.concatenate, zip(*batches, strict=True))
        total, variables = len(inside) + len(losses), len(scaling.scale)
        leading = preceding + np.arange(len(losses))
        places = np.delete(np.arange(total), leading)
        exponents = np.empty((total, variables), np.int16)
        exponents[np.append(places, leading)] = exponents_of([*inside.places, *self.leading_terms], variables)
        ends = np.cumsum(lengths)
        columns = places.take(columns, mode="clip")
        columns[ends - 1] = leading
        matrix = sparse.csr_array((values, columns, np.append(0, ends)), (len(leading), total))
        return Polynomials(exponents, matrix, scaling), leading, losses


def _compress(panel: PanelSolutions, wanted: list[int]) -> _Batch:
    rows = np.array(wanted, np.int64)
    values = np.column_stack([-panel.coefficients[rows], panel.leading[rows]])
    stored = np.flatnonzero(values != 0)
    ends = np.searchsorted(stored, values.shape[1] * np.arange(len(rows) + 1))
    columns = (stored % values.shape[1]).astype(np.int32)
    return _Batch(values.ravel()[stored], columns, np.diff(ends), panel.counts[rows], panel.losses[rows])
