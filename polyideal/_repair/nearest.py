"""How far rows lie from each law, and the nearest rows that obey all the laws."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from polyideal._algebra.scaling import ROUNDING
from polyideal._data.points import chunks
from polyideal._fitting.projection import Projection, points_on, signed_distances_to
from polyideal._repair.equations import NoisyEquation, columns_of

_CHUNK_VALUES = 2**21
_EXACT_SHARE = 1e-9  # the noise, as a share of its scale, at which a column of an exact law may move


def distances_from(equations: Sequence[NoisyEquation], block: np.ndarray) -> np.ndarray:
    """The (rows, laws) signed orthogonal distances in the user's units."""
    distances = np.empty((len(block), len(equations)))
    for equation, column in zip(equations, distances.T, strict=True):
        column[:] = signed_distances_to(equation.as_system, block[:, equation.columns], equation.scale)
    return distances


def nearest_rows(
    equations: Sequence[NoisyEquation], codimension: int, movable: Sequence[int], X: np.ndarray
) -> Projection:
    """Move each row onto the laws whose cells it has, in the `movable` columns alone.

    Together the laws fix `codimension` directions.
    """
    columns = np.array(columns_of(equations))
    places = [np.searchsorted(columns, equation.columns) for equation in equations]
    scale, deviations = np.empty(len(columns)), np.zeros((len(X), len(columns)))
    for equation, own in zip(equations, places, strict=True):
        scale[own] = equation.scale
        noise = equation.error.deviations(X[:, equation.columns])
        if equation.error.kind == "exact":
            noise = _EXACT_SHARE * scale[own]
        deviations[:, own] = np.fmax(deviations[:, own], noise)

    missing, deviations = np.isnan(X[:, columns]), deviations * np.isin(columns, movable)
    cells, deviations = np.where(missing, 0, X[:, columns]), np.where(missing, 0, deviations)
    # The laws that apply travel with each row, as further cells that cannot move.
    applies = np.column_stack([~missing[:, own].any(axis=1) for own in places])
    cells, deviations = np.hstack([cells, applies]), np.hstack([deviations, np.zeros(applies.shape)])
    system, scale = partial(_system, equations, places), np.r_[scale, np.ones(len(equations))]
    rows = max(1, _CHUNK_VALUES // (len(equations) * len(scale)))
    parts = [
        points_on(system, part, units, scale, codimension)
        for part, units in zip(chunks(cells, rows), chunks(deviations, rows), strict=True)
    ]
    moved, converged = X.copy(), np.concatenate([part.converged for part in parts])
    moved[:, columns] = np.where(
        missing, np.nan, np.vstack([part.points for part in parts])[:, : len(columns)]
    )
    # A move at the level of floating point would only turn whole numbers into fractions.
    return Projection(np.where(np.isclose(moved, X, rtol=ROUNDING, atol=0), X, moved), converged)


def _system(
    equations: Sequence[NoisyEquation], places: list[np.ndarray], cells: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All laws as one system. The last cells of a row are 1 for each law that applies to it, or else 0."""
    applies = cells[:, -len(equations) :]
    values, gradients = np.empty(applies.shape), np.zeros((*applies.shape, cells.shape[1]))
    for number, (equation, own) in enumerate(zip(equations, places, strict=True)):
        values[:, number], gradients[:, number, own] = equation.at(cells[:, own])
    return values * applies, gradients * applies[..., None]
