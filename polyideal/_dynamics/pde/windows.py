"""Windows that are products of one bump along each axis, and their choice from the data.

An integral against every window is one matrix product along each axis, so it costs little more than reading
the grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import Polynomial
from scipy.signal import savgol_coeffs

from polyideal._dynamics.pde.fields import AXES, as_floats
from polyideal._evidence.residuals import TINY

MAX_WINDOWS, _CELLS = 1800, 700_000  # the most that are used, which bounds the time and the memory
_SMOOTHNESS = 4  # a bump vanishes at its ends to so many orders more than the highest derivative
_SAMPLED_LINES = 300
_AUDIBLE = 1.3  # times the power of the noise
Orders = tuple[int, ...]  # of a derivative, along each axis


@dataclass(frozen=True, eq=False)
class Axis:
    """Bumps (1 - s^2)^power, a quarter of their width apart. Derivatives are with respect to s."""

    cells: slice  # the part of the user's grid that is used
    half: int  # the cells from a bump's centre to its end
    power: int

    @cached_property
    def size(self) -> int:
        return len(range(self.cells.start, self.cells.stop, self.cells.step))

    @cached_property
    def centres(self) -> np.ndarray:
        count = _count(self.size, self.half)
        return np.linspace(self.half - 1, self.size - self.half, count).round().astype(int)

    @cached_property
    def _positions(self) -> np.ndarray:
        return (np.arange(self.size) - self.centres[:, None]) / self.half

    @cached_property
    def inside(self) -> np.ndarray:
        return np.abs(self._positions) < 1

    @cached_property
    def weights(self) -> list[np.ndarray]:
        """For each order, the (windows, cells) matrix that gives the weighted means of that derivative."""
        bump, orders = Polynomial([1, 0, -1]) ** self.power, range(self.power - _SMOOTHNESS + 1)
        plain, *others = (
            (-1) ** k * bump.deriv(k)(self._positions.clip(-1, 1)) * self.inside for k in orders
        )
        total = plain[0].sum()
        # The derivative of a constant must vanish exactly, however large the field's offset is.
        return [plain / total, *((each - each[0].sum() / total * plain) / total for each in others)]

    @cached_property
    def pairs(self) -> tuple[np.ndarray, ...]:
        """The numbers of the windows that overlap, as two arrays."""
        return np.nonzero(self.inside @ self.inside.T)

    def kernel(self, order: int) -> np.ndarray:
        """The weights of a pointwise derivative, from a polynomial fitted to the nearby cells."""
        degree = self.power - 2 + self.power % 2
        length = max(degree, self.half // 4 * 2) + 1
        if not order:
            return np.eye(length)[length // 2]
        return savgol_coeffs(length, degree, order, use="dot") * float(self.half) ** order


def contract(values: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """Multiply each axis of `values` by its matrix."""
    for matrix in matrices:
        values = np.tensordot(values, matrix, (0, 1))
    return values


def choose_axes(fields: Sequence[np.ndarray], max_order: int, most: int) -> tuple[list[Axis], np.ndarray]:
    """At most `most` windows whose sides go with the fields' features, and the features' lengths in cells.

    The windows are as small as their number allows. If that would make them much wider than the features,
    which they would then average away, they cover only the part of the grid that changes most.
    """
    sizes = np.array(fields[0].shape)
    powers = _SMOOTHNESS + np.array([1, *[max_order] * (len(sizes) - 1)])
    for name, size, power in zip(AXES, sizes, powers, strict=False):
        if size < 2 * power - 1:
            raise ValueError(f"The grid {name} has {size} points, and needs at least {2 * power - 1}.")
    lengths, finest, activity = zip(*(_features(fields, axis) for axis in range(len(sizes))), strict=True)
    least = np.minimum(powers + 1, (sizes + 1) // 2)
    widest = np.maximum(sizes // 5, least)
    for factor in np.geomspace(0.002, 0.7, 150):
        halves = np.maximum(factor * np.array(lengths), finest).round().clip(least, widest).astype(int)
        if np.prod(_count(sizes, halves)) <= most:
            break
    used, steps = sizes.copy(), np.ones_like(sizes)
    while (counts := _count(used // steps, halves // steps)).prod() > most or np.prod(used // steps) > _CELLS:
        spare = halves // (steps + 1) / least
        if np.prod(counts) <= most and spare.max() >= 1:
            steps[spare.argmax()] += 1
        else:
            used[counts.argmax()] -= steps[counts.argmax()]
    axes = []
    for change, size, step, half, power in zip(activity, used, steps, halves, powers, strict=True):
        start = int(np.convolve(change, np.ones(size), "valid").argmax())
        axes.append(Axis(slice(start, start + size, step), int(half // step), int(power)))
    return axes, np.array(lengths)


def _count(size: np.ndarray | int, half: np.ndarray | int) -> np.ndarray:
    return np.asarray(2 * (size + 1 - 2 * half) // half + 1)


def _features(fields: Sequence[np.ndarray], axis: int) -> tuple[float, float, np.ndarray]:
    """From the spectra of some lines along an axis: two wavelengths in cells, and where the fields vary.

    The first wavelength is that of the main features, and the second the shortest that shows above the noise.
    """
    size, others = fields[0].shape[axis], np.delete(fields[0].shape, axis)
    chosen = np.random.default_rng(0).integers(others, size=(_SAMPLED_LINES, len(others)))
    main, finest, activity = float(size), float(size), np.zeros(size)
    wavelengths = 1 / np.fft.rfftfreq(size)[1:]
    for field in fields:
        lines = np.ma.masked_invalid(as_floats(np.moveaxis(field, axis, -1)[tuple(chosen.T)]))
        lines = (lines - lines.mean(axis=1, keepdims=True)).filled(0)
        lines /= np.abs(lines).max() or 1
        spectra = np.fft.rfft(np.r_[lines.real, lines.imag] * np.hanning(size))
        power = np.sum(np.abs(spectra[:, 1:]) ** 2, axis=0)
        floor = np.median(power[-len(power) // 4 :])
        # The signal ends where it stays under a share of the noise.
        loudness = np.log((power + TINY) / (floor + TINY) / _AUDIBLE).clip(-1, 1)
        signal = (power - floor)[: np.cumsum(loudness).argmax() + 1]
        finest = min(finest, wavelengths[len(signal) - 1])
        if signal.sum() > 0:
            main = min(main, np.average(wavelengths[: len(signal)] ** -2, weights=signal.clip(0)) ** -0.5)
        activity += np.abs(lines).mean(axis=0)
    return main, finest, activity
