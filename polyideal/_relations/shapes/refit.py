"""Turn dense polynomials into short laws in the user's units, and have those judged."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from polyideal._algebra.terms import Term, term_count
from polyideal._evidence.column_noise import Noise, estimate_noise
from polyideal._evidence.conventions import EXACT_STRAYS
from polyideal._evidence.zero_sets import ShapeJudgement
from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.estimate import Estimate
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._results.fitted import FittedPolynomial
from polyideal._search.implicit import ImplicitFit
from polyideal._search.pruning import Pruned, Pruner
from polyideal._search.spectrum import spectrum
from polyideal._terms.design import Design

_FIT_CELLS = 4_000_000  # rows times terms times laws, in the final fit
_WEIGHT_FLOOR = 0.2  # of the mean variance is added to each row's, so that singular points decide no fit
_FEW_COLUMNS = 3  # among more, each column must earn its place in a law


class Generator(NamedTuple):
    degree: int
    polynomial: np.ndarray  # in standard units, up to its own degree
    fitted: FittedPolynomial
    judgement: ShapeJudgement
    lacking: Term | None  # a dropped term that may well belong to it


def short_laws(
    sample: ShapeSample,
    degree: int,
    dense: np.ndarray,
    multiples: np.ndarray,
    verdicts: list[ShapeJudgement],
    companion: ShapeJudgement,
) -> Iterator[Generator]:
    """Write each of the `dense` polynomials with few terms, by adding the others and the known `multiples`.

    `verdicts` holds the judgement of each, and `companion` that of the best law of the ideal so far.
    """
    holds = ~np.any([verdict.errors.strays for verdict in verdicts], axis=0)
    design, at_points = _fit_design(sample, degree, dense, holds), sample.design(degree).at(dense)
    at_points = at_points[0][holds], at_points[1][holds]
    error = max(taubin_distance(*at_points).max(), sample.rounding)
    noise = estimate_noise(*at_points, sample.scaling.scale, sample.proportions)
    is_noisy = error > sample.rounding
    if len(verdicts) == 1 and is_noisy:
        design = _weighted(design, dense, noise)
    # Errors that drift or follow a pattern do not average out.
    inflation = 1 + (verdicts[0].inflation ** 2 - 1) * len(design.points) / holds.sum()
    fit = ImplicitFit(design, noise, sample.value_error, inflation)
    pruner = Pruner(design, sample.scaling, len(verdicts), homogeneous=sample.is_projective)
    for pruned in pruner.short_basis(fit, dense, multiples, error):
        fitted = _in_user_units(pruned, pruner, sample.scaling.scale)
        polynomial, rounded = pruned.estimate.coefficients, fitted.rationalized()
        constants, variances = rounded.rationals.count(None), noise.variances * is_noisy
        # The verdict is on the law as it is printed, since fitted slopes would blur a few levels of misses.
        stated = np.zeros(len(polynomial))
        stated[pruner.divisors(pruned.kept)] = rounded.scaled.coefficients
        verdict = sample.judge(
            degree, stated / np.abs(stated).max(), variances, constants, rounded.expression
        )
        gains = _gains(pruned, pruner) if len(fitted.positions) > _FEW_COLUMNS else ()
        verdict = replace(verdict, gains=gains, isolation=verdicts[0].isolation)
        # A law of a lower degree was passed over before, and its multiples are no evidence for it.
        if sum(fitted.terms[-1]) == degree:
            verdict = replace(verdict, companion=companion)
        polynomial = polynomial[: term_count(sample.variables, sum(fitted.terms[-1]))]
        yield Generator(degree, polynomial, fitted, verdict, pruned.lacking)


def _fit_design(sample: ShapeSample, degree: int, dense: np.ndarray, holds: np.ndarray) -> Design:
    """The rows that hold. If nearly all do, as many more as the fit can afford that are no further off."""
    library = sample.design(degree).library
    count = _FIT_CELLS // dense.size * (holds.mean() > 1 - EXACT_STRAYS)
    points = sample.scaling.apply(sample.X[sample.fit_rows[: max(count, sample.count)]])
    sizes = np.abs(library.values(points) @ dense)
    kept = np.all(sizes <= 2 * sizes[: sample.count][holds].max(axis=0), axis=1)
    kept[: sample.count] = holds
    return Design(library, points[kept])


def _weighted(design: Design, law: np.ndarray, noise: Noise) -> Design:
    """Weight each point by the inverse of the size that its residual is expected to have.

    That size is taken at the nearest point of the zero set. At the point itself it would depend on the
    point's own noise, and bias the fit.
    """
    values, gradients = design.at(law)
    expected = gradients**2 @ noise.variances
    floor = _WEIGHT_FLOOR * expected.mean()
    moves = values / (expected + floor * _WEIGHT_FLOOR**2) * gradients[:, 0] * noise.variances
    expected = design.at(law, design.points - moves)[1][:, 0] ** 2 @ noise.variances
    return design.weighted(np.sqrt(floor / (expected + floor)))


def _gains(pruned: Pruned, pruner: Pruner) -> list[float]:
    """For each column of the law, how many times further off its other terms must stay."""

    def distance(kept: np.ndarray) -> float:
        return spectrum(pruner.design, pruner.basis(~kept)).distances[0] if kept.any() else np.inf

    own = distance(pruned.kept) + np.finfo(float).tiny
    return [distance(pruned.kept & ~terms) / own for terms in pruner.uses if np.any(terms & pruned.kept)]


def _in_user_units(pruned: Pruned, pruner: Pruner, scale: np.ndarray) -> FittedPolynomial:
    """Expand the polynomial in the user's units, and make it monic."""
    kept, present = pruned.kept, pruner.divisors(pruned.kept)
    terms, scaled_terms = (tuple(map(tuple, pruner.exponents[mask].tolist())) for mask in (kept, present))
    scaled = Estimate.of_matrix(scaled_terms, pruned.estimate.matrix[present])
    with np.errstate(all="ignore"):
        units = np.prod(scale ** np.array(terms), axis=1, keepdims=True)
        user = Estimate.of_matrix(terms, pruner.expansion[np.ix_(kept, present)] @ scaled.matrix / units)
        fitted = FittedPolynomial(user, scaled, (None,) * len(terms)).divided(-1)
    if not (np.isfinite(fitted.estimate.matrix).all() and fitted.estimate.coefficients.all()):
        raise ValueError("A relation's coefficients overflow in these units; rescale the columns.")
    return fitted
