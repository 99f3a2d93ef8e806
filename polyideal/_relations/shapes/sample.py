"""The points on which the search runs: distinct rows in standard units, and not too many of them."""

from functools import cache, cached_property

import numpy as np
from scipy.spatial import KDTree

from polyideal._algebra.expressions import Sum
from polyideal._algebra.scaling import Scaling
from polyideal._evidence.judge import Context
from polyideal._evidence.settings import setting_labels
from polyideal._evidence.zero_sets import ShapeJudgement, Surroundings
from polyideal._terms.design import Design

SEARCH_ROWS = 1500
# Repeats of a setting show the noise, but would outweigh the other rows. So the settings share this many
# rows, and each keeps at least a few.
_REPEATED_ROWS, _ROWS_PER_SETTING = 300, 3
_NEIGHBOUR = 4  # the distance to this nearest neighbour measures the density at a point
_TAIL = 4.0  # in spreads; at a high degree, the few rows further out would outweigh all the others
_FEWEST_POINTS = 100  # that must be left without the tails
_FURTHEST = 1e3  # the powers of a point further out leave no digits for the other points
_ROUNDING = 1e-10  # a distance under this is zero, after the digits that the eigenproblem loses
_ULPS = 6  # or this many units in the cells' last place
_MARGIN = 100  # times the rounding of a value


class ShapeSample:
    """The order of the rows and of the columns has no effect on which rows are drawn."""

    def __init__(
        self, X: np.ndarray, noise: np.ndarray | None, context: Context, *, is_projective: bool
    ) -> None:
        """`noise` is in the units of `X`, and `context` describes its rows.

        Projective points have homogeneous laws, so their origin stays where it is.
        """
        self.X, self.noise, self.context, self.is_projective = X, noise, context, is_projective
        # The columns are ranked by a statistic of their shape, which no change of units affects.
        ranking = np.argsort(np.mean(np.exp(np.sin(Scaling.standard(X).apply(X))), axis=0))
        rng, ordered = np.random.default_rng(0), np.lexsort(X[:, ranking].T)
        self._population = X[rng.permutation(ordered)[: 2 * SEARCH_ROWS]]
        rows = rng.permutation(ordered[np.r_[True, np.diff(X[ordered], axis=0).any(axis=1)]])
        labels = setting_labels(X[rows])
        self.largest_setting = np.sort(rows[labels == np.bincount(labels).argmax()])
        kept = _few_per_setting(labels)
        rows, labels = rows[kept], labels[kept]

        self.scaling = Scaling.robust(X[rows])
        if is_projective:
            self.scaling = Scaling(np.zeros(X.shape[1]), np.hypot(self.scaling.shift, self.scaling.scale))
        self.rounding = max(
            _ROUNDING, float(np.max(_ULPS * np.spacing(np.abs(X[rows])) / self.scaling.scale))
        )
        self.value_error = self.rounding / _MARGIN  # that floats leave in the value of an exact polynomial
        self._reach = _reach(self.scaling.apply(X[rows]))
        bulk = self._in_bulk(X[rows])
        self.fit_rows = rows[bulk]  # numbers of rows of X, in random order
        self.rows = self.fit_rows[:SEARCH_ROWS]
        self.points = self.scaling.apply(X[self.rows])
        self.count, self.variables = self.points.shape
        self.settings = len(np.unique(labels[bulk][:SEARCH_ROWS]))
        self.design = cache(lambda degree: Design.up_to(degree, self.points))
        # On the rows of the surroundings.
        self.everywhere = cache(
            lambda degree: Design(self.design(degree).library, self.scaling.apply(self.surroundings.rows))
        )

    def _in_bulk(self, X: np.ndarray) -> np.ndarray:
        return np.all(np.abs(self.scaling.apply(X)) <= self._reach, axis=1)

    @cached_property
    def surroundings(self) -> Surroundings:
        population = self._population[self._in_bulk(self._population)]
        return Surroundings(self.X[self.rows], population, self.noise, self.context.on_rows(self.rows))

    @cached_property
    def radii(self) -> np.ndarray:
        """Each point's distance from its nearest neighbours."""
        return KDTree(self.points).query(self.points, [_NEIGHBOUR], eps=0.5)[0][:, 0]

    @property
    def proportions(self) -> np.ndarray | None:
        """The noise in standard units, if the user gave it for every column."""
        return None if self.noise is None or np.isnan(self.noise).any() else self.noise / self.scaling.scale

    def judge(
        self,
        degree: int,
        polynomial: np.ndarray,
        variances: np.ndarray,
        fitted: int,
        expression: Sum | None = None,
    ) -> ShapeJudgement:
        """The verdict on a polynomial in standard units, with so many `fitted` constants.

        The residuals are those of its Hermite form, whose mean is zero under noise of these `variances`.
        """
        form = self.design(degree).library.blurred(polynomial[:, None], -variances)
        values, gradients = (each[:, 0] for each in self.everywhere(degree).at(form))
        # What is left of an exact polynomial is the rounding of the fit, and not that of the table.
        values = np.where(np.abs(values) > self.value_error * np.abs(polynomial).sum(), values, 0.0)
        return self.surroundings.judge(values, gradients / self.scaling.scale, fitted, expression)


def _few_per_setting(labels: np.ndarray) -> np.ndarray:
    """A mask of the first few rows of each setting."""
    order, places = np.argsort(labels, kind="stable"), np.empty_like(labels)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places < max(_ROWS_PER_SETTING, _REPEATED_ROWS / np.sum(places == 0))


def _reach(points: np.ndarray) -> np.ndarray:
    """For each column, where its long tails begin. If too few points would be left, the tails stay."""
    low, high = np.quantile(points, [0.1, 0.9], axis=0)
    reach = np.where(high > low, _TAIL, _FURTHEST)
    if np.all(np.abs(points) <= reach, axis=1).sum() >= max(_FEWEST_POINTS, len(points) / 2):
        return reach
    return np.full(len(reach), max(_FURTHEST, np.median(np.abs(points).max(axis=1))))
