"""From the arguments of `identify_dynamics` to checked trajectories, laid end to end."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.ndimage import median_filter

from polyideal._checks import check_number
from polyideal._data.columns import Columns
from polyideal._data.inputs import as_table, read_array
from polyideal._dynamics.signals import estimate_noise
from polyideal._fitting.thresholds import thresholds
from polyideal._results.simulation import read_times

_LEAST_SAMPLES = 10
_MAX_PIECE = 50_000  # a longer trajectory is cut into pieces of this many samples, which bounds the memory


@dataclass(frozen=True, eq=False)
class Series:
    """Trajectories laid end to end. Each of `pieces` gives the rows of one stretch without a long gap."""

    states: np.ndarray
    controls: np.ndarray
    derivatives: np.ndarray | None
    t: np.ndarray | None
    pieces: list[slice]
    state_columns: Columns
    control_columns: Columns | None


def read_series(X: Any, t: Any, derivatives: Any, controls: Any, names: Any, order: int) -> Series:
    if t is None and derivatives is None:
        raise ValueError("Give t, the times or the time step, or else the derivatives.")
    several = _is_several(X, t)
    runs = list(X) if several else [X]
    shared = t is None or np.isscalar(t) or not several or all(map(np.isscalar, t))
    times = [t] * len(runs) if shared else _per_run("t", t, runs, several)
    others = (
        _per_run("derivatives", derivatives, runs, several),
        _per_run("controls", controls, runs, several),
    )
    parts: list[Series] = []
    for number, arguments in enumerate(zip(runs, times, *others, strict=True)):
        try:
            parts.append(_read_run(*arguments, names, parts[0] if parts else None))
            if t is not None:
                _check_length(len(parts[-1].states), _shortest_piece(order), "a trajectory")
        except (TypeError, ValueError) as error:
            if several:
                raise type(error)(f"Trajectory {number} (counted from 0): {error}") from None
            raise
    _check_length(sum(len(part.states) for part in parts), _LEAST_SAMPLES, "a fit")
    return _joined(parts, order)


def with_held_controls(series: Series) -> Series | None:
    """The series on the assumption that each rough control kept its value until the next sample.

    Such a control acts half a step later than the curve through its samples. If all controls are smooth,
    the result is None.
    """
    if series.t is None or series.derivatives is not None:
        return None
    rough = estimate_noise(
        np.arange(len(series.t)), series.controls, series.pieces
    ) > thresholds.series.held_control_roughness * series.controls.std(axis=0)
    if not rough.any():
        return None
    before = np.vstack(
        [series.controls[np.r_[rows.start, rows.start : rows.stop - 1]] for rows in series.pieces]
    )
    return replace(series, controls=np.where(rough, (series.controls + before) / 2, series.controls))


def _shortest_piece(order: int) -> int:
    return order + 4


def _check_length(samples: int, least: int, what: str) -> None:
    if samples < least:
        raise ValueError(f"There are too few samples: {samples}, where {what} needs at least {least}.")


def _is_several(X: Any, t: Any) -> bool:
    """A list of rows is one trajectory. A list of tables, or of long one-dimensional arrays, is several."""
    if not isinstance(X, list | tuple) or not X:
        return getattr(X, "ndim", 0) == 3
    if not isinstance(X[0], Collection) or isinstance(X[0], str):
        return False
    if hasattr(X[0], "columns") or any(np.ndim(row) for row in list(X[0])[:1]):
        return True
    if isinstance(t, list | tuple) and t and np.ndim(t[0]):
        return True
    if np.ndim(t) == 1:
        return len(t) == len(X[0]) != len(X)
    return t is not None and len(X[0]) > len(X)


def _per_run(name: str, value: Any, runs: Sequence[Any], several: bool) -> list[Any]:
    if value is None or not several:
        return [value] * len(runs)
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != len(runs):
        raise ValueError(
            f"X holds {len(runs)} trajectories, so {name} must be a list with one entry for each."
        )
    for number in [k for k, entry in enumerate(value) if entry is None][:1]:
        raise ValueError(f"Trajectory {number} (counted from 0) has no {name}; give them for all or none.")
    return list(value)


def _read_run(X: Any, t: Any, derivatives: Any, controls: Any, names: Any, first: Series | None) -> Series:
    width = as_table(X)[0].shape[1]
    own, extra = names, None
    if (
        controls is not None
        and isinstance(names, Sequence)
        and not isinstance(names, str)
        and len(names) > width
    ):
        own, extra = names[:width], names[width:]
    states, columns = read_array(X, own, like=first.state_columns if first else None)
    inputs, control_columns = np.empty((len(states), 0)), None
    if controls is not None:
        table, labels = as_table(controls)
        count = table.shape[1]
        extra = extra or labels or (["u"] if count == 1 else [f"u{k + 1}" for k in range(count)])
        inputs, control_columns = _beside(
            "controls", states, controls, extra, first.control_columns if first else None
        )
    if derivatives is not None:
        table, labels = as_table(derivatives)
        by_name = labels and set(labels) in (set(columns.names), set(columns.labels or ()))
        derivatives = _beside("derivatives", states, table if by_name else np.asarray(table), None, columns)[
            0
        ]
    if isinstance(t, str):
        raise TypeError(f"t must be the times or the time step, not the text {t!r}; pass the column itself.")
    if t is not None:
        t = np.arange(len(states)) * check_number("t", t, positive=True) if np.isscalar(t) else read_times(t)
        if len(t) != len(states):
            raise ValueError(f"t has {len(t)} times for the {len(states)} rows of X.")
    return Series(states, inputs, derivatives, t, [slice(0, len(states))], columns, control_columns)


def _beside(
    name: str, states: np.ndarray, table: Any, names: Any, like: Columns | None
) -> tuple[np.ndarray, Columns]:
    try:
        values, columns = read_array(table, names, like=like)
    except (TypeError, ValueError) as error:
        raise type(error)(f"In {name}: {error}") from None
    if len(values) != len(states):
        raise ValueError(f"{name} has {len(values)} rows for the {len(states)} rows of X.")
    return values, columns


def _joined(parts: list[Series], order: int) -> Series:
    """All the samples, cut at long gaps in time. Stretches that are too short to use are left out."""
    stretches = [(part, rows) for part in parts for rows in _stretches(part, order)]
    if sum(rows.stop - rows.start for _, rows in stretches) < _LEAST_SAMPLES:
        raise ValueError(
            f"There are too few samples between the long gaps in t: a fit needs {_LEAST_SAMPLES}, in "
            f"stretches of at least {_shortest_piece(order)}."
        )

    def stack(field: str) -> Any:
        if getattr(parts[0], field) is None:
            return None
        return np.concatenate([getattr(part, field)[rows] for part, rows in stretches])

    ends = np.cumsum([0, *(rows.stop - rows.start for _, rows in stretches)]).tolist()
    arrays = {field: stack(field) for field in ("states", "controls", "derivatives", "t")}
    return replace(parts[0], pieces=[slice(*pair) for pair in pairwise(ends)], **arrays)


def _stretches(part: Series, order: int) -> list[slice]:
    if part.t is None or part.derivatives is not None:
        return part.pieces
    steps = np.diff(part.t)
    cuts = np.flatnonzero(steps > thresholds.series.gap_factor * median_filter(steps, 15, mode="nearest")) + 1
    cuts = np.union1d(cuts, np.arange(_MAX_PIECE, len(part.t) - _shortest_piece(order), _MAX_PIECE))
    return [
        slice(a, b) for a, b in pairwise([0, *cuts.tolist(), len(part.t)]) if b - a >= _shortest_piece(order)
    ]
