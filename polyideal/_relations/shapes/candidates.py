"""The polynomials of one degree that come close to the points, each with the evidence about it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from polyideal._evidence.column_noise import estimate_noise
from polyideal._fitting.distance import taubin_distance, thickness
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.residuals import Pattern
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import RESOLVED, Spectrum
from polyideal._terms.design import Design

_SCREENED = 24  # so many polynomials of a tier decide whether its tests are worth their time
_MOST_FAILURES = 3  # after so many clear misfits the rest of a tier, which is worse, is not tested


@dataclass(frozen=True, eq=False)
class Candidate:
    """Distances are in standard units. A polynomial that vanishes to rounding has only the first fields."""

    degree: int
    polynomial: np.ndarray
    distance: float
    freedom: int  # the number of points less that of fitted coefficients
    isolation: float  # the next clearly larger distance in its degree, over its own
    band: float = 0.0  # an upper confidence bound on its thickness
    contrast: float = np.inf  # its thickness on shuffled columns, over that on the points
    over_noise: float = 0.0  # its distance over the one that the stated noise explains
    pattern: Pattern | None = None  # None if the test would take too many terms

    @property
    def exact(self) -> bool:
        return self.band == 0


def candidates(
    sample: ShapeSample,
    degree: int,
    spectrum: Spectrum,
    normals: np.ndarray | None,
    max_band: float,
    known: float = 0.0,
) -> Iterator[Candidate]:
    """Yield the exact polynomials, and then those of each tier: a run of polynomials of similar distance.

    `normals` holds, for each point, the directions that known relations pin down. If it is given, a tier is
    tested only if one of its polynomials confines the points in another direction. `known` is the distance of
    those relations.
    """
    limits, (distances, polynomials) = thresholds.shapes, spectrum
    start = int(np.sum(distances <= sample.rounding))
    for place in range(start):
        isolation = distances[start:].min(initial=np.inf) / sample.rounding
        freedom = sample.count - len(distances) + start
        yield Candidate(degree, polynomials[:, place], distances[place], freedom, isolation)
    # Bands a little over the limit are still examined, so that the answer can mention them.
    widest = limits.min_gap * max_band
    clear = _before_a_gap(sample, degree, spectrum, widest, known)
    while start < len(distances) and distances[start] <= max_band and clear[start]:
        stop = int(np.sum(clear & (distances <= min(limits.tier_ratio * distances[start], widest))))
        screened = polynomials[:, start:stop][:, :_SCREENED]
        if _is_promising(sample, degree, screened, normals, max_band):
            rest = Spectrum(distances[start:], polynomials[:, start:])
            yield from _tier(sample, degree, rest, stop - start, widest)
        start = stop


def settings_needed(terms: int) -> float:
    """The number of settings with which a noisy relation among so many terms can be tested."""
    return thresholds.shapes.settings_per_term * terms + 4


def needs_gap(sample: ShapeSample, degree: int) -> bool:
    """Whether the columns are so many that trends of every strength are to be expected."""
    return sample.variables + (degree > 2) >= thresholds.shapes.many_columns


def is_expected(distance: np.ndarray | float, gap: np.ndarray | float, known: float) -> np.ndarray:
    """Whether a polynomial is as close as relations that are `known`, and a gap follows it.

    Relations at a fine noise level are no trends, so a narrower gap will do beside them.
    """
    limits = thresholds.shapes
    least = limits.min_gap_many_columns if known < limits.fine_distance else limits.min_gap_untested
    return np.asarray((distance < limits.clear_gap * known) & (gap > least))


def _before_a_gap(
    sample: ShapeSample, degree: int, spectrum: Spectrum, widest: float, known: float
) -> np.ndarray:
    """A mask of the polynomials that a wide enough gap in the spectrum follows, where one is required."""
    limits, distances = thresholds.shapes, spectrum.distances
    if not sample.can_test(degree) or sample.settings < settings_needed(len(distances)):
        least = limits.min_gap_untested
    else:
        least = limits.min_gap_many_columns if needs_gap(sample, degree) else 0
    clear = (spectrum.gaps >= least) | is_expected(distances, spectrum.gaps, known)
    return distances <= distances[clear & (distances <= widest)].max(initial=0)


def _is_promising(
    sample: ShapeSample, degree: int, polynomials: np.ndarray, normals: np.ndarray | None, max_band: float
) -> bool:
    limits = thresholds.shapes
    values, gradients = sample.design(degree).at(polynomials)
    slack = limits.screening_slack if normals is None else 1
    free = gradients if normals is None else gradients - gradients @ normals.mT @ normals
    thin = thickness(values, free) <= slack * max_band
    if not thin.any():
        return False
    values, gradients = values[:, thin], gradients[:, thin]
    contrasts = _contrasts(sample, degree, polynomials[:, thin], thickness(values, gradients), gradients)
    return bool(np.any(slack * contrasts >= limits.min_contrast))


def _contrasts(
    sample: ShapeSample, degree: int, polynomials: np.ndarray, widths: np.ndarray, gradients: np.ndarray
) -> np.ndarray:
    shuffled = thickness(*sample.shuffled_design(degree).at(polynomials))
    # Shuffling does nothing to a relation in one column, such as two parallel planes. One of low degree
    # with a very thin band passes without it.
    slopes = np.mean(gradients**2, axis=0)
    one_column = slopes.max(axis=1) > 0.95 * slopes.sum(axis=1)
    exempt = one_column & (widths < thresholds.shapes.max_plane_distance) & (degree <= 3)
    return np.where(exempt, np.inf, shuffled / (widths + 1e-150))


def _tier(
    sample: ShapeSample,
    degree: int,
    spectrum: Spectrum,
    size: int,
    widest: float,
) -> Iterator[Candidate]:
    """Improve the first `size` polynomials of `spectrum`, and yield the least predictable residuals first."""
    limits, design, test = thresholds.shapes, sample.design(degree), sample.pattern_test(degree)
    terms, forms = len(spectrum.distances), spectrum.polynomials[:, :size]
    forms = forms[:, np.argsort(thickness(*design.at(forms)))]
    for _ in range(2):
        variances = _noise_about_best(sample, design, forms)
        if spectrum.distances[0] >= RESOLVED:
            forms = _adjusted_for_noise(design, spectrum, variances, size)
        if test and size > 1:
            forms = test.separate(forms, variances, terms - size)

    values, gradients = design.at(forms)
    distances, widths = taubin_distance(values, gradients), thickness(values, gradients)
    freedom = sample.count - terms + 1
    least_chi_square = special.chdtri(freedom, 1 - limits.level / terms)
    bands = np.maximum(widths, distances) * np.sqrt(sample.count / least_chi_square)
    contrasts = _contrasts(sample, degree, forms, widths, gradients)
    explained = np.inf if sample.noise is None else freedom * np.mean(gradients**2, axis=0) @ sample.noise**2
    over_noise = np.sqrt(np.sum(values**2, axis=0) / (explained + 1e-300))
    polynomials, failures = design.library.blurred(forms, variances), 0

    plausible = (bands <= widest) & (contrasts >= limits.min_contrast)
    for place in np.flatnonzero(plausible).tolist():
        pattern = test(forms[:, place], variances, terms - size, place) if test else None
        larger = spectrum.distances > limits.same_noise_ratio * distances[place]
        isolation = spectrum.distances[larger].min(initial=np.inf) / distances[place]
        yield Candidate(
            degree,
            polynomials[:, place],
            distances[place],
            freedom,
            isolation,
            bands[place],
            contrasts[place],
            over_noise[place],
            pattern,
        )
        misfit = pattern is not None and pattern.p_value < limits.level and pattern.misfit > 1
        failures += misfit and isolation < limits.overwhelming_isolation
        if failures == _MOST_FAILURES:
            return


def _noise_about_best(sample: ShapeSample, design: Design, forms: np.ndarray) -> np.ndarray:
    """Each column's variance, from the first of `forms` and those that are about as close."""
    values, gradients = design.at(forms[:, :_SCREENED])
    distances = taubin_distance(values, gradients)
    best = distances <= 1.15 * distances[0]
    return estimate_noise(values[:, best], gradients[:, best], sample.scaling.scale, sample.noise).variances


def _adjusted_for_noise(design: Design, spectrum: Spectrum, variances: np.ndarray, count: int) -> np.ndarray:
    """The Hermite forms of the `count` closest polynomials, once the noise is taken out of the moments."""
    # The moments in the spectrum's basis are diagonal, and known to more digits than a product would give.
    # The constant polynomial, at an infinite distance, is left out.
    squares = spectrum.distances[spectrum.distances < 1e3] ** 2
    basis = spectrum.polynomials[:, : len(squares)] * np.sqrt(1 + squares)
    adjusted = np.diag(squares) - basis.T @ design.library.noise_moments(design.moments, variances) @ basis
    return basis @ linalg.eigh(adjusted, subset_by_index=(0, count - 1))[1]
