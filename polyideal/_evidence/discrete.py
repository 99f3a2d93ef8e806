"""Whether a column of few values was made from another by rounding or by a threshold, or is its cause."""

import numpy as np

from polyideal._evidence import conventions as limits
from polyideal._evidence.patterns import among_groups, in_span, strongest


def shows_rounding(remainders: np.ndarray, target: np.ndarray) -> bool:
    """Whether what rounding down would drop is spread evenly from 0 to 1, and not as noise is.

    A measurement that follows an evenly spaced setting can be rounded to that setting too.
    """
    near = np.abs(remainders - 0.5) < 2
    misses, steps = remainders[near] - 0.5, target[near] - target[near].mean()
    # They must be spread so for each value of the target, as far as its repeats show that.
    trend = strongest([in_span(steps[:, None], misses - misses.mean()), among_groups(steps, misses)])
    as_noise = np.log(2 * np.pi * np.e * misses.var() * (1 - trend.share) + 1e-300) / 2
    outside = np.floor(remainders[near] + 1e-9) != 0
    return bool(as_noise > outside.mean() * -np.log(limits.EXACT_STRAYS))


def shows_cut(values: np.ndarray, below: float, above: float) -> bool:
    """Whether the values crowd against a threshold between these two, on one side at least.

    Two clusters can be parted by a threshold too, but they thin out toward it.
    """
    sides = below - values[values <= below], values[values >= above] - above
    return any(np.mean(side <= side.std() / 2) > limits.CROWDED_SHARE for side in sides)
