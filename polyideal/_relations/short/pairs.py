"""Screen a wide table for sums whose terms are products or ratios of two columns."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from polyideal._fitting.robust import robust_deviation
from polyideal._relations.short.limits import (
    HOPEFUL_SCALE,
    PRODUCT_GAIN,
    PROPOSED_SCALE,
    SCREEN_TERMS,
)
from polyideal._relations.short.monomials import Powers
from polyideal._relations.short.proposals import Allowed, Proposal, Screen
from polyideal._search.stepwise import SCREEN_ROWS, Features, SparseFit, stepwise

_STRONGEST = 4  # so many of the columns that the plain fits chose first are paired with every other column
_WEIGHT_PAIRS = 6  # the weights of a mean are sought in so many of the products that match best
_SHORTLIST = 30  # so many columns, and so many products of two, that match a residual best are tried


class _Factor(NamedTuple):
    column: int
    power: int = 1  # 1 or -1
    centred: bool = False


_Feature = tuple[_Factor, ...]  # the product of one or two factors


class PairScreen:
    """Sparse fits of one target to products and ratios, guided by its fits to the plain columns."""

    def __init__(self, screen: Screen, target: int, allowed: Allowed) -> None:
        self._screen, self._sample, self._target = screen, screen.sample, target
        self._allowed = sorted(allowed)
        self._linear = screen.fit(target, allowed)
        self._closest = min((fit.scale for fit in screen.fits(target, allowed)), default=1.0)
        supports = [fit.support for fit in screen.fits(target, allowed)]
        self._chosen = list(dict.fromkeys(column for support in supports for column in support))
        leading = dict.fromkeys(column for support in supports for column in support[: _STRONGEST - 1])
        self._strongest = list(leading)[:_STRONGEST]

    def proposals(self) -> Iterator[Proposal]:
        """The fits of the target, its inverse, square and products that beat the plain sum."""
        for target, features, values in self._problems():
            y = self._values([target], self._X)[:, 0]
            fit = stepwise(y, values, np.ones(len(features), dtype=bool), SCREEN_TERMS)
            self._closest = min(self._closest, fit.scale if fit else 1.0)
            used = [target, *(features[place] for place in fit.support)] if fit else []
            if fit and self._beats_plain_sum(fit, used):
                close = np.isin(np.arange(self._sample.count), self._rows[fit.close])
                terms = [term for feature in used for term in _expanded(feature)]
                yield Proposal.of([*terms, {}], close)

    def _problems(self) -> Iterator[tuple[_Feature, list[_Feature], Features]]:
        """Each is a target, the features that may explain it, and their values."""
        y = _Factor(self._target)
        features, values = self._prepared(self._products_and_ratios())
        yield (y,), features, values
        if self._sample.levels[self._target] <= 3:
            return
        # A share such as a/(a + b) has an inverse that is a sum of ratios. The fits so far come close to any
        # such quotient, so it is not sought where they all leave much.
        if is_hopeful := self._closest < HOPEFUL_SCALE:
            yield (y._replace(power=-1),), features, values

        # On a circle or another quadric, no column need go with another. Their squares do.
        square = (y._replace(centred=True),) * 2
        pairs = self._best_pairs(self._values([square], self._X)[:, 0])
        pairs += [(column, column) for column in self._allowed]
        singles = [(_Factor(column),) for column in [self._target, *self._allowed]]
        yield square, *self._prepared([*singles, *(_centred(*pair) for pair in dict.fromkeys(pairs))])

        # A ratio of two sums is linear in the columns and their products with the target.
        for column in self._strongest[:2] if is_hopeful else ():
            singles = [(_Factor(other),) for other in [self._target, *self._shortlist]]
            products = [(y, _Factor(other)) for other in self._shortlist if other != column]
            yield (y, _Factor(column)), *self._prepared([*singles, *products])

        # A weighted mean is near a plain one, and a weight shows only in its products with the residuals.
        if self._linear and self._linear.scale < HOPEFUL_SCALE:
            parts = self._linear.support[:_STRONGEST]
            paired = (column for pair in self._best_pairs(self._residuals)[:_WEIGHT_PAIRS] for column in pair)
            if weights := [column for column in dict.fromkeys(paired) if column not in parts[:2]]:
                weighted: list[_Feature] = [
                    (_Factor(part), _Factor(weight))
                    for part in [self._target, *parts]
                    for weight in weights
                    if part != weight
                ]
                yield weighted[0], *self._prepared(weighted[1:])

    def _products_and_ratios(self) -> list[_Feature]:
        pairs = self._best_pairs(self._residuals)
        with_strongest = [(column, other) for column in self._shortlist for other in self._strongest]
        products = {tuple(sorted(pair)) for pair in [*combinations(self._chosen, 2), *pairs, *with_strongest]}
        ratios = {*permutations(self._chosen, 2), *with_strongest}
        return [
            *((_Factor(column),) for column in self._shortlist),
            *((_Factor(column, -1),) for column in self._chosen),
            *((_Factor(first), _Factor(second)) for first, second in sorted(products)),
            *((_Factor(above), _Factor(below, -1)) for above, below in sorted(ratios) if above != below),
            *(_centred(*pair) for pair in pairs),
        ]

    def _prepared(self, features: list[_Feature]) -> tuple[list[_Feature], Features]:
        """Without the powers of two-valued columns, which are those columns again."""

        def is_new(feature: _Feature) -> bool:
            return all(
                self._sample.levels[f.column] > 2 or (f.power > 0 and feature.count(f) == 1) for f in feature
            )

        features = list(filter(is_new, features))
        return features, Features(self._values(features, self._X))

    def _beats_plain_sum(self, fit: SparseFit, used: list[_Feature]) -> bool:
        """A product is fitted well by its own factors, so the errors are measured in the target."""
        step = 1e-3 * self._screen.columns.spread[self._target]
        moved = self._X + step * (np.arange(self._sample.width) == self._target)
        with np.errstate(all="ignore"):
            changes = (self._values(used, moved) - self._values(used, self._X)) @ np.r_[1, -fit.coefficients]
            errors = np.abs(1e-3 * fit.residuals * fit.spread / changes)
        errors = errors[~np.isnan(errors)]
        scale = robust_deviation(errors) if len(errors) else np.inf
        # A plain sum without residuals fits only a part of the rows, or it would have been a law.
        plain = self._linear.scale if self._linear and self._linear.scale > 1e-6 else np.inf
        return bool(scale <= min(PROPOSED_SCALE, plain / PRODUCT_GAIN))

    @cached_property
    def _rows(self) -> np.ndarray:
        """Enough rows with the target that a few hundred have four more cells."""
        rows = self._sample.complete_rows([self._target])
        complete = self._sample.present[rows[:500]].mean() ** 4
        return rows[: int(1.2 * SCREEN_ROWS / max(complete, 0.25))]

    @cached_property
    def _X(self) -> np.ndarray:
        return self._sample.scaled[self._rows]

    @cached_property
    def _residuals(self) -> np.ndarray:
        return self._linear.residuals[self._rows] if self._linear else self._X[:, self._target]

    @cached_property
    def _shortlist(self) -> list[int]:
        """The columns that were chosen, and then those that go best with the residuals."""
        values = self._screen.columns.values[self._rows[:, None], self._allowed]
        order = np.argsort(-np.abs(_standardized(self._residuals) @ values), kind="stable")
        return list(dict.fromkeys([*self._chosen, *(self._allowed[place] for place in order)]))[:_SHORTLIST]

    def _best_pairs(self, residuals: np.ndarray) -> list[tuple[int, int]]:
        """Among all pairs of columns, those whose centred product matches the residuals best."""
        values = self._screen.columns.values[self._rows[:, None], self._allowed].astype(np.float32)
        weighted = values * _standardized(residuals).astype(np.float32)[:, None]
        matches = np.triu((weighted.T @ values) ** 2 / ((weighted**2).T @ values**2 + 1e-9))
        best = np.argsort(-matches, axis=None, kind="stable")[: min(_SHORTLIST, np.count_nonzero(matches))]
        return [
            (self._allowed[a], self._allowed[b])
            for a, b in zip(*np.unravel_index(best, matches.shape), strict=True)
        ]

    def _values(self, features: list[_Feature], X: np.ndarray) -> np.ndarray:
        places = np.zeros((2, len(features)), dtype=int)
        for index, feature in enumerate(features):
            for order, (column, power, centred) in enumerate(feature):
                places[order, index] = 1 + column + X.shape[1] * ((power < 0) + 2 * centred)
        with np.errstate(all="ignore"):
            factors = np.hstack([np.ones((len(X), 1)), X, 1 / X, X - self._screen.columns.center])
            return factors[:, places[0]] * factors[:, places[1]]


def _centred(first: int, second: int) -> _Feature:
    return _Factor(first, centred=True), _Factor(second, centred=True)


def _expanded(feature: _Feature) -> list[Powers]:
    """The monomials of a product whose factors may be centred, the whole product first."""
    terms: list[Counter[int]] = [Counter()]
    for column, power, centred in feature:
        raised = [Counter({**term, column: term[column] + power}) for term in terms]
        terms = raised + terms if centred else raised
    return list(terms)


def _standardized(residuals: np.ndarray) -> np.ndarray:
    """Centred and clipped, with zero for a missing value."""
    known = np.isfinite(residuals)
    if not known.any():
        return np.zeros(len(residuals))
    centred = np.where(known, residuals - np.median(residuals[known]), 0)
    clipped = np.clip(centred / (2.5 * np.abs(centred[known]).mean() + 1e-300), -1, 1)
    return clipped - known * clipped[known].mean()
