"""A simulation drawn over the data."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from polyideal._plots.panels import panels
from polyideal._plots.style import GREY, label_axes, legend_above

_MOST_STATES = 30


def plot_simulation(
    runs: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray, str]],
    labels: Sequence[str],
    ax: Axes | Sequence[Axes] | None,
) -> list[Axes]:
    """One axes per state, since states differ in units. `labels` name the states, and then the time.

    Each run has its times, its measured and simulated states, and words for the latter.
    """
    *names, time_label = labels
    if ax is None and len(names) > _MOST_STATES:
        raise ValueError(f"A figure holds {_MOST_STATES} states, not {len(names)}; pass your own axes as ax.")
    drawn = panels(ax, len(names), "states", 1.3)
    size = float(np.clip(50 / np.sqrt(sum(len(run[0]) for run in runs)), 1.5, 7))
    for state, (panel, name) in enumerate(zip(drawn, names, strict=True)):
        for t, seen, simulated, _ in runs:
            panel.plot(t, seen[:, state], ".", color=GREY, markersize=size)
            panel.plot(t, simulated[:, state], color="C3", linewidth=1)
        seen, simulated = np.hstack([[run[1][:, state], run[2][:, state]] for run in runs])
        low, high = np.nanmin(seen), np.nanmax(seen)
        # A runaway would flatten the data.
        if np.any(np.abs(simulated - (low + high) / 2) > 2 * (high - low)) and high > low:
            panel.set_ylim(low - (high - low) / 2, high + (high - low) / 2)
        label_axes(panel, [time_label if panel is drawn[-1] else "", name])
    legend_above(drawn[0], drawn[0].lines[-2:], ["data", max((run[-1] for run in runs), key=len)], columns=2)
    return drawn
