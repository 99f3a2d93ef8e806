"""Decide whether a proposal is a law, and with which doubts."""

from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from polyideal._evidence.errors import ErrorModel
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.coarse_rounding import with_coarser_rounding
from polyideal._relations.short.derived_column import derived_column, with_own_rounding
from polyideal._relations.short.doubts import doubts_about, is_flexible
from polyideal._relations.short.evidence import Evidence
from polyideal._relations.short.first_fit import first_fit
from polyideal._relations.short.fit import Fit, TermValues
from polyideal._relations.short.monomials import exponents_of
from polyideal._relations.short.proposals import Proposal
from polyideal._relations.short.residuals import rounding_model
from polyideal._relations.short.sample import Sample
from polyideal._relations.short.simplify import completed, pruned, with_least_errors, with_round_numbers


@dataclass(frozen=True, eq=False)
class ShortLaw:
    fit: Fit
    solved_for: int | None  # the position of a column, if it can be solved for one
    computed: bool  # whether one column was evidently computed from the others
    is_round: bool  # whether its coefficients are round numbers
    thickness: float
    doubts: tuple[str, ...]


def simplest_fit(sample: Sample, proposal: Proposal) -> Fit | None:
    """Fit a proposal robustly and drop its needless terms. None if it is nowhere near a law."""
    design = TermValues.of(sample, proposal.terms, thresholds.laws.screen_rows)
    close = proposal.close[design.rows]
    if len(proposal.terms) > 2 * thresholds.laws.max_found_terms:
        return None  # only to save time, since pruning would not make it short enough
    if len(design.columns) < 2 or np.count_nonzero(close) < len(design.terms) + 2:
        return None
    fit = pruned(first_fit(design, close), thresholds.laws.screen_rows)
    if (
        fit
        and len(fit.terms) == 2
        and (root := np.gcd.reduce(exponents_of(fit.terms, fit.columns), axis=None)) > 1
    ):
        # x^2 = y^2 is x = y, unless the signs differ from row to row.
        terms = tuple(term[::root] for term in fit.terms)
        return simplest_fit(sample, Proposal(terms, proposal.close))
    return fit


def accepted_law(fit: Fit) -> ShortLaw | None:
    """The law that a simplest fit stands for, or None if it is no law."""
    limits = thresholds.laws
    if fit.holds.sum() < limits.min_rows or len(fit.terms) > limits.max_found_terms:
        return None
    if Evidence(fit).thickness > limits.max_thickness and rounding_model(fit.residuals)[1] == 0:
        return None  # only to save time, since `_says_enough` would reject it
    design = TermValues.of(fit.design.sample, fit.terms)
    if len(design.rows) > len(fit.design.rows):
        fit = fit.on(design, fit.coefficients).converged()
    if not fit.holds.all():
        fit = completed(fit)
    # On more rows, or with other rows taken as strays, a term may have become needless.
    if not (shorter := pruned(fit)) or len(shorter.terms) > limits.max_found_terms:
        return None
    fit = shorter
    solved_for = derived_column(with_least_errors(fit))
    fit, is_round = _final_form(fit, solved_for)
    if fit.holds.sum() < limits.min_rows or not _fits_known_noise(fit):
        return None
    solved_for = derived_column(fit)
    fit = with_coarser_rounding(with_own_rounding(fit, solved_for), solved_for)
    evidence = Evidence(fit)
    if not _says_enough(evidence, is_round):
        return None
    computed = _is_computed(evidence, solved_for, is_round)
    doubts = doubts_about(evidence, computed=computed, is_round=is_round)
    if doubts is None or (solved_for is None and _is_unclear_shape(evidence, doubts)):
        return None
    if fit.design.sample.noise is not None and fit.errors.is_noisy:
        fit = replace(fit, errors=_known_errors(fit))
    return ShortLaw(fit, solved_for, computed, is_round, evidence.thickness, tuple(doubts))


def with_all_rows(law: ShortLaw, rows: np.ndarray) -> ShortLaw:
    """Refit the coefficients that are not round on the rows of which the search saw a sample."""
    fit, sample = law.fit, law.fit.design.sample
    if not len(fit.free) or len(fit.design.rows) < thresholds.laws.tested_rows:
        return law
    complete = np.flatnonzero(~np.isnan(rows[:, fit.columns]).any(axis=1))
    design = TermValues(sample.with_rows(rows), fit.terms, complete)
    return replace(law, fit=replace(fit, design=design).stepped().stepped())


def _final_form(fit: Fit, solved_for: int | None) -> tuple[Fit, bool]:
    """The fit with its least errors, and whether its coefficients are round numbers.

    They are fixed at those where the rows support that. Under Gaussian noise they stay estimates.
    """
    pivots = sorted(
        (place for place, term in enumerate(fit.terms) if term),
        key=lambda place: solved_for not in fit.terms[place],
    )
    plain = best = with_least_errors(fit.about(pivots[0]))
    is_round = False
    # Which numbers look round depends on the term that has the coefficient 1.
    for pivot in pivots[:3]:
        rounded = with_least_errors(with_round_numbers(fit.about(pivot)))
        slopes = [value for term, value in zip(fit.terms, rounded.exact, strict=True) if term]
        all_round = None not in slopes and (None not in rounded.exact or fit.degree == 1)
        # The coefficients of a series make up for each other, so that some short decimals always fit.
        if is_flexible(fit) and rounded.errors.kind != "exact":
            all_round = all_round and all(map(_is_small, slopes))
        if (all_round or pivot == pivots[0]) and _fits_as_well(rounded, plain):
            if all_round:
                return rounded, True
            best = plain if rounded.errors.is_noisy else rounded
        is_round |= all_round and plain.errors.is_noisy and (pivot == pivots[0] or len(slopes) > 2)
    return best, is_round and best is plain


