"""Vanishing and maximality of an approximate ideal, recomputed from the points."""

from collections.abc import Sequence

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._certificates.floating import Level, Margin, check_generators, check_terms, check_terms_by_gram
from polyideal._certificates.measure import factor, measure
from polyideal._certificates.outcome import FAILED, PASSED, UNDECIDED, Outcome
from polyideal._data.points import Points
from polyideal._oracles.validation import Rules
from polyideal._terms.polynomials import Polynomials


def check_on_points(
    points: Points,
    polynomials: Polynomials,
    leading: Sequence[Term],
    inside: Sequence[Term],
    rules: Rules,
    level: Level,
    exact: bool,
) -> tuple[Outcome, Outcome]:
    """Check vanishing and maximality on the points. `inside` is O in ascending order."""
    if exact:
        from polyideal._certificates import intervals

        intervals.check_size(points.summary.rows, len(polynomials.exponents), len(inside))
    measured = measure(points, polynomials, inside)
    generators, terms = check_generators(measured, level), check_terms_by_gram(measured.gram, rules, level)
    if terms is None:
        terms = check_terms(factor(points, polynomials.scaling, inside), rules, level)
    if exact:
        X = points.take(np.arange(points.summary.rows))
        generators, terms = intervals.prove(X, polynomials, inside, rules, generators, terms)
    return _vanishing(generators, polynomials, leading, level.psi), _maximality(terms, inside, level.psi)


def _vanishing(
    margins: list[Margin], polynomials: Polynomials, leading: Sequence[Term], psi: float
) -> Outcome:
    if not margins:
        return Outcome(PASSED, None, "there are no generators")
    index = min(
        range(len(margins)), key=lambda i: (_rank(margins[i]), margins[i].threshold - margins[i].value)
    )
    status, rmse, threshold, _ = margin = margins[index]
    limit = _limit(margin, psi)
    message = {
        PASSED: f"the closest generator, of {{}}, has rmse {rmse:.4g}, at most {limit}",
        UNDECIDED: f"the generator of {{}} has rmse {rmse:.4g}, too close to {limit} to tell",
        FAILED: f"the generator of {{}} has rmse {rmse:.4g}, above {limit}",
    }[status]
    return Outcome(status, threshold - rmse, message, (leading[index],), polynomials.scaled(index))


def _maximality(margins: dict[int, Margin], inside: Sequence[Term], psi: float) -> Outcome:
    if not margins:
        return Outcome(PASSED, None, "O holds no term but 1")

    def severity(j: int) -> tuple[int, float]:
        """A sort key that puts the first term that did not pass, or else the closest one, first."""
        margin = margins[j]
        return _rank(margin), margin.value - margin.threshold if margin.status == PASSED else j

    place = min(margins, key=severity)
    status, value, threshold, coefficients = margin = margins[place]
    limit = _limit(margin, psi)
    message = {
        PASSED: f"the closest term of O, {{}}, leads nothing with rmse below {value:.4g}, above {limit}",
        UNDECIDED: f"{{}} is in O with a bound of {value:.4g}, too close to {limit} to tell",
        FAILED: f"{{}} is in O but leads a polynomial with rmse {value:.4g}, at most {limit}",
    }[status]
    witness = None if coefficients is None else dict(zip(inside, coefficients.tolist(), strict=False))
    return Outcome(status, float(value - threshold), message, (inside[place],), witness)


def _rank(margin: Margin) -> int:
    return (FAILED, UNDECIDED, PASSED).index(margin.status)


def _limit(margin: Margin, psi: float) -> str:
    return f"psi = {psi:g}" if psi else f"zero to rounding ({margin.threshold:.1e})"
