"""The curves or surfaces on which polynomials vanish, over the points."""

from collections.abc import Callable, Mapping, Sequence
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

DIMENSIONS = (2, 3)
_MOST_POINTS = 5000
_MOST_SETS = 6  # curves, or half as many surfaces
_GRID, _SLICES = 300, 9  # points along each axis of a plane, and slices of a surface across each axis
_MARGIN = 0.08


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
    return np.flatnonzero(used | (len(used) <= max(DIMENSIONS))).tolist()


def plot_zero_sets(
    polynomials: Polynomials, table: Points, labels: Sequence[str], ax: Axes | None = None
) -> Axes:
    """Draw the first few zero sets of the polynomials, each of which has a label."""
    shown = drawn_columns(polynomials)
    if len(shown) not in DIMENSIONS:
        raise ValueError(
            f"Zero sets can be drawn in two or three variables, and these equations use {len(shown)} "
            f"of {len(table.names)}; fit two or three columns to see them."
        )
    return draw_zero_sets(polynomials.on_columns(shown).values, table.select(shown), labels, ax)


def draw_zero_sets(
    values: Callable[[np.ndarray], np.ndarray], table: Points, labels: Sequence[str], ax: Axes | None
) -> Axes:
    """`values` maps points in two or three variables to one column for each of the `labels`."""
    points, texts = drawn_rows(table), list(labels[: _MOST_SETS // (len(table.names) - 1)])
    canvas, low, high = _framed(ax, table.names, table.summary.low, table.summary.high)
    curves = _curves(lambda grid: values(grid)[:, : len(texts)], low, high) if texts else []
    for number, lines in enumerate(curves):
        if len(low) == 2:
            canvas.add_collection(LineCollection(lines, colors=f"C{number}", zorder=2))
        elif lines:
            wires = Line3DCollection(lines, colors=f"C{number}", linewidths=0.5, alpha=0.5, zorder=0)
            canvas.add_collection(wires, autolim=False)
    canvas.scatter(*points.T, s=_dot_size(points), color="0.15", linewidths=0, zorder=1)
    handles = [Line2D([], [], color=f"C{number}") for number in range(len(texts))]
    if len(labels) > len(texts):
        handles.append(Line2D([], [], linestyle="none"))
        texts.append(f"and {len(labels) - len(texts):,} more, not drawn")
    if handles:
        legend_above(canvas, handles, texts)
    return canvas


def plot_components(
    points: np.ndarray, members: Mapping[str, np.ndarray], names: Sequence[str], ax: Axes | None
) -> Axes:
    """Draw the points in a colour for each component, which has a label and a mask. Others are grey."""
    canvas, size = _framed(ax, names, points.min(axis=0), points.max(axis=0))[0], _dot_size(points)
    canvas.scatter(*points[~np.any([*members.values()], axis=0)].T, s=size, color="0.6", linewidths=0)
    handles = [canvas.scatter(*points[rows].T, s=size, linewidths=0) for rows in members.values()]
    legend_above(canvas, handles, list(members))
    return canvas


def _dot_size(points: np.ndarray) -> float:
    return (_MOST_POINTS / len(points)) ** 0.5 * 2


def _curves(
    values: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray
) -> list[list[np.ndarray]]:
    """For each polynomial, its zero lines in the box, or in slices of it if that has three dimensions."""
    steps = np.linspace(0, 1, _GRID // (len(low) - 1) ** 2)
    square = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    levels = np.linspace(0, 1, _SLICES + 2)[1:-1]
    slices = [None] if len(low) == 2 else [(axis, level) for axis in range(len(low)) for level in levels]

    def in_box(flat: np.ndarray, cut: tuple[int, float] | None) -> np.ndarray:
        return low + (high - low) * (flat if cut is None else np.insert(flat, *cut, axis=1))

    curves: dict[int, list[np.ndarray]] = {}
    for cut in slices:
        for number, heights in enumerate(values(in_box(square, cut)).T):
            lines: Any = contour_generator(steps, steps, heights.reshape(len(steps), -1)).lines(0)
            curves.setdefault(number, []).extend(in_box(line, cut) for line in lines)
    return list(curves.values())


def _framed(
    ax: Axes | None, names: Sequence[str], low: np.ndarray, high: np.ndarray
) -> tuple[Any, np.ndarray, np.ndarray]:
    """Labelled axes that show the box with a margin, and their limits."""
    margin = _MARGIN * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    canvas, low, high = axes(ax, len(names)), low - margin, high + margin
    label_axes(canvas, names)
    canvas.set(**{f"{letter}lim": limits for letter, *limits in zip("xyz", low, high, strict=False)})
    # A circle should look round, unless the ranges differ so much that the columns' units must.
    is_alike = np.max(high - low) < 4 * np.min(high - low)
    if len(names) > 2:
        canvas.computed_zorder = False  # Matplotlib would order by depth, and draw a surface over the points
        canvas.locator_params(nbins=len(names))
        canvas.set_box_aspect(high - low if is_alike else None, zoom=1 - _MARGIN)
    elif is_alike:
        canvas.set_aspect("equal")
    return canvas, low, high
