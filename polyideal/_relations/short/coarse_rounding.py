"""Widen a law's rounding where the rows that break it only just do so.

People round twice, drop trailing digits, or keep fewer digits on some rows. Those rows miss by little more
than the last digit, while slips of the pen miss by much.
"""

from dataclasses import replace

import numpy as np

from polyideal._evidence.errors import ErrorModel
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.evidence import Evidence
from polyideal._relations.short.fit import Fit

_FURTHER = 10  # times the largest step: the band whose rows are compared with those that just miss


def with_coarser_rounding(fit: Fit, solved_for: int | None) -> Fit:
    """The fit with a larger step in one column, if that explains its near misses by no chance."""
    limits, residuals, broken = thresholds.laws, fit.residuals, ~fit.holds
    # Whole numbers that add up exactly on nearly all rows are not rounded, so a miss by one is an error.
    is_exact = (
        fit.errors.kind == "exact"
        and np.all(residuals.precision.steps > 0)
        and broken.mean() < 1 - limits.clear_share
    )
    if fit.errors.is_noisy or is_exact or not broken.any():
        return fit
    tolerances = fit.errors.tolerances(residuals.X, residuals.gradients)[broken]
    excess = np.abs(residuals.values[broken]) - tolerances
    with np.errstate(divide="ignore", over="ignore"):
        needed = fit.errors.steps + 2 * excess[:, None] / np.abs(residuals.gradients[broken])
    coarsest = limits.coarsest_digits * _last_digits(residuals.X[broken], residuals.precision)
    largest = coarsest.clip(
        limits.fine_thickness * residuals.spreads, limits.coarsest_step * residuals.spreads
    )
    # Slips come this close by chance too, but then more of them lie a little further off. Gross errors say
    # nothing either way, so they are not counted.
    further = np.sum((needed > largest) & (needed <= _FURTHER * largest), axis=0)
    needed[needed > largest] = np.inf

    choices = []
    for place, steps in enumerate(needed.T):
        near = np.isfinite(steps)
        if near.sum() < max(2, further[place]):
            near &= excess < tolerances
        if near.any():
            step = _round_step(np.quantile(steps[near], 0.95, method="higher"))
            choices.append(
                (
                    -np.sum(steps <= step),
                    fit.columns[place] != solved_for,
                    step / residuals.spreads[place],
                    place,
                    step,
                )
            )
    if not choices:
        return fit
    *_, place, step = min(choices)
    wider = replace(
        fit,
        errors=replace(
            fit.errors, steps=np.where(np.arange(len(fit.columns)) == place, step, fit.errors.steps)
        ),
    )
    return wider if Evidence(wider).thickness < limits.wide_thickness else fit


def _last_digits(cells: np.ndarray, precision: ErrorModel) -> np.ndarray:
    """The step of each cell's own last digit, which is coarser than its column's where it ends in zeros."""
    own = 2 * precision.rounding(cells)
    for factor in (10, 100, 1000):
        steps = factor * np.where(precision.steps > 0, precision.steps, np.nan)
        own = np.where(np.abs((cells / steps + 0.5) % 1 - 0.5) < 1e-6, np.fmax(steps, own), own)
    return own


def _round_step(least: float) -> float:
    """The first of 1, 1.2, 2, 5, 10, 12 and so on, or of their tenths, that is at least this large."""
    power = 10.0 ** np.floor(np.log10(least))
    return float(next(power * multiple for multiple in (1, 1.2, 2, 5, 10) if power * multiple >= least))
