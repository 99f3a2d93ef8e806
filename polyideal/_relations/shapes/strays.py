"""Search with stray rows set aside. They would otherwise hide a relation, or raise its degree.

A trimmed fit proposes the rows that hold, and the ordinary search runs on those. Of two answers, the one
that gives more information about all the rows wins, so a shape is not cut up to lower its degree.
"""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from polyideal._algebra.terms import term_count
from polyideal._fitting.distance import signed_distances
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.band import Band
from polyideal._relations.shapes.generators import GeneratorSearch, stacked
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import spectrum
from polyideal._terms.design import Design

_ROUNDS = 3  # each may reveal relations that have stray rows of their own
_ROWS = 700  # of a trimmed fit
_TERMS = 130
_TRIMMING_STEPS = 8

Search = Callable[[ShapeSample], GeneratorSearch]


def search_without_strays(whole: ShapeSample, search: Search) -> GeneratorSearch:
    """The best answer on all the rows of `whole` or on most of them. Its sample says which rows hold."""
    best = latest = search(whole)
    for _ in range(_ROUNDS):
        if (trimmed := _restricted(latest.sample, latest.sample.chosen & _proposed_rows(latest))) is None:
            break
        latest = search(trimmed)
        if not latest.relations:
            break
        # The relations are better than the trimmed fit, so rows that it missed may hold after all.
        holds = whole.chosen & _band_of(latest).holds(whole.X)
        if np.mean(holds & ~trimmed.chosen) > 0.01 and (refined := _restricted(trimmed, holds)):
            latest = search(refined)
        if (
            _only_cuts_up(latest, best)
            or _score(latest, whole) <= _score(best, whole) + thresholds.shapes.min_gain
        ):
            break
        best = latest
    return best


def _restricted(sample: ShapeSample, rows: np.ndarray) -> ShapeSample | None:
    """A sample of the masked rows, or None if they are the same rows or leave a column constant."""
    if np.array_equal(rows, sample.chosen) or not (rows.any() and np.ptp(sample.X[rows], axis=0).all()):
        return None
    return sample.restricted(rows)


def _band_of(found: GeneratorSearch) -> Band:
    sample = found.sample
    design = sample.design(found.relations[-1].degree)
    return Band(sample, design, stacked(found.relations), sample.points[:_ROWS])


def _worth(band: Band, degrees: np.ndarray | int, sample: ShapeSample) -> np.ndarray:
    """The information of each of the band's polynomials about the sample, less the cost of its degree."""
    information = band.information(sample.X[sample.rows[:_ROWS]], sample.shuffled_rows[:_ROWS])
    return information * (1 - thresholds.shapes.degree_cost) ** degrees


def _only_cuts_up(new: GeneratorSearch, old: GeneratorSearch) -> bool:
    """Whether it gives up many rows of an answer that passed every test, and pins down no more."""
    kept = new.sample.chosen.sum() / old.sample.chosen.sum()
    is_sure = bool(old.relations) and not old.doubts
    return is_sure and new.codimension <= old.codimension and kept < thresholds.shapes.min_kept_share


def _score(found: GeneratorSearch, whole: ShapeSample) -> float:
    """The worth of an answer: that of an average relation, for each direction that is pinned down."""
    if not found.relations:
        return 0.0
    worth = _worth(_band_of(found), found.degrees, whole)
    # Setting aside the rare values of a column makes it obey an exact polynomial that says nothing.
    if found.sample is not whole and any(
        r.exact and not w for r, w in zip(found.relations, worth, strict=True)
    ):
        return 0.0
    return float(found.codimension * worth.mean())


def _proposed_rows(found: GeneratorSearch) -> np.ndarray:
    """A mask of the rows that are far neither from a relation nor from the best trimmed fit."""
    sample, holds = found.sample, np.ones(len(found.sample.X), dtype=bool)
    known = _band_of(found) if found.relations else None
    for band in (known, _best_trimmed_fit(found, known)):
        if band and band.sigmas(sample.X[sample.rows]).max() > thresholds.shapes.gross_deviations:
            holds &= band.holds(sample.X)
    return holds


def _best_trimmed_fit(found: GeneratorSearch, known: Band | None) -> Band | None:
    """Of the trimmed fits of all degrees, the one that gains most over a relation that it would replace."""
    sample, degrees = found.sample, found.degrees
    worth = _worth(known, degrees, sample) if known else np.empty(0)
    # A curve leaves no direction to pin down, so only a lower degree can improve on it.
    is_curve = known and found.codimension == sample.variables - 1
    highest = degrees.max() - 1 if is_curve else len(found.spectra)
    points = sample.points[:_ROWS]
    best, best_gain, densest = None, 0.0, _densest(points)
    for degree in range(1, highest + 1):
        if term_count(sample.variables, degree) > min(
            _TERMS, sample.settings / thresholds.shapes.trimmed_settings
        ):
            break
        if band := _trimmed_fit(found, Design(sample.design(degree).library, points), densest):
            gain = _worth(band, degree, sample)[0] - min(worth[degrees > degree], default=0)
            if gain > best_gain:
                best, best_gain = band, gain
    return best


def _densest(points: np.ndarray) -> np.ndarray:
    """A mask of the points with the nearest neighbours. A shape is denser than the strays around it."""
    place = min(3, len(points) - 1)
    radii = np.partition(cdist(points, points, "sqeuclidean"), place, axis=1)[:, place]
    return radii <= np.quantile(radii, thresholds.shapes.trimmed_share)


def _trimmed_fit(found: GeneratorSearch, design: Design, start: np.ndarray) -> Band | None:
    """Fit the points in the mask `start`, give the far points less weight or none, and repeat."""
    limits, sample = thresholds.shapes, found.sample
    basis, weights = found.complement(design.library.degree), start
    if basis is not None and basis.shape[1] < 2:
        return None
    # Beside a known relation, another must be thin or about as close. Wider ones only slice the shape.
    widest = limits.thin_band * 2 / 3
    if found.relations:
        widest = np.clip(limits.clear_gap * found.distance, limits.thin_band / 6, widest)
    for step in range(_TRIMMING_STEPS):
        distances, polynomials = spectrum(design.weighted(weights), basis)
        if distances[0] > (limits.max_band if step == 0 else widest * (1 if step > 1 else 2)):
            return None
        close = distances <= max(distances[0], min(limits.tier_ratio * distances[0], limits.thin_band / 2))
        close[1:] &= sample.variables > 2  # a curve in the plane has one equation
        polynomials = polynomials[:, close | (distances <= sample.rounding)]
        values, gradients = design.at(polynomials)
        misses = np.linalg.norm(signed_distances(values, gradients), axis=1)
        misses /= np.quantile(misses, limits.trimmed_share) + sample.rounding
        # Dividing by the slope turns values into distances. Where the polynomial is steep, a stray near the
        # zero set would otherwise outweigh all the other points.
        slopes = np.sum(gradients**2, axis=(1, 2))
        slopes = np.maximum(slopes / (np.median(slopes) + 1e-300), limits.weight_floor)
        weights = (misses < limits.gross_deviations) / (1 + misses**2) / np.sqrt(slopes)
    return Band(sample, design, polynomials, design.points[misses <= limits.same_noise_ratio])
