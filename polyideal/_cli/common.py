"""Options and output that several commands share. Libraries load only when a command runs."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from polyideal._results.base import Result


def remark(text: str) -> None:
    print(f"polyideal: {text}", file=sys.stderr)


def add_table_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a table with one point per row: text or .xlsx")
    parser.add_argument(
        "--columns", metavar="A,B", type=lambda text: text.split(","), help="names, or numbers from 1"
    )
    parser.add_argument("--drop-bad-rows", action="store_true", help="drop rows with a missing or dirty cell")
    parser.add_argument("--decimal", choices=".,", metavar="SIGN", help="'.' or ',', where 1,234 is in doubt")


def table_from(arguments: Namespace, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The table's numbers, in `columns` or those of --columns. Remarks on the file go to stderr."""
    from polyideal._data.files.reading import read_file

    target = getattr(arguments, "save", None)
    if target and Path(target).exists() and Path(target).samefile(arguments.file):
        raise ValueError(f"--save {target} would overwrite the table; choose another name.")
    wanted = columns or getattr(arguments, "columns", None)
    table = read_file(
        arguments.file, wanted, drop_bad_rows=arguments.drop_bad_rows, decimal=arguments.decimal
    )
    for line in table.remarks:
        remark(line)
    return table.frame


def add_search_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--psi", type=float, required=True, help="the largest rmse that counts as vanishing")
    parser.add_argument("--max-degree", type=int, metavar="D", help="stop after this degree")
    parser.add_argument("--max-terms", type=int, metavar="N", help="refuse a fit with more terms (20000)")
    parser.add_argument(
        "--scale",
        choices=("maxabs", "minmax", "none"),
        default="maxabs",
        help="minmax also removes offsets, such as those of years or kelvin",
    )


def search_options(arguments: Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in ("psi", "max_degree", "max_terms")}
    options = {name: value for name, value in given.items() if value is not None}
    return {**options, "scale": None if arguments.scale == "none" else arguments.scale}


def add_output_arguments(parser: ArgumentParser, *, save: bool = True) -> None:
    if save:
        parser.add_argument("--save", metavar="PATH", help="also write the result, for `show` and `load`")
    parser.add_argument("--format", choices=("text", "latex", "json"), default="text")


def emit(result: Result, arguments: Namespace) -> None:
    """Print the result in the chosen format, and save it if asked. Neither's failure loses the other."""
    from polyideal._algebra.notation import TEXT
    from polyideal._results.files import with_header

    try:
        if getattr(arguments, "save", None):
            result.save(arguments.save)
    finally:
        if arguments.format == "json":
            equations = result._equations(TEXT, shorten=False)
            print(json.dumps(with_header(result._kind, {"equations": equations, **result._to_document()})))
        else:
            print(result.to_latex() if arguments.format == "latex" else result.to_text())
