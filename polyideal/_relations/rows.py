"""The rows that the searches see, with all that is known of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._data.noise import GivenNoise
from polyideal._data.table import Table
from polyideal._fitting.robust import medians


@dataclass(frozen=True, eq=False)
class Rows:
    X: np.ndarray  # with NaN in missing cells
    names: Sequence[str]  # of its columns, as they print
    given: np.ndarray | None  # in the shape of X: the user's deviations, and NaN in the other columns
    labels: Mapping[str, np.ndarray]  # for each column of text with few values, the code of each row's value
    places: np.ndarray  # where each row stands in the table

    @classmethod
    def sampled(cls, table: Table, noise: GivenNoise, count: int) -> Self:
        """At most `count` rows of the table, in their order."""
        rows = table.points.sample_rows(count)
        X = table.points.take(rows)
        given = noise.take(rows).deviations(X) if any(noise.errors) else None
        labels = {TEXT.name(each.name): each.codes[rows] for each in table.categories}
        return cls(X, [TEXT.name(name) for name in table.columns.names], given, labels, rows)

    @cached_property
    def noise(self) -> np.ndarray | None:
        """The median of each column's given deviations, and NaN where none are given."""
        return None if self.given is None else medians(self.given)

    def take(self, rows: np.ndarray) -> Self:
        labels = {name: codes[rows] for name, codes in self.labels.items()}
        given = None if self.given is None else self.given[rows]
        return replace(self, X=self.X[rows], given=given, labels=labels, places=self.places[rows])

    def beside(self, columns: Sequence[np.ndarray]) -> Self:
        """With further columns, which have no noise of their own."""
        X, added = np.column_stack([self.X, *columns]), len(columns)
        given = None if self.given is None else np.pad(self.given, [(0, 0), (0, added)])
        return replace(self, X=X, names=[*self.names, *["a computed column"] * added], given=given)

    def select(self, positions: Sequence[int]) -> Self:
        names, places = [self.names[position] for position in positions], list(positions)
        given = None if self.given is None else self.given[:, places]
        return replace(self, X=self.X[:, places], names=names, given=given)
