"""The loss of an oracle's iterates, against its lower bound and psi."""

import numpy as np
from matplotlib.axes import Axes

from polyideal._oracles.protocol import Trace
from polyideal._plots.style import GREY, axes, label_axes, label_decades, legend_above


def plot_iterates(trace: Trace, lower_bound: float, psi: float, term: str, ax: Axes | None) -> Axes:
    canvas = axes(ax)
    lines = {
        f"loss of {term}": canvas.plot(trace.loss, ".-")[0],
        "lower bound": canvas.axhline(lower_bound, color="C1"),
        f"psi = {psi:g}": canvas.axhline(psi, color=GREY, linestyle="--"),
    }
    squares = trace.loss**2 - trace.gap
    if len(squares) > 1 and (squares > 0).any():
        bounds = np.sqrt(np.where(squares > 0, squares, np.nan))
        lines["bound from the gap"] = canvas.plot(bounds, ".:", color="C1")[0]
    if psi:
        canvas.set_yscale("log")
        label_decades(canvas, "{x:g}")
    canvas.locator_params(axis="x", integer=True, min_n_ticks=1)
    label_axes(canvas, ["iterate", "rmse"])
    legend_above(canvas, list(lines.values()), list(lines), columns=len(lines))
    return canvas
