"""Whether residuals are noise: unrelated to the columns, to the groups of rows, and to the previous row.

Most tests take `scores`, which are residuals in units of their deviations, and return a `Pattern`.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from polyideal._evidence.conventions import FIT_ERROR, LEVEL, MIN_DRIFT, SLIP_SHARE
from polyideal._evidence.dependence import neighbour_correlation, neighbour_log_p_value, neighbour_pairs

_NEIGHBOURS = 6
_FAR = 4.0  # deviations, beyond which a residual's size says no more


class Pattern(NamedTuple):
    log_chance: float = 0.0  # that noise shows as strong a pattern
    share: float = 0.0  # of the residuals' variance that it explains, beyond what chance would

    def shows(self, least_share: float = 0.0) -> bool:
        return self.log_chance < math.log(LEVEL) and self.share > least_share


def strongest(patterns: Iterable[Pattern]) -> Pattern:
    """Join several tests by Bonferroni's rule. The share is the largest among those that show."""
    tests = list(patterns) or [Pattern()]
    joined = [Pattern(min(chance + math.log(len(tests)), 0.0), share) for chance, share in tests]
    return Pattern(min(joined).log_chance, max(test.share * test.shows() for test in joined))


def unit_ranks(values: np.ndarray) -> np.ndarray:
    """The ranks along the first axis, scaled to (0, 1). They depend on no unit, and ties share theirs."""
    if values.ndim > 1:
        return np.transpose([unit_ranks(column) for column in values.T]).reshape(values.shape)
    places, counts = np.unique(values, return_inverse=True, return_counts=True)[1:]
    return (np.cumsum(counts) - counts / 2)[places] / len(values)


def smooth_basis(ranks: np.ndarray, size: int) -> np.ndarray:
    """The (rows, size) cosines of increasing frequency, which span the smooth functions of one column."""
    return np.cos(np.pi * ranks[:, None] * np.arange(1, size + 1))


def _explained(share: float, rank: int, count: int) -> Pattern:
    """Fisher's test of a regression on `rank` columns that explains this share of `count` residuals."""
    if not 0 < rank < count - 1:
        return Pattern()
    chance = special.betainc((count - rank) / 2, rank / 2, 1 - min(share, 1.0))
    beyond_chance = (share * count - rank) / (count - rank)
    return Pattern(float(np.log(chance)) if chance > 0 else -700.0 - count * share, beyond_chance)


def in_span(basis: np.ndarray, scores: np.ndarray) -> Pattern:
    """Whether the columns of `basis` match the residuals better than they would match noise."""
    basis = basis / (np.abs(basis).max(initial=0) + 1e-300)  # so that no square overflows
    values, vectors = np.linalg.eigh(basis.T @ basis)
    kept = values > 1e-9 * values.max(initial=0)
    matched = np.sum((scores @ basis @ vectors[:, kept]) ** 2 / values[kept])
    return _explained(float(matched / (scores @ scores + 1e-300)), int(kept.sum()), len(scores))


