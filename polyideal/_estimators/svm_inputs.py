"""The inputs of the classifier's linear SVMs, and the weights that the SVMs give them."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from polyideal._algebra.scaling import Scaling
from polyideal._estimators.features import VanishingFeatures
from polyideal._estimators.linear_svm import svm_path
from polyideal._estimators.training_data import widened

MAX_VALUES = 2_000_000_000  # rows times columns, at four bytes each
_BLOCK_VALUES, _BLOCK_ROWS = 262_144, 64  # a block is transposed, which is fast only while it is in the cache
_ROUNDING_SPREAD = 1e-9  # a column with less spread than this holds only rounding


class SvmWeights(NamedTuple):
    """One SVM per class, or one for two classes. The scores are `columns @ coef.T + intercept`."""

    coef: np.ndarray
    intercept: np.ndarray
    spread: np.ndarray  # each column's standard deviation on the training points


class SvmInputs:
    """The columns that the SVMs see: `|g(x)|` for every generator, then the coordinates of `x`.

    Polynomials say nothing far from the points that they were fitted to, so `x` is first moved to the
    nearest point of a box that is slightly wider than the training points'.
    """

    def __init__(self, features: VanishingFeatures, X: np.ndarray) -> None:
        low, high = X.min(axis=0), X.max(axis=0)
        self.features = features
        self.generators = len(features._generators())
        self.scaling = Scaling.of_box("minmax", low, high)
        self.box = widened(low, high)

    def scores(self, X: np.ndarray, weights: SvmWeights) -> np.ndarray:
        """One score for each row and SVM."""
        blocks = (self.matrix(X[rows], np.float64)[:, :-1] for rows in self._batches(X))
        return np.vstack([block @ weights.coef.T for block in blocks]) + weights.intercept

    def matrix(self, X: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """All columns and a last one of ones. Single precision halves the time and the memory."""
        shape = len(X), self.generators + X.shape[1] + 1
        if shape[0] * shape[1] > MAX_VALUES:
            raise ValueError(
                f"{len(X)} points with {self.generators} generators pass the limit of {MAX_VALUES:.0e} "
                "features in all; raise psi, or use fewer points or columns."
            )
        matrix: np.ndarray = np.ones(shape, dtype)
        for rows in self._batches(X):
            chunk = np.clip(X[rows], *self.box)
            matrix[rows, : self.generators] = self.features._values(chunk)
            matrix[rows, self.generators : -1] = self.scaling.apply(chunk)
        return matrix

    def _batches(self, X: np.ndarray) -> Iterator[slice]:
        return gen_batches(len(X), max(_BLOCK_ROWS, _BLOCK_VALUES // (self.generators + X.shape[1])))

    def train(
        self, X: np.ndarray, labels: np.ndarray, penalties: Iterable[float], *, rough: bool = False
    ) -> Iterator[SvmWeights]:
        """Yield the weights for each C in turn, each class against the rest. The labels are 0, 1, 2, ..."""
        matrix = self.matrix(X)
        columns = matrix[:, :-1]
        mean = columns.mean(axis=0, dtype=np.float64).astype(np.float32)
        columns -= mean
        spread = np.sqrt(np.einsum("ij,ij->j", columns, columns, dtype=np.float64) / len(X))
        factor = _column_factors(spread, self.generators)
        columns *= factor.astype(np.float32)
        classes = np.arange(labels.max() + 1)
        signs = np.where(labels[:, None] == (classes if len(classes) > 2 else 1), 1.0, -1.0)
        for weights in svm_path(matrix, signs, penalties, rough=rough):
            coef = weights[:-1].T * factor
            yield SvmWeights(coef, weights[-1] - coef @ mean, spread)


def _column_factors(spread: np.ndarray, generators: int) -> np.ndarray:
    """Factors that give the generators a total variance of 1, and the coordinates the same in equal parts.

    Generators keep their relative sizes: one that varies little over all classes tells little.
    """
    factor = (spread > _ROUNDING_SPREAD).astype(float)
    factor[generators:] /= np.maximum(spread[generators:], _ROUNDING_SPREAD)
    for block in (slice(generators), slice(generators, None)):
        factor[block] /= np.linalg.norm(factor[block] * spread[block]) or 1
    return factor
