"""Right-hand sides with functions: a search proposes finalists, and their fits to the whole data decide."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Sum, constants, form, renumbered, sum_of
from polyideal._dynamics.adjustment import LinearizedEquations, Model, UndefinedError, adjusted
from polyideal._dynamics.costs import RateLawCosts
from polyideal._dynamics.finalists import Effort, degree, finalists, is_flexible
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.reduction import reduced_problem
from polyideal._fitting.thresholds import thresholds
from polyideal._search.generation.finalists import same_function
from polyideal._search.likelihood import by_chance

_MOST_ROUNDS = 3
_SHORT = 32  # the cost of about two terms; the starts hold every expression that is cheaper
_FEW_TERMS = 3  # what is cheaper than a polynomial of so many terms is nearly always among the starts too
_INCUMBENCY = 0.1  # a chi-square that keeps the current expression against one that only rewrites it


class FunctionTrial(NamedTuple):
    """The outcome for one equation."""

    best: LinearizedEquations
    gain: float  # twice the log odds of the best expression against the one that the model had
    runner_up: Sum | None
    margin: float  # the same against the runner-up


def fit_functions(
    data: Observations, model: Model, effort: Effort, targets: Sequence[int]
) -> tuple[Model, dict[int, FunctionTrial]]:
    """Improve one equation at a time. Each change sharpens the others, and lends them its terms."""
    comparisons: dict[int, FunctionTrial] = {}
    pending = set(targets)
    for _ in range(_MOST_ROUNDS):
        for target in targets:
            if target in pending:
                pending.remove(target)
                before = model.expressions[target]
                comparisons[target] = compare(data, model, target, effort, comparisons.get(target))
                model = comparisons[target].best.model
                if form(model.expressions[target]) != form(before):
                    pending.update(data.group(target))
    return model, comparisons


def compare(
    data: Observations, model: Model, target: int, effort: Effort, earlier: FunctionTrial | None = None
) -> FunctionTrial:
    """Fit the current right-hand side and its rivals to the data, and rank them by deviance plus cost.

    If it explains the data, and is short or had an `earlier` search, only the starts are its rivals.
    """
    current = adjusted(data, model, target)
    problem, rivals = reduced_problem(current, target), [current]
    cost = RateLawCosts(problem, (each for place, each in enumerate(model.expressions) if place != target))
    own = model.expressions[target]
    is_short = cost(own) < _SHORT or (len(own.terms) <= _FEW_TERMS and degree(own) in (1, 2))
    if (earlier or is_short) and current.explains(target):
        effort = replace(effort, steps=0)

    # Given derivatives and maps test a polynomial at each sample, which integrals along a trajectory do not.
    # If it passes, only a rival that fits as well may replace it, and none so flexible that it imitates it.
    is_confirmed = data.ticks is None and degree(own) is not None and current.explains(target)

    def enter(expression: Sum) -> None:
        if is_confirmed and is_flexible(expression):
            return
        is_new = all(form(expression) != form(rival.model.expressions[target]) for rival in rivals)
        if is_new and (degree(expression) or 0) <= effort.max_degree:
            with suppress(UndefinedError, np.linalg.LinAlgError), np.errstate(all="ignore"):
                rival = adjusted(data, current.model.replaced(target, expression), target, current.quadrature)
                if not is_confirmed or _fits_as_well(rival, current, target):
                    rivals.append(rival)

    known = [current.model.expressions[target], *_borrowed(model, target)]
    if earlier and earlier.runner_up:
        known.append(earlier.runner_up)
    for expression in finalists(problem, known, cost, effort):
        enter(expression)
    # The search saw only some of the samples, so a term may have paid its cost only there.
    shortened = -1
    while (leading := int(np.argmin(scores := _scores(rivals, target, cost)))) > shortened:
        enter(_without_weakest_term(rivals[leading], target))
        shortened = leading

    expressions = [rival.model.expressions[target] for rival in rivals]
    best, *rest = np.argsort(scores, kind="stable").tolist()
    for place in rest:
        if not (
            same_function(problem, expressions[best], expressions[place])
            and same_function(problem, expressions[place], expressions[best])
        ):
            return FunctionTrial(
                rivals[best], scores[0] - scores[best], expressions[place], scores[place] - scores[best]
            )
    return FunctionTrial(rivals[best], scores[0] - scores[best], None, np.inf)


def _fits_as_well(rival: LinearizedEquations, current: LinearizedEquations, target: int) -> bool:
    """Whether the rival's chi-square is larger by no more than the current constants could gain by chance."""
    misfits, count = current.random_misfits(target), len(constants(current.model.expressions[target]))
    own, other = (each.squares(each.covariance(misfits)) for each in (current, rival))
    return rival.explains(target) and other - own < by_chance(count)


def _scores(rivals: Sequence[LinearizedEquations], target: int, cost: RateLawCosts) -> np.ndarray:
    misfits = min((rival.random_misfits(target) for rival in rivals), key=lambda each: each[target])
    squares = [rival.squares(rival.covariance(misfits)) for rival in rivals]
    closest = rivals[int(np.argmin(squares))]
    scores = closest.deviances(target, closest.covariance(misfits), squares)
    for place, rival in enumerate(rivals):
        expression = rival.model.expressions[target]
        preference = thresholds.dynamics.polynomial_preference * (degree(expression) is not None)
        scores[place] += cost(expression) - preference - _INCUMBENCY * (place == 0)
    return scores


def _without_weakest_term(local: LinearizedEquations, target: int) -> Sum:
    terms, estimate = local.model.expressions[target].terms, local.estimate(target)
    if len(terms) < 2 or not all(isinstance(term.coefficient, float) for term in terms):
        return Sum(terms)
    coefficients = np.cumsum([0, *(len(constants(sum_of(term))) for term in terms[:-1])])
    weakest = np.argmin(np.abs(estimate.coefficients / (estimate.standard_errors + 1e-300))[coefficients])
    return Sum(terms[:weakest] + terms[weakest + 1 :])


def _borrowed(model: Model, target: int) -> Iterator[Sum]:
    """Nearby right-hand sides as they are, and with the states renamed as symmetry would have it."""
    count, columns = len(model.expressions), model.states.shape[1]
    for other in range(max(target - 3, 0), min(target + 4, count)):
        expression = model.expressions[other]
        if other != target and degree(expression) is None:
            swapped, rotated = np.arange(columns), np.arange(columns)
            swapped[[other, target]], rotated[:count] = (
                (target, other),
                np.roll(rotated[:count], other - target),
            )
            yield from (
                expression,
                renumbered(expression, swapped.tolist()),
                renumbered(expression, rotated.tolist()),
            )
