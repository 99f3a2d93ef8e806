"""The polynomial model, checked against the trajectories and against right-hand sides with functions."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import special

from polyideal._algebra.expressions import Sum, as_polynomial, form, polynomial, sum_of
from polyideal._algebra.terms import Term
from polyideal._dynamics.adjustment import LinearizedEquations, Model, adjusted, first_model
from polyideal._dynamics.finalists import FEW_VARIABLES, Effort, degree
from polyideal._dynamics.fitting import FittedModel
from polyideal._dynamics.functions import FunctionTrial, compare, fit_functions
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.weak import WeakForm
from polyideal._fitting.thresholds import thresholds
from polyideal._search.equations import Equation
from polyideal._search.generation.customary_form import as_written
from polyideal._terms.base_columns import FUNCTION_NAMES

MAX_VARIABLES_WITH_FUNCTIONS = 50  # the functions of a difference grow with the square of their number
_STRETCHES = 4
_LONGEST_SHORT_SERIES = 5  # terms
_MOST_DIGITS = 20  # past this many powers of ten in a variable, its terms overflow in the user's units
_CHECKED_VARIABLES = 6  # without `functions`, the equations compared with functions times the variables


class ReviewedEquation(NamedTuple):
    """What is known of one equation."""

    equation: Equation
    coarseness: float  # the share of its derivative that depends on how the samples are interpolated
    series_length: int  # the most terms that look like consecutive ones of a series
    mispredicts: bool = False  # whether constants fitted on some stretches fail on the others
    rival: Sum | None = None  # another right-hand side that fits about as well, or better
    rival_is_better: bool = False  # clearly; such a rival is kept out only because it is no polynomial


class Review(NamedTuple):
    expressions: tuple[Sum, ...] | None  # None if the polynomials stand
    findings: list[ReviewedEquation]


def review(fit: FittedModel, functions: tuple[str, ...], max_degree: int) -> Review:
    """With `functions`, put better expressions in place of the polynomials. Without, only look for some."""
    findings = [
        ReviewedEquation(equation, coarseness, _series_length(equation.estimate.terms))
        for equation, coarseness in zip(fit.stage.equations, fit.coarseness.tolist(), strict=True)
    ]
    sizes = np.r_[fit.form.scaling.scale, fit.form.units]
    if np.abs(np.log10(sizes)).max() > _MOST_DIGITS:
        if functions:
            raise ValueError(
                f"functions needs states and rates of sizes within 1e±{_MOST_DIGITS}; change their units."
            )
        return Review(None, findings)
    data = (
        Observations.in_weak_form(fit.form)
        if isinstance(fit.form, WeakForm)
        else Observations.at_points(fit.form)
    )
    first = first_model(data, [polynomial(fit.rates.in_user_units(i)) for i in range(len(findings))])
    fitted = _each_adjusted(data, first)
    findings = [each._replace(mispredicts=_mispredicts(fitted[i], i)) for i, each in enumerate(findings)]
    suspects = [i for i, each in enumerate(findings) if _is_suspect(each)]
    model = fitted[0].model
    if functions:
        targets = suspects if len(data.scale) > FEW_VARIABLES else range(len(findings))
        model, comparisons = fit_functions(data, model, Effort(functions, max_degree), targets)
    else:
        # The work of a comparison grows with the variables, and one is enough to suggest functions.
        doubted = [i for i in suspects if not _is_long_and_sound(findings[i])]
        worst_first = sorted(doubted, key=lambda i: -findings[i].equation.unexplained)
        most = max(_CHECKED_VARIABLES // len(data.scale), len(data.scale) <= MAX_VARIABLES_WITH_FUNCTIONS)
        checked = worst_first[:most]
        model, comparisons = _glance(data, model, checked, max_degree)

    changed = [form(new) != form(old) for new, old in zip(model.expressions, first.expressions, strict=True)]
    if any(changed):
        fitted = _each_adjusted(data, model._replace(expressions=tuple(map(_customary, model.expressions))))
        for i, local in enumerate(fitted):
            margin = np.inf if changed[i] else findings[i].equation.margin
            equation = Equation(local.estimate(i), margin, *local.shares(i))
            terms = as_polynomial(model.expressions[i], len(data.scale)) or ()
            findings[i] = ReviewedEquation(
                equation, local.coarseness(i), _series_length(terms), _mispredicts(local, i)
            )
    for i, comparison in comparisons.items():
        findings[i] = _with_rival(findings[i], comparison, model.expressions[i], i)
    expressions = tuple(local.model.expressions[i] for i, local in enumerate(fitted))
    return Review(expressions if any(changed) else None, findings)


def _glance(
    data: Observations, model: Model, targets: list[int], max_degree: int
) -> tuple[Model, dict[int, FunctionTrial]]:
    """Compare the targets with a few rivals of all forms, but take up only a polynomial that clearly fits."""
    effort, comparisons = Effort(FUNCTION_NAMES, max_degree, steps=0, finalists=3), {}
    for target in targets:
        comparisons[target] = outcome = compare(data, model, target, effort)
        is_polynomial = degree(outcome.best.model.expressions[target]) is not None
        if (
            is_polynomial
            and outcome.gain >= thresholds.dynamics.decisive_margin
            and outcome.best.explains(target)
        ):
            model = outcome.best.model
    return model, comparisons


def _customary(expression: Sum) -> Sum:
    """Each term as a person would write it. No factor is taken out, since the terms are separate effects."""
    return Sum(tuple(as_written(sum_of(term)).terms[0] for term in expression.terms))


def _each_adjusted(data: Observations, model: Model) -> list[LinearizedEquations]:
    count = len(model.expressions)
    if data.joint:
        return [adjusted(data, model, 0)] * count
    return [adjusted(data, model, target) for target in range(count)]


def _with_rival(
    finding: ReviewedEquation, outcome: FunctionTrial, kept: Sum, target: int
) -> ReviewedEquation:
    """Record an expression that beats the one that is kept, or comes close to it."""
    limits, best = thresholds.dynamics, outcome.best.model.expressions[target]
    if form(best) != form(kept):
        is_better = degree(best) is None and outcome.gain >= limits.decisive_margin
        return finding._replace(rival=_customary(best), rival_is_better=is_better)
    if outcome.runner_up is not None and outcome.margin < limits.decisive_margin:
        return finding._replace(rival=_customary(outcome.runner_up))
    if finding.equation.residual < limits.solver_error or outcome.best.data.ticks is None:
        # This margin is the sharper one. The selection of polynomials allowed for a solver's error that these
        # data do not have, or it gave all points of a map the same weight.
        return finding._replace(equation=finding.equation._replace(margin=outcome.margin))
    return finding


def _is_suspect(finding: ReviewedEquation) -> bool:
    """Whether functions are worth a look. Three powers of a lone variable fit many curves."""
    terms = finding.equation.estimate.terms
    is_curve = len(terms) >= thresholds.dynamics.series_terms and np.any(terms, axis=0).sum() == 1
    return is_curve or finding.series_length > 1 or not _is_sound(finding)


def _is_sound(finding: ReviewedEquation) -> bool:
    return finding.equation.is_decisive and not finding.equation.unexplained and not finding.mispredicts


def _is_long_and_sound(finding: ReviewedEquation) -> bool:
    """Data that settle each of many terms would also show a third power, if these terms were a series."""
    is_long = len(finding.equation.estimate.terms) > _LONGEST_SHORT_SERIES
    return is_long and finding.series_length < thresholds.dynamics.series_terms and _is_sound(finding)


def _series_length(terms: Iterable[Term]) -> int:
    """The most terms that differ only in a positive power of one variable, as those of its series would.

    x and x^2 count as one, since they are the usual terms of growth with a limit.
    """
    powers = {
        (variable, term[:variable] + term[variable + 1 :], max(power, 2))
        for term in terms
        for variable, power in enumerate(term)
        if power > 0
    }
    return max(Counter((variable, rest) for variable, rest, _ in powers).values(), default=0)


def _mispredicts(local: LinearizedEquations, target: int) -> bool:
    """Whether the constants that the rest of the data give are clearly wrong for a stretch (Chow's test)."""
    derivatives, covariance = (
        local.derivatives[local.group.index(target)],
        local.covariance(local.random_misfits(target)),
    )
    samples, constants = derivatives.shape
    stretches = np.arange(samples) * _STRETCHES // samples
    own = np.hstack([derivatives * (stretches == stretch)[:, None] for stretch in range(1, _STRETCHES)])
    if not 0 < 2 * _STRETCHES * constants < len(local.residual):
        return False
    squares = [
        local.squares(covariance),
        local.squares(covariance, local.in_equation(target, local.data.average @ own)),
    ]
    shared, separate = local.deviances(target, covariance, squares)
    return bool(shared - separate > special.chdtri(own.shape[1], thresholds.dynamics.misprediction_level))
