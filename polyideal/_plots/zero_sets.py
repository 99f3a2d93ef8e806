"""The curves or surfaces on which polynomials vanish, over the points."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from polyideal._data.points import Points
from polyideal._plots.style import axes, label_axes, legend_above
from polyideal._terms.polynomials import Polynomials

_MOST_POINTS = 5000
_MOST_SETS = {2: 6, 3: 3}
_SLICES = 9  # of a surface, across each axis


def drawn_rows(table: Points) -> np.ndarray:
    """The complete rows of a seeded sample."""
    rows = table.sample(_MOST_POINTS)
    rows = rows[~np.isnan(rows).any(axis=1)]
    if not len(rows):
        raise ValueError(f"No row has all of {', '.join(table.names)}, so there is nothing to draw.")
    return rows


def drawn_columns(polynomials: Polynomials) -> list[int]:
    """All columns if there are at most three, and otherwise those that the polynomials use."""
    used = polynomials.exponents[polynomials.coefficients.indices].any(axis=0)
    return np.flatnonzero(used | (len(used) <= 3)).tolist()


def plot_zero_sets(
    polynomials: Polynomials, table: Points, labels: Sequence[str], ax: Axes | None = None
) -> Axes:
    """Draw the first few zero sets of the polynomials, each of which has a label."""
    shown = drawn_columns(polynomials)
    if len(shown) not in _MOST_SETS:
        raise ValueError(
            f"Zero sets can be drawn in two or three variables, and these equations use {len(shown)} "
            f"of {len(table.names)}; fit two or three columns to see them."
        )
    return draw_zero_sets(polynomials.on_columns(shown).values, table.select(shown), labels, ax)


def draw_zero_sets(
    values: Callable[[np.ndarray], np.ndarray],
    table: Points,
    labels: Sequence[str],
    ax: Axes | None,
) -> Axes:
    """`values` maps points in two or three variables to one column for each of the `labels`."""
    names, points = table.names, drawn_rows(table)
    canvas, texts = axes(ax, len(names)), list(labels[: _MOST_SETS[len(names)]])
    low, high = table.summary.low, table.summary.high
    margin = 0.08 * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    low, high = low - margin, high + margin
    curves = _curves(lambda grid: values(grid)[:, : len(texts)], low, high) if texts else []
    handles = []
    for number, lines in enumerate(curves):
        color = f"C{number}"
        if lines and len(names) == 2:
            canvas.add_collection(LineCollection(lines, colors=color, linewidths=1.5, zorder=3))
        elif lines:
            wires = Line3DCollection(
                lines, colors=color, linewidths=0.5, alpha=0.5 / len(curves) ** 0.5, zorder=1
            )
            canvas.add_collection(wires, autolim=False)
        handles.append(Line2D([], [], color=color))
    size = float(np.clip(3000 / len(points), 3, 25))
    canvas.scatter(
        *points.T, s=size, color="0.15", alpha=0.6 if len(points) > 100 else 1, linewidths=0, zorder=2
    )
    if len(names) == 3:  # Matplotlib would order by depth, and draw a whole surface over the points
        canvas.computed_zorder = False
    _frame(canvas, low, high)
    label_axes(canvas, names)
    if len(labels) > len(texts):
        handles.append(Line2D([], [], linestyle="none"))
        texts.append(f"and {len(labels) - len(texts):,} more, not drawn")
    if handles:
        legend_above(canvas, handles, texts)
    return canvas


def plot_components(
    points: np.ndarray,
    members: Sequence[np.ndarray],
    labels: Sequence[str],
    names: Sequence[str],
    ax: Axes | None,
) -> Axes:
    """Draw the points in a colour for each component, whose rows `members` masks. Those on none are grey."""
    canvas, size = axes(ax, len(names)), float(np.clip(6000 / len(points), 3, 25))
    canvas.scatter(*points[~np.any(members, axis=0)].T, s=size, color="0.6", linewidths=0)
    for number, rows in enumerate(members):
        canvas.scatter(*points[rows].T, s=size, color=f"C{number}", linewidths=0)
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.08 * np.where(high > low, high - low, 1)
    _frame(canvas, low - margin, high + margin)
    label_axes(canvas, names)
    legend_above(
        canvas, [Line2D([], [], color=f"C{n}", marker="o", ls="") for n in range(len(labels))], labels
    )
    return canvas


def _curves(
    values: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray
) -> list[list[np.ndarray]]:
    """For each polynomial, its zero lines in the box, or in slices of it if that has three dimensions."""
    steps = np.linspace(0, 1, 300 if len(low) == 2 else 60)
    square = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    levels = np.linspace(0, 1, _SLICES + 2)[1:-1]
    slices = [None] if len(low) == 2 else [(axis, level) for axis in range(3) for level in levels]

    def in_box(flat: np.ndarray, cut: tuple[int, float] | None) -> np.ndarray:
        return low + (high - low) * (flat if cut is None else np.insert(flat, *cut, axis=1))

    curves: dict[int, list[np.ndarray]] = {}
    for cut in slices:
        for number, heights in enumerate(values(in_box(square, cut)).T):
            lines: Any = contour_generator(steps, steps, heights.reshape(len(steps), -1)).lines(0)
            curves.setdefault(number, []).extend(in_box(line, cut) for line in lines)
    return list(curves.values())


def _frame(ax: Any, low: np.ndarray, high: np.ndarray) -> None:
    """A circle should look round, unless the ranges differ so much that the columns' units must."""
    ax.set(**{f"{letter}lim": limits for letter, *limits in zip("xyz", low, high, strict=False)})
    ax.locator_params(nbins=6 if len(low) == 2 else 3)
    sizes = high - low
    alike = sizes.max() < 4 * sizes.min()
    if len(sizes) == 3:
        ax.set_box_aspect(sizes if alike else None, zoom=0.88)
    elif alike:
        ax.set_aspect("equal")
