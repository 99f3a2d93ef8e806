"""Reasons to doubt a short law that explains more than it costs, or to reject it after all."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.evidence import Evidence
from polyideal._relations.short.fit import Fit
from polyideal._relations.short.monomials import exponents_of

_PATTERN = "its residuals show a pattern, so it may only approximate the true law; see them with plot()"


def doubts_about(evidence: Evidence, *, computed: bool, is_round: bool) -> list[str] | None:
    """The doubts, each with what the user can do about it. None if the law is not worth stating.

    The residuals of a computed column are its rounding, so only its exceptions can raise a doubt, unless
    fitted numbers bent a wrong form until it stayed within that rounding.
    """
    if _is_coincidence(evidence) or _rests_on_copies(evidence.fit):
        return None
    fit, doubts = evidence.fit, list(_about_exceptions(evidence))
    if fit.errors.is_noisy and fit.degree > 1 and len(fit.columns) > 2 and evidence.rivalled_by_sum:
        doubts.append(
            "a plain sum of its columns fits as well; rows from a wider range would tell them apart"
        )
    elif not (is_round and fit.errors.is_noisy) and _may_approximate(evidence):
        doubts.append(
            "a power series fits as well, so it may only approximate the true law; try find_formula"
        )
    if computed:
        return doubts + [_PATTERN] * _is_bent(evidence, is_round)
    doubts += _about_residuals(evidence, is_round)
    if _is_regression(evidence, is_round, len(doubts)):
        return None
    # The order of the rows may raise a doubt, but it never decides whether a law is stated.
    if evidence.drift > thresholds.laws.max_explained:
        doubts.append(
            "its errors drift from row to row, so they are not independent; check it on a later period"
        )
    return doubts


def _may_approximate(evidence: Evidence) -> bool:
    """Whether it is a curved sum with numbers chosen to fit, and a series with a few more fits as well."""
    fit = evidence.fit
    if fit.degree == 1 or len(fit.terms) == 2 or fit.errors.kind == "exact" or fit.has_plain_numbers:
        return False
    return evidence.rivalled_by_series(len(fit.terms) - 1 + thresholds.laws.spare_series_terms)


def _is_coincidence(evidence: Evidence) -> bool:
    """Whether it describes just one kind of row, as when a count often reaches its bound."""
    limits = thresholds.laws
    is_one_sided = evidence.one_sidedness > limits.max_one_sidedness
    return evidence.share < limits.computed_share and (
        is_one_sided or evidence.thickness > limits.wide_thickness
    )


def _rests_on_copies(fit: Fit) -> bool:
    """Whether two of its columns are mostly equal, and it fails on most of the rows where they differ.

    A firm of one branch has the staff and the sales of that branch, and many formulas then hold among these.
    """
    X, pairs = fit.design.X, combinations(range(len(fit.columns)), 2)
    differing = (fit.holds[X[:, first] != X[:, second]] for first, second in pairs)
    return len(fit.columns) > 2 and any(
        len(holds) >= thresholds.laws.min_rows and len(holds) < len(X) / 2 and holds.mean() < 0.5
        for holds in differing
    )


def _is_regression(evidence: Evidence, is_round: bool, doubts: int) -> bool:
    """Whether a noisy law is only a good fit, of which a wide table has many.

    The more freedom its form had, the fewer doubts it may have.
    """
    fit, limits = evidence.fit, thresholds.laws
    if evidence.jump < limits.min_jump or evidence.outside_influence[1] > limits.max_explained:
        return True
    if evidence.has_pattern and evidence.misfit > limits.max_explained:
        return not (is_round and evidence.thickness < limits.fine_thickness / 3)
    # Many combinations of near copies, such as one figure in several years, come close to zero.
    if _has_near_copies(evidence) and (doubts > 1 or not is_round or evidence.share < limits.clear_share):
        return True
    if is_flexible(fit) and not is_round and (len(fit.terms) > 8 or _is_short_of_rows(evidence)):
        return True
    if not doubts:
        return False
    if len(fit.terms) == 2 or (len(fit.columns) == 2 and fit.degree == 1):
        is_simple_product = len(fit.columns) > 2 and fit.degree <= 3 and doubts == 1
        return fit.degree > 4 or evidence.thickness > (
            limits.wide_thickness if is_simple_product else limits.narrow_thickness
        )
    if is_round:
        return doubts > 2
    if fit.degree > 1 and (evidence.jump < limits.clear_jump or evidence.has_pattern):
        return True
    return doubts > 1 or evidence.thickness > limits.wide_thickness


def _about_exceptions(evidence: Evidence) -> Iterator[str]:
    fit, limits = evidence.fit, thresholds.laws
    if evidence.share >= limits.clear_share or np.count_nonzero(~fit.holds) < limits.min_rows:
        return
    if evidence.one_sidedness > limits.max_one_sidedness:
        yield "the rows that break it lie on one side, so a term may be missing; list them with check()"
    elif evidence.share < 1.1 * limits.min_share or _is_near_copy(fit):
        yield "it fails on many rows, so it may describe only a part of the table; list them with check()"


def _about_residuals(evidence: Evidence, is_round: bool) -> Iterator[str]:
    fit, limits, count = evidence.fit, thresholds.laws, evidence.distinct_count
    # A very thin law needs fewer rows, since a misfit would have no room to hide in. But many fitted
    # numbers follow any smooth function that closely over a small range.
    is_series = not is_round and len(fit.columns) > 2 and len(fit.free) > 3
    needed = 3 if evidence.thickness < limits.fine_thickness / 3 and not is_series else limits.rows_per_term
    if count < needed * len(fit.terms):
        yield f"{count} distinct rows are too few to tell a law from a trend; more rows would settle it"

    if is_flexible(fit) and not is_round:
        yield "so many fitted terms could approximate many a function; check it on rows beyond this range"

    column, influence = evidence.outside_influence
    if evidence.has_pattern or _is_bent(evidence, is_round):
        yield _PATTERN
    elif influence > limits.doubtful_influence:
        yield f"its residuals go with {fit.design.sample.names[column]}, so a term may be missing"
    elif evidence.skew > limits.doubtful_skew + 10 / np.sqrt(count):
        yield "its larger misses lie on one side, so a term may be missing; see them with plot()"

    has_tails = np.isfinite(fit.errors.degrees_of_freedom)
    is_mixed = evidence.share < limits.clear_share and not is_round
    widest = limits.wide_thickness if is_round else limits.narrow_thickness
    if evidence.thickness > widest or evidence.jump < limits.clear_jump:
        yield "its scatter is so wide that it may be only a strong correlation; check it on new rows"
    elif _has_near_copies(evidence):
        yield "its columns are near copies of each other, and some combination of those always comes close"
    elif has_tails and (
        _is_near_copy(fit) or is_mixed or (not is_round and (len(fit.terms) > 2 or len(fit.columns) == 2))
    ):
        yield "it misses some rows by far, as a strong correlation does; check it on new rows"


def is_flexible(fit: Fit) -> bool:
    """Whether its columns recur in many terms, as in a series. A quadric is a shape of its own."""
    if fit.degree <= 2 or len(fit.terms) <= 3:
        return False
    exponents = exponents_of(fit.terms, fit.columns)
    has_two_powers = any(len(set(powers) - {0}) > 1 for powers in exponents.T.tolist())
    return has_two_powers or int(np.count_nonzero(exponents)) > 1.5 * len(fit.columns) + len(fit.terms) / 2


def _is_short_of_rows(evidence: Evidence) -> bool:
    return evidence.distinct_count < thresholds.laws.rows_per_flexible_term * len(evidence.fit.terms)


def _has_near_copies(evidence: Evidence) -> bool:
    return len(evidence.fit.columns) > 2 and evidence.collinearity > thresholds.laws.max_collinearity


def _is_bent(evidence: Evidence, is_round: bool) -> bool:
    """Whether it has fitted numbers, and its residuals follow a smooth curve."""
    is_fitted = not is_round and evidence.fit.errors.kind != "exact"
    return is_fitted and evidence.curvature > thresholds.laws.doubtful_curvature


def _is_near_copy(fit: Fit) -> bool:
    """Whether it says that two columns are about equal, as are two years' figures of the same thing."""
    sizes = np.abs(fit.coefficients * fit.term_units)[[bool(term) for term in fit.terms]]
    return fit.degree == 1 and len(sizes) == 2 and sizes.max() < 1.1 * sizes.min()
