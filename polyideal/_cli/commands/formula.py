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
    parser.add_argument("--by", metavar="COLUMN", help="labels of groups, whose constants may differ")
    parser.add_argument(
        "--noise", metavar="ERROR", help="of the target: a number, a share such as 2%%, or a column of errors"
    )
    parser.add_argument("--max-steps", type=int, metavar="N", help="end the search after about so many fits")
    parser.add_argument(
        "--rationalize", action="store_true", help="use fractions and pi where the data allow"
    )
    parser.add_argument("--alternatives", action="store_true", help="also list shorter and closer formulas")
    common.add_output_arguments(parser)


def run(arguments: Namespace) -> int:
    noise, noise_column = _level(arguments.noise)
    options = {"target": arguments.target, "by": arguments.by, "noise": noise_column}
    table, found = common.whole_table_from(arguments, *options.values())
    for (option, text), names in zip(options.items(), found, strict=True):
        if text is not None and len(names) != 1:
            raise ValueError(f"--{option} must name one column, not {len(names)}.")
    (target,), by, errors = found
    listed = [name.strip() for name in arguments.functions.split(",") if name.strip()]
    steps = {} if arguments.max_steps is None else {"max_steps": arguments.max_steps}
    functions = "auto" if listed == ["auto"] else [] if listed == ["none"] else listed
    formula = polyideal.find_formula(
        table,
        target,
        functions=functions,
        noise=errors[0] if errors else noise,
        by=by[0] if by else None,
        **steps,
    )
    common.emit(formula.rationalize() if arguments.rationalize else formula, arguments)
    if arguments.alternatives and arguments.format == "text":
        print(formula.alternatives)
    return 0


def _level(text: str | None) -> tuple[float | str | None, str | None]:
    """The noise as a number or a share, or else the name of its column."""
    try:
        return (text if text is None or text.endswith("%") else float(text)), None
    except ValueError:
        return None, text
