"""Numbers such as -999 that stand for a missing value."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from polyideal._data.points import Points, chunk_rows

# Runs of nines, the limits of the integer types, and the fill values of NetCDF, GIS and well logs.
_CODE = re.compile(
    r"-9|-?(9{2,}[78]?|8{3,}|7{3,})(\.9+)?|-3276[78]|32767|65535|-?214748364[78]"
    r"|-999\.25|-?1e\+(20|3\d)|9\.96921e\+36|-?3\.402823e\+38"
)
_SAMPLED_ROWS = 1_000_000
_FEWEST_NEIGHBOURS = 10  # a code's distance is compared with the range of at least so many other values


def looks_like_code(value: float) -> bool:
    """Whether a number is customary as a code, also if it was stored as a float32."""
    return any(_CODE.fullmatch(f"{value:.{digits}g}") for digits in (7, 15))


def without_codes(points: Points) -> tuple[Points, list[str]]:
    """The points with NaN in place of codes for missing, and a remark on each column that had some."""
    found, remarks = {}, []
    for position, ends in enumerate(zip(points.summary.low, points.summary.high, strict=True)):
        if not any(map(looks_like_code, ends)):
            continue
        column = points.select([position])
        if codes := _codes(column.sample(_SAMPLED_ROWS)[:, 0]):
            found[position] = codes
            count = column.reduce(partial(_count, codes), np.add, chunk_rows(1))
            remarks.append(
                f"Read {' and '.join(f'{code:.7g}' for code in codes)} in {points.names[position]!r} as "
                f"missing ({count:,} cells), since it repeats far outside the column's other values."
            )
    return points.without(found) if found else points, remarks


def _count(codes: Sequence[float], chunk: np.ndarray) -> int:
    return int(np.isin(chunk, codes).sum())


def _codes(column: np.ndarray) -> list[float]:
    """
    >>> _codes(np.array([3, -999, 1, 9999, 2, -999, 9999])), _codes(np.array([199, 299, 999, 999]))
    ([-999, 9999], [])
    """
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    first, last = 0, len(values) - 1
    while first <= last and looks_like_code(values[first]):
        first += 1
    while first <= last and looks_like_code(values[last]):
        last -= 1
    others = values[first : last + 1]
    # Beside one other value a code is as likely a flag, and among prices that end in 9 it is a price.
    if len(others) < 2 or all(f"{value:.7g}".endswith("9") for value in others):
        return []
    reach = min(max(_FEWEST_NEIGHBOURS, len(others) // 4), len(others))
    below = values < others[0] - np.ptp(others[:reach])
    above = values > others[-1] + np.ptp(others[-reach:])
    wrong_sign = (values <= -99) & (others[0] >= 0)
    return values[(below | above | wrong_sign) & (counts > 1)].tolist()
