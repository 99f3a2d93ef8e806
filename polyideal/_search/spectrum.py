"""A basis of polynomials, sorted by how far the points lie from their zero sets.

The distance is Taubin's, rmse(g) / rms(|grad g|). Its square is a ratio of two quadratic forms in the
coefficients of g, so one generalized eigenproblem gives the nearest polynomial, the next nearest, and so on.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._terms.design import Design

RESOLVED = 1e-4  # moments alone give a distance above this to many digits
_RIDGE = 1e-12  # keeps the moments positive definite in floats, and the constant's distance finite


class Spectrum(NamedTuple):
    distances: np.ndarray  # ascending
    polynomials: np.ndarray  # with uncorrelated values, and uncorrelated gradients


def spectrum(design: Design, basis: np.ndarray | None = None) -> Spectrum:
    """The stationary values of the distance over the span of `basis`, by default the whole space."""
    values, both = design.moments, design.moments + design.gradient_moments
    basis = None if basis is None or len(basis) == len(basis.T) else basis
    if basis is not None:
        values, both = basis.T @ values @ basis, basis.T @ both @ basis
    both = both + _RIDGE * np.diag(np.diag(both) + _RIDGE**0.5)
    # For a polynomial at the distance d, the eigenvalue is d^2 / (1 + d^2).
    shares, vectors = linalg.eigh(values, both, check_finite=False)
    shares = np.clip(shares, 0, 1 - _RIDGE)
    if basis is not None:
        vectors = basis @ vectors
    close = shares < RESOLVED**2
    if close.any():
        # Moments square the rounding error. One step of refinement on the values themselves wins it back.
        near, far = vectors[:, close], vectors[:, ~close]
        overlaps = far.T @ (design.values.T @ (design.values @ near)) / len(design.points)
        near -= far @ (overlaps / shares[~close, None])
        _, singular, turn = np.linalg.svd(np.linalg.qr(design.values @ near, mode="r"))
        vectors[:, close] = near @ turn[::-1].T
        shares[close] = np.pad(singular, (0, len(turn) - len(singular)))[::-1] ** 2 / len(design.points)
    order = np.argsort(shares, kind="stable")
    shares = shares[order].clip(0, 1 - _RIDGE)
    return Spectrum(np.sqrt(shares / (1 - shares)), vectors[:, order])
