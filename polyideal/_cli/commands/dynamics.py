"""Print the differential equations, or the map, that a table's time series obey."""

from argparse import ArgumentParser, Namespace
from typing import Any

import polyideal
from polyideal._cli import trajectories

_OPTIONS = ("ode_order", "noise", "max_degree", "functions", "discrete")


def add_arguments(parser: ArgumentParser) -> None:
    trajectories.add_arguments(parser, max_degree=5)
    parser.add_argument("--controls", metavar="A,B", help="columns that are inputs, not states")
    parser.add_argument("--ode-order", type=int, default=1, metavar="K", help="2 gives x'' from x and x' (1)")
    parser.add_argument("--noise", type=float, help="the deviation of the states' noise (estimated)")
    parser.add_argument("--discrete", action="store_true", help="find a map; --ode-order counts its lags")


def run(arguments: Namespace) -> int:
    if arguments.time is None and not arguments.discrete:
        raise ValueError("Name the column of times with --time, or find a map with --discrete.")
    parts: Any = trajectories.read_trajectories(arguments, arguments.controls)
    states, times, controls = parts if arguments.trajectory else (part and part[0] for part in parts)
    options = {name: getattr(arguments, name) for name in _OPTIONS}
    model = polyideal.identify_dynamics(states, times, controls=controls, **options)
    return trajectories.show(model, arguments)
