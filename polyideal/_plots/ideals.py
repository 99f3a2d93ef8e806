"""How the template ran: O with its border, an oracle's iterates, and the sizes of O and G against psi."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from polyideal._algebra.border import corners
from polyideal._algebra.terms import Term, parents
from polyideal._oracles.protocol import Trace
from polyideal._plots.style import GREY, axes, label_axes, label_decades, legend_above
from polyideal._plots.zero_sets import DIMENSIONS

# The colour and the marker of each kind of term.
_STYLES = {
    "O": ("C0", "o"),
    "border: leading terms": ("C3", "s"),
    "border: not decided": (GREY, "D"),
    "this step": ("C1", "o"),
}


def plot_staircase(
    inside: Sequence[Term], leading: Sequence[Term], names: Sequence[str], ax: Axes | None, *current: Term
) -> Axes:
    """Draw terms at their exponents in two or three variables, and otherwise count them by degree.

    `current` is the border term that a step of the fit is about to decide.
    """
    undecided = corners(inside) - {*leading, *current} if inside and len(names) <= max(DIMENSIONS) else ()
    kinds = zip(_STYLES, (inside, leading, sorted(undecided), current), strict=True)
    groups = {label: np.array(terms) for label, terms in kinds if terms}
    canvas = axes(ax, len(names) if len(names) in DIMENSIONS else 2)
    if len(names) in DIMENSIONS:
        handles = [
            canvas.scatter(*terms.T, c=_STYLES[k][0], marker=_STYLES[k][1], alpha=1)
            for k, terms in groups.items()
        ]
        label_axes(canvas, [f"power of {name}" for name in names])
    else:
        degrees, colours = [terms.sum(axis=1) for terms in groups.values()], [_STYLES[k][0] for k in groups]
        bins = np.arange(np.concatenate(degrees).max() + 2) - 0.5
        bars = canvas.hist(degrees, bins, stacked=True, color=colours, edgecolor="white")[2]
        handles = bars if len(groups) > 1 else [bars]
        label_axes(canvas, ["degree", "terms"])
    if len(names) == 2 and leading:
        # Everything on the steps and above them is a multiple of a leading term.
        right, top = np.vstack([*groups.values()]).max(axis=0) + 1
        left, bottom = np.transpose([*sorted(leading), (right + 1, max(leading)[1])]) - 0.5
        canvas.fill_between(left, bottom, top + 1, step="post", color="mistyrose", zorder=0)
        canvas.set(xlim=(-0.5, right + 0.5), ylim=(-0.5, top + 0.5))
    elif len(names) == max(DIMENSIONS):
        for edge in ((term, parent) for term in inside for parent in parents(term)):
            canvas.plot(*np.transpose(edge), color="C0", linewidth=0.5)
        canvas.view_init(azim=30)  # from outside the staircase
    canvas.locator_params(integer=True)
    legend_above(canvas, handles, list(groups), columns=2)
    return canvas


def plot_iterates(trace: Trace, lower_bound: float, psi: float, term: str, ax: Axes | None) -> Axes:
    canvas = axes(ax)
    lines = {
        f"loss of {term}": canvas.plot(trace.loss, ".-")[0],
        "lower bound": canvas.axhline(lower_bound, color="C1"),
        f"psi = {psi:g}": canvas.axhline(psi, color=GREY, linestyle="--"),
    }
    squares = trace.loss**2 - trace.gap
    if len(squares) > 1 and (squares > 0).any():
        bounds = np.sqrt(np.where(squares > 0, squares, np.nan))
        lines["bound from the gap"] = canvas.plot(bounds, ".:", color="C1")[0]
    if psi:
        canvas.set_yscale("log")
        label_decades(canvas, "{x:g}")
    canvas.locator_params(axis="x", integer=True, min_n_ticks=1)
    label_axes(canvas, ["iterate", "rmse"])
    legend_above(canvas, list(lines.values()), list(lines), columns=len(lines))
    return canvas


def plot_sizes(psis: Sequence[float], sizes: Sequence[tuple[int, int]], ax: Axes | None) -> Axes:
    canvas = axes(ax)
    handles = canvas.loglog(psis, sizes, "o-")
    label_decades(canvas, "{x:,.0f}")
    label_axes(canvas, ["psi", "count"])
    legend_above(canvas, handles, ["terms in O", "generators in G"], columns=2)
    return canvas
