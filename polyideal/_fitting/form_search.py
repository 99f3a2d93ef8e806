"""Starts for the parameters of an expression that should match a target, with no values from the user."""

from functools import partial

import numpy as np

from polyideal._fitting.guesses import draw_guesses
from polyideal._fitting.mirrors import arrange, distinct_tables
from polyideal._fitting.multistart import Multistart
from polyideal._fitting.nonlinear import Problem
from polyideal._terms.parametric import ParametricForm

_FINALISTS = 3
_ROUNDING = 1e-14  # of a residual, beside the size of its terms


def rows_of(sizes: np.ndarray, groups: np.ndarray, count: int | None = None) -> np.ndarray | tuple[None, ...]:
    """An index to the (groups, rows) of groups of one size, or to `count` rows spread through each.

    The rows are sorted by their group, and `sizes` counts those of all groups.
    """
    if len(sizes) == 1 and count is None:
        return (None,)  # a view, which broadcasts
    count = count or sizes[groups[0]]
    return (sizes.cumsum() - sizes)[groups, None] + np.arange(count) * sizes[groups, None] // count


def regression(
    form: ParametricForm,
    X: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    bounds: np.ndarray,
) -> Problem:
    """Least squares of `weights * (target - form)`. `bounds` holds the lower and the upper ones."""

    def residuals(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows = rows_of(sizes, groups)
        fitted, slopes = form.in_parameters(X[rows], values[:, None])
        return (target[rows] - fitted) * weights[rows], slopes * -weights[rows][..., None]

    rounding = _ROUNDING * float(np.sqrt(np.mean((target * weights) ** 2)))
    return Problem(residuals, sizes, bounds[0], bounds[1], form.linear, rounding)


def form_search(
    form: ParametricForm, problem: Problem, X: np.ndarray, target: np.ndarray, known: np.ndarray
) -> Multistart:
    """The search for a problem in which `form` should equal `target` on the rows `X`, sorted by group.

    `known` holds the user's start for each parameter, or NaN.
    """
    rng, sizes = np.random.default_rng(0), problem.sizes

    def propose(groups: np.ndarray, gaps: np.ndarray, best: np.ndarray | None) -> np.ndarray:
        rows = rows_of(sizes, groups, min(sizes.max(), 2 * int(sizes.mean())))
        signal = target[rows] - np.median(target[rows], axis=1, keepdims=True)
        if best is not None:  # what the best fit leaves over shows where a part is missing
            with np.errstate(all="ignore"):
                misses = target[rows] - form.in_parameters(X[rows], best[:, None])[0]
            signal = np.where(np.isfinite(misses), misses, signal)
        return draw_guesses(form, X[rows], target[rows], signal, gaps, rng)

    return Multistart(problem, propose, [part for _, part in form.parts], partial(arrange, form, known))


def best_starts(
    form: ParametricForm, search: Multistart, known: np.ndarray, shared: np.ndarray
) -> list[np.ndarray]:
    """A few tables of (groups, parameters) values near different optima, the best first."""
    if shared.any() and len(search.problem.sizes) > 1:
        return search.shared_starts(known, shared)
    return distinct_tables(form, search.problem, search.optima(known, np.ones(form.count, bool)), _FINALISTS)
