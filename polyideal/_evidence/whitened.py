"""The evidence of a fit whose residuals were whitened by their known errors, as those of a weak form are.

Such a fit is judged by its chi-square. What exceeds chance is misfit, such as a solver's error or a missing
effect. Any term absorbs some of a misfit, so a fall in it counts for far less than a fall in noise.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.patterns import serial_correlation
from polyideal._fitting.robust import MEDIAN_SIZE

_MISFITS = np.r_[0, 3.0 ** np.arange(1, -12, -1)]  # the variances tried, as shares of the residual's


class Shares(NamedTuple):
    """Of an equation's left side."""

    residual: float
    misfit: float  # the part of the residual that is no noise
    coarseness: float  # what depends on how the samples are interpolated

    @property
    def is_poor(self) -> bool:
        return self.misfit > limits.MAX_MISFIT


def by_chance(rows: float) -> float:
    """The largest chi-square that random errors reach."""
    return limits.VARIANCE_ALLOWANCE * float(special.chdtri(max(rows, 1), limits.LEVEL))


def understatement(samples: int) -> float:
    """The factor by which chance may lower a variance that is read from the differences of so many samples.

    High differences overlap, so it takes about three of them to make one degree of freedom.
    """
    return samples / 3 / float(special.chdtri(samples / 3, 1 - limits.DEPENDENCE_LEVEL))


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


def rival_lengths(squares: Sequence[float], rows: int, varying: float, least: float) -> np.ndarray:
    """Minus the log-likelihoods of these chi-squares. The rest is as for `SquaresLikelihood`."""
    random = float(not _is_overstated(min(squares), rows))
    return SquaresLikelihood(rows, max(varying, *squares), varying, least, random).length(np.array(squares))


def is_noise(squares: float, rows: int, least: float) -> bool:
    """Whether a chi-square is what the noise would leave, or below the `least` variance that is resolved."""
    return squares < rows * least or (squares < by_chance(rows) and not _is_overstated(squares, rows))


def _is_overstated(squares: float, rows: int) -> bool:
    """A chi-square far below its mean shows that the noise was overstated, and the rest may be misfit."""
    return squares <= rows / 2


def likeliest_misfit(deviance: Callable[[float], float], least: float, most: float) -> float:
    """The variance of a misfit: the `least` one, unless a larger one up to about `most` pays for itself."""
    levels = least + _MISFITS * most
    return float(levels[np.argmin([*map(deviance, levels)] + 2 * limits.MIN_SAVING * (levels > least))])


def unless_exact(misfit: float, constants: int) -> list[Doubt]:
    """A few constants cannot bend a wrong equation very close, so with those a solver's error is no doubt."""
    least = limits.NOTABLE_DISTANCE if constants > limits.SAFE_CONSTANTS else limits.MAX_DISTANCE
    return [doubt("inexact", share=misfit)] if misfit > least else []


def doubts_of_whitened_fit(
    shares: Shares, noise: float, constants: int, stretch_gain: float, stretch_constants: int
) -> Iterator[Doubt]:
    """Reasons to think that more than noise lies between an equation and the samples of a process.

    Args:
        shares: What the equation leaves of its left side.
        noise: The noise as a share of the signal's deviation.
        constants: How many the equation has.
        stretch_gain: The nats gained if each stretch of the samples has constants of its own (Chow's test).
        stretch_constants: How many more constants that takes.
    """
    _, unexplained, coarseness = shares
    varies = stretch_constants and 2 * stretch_gain > special.chdtri(stretch_constants, limits.LEVEL)
    if shares.is_poor:
        yield doubt("misfit", share=min(unexplained, 1))
    elif varies:
        yield doubt("stretch")
    elif unexplained > noise:  # a smaller misfit may be an error in the estimate of that noise
        yield from unless_exact(unexplained, constants)
    if noise > limits.MAX_UNEXPLAINED:
        yield doubt("weak")
    # The fit allows for the errors of interpolation. They matter if they may be the cause of another doubt,
    # or are as large as those that make a constant vague. So they do if so much noise may be fast motion.
    may_be_cause = shares.is_poor or varies or noise > limits.MAX_CONSTANT_ERROR
    if coarseness > (limits.MAX_COARSENESS if may_be_cause else limits.MAX_CONSTANT_ERROR):
        yield doubt("coarse", share=coarseness)
