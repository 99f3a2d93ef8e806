"""Cut trajectories into short blocks of samples, over which the noise is averaged.

The mean of a conserved quantity over any block is its value on the trajectory. Averaging therefore lowers
the noise and adds no error, and a slow change shows that single samples would hide.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.signals import smooth, time_scales, unit_differences
from polyideal._fitting.robust import MEDIAN_SIZE
from polyideal._fitting.thresholds import thresholds

# These bound the work, however long and many the trajectories are.
_MAX_BLOCKS, _MAX_SAMPLES, _MAX_TRAJECTORIES = 1200, 20_000, 300
_LEAST_BLOCKS = 20  # in a trajectory that has as many samples
_NOISE_ORDERS = (2, 6, 8)
_LEAST_FOR_NOISE = 12  # samples in a trajectory whose noise can be measured


@dataclass(frozen=True, eq=False)
class Blocks:
    samples: np.ndarray  # the rows of all blocks, one block after another, in the user's units
    sizes: np.ndarray  # the number of samples in each block
    trajectory: np.ndarray  # for each block, the number of its trajectory among those in use
    noise: np.ndarray  # (blocks, states): of one sample, in deviations of the states; or a bound on that
    measured: np.ndarray  # for each state, whether its noise was measured and is not only a bound
    scaling: Scaling

    @property
    def trajectories(self) -> int:
        return int(self.trajectory[-1]) + 1

    @cached_property
    def centres(self) -> np.ndarray:
        """The middle sample of each block."""
        return self.samples[np.cumsum(self.sizes) - (self.sizes + 1) // 2]

    @cached_property
    def errors(self) -> np.ndarray:
        """The (blocks, states) deviations of a block's mean, in deviations of the states."""
        return np.hypot(self.noise / np.sqrt(self.sizes)[:, None], thresholds.series.solver_drift)

    @cached_property
    def turn_back(self) -> bool:
        """Whether the trajectories come back toward their starts, as orbits do and decays do not."""
        means = self.means(self.scaling.apply(self.samples))
        out = back = 0.0
        for path in np.split(means, np.flatnonzero(np.diff(self.trajectory)) + 1):
            distances = np.linalg.norm(path - path[0], axis=1)
            out, back = out + distances.max(), back + (np.maximum.accumulate(distances) - distances).max()
        return back >= thresholds.series.least_return * out

    @cached_property
    def _members(self) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(self.sizes)), (self.trajectory, np.arange(len(self.sizes)))))

    def means(self, values: np.ndarray) -> np.ndarray:
        """From one row for each sample to one row for each block."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes) / self.sizes[:, None]

    def totals(self, values: np.ndarray) -> np.ndarray:
        """From one row for each block to the sum of those in each trajectory."""
        return self._members @ values

    def centred(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each block's row less the weighted mean of its trajectory, times the block's weight."""
        levels = self.totals(values * weights[:, None] ** 2) / self.totals(weights**2)[:, None]
        return (values - levels[self.trajectory]) * weights[:, None]


