"""Print the differential equations that a table's time series obey."""

from argparse import ArgumentParser, Namespace
from typing import Any

import polyideal
from polyideal._cli import common
from polyideal._cli.trajectories import read_trajectories


def add_arguments(parser: ArgumentParser) -> None:
    common.add_table_arguments(parser)
    parser.add_argument(
        "--time", required=True, metavar="COLUMN", help="numbers, dates or hh:mm:ss; other columns are states"
    )
    parser.add_argument("--controls", metavar="A,B", help="columns that are inputs, not states")
    parser.add_argument("--trajectory", metavar="COLUMN", help="a label that tells the trajectories apart")
    parser.add_argument("--ode-order", type=int, default=1, metavar="K", help="2 gives x'' from x and x' (1)")
    parser.add_argument("--noise", type=float, help="the deviation of the states' noise (estimated)")
    parser.add_argument("--max-degree", type=int, default=5, metavar="D", help="of a right-hand side (5)")
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    parts: Any = read_trajectories(arguments, arguments.controls)
    states, times, controls = parts if arguments.trajectory else (part and part[0] for part in parts)
    model = polyideal.identify_dynamics(
        states,
        times,
        controls=controls,
        ode_order=arguments.ode_order,
        noise=arguments.noise,
        max_degree=arguments.max_degree,
    )
    if arguments.format == "latex":
        for line in model._remarks():
            common.remark(line)
    common.emit(model, arguments)
    return 0
