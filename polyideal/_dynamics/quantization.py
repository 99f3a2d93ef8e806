"""Signals that a sensor reports in coarse steps, and how much that harms a fit."""

from collections.abc import Sequence

import numpy as np

from polyideal._fitting.thresholds import thresholds

_SAME_LEVEL = 1e-9  # values that differ by this share of their range differ only by floating-point error


def quantization_step(x: np.ndarray) -> float:
    """The spacing of the even levels that a signal takes again and again, or 0 if it has none.

    The levels need not be round numbers, as those of a converter with 1,023 steps to 5 volts are not.

    >>> quantization_step(np.round(np.linspace(0, 5, 100) * 4) / 4), quantization_step(np.linspace(0, 5, 100))
    (0.25, 0.0)
    """
    limits, values = thresholds.series, np.sort(x)
    starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > _SAME_LEVEL * np.ptp(values))
    counts = np.diff(starts, append=len(values))
    gaps = np.diff(values[starts[counts > 1]])  # a value that occurs once may be a spike
    if len(gaps) + 1 < limits.least_levels or counts[counts > 1].sum() < len(values) / 2:
        return 0.0
    multiples = gaps / np.quantile(gaps, 0.25, method="lower")
    whole = np.maximum(np.rint(multiples), 1)
    even = np.abs(multiples - whole) <= limits.level_tolerance
    if even.mean() < limits.even_level_share:
        return 0.0
    return float(gaps[even].sum() / whole[even].sum())


def equivalent_noise(x: np.ndarray, pieces: Sequence[slice], step: float, white_noise: float) -> float:
    """The deviation of white noise that would harm a fit as much as rounding `x` to `step` does.

    Rounding errors have the variance step^2 / 12. Those of a slow signal stay alike until it has moved by a
    step, so all the samples in that time count as one. Noise before the rounding makes them independent.
    """
    longest = max(piece.stop - piece.start for piece in pieces)
    lag = 1
    while 2 * lag < longest and _mean_change(x, pieces, lag) < step:
        lag *= 2
    dwell = np.clip(lag * step / max(_mean_change(x, pieces, lag), step / 2), 1, longest)
    # Noise of a small deviation s makes the rounded signal flicker with the variance step * s / sqrt(pi).
    # It shrinks the slow part of the rounding error by the factor exp(-2 (pi s / step)^2).
    dither = np.sqrt(np.pi) * (white_noise / step) ** 2
    return float(step * np.sqrt(dwell / 12) * np.exp(-2 * (np.pi * dither) ** 2))


def _mean_change(x: np.ndarray, pieces: Sequence[slice], lag: int) -> float:
    return float(np.abs(np.concatenate([x[piece][lag:] - x[piece][:-lag] for piece in pieces])).mean())
