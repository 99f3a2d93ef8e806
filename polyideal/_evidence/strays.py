"""Whether the rows that break an equation are slips, or may follow another law."""

import numpy as np

from polyideal._evidence import conventions as limits
from polyideal._evidence.likelihood import ErrorFit
from polyideal._evidence.patterns import along
from polyideal._evidence.residuals import Residuals
from polyideal._fitting.robust import elemental_fits

_DECADE_ERROR = 0.02  # which is 5% of the value
_LINES = 100  # through two rows each, of which one is likely to find a quarter of the rows


def trait_of_strays(errors: ErrorFit, places: np.ndarray) -> str:
    """The kind of doubt that they raise, if any. A few pass for slips, unless they lie together.

    Many must look like wrong cells. Those miss a law on both sides, in all ranges of the columns of
    `places`, by amounts that follow no column, and by about as much as the cells of another row would.
    """
    residuals, broken = errors.residuals, ~errors.holds
    misses, share = residuals.values[broken], broken.mean()
    if share > limits.MAX_STRAYS:
        return "strays"
    if not share:
        return ""
    unexplained = broken & ~_are_in_other_units(residuals)
    if share <= limits.SLIP_SHARE or len(misses) <= 4:
        slopes = np.where(residuals.gradients, residuals.gradients, np.inf)
        columns = np.c_[places, residuals.X - residuals.values[:, None] / slopes].T
        ends = (_end_the_range(x[unexplained], x[~broken]) for x in (*columns, *-columns))
        return "exceptions" if any(ends) else ""
    if max(np.mean(misses > 0), np.mean(misses < 0)) > limits.ONE_SIDED:
        return "strays"
    if unexplained.mean() <= limits.SLIP_SHARE:
        return ""
    reach = np.max(np.abs(residuals.gradients[broken]) * residuals.spreads, axis=1)
    are_near = share > 1 - limits.CLOSE_SHARE and np.mean(np.abs(misses) < limits.NEAR_MISS * reach) > 0.5
    are_together = any(along(column, broken * 1.0).shows(limits.MAX_PATTERN) for column in places.T)
    are_in_line = _lie_on_a_line(misses, errors.deviations[broken], places[broken])
    return "exceptions" if are_near or are_together or are_in_line else ""


def _end_the_range(broken: np.ndarray, holding: np.ndarray) -> bool:
    """Whether nearly all broken rows come after the last that holds, and most just after, as under a cap.

    Both arrays have cells of one column, or the values that the law gives those. A wrong cell may lie beyond
    the others too, but then anywhere.
    """
    beyond = np.unique(broken) - holding.max()
    count = np.sum((beyond > 0) & (beyond < limits.NEAR_MISS * np.ptp(holding)))
    is_chance = (len(broken) / len(holding)) ** count > limits.LEVEL
    are_beyond = len(broken) and np.mean(broken > holding.max()) > limits.ONE_SIDED
    return bool(are_beyond and count > max(len(broken) / 2, 2) and not is_chance)


def _are_in_other_units(residuals: Residuals) -> np.ndarray:
    """For each row, whether a power of ten would mend one of its cells, as after a slip of the point."""
    with np.errstate(all="ignore"):
        decades = np.log10(1 - residuals.values[:, None] / (residuals.gradients * residuals.X))
        return np.any((np.abs(decades) > 0.5) & (np.abs(decades - np.rint(decades)) < _DECADE_ERROR), axis=1)


def _lie_on_a_line(misses: np.ndarray, deviations: np.ndarray, places: np.ndarray) -> bool:
    """Whether many misses are one amount, or one line in a column, as under a law with another term."""
    by_chance = np.mean(np.minimum(2 * deviations / np.abs(misses), 1)) + 3 / len(misses)
    for column in places.T:
        design = np.c_[np.ones(len(column)), (column - column.mean()) / (np.ptp(column) or 1)]
        off = np.abs(misses - elemental_fits(design, misses, _LINES) @ design.T)
        on_line = off <= 2 * deviations + limits.FIT_ERROR * np.abs(misses).mean()
        if on_line.mean(axis=1).max() > limits.ORDERLY_SHARE + by_chance:
            return True
    return False
