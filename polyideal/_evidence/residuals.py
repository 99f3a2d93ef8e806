"""How the rows miss an equation. Every search hands its candidates to the judge in this form."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._evidence.conventions import DOUBLE_DIGITS_KEPT, SINGLE_DIGITS_KEPT
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.precision import FLOAT_DIGITS, SINGLE_DIGITS
from polyideal._evidence.settings import are_settings

_LEVEL_GAP = 4.0  # residuals; noise that is smaller beside the gaps would not bring a value back exactly
TINY = 1e-140  # keeps a length above zero, and its square too


@dataclass(frozen=True, eq=False)
class Residuals:
    """The values of g on some rows, for the equation g = 0, and its slopes in the columns with errors."""

    X: np.ndarray  # the (rows, columns) cells that may have errors
    values: np.ndarray
    gradients: np.ndarray  # in the shape of X
    precision: ErrorModel  # every column rounded to its last digit
    constants: int = 0  # how many were fitted to these rows
    given: np.ndarray | None = None  # in the shape of X: the user's deviations, and NaN in the other columns
    is_shape: bool = False  # whether the rows are points in space, so that a stray one lies among the others
    is_centred: bool = False  # whether the constants were fitted to the bound of rounding, not by squares

    @classmethod
    def of_target(
        cls,
        y: np.ndarray,
        fitted: np.ndarray,
        constants: int,
        precision: ErrorModel | None = None,
        given: np.ndarray | None = None,
    ) -> Self:
        """For y = f(x), with all the errors in y. Passing `precision` saves reading it from y again."""
        cells = y[:, None]
        deviations = None if given is None else np.broadcast_to(given, y.shape)[:, None]
        precision = precision or ErrorModel.of_digits(cells)
        return cls(cells, y - fitted, np.ones(cells.shape), precision, constants, deviations)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def is_noise_given(self) -> bool:
        """Whether the user gave the noise of every column, and of some as more than zero."""
        return self.given is not None and bool(self.given.any() and not np.isnan(self.given).any())

    @property
    def is_noise_denied(self) -> bool:
        """Whether the user gave the noise of every column as zero."""
        return self.given is not None and not self.given.any()

    def on_rows(self, rows: np.ndarray | slice) -> Self:
        given = None if self.given is None else self.given[rows]
        return replace(
            self, X=self.X[rows], values=self.values[rows], gradients=self.gradients[rows], given=given
        )

    def within(self, errors: ErrorModel) -> np.ndarray:
        """For each row, whether the equation holds on it under these errors."""
        return np.abs(self.values) <= errors.tolerances(self.X, self.gradients)

    def deviations(self, errors: ErrorModel) -> np.ndarray:
        return errors.residual_deviations(self.X, self.gradients) + TINY

    def moves(self, errors: ErrorModel) -> np.ndarray:
        """What to take from each cell to reach the nearest point on the equation, to first order.

        A setting stays at its level. Once moved, its place beside that level would give away the residual.
        The coordinates of a shape are all measured.
        """
        deviations = errors.deviations(self.X)
        if self.are_set.any() and not self.are_set.all():
            deviations = ~self.are_set * np.hypot(deviations, 1e-9 * self.spreads)
        parts = self.gradients * deviations
        lengths = np.linalg.norm(parts, axis=1, keepdims=True) + TINY
        return deviations * parts / lengths * self.values[:, None] / lengths

    @cached_property
    def are_set(self) -> np.ndarray:
        """For each column, whether it returns to levels so far apart that noise would show."""
        if self.is_shape or self.X.shape[1] == 1:
            return np.zeros(self.X.shape[1], dtype=bool)
        return are_settings(
            self.X, _LEVEL_GAP * np.abs(self.values[:, None]) / (np.abs(self.gradients) + TINY)
        )

    @cached_property
    def spreads(self) -> np.ndarray:
        """Each column's mean distance from its median."""
        return np.abs(self.X - np.sort(self.X, axis=0)[len(self) // 2]).mean(axis=0)

    @cached_property
    def rounding_bounds(self) -> np.ndarray:
        """For each cell, the most that its rounding can add to the residual."""
        return np.abs(self.gradients) * self.precision.rounding(self.X)

    @cached_property
    def arithmetic(self) -> ErrorModel:
        """What a long computation may lose, in the columns' precision. Whole numbers lose nothing."""
        digits, decimal = self.precision.digits, self.precision.steps < 1
        is_single = np.any(decimal & (digits >= SINGLE_DIGITS) & (digits <= SINGLE_DIGITS + 1))
        kept = SINGLE_DIGITS_KEPT if is_single else DOUBLE_DIGITS_KEPT
        # A value near zero may be a difference of ordinary ones, and then has their error.
        small = np.sort(np.abs(self.X), axis=0)[len(self) // 10]
        steps = np.where(small > 0, small, self.spreads) * 10.0 ** (1 - kept) * decimal
        exact = ErrorModel.exact(len(digits))
        return replace(exact, steps=steps, digits=np.where(decimal, kept, FLOAT_DIGITS))

    @cached_property
    def least_deviations(self) -> np.ndarray:
        """For each row, the deviation of the residual from arithmetic alone."""
        return np.linalg.norm(self.gradients * self._arithmetic_bounds, axis=1) / np.sqrt(3) + TINY

    @cached_property
    def _arithmetic_bounds(self) -> np.ndarray:
        return self.arithmetic.rounding(self.X)

    @cached_property
    def steps(self) -> np.ndarray:
        """For each cell, the least change in it that the table could show and that means something."""
        return 2 * np.maximum(self.precision.rounding(self.X), self._arithmetic_bounds) + TINY

    @cached_property
    def resolution(self) -> np.ndarray:
        """For each row, the least change in its residual that means something. A closer fit earns nothing."""
        changes = np.abs(self.gradients) * self.steps
        finest = np.where(changes > 0, changes, np.inf).min(axis=1)
        lost = 2 * np.sum(np.abs(self.gradients) * self._arithmetic_bounds, axis=1)
        return np.maximum(np.where(finest < np.inf, finest, np.abs(self.values)), lost) + TINY
