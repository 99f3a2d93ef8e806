"""The polynomials of one degree that come close to the points, each with the evidence on it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import linalg, stats

from polyideal._relations.noise import estimate_noise
from polyideal._relations.residuals import Pattern, thickness
from polyideal._relations.sample import Sample
from polyideal._relations.space import Space
from polyideal._relations.spectrum import Spectrum

LEVEL = 1e-3  # of each test
WIDEST = 0.2  # the most noise, in standard units, that is still told from the shape of the cloud
_TIER = 2.0  # candidates within this factor of each other share an estimate of the noise
_SCREENED = 24  # how many of them decide whether the tests are worth their time


@dataclass(frozen=True, eq=False)
class Candidate:
    degree: int
    polynomial: np.ndarray
    distance: float
    band: float = 0.0  # an upper confidence bound on its thickness
    contrast: float = np.inf  # its thickness on shuffled columns, over that on the points
    over_noise: float = 0.0  # its distance over the known noise
    freedom: int = 0  # points less fitted coefficients
    isolation: float = np.inf  # the next clearly larger distance in its degree, over its own
    pattern: Pattern | None = None

    @property
    def exact(self) -> bool:
        return self.band == 0


def candidates(
    sample: Sample, degree: int, spectrum: Spectrum, normals: np.ndarray | None
) -> Iterator[Candidate]:
    """In order of distance, as far as a relation could be.

    With the `normals` of a known zero set, only where some polynomial confines the points within that set.
    """
    distances, polynomials = spectrum
    start = int(np.sum(distances <= sample.rounding))
    for place in range(start):
        yield Candidate(degree, polynomials[:, place], distances[place])
    widest = WIDEST if sample.noise is None else 2 * WIDEST
    while start < len(distances) and distances[start] <= widest:
        stop = int(np.sum(distances <= min(_TIER * distances[start], 1.25 * widest)))
        if _least_thickness(sample.space(degree), polynomials[:, start:stop], normals) <= widest * (
            1.5 if normals is None else 1
        ):
            yield from _tier(sample, degree, distances[start:], polynomials[:, start:], stop - start, widest)
        start = stop


def _least_thickness(space: Space, polynomials: np.ndarray, normals: np.ndarray | None) -> float:
    values, gradients = space.at(polynomials[:, :_SCREENED])
    if normals is not None:
        gradients -= gradients @ normals.mT @ normals
    return float(thickness(values, gradients).min())


def _tier(
    sample: Sample, degree: int, distances: np.ndarray, basis: np.ndarray, size: int, widest: float
) -> Iterator[Candidate]:
    space = sample.space(degree)
    widths = thickness(*space.at(basis[:, :size]))
    test, fitted = sample.pattern_test(degree), len(distances) - size
    forms = basis[:, np.argsort(widths)]
    for _ in range(2):
        variances, forms = _without_bias(sample, space, distances, basis, forms)
        if test and size > 1:
            forms = test.sort(forms, variances, fitted)
    values, gradients = space.at(forms)
    freedom = sample.count - len(distances) + 1
    widths = thickness(values, gradients)
    bound = np.sqrt(sample.count / stats.chi2.ppf(LEVEL / len(distances), freedom))
    shares = np.mean(gradients**2, axis=0)
    found = np.sqrt(np.mean(values**2, axis=0) / shares.sum(axis=1))
    contrasts = thickness(*space.at(forms, sample.shuffled)) / (widths + 1e-150)
    # Shuffling does nothing to a relation in one column, such as two parallel planes.
    contrasts[shares.max(axis=1) > 0.9 * shares.sum(axis=1)] = np.inf
    expected = np.inf if sample.noise is None else shares @ sample.noise**2 * freedom / sample.count
    over_noise = np.sqrt(np.mean(values**2, axis=0) / (expected + 1e-300))
    for place, form in enumerate(forms.T):
        band = bound * max(widths[place], found[place])
        if band <= 1.25 * widest and widths[place] > found[place] / 6:
            pattern = test(form, variances, fitted, place) if test else None
            polynomial = space.blurred(form[:, None], variances)[:, 0]
            isolation = distances[distances > 3 * found[place]].min(initial=np.inf) / found[place]
            evidence = (band, contrasts[place], over_noise[place], freedom, isolation, pattern)
            yield Candidate(degree, polynomial, found[place], *evidence)


def _without_bias(
    sample: Sample, space: Space, distances: np.ndarray, basis: np.ndarray, forms: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The noise about the best of `forms`, and as many closest polynomials once its share leaves the moments."""
    values, gradients = space.at(forms)
    own = np.sqrt(np.sum(values**2, axis=0) / np.sum(gradients**2, axis=(0, 2)))
    best = own <= 1.15 * own[0]
    values, gradients = values[:, best], gradients[:, best]
    variances = estimate_noise(values, gradients, sample.scaling.scale, sample.noise).variances
    if distances[0] < 1e-4:
        return variances, forms
    # The moments in this basis are diagonal, and known to more digits than a product would give.
    basis, squares = basis[:, distances < 1e3], distances[distances < 1e3] ** 2
    basis = basis * np.sqrt(1 + squares)
    adjusted = np.diag(squares) - basis.T @ space.noise_moments(variances) @ basis
    return variances, basis @ linalg.eigh(adjusted, subset_by_index=(0, forms.shape[1] - 1))[1]
