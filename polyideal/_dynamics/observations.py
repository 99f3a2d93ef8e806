"""Trajectories, maps and given derivatives as one kind of data: `targets = average @ f(points) + errors`."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from polyideal._dynamics.propagation import Propagation
from polyideal._dynamics.signals import smooth
from polyideal._dynamics.weak import WeakForm
from polyideal._dynamics.windows import Windows
from polyideal._search.pointwise import PointForm

_MOST_JOINT_STATES = 6  # the work of weighing equations together grows with the cube of their number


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
    jumps: np.ndarray  # (samples, last variables): how far each scaled control is from a smooth curve
    joint: bool  # whether all the equations are weighed together, as they share the noise
    ticks: np.ndarray | None  # the times within each piece, if the windows are integrals over time
    pieces: list[slice]

    @classmethod
    def in_weak_form(cls, form: WeakForm) -> "Observations":
        track, count = form.track, len(form.units)
        smoothed, scaled = track.points.copy(), form.scaling.apply(track.points)[:, :count]
        curves = smooth(track.ticks, scaled, track.pieces, np.minimum(track.smoothing, form.stride), [0])
        smoothed[:, :count] += (curves - scaled) * form.scaling.scale[:count]
        return cls(
            track.points,
            smoothed,
            form.scaling.scale,
            form.targets,
            form.units,
            np.zeros(count),
            form.propagation,
            form.jumps,
            track.order == 1 and count <= _MOST_JOINT_STATES,
            track.ticks,
            track.pieces,
        )

    @classmethod
    def at_points(cls, form: PointForm) -> "Observations":
        identity, zero = sparse.eye_array(form.samples, format="csr"), sparse.csr_array((form.samples,) * 2)
        propagation = Propagation(
            Windows(zero, identity, zero), np.tile(form.noise / form.scaling.scale, (form.samples, 1))
        )
        return cls(
            form.points,
            form.points,
            form.scaling.scale,
            form.targets,
            form.units,
            form.target_noise,
            propagation,
            form.points[:, :0],
            False,
            None,
            [slice(0, form.samples)],
        )

    @property
    def average(self) -> sparse.csr_array:
        return self.propagation.windows.average

    def with_variable(self, values: np.ndarray) -> "Observations":
        """With one more variable, which is exact and smooth."""
        points, smoothed = np.c_[self.points, values], np.c_[self.smoothed, values]
        scale, jumps = np.r_[self.scale, values.std()], np.c_[self.jumps, 0 * values]
        return replace(self, points=points, smoothed=smoothed, scale=scale, jumps=jumps)

    def group(self, target: int) -> list[int]:
        """The equations that are weighed together with `target`."""
        return list(range(len(self.units))) if self.joint else [target]
