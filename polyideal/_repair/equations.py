"""Laws as equations with tolerances, which can be evaluated on new rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from polyideal._algebra.scaling import ROUNDING, Scaling
from polyideal._evidence.conventions import LEVEL
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.new_rows import is_shifted, limits
from polyideal._fitting.distance import signed_distances
from polyideal._terms.polynomials import Polynomials

RANGE_MARGIN = 0.1  # new rows may exceed the range of the fitted ones by this share of it, and be plausible
_FAR_OUTSIDE = 0.5  # no value is written that exceeds the range by this share of it
_DWARFING = 0.9  # a miss of this share of the sum of the terms means that one is twenty times all the others
_NEGLIGIBLE = 1e-12  # a coefficient under this share of the largest is zero to rounding
_MOST_DIGITS = 15  # the significant digits that every float has


@dataclass(frozen=True, eq=False)
class NoisyEquation:
    """One law g = 0. Its methods take `cells`, which are the rows of a table in the law's `columns` alone.

    Checking, filling and projecting see a law through this class. It alone knows that g is a polynomial.
    """

    columns: np.ndarray
    polynomial: Polynomials  # g
    uncertainty: Polynomials  # the change in g from each independent error of its coefficients
    error: ErrorModel  # of its columns
    solved_for: int | None  # the place in `columns` of the one that the law is solved for
    doubtful: bool = False
    exceptions: float = 0.0  # the share of the fitted rows that broke it

    @property
    def scale(self) -> np.ndarray:
        """The typical spread of each of its columns."""
        return self.polynomial.scaling.scale

    @property
    def is_constant(self) -> bool:
        """Whether it only says that one column never changes."""
        return len(self.columns) == 1 and self.polynomial.exponents.max() == 1

    def gated(self, column: int) -> Self:
        """Times a further column, which is 1 in the rows to which the law applies and missing elsewhere."""
        scaling, count = self.polynomial.scaling, len(self.columns)
        wider = Scaling(np.r_[scaling.shift, 0.0], np.r_[scaling.scale, 1.0])
        polynomial, uncertainty = (
            Polynomials(np.pad(each.exponents, [(0, 0), (0, 1)], constant_values=1), each.coefficients, wider)
            for each in (self.polynomial, self.uncertainty)
        )
        error, columns = self.error.widened(list(range(count)), count + 1), np.r_[self.columns, column]
        return replace(self, columns=columns, polynomial=polynomial, uncertainty=uncertainty, error=error)

    def is_linear_in(self, unknown: np.ndarray) -> np.ndarray:
        """For each row of a mask of cells, whether g has degree 1 in those cells together."""
        return (unknown @ self.polynomial.exponents.T).max(axis=1) == 1

    def at(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values of g, and its gradients in the user's units. Both are NaN where a cell is missing."""
        values, gradients = self.as_system(cells)
        return values[:, 0], gradients[:, 0]

    def as_system(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, gradients = self.polynomial.at(cells)
        return values, gradients / self.scale

    def in_units_of_miss(self, values: np.ndarray, gradients: np.ndarray) -> np.ndarray:
        """Values of g in units of the solved column, or as first-order distances if there is none."""
        if self.solved_for is None:
            return signed_distances(values, gradients)
        with np.errstate(all="ignore"):  # a law such as AVG = H/AB misses infinitely where AB is 0
            return values / gradients[:, self.solved_for]

    def roots(self, cells: np.ndarray, place: int) -> np.ndarray:
        """For each row, the roots of g in the cell at `place`, of shape (degree, rows) and padded with NaN.

        Noise can turn a double root into a complex pair, so each pair is returned as its real part.
        """
        powers, others = self.polynomial.exponents[:, place], self.polynomial.exponents.copy()
        others[:, place] = 0
        by_power = (powers == np.arange(powers.max() + 1)[:, None]) * self.polynomial.coefficients.toarray()
        terms = list(map(tuple, others.tolist()))
        coefficients = Polynomials.of(terms, by_power, self.polynomial.scaling).values(cells)
        # A coefficient whose terms cancel, as that of AVG in AVG * AB - H does where AB is 0, is zero.
        significant = np.abs(coefficients) > _NEGLIGIBLE * np.abs(by_power).sum(axis=1)
        degrees = (significant * np.arange(len(by_power))).max(axis=1) * np.isfinite(coefficients).all(axis=1)
        roots = np.full((len(by_power) - 1, len(cells)), np.nan)
        for degree in np.unique(degrees[degrees > 0]).tolist():
            rows = degrees == degree
            companion = np.tile(np.eye(degree, k=-1), (rows.sum(), 1, 1))
            companion[:, :, -1] = -coefficients[rows, :degree] / coefficients[rows, degree, None]
            found = companion[:, 0] if degree == 1 else np.linalg.eigvals(companion)
            roots[:degree, rows] = np.where(found.imag >= 0, found.real, np.nan).T
        return roots * self.polynomial.scaling.scale[place] + self.polynomial.scaling.shift[place]

    def _further_tolerance(self, cells: np.ndarray, chance: float) -> np.ndarray:
        """The part of the limit that the errors of the coefficients and of floating point make."""
        sigmas = -special.ndtri(chance / 2)
        return sigmas * np.linalg.norm(self.uncertainty.values(cells), axis=1) + ROUNDING * self._size(cells)

    def limit(self, cells: np.ndarray, gradients: np.ndarray, chance: float, slack: np.ndarray) -> np.ndarray:
        """The size that |g| exceeds with this chance from all errors, with a further `slack` in each cell."""
        own = limits(self.error, cells, gradients, chance) + self._further_tolerance(cells, chance)
        return own + np.einsum("rc,rc->r", np.abs(gradients), slack)

    def breaks(self, cells: np.ndarray, chance: float, slack: np.ndarray | None = None) -> np.ndarray:
        """A mask of the rows that miss by more than a clean row does with this `chance`.

        `slack` is a further error that each cell may have. A row with a missing cell breaks nothing.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            values, gradients = self.at(cells)
            excess = np.abs(values) - limits(self.error, cells, gradients, chance)
            if slack is not None:
                excess -= np.einsum("rc,rc->r", np.abs(gradients), slack)
            # A huge cell brings a huge limit with it, so a row with a large miss is always looked at again.
            suspects = np.flatnonzero(~(excess <= 0) | (np.abs(values) > 1))
            suspects = suspects[~np.isnan(cells[suspects]).any(axis=1)]
            broken = np.zeros(len(cells), dtype=bool)
            if len(suspects):  # the coefficients' own errors cost more to evaluate, and matter only for these
                margins = excess[suspects] - self._further_tolerance(cells[suspects], chance)
                dwarfs = np.abs(values[suspects]) > 1 + _DWARFING * self._size(cells[suspects])
                broken[suspects] = (margins > 0) | ~np.isfinite(margins) | dwarfs
        return broken

    def shift(self, cells: np.ndarray, slack: np.ndarray, laws: int) -> float:
        """The median miss if the rows as a whole lie to one side of this one of so many laws, or else 0."""
        with np.errstate(all="ignore"):
            values, gradients = self.at(cells)
            # A column may have been cut off instead of rounded, which moves all its cells one way.
            shared = np.einsum("rc,rc->r", np.abs(gradients), slack + self.error.rounding(cells))
            shared += self._further_tolerance(cells, LEVEL)
            deviations = self.error.residual_deviations(cells, gradients)
            misses = self.in_units_of_miss(values, gradients)
        known = np.isfinite(misses)
        shifted = is_shifted(values[known], deviations[known], shared[known], laws)
        return float(np.median(misses[known])) if shifted else 0.0

    def _size(self, cells: np.ndarray) -> np.ndarray:
        """The sum of the sizes of the terms of g, which is about 1 within the fitted ranges."""
        scaled, terms = np.abs(self.polynomial.scaling.apply(cells)), self.polynomial.scaled(0).items()
        return sum(
            (abs(value) * np.prod(scaled**term, axis=1) for term, value in terms), np.zeros(len(cells))
        )


def columns_of(equations: Sequence[NoisyEquation]) -> list[int]:
    """The columns that any of the laws uses, in ascending order."""
    return sorted({column for equation in equations for column in equation.columns.tolist()})


class ColumnRanges(NamedTuple):
    """What the fitted table showed of each column. A range is a row of least and a row of greatest values."""

    extremes: np.ndarray  # of all its cells
    bulk: np.ndarray  # of all but the outermost cells
    last_digits: np.ndarray  # the step of its last printed digit, or 0

    def is_plausible(
        self,
        column: int,
        values: np.ndarray,
        errors: np.ndarray | float = 0.0,
        widths: float = RANGE_MARGIN,
    ) -> np.ndarray:
        """Whether values lie within so many `widths` of the column's range, and have a sign that it has."""
        low, high = self.extremes[:, column]
        margin = widths * (high - low)
        least = max(low - margin, 0) if low >= 0 else low - margin
        most = min(high + margin, 0) if high <= 0 else high + margin
        return (values + errors >= least) & (values - errors <= most)

    def is_writable(self, column: int, values: np.ndarray) -> np.ndarray:
        """Whether values are not far outside the column's range."""
        return self.is_plausible(column, values, ROUNDING * np.abs(values), _FAR_OUTSIDE)

    def outlyingness(self, column: int, values: np.ndarray) -> np.ndarray:
        """How far values lie outside the bulk of the column, as a share of its width.

        A value with another sign than the whole bulk is a further width away.
        """
        low, high = self.bulk[:, column]
        beyond = np.maximum(np.maximum(low - values, values - high), 0) / (high - low or abs(high) or 1)
        return beyond + ((values < 0) & (low >= 0)) + ((values > 0) & (high <= 0))

    def is_on_grid(self, column: int, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Whether values could be written with the column's usual digits."""
        step = self.last_digits[column]
        return np.abs(np.round(values / step) * step - values) <= errors if step else ~np.isnan(values)

    def rounded(self, column: int, values: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """Round to the column's last digit, or to as many more as keep each value within its error."""
        step, rounded = self.last_digits[column], values.copy()
        if step:
            least = -round(np.log10(step))
            with np.errstate(over="ignore", invalid="ignore"):
                for decimals in reversed(range(least, least + _MOST_DIGITS)):
                    shorter = np.round(values, decimals) + 0.0
                    rounded = np.where(np.abs(shorter - values) <= errors, shorter, rounded)
        return rounded
