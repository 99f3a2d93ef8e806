"""A formula over its data, and the error of its alternatives against their length."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from polyideal._algebra.expressions import Sum, evaluate, variables
from polyideal._plots.style import GREY, axes, label_axes, legend_above

_MAX_POINTS = 3000
_LOG_RANGE = 300  # values that span a larger factor get a logarithmic axis


def plot_formula(
    tree: Sum, X: np.ndarray, y: np.ndarray, names: Sequence[str], equation: str, ax: Axes | None
) -> Axes:
    """`names` holds those of the columns, and then that of the target."""
    if len(y) != len(X):
        raise ValueError(f"y has {len(y):,} values for {len(X):,} rows.")
    used, fitted = variables(tree), evaluate(tree, X)
    rows = np.flatnonzero(np.isfinite(fitted) & np.isfinite(y))
    if not len(rows):
        raise ValueError("No row has the target and all the columns that the formula uses.")
    rows, drawn = rows[:: -(-len(rows) // _MAX_POINTS)], axes(ax)
    across = X[rows, used[0]] if len(used) == 1 else fitted[rows]
    grid = (np.geomspace if _is_wide(across) else np.linspace)(across.min(), across.max(), 500)
    curve = evaluate(tree, np.repeat(grid[:, None], X.shape[1], axis=1)) if len(used) == 1 else grid
    drawn.scatter(across, y[rows], s=np.clip(2000 / len(rows), 3, 24), color=GREY, linewidths=0)
    drawn.set(xscale="log" if _is_wide(across) else "linear", yscale="log" if _is_wide(y[rows]) else "linear")
    drawn.set_ylim(drawn.get_ylim())  # the data set the limits, so that a pole does not
    label_axes(drawn, [names[used[0]] if len(used) == 1 else f"{names[-1]} by the formula", names[-1]])
    legend_above(drawn, drawn.plot(grid, curve), [equation])
    return drawn


def plot_alternatives(formulas: Sequence[tuple[int, float, str]], ax: Axes | None) -> Axes:
    """Each formula has a length, an error and a text. The first is the chosen one."""
    drawn, handles, labels = axes(ax), [], []
    for place, (length, error, text) in enumerate(formulas):
        handles += drawn.plot(length, error, "o" if place else "*", markersize=7 if place else 14)
        labels.append(f"{place - 1 if place else 'chosen'}: {text}")
    lengths, errors, _ = zip(*sorted(formulas), strict=True)
    drawn.step(lengths, np.minimum.accumulate(errors), where="post", color=GREY, linewidth=1, zorder=1)
    drawn.set_yscale("log" if min(errors) > 0 and max(errors) > 10 * min(errors) else "linear")
    drawn.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axes(drawn, ["length", "root mean square error"])
    legend_above(drawn, handles, labels)
    return drawn


def _is_wide(values: np.ndarray) -> bool:
    return bool(values.min() > 0 and np.quantile(values, 0.95) > _LOG_RANGE * np.quantile(values, 0.05))
