"""Read the user's fields and grids, and estimate the noise of each field."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from polyideal._data.columns import Columns
from polyideal._dynamics.noise import errors_of_differences
from polyideal._dynamics.signals import unit_differences
from polyideal._evidence.errors import ErrorModel

AXES = "txyz"
MAX_CELLS, MAX_FIELDS = 200_000_000, 6
_UNEVEN = 0.01  # of a step, by which a grid that was printed with few digits may be off
_NOISE_ORDER, _NOISE_CELLS = 6, 5000  # of the differences that measure the noise, and how many are taken


class Fields(NamedTuple):
    columns: Columns
    values: list[np.ndarray]  # time first; they may be masked arrays, and are never written to
    grids: list[np.ndarray]


def read_fields(u: Any, t: Any, x: Any, names: Any) -> Fields:
    given = dict(u) if isinstance(u, Mapping) else {getattr(u, "name", None) or "u": u}
    if not 0 < len(given) <= MAX_FIELDS:
        raise ValueError(f"There are {len(given)} fields, and there must be from 1 to {MAX_FIELDS}.")
    columns = Columns.of(len(given), given if names is None else names)
    for name in columns.names:
        stem, _, letters = name.rpartition("_")
        if stem in columns.names and set(letters) <= set(AXES):
            raise ValueError(f"The name {name!r} is also the name of a derivative; rename that field.")
    grids = [t, *x] if isinstance(x, tuple | list) and x and not np.isscalar(x[0]) else [t, x]
    if hasattr(first := next(iter(given.values())), "dims"):
        # The grids of an xarray name their dimensions, so its own order need not have time first.
        grids = [first[grid] if isinstance(grid, str) else grid for grid in _named(grids, first.dims)]
        if all(hasattr(grid, "dims") for grid in grids):
            order = [grid.dims[0] for grid in grids]
            given = {name: field.transpose(*order, ...) for name, field in given.items()}
    if len(grids) > len(AXES):
        raise ValueError(f"x holds {len(grids) - 1} grids, and the limit is three space dimensions.")
    grids = [_read_grid(grid, name) for grid, name in zip(grids, AXES, strict=False)]
    shape = tuple(map(len, grids))
    if (cells := len(given) * np.prod(shape, dtype=float)) > MAX_CELLS:
        raise ValueError(f"The fields have {cells:,.0f} values, and the limit is {MAX_CELLS:,}; pass a part.")
    values = [np.asanyarray(field) for field in given.values()]
    for name, field in zip(columns.names, values, strict=True):
        if field.shape != shape:
            raise ValueError(
                f"The field {name!r} has the shape {field.shape}, but its grids have the lengths {shape}; "
                "time comes first, and then each grid of x."
            )
        if field.dtype.kind not in "iufc":
            raise TypeError(f"The field {name!r} must hold numbers, not {field.dtype}.")
    return Fields(columns, values, grids)


def _named(grids: list[Any], dimensions: tuple[str, ...]) -> list[Any]:
    """Grids that are left out are the coordinates: one called t or time, or else the first, is time."""
    t, *x = grids
    if t is None:
        t = next((name for name in dimensions if name in ("t", "time")), dimensions[0])
    time = t if isinstance(t, str) else getattr(t, "dims", dimensions)[0]
    if x[0] is None:
        x = [name for name in dimensions if name != time]
        x = sorted(x) if set(x) <= set(AXES) else x
    return [t, *(x[0] if isinstance(x[0], tuple) else x)]


def _read_grid(grid: Any, name: str) -> np.ndarray:
    values = np.asarray(grid)
    if values.dtype.kind in "mM":
        values = (values - values.flat[0]) / np.timedelta64(1, "s")
    if values.ndim != 1 or len(values) < 2 or values.dtype.kind not in "iuf":
        raise ValueError(f"The grid {name} must be a list of positions, one for each index along its axis.")
    even, step = np.linspace(float(values[0]), float(values[-1]), len(values), retstep=True)
    if not np.all(np.abs(values - even) < _UNEVEN * abs(step)):
        steps = np.diff(values.astype(float))
        raise ValueError(
            f"The grid {name} is uneven: its steps range from {steps.min():g} to {steps.max():g}. Put the "
            "field on an even grid, with NaN where there is no value."
        )
    return even


def as_floats(values: np.ndarray) -> np.ndarray:
    """A copy in double precision, with NaN in the cells that are masked or not finite."""
    floats = np.ma.filled(values.astype(complex if np.iscomplexobj(values) else float), np.nan)
    return np.where(np.isfinite(floats), floats, np.nan)


def fill_lone_gaps(field: np.ndarray, smoothest_first: np.ndarray) -> None:
    """Give a missing cell the cubic through four neighbours, since otherwise it would cost many windows."""
    for axis in np.tile(smoothest_first, 2) if np.isnan(field).any() else ():
        line = np.moveaxis(field, axis, 0)
        cubic = (4 * (line[1:-3] + line[3:-1]) - line[:-4] - line[4:]) / 6
        np.copyto(line[2:-2], cubic, where=np.isnan(line[2:-2]))


def estimate_noise(field: np.ndarray) -> ErrorModel:
    """The errors that explain high differences, along the axis on which the field itself cancels best."""
    steps = np.arange(_NOISE_ORDER + 1)
    room = np.array(field.shape) - _NOISE_ORDER
    first = np.random.default_rng(0).integers(room, size=(_NOISE_CELLS, field.ndim))
    samples = []
    for along in np.eye(field.ndim, dtype=int):
        lines = as_floats(field[tuple((first + steps[:, None, None] * along).T)])
        # The size that sets relative noise is read from the next line, whose noise is independent.
        beside = as_floats(field[tuple((first + _NOISE_ORDER // 2 * along + np.roll(along, 1)).T)])
        sample = np.c_[unit_differences(steps, lines.real.T, _NOISE_ORDER)[1][0], np.abs(beside)]
        samples.append(sample[~np.isnan(sample).any(axis=1)])
    differences, sizes = min(samples, key=lambda each: np.abs(each[:, 0]).mean() if len(each) else np.inf).T
    if not differences.any():
        return ErrorModel.exact(1)
    unit = np.abs(differences).max()
    fit = errors_of_differences(differences / unit, sizes[:, None] / unit)
    # A window averages many cells, so their variance counts. The few differences across a shock do not.
    factor = np.sqrt(np.mean(np.minimum(fit.scores**2, 25)))
    return fit.model.scaled(factor, unit)
