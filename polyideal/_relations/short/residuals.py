"""Which errors explain a law's residuals: none, the rounding of its columns, or noise of some shape."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.precision import FLOAT_DIGITS, SINGLE_DIGITS, has_single_precision_tail
from polyideal._fitting.robust import MEDIAN_SIZE
from polyideal._fitting.thresholds import thresholds

_TAILS = (np.inf, 8.0, 4.0, 2.5)  # the degrees of freedom of the Student t distributions that are tried
_TINY = 1e-60  # keeps a deviation above zero on a row of zeros; the terms are scaled to be near 1
_STRAY_DENSITY = 0.02  # of stray rows, per unit of the logarithm of their residual


@dataclass(frozen=True, eq=False)
class Residuals:
    """A polynomial's values and gradients on rows of its own columns."""

    X: np.ndarray
    values: np.ndarray
    gradients: np.ndarray
    precision: ErrorModel  # every column rounded to its last digit

    def within(self, errors: ErrorModel) -> np.ndarray:
        """For each row, whether the law holds on it under these errors."""
        return np.abs(self.values) <= errors.tolerances(self.X, self.gradients)

    def deviations(self, errors: ErrorModel) -> np.ndarray:
        return errors.residual_deviations(self.X, self.gradients) + _TINY

    @cached_property
    def spreads(self) -> np.ndarray:
        """Each column's mean distance from its median."""
        return np.abs(self.X - np.median(self.X, axis=0)).mean(axis=0)

    @cached_property
    def rounding_bounds(self) -> np.ndarray:
        """For each cell, the most that its rounding can add to the residual."""
        return np.abs(self.gradients) * self.precision.rounding(self.X)

    def rounded(self, columns: np.ndarray) -> ErrorModel:
        """The model in which only the columns of this mask are rounded."""
        steps, digits = self.precision.steps, self.precision.digits
        return replace(self.precision, steps=steps * columns, digits=np.where(columns, digits, FLOAT_DIGITS))


def rounding_model(residuals: Residuals) -> tuple[ErrorModel, float]:
    """The least rounding that explains the rows which come close, and the share of those that it explains.

    The choices are no rounding, that of one column, that of the columns with decimals, and that of all
    columns. The decimals may also have been cut off. Last, arithmetic may have lost some digits.
    """
    precision, width = residuals.precision, residuals.X.shape[1]
    decimal = precision.steps < 1
    masks = np.vstack([np.zeros(width), np.eye(width), decimal, np.ones(width)]) > 0
    written = decimal & ((precision.steps > 0) | (precision.digits < FLOAT_DIGITS))
    short = np.where(written, np.minimum(precision.digits, SINGLE_DIGITS), FLOAT_DIGITS)
    models = [
        *map(residuals.rounded, masks),
        replace(precision, steps=2 * precision.steps * decimal, digits=short),
    ]
    # A difference of close numbers loses some digits of double precision too.
    models.append(replace(ErrorModel.exact(width), digits=np.where(decimal, FLOAT_DIGITS - 3, FLOAT_DIGITS)))
    is_long = np.median(precision.rounding(residuals.X) < 1e-6 * np.abs(residuals.X), axis=0) > 0
    arithmetic = [0, len(models) - 1]  # the places of the models that take every written digit as it is
    if np.any(written & is_long) or any(map(has_single_precision_tail, residuals.X.T[decimal])):
        arithmetic += [] if np.any(written & is_long) else [len(models)]
        # Single precision keeps six digits through some arithmetic, though most errors are far smaller.
        models.append(
            replace(ErrorModel.exact(width), digits=np.where(decimal, SINGLE_DIGITS - 1, FLOAT_DIGITS))
        )
    bounds = np.column_stack([model.tolerances(residuals.X, residuals.gradients) for model in models]) + _TINY
    ratios = np.abs(residuals.values)[:, None] / bounds
    # Rows that miss exactness by one unit of the finest column show that it was rounded.
    close, cells = ratios.copy(), residuals.rounding_bounds
    for place in arithmetic:
        finest = np.where(cells > 100 * bounds[:, [place]], cells, np.inf).min(axis=1)
        close[:, place] = np.abs(residuals.values / np.where(finest < np.inf, finest, bounds[:, place]))
    counts = np.sum(ratios <= 1, axis=0)
    # Stray rows come close by chance too. How many, those a little further off tell.
    near, beyond = (np.sum(close <= factor, axis=0) for factor in (3.01, 6.01))
    shares = counts / np.maximum(near - 1.5 * (beyond - near), np.maximum(counts, 1))
    shares[counts < thresholds.laws.min_share * len(ratios)] = 0
    # A bound that the rows come nowhere near is not their cause: such columns are settings, given exactly.
    inside = (ratios <= 1) & (ratios[:, :1] > 1)
    is_loose = np.sum(inside & (ratios > 0.03), axis=0) < 0.4 * inside.sum(axis=0)
    # The rounding of one column fills its bound evenly. Noise within that bound keeps to the middle.
    single = slice(1, width + 1)
    is_loose[single] = ~fills_bound(ratios[:, single], inside[:, single])
    shares[1 : len(masks) + 1][is_loose[1 : len(masks) + 1]] = 0
    enough = shares >= min(shares.max(), thresholds.laws.rounding_share)
    best = int(np.argmin(np.where(enough, np.log(bounds).mean(axis=0), np.inf)))
    return models[best], float(shares[best])


