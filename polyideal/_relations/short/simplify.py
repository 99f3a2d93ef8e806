"""From a proposal to its simplest form: needless terms go, a missing one comes, and numbers become round."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from functools import partial

import numpy as np

from polyideal._algebra.expressions import Product
from polyideal._evidence.elimination import weak_terms
from polyideal._evidence.prior import Prior, is_plain
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import round_number, round_to_fractions
from polyideal._relations.short.fit import Fit, TermValues, column_norms
from polyideal._relations.short.limits import (
    MAX_TERMS,
)
from polyideal._relations.short.monomials import columns_of, without_common_factor

# A column is proposed only if the squared residuals grow by this share without it, and a further term in
# the same columns by this. Real tables have many weaker influences that are significant but in no law.
_COLUMN_GAIN, _TERM_GAIN = 0.5, 0.1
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
    """The terms that pay for themselves under the fit's weights, and their coefficients. The first stays."""
    values = fit.design.values * fit.row_scales[:, None]
    norms = column_norms(values)
    factor, rows = np.asarray(np.linalg.qr(values / norms, mode="r")), fit.weights.sum()
    others: list[int] = []
    for place in sorted(range(1, len(fit.terms)), key=lambda place: len(fit.terms[place])):
        triangle = np.asarray(np.linalg.qr(factor[:, [*others, place]], mode="r"))
        if (
            len(others) + 1 < len(factor)
            and abs(triangle[-1, -1]) > 1e-11
            and not _fits_single_rows(fit, place)
        ):
            others.append(place)
    inverse = np.linalg.pinv(factor[:, others], rcond=1e-14)
    slopes, spare = -inverse @ factor[:, 0], max(rows - len(others) - 1, 1)
    # However exact the rows are, their error model and this arithmetic leave a residual.
    squares = max(
        np.sum((factor[:, others] @ slopes + factor[:, 0]) ** 2), (0.5 / norms[0]) ** 2 * rows, 1e-25
    )
    estimate = Estimate(tuple(others), slopes, inverse * np.sqrt(squares / spare))
    uses = Counter(column for place in (0, *others) for column in set(fit.terms[place]))
    gains = [_COLUMN_GAIN if 1 in map(uses.get, fit.terms[place]) else _TERM_GAIN for place in others]
    prior = Prior(rows, fit.design.sample.width)
    by_chance = np.expm1(2 * prior.of_term(Product(1.0, ((0, 1),))) / spare)
    weak, constraint = weak_terms(slopes, estimate.error_factor, np.maximum(gains, by_chance) * spare / 2)
    kept = np.delete([0, *others], [place + 1 for place in weak])
    coefficients = np.r_[1, np.delete(estimate.given(constraint).coefficients, weak)] / norms[kept] * norms[0]
    return sorted(kept.tolist()), coefficients[np.argsort(kept)]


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
    """Add the columns that explain the rows on which the law fails, or most of its residuals.

    That may make it too long to be stated. Without its last part it would be wrong.
    """
    while len(fit.terms) <= MAX_TERMS:
        column: int | None
        gain, column, slope = max(() if fit.holds.all() else _corrections(fit), default=(0, 0, 0.0))
        if gain < 2:
            column, slope = _missing_column(fit), 0.0
        if column is None:
            break
        sample = fit.design.sample
        wider = TermValues.of(sample, (*fit.terms, (column,)), sample.count if slope else None)
        fit = fit.on(wider, np.r_[fit.coefficients, slope]).converged()
    return fit


def _missing_column(fit: Fit) -> int | None:
    """The column that, as a further term, would leave the least of the residuals, if that is under half."""
    cells, scales = fit.design.sample.scaled[fit.design.rows], fit.row_scales[:, None]
    span = np.linalg.qr(fit.design.values[:, fit.free] * scales)[0]
    both = np.nan_to_num(np.column_stack([fit.residuals.values, cells])) * scales
    both -= span @ (span.T @ both)
    both /= column_norms(both)
    shares = (both[:, 0] @ both[:, 1:]) ** 2 * ~np.isnan(cells).any(axis=0)
    shares[fit.columns] = 0
    is_testable = fit.errors.is_noisy and len(cells) > 3 * len(fit.terms) and fit.scores.std() > 0.1
    return int(shares.argmax()) if is_testable and shares.max() > 0.5 else None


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


def with_round_numbers(fit: Fit) -> Iterator[Fit]:
    """Propose the fit with round numbers for all its coefficients, or for all but the constant of a sum.

    A few round numbers among fitted ones would mostly be accidents.
    """
    yield from _with_plain_numbers(fit)
    estimate, rows = fit.estimate(), fit.weights.sum()
    units = fit.term_units / fit.coefficients[fit.pivot]
    known = tuple(Fraction(1) if place == fit.pivot else None for place in range(len(fit.terms)))
    # The errors of real tables are seldom independent, so numbers beyond the standard errors are tried too.
    slack = max(1.0, np.sqrt(rows) / 6)
    trials, tried = [(slack, 1.0), (1.0, 1.0)], set()
    if not fit.errors.is_noisy and len(fit.terms) <= _MOST_SHARP_TERMS:
        # Rounding errors are bounded, so n rows test a number to 1/n, where its standard error has 1/sqrt(n).
        trials += [(wider, wider * max(np.sqrt(rows) / 4, 1)) for wider in (slack, 3 * slack)]
    for width, sharpness in trials:
        factor = width * estimate.error_factor * units[:, None]
        user = Estimate(fit.terms, estimate.coefficients * units, factor)
        (moved,), exact = round_to_fractions([user], known, partial(round_number, sharpness=sharpness))
        fitted = [term for term, value in zip(fit.terms, exact, strict=True) if value is None]
        if exact not in tried and (not fitted or (fitted == [()] and fit.degree == 1)):
            tried.add(exact)
            yield replace(fit, coefficients=moved.coefficients / fit.term_units, exact=exact)


def _with_plain_numbers(fit: Fit) -> Iterator[Fit]:
    """The fit with the nearest numbers like 3 or 1/2 and no constant, if those are near whatever its errors.

    Rounding that is biased, as when halves go up, and a few wrong rows both move a fit by many errors.
    """
    places = [place for place, term in enumerate(fit.terms) if term]
    values = (fit.coefficients * fit.term_units / fit.coefficients[fit.pivot])[places]
    exact = tuple(Fraction(value).limit_denominator(4) for value in values)
    # Another whole number, such as 17, must be far closer.
    narrow = np.minimum(0.001 * np.abs(values), 0.01) * [each.denominator == 1 for each in exact]
    slack = np.where(list(map(is_plain, exact)), 0.04 * np.abs(values), narrow)
    if len(places) > 1 and np.all(np.abs(np.array(exact, dtype=float) - values) <= slack):
        design = TermValues(fit.design.sample, tuple(fit.terms[place] for place in places), fit.design.rows)
        coefficients = np.array(exact, dtype=float) / fit.term_units[places]
        yield Fit(design, coefficients, fit.errors, places.index(fit.pivot), exact)
