"""Propose the polynomials of one degree that come closest to the points. These are rules of thumb."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._evidence.column_noise import estimate_noise
from polyideal._evidence.conventions import FAR_DISTANCE, FAR_RESIDUAL, MIN_SHARE, SLIP_SHARE
from polyideal._fitting.distance import signed_distances, thickness
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import RESOLVED, Spectrum, spectrum
from polyideal._terms.design import Design

_TIER_RATIO = 2.0  # polynomials within this factor of one distance may be mixtures of each other
_GAP = 1.75  # in public tables, the trends among many columns were followed by gaps of up to 1.6
ISOLATING_GAP = 8.0  # no run of approximations has such a gap
_MANY_COLUMNS = 5  # or one fewer from degree 3 on
_SCREENED = 8  # so many polynomials of a tier decide whether it is thin, and show its noise
_TRIMMING_STEPS = 8  # the weights settle within so many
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


def closest_tier(sample: ShapeSample, design: Design, closest: Spectrum, rejected: float) -> Tier | None:
    """The polynomials that vanish to rounding, or else the first run of similar distances, if it is thin.

    The powers and multiples of a trend come about as close as it does. So a gap must part the tier from the
    distance `rejected` in a lower degree, unless it is a few curves in the plane through all the rows.
    Many columns have trends of every strength, so there a gap must also follow it.
    """
    distances, polynomials = closest
    if count := np.count_nonzero(distances <= sample.rounding):
        return Tier(polynomials[:, :count], distances.clip(sample.rounding), np.zeros(sample.variables))
    near = distances[:-1] <= min(ISOLATING_GAP * distances[0], FAR_DISTANCE)
    # Columns of different spreads give one noise different distances, so a wide gap overrules a narrow one.
    ratios = distances[1:] / distances[:-1] * near
    gaps = np.flatnonzero(ratios > (ISOLATING_GAP if np.any(ratios > ISOLATING_GAP) else _GAP))
    is_wide = sample.variables + (design.library.degree > 2) >= _MANY_COLUMNS
    needs_gap = is_wide or 2 * len(distances) > sample.count
    if not near.any() or (needs_gap and not len(gaps)):
        return None
    count = gaps[0] + 1 if len(gaps) else np.sum(distances[:-1] <= _TIER_RATIO * distances[0])
    may_be_new = len(design.points) == sample.count and rejected > sample.rounding
    is_plane_curve = sample.variables == 2 and count <= design.library.degree and may_be_new
    may_be_multiples = count > sample.variables  # of one polynomial, by 1 and by each variable
    if not is_plane_curve and _GAP * distances[sample.variables * may_be_multiples] > rejected:
        return None
    # A distance far under the width of the band comes from a few steep rows, or from a singular point.
    widest = min(FAR_DISTANCE, ISOLATING_GAP * distances[count - 1]) if is_wide else FAR_DISTANCE
    if not _is_thin(sample, design, polynomials[:, : min(count, _SCREENED)], widest):
        return None
    return _adjusted_for_noise(sample, design, closest, count)


def _is_thin(sample: ShapeSample, design: Design, polynomials: np.ndarray, widest: float) -> bool:
    """Whether one of them has a narrow band, which shuffling the columns would widen."""
    widths = thickness(*design.at(polynomials))
    if widths.min() > widest:
        return False
    values, gradients = sample.everywhere(design.library.degree).at(polynomials)
    # Any band is some times narrower on rows that were picked for lying near it.
    least = _TIER_RATIO if len(design.points) > (1 - SLIP_SHARE) * sample.count else ISOLATING_GAP
    shuffled = sample.surroundings.shuffled
    return bool(np.any(thickness(values[shuffled], gradients[shuffled]) > least * widths))


def _adjusted_for_noise(sample: ShapeSample, design: Design, closest: Spectrum, count: int) -> Tier:
    """The `count` closest polynomials, once the noise is taken out of the moments by Hermite's correction."""
    forms = closest.polynomials[:, :count]
    noise = estimate_noise(*design.at(forms[:, :_SCREENED]), sample.scaling.scale, sample.proportions)
    if closest.distances[0] >= RESOLVED:
        # The moments in the spectrum's basis are diagonal, and known to more digits than a product would
        # give. The constant polynomial, at an infinite distance, is left out.
        squares = closest.distances[closest.distances < 1 / RESOLVED] ** 2
        basis = closest.polynomials[:, : len(squares)] * np.sqrt(1 + squares)
        added = basis.T @ design.library.noise_moments(design.moments, noise.variances) @ basis
        forms = basis @ linalg.eigh(np.diag(squares) - added, subset_by_index=(0, count - 1))[1]
    polynomials = design.library.blurred(forms, noise.variances)
    return Tier(polynomials[:, np.argsort(thickness(*design.at(forms)))], closest.distances, noise.variances)


def trimmed_rows(design: Design, basis: np.ndarray, radii: np.ndarray, rounding: float) -> np.ndarray | None:
    """A mask of most of the design's points, which lie near some zero set. None if no such set is found.

    The points of the smallest `radii` are fitted first, since a shape is denser than the strays around it.
    Then the far points get less weight or none, and the fit is repeated.
    """
    weights = 1.0 * (radii <= np.quantile(radii, MIN_SHARE))
    for step in range(_TRIMMING_STEPS):
        distances, polynomials = spectrum(design.weighted(weights), basis)
        if distances[0] > max(FAR_DISTANCE / (step + 1), _TRIMMED_WIDEST):
            return None
        close = distances <= max(distances[0], min(_TIER_RATIO * distances[0], _TRIMMED_WIDEST))
        close[1:] &= design.library.variables > 2  # a curve in the plane has one equation
        polynomials = polynomials[:, close | (distances <= rounding)]
        misses = np.linalg.norm(signed_distances(*design.at(polynomials)), axis=1)
        misses /= np.quantile(misses, MIN_SHARE) + rounding
        weights = (misses < FAR_RESIDUAL) * np.hypot(1, misses) ** -2
    return np.asarray(misses < FAR_RESIDUAL / 2)
