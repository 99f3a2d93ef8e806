"""Columns that hold a constant and noise. In standard units they look like any unrelated column."""

import numpy as np
from scipy import stats

from polyideal._relations.shapes.candidates import Candidate
from polyideal._relations.shapes.sample import Sample
from polyideal._relations.shapes.verdict import THICK, chance_ratio

_ALIKE = 3.0  # two levels of noise within this factor may come from one instrument


def within_known_noise(X: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
    if noise is None or len(X) < 2:
        return np.zeros(X.shape[1], dtype=bool)
    return X.std(axis=0, ddof=1) <= 1.1 * chance_ratio(len(X) - 1) * noise


def within_shared_noise(sample: Sample, relations: list[Candidate]) -> np.ndarray:
    """The columns that the relations hardly use, and that scatter as the points do about the relations."""
    noisy = [relation for relation in relations if not relation.exact]
    if not noisy or any(relation.band > THICK for relation in noisy):
        return np.zeros(sample.variables, dtype=bool)
    design, scale = sample.design(relations[-1].degree), sample.scaling.scale / sample.scaling.scale.max()
    values, gradients = design.at(
        np.hstack([design.padded(relation.polynomial[:, None]) for relation in noisy])
    )
    slopes = np.mean(gradients**2, axis=0)
    # A column is idle if its whole spread moves no relation by much more than the noise does,
    # and by far less than the other columns do.
    idle = (slopes < (2 * _ALIKE) ** 2 * np.mean(values**2, axis=0)[:, None]).all(axis=0)
    idle &= (slopes < 0.02 * slopes.max(axis=1, keepdims=True)).all(axis=0)
    if np.ptp(np.log10(scale[~idle])) > 1:
        return np.zeros(sample.variables, dtype=bool)
    levels = np.sqrt(np.mean(values**2, axis=0) / (slopes[:, ~idle] @ scale[~idle] ** -2.0))
    spreads = sample.points.std(axis=0) * scale
    alike = (levels.min() / _ALIKE < spreads) & (spreads < levels.max() * _ALIKE)
    # Noise has tails. An even spread between two ends is a setting of the experiment.
    tails = stats.kurtosis(sample.points, fisher=False) > min(
        2.3, stats.kurtosis(values, fisher=False).min() - 0.3
    )
    return idle & alike & tails & (spreads < scale[~idle].min() / 4)
