"""The growing state of the template: the order ideal O, and the generators found so far."""

from itertools import compress, islice
from typing import NamedTuple

import numpy as np
from scipy import sparse

from polyideal._algebra.border import successors
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Word
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import TermTable


class Decisions(NamedTuple):
    """What became of a panel of border terms. All but `joins` have a row for each generator."""

    joins: np.ndarray
    coefficients: np.ndarray  # of the terms of O, which are subtracted from the leading term
    leading: np.ndarray
    losses: np.ndarray


class Staircase:
    """Terms are words whose letters are places in the order's ranking, and arrive in ascending order."""

    def __init__(self, order: TermOrder, scaling: Scaling) -> None:
        self.order, self.scaling = order, scaling
        self.size = 1  # of O
        self.seen = 1  # terms in O or leading
        self._places: dict[Word, int] = {(): 0}
        self._layer: list[Word] = [()]  # the terms of O of the highest degree
        self._parents, self._variables = [0], [0]
        self._entries: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._words: list[np.ndarray] = [np.zeros((1, 0), np.int64)]
        self._joins, self._losses = [np.ones(1, bool)], [np.zeros(0)]

    def next_border(self, most: int) -> list[Word]:
        """Up to `most` border terms of the next degree, ascending."""
        layer, self._layer = self._layer, []
        return self.order.ascending(islice(successors(layer, len(self.order.ranking)), most))

    def table(self, panel: list[Word]) -> TermTable:
        """The recipe for the terms of O, followed by those of the panel."""
        parents, variables = self._recipes(panel)
        return TermTable(
            np.array(self._parents + parents, np.int64),
            np.array(self._variables + variables, np.int64),
            self.scaling,
        )

    def record(self, panel: list[Word], decisions: Decisions) -> None:
        joined = list(compress(panel, decisions.joins.tolist()))
        parents, variables = self._recipes(joined)
        self._parents += parents
        self._variables += variables
        self._layer += joined
        self._places.update(zip(joined, range(self.size, self.size + len(joined)), strict=True))
        self._words.append(np.array(panel, np.int64))
        self._joins.append(decisions.joins)
        self._losses.append(decisions.losses)
        self.size += len(joined)

        # Each generator becomes a sparse row over all the terms seen, with its leading term last.
        values = np.column_stack([-decisions.coefficients, decisions.leading])
        stored = values != 0
        counts = stored.sum(axis=1)
        terms = np.broadcast_to(np.append(np.flatnonzero(self.inside), 0), values.shape)[stored]
        terms[np.cumsum(counts) - 1] = self.seen + np.flatnonzero(~decisions.joins)
        self._entries.append((values[stored], terms, counts))
        self.seen += len(panel)

    @property
    def inside(self) -> np.ndarray:
        """For each term seen, whether it is in O."""
        return np.concatenate(self._joins)

    @property
    def losses(self) -> np.ndarray:
        return np.concatenate(self._losses)

    def generators(self) -> Polynomials:
        ranking = np.array(self.order.ranking)
        exponents, first = np.zeros((self.seen, len(ranking)), np.int16), 0
        for words in self._words:
            rows = np.arange(first, first + len(words))
            for letters in words.T:
                exponents[rows, ranking[letters]] += 1
            first += len(words)
        values, terms, counts = map(np.concatenate, zip(*self._entries, strict=True))
        starts = np.append(0, np.cumsum(counts))
        return Polynomials(
            exponents, sparse.csr_array((values, terms, starts), (len(counts), self.seen)), self.scaling
        )

    def _recipes(self, words: list[Word]) -> tuple[list[int], list[int]]:
        places, ranking = self._places, self.order.ranking
        return [places[word[:-1]] for word in words], [ranking[word[-1]] for word in words]