def _fits_as_well(rounded: Fit, plain: Fit) -> bool:
    limits = thresholds.laws
    if not rounded.errors.is_noisy:
        # Only plain numbers may call on the rounding of more columns than the fitted ones need.
        errors = rounded.errors if rounded.has_plain_numbers else plain.errors
        holding = rounded.residuals.within(errors).sum()
        return plain.errors.is_noisy or holding >= limits.rounding_share * plain.holds.sum()
    # Heavy tails show errors of several kinds, under which the standard errors say too little.
    if not plain.errors.is_noisy or np.isinf(plain.errors.degrees_of_freedom):
        return False
    squares = [np.minimum(each.scores**2, 9).sum() for each in (rounded, plain)]
    return bool(squares[0] < (1 + limits.term_gain) * squares[1])


def _known_errors(fit: Fit) -> ErrorModel:
    noise = fit.design.sample.noise
    return replace(
        ErrorModel.exact(len(fit.columns)),
        additive=np.zeros(len(fit.columns)) if noise is None else noise[fit.columns],
    )


def _fits_known_noise(fit: Fit) -> bool:
    """Whether the rows are at most about twice as far from the law as the noise that the user gave."""
    if fit.design.sample.noise is None or fit.errors.kind == "exact":
        return True
    deviations = fit.residuals.deviations(_known_errors(fit))
    return bool(np.median(np.abs(fit.residuals.values / deviations)[fit.holds]) <= 1.5)


def _is_unclear_shape(evidence: Evidence, doubts: list[str]) -> bool:
    """Whether a law that is solved for no column is better left to the search by degree.

    One that is exact on a part of the rows is mostly a product, of which one factor vanishes on those.
    """
    is_partial = not evidence.fit.errors.is_noisy and evidence.share < thresholds.laws.clear_share
    return bool(doubts) or is_partial


def _is_computed(evidence: Evidence, solved_for: int | None, is_round: bool) -> bool:
    """Whether the residuals are so small, or so like rounding, that no measurement would give them."""
    fit, limits = evidence.fit, thresholds.laws
    is_plain = len(fit.terms) <= len(fit.columns) + 1 and not is_flexible(fit)
    if (
        evidence.fineness < limits.computed_fineness ** (1 if is_round or is_plain else 2)
        or fit.errors.kind == "exact"
    ):
        return True
    rounding, share = rounding_model(fit.residuals)
    if share < limits.computed_share:
        return False
    # Whole numbers may be rounded, or may be counts, whose "rounding" would excuse a rough law.
    uses_counts = any(
        step >= 1 and column != solved_for for column, step in zip(fit.columns, rounding.steps, strict=True)
    )
    # Among near copies, such as one figure in several years, some combination always lies within rounding.
    if (
        len(fit.columns) > 2
        and evidence.collinearity > limits.max_collinearity
        and (fit.errors.is_noisy or not is_round)
    ):
        return False
    # A wrong form can stay within the rounding of several columns, but then close rows miss it alike.
    if fit.degree > 1 and not fit.has_plain_numbers and evidence.has_pattern:
        return False
    if is_round and (fit.degree <= 2 or fit.has_plain_numbers):
        widest = limits.fine_thickness if fit.errors.is_noisy else limits.narrow_thickness
        return not uses_counts or evidence.thickness < widest
    return (
        is_plain
        and not fit.errors.is_noisy
        and not uses_counts
        and evidence.thickness < limits.fine_thickness
        and evidence.jump > limits.clear_jump
    )


def _says_enough(evidence: Evidence, is_round: bool) -> bool:
    """Whether the law explains more than it costs to write down."""
    fit, limits = evidence.fit, thresholds.laws
    is_exact, thickness = fit.errors.kind == "exact", evidence.thickness
    if evidence.share < limits.min_share:
        return False
    small = (
        is_exact
        and (fit.degree == 1 or (len(fit.terms) == 2 and evidence.distinct_count > 3))
        and all(
            _is_small(value)
            for term, value in zip(fit.terms, fit.exact or [None] * len(fit.terms), strict=True)
            if term
        )
    )
    if small:
        # Such a law fits nothing, so every row is a test of it, even one that repeats a setting.
        design = fit.design
        all_rows = design.sample.complete_rows(design.columns)[: 4 * limits.tested_rows]
        evidence = Evidence(replace(fit, design=TermValues(design.sample, fit.terms, all_rows)))
        counts = np.ones(len(all_rows))
    elif fit.rounds_one_column and not len(fit.free):
        # The rounding of one column has a sharp edge, which even rows close to each other put to the test.
        counts = 1 / np.sqrt(evidence.repeats)
    else:
        counts = 1 / evidence.repeats
        settings = counts @ fit.holds
        counts = counts * max(1 - (len(fit.terms) - 1) / settings, 0) + 1e-300
    if thickness > limits.max_thickness:
        # Columns of few values often agree by chance, so a law among them must leave no room for that.
        is_rounded = not fit.errors.is_noisy and is_round and thickness < _widest_rounding(fit)
        if evidence.share < limits.coarse_share or not (is_exact or is_rounded):
            return False
    information = evidence.information(counts)
    naming = np.log(fit.design.sample.width)
    cost = limits.base_cost + sum(len(term) * (naming + 0.5) + 1 for term in fit.terms)
    return bool(information.max() > cost and information.min() > naming + 3)


def _widest_rounding(fit: Fit) -> float:
    """The largest thickness of a law with round numbers. The rounding of one column alone is a sharp test."""
    return thresholds.laws.max_thickness * (4 if fit.rounds_one_column else 2)


def _is_small(value: Fraction | None) -> bool:
    return (
        value is not None and abs(value.numerator) * value.denominator <= thresholds.laws.largest_plain_number
    )
