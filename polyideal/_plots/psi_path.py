"""The sizes of O and G against psi."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from polyideal._plots.style import axes, label_axes, label_decades, legend_above


def plot_sizes(
    psis: Sequence[float], terms: Sequence[int], generators: Sequence[int], ax: Axes | None
) -> Axes:
    canvas = axes(ax)
    handles = canvas.plot(psis, terms, "o-", psis, generators, "s-", markersize=4)
    canvas.set_xscale("log")
    canvas.set_yscale("symlog", linthresh=1, linscale=0.3)
    label_decades(canvas, "{x:,.0f}")
    canvas.set_ylim(0.7 * min(*terms, *generators), 1.4 * max(*terms, *generators))
    canvas.grid(alpha=0.3)
    label_axes(canvas, ["psi", "count"])
    legend_above(canvas, handles, ["terms in O", "generators in G"], columns=2)
    return canvas
