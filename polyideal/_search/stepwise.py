"""A robust stepwise regression that copes with missing cells: which few features explain a target?

It is quick and rough, and meant for screening. Each step adds the feature that best matches the weighted
residual, refits all the coefficients, and drops the features that are no longer needed. Among
features that all rise together, such steps can miss a close fit, so backward elimination is tried as well.
"""

from typing import NamedTuple

import numpy as np

from polyideal._fitting.robust import robust_deviation, strict_weights

SCREEN_ROWS = 400  # on so many, a part of a sum of eight equal parts shows with a chi-square over 50
MIN_ROWS = 5  # fewer agree with some short law by chance
_GROSS_VALUE = 4.0  # interquartile ranges beyond the quartiles, where a value would dominate a fit
_STEP_GAIN = 0.04  # the share of the residual that a feature must explain; one of eight equal parts does
_MOST_BACKWARD = 60  # features for backward elimination, whose work grows with their fourth power
_BACKWARD_GAIN = 10.0  # its residual must be so many times smaller, which no regression gains by luck
_EXACT = 1e-7  # of the target's spread; the normal equations resolve no smaller residual
_QUARTILE_ROWS = 200
_MOST_REFITS = 15


class Features:
    """Columns in standard units. A gross value is clipped, and its row is not used in a fit with it."""

    def __init__(self, values: np.ndarray) -> None:
        present = np.isfinite(values)
        low, high = _quartiles(np.where(present, values, np.nan)[:_QUARTILE_ROWS])
        reach = np.where(high > low, _GROSS_VALUE * (high - low), np.inf)
        clipped = np.where(present, np.clip(values, low - reach, high + reach), 0.0)
        counts = np.maximum(present.sum(axis=0), 1)
        self.raw = values
        self.usable = present & (clipped == values)
        self.center = clipped.sum(axis=0) / counts
        clipped = (clipped - self.center) * present
        spread = np.sqrt(np.einsum("ij,ij->j", clipped, clipped) / counts)
        self.varies = spread > 1e-12 * np.abs(self.center)
        self.spread = np.where(self.varies, spread, 1.0)
        self.values = np.ascontiguousarray(clipped / self.spread)
        # Many columns lack their cells in the same rows. Each row of `patterns` is 1 where some have theirs.
        masks, known = np.ascontiguousarray(present.T), dict[bytes, int]()
        first = [known.setdefault(mask.tobytes(), place) for place, mask in enumerate(masks)]
        self.patterns = masks[list(known.values())] * 1.0
        self.pattern_of = np.searchsorted(list(known.values()), first)


class SparseFit(NamedTuple):
    support: list[int]  # the features in use, in the order in which they were chosen
    coefficients: np.ndarray  # theirs, in the units in which they were given
    residuals: np.ndarray  # on every row, in units of the target's spread; NaN where a cell is missing
    scale: float  # the size of the residual on most rows, in the same units
    spread: float  # the target's standard deviation, without its gross values

    @property
    def close(self) -> np.ndarray:
        """A mask of the rows that it fits."""
        return np.abs(self.residuals) <= 4 * self.scale


def stepwise(target: np.ndarray, features: Features, allowed: np.ndarray, most: int) -> SparseFit | None:
    """Explain `target` by a constant and at most `most` of the `allowed` features. None if none helps.

    The first steps lower the weights of rows with large residuals only mildly, since those may be the few
    rows on which a feature is not zero. When no further feature helps, the steps go on with strict weights,
    which ignore up to two fifths of the rows.
    """
    y = Features(target[:, None])
    allowed = allowed & features.varies
    if not y.varies[0] or not allowed.any() or y.usable.sum() < MIN_ROWS:
        return None
    path = _Path(y.values[:, 0], y.usable[:, 0], features)
    path.extend(allowed, most)
    if path.support:
        path.strict = True
        path.refit()
        path.drop_needless()
        path.extend(allowed, most)
    scale = path.scale() if path.support else 1.0
    start = _backward_support(y, features, allowed, scale / _BACKWARD_GAIN)
    if 0 < len(start) <= most:
        other = _Path(y.values[:, 0], y.usable[:, 0], features)
        other.start_from(start)
        path = other if other.scale() < scale / _BACKWARD_GAIN else path
    if not path.support:
        return None
    support, slopes = path.support, path.coefficients[1:] / features.spread[path.support]
    with np.errstate(invalid="ignore"):
        fitted = path.coefficients[0] + (features.raw[:, support] - features.center[support]) @ slopes
        residuals = (target - y.center[0]) / y.spread[0] - fitted
    return SparseFit(support, slopes * y.spread[0], residuals, path.scale(), y.spread[0])


