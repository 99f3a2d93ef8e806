"""A least-squares problem, reduced to a size that does not depend on the number of points."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import blas

from polyideal._algebra.scaling import ROUNDING, Scaling
from polyideal._algebra.terms import Term
from polyideal._terms.library import Library

MAX_VALUE = 1e150  # the square of a larger value may overflow
CHECK_ERROR = ROUNDING / 4  # that `verify` allows for evaluation and QR, per unit of a polynomial's size
SOLVER_ERROR = 1e-9  # the relative accuracy to which a solver is trusted


@dataclass(frozen=True, eq=False)
class ReducedProblem:
    """The problem of fitting `y` by the k columns of `A`, in an orthonormal basis of those columns.

    For any coefficients x, `rmse(y - A x)` equals `hypot(norm(target - x @ columns), rest)`.
    """

    columns: np.ndarray  # (k, k), lower triangular: row j holds the coordinates of column j of A
    target: np.ndarray  # (k,): the coordinates of y
    rest: float  # the rms of the part of y outside the basis, which is a lower bound on every loss
    terms: Sequence[Term] = ()  # the exponents of the columns and then of y, if they are known

    @classmethod
    def of(cls, A: object, y: object, terms: Sequence[Term] = ()) -> Self:
        matrix, vector = np.asarray(A), np.asarray(y)
        if matrix.dtype.kind not in "biuf" or vector.dtype.kind not in "biuf":
            raise TypeError("A and y must hold real numbers.")
        if matrix.ndim != 2 or not matrix.size or vector.shape != matrix.shape[:1]:
            raise ValueError(
                f"A needs the shape (m, k) and y (m,), with m, k >= 1, not {matrix.shape} and {vector.shape}."
            )
        stacked = np.column_stack([matrix, vector]).astype(np.float64)
        if not (np.abs(stacked) < MAX_VALUE).all():
            raise ValueError("A and y must be finite, and below 1e150 in size.")
        return cls.of_factor(stacked / math.sqrt(len(stacked)), terms)

    @classmethod
    def of_factor(cls, stacked: np.ndarray, terms: Sequence[Term] = ()) -> Self:
        """From any matrix whose columns have, as their inner products, the mean products of `[A y]`."""
        size = stacked.shape[1]
        lower = np.zeros((size, size))
        lower[:, : min(stacked.shape)] = np.transpose(np.linalg.qr(stacked, mode="r"))
        return cls(lower[:-1, :-1].copy(), lower[-1, :-1], abs(float(lower[-1, -1])), terms)

    def __len__(self) -> int:
        return len(self.target)

    @cached_property
    def norms(self) -> np.ndarray:
        return np.sqrt(np.vecdot(self.columns, self.columns))

    @cached_property
    def target_norm(self) -> float:
        return math.hypot(math.sqrt(self.target @ self.target), self.rest)

    @cached_property
    def has_full_rank(self) -> bool:
        """Whether each column is further than rounding from the span of those before it."""
        return bool((np.abs(self.columns.diagonal()) > ROUNDING * self.norms).all())

    def least_squares(self) -> np.ndarray:
        """The least-squares coefficients. If the columns are dependent, those of least weighted norm."""
        if self.has_full_rank:
            return blas.dtrsv(self.columns.T, self.target)
        units = np.where(self.norms > 0, self.norms, 1.0)
        return np.linalg.lstsq(self.columns.T / units, self.target, rcond=ROUNDING)[0] / units

    def residual(self, x: np.ndarray) -> np.ndarray:
        """The coordinates of `y - A x` in the basis."""
        return self.target - x @ self.columns

    def loss(self, x: np.ndarray, leading: float = 1.0) -> float:
        residual = leading * self.target - x @ self.columns
        return math.hypot(math.sqrt(residual @ residual), leading * self.rest)

    def size(self, x: np.ndarray, leading: float = 1.0, radius: float = math.inf) -> float:
        """The sum of the rms values of a polynomial's terms. Its rounding errors are proportional to it.

        On the surface of a ball, lower bounds have the rounding errors of its vertices. A polynomial there
        takes the size of the largest vertex.
        """
        if on_surface(x, radius):
            return self.target_norm + radius * float(self.norms.max())
        return abs(leading) * self.target_norm + float(np.abs(x) @ self.norms)

    def threshold(self, psi: float, x: np.ndarray, leading: float = 1.0, radius: float = math.inf) -> float:
        """The largest loss at which the polynomial vanishes: `psi`, or zero to rounding."""
        return max(psi, ROUNDING * self.size(x, leading, math.inf if psi else radius))

    def clearly_vanishes(self, psi: float, x: np.ndarray, leading: float = 1.0) -> bool:
        """Whether the loss is below the threshold by more than the error that `verify` allows for."""
        return self.loss(x, leading) + CHECK_ERROR * self.size(x, leading) <= self.threshold(psi, x, leading)

    def bound(self, residual: np.ndarray, radius: float) -> float:
        """A lower bound on the loss in the L1 ball, from any `residual`. That of the optimum makes it tight.

        For a unit vector u, |y - A x| >= u.y - radius * max|A'u|. It is never below the Frank-Wolfe bound.
        """
        length = math.hypot(math.sqrt(residual @ residual), self.rest)
        slack = residual @ self.target + self.rest**2 - radius * np.abs(self.columns @ residual).max()
        return max(self.rest, float(slack) / length) if length else 0.0

    def weights(self, normalization: str) -> np.ndarray:
        """The factor of each coefficient, the leading one last, in the norm "unit" or "gradient"."""
        return term_weights(normalization, self.terms, np.append(self.norms, self.target_norm))

    def restricted(self, keep: np.ndarray) -> Self:
        """The problem on some of the columns."""
        return self if len(keep) == len(self) else self.of_factor(self.stacked[:, np.append(keep, len(self))])

    def matrices(self) -> tuple[np.ndarray, np.ndarray]:
        """`A` and `y` with k + 1 rows, on which every polynomial has the same rmse as on the points."""
        stacked = self.stacked * math.sqrt(len(self) + 1)
        return stacked[:, :-1], stacked[:, -1]

    def gradients(self) -> np.ndarray:
        """For each variable, the partial derivatives of `[A y]`, on the rows of `matrices`."""
        return _derivatives(self.terms, np.column_stack(self.matrices()))

    @cached_property
    def stacked(self) -> np.ndarray:
        """The upper triangular factor of the mean products of `[A y]`."""
        stacked = np.zeros((len(self) + 1, len(self) + 1))
        stacked[:-1, :-1], stacked[:-1, -1], stacked[-1, -1] = self.columns.T, self.target, self.rest
        return stacked


def on_surface(x: np.ndarray, radius: float) -> bool:
    """Whether the L1 norm of `x` reaches `radius`, up to the accuracy of a solver."""
    return radius < math.inf and bool(np.abs(x).sum() > radius * (1 - SOLVER_ERROR))


def term_weights(normalization: str, terms: Sequence[Term], norms: np.ndarray) -> np.ndarray:
    """1, or each term's rms gradient length over the 2-norm of its exponents. `norms` are rms values."""
    if normalization != "gradient":
        return np.ones(len(norms))
    lengths = np.linalg.norm(_derivatives(terms, norms), axis=0)
    if not (lengths[1:] > 1 / MAX_VALUE).all():
        raise ValueError("The gradients of the terms underflow; use scale='maxabs', or a lower max_degree.")
    return lengths / np.maximum(np.linalg.norm(terms, axis=1), 1)


def _derivatives(terms: Sequence[Term], values: np.ndarray) -> np.ndarray:
    """A term's derivative is a multiple of one of its divisors, so its values need no look at the points."""
    library = Library(terms, Scaling.identity(len(terms[0])))
    return np.array([library.of_derivatives(values, variable) for variable in range(library.variables)])
