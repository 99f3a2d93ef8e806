"""Put the findings in the user's terms: all the columns, their units, and every row."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import raised
from polyideal._data.columns import Columns
from polyideal._data.points import ArrayPoints
from polyideal._fitting.distance import distance_to_points
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.noise import estimate_noise
from polyideal._relations.shapes.findings import Findings
from polyideal._relations.shapes.geometry import codimension, normal_ranks
from polyideal._relations.shapes.power_law import power_law
from polyideal._relations.shapes.refit import readable_laws
from polyideal._relations.shapes.sample import TERM_BUDGET, Sample
from polyideal._results.fitted import FittedPolynomial as Law
from polyideal._results.fitted import as_polynomials
from polyideal._terms.gradients import Gradients


@dataclass(frozen=True, eq=False)
class Shapes:
    """The answer of the search by degree, in the columns and units of the rows that it was given."""

    laws: tuple[Law, ...]  # in ascending degree
    law_doubts: tuple[tuple[str, ...], ...]  # for each law, the reasons to doubt it
    scaling: Scaling  # the standard units of each law's `scaled` form
    holds: np.ndarray  # for each row, False if it was set aside as a stray
    distance: np.ndarray  # for each law, Taubin's distance to the rows that hold, in the user's units
    noise: np.ndarray  # for each column, the deviation of its errors; NaN if it is in no law
    constant_within_noise: np.ndarray  # for each column, whether its spread is only the noise of the others
    dimension: int
    degree: int  # the search was complete up to this degree
    spectra: tuple[np.ndarray, ...]  # for each degree, the distances of the closest polynomials
    kept: np.ndarray  # the degree and the distance of each relation, for the plot of the spectra
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # those that belong to no single law
    runner_up: "Shapes | None" = None


@dataclass(frozen=True, eq=False)
class Examination:
    rows: np.ndarray  # a sample of them
    known_noise: np.ndarray | None
    varying: np.ndarray  # the columns that were searched; the others are constant
    assumed: np.ndarray  # the constant ones that were told by the noise of the rest
    sample: Sample | None
    found: Findings

    def shapes(self) -> Shapes:
        sample, found = self.sample, self.found
        laws = readable_laws(found.relations, sample) if sample else []
        notes, doubts = [], [doubt.reason for doubt in found.doubts]
        pinned = found.codimension
        if sample and len(laws) < len(found.relations):
            pinned = _codimension(laws, sample, found.distance)
        if sample and (len(laws) < len(found.relations) or sample.level_polynomials(self._degree)):
            notes.append("Left out: polynomials that vanish only because columns take few distinct values.")
        answer = self._result(laws, pinned)
        if len(self.rows) == 1:
            doubts.append("one point is too few to tell")
        elif sample and self._degree < len(found.spectra) + found.out_of_points:
            shortage = f"{count_of(sample.count, 'distinct point')} are too few to tell"
            shortage += f" beyond degree {self._degree}" if self._degree else ""
            if laws or self._degree >= 4:
                notes.append(shortage + ".")
            else:
                doubts.append(shortage)
        runner_up = self._runner_up(laws) if doubts else None
        return replace(answer, doubts=tuple(dict.fromkeys(doubts)), notes=tuple(notes), runner_up=runner_up)

    @property
    def _seen(self) -> np.ndarray:
        """The rows that the search saw."""
        if not self.sample:
            return self.rows
        rows = self.rows[np.linspace(0, len(self.rows) - 1, self.sample.count).astype(int)]
        rows[:, self.varying] = self.sample.points * self.sample.scaling.scale + self.sample.scaling.shift
        return rows

    def _runner_up(self, laws: list[Law]) -> Shapes | None:
        if not self.sample:
            return None
        if self.found.codimension <= 1:
            law = power_law(self.sample, TERM_BUDGET)
            if law and all(law.terms != other.terms for other in laws):
                return self._result([law], 1)
        for doubt in self.found.doubts:
            if doubt.rival is not None and sum(len(rival.polynomial) for rival in doubt.rival) <= TERM_BUDGET:
                rivals = readable_laws(doubt.rival, self.sample)
                distance = max((rival.distance for rival in doubt.rival), default=0.0)
                return self._result(rivals, _codimension(rivals, self.sample, distance))
        return None

    @cached_property
    def _degree(self) -> int:
        """The highest degree at which a noisy relation had enough points to show."""
        count = self.sample.count if self.sample else 0
        enough = [count >= 1.5 * len(spectrum) + 4 for spectrum in self.found.spectra]
        shown = max((relation.degree for relation in self.found.relations), default=0)
        return max([*enough, False].index(False), shown) if self.sample else 1

    @cached_property
    def _scaling(self) -> Scaling:
        shift, scale = self.rows[0] + (self.rows - self.rows[0]).mean(axis=0), np.ones(len(self.varying))
        if self.sample:
            shift[self.varying], scale[self.varying] = self.sample.scaling.shift, self.sample.scaling.scale
        return Scaling(shift, scale)

    def _result(self, searched: list[Law], pinned: int) -> Shapes:
        widened = [
            replace(law, estimate=self._widen(law.estimate), scaled=self._widen(law.scaled))
            for law in searched
        ]
        laws = [*map(self._constant, np.flatnonzero(~self.varying).tolist()), *widened]
        laws.sort(key=lambda law: [(sum(term), [-power for power in term]) for term in law.terms[::-1]])
        seen = ArrayPoints(self._seen, Columns.of(len(self.varying), None))
        return Shapes(
            laws=tuple(laws),
            law_doubts=((),) * len(laws),
            scaling=self._scaling,
            holds=np.ones(len(self.rows), dtype=bool),
            distance=distance_to_points(as_polynomials(laws, self._scaling), seen),
            noise=self._noise(widened) if self.known_noise is None else self.known_noise,
            constant_within_noise=self.assumed,
            dimension=int(self.varying.sum()) - pinned,
            degree=self._degree,
            spectra=tuple(spectrum[:30] for spectrum in self.found.spectra),
            kept=np.reshape([(r.degree, r.distance) for r in self.found.relations], (-1, 2)),
        )

    def _widen(self, estimate: Estimate) -> Estimate:
        exponents = np.zeros((len(estimate.terms), len(self.varying)), dtype=int)
        exponents[:, self.varying] = estimate.terms
        return replace(estimate, terms=tuple(map(tuple, exponents.tolist())))

    def _constant(self, column: int) -> Law:
        one = (0,) * len(self.varying)
        terms, mean = (one, raised(one, column)), self._scaling.shift[column]
        error = np.std(self.rows[:, column] - mean) / np.sqrt(max(len(self.rows) - 1, 1))
        if abs(mean) <= 3.5 * error:
            scaled = Estimate.of_matrix(terms, np.array([[mean], [1.0]]))
            return Law(Estimate.of_matrix(terms[1:], np.ones((1, 1))), scaled, (Fraction(1),))
        user, scaled = (Estimate.of_matrix(terms, np.array([[value, error], [1, 0]])) for value in (-mean, 0))
        return Law(user, scaled, (None, Fraction(1)))

    def _noise(self, laws: list[Law]) -> np.ndarray:
        """NaN for a column in no relation, of whose noise the points say nothing."""
        noise = np.where(self.varying, np.nan, 0.0)
        noise[~self.varying] = np.std((self.rows - self._scaling.shift)[:, ~self.varying], axis=0)
        if not (laws and self.sample):
            return noise
        rows, scale = self.rows[:: max(1, len(self.rows) * len(laws) // 30_000)], self._scaling.scale
        values, gradients = Gradients(as_polynomials(laws, self._scaling).normalized()).at(rows)
        steepest = np.abs(gradients).max(axis=(0, 2))
        values, gradients = values / steepest, gradients / steepest[:, None]
        noisy = np.sum(values**2, axis=0) > self.sample.rounding**2 * np.sum(gradients**2, axis=(0, 2))
        noise[gradients.any(axis=(0, 1))] = 0
        if noisy.any():
            uses = np.abs(gradients).max(axis=0) > 0
            # The columns of an exact relation are free of noise, unless one was computed from noisy others.
            rest = uses[noisy] & ~uses[~noisy].any(axis=0)
            used = (rest if rest.any(axis=1).all() else uses[noisy]).any(axis=0)
            variances = estimate_noise(
                values[:, noisy], gradients[:, noisy][:, :, used], scale[used]
            ).variances
            freedom = max(len(rows) - np.mean([len(law.terms) - 1 for law in laws]), 1)
            noise[used] = np.sqrt(variances * len(rows) / freedom) * scale[used]
        return noise


def _codimension(laws: list[Law], sample: Sample, distance: float) -> int:
    design = sample.design(max((sum(law.terms[-1]) for law in laws), default=1))
    columns = np.zeros((len(laws), len(design), 1))
    for column, law in zip(columns, laws, strict=True):
        column[[design.library.places[term] for term in law.scaled.terms], 0] = law.scaled.coefficients
        column /= np.abs(column).max()
    return codimension(normal_ranks(design, list(columns), distance))