def fills_bound(ratios: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """For each column of residuals over their bounds, whether those `inside` may be evenly spread.

    Their mean square is then 1/3, with a deviation of 0.3 in each. That of Gaussian noise is under 1/6.
    """
    counts = np.maximum(inside.sum(axis=0), 1)
    squares = np.sum(np.where(inside, ratios, 0) ** 2, axis=0) / counts
    return squares > np.maximum(0.25 - 0.75 / np.sqrt(counts), 0.01)


def noise_model(residuals: Residuals) -> ErrorModel:
    """The most likely of a few simple models: additive or relative noise, in one column or in all."""
    telling = (residuals.gradients * residuals.X).any(axis=1)  # a row of zeros fits under every model
    if telling.any() and not telling.all():
        residuals = Residuals(
            residuals.X[telling], residuals.values[telling], residuals.gradients[telling], residuals.precision
        )
    X, gradients, width = residuals.X, residuals.gradients, residuals.X.shape[1]
    one, zero = np.eye(width), np.zeros((width, width))
    additive = np.vstack(
        [
            residuals.spreads,
            np.zeros(width),
            np.full(width, residuals.spreads.min()),
            one * residuals.spreads,
            zero,
        ]
    )
    relative = np.vstack([np.zeros(width), np.ones(width), np.zeros(width), zero, one])
    shapes = np.square(gradients[:, None] * additive).sum(axis=2) + (gradients * X) ** 2 @ relative.T
    # Relative noise in one column is in proportion to the value that the other columns give it. It leaves a
    # zero as it is, or else a column of mostly zeros would explain every residual by that residual itself.
    shapes[:, -width:] = (gradients * X - residuals.values[:, None]) ** 2 * (X != 0)
    # Each shape is tried with the rounding of no column, and with that of all.
    rounding = np.sum(residuals.rounding_bounds**2, axis=1, keepdims=True) / 3
    arithmetic = residuals.deviations(ErrorModel.exact(width))[:, None] ** 2
    count = shapes.shape[1]
    shapes, floors = (
        np.tile(shapes, 2) + _TINY**2,
        np.repeat(np.hstack([arithmetic, rounding]), count, axis=1),
    )

    squares = residuals.values[:, None] ** 2
    levels = _levels(squares, shapes, floors)
    variances = floors + levels * shapes
    strays = _STRAY_DENSITY / (np.sqrt(squares) + np.sqrt(variances[:, :3].mean(axis=1, keepdims=True)))
    scores = _log_likelihood(squares, variances, 8.0, strays)
    scores[[0, 1, count, count + 1]] += thresholds.laws.shared_noise_bonus
    best = int(np.argmax(scores))
    shrinkages = np.array([_tail_shrinkage(tail) for tail in _TAILS])
    tails = _log_likelihood(squares, variances[:, [best]] * shrinkages, np.array(_TAILS), strays)
    tails[0] += thresholds.laws.shared_noise_bonus
    tail = _TAILS[int(np.argmax(tails))]
    level = np.sqrt(levels[best] * _tail_shrinkage(tail))
    return replace(
        residuals.rounded(np.full(width, best >= count)),
        additive=level * additive[best % count],
        relative=level * relative[best % count],
        degrees_of_freedom=tail,
    )


def _levels(squares: np.ndarray, shapes: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """For each shape, the level s at which `floor + s * shape` fits the median of the rows that hold."""
    needed = np.sort((squares / MEDIAN_SIZE**2 - floors) / shapes, axis=0)
    holding, each = np.full(shapes.shape[1], int(0.8 * len(squares))), np.arange(shapes.shape[1])
    for _ in range(3):
        levels = np.maximum(needed[holding // 2, each], 0)
        holding = np.maximum(
            np.sum(squares <= 16 * (floors + levels * shapes), axis=0), int(0.6 * len(squares))
        )
    return np.maximum(needed[holding // 2, each], 0)


def _tail_shrinkage(tail: float) -> float:
    """The squared scale of a Student t that has the quartiles of a standard Gaussian."""
    return float(MEDIAN_SIZE / special.stdtrit(min(tail, 1e6), 0.75)) ** 2


def _log_likelihood(
    squares: np.ndarray, variances: np.ndarray, tail: float | np.ndarray, strays: np.ndarray
) -> np.ndarray:
    """Of a mixture of Student t errors and stray rows, for each column of `variances`."""
    tail = np.minimum(tail, 1e4)
    peak = special.poch(tail / 2, 0.5) / np.sqrt(tail * np.pi)
    with np.errstate(over="ignore", under="ignore"):
        density = peak * np.exp(-(tail + 1) / 2 * np.log1p(squares / variances / tail)) / np.sqrt(variances)
    share = np.mean(density / (density + strays), axis=0)
    return np.log(share * density + (1 - share) * 4 * strays + 1e-300).sum(axis=0)
