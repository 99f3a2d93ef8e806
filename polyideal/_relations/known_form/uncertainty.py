"""How well the rows determine the fitted parameters, and the reasons to doubt the fit."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import stats

from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import count_of
from polyideal._evidence.dependence import neighbour_correlation, neighbour_log_p_value, neighbour_pairs
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.known_form.solver import DistanceJacobian, DistanceProblem, near_rows

_SINGULAR = 1e-9  # a singular value of the Jacobian with unit columns under this is rounding error
_INVOLVED = 1e-4  # a parameter with a larger share in a singular vector changes along it
_TESTED_ROWS = 2000


def estimate_of(
    names: Sequence[str], parameters: np.ndarray, fit: DistanceJacobian, noise_given: bool
) -> tuple[Estimate, np.ndarray]:
    """The parameters with their errors, and a mask of those that the rows cannot determine at all."""
    lengths = np.linalg.norm(fit.jacobian, axis=0)
    lengths[lengths == 0] = 1
    left, singular, right = np.linalg.svd(fit.jacobian / lengths, full_matrices=False)
    regular = singular > _SINGULAR
    undetermined = np.linalg.norm(right[~regular], axis=0) > _INVOLVED
    left, freedom = left[:, regular], len(left) - int(regular.sum())
    if not freedom:  # the fit passes through every point, so only a given noise can tell its errors
        squares, undetermined = np.ones(len(left)), undetermined | (not noise_given)
    else:
        # Each row's own distance allows for noise that varies (a sandwich estimate). That takes many rows,
        # so with few the pooled variance has more weight.
        pooled = fit.distances @ fit.distances / freedom
        own = fit.distances**2 / (1 - np.sum(left**2, axis=1)).clip(1e-3)
        weight = freedom / (freedom + thresholds.checking.sandwich_rows * len(names))
        squares = weight * own + (1 - weight) * pooled
        if noise_given and pooled < 1:
            squares += (1 - weight) * (1 - pooled)
    influence = (right[regular].T / singular[regular]) @ left.T / lengths[:, None]
    return Estimate(tuple(names), parameters, square_factor(influence * np.sqrt(squares))), undetermined


def reasons_to_doubt(
    problem: DistanceProblem,
    fit: DistanceJacobian,
    estimate: Estimate,
    undetermined: np.ndarray,
    noise_given: bool,
) -> Iterator[str]:
    """`problem` and `fit` cover the rows that were fitted."""
    limits, (rows, count) = thresholds.checking, fit.jacobian.shape
    if rows == count and not noise_given:
        yield f"{count_of(rows, 'row')} leave nothing over to estimate errors from; give more rows, or noise="
        return
    if undetermined.any():
        yield (
            f"the data cannot determine {_listed(estimate, undetermined)}, as other values fit equally well; "
            "replace a parameter by a number, or measure over a wider range"
        )
    if lost := int(np.sum(~fit.nearest.converged)):
        yield f"no nearest point was found for {count_of(lost, 'row')}, whose distances are first-order ones"
    distance = np.sqrt(np.mean(fit.distances**2))
    if rows == count or distance <= problem.rounding:
        return
    if (vague := _is_vague(problem, fit, estimate) & ~undetermined).any():
        yield (
            f"the data hardly determine {_listed(estimate, vague)}, whose standard errors are only rough; "
            "measure over a wider range"
        )
    squares = fit.distances @ fit.distances
    if noise_given and squares > limits.noise_excess**2 * stats.chi2.isf(limits.test_level, rows - count):
        yield f"the rows lie {distance:.2g} times as far off as the given noise explains"
    far = ~near_rows(np.abs(fit.distances), count, problem.rounding)
    if far.sum() > stats.binom.isf(limits.test_level, rows, limits.far_share):
        yield f"{far.sum():,} rows lie much further off than the rest; try robust=True, or give noise="
    elif _has_pattern(problem, fit):
        yield "neighbouring rows miss on the same side, so the equation may have the wrong form"
    moves = (problem.X - fit.nearest.points) / problem.scale
    if np.sqrt(np.mean(np.sum(moves**2, axis=1))) > limits.max_scatter:
        yield "the rows scatter about the equation almost as widely as they spread"


def _is_vague(problem: DistanceProblem, fit: DistanceJacobian, estimate: Estimate) -> np.ndarray:
    """Which parameters have an error that is large beside their value, and beyond its linear formula."""
    errors, vague = estimate.standard_errors, np.zeros(len(estimate.terms), dtype=bool)
    rows = slice(None, None, 1 + len(problem.X) // _TESTED_ROWS)
    for place in np.flatnonzero(errors > thresholds.checking.vague_share * np.abs(estimate.coefficients)):
        move = 2 * estimate.covariance[place] / errors[place]
        expected = fit.jacobian[rows] @ move
        seen = problem.on_rows(rows).linearize(estimate.coefficients + move).distances - fit.distances[rows]
        vague[place] = not np.linalg.norm(seen - expected) < np.linalg.norm(expected) / 2
    return vague


def _has_pattern(problem: DistanceProblem, fit: DistanceJacobian) -> bool:
    """Whether a row's distance resembles that of its nearest neighbour on the zero set."""
    rows = np.unique(problem.X, axis=0, return_index=True)[1]
    rows = rows[:: 1 + len(rows) // _TESTED_ROWS]
    if len(rows) < 3:
        return False
    places, distances = fit.nearest.points[rows] / problem.scale, fit.distances[rows]
    pairs, limits = neighbour_pairs(places, 1), thresholds.checking
    significant = neighbour_log_p_value(distances, pairs) < np.log(limits.test_level)
    return bool(significant and neighbour_correlation(distances, pairs) > limits.min_correlation)


def _listed(estimate: Estimate, mask: np.ndarray) -> str:
    return ", ".join(TEXT.name(estimate.terms[place]) for place in np.flatnonzero(mask))
