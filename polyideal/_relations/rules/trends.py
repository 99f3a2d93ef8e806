"""Rough fits that name the few columns on which a target depends, whatever the form of its law."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from polyideal._evidence.conventions import CLOSE_SHARE, FAR_RESIDUAL
from polyideal._evidence.settings import distinct_rows
from polyideal._relations.short.limits import HOPEFUL_SCALE
from polyideal._relations.short.longer import curved_fit
from polyideal._search.stepwise import Features, stepwise

_MOST_COLUMNS = 4


class Trend(NamedTuple):
    """Its cells and residuals are in units of the target's spread, on the rows that have the cells."""

    columns: list[int]
    rows: np.ndarray  # a mask
    cells: np.ndarray  # the target and then those columns, each as it is or as its logarithm
    residuals: np.ndarray
    unit: float  # what a change of 1 in the target amounts to

    def leaves(self, degree: int, among: np.ndarray | None = None) -> float:
        """The scale of a polynomial's residuals on the distinct rows, or on those of a mask.

        A rule holds on nearly all rows, so the scale is infinite if it leaves many of them far off.
        """
        some = np.flatnonzero(self.rows[self.rows] if among is None else among[self.rows])
        some = some[distinct_rows(self.cells[some])]
        misses, scale = curved_fit(self.cells[some], degree, self.residuals[some])
        return scale if scale < np.inf and np.mean(misses < FAR_RESIDUAL * scale) > CLOSE_SHARE else np.inf


def trends(features: Features, target: int, allowed: Collection[int]) -> Iterator[Trend]:
    """Of the target's logarithm, and of itself. `features` has the columns, and then their logarithms."""
    width = features.raw.shape[1] // 2
    for place in (target + width, target):
        fit = stepwise(features.raw[:, place], features, np.tile(np.isin(range(width), list(allowed)), 2), 8)
        if fit and fit.scale < HOPEFUL_SCALE:
            used = list({each % width: each for each in fit.support[::-1]}.values())[-_MOST_COLUMNS:]
            rows = np.isfinite(fit.residuals)
            cells = features.raw[rows][:, [place, *used]]
            unit = np.exp(-np.median(cells[:, 0])) if place >= width else 1.0
            columns = sorted(each % width for each in used)
            yield Trend(columns, rows, cells / fit.spread, fit.residuals[rows], unit / fit.spread)
