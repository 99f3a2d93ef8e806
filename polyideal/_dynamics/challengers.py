"""Fit rival right-hand sides for one equation to the whole data, and hand them to the judge."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    as_polynomial,
    constants,
    evaluate,
    form,
    polynomial,
    sum_of,
    with_constants,
)
from polyideal._algebra.terms import raised
from polyideal._dynamics.adjustment import LinearizedEquations, UndefinedError, adjusted, influence, rewritten
from polyideal._evidence.contest import Contest, widening
from polyideal._evidence.effects import price_of_effects
from polyideal._evidence.elimination import weak_terms
from polyideal._evidence.prior import Prior
from polyideal._search.generation import Problem, same_function
from polyideal._search.generation.normal_form import normal_form


class Outcome(NamedTuple):
    winner: LinearizedEquations
    rivals: list[tuple[Sum, float]]  # the best first, each with the nats by which it lags


def pricing(fit: LinearizedEquations, target: int) -> Callable[[Sum], float]:
    """The price of a right-hand side for the target, beside those of the other equations."""
    others = [each for place, each in enumerate(fit.model.expressions) if place != target]
    prior = Prior(len(fit.data.points) * len(fit.group), len(fit.data.scale))
    return partial(price_of_effects, others=others, prior=prior)


@np.errstate(all="ignore")
def challenge(
    current: LinearizedEquations, target: int, proposed: Iterable[Sum], is_allowed: Callable[[Sum], bool]
) -> Outcome:
    """The best of the expressions that are allowed. One that is not may be a rival with a better score."""
    data, own, price = current.data, current.model.expressions[target], pricing(current, target)
    shares, rows = current.shares(target), len(current.residual)
    contest = Contest(own, shares, current.explains(target), not data.track, rows, price)
    problem, fits = Problem(current.model.states, np.ones(len(data.points))), [current]
    seen = {form(normal_form(own, problem))}

    def enter(expression: Sum) -> None:
        expression = normal_form(expression, problem)
        if form(expression) in seen or not contest.admits(expression):
            return
        seen.add(form(expression))
        with suppress(UndefinedError, np.linalg.LinAlgError):
            fit = adjusted(data, current.model.replaced(target, expression), target, current.quadrature)
            explains, loss = partial(fit.explains, target), lambda: _lengths([fit, current], target) @ [1, -1]
            if fit.has_converged and contest.accepts(expression, explains, loss):
                fits.append(fit)

    for expression in proposed:
        enter(expression)
    expressions: list[Sum] = []
    while len(expressions) < len(fits):
        expressions = [fit.model.expressions[target] for fit in fits]
        best, lags = contest.standings(expressions, _lengths(fits, target), is_allowed)
        # A search saw only some of the samples, so a term may have paid its price only there.
        enter(_without_weakest_term(fits[best], target, contest.least_gain))
        enter(_limit(expressions[best]))
    others = [(expressions[place], lags[place]) for place in np.argsort(lags) if place != best]
    is_same = partial(same_function, problem)
    return Outcome(
        fits[best], [each for each in others if contest.is_rival(expressions[best], *each, is_same)]
    )


def moved_terms(fit: LinearizedEquations, target: int) -> Iterator[tuple[Sum, int, Sum, float]]:
    """Each monomial of an equation, another equation, a term that could replace it there, and its lag.

    Terms that add the same to the divergence act alike, as friction does on a position and on its velocity.
    They differ by a slight change of coordinates, which noise can hide.
    """
    data, terms, width = fit.data, fit.model.expressions[target].terms, len(fit.data.scale)
    if len(fit.group) == 1 or not fit.explains(target):
        return
    covariance, prior = fit.covariance(fit.model.misfits), Prior(len(data.points), width)
    design, residual = (covariance.whiten(each) for each in (fit.design(), fit.residual.ravel()))
    first = sum(each.shape[1] for each in fit.derivatives[: fit.group.index(target)])
    squares = fit.squares(covariance)
    for (number, old), other in product(enumerate(terms), fit.group):
        ((powers, size),) = (as_polynomial(sum_of(old), width) or {(0,) * width: 0.0}).items()
        if other != target and powers[target] > 0 and isinstance(old.coefficient, float):
            new = polynomial({raised(raised(powers, target, -1), other, 1): 1.0})
            means = data.average @ evaluate(new, fit.model.states)[:, None] / data.units[other]
            columns, place = design.copy(), first + len(constants(Sum(terms[:number])))
            columns[:, [place]] = covariance.whiten(fit.in_equation(other, means))
            sizes = influence(columns) @ (without := residual + size * design[:, place])
            loss = (np.sum((without - columns @ sizes) ** 2) - squares) / 2
            lag = float(loss + prior.of_term(new.terms[0]) - prior.of_term(old))
            yield sum_of(old), other, with_constants(new, [float(sizes[place])]), lag


def _lengths(fits: list[LinearizedEquations], target: int) -> np.ndarray:
    """Minus the log-likelihoods, under the random errors of the closest fit."""
    misfits = min((fit.random_misfits(target) for fit in fits), key=lambda each: each[target])
    covariances = [fit.covariance(misfits) for fit in fits]
    squares = [fit.squares(own) for fit, own in zip(fits, covariances, strict=True)]
    if not fits[0].data.track:  # integrals over time would average a fast wave away
        widths = [own.log_determinant for own in covariances]
        squares = list(squares + widening([fit.model.expressions[target] for fit in fits], widths))
    closest = int(np.argmin(squares))
    return fits[closest].lengths(target, covariances[closest], squares)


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


def _without_weakest_term(fit: LinearizedEquations, target: int, least: float) -> Sum:
    """It may stand inside a function. The expression stays as it is if each term gains the `least` nats."""

    def pruned(call: Call) -> Call:
        return call._replace(argument=rewritten(call.argument, pruned))

    estimate = fit.estimate(target)
    values = estimate.coefficients.copy()
    values[weak_terms(values, estimate.error_factor, least, most=1)[0]] = 0
    return rewritten(with_constants(fit.model.expressions[target], values.tolist()), pruned)
