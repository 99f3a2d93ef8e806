"""A simulation drawn over the data."""

from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from polyideal._plots.style import GREY, label_axes, legend_above

_MOST_STATES = 30


def plot_simulation(
    t: np.ndarray,
    data: np.ndarray,
    solution: np.ndarray,
    labels: Sequence[str],
    legend: str,
    ax: Axes | Sequence[Axes] | None,
) -> list[Axes]:
    """One axes per state, since states differ in units. `labels` name the states, and then the time."""
    *names, time_label = labels
    if ax is None:
        if len(names) > _MOST_STATES:
            raise ValueError(
                f"A figure holds {_MOST_STATES} states, not {len(names)}; pass your own axes as ax."
            )
        figure = plt.figure(figsize=(7, 1.2 + 1.3 * len(names)), layout="constrained")
        ax = figure.subplots(len(names), sharex=True)
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if len(panels) != len(names):
        raise ValueError(f"ax must hold one axes for each of the {len(names)} states, not {len(panels)}.")
    size = float(np.clip(100 / np.sqrt(len(t)) / 2, 1.5, 7))
    for panel, name, seen, simulated in zip(panels, names, data.T, solution.T, strict=True):
        (dots,) = panel.plot(t, seen, ".", color=GREY, markersize=size)
        (line,) = panel.plot(t, simulated, color="C3", linewidth=1.2)
        low, high = np.nanmin(seen), np.nanmax(seen)
        if np.any(np.abs(simulated - (low + high) / 2) > 2 * (high - low)) and high > low:
            panel.set_ylim(
                low - (high - low) / 2, high + (high - low) / 2
            )  # a runaway would flatten the data
        label_axes(panel, [time_label if panel is panels[-1] else "", name])
    legend_above(panels[0], [dots, line], ["data", legend], columns=2)
    return panels
