"""Polynomials that vanish on the points only because the columns have few settings, or mostly one value."""

from math import comb, log

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._evidence.settings import distinct_settings
from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.band import Band
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import Spectrum
from polyideal._terms.design import Design
from polyideal._terms.library import Library


def is_accident(
    polynomial: np.ndarray, terms: np.ndarray, degree: int, sample: ShapeSample, drift: float
) -> bool:
    """`polynomial` is in standard units, and `terms` holds the exponents that it has in the user's units.

    `drift` is the serial correlation of its residuals, which makes the settings count for less.
    """
    limits, columns, design = thresholds.shapes, terms.any(axis=0), sample.design(degree)
    values, gradients = design.at(polynomial[:, None])
    distance = max(taubin_distance(values, gradients).item(), sample.rounding)
    if columns.sum() == 1 and terms.max() <= 2:
        # Two parallel planes are a shape. Without noise, or among repeated settings, they are only levels.
        return bool(terms.max() == 2 and (distance <= sample.rounding or 2 * sample.settings < sample.count))
    settings = len(distinct_settings(sample.points[:, columns])) * (1 - drift) / (1 + drift)
    # Leaving out some of a few settings is a way of fitting the others.
    selected = not sample.chosen.all() and settings < limits.trimmed_settings * len(terms)
    return (
        selected
        or _costs_more_than_it_explains(terms, settings, distance)
        or _holds_when_shuffled(polynomial, len(terms), design, sample)
        or (distance <= sample.rounding and _interpolates(terms, sample))
    )


def interpolates_often(sample: ShapeSample, degree: int, closest: Spectrum) -> bool:
    """Whether many polynomials of `degree` vanish, while some row could be fitted wherever it lay."""
    exact = int(np.sum(closest.distances <= sample.rounding))
    if exact <= thresholds.shapes.max_interpolants:
        return False
    return _has_free_row(sample.design(degree).values @ closest.polynomials[:, exact:])


def _holds_when_shuffled(polynomial: np.ndarray, terms: int, design: Design, sample: ShapeSample) -> bool:
    """Whether shuffling the columns breaks it on hardly more rows than its coefficients could have mended."""
    limits = thresholds.shapes
    band = Band(sample, design, polynomial[:, None], sample.points)
    # Only gross misses count, since the band comes out too narrow where many rows are singular points.
    broken, shuffled = (
        sample.count * np.mean(band.sigmas(rows) > limits.gross_deviations)
        for rows in (sample.X[sample.rows], sample.shuffled_rows)
    )
    needed = min(limits.min_broken_rows + limits.broken_per_term * terms, sample.count / 4)
    return bool(shuffled < needed + limits.min_contrast * broken)


def _costs_more_than_it_explains(terms: np.ndarray, settings: float, distance: float) -> bool:
    """Compare description lengths, in nats.

    The law saves log(1 / distance) for each setting. It costs as much for each free coefficient, and it must
    also say which of all the terms up to its degree it has.
    """
    possible = term_count(int(terms.any(axis=0).sum()), int(terms.sum(axis=1).max()))
    saved = (settings - (len(terms) - 1)) * log(1 / distance)
    return saved < log(comb(possible, len(terms))) + thresholds.shapes.min_evidence


def _interpolates(terms: np.ndarray, sample: ShapeSample) -> bool:
    """Whether the terms could fit some row wherever it lay, as they can the rows of a rare level."""
    library = Library.with_divisors(map(tuple, terms.tolist()), sample.scaling)
    rows = sample.rows[np.unique(sample.points[:, terms.any(axis=0)], axis=0, return_index=True)[1]]
    return _has_free_row(library.values(sample.X[rows]))


def _has_free_row(values: np.ndarray) -> bool:
    """Whether a row of `values` has a leverage of 1."""
    left, singular, _ = np.linalg.svd(values, full_matrices=False)
    leverage = np.sum(left[:, singular > 1e-9 * singular[0]] ** 2, axis=1)
    return bool(leverage.max() > 1 - 1e-9)
