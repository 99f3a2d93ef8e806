"""Cheap looks at many computed columns, which propose the few formulas that are worth judging."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from polyideal._evidence.conventions import CLOSE_SHARE
from polyideal._evidence.precision import precision_of
from polyideal._fitting.robust import medians
from polyideal._relations.short.limits import EXPONENT_TOLERANCE, PROPOSED_SCALE
from polyideal._relations.short.proposals import has_low_powers
from polyideal._search.stepwise import MIN_ROWS, Features, SparseFit, stepwise
from polyideal._terms.computed import Computed

Operand = int | Computed  # a column of the table by its position, or a computed one
Feature = tuple[Operand, ...]  # one operand, or the difference of two

SCREENED_ROWS = 600
_CLOSE = 1e-5  # of the target's spread: a fit that misses by more, and by more than rounding, is no rule
_SPARE_ROWS = 15  # beyond its columns, in a regression that looks for a determined column
_TRIALS = 4  # of such regressions, so that one is likely to meet no stray row
_GAIN = 30.0  # by which the unexplained variance must fall; chance hardly gives 10 with those spare rows


class Candidate(NamedTuple):
    """The guess that the target is a combination of some terms, each with the exponents of its operands."""

    target: int
    terms: Sequence[Mapping[Operand, int]]
    choices: float  # the logarithm of the number of computed columns among which each of its own was chosen
    offered: Sequence[Operand] = ()  # further columns that the fit may take in


class Screen:
    """Fits to at most `most` features, whose values on the screened rows are the columns of `values`."""

    def __init__(self, features: Sequence[Feature], values: np.ndarray, most: int) -> None:
        self.features, self._values, self._most = features, values, most
        self._choices = float(np.log(len(features)))

    def sums(
        self, target: int, y: np.ndarray, allowed: np.ndarray, scale: float = 0.0
    ) -> Iterator[Candidate]:
        """`scale` is the largest miss as a share of the target's spread, if more than rounding is allowed."""
        if fit := self.close_fit(y, allowed, scale):
            operands = dict.fromkeys(part for place in fit.support for part in self.features[place])
            yield Candidate(target, [{}, *({operand: 1} for operand in operands)], self._choices)

    def close_fit(self, y: np.ndarray, allowed: np.ndarray, scale: float = 0.0) -> SparseFit | None:
        fit = stepwise(y, self._plain, allowed, self._most)
        is_near = fit and fit.scale <= PROPOSED_SCALE
        return fit if fit and is_near and _is_close(fit, y, precision_of(y).step, scale) else None

    def products(
        self, target: int, y: np.ndarray, allowed: np.ndarray, scale: float = 0.0
    ) -> Iterator[Candidate]:
        logs = logarithms(y)
        fit = stepwise(logs, self._logarithms, allowed, self._most)
        if not fit or fit.scale > PROPOSED_SCALE or not has_low_powers(fit):
            return
        exponents = np.rint(fit.coefficients).astype(int).tolist()
        step = precision_of(y).step / np.exp(medians(logs))
        if np.abs(fit.coefficients - exponents).max() < EXPONENT_TOLERANCE and _is_close(fit, y, step, scale):
            powers = [(self.features[place], e) for place, e in zip(fit.support, exponents, strict=True) if e]
            if powers and all(len(feature) == 1 or exponent == 1 for feature, exponent in powers):
                yield Candidate(target, list(_multiplied_out(powers)), self._choices)

    @cached_property
    def _plain(self) -> Features:
        return Features(self._values)

    @cached_property
    def _logarithms(self) -> Features:
        return Features(logarithms(self._values))


def _multiplied_out(powers: Sequence[tuple[Feature, int]]) -> Iterator[dict[Operand, int]]:
    for operands in product(*(feature for feature, _ in powers)):
        term: dict[Operand, int] = {}
        for operand, (_, exponent) in zip(operands, powers, strict=True):
            term[operand] = term.get(operand, 0) + exponent
        yield {operand: exponent for operand, exponent in term.items() if exponent}


def _is_close(fit: SparseFit, y: np.ndarray, step: float, scale: float) -> bool:
    """Any fit is exact on a target that mostly has one value, so the rows with other values must agree."""
    limit = min(max(step / 2 / fit.spread, _CLOSE, scale), PROPOSED_SCALE)
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    misses = np.abs(fit.residuals[(y != values[counts.argmax()]) & np.isfinite(fit.residuals)])
    return fit.scale <= limit and len(misses) >= MIN_ROWS and np.mean(misses <= 2 * limit) > CLOSE_SHARE


def logarithms(values: np.ndarray) -> np.ndarray:
    """Of the absolute values, with NaN for 0."""
    return np.log(np.abs(np.where(values == 0, np.nan, values)))


def unexplained(X: np.ndarray) -> np.ndarray:
    """For each column, the share of its variance that a regression on all the others leaves.

    It is the least of a few trials on few rows each. It is NaN where there are too few cells to tell.
    """
    shares, kept = np.full(X.shape[1], np.nan), np.flatnonzero(np.isnan(X).sum(axis=0) < 0.3 * len(X))
    X, size = X[:, kept][~np.isnan(X[:, kept]).any(axis=1)], len(kept) + _SPARE_ROWS
    trials = min(len(X) // size, _TRIALS)
    for trial in range(trials if len(kept) > 1 else 0):
        cells = X[trial :: len(X) // size][:size]
        cells = cells - cells[0]
        varies = cells.any(axis=0)
        cells = cells[:, varies] / np.abs(cells[:, varies]).max(axis=0)
        cells -= cells.mean(axis=0)
        cells /= np.linalg.norm(cells, axis=0)
        inverse = np.linalg.inv(cells.T @ cells + 1e-13 * np.eye(cells.shape[1]))
        # A column that is nearly constant on these rows is matched by chance.
        is_varied = (cells != np.sort(cells, axis=0)[size // 2]).sum(axis=0) > _SPARE_ROWS / 2
        own = np.where(is_varied, size / _SPARE_ROWS / np.abs(np.diag(inverse)), np.nan)
        shares[kept[varies]] = np.fmin(shares[kept[varies]], own)
    return shares


def gains(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The factors by which the `unexplained` shares fell, and 0 where that is little or leaves much."""
    factors = before / after
    return np.where((factors > _GAIN) & (after < PROPOSED_SCALE**2), factors, 0.0)


def agree(first: np.ndarray, second: np.ndarray, tolerance: float | np.ndarray = 0.0) -> np.ndarray:
    """Along the first axis, the share of the pairs of present cells that are equal."""
    misses = np.abs(first - second)
    equal = misses <= tolerance + 1e-9 * np.abs(first)
    return equal.sum(axis=0) / np.maximum(np.isfinite(misses).sum(axis=0), MIN_ROWS)


def short_number(value: float, digits: int) -> Fraction:
    """A fraction with a small denominator if one agrees to so many digits, or else those digits."""
    simple = Fraction(value).limit_denominator(60 if digits > 2 else 12)
    is_near = abs(simple - value) <= 10.0 ** (1 - digits) * abs(value) / 5
    return simple if is_near else Fraction(f"{value:.{digits}g}")
