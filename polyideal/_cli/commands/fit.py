"""Print the generators of a table's approximate vanishing ideal."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli import common


def add_arguments(parser: ArgumentParser) -> None:
    common.add_table_arguments(parser)
    common.add_search_arguments(parser)
    parser.add_argument(
        "--oracle", choices=("frank-wolfe", "lstsq", "svd", "gradient", "cvxpy"), default="frank-wolfe"
    )
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    table, options = common.table_from(arguments), common.search_options(arguments)
    common.emit(polyideal.vanishing_ideal(table, oracle=arguments.oracle, **options), arguments)
    return 0
