"""The errors of one sampled signal, judged before any equation is known.

A smooth signal nearly cancels in its high differences. Those are the residuals that the error model explains.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.ndimage import convolve1d, label, maximum_filter1d, median_filter

from polyideal._dynamics.signals import ORDERS, centred_differences, noise_from_differences, unit_differences
from polyideal._evidence.conventions import LEVEL, SLIP_SHARE
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.likelihood import ErrorFit, fit_noise
from polyideal._evidence.residuals import TINY, Residuals

_ORDER = 4  # of the differences in which spikes are sought; they see past both noise and curvature
_LONGEST_SPIKE = 3  # more samples in a row are a pulse of the signal
_LEAST_SPIKE = 0.005  # of the signal's deviation; a smaller miss does no harm, and may be a solver's
# A spike makes a difference this many times those around it. Where those exceed the noise, they may be the
# flanks of a pulse, and it takes the second factor.
_CONTRAST, _CONTRAST_ON_CURVES = 3, 30


def noise_per_sample(t: np.ndarray, x: np.ndarray, pieces: Sequence[slice]) -> np.ndarray:
    """The standard deviation of each sample's white noise, which may grow with the signal."""
    order = min(ORDERS, key=lambda order: np.mean(centred_differences(t, x[:, None], pieces, order) ** 2))
    model, cells = _error_model(t, x, pieces, order)
    shape = model.deviations(cells) + TINY if model.kind == "relative" else np.ones(cells.shape)
    # A window averages many samples, so it is their variance that counts, however heavy their tails.
    noise = shape[:, 0] * noise_from_differences(t, x[:, None], pieces, shape)
    return noise.clip(max=np.ptp(x))  # a stray among zeros is infinitely large as a share of them


def find_spikes(t: np.ndarray, x: np.ndarray, pieces: Sequence[slice], step: float) -> np.ndarray:
    """A mask of the stray samples, which miss a curve through their neighbours that is smooth without them.

    The second condition tells a spike from a jump, a kink or a fast pulse of the signal itself. `x` is in
    units of its deviation, and rounded to multiples of `step`.

    >>> t = np.arange(100.0)
    >>> np.flatnonzero(find_spikes(t, np.sin(t / 5) + (t == 40), [slice(0, 100)], 0))
    array([40])
    """
    model, cells = _error_model(t, x, pieces, _ORDER, step)
    gaussian = replace(model, degrees_of_freedom=np.inf)
    reach = gaussian.tolerances(cells, np.ones(cells.shape), LEVEL / len(x))
    spikes = np.zeros(len(x), dtype=bool)
    for longest in _LONGEST_SPIKE, 2 * _LONGEST_SPIKE:
        for rows in (piece.start + np.flatnonzero(~spikes[piece]) for piece in pieces):
            signal = t[rows], x[rows], reach[rows].clip(_LEAST_SPIKE), longest
            suspects = _suspects(*signal) if len(rows) > longest * _ORDER else spikes[rows]
            # A suspect that is cleared rejoins the curve, which may clear its neighbours in turn.
            while suspects.any() and (confirmed := _confirmed(*signal, suspects)).sum() < suspects.sum():
                suspects = confirmed
            spikes[rows] = suspects
        if spikes.mean() < SLIP_SHARE / 2:
            break  # only where strays are common do longer runs of them come by chance
    return spikes


def rounding_noise(x: np.ndarray, step: float) -> float:
    """The deviation of white noise that would harm a fit as much as rounding `x` to `step` does.

    The rounding errors of a slow signal stay alike while it keeps its level, so those samples count as one.
    """
    stays = np.cumsum(np.diff(x, prepend=x[0]) != 0)
    return float(step * np.sqrt(np.median(np.bincount(stays)[stays]) / 12))


def _error_model(
    t: np.ndarray, x: np.ndarray, pieces: Sequence[slice], order: int, step: float = 0.0
) -> tuple[ErrorModel, np.ndarray]:
    """The errors that explain the differences, and the local sizes that set relative noise."""
    differences = centred_differences(t, x[:, None], pieces, order)[:, 0]
    squares = (median_filter(x[piece], 3, mode="nearest") ** 2 for piece in pieces)
    cells = np.sqrt(convolve1d(np.concatenate(list(squares)), np.ones(3) / 3))[:, None]
    return errors_of_differences(differences, cells, step).model, cells


def errors_of_differences(differences: np.ndarray, sizes: np.ndarray, step: float = 0.0) -> ErrorFit:
    """`sizes` is a column with the signal's size at each unit difference, and `step` is that of rounding."""
    rounding = replace(ErrorModel.exact(1), steps=np.array([step]))
    return fit_noise(Residuals(sizes + differences[:, None], differences, np.ones(sizes.shape), rounding))


def _suspects(t: np.ndarray, x: np.ndarray, reach: np.ndarray, longest: int) -> np.ndarray:
    """The samples that stand out from their neighbours, once the usual slope among those is taken away."""
    usual = partial(median_filter, size=2 * longest + 1, mode="mirror")
    suspects = np.zeros(len(t), dtype=bool)
    # Strays that lie close together hide each other, until some of them are out of the way.
    for _ in range(longest):
        rest = np.flatnonzero(~suspects)
        steps = np.diff(t[rest])
        level = x[rest] - np.r_[0, np.cumsum(usual(np.diff(x[rest]) / steps) * steps)]
        stands_out = np.abs(level - usual(level)) > reach[rest]
        suspects[rest] = stands_out & (np.sum(~stands_out) > 2 * _ORDER)
    return suspects


def _confirmed(
    t: np.ndarray, x: np.ndarray, reach: np.ndarray, longest: int, suspects: np.ndarray
) -> np.ndarray:
    """The suspects that make a far larger difference than their neighbours do alone, in short runs."""
    rest, tried = np.flatnonzero(~suspects), np.flatnonzero(suspects)
    first = np.clip(np.searchsorted(rest, tried) - _ORDER // 2, 0, len(rest) - _ORDER - 1)
    differences = unit_differences(t[rest], x[rest, None], _ORDER)[1][:, 0]
    nearby = maximum_filter1d(np.abs(differences), _ORDER + 2)[first]
    contrast = np.where(nearby > reach[tried], _CONTRAST_ON_CURVES, _CONTRAST)
    # A difference does not depend on the order of its samples, so each suspect can lead its neighbours.
    windows = np.column_stack([tried, rest[first[:, None] + np.arange(_ORDER)]]).ravel()
    sizes = np.abs(unit_differences(t[windows], x[windows, None], _ORDER, _ORDER + 1)[1][:, 0])
    spikes = np.isin(np.arange(len(t)), tried[sizes > np.maximum(reach[tried], contrast * nearby)])
    runs = label(spikes)[0]
    return spikes & (np.bincount(runs)[runs] <= longest)
