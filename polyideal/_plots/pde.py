"""Fields beside the residuals of their equations."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes

from polyideal._plots.style import label_axes


def plot_fields(
    centres: Sequence[np.ndarray],
    means: np.ndarray,
    scores: np.ndarray,
    names: Sequence[str],
    titles: Sequence[str],
    ax: Sequence[Axes] | None,
) -> list[Axes]:
    """A row of two panels for each field: over x and t, or else over x and y in the middle of the others."""
    if ax is None:
        ax = plt.figure(figsize=(9, 3.4 * len(names)), layout="constrained").subplots(len(names), 2)
    panels = list(np.ravel(np.array(ax, dtype=object)))
    if len(panels) != 2 * len(names):
        raise ValueError(
            f"ax must hold two axes for each field, which is {2 * len(names)}, not {len(panels)}."
        )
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
        pictures = (
            (means[field], f"mean of {name} in each window{place}", {}),
            (scores[field], f"residual over its noise, of\n{fill(titles[field], 55)}", residual_style),
        )
        for panel, (values, title, style) in zip(panels[2 * field :], pictures, strict=False):
            image = values[middle].T if up else values
            panel.figure.colorbar(
                panel.pcolormesh(centres[1], centres[up], image, shading="nearest", **style)
            )
            panel.set_title(title, loc="left", fontsize="small", parse_math=False, usetex=False)
            label_axes(panel, ["x", "txy"[up]])
    return panels
