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
from polyideal._dynamics.noise import find_spikes, rounding_noise
from polyideal._dynamics.runs import Run
from polyideal._dynamics.signals import end_to_end, noise_from_differences, rough_columns
from polyideal._evidence.precision import level_step

OUTAGE = 4.5  # a gap of so many usual steps is not bridged
_COARSE_STEP = 0.001  # of a signal's deviation; finer steps are ordinary rounding


class Repaired(NamedTuple):
    runs: list[Run]  # a cell that is still unknown is NaN
    least_noise: np.ndarray  # per state: white noise as harmful as its quantization and interpolated cells
    remarks: list[str]


def repair(runs: Sequence[Run], names: Sequence[str]) -> Repaired:
    """Runs without times are taken to be evenly sampled."""
    pieces = end_to_end([len(run.states) for run in runs])
    t = np.concatenate([np.arange(len(run.states)) if run.t is None else run.t - run.t[0] for run in runs])
    t = t / (t.max() or 1.0) * len(t)  # high differences would overflow in extreme units
    states = np.vstack([run.states for run in runs])
    found, steps, noise, least_noise = map(
        np.array, zip(*(_examine(t, x, pieces) for x in states.T), strict=True)
    )
    spikes, remarks = found.T, []
    if spikes.any():
        remarks.append(f"Set aside {count_of(int(spikes.sum()), 'spike')}, in {_listed(names, spikes)}.")
    if coarse := [f"{format_number(s, 3)} in {TEXT.name(n)}" for n, s in zip(names, steps, strict=True) if s]:
        remarks.append(f"The values are quantized, in steps of {', '.join(coarse)}; the fit allows for that.")

    states[spikes] = np.nan
    known = ~np.isnan(states)
    if _needs_every_row(known, np.vstack([run.controls for run in runs]), pieces):
        for piece in pieces:
            for column in states[piece].T:
                _interpolate(t[piece], column)
        filled = ~known & ~np.isnan(states)
        # A filled cell repeats the noise of its neighbours, which then counts for more.
        repeated = noise * np.sqrt(1 + filled.sum(axis=0) / known.sum(axis=0))
        least_noise = np.maximum(least_noise, repeated * filled.any(axis=0))
        if (missing := filled & ~spikes).any():
            remarks.append(
                f"Interpolated {count_of(missing.sum(), 'missing value')}, in {_listed(names, missing)}."
            )
    repaired = [replace(run, states=states[piece]) for run, piece in zip(runs, pieces, strict=True)]
    return Repaired(repaired, least_noise, remarks)


def missing_remarks(given: Sequence[Run], repaired: Sequence[Run]) -> list[str]:
    """The remark on rows that were incomplete as given and still are, if there are any."""
    count = sum(int((~old.complete & ~new.complete).sum()) for old, new in zip(given, repaired, strict=True))
    return [f"Left out {count_of(count, 'row')} with missing values."] if count else []


def _listed(names: Sequence[str], cells: np.ndarray) -> str:
    return ", ".join(map(TEXT.name, compress(names, map(np.any, cells.T))))


def _examine(
    t: np.ndarray, column: np.ndarray, pieces: Sequence[slice]
) -> tuple[np.ndarray, float, float, float]:
    """One state's spikes, the step of its coarse levels or 0, its white noise, and its noise of rounding."""

    def on(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[slice]]:
        return t[rows], column[rows] / unit, end_to_end([int(rows[piece].sum()) for piece in pieces])

    known, spikes = ~np.isnan(column), np.zeros(len(t), dtype=bool)
    unit = float(Scaling.robust(column[known, None]).scale[0])
    step = level_step(column[known] / unit)
    spikes[known] = find_spikes(*on(known), step)
    times, x, stretches = on(known & ~spikes)
    noise = float(noise_from_differences(times, x[:, None], stretches)[0])
    step *= any(np.ptp(x[rows]) for rows in stretches if len(x[rows])) and step > max(noise, _COARSE_STEP)
    return spikes, step * unit, noise * unit, rounding_noise(x, step) * unit


def _needs_every_row(known: np.ndarray, controls: np.ndarray, pieces: Sequence[slice]) -> bool:
    """Whether leaving out the incomplete rows would lose most of the data, or the jumps of a control."""
    complete, present = known.all(axis=1), ~np.isnan(controls).any(axis=1)
    if complete.sum() < known.any(axis=1).sum() / 2:
        return True
    pieces = end_to_end([int(present[piece].sum()) for piece in pieces])
    return not complete.all() and present.any() and bool(rough_columns(controls[present], pieces).any())


def _interpolate(t: np.ndarray, x: np.ndarray) -> None:
    """Fill the cells of `x` that lie in short gaps between its known values."""
    known = ~np.isnan(x)
    if known.sum() > 2:
        gaps = np.diff(t[known])
        short = np.r_[False, gaps < OUTAGE * np.median(gaps), False]
        rows = ~known & short[np.searchsorted(t[known], t)]
        x[rows] = CubicSpline(t[known], x[known])(t[rows])
