"""Columns that hold a constant and noise. In standard units they look like any unrelated column."""

import numpy as np
from scipy import stats

from polyideal._algebra.scaling import Scaling
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.generators import GeneratorSearch, stacked
from polyideal._relations.shapes.grading import largest_chance_ratio


def constant_columns(X: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
    """A mask of the columns that vary by no more than rounding, or than the stated noise explains."""
    constant = np.ptp(X, axis=0) <= 4 * np.spacing(np.abs(X).max(axis=0))
    if noise is None or len(X) < 2:
        return constant
    deviations = Scaling.standard(X).scale * np.sqrt(len(X) / (len(X) - 1))
    margin = 1 + 2 * thresholds.shapes.stated_noise_error
    return constant | (deviations <= margin * largest_chance_ratio(len(X) - 1) * noise)


def constant_within_noise(X: np.ndarray, columns: np.ndarray, found: GeneratorSearch) -> np.ndarray:
    """A mask of the columns of `X` whose whole spread is the noise that relations among `columns` show.

    Such a column matters little to the relations, is much narrower than the columns that do matter, and
    scatters as the points do about the relations.
    """
    limits, sample, noisy = thresholds.shapes, found.sample, found.noisy
    if not noisy or any(relation.band > limits.thin_band for relation in noisy):
        return np.zeros(X.shape[1], dtype=bool)
    values, gradients = sample.design(noisy[-1].degree).at(stacked(noisy))
    squares, slopes = np.mean(values**2, axis=0), np.zeros((len(noisy), X.shape[1]))
    slopes[:, columns] = np.mean(gradients**2, axis=0)
    below_noise = slopes < (2 * limits.same_noise_ratio) ** 2 * squares[:, None]
    below_others = slopes < 2 * limits.min_slope_share * slopes.max(axis=1, keepdims=True)
    unused = (below_noise & below_others).all(axis=0)

    standard = Scaling.standard(X[sample.rows])
    spreads = standard.scale / standard.scale[~unused].max()
    if spreads[~unused].min() < 1 / limits.max_mixing_ratio:
        return np.zeros(X.shape[1], dtype=bool)  # the columns have different units, so their noise differs
    levels = np.sqrt(squares / (slopes[:, ~unused] @ spreads[~unused] ** -2.0))
    like_noise = (levels.min() / limits.same_noise_ratio < spreads) & (
        spreads < min(levels.max() * limits.same_noise_ratio, spreads[~unused].min() / 4)
    )
    # Noise has tails. An even spread between two ends, with a kurtosis of 1.8, was set by the experimenter.
    least_kurtosis = min(2.3, stats.kurtosis(values, fisher=False).min() - 0.3)
    return unused & like_noise & (np.mean(standard.apply(X[sample.rows]) ** 4, axis=0) > least_kurtosis)
