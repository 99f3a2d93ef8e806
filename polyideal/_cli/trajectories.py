"""Read a file of time series as one frame of states for each trajectory."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, NamedTuple

from polyideal._cli import common

if TYPE_CHECKING:
    import pandas as pd

    from polyideal._results.base import Result


class Trajectories(NamedTuple):
    states: list[pd.DataFrame]
    times: list[pd.Series] | None
    controls: list[pd.DataFrame] | None


def add_arguments(parser: ArgumentParser, max_degree: int) -> None:
    """Those that the commands for time series share."""
    common.add_table_arguments(parser)
    add = parser.add_argument
    add("--time", metavar="COLUMN", help="rising numbers, dates or hh:mm:ss; other columns are states")
    add("--trajectory", metavar="COLUMN", help="a label that tells the trajectories apart")
    add("--functions", type=_function_names, metavar="auto|F,G", help="such as sin,exp (polynomials)")
    add("--max-degree", type=int, default=max_degree, metavar="D", help=f"of a monomial ({max_degree})")
    common.add_output_arguments(parser)


def show(result: Result, arguments: Namespace) -> int:
    """LaTeX holds the equations alone, so the lines under them become remarks."""
    for line in result._remarks() if arguments.format == "latex" else ():
        common.remark(line)
    common.emit(result, arguments)
    return 0


def _function_names(text: str) -> str | list[str]:
    """The value of --functions as the argument `functions`."""
    return text if text == "auto" else [name.strip() for name in text.split(",")]


def read_trajectories(arguments: Namespace, controls: str | None = None) -> Trajectories:
    """Split the file by --trajectory. The columns of --time, --trajectory and `controls` are no states."""
    table, (time, label, inputs) = common.whole_table_from(
        arguments, arguments.time, arguments.trajectory, controls
    )
    roles = [*time, *label, *inputs]
    if len(time) > 1 or len(label) > 1:
        raise ValueError("--time and --trajectory each take one column.")
    if len(set(roles)) < len(roles):
        raise ValueError("--time, --controls and --trajectory must name different columns.")
    table = table.loc[:, ~table.columns.duplicated()].dropna(how="all")
    if len(roles) == table.shape[1]:
        raise ValueError(f"{arguments.file} has no column left to be a state.")
    for name in (*time, *label):
        for line in table.index[table[name].isna()][:1]:
            raise ValueError(
                f"{arguments.file}: {name!r} is missing in line {line}; mend it, or pass --drop-bad-rows."
            )
    runs = [rows for _, rows in table.groupby(label[0], sort=False)] if label else [table]
    for rows in runs if time else ():
        _check_times(arguments.file, rows[time[0]])
    return Trajectories(
        [rows.drop(columns=roles) for rows in runs],
        [rows[time[0]] for rows in runs] if time else None,
        [rows[inputs] for rows in runs] if inputs else None,
    )


def _check_times(path: str, times: pd.Series) -> None:
    """Raise the error that the fit would raise, but with the line of the file."""
    from polyideal._data.times import TimeError, TimeOrderError, read_times

    try:
        read_times(times)
    except TimeOrderError as error:
        raise ValueError(
            f"{path}: the time {times.name!r} does not rise in line {times.index[error.row]}; sort the rows, "
            "or name the column of the runs with --trajectory."
        ) from None
    except TimeError as error:
        raise ValueError(f"{path}, line {times.index[error.row]}: {error.fault}; {error.way_out}.") from None
