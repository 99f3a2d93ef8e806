"""Choose the columns that may be the coordinates of a shape, and split them into independent groups."""

import numpy as np
from scipy import sparse, special

from polyideal._evidence.conventions import FIT_ERROR, LEVEL
from polyideal._evidence.patterns import unit_ranks
from polyideal._relations.conversion import Subtable
from polyideal._relations.short.limits import TESTED_ROWS
from polyideal._results.law import Law

NARROW_COLUMNS = 9  # in so few, the search reaches degree 4, and so can find the short laws again
_MOST_COLUMNS = 100  # in more, even its first degree would cost more than the short laws do
_POWERS = 4  # dependence is looked for between polynomials of the columns' ranks up to this degree
_COMMON_SHARE = 0.1  # of a column that one value fills in a count or a rating


def coordinates(table: Subtable, X: np.ndarray, short: list[Law]) -> Subtable:
    """As many of the eligible columns as are present together on at least half of the rows."""
    is_wide = len(table.positions) > NARROW_COLUMNS
    # A narrow table keeps a derived column, which may be in more equations, as those of a twisted cubic are.
    products = (law for law in short if law._degree > 1 and not law.doubts and gives_a_column(law, X))
    left_out = {law._solved_for for law in products if is_wide or law._error.kind == "rounding"}
    left_out |= {position for position in table.positions if is_wide and has_common_value(X[:, position])}
    present, complete, kept = ~np.isnan(X), np.ones(len(X), dtype=bool), []
    for position in sorted(table.positions, key=lambda position: -present[:, position].sum()):
        if position not in left_out and np.mean(complete & present[:, position]) >= 0.5:
            complete &= present[:, position]
            kept.append(position)
    # A column that rises and falls strictly with an earlier one is a logarithm, a root or the like, which a
    # polynomial could only approximate. Up to three such columns may still be a curve.
    by_ranks: dict[object, int] = {}
    for position in sorted(kept) if len(kept) <= _MOST_COLUMNS else ():
        ranks = np.unique(X[complete, position][:TESTED_ROWS], return_inverse=True)[1]
        key = min(ranks.tobytes(), (ranks.max() - ranks).tobytes()) if len(table.positions) > 3 else position
        by_ranks.setdefault(key, position)
    return Subtable(table.columns, list(by_ranks.values()))


def dependent_groups(X: np.ndarray) -> list[np.ndarray]:
    """Masks of the groups of columns that depend on each other beyond chance."""
    values = np.polynomial.legendre.legvander(2 * unit_ranks(X) - 1, _POWERS)[..., 1:]
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + FIT_ERROR)
    sigmas = np.tensordot(values, values, axes=(0, 0)) / np.sqrt(len(X))
    linked = np.abs(sigmas).max(axis=(1, -1)) > -special.ndtri(LEVEL / 2 / sigmas.size)
    labels = sparse.csgraph.connected_components(linked, directed=False)[1]
    return [labels == label for label in np.flatnonzero(np.bincount(labels) > 1)]


def has_common_value(column: np.ndarray) -> bool:
    values = column[~np.isnan(column)][:TESTED_ROWS]
    return bool(np.unique(values, return_counts=True)[1].max(initial=0) > max(2, _COMMON_SHARE * len(values)))


def gives_a_column(law: Law, X: np.ndarray) -> bool:
    """Whether it can be solved for a column by dividing by columns that do not pass through zero in `X`."""
    terms, changes_sign = np.array(law._fitted.terms), np.any(X < 0, axis=0) & np.any(X > 0, axis=0)
    linear = (position for position in law._positions if terms[:, position].max() == 1)
    return any(not np.delete(terms[terms[:, p] > 0] * changes_sign, p, axis=1).any() for p in linear)
