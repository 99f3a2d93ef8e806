"""What every fit returns: terms, their coefficients, and the covariance of those."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np


class Constraint(NamedTuple):
    """Linear equations on an estimate's coefficients, written in terms of its independent errors."""

    directions: np.ndarray  # orthonormal rows: the combinations of errors that the equations determine
    deviations: np.ndarray  # how large each combination must be, in standard deviations
    chi_square: float  # Wald's statistic against the equations


@dataclass(frozen=True, eq=False)
class Estimate:
    """The true coefficients are `coefficients + error_factor @ e`, for independent standard normal e."""

    terms: tuple[Any, ...]  # exponent tuples, or whatever else names the coefficients
    coefficients: np.ndarray
    error_factor: np.ndarray  # one row per term

    @classmethod
    def of_matrix(cls, terms: Sequence[Any], matrix: np.ndarray) -> Self:
        """From a matrix whose first column holds the coefficients, and whose others are the error factor."""
        return cls(tuple(terms), matrix[:, 0], matrix[:, 1:])

    @property
    def matrix(self) -> np.ndarray:
        return np.column_stack([self.coefficients, self.error_factor])

    @property
    def covariance(self) -> np.ndarray:
        return self.error_factor @ self.error_factor.T

    @property
    def standard_errors(self) -> np.ndarray:
        return np.hypot.reduce(self.error_factor, axis=1, initial=0.0)

    def constraint(self, rows: np.ndarray, values: np.ndarray | float = 0.0) -> Constraint:
        """The equations `rows @ coefficients = values`, for use in `given`."""
        left, singular, right = np.linalg.svd(rows @ self.error_factor, full_matrices=False)
        misses, free = left.T @ (rows @ self.coefficients - values), singular > 0
        with np.errstate(over="ignore"):
            deviations = misses[free] / singular[free]
            chi_square = np.inf if misses[~free].any() else float(deviations @ deviations)
        return Constraint(right[free], deviations, chi_square)

    def given(self, constraint: Constraint) -> Self:
        """The estimate if the constraint holds. It may come from another estimate with the same errors e.

        >>> estimate = Estimate(("a", "b"), np.array([1.1, 2.0]), np.array([[0.1, 0.0], [0.1, 0.1]]))
        >>> estimate.given(estimate.constraint(np.array([[1.0, 0.0]]), 1.0)).coefficients
        array([1. , 1.9])
        """
        response = self.error_factor @ constraint.directions.T
        return replace(
            self,
            coefficients=self.coefficients - response @ constraint.deviations,
            error_factor=self.error_factor - response @ constraint.directions,
        )


def square_factor(wide: np.ndarray) -> np.ndarray:
    """A matrix F with `F @ F.T = wide @ wide.T`, and no more columns than rows.

    If column i of `wide` is the change that observation i's error causes in the coefficients, F is the error
    factor of White's sandwich covariance.
    """
    return np.transpose(np.linalg.qr(wide.T, mode="r"))
