"""The result of `fit_dynamics`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special

from polyideal._algebra import expressions
from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.notation import UNICODE, Notation
from polyideal._algebra.printing import count_of
from polyideal._data.columns import Columns
from polyideal._data.groups import Groups, read_groups
from polyideal._data.noise import read_errors
from polyideal._data.records import Record, as_clock, columns_of, read_clock, read_controls, split_records
from polyideal._data.table import Table, read_table
from polyideal._data.times import read_times
from polyideal._evidence.doubts import Doubt, dump_doubts, read_doubts
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.flow import FINE, Run, System
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.curve import WithConstants, dump_constants, read_constants
from polyideal._results.ranking import Standing
from polyideal._results.simulation import integrate, interpolate_controls

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GIVEN_DIGITS = 15  # of a number that the user wrote
_CURVE_POINTS = 400


def noise_by_state(noise: Any, table: Table, states: Sequence[str]) -> dict[str, Any]:
    """The entries of `noise` by name. It may be given for the measured states alone, or for all columns."""
    measured = [name for name in table.columns.names if name in states]
    if hasattr(noise, "keys"):
        return {str(name): entry for name, entry in dict(noise).items()}
    for names in (table.columns.names, measured):
        if (isinstance(noise, list | tuple) or np.ndim(noise)) and len(noise) == len(names):
            return dict(zip(names, noise, strict=True))
    return dict.fromkeys(measured, noise)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class SystemFit(Result, WithConstants):
    """A known system of differential equations with its fitted parameters and starting states.

    Attributes:
        doubts: The reasons to doubt the fit, as sentences. There are none if it is good.
        chi_square: The sum of the squared residuals in units of the given noise; None without that.
    """

    _kind = "fitted system"
    _noun = "line"

    doubts: tuple[Doubt, ...]
    chi_square: float | None
    _columns: Columns  # the states, the controls and the time
    _table_columns: Columns  # those of the fitted table
    _system: System
    _constants: GroupConstants
    _parameters: int  # how many constants are parameters; the others are starting states
    _origins: np.ndarray  # each group's first time
    _starts: np.ndarray  # the (groups, states) values at that time
    _offsets: np.ndarray  # the part of those that was given as numbers
    _by: str | None  # the column with the groups' labels
    _epoch: float | None  # if the times were dates, the first of them in seconds
    _noise: dict[str, float | str]  # the entries of `noise` that are no arrays
    _standing: Standing
    _summary: tuple[str, ...]  # sentences on the residuals and the data

    @property
    def parameters(self) -> dict[str, Any]:
        """The fitted values, by name. One that differs between groups is a dict by label."""
        return dict(list(self._constants.by_name(self._constants.values).items())[: self._parameters])

    @property
    def standard_errors(self) -> dict[str, Any]:
        """As `parameters`. The error is infinite for a parameter that the data cannot determine."""
        errors = self._constants.by_name(self._constants.standard_errors)
        return {name: errors[name] for name in self.parameters}

    @property
    def initial(self) -> dict[str, Any]:
        """Each state at the first time, fitted or given. With groups, it is a dict by label."""
        labels = self._constants.labels
        return {
            state: column[0] if labels == (None,) else dict(zip(labels, column, strict=True))
            for state, column in zip(self._states, self._starts.T.tolist(), strict=True)
        }

    def simulate(self, x0: Any, t: Any, controls: Any = None, *, group: Any = None) -> np.ndarray:
        """The (times, states) solution, with the states in the order of the equations.

        Args:
            x0: The states at `t[0]`, or a dict of some, where the others are as in `initial`. None gives the
                fitted solution, which starts at the first time of the fit.
            t: Rising times.
            controls: A table or a dict with a row for each time.
            group: The label of the group whose parameters and start are used.

        Raises:
            BlowUpError: If the solution grows without bound.
        """
        if read_times(t).origin is not None and self._epoch is None:
            raise ValueError("The fit had plain numbers as times; give t as numbers in the same unit.")
        place, times = self._place(group, x0), as_clock(t, self._epoch).values
        inputs = self._controls(read_controls(controls, len(times), self._control_names))
        pieces = interpolate_controls(times, np.reshape([*inputs.values()], (-1, len(times))).T)
        origin = self._origins[place] if x0 is None else times[0]
        if times[0] < origin or (times[0] > origin and np.ptp(pieces.c[-1], axis=0).any()):
            raise ValueError(f"The fitted solution starts at t = {origin:g}; start there, or give x0.")
        run = Run(np.union1d(origin, times), pieces, self._offsets[place])
        values = self._constants.values[place]
        start = self._start(x0, self._system.start(values[None], run)[0])
        rates = self._system.rate_function(values, run)
        return integrate(rates, start, run.times, self._system.sizes, run.longest_step)[-len(times) :]

    def plot(
        self,
        X: Any,
        t: Any,
        controls: Any = None,
        ax: Sequence[Axes] | None = None,
        *,
        by: Any = None,
        noise: Any = None,
    ) -> list[Axes]:
        """Draw the fitted solution of each measured state over its rows, with 95% bands and residuals.

        The error bars are those of `noise`. Its default is that of the fit, unless that held arrays.
        """
        from polyideal._plots.curves import Series, plot_curves
        from polyideal._plots.panels import panels

        table, labels = read_table(X, like=self._table_columns, codes=True), self._constants.labels
        if (by := self._by if by is None else by) is None and labels != (None,):
            raise ValueError("The solution differs between the groups, so give each row's label as by=.")
        codes, columns = read_groups(by, table).among(labels), columns_of(table)
        clock, bars = read_clock(t, table, codes, self._epoch), self._error_bars(noise, table)
        inputs = self._controls(columns | read_controls(controls, len(codes), self._control_names))
        drawn = dict[int, list[Series]]()
        for record in split_records(clock.values, Groups(self._by, codes, labels), inputs):
            grid, lines, bands = self._curves(record)
            for state, name in enumerate(self._states):
                if name in columns and len(rows := record.rows[~np.isnan(columns[name][record.rows])]):
                    times, line = clock.values[rows], lines[:, state]
                    points = times, columns[name][rows], np.interp(times, grid, line), bars[name][rows]
                    series = Series(labels[record.group], *points, grid, line, bands[state])
                    drawn.setdefault(state, []).append(series)
        if not drawn:
            raise ValueError(f"No row has a time and one of the states {', '.join(self._states)}.")
        time = "seconds" if self._epoch is not None else clock.column or "t"
        return [
            plot_curves(
                drawn[i], [time, self._states[i]], self._equation(i, UNICODE, most=None), self._by, panel
            )
            for i, panel in zip(sorted(drawn), panels(ax, len(drawn), "measured states", 3), strict=True)
        ]

    def _curves(self, record: Record) -> tuple[np.ndarray, np.ndarray, list[Any]]:
        """Close times that include the record's, the solution at those, and each state's band or None."""
        constants, origin = self._constants, self._origins[record.group]
        if record.times[0] < origin:
            raise ValueError(f"The fitted solution starts at t = {origin:g}, after some rows.")
        known = np.union1d(origin, record.times)
        parts = -(-_CURVE_POINTS // len(known))
        grid = np.interp(np.arange((len(known) - 1) * parts + 1) / parts, range(len(known)), known)
        run = Run(grid, interpolate_controls(record.times, record.controls), self._offsets[record.group])
        lines, slopes = self._system.with_slopes(constants.values[record.group], run, FINE)
        if constants.undetermined.any():
            return grid, lines, [None] * len(self._states)
        reach, groups = special.stdtrit(constants.freedom, 0.975), np.full(len(grid), record.group)
        errors = (constants.errors_of(own, groups) for own in slopes.swapaxes(0, 1))
        bands = [np.c_[y - reach * e, y + reach * e] for y, e in zip(lines.T, errors, strict=True)]
        return grid, lines, bands

    def _error_bars(self, noise: Any, table: Table) -> dict[str, np.ndarray]:
        """For each column and row. They are NaN where no error is given."""
        absent = {table.columns.names[place] for place in table.absent}
        remembered = {name: entry for name, entry in self._noise.items() if not {name, entry} & absent}
        noise = remembered if noise is None else noise_by_state(noise, table, self._states)
        given, cells = read_errors(noise, table.columns, table), np.transpose([*columns_of(table).values()])
        return dict(zip(table.columns.names, given.deviations(cells).T, strict=True))

    @property
    def _states(self) -> tuple[str, ...]:
        return self._columns.names[: len(self._system.rates)]

    @property
    def _control_names(self) -> tuple[str, ...]:
        return self._columns.names[len(self._system.rates) : -1]

    def _controls(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        for name in self._control_names:
            if name not in columns or np.isnan(columns[name]).all():
                raise ValueError(f"The equations need the control {name!r}; give it in controls=.")
        return {name: columns[name] for name in self._control_names}

    def _place(self, group: Any, x0: Any) -> int:
        """The position of a group. No label is needed if nothing that differs between the groups is used."""
        constants = self._constants
        is_whole = x0 is not None and (len(x0) if hasattr(x0, "keys") else np.size(x0)) == len(self._states)
        if group is not None:
            return int(Groups(None, np.zeros(1, dtype=int), (group,)).among(constants.labels)[0])
        if len(constants.labels) > 1 and not (is_whole and constants.shared[: self._parameters].all()):
            raise ValueError("The solution differs between the groups, so give a label as group=.")
        return 0

    def _start(self, x0: Any, fitted: np.ndarray) -> np.ndarray:
        if x0 is None or hasattr(x0, "keys"):
            given = {str(state): value for state, value in dict({} if x0 is None else x0).items()}
            for name in sorted(given.keys() - {*self._states}):
                raise ValueError(f"x0 names {name!r}, but the states are {', '.join(self._states)}.")
            x0 = [given.get(state, value) for state, value in zip(self._states, fitted, strict=True)]
        start = np.asarray(x0, dtype=float).ravel()
        if len(start) != len(fitted) or not np.isfinite(start).all():
            raise ValueError(f"x0 must hold a finite number for each of {', '.join(self._states)}.")
        return start

    def _heading(self) -> str:
        constants, cells = self._constants, count_of(self._standing.rows, "measurement")
        groups = f" in {count_of(len(constants.labels), 'group')}" if constants.labels != (None,) else ""
        return f"{count_of(len(constants.listed[0]), 'constant')} fitted to {cells}{groups}"

    def _count(self) -> int:
        return len(self._states) + len(self._lines(UNICODE))

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        if index >= len(self._states):
            return self._lines(notation)[index - len(self._states)]
        names = [*self._columns.names, *self._constants.names]
        rate = format_expression(self._system.rates[index], names, notation, _GIVEN_DIGITS)
        return f"{notation.name(self._states[index])}{notation.prime} = {rate}"

    @cached_property
    def _lines(self) -> Any:
        return cache(self._constant_lines)

    def _remarks(self) -> Sequence[str]:
        return [*self._summary, *(f"Doubtful: {doubt}" for doubt in self.doubts)]

    def _to_document(self) -> dict[str, Any]:
        system = self._system
        return {
            **files.dump_columns(self._table_columns),
            "variables": self._columns.names,
            "rates": list(map(expressions.to_json, system.rates)),
            "initial": list(map(expressions.to_json, system.starts)),
            "sizes": system.sizes.tolist(),
            "floors": system.floors.tolist(),
            "constants": dump_constants(self._constants),
            "parameters": self._parameters,
            "origins": self._origins.tolist(),
            "starts": self._starts.tolist(),
            "offsets": self._offsets.tolist(),
            "by": self._by,
            "epoch": self._epoch,
            "noise": self._noise,
            "chi_square": self.chi_square,
            "standing": self._standing,
            "summary": self._summary,
            "doubts": dump_doubts(self.doubts),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        columns = files.read_columns({"names": document["variables"], "labels": None})
        constants, states = read_constants(document["constants"]), len(document["rates"])
        groups, count = constants.values.shape
        rates, starts = (
            tuple(expressions.from_json(tree, len(columns.names) + count) for tree in document[key])
            for key in ("rates", "initial")
        )
        if not 0 < len(starts) == states < len(columns.names):
            raise ValueError("the equations do not match the states")
        sizes = files.read_floats(document["sizes"], states)
        floors = files.read_floats(document["floors"], count)
        by, epoch, chi_square = (document[key] for key in ("by", "epoch", "chi_square"))
        return cls(
            doubts=read_doubts(document["doubts"]),
            chi_square=chi_square and float(files.read_floats(chi_square)),
            _columns=columns,
            _table_columns=files.read_columns(document),
            _system=System(rates, starts, sizes, floors, len(columns.names) - states - 1),
            _constants=constants,
            _parameters=int(files.read_integers(document["parameters"], count + 1)),
            _origins=files.read_floats(document["origins"], groups),
            _starts=files.read_floats(document["starts"], groups, states),
            _offsets=files.read_floats(document["offsets"], groups, states),
            _by=by and str(by),
            _epoch=epoch and float(files.read_floats(epoch)),
            _noise=dict(document.get("noise", {})),
            _standing=Standing.from_document(document["standing"]),
            _summary=tuple(map(str, document["summary"])),
        )
