"""Screen a wide table for terms that may form a law, one target column at a time."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from polyideal._fitting.stepwise import Features, SparseFit, stepwise
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.monomials import Monomial, Powers, cleared
from polyideal._relations.short.sample import Sample

_STRONGEST = 3  # so many of the columns that a fit chose first are tried as factors of every other column
_SHORTLIST = 30  # columns, and products of two, that match a residual best


class Proposal(NamedTuple):
    """Terms of which the first may be a combination of the others."""

    terms: tuple[Monomial, ...]
    weights: np.ndarray  # for a first fit, on the first rows of the sample; zero where the screen saw a miss


class _Factor(NamedTuple):
    column: int
    power: int = 1  # 1 or -1
    centred: bool = False


_Feature = tuple[_Factor, ...]  # a product


class Screen:
    """Sparse fits of a column to the other columns, to their logarithms, and to their products and ratios.

    Each method takes the target's position and a mask of the columns that may explain it.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._most = thresholds.laws.max_terms
        self._linear_fits: dict[tuple[int, bytes], SparseFit | None] = {}
        self._log_fits: dict[tuple[int, bytes], SparseFit | None] = {}

    def sums(self, target: int, allowed: np.ndarray) -> Iterator[Proposal]:
        if fit := self.linear_fit(target, allowed):
            yield from self._proposal([{target: 1}, {}, *({column: 1} for column in fit.support)], fit)

    def products(self, target: int, allowed: np.ndarray) -> Iterator[Proposal]:
        fit = self.log_fit(target, allowed)
        if not fit or fit.scale > thresholds.laws.max_screen_scale:
            return
        tolerance = thresholds.laws.exponent_tolerance
        powers = dict(zip(fit.support, fit.coefficients.tolist(), strict=True))
        whole = {
            column: round(power) for column, power in powers.items() if abs(power - round(power)) < tolerance
        }
        parts = {column: power for column, power in powers.items() if column not in whole}
        # Fractional exponents that add up to 1 or -1 are the shares of a sum's parts.
        if len(parts) > 1 and abs(abs(total := sum(parts.values())) - 1) < tolerance:
            if total > 0:
                terms = [{target: 1}, *({**whole, column: 1} for column in parts)]
            else:
                terms = [whole, *({target: 1, column: 1} for column in parts)]
            yield from self._proposal(terms, fit)
        for multiple in range(1, 5):
            exponents = np.rint(multiple * fit.coefficients).astype(int)
            if np.abs(multiple * fit.coefficients - exponents).max() < tolerance:
                if exponents.any():
                    product = dict(zip(fit.support, exponents.tolist(), strict=True))
                    yield from self._proposal([{target: multiple}, product], fit)
                return

    def products_in_sums(self, target: int, allowed: np.ndarray) -> Iterator[Proposal]:
        """Fits of the target, of its square, and of its product with a likely denominator."""
        linear, logarithmic = self.linear_fit(target, allowed), self.log_fit(target, allowed)
        supports = [fit.support for fit in (logarithmic, linear) if fit]
        chosen = list(dict.fromkeys(column for support in supports for column in support))
        strongest = list(dict.fromkeys(column for support in supports for column in support[:_STRONGEST]))[:4]
        rows = self._pool(target)
        limit = linear.scale / thresholds.laws.product_gain if linear and linear.scale > 1e-6 else np.inf
        y = self._sample.scaled[rows, target]
        residuals = linear.residuals[rows] if linear else y
        columns = self._shortlist(residuals, rows, allowed, chosen)
        singles: list[_Feature] = [(_Factor(column),) for column in columns]
        pairs = self._best_pairs(residuals, rows, allowed)

        products = {tuple(sorted(pair)) for pair in [*combinations(chosen, 2), *pairs]}
        products |= {tuple(sorted((factor, column))) for factor in strongest for column in columns}
        ratios = {*permutations(chosen, 2), *((column, factor) for factor in strongest for column in columns)}
        features = [*singles, *((_Factor(column, -1),) for column in chosen)]
        features += [(_Factor(a), _Factor(b)) for a, b in sorted(products)]
        features += [(_Factor(a), _Factor(b, -1)) for a, b in sorted(ratios) if a != b]
        features += [(_Factor(a, 1, True), _Factor(b, 1, True)) for a, b in pairs]
        yield from self._fitted((_Factor(target),), features, rows, limit)
        if self._sample.levels[target] <= 3:
            return

        square = (_Factor(target, 1, True),) * 2
        pairs = self._best_pairs(self._values([square], self._sample.scaled[rows])[:, 0], rows, allowed)
        pairs = list(
            dict.fromkeys([*pairs, *((column, column) for column in np.flatnonzero(allowed).tolist())])
        )
        features = [(_Factor(a, 1, True), _Factor(b, 1, True)) for a, b in pairs]
        features += [(_Factor(column),) for column in np.flatnonzero(allowed).tolist()]
        yield from self._fitted(square, [(_Factor(target),), *features], rows, limit)

        for column in strongest[:2]:
            features = [
                *singles,
                *((_Factor(target), _Factor(other)) for other in columns if other != column),
            ]
            yield from self._fitted(
                (_Factor(target), _Factor(column)), [(_Factor(target),), *features], rows, limit
            )

    def linear_fit(self, target: int, allowed: np.ndarray) -> SparseFit | None:
        key = (target, allowed.tobytes())
        if key not in self._linear_fits:
            self._linear_fits[key] = stepwise(
                self._columns.raw[:, target], self._columns, allowed, self._most
            )
        return self._linear_fits[key]

    def log_fit(self, target: int, allowed: np.ndarray) -> SparseFit | None:
        key, varied = (target, allowed.tobytes()), self._sample.levels > 2
        if key not in self._log_fits:
            fit = varied[target] and stepwise(
                self._logs.raw[:, target], self._logs, allowed & varied, self._most
            )
            self._log_fits[key] = fit or None
        return self._log_fits[key]

    @cached_property
    def _columns(self) -> Features:
        return Features(self._sample.scaled)

    @cached_property
    def _logs(self) -> Features:
        with np.errstate(divide="ignore"):
            return Features(np.log(np.abs(self._sample.scaled)))

    def _pool(self, target: int) -> np.ndarray:
        """Enough rows with the target that a few hundred have four more cells."""
        rows = self._sample.complete_rows([target])
        complete = self._sample.present[rows[:500]].mean() ** 4
        return rows[: int(1.2 * thresholds.laws.screen_rows / max(complete, 0.25))]

    def _shortlist(
        self, residuals: np.ndarray, rows: np.ndarray, allowed: np.ndarray, chosen: list[int]
    ) -> list[int]:
        """The columns that were chosen, and those whose size goes best with the residual's size or sign."""
        matches = np.abs(_standardized(residuals) @ self._columns.values[rows])
        ranked = [column for column in np.argsort(-matches, kind="stable").tolist() if allowed[column]]
        return list(dict.fromkeys([*chosen, *ranked]))[:_SHORTLIST]

    def _best_pairs(
        self, residuals: np.ndarray, rows: np.ndarray, allowed: np.ndarray
    ) -> list[tuple[int, int]]:
        """Among all pairs of columns, those whose centred product matches the residual best."""
        columns = np.flatnonzero(allowed)
        values = self._columns.values[np.ix_(rows, columns)].astype(np.float32)
        weighted = values * _standardized(residuals).astype(np.float32)[:, None]
        matches = np.triu((weighted.T @ values) ** 2 / ((weighted**2).T @ values**2 + 1e-9))
        count = min(_SHORTLIST, np.count_nonzero(matches))
        first, second = np.unravel_index(
            np.argsort(-matches, axis=None, kind="stable")[:count], matches.shape
        )
        return list(zip(columns[first].tolist(), columns[second].tolist(), strict=True))

    def _values(self, features: list[_Feature], X: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            factors = np.hstack([np.ones((len(X), 1)), X, 1 / X, X - self._columns.center])
            places = np.zeros((2, len(features)), dtype=int)
            for index, feature in enumerate(features):
                for order, (column, power, centred) in enumerate(feature):
                    places[order, index] = 1 + column + X.shape[1] * ((power < 0) + 2 * centred)
            return factors[:, places[0]] * factors[:, places[1]]

    def _fitted(
        self, target: _Feature, features: list[_Feature], rows: np.ndarray, limit: float
    ) -> Iterator[Proposal]:
        """Propose the fit if it gives the target's column to within `limit` of its spread."""
        levels = self._sample.levels
        features = [
            f
            for f in features
            if all(levels[c] > 2 or (power > 0 and f.count(f[0]) == 1) for c, power, _ in f)
        ]
        if not features:
            return
        X = self._sample.scaled[rows]
        values = self._values([target, *features], X)
        fit = stepwise(values[:, 0], Features(values[:, 1:]), np.ones(len(features), dtype=bool), self._most)
        if not fit or fit.scale > thresholds.laws.max_screen_scale:
            return
        used, column = [target, *(features[place] for place in fit.support)], target[0].column
        # A product can be fitted well by its own factors, which says nothing about the target's column.
        moved = X + 1e-3 * self._columns.spread[column] * (np.arange(X.shape[1]) == column)
        with np.errstate(all="ignore"):
            slopes = 1e3 * (self._values(used, moved) - self._values(used, X)) @ np.r_[1, -fit.coefficients]
            distances = np.abs(fit.residuals * fit.spread / slopes)
        distances = distances[~np.isnan(distances)]
        if len(distances) and np.quantile(distances, 0.55, method="lower") / 0.755 < min(
            limit, thresholds.laws.max_screen_scale
        ):
            residuals = np.full(self._sample.count, np.nan)
            residuals[rows] = fit.residuals
            terms = [term for feature in used for term in _expanded(feature)]
            yield from self._proposal([*terms, {}], fit._replace(residuals=residuals))

    def _proposal(self, terms: list[Powers], fit: SparseFit) -> Iterator[Proposal]:
        if fit.scale <= thresholds.laws.max_screen_scale:
            with np.errstate(invalid="ignore"):
                close = np.abs(fit.residuals) <= 4 * fit.scale
            yield Proposal(tuple(dict.fromkeys(cleared(terms))), close.astype(float))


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
    size = 2.5 * np.abs(centred[known]).mean() + 1e-300
    clipped = np.clip(centred / size, -1, 1)
    return clipped - known * clipped[known].mean()
