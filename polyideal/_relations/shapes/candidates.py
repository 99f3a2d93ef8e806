"""The polynomials of one degree that come close to the points, each with the evidence on it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import linalg, stats

from polyideal._fitting.distance import signed_distances, taubin_distance, thickness
from polyideal._fitting.noise import estimate_noise
from polyideal._fitting.spectrum import Spectrum
from polyideal._relations.shapes.residuals import Pattern
from polyideal._relations.shapes.sample import Sample

LEVEL = 1e-3  # of each test
WIDEST = 0.2  # the most noise, in standard units, that is still told from the shape of the cloud
_TIER = 2.0  # candidates within this factor of each other share an estimate of the noise
_SCREENED = 24  # how many of them decide whether the tests are worth their time
_LEAST_CONTRAST = 2.5
LEAST_GAP = 1.25  # two distances with a smaller ratio belong to one continuum


@dataclass(frozen=True, eq=False)
class Candidate:
    """Distances are in standard units. A candidate that vanishes to rounding needs no evidence."""

    degree: int
    polynomial: np.ndarray
    distance: float
    band: float = 0.0  # an upper confidence bound on its thickness
    contrast: float = np.inf  # its thickness on shuffled columns, over that on the points
    over_noise: float = 0.0  # its distance over the known noise
    freedom: int = 0  # points less fitted coefficients
    isolation: float = np.inf  # the next clearly larger distance in its degree, over its own
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0))  # each point's signed distance
    pattern: Pattern | None = None  # None if the test would take too many terms

    @property
    def exact(self) -> bool:
        return self.band == 0


def candidates(
    sample: Sample, degree: int, spectrum: Spectrum, normals: np.ndarray | None, ceiling: float
) -> Iterator[Candidate]:
    """Tier by tier, as far as a relation could be whose band is under `ceiling`.

    With the `normals` of a known zero set, only tiers in which some polynomial confines the points within it.
    """
    distances, polynomials = spectrum
    start = int(np.sum(distances <= sample.rounding))
    for place in range(start):
        yield Candidate(
            degree, polynomials[:, place], distances[place], freedom=sample.count - len(distances) + start
        )
    widest = min(WIDEST if sample.noise is None else 2 * WIDEST, 1.5 * ceiling)
    while start < len(distances) and distances[start] <= widest:
        stop = int(np.sum(distances <= min(_TIER * distances[start], 1.25 * widest)))
        # Many polynomials at every distance up to the next tier are multiples of a trend, and no set of laws.
        crowd = (
            degree > 2
            and stop - start > _SCREENED
            and np.max(distances[start + 1 : stop + 1] / distances[start:-1][: stop - start]) < LEAST_GAP
        )
        if not crowd and _is_promising(
            sample, degree, polynomials[:, start:stop][:, :_SCREENED], normals, widest
        ):
            rest = Spectrum(distances[start:], polynomials[:, start:])
            yield from _tier(sample, degree, rest, stop - start, 1.25 * widest)
        start = stop


def _is_promising(
    sample: Sample, degree: int, polynomials: np.ndarray, normals: np.ndarray | None, widest: float
) -> bool:
    values, gradients = sample.design(degree).at(polynomials)
    contrasts = _contrasts(sample, degree, polynomials, values, gradients)
    if normals is not None:
        gradients -= gradients @ normals.mT @ normals
    # Without normals the limits are looser, since these polynomials may still be mixtures.
    slack = 1.5 if normals is None else 1
    return bool(
        np.any((thickness(values, gradients) <= slack * widest) & (slack * contrasts >= _LEAST_CONTRAST))
    )


def _contrasts(
    sample: Sample, degree: int, polynomials: np.ndarray, values: np.ndarray, gradients: np.ndarray
) -> np.ndarray:
    """Skewed or discrete columns put points near some zero sets with no relation at all, shuffled or not."""
    widths, shuffled = (
        thickness(values, gradients),
        thickness(*sample.design(degree).at(polynomials, sample.shuffled)),
    )
    shares = np.mean(gradients**2, axis=0)
    # Shuffling does nothing to a relation in one column, such as two parallel planes.
    alone = (shares.max(axis=1) > 0.95 * shares.sum(axis=1)) & (widths < WIDEST / 3) & (degree <= 3)
    return np.where(alone, np.inf, shuffled / (widths + 1e-150))


def _tier(sample: Sample, degree: int, spectrum: Spectrum, size: int, widest: float) -> Iterator[Candidate]:
    """The first `size` polynomials of `spectrum`, improved, the least predictable residuals first."""
    design, test = sample.design(degree), sample.pattern_test(degree)
    terms, forms = len(spectrum.distances), spectrum.polynomials[:, :size]
    forms = forms[:, np.argsort(thickness(*design.at(forms)))]
    for _ in range(2):
        variances, forms = _without_bias(sample, degree, spectrum, forms)
        if test and size > 1:
            forms = test.sort(forms, variances, terms - size)

    values, gradients = design.at(forms)
    squares, slopes = np.mean(values**2, axis=0), np.mean(gradients**2, axis=0)
    distances, widths = taubin_distance(values, gradients), thickness(values, gradients)
    freedom = sample.count - terms + 1
    bands = np.maximum(widths, distances) * np.sqrt(sample.count / stats.chi2.ppf(LEVEL / terms, freedom))
    contrasts = _contrasts(sample, degree, forms, values, gradients)
    expected = np.inf if sample.noise is None else slopes @ sample.noise**2 * freedom / sample.count
    over_noise = np.sqrt(squares / (expected + 1e-300))
    polynomials, failures = design.library.blurred(forms, variances), 0
    # A band much thinner than the distance fits most points, and misses the others by far.
    for place in np.flatnonzero(
        (bands <= widest) & (widths > distances / 6) & (contrasts >= _LEAST_CONTRAST)
    ):
        pattern = test(forms[:, place], variances, terms - size, int(place)) if test else None
        following = spectrum.distances[spectrum.distances > 3 * distances[place]].min(initial=np.inf)
        isolation = following / distances[place]
        if not test:  # then only a gap can vouch for it, and for the close polynomials around it
            ratios = spectrum.distances[1:] / spectrum.distances[:-1]
            isolation = max(
                isolation, ratios[size - 1 :][spectrum.distances[size - 1 : -1] < widest].max(initial=0)
            )
        yield Candidate(
            degree=degree,
            polynomial=polynomials[:, place],
            distance=distances[place],
            band=bands[place],
            contrast=contrasts[place],
            over_noise=over_noise[place],
            freedom=freedom,
            isolation=isolation,
            offsets=signed_distances(values[:, place], gradients[:, place]),
            pattern=pattern,
        )
        failures += bool(
            pattern and pattern.p_value < LEVEL and pattern.misfit > 1 and following < 1e2 * distances[place]
        )
        if failures == 3:
            return


def _without_bias(
    sample: Sample, degree: int, spectrum: Spectrum, forms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The noise about the best of `forms`, and the closest polynomials once it is out of the moments."""
    design = sample.design(degree)
    values, gradients = design.at(forms[:, :_SCREENED])
    own = taubin_distance(values, gradients)
    best = own <= 1.15 * own[0]
    variances = estimate_noise(
        values[:, best], gradients[:, best], sample.scaling.scale, sample.noise
    ).variances
    if spectrum.distances[0] < 1e-4:
        return variances, forms
    # The moments in this basis are diagonal, and known to more digits than a product would give.
    squares = spectrum.distances[spectrum.distances < 1e3] ** 2
    basis = spectrum.polynomials[:, : len(squares)] * np.sqrt(1 + squares)
    adjusted = np.diag(squares) - basis.T @ design.library.noise_moments(design.moments, variances) @ basis
    return variances, basis @ linalg.eigh(adjusted, subset_by_index=(0, forms.shape[1] - 1))[1]
