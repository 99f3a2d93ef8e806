"""The verdict on the equation of a field, from the rows of a weak form that its noise has whitened."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.series import hides_next_term
from polyideal._evidence.whitened import by_chance, error_variance, unless_exact

# The part of a power that lower powers do not span shrinks by this factor with each degree.
_NEW_SHARE = 0.25


def price_if_explained(price: float, squares: float, rows: int) -> float:
    """The score of an equation that was whitened by a covariance of its own, and so has no shared likelihood.

    Of those that leave no more than noise, the cheapest wins.
    """
    return price if squares <= by_chance(rows) else np.inf


def unless_coupled(orders: Collection[int]) -> list[Doubt]:
    """`orders` counts the derivatives in space of each term of a system.

    The highest of them sets the kind of a system, however small its coefficient. So one that has none
    rests on the noise hiding none.
    """
    return [doubt("uncoupled")] if orders and not any(orders) else []


def misfit_variance(squares: float, freedom: float) -> float:
    """The variance of a row for standard errors, where a misfit counts as only a few rows."""
    misfit = max(squares - by_chance(freedom), 0) / limits.MISFIT_ROWS
    return error_variance(1, squares / max(freedom, 1)) + misfit


@dataclass(frozen=True, eq=False)
class FieldFit:
    """The rate `y` of a field as a sum of the columns `A`."""

    A: np.ndarray
    y: np.ndarray
    deviance: Callable[[float], np.ndarray]  # of a sum of squares

    @cached_property
    def unexplained(self) -> float:
        """The share of the rate that it leaves beyond the noise."""
        excess = max(self._squares(self.A) - by_chance(len(self.y)), 0)
        return float(np.sqrt(excess / (self.y @ self.y + 1e-300)))

    def is_stated(self, terms: int) -> bool:
        """An equation with a large misfit is worth knowing only if it is short, and explains most."""
        is_short = 0 < terms <= limits.MAX_APPROXIMATE_TERMS
        return self.unexplained <= (limits.MAX_UNEXPLAINED if is_short else limits.MAX_MISFIT)

    def doubts(
        self, moving: np.ndarray, places: np.ndarray, series: Iterable[tuple[int, int]]
    ) -> Iterator[Doubt]:
        """Reasons to think that it only approximates the true equation.

        Args:
            moving: The columns that only shift the field.
            places: Where each row lies, in time and along each axis of space.
            series: Pairs of places in `A`, whose second term would come after the first in a series.
        """
        A, whole = self.A, self.deviance(self._squares(self.A))
        halves = (along < np.median(along) for along in places.T)
        apart = min(self.deviance(self._squares(A, half) + self._squares(A, ~half)) for half in halves)
        if self.unexplained > limits.MAX_MISFIT:
            yield doubt("field misfit", share=self.unexplained)
        elif not A.size:
            return
        elif self.deviance(self._squares(moving)) - whole < 2 * limits.MIN_SAVING:
            yield doubt("travelling wave")
        elif whole - apart > special.chdtri(A.shape[1], limits.LEVEL / places.shape[1]):
            yield doubt("stretch")
        elif any(self._may_go_on(*pair) for pair in series):
            yield doubt("truncated")
        else:
            yield from unless_exact(self.unexplained, A.shape[1])

    @cached_property
    def _terms(self) -> np.ndarray:
        """Each column times its fitted constant, as a row."""
        return (self.A * np.linalg.lstsq(self.A, self.y)[0]).T

    def _may_go_on(self, before: int, last: int) -> bool:
        """The next term has no column, so it is guessed from the last one, as in a geometric series."""
        terms = self._terms
        ratio = np.linalg.norm(terms[last]) / np.linalg.norm(terms[before])
        return hides_next_term(list(np.delete(terms, last, axis=0)), _NEW_SHARE * ratio * terms[last])

    def _squares(self, columns: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        own = columns[rows] / (np.linalg.norm(columns[rows], axis=0) + 1e-300)
        return float(np.sum((self.y[rows] - own @ np.linalg.lstsq(own, self.y[rows])[0]) ** 2))
