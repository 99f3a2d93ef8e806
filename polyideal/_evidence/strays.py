"""Whether the rows that break an equation are slips, or may follow another law."""

import numpy as np

from polyideal._evidence import conventions as limits
from polyideal._evidence.likelihood import ErrorFit
from polyideal._evidence.patterns import along, repeated_values


def trait_of_strays(errors: ErrorFit, places: np.ndarray) -> str:
    """The kind of doubt that they raise, if any. A few always pass for slips.

    Many must look like wrong cells. Those miss a law on both sides, by amounts that do not repeat, in all
    ranges of the columns of `places`, and by about as much as the cells of another row would.
    """
    residuals, broken = errors.residuals, ~errors.holds
    misses, share = residuals.values[broken], broken.mean()
    if share > limits.MAX_STRAYS:
        return "strays"
    if share <= limits.SLIP_SHARE or len(misses) <= 4:
        return ""
    if max(np.mean(misses > 0), np.mean(misses < 0)) > limits.ONE_SIDED:
        return "strays"
    reach = np.max(np.abs(residuals.gradients[broken]) * residuals.spreads, axis=1)
    are_near = share > 1 - limits.CLOSE_SHARE and np.mean(np.abs(misses) < limits.NEAR_MISS * reach) > 0.5
    repeats = repeated_values(misses, np.abs(misses), residuals.resolution[broken])
    ranges = (along(column, broken * 1.0) for column in places.T)
    is_orderly = repeats.shows(limits.MAX_PATTERN / 2) or any(r.shows(limits.MAX_PATTERN) for r in ranges)
    return "exceptions" if are_near or is_orderly else ""
