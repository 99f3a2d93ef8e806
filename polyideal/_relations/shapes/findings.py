"""The relations found so far, and the rules by which more may join them."""

from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from polyideal._relations.shapes.candidates import LEAST_GAP, LEVEL, Candidate
from polyideal._relations.shapes.geometry import codimension, normal_frames, normal_ranks
from polyideal._relations.shapes.sample import Sample
from polyideal._relations.shapes.verdict import THICK

FEW = 10  # degrees of freedom
# Ratios of distances:
_ALIKE = 3.0  # under this, they have one level of noise
_JUMP = 8.0  # over this, the closer one stands out


class Doubt(NamedTuple):
    reason: str
    rival: list[Candidate] | None = None


@dataclass
class Findings:
    relations: list[Candidate] = field(default_factory=list)
    ranks: np.ndarray = field(
        default_factory=lambda: np.zeros(1, dtype=int)
    )  # of their Jacobian, point by point
    spectra: list[np.ndarray] = field(default_factory=list)  # by degree, the distances of new polynomials
    doubts: list[Doubt] = field(default_factory=list)
    out_of_points: bool = False
    near_miss: bool = False  # whether an approximate relation was turned down
    ambiguous: bool = False  # whether one of several equally good ones was taken

    @property
    def distance(self) -> float:
        return max((relation.distance for relation in self.relations), default=0.0)

    @property
    def codimension(self) -> int:
        return codimension(self.ranks)

    def blocks(self, *more: Candidate) -> list[np.ndarray]:
        """One matrix of polynomials per degree."""
        relations = [*self.relations, *more]
        degrees = sorted({relation.degree for relation in relations})
        return [np.column_stack([r.polynomial for r in relations if r.degree == d]) for d in degrees]

    def normals(self, sample: Sample) -> np.ndarray | None:
        """The directions that are pinned down, unless the newest degree may give one that adds none."""
        if not self.relations or self._may_cut(sample):
            return None
        return normal_frames(sample.design(self.relations[-1].degree), self.blocks(), self.codimension)

    def admit(self, passed: list[Candidate], failed: list[Candidate], sample: Sample) -> None:
        """Add candidates of the newest degree, one level of noise at a time, the cleanest first."""
        ordered, distances = sorted(passed, key=lambda candidate: candidate.distance), self.spectra[-1]
        levels = np.maximum([candidate.distance for candidate in ordered], sample.rounding)
        starts = [0, *(np.flatnonzero(levels[1:] > _ALIKE * levels[:-1]) + 1), len(ordered)]
        for start, stop in pairwise(starts):
            group = [c for c in passed if c in ordered[start:stop] and self._belongs(c)]
            if group:
                # The gap may come after a few as close, whose residuals gave them away.
                ties = sum(_is_refuted(c) and c.distance < LEAST_GAP * levels[stop - 1] for c in failed)
                edge = np.r_[distances, np.inf][stop - 1 : stop + 1 + min(ties, len(group))]
                self._extend(group, sample, stands_out=bool(np.any(edge[1:] >= LEAST_GAP * edge[:-1])))

    def _belongs(self, candidate: Candidate) -> bool:
        """Beside noisy relations, one more needs as little noise, or clear evidence of its own."""
        noisy = [relation for relation in self.relations if not relation.exact]
        if candidate.exact or not self.relations:
            return True
        if candidate.freedom < FEW or (candidate.pattern is None and candidate.isolation < 2 * _JUMP):
            return False
        alike = all(candidate.distance < _ALIKE * r.distance and r.band < THICK for r in noisy)
        return alike or (candidate.band < THICK and candidate.isolation > _JUMP / 2)

    def _extend(self, group: list[Candidate], sample: Sample, stands_out: bool) -> None:
        """Add the group, unless it only restates the relations found so far."""
        # What fades into the rest of the spectrum may be a trend; real data has those of every strength.
        if not stands_out and (self.relations or len(group) > 1):
            group = [candidate for candidate in group if candidate.band < THICK]
        if not group:
            return
        distance = max(self.distance, *(candidate.distance for candidate in group))
        ranks = normal_ranks(sample.design(group[0].degree), self.blocks(*group), distance)
        # A smaller component can have rank 2, but in the plane that would be a point.
        one_surface = np.quantile(ranks, 0.9 if sample.variables > 2 else 0.25) < 2
        if not self.relations:
            self.doubts.clear()
            if one_surface and len(group) > 1:
                # A hypersurface has one equation; several mean that the noise hides which.
                self.doubts.append(Doubt("several polynomials of one degree fit equally well", group[1:2]))
                self.ambiguous, group = True, group[:1]
        elif one_surface or (np.mean(ranks > self.ranks) < 0.5 and not self._may_cut(sample, len(group))):
            return
        elif not stands_out and (group[0].degree > 2 or self.doubts):
            self.doubts.append(Doubt("more relations may hold, but none stands out", self.relations + group))
            return
        self.relations = self.relations + group
        self.ranks = np.maximum(ranks, self.ranks)

    def _may_cut(self, sample: Sample, count: int | None = None) -> bool:
        """Whether `count` polynomials of the newest degree may cut away a component that has no points.

        On a short arc a relation times a rational function passes too, but those do not stand out.
        """
        distances = self.spectra[-1].clip(sample.rounding)
        close = int(np.sum(distances <= 2 * self.distance + sample.rounding))
        return (
            len(self.relations) > 1
            and len(self.spectra) == self.relations[-1].degree + 1
            and close == (count or close) > 0
            and distances[close:].min(initial=np.inf) > _JUMP * distances[close - 1]
        )


def _is_refuted(candidate: Candidate) -> bool:
    return candidate.pattern is not None and candidate.pattern.p_value < LEVEL
