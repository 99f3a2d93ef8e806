"""Which columns of a table may be the coordinates of a shape, and so are searched by degree."""

import numpy as np

from polyideal._fitting.thresholds import thresholds
from polyideal._relations.conversion import Subtable
from polyideal._results.law import Law


def coordinates(table: Subtable, rows: np.ndarray, short: list[Law]) -> Subtable:
    """As many of the eligible columns as are present together on at least half of the rows."""
    limits = thresholds.laws
    is_wide = len(table.positions) > limits.narrow_columns
    # A narrow table keeps a derived column, which may be in more equations, as those of a twisted cubic are.
    products = (law for law in short if law._degree > 1 and not law.doubts)
    left_out = {law._solved_for for law in products if is_wide or law._error.kind == "rounding"}
    if is_wide:
        left_out |= {position for position in table.positions if has_common_value(rows[:, position])}
    present = ~np.isnan(rows[:, table.positions])
    complete, places = np.ones(len(rows), dtype=bool), []
    for place in np.argsort(-present.sum(axis=0), kind="stable").tolist():
        if table.positions[place] not in left_out and np.mean(complete & present[:, place]) >= 0.5:
            complete &= present[:, place]
            places.append(place)
    table = table.select(sorted(places) if len(places) <= limits.max_dense_columns else [])
    if len(present.T) > limits.shape_columns and table.positions:
        table = table.select(_without_transforms(rows[complete][: limits.tested_rows, table.positions]))
    return table


def has_common_value(column: np.ndarray) -> bool:
    """Whether one value recurs as often as in a count or a rating."""
    values = column[~np.isnan(column)][: thresholds.laws.tested_rows]
    counts = np.unique(values, return_counts=True)[1]
    return bool(counts.max(initial=0) > max(2, thresholds.laws.common_value_share * len(values)))


def _without_transforms(cells: np.ndarray) -> list[int]:
    """The places of the columns that do not rise and fall strictly with an earlier one.

    Such a column is a logarithm, a root or the like. A polynomial could only approximate that.
    """
    kept: dict[bytes, int] = {}
    for place, column in enumerate(cells.T):
        ranks = np.unique(column, return_inverse=True)[1]
        kept.setdefault(min(ranks.tobytes(), (ranks.max() - ranks).tobytes()), place)
    return list(kept.values())
