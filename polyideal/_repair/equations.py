"""Laws as equations with tolerances, which can be evaluated on new rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from polyideal._algebra.scaling import ROUNDING
from polyideal._evidence.errors import ErrorModel
from polyideal._fitting.thresholds import thresholds
from polyideal._terms.gradients import Gradients
from polyideal._terms.polynomials import Polynomials


@dataclass(frozen=True, eq=False)
class NoisyEquation:
    """One law g = 0. Its methods take `cells`, which are the rows of a table in the law's `columns` alone."""

    columns: np.ndarray
    polynomial: Polynomials  # g
    uncertainty: Polynomials  # the change in g from each independent error of its coefficients
    error: ErrorModel  # of its columns
    solved_for: int | None  # the place in `columns` of the one that the law is solved for

    @cached_property
    def _gradients(self) -> Gradients:
        return Gradients(self.polynomial)

    def at(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values of g, and its gradients in the user's units. Both are NaN where a cell is missing."""
        values, gradients = self.as_system(cells)
        return values[:, 0], gradients[:, 0]

    def as_system(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = self._gradients.at(cells)
        return values, gradients / self.polynomial.scaling.scale

    def tolerance(self, cells: np.ndarray, gradients: np.ndarray, chance: float) -> np.ndarray:
        """The size that |g| exceeds with this chance from the rounding and the noise of the cells."""
        freedom, usual = self.error.degrees_of_freedom, thresholds.laws.holding_level
        if freedom < (least := thresholds.checking.min_tail_freedom) and chance < usual:
            # Follow the fitted tail as far as the rows showed it, and a lighter one from there on.
            growth = special.stdtrit(least, chance / 2) / special.stdtrit(least, usual / 2)
            chance = 2 * special.stdtr(freedom, growth * special.stdtrit(freedom, usual / 2))
        return self.error.tolerances(cells, gradients, chance)

    def further_tolerance(self, cells: np.ndarray, chance: float) -> np.ndarray:
        """The same from the errors of the coefficients, and from evaluating g in floating point."""
        sigmas = -special.ndtri(chance / 2)
        scaled, terms = np.abs(self.polynomial.scaling.apply(cells)), self.polynomial.scaled(0).items()
        size = sum(abs(value) * np.prod(scaled**term, axis=1) for term, value in terms)
        return sigmas * np.linalg.norm(self.uncertainty.values(cells), axis=1) + ROUNDING * size

    def breaks(self, cells: np.ndarray, chance: float, slack: np.ndarray | None = None) -> np.ndarray:
        """A mask of the rows that miss by more than a clean row does with this `chance`.

        `slack` is a further error that each cell may have. A row with a missing cell breaks nothing.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            values, gradients = self.at(cells)
            excess = np.abs(values) - self.tolerance(cells, gradients, chance)
            if slack is not None:
                excess -= np.einsum("rc,rc->r", np.abs(gradients), slack)
            # The coefficients' own errors cost more to evaluate, and matter only for the few rows left.
            suspects = np.flatnonzero(~(excess <= 0))
            suspects = suspects[~np.isnan(cells[suspects]).any(axis=1)]
            margins = excess[suspects] - self.further_tolerance(cells[suspects], chance)
        broken = np.zeros(len(cells), dtype=bool)
        broken[suspects] = ~(margins <= 0)
        return broken


class ColumnRanges(NamedTuple):
    """What the fitted table showed of each column. A range is a row of least and a row of greatest values."""

    extremes: np.ndarray  # of all its cells
    bulk: np.ndarray  # of all but the outermost cells
    last_digits: np.ndarray  # the step of its last printed digit, or 0

    def is_plausible(self, column: int, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Whether values lie in or near the column's range, and have its sign if it has only one."""
        low, high = self.extremes[:, column]
        margin = thresholds.checking.range_margin * (high - low)
        least = max(low - margin, 0) if low >= 0 else low - margin
        most = min(high + margin, 0) if high <= 0 else high + margin
        return (values + errors >= least) & (values - errors <= most)

    def outlyingness(self, column: int, values: np.ndarray) -> np.ndarray:
        """How far values lie outside the bulk of the column, as a share of its width.

        A value with another sign than the whole bulk is a further width away.
        """
        low, high = self.bulk[:, column]
        beyond = np.maximum(np.maximum(low - values, values - high), 0) / (high - low or abs(high) or 1)
        return beyond + ((values < 0) & (low >= 0)) + ((values > 0) & (high <= 0))

    def rounded(self, column: int, values: np.ndarray) -> np.ndarray:
        """Round as the column is rounded, to the float that its decimals would be read as."""
        step = self.last_digits[column]
        if not step:
            return values
        return np.round(np.round(values / step) * step, 3 - int(np.floor(np.log10(step)))) + 0.0