def make_blocks(
    times: Sequence[np.ndarray],
    trajectories: Sequence[np.ndarray],
    least_noise: np.ndarray,
    *,
    positive: bool,
    measure: bool,
) -> Blocks:
    """Cut the trajectories into blocks, and estimate their noise.

    If `positive`, blocks are left out where only noise may take a state to zero, so that it has a logarithm.
    Unless `measure`, the differences of the samples are taken for no more than a bound on the noise.
    """
    scaling = Scaling.standard(np.vstack(trajectories))
    used = _evenly(len(trajectories), _MAX_TRAJECTORIES)
    times, trajectories = [times[k] for k in used], [trajectories[k] for k in used]
    scaled = [scaling.apply(X) for X in trajectories]
    noise, measured = _noise(times, scaled, measure)
    noise = np.maximum(noise, least_noise / scaling.scale)
    rows = [_cut(*each) for each in zip(times, scaled, noise, strict=True)]
    if positive:
        rows = _away_from_zero(rows, trajectories, noise * measured * scaling.scale)
    share = _MAX_BLOCKS / sum(map(len, rows))
    rows = [[own[k] for k in _evenly(len(own), max(4, int(share * len(own))))] for own in rows]
    longest = max(_MAX_SAMPLES // sum(map(len, rows)), 1)
    rows = [[block[_evenly(len(block), longest)] for block in own] for own in rows]
    numbers = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    return Blocks(
        samples=np.vstack([X[np.concatenate(own)] for X, own in zip(trajectories, rows, strict=True)]),
        sizes=np.array([len(block) for own in rows for block in own]),
        trajectory=numbers,
        noise=noise[numbers],
        measured=measured,
        scaling=scaling,
    )


def _evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spread numbers below `count`."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def _noise(
    times: Sequence[np.ndarray], scaled: Sequence[np.ndarray], measure: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The (trajectories, states) noise, and for each state whether it is more than an upper bound.

    The differences of white noise have one size at every order. If they still shrink, or are nearly as large
    as the motion, then the samples are too far apart to tell the noise from the signal.
    """
    limits, states = thresholds.series, scaled[0].shape[1]
    long = [k for k, X in enumerate(scaled) if len(X) >= _LEAST_FOR_NOISE]
    if not long:
        return np.full((len(scaled), states), limits.unmeasured_noise), np.zeros(states, dtype=bool)
    # Medians ignore the few fast passages, such as a planet's at its perihelion.
    sizes = [
        [np.abs(unit_differences(times[k], scaled[k], order)[1]) for k in long] for order in _NOISE_ORDERS
    ]
    pooled = np.array([np.median(np.vstack(each), axis=0) for each in sizes]) / MEDIAN_SIZE
    motion = np.sqrt(np.mean([scaled[k].var(axis=0) for k in long], axis=0))
    measured = (pooled[-1] >= limits.noise_plateau * pooled[-2]) & (pooled[0] < limits.mostly_noise * motion)
    measured &= measure
    noise = np.tile(pooled[-1], (len(scaled), 1))
    for k, own in zip(long, sizes[-1], strict=True):
        # A short trajectory leans on the others, as its own median is uncertain.
        weight = len(own) / (len(own) + _LEAST_FOR_NOISE)
        noise[k] = weight * np.median(own, axis=0) / MEDIAN_SIZE + (1 - weight) * pooled[-1]
    return np.where(measured, noise, np.minimum(pooled[-1], limits.unmeasured_noise)), measured


def _cut(t: np.ndarray, X: np.ndarray, noise: np.ndarray) -> list[np.ndarray]:
    """The rows of each block. The states move only a short way within one."""
    rows, whole = np.arange(len(X)), [slice(0, len(X))]
    if len(X) < 2 * _LEAST_BLOCKS:
        return list(rows[:, None])
    curve = smooth(t, X, whole, time_scales(t, X, whole, noise).smoothing, [0])
    radius = np.linalg.norm(curve.std(axis=0)) + thresholds.series.solver_drift
    path = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    progress = path / (thresholds.series.block_length * radius) + rows * _LEAST_BLOCKS / len(X)
    # The half keeps an exactly steady progress off the whole numbers, where rounding would decide.
    return np.split(rows, np.flatnonzero(np.diff(np.floor(progress + 0.5 / len(X)))) + 1)


def _away_from_zero(
    rows: list[list[np.ndarray]], trajectories: Sequence[np.ndarray], noise: np.ndarray
) -> list[list[np.ndarray]]:
    margins = thresholds.series.positive_sigmas * noise
    positive = np.all(
        [X.min(axis=0) > -margin for X, margin in zip(trajectories, margins, strict=True)], axis=0
    )
    kept = []
    for own, X, margin in zip(rows, trajectories, margins, strict=True):
        clear = [
            block
            for block in own
            if np.all(((X[block].mean(axis=0) > margin) & (X[block].min(axis=0) > margin / 3))[positive])
        ]
        kept.append(clear if len(clear) >= max(2, len(own) / 4) else own)
    return kept
