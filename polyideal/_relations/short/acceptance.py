"""Bring a proposal into its simplest form, and hand it to the judge."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyideal._algebra.expression_printing import format_expression
from polyideal._evidence.conventions import MIN_SAVING
from polyideal._evidence.doubts import Doubt
from polyideal._evidence.flexibility import is_elementary
from polyideal._evidence.judge import Judgement
from polyideal._evidence.likelihood import ErrorFit, allows_round_numbers, fit_errors, fit_rounding
from polyideal._evidence.prior import Prior
from polyideal._evidence.selection import Statement
from polyideal._relations.short.derived_column import likely_derived
from polyideal._relations.short.first_fit import first_fit
from polyideal._relations.short.fit import Fit, TermValues
from polyideal._relations.short.gains import column_gains
from polyideal._relations.short.limits import HOPEFUL_SCALE, MAX_TERMS, SAMPLED_ROWS, TESTED_ROWS
from polyideal._relations.short.monomials import exponents_of
from polyideal._relations.short.neighbours import neighbours
from polyideal._relations.short.proposals import Proposal
from polyideal._relations.short.sample import Sample
from polyideal._relations.short.simplify import completed, pruned, with_round_numbers
from polyideal._search.stepwise import MIN_ROWS, SCREEN_ROWS


@dataclass(frozen=True, eq=False)
class ShortLaw:
    fit: Fit
    derived: list[int]  # the columns that may have been computed from the others, the likeliest first
    price: float
    doubts: tuple[Doubt, ...]
    inflation: float  # of its standard errors
    is_partial: bool  # it fails on too many rows to be stated, but may be one of several cases

    @property
    def solved_for(self) -> int | None:
        return next(iter(self.derived), None)

    @property
    def is_final(self) -> bool:
        """Whether to seek no other form. A curve with many fitted numbers may be the series of another."""
        return not self.doubts and (self.fit.degree == 1 or len(self.fit.free) <= 2)

    @cached_property
    def statement(self) -> Statement:
        fit = self.fit
        exponents = exponents_of(fit.terms, fit.columns)
        return Statement(
            fit.columns, exponents, fit.at, fit.errors, self.price, self.doubts, bool(self.derived)
        )


def simplest_fit(sample: Sample, proposal: Proposal) -> Fit | None:
    """Fit a proposal robustly and drop its needless terms. None if it is nowhere near a law."""
    design = TermValues.of(sample, proposal.terms, SCREEN_ROWS)
    close = proposal.close[design.rows]
    if (
        len(design.columns) < 2
        or not len(design.terms) + 1 < close.sum()
        or len(design.terms) > 2 * MAX_TERMS
    ):
        return None
    fit = pruned(first_fit(design, close), SCREEN_ROWS)
    root = np.gcd.reduce(exponents_of(fit.terms, fit.columns), axis=None) if fit else 1
    if fit and len(fit.terms) == 2 and root > 1:
        # x^2 = y^2 is x = y, unless the signs differ from row to row.
        simpler = simplest_fit(sample, Proposal(tuple(term[::root] for term in fit.terms), proposal.close))
        return simpler if simpler and simpler.holds.mean() > 0.95 * fit.holds.mean() else fit
    return fit


def accepted_law(fit: Fit, naming: float = 0.0) -> ShortLaw | None:
    """The law that a simplest fit stands for, or None if the judge finds it neither a law nor a case.

    `naming` is the price of choosing its computed columns, if it has any.
    """
    if _is_hopeless(fit):
        return None
    design = TermValues.of(fit.design.sample, fit.terms)
    if len(design.rows) > len(fit.design.rows):
        fit = fit.on(design, fit.coefficients).converged()
    # On more rows, or with other rows taken as strays, a term may have become needless.
    if not (shorter := pruned(completed(fit))) or _is_hopeless(shorter):
        return None
    fit, judgement = _judged(shorter, naming)
    if not (judgement.is_law or judgement.may_be_case) or not fit.holds.any():
        return None
    (fit, judgement), *others = _with_neighbours(fit, judgement, naming)
    names = [fit.design.sample.names[column].strip("`") for column in fit.columns]
    rivals = ((f"{format_expression(own.expression, names)} ≈ 0", judgement.lag(its)) for own, its in others)
    doubts = tuple(judgement.doubts_of_law(fit.fitted_constants(), rivals))
    # The choice among laws does not depend on which of them give a column.
    price = Prior(len(judgement.errors.residuals), fit.design.sample.width).in_any_units(
        judgement.expression or fit.expression
    )
    return ShortLaw(
        fit, likely_derived(fit), price + naming, doubts, judgement.inflation, not judgement.is_law
    )


def _with_neighbours(fit: Fit, judgement: Judgement, naming: float) -> list[tuple[Fit, Judgement]]:
    """Go on to neighbouring forms while the judge prefers them. The best comes first, and then its rivals."""
    judged, expanded = {frozenset(fit.terms): (fit, judgement)}, None
    while True:
        best, *others = sorted(judged.values(), key=lambda each: each[1].rank)
        if best is expanded or not best[1].needs_rivals:
            return [best, *(each for each in others if set(each[0].terms) != set(best[0].terms))]
        expanded = best
        for other in neighbours(best[0]):
            if frozenset(other.terms) not in judged:
                judged[frozenset(other.terms)] = _judged(other, naming)


def with_all_rows(law: ShortLaw, rows: np.ndarray) -> ShortLaw:
    """Refit the coefficients that are not round on the rows of which the search saw a sample.

    Its rounding is read again too, since a sample holds too few of the rows that were rounded more coarsely.
    """
    fit, sample = law.fit, law.fit.design.sample
    is_rounded = fit.errors.kind == "rounding" and not fit.holds.all()
    if not (len(fit.free) or is_rounded) or len(fit.design.rows) < TESTED_ROWS:
        return law
    complete = np.flatnonzero(~np.isnan(rows[:, fit.columns]).any(axis=1))
    fit = replace(fit, design=TermValues(sample.with_rows(rows), fit.terms, complete)).stepped().stepped()
    if is_rounded and (
        errors := fit_rounding(fit.residuals.on_rows(slice(None, None, len(complete) // SAMPLED_ROWS or 1)))
    ):
        fit = replace(fit, errors=fit.errors.loosest([errors.model]))
    return replace(law, fit=fit)


def _is_hopeless(fit: Fit) -> bool:
    """Whether it is so long or so wide that asking the judge would only waste time."""
    if fit.holds.sum() < MIN_ROWS or len(fit.terms) > MAX_TERMS:
        return True
    reach = np.abs(fit.residuals.gradients * fit.residuals.spreads).max(axis=1)
    return bool(np.median(reach / fit.deviations) * HOPEFUL_SCALE < 2) and not fit_rounding(fit.residuals)


def _judged(fit: Fit, naming: float) -> tuple[Fit, Judgement]:
    """The fit with its best errors and the round numbers that the rows allow, and the verdict on it."""
    errors = fit_errors(fit.residuals)
    derived = likely_derived(replace(fit, errors=errors.model))[:1]
    pivots = [place for place, term in enumerate(fit.terms) if term]
    pivots.sort(key=lambda place: not set(derived) & set(fit.terms[place]))
    fit = replace(fit, errors=errors.model).about(pivots[0])
    rounded = _verdict(fit, errors, *_roundest(fit, errors, pivots), naming)
    if rounded[0].exact and rounded[1].has_pattern:
        # A number that is only nearly round leaves a trend, which a wide bound of rounding can hide.
        fitted = _verdict(fit, errors, fit, errors, naming)
        return rounded if fitted[1].has_pattern else fitted
    return rounded


def _verdict(
    fit: Fit, errors: ErrorFit, rounded: Fit, rounded_errors: ErrorFit, naming: float
) -> tuple[Fit, Judgement]:
    # Under Gaussian noise the round numbers are judged and printed, but the estimates are kept.
    model = rounded_errors.model
    is_gaussian = model.is_noisy and np.isinf(model.degrees_of_freedom) and errors.model.is_noisy
    is_gaussian &= rounded.terms == fit.terms
    if is_gaussian and abs(rounded_errors.length - errors.length) > MIN_SAVING:
        return _verdict(fit, errors, fit, errors, naming)  # these round numbers make another law
    sample, expression = fit.design.sample, rounded.expression
    if model.kind == "exact" and is_elementary(expression):
        rows = sample.complete_rows(fit.columns)[: 4 * TESTED_ROWS]
        rounded = replace(rounded, design=TermValues(sample, rounded.terms, rows))
        rounded_errors = fit_errors(rounded.residuals)
    price = Prior(len(rounded.design.rows), sample.width).of_law(expression) + naming
    context = sample.context(rounded.design.rows, fit.columns)
    gains = column_gains(fit) if model.is_noisy else ()
    judgement = Judgement(rounded_errors, context, expression, price, gains)
    return (fit if is_gaussian else replace(rounded, errors=rounded_errors.model)), judgement


def _roundest(fit: Fit, errors: ErrorFit, pivots: list[int]) -> tuple[Fit, ErrorFit]:
    """Which numbers look round depends on the term that has the coefficient 1, so a few are tried."""
    for pivot in pivots[:3]:
        for rounded in with_round_numbers(fit.about(pivot)):
            if allows_round_numbers(own := fit_errors(rounded.residuals), errors):
                return rounded, own
    return fit, errors
