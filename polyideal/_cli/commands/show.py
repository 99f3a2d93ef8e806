"""Print a saved result."""

from argparse import ArgumentParser, Namespace

import polyideal
from polyideal._cli.common import add_output_arguments, emit


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("saved", metavar="SAVED", help="a file that --save or save() wrote")
    add_output_arguments(parser, save=False)


def run(arguments: Namespace) -> int:
    emit(polyideal.load(arguments.saved), arguments)
    return 0
