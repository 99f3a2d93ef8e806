"""Conserved quantities along their trajectories, or their value on each."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from polyideal._plots.panels import panels
from polyideal._plots.style import PLAIN_TEXT, label_axes


def plot_along(
    series: Sequence[np.ndarray], titles: Sequence[str], ax: Axes | Sequence[Axes] | None
) -> list[Axes]:
    """`series` holds the (samples, quantities) values of each trajectory, which gets a colour of its own."""
    drawn = _panels(titles, "sample", ax)
    for values in series:
        for panel, column in zip(drawn, values.T, strict=True):
            panel.plot(column, linewidth=0.8)
    return drawn


def plot_values(
    values: np.ndarray, drift: np.ndarray, titles: Sequence[str], ax: Axes | Sequence[Axes] | None
) -> list[Axes]:
    """A dot for each trajectory, on a bar as long as its drift."""
    drawn = _panels(titles, "trajectory", ax)
    for panel, own, change in zip(drawn, values.T, drift.T, strict=True):
        panel.errorbar(np.arange(len(own)), own, np.abs(change) / 2, fmt="o", capsize=4)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return drawn


def _panels(titles: Sequence[str], across: str, ax: Axes | Sequence[Axes] | None) -> list[Axes]:
    """One labelled axes for each quantity, since they differ in units."""
    drawn = panels(ax, len(titles), "quantities", 2)
    for number, (panel, title) in enumerate(zip(drawn, titles, strict=True), 1):
        panel.set_title(fill(title, 90), loc="left", fontsize="small", **PLAIN_TEXT)
        label_axes(panel, [across if panel is drawn[-1] else "", f"Q{number}"])
    return drawn
