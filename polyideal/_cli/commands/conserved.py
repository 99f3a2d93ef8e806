"""Print the quantities that stay constant along each of a table's trajectories."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli import trajectories


def add_arguments(parser: ArgumentParser) -> None:
    trajectories.add_arguments(parser, max_degree=6)


def run(arguments: Namespace) -> int:
    states = trajectories.read_trajectories(arguments).states
    options = {name: getattr(arguments, name) for name in ("functions", "max_degree")}
    return trajectories.show(polyideal.conserved_quantities(states, **options), arguments)
