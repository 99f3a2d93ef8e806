"""A figure with a row of axes for each state, quantity or field, since those differ in units."""

from collections.abc import Sequence

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes


def panels(
    ax: Axes | Sequence[Axes] | None, rows: int, what: str, height: float, columns: int = 1
) -> list[Axes]:
    """The user's axes, or new ones whose rows have this `height` in inches. `what` names the rows."""
    if ax is None:
        figure = plt.figure(figsize=(5 + 2 * columns, 1 + height * rows), layout="constrained")
        ax = figure.subplots(rows, columns, sharex=True)
    found = list(np.ravel(np.array(ax, dtype=object)))
    if len(found) != rows * columns:
        count = "one axes" if columns == 1 else f"{columns} axes"
        raise ValueError(f"ax must hold {count} for each of the {rows} {what}, not {len(found)} in all.")
    return found
