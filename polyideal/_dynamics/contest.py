"""Rival right-hand sides for one equation, each fitted to the whole data and ranked by its score."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    constants,
    form,
    polynomial_degree,
    with_constants,
)
from polyideal._dynamics.adjustment import LinearizedEquations, UndefinedError, adjusted, rewritten
from polyideal._evidence.conventions import MAX_COARSENESS, MAX_MISFIT, MIN_SAVING, RIVAL_MARGIN
from polyideal._evidence.effects import price_of_effects
from polyideal._evidence.elimination import weak_terms
from polyideal._evidence.flexibility import is_flexible
from polyideal._evidence.prior import Prior
from polyideal._evidence.whitened import by_chance
from polyideal._search.generation import Problem, same_function
from polyideal._search.generation.normal_form import normal_form

_INCUMBENCY = 0.05  # the nats that keep the current expression against one that only rewrites it


class Outcome(NamedTuple):
    winner: LinearizedEquations
    rivals: list[tuple[Sum, float]]  # the best first, each with the nats by which it scores worse


def pricing(fit: LinearizedEquations, target: int) -> Callable[[Sum], float]:
    """The price of a right-hand side for the target, beside those of the other equations."""
    others = [each for place, each in enumerate(fit.model.expressions) if place != target]
    prior = Prior(len(fit.data.points) * len(fit.group), len(fit.data.scale))
    return partial(price_of_effects, others=others, prior=prior)


def contest(
    current: LinearizedEquations, target: int, proposed: Iterable[Sum], is_allowed: Callable[[Sum], bool]
) -> Outcome:
    """The best of the expressions that are allowed. One that is not may be a rival with a better score.

    A flexible form can imitate a true equation, and it or a series can follow a solver's small errors. So
    it may lengthen an equation only to remove a misfit, or to lessen a large one.
    """
    data, own = current.data, current.model.expressions[target]
    problem, fits = Problem(current.model.states, np.ones(len(data.points))), [current]
    seen, is_explained = {form(normal_form(own, problem))}, current.explains(target)
    price = pricing(current, target)
    # Single points test each term of a polynomial, so there a shorter form must also fit about as well.
    is_tested = is_explained and not data.track and polynomial_degree(own) is not None
    shares = current.shares(target)
    is_poor = shares.misfit > MAX_MISFIT
    # The errors of coarse integrals are not random, so a dearer form may only follow them.
    dearest = price(own) if is_explained and shares.coarseness > MAX_COARSENESS else np.inf

    def enter(expression: Sum) -> None:
        with np.errstate(all="ignore"):
            expression = normal_form(expression, problem)
        is_longer, bends = price(expression) > price(own), is_flexible(expression)
        if form(expression) in seen or (bends and is_explained and (is_longer or is_tested)):
            return
        seen.add(form(expression))
        with suppress(UndefinedError, np.linalg.LinAlgError), np.errstate(all="ignore"):
            fit = adjusted(data, current.model.replaced(target, expression), target, current.quadrature)
            may_follow_errors = is_longer and (bends or polynomial_degree(expression) is not None)
            if is_tested and _lengths([fit, current], target) @ [2, -2] > by_chance(len(constants(own))):
                return
            if fit.has_converged and (is_poor or not may_follow_errors or fit.explains(target)):
                fits.append(fit)

    for expression in proposed:
        enter(expression)
    while True:
        count, expressions = len(fits), [fit.model.expressions[target] for fit in fits]
        scores = _lengths(fits, target) + [price(each) for each in expressions]
        scores[0] -= _INCUMBENCY
        order = np.argsort(scores, kind="stable").tolist()
        may_win = [is_allowed(each) and price(each) <= dearest for each in expressions]
        best = next(place for place in order if not place or may_win[place])
        # A search saw only some of the samples, so a term may have paid its price only there.
        enter(_without_weakest_term(fits[best], target))
        enter(_limit(expressions[best]))
        if len(fits) == count:
            break
    close = [place for place in order if place != best and scores[place] < scores[best] + RIVAL_MARGIN]
    margins = ((expressions[place], scores[place] - scores[best]) for place in close)
    rivals = [(each, by) for each, by in margins if by < 0 or not _extends(problem, expressions[best], each)]
    return Outcome(fits[best], rivals)


def _lengths(fits: list[LinearizedEquations], target: int) -> np.ndarray:
    """Minus the log-likelihoods, under the random errors of the closest fit."""
    misfits = min((fit.random_misfits(target) for fit in fits), key=lambda each: each[target])
    squares = [fit.squares(fit.covariance(misfits)) for fit in fits]
    closest = fits[int(np.argmin(squares))]
    return closest.lengths(target, closest.covariance(misfits), squares)


def _limit(expression: Sum) -> Sum:
    """What it tends to as its inner constants grow. No fit gets there, though the limit is shorter."""

    def limit(call: Call) -> Call:
        match call:
            case Call("tanh", Sum((Product(_, powers),))):
                return Call("sign", Sum((Product(1, powers),)))
            case Call("", Sum((Product(_, ()), *others))) if len(others) > 1:
                return Call("", Sum(tuple(others)))
        return call

    return rewritten(expression, limit)


def _without_weakest_term(fit: LinearizedEquations, target: int) -> Sum:
    """It may stand inside a function. The expression stays as it is if all its terms are strong."""

    def pruned(call: Call) -> Call:
        return call._replace(argument=rewritten(call.argument, pruned))

    estimate = fit.estimate(target)
    values = estimate.coefficients.copy()
    values[weak_terms(values, estimate.error_factor, 2 * MIN_SAVING, most=1)[0]] = 0
    return rewritten(with_constants(fit.model.expressions[target], values.tolist()), pruned)


def _extends(problem: Problem, winner: Sum, rival: Sum) -> bool:
    """Whether the rival can take the winner's very values on the data, and so is no different law."""
    with np.errstate(all="ignore"):
        return not winner.terms or bool(rival.terms and same_function(problem, winner, rival))
