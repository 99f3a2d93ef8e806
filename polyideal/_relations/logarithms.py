"""Columns that are the logarithm of another. No polynomial states that, and many approximate it."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from polyideal._evidence.precision import SINGLE_DIGITS, precision_of
from polyideal._search.stepwise import MIN_ROWS

_BASES = {"log": np.e, "log10": 10.0, "log2": 2.0}
_ROWS = 200


class Logarithm(NamedTuple):
    """The column at `position` is `function(x + offset)`, where x is the column at `argument`."""

    position: int
    argument: int
    function: str
    offset: int


def find_logarithms(rows: np.ndarray) -> list[Logarithm]:
    """The columns that equal the logarithm of another, or of 1 more than it, up to their rounding."""
    rows = rows[:: -(-len(rows) // _ROWS)]
    return list({each.position: each for each in reversed(list(_matches(rows)))}.values())[::-1]


def _matches(rows: np.ndarray) -> Iterator[Logarithm]:
    steps = np.array([precision_of(column).step for column in rows.T])
    # Whole numbers are counts. As rounded logarithms they would match too much.
    rounding = np.where(steps < 1, steps / 2, 0)
    tolerances = rounding + 10.0 ** (1 - SINGLE_DIGITS) * np.abs(rows)
    for argument, offset, (function, base) in product(range(rows.shape[1]), (0, 1), _BASES.items()):
        values = rows[:, argument] + offset
        positive = values > 0
        logs = np.log(values[positive, None]) / np.log(base)
        slack = (rounding[argument] / values[positive, None] + 10.0**-SINGLE_DIGITS) / np.log(base)
        misses = np.abs(rows[positive] - logs)
        agree = misses <= tolerances[positive] + slack
        enough = agree.sum(axis=0) > 0.95 * np.isfinite(misses).sum(axis=0)
        for position in np.flatnonzero(enough).tolist():
            # Near 0, log(1 + x) is x. The logarithm must tell the column from a copy.
            matched = agree[:, position]
            differs = np.abs(rows[positive, argument] - logs[:, 0]) > 3 * (
                tolerances[positive, position] + slack[:, 0]
            )
            if len(np.unique(logs[matched & differs])) >= MIN_ROWS:
                yield Logarithm(position, argument, function, offset)
