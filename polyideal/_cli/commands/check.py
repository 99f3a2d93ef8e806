"""Check a table against saved laws. The exit status is 0 if it passes, and 1 if a row breaks one."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polyideal
from polyideal._cli import common

BROKEN_ROWS = 1
NOT_PASSED = 3  # no row breaks a law, but something could not be checked or the whole table is shifted
_JOINED_BLOCKS = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("saved", metavar="SAVED", help="laws that `relations --save` or save() wrote")
    common.add_table_arguments(parser)
    parser.add_argument("--output", metavar="PATH", help="also write every finding, as CSV")


def run(arguments: Namespace) -> int:
    relations = polyideal.load(arguments.saved)
    if not isinstance(relations, polyideal.Relations):
        raise ValueError(f"{arguments.saved} holds {relations._kind}, and only relations can be checked.")
    output = arguments.output and Path(arguments.output).expanduser()
    for given in (arguments.saved, arguments.file):
        if output and output.exists() and output.samefile(Path(given).expanduser()):
            raise ValueError(f"--output {arguments.output} would overwrite {given}; choose another name.")
    report = relations._check_frames(_joined(common.blocks_from(arguments)))
    print(repr(report).replace("to_frame() gives", "--output gives"))
    if output:
        report.save(output)
    return 0 if report.ok else BROKEN_ROWS if len(report.rows) else NOT_PASSED


def _joined(blocks: Iterator[Any]) -> Iterator[Any]:
    """The file's blocks in longer frames, since matching the columns takes a fixed time for each frame."""
    import pandas as pd

    while batch := list(islice(blocks, _JOINED_BLOCKS)):
        yield pd.concat(batch)
