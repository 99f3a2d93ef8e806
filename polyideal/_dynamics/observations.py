"""Trajectories, maps and given derivatives as one kind of data: `targets = average @ f(points) + errors`."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.propagation import Propagation
from polyideal._dynamics.signals import FAINT, centred_differences, rms
from polyideal._dynamics.track import Track
from polyideal._dynamics.windows import Windows, make_windows
from polyideal._evidence.whitened import understatement
from polyideal._search.pointwise import PointForm

_MOST_JOINT_STATES = 6  # the work of weighing equations together grows with the cube of their number
_LEAST_WINDOWS, _WINDOWS_PER_VARIABLE = 150, 20  # fewer would leave too little to select terms by
_LEAST_GAIN = 3  # by which interpolation may amplify noise; faint noise may grow by more
_JUMP_ORDER = 6  # of the differences in which a smooth control cancels
# A control whose jumps are this share of its deviation needs windows this far apart, which average them out.
_ROUGH_CONTROL, _ROUGH_CONTROL_STRIDE = 0.1, 8


@dataclass(frozen=True, eq=False)
class Observations:
    """A *window* is a row of the targets. For maps and given derivatives, it holds a single sample."""

    points: np.ndarray  # (samples, variables) as measured, in the user's units
    smoothed: np.ndarray  # the same without the noise that is too fast for the windows to see
    scale: np.ndarray  # of the variables
    targets: np.ndarray  # (windows, equations), divided by `units`
    units: np.ndarray
    target_noise: np.ndarray  # what is known of the targets' own errors, as deviations
    propagation: Propagation
    jumps: np.ndarray  # (samples, variables): how far each scaled control is from a smooth curve, or 0
    track: Track | None = None  # if the windows are integrals over time

    @classmethod
    def in_weak_form(cls, track: Track) -> Self:
        scaling, (samples, count) = Scaling.standard(track.points), track.noise.shape
        scaled, units = scaling.apply(track.points), scaling.scale[:count] / track.step**track.order
        jumps = centred_differences(track.ticks, scaled, track.pieces, _JUMP_ORDER)
        jumps[:, : count * track.order] = 0
        least_windows = max(_LEAST_WINDOWS, _WINDOWS_PER_VARIABLE * len(scaling.scale))
        stride = max(1, min(track.scales.features.min() / 2, samples / least_windows))
        if np.any(rms(jumps) > _ROUGH_CONTROL):
            stride = max(stride, min(_ROUGH_CONTROL_STRIDE, samples / _WINDOWS_PER_VARIABLE))
        gain = max(_LEAST_GAIN, FAINT / rms(track.roughness).max())
        windows = make_windows(track.ticks, track.pieces, track.order, stride, gain)
        targets, propagation = windows.derivative @ scaled[:, :count], Propagation(windows, track.roughness)
        points, smoothed = track.points, track.smoothed_within(stride)
        return cls(points, smoothed, scaling.scale, targets, units, 0 * units, propagation, jumps, track)

    @classmethod
    def at_points(cls, form: PointForm) -> Self:
        identity, X, scale = sparse.eye_array(form.samples, format="csr"), form.points, form.scaling.scale
        noise = np.tile(form.noise / scale, (form.samples, 1))
        propagation = Propagation(Windows(0 * identity, identity, 0 * identity, 0 * identity), noise)
        return cls(X, X, scale, form.targets, form.units, form.target_noise, propagation, 0 * noise)

    @property
    def average(self) -> sparse.csr_array:
        return self.propagation.windows.average

    def understatement(self, target: int) -> float:
        """By what factor the variance of the target's noise may be too low, if the samples gave it."""
        is_estimated = self.track and np.isnan(self.track.series.noise[:, target]).any()
        return understatement(len(self.points)) if is_estimated else 1.0

    def with_variables(self, values: np.ndarray) -> Self:
        """With more variables, which are taken to be exact and smooth."""
        points, smoothed = np.c_[self.points, values], np.c_[self.smoothed, values]
        scale, jumps = np.r_[self.scale, Scaling.standard(values).scale], np.c_[self.jumps, 0 * values]
        return replace(self, points=points, smoothed=smoothed, scale=scale, jumps=jumps)

    def group(self, target: int) -> list[int]:
        """The equations that are weighed together with `target`, as they share the noise."""
        is_joint = self.track and self.track.order == 1 and len(self.units) <= _MOST_JOINT_STATES
        return list(range(len(self.units))) if is_joint else [target]
