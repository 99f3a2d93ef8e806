"""Degree by degree, keep the candidates that pass and do not follow from those kept before."""

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._fitting.spectrum import Spectrum, spectrum
from polyideal._relations.shapes.candidates import Candidate, candidates
from polyideal._relations.shapes.doubts import WEAK_GAP, doubts_about
from polyideal._relations.shapes.findings import Doubt, Findings
from polyideal._relations.shapes.sample import Sample
from polyideal._relations.shapes.verdict import Verdict, by_pattern, is_bell, judge

_FLOOD = 8


def search(sample: Sample, max_degree: int, max_terms: int) -> Findings:
    """Insist on residuals that are pure noise; settle for close relations if no higher degree gets there."""
    strict = _climb(sample, max_degree, max_terms, Verdict.SYSTEMATIC)
    if not strict.near_miss:
        return strict
    lenient = _climb(sample, max_degree, max_terms, Verdict.APPROXIMATE)
    if [r.degree for r in lenient.relations] == [r.degree for r in strict.relations]:
        return strict
    tested = all(relation.exact or relation.pattern for relation in strict.relations)
    as_simple = len(strict.relations) <= len(lenient.relations) + 1 and not strict.ambiguous
    if tested and as_simple and strict.codimension >= lenient.codimension:
        if lenient.distance < WEAK_GAP * strict.distance:
            strict.doubts.insert(0, Doubt("other relations come almost as close", lenient.relations))
        return strict
    lenient.doubts = [
        Doubt(reason, strict.relations if rival is None else rival) for reason, rival in lenient.doubts
    ]
    return lenient


def _climb(sample: Sample, max_degree: int, max_terms: int, needed: Verdict) -> Findings:
    found, ceiling = Findings(), np.inf
    rejected: list[Candidate] = []
    missed: list[Candidate] = []  # the closest candidate of each degree since the last relation
    for degree in range(1, max_degree + 1):
        # The dearest degree is spent only on points that have shown nothing so far.
        if term_count(sample.variables, degree) > max_terms * (2 / 3 if found.relations else 1):
            break
        design, before = sample.design(degree), found.relations
        known = found.blocks() + sample.level_polynomials(degree)
        basis = design.ideal_part(known, found.distance)[1] if known else None
        size = len(design) if basis is None else basis.shape[1]
        if size > sample.count:
            found.out_of_points = True
            break
        if size < 2:
            found.spectra.append(np.empty(0))
            continue
        closest = spectrum(design, basis)
        if _is_interpolation(sample, degree, closest):
            break
        found.spectra.append(closest.distances)
        verdicts = {
            c: judge(c, sample, rejected)
            for c in candidates(sample, degree, closest, found.normals(sample), ceiling)
        }
        failed = [candidate for candidate, verdict in verdicts.items() if verdict < needed]
        passed = [c for c, verdict in verdicts.items() if verdict >= needed and c.band < ceiling]
        found.admit(passed, failed, sample)
        ceiling = min([ceiling, *_ceilings(verdicts, found)])

        rejected += failed
        found.near_miss |= any(verdicts[candidate] == Verdict.APPROXIMATE for candidate in failed)
        if new := found.relations[len(before) :]:
            lower = (
                found.spectra[-2][sum(r.degree == degree - 1 for r in before) :]
                if degree > 1
                else np.empty(0)
            )
            found.doubts += doubts_about(new, before, verdicts, missed, lower.min(initial=np.inf))
            missed = []
        elif failed:
            missed.append(min(failed, key=lambda candidate: candidate.distance))
            if verdicts[missed[-1]] == Verdict.TOO_THICK and not before and not found.doubts:
                reason = (
                    "the points gather about a zero set, but too loosely to tell a law from a correlation"
                )
                found.doubts.append(Doubt(reason, missed[-1:]))
    return found


def _ceilings(verdicts: dict[Candidate, Verdict], found: Findings) -> list[float]:
    """A thin cloud can be cut into thinner sheets, so a higher degree must clearly beat what failed.

    It must do so twice over where the failed candidate's residuals left nothing to explain.
    """
    first = all(relation.exact for relation in found.relations)
    return [
        candidate.band / WEAK_GAP / (2 if by_pattern(candidate) == Verdict.TRUE and is_bell(candidate) else 1)
        for candidate, verdict in verdicts.items()
        if not candidate.exact
        and (verdict == Verdict.TOO_THICK or (first and verdict != Verdict.APPROXIMATE))
    ]


def _is_interpolation(sample: Sample, degree: int, closest: Spectrum) -> bool:
    """Whether many polynomials vanish because some points, as of a rare level, can each be fitted."""
    exact = int(np.sum(closest.distances <= sample.rounding))
    if exact <= _FLOOD or degree < 3:
        return False
    directions = np.linalg.qr(sample.design(degree).values @ closest.polynomials[:, exact:])[0]
    return bool(np.max(np.sum(directions**2, axis=1)) > 1 - 1e-9)
