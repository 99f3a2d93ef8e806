"""Print a formula for one column in terms of the others."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli import common


def add_arguments(parser: ArgumentParser) -> None:
    common.add_table_arguments(parser)
    parser.add_argument("--target", required=True, metavar="COLUMN", help="a name, or a number from 1")
    parser.add_argument(
        "--functions",
        default="auto",
        metavar="F,G",
        help="auto, none, or some of sin,cos,exp,log,tanh,abs,sqrt",
    )
    parser.add_argument("--max-steps", type=int, metavar="N", help="end the search after about so many fits")
    parser.add_argument(
        "--rationalize", action="store_true", help="use fractions and pi where the data allow"
    )
    parser.add_argument("--alternatives", action="store_true", help="also list shorter and closer formulas")
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    table, (targets,) = common.whole_table_from(arguments, arguments.target)
    if len(targets) != 1:
        raise ValueError(f"--target must name one column, not {len(targets)}.")
    listed = [name.strip() for name in arguments.functions.split(",") if name.strip()]
    options = {} if arguments.max_steps is None else {"max_steps": arguments.max_steps}
    functions = "auto" if listed == ["auto"] else [] if listed == ["none"] else listed
    formula = polyideal.find_formula(table, targets[0], functions=functions, **options)
    common.emit(formula.rationalize() if arguments.rationalize else formula, arguments)
    if arguments.alternatives and arguments.format == "text":
        print(formula.alternatives)
    return 0
