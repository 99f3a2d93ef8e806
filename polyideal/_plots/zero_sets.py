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
_SLICES = 14  # of a surface, across each axis


def plot_zero_sets(
    polynomials: Polynomials,
    table: Points,
    labels: Sequence[str],
    ax: Axes | None = None,
) -> Axes:
    """Draw the first few zero sets; of more than three columns, in those that the polynomials use."""
    names, points = table.names, table.sample(_MOST_POINTS)
    shown = np.arange(len(names))
    if len(names) > 3:
        shown = np.flatnonzero(polynomials.exponents[polynomials.coefficients.indices].any(axis=0))
    if len(shown) not in _MOST_SETS:
        raise ValueError(
            f"Zero sets can be drawn in two or three variables, and these equations use {len(shown)} "
            f"of {len(names)}; fit two or three columns to see them."
        )
    canvas = axes(ax, len(shown))
    low, high = table.summary.low[shown], table.summary.high[shown]
    margin = 0.08 * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    low, high = low - margin, high + margin

    def values(places: np.ndarray) -> np.ndarray:
        full = np.tile(points[0].astype(float), (len(places), 1))
        full[:, shown] = places
        return polynomials.values(full)[:, : _MOST_SETS[len(shown)]]

    handles = []
    for number, lines in enumerate(_curves(values, low, high) if len(polynomials) else []):
        color = f"C{number}"
        if lines and len(shown) == 2:
            canvas.add_collection(LineCollection(lines, colors=color, linewidths=1.5, zorder=3))
        elif lines:
            canvas.add_collection(
                Line3DCollection(lines, colors=color, linewidths=0.5, alpha=0.5), autolim=False
            )
        handles.append(Line2D([], [], color=color))
    dots = points[:, shown]
    size = float(np.clip(3000 / len(dots), 3, 25))
    canvas.scatter(*dots.T, s=size, color="0.25", alpha=0.6 if len(dots) > 100 else 1, linewidths=0)
    _frame(canvas, low, high)
    label_axes(canvas, [names[column] for column in shown.tolist()])
    texts = list(labels[: len(handles)])
    if len(polynomials) > len(handles):
        handles.append(Line2D([], [], linestyle="none"))
        texts.append(f"and {len(polynomials) - len(texts):,} more, not drawn")
    if handles:
        legend_above(canvas, handles, texts)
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
