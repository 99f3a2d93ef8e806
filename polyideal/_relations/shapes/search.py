"""Degree by degree, keep the candidates that pass their tests and do not follow from those kept before."""

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.accidents import interpolates_often
from polyideal._relations.shapes.candidates import Candidate, candidates
from polyideal._relations.shapes.doubts import doubt_about_pattern, doubts_about
from polyideal._relations.shapes.generators import Doubt, GeneratorSearch
from polyideal._relations.shapes.grading import Grade, grade
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import spectrum

_LOOSE = "the points gather about a zero set, but too loosely to tell a law from a correlation"


def search(sample: ShapeSample, max_degree: int, max_terms: int) -> GeneratorSearch:
    limits, found = thresholds.shapes, GeneratorSearch(sample)
    band_to_beat = np.inf  # set by the candidates that failed before any noisy relation was found
    widest = limits.max_band * (1 if sample.noise is None else limits.max_over_stated_noise)
    for degree in range(1, max_degree + 1):
        # The most expensive degree is tried only on points that have shown nothing so far.
        if term_count(sample.variables, degree) > max_terms * (2 / 3 if found.relations else 1):
            break
        basis = found.complement(degree)
        size = term_count(sample.variables, degree) if basis is None else basis.shape[1]
        # One polynomial passes through as many settings as it has free coefficients. It is worth a look,
        # because it may turn out to be short.
        if size > min(sample.count, sample.settings + 1):
            found.out_of_points = True
            break
        if size < 2:
            found.spectra.append(np.empty(0))
            continue
        closest = spectrum(sample.design(degree), basis)
        if degree > 2 and interpolates_often(sample, degree, closest):
            break
        found.spectra.append(closest.distances)

        max_band = min(widest, limits.screening_slack * band_to_beat)
        tested = candidates(sample, degree, closest, found.normals(), max_band, found.distance)
        grades = {candidate: grade(candidate, sample) for candidate in tested}
        passed, before = _passing(grades, found), found.relations
        # Exact relations are admitted first, so that noisy ones are not taken for their rivals.
        for exact in (True, False):
            if group := [c for c in passed if c.band < band_to_beat and c.exact == exact]:
                found.admit(group)

        failed = sorted((c for c in grades if c not in passed), key=lambda candidate: candidate.distance)
        if not found.noisy:
            band_to_beat = min([band_to_beat, *(candidate.band / limits.clear_gap for candidate in failed)])
        if new := found.relations[len(before) :]:
            found.doubts += doubts_about(new, grades, found)
        elif failed:
            found.missed.append(failed[0])
            if grades[failed[0]] is Grade.TOO_WIDE and not before and not found.doubts:
                found.doubts.append(Doubt(_LOOSE, [], failed[:1]))
    # A round part that is a little out of round fails the test of its residuals, and so does every degree.
    isolated = [missed for missed in found.missed if missed.isolation > limits.systematic_isolation]
    isolated = [missed for missed in isolated if missed.over_noise <= limits.max_over_stated_noise]
    if isolated and not found.relations and sample.chosen.all():
        found.admit(isolated[:1])
        found.doubts.append(doubt_about_pattern(isolated[0]))
    return found


def _passing(grades: dict[Candidate, Grade], found: GeneratorSearch) -> list[Candidate]:
    """Approximate relations pass only where no better noisy relation is known.

    Beside a better one, a pattern is more likely the trace of a relation of higher degree.
    """
    passed = [c for c in grades if grades[c] in (Grade.CLEAN, Grade.SYSTEMATIC)]
    if found.noisy or not all(candidate.exact for candidate in passed):
        return passed
    return passed + [c for c in grades if grades[c] is Grade.APPROXIMATE]
