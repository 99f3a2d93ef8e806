"""Print the differential equations that a table's time series obey."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

import polyideal
from polyideal._cli import common

if TYPE_CHECKING:
    import pandas as pd


def add_arguments(parser: ArgumentParser) -> None:
    common.add_table_arguments(parser)
    parser.add_argument("--time", required=True, metavar="COLUMN", help="the times; other columns are states")
    parser.add_argument("--controls", metavar="A,B", help="columns that are inputs, not states")
    parser.add_argument("--trajectory", metavar="COLUMN", help="a number that tells the trajectories apart")
    parser.add_argument("--ode-order", type=int, default=1, metavar="K", help="2 gives x'' from x and x' (1)")
    parser.add_argument("--noise", type=float, help="the deviation of the states' noise (estimated)")
    parser.add_argument("--max-degree", type=int, default=5, metavar="D", help="of a right-hand side (5)")
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    table, time, controls, group = _read(arguments)
    states = [name for name in table if name not in (time, group, *controls)]
    if not states:
        raise ValueError(f"{arguments.file} has no column left to be a state.")
    runs = [table] if group is None else [rows for _, rows in table.groupby(group, sort=False)]
    for rows in runs:
        for line in rows.index[rows[time].diff() <= 0][:1]:
            raise ValueError(
                f"{arguments.file}: the time {time!r} does not rise in line {line}; sort the rows, or name "
                "the column of the runs with --trajectory."
            )

    def part(columns: str | list[str]) -> object:
        return table[columns] if group is None else [rows[columns] for rows in runs]

    model = polyideal.identify_dynamics(
        part(states),
        part(time),
        controls=part(controls) if controls else None,
        ode_order=arguments.ode_order,
        noise=arguments.noise,
        max_degree=arguments.max_degree,
    )
    if arguments.format == "latex":
        for note in model.notes:
            common.remark(note)
    common.emit(model, arguments)
    return 0


def _read(arguments: Namespace) -> tuple[pd.DataFrame, str, list[str], str | None]:
    """The table, and its names for the time, the controls and the trajectory."""
    from polyideal._data.files.headings import find_column

    controls = arguments.controls.split(",") if arguments.controls else []
    wanted = [arguments.time, *controls, *filter(None, [arguments.trajectory])]
    table = common.table_from(arguments, arguments.columns and wanted + arguments.columns)
    header = table.attrs["header"]
    roles = [header[find_column(name, header)] for name in wanted]
    if len(set(roles)) < len(roles):
        raise ValueError("--time, --controls and --trajectory must name different columns.")
    if arguments.columns:  # which may list the time again
        table = table.loc[:, ~table.columns.duplicated()]
    for role in roles:
        if role not in table:
            raise ValueError(
                f"The column {role!r} was left out; if it does hold numbers, name the states with --columns."
            )
    return table, roles[0], roles[1 : 1 + len(controls)], roles[-1] if arguments.trajectory else None
