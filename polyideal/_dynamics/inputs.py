"""From the arguments of `identify_dynamics` to complete stretches of samples, laid end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from polyideal._algebra.printing import count_of
from polyideal._data.columns import Columns
from polyideal._data.trajectories import is_several
from polyideal._dynamics.repairs import OUTAGE, missing_remarks, repair
from polyideal._dynamics.runs import Run, read_runs
from polyideal._dynamics.signals import end_to_end
from polyideal._search.wide import MAX_PRICED_VARIABLES
from polyideal._terms.library import MAX_TERMS

_LEAST_SAMPLES = 10
_EVEN = 0.15  # even steps may differ by this share, as calendar months and loggers' clocks do
_UNEVEN_OUTAGE = 20  # on an uneven clock, a gap of so many usual steps splits a trajectory
_MAX_PIECE = 50_000  # a longer trajectory is cut into pieces of this many samples, which bounds the memory


@dataclass(frozen=True, eq=False)
class Series:
    """Trajectories laid end to end. Each of `pieces` gives the rows of one stretch without a long gap."""

    states: np.ndarray
    noise: np.ndarray  # the deviation that the user gave for each cell of the states, or NaN
    controls: np.ndarray
    derivatives: np.ndarray | None
    t: np.ndarray | None  # for a map, the number of each step
    pieces: list[slice]
    state_columns: Columns
    control_columns: Columns | None
    time_unit: str | None  # "second", if rates were taken from dates, clock times or durations
    least_noise: np.ndarray  # per state: white noise as harmful as its quantization and interpolated cells
    remarks: tuple[str, ...]  # what was done to the data; these are no doubts


def check_variables(variables: int, samples: int) -> None:
    """Refuse more variables than a linear library holds, or very many with too few samples to fit them."""
    if variables >= MAX_TERMS:
        raise ValueError(
            f"There are {variables:,} variables, and the limit is {MAX_TERMS - 1:,}; use fewer columns."
        )
    if variables > max(samples, MAX_PRICED_VARIABLES):
        raise ValueError(
            f"There are {variables:,} variables but only {samples:,} samples; use fewer columns."
        )


def read_series(
    X: Any, t: Any, derivatives: Any, controls: Any, names: Any, noise: Any, order: int, discrete: bool
) -> Series:
    """A `discrete` map need not be smooth, so no sample of it is taken for a spike or interpolated."""
    if discrete and derivatives is not None:
        raise ValueError("A map has no derivatives; leave them out, or leave out discrete=True.")
    if t is None and derivatives is None and not discrete:
        raise ValueError("Give t, the times or the time step, or else the derivatives.")
    several = is_several(X, 1 if discrete and t is None else t)
    runs, columns, control_columns, in_seconds, remarks = read_runs(
        X, t, derivatives, controls, names, several=several, noise=noise
    )
    check_variables(len(columns.names) + runs[0].controls.shape[1], sum(len(run.states) for run in runs))
    shortest = order + 1 if discrete else 1 if t is None else order + 4
    _check_lengths(runs, shortest, several)

    given, least_noise = runs, np.zeros(len(columns.names))
    if discrete:
        runs = _numbered_steps(runs)
    elif t is not None:
        runs, least_noise, repairs = repair(runs, columns.names)
        remarks += repairs
    remarks += missing_remarks(given, runs)
    stretches = [(run, rows) for run in runs for rows in _stretches(run, shortest, discrete)]
    if unused := sum(len(rows) for _, rows in stretches if len(rows) < shortest):
        remarks.append(f"Left out {count_of(unused, 'row')} between gaps, in stretches too short to use.")
    stretches = [(run, rows) for run, rows in stretches if len(rows) >= shortest]
    if sum(len(rows) for _, rows in stretches) < _LEAST_SAMPLES:
        raise ValueError(
            f"There are too few samples between the long gaps and missing values: a fit needs "
            f"{_LEAST_SAMPLES}, in stretches of at least {shortest}."
        )
    time_unit = "second" if in_seconds and not discrete else None
    if time_unit:
        remarks.insert(0, "Time is in seconds, so rates are per second.")

    def stack(field: str) -> Any:
        if getattr(runs[0], field) is None:
            return None
        return np.concatenate([getattr(run, field)[rows] for run, rows in stretches])

    return Series(
        states=stack("states"),
        noise=stack("noise"),
        controls=stack("controls"),
        derivatives=stack("derivatives"),
        t=stack("t"),
        pieces=end_to_end([len(rows) for _, rows in stretches]),
        state_columns=columns,
        control_columns=control_columns,
        time_unit=time_unit,
        least_noise=least_noise,
        remarks=tuple(remarks),
    )


def with_held_controls(series: Series, held: np.ndarray) -> Series:
    """A control that is `held` until the next sample acts half a step later than the curve through them."""
    before = np.vstack(
        [series.controls[np.r_[rows.start, rows.start : rows.stop - 1]] for rows in series.pieces]
    )
    return replace(series, controls=np.where(held, (series.controls + before) / 2, series.controls))


def _check_lengths(runs: Sequence[Run], shortest: int, several: bool) -> None:
    lengths = [len(run.states) for run in runs]
    if min(lengths) < shortest:
        place = f"Trajectory {np.argmin(lengths)} (counted from 0): " if several else ""
        raise ValueError(
            f"{place}There are too few samples: {min(lengths)}, where a trajectory needs at least {shortest}."
        )
    if sum(lengths) < _LEAST_SAMPLES:
        raise ValueError(
            f"There are too few samples: {sum(lengths)}, where a fit needs at least {_LEAST_SAMPLES}."
        )


def _numbered_steps(runs: Sequence[Run]) -> list[Run]:
    """The runs of a map, with the number of each step as its time. Skipped steps keep their numbers."""
    steps = [np.ones(len(run.states) - 1) if run.t is None else np.diff(run.t) for run in runs]
    usual = np.quantile(np.concatenate(steps), 0.5, method="lower")
    counts = [np.maximum(np.rint(each / usual), 1) for each in steps]
    for each, count in zip(steps, counts, strict=True):
        for step in each[np.abs(each / usual - count) > _EVEN * count][:1]:
            raise ValueError(
                f"A map needs even steps, but t has steps of {usual:.6g} and {step:.6g}; leave t out to take "
                "each row as one step."
            )
    return [replace(run, t=np.r_[0, np.cumsum(count)]) for run, count in zip(runs, counts, strict=True)]


def _is_mostly_even(t: np.ndarray) -> bool:
    short, usual = np.quantile(np.diff(t), [0.1, 0.5])
    return bool(short > (1 - _EVEN) * usual)


def _stretches(run: Run, shortest: int, discrete: bool) -> list[np.ndarray]:
    """The numbers of a run's complete rows, split at long gaps, or for a map at every skipped step."""
    rows = np.flatnonzero(run.complete)
    if run.t is None or run.derivatives is not None or len(rows) < 2:
        return [rows]
    steps = np.diff(run.t[rows])
    factor = OUTAGE if _is_mostly_even(run.t) else _UNEVEN_OUTAGE
    longest = 1 if discrete else factor * median_filter(steps, 15, mode="mirror")
    cuts = np.flatnonzero(steps > longest) + 1
    return np.split(rows, np.union1d(cuts, np.arange(_MAX_PIECE, len(rows) - shortest, _MAX_PIECE)))
