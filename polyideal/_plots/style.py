"""What the plots share. Text is never parsed as mathtext, because it may hold the user's column names."""

from collections.abc import Sequence
from textwrap import fill
from typing import Any

from matplotlib import pyplot as plt
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator

PLAIN_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
GREY = "0.45"
_LETTER_WIDTH = 0.5  # of a legend's letter, in units of the usual font size
_HANDLE_LETTERS = 7  # as many letters are as wide as a handle with its gaps
_MOST_HEIGHT = 0.5  # of a legend, as a share of its axes' place; longer labels are cut short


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


def label_decades(ax: Axes, template: str) -> None:
    """Label a logarithmic y axis with plain numbers, at 1, 2 and 5 in each decade if there is room."""
    low, high = ax.get_ylim()
    ax.yaxis.set_major_locator(LogLocator(subs=(1,) if 0 < 10**4 * low < high else (1, 2, 5)))
    ax.yaxis.set_major_formatter(template)
    ax.yaxis.set_minor_formatter("")


def legend_above(ax: Axes, handles: Sequence[Artist], labels: Sequence[str], columns: int = 1) -> None:
    """Outside the axes, where it hides no point, and no wider than they are, so that it fits into a grid."""
    figure, box = ax.figure, ax.get_position(original=True)
    size = plt.rcParams["font.size"] * figure.dpi / 72  # of the usual font, in pixels
    letters = int(box.width * figure.bbox.width / (_LETTER_WIDTH * size))
    columns = max(1, min(columns, letters // (max(map(len, labels), default=0) + _HANDLE_LETTERS)))
    lines = max(1, int(_MOST_HEIGHT * box.height * figure.bbox.height / size * columns / max(len(labels), 1)))
    legend = ax.legend(
        handles,
        [
            " " + fill(label, max(letters - _HANDLE_LETTERS, _HANDLE_LETTERS), max_lines=lines)
            for label in labels
        ],
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        handletextpad=0.3,
    )
    for text in legend.get_texts():
        text.set(**PLAIN_TEXT)
    if figure.get_layout_engine() is None:  # then nothing else makes room between the rows of a grid
        height = legend.get_window_extent().height / figure.bbox.height
        ax.set_position(
            (box.x0, box.y0, box.width, max(box.height - height, box.height * (1 - _MOST_HEIGHT)))
        )
        ax.set_in_layout(True)
