"""The points on which the search runs: distinct rows in standard units, and not too many of them."""

from functools import cached_property

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import term_count
from polyideal._evidence.settings import setting_labels
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.residuals import PatternTest
from polyideal._terms.design import Design

_SEARCH_ROWS = 3000
_SHUFFLED_ROWS = 700  # fewer points are shuffled several times, to give about so many
_MOST_SHUFFLES = 10
_TEST_TERMS = 750  # the most terms of a test of the residuals
_FIT_CELLS = 4_000_000  # rows times terms times relations, in the final fit
_FURTHEST = 1e3  # in spreads; the powers of a point further out leave no digits for the other points
_ROUNDING = 1e-10  # a distance under this is zero, after the digits that the eigenproblem loses


class ShapeSample:
    """The order of the rows and of the columns has no effect on which rows are drawn."""

    def __init__(self, X: np.ndarray, noise: np.ndarray | None, chosen: np.ndarray | None = None) -> None:
        """Draw from the rows of `X` in the mask `chosen`, or from all. `noise` is in the units of `X`."""
        self.X, self.known_noise = X, noise
        self.chosen = np.ones(len(X), dtype=bool) if chosen is None else chosen
        self._rng = np.random.default_rng(0)
        # The columns are ranked by a statistic of their shape, which no change of units affects.
        self._ranking = np.argsort(np.mean(np.exp(np.sin(Scaling.standard(X).apply(X))), axis=0))

        self._all_rows, rows = self._in_random_order(X, np.flatnonzero(self.chosen))
        labels = setting_labels(X[rows])
        # For each row of X, whether it belongs to the setting with the most distinct rows.
        self.largest_setting = np.zeros(len(X), dtype=bool)
        self.largest_setting[rows[labels == np.bincount(labels).argmax()]] = True
        kept = _few_per_setting(labels)
        rows, labels = rows[kept], labels[kept]

        self.scaling = Scaling.robust(X[rows])
        self.noise = None if noise is None else noise / self.scaling.scale
        self.rounding = max(_ROUNDING, 1e-15 * float(np.max(np.abs(X[rows]) / self.scaling.scale)))
        bulk = _in_bulk(self.scaling.apply(X[rows]))

        # These are numbers of rows of X, in random order.
        self.rows_with_tails, self.fit_rows = rows[:_SEARCH_ROWS], rows[bulk]
        self.rows = self.fit_rows[:_SEARCH_ROWS]
        self.points = self.scaling.apply(X[self.rows])
        self.count, self.variables = self.points.shape
        self.settings = len(np.unique(labels[bulk][:_SEARCH_ROWS]))
        self._designs: dict[int, Design] = {}
        self._shuffled_designs: dict[int, Design] = {}
        self._tests: dict[int, PatternTest] = {}

    def restricted(self, chosen: np.ndarray) -> "ShapeSample":
        return ShapeSample(self.X, self.known_noise, chosen)

    def _in_random_order(self, X: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The given `rows` of `X`, and one of each set of equal rows, both in a seeded random order."""
        rows = rows[np.lexsort(X[rows][:, self._ranking].T)]
        distinct = np.r_[True, (X[rows[1:]] != X[rows[:-1]]).any(axis=1)]
        return self._rng.permutation(rows), self._rng.permutation(rows[distinct])

    @cached_property
    def shuffled_rows(self) -> np.ndarray:
        """The sample as it would be if the columns were independent, in the user's units.

        Repeats are dropped after the shuffle and not before, because dropping them makes columns dependent:
        of two columns of mostly zeros, it leaves few rows in which both are zero.
        """
        X, shuffles = self.X[self._all_rows[: 2 * _SEARCH_ROWS]], []
        for _ in range(min(-(-_SHUFFLED_ROWS // self.count), _MOST_SHUFFLES)):
            X[:, self._ranking] = self._rng.permuted(X[:, self._ranking], axis=0)
            rows = X[self._in_random_order(X, np.arange(len(X)))[1]]
            rows = rows[_few_per_setting(setting_labels(rows))]
            shuffles.append(rows[_in_bulk(self.scaling.apply(rows))][: self.count])
        return np.vstack(shuffles)

    def shuffled_design(self, degree: int) -> Design:
        if degree not in self._shuffled_designs:
            points = self.scaling.apply(self.shuffled_rows)
            self._shuffled_designs[degree] = Design(self.design(degree).library, points)
        return self._shuffled_designs[degree]

    def design(self, degree: int) -> Design:
        if degree not in self._designs:
            self._designs[degree] = Design.up_to(degree, self.points)
        return self._designs[degree]

    def can_test(self, degree: int) -> bool:
        return term_count(self.variables, degree + 1) <= _TEST_TERMS

    def pattern_test(self, degree: int) -> PatternTest | None:
        """A test of the residuals of polynomials of `degree`, or None if that would take too many terms.

        It reaches two degrees higher where it can, because the misfit of a symmetric shape skips a degree.
        """
        if not self.can_test(degree):
            return None
        higher = degree + (2 if term_count(self.variables, degree + 2) <= _TEST_TERMS / 2 else 1)
        if higher not in self._tests:
            self._tests[higher] = PatternTest(self.design(higher))
        return self._tests[higher]

    def fit_design(self, degree: int, relations: int) -> Design:
        """A design on as many rows as the final fit of so many relations can afford."""
        design = self.design(degree)
        rows = self.fit_rows[: _FIT_CELLS // (relations * len(design))]
        return Design(design.library, self.scaling.apply(self.X[rows])) if len(rows) > self.count else design

    @cached_property
    def _levels(self) -> list[np.ndarray]:
        return [np.unique(column) for column in self.points.T]

    def level_polynomials(self, degree: int) -> list[np.ndarray]:
        """For each column of 3 to `degree` values, the polynomial with those roots, which is no law.

        A column of two values is let through, since it describes a pair of parallel planes.
        """
        polynomials = []
        for variable, levels in enumerate(self._levels):
            if 3 <= len(levels) <= degree:
                library = self.design(len(levels)).library
                polynomial = np.zeros((len(library), 1))
                polynomial[np.array(library.terms)[:, variable] == library.degrees, 0] = np.poly(levels)[::-1]
                polynomials.append(polynomial)
        return polynomials


def _few_per_setting(labels: np.ndarray) -> np.ndarray:
    """A mask of the first few rows of each setting."""
    limits, order, places = thresholds.shapes, np.argsort(labels, kind="stable"), np.empty_like(labels)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places < max(limits.min_rows_per_setting, limits.repeated_rows / np.sum(places == 0))


def _in_bulk(points: np.ndarray) -> np.ndarray:
    """A mask of the points outside the columns' long tails. If too few would be left, the tails stay."""
    low, high = np.quantile(points, [0.1, 0.9], axis=0)
    inside = (np.abs(points[:, high > low]) < thresholds.shapes.max_deviation).all(axis=1)
    if inside.sum() >= max(100, len(points) / 2):
        return inside
    sizes = np.abs(points).max(axis=1)
    return np.asarray(sizes <= max(_FURTHEST, np.median(sizes)))
