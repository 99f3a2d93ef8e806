"""The noise of the target: additive, relative or both, and the rows that stray beyond it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from polyideal._fitting.robust import MEDIAN_SIZE
from polyideal._fitting.thresholds import thresholds


class TargetNoise(NamedTuple):
    """The deviation of a row whose true value is f is `hypot(additive, relative * f)`."""

    additive: float
    relative: float
    deviations: np.ndarray
    stray: np.ndarray  # per row: its residual is too large for this noise
    deviance: float  # of the residuals, with a charge for each stray row and for the kind of noise

    @property
    def weights(self) -> np.ndarray:
        return np.where(self.stray, 0.0, 1 / self.deviations)


def fit_noise(y: np.ndarray, fitted: np.ndarray, constants: int, rounding: np.ndarray) -> TargetNoise:
    """The likeliest noise for the residuals of a formula with so many fitted `constants`.

    `rounding` is the deviation that the printed digits of `y` already cause in each row.
    """
    limits, sizes = thresholds.formulas, np.abs(fitted)
    choices = [(_with_shape(y - fitted, sizes, 1.0, 0.0, constants, rounding), 0.0)]
    if sizes.min() > 0:
        choices.append((_with_shape(y - fitted, sizes, 0.0, 1.0, constants, rounding), limits.relative_cost))
    for knee in np.quantile(sizes, [0.03, 0.2, 0.5, 0.8, 0.97]):
        if knee > 0:
            noise = _with_shape(y - fitted, sizes, knee, 1.0, constants, rounding)
            choices.append((noise, limits.relative_cost + np.log(len(y)) + limits.constant_cost))
    charged = (noise._replace(deviance=noise.deviance + cost) for noise, cost in choices)
    return min(charged, key=lambda noise: noise.deviance)


def _with_shape(
    residuals: np.ndarray,
    sizes: np.ndarray,
    additive: float,
    relative: float,
    constants: int,
    rounding: np.ndarray,
) -> TargetNoise:
    """Scale these two parts of the noise to the residuals."""
    rows, shape = len(residuals), np.hypot(additive, relative * sizes)
    scaled, spare = np.abs(residuals) / shape, max(len(residuals) - constants, 1)
    # A median of few residuals is uncertain, and is worth about a third as many in a mean square.
    limit = -special.stdtrit(max(spare / 3, 1), thresholds.formulas.stray_level / rows / 2)
    typical = np.quantile(scaled, min(0.5 + constants / rows / 2, 1)) / MEDIAN_SIZE
    stray = scaled > limit * np.maximum(typical, rounding / shape)
    kept = scaled[~stray]
    scale = max(float(np.sqrt(kept @ kept / max(len(kept) - constants, 1))), 1e-150)
    deviations = np.maximum(scale * shape, rounding)
    squares = np.minimum(np.abs(residuals) / deviations, limit) ** 2
    # A stray row's own size has to be written down too, or a narrow noise could disown any number of rows.
    excess = 2 * np.log(np.abs(residuals[stray]) / deviations[stray] / limit + 1).sum()
    deviance = float(2 * np.log(deviations).sum() + squares.sum() + excess)
    return TargetNoise(scale * additive, scale * relative, deviations, stray, deviance)
