"""Propose the polynomials of one degree that come closest to the points. These are rules of thumb."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree

from polyideal._evidence.column_noise import estimate_noise
from polyideal._fitting.distance import signed_distances, taubin_distance, thickness
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import RESOLVED, Spectrum, spectrum
from polyideal._terms.design import Design

WIDEST = 0.25  # in spreads; no polynomial further off is proposed
_TIER_RATIO = 2.0  # polynomials within this factor of one distance may be mixtures of each other
_GAP = 1.75  # in public tables, the trends among many columns were followed by gaps of up to 1.6
ISOLATING_GAP = 8.0  # no run of approximations has such a gap
_MANY_COLUMNS = 5  # or one fewer from degree 3 on
_TIERS, _SCREENED = 2, 8  # so many tiers are proposed, and so many polynomials decide whether one is
_TRIMMED_ROWS, _TRIMMING_STEPS = 700, 8
_TRIMMED_SHARE = 0.55  # leaves a margin below the 70% of the rows that must be enough
_TRIMMED_WIDEST = 0.08  # a wider band through some of the rows only slices the cloud


class Tier(NamedTuple):
    """Polynomials of about one distance, with the closest first."""

    polynomials: np.ndarray
    distances: np.ndarray  # theirs, and then those of the rest of the spectrum
    variances: np.ndarray  # of each column's noise

    @property
    def size(self) -> int:
        return self.polynomials.shape[1]

    def gap_after(self, count: int) -> float:
        """How many times further off than the first `count` polynomials the next one is."""
        return self.distances[count:].min(initial=np.inf) / self.distances[count - 1]


def tiers(sample: ShapeSample, design: Design, closest: Spectrum) -> Iterator[Tier]:
    """The polynomials that vanish to rounding, and then each run of similar distances that is thin."""
    distances, polynomials = closest
    start, degree = int(np.sum(distances <= sample.rounding)), design.library.degree
    if start:
        yield Tier(polynomials[:, :start], distances.clip(sample.rounding), np.zeros(sample.variables))
    needs_gap = sample.variables + (degree > 2) >= _MANY_COLUMNS or 2 * len(distances) > sample.count
    for _ in range(_TIERS):
        if start + 1 >= len(distances) or distances[start] > WIDEST:
            return
        # A tier ends at a gap, since columns of different spreads give one noise different distances.
        ratios, rest_gaps = distances[start:-1] / distances[start], closest.gaps[start:-1]
        gaps = np.flatnonzero((ratios < ISOLATING_GAP * _TIER_RATIO) & (rest_gaps > ISOLATING_GAP))
        if not len(gaps):
            near = (ratios <= ISOLATING_GAP) & (distances[start:-1] <= WIDEST)
            gaps = np.flatnonzero(near & (rest_gaps > _GAP))
        gaps = gaps[distances[start + gaps] <= WIDEST]
        stop = start + (gaps[0] + 1 if len(gaps) else np.sum(ratios <= _TIER_RATIO))
        if (len(gaps) or not needs_gap) and _is_thin(sample, design, polynomials[:, start:stop]):
            rest = Spectrum(distances[start:], polynomials[:, start:])
            yield _adjusted_for_noise(sample, design, rest, stop - start)
        start = stop


def _is_thin(sample: ShapeSample, design: Design, polynomials: np.ndarray) -> bool:
    """Whether one of them has a narrow band, which shuffling the columns would widen."""
    polynomials = polynomials[:, :_SCREENED]
    widths = thickness(*design.at(polynomials))
    if widths.min() > WIDEST:
        return False
    values, gradients = sample.everywhere(design.library.degree, polynomials)
    shuffled = sample.surroundings.shuffled
    return bool(np.any(thickness(values[shuffled], gradients[shuffled]) > _TIER_RATIO * widths))


def _adjusted_for_noise(sample: ShapeSample, design: Design, closest: Spectrum, count: int) -> Tier:
    """The `count` closest polynomials, once the noise is taken out of the moments by Hermite's correction."""
    # The moments in the spectrum's basis are diagonal, and known to more digits than a product would give.
    # The constant polynomial, at an infinite distance, is left out.
    squares = closest.distances[closest.distances < 1e3] ** 2
    basis, forms = (
        closest.polynomials[:, : len(squares)] * np.sqrt(1 + squares),
        closest.polynomials[:, :count],
    )
    for _ in range(2):
        values, gradients = design.at(forms[:, :_SCREENED])
        distances = taubin_distance(values, gradients)
        best = distances <= 1.15 * distances[np.argmin(thickness(values, gradients))]
        noise = estimate_noise(values[:, best], gradients[:, best], sample.scaling.scale, sample.proportions)
        if closest.distances[0] >= RESOLVED:
            added = basis.T @ design.library.noise_moments(design.moments, noise.variances) @ basis
            forms = basis @ linalg.eigh(np.diag(squares) - added, subset_by_index=(0, count - 1))[1]
    polynomials = design.library.blurred(forms, noise.variances)
    return Tier(polynomials[:, np.argsort(thickness(*design.at(forms)))], closest.distances, noise.variances)


def trimmed_rows(sample: ShapeSample, degree: int, basis: np.ndarray, rows: np.ndarray) -> np.ndarray | None:
    """A mask of most of the masked `rows` that lie near some zero set, or None if no such set is found.

    The densest points are fitted first, since a shape is denser than the strays around it. Then the far
    points get less weight or none, and the fit is repeated.
    """
    design = Design(sample.design(degree).library, sample.points[rows][:_TRIMMED_ROWS])
    radii = KDTree(design.points).query(design.points, [4], eps=0.5)[0][:, 0]
    weights = 1.0 * (radii <= np.quantile(radii, _TRIMMED_SHARE))
    for step in range(_TRIMMING_STEPS):
        distances, polynomials = spectrum(design.weighted(weights), basis)
        if distances[0] > max(WIDEST / (step + 1), _TRIMMED_WIDEST):
            return None
        close = distances <= max(distances[0], min(_TIER_RATIO * distances[0], _TRIMMED_WIDEST))
        close[1:] &= sample.variables > 2  # a curve in the plane has one equation
        polynomials = polynomials[:, close | (distances <= sample.rounding)]
        values, gradients = design.at(polynomials)
        misses = np.linalg.norm(signed_distances(values, gradients), axis=1)
        unit = np.quantile(misses, _TRIMMED_SHARE) + sample.rounding
        # Dividing by the slope turns values into distances. Where the polynomial is steep, a stray near the
        # zero set would otherwise outweigh all the other points.
        slopes = np.sum(gradients**2, axis=(1, 2))
        slopes = np.maximum(slopes / (np.median(slopes) + 1e-300), 0.2)
        weights = (misses < 7 * unit) / (1 + (misses / unit) ** 2) / np.sqrt(slopes)
    near = np.linalg.norm(signed_distances(*sample.design(degree).at(polynomials)), axis=1) < 4 * unit
    return rows & near if np.mean(near[rows]) < 0.99 else None
