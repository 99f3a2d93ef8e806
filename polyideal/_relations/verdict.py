"""Whether the evidence makes a candidate a relation."""

from enum import IntEnum

import numpy as np
from scipy import stats

from polyideal._relations.candidates import LEVEL, WIDEST, Candidate
from polyideal._relations.sample import Sample

# With many points any real measurement shows some pattern. One this small beside the noise is let pass.
NEGLIGIBLE_MISFIT = 0.2
THICK = 0.12  # a band wider than this, in standard units, must also look like Gaussian noise


class Verdict(IntEnum):
    FALSE = 0
    TOO_THICK = 1  # as a relation, it would have more noise than can be told from the cloud's own shape
    APPROXIMATE = (
        2  # close, with a pattern in its residuals: a systematic error, or the shadow of a higher degree
    )
    TRUE = 3


def judge(candidate: Candidate, sample: Sample) -> Verdict:
    if candidate.exact:
        return Verdict.TRUE
    if candidate.contrast < 2.5:
        return Verdict.FALSE
    if sample.noise is not None:
        if candidate.over_noise > 2 * chance_ratio(candidate.freedom):
            return Verdict.FALSE
        if (
            candidate.over_noise <= chance_ratio(candidate.freedom)
            and candidate.band < 3 * candidate.distance
        ):
            # The whole distance is within the stated noise, but a misfit that shows is still worth a look higher up.
            return max(_by_pattern(candidate, sample), Verdict.APPROXIMATE)
        return _by_pattern(candidate, sample)
    verdict = _by_pattern(candidate, sample)
    # A correlated Gaussian cloud is a plane with noise. Only a very flat one is taken for that.
    flat = candidate.degree == 1 and sample.gaussian
    if candidate.band > (THICK / 2 if flat else WIDEST):
        return Verdict.TOO_THICK if verdict == Verdict.TRUE else Verdict.FALSE
    if candidate.distance > (THICK / 2 if candidate.degree == 1 else THICK):
        sheets = candidate.pattern.sheets if candidate.pattern else 1
        if verdict != Verdict.TRUE or candidate.contrast < 4 or sheets > 0.45 + 1 / np.sqrt(sample.count):
            return Verdict.FALSE
    return verdict


def chance_ratio(freedom: int) -> float:
    """How far a root mean square exceeds its expectation by chance."""
    return float(np.sqrt(stats.chi2.isf(LEVEL, freedom) / freedom)) + 0.05


def _by_pattern(candidate: Candidate, sample: Sample) -> Verdict:
    pattern, isolation = candidate.pattern, candidate.isolation
    if pattern is None:
        return Verdict.TRUE if isolation > 5 else Verdict.FALSE
    # Uniform noise, the flattest with one peak, gives 1 / kurtosis = 5/9.
    one_sheet = pattern.sheets < 0.6 + 1.5 / np.sqrt(candidate.freedom)
    if one_sheet and (pattern.p_value > LEVEL or pattern.misfit < NEGLIGIBLE_MISFIT):
        return Verdict.TRUE
    if isolation > 300 or (one_sheet and pattern.misfit < (1 if isolation > 8 else 0.5)):
        return Verdict.APPROXIMATE
    return Verdict.FALSE
