"""Fitted curves over their measurements, with a band around each and the residuals below."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from polyideal._plots.style import GREY, PLAIN_TEXT, axes, label_axes, legend_above

_LOG_RANGE = 100  # values that span a larger factor get a logarithmic axis
_NAMED_GROUPS = 20
_PANEL = 0.25  # the residuals' share of the height


class Series(NamedTuple):
    """One group's rows and curve."""

    label: Any
    x: np.ndarray
    y: np.ndarray
    fitted: np.ndarray
    errors: np.ndarray  # NaN where there is no error bar
    grid: np.ndarray
    line: np.ndarray
    band: np.ndarray | None  # (grid, 2)


def plot_curves(
    groups: Sequence[Series], names: Sequence[str], equation: str, by: str | None, ax: Axes | None
) -> Axes:
    """Returns the upper axes, whose child is the panel of the residuals."""
    drawn = axes(ax)
    x, y = (np.concatenate([getattr(group, name) for group in groups]) for name in "xy")
    panel = drawn.inset_axes((0, -_PANEL - 0.04, 1, _PANEL), sharex=drawn)
    drawn.set(xscale="log" if is_wide(x) else "linear", yscale="log" if is_wide(y) else "linear")
    size, colours = np.clip(np.sqrt(2000 / len(x)), 1.5, 4), _colours(len(groups))
    for group, colour in zip(groups, colours, strict=True):
        style = {
            "fmt": "o",
            "markersize": size,
            "elinewidth": 0.8,
            "color": colour if len(groups) > 1 else GREY,
        }
        unit = np.abs(group.fitted) / 100 if is_wide(y) else 1
        bars = None if np.isnan(group.errors).all() else group.errors
        drawn.errorbar(group.x, group.y, bars, **style)
        with np.errstate(all="ignore"):
            panel.errorbar(
                group.x, (group.y - group.fitted) / unit, None if bars is None else bars / unit, **style
            )
    drawn.set_ylim(drawn.get_ylim())  # the data set the limits, so that a pole does not
    lines = []
    for group, colour in zip(groups, colours, strict=True):
        lines += drawn.plot(group.grid, group.line, color=colour, linewidth=1.2)
        if group.band is not None and len(groups) <= _NAMED_GROUPS:
            drawn.fill_between(
                group.grid, *group.band.T, color=colour, alpha=0.25 / len(groups) ** 0.4, linewidth=0
            )
    panel.axhline(0, color=GREY, linewidth=0.8)
    drawn.tick_params(labelbottom=False)
    label_axes(drawn, ["", names[1]])
    label_axes(panel, [names[0], "residual, %" if is_wide(y) else "residual"])
    if 1 < len(groups) <= _NAMED_GROUPS:
        legend = drawn.legend(
            lines,
            [f" {group.label}" for group in groups],
            title=by,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
            fontsize="small",
            handletextpad=0.3,
        )
        for text in (*legend.get_texts(), legend.get_title()):
            text.set(**PLAIN_TEXT)
    if len(groups) > 1:
        drawn.set_title(equation, loc="left", fontsize="small", wrap=True, **PLAIN_TEXT)
    else:
        legend_above(drawn, lines, [equation])
    return drawn


def is_wide(values: np.ndarray) -> bool:
    """Whether the values span decades, with many of them in the lower ones."""
    if not values.min() > 0:
        return False
    low, high = np.quantile(values, [0.05, 0.95])
    return bool(high > _LOG_RANGE * low)


def _colours(count: int) -> Sequence[Any]:
    return (
        [f"C{place}" for place in range(count)]
        if count <= 10
        else list(colormaps["turbo"](np.linspace(0.03, 0.97, count)))
    )
