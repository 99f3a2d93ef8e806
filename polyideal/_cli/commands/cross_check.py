"""Check the five oracles against each other on a table. The exit status is 1 if there is a fault."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli.common import add_search_arguments, add_table_arguments, search_options, table_from


def add_arguments(parser: ArgumentParser) -> None:
    add_table_arguments(parser)
    add_search_arguments(parser)
    parser.add_argument("--radius", type=float, default=1000.0, help="of the L1 ball (%(default)g)")


def run(arguments: Namespace) -> int:
    report = polyideal.cross_check(
        table_from(arguments), radius=arguments.radius, **search_options(arguments)
    )
    print(report)
    return 0 if report.ok else 1
