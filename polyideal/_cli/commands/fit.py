"""Print the generators of a table's approximate vanishing ideal."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli.common import add_output_arguments, add_table_arguments, emit, table_from


def add_arguments(parser: ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument("--psi", type=float, required=True, help="the largest rmse that counts as vanishing")
    parser.add_argument("--oracle", choices=("frank-wolfe", "lstsq", "svd", "cvxpy"), default="frank-wolfe")
    parser.add_argument("--max-degree", type=int, metavar="D", help="stop after this degree")
    parser.add_argument("--max-terms", type=int, metavar="N", help="refuse a fit with more terms (20000)")
    parser.add_argument(
        "--scale",
        choices=("maxabs", "minmax", "none"),
        default="maxabs",
        help="minmax also removes offsets, such as those of years or kelvin",
    )
    add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    limit = {} if arguments.max_terms is None else {"max_terms": arguments.max_terms}
    ideal = polyideal.vanishing_ideal(
        table_from(arguments),
        arguments.psi,
        oracle=arguments.oracle,
        scale=None if arguments.scale == "none" else arguments.scale,
        max_degree=arguments.max_degree,
        **limit,
    )
    emit(ideal, arguments)
    return 0
