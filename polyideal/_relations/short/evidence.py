"""Measures of how much a fitted polynomial says about a table, and of what is wrong with its residuals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import spatial, stats

from polyideal._algebra.terms import monomials, term_count
from polyideal._evidence.dependence import drift
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.fit import Fit
from polyideal._relations.short.monomials import exponents_of

_CURVE_DEGREE = 4
_Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Evidence:
    fit: Fit

    @cached_property
    def widths(self) -> np.ndarray:
        """For each cell, how far it could move before its row would no longer be close to the law."""
        fit, residuals = self.fit, self.fit.residuals
        band = (
            2 * fit.deviations
            if fit.errors.is_noisy
            else fit.errors.tolerances(residuals.X, residuals.gradients)
        )
        with np.errstate(divide="ignore", over="ignore"):
            return (band[:, None] + 1e-300) / np.abs(residuals.gradients)

    @cached_property
    def chances(self) -> np.ndarray:
        """For each cell, the chance that its row would be as close with another row's value in its place."""
        X, widths = self.fit.design.X, self.widths
        counts = np.empty(X.shape)
        for place, (column, width) in enumerate(zip(X.T, widths.T, strict=True)):
            ordered = np.sort(column)
            counts[:, place] = np.searchsorted(ordered, column + width, "right") - np.searchsorted(
                ordered, column - width
            )
        # Where no other row is near, the counts cannot resolve the chance, and the column's range stands in.
        resolution = np.maximum(widths, self.fit.residuals.precision.rounding(X))
        with np.errstate(over="ignore"):
            smooth = np.minimum(resolution / (2 * self.fit.residuals.spreads + 1e-300), 1 / len(X))
        return np.clip(np.maximum((counts - 1) / (len(X) - 1), smooth), 1e-6, 1)

    @cached_property
    def thickness(self) -> float:
        """The chance of being close by accident, for the column that the law pins down best.

        For Gaussian noise in a Gaussian column it is 1.1 times the ratio of their deviations. Unlike that
        ratio, it is not fooled by long tails, clusters or columns of mostly zeros.
        """
        return float(self.chances[self.fit.holds].mean(axis=0).min())

    @property
    def fineness(self) -> float:
        """The band's width as a share of the gap between two rows, in the column where that is least."""
        X = self.fit.design.X
        with np.errstate(all="ignore"):
            shares = self.widths / np.abs(X - np.roll(X, 1, axis=0))
        return float(np.quantile(shares, 0.4, axis=0, method="lower").min())

    @cached_property
    def share(self) -> float:
        """The share of rows that hold, each counted by how much it tests a column, for the worst column."""
        surprise = 1 - self.chances + 1e-9
        return float(np.min(self.fit.holds @ surprise / surprise.sum(axis=0)))

    @cached_property
    def repeats(self) -> np.ndarray:
        """For each row, how many rows the law cannot tell from it, itself included."""
        cells = 4 * np.median(self.widths, axis=0).clip(1e-300, 1e300)
        points = (self.fit.design.X - np.median(self.fit.design.X, axis=0)) / cells
        if self.fit.errors.kind == "relative":
            with np.errstate(all="ignore"):
                logs = np.log(np.abs(self.fit.design.X)) / (
                    4 * np.median(self.widths / np.abs(self.fit.design.X), axis=0)
                )
            points = np.where(np.isfinite(logs).all(axis=0), logs, points)
        points = np.nan_to_num(points).clip(-1e100, 1e100)
        return spatial.KDTree(points).query_ball_point(points, 1, p=np.inf, return_length=True)

    def information(self, counts: np.ndarray) -> np.ndarray:
        """For each column, the nats that the law saves in stating it, when each row counts so much."""
        holds = self.fit.holds
        share = np.clip(counts @ holds / counts.sum(), 1e-9, 1 - 1e-9)
        exceptions = -counts.sum() * (share * np.log(share) + (1 - share) * np.log1p(-share))
        return -(counts * holds) @ np.log(self.chances) - exceptions * (1 - self.chances.mean(axis=0))

    @cached_property
    def jump(self) -> float:
        """By what factor the residuals grow without the column that matters least."""
        fit, rises = self.fit, []
        for lost, kept, constant in self._factor_parts() if len(fit.terms) == 2 else self._term_parts():
            # The other parts may make up for the lost one, but the largest keeps its coefficient.
            free = np.column_stack([np.delete(kept, np.argmax(kept.std(axis=0)), axis=1), constant])
            free /= np.linalg.norm(free, axis=0) + 1e-300
            rises.append(np.sum((lost - free @ np.linalg.lstsq(free, lost)[0]) ** 2))
        return float(np.sqrt(1 + min(rises) / (fit.weights @ fit.scores**2 + 1e-9)))

    def _factor_parts(self) -> Iterator[_Parts]:
        """For each column of a product: its weighted logarithm, those of the others, and a constant."""
        fit = self.fit
        used, exponents = (fit.design.X != 0).all(axis=1), exponents_of(fit.terms, fit.columns)
        scales = (fit.row_scales * np.abs(fit.design.values[:, 0]))[used]
        logs = np.log(np.abs(fit.design.X[used])) * (exponents[0] - exponents[1]) * scales[:, None]
        for place in range(len(fit.columns)):
            yield logs[:, place], np.delete(logs, place, axis=1), scales

    def _term_parts(self) -> Iterator[_Parts]:
        """For each column of a sum: the weighted terms that need it, the others, and a constant.

        The law is first divided by the lowest power of the column that comes with another column. So in
        x*y = a*x + b, which is y = a + b/x, it is the last term that needs x.
        """
        fit = self.fit
        exponents = exponents_of(fit.terms, fit.columns)
        values = fit.design.values * fit.coefficients * fit.row_scales[:, None]
        for powers, cells in zip(exponents.T, (fit.design.X / fit.design.units).T, strict=True):
            has_others = exponents.sum(axis=1) > powers
            power = powers[has_others].min()
            lost, kept = powers != power, (powers == power) & has_others
            yield values[:, lost].sum(axis=1), values[:, kept], cells**power * fit.row_scales

    @cached_property
    def _distinct(self) -> np.ndarray:
        """The places of the distinct rows that hold."""
        design, holding = self.fit.design, np.flatnonzero(self.fit.holds)
        codes = design.sample.setting_codes(design.rows[holding], design.columns)
        return holding[np.unique(codes, return_index=True)[1]]

    @cached_property
    def _scores(self) -> np.ndarray:
        """The residuals of those rows, clipped and standardized."""
        scores = self.fit.scores[self._distinct].clip(-2.5, 2.5)
        return (scores - scores.mean()) / (scores.std() + 1e-300)

    @property
    def distinct_count(self) -> int:
        return len(self._distinct)

    @cached_property
    def misfit(self) -> float:
        """The correlation of residuals between neighbouring rows. Noise has none; a wrong form has much."""
        others = np.delete(self.fit.design.X[self._distinct], self._determined, axis=1)
        ranks = stats.rankdata(others, axis=0)
        count = min(len(ranks), 3)
        nearest = spatial.KDTree(ranks).query(ranks, count)[1].reshape(len(ranks), count)
        apart = nearest != np.arange(len(ranks))[:, None]
        return float(np.sum(self._scores[:, None] * self._scores[nearest] * apart) / max(apart.sum(), 1))

    @property
    def has_pattern(self) -> bool:
        """Whether close rows have like residuals, other than by the rounding of one column."""
        least = max(thresholds.laws.doubtful_misfit, 2.5 / np.sqrt(self.distinct_count))
        return not self.fit.rounds_one_column and self.misfit > least

    @cached_property
    def curvature(self) -> float:
        """The largest share of the residuals that a smooth curve in one column explains, beyond chance.

        It shows a wrong form even under rounding, whose errors are alike on close rows but follow no curve.
        """
        count, scores, shares = self.distinct_count, self._scores, [0.0]
        spare = count - len(self.fit.free) - _CURVE_DEGREE - 1
        for ranks in stats.rankdata(self.fit.design.X[self._distinct], axis=0).T if spare > 0 else ():
            curves = np.polynomial.legendre.legvander(2 * ranks / count - 1, _CURVE_DEGREE)
            share = np.mean((curves @ np.linalg.lstsq(curves, scores)[0]) ** 2)
            chance = stats.beta.sf(min(share, 1), _CURVE_DEGREE / 2, spare / 2) * len(self.fit.columns)
            shares.append(share * (chance < thresholds.laws.curvature_level))
        return float(max(shares))

    @cached_property
    def rivalled_by_sum(self) -> bool:
        """Whether a plain sum of its columns is as close to the rows as the law is."""
        return self._series_misfit(self._determined, 1) < 1

    def rivalled_by_series(self, length: int) -> bool:
        """Whether one column is as nearly a power series in the others, of at least so many terms.

        A series that has the law's own terms does not count.
        """
        fit, limit = self.fit, 1 + thresholds.laws.term_gain
        degree = next(each for each in range(1, length) if term_count(len(fit.columns) - 1, each) >= length)
        for place, column in enumerate(fit.columns):
            is_series = [term for term in fit.terms if column in term] == [(column,)] and fit.degree <= degree
            if not is_series and self._series_misfit(place, degree) < limit:
                return True
        return False

    def _series_misfit(self, place: int, degree: int) -> float:
        """The squared misses of one column as a polynomial in the others, over those of the law."""
        fit, rows = self.fit, self._distinct
        X = fit.design.X[rows] - fit.design.X[rows].mean(axis=0)
        spreads = np.abs(X).max(axis=0) + 1e-300
        others = np.delete(X / spreads, place, axis=1)
        terms = [term for each in range(degree + 1) for term in monomials(others.shape[1], each)]
        series = np.prod(others[:, None] ** np.array(terms), axis=2)
        scales = fit.residuals.gradients[rows, place] / fit.deviations[rows]
        own, weighted = X[:, place] * scales, series * scales[:, None]
        rest = own - weighted @ np.linalg.lstsq(weighted, own)[0]
        return float(rest @ rest / (np.sum(fit.scores[rows] ** 2) + 1e-300))

    @property
    def _determined(self) -> int:
        """The place of the column that the law pins down best."""
        return int(np.argmin(self.chances[self.fit.holds].mean(axis=0)))

    @cached_property
    def outside_influence(self) -> tuple[int, float]:
        """The other column that goes best with the residuals, and the share of them that it explains."""
        design = self.fit.design
        ranks = design.sample.ranks[design.rows[self._distinct]]
        present = ~np.isnan(ranks)
        counts = np.maximum(present.sum(axis=0), 1)
        ranks = np.nan_to_num(ranks - np.nansum(ranks, axis=0) / counts)
        shares = (self._scores @ ranks) ** 2 / (
            np.sum(ranks**2, axis=0) * (self._scores**2 @ present) + 1e-300
        )
        shares -= (2 * np.log(design.sample.width) + 6) / counts
        shares[design.columns] = -1
        return int(np.argmax(shares)), float(shares.max())

    @property
    def drift(self) -> float:
        """The correlation of residuals between successive rows, if their errors are not independent."""
        design = self.fit.design
        order = np.argsort(design.sample.positions[design.rows[self._distinct]])
        return drift(self._scores[order], design.X[self._distinct[order]])

    @property
    def collinearity(self) -> float:
        """The least correlation between two of its columns, in size, of their values or their ranks."""
        design, least = self.fit.design, []
        for table in (design.sample.scaled, design.sample.ranks):
            cells = table[np.ix_(design.rows[self._distinct], design.columns)]
            cells = cells - cells.mean(axis=0)
            cells /= np.linalg.norm(cells, axis=0) + 1e-300
            least.append(np.abs(cells.T @ cells).min())
        return float(max(least))

    @property
    def skew(self) -> float:
        """How many times further the residuals reach on one side of their median than on the other."""
        low, middle, high = np.quantile(self.fit.scores[self._distinct], [0.04, 0.5, 0.96])
        return float(max(high - middle, middle - low) / (min(high - middle, middle - low) + 0.1))

    @property
    def one_sidedness(self) -> float:
        """The share of the rows that break the law which lie on its more common side."""
        above = np.mean(self.fit.residuals.values[~self.fit.holds] > 0) if not self.fit.holds.all() else 0.5
        return float(max(above, 1 - above))
