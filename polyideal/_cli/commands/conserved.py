"""Print the quantities that stay constant along each of a table's trajectories."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli import common
from polyideal._cli.trajectories import function_names, read_trajectories


def add_arguments(parser: ArgumentParser) -> None:
    common.add_table_arguments(parser)
    parser.add_argument("--trajectory", metavar="COLUMN", help="a label that tells the trajectories apart")
    parser.add_argument(
        "--time", metavar="COLUMN", help="the times, which are checked to rise and are no state"
    )
    parser.add_argument(
        "--functions", type=function_names, metavar="F,G", help="auto, or names such as cos,log"
    )
    parser.add_argument("--max-degree", type=int, default=6, metavar="D", help="of a monomial (6)")
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    conserved = polyideal.conserved_quantities(
        read_trajectories(arguments).states, functions=arguments.functions, max_degree=arguments.max_degree
    )
    if arguments.format == "latex":
        for line in conserved._remarks():
            common.remark(line)
    common.emit(conserved, arguments)
    return 0
