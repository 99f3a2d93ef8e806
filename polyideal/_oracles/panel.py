"""A panel: consecutive border terms of one degree, which share one pass over the points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polyideal._data.points import Points
from polyideal._oracles.problem import MAX_VALUE
from polyideal._oracles.sweep import GRAM_RESOLUTION, Factor, Sweep, gram_sweep, qr_sweep
from polyideal._terms.passes import inner_products, triangular_factor
from polyideal._terms.term_table import TermTable


@dataclass(eq=False)
class Panel:
    """The terms of O, followed by some border terms in ascending order. The points are read on demand."""

    points: Points
    table: TermTable
    known: int  # how many terms of the table are in O
    factor: Factor  # of O; whoever decides the panel replaces it by that of the larger O
    advance: Callable[[float], None]  # is told each share of a pass that is done, for the progress bar

    def __len__(self) -> int:
        return len(self.table) - self.known

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """`A` with a column for each term of O, and `Y` with a column for each border term.

        They have few rows, on which every polynomial has the same rmse as on the points.
        """
        values = self.triangular_factor.T * np.sqrt(len(self.table))
        return values[:, : self.known], values[:, self.known :]

    @cached_property
    def triangular_factor(self) -> np.ndarray:
        """The lower triangular factor of the mean products of all the terms, by QR."""
        lower = triangular_factor(self.points, self.table, self.advance)
        if not (np.abs(lower) < MAX_VALUE).all():
            raise ValueError("The powers of the points overflow; use scale='maxabs', or a lower max_degree.")
        return lower

    def inner_products(self) -> np.ndarray:
        """The mean products of each border term (rows) with all the terms (columns)."""
        return inner_products(self.points, self.table, self.known, self.advance)

    def sweep(self, psi: float) -> Sweep:
        """Fit each border term by least squares: from inner products if they have the digits, else by QR."""
        sweep = gram_sweep(self.factor, self.inner_products(), psi) if psi > GRAM_RESOLUTION else None
        return sweep or qr_sweep(self.triangular_factor, self.known, psi)
