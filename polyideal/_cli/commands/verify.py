"""Check a saved ideal's guarantees on a table. The exit status is 1 unless all pass."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli.common import add_table_arguments, table_from


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("saved", metavar="SAVED", help="an ideal that --save or save() wrote")
    add_table_arguments(parser)
    parser.add_argument("--exact", action="store_true", help="prove the verdict in interval arithmetic")


def run(arguments: Namespace) -> int:
    from polyideal._data.columns import default_names

    ideal = polyideal.load(arguments.saved)
    if not isinstance(ideal, polyideal.Ideal):
        raise ValueError(f"{arguments.saved} holds {ideal._kind}, and only an ideal can be verified.")
    # The ideal's columns are found by name, unless it has none or --columns lists them in its order.
    names = ideal._columns.labels or ideal._columns.names
    unnamed = names == default_names(len(names))
    frame = table_from(arguments, None if arguments.columns or unnamed else names)
    by_name = unnamed and not arguments.columns
    report = ideal.verify(frame if by_name else frame.to_numpy(), exact=arguments.exact)
    print(report)
    return 0 if report.ok else 1