def beside_constants(
    terms: np.ndarray, slopes: np.ndarray, codes: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> Pattern:
    """Rao's test of whether the residuals ask for one of the (rows, terms) as a further term.

    Fitted constants absorb much of such a term, so only the part of it outside the span of their
    (rows, constants) `slopes` can show. The rows are sorted by the `codes` of their groups.
    """
    starts, places = np.unique(codes, return_index=True, return_inverse=True)[1:]
    both = np.nan_to_num(np.hstack([slopes, terms]) * weights[:, None], posinf=0, neginf=0)
    both /= np.abs(both).max(axis=0) + 1e-300  # so that no square overflows
    both /= np.sqrt(np.add.reduceat(both**2, starts))[places] + 1e-300
    count, slopes = slopes.shape[1], both[:, : slopes.shape[1]]
    products = np.stack([np.add.reduceat(each[:, None] * both, starts) for each in slopes.T], axis=1)
    absorbed = np.linalg.pinv(products[..., :count], hermitian=True) @ products[..., count:]
    left = both[:, count:] - np.einsum("rc,rct->rt", slopes, absorbed[places])
    is_new = np.sum(left**2, axis=0) > FIT_ERROR * len(starts)
    return strongest(in_span(each[:, None], residuals * weights) for each in left.T[is_new])


def along(column: np.ndarray, scores: np.ndarray) -> Pattern:
    """Whether the residuals follow a smooth curve in a column, whose missing cells are NaN."""
    present = ~np.isnan(column)
    if present.sum() < 3:
        return Pattern()
    basis, clipped = smooth_basis(unit_ranks(column[present]), 3), scores[present].clip(-_FAR, _FAR)
    return in_span(basis - basis.mean(axis=0), clipped - clipped.mean())


def among_groups(codes: np.ndarray, scores: np.ndarray) -> Pattern:
    """Whether the residuals' means differ between the groups with these codes (analysis of variance)."""
    groups, counts = np.unique(codes, return_inverse=True, return_counts=True)[1:]
    centred = scores.clip(-_FAR, _FAR) - scores.clip(-_FAR, _FAR).mean()
    between = np.sum(np.bincount(groups, centred) ** 2 / counts)
    return _explained(float(between / (centred @ centred + 1e-300)), len(counts) - 1, len(scores) - 1)


def failing_groups(codes: np.ndarray, broken: np.ndarray) -> np.ndarray:
    """The codes of the groups in which most rows break a law, and more than chance explains."""
    levels, groups, counts = np.unique(codes, return_inverse=True, return_counts=True)
    failures = np.bincount(groups, broken)
    if not np.any(2 * failures > counts):
        return levels[:0]
    chances = special.bdtrc(failures - 1, counts, broken.mean())
    return levels[(2 * failures > counts) & (chances * len(levels) < LEVEL)]


def has_gap(scores: np.ndarray) -> bool:
    """Whether a quarter of the range of the middle half is empty, as between a few blurred values."""
    middle = np.sort(scores)[len(scores) // 4 : -(len(scores) // 4)]
    chance = len(middle) * 0.75 ** len(middle)  # of such a gap among evenly spread values
    return len(middle) > 0 and chance < LEVEL and bool(4 * np.diff(middle).max() > np.ptp(middle))


def repeated_values(values: np.ndarray, deviations: np.ndarray, resolution: np.ndarray) -> Pattern:
    """Whether far more pairs of residuals are equal than noise would make so, as under one of a few fees."""
    step = float(np.median(resolution))
    counts = np.unique(np.rint((values - values[0]) / step), return_counts=True)[1]
    # A peak of rows that hold exactly, among rows that are off a little, is no sign of a missing term.
    counts = np.sort(counts)[:-1]
    pairs, ties = counts.sum() * (counts.sum() - 1) / 2, counts @ (counts - 1) / 2
    expected = pairs * np.mean(np.minimum(step / deviations, 1))  # over three times the Gaussian figure
    return Pattern(
        math.log(special.pdtrc(ties - 1, expected) + 1e-300) if ties else 0.0,
        float(np.sum(counts - 1) / len(values)),
    )


def is_skewed(scores: np.ndarray, is_fitted: bool) -> bool:
    """Whether the residuals reach over twice as far on one side of their median, beyond chance.

    That counts against round numbers only if the far rows are too many for slips, as heavy tails can hide.
    """
    if not is_fitted and np.mean(np.abs(scores) > _FAR) <= SLIP_SHARE:
        return False
    low, middle, high = np.quantile(scores, [0.04, 0.5, 0.96])
    return bool(
        max(high - middle, middle - low) > (2 + 10 / np.sqrt(len(scores))) * min(high - middle, middle - low)
    )


def rank_correlation(scores: np.ndarray) -> float:
    """Of each residual with the next. It is computed on ranks, so that a few stray rows do not decide it."""
    ranks = unit_ranks(scores) - 0.5
    return float(ranks[1:] @ ranks[:-1] / (ranks @ ranks + 1e-300))


def serial_correlation(scores: np.ndarray) -> float:
    """The correlation of each residual with the next, or 0 if it is too weak to matter or may be chance.

    >>> steps = np.random.default_rng(0).normal(size=500)
    >>> serial_correlation(steps), round(serial_correlation(np.cumsum(steps)), 1)
    (0.0, 1.0)
    """
    correlation, by_chance = rank_correlation(scores), -special.ndtri(LEVEL) / math.sqrt(len(scores))
    return correlation if correlation > max(MIN_DRIFT, by_chance) else 0.0


def time_orders(X: np.ndarray, positions: np.ndarray) -> Iterator[np.ndarray]:
    """The orders of the rows that may be time: the table's own, and that of each column of equal steps."""
    yield np.argsort(positions)
    for column in X.T:
        steps = np.sort(np.diff(np.sort(column)))
        if len(steps) and steps[0] > 0 and steps[len(steps) // 4] < 1.001 * steps[0]:
            yield np.argsort(column)


class Places:
    """Where each row lies, in columns whose errors are unrelated to the residuals."""

    def __init__(self, X: np.ndarray) -> None:
        self.X, self.ranks = X, unit_ranks(X)
        self._size = int(np.clip(np.sqrt(len(X)) / 2, 1, 8))

    def pattern(self, scores: np.ndarray, signal: np.ndarray | None = None) -> Pattern:
        """Whether the residuals depend on the place: those of neighbours are alike, or follow a smooth curve.

        `signal` is the fitted value in units of the noise, if there is one. A wrong factor shows times it.
        """
        clipped = self._without_lone_strays(scores)
        neighbours = Pattern(neighbour_log_p_value(clipped, self._pairs), self.misfit_share(scores))
        return strongest([neighbours, self.curve(scores, signal)])

    def curve(self, scores: np.ndarray, signal: np.ndarray | None = None) -> Pattern:
        """The smooth part of `pattern`. Errors of rounding are alike on close rows, but follow no curve."""
        clipped = self._without_lone_strays(scores)
        return strongest(in_span(basis, clipped) for basis in self._bases(signal))

    def misfit_share(self, scores: np.ndarray) -> float:
        """The share of the variance that is misfit, from the correlation of neighbouring residuals."""
        return neighbour_correlation(self._without_lone_strays(scores), self._pairs)

    @cached_property
    def column_bases(self) -> list[np.ndarray]:
        return [smooth_basis(column, self._size) for column in self.ranks.T]

    @cached_property
    def _pairs(self) -> np.ndarray:
        """The (2, pairs) positions of rows that are near each other, each pair once."""
        return neighbour_pairs(self.ranks, int(np.clip(len(self.ranks) // 12, 2, _NEIGHBOURS)))

    def _without_lone_strays(self, scores: np.ndarray) -> np.ndarray:
        """Clipped residuals, with 0 for a far row unless most of its neighbours are far on its side too.

        Far rows that lie together show a misfit. Scattered ones do not, even if all of them are too high.
        """
        side = np.sign(scores) * (np.abs(scores) > _FAR)
        rows, alike = self._pairs.ravel(), np.tile(side[self._pairs].prod(axis=0) > 0, 2)
        agreeing, neighbours = (np.bincount(rows, weights, len(scores)) for weights in (alike, None))
        lone = (side != 0) & ((agreeing < 2) | (2 * agreeing <= neighbours))
        return np.where(lone, 0.0, np.clip(scores, -_FAR, _FAR))

    def _bases(self, signal: np.ndarray | None) -> Iterator[np.ndarray]:
        yield from self.column_bases
        if signal is not None:
            # Equal fitted values must tie, since the errors of arithmetic in them follow the residuals.
            own = smooth_basis(unit_ranks(signal.round(3)), self._size)
            yield own
            yield from (basis * np.abs(signal)[:, None] for basis in (*self.column_bases, own))
        if self.ranks.shape[1] > 1 and self.ranks.shape[1] ** 2 < len(self.ranks) / 10:
            yield self._interactions if signal is None else self._interactions * signal[:, None]

    @cached_property
    def _interactions(self) -> np.ndarray:
        centred = self.ranks.T - 0.5
        return np.transpose([first * second for first, second in combinations(centred, 2)])
