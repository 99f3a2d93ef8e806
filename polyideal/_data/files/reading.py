"""A file as a data frame, or as one frame for each block of its lines. Whatever is in doubt is an error."""

import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from polyideal._data.files.body import BOOLEANS, TEXT, Body, read_body
from polyideal._data.files.grid import MAX_BYTES, TooLarge, check_size
from polyideal._data.files.plain import read_plain
from polyideal._data.files.remarks import Remarks
from polyideal._data.files.selection import Selection
from polyideal._data.files.text import BUFFER_BYTES, Incomplete, decoded, read_text

BLOCK = 2**19  # characters
_LONGEST_BLOCK = 2**26  # a block grows to this while it lacks the table's start, or ends in a quoted cell


class FileTable(NamedTuple):
    frame: pd.DataFrame
    remarks: list[str]


def read_file(path: str | Path, columns: Sequence[str] | None = None, **options: Any) -> FileTable:
    """Read a text table or a workbook into memory, with the options of `read_blocks`."""
    if Path(path).stat().st_size > MAX_BYTES:
        raise ValueError(f"{path}: It passes the limit of {MAX_BYTES:,} bytes; use a sample of it.")
    remarks, frames, rows = Remarks(), [], 0
    for frame in read_blocks(path, remarks, columns, **options):
        frames.append(frame)
        rows += len(frame)
        check_size(rows, frame.shape[1], rows * frame.shape[1])
    table = pd.concat(frames)
    for name in table.columns[table.dtypes.eq(object)]:  # such as one that is empty in its first blocks
        if not any(isinstance(frame[name].iloc[0], int) for frame in frames):  # large integers stay exact
            table[name] = table[name].infer_objects()
    return FileTable(table, list(remarks))


def read_blocks(
    path: str | Path,
    remarks: Remarks,
    columns: Sequence[str] | None = None,
    *,
    decimal: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Iterator[pd.DataFrame]:
    """The frames that a `Selection` with these options makes. A workbook is one block."""
    selection, rows = Selection(remarks, columns, **options), 0
    # How the file was opened may be an error's cause: its encoding, its sheet, or formulas without a value.
    opening = Remarks()
    try:
        with open(path, "rb", buffering=BUFFER_BYTES) as file:
            assert isinstance(file, io.BufferedReader)
            for body, is_last in _bodies(file, decimal, encoding, opening, remarks):
                if len(frame := selection.frame(body, is_last)):
                    rows += len(frame)
                    yield frame
        if not rows:
            raise ValueError("No row is complete.")
    except UnicodeError as error:
        raise ValueError(f"{path}: It cannot be read with --encoding {encoding} ({error}).") from None
    except ValueError as error:
        raise ValueError(" ".join([f"{path}: {error}", *opening])) from None


def _bodies(
    file: io.BufferedReader, decimal: str | None, encoding: str | None, opening: Remarks, remarks: Remarks
) -> Iterator[tuple[Body, bool]]:
    """Each block, and whether it is the last."""
    if file.peek().startswith(b"PK\x03\x04"):
        from polyideal._data.files.workbook import read_workbook

        grid = read_workbook(file.read())
        opening.add(*grid.remarks)
        remarks.add(*opening)
        yield read_body(grid, decimal, None, True, remarks), True
        return
    stream = decoded(file, encoding)
    text, line, separator, body = _lines(stream, BLOCK), 1, None, None
    while True:
        # The last block must hold the end of the table together with the notes and empty rows under it.
        ahead = _lines(stream, BLOCK // 8)
        is_last = len(ahead) < BLOCK // 8
        if not is_last and len(text) < _LONGEST_BLOCK and not re.search(r"\d", ahead[len(ahead) // 2 :]):
            text += ahead + _lines(stream, len(text))
            continue
        text += ahead if is_last else ""
        if not encoding and (not stream.encoding.startswith("utf") or "\ufffd" in text):
            name = stream.encoding.replace("cp1252", "Windows-1252 (cp1252)")
            opening.add(f"Assumed the encoding {name}; if the names look wrong, give --encoding.")
            remarks.add(*opening)
        try:
            plain = None
            if body and separator and not is_last:
                words = body.present[(body.kinds == TEXT) | (body.kinds == BOOLEANS)].tolist()
                plain = read_plain(text, line, separator, body.decimal, words)
            grid = plain or read_text(text, line, separator)
            body = read_body(grid, decimal, body, is_last, remarks)
        except ValueError as error:
            may_mend = isinstance(error, Incomplete) or not (body or isinstance(error, TooLarge))
            if is_last or not may_mend or len(text) >= _LONGEST_BLOCK:
                raise
            text += ahead + _lines(stream, len(text))
            continue
        yield body, is_last
        if is_last:
            return
        line, separator = line + text.count("\n"), grid.separator
        text = ahead + _lines(stream, BLOCK)


def _lines(stream: io.TextIOWrapper, characters: int) -> str:
    return stream.read(characters) + stream.readline()
