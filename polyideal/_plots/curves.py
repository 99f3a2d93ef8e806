"""Fitted curves over their measurements, with a band around each and the residuals below."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from polyideal._plots.style import GREY, PLAIN_TEXT, axes, label_axes, legend_above

_LOG_RANGE = 100  # values whose middle nine tenths span a larger factor get a logarithmic axis
_PANEL = (0, -0.3, 1, 0.25)  # the residuals' place below the axes
_OPACITY = 0.25  # of a lone band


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


@np.errstate(all="ignore")  # a residual is no share of a fitted 0
def plot_curves(
    groups: Sequence[Series], names: Sequence[str], equation: str, by: str | None, ax: Axes | None
) -> Axes:
    """Returns the upper axes, whose child is the panel of the residuals."""
    drawn = axes(ax)
    lines = []
    palette = colormaps["tab10" if len(groups) <= colormaps["tab10"].N else "tab20"]
    wide_x, wide_y = (is_wide(np.concatenate([getattr(group, name) for group in groups])) for name in "xy")
    panel, is_named = drawn.inset_axes(_PANEL, sharex=drawn), len(groups) <= palette.N
    drawn.set(xscale="log" if wide_x else "linear", yscale="log" if wide_y else "linear")
    colours = [palette(place % palette.N) for place in range(len(groups))]
    for group, colour in zip(groups, colours if len(groups) > 1 else [GREY], strict=True):
        unit = np.abs(group.fitted) / 100 if wide_y else 1
        for own, y, scale in (drawn, group.y, 1), (panel, group.y - group.fitted, unit):
            bars = None if np.isnan(group.errors).all() else group.errors / scale
            own.errorbar(group.x, y / scale, bars, fmt=".", elinewidth=1, color=colour, zorder=1)
    drawn.set_ylim(drawn.get_ylim())  # the data set the limits, so that a pole does not
    for group, colour in zip(groups, colours, strict=True):
        lines += drawn.plot(group.grid, group.line, color=colour, linewidth=1)
        if group.band is not None and is_named:
            opacity = _OPACITY / np.sqrt(len(groups))
            drawn.fill_between(group.grid, *group.band.T, color=colour, alpha=opacity, linewidth=0)
    panel.axhline(0, color=GREY, linewidth=1)
    drawn.tick_params(labelbottom=False)
    label_axes(drawn, ["", names[1]])
    label_axes(panel, [names[0], "residual, %" if wide_y else "residual"])
    if len(groups) == 1:
        legend_above(drawn, lines, [equation])
        return drawn
    drawn.set_title(equation, loc="left", fontsize="small", wrap=True, **PLAIN_TEXT)
    if is_named:
        labels = [f" {group.label}" for group in groups]
        legend = drawn.legend(
            lines, labels, title=by, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small"
        )
        for text in (*legend.get_texts(), legend.get_title()):
            text.set(**PLAIN_TEXT)
    return drawn


def is_wide(values: np.ndarray) -> bool:
    """Whether the values span decades, with many of them in the lower ones."""
    return bool(values.min() > 0 and np.quantile(values, 0.95) > _LOG_RANGE * np.quantile(values, 0.05))
