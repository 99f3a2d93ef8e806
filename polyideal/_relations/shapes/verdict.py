"""Whether the evidence on one candidate makes it a relation."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from scipy import stats

from polyideal._relations.shapes.candidates import LEVEL, WIDEST, Candidate
from polyideal._relations.shapes.sample import Sample

THICK = 0.12  # a band wider than this, in standard units, must also look like Gaussian noise
# With many points any real measurement shows some pattern. One this small beside the noise is let pass.
_NEGLIGIBLE_MISFIT = 0.2


class Verdict(IntEnum):
    FALSE = 0
    TOO_THICK = 1  # it would have more noise than can be told from the cloud's own shape
    APPROXIMATE = 2  # its residuals have a pattern: a systematic error, or the trace of a higher degree
    SYSTEMATIC = 3  # the same, but it stands so far out that a higher degree could only model the error
    TRUE = 4


def judge(candidate: Candidate, sample: Sample, rejected: Sequence[Candidate]) -> Verdict:
    """`rejected` holds candidates of lower degree."""
    if candidate.exact:
        return Verdict.TRUE
    if any(_is_disguise(candidate, lower) for lower in rejected):
        return Verdict.FALSE
    verdict = by_pattern(candidate)
    if sample.noise is None:
        return _by_thickness(candidate, sample, verdict)
    excess = candidate.over_noise / chance_ratio(candidate.freedom)
    if excess <= 1 and candidate.band < 3 * candidate.distance:
        return max(verdict, Verdict.APPROXIMATE)
    return _by_thickness(candidate, sample, verdict) if excess <= 2 else Verdict.FALSE


def chance_ratio(freedom: int) -> float:
    """How far a root mean square exceeds a stated level by chance, and by that level's rounding."""
    return float(np.sqrt(stats.chi2.isf(LEVEL, freedom) / freedom)) + 0.05


def _is_disguise(candidate: Candidate, lower: Candidate) -> bool:
    """A multiple of `lower` can hide the pattern in its residuals, but it leaves each point as far off."""
    sizes = np.abs([candidate.offsets, lower.offsets])
    alike = np.asarray(np.corrcoef(sizes.argsort().argsort()))[0, 1]
    if alike < 0.7 or np.median(sizes[0]) < 0.6 * np.median(sizes[1]):
        return False
    # A true correction to `lower` keeps the points on their sides, while a factor changes sign somewhere.
    same_side = abs(np.mean(np.sign(candidate.offsets * lower.offsets)[sizes[1] > np.median(sizes[1])]))
    return same_side < 0.9 or by_pattern(lower) != Verdict.APPROXIMATE


def by_pattern(candidate: Candidate) -> Verdict:
    pattern, isolation = candidate.pattern, candidate.isolation
    if pattern is None:
        return Verdict.TRUE if isolation > 5 else Verdict.FALSE
    # Uniform noise, the flattest with one peak, gives 1 / kurtosis = 5/9.
    if pattern.sheets < 0.6 + 1.5 / np.sqrt(candidate.freedom):
        if pattern.p_value > LEVEL or pattern.misfit < _NEGLIGIBLE_MISFIT:
            return Verdict.TRUE
        if pattern.misfit < 1 and isolation > 30:
            return Verdict.SYSTEMATIC
        if pattern.misfit < (1 if isolation > 8 else 0.5):
            return Verdict.APPROXIMATE
    return Verdict.APPROXIMATE if isolation > 300 else Verdict.FALSE


def _by_thickness(candidate: Candidate, sample: Sample, verdict: Verdict) -> Verdict:
    linear = candidate.degree == 1
    if (
        candidate.band <= THICK
        and candidate.contrast >= 4
        and not (linear and candidate.distance > THICK / 2)
    ):
        return verdict
    if verdict != Verdict.TRUE:
        return Verdict.FALSE
    bell = is_bell(candidate)
    # A correlated Gaussian cloud is a plane with noise. Only a very flat one is taken for that.
    if candidate.band > WIDEST or (linear and sample.gaussian):
        return Verdict.TOO_THICK if bell else Verdict.FALSE
    clear = candidate.band <= THICK or candidate.contrast >= (4 if candidate.freedom > 500 else 10)
    return Verdict.TRUE if bell and clear else Verdict.FALSE


def is_bell(candidate: Candidate) -> bool:
    """Whether the squared residuals are as unpredictable as Gaussian ones."""
    pattern = candidate.pattern
    return pattern is not None and abs(pattern.sheets - 1 / 3) < 0.1 + 1 / np.sqrt(candidate.freedom)
