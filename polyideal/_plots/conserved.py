"""Conserved quantities along their trajectories, or their value on each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from polyideal._plots.panels import panels
from polyideal._plots.style import PLAIN_TEXT, label_axes


def plot_quantities(
    runs: Sequence[np.ndarray], values: np.ndarray, drift: np.ndarray, titles: Sequence[str], ax: Any
) -> list[Axes]:
    """One axes for each quantity, since they differ in units.

    It has a line for the (samples, quantities) values of each run, or else each mean on a bar of its drift.
    """
    drawn = panels(ax, len(titles), "quantities", 2)
    for place, (panel, title) in enumerate(zip(drawn, titles, strict=True)):
        for run in runs:
            panel.plot(run[:, place])
        if not runs:
            panel.errorbar(range(len(values)), values[:, place], np.abs(drift[:, place]) / 2, fmt="o")
        panel.locator_params("x", integer=True, min_n_ticks=1)
        panel.set_title(title, loc="left", fontsize="small", wrap=True, **PLAIN_TEXT)
        label_axes(panel, [("sample" if runs else "trajectory") * (panel is drawn[-1]), f"Q{place + 1}"])
    return drawn
