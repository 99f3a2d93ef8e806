"""Trajectories made ready for regression, with their noise, smooth copies and lower derivatives."""

from dataclasses import dataclass

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.inputs import Series
from polyideal._dynamics.noise import noise_per_sample
from polyideal._dynamics.signals import rms, smooth, time_scales

_LEAST_NOISE = 1e-9  # as a share of a state's deviation
_UNDERSMOOTHING = 2**0.5  # for derivatives, whose noise a regression averages out, but not their bias


@dataclass(frozen=True, eq=False)
class Track:
    ticks: np.ndarray  # the times, in typical steps since the start of their piece
    step: float
    pieces: list[slice]
    order: int
    points: np.ndarray  # the states, their derivatives below the order, and the controls
    smoothed: np.ndarray  # the same with smooth states
    noise: np.ndarray  # of each cell of the states, as given or else as estimated
    roughness: np.ndarray  # the larger of the given and the estimated noise, in deviations of the states
    smoothing: np.ndarray  # for each state, the samples between the knots of its smooth copy
    stride: float  # samples in the shortest main feature


def make_track(series: Series, order: int) -> Track:
    assert series.t is not None
    states, pieces, count = series.states, series.pieces, series.states.shape[1]
    step = float(np.median(np.concatenate([np.diff(series.t[piece]) for piece in pieces])))
    ticks = np.concatenate([series.t[piece] - series.t[piece.start] for piece in pieces]) / step
    scaling = Scaling.standard(states)
    scaled = scaling.apply(states)
    seen = np.column_stack([noise_per_sample(ticks, x, pieces) for x in (states / scaling.scale).T])
    noise = np.where(np.isnan(series.noise), seen * scaling.scale, series.noise)
    roughness = np.maximum(seen, np.maximum(noise, series.least_noise) / scaling.scale).clip(_LEAST_NOISE)
    scales = time_scales(ticks, scaled, pieces, rms(roughness))
    curves = smooth(ticks, scaled, pieces, scales.smoothing, [0]) * scaling.scale + scaling.shift
    # A curve through every noisy sample has wild slopes where two times are close.
    strides = np.maximum(scales.smoothing / _UNDERSMOOTHING, np.where(rms(seen) > 1e-3, 1.5, 1))
    rates = smooth(ticks, scaled, pieces, strides, range(1, order))
    rates *= np.tile(scaling.scale, order - 1) / np.repeat(step ** np.arange(1, order), count)
    points, smoothed = (np.hstack([first, rates, series.controls]) for first in (states, curves))
    return Track(
        ticks,
        step,
        pieces,
        order,
        points,
        smoothed,
        noise,
        roughness,
        scales.smoothing,
        scales.features.min(),
    )
