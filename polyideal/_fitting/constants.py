"""The fitted constants of one form in one or many groups of rows, with their errors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from polyideal._fitting.estimate import Estimate, square_factor


@dataclass(frozen=True, eq=False)
class GroupConstants:
    """Group g has the true values `values[g] + factors[g] @ e`, for independent standard normal e.

    The entries of e at the shared constants are common to all groups, and the others are each group's own.
    A fit without groups has one group with the label None, and shares all its constants.
    """

    names: tuple[str, ...]
    labels: tuple[Any, ...]  # of the groups
    shared: np.ndarray  # a mask of the constants that have one value in all groups
    values: np.ndarray  # (groups, constants)
    factors: np.ndarray  # (groups, constants, constants)
    undetermined: np.ndarray  # (groups, constants): whether other values fit equally well
    freedom: float  # the degrees of freedom of the errors' level; infinite if that is known

    @classmethod
    def of_one_group(cls, names: Sequence[str], values: Any, factor: np.ndarray, freedom: float) -> Self:
        """`factor` times its transpose is the covariance of the values."""
        count = len(names)
        square, none = np.zeros((1, count, count)), np.zeros((1, count), dtype=bool)
        narrow = square_factor(factor) if factor.size else factor[:, :0]
        square[0, :, : narrow.shape[1]] = narrow
        return cls(tuple(names), (None,), ~none[0], np.array([values]), square, none, freedom)

    @property
    def standard_errors(self) -> np.ndarray:
        return np.where(self.undetermined, np.inf, np.hypot.reduce(self.factors, axis=2, initial=0.0))

    @property
    def listed(self) -> tuple[np.ndarray, np.ndarray]:
        """The constant and the group of each distinct value, in the order in which they are listed."""
        places, groups = np.nonzero(~self.shared[:, None] | (np.arange(len(self.labels)) == 0))
        return places, groups

    def by_name(self, table: np.ndarray) -> dict[str, Any]:
        """A (groups, constants) table as a dict, with a dict by label for each unshared constant."""
        return {
            name: column[0] if shared else dict(zip(self.labels, column, strict=True))
            for name, shared, column in zip(self.names, self.shared, table.T.tolist(), strict=True)
        }

    def errors_of(self, gradients: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """The standard errors of functions with these gradients in the constants of these groups."""
        factors = self.factors[groups] if len(self.labels) > 1 else self.factors
        errors = np.linalg.norm((gradients[:, None] @ factors)[:, 0], axis=1)
        # An undetermined constant has a huge error, which cancels in a function that the rows do determine.
        huge = np.linalg.norm(
            gradients * (self.undetermined * np.linalg.norm(self.factors, axis=2))[groups], axis=1
        )
        return np.where((huge > 0) & (errors > 1e-6 * huge), np.inf, errors)

    def estimate(self, with_covariance: bool = True) -> Estimate:
        """The listed values. Without the covariance, which grows with the square of the groups, its errors
        serve only as standard errors."""
        places, groups = self.listed
        terms = [
            (self.names[p], None if self.shared[p] else self.labels[g])
            for p, g in zip(places, groups, strict=True)
        ]
        factor = self.standard_errors[groups, places, None]
        if with_covariance:
            related = self.shared[places] | (groups[:, None] == groups)
            factor = np.where(related, self.factors[groups, places][:, places], 0)
        return Estimate(tuple(terms), self.values[groups, places], factor)
