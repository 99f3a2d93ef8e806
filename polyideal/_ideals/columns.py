"""Rank the columns as variables, and warn of columns that a large offset makes look constant."""

from collections.abc import Iterable, Sequence
from numbers import Integral

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._data.points import Points
from polyideal._results.approximate_ideal import ApproximateIdeal
from polyideal._terms.passes import inner_products
from polyideal._terms.term_table import TermTable


def rank_variables(variable_order: str | Sequence[str | int] | None, points: Points) -> tuple[int, ...]:
    """The column numbers in the order that `variable_order` asks for, the largest variable first."""
    names = points.names
    if variable_order is None:
        return tuple(range(len(names)))
    if isinstance(variable_order, str) and variable_order == "pearson":
        covariance, _ = _covariance(points, np.arange(len(names)))
        spread = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.inf))
        correlation = np.abs(covariance / np.outer(spread, spread))
        # The sums are rounded, so that equal sums keep the columns' order whatever the order of the rows.
        strength = (correlation.sum(axis=1) - correlation.diagonal()).round(10)
        return tuple(np.argsort(-strength, kind="stable").tolist())
    ranking = []
    if isinstance(variable_order, Iterable) and not isinstance(variable_order, str):
        places = {name: column for column, name in enumerate(names)}
        ranking = [int(v) if isinstance(v, Integral) else places.get(str(v), -1) for v in variable_order]
    if sorted(ranking) != list(range(len(names))):
        raise ValueError(
            f"variable_order must be None, 'pearson', or list each of {', '.join(names)} once, by name or "
            f"by number from 0, not {variable_order!r}."
        )
    return tuple(ranking)


def offset_warning(points: Points, ideal: ApproximateIdeal) -> str | None:
    """A warning about the columns that count as constant only because they lie far from zero."""
    _, low, high, _ = points.summary
    # A column is far from zero if its largest size exceeds its range. Halving both avoids an overflow.
    far = np.flatnonzero((low < high) & (np.maximum(low, -high) / 2 > high / 2 - low / 2))
    if not len(far):
        return None
    leading = ideal._polynomials.exponents[ideal._leading]
    far = far[leading[leading.sum(axis=1) == 1].any(axis=0)[far]]
    if not len(far):
        return None
    covariance, means = _covariance(points, far)
    # The rmse of x - mean is `own` with the column mapped onto [0, 1], and `seen` as the fit scaled it.
    own = np.sqrt(np.maximum(covariance.diagonal(), 0))
    scale = ideal._polynomials.scaling.scale[far]
    seen = own * (high - low)[far] / scale
    if ideal._rules.normalization == "unit":
        seen /= np.hypot(1, (low[far] + means * (high - low)[far]) / scale)
    hidden = [points.names[column] for column in far[(seen <= ideal.psi) & (own > ideal.psi)]]
    if not hidden:
        return None
    subject = "The column {} counts" if len(hidden) == 1 else "The columns {} count"
    return (
        f"{subject.format(', '.join(map(repr, hidden)))} as constant at psi = {ideal.psi:g} only because the "
        "offset dwarfs the spread; use scale='minmax', subtract the offset, or lower psi."
    )


def _covariance(points: Points, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Covariance and means of some columns, each mapped onto [0, 1] so that its offset cancels nothing."""
    scaling = Scaling.of_box("minmax", points.summary.low, points.summary.high)
    table = TermTable(np.zeros(len(columns) + 1, np.int64), np.append(0, columns).astype(np.int64), scaling)
    products = inner_products(points, table, 1)
    means = products[:, 0]
    return products[:, 1:] - np.outer(means, means), means
