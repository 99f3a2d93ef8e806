"""From real logs to complete rows: spikes are set aside, short gaps are bridged, and long ones are cut."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import median_filter

from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import count_of, format_number
from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.noise import find_spikes, rounding_noise
from polyideal._dynamics.series import Series
from polyideal._dynamics.signals import noise_from_differences, pieces_of, rough_columns
from polyideal._evidence.precision import level_step

LEAST_SAMPLES = 10
_EVEN = 0.15  # even steps may differ by this share, as calendar months and loggers' clocks do
_OUTAGE, _UNEVEN_OUTAGE = 4.5, 20  # a gap of so many usual steps is not bridged, on an even or uneven clock
_COARSE_STEP = 0.001  # of a signal's deviation; finer steps are ordinary rounding
_MAX_PIECE = 50_000  # a longer trajectory is cut into pieces of this many samples, which bounds the memory


def complete_rows(given: Series, is_smooth: bool) -> Series:
    """Only where the states lie on a smooth curve can a sample be taken for a spike, or be interpolated."""
    series = _repaired(given) if is_smooth else given
    missing = int(np.sum(~given.complete & ~series.complete))
    remark = f"Left out {count_of(missing, 'row')} with missing values."
    return series.take(series.complete).with_remark(remark, missing)


def numbered_steps(series: Series) -> Series:
    """The series of a map, with the number of each step as its time. Skipped steps keep their numbers."""
    steps, inside = np.diff(series.t), np.diff(series.piece) == 0
    usual = np.quantile(steps[inside], 0.5, method="lower")
    counts = np.maximum(np.rint(steps * inside / usual), 1)
    for step in steps[inside & (np.abs(steps / usual - counts) > _EVEN * counts)][:1]:
        raise ValueError(
            f"A map needs even steps, but t has steps of {usual:.6g} and {step:.6g}; leave t out to take "
            "each row as one step."
        )
    return replace(series, t=np.r_[0, np.cumsum(counts)], in_seconds=False)


def long_gaps(series: Series, clock: Series) -> np.ndarray:
    """For each step, whether a piece should end there. The `clock` still has its incomplete rows."""
    short, usual = np.quantile(np.diff(clock.t)[np.diff(clock.piece) == 0], [0.1, 0.5])
    factor, steps = _OUTAGE if short > (1 - _EVEN) * usual else _UNEVEN_OUTAGE, np.diff(series.t)
    is_long = np.arange(1, len(series.t)) % _MAX_PIECE == 0
    for own in (slice(piece.start, piece.stop - 1) for piece in series.pieces):
        is_long[own] |= steps[own] > factor * median_filter(steps[own], 15, mode="mirror")
    return is_long


def cut(series: Series, gaps: np.ndarray, shortest: int) -> Series:
    """With a new piece after each of the `gaps`, and without the pieces that are then too short."""
    piece = series.piece + np.r_[0, np.cumsum(gaps)]
    is_used = np.bincount(piece)[piece] >= shortest
    if is_used.sum() < LEAST_SAMPLES:
        raise ValueError(
            f"There are too few samples between the long gaps and missing values: a fit needs "
            f"{LEAST_SAMPLES}, in stretches of at least {shortest}."
        )
    remark = f"Left out {count_of(int(np.sum(~is_used)), 'row')} between gaps, in stretches too short to use."
    return replace(series, piece=piece).take(is_used).with_remark(remark, not is_used.all())


def _repaired(series: Series) -> Series:
    names, t = (
        series.state_columns.names,
        np.concatenate([series.t[p] - series.t[p.start] for p in series.pieces]),
    )
    t = t / (t.max() or 1.0) * len(t)  # high differences would overflow in extreme units
    examined = (_examine(t, x, series.piece) for x in series.states.T)
    spikes, steps, noise, least_noise = map(np.transpose, zip(*examined, strict=True))
    states = np.where(spikes, np.nan, series.states)
    known = ~np.isnan(states)
    for piece in series.pieces if _needs_every_row(known, series) else ():
        for column in states[piece].T:
            _interpolate(t[piece], column)
    filled = ~known & ~np.isnan(states)
    # A filled cell repeats the noise of its neighbours, which then counts for more.
    repeated = noise * np.sqrt(1 + filled.sum(axis=0) / known.sum(axis=0)) * filled.any(axis=0)
    coarse = ", ".join(
        f"{format_number(s)} in {TEXT.name(n)}" for n, s in zip(names, steps, strict=True) if s
    )
    return (
        replace(series, states=states, least_noise=np.maximum(least_noise, repeated))
        .with_remark(f"Set aside {_listed(spikes, 'spike', names)}.", spikes.any())
        .with_remark(f"The values are quantized, in steps of {coarse}; the fit allows for that.", coarse)
        .with_remark(
            f"Interpolated {_listed(filled & ~spikes, 'missing value', names)}.", filled[~spikes].any()
        )
    )


def _listed(cells: np.ndarray, noun: str, names: Sequence[str]) -> str:
    columns = ", ".join(map(TEXT.name, compress(names, map(np.any, cells.T))))
    return f"{count_of(int(cells.sum()), noun)}, in {columns}"


def _examine(t: np.ndarray, column: np.ndarray, piece: np.ndarray) -> tuple[np.ndarray, float, float, float]:
    """One state's spikes, the step of its coarse levels or 0, its white noise, and its noise of rounding."""
    known, spikes = ~np.isnan(column), np.zeros(len(t), dtype=bool)
    unit = float(Scaling.robust(column[known, None]).scale[0])
    step = level_step(column[known] / unit)
    spikes[known] = find_spikes(t[known], column[known] / unit, pieces_of(piece[known]), step)
    x, pieces = column[known & ~spikes] / unit, pieces_of(piece[known & ~spikes])
    noise = float(noise_from_differences(t[known & ~spikes], x[:, None], pieces)[0])
    step *= any(np.ptp(x[rows]) for rows in pieces) and step > max(noise, _COARSE_STEP)
    return spikes, step * unit, noise * unit, rounding_noise(x, step) * unit


def _needs_every_row(known: np.ndarray, series: Series) -> bool:
    """Whether leaving out the incomplete rows would lose most of the data, or the jumps of a control."""
    complete, driven = known.all(axis=1), series.take(~np.isnan(series.controls).any(axis=1))
    if complete.sum() < known.any(axis=1).sum() / 2:
        return True
    return (
        not complete.all() and len(driven.t) > 0 and bool(rough_columns(driven.controls, driven.pieces).any())
    )


def _interpolate(t: np.ndarray, x: np.ndarray) -> None:
    """Fill the cells of `x` that lie in short gaps between its known values."""
    known = ~np.isnan(x)
    if known.sum() > 2:
        gaps = np.diff(t[known])
        short = np.r_[False, gaps < _OUTAGE * np.median(gaps), False]
        rows = ~known & short[np.searchsorted(t[known], t)]
        x[rows] = CubicSpline(t[known], x[known])(t[rows])
