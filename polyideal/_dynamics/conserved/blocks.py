"""Cut trajectories into short blocks of samples, over which the noise is averaged.

The mean of a conserved quantity over any block is its value on the trajectory. Averaging therefore lowers
the noise and adds no error, and a slow change shows that single samples would hide.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.series import Series
from polyideal._dynamics.signals import centred_differences, pieces_of
from polyideal._dynamics.track import Track
from polyideal._evidence.conventions import MAX_DISTANCE, SOLVER_ERROR
from polyideal._evidence.residuals import TINY
from polyideal._fitting.robust import MEDIAN_SIZE

# These bound the work, however long and many the trajectories are.
_MAX_BLOCKS, _MAX_SAMPLES, _MAX_TRAJECTORIES = 1200, 20_000, 300
_LEAST_BLOCKS = 20  # in a trajectory that has as many samples
_BLOCK_LENGTH = 0.25  # of the trajectory's radius, so that the gradient at its middle stands for all of it
_SPARSE_NOISE = 0.03  # the most noise that is assumed where samples are too far apart to tell it from motion
_CLEAR = 5  # deviations of the noise, beyond which a jump or a distance from zero is real
_RETURN = (
    0.75  # a trajectory turns back if it comes within this share of its farthest distance from its start
)


@dataclass(frozen=True, eq=False)
class Blocks:
    samples: np.ndarray  # the rows of all blocks, one block after another, in the user's units
    sizes: np.ndarray  # the number of samples in each block
    trajectory: np.ndarray  # for each block, the number of its trajectory among those in use
    noise: np.ndarray  # (blocks, states): of one sample, in deviations of the states; it may be too high
    scale: np.ndarray  # those deviations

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
        means = self.means(self.samples.T).T / self.scale
        distances = [
            np.linalg.norm(means[own] - means[own.start], axis=1) for own in pieces_of(self.trajectory)
        ]
        return sum(each[each.argmax() :].min() for each in distances) < _RETURN * sum(map(max, distances))

    @cached_property
    def _members(self) -> sparse.csr_array:
        return sparse.csr_array((np.ones(len(self.sizes)), (self.trajectory, np.arange(len(self.sizes)))))

    def means(self, values: np.ndarray) -> np.ndarray:
        """From a value for each sample to one for each block, along the last axis."""
        return np.add.reduceat(values, np.cumsum(self.sizes) - self.sizes, axis=-1) / self.sizes

    def centred(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each block's row less the weighted mean of its trajectory, times the block's weight."""
        levels = self._members @ (values * weights[:, None] ** 2) / (self._members @ weights**2)[:, None]
        return (values - levels[self.trajectory]) * weights[:, None]


def make_blocks(series: Series, positive: bool) -> Blocks:
    """If `positive`, no block is kept where noise may take a state to 0, so that it has a logarithm."""
    series = series.take(series.piece % -(-len(series.pieces) // _MAX_TRAJECTORIES) == 0)
    X, track, scale = series.states, Track(series, 1), Scaling.standard(series.states).scale
    noise, jumps = track.noise / scale, np.abs(centred_differences(series.t, X / scale, series.pieces, 4))
    noise *= np.minimum(np.median(jumps / (noise + TINY), axis=0) / MEDIAN_SIZE, 1)
    moves = np.any([np.ptp(X[own], axis=0) for own in series.pieces], axis=0)
    noise = np.maximum(noise, moves * series.least_noise / scale)
    # Strays that lie close together were not set aside as spikes, and would spoil their blocks.
    is_clear = np.all(jumps <= np.maximum(_CLEAR * noise, MAX_DISTANCE), axis=1)
    cuts = [_cut(track.smoothed[own] / scale, own) for own in series.pieces]
    if len(X) < 2 * sum(map(len, cuts)):
        noise = noise.clip(0 if jumps.any() else _SPARSE_NOISE, _SPARSE_NOISE)
    if positive:
        margins = _CLEAR * noise * scale
        is_clear &= np.all((margins < X) | (-margins > X).any(axis=0), axis=1)
    clear = [[rows for rows in own if is_clear[rows].all()] for own in cuts]
    cuts = [few if len(few) > 2 else own for few, own in zip(clear, cuts, strict=True)]
    share = _MAX_BLOCKS / sum(map(len, cuts))
    cuts = [[own[k] for k in _evenly(len(own), int(share * len(own)) + 2)] for own in cuts]
    longest = _MAX_SAMPLES // sum(map(len, cuts))
    blocks = [rows[_evenly(len(rows), longest)] for own in cuts for rows in own]
    return Blocks(
        samples=X[np.concatenate(blocks)],
        sizes=np.array(list(map(len, blocks))),
        trajectory=np.repeat(np.arange(len(cuts)), list(map(len, cuts))),
        noise=np.sqrt([np.mean(noise[rows] ** 2, axis=0) for rows in blocks]),
        scale=scale,
    )


def _evenly(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spread numbers below `count`."""
    return np.arange(count) if count <= most else np.arange(most) * count // most


def _cut(curve: np.ndarray, piece: slice) -> list[np.ndarray]:
    """The rows of each block of one trajectory. Its smooth `curve` moves only a short way within one."""
    rows = np.arange(piece.start, piece.stop)
    if len(rows) < 2 * _LEAST_BLOCKS:
        return list(rows[:, None])
    radius = np.linalg.norm(curve.std(axis=0)) + SOLVER_ERROR
    path = np.r_[0, np.cumsum(np.linalg.norm(np.diff(curve, axis=0), axis=1))]
    # The half keeps an exactly steady progress off the whole numbers, where rounding would decide.
    progress = path / (_BLOCK_LENGTH * radius) + (np.arange(len(rows)) * _LEAST_BLOCKS + 0.5) / len(rows)
    # A stray at either end cannot be recognized, so those two samples are left out.
    return np.split(rows[1:-1], np.flatnonzero(np.diff(np.floor(progress[1:-1]))) + 1)
