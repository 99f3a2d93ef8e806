"""How close the best polynomials of each degree come to the points."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from polyideal._plots.style import GREY, axes, label_axes, legend_above

_ROUNDING = np.finfo(float).eps
_FARTHEST = 10.0  # spreads; the constant polynomial lies at an infinite distance


def plot_distances(spectra: Sequence[np.ndarray], kept: np.ndarray, ax: Axes | None = None) -> Axes:
    """`spectra[d - 1]` holds the distances of degree d, and `kept` each relation's degree and distance."""
    canvas = axes(ax)
    pairs = [(degree, each) for degree, own in enumerate(spectra, 1) for each in own if each < _FARTHEST]
    degrees, values = np.reshape(pairs, (-1, 2)).T
    drawn = {"candidates": canvas.plot(degrees, values.clip(_ROUNDING), "_", color=GREY, markersize=18)[0]}
    if len(kept):
        levels = kept[:, 1].clip(_ROUNDING)
        drawn["relations"] = canvas.plot(kept[:, 0], levels, "o", color="C0")[0]
        drawn["noise floor"] = canvas.axhline(np.median(levels), color="C0", linestyle="--", linewidth=1)
    canvas.set(yscale="log", xticks=range(1, len(spectra) + 1), xlim=(0.5, max(len(spectra), 1) + 0.5))
    label_axes(canvas, ["degree", "distance / columns' spread"])
    legend_above(canvas, list(drawn.values()), list(drawn), columns=len(drawn))
    return canvas
