"""The reasons to doubt a fit, as sentences."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.expressions import Sum, sum_of
from polyideal._dynamics.finalists import degree, is_flexible
from polyideal._dynamics.fitting import FittedModel
from polyideal._dynamics.review import Review
from polyideal._fitting.thresholds import thresholds
from polyideal._search.equations import MOST_TERMS
from polyideal._search.wide import MAX_PRICED_VARIABLES

_UNSETTLED = "The data are too few, noisy or alike to settle the terms of"
_TRY_FUNCTIONS = 'try functions="auto"'


def write_notes(
    fit: FittedModel,
    review: Review,
    left_sides: Sequence[str],
    write: Callable[[Sum], str],
    max_degree: int,
    had_functions: bool,
) -> tuple[str, ...]:
    """`write` gives the text of a right-hand side."""
    notes = []
    checks = [*_misfits(fit, review, had_functions), *_limits(fit, review, max_degree), *_vagueness(review)]
    for sentence, faults in checks:
        if which := [left for left, fault in zip(left_sides, faults, strict=True) if fault]:
            notes.append(sentence.replace("...", ", ".join(which)))
    for left, finding in zip(left_sides, review.findings, strict=True):
        if finding.rival is None:
            continue
        if fit.beyond and not had_functions and _highest_degree(finding.rival) > max_degree:
            continue  # it wins by a monomial past the cap, which has its own note
        rival = write(finding.rival)
        hint = "" if had_functions or degree(finding.rival) is not None else f"; {_TRY_FUNCTIONS}"
        if finding.rival_is_better:
            notes.append(f"{left} is probably no polynomial, as {rival} explains it better{hint}.")
        else:
            notes.append(f"{_UNSETTLED} {left}: {rival} fits about as well{hint}.")
    return tuple(notes)


def _highest_degree(expression: Sum) -> int:
    """Among the terms that are monomials."""
    return max((degree(sum_of(term)) or 0 for term in expression.terms), default=0)


def _misfits(fit: FittedModel, review: Review, had_functions: bool) -> Iterator[tuple[str, Any]]:
    """Sentences, each with the equations of which it is true. Those stand in place of the dots."""
    limits, findings = thresholds.dynamics, review.findings
    unexplained = np.minimum([finding.equation.unexplained for finding in findings], 1)
    poor = unexplained > limits.poor_fit
    yield (
        f"The fit of ... is poor: the terms and the states' noise leave {unexplained.max():.0%} unexplained.",
        poor,
    )
    answered = had_functions or any(finding.rival_is_better for finding in findings)
    yield (
        "The terms of ... are probably not the true ones: fitted without a stretch of the data, they "
        f"predict it worse than the noise explains{'' if answered else '; ' + _TRY_FUNCTIONS}.",
        [finding.mispredicts for finding in findings],
    )
    shares = fit.noise / fit.form.scaling.scale[: len(findings)]
    if not answered:
        # On exact data a true polynomial leaves nothing, so it is not mistaken for a series.
        yield (
            f"The polynomial for ... looks like the series of another function; {_TRY_FUNCTIONS}.",
            [
                each.series_length >= limits.series_terms and each.equation.residual > limits.solver_error
                for each in findings
            ],
        )
    yield "The changes behind ... look mostly like noise.", shares > limits.mostly_noise
    yield (
        "The samples are too far apart to follow ... closely.",
        [finding.coarseness > limits.coarse_sampling for finding in findings],
    )


def _limits(fit: FittedModel, review: Review, max_degree: int) -> Iterator[tuple[str, Any]]:
    if review.expressions is not None:
        return
    if fit.beyond:
        higher = [equation.degree > max_degree for equation in fit.beyond.equations]
        yield f"max_degree = {max_degree} limits ...: terms of degree {fit.beyond.degree} fit better.", higher
    if max_degree > 1 and len(fit.form.scaling.scale) > MAX_PRICED_VARIABLES:
        sentence = f"With over {MAX_PRICED_VARIABLES} variables, only linear terms were tried for ...."
        yield (
            sentence,
            [equation.residual > thresholds.dynamics.solver_error for equation in fit.stage.equations],
        )
    full = [len(equation.estimate.terms) >= MOST_TERMS for equation in fit.stage.equations]
    yield f"The limit of {MOST_TERMS} terms in an equation cut ... short.", full


def _vagueness(review: Review) -> Iterator[tuple[str, Any]]:
    if review.expressions is not None:
        yield (
            "The expression for ... has so many constants that it may only approximate the true one.",
            list(map(is_flexible, review.expressions)),
        )
    unsure = [not finding.equation.is_decisive and finding.rival is None for finding in review.findings]
    yield f"{_UNSETTLED} ...: others fit about as well.", unsure
    share, estimates = (
        thresholds.dynamics.uncertain_coefficient,
        [each.equation.estimate for each in review.findings],
    )
    vague = [np.any(each.standard_errors > share * np.abs(each.coefficients)) for each in estimates]
    yield f"A coefficient of ... is uncertain by more than {share:.0%}; see standard_errors.", vague
