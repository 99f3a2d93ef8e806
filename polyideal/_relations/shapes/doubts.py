"""Reasons to doubt relations that passed their tests."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from polyideal._evidence.dependence import drift, serial_correlation
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.candidates import Candidate, is_expected, needs_gap
from polyideal._relations.shapes.generators import Doubt, GeneratorSearch
from polyideal._relations.shapes.grading import Grade
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._results.fitted import FittedPolynomial

_FEW_POINTS = "there are too few points to tell noise from misfit"
_UNTESTED = "the next degree has too many terms to test the residuals against it; try fewer columns"
_PATTERN = "the residuals show a pattern, so there is a systematic error or the law is only approximate"
_WIDE = "the scatter is so wide that it may be the cloud's own shape; give noise= if you know it"
_TREND = "other combinations of the columns are almost as constant, so this may be a correlation"
_ONE_MORE = "one more relation comes almost as close"
_DRIFT = "the errors of successive rows are not independent, so this may be a drift and not a law"
_APPROXIMATION = "other polynomials come close too, so this may only approximate the curve or surface"
MILD = {_APPROXIMATION, _PATTERN, _WIDE}  # these do not question that the points lie near a curve or surface


def doubts_about(
    new: list[Candidate], grades: dict[Candidate, Grade], found: GeneratorSearch
) -> Iterator[Doubt]:
    """The doubts about the `new` relations of the latest degree. `grades` covers all its candidates."""
    before, distances = found.relations[: -len(new)], np.r_[found.spectra[-1], np.inf]
    gap = distances[len(new)] / max(distances[len(new) - 1], found.sample.rounding)
    limits = thresholds.shapes
    known_level = max((relation.distance for relation in before), default=0.0)
    for relation in new:
        if _has_few_points(relation):
            yield Doubt(_FEW_POINTS, [relation], before)
        if relation.distance <= limits.computed_distance:
            continue
        expected = is_expected(relation.distance, gap, known_level)
        if relation.pattern is None and not expected and gap < limits.systematic_isolation:
            yield Doubt(_UNTESTED, [relation], before)
        if not expected and needs_gap(found.sample, relation.degree) and gap < limits.clear_gap_many_columns:
            yield Doubt(_TREND, [relation], before)
        if grades[relation] is not Grade.CLEAN:
            yield Doubt(_PATTERN, [relation], before)
        if relation.band > limits.thin_band * (2 / 3 if relation.degree == 1 else 1):
            yield Doubt(_WIDE, [relation], before)
    distance, band = (limits.clear_gap * max(getattr(r, size) for r in new) for size in ("distance", "band"))
    if rivals := [c for c in grades if c not in new and c.distance < distance and c.band < band]:
        about = [relation for relation in new if limits.clear_gap * relation.distance > rivals[0].distance]
        yield Doubt(_ONE_MORE, about, [*before, *new, rivals[0]])


def _has_few_points(relation: Candidate) -> bool:
    """The wider the band, the more points it takes. An exact relation needs only a few to spare."""
    limits = thresholds.shapes
    if relation.exact:
        return relation.freedom < 3
    if relation.freedom < (limits.settings_per_term - 1) * len(relation.polynomial):
        return True
    return relation.freedom < limits.min_freedom * (1 if relation.band < limits.thin_band / 2 else 5)


def drift_of(relation: Candidate, sample: ShapeSample) -> float:
    """The serial correlation of the relation's residuals, or 0 if there is none that matters."""
    if relation.distance <= thresholds.shapes.computed_distance:
        return 0.0
    residuals, points = sample.design(relation.degree).values @ relation.polynomial, sample.points
    order = np.argsort(sample.rows)
    correlation = drift(residuals[order], points[order])
    # Walks that rise steadily show their order in every column, however the rows are sorted. But so do
    # repeated settings and rounded values, whose errors do not drift.
    distinct = min(sample.settings, *(len(np.unique(column)) for column in points.T))
    if relation.degree == 1 and distinct > thresholds.shapes.continuous_share * sample.count:
        return max(correlation, *(serial_correlation(residuals[np.argsort(column)]) for column in points.T))
    return correlation


