"""What a search is given: the data to explain, and the forms that an answer may take."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.expressions import Number, Product, Sum
from polyideal._evidence.conventions import DOUBLE_DIGITS_KEPT
from polyideal._evidence.prior import Prior

SAMPLE_ROWS = (
    320  # enough to tell curves apart, and few enough that a fit costs little beyond its Python calls
)
# Far from the truth, any added part lowers the deviance of hundreds of rows by more than it costs. So
# proposals are ranked as if there were only so many rows, which favours short ones.
PROPOSAL_ROWS = 40
SMALLEST = float(np.finfo(float).tiny)  # keeps a divisor above zero
_LOG_OF_ZERO = -30.0  # below the least positive value: a positive power of it is then lost in the noise
# Problems of one size share the prices that it remembers. A search has a size for each link, and two more.
_prior = lru_cache(16)(Prior)


class Forms(NamedTuple):
    """What an expression may hold beside powers of columns and of sums."""

    functions: tuple[str, ...] = ()
    families: bool = True  # False leaves out the functions and brackets that have fitted constants
    max_terms: int = 10  # in any one sum


class ScoredExpression(NamedTuple):
    expression: Sum
    squares: float  # the sum of the squared weighted residuals
    cost: float  # its price under the prior, in nats
    score: float  # half the deviance plus the cost; lower is better


class Problem:
    """Find f with small residuals `weights * (target - transform @ f(X))`.

    `transform` is a (targets, rows) matrix, or None for the identity. `variance` is the known variance of a
    weighted residual; fitting more closely than that earns nothing.
    """

    def __init__(
        self,
        X: np.ndarray,
        target: np.ndarray,
        weights: np.ndarray | None = None,
        transform: Any = None,
        variance: float | None = None,
    ) -> None:
        self.X, self.transform = np.asfortranarray(X, dtype=np.float64), transform
        self.target = np.asarray(target, dtype=np.float64)
        self.weights = np.ones(len(target)) if weights is None else np.asarray(weights, dtype=np.float64)
        self.row_weights = self.weights if transform is None else np.ones(len(X))
        self.weighted_target = self.weights * self.target
        self.count = int(np.count_nonzero(self.weights))
        self.prior = _prior(self.count, self.X.shape[1])
        rounding = float(self.weighted_target @ self.weighted_target) / 10.0 ** (2 * DOUBLE_DIGITS_KEPT)
        self.floor = max(self.count * (variance or 0.0), rounding, SMALLEST)
        low, high = self.X.min(axis=0), self.X.max(axis=0)
        self.positive: list[bool] = (low > 0).tolist()
        self.nonnegative: list[bool] = ((low >= 0) & (high > 0)).tolist()
        self._powers: dict[tuple[int, Number], np.ndarray] = {}

    def observe(self, values: np.ndarray) -> np.ndarray:
        """Map values per row of `X`, along the last axis, to weighted values per target."""
        if self.transform is not None:
            values = np.asarray(self.transform @ values.T).T
        return values * self.weights

    def score(self, squares: Any, cost: Any, count: float | None = None) -> Any:
        """A description length in nats under Gaussian noise, as if there were at most `count` targets."""
        return min(count or self.count, self.count) * np.log(np.maximum(squares, self.floor)) / 2 + cost

    @cached_property
    def logarithms(self) -> tuple[np.ndarray, np.ndarray]:
        """The (columns, rows) logarithms of the absolute values less their means, and those means."""
        present = self.X.T != 0
        logarithms = np.log(np.abs(self.X.T), out=np.zeros(present.shape), where=present)
        means = logarithms.sum(axis=1) / np.maximum(present.sum(axis=1), 1)
        centred = np.where(present, logarithms - means[:, None], 0.0)
        return np.where(present, centred, centred.min(axis=1, keepdims=True) + _LOG_OF_ZERO), means

    def power(self, column: int, exponent: Number) -> np.ndarray:
        if (column, exponent) not in self._powers:
            self._powers[column, exponent] = self.X[:, column] ** float(exponent)
        return self._powers[column, exponent]

    def power_law(self, values: np.ndarray, weights: np.ndarray, columns: Sequence[int]) -> Product:
        """The product of real powers of `columns` that fits the logarithms of `values`, a value per row."""
        logarithms, means = self.logarithms
        usable = np.isfinite(values) & (values != 0) & np.isfinite(weights)
        design = np.vstack([np.ones(len(values)), logarithms[list(columns)]])[:, usable] * weights[usable]
        fitted = np.linalg.lstsq(design.T, np.log(np.abs(values[usable])) * weights[usable])[0]
        sign = -1.0 if np.sign(values[usable]) @ weights[usable] < 0 else 1.0
        size = sign * float(np.exp(fitted[0] - fitted[1:] @ means[list(columns)]))
        return Product(size, tuple(zip(columns, fitted[1:].tolist(), strict=True)))
