"""How wrong each cell of a table may be, and so how far a row may miss a law and still obey it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy import special

from polyideal._evidence.conventions import ARITHMETIC_ERROR, HOLDING_LEVEL
from polyideal._evidence.precision import FLOAT_DIGITS, half_steps, precision_of

Kind = Literal["exact", "rounding", "additive", "relative"]
COLUMN_FIELDS = ("steps", "digits", "additive", "relative", "counting")


@dataclass(frozen=True, eq=False)
class ErrorModel:
    """The errors that explain one law's residuals. Each array has one entry per column, in its units."""

    steps: np.ndarray  # the column is rounded to multiples of this; 0 if its values are taken as they are
    digits: np.ndarray  # the column is rounded to so many significant digits
    additive: np.ndarray  # the standard deviation of its noise
    relative: np.ndarray  # the same, as a share of the value
    counting: np.ndarray  # the same, as a multiple of the value's square root, as for counts of random events
    degrees_of_freedom: float = np.inf  # of the Student t distribution of the noise; inf is Gaussian

    @classmethod
    def exact(cls, columns: int) -> Self:
        return cls(np.zeros(columns), np.full(columns, FLOAT_DIGITS), *np.zeros((3, columns)))

    @classmethod
    def of_digits(cls, X: np.ndarray) -> Self:
        """Each column of `X` rounded to the last digit that its values show, and no noise."""
        steps, digits = zip(*map(precision_of, X.T), strict=True)
        return replace(cls.exact(X.shape[1]), steps=np.array(steps), digits=np.array(digits))

    @classmethod
    def of_shape(cls, noise: np.ndarray, scale: np.ndarray) -> Self:
        """Gaussian noise with these deviations, for a dense polynomial fitted in columns of this scale.

        NaN stands for no noise. Such a fit is itself good to about nine digits, which counts as rounding.
        """
        steps = 1e-9 * scale
        return replace(cls.exact(len(noise)), steps=steps, additive=np.where(noise > steps / 10, noise, 0.0))

    @property
    def kind(self) -> Kind:
        """Noise that grows with the value in any way is "relative"."""
        if self.relative.any() or self.counting.any():
            return "relative"
        if self.additive.any():
            return "additive"
        return "rounding" if self.steps.any() or (self.digits < FLOAT_DIGITS).any() else "exact"

    @property
    def is_noisy(self) -> bool:
        return self.kind in ("additive", "relative")

    def rounded(self, columns: np.ndarray) -> Self:
        """The model in which only the columns of this mask keep their rounding."""
        return replace(self, steps=self.steps * columns, digits=np.where(columns, self.digits, FLOAT_DIGITS))

    def loosest(self, others: Iterable[Self]) -> Self:
        """The model that allows each column the largest errors of any of these."""
        models = [self, *others]
        largest = {name: np.max([getattr(each, name) for each in models], axis=0) for name in COLUMN_FIELDS}
        largest["digits"] = np.min([each.digits for each in models], axis=0)
        return replace(self, **largest, degrees_of_freedom=min(each.degrees_of_freedom for each in models))

    def with_steps(self, steps: np.ndarray) -> Self:
        """The model in which each column is rounded at least so coarsely."""
        return replace(self, steps=np.maximum(self.steps, steps))

    def rounding(self, X: np.ndarray) -> np.ndarray:
        """For each cell, the most that rounding may have moved it, in printing or in arithmetic."""
        return half_steps(X, self.steps, self.digits) + ARITHMETIC_ERROR * np.abs(X)

    def deviations(self, X: np.ndarray) -> np.ndarray:
        """For each cell, the standard deviation of its error."""
        deviations = self.rounding(X) / np.sqrt(3)
        return np.hypot(deviations, self.noise(X)) if self.is_noisy else deviations

    def noise(self, X: np.ndarray) -> np.ndarray:
        """The same without rounding, in a shape that broadcasts against `X`."""
        noise = np.hypot(self.additive, self.relative * X) if self.relative.any() else self.additive
        if not self.counting.any():
            return noise
        # A count of zero comes from a mean of up to about one step.
        return np.asarray(np.hypot(noise, self.counting * np.sqrt(np.maximum(np.abs(X), self.steps))))

    def residual_deviations(self, X: np.ndarray, gradients: np.ndarray) -> np.ndarray:
        """For each row, the standard deviation of a law's residual, given the law's gradient there."""
        parts = gradients * self.deviations(X)
        return np.sqrt(np.einsum("rc,rc->r", parts, parts))

    def tolerances(self, X: np.ndarray, gradients: np.ndarray, level: float = HOLDING_LEVEL) -> np.ndarray:
        """For each row, the largest residual that obeys the law. Noise exceeds it with chance `level`."""
        rounding = np.sum(np.abs(gradients) * self.rounding(X), axis=1)
        if not self.is_noisy:
            return rounding
        quantile = -special.stdtrit(min(self.degrees_of_freedom, 1e6), level / 2)
        return np.maximum(rounding, quantile * self.residual_deviations(X, gradients))

    @property
    def levels(self) -> tuple[float, float, float]:
        """The additive, relative and counting noise of its first column."""
        return float(self.additive[0]), float(self.relative[0]), float(self.counting[0])

    def scaled(self, factor: float, unit: float = 1.0) -> Self:
        """Gaussian noise that is `factor` times as large, in columns that are multiplied by `unit`."""
        powers = {"additive": 1, "relative": 0, "counting": 1 / 2}
        sizes = {name: getattr(self, name) * factor * unit**power for name, power in powers.items()}
        return replace(self, **sizes, degrees_of_freedom=np.inf)

    @classmethod
    def from_document(cls, document: dict[str, Any], columns: int) -> Self:
        """The inverse of `to_document`. Raises KeyError, TypeError or ValueError on damage."""
        document = {"counting": [0] * columns, **document}  # version 2 has no such noise
        arrays = np.array([document[name] for name in COLUMN_FIELDS], dtype=float)
        tail = np.inf if document["degrees_of_freedom"] is None else float(document["degrees_of_freedom"])
        if arrays.shape[1:] != (columns,) or not (np.all((arrays >= 0) & (arrays < np.inf)) and tail > 0):
            raise ValueError("a relation's errors are negative, or not one finite number for each column")
        steps, digits, additive, relative, counting = arrays
        return cls(steps, digits.astype(int), additive, relative, counting, tail)

    def to_document(self) -> dict[str, Any]:
        tail = None if np.isinf(self.degrees_of_freedom) else self.degrees_of_freedom
        return {**{name: getattr(self, name).tolist() for name in COLUMN_FIELDS}, "degrees_of_freedom": tail}

    def select(self, positions: np.ndarray | list[int]) -> Self:
        """The model of these columns alone."""
        return replace(self, **{name: getattr(self, name)[positions] for name in COLUMN_FIELDS})

    def widened(self, positions: np.ndarray | list[int], columns: int) -> Self:
        """The model in a table of so many columns, of which its own are at `positions`."""
        wide = replace(self.exact(columns), degrees_of_freedom=self.degrees_of_freedom)
        for name in COLUMN_FIELDS:
            getattr(wide, name)[positions] = getattr(self, name)
        return wide
