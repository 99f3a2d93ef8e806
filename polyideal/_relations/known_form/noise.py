"""The unit in which each cell's error is measured: as `noise` gives it, or as the equation suggests."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import linalg, optimize

from polyideal._data.noise import RELATIVE, GivenNoise
from polyideal._relations.known_form.problem import Measurements
from polyideal._terms.parametric import ParametricEquation, ParametricForm

_PROBES, _TRIES = 200, 20  # random points, and random parameters, of which some leave the form undefined
_ZERO = 1e-8  # half of the digits of a float


def first_deviations(
    equation: ParametricEquation, X: np.ndarray, scale: np.ndarray, given: GivenNoise
) -> np.ndarray:
    """The given deviations. Of the other columns, an explicit equation takes all but its target as exact.
    An implicit one gives each its spread, and the same to those that must be in the same unit."""
    like = like_columns(equation.form)
    assumed = np.sqrt(like @ scale**2 / like.sum(axis=1))
    stated = _stated(given, X, X) if any(given.errors) else np.full((1, len(scale)), np.nan)
    if equation.explicit and stated[:, equation.explicit.target].any():
        assumed = scale * (np.arange(len(scale)) == equation.explicit.target)
    return np.broadcast_to(np.where(np.isnan(stated), assumed, stated), X.shape)


def needs_reweighting(data: Measurements, given: GivenNoise) -> bool:
    """Whether the deviations depend on the fit: they are relative, or only some of them were given."""
    noisy = [error for error, used in zip(given.errors, data.noisy, strict=True) if used]
    return any(noisy) and any(error is None or error.kind == RELATIVE for error in noisy)


def reweighted(
    data: Measurements, given: GivenNoise, values: np.ndarray, kept: Any, freedom: int
) -> Measurements:
    """Relative errors follow the fitted values. Those not given get the level that chi-square expects."""
    misses, _, nearest = data.misses(values)
    stated = _stated(given, nearest, data.X)
    unknown = np.isnan(stated) * data.deviations
    if unknown.any():
        slopes = np.nan_to_num(
            data.equation.form.in_columns(nearest, data.of_rows(values))[1], posinf=0, neginf=0
        )
        known, open_part, present = (
            np.sum((slopes * each) ** 2, axis=1) for each in (np.nan_to_num(stated), unknown, data.deviations)
        )

        def surplus(log_factor: float) -> float:
            return np.sum(
                (misses**2 * present / (known + np.exp(2 * log_factor) * open_part + 1e-300))[kept]
            ) - max(freedom, 1)

        reach = 10.0  # in the logarithm of the level
        ends = surplus(-reach), surplus(reach)
        unknown = unknown * np.exp(
            optimize.brentq(surplus, -reach, reach) if ends[0] > 0 > ends[1] else np.sign(ends[0]) * reach / 2
        )
    return replace(data, deviations=np.nan_to_num(stated) + unknown)


def like_columns(form: ParametricForm) -> np.ndarray:
    """For each two columns, whether the form needs them in the same unit, as a circle does.

    They are if other values of the parameters make up for no change of units that scales them differently.
    """
    rng = np.random.default_rng(0)
    X, values = rng.uniform(0.5, 2, (_PROBES, form.columns)), rng.lognormal(size=(_TRIES, 1, form.count))
    found, slopes, responses = form.at(X, values)
    parts = np.dstack([slopes * X, responses, found])
    usable = np.isfinite(np.einsum("trc,trc->tr", parts, parts))
    parts = parts[usable.sum(axis=1).argmax()][usable[usable.sum(axis=1).argmax()]]
    if len(parts) <= parts.shape[1]:
        return np.eye(form.columns, dtype=bool)
    scalings, others = parts[:, : form.columns], parts[:, form.columns :]
    others = others[:, others.any(axis=0)]
    basis = linalg.orth(others / np.abs(others).max(axis=0))
    _, singular, directions = np.linalg.svd(scalings - basis @ (basis.T @ scalings), full_matrices=False)
    absorbed = directions[singular < _ZERO * np.linalg.norm(scalings)]
    return ((absorbed[:, :, None] - absorbed[:, None]) ** 2 < _ZERO).all(axis=0)


def _stated(given: GivenNoise, values: np.ndarray, X: np.ndarray) -> np.ndarray:
    """A relative error is taken of at least half the least value that was measured, so that it is never 0."""
    least = np.where(X != 0, np.abs(X), np.inf).min(axis=0)
    return given.deviations(np.maximum(np.abs(values), np.where(least < np.inf, least / 2, 0)))
