"""The fitted solution of a known system, with one axes for each measured state."""

from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from polyideal._plots.curves import Series, plot_curves


def plot_states(
    states: Sequence[tuple[str, str, list[Series]]], time: str, by: str | None, ax: Sequence[Axes] | None
) -> list[Axes]:
    """Each state comes with its name, its equation, and a series for each group."""
    if ax is None:
        figure = plt.figure(figsize=(7, 0.8 + 3 * len(states)), layout="constrained")
        ax = figure.subplots(len(states))
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if len(panels) != len(states):
        raise ValueError(f"ax must hold one axes for each of the {len(states)} measured states.")
    return [
        plot_curves(series, [time, name], equation, by, panel)
        for (name, equation, series), panel in zip(states, panels, strict=True)
    ]
