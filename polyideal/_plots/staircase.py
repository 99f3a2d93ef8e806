"""The order ideal O, and the border at which it ends."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from polyideal._algebra.border import corners
from polyideal._algebra.terms import Term
from polyideal._plots.style import axes, label_axes, legend_above

_STYLES = {
    "O": {"color": "C0", "marker": "o"},
    "border: leading terms": {"color": "C3", "marker": "s"},
    "border: not decided": {"color": "0.6", "marker": "D"},
    "this step": {"color": "C1", "marker": "o"},
}


def plot_staircase(
    order_ideal: Sequence[Term],
    leading_terms: Sequence[Term],
    names: Sequence[str],
    ax: Axes | None = None,
    current: Term | None = None,
) -> Axes:
    """Draw terms at their exponents in two or three variables, and otherwise count them by degree.

    `current` is the border term that a step of the fit is about to decide.
    """
    undecided = set(corners(order_ideal)) - set(leading_terms) if order_ideal and len(names) <= 3 else set()
    marked = [] if current is None else [current]
    groups = dict(
        zip(_STYLES, (order_ideal, leading_terms, sorted(undecided - {current}), marked), strict=True)
    )
    groups = {label: terms for label, terms in groups.items() if terms}
    canvas = axes(ax, 3 if len(names) == 3 else 2)
    handles = _lattice(canvas, groups, names) if len(names) in (2, 3) else _counts(canvas, groups)
    legend_above(canvas, handles, list(groups), columns=2 if current else 3)
    return canvas


def _lattice(ax: Any, groups: dict[str, Sequence[Term]], names: Sequence[str]) -> list[Any]:
    reach = np.max([term for terms in groups.values() for term in terms], axis=0) + 1
    options: dict[str, Any] = {"s": min(70, 700 / reach.max()), "zorder": 3}
    if len(names) == 3:
        options["depthshade"] = False
        ax.set_box_aspect(None, zoom=0.88)
        for term in groups.get("O", ()):
            for step in np.eye(3, dtype=int)[np.flatnonzero(term)]:
                ax.plot(*np.transpose([term, term - step]), color="C0", linewidth=0.6)
        ax.view_init(elev=22, azim=32)
    handles = [
        ax.scatter(*np.transpose(terms), **_STYLES[label], **options) for label, terms in groups.items()
    ]
    if len(names) == 2:
        steps = sorted(groups.get("border: leading terms", ()))
        if steps:
            # Everything on the steps and above them is a multiple of a leading term.
            left, bottom = np.transpose([*steps, (reach[0] + 1, steps[-1][1])]) - 0.5
            ax.fill_between(left, bottom, reach[1] + 1, step="post", color="C3", alpha=0.1, linewidth=0)
    for letter, most in zip("xyz", reach, strict=False):
        ax.set(**{f"{letter}lim": (-0.5, most + 0.5) if len(names) == 2 else (0, max(most - 1, 1))})
        getattr(ax, f"{letter}axis").set_major_locator(MaxNLocator(integer=True))
    label_axes(ax, [f"power of {name}" for name in names])
    return handles


def _counts(ax: Axes, groups: dict[str, Sequence[Term]]) -> list[Any]:
    below: Counter[int] = Counter()
    handles = []
    for label, terms in groups.items():
        counts = Counter(map(sum, terms))
        bottoms = [below[degree] for degree in counts]
        handles.append(
            ax.bar(list(counts), list(counts.values()), bottom=bottoms, color=_STYLES[label]["color"])
        )
        below += counts
    ax.set_ylim(0, 1.05 * max(below.values()))
    ax.locator_params(integer=True)
    label_axes(ax, ["degree", "terms"])
    return handles
