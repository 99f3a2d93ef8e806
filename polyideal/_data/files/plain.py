"""The grid of a block that has one full row on each line, from the C parser of pandas."""

import io
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from polyideal._data.cells import LARGEST_EXACT_INTEGER
from polyideal._data.files.grid import SPACES, Grid
from polyideal._data.numerals import Readings, read_numbers

# From version 3.1 on, pandas rounds every float correctly without being asked.
_EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def read_plain(
    text: str, first_line: int, separator: str, decimal: str | None, text_columns: Collection[int]
) -> Grid | None:
    """None if the block may hold anything else. A number that pandas has read gets the text "0".

    Numbers are not looked for in `text_columns`. With no `decimal` sign, pandas reads whole numbers alone.
    """
    if "\0" in text or (any(mark in text for mark in "#%/") and re.search(r'\n"?\s*[#%/]', f"\n{text}")):
        return None
    try:
        frame = pd.read_csv(
            io.StringIO(text),
            sep=separator,
            header=None,
            dtype=dict.fromkeys(text_columns, object),
            decimal=decimal or "\x01",
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=separator not in ("\t", SPACES),
            low_memory=False,
            **_EXACT_FLOATS,
        )
    except (ValueError, OverflowError):
        return None
    rows, width = frame.shape
    cells = np.empty(frame.shape, dtype=object, order="F")
    point, comma = (np.full(frame.shape, np.nan, order="F") for _ in range(2))
    quoted_separators = 0
    for place, (_, column) in enumerate(frame.items()):
        if column.dtype.kind in "iuf" and not (abs(column.to_numpy(float)) >= LARGEST_EXACT_INTEGER).any():
            point[:, place] = comma[:, place] = column
            cells[:, place] = "0"
            cells[np.isnan(point[:, place]), place] = ""
            continue
        texts = column.to_numpy(object, na_value="")
        if not all(isinstance(cell, str) for cell in texts):
            return None
        quoted_separators += "".join(texts).count(separator)
        cells[:, place] = [cell.strip() for cell in texts]
        if place not in text_columns:
            if re.search("#|//", "".join(texts)):  # it may be a comment
                return None
            point[:, place], comma[:, place] = read_numbers(cells[:, place])
    full = separator == SPACES or text.count(separator) == rows * (width - 1) + quoted_separators
    if not full or rows != text.count("\n") or (cells[cells[:, 0] == ""] == "").all(axis=1).any():
        return None
    return Grid(
        cells, Readings(point, comma), first_line + np.arange(rows), np.full(rows, width), {}, separator, []
    )
