"""Turn dense polynomials into short laws in the user's units, and have those judged."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._evidence.column_noise import Noise, estimate_noise
from polyideal._evidence.zero_sets import ShapeJudgement
from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.estimate import Estimate
from polyideal._relations.polynomials import expression_of
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._results.fitted import FittedPolynomial
from polyideal._search.implicit import ImplicitFit
from polyideal._search.pruning import Pruned, Pruner
from polyideal._search.spectrum import spectrum
from polyideal._terms.design import Design

_FIT_CELLS = 4_000_000  # rows times terms times laws, in the final fit
_WEIGHT_FLOOR = (
    0.2  # this share of the mean variance is added to each row's, so that singular points decide no fit
)
_FEW_COLUMNS = 3  # among more, each column must earn its place in a law


@dataclass(frozen=True, eq=False)
class Generator:
    degree: int
    polynomial: np.ndarray  # in standard units
    fitted: FittedPolynomial
    judgement: ShapeJudgement


def short_laws(
    sample: ShapeSample, degree: int, dense: np.ndarray, multiples: np.ndarray, verdicts: list[ShapeJudgement]
) -> Iterator[Generator]:
    """Write each of the `dense` polynomials with few terms, by adding the others and the known `multiples`.

    `verdicts` holds the judgement of each, and lastly of the best law of the ideal so far.
    """
    block, count = dense, dense.shape[1]
    holds = np.all([~verdict.errors.strays for verdict in verdicts[:count]], axis=0)
    points, design = sample.points[holds], _fit_design(sample, degree, dense, holds)
    error = max(taubin_distance(*design.at(block, points)).max(), sample.rounding)
    if (
        error > sample.rounding
    ):  # many terms on few rows come closer than the noise, which the judge allows for
        error = max(error, verdicts[0].distance)
    noise = estimate_noise(*design.at(block, points), sample.scaling.scale, sample.proportions)
    if count == 1 and error > sample.rounding:
        design = _weighted(design, block, noise)
    # Errors that drift or follow a pattern do not average out.
    inflation = 1 + (verdicts[0].inflation ** 2 - 1) * len(design.points) / len(points)
    fit, pruner = (
        ImplicitFit(design, noise, sample.rounding, inflation),
        Pruner(design, sample.scaling, count, homogeneous=sample.is_projective),
    )
    block = pruner.in_few_columns(block, multiples)
    for place in range(count):
        others = np.hstack([multiples, np.delete(block, place, axis=1)])
        pruned = pruner.shortest(fit, block[:, place], others, error)
        if taubin_distance(*design.at(pruned.estimate.coefficients[:, None], points)).item() > 2 * error:
            # The errors were too large for Wald's tests, so the law keeps all its terms.
            pruned = pruner.unpruned(fit, block[:, place].copy())
        polynomial = block[:, place] = pruned.estimate.coefficients * pruner.divisors(pruned.kept)
        fitted = _in_user_units(pruned, pruner, sample.scaling)
        rounded = fitted.rationalized()
        judgement = sample.judge(
            degree,
            polynomial,
            noise.variances * (error > sample.rounding),
            rounded.rationals.count(None),
            expression=expression_of(rounded),
            gains=_gains(pruned, pruner) if len(fitted.positions) > _FEW_COLUMNS else (),
            companion=verdicts[-1],
            isolation=verdicts[0].isolation,
        )
        yield Generator(degree, polynomial, fitted, judgement)


def _fit_design(sample: ShapeSample, degree: int, dense: np.ndarray, holds: np.ndarray) -> Design:
    """The rows that hold, and as many more as the fit can afford that are no further off than those."""
    library = sample.design(degree).library
    rows = sample.fit_rows[: max(_FIT_CELLS // dense.size, sample.count)]
    points = sample.scaling.apply(sample.X[rows])
    sizes = np.abs(library.values(points) @ dense)
    kept = np.all(sizes <= 1.5 * sizes[: sample.count][holds].max(axis=0), axis=1)
    kept[: sample.count] = holds
    return Design(library, points[kept if holds.mean() > 0.99 else np.flatnonzero(holds)])


def _weighted(design: Design, law: np.ndarray, noise: Noise) -> Design:
    """Weight each point by the inverse of the size that its residual is expected to have.

    That size is taken at the nearest point of the zero set. At the point itself it would depend on the
    point's own noise, and bias the fit.
    """
    values, gradients = design.at(law)
    expected = gradients**2 @ noise.variances
    floor = _WEIGHT_FLOOR * expected.mean()
    nearest = design.points - values / (expected + floor / 20) * gradients[:, 0] * noise.variances
    expected = design.at(law, nearest)[1][:, 0] ** 2 @ noise.variances
    return design.weighted(np.sqrt(floor / (expected + floor)))


def _gains(pruned: Pruned, pruner: Pruner) -> list[float]:
    """For each column of the law, how many times further off its other terms must stay."""

    def distance(kept: np.ndarray) -> float:
        return spectrum(pruner.design, pruner.basis(~kept)).distances[0] if kept.any() else np.inf

    own = distance(pruned.kept) + 1e-300
    uses = (pruner.exponents > 0).T
    return [distance(pruned.kept & ~column) / own for column in uses if np.any(column & pruned.kept)]


def _in_user_units(pruned: Pruned, pruner: Pruner, scaling: Scaling) -> FittedPolynomial:
    """Make the polynomial monic, and expand it in the user's units."""
    kept, leading = pruned.kept, np.flatnonzero(pruned.kept)[-1]
    present = pruner.divisors(kept)
    scaled = pruned.estimate.matrix[present]
    scaled /= scaled[-1, 0]
    # The leading coefficient is now exact, and its error passes to the others.
    scaled[:, 1:] -= np.outer(scaled[:, 0], scaled[-1, 1:])
    with np.errstate(all="ignore"):
        units = np.prod(scaling.scale ** (pruner.exponents[leading] - pruner.exponents[kept]), axis=1)
        user = units[:, None] * (pruner.expansion[np.ix_(kept, present)] @ scaled)
        size = np.prod(scaling.scale ** pruner.exponents[leading])
    if not (np.isfinite(user).all() and 1e-300 < size < 1e300 and user[:, 0].all()):
        raise ValueError("A relation's coefficients overflow in these units; rescale the columns.")
    terms, scaled_terms = (tuple(map(tuple, pruner.exponents[mask].tolist())) for mask in (kept, present))
    return FittedPolynomial(
        Estimate.of_matrix(terms, user),
        Estimate.of_matrix(scaled_terms, scaled * size),
        (*[None] * (len(terms) - 1), Fraction(1)),
    )
