"""The verdict on a function that is said to be constant along each of several series of rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from polyideal._algebra.expressions import Sum, polynomial_degree
from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.flexibility import is_flexible
from polyideal._evidence.patterns import in_span, strongest
from polyideal._evidence.whitened import SquaresLikelihood, by_chance


class Offsets:
    """Errors that stay the same within each series, as a sensor's bias does from one run to the next.

    `responses` says how a shift of each column by its deviation changes each whitened residual.
    """

    def __init__(self, responses: np.ndarray, series: np.ndarray) -> None:
        blocks = np.split(limits.SENSOR_BIAS * responses, np.flatnonzero(np.diff(series)) + 1)
        bases, sizes, _ = zip(*(np.linalg.svd(each, full_matrices=False) for each in blocks), strict=True)
        self._basis, self._spreads = sparse.block_diag(bases, "csr"), np.hypot(np.concatenate(sizes), 1)
        self.price = float(np.log(self._spreads).sum())  # what the wider errors cost in likelihood

    def whiten(self, values: np.ndarray) -> np.ndarray:
        return values - self._basis @ ((1 - 1 / self._spreads)[:, None] * (self._basis.T @ values))


def random_part(residuals: np.ndarray, series: np.ndarray) -> float:
    """The variance that does not persist from row to row, as far as noise can cause it."""
    steps = np.diff(residuals)[np.diff(series) == 0]
    return min(float(np.mean(steps**2)) / 2, limits.NOISE_EXCESS**2)


@dataclass(frozen=True, eq=False)
class LevelSets:
    """How the rows miss the level set of their series. Distances are in deviations of the columns."""

    residuals: np.ndarray  # in units of the noise as estimated beforehand, which may be too high
    series: np.ndarray  # the number of each row's series; the rows of one are together and in order
    constants: int  # how many were fitted, beside the levels
    slope: float  # the mean square of a residual at a distance of 1
    responses: np.ndarray  # (rows, columns): how each column's noise enters each residual
    price: float
    offsets: Offsets | None  # if the residuals were whitened for those
    independence: float  # the share of its gradient that known functions do not span
    term_squares: float  # the largest sum of squares of one term about its mean on all the rows

    @property
    def freedom(self) -> int:
        return len(self.residuals) - int(self.series[-1]) - 1 - self.constants

    @cached_property
    def squares(self) -> float:
        return float(self.residuals @ self.residuals)

    @property
    def variance(self) -> float:
        return self.squares / max(self.freedom, 1)

    @cached_property
    def random(self) -> float:
        return random_part(self.residuals, self.series)

    @cached_property
    def misfit(self) -> float:
        """The distance from the level sets beyond the noise, or 0 if that may be chance or a solver's."""
        if self.squares <= max(by_chance(self.freedom) * self.random, self.freedom * self._least):
            return 0.0
        return float(np.sqrt((self.variance - self.random) / self.slope))

    @property
    def error_variance(self) -> float:
        """For standard errors. A misfit counts as only a few rows."""
        return self.variance + self.misfit**2 * self.slope * self.freedom / limits.MISFIT_ROWS

    def mismatch(self, other: "LevelSets") -> float:
        """How differently two functions see the noise. It is about the sine between their gradients."""
        a, b = self.responses, other.responses
        aa, bb, ab = (np.sum(x * y, axis=1) for x, y in ((a, a), (b, b), (a, b)))
        return float(np.sqrt(max(np.mean((aa**2 + bb**2) / 2 - ab**2), 0)))

    def margin(self, other: "LevelSets", is_cautious: bool = True) -> float:
        """The nats by which the other function scores worse.

        If `is_cautious`, a difference in fit counts only beyond what chance or a single row could cause.
        """
        closer = min(self, other, key=lambda each: each.variance)
        total = max(closer.slope * len(closer.residuals), self.squares, other.squares)
        likelihood = SquaresLikelihood(max(closer.freedom, 1), total, total, closer._least, closer.random)
        gain = float(likelihood.length(other.squares) - likelihood.length(self.squares))
        is_alike = bool(self.misfit) == bool(other.misfit)
        if is_cautious and is_alike and max(self.misfit, other.misfit) < limits.MAX_DISTANCE:
            # The errors may have heavy tails, so the row that most favours the closer function is left out.
            row = np.argmax(np.sign(gain) * (other.residuals**2 - self.residuals**2))
            own, rival = (
                likelihood.length(each.squares - each.residuals[row] ** 2) for each in (self, other)
            )
            # Different functions see different noise, so their lengths differ by chance (Vuong's test).
            chance = -special.ndtri(limits.LEVEL) * np.sqrt(len(self.residuals)) * self.mismatch(other)
            gain = np.sign(gain) * np.clip(np.sign(gain) * (rival - own) - chance, 0, abs(gain))
        gain += (other.offsets.price if other.offsets else 0) - (self.offsets.price if self.offsets else 0)
        # Offsets may remove a misfit. Where there is none, a closer fit with them is no evidence.
        if bool(self.offsets) != bool(other.offsets) and not (self.misfit or other.misfit):
            gain = min(gain, 0) if self.offsets else max(gain, 0)
        return gain + other.price - self.price

    def beats(self, other: "LevelSets") -> bool:
        """One that holds beats one that does not, and one that is new beats one that is not."""
        own, rival = ((each.holds, each.independence >= limits.MIN_INDEPENDENCE) for each in (self, other))
        return own > rival if own != rival else self.margin(other) > 0

    def lag(self, other: "LevelSets") -> float:
        """By how many nats the other, shorter or longer, lags as a form of the same function.

        It is the smaller of the margins with and without caution, so that the caution removes no doubt.
        """
        if not other.holds or self.mismatch(other) >= limits.MIN_INDEPENDENCE:
            return np.inf
        return min(self.margin(other), self.margin(other, is_cautious=False))

    @property
    def holds(self) -> bool:
        """Whether the function is constant, says something new, and has a term that is far from constant."""
        return (
            self.independence >= limits.MIN_INDEPENDENCE
            and self.freedom > self.constants
            and self.term_squares >= limits.CLEAR_GAIN**2 * self.squares
            and self.misfit <= limits.MAX_DISTANCE * min(2 * self.independence, 1)
        )

    def levels_differ(self, pooled_squares: float) -> bool:
        """`pooled_squares` is the sum of squares if all the series have one level."""
        return pooled_squares > limits.MIN_GAIN**2 * max(self.squares, self.freedom * self._least)

    def is_safe(self, expression: Sum, turn_back: bool) -> bool:
        """Whether a sum has too few constants to have been bent to the series.

        Along arcs that do not `turn_back`, every flow has curved sums that are nearly constant.
        """
        is_arc = polynomial_degree(expression) != 1 and not turn_back
        return self.constants + is_arc <= limits.SAFE_CONSTANTS and not is_flexible(expression)

    def stands_out(self, expression: Sum, gap: float, turn_back: bool) -> bool:
        """Whether a sum is a law, if the next best one that is as simple varies `gap` times as much.

        A polynomial that only bends itself to a few curves has others beside it that are nearly as constant,
        and each further constant can about halve its variance by chance. One with little `independence` may
        be a series for a known function, plus an error.
        """
        is_curved, further = polynomial_degree(expression) != 1, self.constants - limits.SAFE_CONSTANTS
        least = min(limits.MIN_GAP * 2 ** max(is_curved * (further - 1), 0), limits.MIN_GAP_IF_FLEXIBLE)
        if is_flexible(expression) or is_curved and not turn_back and further >= 0:
            least = limits.MIN_GAP_IF_FLEXIBLE
        return self.is_safe(expression, turn_back) and not self.offsets or gap * self.independence**2 >= least

    def doubts(self, expression: Sum, gap: float, turn_back: bool) -> Iterator[Doubt]:
        """`gap` and `turn_back` are as for `stands_out`."""
        is_short = self.freedom < limits.APPROXIMATION_ROWS  # so that even one constant can bend a sum
        if not self.series[-1]:
            yield doubt("one series")
        if self.misfit > limits.NOTABLE_DISTANCE:
            yield doubt("nearly constant", share=self.misfit)
        elif self.is_noisy and self.constants > 1 and polynomial_degree(expression) != 1 and not turn_back:
            yield doubt("arcs")
        elif self.offsets or self.has_offsets:
            yield doubt("groups", name="trajectory")
        elif self.is_noisy and self.constants + is_short > 1 and gap < limits.MIN_GAP:
            yield doubt("arc")

    @property
    def has_offsets(self) -> bool:
        """Whether shifting the columns of some series explains its residuals, as a sensor's bias does."""
        basis = np.c_[self.responses, np.ones(len(self.series))]
        members = (self.series == number for number in range(self.series[-1] + 1))
        patterns = (in_span(basis[own], self.residuals[own]) for own in members)
        return self.is_noisy and strongest(patterns).shows(limits.MIN_PATTERN)

    @property
    def is_noisy(self) -> bool:
        return self.variance > self._least

    @property
    def _least(self) -> float:
        return self.slope * limits.SOLVER_ERROR**2
