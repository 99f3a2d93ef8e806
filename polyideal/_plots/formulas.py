"""The error of a formula and its alternatives against their length."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from polyideal._plots.style import GREY, axes, label_axes, legend_above


def plot_alternatives(formulas: Sequence[tuple[int, float, str]], ax: Axes | None) -> Axes:
    """Each formula has a length, an error and a text. The first is the chosen one."""
    drawn, handles, labels = axes(ax), [], []
    for place, (length, error, text) in enumerate(formulas):
        handles += drawn.plot(length, error, "o" if place else "kD")
        labels.append(f"{place - 1 if place else 'chosen'}: {text}")
    lengths, errors, _ = zip(*sorted(formulas), strict=True)
    drawn.step(lengths, np.minimum.accumulate(errors), where="post", color=GREY, linewidth=1, zorder=1)
    drawn.set_yscale("log" if 0 < 10 * min(errors) < max(errors) else "linear")
    drawn.xaxis.set_major_locator(MaxNLocator(integer=True))
    label_axes(drawn, ["length", "root mean square error"])
    legend_above(drawn, handles, labels)
    return drawn
