"""Find spikes: samples far from the curve through their neighbours, where that curve is smooth without them.

The second condition tells a spike from a jump, a kink or a fast pulse of the signal itself.
"""

import numpy as np
from scipy.ndimage import label, maximum_filter1d, median_filter

from polyideal._dynamics.signals import unit_differences
from polyideal._fitting.robust import MEDIAN_SIZE
from polyideal._fitting.thresholds import thresholds

# Differences of a low order see spikes best under noise, and those of a high order on a curved signal.
_ORDERS = (2, 6)
_MOVE_WINDOW = 21  # the steps from which the signal's usual move between two samples is taken
_SCALE_WINDOW = 51  # the differences from which the local noise is taken


def find_spikes(t: np.ndarray, x: np.ndarray, least: float) -> np.ndarray:
    """A mask of the spikes in one signal. A sample that misses the curve by under `least` is none.

    >>> t = np.arange(100.0)
    >>> np.flatnonzero(find_spikes(t, np.sin(t / 5) + (t == 40), 0.01))
    array([40])
    """
    spikes = np.zeros(len(t), dtype=bool)
    for order in _ORDERS:
        rest = np.flatnonzero(~spikes)
        if len(rest) > 3 * order:
            spikes[rest] = _spikes_at_order(t[rest], x[rest], order, least)
    return spikes


def _spikes_at_order(t: np.ndarray, x: np.ndarray, order: int, least: float) -> np.ndarray:
    """A suspect that is cleared rejoins the curve, which may clear its neighbours in turn."""
    suspects = _suspects(t, x, order, least)
    while suspects.any():
        spikes = np.isin(np.arange(len(t)), _confirmed(t, x, suspects, order, least))
        runs = label(spikes)[0]
        spikes &= np.bincount(runs)[runs] <= thresholds.series.longest_spike
        if spikes.sum() == suspects.sum():
            break
        suspects = spikes
    return suspects


def _local_noise(differences: np.ndarray) -> np.ndarray:
    """The deviation that the median difference implies, nearby or overall, whichever is larger."""
    sizes = np.abs(differences)
    return np.maximum(median_filter(sizes, _SCALE_WINDOW, mode="reflect"), np.median(sizes)) / MEDIAN_SIZE


def _suspects(t: np.ndarray, x: np.ndarray, order: int, least: float) -> np.ndarray:
    """In rounds, take out each sample whose change would best explain the large differences around it.

    Spikes that are close together would mislead that, so those far from a running median go first.
    """
    medians = median_filter(x, 2 * thresholds.series.longest_spike + 1, mode="mirror")
    moves = median_filter(np.abs(np.diff(x, append=x[-2])), _MOVE_WINDOW, mode="mirror")
    suspects = np.abs(x - medians) > np.maximum(thresholds.series.spike_sigmas * moves, least)
    if (~suspects).sum() <= 2 * order:
        return np.zeros_like(suspects)
    for _ in range(2 * thresholds.series.longest_spike):
        rest = np.flatnonzero(~suspects)
        weights, differences = unit_differences(t[rest], x[rest, None], order)
        samples = (np.arange(len(weights))[:, None] + np.arange(order + 1)).ravel()
        lengths = np.sqrt(np.bincount(samples, weights.ravel() ** 2))
        explained = np.abs(np.bincount(samples, (weights * differences).ravel())) / lengths
        noise = np.pad(_local_noise(differences[:, 0]), order // 2, mode="edge")
        large = explained > np.maximum(thresholds.series.spike_sigmas * noise, least * lengths)
        worst = large & (explained == maximum_filter1d(explained, 2 * order + 1))
        if not worst.any() or len(rest) - worst.sum() <= 2 * order:
            break
        suspects[rest[worst]] = True
    return suspects


def _confirmed(t: np.ndarray, x: np.ndarray, suspects: np.ndarray, order: int, least: float) -> np.ndarray:
    """The positions of the suspects that make a far larger difference than their neighbours do alone."""
    limits, rest, tried = thresholds.series, np.flatnonzero(~suspects), np.flatnonzero(suspects)
    differences = unit_differences(t[rest], x[rest, None], order)[1][:, 0]
    nearby = maximum_filter1d(np.abs(differences), order + 2)
    by_noise = limits.spike_sigmas * _local_noise(differences)
    contrast = np.where(nearby > by_noise, limits.spike_contrast_on_curves, limits.spike_contrast)
    bounds = np.maximum(by_noise, contrast * nearby)
    first = np.clip(np.searchsorted(rest, tried) - order // 2, 0, len(rest) - order)
    # A difference does not depend on the order of its samples, so each suspect can lead its neighbours.
    windows = np.column_stack([tried, rest[first[:, None] + np.arange(order)]])
    weights, with_suspect = unit_differences(t[windows].ravel(), x[windows].reshape(-1, 1), order, order + 1)
    sizes = np.abs(with_suspect[:, 0])
    return tried[
        (sizes > bounds[np.minimum(first, len(bounds) - 1)]) & (sizes > least * np.abs(weights[:, 0]))
    ]