def doubt_about_pattern(relation: Candidate) -> Doubt:
    return Doubt(_PATTERN, [relation], [])


def doubts_about_law(law: FittedPolynomial, relation: Candidate, found: GeneratorSearch) -> Iterator[Doubt]:
    """The doubts that arise once a relation has been written as a short law."""
    if drift_of(relation, found.sample):
        yield Doubt(_DRIFT, [relation])
    if may_approximate(law, relation, found) and not _is_clear_and_short(law, relation, found):
        lower = [r for r in found.relations if r.degree < relation.degree]
        yield Doubt(
            _APPROXIMATION, [relation], lower + [r for r in found.missed if r.degree < relation.degree][-1:]
        )


def reasons_to_doubt(law: FittedPolynomial, relation: Candidate, doubts: list[Doubt]) -> tuple[str, ...]:
    """Coefficients that are all simple fractions confirm a law whose residuals could not be tested."""
    reasons = [doubt.reason for doubt in doubts if relation in doubt.about]
    if reasons == [_UNTESTED] and None not in law.rationalized().rationals:
        return ()
    return tuple(reasons)


def may_approximate(law: FittedPolynomial, relation: Candidate, found: GeneratorSearch) -> bool:
    """Whether a curve or surface that is not algebraic could have given this law.

    No test of the residuals can exclude that. What speaks for a law is that its coefficients are simple, or
    that all other polynomials of about its degree are far from the points, as they are from a whole ellipse.
    """
    limits, degree = thresholds.shapes, relation.degree
    if degree == 1 or (degree == 2 and len(law.positions) >= limits.many_columns) or _is_simple(law):
        return False
    others = min(_closest_other(found, each) for each in range(degree - 1, degree + 2))
    distance = max(relation.distance, found.sample.rounding)
    return bool(others < min(limits.far_distance, distance ** (1 / limits.approximation_order)))


def _is_clear_and_short(law: FittedPolynomial, relation: Candidate, found: GeneratorSearch) -> bool:
    """Whether it is no longer than y = a*x^2 + b*x + c, and far closer than all of lower degree."""
    limits = thresholds.shapes
    is_graph = relation.degree == 2 and 1 in np.max(law.terms, axis=0)
    is_short = len(law.terms) <= limits.simple_terms + is_graph and found.sample.chosen.all()
    return bool(
        is_short and _closest_other(found, relation.degree - 1) > limits.clear_bend * relation.distance
    )


def _closest_other(found: GeneratorSearch, degree: int) -> float:
    """The distance of the closest polynomial of `degree` that is no relation."""
    if degree > len(found.spectra):
        return np.inf
    return float(found.spectra[degree - 1][np.sum(found.degrees == degree) :].min(initial=np.inf))


def _is_simple(law: FittedPolynomial) -> bool:
    """Whether it has simple fractions for nearly all its coefficients, or for those of the top degree.

    The top degree counts by itself because moving the origin leaves it unchanged.
    """
    degree, rationals = sum(law.terms[-1]), law.rationalized().rationals
    top = [value for term, value in zip(law.terms, rationals, strict=True) if sum(term) == degree]
    if degree == len(law.positions) == 2 and len(law.terms) > thresholds.shapes.simple_terms:
        # A conic fits nearly any arc, and so loosely that some coefficients are near fractions by chance.
        is_circle = top == [1, 1] and [max(term) for term in law.terms[-2:]] == [2, 2]
        return is_circle or None not in rationals
    is_telling = degree == 2 or len(top) > 2  # one ratio among many coefficients may be simple by chance
    return (
        rationals.count(None) <= 1 or _mostly_fractions(rationals) or (is_telling and _mostly_fractions(top))
    )


def _mostly_fractions(rationals: Sequence[Fraction | None]) -> bool:
    """Whether the fractions outnumber the other coefficients, not counting the leading one."""
    return len(rationals) - 2 >= 2 * rationals.count(None)
