"""Whether the evidence about one candidate makes it a relation."""

from enum import Enum, auto

import numpy as np
from scipy import special

from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.candidates import Candidate
from polyideal._relations.shapes.sample import ShapeSample


class Grade(Enum):
    REJECTED = auto()
    TOO_WIDE = auto()  # its residuals look like noise, but so much noise may be the cloud's own shape
    APPROXIMATE = auto()  # its residuals have a weak pattern
    SYSTEMATIC = auto()  # they have a pattern, but it is so isolated that the pattern is an error of the data
    CLEAN = auto()


def grade(candidate: Candidate, sample: ShapeSample) -> Grade:
    if candidate.exact:
        return Grade.CLEAN
    limits, by_pattern = thresholds.shapes, _grade_by_pattern(candidate)
    if sample.noise is not None:
        excess = candidate.over_noise / largest_chance_ratio(candidate.freedom)
        if excess > limits.max_over_stated_noise:
            return Grade.REJECTED
        # The user has said that so much noise is to be expected, so the band may be wide.
        if excess <= 1 and candidate.band < limits.same_noise_ratio * candidate.distance:
            return Grade.APPROXIMATE if by_pattern is Grade.REJECTED else by_pattern

    wide_plane = candidate.degree == 1 and candidate.distance > limits.max_plane_distance
    if candidate.band <= limits.thin_band and candidate.contrast >= limits.clear_contrast and not wide_plane:
        return by_pattern
    if by_pattern is not Grade.CLEAN or not _has_gaussian_residuals(candidate):
        return Grade.REJECTED
    if candidate.band > limits.max_band or (candidate.degree == 1 and _is_gaussian(sample.points)):
        return Grade.TOO_WIDE
    return Grade.CLEAN


def largest_chance_ratio(freedom: int) -> float:
    """How far a root mean square can exceed a stated noise level, by chance and by that level's rounding."""
    limits = thresholds.shapes
    return float(np.sqrt(special.chdtri(freedom, limits.level) / freedom)) + limits.stated_noise_error


def _grade_by_pattern(candidate: Candidate) -> Grade:
    limits, pattern, isolation = thresholds.shapes, candidate.pattern, candidate.isolation
    if pattern is None:
        return Grade.CLEAN  # it is a candidate only because a wide gap follows it
    # The second term allows for the sampling error of the share.
    one_sheet = pattern.predictable_share < limits.max_predictable_share + 1.5 / np.sqrt(candidate.freedom)
    if one_sheet and (pattern.p_value > limits.level or pattern.misfit < limits.negligible_misfit):
        return Grade.CLEAN
    if one_sheet and pattern.misfit < 1 and isolation > limits.systematic_isolation:
        return Grade.SYSTEMATIC
    if one_sheet and pattern.misfit < limits.approximate_misfit:
        return Grade.APPROXIMATE
    if isolation > limits.overwhelming_isolation and candidate.distance < limits.computed_distance:
        return Grade.SYSTEMATIC
    return Grade.REJECTED


def _has_gaussian_residuals(candidate: Candidate) -> bool:
    tolerance = thresholds.shapes.gaussian_share_error + 1 / np.sqrt(candidate.freedom)
    return candidate.pattern is not None and abs(candidate.pattern.predictable_share - 1 / 3) < tolerance


def _is_gaussian(points: np.ndarray) -> bool:
    """Whether Mardia's kurtosis, within three standard errors, is at least that of a Gaussian cloud."""
    count, variables = points.shape
    squared_radii = count * np.sum(np.linalg.qr(points - points.mean(axis=0))[0] ** 2, axis=1)
    expected = variables * (variables + 2)
    least = expected * (count - 1) / (count + 1) - 3 * np.sqrt(8 * expected / count)
    return bool(np.mean(squared_radii**2) > least)
