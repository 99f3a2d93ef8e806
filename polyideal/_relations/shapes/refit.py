"""Turn the search's dense polynomials into short laws in the user's units."""

from fractions import Fraction
from itertools import groupby

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._evidence.column_noise import Noise, estimate_noise
from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.accidents import is_accident
from polyideal._relations.shapes.candidates import Candidate
from polyideal._relations.shapes.doubts import drift_of
from polyideal._relations.shapes.geometry import split_by_ideal
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._results.fitted import FittedPolynomial
from polyideal._search.implicit import ImplicitFit
from polyideal._search.pruning import Pruned, Pruner
from polyideal._terms.design import Design


def short_laws(relations: list[Candidate], sample: ShapeSample) -> dict[Candidate, FittedPolynomial]:
    """Refit the relations on more rows and with few terms. Those that hold by accident are left out."""
    laws: dict[Candidate, FittedPolynomial] = {}
    lower: list[np.ndarray] = []  # for each lower degree, its shortened relations as columns
    error = 0.0  # the largest distance so far, which is about the error of the coefficients
    for degree, members in groupby(
        sorted(relations, key=lambda r: (r.degree, r.distance)), lambda r: r.degree
    ):
        group = list(members)
        block = np.column_stack([relation.polynomial for relation in group])
        design = sample.fit_design(degree, len(group))
        if len(relations) == 1 and not group[0].exact:
            design = _weighted(design, block, sample)
        pruner = Pruner(design, sample.scaling, len(relations))
        multiples = split_by_ideal(design, lower + sample.level_polynomials(degree), error)[0]
        distances = np.array([max(relation.distance, sample.rounding) for relation in group])
        stop = 0  # the relations before `stop` are precise enough to be added to the current one
        for place, relation in enumerate(group):
            if place == stop:
                stop = int(np.sum(distances <= thresholds.shapes.max_mixing_ratio * distances[place]))
                error = max(error, distances[stop - 1])
                inflation = max(_variance_inflation(r, sample, len(design.points)) for r in group[place:stop])
                fit = ImplicitFit(
                    design, _noise(design, block[:, place:stop], sample), sample.rounding, inflation
                )
            others = np.hstack([multiples, block[:, :place], block[:, place + 1 : stop]])
            pruned = pruner.shortest(fit, block[:, place], others, error)
            before, after = taubin_distance(*design.at(np.c_[block[:, place], pruned.estimate.coefficients]))
            if after > thresholds.shapes.tier_ratio * max(before, error):
                # The errors were too large for Wald's tests, so the relation keeps all its terms.
                pruned = pruner.unpruned(fit, block[:, place].copy())
            block[:, place] = pruned.estimate.coefficients
            terms = pruner.exponents[pruned.kept]
            if not is_accident(block[:, place], terms, degree, sample, drift_of(relation, sample)):
                laws[relation] = _in_user_units(pruned, pruner, sample.scaling)
        lower.append(block)
    return laws


def _noise(design: Design, polynomials: np.ndarray, sample: ShapeSample) -> Noise:
    return estimate_noise(*design.at(polynomials, sample.points), sample.scaling.scale, sample.noise)


def _weighted(design: Design, relation: np.ndarray, sample: ShapeSample) -> Design:
    """Weight each point by the inverse of the size that its residual is expected to have.

    That size is taken at the nearest point of the zero set. At the point itself it would depend on the
    point's own noise, and bias the fit.
    """
    variances = _noise(design, relation, sample).variances
    values, gradients = design.at(relation)
    expected = gradients**2 @ variances
    floor = thresholds.shapes.weight_floor * expected.mean()
    nearest = design.points - values / (expected + floor / 20) * gradients[:, 0] * variances
    expected = design.at(relation, nearest)[1][:, 0] ** 2 @ variances
    return design.weighted(np.sqrt(floor / (expected + floor)))


def _variance_inflation(relation: Candidate, sample: ShapeSample, rows: int) -> float:
    """The factor on the covariance of a fit to so many rows, for errors that do not average out.

    For a pattern it is the reduced chi-square (Birge's ratio). For a drift it is that of an autoregression.
    """
    pattern, correlation = relation.pattern, drift_of(relation, sample)
    inflation = (1 + correlation) / (1 - correlation)
    if pattern and pattern.p_value < thresholds.shapes.level:
        inflation = max(inflation, pattern.reduced_chi_square)
    return 1 + (inflation - 1) * rows / sample.count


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
