"""Fields beside the residuals of their equations."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from polyideal._plots.panels import panels
from polyideal._plots.style import PLAIN_TEXT, label_axes


def plot_fields(
    centres: Sequence[np.ndarray],
    means: np.ndarray,
    scores: np.ndarray,
    names: Sequence[str],
    titles: Sequence[str],
    ax: Sequence[Axes] | None,
) -> list[Axes]:
    """A row of two panels for each field: over x and t, or else over x and y in the middle of the others."""
    drawn = panels(ax, len(names), "fields", 3, columns=2)
    up = 0 if len(centres) == 2 else 2
    middle = tuple(slice(None) if axis in (1, up) else len(each) // 2 for axis, each in enumerate(centres))
    place = "".join(
        f", {n} = {each[k]:.3g}"
        for n, each, k in zip("txyz", centres, middle, strict=False)
        if k != slice(None)
    )
    for field, name in enumerate(names):
        reach = max(np.nanmax(np.abs(scores[field])), 4)
        residual_style = {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
        pictures: tuple[tuple[np.ndarray, str, dict], ...] = (
            (means[field], f"mean of {name} in each window{place}", {}),
            (scores[field], f"residual over its noise, of\n{fill(titles[field], 55)}", residual_style),
        )
        for panel, (values, title, style) in zip(drawn[2 * field :], pictures, strict=False):
            image = values[middle].T if up else values
            mesh = panel.pcolormesh(centres[1], centres[up], image, shading="nearest", **style)
            panel.figure.colorbar(mesh)
            panel.set_title(title, loc="left", fontsize="small", **PLAIN_TEXT)
            label_axes(panel, ["x", "txy"[up]])
    return drawn