def _backward_support(y: Features, features: Features, allowed: np.ndarray, goal: float) -> list[int]:
    """The features that remain of a least-squares fit to all, if that leaves a residual under `goal`."""
    rows = np.flatnonzero(y.usable[:, 0])[:SCREEN_ROWS]
    if goal < 10 * _EXACT or allowed.sum() > _MOST_BACKWARD:
        return []
    support = np.flatnonzero(allowed & (features.usable[rows].mean(axis=0) > 0.9)).tolist()
    rows = rows[features.usable[rows][:, support].all(axis=1)]
    if len(rows) < len(support) + MIN_ROWS:
        return []
    values = np.column_stack([features.values[rows][:, support], y.values[rows]])
    values -= values.mean(axis=0)
    gram = values.T @ values / len(rows) + _EXACT**2 * np.eye(len(support) + 1)
    while support:
        # The target's entry of the inverse is 1 over its residual variance, and its row holds the slopes.
        inverse = np.linalg.inv(gram)
        if not inverse[-1, -1] * goal**2 > 1:
            return []
        correlations = inverse[-1, :-1] ** 2 / np.abs(np.diag(inverse)[:-1] * inverse[-1, -1])
        worst = int(np.argmin(correlations))
        if correlations[worst] > 1 - _BACKWARD_GAIN**-1:
            break
        del support[worst]
        gram = np.delete(np.delete(gram, worst, axis=0), worst, axis=1)
    return support


