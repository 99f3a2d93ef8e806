"""From the search's dense polynomials to laws in the user's units."""

from fractions import Fraction

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.implicit import Fitter
from polyideal._fitting.noise import Noise, estimate_noise
from polyideal._fitting.pruning import Pruner, Sparse
from polyideal._relations.shapes.candidates import LEVEL, Candidate
from polyideal._relations.shapes.sample import Sample
from polyideal._results.fitted import FittedPolynomial as Law
from polyideal._terms.design import Design

_ALIKE = 10.0  # relations whose distances differ by more than this factor are not mixed


def readable_laws(relations: list[Candidate], sample: Sample) -> list[Law]:
    """Refit the relations on the larger sample, in a sparse basis, without those that hold by accident."""
    laws: list[Law] = []
    lower: list[np.ndarray] = []
    error = 0.0
    for degree in sorted({relation.degree for relation in relations}):
        group = sorted((r for r in relations if r.degree == degree), key=lambda relation: relation.distance)
        design = Design.up_to(degree, sample.for_fitting(degree, len(group)))
        block = np.column_stack([relation.polynomial for relation in group])
        if len(relations) == 1 and not group[0].exact:
            design = _weighted(design, block, sample)
        pruner, multiples = (
            Pruner(design, sample.scaling, len(relations)),
            design.ideal_part(lower + sample.level_polynomials(degree), error)[0],
        )
        distances = np.array([max(relation.distance, sample.rounding) for relation in group])
        stop = 0
        for place in range(len(group)):
            if place == stop:
                stop = int(np.sum(distances <= _ALIKE * distances[place]))
                fitter = _fitter(design, block[:, place:stop], sample)
                error = max(error, distances[stop - 1])
                inflation = max(_inflation(r, len(design.points) / sample.count) for r in group[place:stop])
            others = np.hstack([multiples, block[:, :place], block[:, place + 1 : stop]])
            sparse = pruner.sparsest(fitter, block[:, place], others, error, inflation)
            if _distance(design, sparse.fit.coefficients) > 2 * max(
                _distance(design, block[:, place]), error
            ):
                # The errors were too large for their linear formula, and the fit has wandered off.
                errors = fitter(block[:, place], np.eye(len(design)), inflation).error_factor
                sparse = Sparse(
                    Estimate(design.library.terms, block[:, place].copy(), errors),
                    np.ones(len(design), dtype=bool),
                )
            block[:, place] = sparse.fit.coefficients
            if not _is_accident(sparse, pruner, sample):
                laws.append(_law(sparse, pruner, sample.scaling))
        lower.append(block)
    return laws


def law_with_terms(terms: list[Term], coefficients: list[float], sample: Sample) -> Law:
    """Fit these terms of x / scale alone, from these coefficients."""
    degree = max(map(sum, terms))
    design = Design.up_to(degree, sample.for_fitting(degree, 1))
    pruner = Pruner(design, sample.scaling, 1)
    user = np.zeros(len(design))
    user[[design.library.places[term] for term in terms]] = coefficients
    start = np.linalg.solve(pruner.expansion, user)
    fit = _fitter(design, start[:, None], sample)(start, pruner.basis(user == 0))
    return _law(Sparse(fit, user != 0), pruner, sample.scaling)


def _noise(design: Design, polynomials: np.ndarray, sample: Sample) -> Noise:
    return estimate_noise(*design.at(polynomials, sample.points), sample.scaling.scale, sample.noise)


def _fitter(design: Design, polynomials: np.ndarray, sample: Sample) -> Fitter:
    return Fitter(design, _noise(design, polynomials, sample), sample.rounding / 100)


def _weighted(design: Design, relation: np.ndarray, sample: Sample) -> Design:
    """Weigh each point by its residual's expected size, taken on the zero set, where noise has no say."""
    variances = _noise(design, relation, sample).variances
    values, gradients = design.at(relation)
    expected = gradients**2 @ variances
    floor = 0.2 * expected.mean()
    feet = design.points - values / (expected + floor / 20) * gradients[:, 0] * variances
    expected = design.at(relation, feet)[1][:, 0] ** 2 @ variances
    return Design(design.library, design.points, np.sqrt(floor / (expected + floor)))


def _distance(design: Design, polynomial: np.ndarray) -> float:
    return taubin_distance(*design.at(polynomial[:, None])).item()


def _inflation(relation: Candidate, growth: float) -> float:
    """A systematic error does not average out: widen the errors by the chi-square (Birge's ratio)."""
    pattern = relation.pattern
    return 1 + (pattern.excess - 1) * growth if pattern and pattern.p_value < LEVEL else 1.0


def _is_accident(sparse: Sparse, pruner: Pruner, sample: Sample) -> bool:
    """Whether an exact relation owes that to columns of few values.

    Then it holds about as well on shuffled columns, or it has a coefficient to spare for some point.
    """
    exponents, polynomial = pruner.exponents[sparse.kept], sparse.fit.coefficients
    columns = exponents.any(axis=0)
    if _distance(pruner.design, polynomial) > sample.rounding or (
        columns.sum() == 1 and exponents.max() <= 2
    ):
        return False
    shuffled = pruner.design.at(polynomial[:, None], sample.shuffled)[0]
    if np.sum(np.abs(shuffled) > 1e-7 * np.abs(polynomial).max()) < min(10, sample.count / 4):
        return True
    rows = np.unique(pruner.design.points[:, columns], axis=0, return_index=True)[1]
    divisors = pruner.divisors(sparse.kept)
    left, singular, _ = np.linalg.svd(pruner.design.values[rows][:, divisors], full_matrices=False)
    leverage = np.sum(left[:, singular > 1e-9 * singular[0]] ** 2, axis=1)
    return bool(leverage.max() > 1 - 1e-9)


def _law(sparse: Sparse, pruner: Pruner, scaling: Scaling) -> Law:
    kept, leading = sparse.kept, np.flatnonzero(sparse.kept)[-1]
    present = pruner.divisors(kept)
    scaled = sparse.fit.matrix[present]
    scaled /= scaled[-1, 0]
    scaled[:, 1:] -= np.outer(scaled[:, 0], scaled[-1, 1:])
    with np.errstate(all="ignore"):
        units = np.prod(scaling.scale ** (pruner.exponents[leading] - pruner.exponents[kept]), axis=1)
        user = units[:, None] * (pruner.expansion[np.ix_(kept, present)] @ scaled)
        size = np.prod(scaling.scale ** pruner.exponents[leading])
    if not (np.isfinite(user).all() and 1e-300 < size < 1e300):
        raise ValueError("A relation's coefficients overflow in these units; rescale the columns.")
    terms, scaled_terms = (tuple(map(tuple, pruner.exponents[mask].tolist())) for mask in (kept, present))
    return Law(
        Estimate.of_matrix(terms, user),
        Estimate.of_matrix(scaled_terms, scaled * size),
        (*[None] * (len(terms) - 1), Fraction(1)),
    )
