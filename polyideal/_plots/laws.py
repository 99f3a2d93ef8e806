"""Laws on many columns: one side against the other, the residuals, and the rows that break them."""

from collections.abc import Sequence
from textwrap import fill, shorten
from typing import Any, NamedTuple

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from polyideal._plots.style import GREY, PLAIN_TEXT, axes, label_axes, legend_above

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
        right_label = fill(shorten(law.right_label, 110, placeholder=" ..."), 55)
        left_label = shorten(law.left_label, 36, placeholder=" ...")
        holding = np.r_[law.left[~law.broken], law.right[~law.broken]]
        wide = len(holding) > 0 and holding.min() > 0 and holding.max() > 10**_DECADES * holding.min()
        handles = _scatter(axes(row[0]), law.right, law.left, law.broken)
        if wide:
            row[0].set(xscale="log", yscale="log")
        if len(holding):
            handles += row[0].plot(*[[holding.min(), holding.max()]] * 2, color="C0", linewidth=0.8, zorder=1)
        label_axes(row[0], ["", left_label])
        legend_above(row[0], handles, ["holds", "breaks the law", "equal sides"][: len(handles)], columns=3)
        for panel in row[1:]:
            with np.errstate(all="ignore"):
                residuals = law.left / law.right - 1 if wide else law.left - law.right
            _scatter(panel, law.right, residuals, law.broken)
            panel.axhline(0, color="C0", linewidth=0.8, zorder=1)
            panel.set_xscale("log" if wide else "linear")
            _show_small_and_large(panel, residuals, law.broken)
            label_axes(panel, ["", "left / right - 1" if wide else "left - right"])
        for panel in row:
            panel.set_xlabel(right_label, **PLAIN_TEXT)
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
    _scatter(canvas, np.arange(len(distances)), distances, np.zeros(len(distances), dtype=bool))
    legend_above(canvas, [canvas.axhline(0, color="C0", linewidth=0.8)], [label])
    label_axes(canvas, ["rows, in their order", "signed distance"])
    return canvas


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray, broken: np.ndarray) -> list[Any]:
    size = float(np.clip(60 / np.sqrt(len(x) + 1), 2, 6))
    dots = ax.plot(x[~broken], y[~broken], ".", color=GREY, markersize=size, zorder=2)
    return dots + ax.plot(x[broken], y[broken], "x", color="C3", markersize=4, zorder=3)


def _show_small_and_large(ax: Axes, residuals: np.ndarray, broken: np.ndarray) -> None:
    """Gross errors would flatten the other residuals, so beyond those the axis becomes logarithmic."""
    usual, sizes = np.abs(residuals[~broken]).max(initial=0), np.abs(residuals[np.isfinite(residuals)])
    if usual and sizes.max() > 10 * usual:
        limit = 10 ** np.ceil(np.log10(max(usual, 1e-4 * sizes.max())))
        ax.set_yscale("symlog", linthresh=limit, linscale=1.5)
