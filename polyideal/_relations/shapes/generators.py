"""The relations found so far, and the rule by which more may join them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.candidates import Candidate
from polyideal._relations.shapes.geometry import (
    codimension,
    jacobian_ranks,
    normal_directions,
    split_by_ideal,
)
from polyideal._relations.shapes.sample import ShapeSample


class Doubt(NamedTuple):
    reason: str
    about: list[Candidate]  # the relations that are in doubt, or none if the doubt is about the whole answer
    alternative: list[Candidate] | None = None  # the answer that may be right instead


@dataclass
class GeneratorSearch:
    """The state of the search on one sample, and in the end its result."""

    sample: ShapeSample
    relations: list[Candidate] = field(default_factory=list)  # in ascending degree
    ranks: np.ndarray = field(default_factory=lambda: np.zeros(1, dtype=int))  # of their Jacobian, by point
    # For each degree from 1, the distances of the polynomials that do not follow from lower degrees.
    spectra: list[np.ndarray] = field(default_factory=list)
    missed: list[Candidate] = field(default_factory=list)  # the closest of each degree that gave no relation
    doubts: list[Doubt] = field(default_factory=list)
    out_of_points: bool = False  # whether the search stopped because the next degree would fit any points
    _normals: np.ndarray | None = None  # kept until a relation is added

    @property
    def distance(self) -> float:
        return max((relation.distance for relation in self.relations), default=0.0)

    @property
    def degrees(self) -> np.ndarray:
        return np.array([relation.degree for relation in self.relations], dtype=int)

    @property
    def noisy(self) -> list[Candidate]:
        return [relation for relation in self.relations if not relation.exact]

    @property
    def codimension(self) -> int:
        return codimension(self.ranks)

    def complement(self, degree: int) -> np.ndarray | None:
        """A basis of the polynomials of `degree` modulo those known to vanish, or None if none are known."""
        blocks = [
            np.column_stack([relation.polynomial for relation in self.relations if relation.degree == lower])
            for lower in sorted({relation.degree for relation in self.relations if relation.degree <= degree})
        ] + self.sample.level_polynomials(degree)
        return split_by_ideal(self.sample.design(degree), blocks, self.distance)[1] if blocks else None

    def normals(self) -> np.ndarray | None:
        """The directions that are pinned down, if a relation of the newest degree must pin down another."""
        if not self.relations or self._may_cut_component():
            return None
        if self._normals is None:
            design = self.sample.design(self.relations[-1].degree)
            self._normals = normal_directions(design, stacked(self.relations), self.codimension)
        return self._normals

    def admit(self, group: list[Candidate]) -> None:
        """Add candidates of the newest degree and one noise level, unless they say nothing new."""
        distance = max(self.distance, *(candidate.distance for candidate in group))
        design = self.sample.design(group[0].degree)
        ranks = jacobian_ranks(design, stacked(self.relations + group), distance)
        # A surface may have a smaller component of rank 2 beside it. In the plane that would be a point.
        rank = np.quantile(ranks, 0.9) if self.sample.variables > 2 else codimension(ranks)
        if not self.relations:
            self.doubts.clear()  # they were about the lack of a relation
            if rank < 2 and len(group) > 1:
                # A hypersurface has one equation. If several fit, the noise hides which is right.
                group, others = group[:1], group[1:2]
                self.doubts.append(Doubt("several polynomials of one degree fit equally well", group, others))
        elif np.mean(ranks > self.ranks) < 0.5 and not self._may_cut_component(len(group)):
            return
        self.relations, self._normals = self.relations + group, None
        self.ranks = np.maximum(ranks, self.ranks)

    def _may_cut_component(self, count: int | None = None) -> bool:
        """Whether `count` polynomials of the newest degree, or any number, stand out as relations do.

        Such polynomials may cut away a component of the zero set that has no points. They then belong to the
        answer although they pin down no new direction.
        """
        limits, distances = thresholds.shapes, self.spectra[-1].clip(self.sample.rounding)
        close = int(np.sum(distances <= limits.tier_ratio * self.distance + self.sample.rounding))
        return (
            len(self.relations) > 1
            and len(self.spectra) == self.relations[-1].degree + 1
            and close > 0
            and count in (None, close)
            and distances[close:].min(initial=np.inf) > limits.cutting_isolation * distances[close - 1]
        )


def stacked(relations: list[Candidate]) -> np.ndarray:
    """The relations as the columns of one matrix, on the terms of the highest degree among them."""
    size = max(len(relation.polynomial) for relation in relations)
    return np.column_stack([np.pad(r.polynomial, (0, size - len(r.polynomial))) for r in relations])
