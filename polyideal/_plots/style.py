"""What the plots share. Text is never parsed as mathtext, because it may hold the user's column names."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from matplotlib import pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes

PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "0.45"


def axes(ax: Axes | None, dimensions: int = 2) -> Any:
    """`ax` if it has that many dimensions, or new axes."""
    if ax is None:
        return plt.figure(layout="constrained").add_subplot(projection="3d" if dimensions == 3 else None)
    if (ax.name == "3d") != (dimensions == 3):
        how = 'made with projection="3d"' if dimensions == 3 else "that are not 3D"
        raise ValueError(f"This plot has {dimensions} dimensions, so it needs axes {how}.")
    return ax


def label_axes(ax: Any, labels: Sequence[str]) -> None:
    for letter, label in zip("xyz", labels, strict=False):
        getattr(ax, f"set_{letter}label")(" ".join(label.split()), **PLAIN_TEXT)


def legend_above(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], columns: int = 1) -> None:
    """Outside the axes, where it hides no point."""
    legend = ax.legend(
        handles,
        [" " + fill(label, 70) for label in labels],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        handletextpad=0.3,
    )
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
