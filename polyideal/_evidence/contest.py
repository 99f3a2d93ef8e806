"""Which right-hand side an equation of motion gets, which others are its rivals, and whether it is stated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from polyideal._algebra.expressions import Sum, constants, form, polynomial_degree, sum_of
from polyideal._evidence import conventions as limits
from polyideal._evidence.flexibility import is_flexible
from polyideal._evidence.residuals import TINY
from polyideal._evidence.whitened import Shares, by_chance

_INCUMBENCY = 0.05  # the nats that keep the current expression against one that only rewrites it


def unseen_drift(rows: int) -> float:
    """By what factor drifting errors could overstate a gain, if their drift does not show on so few rows."""
    correlation = min(-special.ndtri(limits.LEVEL) / np.sqrt(rows), 1 - 2 / max(rows, 2))
    return float((1 + correlation) / (1 - correlation)) if correlation > limits.MIN_DRIFT else 1.0


@dataclass(frozen=True, eq=False)
class Contest:
    """Between the `current` right-hand side of an equation and other expressions.

    A flexible form can imitate a true equation, and it or a series can follow a solver's small errors. So
    it may lengthen an equation only to remove a misfit, or to lessen a large one.
    """

    current: Sum
    shares: Shares
    is_explained: bool  # whether the current expression leaves only noise
    at_points: bool  # whether the rows are single points, and no integrals
    rows: int
    price: Callable[[Sum], float]

    def admits(self, expression: Sum) -> bool:
        """Whether it could win or be a rival, as far as its form tells."""
        is_needless = self.is_explained and (self._is_dearer(expression) or self._is_tested)
        return not (is_needless and is_flexible(expression))

    def accepts(self, expression: Sum, explains: Callable[[], bool], loss: Callable[[], float]) -> bool:
        """The same once it is fitted. `loss` gives the nats by which it fits worse than the current one."""
        if self._is_tested and 2 * loss() > by_chance(len(constants(self.current))):
            return False
        bends = is_flexible(expression) or polynomial_degree(expression) is not None
        return self.shares.is_poor or not (bends and self._is_dearer(expression)) or explains()

    def standings(
        self, expressions: Sequence[Sum], lengths: np.ndarray, is_allowed: Callable[[Sum], bool]
    ) -> tuple[int, np.ndarray]:
        """The winner's place, and the nats by which each lags behind it. The first is the current one.

        A dearer form follows errors that drift, so a cheaper one lags only as it would under those.
        """
        prices = np.array(list(map(self.price, expressions)))
        scores = lengths + prices - _INCUMBENCY * (np.arange(len(prices)) == 0)
        # The errors of coarse integrals are not random, so a dearer form may only follow them.
        is_coarse = self.is_explained and self.shares.coarseness > limits.MAX_COARSENESS
        may_win = [is_allowed(each) and not (is_coarse and self._is_dearer(each)) for each in expressions]
        best = int(np.argmin(np.where([True, *may_win[1:]], scores, np.inf)))
        overstated = np.maximum(lengths - lengths[best], 0) * (1 - 1 / unseen_drift(self.rows))
        return best, scores - scores[best] - overstated * (prices < prices[best])

    def is_rival(self, winner: Sum, other: Sum, lag: float, is_same: Callable[[Sum, Sum], bool]) -> bool:
        """`is_same` says whether the other can take the winner's very values, and so only extends it."""
        if lag < 0 or lag >= limits.RIVAL_MARGIN:
            return lag < 0
        if not other.terms or winner.terms and not is_same(winner, other):
            return True
        # A further constant must fit better than chance would make it, or any cheap term would be a rival.
        gain = self.price(other) - self.price(winner) - lag
        return len(constants(other)) > len(constants(winner)) and 2 * gain > special.chdtri(1, limits.LEVEL)

    @property
    def least_gain(self) -> float:
        """The nats that a term must gain, or else the expression without it may be a rival."""
        return 2 * limits.MIN_SAVING * unseen_drift(self.rows)

    @property
    def _is_tested(self) -> bool:
        """Single points test each term of a polynomial, so there another form must fit about as well."""
        return self.is_explained and self.at_points and polynomial_degree(self.current) is not None

    def _is_dearer(self, expression: Sum) -> bool:
        return self.price(expression) > self.price(self.current)


def widening(expressions: Sequence[Sum], log_determinants: Sequence[float]) -> np.ndarray:
    """What to add to the chi-square of each expression that only adds terms to another.

    Steeper slopes pass more of the states' noise on, so a needless fast wave lowers a chi-square by widening
    the errors. The likelihood charges for that through the determinant of their covariance.
    """
    pairs = [
        ({form(sum_of(term)) for term in each.terms}, size)
        for each, size in zip(expressions, log_determinants, strict=True)
    ]
    widest = [max((size for terms, size in pairs if terms < own), default=np.inf) for own, _ in pairs]
    return np.maximum(np.subtract(log_determinants, widest), 0)


class SystemScore(NamedTuple):
    """Of all the equations of a system."""

    is_poor: bool  # whether one of them leaves a large misfit
    is_flexible: bool  # whether one of them would follow almost anything
    price: float

    @property
    def is_lacking(self) -> bool:
        return self.is_poor or self.is_flexible

    def replaces(self, other: "SystemScore") -> bool:
        """Whether this system, which has more variables, is stated in place of the other."""
        return not self.is_lacking and (other.is_poor or self.price < other.price)


def gain_over_drift(
    gain: float, signal: np.ndarray, own: np.ndarray, alone: np.ndarray, misfit: np.ndarray, count: int
) -> float:
    """The nats that an equation with the residuals `own` gains over its baseline, which leaves `alone`.

    In the baseline the state drifts by itself. The equation makes the samples likelier by `gain` nats, if the
    steps of that drift are independent and Gaussian. They need be neither, which sets two bounds.

    - Steep slopes widen an equation's errors, and so excuse stray samples. It can gain only what its `signal`
      shows, which is the variation of its rates in units of those errors.
    - The part of its residuals that is `misfit` holds only as many values as it has changes of sign, which
      Rice's formula counts, and each of its `count` constants uses up one. Where the residuals persist, they
      and the baseline's are described by their changes. Where noise hides that, it about doubles the count.
    """
    gain = min(gain, signal @ signal / 2)
    if not misfit.any():
        return gain
    values = len(misfit) * np.arccos(misfit[1:] @ misfit[:-1] / (misfit @ misfit)) / np.pi
    if own[1:] @ own[:-1] > limits.MIN_DRIFT * (own @ own):
        ratio = np.sum(np.diff(alone) ** 2) / (np.sum(np.diff(own) ** 2) + TINY**2)
    else:
        values, ratio = values / 2, 1 + (alone @ alone - own @ own) / (misfit @ misfit)
    return min(gain, max(values - count, 0) / 2 * np.log(max(ratio, 1)))


def beat_the_baseline(savings: np.ndarray) -> np.ndarray:
    """Which equations of a system are stated, if each saves so much after its price."""
    return (savings > 0) & (savings.sum() > limits.MIN_SAVING)
