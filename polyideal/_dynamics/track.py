"""Trajectories made ready for regression, with their noise, smooth copies and lower derivatives."""

from collections.abc import Sequence

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.noise import noise_per_sample
from polyideal._dynamics.series import Series
from polyideal._dynamics.signals import rms, smooth, time_scales
from polyideal._evidence.conventions import FIT_ERROR, NOTABLE_DISTANCE

_COARSE = 4  # samples in a main feature, which is about a quarter of a cycle
_UNDERSMOOTHING = 2**0.5  # for derivatives, whose noise a regression averages out, but not their bias


class Track:
    """
    Attributes:
        ticks: The times, in typical steps since the start of their piece.
        noise: Of each cell of the states, as given or else as estimated.
        roughness: The larger of the given and the estimated noise, in deviations of the states.
        points: The states, their derivatives below the order, and the controls.
        smoothed: The same with smooth states.
    """

    def __init__(self, series: Series, order: int) -> None:
        states, pieces = series.states, series.pieces
        self.series, self.order, self.pieces, self._scaling = series, order, pieces, Scaling.standard(states)
        self.step = float(np.median(np.concatenate([np.diff(series.t[piece]) for piece in pieces])))
        self.ticks = np.concatenate([series.t[piece] - series.t[piece.start] for piece in pieces]) / self.step
        scale, self._scaled = self._scaling.scale, self._scaling.apply(states)
        seen = np.column_stack([noise_per_sample(self.ticks, x, pieces) for x in (states / scale).T])
        self.noise = np.where(np.isnan(series.noise), seen * scale, series.noise)
        known = np.maximum(self.noise, series.least_noise) / scale
        self.roughness = np.maximum(seen, known).clip(FIT_ERROR)
        self.scales = time_scales(self.ticks, self._scaled, pieces, rms(self.roughness))
        # A curve through every noisy sample has wild slopes where two times are close.
        least = np.where(rms(seen) > NOTABLE_DISTANCE, 1.5, 1)
        self._strides = np.maximum(self.scales.smoothing / _UNDERSMOOTHING, least)
        self.points = np.hstack([states, self.derivatives(range(1, order)), series.controls])
        self.smoothed = self.smoothed_within(np.inf)

    @property
    def is_coarse(self) -> bool:
        """Whether the signal changes so fast that some of it passes for noise."""
        return bool(self.scales.features.min() < _COARSE)

    def smoothed_within(self, stride: float) -> np.ndarray:
        """The points, with the states on splines whose knots are at most `stride` samples apart."""
        curves = smooth(self.ticks, self._scaled, self.pieces, np.minimum(self.scales.smoothing, stride), [0])
        return np.c_[curves * self._scaling.scale + self._scaling.shift, self.points[:, curves.shape[1] :]]

    def derivatives(self, orders: Sequence[int]) -> np.ndarray:
        """Of the smoothed states, one block of columns for each order."""
        units = np.outer(self.step ** -np.array(orders), self._scaling.scale).ravel()
        return smooth(self.ticks, self._scaled, self.pieces, self._strides, orders) * units
