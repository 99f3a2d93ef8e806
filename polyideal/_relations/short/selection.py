"""Choose the fewest and shortest laws from which the others follow."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.acceptance import ShortLaw
from polyideal._relations.short.monomials import exponents_of
from polyideal._relations.short.sample import Sample


def fewest_laws(laws: Sequence[ShortLaw]) -> list[ShortLaw]:
    """Take the surest and shortest law first, and then each one that does not follow from those taken."""
    laws = [law for law in laws if not any(_is_rough_form(law, other) for other in laws)]
    laws = [law for law in laws if not any(_is_multiple(law, other) for other in laws)]
    laws = [law for law in laws if not any(_has_spare_column(law, other) for other in laws)]
    derived = {law.solved_for for law in laws if not law.doubts}

    noisy = [law for law in laws if law.fit.errors.is_noisy and not law.doubts]

    def rank(law: ShortLaw) -> tuple[object, ...]:
        fit = law.fit
        return (
            bool(law.doubts),
            fit.errors.is_noisy or not law.computed or any(_hides_noise(law, other) for other in noisy),
            fit.errors.kind != "exact",
            _size(law),
            -round(fit.holds.mean(), 1),
            len(derived.intersection(fit.columns)),
            law.thickness,
        )

    chosen: list[ShortLaw] = []
    for law in sorted(laws, key=rank):
        if any(_is_part_of(law, other) for other in laws) or any(_restates(law, other) for other in chosen):
            continue
        if not follows(law, chosen):
            chosen.append(law)
    return chosen


def _size(law: ShortLaw) -> float:
    """How long it is to read: its terms, their factors, its fitted numbers and the digits of the others."""
    fit = law.fit
    digits = sum(math.log10(abs(value.numerator) * value.denominator) for value in fit.exact if value)
    return len(fit.terms) + sum(len(term) ** 1.5 for term in fit.terms) + 2 * len(fit.free) + 0.1 * digits


def _hides_noise(law: ShortLaw, noisy: ShortLaw) -> bool:
    """Whether it may be a shorter, noisy law in other columns, whose coarser rounding covers that noise."""
    shared = set(law.fit.columns) & set(noisy.fit.columns)
    is_rounded = law.fit.errors.kind == "rounding" and not law.fit.has_plain_numbers
    is_as_thin = noisy.thickness < thresholds.laws.same_thickness * law.thickness
    return is_rounded and is_as_thin and len(shared) > 1 and _size(noisy) < _size(law)


def _is_rough_form(law: ShortLaw, other: ShortLaw) -> bool:
    """Whether chosen numbers bring a law within the rounding of its columns, and another is far thinner."""
    if law.fit.columns != other.fit.columns or other.doubts or law.fit.errors.kind != "rounding":
        return False
    return not law.fit.has_plain_numbers and thresholds.laws.same_thickness * other.thickness < law.thickness


def _is_multiple(law: ShortLaw, factor: ShortLaw) -> bool:
    """Whether a law is a shorter one without noise times a polynomial, which can make an exception hold."""
    fit, shorter = law.fit, factor.fit
    if not set(shorter.columns) <= set(fit.columns) or shorter.degree >= fit.degree:
        return False
    is_sure = factor.computed and not shorter.errors.is_noisy
    return is_sure and _has_gradient_of(law, [factor], sorted(fit.columns))


def _is_part_of(law: ShortLaw, other: ShortLaw) -> bool:
    """Whether a law only says that the rest of a better one is small, or often zero."""
    if law is other or not set(law.fit.columns) <= set(other.fit.columns):
        return False
    if law.fit.errors.is_noisy and other.thickness < law.thickness / 1.5:
        return True
    if not law.computed:
        return other.computed and other.thickness < law.thickness
    return other.computed and _breaks_far_more(law, other) and set(law.fit.terms) < set(other.fit.terms)


def _has_spare_column(law: ShortLaw, other: ShortLaw) -> bool:
    """Whether a fitted law uses all the columns of one without noise, and so could do without one of them."""
    if not set(other.fit.columns) < set(law.fit.columns):
        return False
    is_fitted = law.fit.errors.is_noisy or (len(law.fit.free) > 1 and law.fit.errors.kind != "exact")
    is_sure = not (other.doubts or other.fit.errors.is_noisy or _breaks_far_more(other, law))
    return is_fitted and is_sure


def _breaks_far_more(law: ShortLaw, other: ShortLaw) -> bool:
    return bool(np.mean(~other.fit.holds) < np.mean(~law.fit.holds) / 2)


def _restates(law: ShortLaw, chosen: ShortLaw) -> bool:
    """Whether a law may only repeat a chosen one, in another form that fits as well.

    That is so if it has no other columns, or if it loosely ties a derived column to one of its inputs.
    A second formula for a derived column adds nothing either, if it is doubted or just takes more columns.
    """
    shared = set(law.fit.columns) & set(chosen.fit.columns)
    is_within = len(shared) == len(law.fit.columns)
    is_longer = law.fit.degree > 1 and set(chosen.fit.columns) < set(law.fit.columns)
    if chosen.computed and law.solved_for == chosen.solved_for and (law.doubts or is_longer):
        return True
    if law.fit.errors.kind == "exact":
        return False
    if law.fit.columns == chosen.fit.columns:
        return True
    if law.computed and law.is_round:
        return is_within and law.fit.errors.is_noisy
    is_loose = bool(law.doubts) or (
        law.fit.errors.is_noisy and law.thickness > thresholds.laws.fine_thickness
    )
    return is_within or (is_loose and chosen.computed and chosen.solved_for in shared and len(shared) > 1)


def follows(law: ShortLaw, others: Sequence[ShortLaw]) -> bool:
    """Whether the law holds wherever the others do."""
    others = _connected(law, others)
    columns = sorted({column for other in others for column in other.fit.columns})
    return set(law.fit.columns) <= set(columns) and _has_gradient_of(law, others, columns)


def _has_gradient_of(law: ShortLaw, others: Sequence[ShortLaw], columns: list[int]) -> bool:
    """Whether the law's gradient is a combination of the others', at points that obey those."""
    sample = law.fit.design.sample
    tolerance = 1e-6 + max(_uncertainty(each) for each in [law, *others])
    exponents = np.vstack([exponents_of(each.fit.terms, columns) for each in [law, *others]])
    coefficients = linalg.block_diag(*(each.fit.coefficients for each in [law, *others]))
    outside = []
    for point in _typical_points(sample, columns):
        for _ in range(8):
            # The gradients are with respect to relative changes, so that no column's unit matters.
            terms = coefficients * np.prod(point**exponents, axis=1)
            lengths = np.linalg.norm(terms @ exponents, axis=1) + 1e-300
            values, gradients = terms.sum(axis=1) / lengths, terms @ exponents / lengths[:, None]
            step = np.linalg.lstsq(gradients[1:], values[1:], rcond=1e-9)[0]
            if np.abs(step).max() < 1e-8:
                break
            point = point * (1 - step.clip(-3, 3))
        combination = np.linalg.lstsq(gradients[1:].T, gradients[0], rcond=1e-9)[0]
        outside.append(np.linalg.norm(gradients[0] - combination @ gradients[1:]))
    return bool(np.median(outside) < tolerance)


def _connected(law: ShortLaw, others: Sequence[ShortLaw]) -> list[ShortLaw]:
    """The laws that could take part in deriving this one: none has a column to itself."""
    kept = list(others)
    while True:
        uses = np.bincount([column for each in [law, *kept] for column in each.fit.columns])
        fewer = [other for other in kept if uses[other.fit.columns].min() > 1]
        if len(fewer) == len(kept):
            return kept
        kept = fewer


def _uncertainty(law: ShortLaw) -> float:
    """How far the direction of the law's gradient may be off."""
    if not law.computed:
        return max(0.05, 2 * law.thickness)
    is_known = law.fit.has_plain_numbers or (law.fit.errors.kind == "exact" and not len(law.fit.free))
    return 0.0 if is_known else min(0.05, 10 * law.thickness)


def _typical_points(sample: Sample, columns: list[int]) -> np.ndarray:
    """Three rows that have most of these cells, with the gaps and zeros filled, and moved a little."""
    X = sample.scaled[:, columns]
    known = np.abs(X) > 0
    rows = np.argsort(-known.sum(axis=1), kind="stable")[:3]
    return np.where(known[rows], X[rows], 0.7) * np.random.default_rng(0).uniform(
        0.98, 1.02, (len(rows), len(columns))
    )
