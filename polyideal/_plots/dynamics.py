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
    names: Sequence[str],
    blow_up: float | None,
    ax: Axes | Sequence[Axes] | None,
) -> list[Axes]:
    """One axes per state, since states differ in units. `solution` is cut short if it blows up."""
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
        (line,) = panel.plot(t[: len(simulated)], simulated, color="C3", linewidth=1.2)
        if np.ptp(simulated) > 3 * np.ptp(seen) > 0:  # a runaway would flatten the data
            panel.set_ylim(seen.min() - np.ptp(seen) / 2, seen.max() + np.ptp(seen) / 2)
        label_axes(panel, ["t" if panel is panels[-1] else "", name])
    label = "simulation" if blow_up is None else f"simulation, which blows up near t = {blow_up:.4g}"
    legend_above(panels[0], [dots, line], ["data", label], columns=2)
    return panels
