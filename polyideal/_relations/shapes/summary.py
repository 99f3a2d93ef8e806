"""From the relations that the search found on a sample to laws with their noise, distances and doubts."""

from dataclasses import replace

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._evidence.column_noise import estimate_noise
from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.answer import Shapes
from polyideal._relations.shapes.candidates import Candidate, settings_needed
from polyideal._relations.shapes.doubts import MILD, doubts_about_law, may_approximate, reasons_to_doubt
from polyideal._relations.shapes.generators import Doubt, GeneratorSearch, stacked
from polyideal._relations.shapes.geometry import codimension, jacobian_ranks
from polyideal._relations.shapes.refit import short_laws
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._results.fitted import FittedPolynomial, as_polynomials
from polyideal._terms.gradients import Gradients

_RUNNER_UP_TERMS = 200  # an alternative with more terms in all is not worth the time to shorten it
_MEASURED_VALUES = 30_000  # rows times laws, for the distances and the noise
_ACCIDENTS = "Left out: polynomials that vanish only because columns take few distinct values."
_LONG = "Left out: long polynomials that come close to the points but fail a test."
_SHORT_ARC = "The points cover little of the zero set, so a law may only approximate the curve or surface."


def summarize(found: GeneratorSearch) -> Shapes:
    """The answer on the columns of the sample."""
    laws = short_laws(found.relations, found.sample)
    notes = [_ACCIDENTS] * (len(laws) < len(found.relations))
    doubts = [doubt for r, law in laws.items() for doubt in doubts_about_law(law, r, found)] + found.doubts
    reasons = {r: reasons_to_doubt(law, r, doubts) for r, law in laws.items()}
    stated = {r: law for r, law in laws.items() if not _is_too_long(r, law, reasons[r])}
    notes += [_LONG] * (len(stated) < len(laws))
    notes += [_SHORT_ARC] * any(
        not reasons[r] and may_approximate(law, r, found) for r, law in stated.items()
    )
    doubts = [
        d for d in doubts if not d.about or any(d.reason in reasons[r] for r in stated.keys() & d.about)
    ]

    return replace(
        _measured(stated, found),
        law_doubts=tuple(reasons[relation] for relation in stated),
        notes=tuple(notes),
        doubts=tuple(doubt.reason for doubt in doubts if not doubt.about),
        runner_up=_runner_up(doubts, found),
    )


def with_shortage_remark(answer: Shapes, found: GeneratorSearch) -> Shapes:
    """Say so if the search of `found` stopped at the answer's degree because the settings were too few."""
    limits, settings = thresholds.shapes, found.sample.settings
    if answer.degree >= len(found.spectra) + found.out_of_points:
        return answer
    remark = f"{count_of(settings, 'distinct point')} are too few to tell"
    remark += f" beyond degree {answer.degree}" if answer.degree else ""
    if answer.laws or answer.degree >= limits.usual_degree or settings >= limits.enough_settings:
        return replace(answer, notes=(*answer.notes, f"{remark}."))
    return replace(answer, doubts=(*answer.doubts, remark))


def _is_too_long(relation: Candidate, law: FittedPolynomial, reasons: tuple[str, ...]) -> bool:
    """Whether a law is too long to state with these doubts. A thin shape in space may have mild ones."""
    limits = thresholds.shapes
    is_shape = len(law.positions) <= limits.max_doubtful_columns and relation.band <= limits.thin_band
    return len(law.terms) > limits.max_doubtful_terms and bool(set(reasons) - (MILD if is_shape else set()))


def _runner_up(doubts: list[Doubt], found: GeneratorSearch) -> Shapes | None:
    for _, _, alternative in doubts:
        if alternative is not None and sum(len(r.polynomial) for r in alternative) <= _RUNNER_UP_TERMS:
            return _measured(short_laws(alternative, found.sample), found)
    return None


def _measured(laws: dict[Candidate, FittedPolynomial], found: GeneratorSearch) -> Shapes:
    """The answer that consists of these laws, as yet without doubts."""
    sample, relations = found.sample, list(laws)
    pinned = found.codimension if relations else 0
    if relations and set(relations) != set(found.relations):
        design, error = sample.design(relations[-1].degree), max(r.distance for r in relations)
        pinned = codimension(jacobian_ranks(design, stacked(relations), error))
    distance, noise = _distance_and_noise(list(laws.values()), sample)
    return Shapes(
        laws=tuple(laws.values()),
        law_doubts=((),) * len(laws),
        scaling=sample.scaling,
        holds=sample.chosen if laws else np.ones_like(sample.chosen),
        distance=distance,
        noise=noise,
        dimension=sample.variables - pinned,
        degree=max([_complete_degree(found), *(relation.degree for relation in relations)]),
        spectra=tuple(found.spectra),
        kept=np.reshape([(relation.degree, relation.distance) for relation in relations], (-1, 2)),
        constant_within_noise=np.zeros(sample.variables, dtype=bool),
    )


def _complete_degree(found: GeneratorSearch) -> int:
    """The highest degree at which the settings were enough to show a noisy relation."""
    enough = [found.sample.settings >= settings_needed(len(spectrum)) for spectrum in found.spectra]
    return [*enough, False].index(False)


def _distance_and_noise(laws: list[FittedPolynomial], sample: ShapeSample) -> tuple[np.ndarray, np.ndarray]:
    """Each law's distance and each column's noise, in the user's units."""
    noise, scale = np.full(sample.variables, np.nan), sample.scaling.scale
    if not laws:
        return np.empty(0), noise
    rows = sample.X[sample.fit_rows[: max(_MEASURED_VALUES // len(laws), 300)]]
    values, gradients = Gradients(as_polynomials(laws, sample.scaling).normalized()).at(rows)
    steepest = np.abs(gradients).max(axis=(0, 2))
    values, gradients = values / steepest, gradients / steepest[:, None]
    distance = np.linalg.norm(values, axis=0) / np.hypot.reduce(
        np.linalg.norm(gradients, axis=0) / scale, axis=1
    )

    noisy, uses = taubin_distance(values, gradients) > sample.rounding, gradients.any(axis=0)
    noise[uses.any(axis=0)] = 0
    if noisy.any():
        # The columns of an exact law have no noise, unless a noisy law uses no others.
        not_exact = uses[noisy] & ~uses[~noisy].any(axis=0)
        used = (not_exact if not_exact.any(axis=1).all() else uses[noisy]).any(axis=0)
        variances = estimate_noise(values[:, noisy], gradients[:, noisy][:, :, used], scale[used]).variances
        freedom = max(len(rows) - np.mean([len(law.terms) - 1 for law in laws]), 1)
        noise[used] = np.sqrt(variances * len(rows) / freedom) * scale[used]
    return distance, noise
