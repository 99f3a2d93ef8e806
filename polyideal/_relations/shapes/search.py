"""Degree by degree, keep the polynomials that the judge accepts and that do not follow from earlier ones."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from polyideal._algebra.printing import format_term
from polyideal._algebra.terms import term_count
from polyideal._evidence.conventions import EXACT_STRAYS, FIT_ERROR, NOISE_EXCESS, SAME_NOISE
from polyideal._evidence.ideal_membership import codimension, normal_spaces, split_by_ideal
from polyideal._evidence.zero_sets import ShapeJudgement, shared_errors
from polyideal._relations.conversion import Subtable
from polyideal._relations.shapes.proposals import ISOLATING_GAP, Tier, closest_tier, trimmed_rows
from polyideal._relations.shapes.refit import Generator, short_laws
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._results.law import Law
from polyideal._search.spectrum import RESOLVED, Spectrum, spectrum
from polyideal._terms.design import Design
from polyideal._terms.library import Library

_RANKED_POINTS = 200
_CLEAR_WIN = 1.1  # savings are sampled, and a law times a factor that hardly varies saves about as much
_SMALL_COMPONENT = 0.15  # a new law must fix a further direction on this share of the rows
_TRIMMED_TERMS, _SETTINGS_PER_TRIMMED_TERM = 130, 4


def best_ideal(table: Subtable, sample: ShapeSample, max_degree: int, max_terms: int) -> "IdealSearch":
    """A law with stray rows or a pattern may be one component of the shape, or a rough form of it.

    So the search is run again without strays and with half the pattern, and the better answer wins.
    """
    found = IdealSearch(table, sample).run(max_degree, max_terms)
    if not all(_is_clean(law.judgement, 0.0) for law in found.laws):
        tolerance = max(law.judgement.pattern.share for law in found.laws) / 2
        other = IdealSearch(table, sample, tolerance).run(max_degree, max_terms)
        found = other if other.saving() > _CLEAR_WIN * max(found.saving(), 0) else found
    return found


class IdealSearch:
    """The state of the search on one sample of a table's columns, and in the end its result."""

    def __init__(self, table: Subtable, sample: ShapeSample, tolerance: float | None = None) -> None:
        """With a `tolerance` the search is strict: its laws have no strays, and no larger pattern."""
        self.table, self.sample, self._tolerance = table, sample, tolerance
        self.laws: list[Generator] = []  # in ascending degree
        self.holds = np.ones(sample.count, dtype=bool)  # for each point, whether it obeys them all
        # For each degree from 1, the distances of the polynomials that do not follow from lower degrees.
        self.spectra: list[np.ndarray] = []
        self._ranks = np.zeros(min(sample.count, _RANKED_POINTS), dtype=int)  # of the laws' Jacobian
        self._accidents: list[np.ndarray] = []  # these vanish, but only because columns have few values
        self._witnesses: list[ShapeJudgement] = []  # the best verdict of each tier
        self._rejected = [np.inf]  # by degree, the least distance of a tier without a law

    def run(self, max_degree: int, max_terms: int) -> "IdealSearch":
        for degree in range(1, max_degree + 1):
            # The most expensive degree is tried only on points that have shown nothing so far.
            if term_count(self.sample.variables, degree) > max_terms * (2 / 3 if self.laws else 1):
                break
            multiples, basis = self._split(degree)
            # One polynomial passes through as many settings as it has free coefficients. It is worth a look,
            # because it may turn out to be short.
            if not 1 < basis.shape[1] <= min(self.holds.sum(), 2 * self.sample.settings):
                break
            closest = spectrum(self._design(degree, self.holds), basis)
            self.spectra.append(closest.distances)
            self._rejected.append(np.inf)
            while self._extend(degree, closest, multiples, basis):
                multiples, basis = self._split(degree)
                closest = spectrum(self._design(degree, self.holds), basis)
        return self

    def drop_if_arbitrary(self) -> None:
        """Keep the laws only if the rows single out one of them, which only the next degree shows."""
        if all(law.judgement.is_one_of_many(self._nearest_other(law.degree)) for law in self.laws):
            self.laws, self._ranks = [], 0 * self._ranks

    @property
    def codimension(self) -> int:
        return codimension(self._ranks[self.holds[:_RANKED_POINTS]])

    def saving(self) -> float:
        """That of an average law, for each direction that is fixed."""
        saved = self._ranks.mean() * np.mean([each.saved for each in self._witnesses] or [0])
        return float(saved - sum(law.judgement.price for law in self.laws))

    def judged(self) -> Iterator[Law]:
        sample, scale = self.sample, self.sample.scaling.scale
        models = [law.judgement.model for law in self.laws]
        names = [self.table.columns.names[position] for position in self.table.positions]
        if self.laws and sample.noise is None:
            design = self._design(self.laws[-1].degree, self.holds)
            models = shared_errors(models, *design.at(np.transpose(self._padded(len(design)))), scale)
        for law, errors in zip(self.laws, models, strict=True):
            lacking = format_term(law.lacking, names) if law.lacking and errors.is_noisy else ""
            nearest, rounded = self._nearest_other(law.degree), law.fitted.rationalized()
            doubts = tuple(law.judgement.doubts_of_shape(nearest, lacking, rounded.constants))
            fitted = law.fitted if errors.is_noisy else rounded
            yield self.table.law(fitted, sample.scaling, errors.with_steps(FIT_ERROR * scale), doubts=doubts)

    def _padded(self, terms: int) -> list[np.ndarray]:
        return [np.pad(law.polynomial, (0, terms - len(law.polynomial))) for law in self.laws]

    @property
    def may_lack_generators(self) -> bool:
        """Whether further polynomials came within the noise of several equations, or would have added one."""
        if not self.laws or self.sample.variables == 2:
            return False
        degree = self.laws[-1].degree
        is_crowded = self.codimension > 1 and self._nearest_other(degree) < SAME_NOISE * self._distance
        return is_crowded or min(self._rejected[degree:]) < NOISE_EXCESS * self._distance

    def _nearest_other(self, degree: int) -> float:
        """The distance of the closest polynomial within one degree of this that is no law."""
        degrees = [law.degree for law in self.laws]
        near = range(degree - 1, min(degree + 1, len(self.spectra)) + 1) if degree > 1 else ()
        return min((self.spectra[each - 1][degrees.count(each) :][0] for each in near), default=np.inf)

    def _design(self, degree: int, rows: np.ndarray) -> Design:
        whole = self.sample.design(degree)
        return whole if rows.all() else Design(whole.library, whole.points[rows])

    def _split(self, degree: int) -> tuple[np.ndarray, ...]:
        known = [law.polynomial for law in self.laws] + self._accidents
        library = self.sample.design(degree).library
        parts = split_by_ideal(library, known, self._distance)
        return tuple(_of_top_degree(library, part) for part in parts) if self.sample.is_projective else parts

    @property
    def _distance(self) -> float:
        return max((law.judgement.distance for law in self.laws), default=0.0)

    def _extend(self, degree: int, closest: Spectrum, multiples: np.ndarray, basis: np.ndarray) -> bool:
        """Add the laws of the closest tier, on all the rows so far or else on most. False if it has none."""
        sample, rows = self.sample, self.holds.copy()
        if self.laws and sample.variables == 2:
            return False  # a curve in the plane has one equation
        if tier := self._tier(degree, rows, basis, closest):
            is_exact = tier.distances[0] <= sample.rounding
            is_accident = is_exact and _only_interpolates(self._design(degree, rows), tier)
            if not is_accident and self._admit(degree, tier, rows, multiples, basis):
                return True
            if is_exact:
                self._accidents += list(tier.polynomials.T)
                return basis.shape[1] > tier.size + 1
        most_terms = min(_TRIMMED_TERMS, sample.settings / _SETTINGS_PER_TRIMMED_TERM)
        if self._tolerance is not None or len(basis) > most_terms or self.codimension == sample.variables - 1:
            return False
        if self._accidents or min(self._rejected) <= sample.rounding:
            return False  # the rows lie on a few sheets, and some of those always have further equations
        near = trimmed_rows(self._design(degree, rows), basis, sample.radii[rows], sample.rounding)
        if near is None or near.mean() > 1 - EXACT_STRAYS:
            return False
        rows[self.holds] = near
        tier = self._tier(degree, rows, basis)
        return tier is not None and self._admit(degree, tier, rows, multiples, basis)

    def _tier(
        self, degree: int, rows: np.ndarray, basis: np.ndarray, closest: Spectrum | None = None
    ) -> Tier | None:
        design = self._design(degree, rows)
        return closest_tier(self.sample, design, closest or spectrum(design, basis), min(self._rejected[:-1]))

    def _admit(
        self, degree: int, tier: Tier, rows: np.ndarray, multiples: np.ndarray, basis: np.ndarray
    ) -> bool:
        """Judge a tier that was fitted to these rows, shorten the best of it, and keep what is a law."""
        # With nearly as many terms as rows, something always comes close to the set that the laws leave.
        is_wider = self.laws and tier.distances[0] > SAME_NOISE * self._distance + self.sample.rounding
        is_underdetermined = is_wider and 2 * basis.shape[1] > rows.sum()
        if is_underdetermined or self._ranks_with(degree, tier, tier.size) is None:
            return False
        best = self._judge(degree, tier, 0, basis, [])
        holds = self.holds & ~best.errors.strays
        if self._tolerance is None and np.any(holds != rows) and (refit := self._tier(degree, holds, basis)):
            tier, best = refit, self._judge(degree, refit, 0, basis, [])
        verdicts = self._leading_laws(degree, tier, basis, best)
        # A law that is exact on most rows is left to the rules. Its multiples would take in some of the rest.
        if not verdicts and (
            tier.distances[0] > self.sample.rounding or (best.may_be_case and not rows.all())
        ):
            self._rejected[-1] = min(self._rejected[-1], tier.distances[0])
        if not verdicts or (ranks := self._ranks_with(degree, tier, len(verdicts))) is None:
            return False
        dense, witness = tier.polynomials[:, : len(verdicts)], _best(verdicts + self._witnesses)
        shortened = short_laws(self.sample, degree, dense, multiples, verdicts, witness)
        # After two failures the rest are not worth shortening.
        laws = list(filter(self._is_generator, islice(shortened, 2)))
        if not laws:
            self._rejected[-1] = min(self._rejected[-1], tier.distances[0])
            return False
        laws += filter(self._is_generator, shortened)
        if (least := min(len(law.polynomial) for law in laws)) < len(basis):
            # A law of a lower degree was no mere trend after all, and the others may be its multiples.
            laws, self._rejected = (
                [law for law in laws if len(law.polynomial) == least],
                [np.inf] * (degree + 1),
            )
        if np.mean(ranks > 1) < _SMALL_COMPONENT and tier.gap_after(len(laws)) < ISOLATING_GAP:
            # A hypersurface has one equation. If several barely fit, the noise hides which is right.
            laws = [min(laws, key=lambda law: law.judgement.price - law.judgement.saved)]
        self.laws, self._ranks = self.laws + laws, ranks.clip(max=len(self.laws) + len(laws))
        self._witnesses.append(_best(verdicts))
        # Noise leaves a few rows outside any band, and those are no strays.
        self.holds = self.holds & ~np.any([law.judgement.errors.strays for law in laws], axis=0)
        return True

    def _is_generator(self, law: Generator) -> bool:
        return law.judgement.is_further_law if self.laws else law.judgement.is_law

    def _judge(
        self, degree: int, tier: Tier, place: int, basis: np.ndarray, earlier: list[ShapeJudgement]
    ) -> ShapeJudgement:
        companion, fitted = _best(earlier + self._witnesses), basis.shape[1] - tier.size
        verdict = self.sample.judge(degree, tier.polynomials[:, place], tier.variances, fitted)
        return replace(verdict, companion=companion, isolation=tier.gap_after(tier.size))

    def _leading_laws(
        self, degree: int, tier: Tier, basis: np.ndarray, best: ShapeJudgement
    ) -> list[ShapeJudgement]:
        """The verdicts on the tier's polynomials, up to the first that is no law."""
        verdicts: list[ShapeJudgement] = []
        for place in range(tier.size):
            if place > 1 and tier.gap_after(tier.size) > ISOLATING_GAP:
                return verdicts + verdicts[-1:] * (tier.size - place)  # they are judged once they are short
            verdict = self._judge(degree, tier, place, basis, verdicts) if place else best
            if not verdict.is_law_beside(verdicts + self._witnesses):
                break
            if self._tolerance is not None and not _is_clean(verdict, self._tolerance):
                break
            verdicts.append(verdict)
        return verdicts

    def _ranks_with(self, degree: int, tier: Tier, count: int) -> np.ndarray | None:
        """The ranks of the Jacobian with so many polynomials of a tier. None if those say nothing new."""
        design, distance = self.sample.design(degree), max(self._distance, tier.distances[count - 1])
        polynomials = np.column_stack([*self._padded(len(design)), tier.polynomials[:, :count]])
        normals = normal_spaces(partial(design.at, polynomials), design.points[:_RANKED_POINTS], distance)
        ranks = np.rint(np.trace(normals, axis1=1, axis2=2)).astype(int)
        ranks = ranks.clip(self._ranks, self.sample.variables - 1)
        is_new = np.mean((ranks > self._ranks)[self.holds[:_RANKED_POINTS]]) > _SMALL_COMPONENT
        # A law may also cut away a component without points. On a short arc, a known law times a rational
        # function comes as close, but does not stand out.
        is_same_tier = self.laws and self.laws[-1].degree == degree and distance < 2 * self._distance
        stands_out = is_same_tier or tier.gap_after(count) > ISOLATING_GAP
        return ranks if is_new or (stands_out and len(self.laws) > 1) else None


def _best(verdicts: list[ShapeJudgement]) -> Any:
    return max(verdicts, key=lambda each: each.saved, default=None)


def _only_interpolates(design: Design, tier: Tier) -> bool:
    """Whether the columns that it uses have fewer distinct points than terms, so that some must vanish."""
    slopes = np.mean(design.at(tier.polynomials)[1] ** 2, axis=(0, 1))
    cells = design.points[:, slopes > RESOLVED * slopes.max()]
    return len(np.unique(cells, axis=0)) < term_count(cells.shape[1], design.library.degree)


def _of_top_degree(library: Library, basis: np.ndarray) -> np.ndarray:
    """The homogeneous part of a space that is spanned by homogeneous polynomials of all degrees."""
    top = np.linalg.qr(basis)[0] * (library.degrees == library.degree)[:, None]
    vectors, lengths, _ = np.linalg.svd(top, full_matrices=False)
    return vectors[:, lengths > 0.5]


def _is_clean(verdict: ShapeJudgement, tolerance: float) -> bool:
    is_noise = verdict.is_isolated or not verdict.has_pattern or 0 < verdict.pattern.share < tolerance
    return is_noise and verdict.errors.holds.mean() > 1 - EXACT_STRAYS
