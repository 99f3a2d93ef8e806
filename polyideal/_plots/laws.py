"""Laws on many columns: one side against the other, the residuals, and the rows that break them."""

from collections.abc import Sequence
from textwrap import fill, shorten
from typing import Any, NamedTuple

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from polyideal._plots.style import GREY, PLAIN_TEXT, axes, label_axes, legend_above

_MARGIN = 0.3  # around the rows that hold, as a share of their range
_DECADES = 3  # positive values that span more than this are drawn on logarithmic axes


class Sides(NamedTuple):
    """One law on some rows, written as left = right."""

    left_label: str
    right_label: str
    left: np.ndarray
    right: np.ndarray
    broken: np.ndarray  # a mask of the rows


def plot_sides(laws: Sequence[Sides], ax: Any = None) -> np.ndarray:
    """Two axes for each law. `ax` may hold them, or one axes for each law, which leaves out the residuals."""
    if ax is None:
        ax = plt.figure(figsize=(9, 0.3 + 3.1 * len(laws)), layout="constrained").subplots(len(laws), 2)
    panels = np.array(ax, dtype=object)
    if panels.size not in (len(laws), 2 * len(laws)):
        raise ValueError(f"ax must hold {len(laws)} or {2 * len(laws)} axes, not {panels.size}.")
    panels = panels.reshape(len(laws), -1)
    for law, row in zip(laws, panels, strict=True):
        _draw_law(law, list(row))
    return panels


def plot_breaks(laws: Sequence[str], positions: Sequence[np.ndarray], rows: int, ax: Axes | None) -> Axes:
    """One line of marks for each law, at the `positions` of the rows that break it."""
    canvas = axes(ax)
    if ax is None:
        canvas.figure.set_size_inches(9, 1 + 0.45 * max(len(laws), 1))
    for height, own in enumerate(positions):
        canvas.plot(own, np.full(len(own), height), "|", color="C3", markersize=14)
    labels = [fill(shorten(law, 80, placeholder=" ..."), 40) for law in laws]
    canvas.set_yticks(range(len(laws)), labels, **PLAIN_TEXT)
    canvas.set(xlim=(-0.01 * rows, 1.01 * rows), ylim=(max(len(laws), 1) - 0.5, -0.5))
    canvas.grid(axis="y", alpha=0.3)
    label_axes(canvas, ["position of the row that breaks the law"])
    return canvas


def plot_row_distances(distances: np.ndarray, label: str, ax: Axes | None) -> Axes:
    """The signed distances from one equation, in the order of the rows."""
    canvas = axes(ax)
    canvas.plot(distances, ".", color=GREY, markersize=4)
    legend_above(canvas, [canvas.axhline(0, color="C0", linewidth=0.8)], [label])
    label_axes(canvas, ["rows, in their order", "signed distance"])
    return canvas


def _draw_law(law: Sides, panels: list[Axes]) -> None:
    """The sides on the first axes, and the residuals on the second if there is one."""
    sides = np.stack([law.left, law.right])
    finite = np.isfinite(sides).all(axis=0)
    holding = sides[:, finite & ~law.broken if (finite & ~law.broken).any() else finite]
    low, high = (holding.min(), holding.max()) if holding.size else (0.0, 1.0)
    wide = low > 0 and high > 10**_DECADES * low
    # A gross error would squeeze all other rows into a corner, so it is drawn at the edge instead.
    margin = _MARGIN * (high - low or abs(high) or 1)
    left, right = sides.clip(*((low / 3, high * 3) if wide else (low - margin, high + margin)))
    beyond = (left != law.left) | (right != law.right)

    handles = _scatter(axes(panels[0]), right, left, law.broken, beyond)
    handles += panels[0].plot([low, high], [low, high], color="C0", linewidth=0.8, zorder=1)
    panels[0].set_yscale("log" if wide else "linear")
    label_axes(panels[0], ["", shorten(law.left_label, 36, placeholder=" ...")])
    shown = [place for place, handle in enumerate(handles) if len(handle.get_xdata())]
    labels = ["holds", "breaks", "off the scale", "equal sides"]
    legend_above(panels[0], [handles[i] for i in shown], [labels[i] for i in shown], columns=4)
    for panel in panels[1:]:
        with np.errstate(all="ignore"):
            residuals = law.left / law.right - 1 if wide else law.left - law.right
        _scatter(panel, right, residuals, law.broken, right != law.right)
        panel.axhline(0, color="C0", linewidth=0.8, zorder=1)
        _show_small_and_large(panel, residuals, law.broken)
        label_axes(panel, ["", "left / right - 1" if wide else "left - right"])
    for panel in panels:
        panel.set_xscale("log" if wide else "linear")
        panel.set_xlabel(fill(shorten(law.right_label, 110, placeholder=" ..."), 55), **PLAIN_TEXT)


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, broken: np.ndarray, beyond: np.ndarray) -> list[Any]:
    """Dots for the rows that hold, crosses for the `broken` ones, and triangles for those `beyond`."""
    size, near, far = float(np.clip(60 / np.sqrt(len(x) + 1), 2, 6)), broken & ~beyond, broken & beyond
    return [
        *ax.plot(x[~broken], y[~broken], ".", color=GREY, markersize=size, zorder=3),
        *ax.plot(x[near], y[near], "x", color="C3", markersize=4, zorder=2),
        *ax.plot(x[far], y[far], "^", color="C3", markersize=5, fillstyle="none", zorder=2),
    ]


def _show_small_and_large(ax: Axes, residuals: np.ndarray, broken: np.ndarray) -> None:
    """Gross errors would flatten the other residuals, so beyond those the axis becomes logarithmic."""
    finite = np.isfinite(residuals)
    usual, sizes = np.abs(residuals[finite & ~broken]).max(initial=0), np.abs(residuals[finite])
    if usual and sizes.max() > 10 * usual:
        limit = 10 ** np.ceil(np.log10(max(usual, 1e-4 * sizes.max())))
        ax.set_yscale("symlog", linthresh=limit, linscale=1.5)
        ax.set_ylim(-3 * sizes.max(), 3 * sizes.max())
