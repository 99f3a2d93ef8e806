"""Vanishing component analysis (Livni and others, 2013), as a baseline for the template's oracles.

VCA has no terms and no term order. The candidates of a degree are the products of the non-vanishing
polynomials of degree 1 with those of the degree before. They are made orthogonal, on the points, to all
earlier non-vanishing polynomials, and an SVD splits their span into vanishing and non-vanishing ones.
"""

from typing import NamedTuple

import numpy as np


class Layer(NamedTuple):
    """How the polynomials of one degree are made from the candidates."""

    projection: np.ndarray  # of the candidates onto the earlier non-vanishing polynomials
    non_vanishing: np.ndarray  # combinations of what is left, each with an rms of 1
    vanishing: np.ndarray  # combinations of 2-norm 1, whose rmse is at most psi


class VCA:
    """The vanishing components of the points `X`, up to `max_degree`."""

    def __init__(self, X: np.ndarray, psi: float, max_degree: int) -> None:
        self.layers: list[Layer] = []
        bases = [np.ones((len(X), 1))]
        while len(self.layers) < max_degree and bases[-1].size:
            candidates, earlier = _candidates(X, bases), np.hstack(bases)
            projection = earlier.T @ candidates / len(X)
            residuals = candidates - earlier @ projection
            _, values, vectors = np.linalg.svd(residuals / np.sqrt(len(X)), len(X) < residuals.shape[1])
            rank = int((values > psi).sum())
            self.layers.append(Layer(projection, vectors[:rank].T / values[:rank], vectors[rank:].T))
            bases.append(residuals @ self.layers[-1].non_vanishing)

    def evaluate_by_degree(self, X: np.ndarray) -> list[np.ndarray]:
        """For each degree from 1 on, the (points, generators) values."""
        bases, values = [np.ones((len(X), 1))], []
        for layer in self.layers:
            residuals = _candidates(X, bases) - np.hstack(bases) @ layer.projection
            bases.append(residuals @ layer.non_vanishing)
            values.append(residuals @ layer.vanishing)
        return values


def _candidates(X: np.ndarray, bases: list[np.ndarray]) -> np.ndarray:
    if len(bases) == 1:
        return X
    if len(bases) == 2:  # each product of two linear polynomials is taken once
        first, second = np.triu_indices(bases[1].shape[1])
        return bases[1][:, first] * bases[1][:, second]
    return (bases[1][:, :, None] * bases[-1][:, None, :]).reshape(len(X), -1)