class _Path:
    """The features chosen so far, with their weighted fit on some of the rows that have them all."""

    def __init__(self, target: np.ndarray, usable: np.ndarray, features: Features) -> None:
        self._target, self._usable, self._features = target, usable, features
        self.strict = False
        self.support: list[int] = []
        self.coefficients: np.ndarray = np.zeros(1)
        self._rows = np.empty(0, dtype=int)
        empty: np.ndarray = np.empty(0)
        self._design = self._inverse = self._residuals = self._weights = empty
        self._select_rows()

    def start_from(self, support: list[int]) -> None:
        """Fit these features at once."""
        self.support, self.coefficients = support, np.zeros(len(support) + 1)
        self._select_rows()
        self.refit()
        self.refit()
        self.strict = True
        self.refit()

    def scale(self) -> float:
        """The residual's standard deviation if it is Gaussian, whatever two fifths of the rows do."""
        return max(robust_deviation(self._residuals), _EXACT)

    def refit(self) -> None:
        """Iteratively reweighted least squares. Under strict weights it goes on while the residuals fall."""
        if not self.strict:
            self._solve()
            self._reweigh()
            return
        self._reweigh()
        for _ in range(_MOST_REFITS):
            before = self._scale
            self._solve()
            self._reweigh()
            if self._scale > 0.98 * before:
                break

    def extend(self, allowed: np.ndarray, most: int) -> None:
        """Add and drop features until none helps. Each is added at most once, so that the path ends."""
        self._allowed = allowed.copy()
        for _ in range(most + 4):
            if len(self.support) >= most or not self._add_best():
                break
            self.drop_needless()

    def _add_best(self) -> bool:
        """Add the feature that lowers the weighted residual most. Return False if none lowers it enough.

        A feature that would leave too few usable rows is ruled out and not added, and the result is True.
        """
        if np.abs(self._residuals).max() < 10 * _EXACT:
            return False
        shares, counts = self._shares()
        evidence = -np.maximum(counts - len(self.support) - 2, 0) * np.log1p(-shares)
        evidence[~self._allowed | (counts < len(self.support) + 4)] = 0
        best = int(np.argmax(evidence))
        if evidence[best] < self._needed_evidence() or shares[best] < _STEP_GAIN:
            return False
        self._allowed[best] = False
        if (
            np.sum(self._usable & self._features.usable[:, [*self.support, best]].all(axis=1))
            < len(self.support) + 4
        ):
            return True
        self.support.append(best)
        self.coefficients = np.append(self.coefficients, 0.0)
        self._select_rows()
        self.refit()
        return True

    def drop_needless(self) -> None:
        while len(self.support) > 1:
            squares = self._weights @ self._residuals**2 + _EXACT**2 * self._weights.sum()
            rises = (self.coefficients**2 / np.diag(self._inverse))[1:] / squares
            worst = int(np.argmin(rises))
            if rises[worst] > max(_STEP_GAIN, self._needed_evidence() / len(self._rows)) / 2:
                return
            del self.support[worst]
            self.coefficients = np.delete(self.coefficients, worst + 1)
            # The weights are kept for one fit, because the old coefficients do not suit the new support.
            self._design = np.delete(self._design, worst + 1, axis=1)
            self._solve()
            self._select_rows()
            self.refit()

    def _needed_evidence(self) -> float:
        """The chi-square that the best of so many useless features reaches."""
        return 2 * np.log(len(self._features.varies)) + 1

    def _select_rows(self) -> None:
        features = self._features
        rows = np.flatnonzero(self._usable & features.usable[:, self.support].all(axis=1))[:SCREEN_ROWS]
        if not np.array_equal(rows, self._rows):
            self._rows, self._y, self._values = rows, self._target[rows], features.values[rows]
            self._squares, self._present = self._values**2, features.patterns[:, rows]
            self._counts = self._present.sum(axis=1)[features.pattern_of]
        self._design = np.ones((len(rows), len(self.support) + 1))
        self._design[:, 1:] = self._values[:, self.support]
        self._residuals = self._y - self._design @ self.coefficients
        self._reweigh()

    def _solve(self) -> None:
        weighted = self._design.T * self._weights
        gram = weighted @ self._design
        gram.flat[:: len(gram) + 1] += 1e-13 * gram[0, 0]
        self._inverse = np.linalg.inv(gram)
        self.coefficients = self.coefficients + self._inverse @ (
            weighted @ (self._y - self._design @ self.coefficients)
        )
        self._residuals = self._y - self._design @ self.coefficients

    def _reweigh(self) -> None:
        if self.strict:
            self._scale = self.scale()
            self._weights = strict_weights(self._residuals, self._scale)
        else:
            width = 2.5 * np.abs(self._residuals).sum() / len(self._residuals) + _EXACT
            self._weights = 1 / (1 + (self._residuals / width) ** 2)

    def _shares(self) -> tuple[np.ndarray, np.ndarray]:
        """For each feature, the share of the residual that it explains, and on how many rows.

        A feature with gaps is judged on its own rows, so each pattern of gaps has its inner products.
        """
        basis, patterns = np.column_stack([self._design, self._residuals]), self._features.pattern_of
        weighted, size = basis.T * self._weights, basis.shape[1] - 1
        products, norms = weighted @ self._values, self._weights @ self._squares
        if len(self._present) > size:
            grams = self._present @ (weighted[:, None] * basis.T).reshape(-1, len(basis)).T
        else:
            grams = (weighted * self._present[:, None]) @ basis
        grams = grams.reshape(-1, size + 1, size + 1)
        inverses = np.linalg.inv(grams[:, :size, :size] + 1e-12 * self._weights.sum() * np.eye(size))
        slopes = (inverses @ grams[:, :size, size:])[..., 0]
        rest = (grams[:, size, size] - np.einsum("pt,pt->p", slopes, grams[:, :size, size]))[patterns]
        own = products[:size]
        projections = (
            inverses[0] @ own if len(grams) == 1 else np.einsum("fts,sf->tf", inverses[patterns], own)
        )
        new = norms - np.einsum("tf,tf->f", projections, own)
        match = products[size] - np.einsum("ft,tf->f", slopes[patterns], own)
        shares = np.divide(
            match**2, new * rest, out=np.zeros(len(norms)), where=(new > 1e-10 * norms) & (rest > 0)
        )
        return np.minimum(shares, 1 - 1e-9), self._counts


def _quartiles(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The quartiles of each column's distinct values, which differ even in a column of mostly zeros."""
    ordered = np.sort(values, axis=0)
    ranks = np.cumsum(np.diff(ordered, axis=0, prepend=ordered[:1]) > 0, axis=0)
    quarter, columns = ranks[-1] // 4, np.arange(values.shape[1])
    low, high = (
        ordered[np.argmax(ranks >= rank, axis=0), columns] for rank in (quarter, ranks[-1] - quarter)
    )
    return np.nan_to_num(low), np.nan_to_num(high)
