"""Print the laws that a table's rows obey, up to their rounding or noise."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace

import polyideal
from polyideal._cli import common


def add_arguments(parser: ArgumentParser) -> None:
    common.add_table_arguments(parser)
    parser.add_argument("--noise", type=_levels, metavar="S[,S]", help="one known level, or one per column")
    parser.add_argument("--max-degree", type=int, metavar="D", help="the highest degree of a law")
    parser.add_argument(
        "--rationalize", action="store_true", help="snap to small fractions where the data allow"
    )
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    table, _ = common.whole_table_from(arguments)
    relations = polyideal.find_relations(table, noise=arguments.noise, max_degree=arguments.max_degree)
    common.emit(relations.rationalize() if arguments.rationalize else relations, arguments)
    return 0


def _levels(text: str) -> float | list[float]:
    try:
        levels = [float(part) for part in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not a number, or numbers with commas between them") from None
    return levels if len(levels) > 1 else levels[0]
