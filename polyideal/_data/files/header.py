"""The names above a table: how they are told from units, and lined up with the columns."""

import re
from collections.abc import Sequence

import numpy as np

from polyideal._data.files.grid import SPACES, Grid, rectangle, widths
from polyideal._data.files.text import split_records
from polyideal._data.numerals import read_numbers

_SYMBOL = (
    r"[kcdhmµμunpMG]?(m|g|s|Pa|Hz|Nm?|J|Wh?|V|Ah?|l|L|Ω|Ohm|bar|mol|eV|Torr|cal|Bq|Gy|Sv|Ci|Wb|Da|VA|lx|Jy|Oe)"
    r"|[kmµμunp][TFHSM]|K|h|hr|min|rad|dB[Amc]?|rpm|bpm|pp[mbt]|psi[ag]?|atm|mmHg|ft|lb[sf]?|oz|gal|mph|px|AU"
    r"|Mx|emu|erg|dyn|cP|cSt|Å|[kM]pc|cp[sm]|sccm|slpm|gpm|cfm|NTU|PSU|DU|[kMGT]B|BTU"
)
_WORD = (
    r"(kilo|centi|milli|micro|nano)?(volt|amp|ampere|sec|second|minute|hour|meter|metre|gram|watt|ohm|newton"
    r"|pascal|joule|hertz|kelvin|celsius|fahrenheit|tesla|gauss|farad|liter|litre|mile|knot|pound|percent"
    r"|radian|count|pixel|coulomb|henry|weber|siemens|oersted|maxwell|becquerel|sievert|dalton|lumen|lux"
    r"|candela|mole|angstrom|parsec|decibel|tonne|ounce|gallon|hectare|poise|stokes)s?"
    r"|inch(es)?|feet|deg(ree)?s? ?[CF]?|a\.u\."
)
_UNIT = re.compile(
    rf"[(\[].*[)\]]|[-1]?|%\w{{0,2}}|°\w*|({_SYMBOL}|(?i:{_WORD}))([²³]|\^?[23]|\^?-[123])?([/*·]\S+)?|1/\S+"
    r"|[$€£¥‰]|\w+(/(s|h|min|kg|g|mol|[dm]?[lL]|[ck]?m[²³23]?))+"
)
_YEAR = re.compile(r"(18|19|20)\d\d")
_ALSO_A_NAME = re.compile(r".?|min|(count|second|minute|hour|percent|pixel|mile)s?", re.IGNORECASE)


def is_units(row: Sequence[str], above_numbers: Sequence[str]) -> bool:
    """Whether a row holds units alone, or in two or in half of its cells that stand above numbers.

    A single letter, or a word such as "count", may as well be a name, so it counts only in the first case.

    >>> [is_units(row, row[1:]) for row in (["s", "V"], ["time", "Volt", "mV", "raw"], ["name", "m", "g"])]
    [True, True, False]
    """
    clear = sum(bool(_UNIT.fullmatch(cell)) and not _ALSO_A_NAME.fullmatch(cell) for cell in above_numbers)
    return all(map(_UNIT.fullmatch, row)) or clear >= min(2, len(above_numbers) / 2)


def aligned(header: list[str], width: int, grid: Grid, row: int, start: int) -> list[str]:
    """The header in `row`, with one entry for each of the `width` cells of the data that begin at `start`."""
    if len(header) >= width:
        return header
    first_column = list(grid.cells[start:, 0])
    counts_rows = first_column == [str(i + 1) for i in range(len(first_column))]
    row_names = counts_rows or not grid.readings.numeric[start:, 0].any()
    if len(header) == width - 1 and row_names and (grid.separator, width) != (",", 2):
        return ["", *header]  # R writes no heading above its row names
    raise ValueError(
        f"The header in row {grid.lines[row]} has {len(header)} names but the rows have {width} cells; name "
        "every column, and if commas are decimal signs, separate the columns by semicolons."
    )


def header_without_row(grid: Grid, start: int, width: int, remarks: list[str]) -> tuple[list[str], int, int]:
    """Names for data that begin at `start`, where no row has one word above each column.

    Returns the names, the first row of data, and the first row of the table with its header.
    """
    cells, line = grid.cells, grid.lines[start]
    if (
        grid.separator
        and (comment := grid.comments.get(line - 1, "").strip())
        and comment.count('"') % 2 == 0
    ):
        for separator in (grid.separator, SPACES, ","):
            names = rectangle([split_records([comment], separator).get(1, [""])])
            if widths(names)[0] == width and not read_numbers(names).numeric.any():
                remarks.append(f"Took the names from the comment in row {line - 1}.")
                return list(names[0, :width]), start, start
    if start and not grid.readings.numeric[start - 1].any():
        above = [cell for cell in cells[start - 1] if cell]
        joined = re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", " ".join(above))  # as in: x (m) y (m)
        if grid.separator == SPACES and len(joined) == width:
            return joined, start, start - 1
        split_decimals = grid.separator == "," and width == 2 and all(map(str.isdigit, cells[start:, 1]))
        if (split_decimals and "." not in "".join(cells[start:, 0])) or (len(above) == width - 1 > 1):
            return aligned(above, width, grid, start - 1, start), start, start - 1
    if _holds_years(grid, start):
        remarks.append(f"Read the years in row {line} as the names of the columns.")
        return list(cells[start, :width]), start + 1, start
    labels = [cell for cell in cells[start] if cell]
    if len(labels) > 1 and labels == list(map(str, range(len(labels)))):  # as pandas heads a bare array
        whole = all(cell.lstrip("-").isdigit() for cell in cells[start + 1 :, :width].flat)
        if not whole or not cells[start, 0]:
            remarks.append(f"Read row {line} as the numbers of the columns, not as a point.")
            return [cell and f"x{int(cell) + 1}" for cell in cells[start, :width]], start + 1, start
    remarks.append(f"Found no header: row {line} is the first point, and the columns are x1, x2, ...")
    return [""] * width, start, start


def _holds_years(grid: Grid, row: int) -> bool:
    """Whether the numbers of a row are evenly spaced years, above columns that hold few such numbers."""
    columns = grid.readings.numeric[row]
    years = np.frompyfunc(lambda cell: bool(_YEAR.fullmatch(cell)), 1, 1)
    if columns.sum() < 3 or row + 1 == len(grid.cells) or not years(grid.cells[row, columns]).all():
        return False
    steps = set(np.diff(grid.readings.point[row, columns]))
    return len(steps) == 1 and 0 not in steps and years(grid.cells[row + 1 :, columns]).mean() < 0.5
