"""Values of a form's parameters that fit equally well: other signs, swapped parts, and mirror solutions."""

from itertools import combinations

import numpy as np

from polyideal._algebra.expressions import Sum, sum_of, variables
from polyideal._fitting.multistart import Optima, descend_all, ties
from polyideal._fitting.nonlinear import Problem
from polyideal._terms.parametric import ParametricForm

STEPS = 20  # of a descent from a point near an optimum, and the most rounds of any repetition
_SAME = 1e-3  # values that differ by a smaller share belong to one optimum
NEAR = 4.0  # an optimum whose loss is larger by this factor is not worth refining


def arrange(
    form: ParametricForm, known: np.ndarray, problem: Problem, optima: Optima, free: np.ndarray
) -> Optima:
    """Add the images of each group's best optimum, and put the plainest of the equally good ones first."""
    optima = _plainest_first(form, known, problem, optima)
    for _ in range(STEPS):
        best = optima.values[:, :1]
        images = np.hstack([best[..., order] * signs for order, signs in _symmetries(form, free)] or [best])
        # The parameters that were changed stay, and the others make up for them if they can.
        found = descend_all(problem, images, STEPS, free & (images == best) & ~_frequencies(form))
        found = found._replace(
            losses=np.where(ties(problem, found.losses, optima.losses[:, :1]), found.losses, np.inf)
        )
        optima = _plainest_first(form, known, problem, optima.joined(found))
        if np.array_equal(optima.values[:, :1], best, equal_nan=True):
            break
    return optima


def is_swap(form: ParametricForm, values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether values that fit equally well say the same. They do if they differ only in order and signs, or
    inside periodic functions, or if linear parameters make up for other signs of the rest."""
    first, second = (np.abs(each[..., ~form.periodic]) for each in (values, others))
    is_flipped = np.isclose(first, second, _SAME, 0)[..., ~form.linear[~form.periodic]].all(axis=-1)
    return is_flipped | np.isclose(np.sort(first), np.sort(second), _SAME, 0).all(axis=-1)


def distinct_tables(form: ParametricForm, problem: Problem, optima: Optima, count: int) -> list[np.ndarray]:
    """Up to `count` tables of (groups, parameters) values with different optima, the best first.

    Of several groups, only those with a mirror solution differ between the tables.
    """
    groups, tables = np.arange(len(optima.losses)), list[np.ndarray]()
    equal = ties(problem, optima.losses, optima.losses[:, :1])
    left = equal | ((len(groups) == 1) & (optima.losses < NEAR * optima.losses[:, :1]))
    left &= np.isfinite(optima.losses)
    while left.any() and len(tables) < count:
        places = left.argmax(axis=1)
        values, losses = optima.values[groups, places], optima.losses[groups, places]
        left = left & ~(
            ties(problem, optima.losses, losses[:, None]) & is_swap(form, optima.values, values[:, None])
        )
        tables.append(values)
    return tables


def with_least_phases(
    form: ParametricForm, problem: Problem, row: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Move each phase by whole turns toward 0, where the bounds allow it and the loss stays the same."""
    for wave in form.waves:
        slopes = ParametricForm(wave, form.columns, form.count).in_parameters(row, values)[1]
        for place in np.flatnonzero(_phases(form) & slopes.all(axis=0)):
            moved, period = values.copy(), 2 * np.pi / np.abs(slopes[:, place])
            moved[:, place] -= period * np.round(values[:, place] / period)
            before, after = descend_all(problem, np.stack([values, moved], axis=1), 0, False).losses.T
            values = np.where(
                ties(problem, after, before)[:, None], moved.clip(problem.lower, problem.upper), values
            )
    return values


def _like_parts(form: ParametricForm) -> list[tuple[list[int], list[int]]]:
    """For each two calls of one function, the parameters that only the one has, and those of the other."""
    pairs = []
    for (function, first), (other, second) in combinations(form.parts, 2):
        own = sorted([[p for p in first if p not in second], [p for p in second if p not in first]])
        if function == other and len(own[0]) == len(own[1]) > 0:
            pairs.append((own[0], own[1]))
    return pairs


def _symmetries(form: ParametricForm, free: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The changes that may leave the fit as it is, each as an order of the parameters and their signs."""
    places, changes = np.arange(form.count), []
    for first, second in _like_parts(form):
        order = places.copy()
        order[first + second] = second + first
        changes.append((order, np.ones(form.count)))
    negated = {(place,) for place in places[~form.linear]} | {tuple(sorted(part)) for _, part in form.parts}
    changes += [(places, np.where(np.isin(places, part), -1, 1)) for part in sorted(negated)]
    return [(order, signs) for order, signs in changes if (free | ((order == places) & (signs > 0))).all()]


def _plainest_first(form: ParametricForm, known: np.ndarray, problem: Problem, optima: Optima) -> Optima:
    """By loss. Among equals, the nearest to the user's start comes first; then the one with the slowest
    waves, the fewest negative values, and like parts in ascending order."""
    values, least = optima.values, optima.losses.min(axis=1, keepdims=True)
    negative = (values < 0) & ~_phases(form)
    leaders = [min(zip(*pair, strict=True)) for pair in _like_parts(form)]
    descending = sum((values[..., a] > values[..., b] for a, b in leaders), np.zeros(least.shape, dtype=int))
    speeds = np.abs(values[..., _frequencies(form)]).sum(axis=2)
    slowest = np.where(ties(problem, optima.losses, least), speeds, np.inf).min(axis=1, keepdims=True)
    keys = [
        np.where(ties(problem, optima.losses, least), least, optima.losses),
        np.nansum(np.abs(values - known) / (np.abs(values) + np.abs(known)), axis=2).round(2),
        speeds > (1 + _SAME) * slowest,
        np.sum(negative & ~form.linear, axis=2),
        np.sum(negative, axis=2),
        np.broadcast_to(descending, speeds.shape),
    ]
    return optima.taken(np.lexsort(keys[::-1]))


def _phases(form: ParametricForm) -> np.ndarray:
    """A mask of the parameters that stand in a wave's argument, in a term without columns."""

    def constant(expression: Sum) -> list[int]:
        found: list[int] = []
        for term in expression.terms:
            if min(own := variables(sum_of(term)), default=0) >= form.columns:
                found += own
            found += [
                p for base, _ in term.powers if not isinstance(base, int) for p in constant(base.argument)
            ]
        return found

    return np.isin(
        np.arange(form.count) + form.columns, [place for wave in form.waves for place in constant(wave)]
    )


def _frequencies(form: ParametricForm) -> np.ndarray:
    return form.periodic & ~_phases(form)
