"""Which column a law is solved for: the one that was most likely computed from the others."""

import numpy as np

from polyideal._evidence.residuals import TINY
from polyideal._relations.short.fit import Fit
from polyideal._relations.short.monomials import exponents_of

_CLOSE_SCORE = 2.0  # a column whose score is within this of the best one's may well be the derived one


def likely_derived(fit: Fit) -> list[int]:
    """The columns that may have been computed from the others, the likeliest first.

    The choice changes how the law is printed, and which columns the search takes as derived.
    """
    exponents = exponents_of(fit.terms, fit.columns)
    scores = _signs_of_derivation(fit) + 1e-3 * np.arange(len(fit.columns))  # results follow their inputs
    sizes, is_flag = fit.coefficients * fit.term_units, fit.design.sample.levels[fit.columns] == 2
    scores -= 3.0 * np.mean(fit.residuals.gradients == 0, axis=0)  # where its denominator would be zero
    if fit.errors.is_noisy and len(fit.terms) > 2:  # a column with a small part in it would be given poorly
        parts = np.median(np.abs(fit.residuals.gradients), axis=0) * fit.residuals.spreads
        scores -= 0.5 * (1 - parts / (parts.max() + 1e-300))
    for place, powers in enumerate(exponents.T):
        has, power = powers > 0, powers.max()
        # A flag is a product of flags, if anything. Other formulas for it only list the levels of a count.
        is_odd_flag = is_flag[place] and fit.degree > 1 and not is_flag.all()
        if is_odd_flag or has.all() or np.any(powers[has] != power) or (power > 1 and len(powers) > 2):
            scores[place] = -np.inf
            continue
        ratios = -sizes[~has] / sizes[has][0]
        # A total is written as a sum of its parts, with whole numbers, no denominator and no root.
        scores[place] -= (
            3.5 * (power > 1)
            + 1.0 * (has.sum() > 1)
            + 2.5 * (has.sum() > 1 and exponents[has].sum(axis=1).min() == power)
            + 0.4 * (exponents[has].sum() > power)
            + 1.0 * np.mean(ratios < 0)
            + 0.6 * np.any(ratios < 0)
            + 0.2 * np.mean(np.abs(ratios) < 0.99)
        )
    order = np.argsort(-scores, kind="stable")
    return [fit.columns[place] for place in order if scores[place] > scores.max() - _CLOSE_SCORE]


def _signs_of_derivation(fit: Fit) -> np.ndarray:
    """A computed column is the only one whose errors show, or it has far more digits than the others."""
    errors, precision = fit.errors, fit.residuals.precision
    bounds = fit.residuals.rounding_bounds * (1 + 1e-6) + 1e-300
    shares = (np.abs(fit.residuals.values[:, None]) / bounds)[fit.holds]
    # A column whose rounding is a thousand times wider than every miss did not cause them.
    covers = (np.sum(shares <= 1, axis=0) > 0.9 * len(shares)) & np.any(shares > 1e-3, axis=0)
    if errors.kind == "rounding" and covers.any():
        sizes = np.where(covers, np.median(np.log(bounds), axis=0), np.inf)
        return 3.0 * (sizes < sizes.min() + 0.01)
    noisy = errors.additive + errors.relative + errors.counting > 0
    if (
        errors.kind == "relative"
        and noisy.sum() == 1
        and len(fit.terms) > 2
        and np.isinf(errors.degrees_of_freedom)
    ):
        return 3.0 * noisy
    resolutions = np.median(precision.rounding(fit.design.X), axis=0) / (fit.residuals.spreads + 1e-300)
    long = resolutions < 1e-5
    # A ratio varies far less than the sizes that it is a ratio of.
    X = fit.design.X[fit.holds] if fit.holds.any() else fit.design.X
    middles = np.median(X, axis=0)
    variations = np.abs(X - middles).mean(axis=0) / (np.abs(middles) + TINY)
    is_ratio = (variations < 0.4 * np.sort(variations)[1]) & (fit.degree > 1) & (len(variations) > 2)
    # Among columns of one sign, one of both signs is a difference.
    signed = (np.quantile(X, 0.03, axis=0) < 0) & (np.quantile(X, 0.97, axis=0) > 0)
    is_difference = signed & (signed.sum() == 1) & (len(variations) > 2)
    # Fractions do not give whole numbers on every row, unless those were rounded. A total still reads best
    # as the sum of its parts.
    is_count = (precision.steps >= 1) & (not errors.is_noisy and (fit.degree > 1 or len(fit.terms) == 2))
    return 2.0 * (long & (precision.steps < 1)) - 2.0 * is_count + 1.7 * is_ratio + 1.6 * is_difference
