"""Screen a wide table for sums and for products: sparse fits of a column, and of its logarithm."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polyideal._relations.short.limits import (
    EXPONENT_TOLERANCE,
    HIGHEST_DEGREE,
    PROPOSED_SCALE,
    SCREEN_TERMS,
)
from polyideal._relations.short.monomials import Monomial, Powers, cleared
from polyideal._relations.short.sample import Sample
from polyideal._search.stepwise import Features, SparseFit, stepwise

Allowed = frozenset[int]  # the columns that may explain a target
_HIGHEST_ROOT = 4  # the target of a product may have up to this exponent


class Proposal(NamedTuple):
    """Terms of which the first may be a combination of the others."""

    terms: tuple[Monomial, ...]
    close: np.ndarray  # a mask of the sample's rows that the screen fitted, for a first fit

    @classmethod
    def of(cls, terms: Sequence[Powers], close: np.ndarray) -> "Proposal":
        return cls(tuple(dict.fromkeys(cleared(terms))), close)


def has_low_powers(fit: SparseFit) -> bool:
    """Whether a fit of logarithms has powers that a law may have. A time stamp gets a huge power."""
    return bool(np.all(np.abs(fit.coefficients) < HIGHEST_DEGREE + 1))


class Screen:
    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._fits: dict[tuple[bool, int], list[tuple[Allowed, SparseFit | None]]] = {}

    def sums(self, target: int, allowed: Allowed) -> Iterator[Proposal]:
        fit = self.fit(target, allowed)
        if fit and fit.scale <= self.largest_scale(target):
            yield Proposal.of([{target: 1}, {}, *({column: 1} for column in fit.support)], fit.close)

    def products(self, target: int, allowed: Allowed) -> Iterator[Proposal]:
        fit = self.fit(target, allowed, logarithms=True)
        if not fit or fit.scale > self.largest_scale(target) or not has_low_powers(fit):
            return
        tolerance = EXPONENT_TOLERANCE
        powers = dict(zip(fit.support, fit.coefficients.tolist(), strict=True))
        whole = {
            column: round(power) for column, power in powers.items() if abs(power - round(power)) < tolerance
        }
        parts = [column for column in powers if column not in whole]
        # Fractional exponents that add up to 1 or -1 are the shares that the parts have in a sum.
        total = sum(powers[column] for column in parts)
        if len(parts) > 1 and abs(total - 1) < tolerance:
            yield Proposal.of([{target: 1}, *({**whole, column: 1} for column in parts)], fit.close)
        if len(parts) > 1 and abs(total + 1) < tolerance:
            yield Proposal.of([whole, *({target: 1, column: 1} for column in parts)], fit.close)
        for root in range(1, _HIGHEST_ROOT + 1):
            exponents = np.rint(root * fit.coefficients).astype(int)
            if np.abs(root * fit.coefficients - exponents).max() < tolerance and exponents.any():
                yield Proposal.of(
                    [{target: root}, dict(zip(fit.support, exponents.tolist(), strict=True))], fit.close
                )
                return

    def fit(self, target: int, allowed: Allowed, *, logarithms: bool = False) -> SparseFit | None:
        """The sparse fit of a column to the allowed ones. An earlier one serves if it chose among more."""
        earlier = self._fits.setdefault((logarithms, target), [])
        for choice, fit in earlier:
            if allowed <= choice and (fit is None or allowed.issuperset(fit.support)):
                return fit
        features = self._logarithms if logarithms else self.columns
        mask = np.isin(np.arange(self.sample.width), list(allowed))
        if logarithms:
            mask &= (self.sample.levels > 2) & (self.sample.levels[target] > 2)
        fit = stepwise(features.raw[:, target], features, mask, SCREEN_TERMS)
        earlier.append((allowed, fit))
        return fit

    def fits(self, target: int, allowed: Allowed) -> list[SparseFit]:
        """The fits of the logarithms and of the columns themselves, where there are any."""
        return [fit for flag in (True, False) if (fit := self.fit(target, allowed, logarithms=flag))]

    def largest_scale(self, target: int) -> float:
        """The largest residual of a fit worth proposing. A coarsely rounded target leaves a larger one."""
        step = self.sample.precision.steps[target] / self.sample.units[target]
        rounding = step / np.sqrt(12) / self.columns.spread[target]
        limit = PROPOSED_SCALE
        return float(np.clip(1.5 * rounding, limit, 3 * limit)) if self.sample.levels[target] > 4 else limit

    @cached_property
    def columns(self) -> Features:
        return Features(self.sample.scaled)

    @cached_property
    def _logarithms(self) -> Features:
        with np.errstate(divide="ignore"):
            return Features(np.log(np.abs(self.sample.scaled)))
