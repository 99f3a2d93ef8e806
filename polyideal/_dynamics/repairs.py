"""Prepare real logs: set spikes aside, measure coarse steps, and fill cells where whole rows are scarce."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline

from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import count_of, format_number
from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.quantization import equivalent_noise, quantization_step
from polyideal._dynamics.runs import Run
from polyideal._dynamics.signals import end_to_end, noise_from_differences, rough_columns
from polyideal._dynamics.spikes import find_spikes
from polyideal._fitting.thresholds import thresholds


class Repaired(NamedTuple):
    runs: list[Run]  # a cell that is still unknown is NaN
    least_noise: np.ndarray  # per state: white noise as harmful as its quantization and interpolated cells
    remarks: list[str]


class _Signal(NamedTuple):
    """One state of all the runs."""

    spikes: np.ndarray  # a mask of the rows
    step: float  # between its levels, or 0
    noise: float  # white
    rounding_noise: float


def repair(runs: Sequence[Run], names: Sequence[str]) -> Repaired:
    """Runs without times are taken to be evenly sampled."""
    pieces = end_to_end([len(run.states) for run in runs])
    t = np.concatenate([np.arange(len(run.states)) if run.t is None else run.t - run.t[0] for run in runs])
    t = t / (t.max() or 1.0) * len(t)  # high differences would overflow in extreme units
    states = np.vstack([run.states for run in runs])
    signals = [_examine(t, column, pieces) for column in states.T]
    spikes = np.column_stack([signal.spikes for signal in signals])
    remarks = []
    if spikes.any():
        remarks.append(f"Set aside {count_of(int(spikes.sum()), 'spike')}, in {_listed(names, spikes)}.")
    if steps := [
        f"{format_number(s.step, 3)} in {TEXT.name(n)}" for n, s in zip(names, signals, strict=True) if s.step
    ]:
        remarks.append(f"The values are quantized, in steps of {', '.join(steps)}; the fit allows for that.")

    states[spikes] = np.nan
    known, least_noise = ~np.isnan(states), np.array([signal.rounding_noise for signal in signals])
    if _needs_every_row(t, known, np.vstack([run.controls for run in runs]), pieces):
        for piece in pieces:
            for column in states[piece].T:
                _interpolate(t[piece], column)
        filled = ~known & ~np.isnan(states)
        # A filled cell repeats the noise of its neighbours, which then counts for more.
        repeated = np.array([signal.noise for signal in signals]) * np.sqrt(
            1 + filled.sum(axis=0) / known.sum(axis=0)
        )
        least_noise = np.maximum(least_noise, repeated * filled.any(axis=0))
        if missing := int((filled & ~spikes).sum()):
            remarks.append(
                f"Interpolated {count_of(missing, 'missing value')}, in {_listed(names, filled & ~spikes)}."
            )
    return Repaired(
        [replace(run, states=states[piece]) for run, piece in zip(runs, pieces, strict=True)],
        least_noise,
        remarks,
    )


def missing_remarks(given: Sequence[Run], repaired: Sequence[Run]) -> list[str]:
    """The remark on rows that were incomplete as given and still are, if there are any."""
    count = sum(int((~old.complete & ~new.complete).sum()) for old, new in zip(given, repaired, strict=True))
    return [f"Left out {count_of(count, 'row')} with missing values."] if count else []


def _listed(names: Sequence[str], cells: np.ndarray) -> str:
    return ", ".join(map(TEXT.name, compress(names, map(np.any, cells.T))))


def _examine(t: np.ndarray, column: np.ndarray, pieces: Sequence[slice]) -> _Signal:
    limits, known, spikes = thresholds.series, ~np.isnan(column), np.zeros(len(t), dtype=bool)
    scaling = Scaling.robust(column[known, None])
    x, unit = scaling.apply(column[:, None])[:, 0], float(scaling.scale[0])
    step = quantization_step(x[known])
    for piece in pieces:
        rows = piece.start + np.flatnonzero(known[piece])
        spikes[rows] = find_spikes(t[rows], x[rows], max(limits.least_spike, limits.least_spike_steps * step))
    known &= ~spikes
    t, x, pieces = t[known], x[known], end_to_end([int(known[piece].sum()) for piece in pieces])
    noise = float(noise_from_differences(t, x[:, None], pieces)[0])
    if step <= limits.coarse_step * x.std() or noise > step:
        return _Signal(spikes, 0.0, noise * unit, 0.0)
    return _Signal(spikes, step * unit, noise * unit, equivalent_noise(x, pieces, step, noise) * unit)


def _needs_every_row(t: np.ndarray, known: np.ndarray, controls: np.ndarray, pieces: Sequence[slice]) -> bool:
    """Whether leaving out the incomplete rows would lose most of the data, or the jumps of a control."""
    complete, present = known.all(axis=1), ~np.isnan(controls).any(axis=1)
    if complete.sum() < thresholds.series.least_complete_share * known.any(axis=1).sum():
        return True
    pieces = end_to_end([int(present[piece].sum()) for piece in pieces])
    return not complete.all() and present.any() and bool(rough_columns(controls[present], pieces).any())


def _interpolate(t: np.ndarray, x: np.ndarray) -> None:
    """Fill the cells of `x` that lie in short gaps between its known values."""
    known = ~np.isnan(x)
    if known.sum() < 4:
        return
    gaps = np.diff(t[known])
    short = np.r_[False, gaps < thresholds.series.longest_filled_gap * np.median(gaps), False]
    rows = ~known & short[np.searchsorted(t[known], t)]
    x[rows] = CubicSpline(t[known], x[known])(t[rows])
