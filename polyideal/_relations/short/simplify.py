"""From a proposal to its simplest form: needless terms go, a missing one comes, and numbers become round."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import round_to_fractions
from polyideal._fitting.round_numbers import round_number
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.fit import Fit, TermValues, column_norms
from polyideal._relations.short.monomials import columns_of, without_common_factor
from polyideal._relations.short.residuals import rounding_model

_MOST_SHARP_TERMS = 5  # more coefficients than that leave each other room to be round by chance


def pruned(fit: Fit, most: int | None = None) -> Fit | None:
    """Drop the terms without which the law fits about as well. None if no law is left."""
    while True:
        kept, coefficients = _needed_terms(fit)
        if len(kept) == len(fit.terms):
            return fit
        terms = without_common_factor([fit.terms[place] for place in kept])
        if len(columns_of(terms)) < 2 or not coefficients.all():
            return None
        fit = fit.on(TermValues.of(fit.design.sample, terms, most), coefficients).converged()


def _needed_terms(fit: Fit) -> tuple[list[int], np.ndarray]:
    """Backward elimination under the fit's weights. The first term stays."""
    values = fit.design.values * fit.row_scales[:, None]
    norms = column_norms(values)
    factor, rows = np.asarray(np.linalg.qr(values / norms, mode="r")), fit.weights.sum()
    # However exact the rows are, their error model and this arithmetic leave a residual.
    floor = max((0.5 / norms[0]) ** 2 * rows, 1e-25)
    kept = [0]
    for place in sorted(range(1, len(fit.terms)), key=lambda place: len(fit.terms[place])):
        triangle = np.asarray(np.linalg.qr(factor[:, [*kept[1:], place]], mode="r"))
        if len(kept) < len(factor) and abs(triangle[-1, -1]) > 1e-11 and not _fits_single_rows(fit, place):
            kept.append(place)
    while len(kept) > 1:
        inverse = np.linalg.pinv(factor[:, kept[1:]], rcond=1e-14)
        slopes = -inverse @ factor[:, 0]
        squares = max(np.sum((factor[:, kept[1:]] @ slopes + factor[:, 0]) ** 2), floor)
        rises = slopes**2 / np.sum(inverse**2, axis=1) / squares
        spare = max(rows - len(kept), 1)
        chance = np.expm1((2 * np.log(fit.design.sample.width) + 8) / spare)
        others = [columns_of(fit.terms[other] for other in kept if other != place) for place in kept[1:]]
        brings_column = np.array(
            [not set(fit.terms[place]) <= set(rest) for place, rest in zip(kept[1:], others, strict=True)]
        )
        needed = np.maximum(
            chance, np.where(brings_column, thresholds.laws.column_gain, thresholds.laws.term_gain)
        )
        worst = int(np.argmin(rises / needed))
        if rises[worst] > needed[worst]:
            coefficients = np.r_[1, slopes] / norms[kept] * norms[0]
            order = np.argsort(kept)
            return [kept[place] for place in order], coefficients[order]
        del kept[worst + 1]
    return kept, np.ones(1)


def _fits_single_rows(fit: Fit, place: int) -> bool:
    """Whether a term is zero on all but so few rows that any values on those could have been fitted.

    The other terms that are zero wherever it is share that work, so each of them asks for one more row.
    """
    nonzero = fit.design.values[fit.weights > 0] != 0
    rows, confined = nonzero[:, place].sum(), np.sum(~nonzero[~nonzero[:, place]].any(axis=0))
    size = abs(fit.coefficients[place] / fit.coefficients[fit.pivot] * fit.term_units[place])
    needed = 2 + (confined if confined < len(fit.terms) else 1)
    return bool(rows == 0 or (rows < needed and abs(size - 1) > 1e-6))


def completed(fit: Fit) -> Fit:
    """Add the columns that are mostly zero and explain the rows on which the law fails.

    That may make it too long to be stated. Without its last part it would be wrong.
    """
    while len(fit.terms) <= thresholds.laws.max_found_terms:
        gain, column, slope = max(_corrections(fit), default=(0, 0, 0.0))
        if gain < 2:
            break
        sample = fit.design.sample
        wider = TermValues.of(sample, (*fit.terms, (column,)), sample.count)
        fit = fit.on(wider, np.r_[fit.coefficients, slope]).converged()
    return fit


def _corrections(fit: Fit) -> Iterator[tuple[int, int, float]]:
    """For each such column: how many more rows would hold with it, its position, and its coefficient."""
    sample = fit.design.sample
    design = TermValues(sample, fit.terms, sample.complete_rows(fit.columns))
    residuals, X = design.residuals(fit.coefficients), sample.scaled[design.rows]
    tolerances = fit.errors.tolerances(residuals.X, residuals.gradients)
    holds, nonzero = np.abs(residuals.values) <= tolerances, np.abs(X) > 0
    for column in np.flatnonzero(nonzero[holds].sum(axis=0) < 2 * nonzero[~holds].sum(axis=0)).tolist():
        rows = nonzero[:, column]
        misses, values = residuals.values[rows], X[rows, column]
        slope = -np.quantile((misses / values)[~holds[rows]], 0.5, method="lower")
        mended = np.count_nonzero(np.abs(misses + slope * values) <= tolerances[rows] + 1e-9 * np.abs(misses))
        if 2 * mended >= len(values) and (column,) not in fit.terms:
            yield int(mended - holds[rows].sum()), column, float(slope)


def with_least_errors(fit: Fit) -> Fit:
    """The fit with rounding as its only error, where that explains the rows, and else as it is."""
    errors, share = rounding_model(fit.residuals)
    return replace(fit, errors=errors) if share >= thresholds.laws.rounding_share else fit


def with_round_numbers(fit: Fit) -> Fit:
    """Fix the coefficients at round numbers, where that makes the residuals hardly any larger."""
    estimate, rows = fit.estimate(), fit.weights.sum()
    units = fit.term_units / fit.coefficients[fit.pivot]
    known = tuple(Fraction(1) if place == fit.pivot else None for place in range(len(fit.terms)))

    def rounded(slack: float, sharpness: float) -> Fit:
        factor = slack * estimate.error_factor * units[:, None]
        user = Estimate(fit.terms, estimate.coefficients * units, factor)
        (moved,), exact = round_to_fractions([user], known, partial(round_number, sharpness=sharpness))
        return replace(fit, coefficients=moved.coefficients / fit.term_units, exact=exact)

    # The errors of real tables are seldom independent, so the standard errors alone would be too strict.
    slack = max(1.0, np.sqrt(thresholds.laws.round_number_loss * rows) / thresholds.fitting.fraction_sigmas)
    plain = rounded(slack, 1.0)
    if (
        None not in plain.exact
        or len(fit.terms) > _MOST_SHARP_TERMS
        or (least := with_least_errors(fit)).errors.is_noisy
    ):
        return plain
    # Rounding errors are bounded, so n rows test a number to 1/n, where its standard error has 1/sqrt(n).
    # They can also be biased, as when halves are rounded up, so numbers further off are put to that test.
    for wider in (slack, 3 * slack):
        sharp = rounded(wider, wider * max(np.sqrt(rows) / 4, 1))
        if None not in sharp.exact and sharp.residuals.within(least.errors).sum() >= least.holds.sum():
            return sharp
    return plain
