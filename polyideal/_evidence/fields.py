"""The verdict on the equation of a field, from the rows of a weak form that its noise has whitened."""

from collections.abc import Callable, Collection, Iterable, Iterator

import numpy as np
from scipy import special

from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.whitened import by_chance, error_variance


def price_if_explained(price: float, squares: float, rows: int) -> float:
    """The score of an equation that was whitened by a covariance of its own, and so has no shared likelihood.

    Of those that leave no more than noise, the cheapest wins.
    """
    return price if squares <= by_chance(rows) else np.inf


def is_stated(doubts: Iterable[Doubt], terms: int) -> bool:
    """An equation with a large misfit is worth knowing only if it is short."""
    return 0 < terms <= limits.MAX_APPROXIMATE_TERMS or all(each.kind != "field misfit" for each in doubts)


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


def doubts_of_field_fit(
    A: np.ndarray, moving: np.ndarray, y: np.ndarray, deviance: Callable[[float], np.ndarray], parts: int
) -> Iterator[Doubt]:
    """Reasons to doubt that the rate `y` of a field is a sum of the columns `A`.

    `moving` holds the columns that only shift the field. The rows are in `parts` runs, each in time order.
    """

    def squares(columns: np.ndarray, rows: np.ndarray | slice = slice(None)) -> float:
        own = columns[rows] / (np.linalg.norm(columns[rows], axis=0) + 1e-300)
        return float(np.sum((y[rows] - own @ np.linalg.lstsq(own, y[rows])[0]) ** 2))

    whole, is_early = squares(A), np.tile(np.linspace(0, 1, len(y) // parts) < 0.5, parts)
    unexplained = np.sqrt(max(whole - by_chance(len(y)), 0) / (y @ y + 1e-300))
    if unexplained > limits.MAX_MISFIT:
        yield doubt("field misfit", share=unexplained)
    elif not A.size:
        return
    elif deviance(squares(moving)) - deviance(whole) < 2 * limits.MIN_SAVING:
        yield doubt("travelling wave")
    elif deviance(whole) - deviance(squares(A, is_early) + squares(A, ~is_early)) > special.chdtri(
        A.shape[1], limits.LEVEL
    ):
        yield doubt("stretch")
