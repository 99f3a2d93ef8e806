"""Conserved quantities along their trajectories, or their value on each."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from polyideal._plots.style import label_axes


def plot_along(
    series: Sequence[np.ndarray], titles: Sequence[str], ax: Axes | Sequence[Axes] | None
) -> list[Axes]:
    """`series` holds the (samples, quantities) values of each trajectory, which gets a colour of its own."""
    panels = _panels(titles, "sample", ax)
    for values in series:
        for panel, column in zip(panels, values.T, strict=True):
            panel.plot(column, linewidth=0.8)
    return panels


def plot_values(
    values: np.ndarray, drift: np.ndarray, titles: Sequence[str], ax: Axes | Sequence[Axes] | None
) -> list[Axes]:
    """A dot for each trajectory, on a bar as long as its drift."""
    panels = _panels(titles, "trajectory", ax)
    for panel, own, change in zip(panels, values.T, drift.T, strict=True):
        panel.errorbar(np.arange(len(own)), own, np.abs(change) / 2, fmt="o", markersize=4, capsize=4)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return panels


def _panels(titles: Sequence[str], across: str, ax: Axes | Sequence[Axes] | None) -> list[Axes]:
    """One labelled axes for each quantity, since they differ in units."""
    if ax is None:
        figure = plt.figure(figsize=(7, 1 + 1.9 * len(titles)), layout="constrained")
        ax = figure.subplots(len(titles), sharex=True)
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if len(panels) != len(titles):
        raise ValueError(
            f"ax must hold one axes for each of the {len(titles)} quantities, not {len(panels)}."
        )
    for number, (panel, title) in enumerate(zip(panels, titles, strict=True), 1):
        panel.set_title(fill(title, 90), loc="left", fontsize="small", parse_math=False, usetex=False)
        label_axes(panel, [across if panel is panels[-1] else "", f"Q{number}"])
    return panels
