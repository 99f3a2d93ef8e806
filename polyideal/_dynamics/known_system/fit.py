"""The entry point: read the records and the equations, find the optima, and hand the best to the judge."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from polyideal._algebra.printing import count_of, format_number
from polyideal._checks import ConvergenceWarning
from polyideal._data.columns import Columns
from polyideal._data.groups import read_groups
from polyideal._data.noise import read_errors
from polyideal._data.records import Record, columns_of, read_clock, read_controls, split_records
from polyideal._data.table import Table, read_table
from polyideal._dynamics.known_system.assessment import Assessment
from polyideal._dynamics.known_system.equations import Equations, read_equations
from polyideal._dynamics.known_system.problem import Cells, Measurements
from polyideal._dynamics.known_system.scales import Balance
from polyideal._dynamics.known_system.starts import CLOSE, Search, rate_range
from polyideal._fitting.arguments import read_bounds, read_shared, read_start
from polyideal._fitting.flow import Run, System
from polyideal._fitting.nonlinear import solve
from polyideal._results.simulation import interpolate_controls
from polyideal._results.system_fit import SystemFit, noise_by_state

_FLOOR = 0.03  # of the least size that is expected of a constant; below it, either sign is as likely
_REWEIGHTINGS = 4  # the weights mostly settle after two
_SETTLED = 0.05  # weights that change by a smaller share are final


def fit_dynamics(
    X: Any,
    t: Any,
    equations: Mapping[Any, Any],
    *,
    start: Mapping[Any, float] | None = None,
    bounds: Mapping[Any, tuple[float | None, float | None]] | None = None,
    initial: Mapping[Any, Any] | None = None,
    noise: Any = None,
    controls: Any = None,
    by: Any = None,
    shared: Iterable[Any] = (),
    names: Iterable[object] | None = None,
) -> SystemFit:
    """Fit the parameters of known differential equations, so that their solution follows the measurements.

    Args:
        X: A table with a column for each measured state. Cells may be missing, and rows may share a time.
        t: A time for each row, the name of a column of those, or the step between the rows.
        equations: For each state, its rate as a SymPy expression. A state that is no column is hidden. The
            symbol t is the time, any other column is a control, and the remaining symbols are parameters.
        start: Starting values of some or all parameters. None are needed. Here, in `bounds` and in `shared`,
            a state stands for its fitted value at the first time.
        bounds: For some parameters, a lower and an upper bound, of which one may be None.
        initial: For some states, the value at the first time: a number, a dict of numbers by label, or an
            expression in parameters and controls. Those of the other states are fitted.
        noise: The standard deviations of the measured states' errors, as for `fit_relation`.
        controls: A table or a dict of controls that are not in `X`, with a value for each row.
        by: The name of a column of labels, or a label for each row. Each group is a run of its own.
        shared: The parameters that have one value in all groups.
        names: One per column. The default is a frame's labels, or x1, x2, ...

    >>> from sympy.abc import k, x
    >>> fit = fit_dynamics([8, 4, 2, 1], [0, 1, 2, 3], {x: -k * x}, names=["x"])
    >>> round(fit.parameters["k"], 4), round(fit.initial["x"], 4)
    (0.6931, 8.0)
    """
    table = read_table(X, names)
    groups, columns = read_groups(by, table), columns_of(table)
    clock = read_clock(t, table, groups.codes)
    named = [controls] if isinstance(controls, str) else controls
    is_named = isinstance(named, list | tuple) and {*map(str, named)} <= columns.keys()
    inputs = columns | read_controls(None if is_named else controls, len(groups.codes))
    written = read_equations(equations, initial, inputs, clock.column, groups.labels)
    _check_columns(written, table, inputs.keys() - columns.keys(), clock.column)
    seen = np.transpose([columns.get(state, np.full(len(groups.codes), np.nan)) for state in written.states])
    records = split_records(clock.values, groups, {name: inputs[name] for name in written.controls})
    records = [record for record in records if not np.isnan(seen[record.rows]).all()]
    if not any(len(record.times) > 1 for record in records):
        raise ValueError("The states must be measured in a run with at least two distinct times.")

    keys, labels = [*written.parameters, *written.free], tuple(groups.labels[each.group] for each in records)
    limits = read_bounds(bounds, keys, written.signs)
    known, is_shared = read_start(start, keys, limits), read_shared(shared, keys, by is not None)
    search = _search(written, records, seen, limits)
    cells, count = search.data.cells, is_shared.sum() + len(labels) * np.sum(~is_shared)
    if len(cells.values) < count:
        raise ValueError(
            f"{count_of(len(cells.values), 'measurement')} cannot determine {count} parameters and starting "
            "values; give initial=, or replace a parameter by a number."
        )
    noise = noise_by_state(noise, table, written.states)
    errors = dict(zip(table.columns.names, read_errors(noise, table.columns, table).errors, strict=True))
    given = {state: errors[written.states[state]] for state in np.unique(cells.states).tolist()}
    for state, error in given.items():
        if error and not np.broadcast_to(error.size, len(seen))[cells.rows[cells.states == state]].all():
            raise ValueError(f"The noise of {written.states[state]!r} is 0; raise it, or leave it out.")
    found = search.optima(known, is_shared)
    if not found:
        raise ValueError(
            "The equations cannot be solved over these times at the values that were tried; check initial=, "
            "or give start= with values at which they can."
        )
    # A start decides, and a search says if it misses a better one.
    if has_start := not np.isnan(known).all():
        found += search.optima(np.full(len(known), np.nan), is_shared)
    solution = solve(search.data.problem(), found[0], is_shared)
    if not np.isfinite(solution.loss):
        raise ValueError("The equations cannot be solved precisely; smooth a rate that jumps back and forth.")
    by_name = groups.column or "group"
    fit = _reweighted(Assessment(search.data, solution, is_shared, given, written.constants, labels, by_name))
    rivals = [solve(fit.data.problem(), values, is_shared) for values in found[1:]]
    best = min(rivals, key=lambda rival: rival.loss, default=fit.solution)
    if not has_start and best.loss < (1 - CLOSE) * fit.solution.loss:
        rivals, fit = [*rivals, fit.solution], _reweighted(replace(fit, solution=best))
        rivals = [solve(fit.data.problem(), rival.values, is_shared) for rival in rivals]
    if not fit.solution.converged:
        warnings.warn("fit_dynamics did not converge; give start= nearer the answer.", ConvergenceWarning, 2)

    system, runs, values = fit.data.system, fit.data.runs, fit.solution.values
    unused = len(seen) - sum(len(record.rows) for record in records)
    remarks = [f"Not used: {count_of(unused, 'row')} with no time, label or measured run."] * (unused > 0)
    remarks += ["Time is in seconds, so rates are per second."] * (clock.epoch is not None)
    return SystemFit(
        doubts=fit.doubts(rivals),
        chi_square=fit.solution.loss if fit.is_given else None,
        _columns=Columns((*written.states, *written.controls, written.time)),
        _table_columns=table.columns,
        _system=system,
        _constants=fit.constants,
        _parameters=len(written.parameters),
        _origins=np.array([run.times[0] for run in runs]),
        _starts=np.vstack([system.start(own[None], run) for own, run in zip(values, runs, strict=True)]),
        _offsets=np.array([run.offsets for run in runs]),
        _by=groups.column,
        _epoch=clock.epoch,
        _noise={name: np.array(entry).item() for name, entry in noise.items() if np.isscalar(entry)},
        _standing=fit.standing,
        _summary=(*_summary(fit, written), *remarks, *table.remarks),
    )


def _check_columns(written: Equations, table: Table, passed: Iterable[str], time: str | None) -> None:
    for name in {*written.states, *written.parameters} & {*table.others} - {time}:
        raise ValueError(f"The column {name!r} is no column of numbers ({table.left_out[name]}).")
    if not {*written.states} & {*table.columns.names}:
        raise ValueError(
            f"No state is a column: the states are {', '.join(written.states)}, and the columns are "
            f"{', '.join(table.columns.names)}; rename the symbols, or pass names=."
        )
    if passed and not {*passed} & {*written.controls}:
        raise ValueError(f"No equation uses the controls, which are named {', '.join(sorted(passed))}.")


def _search(written: Equations, records: list[Record], seen: np.ndarray, bounds: np.ndarray) -> Search:
    """The cells are weighed by the spread of their state."""
    runs, parts, first = [], [], np.full((len(records), len(written.constants)), np.nan)
    for group, record in enumerate(records):
        own, offsets = seen[record.rows], written.offsets[record.group]
        runs.append(Run(record.times, interpolate_controls(record.times, record.controls), offsets))
        for place, state in enumerate(written.free, len(written.parameters)):
            column = own[:, written.states.index(state)]
            first[group, place] = next(iter(column[~np.isnan(column)]), np.nan)
        # A cell that repeats a number in `initial` is no measurement.
        is_fixed = (record.places == 0)[:, None] & (own == offsets) & [not s.terms for s in written.starts]
        rows, states = np.nonzero(~np.isnan(own) & ~(is_fixed & (record.places.max() > 0)))
        parts.append([np.full(len(rows), group), record.places[rows], states, record.rows[rows]])
    groups, places, states, rows = map(np.concatenate, zip(*parts, strict=True))
    values = seen[rows, states]
    if len(np.unique(groups)) < len(records):
        raise ValueError("A run has no measurement but its initial values; leave it out.")
    columns = [values[states == state] for state in range(len(written.states))]
    spreads = np.array([(np.ptp(each) / 4 or abs(each[0]) or 1) if len(each) else 1 for each in columns])
    controls = np.nanmax(np.abs(np.vstack([record.controls for record in records])), axis=0)
    slow, fast = rate_range(runs)
    measured = [np.abs(each).max(initial=0) / 2 for each in columns]
    balance = Balance.of(written, np.r_[measured, controls / 2, np.exp(-slow)])
    least = np.minimum(balance.sizes(slow), balance.sizes(fast))
    sizes, floors = least[: len(columns)], _FLOOR * least[-first.shape[1] :]
    system = System(written.rates, written.starts, sizes, floors, len(controls))
    cells = Cells(groups, places, states, rows, values, spreads[states])
    return Search(Measurements(system, runs, cells, bounds), balance, first)


def _reweighted(fit: Assessment) -> Assessment:
    for _ in range(_REWEIGHTINGS):
        deviations = fit.deviations()
        is_settled = np.allclose(deviations, fit.data.cells.deviations, rtol=_SETTLED, atol=0)
        data = fit.data.weighted(deviations)
        fit = replace(fit, data=data, solution=solve(data.problem(), fit.solution.values, fit.shared))
        if is_settled:
            break
    return fit


def _summary(fit: Assessment, written: Equations) -> Iterable[str]:
    hidden = [name for state, name in enumerate(written.states) if state not in fit.given]
    origins = {run.times[0] for run in fit.data.runs}
    first = f"t = {min(origins):.15g}" if len(origins) == 1 else "the first time of each group"
    roles = {"Hidden": ", ".join(hidden), "Controls": ", ".join(written.controls)}
    yield f"The states start at {first}." + "".join(f" {role}: {own}." for role, own in roles.items() if own)
    misses = (f"{format_number(size, 2)} in {written.states[state]}" for state, size in fit.misses.items())
    yield f"Root mean square residual: {', '.join(misses)}."
    if fit.is_given:
        yield f"Chi-square: {format_number(fit.solution.loss, 3)} on {fit.freedom:,} degrees of freedom."
