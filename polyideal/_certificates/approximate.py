"""Vanishing and maximality of an approximate ideal, recomputed from the points."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from polyideal._algebra.scaling import ROUNDING, Scaling
from polyideal._algebra.terms import Term
from polyideal._certificates.floating import Level, Margin, check_generators, check_terms, check_terms_by_gram
from polyideal._certificates.measure import Measurement, factor, measure, squared_gradient_norms
from polyideal._certificates.outcome import FAILED, PASSED, UNDECIDED, WORST_FIRST, Outcome
from polyideal._data.distinct import distinct_points
from polyideal._data.points import Points
from polyideal._oracles.interpolation import INTERPOLATION
from polyideal._oracles.problem import on_surface
from polyideal._oracles.validation import Rules
from polyideal._terms.polynomials import Polynomials

_AGREEMENT = 1e-4  # the relative difference that is allowed between a stored figure and a measured one


def check_on_points(
    points: Points,
    polynomials: Polynomials,
    leading: Sequence[Term],
    inside: Sequence[Term],
    rules: Rules,
    level: Level,
    exact: bool,
) -> tuple[Outcome, Outcome, Measurement]:
    """Check vanishing and maximality, and return what was measured too. `inside` is O in ascending order."""
    if exact:
        from polyideal._certificates import intervals

        intervals.check_size(points.summary.rows, len(polynomials.exponents), len(inside))
    measured = measure(points, polynomials, inside)
    rmse, sizes = measured.rmse, measured.sizes
    weights = None if rules.normalization == "monic" else np.ones(len(inside))
    if rules.normalization == "gradient":
        norms, weights = map(np.sqrt, squared_gradient_norms(polynomials, inside, measured.gram.diagonal()))
        with np.errstate(divide="ignore", invalid="ignore"):
            rmse, sizes = rmse / norms, sizes / norms
    if not level.psi:
        sizes = _sizes_in_ball(sizes, polynomials, leading, inside, measured.gram, rules.radius)
    generators = check_generators(rmse, sizes, level)
    interpolates = rules.name == INTERPOLATION
    terms = {} if interpolates else check_terms_by_gram(measured.gram, weights, rules, level)
    if terms is None:
        terms = check_terms(factor(points, polynomials.scaling, inside), weights, rules, level)
    if exact:
        X = points.take(np.arange(points.summary.rows))
        generators, terms = intervals.prove(X, polynomials, inside, rules, generators, terms)
    vanishing = _vanishing(generators, polynomials, leading, level.psi)
    if interpolates:
        return vanishing, _independence(points, polynomials.scaling, inside), measured
    return vanishing, _maximality(terms, inside, level.psi), measured


def _independence(points: Points, scaling: Scaling, inside: Sequence[Term]) -> Outcome:
    """Maximality where floats cannot resolve it: O is independent on the points, taken as exact numbers."""
    from polyideal._algebra.exact.points import RationalPoints
    from polyideal._certificates.rational import check_independence

    exact = np.frompyfunc(Fraction, 1, 1)
    scaled = (exact(distinct_points(points, len(inside) ** 2)) - exact(scaling.shift)) / exact(scaling.scale)
    return check_independence(RationalPoints.of(scaled), inside)


def check_stored_figures(
    points: Points,
    measured: Measurement,
    leading: Sequence[Term],
    rows: int,
    box: np.ndarray,
    rmse: np.ndarray,
) -> Outcome:
    """Check the number of points, their box and each rmse, on which the generalization bound rests."""
    count, low, high, _ = points.summary
    cause = "; the ideal was edited, or fitted on other points"
    if count != rows:
        return Outcome(FAILED, None, f"the ideal states {rows:,} points, but there are {count:,}{cause}")
    slack = _AGREEMENT * (high / 2 - low / 2)
    if (low + slack < box[0]).any() or (high - slack > box[1]).any():
        return Outcome(FAILED, None, f"some points lie outside the box that the ideal states{cause}")
    wrong = np.abs(rmse - measured.rmse) > _AGREEMENT * measured.rmse + ROUNDING * measured.sizes
    if wrong.any():
        index = int(wrong.argmax())
        figures = f"is stated as {rmse[index]:.4g}, but is {measured.rmse[index]:.4g}"
        return Outcome(FAILED, None, f"the rmse of the generator of {{}} {figures}{cause}", (leading[index],))
    return Outcome(PASSED, None, "the number of points, their box and each rmse are as the ideal states")


def _sizes_in_ball(
    sizes: np.ndarray,
    polynomials: Polynomials,
    leading: Sequence[Term],
    inside: Sequence[Term],
    gram: np.ndarray,
    radius: float,
) -> np.ndarray:
    """Give each generator on the ball's surface the size of the largest vertex, as `Problem.size` does."""
    sizes, norms = sizes.copy(), dict(zip(inside, np.sqrt(gram.diagonal()), strict=True))
    for index, lead in enumerate(leading):
        tail = {term: value for term, value in polynomials.scaled(index).items() if term != lead}
        if on_surface(np.array(list(tail.values())), radius):
            sizes[index] += radius * max(norms.values(), default=0.0)
            sizes[index] -= sum(abs(value) * norms.get(term, 0.0) for term, value in tail.items())
    return sizes


def _vanishing(
    margins: list[Margin], polynomials: Polynomials, leading: Sequence[Term], psi: float
) -> Outcome:
    if not margins:
        return Outcome(PASSED, None, "there are no generators")
    # The outcome names the generator with the worst status, and among those the one with the least room.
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
    return WORST_FIRST.index(margin.status)


def _limit(margin: Margin, psi: float) -> str:
    return f"psi = {psi:g}" if psi else f"zero to rounding ({margin.threshold:.1e})"
