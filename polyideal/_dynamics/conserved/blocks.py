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
from polyideal._dynamics.noise import noise_per_sample
from polyideal._dynamics.signals import centred_differences, end_to_end, rms, smooth, time_scales
from polyideal._evidence.conventions import MAX_DISTANCE, SOLVER_ERROR
from polyideal._evidence.residuals import TINY
from polyideal._fitting.robust import MEDIAN_SIZE

# These bound the work, however long and many the trajectories are.
_MAX_BLOCKS, _MAX_SAMPLES, _MAX_TRAJECTORIES = 1200, 20_000, 300
_LEAST_BLOCKS = 20  # in a trajectory that has as many samples
_BLOCK_LENGTH = 0.25  # of the trajectory's radius, so that the gradient at its middle stands for all of it
_SPARSE_NOISE = 0.03  # the most noise that is assumed where samples are too far apart to tell it from motion
_CLEAR = 5  # deviations of the noise, beyond which a jump or a distance from zero is real


@dataclass(frozen=True, eq=False)
class Blocks:
    samples: np.ndarray  # the rows of all blocks, one block after another, in the user's units
    sizes: np.ndarray  # the number of samples in each block
    trajectory: np.ndarray  # for each block, the number of its trajectory among those in use
    noise: np.ndarray  # (blocks, states): of one sample, in deviations of the states; it may be too high
    scaling: Scaling

    @cached_property
    def centres(self) -> np.ndarray:
        """The middle sample of each block."""
        return self.samples[np.cumsum(self.sizes) - (self.sizes + 1) // 2]

    @cached_property
    def errors(self) -> np.ndarray:
        """The (blocks, states) deviations of a block's mean, in deviations of the states."""
        return np.hypot(self.noise / np.sqrt(self.sizes)[:, None], SOLVER_ERROR)

    @cached_property
    def turn_back(self) -> bool:
        """Whether the trajectories come back toward their starts, as orbits do and decays do not."""
        means = self.means(self.scaling.apply(self.samples))
        paths = np.split(means, np.flatnonzero(np.diff(self.trajectory)) + 1)
        distances = [np.linalg.norm(path - path[0], axis=1) for path in paths]
        return sum(each[each.argmax() :].min() for each in distances) < sum(map(max, distances)) * 3 / 4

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
    times: Sequence[np.ndarray], trajectories: Sequence[np.ndarray], least_noise: np.ndarray, positive: bool
) -> Blocks:
    """Cut the trajectories into blocks, and estimate their noise.

    If `positive`, blocks are left out where only noise may take a state to zero, so that it has a logarithm.
    """
    scaling, used = Scaling.standard(np.vstack(trajectories)), _evenly(len(trajectories), _MAX_TRAJECTORIES)
    t, X = np.concatenate([times[k] for k in used]), np.vstack([trajectories[k] for k in used])
    pieces, scaled = end_to_end([len(times[k]) for k in used]), scaling.apply(X)
    noise = np.column_stack([noise_per_sample(t, x, pieces) for x in (X / scaling.scale).T])
    jumps = np.abs(centred_differences(t, scaled, pieces, 4))
    noise *= np.minimum(np.median(jumps / (noise + TINY), axis=0) / MEDIAN_SIZE, 1)
    noise = np.maximum(noise, least_noise / scaling.scale)
    # Strays that lie close together were not set aside as spikes, and would spoil their blocks.
    is_clear = np.all(jumps <= np.maximum(_CLEAR * noise, MAX_DISTANCE), axis=1)
    rows = [_cut(t, scaled, noise, piece) for piece in pieces]
    if len(X) < 2 * sum(map(len, rows)):
        noise = noise.clip(0 if jumps.any() else _SPARSE_NOISE, _SPARSE_NOISE)
    if positive:
        margins = _CLEAR * noise * scaling.scale
        is_clear &= np.all((margins < X) | (-margins > X).any(axis=0), axis=1)
    clear = [[block for block in own if is_clear[block].all()] for own in rows]
    rows = [few if len(few) > 2 else own for few, own in zip(clear, rows, strict=True)]
    share = _MAX_BLOCKS / sum(map(len, rows))
    rows = [[own[k] for k in _evenly(len(own), int(share * len(own)) + 2)] for own in rows]
    longest = _MAX_SAMPLES // sum(map(len, rows))
    blocks = [block[_evenly(len(block), longest)] for own in rows for block in own]
    return Blocks(
        samples=X[np.concatenate(blocks)],
        sizes=np.array(list(map(len, blocks))),
        trajectory=np.repeat(np.arange(len(rows)), list(map(len, rows))),
        noise=np.sqrt([np.mean(noise[block] ** 2, axis=0) for block in blocks]),
        scaling=scaling,
    )


def _evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spread numbers below `count`."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def _cut(t: np.ndarray, X: np.ndarray, noise: np.ndarray, piece: slice) -> list[np.ndarray]:
    """The rows of each block of one trajectory. The states move only a short way within one."""
    t, X, rows = t[piece], X[piece], np.arange(piece.start, piece.stop)
    if len(X) < 2 * _LEAST_BLOCKS:
        return list(rows[:, None])
    whole = [slice(0, len(X))]
    curve = smooth(t, X, whole, time_scales(t, X, whole, rms(noise[piece])).smoothing, [0])
    radius = np.linalg.norm(curve.std(axis=0)) + SOLVER_ERROR
    path = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    # The half keeps an exactly steady progress off the whole numbers, where rounding would decide.
    progress = path / (_BLOCK_LENGTH * radius) + (np.arange(len(X)) * _LEAST_BLOCKS + 0.5) / len(X)
    # A stray at either end cannot be recognized, so those two samples are left out.
    return np.split(rows[1:-1], np.flatnonzero(np.diff(np.floor(progress[1:-1]))) + 1)
