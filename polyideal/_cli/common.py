"""Options and output that several commands share. Libraries load only when a command runs."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from polyideal._results.base import Result


def remark(text: str) -> None:
    """Print to stderr. The text may quote a user's file, so its control characters are replaced."""
    from polyideal._algebra.notation import printable

    print(f"polyideal: {printable(text)}", file=sys.stderr)


def add_table_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a table with one point per row: text or .xlsx")
    parser.add_argument(
        "--columns", metavar="A,B", type=_split, help="use only these: names, or numbers from 1"
    )
    parser.add_argument("--exclude", metavar="A,B", type=_split, help="leave these columns out")
    parser.add_argument("--drop-bad-rows", action="store_true", help="drop rows with a missing or dirty cell")
    parser.add_argument("--decimal", choices=".,", metavar="SIGN", help="'.' or ',', where 1,234 is in doubt")
    parser.add_argument("--encoding", metavar="NAME", help="of a text file that is not UTF-8, such as cp1251")


def table_from(arguments: Namespace, columns: Sequence[str] | None = None) -> pd.DataFrame:
    """The table's numbers, in `columns` or those of --columns. A missing cell is an error."""
    return _read(arguments, columns or arguments.columns)


def whole_table_from(arguments: Namespace, *options: str | None) -> tuple[pd.DataFrame, list[list[str]]]:
    """The table with its text columns and missing cells, and the columns that each of `options` names.

    An option is what the user typed, such as "A,B", or None. Its columns are kept whatever --columns says.
    """
    from polyideal._data.files.headings import find_columns

    wanted = [[] if option is None else _split(option) for option in options]
    frame = _read(arguments, arguments.columns, whole=True, keep=[part for parts in wanted for part in parts])
    header = frame.attrs["header"]
    return frame, [[header[place] for place in find_columns(parts, header)] for parts in wanted]


def blocks_from(arguments: Namespace) -> Iterator[pd.DataFrame]:
    """The whole table in frames that are indexed by line, in memory that does not grow with the rows.

    A dirty cell stays as text, and so does one that a row cut short lacks. The remarks follow the last frame.
    """
    from polyideal._data.files.reading import read_blocks
    from polyideal._data.files.remarks import Remarks

    remarks, options = Remarks(), _options(arguments)
    yield from read_blocks(
        arguments.file, remarks, arguments.columns, whole=True, keep_unreadable=True, **options
    )
    for line in remarks:
        remark(line)


def _options(arguments: Namespace) -> dict[str, Any]:
    given = {name: getattr(arguments, name) for name in ("drop_bad_rows", "decimal", "encoding")}
    return {**given, "exclude": arguments.exclude or ()}


def _split(text: str) -> list[str]:
    return text.split(",")


def _read(arguments: Namespace, columns: Sequence[str] | None, **options: Any) -> pd.DataFrame:
    """Read the file as a frame that is indexed by line, and print the remarks on it."""
    from polyideal._data.files.reading import read_file

    target = getattr(arguments, "save", None)
    if target and Path(target).exists() and Path(target).samefile(arguments.file):
        raise ValueError(f"--save {target} would overwrite the table; choose another name.")
    frame, remarks = read_file(arguments.file, columns, **_options(arguments), **options)
    for line in remarks:
        remark(line)
    return frame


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
