"""Degree by degree, keep the candidates that pass and do not follow from those kept before."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polyideal._relations.candidates import Candidate, candidates
from polyideal._relations.sample import Sample
from polyideal._relations.geometry import codimension, normal_frames, normal_ranks
from polyideal._relations.space import term_count
from polyideal._relations.spectrum import spectrum
from polyideal._relations.verdict import THICK, Verdict, judge

_WEAK_GAP = 1.5
_LEAST_GAP = 1.25
_LEVELS = 3.0
_JUMP = 8.0
_FEW = 10  # degrees of freedom


class Doubt(NamedTuple):
    reason: str
    rival: list[Candidate] | None = None


@dataclass
class Findings:
    relations: list[Candidate] = field(default_factory=list)
    codimension: int = 0
    spectra: list[np.ndarray] = field(
        default_factory=list
    )  # by degree, ascending distances of the new polynomials
    doubts: list[Doubt] = field(default_factory=list)
    out_of_points: bool = False
    near_miss: bool = False
    ambiguous: bool = False

    @property
    def distance(self) -> float:
        return max((relation.distance for relation in self.relations), default=0.0)


def blocks(relations: list[Candidate]) -> list[np.ndarray]:
    """One matrix of polynomials per degree."""
    degrees = sorted({relation.degree for relation in relations})
    return [np.column_stack([r.polynomial for r in relations if r.degree == degree]) for degree in degrees]


def codimension_of(polynomials: list[np.ndarray], sample: Sample, distance: float) -> int:
    """For any polynomials, given as columns of their own lengths."""
    degree = 1
    while len(sample.space(degree)) < max(map(len, polynomials), default=0):
        degree += 1
    return codimension(normal_ranks(sample.space(degree), polynomials, distance))


def search(sample: Sample, max_degree: int, max_terms: int) -> Findings:
    """Insist on residuals that are pure noise; settle for close relations only if no higher degree achieves that."""
    strict = _climb(sample, max_degree, max_terms, Verdict.TRUE)
    if not strict.near_miss:
        return strict
    lenient = _climb(sample, max_degree, max_terms, Verdict.APPROXIMATE)
    if [r.degree for r in lenient.relations] == [r.degree for r in strict.relations]:
        return strict
    tested = all(relation.exact or relation.pattern for relation in strict.relations)
    if tested and not strict.ambiguous and strict.codimension >= lenient.codimension:
        if lenient.distance < _WEAK_GAP * strict.distance:
            strict.doubts.insert(0, Doubt("other relations come almost as close", lenient.relations))
        return strict
    # Below this distance a pattern is the error of a computation, such as an integrator's drift.
    if lenient.distance > 1e-5:
        reason = "the residuals show a pattern, so there is a systematic error or the law is approximate"
        lenient.doubts.append(Doubt(reason, strict.relations))
    return lenient


def _climb(sample: Sample, max_degree: int, max_terms: int, needed: Verdict) -> Findings:
    found = Findings()
    missed: list[Candidate] = []  # the closest rejected candidate of each degree since the last relation
    for degree in range(1, max_degree + 1):
        # The dearest degree is spent only on points that have shown nothing so far.
        if term_count(sample.variables, degree) > max_terms * (2 / 3 if found.relations else 1):
            break
        space = sample.space(degree)
        basis = space.ideal_part(blocks(found.relations), found.distance)[1] if found.relations else None
        if sample.count < (len(space) if basis is None else basis.shape[1]):
            found.out_of_points = True
            break
        if basis is not None and basis.shape[1] < 2:
            found.spectra.append(np.empty(0))
            continue
        sorted_space = spectrum(space, basis)
        found.spectra.append(sorted_space.distances)
        close = candidates(sample, degree, sorted_space, _normals(found, sample, degree))
        judged = [(candidate, judge(candidate, sample)) for candidate in close]
        passed = [candidate for candidate, verdict in judged if verdict >= needed]
        rejected = [(candidate, verdict) for candidate, verdict in judged if verdict < needed]
        before = list(found.relations)
        for group in _groups(passed, sorted_space.distances, bool(before), sample.rounding):
            _extend(found, sample, group)
        if len(found.relations) > len(before):
            found.doubts += _doubts(found.relations[len(before) :], before, rejected, missed)
            missed = []
        elif rejected:
            missed.append(min((candidate for candidate, _ in rejected), key=lambda c: c.distance))
            thick = [candidate for candidate, verdict in rejected if verdict == Verdict.TOO_THICK]
            if thick and not found.relations and not found.doubts:
                reason = (
                    "the points gather about a zero set, but too loosely to tell a law from a correlation"
                )
                found.doubts.append(Doubt(reason, thick[:1]))
        found.near_miss |= any(verdict == Verdict.APPROXIMATE for _, verdict in rejected)
    return found


def _normals(found: Findings, sample: Sample, degree: int) -> np.ndarray | None:
    """The directions that are pinned down already, unless a relation that adds none may come at this degree."""
    if not found.relations:
        return None
    last, distances = found.relations[-1].degree, found.spectra[-1]
    floor = 2 * found.distance + sample.rounding
    stands_out = distances[0] < floor and not np.any((distances > floor) & (distances < _JUMP * distances[0]))
    if degree == last + 1 and len(found.relations) > 1 and stands_out:
        return None
    return normal_frames(sample.space(last), blocks(found.relations), found.codimension)


def _groups(
    passed: list[Candidate], distances: np.ndarray, later: bool, rounding: float
) -> list[list[Candidate]]:
    """The candidates by level of noise, the cleanest first, without those that fade into the rest of the spectrum."""
    ordered = sorted(passed, key=lambda candidate: candidate.distance)
    while len(distances) > len(ordered) >= 2 - later and ordered[-1].distance > THICK / 3:
        if distances[len(ordered)] > _LEAST_GAP * distances[len(ordered) - 1]:
            break
        ordered.pop()
    levels = np.maximum([candidate.distance for candidate in ordered], rounding)
    starts = [0, *(np.flatnonzero(levels[1:] > _LEVELS * levels[:-1]) + 1), len(ordered)]
    # Within a group, the least predictable residuals come first, as they were passed.
    return [[c for c in passed if c in ordered[a:b]] for a, b in pairwise(starts) if b > a]


def _deserves_a_place(group: list[Candidate], found: Findings) -> bool:
    """Real data has trends of every strength. Beside a law, one more needs as little noise, or clear evidence."""
    cleanest = min(relation.distance for relation in found.relations)
    return all(
        candidate.exact
        or (
            candidate.freedom >= _FEW
            and (candidate.pattern is not None or candidate.isolation > 2 * _JUMP)
            and (
                candidate.distance < _LEVELS * cleanest
                or (candidate.band < THICK and candidate.isolation > 4)
            )
        )
        for candidate in group
    )


def _extend(found: Findings, sample: Sample, passed: list[Candidate]) -> None:
    """Add the candidates, unless they only restate the relations found so far."""
    if found.relations and not _deserves_a_place(passed, found):
        return
    relations = found.relations + passed
    distance = max(relation.distance for relation in relations)
    ranks = normal_ranks(sample.space(passed[0].degree), blocks(relations), distance)
    if not found.relations:
        found.doubts.clear()
    if len(relations) > 1 and np.quantile(ranks, 0.95) < 2:
        # One hypersurface has one equation; several mean that the noise hides which.
        if found.relations:
            return
        found.doubts.append(Doubt("several polynomials of this degree fit equally well", passed[1:2]))
        found.ambiguous, relations = True, passed[:1]
    elif found.relations and codimension(ranks) <= found.codimension:
        # Such a relation may cut away a component that has no points. But on a short arc, a known relation times
        # a rational function passes too, and those come in a slowly rising sequence.
        own = max(*(candidate.distance for candidate in passed), sample.rounding)
        taken = sum(relation.degree == passed[0].degree for relation in relations)
        if (
            found.spectra[-1][taken:].min(initial=np.inf) < _JUMP * own
            or distance > 2 * found.distance + sample.rounding
        ):
            return
        if passed[0].degree > found.relations[-1].degree + 1:
            return
    found.relations, found.codimension = relations, max(codimension(ranks), found.codimension)


def _doubts(
    new: list[Candidate],
    before: list[Candidate],
    rejected: list[tuple[Candidate, Verdict]],
    missed: list[Candidate],
) -> list[Doubt]:
    doubts = []
    distance = max(relation.distance for relation in new)
    noisy = [relation for relation in new if not relation.exact]
    if any(relation.freedom < _FEW for relation in noisy):
        doubts.append(Doubt("there are too few points to tell noise from misfit", before))
    if any(relation.pattern is None for relation in noisy):
        doubts.append(Doubt("the next degree has too many terms to test the residuals against it"))
    if any(relation.band > (THICK * 2 / 3 if relation.degree == 1 else THICK) for relation in new):
        doubts.append(Doubt("the scatter is so wide that it may be the cloud's own shape", before))
    if missed:
        gap = missed[-1].distance / max(distance, 1e-16)
        earlier = (missed[-2].distance if len(missed) > 1 else 1) / missed[-1].distance
        # Polynomials approach any smooth curve by a like factor each degree. A law arrives with a jump.
        if gap < _WEAK_GAP or (missed[-1].band < THICK / 2 and gap < min(earlier**2, 1e5)):
            reason = "a lower degree comes close too, so this may only approximate the law"
            doubts.append(Doubt(reason, [*before, missed[-1]]))
    rivals = [candidate for candidate, _ in rejected if candidate.distance < _WEAK_GAP * distance]
    rivals = [rival for rival in rivals if rival.band < _WEAK_GAP * max(relation.band for relation in new)]
    if rivals:
        doubts.append(Doubt("one more relation comes almost as close", [*before, *new, rivals[0]]))
    return doubts
