"""Print the differential equations, or the map, that a table's time series obey."""

from argparse import ArgumentParser, Namespace
from typing import Any

import polyideal
from polyideal._cli import common
from polyideal._cli.trajectories import function_names, read_trajectories


def add_arguments(parser: ArgumentParser) -> None:
    common.add_table_arguments(parser)
    parser.add_argument(
        "--time", metavar="COLUMN", help="numbers, dates or hh:mm:ss; other columns are states"
    )
    parser.add_argument("--controls", metavar="A,B", help="columns that are inputs, not states")
    parser.add_argument("--trajectory", metavar="COLUMN", help="a label that tells the trajectories apart")
    parser.add_argument("--ode-order", type=int, default=1, metavar="K", help="2 gives x'' from x and x' (1)")
    parser.add_argument("--noise", type=float, help="the deviation of the states' noise (estimated)")
    parser.add_argument("--max-degree", type=int, default=5, metavar="D", help="of a right-hand side (5)")
    parser.add_argument(
        "--functions", type=function_names, metavar="auto|F,G", help="such as sin,exp (polynomials)"
    )
    parser.add_argument("--discrete", action="store_true", help="find a map; --ode-order counts its lags")
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    if arguments.time is None and not arguments.discrete:
        raise ValueError("Name the column of times with --time, or find a map with --discrete.")
    parts: Any = read_trajectories(arguments, arguments.controls)
    states, times, controls = parts if arguments.trajectory else (part and part[0] for part in parts)
    model = polyideal.identify_dynamics(
        states,
        times,
        controls=controls,
        ode_order=arguments.ode_order,
        noise=arguments.noise,
        max_degree=arguments.max_degree,
        functions=arguments.functions,
        discrete=arguments.discrete,
    )
    if arguments.format == "latex":
        for line in model._remarks():
            common.remark(line)
    common.emit(model, arguments)
    return 0
