"""Tests of whether residuals are noise alone, or still depend on the columns."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import special, stats

from polyideal._evidence.dependence import neighbour_correlation, neighbour_log_p_value, neighbour_pairs
from polyideal._fitting.thresholds import thresholds

_NEIGHBOURS = 6
_MAX_PAIRED = 12  # columns whose pairs are tested
_CLIP = 4.0  # deviations, beyond which a residual counts as far


def unit_ranks(values: np.ndarray) -> np.ndarray:
    """The ranks along the first axis, scaled to (0, 1). They depend on no unit, and ties share theirs."""
    return (stats.rankdata(values, axis=0) - 0.5) / len(values)


def smooth_basis(ranks: np.ndarray, size: int) -> np.ndarray:
    """The (rows, size) cosines of increasing frequency, which span the smooth functions of one column."""
    return np.cos(np.pi * ranks[:, None] * np.arange(1, size + 1))


def log_p_value(basis: np.ndarray, residuals: np.ndarray) -> float:
    """The logarithm of the chance that noise matches these columns as well as the residuals do."""
    values, vectors = np.linalg.eigh(basis.T @ basis)
    kept = values > 1e-9 * values.max(initial=0)
    rank, total = int(kept.sum()), float(residuals @ residuals)
    if not 0 < rank < len(residuals) - 1 or not total:
        return 0.0
    share = min(float(((residuals @ basis @ vectors[:, kept]) ** 2 / values[kept]).sum()) / total, 1.0)
    chance = special.betainc((len(residuals) - rank) / 2, rank / 2, 1 - share)
    return float(np.log(chance)) if chance > 0 else -700.0 - len(residuals) * share


class ResidualTests:
    """Tests on the rows of one table."""

    def __init__(self, X: np.ndarray) -> None:
        self.ranks = unit_ranks(X)
        self._size = int(np.clip(np.sqrt(len(X)) / 2, 1, 8))

    @cached_property
    def _pairs(self) -> np.ndarray:
        """The (2, pairs) positions of rows that are near each other, each pair once."""
        return neighbour_pairs(self.ranks, int(np.clip(len(self.ranks) // 12, 2, _NEIGHBOURS)))

    def _without_lone_strays(self, scaled: np.ndarray) -> np.ndarray:
        """Clipped residuals, with 0 for a far row unless most of its neighbours are far on its side too.

        Far rows that lie together show a misfit. Scattered ones do not, even if all of them are too high.
        """
        side = np.sign(scaled) * (np.abs(scaled) > _CLIP)
        rows, alike = self._pairs.ravel(), np.tile(side[self._pairs].prod(axis=0) > 0, 2)
        agreeing, neighbours = (np.bincount(rows, weights, len(scaled)) for weights in (alike, None))
        lone = (side != 0) & ((agreeing < 2) | (2 * agreeing <= neighbours))
        return np.where(lone, 0.0, np.clip(scaled, -_CLIP, _CLIP))

    def misfit_share(self, scaled: np.ndarray) -> float:
        """The share of the variance that is misfit, from the correlation of neighbouring residuals."""
        return neighbour_correlation(self._without_lone_strays(scaled), self._pairs)

    def log_p_value(self, scaled: np.ndarray, signal: np.ndarray) -> float:
        """Of the residuals being independent of the columns. Both arguments are in units of the noise.

        The tests are the correlation of neighbours, and smooth functions of each column and of the fitted
        values, alone and times the fitted values. Bonferroni's rule joins them.
        """
        clipped = self._without_lone_strays(scaled)
        neighbours = neighbour_log_p_value(clipped, self._pairs)
        smooth = [log_p_value(basis, clipped) for basis in self._bases(signal)]
        return min(neighbours, min(smooth) + np.log(len(smooth))) + np.log(2)

    def related_columns(self, others: np.ndarray, scaled: np.ndarray, signal: np.ndarray) -> list[int]:
        """The positions of further columns on which the residuals depend, the surest first.

        Each is tested alone and together with the present ones. If none passes, pairs of them are tested,
        since a wave of a difference shows in neither of its columns alone.
        """
        clipped, ranks = np.clip(scaled, -_CLIP, _CLIP), unit_ranks(others).T
        bases = [smooth_basis(column, min(self._size, 4)) for column in ranks]
        partners = [1.0, signal[:, None], *(own[:, :1] * signal[:, None] for own in self._column_bases)]
        chances: dict[tuple[int, ...], float] = {
            (place,): min(log_p_value(basis * partner, clipped) for partner in partners)
            + np.log(len(partners))
            for place, basis in enumerate(bases)
        }
        level = np.log(thresholds.formulas.column_level / 10 / len(bases))
        if min(chances.values()) > level and np.var(signal) < 1:
            level -= np.log(len(bases) + len(self._column_bases))
            pool = dict(enumerate(bases[:_MAX_PAIRED])) | {
                -1 - i: own[:, :4] for i, own in enumerate(self._column_bases)
            }
            for pair in combinations(pool, 2):
                products = (pool[pair[0]][:, :, None] * pool[pair[1]][:, None, :]).reshape(len(signal), -1)
                chances[pair] = log_p_value(products, clipped)
        passed = sorted((chance, places) for places, chance in chances.items() if chance < level)
        return list(dict.fromkeys(place for _, places in passed for place in places if place >= 0))

    def _bases(self, signal: np.ndarray) -> Iterator[np.ndarray]:
        size = np.abs(signal)[:, None]
        for basis in (*self._column_bases, smooth_basis(unit_ranks(signal), self._size)):
            yield basis
            yield basis * size
        if self.ranks.shape[1] > 1 and self.ranks.shape[1] ** 2 < len(signal) / 10:
            yield self._interactions * signal[:, None]

    @cached_property
    def _column_bases(self) -> list[np.ndarray]:
        return [smooth_basis(column, self._size) for column in self.ranks.T]

    @cached_property
    def _interactions(self) -> np.ndarray:
        centred = self.ranks.T - 0.5
        return np.transpose([first * second for first, second in combinations(centred, 2)])
