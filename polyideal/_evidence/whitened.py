"""The evidence of a fit whose residuals were whitened by their known errors, as those of a weak form are.

Such a fit is judged by its chi-square. What exceeds chance is misfit, such as a solver's error or a missing
effect. Any term absorbs some of a misfit, so a fall in it counts for far less than a fall in noise.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.patterns import serial_correlation
from polyideal._evidence.residuals import TINY
from polyideal._fitting.robust import MEDIAN_SIZE


def by_chance(rows: float) -> float:
    """The largest chi-square that random errors reach."""
    return limits.VARIANCE_ALLOWANCE * float(special.chdtri(max(rows, 1), limits.LEVEL))


def error_variance(known: float, seen: float) -> float:
    """The variance for standard errors. Few residuals can be small by luck, but not far too small."""
    return max(seen, min(known, limits.MAX_OVERSTATEMENT * seen), 1e-20 * known)


def inflation(residuals: np.ndarray) -> float:
    """The factor by which the correlation of each residual with the next widens the standard errors."""
    correlation = min(serial_correlation(residuals), 1 - 2 / len(residuals))
    return float(np.sqrt((1 + correlation) / (1 - correlation))) if correlation > 0 else 1.0


def random_variance(residuals: np.ndarray) -> float:
    """A bound on the variance of the residuals' random part, which is infinite unless they are smooth.

    Errors that change little from one row to the next are not random (von Neumann's ratio).
    """
    jitter, whole = np.median(np.diff(residuals) ** 2) / 2, np.median(residuals**2)
    return jitter / MEDIAN_SIZE**2 if jitter < limits.MAX_JITTER * whole else np.inf


@dataclass(frozen=True)
class SquaresLikelihood:
    """What a sum of squares over so many `rows` is worth, when fits of one target are compared."""

    rows: float
    total: float  # the sum of squares of the target
    varying: float  # the same about the best constant
    least: float  # the variance of a row below which a closer fit is no further evidence
    random: float = np.inf  # the largest variance of the random errors

    def length(self, squares: np.ndarray | float) -> np.ndarray:
        """Minus the log-likelihood, up to a constant."""
        return np.interp(squares, *self._table)

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray]:
        """Sums of squares S, and the integral of dS / (2 variance(S)) up to each.

        With the usual variance(S) = S / rows, that is rows * log(S) / 2. A larger variance is used where S is
        below the least one, and where S is too large for random errors.
        """
        floor = self.rows * self.least
        sums = np.r_[0, np.geomspace(floor, 2 * max(self.total, floor), 1000)]
        middles = (sums[1:] + sums[:-1]) / 2
        misfit = (middles - by_chance(self.rows) * self.random) / limits.MISFIT_ROWS
        misfit = np.minimum(misfit, limits.SUBSTANTIAL_VARIANCE * self.varying)
        variances = np.maximum(np.maximum(middles / self.rows, self.least), misfit)
        return sums, np.r_[0, np.cumsum(np.diff(sums) / variances / 2)]


def saving_over_drift(gain: float, own: np.ndarray, alone: np.ndarray, unexplained: float) -> float:
    """The nats that an equation of motion saves over its baseline, in which the state drifts by itself.

    It makes the samples likelier by `gain` nats, if the steps of that drift are independent. Where a large
    share is `unexplained` and its residuals `own` may persist, they and the baseline's, `alone`, are each
    also predicted from the one before. What is left may still be smooth. Independent values change their
    sign at every second row, so the changes of sign count them.
    """
    persistence = own[1:] @ own[:-1] / (own @ own + TINY) + limits.DISTINCT_ERRORS / np.sqrt(len(own))
    if unexplained <= limits.MAX_MISFIT or persistence < limits.MIN_DRIFT:
        return gain
    pasts = ((np.vander(each[:-1], 2), each[1:]) for each in (own, alone))
    left, rival = (present - past @ np.linalg.lstsq(past, present)[0] for past, present in pasts)
    independent = min(2 * np.sum(np.diff(left > 0)), len(left))
    return min(gain, independent / 2 * np.log((rival @ rival + TINY) / (left @ left + TINY)))


def beat_the_baseline(savings: np.ndarray) -> np.ndarray:
    """Which equations of a system are stated, if each saves so much after its price."""
    return (savings > 0) & (savings.clip(0).sum() > limits.MIN_SAVING)


def doubts_of_whitened_fit(
    *,
    unexplained: float,
    noise: float,
    coarseness: float,
    constants: int,
    stretch_gain: float,
    stretch_constants: int,
) -> Iterator[Doubt]:
    """Reasons to think that more than noise lies between an equation and the samples of a process.

    Args:
        unexplained: The share of the left side that is misfit.
        noise: The noise as a share of the signal's deviation.
        coarseness: The share of the left side that depends on how the samples are interpolated.
        constants: How many the equation has.
        stretch_gain: The nats gained if each stretch of the samples has constants of its own (Chow's test).
        stretch_constants: How many more constants that takes.
    """
    varies = stretch_constants and 2 * stretch_gain > special.chdtri(stretch_constants, limits.LEVEL)
    if is_poor := unexplained > limits.MAX_MISFIT:
        yield doubt("misfit", share=min(unexplained, 1))
    elif varies:
        yield doubt("stretch")
    elif noise < limits.NOTABLE_DISTANCE < unexplained and constants > limits.SAFE_CONSTANTS:
        yield doubt("inexact", share=unexplained)
    if noise > limits.MAX_UNEXPLAINED:
        yield doubt("weak")
    # The fit allows for the errors of interpolation. They matter if they may be the cause of another doubt,
    # or are as large as those that make a constant vague.
    if coarseness > (limits.MAX_COARSENESS if is_poor or varies else limits.MAX_CONSTANT_ERROR):
        yield doubt("coarse", share=coarseness)
