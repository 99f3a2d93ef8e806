"""Parse the command line, run a command, and turn its failures into one sentence."""

import argparse
import io
import os
import pkgutil
import sys
import traceback
import warnings
from collections.abc import Sequence
from importlib import import_module

from polyideal import __version__
from polyideal._cli import commands
from polyideal._cli.common import remark

BAD_INPUT = 2  # as argparse has it
UNEXPECTED = 70  # EX_SOFTWARE. Python itself would exit with 1, which here means a failed check


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(argv)
    except Exception:
        traceback.print_exc()
        print("polyideal: stopped by the unexpected error above.", file=sys.stderr)
        return UNEXPECTED


def _run(argv: Sequence[str] | None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        arguments = _parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: remark(f"warning: {message}")
            status = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        remark("interrupted.")
        return 130
    except OSError as error:
        remark(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
    except MemoryError:
        remark("error: out of memory; use fewer rows or columns, or a lower --max-degree.")
    except (ValueError, TypeError, ArithmeticError) as error:
        remark(f"error: {error}")
    return BAD_INPUT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="polyideal", description="Learn polynomial relations from a table.")
    parser.add_argument("--version", action="version", version=f"polyideal {__version__}")
    choices = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        command = choices.add_parser(
            found.name.replace("_", "-"), help=module.__doc__, description=module.__doc__
        )
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
