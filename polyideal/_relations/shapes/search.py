"""Degree by degree, keep the polynomials that the judge accepts and that do not follow from earlier ones."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._evidence.ideal_membership import codimension, normal_spaces, split_by_ideal
from polyideal._evidence.zero_sets import ShapeJudgement, shared_errors
from polyideal._relations.polynomials import JudgedPolynomial
from polyideal._relations.shapes.proposals import ISOLATING_GAP, Tier, tiers, trimmed_rows
from polyideal._relations.shapes.refit import Generator, short_laws
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import Spectrum, spectrum
from polyideal._terms.design import Design
from polyideal._terms.library import Library

_RANKED_POINTS = 200
_WITHIN_NOISE = 3.0
_FIT_ERROR = 1e-9
_CLEAR_WIN = 1.1  # savings are sampled, and a law times a factor that hardly varies saves about as much
_SMALL_COMPONENT = 0.15  # a new law must fix a further direction on this share of the rows
_TRIMMED_TERMS, _SETTINGS_PER_TRIMMED_TERM = 130, 4
_MOST_FAILURES = 2  # after so many, the rest of a tier is not judged
_REFITS, _REFITTED_SHARE = 3, 0.005  # a tier is fitted again while the rows that hold differ by this share


def best_ideal(sample: ShapeSample, max_degree: int, max_terms: int) -> "IdealSearch":
    """A law with stray rows or a pattern may be one component of the shape, or a rough form of it.

    So the search is run again without strays and with half the pattern, and the better answer wins.
    """
    found = IdealSearch(sample).run(max_degree, max_terms)
    if all(_is_clean(law.judgement, 0.0) for law in found.laws):
        return found
    tolerance = max(law.judgement.pattern.share for law in found.laws) / 2
    other = IdealSearch(sample, tolerance).run(max_degree, max_terms)
    return other if other.saving() > _CLEAR_WIN * max(found.saving(), 0) else found


class IdealSearch:
    """The state of the search on one sample, and in the end its result."""

    def __init__(self, sample: ShapeSample, tolerance: float | None = None) -> None:
        """With a `tolerance` the search is strict: its laws have no strays, and no larger pattern."""
        self.sample, self._strict, self._tolerance = sample, tolerance is not None, tolerance or 0.0
        self.laws: list[Generator] = []  # in ascending degree
        self.holds = np.ones(sample.count, dtype=bool)  # for each point, whether it obeys them all
        # For each degree from 1, the distances of the polynomials that do not follow from lower degrees.
        self.spectra: list[np.ndarray] = []
        self._ranks = np.zeros(min(sample.count, _RANKED_POINTS), dtype=int)  # of the laws' Jacobian
        self._accidents: list[np.ndarray] = []  # these vanish, but only because columns have few values
        self._witnesses: list[ShapeJudgement] = []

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
            while self._extend(degree, closest, multiples, basis):
                multiples, basis = self._split(degree)
                closest = spectrum(self._design(degree, self.holds), basis)
        return self

    @property
    def codimension(self) -> int:
        return codimension(self._ranks[self.holds[:_RANKED_POINTS]])

    def saving(self) -> float:
        """That of an average law, for each direction that is fixed."""
        verdicts = [law.judgement for law in self.laws]
        saved = self._ranks.mean() * np.mean([each.saved for each in self._witnesses] or [0])
        return float(saved - sum(each.price for each in verdicts))

    def judged(self) -> Iterator[JudgedPolynomial]:
        sample, scale = self.sample, self.sample.scaling.scale
        models = [law.judgement.errors.model.widened(law.judgement.columns, len(scale)) for law in self.laws]
        if self.laws and sample.noise is None:
            design = self._design(self.laws[-1].degree, self.holds)
            models = shared_errors(models, *design.at(np.transpose(self._padded(len(design)))), scale)
        for law, errors in zip(self.laws, models, strict=True):
            doubts = tuple(law.judgement.doubts_of_shape(self._nearest_other(law.degree)))
            fitted = law.fitted if errors.is_noisy else law.fitted.rationalized()
            # The fit itself is good to about nine digits, which counts as rounding.
            yield JudgedPolynomial(fitted, sample.scaling, errors.with_steps(_FIT_ERROR * scale), doubts)

    def _padded(self, terms: int) -> list[np.ndarray]:
        return [np.pad(law.polynomial, (0, terms - len(law.polynomial))) for law in self.laws]

    @property
    def may_lack_generators(self) -> bool:
        """Whether a curve or surface of several equations has further polynomials within its noise."""
        nearest = self._nearest_other(self.laws[-1].degree) if self.codimension > 1 else np.inf
        return nearest < _WITHIN_NOISE * self._distance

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
        """Add the first tier that holds laws, on all the rows so far or else on most. False if none does."""
        sample = self.sample
        if self.laws and sample.variables == 2:
            return False  # a curve in the plane has one equation
        for tier in tiers(sample, self._design(degree, self.holds), closest):
            if self._admit(degree, tier, self.holds, multiples, basis):
                return True
            if tier.distances[0] <= sample.rounding:
                self._accidents += list(tier.polynomials.T)
                return basis.shape[1] > tier.size + 1
        most_terms = min(_TRIMMED_TERMS, sample.settings / _SETTINGS_PER_TRIMMED_TERM)
        if self._strict or len(basis) > most_terms or self.codimension == sample.variables - 1:
            return False
        rows = trimmed_rows(sample, degree, basis, self.holds)
        if rows is None or not (trimmed := self._first_tier(degree, rows, basis)):
            return False
        return self._admit(degree, trimmed, rows, multiples, basis)

    def _first_tier(self, degree: int, rows: np.ndarray, basis: np.ndarray) -> Tier | None:
        design = self._design(degree, rows)
        return next(tiers(self.sample, design, spectrum(design, basis)), None)

    def _admit(
        self, degree: int, tier: Tier, rows: np.ndarray, multiples: np.ndarray, basis: np.ndarray
    ) -> bool:
        """Judge a tier that was fitted to these rows, shorten the best of it, and keep what is a law."""
        if self._ranks_with(degree, tier, tier.polynomials) is None:
            return False
        fitted = basis.shape[1] - tier.size
        best = self._judge(degree, tier, 0, fitted, self._witnesses)
        for step in range(0 if self._strict else _REFITS):
            holds = self.holds & ~best.errors.strays
            if np.mean(holds != rows) <= step * _REFITTED_SHARE or not (
                refit := self._first_tier(degree, holds, basis)
            ):
                break
            rows, tier, best = holds, refit, self._judge(degree, refit, 0, fitted, self._witnesses)
        verdicts = self._laws_among(degree, tier, fitted, best)
        dense = tier.polynomials[:, list(verdicts)]
        if not verdicts or (ranks := self._ranks_with(degree, tier, dense)) is None:
            return False
        witness = max([*verdicts.values(), *self._witnesses], key=lambda each: each.saved)
        shortened = short_laws(self.sample, degree, dense, multiples, [*verdicts.values(), witness])
        laws = [law for law in islice(shortened, _MOST_FAILURES) if law.judgement.is_law]
        laws += [law for law in shortened if law.judgement.is_law] if laws else []
        if not laws:
            return False
        if len(laws) > 1 and np.mean(ranks > 1) < _SMALL_COMPONENT:
            # A hypersurface has one equation. If several fit, the noise hides which is right.
            laws = [min(laws, key=lambda law: law.judgement.price - law.judgement.saved)]
        self.laws, self._ranks = self.laws + laws, ranks.clip(max=len(self.laws) + len(laws))
        self._witnesses.append(max(verdicts.values(), key=lambda each: each.saved))
        for law in laws:
            # Noise leaves a few rows outside any band, and those are no strays.
            self.holds = self.holds & ~law.judgement.errors.strays
        return True

    def _judge(
        self, degree: int, tier: Tier, place: int, fitted: int, laws: list[ShapeJudgement]
    ) -> ShapeJudgement:
        companion = max(laws, key=lambda each: each.saved, default=None)
        return self.sample.judge(
            degree,
            tier.polynomials[:, place],
            tier.variances,
            fitted,
            companion=companion,
            isolation=tier.gap_after(tier.size),
        )

    def _laws_among(
        self, degree: int, tier: Tier, fitted: int, best: ShapeJudgement
    ) -> dict[int, ShapeJudgement]:
        """The verdicts on those that are laws, by place. Those without a pattern are preferred."""
        if tier.size > _MOST_FAILURES:
            ends = best, self._judge(degree, tier, tier.size - 1, fitted, [best, *self._witnesses])
            if all(each.is_law and _is_clean(each, 0.0) for each in ends):
                # Those between are judged once they have been shortened.
                return dict.fromkeys(range(tier.size), max(ends, key=lambda each: each.distance))
        verdicts: dict[int, ShapeJudgement] = {}
        for place in range(tier.size):
            known = [*verdicts.values(), *self._witnesses]
            verdict = self._judge(degree, tier, place, fitted, known) if place else best
            if verdict.is_law and (not self._strict or _is_clean(verdict, self._tolerance)):
                verdicts[place] = verdict
            elif place - len(verdicts) + 1 == _MOST_FAILURES:
                break
        clean = {
            place: verdict
            for place, verdict in verdicts.items()
            if verdict.is_isolated or not verdict.has_pattern
        }
        # Beside a noisy law, a pattern is more likely the trace of a law of higher degree.
        is_rough = not any(each.errors.model.is_noisy for each in self._witnesses)
        return clean or (verdicts if is_rough else {})

    def _ranks_with(self, degree: int, tier: Tier, new: np.ndarray) -> np.ndarray | None:
        """The ranks of the Jacobian with some polynomials of a tier added. None if those say nothing new."""
        design, count = self.sample.design(degree), new.shape[1]
        distance = max(self._distance, tier.distances[count - 1])
        equations = partial(design.at, np.column_stack([*self._padded(len(design)), new]))
        normals = normal_spaces(equations, design.points[:_RANKED_POINTS], distance)
        ranks = (
            np.rint(np.trace(normals, axis1=1, axis2=2)).astype(int).clip(self._ranks, normals.shape[1] - 1)
        )
        # A law may also cut away a component without points. On a short arc, a known law times a rational
        # function comes as close, but does not stand out.
        stands_out = tier.gap_after(count) > ISOLATING_GAP
        is_new = np.mean((ranks > self._ranks)[self.holds[:_RANKED_POINTS]]) > _SMALL_COMPONENT
        is_same_tier = self.laws and self.laws[-1].degree == degree and distance < 2 * self._distance
        return ranks if is_new or ((stands_out or is_same_tier) and len(self.laws) > 1) else None


def _of_top_degree(library: Library, basis: np.ndarray) -> np.ndarray:
    """The homogeneous part of a space that is spanned by homogeneous polynomials of all degrees."""
    top = np.linalg.qr(basis)[0] * (library.degrees == library.degree)[:, None]
    vectors, lengths, _ = np.linalg.svd(top, full_matrices=False)
    return vectors[:, lengths > 0.5]


def _is_clean(verdict: ShapeJudgement, tolerance: float) -> bool:
    is_noise = verdict.is_isolated or not verdict.has_pattern or 0 < verdict.pattern.share < tolerance
    return is_noise and verdict.errors.holds.mean() > 0.99
