"""Fit the template along a range of psi, to help choose it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from polyideal._checks import TooManyTerms, check_number
from polyideal._ideals.template import vanishing_ideal

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_TERMS = 5000


def plot_psi_path(
    X: Any, psis: Iterable[float] | None = None, *, ax: Axes | None = None, **options: Any
) -> Axes:
    """Draw the sizes of O and G against `psi`. Where both are level, the ideal does not depend on the choice.

    Args:
        X: The points, as for `vanishing_ideal`.
        psis: Positive values to try. The default is 16 from 0.001 to 0.3.
        ax: The axes to draw on. The default is a new figure.
        options: Passed to `vanishing_ideal`. Here `max_terms` is 5,000 unless given; the path ends, with a
            warning, at the first `psi` that needs more.
    """
    from polyideal._plots.ideals import plot_sizes

    if not isinstance(psis, Iterable | None):
        raise TypeError(f"psis must be a list of numbers, not {psis!r}.")
    given = np.geomspace(0.001, 0.3, 16) if psis is None else psis
    descending = sorted({check_number("Each psi", psi, positive=True) for psi in given}, reverse=True)
    if not descending:
        raise ValueError("psis is empty; give at least one value.")
    sizes: list[tuple[int, int]] = []
    options.setdefault("max_terms", _MAX_TERMS)
    for psi in descending:
        try:
            ideal = vanishing_ideal(X, psi, **options)
        except TooManyTerms as error:
            if not sizes:
                raise
            warnings.warn(f"The path ends before psi = {psi:.3g}. {error}", stacklevel=2)
            break
        sizes.append((len(ideal.order_ideal), len(ideal.leading_terms)))
    return plot_sizes(descending[: len(sizes)], sizes, ax)
