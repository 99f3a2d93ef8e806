"""The points at which an ideal's generators nearly vanish, from the joint eigenvectors of matrices.

Multiplying by a variable is a linear map on the polynomials with terms in O. If O has one term for each
point, these maps commute, and their joint eigenvalues are the coordinates of the points.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._algebra.border import full_border
from polyideal._algebra.quotient import commutator_size
from polyideal._algebra.scaling import Scaling
from polyideal._data.points import Points
from polyideal._terms.gradients import Gradients
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import term_matrix

MOST_TERMS, MOST_VARIABLES = 60, 10  # for moment matrices; within these they add little to the time of a fit
_MOMENT_ROWS = 4096
# So many random combinations of the variables are tried. One with nearly equal values at two of the points
# cannot tell those apart.
_LINEAR_FORMS = 16
_NEWTON_STEPS = 5


class Zeros(NamedTuple):
    points: np.ndarray  # in the user's units
    shares: np.ndarray  # of the data, for each point
    commutator: float  # of the matrices


def moment_matrices(points: Points, inside: np.ndarray, scaling: Scaling) -> np.ndarray | None:
    """The least-squares multiplication matrices in a basis that is orthonormal on a sample of the points.

    Entry (i, j, k) is the mean of z_i q_j q_k. The basis q starts with 1, and has as many members as O, whose
    exponents are the rows of `inside`. A sparse generator may be wrong by as much as psi, but these
    matrices are as accurate as the data. The result is None for a large ideal.
    """
    too_large = len(inside) > min(MOST_TERMS, points.summary.rows) or len(points.names) > MOST_VARIABLES
    if too_large or points.distributed:
        return None
    sample, terms = points.sample(_MOMENT_ROWS), list(map(tuple, inside.tolist()))
    border = sorted(full_border(terms))
    terms += border if len(border) <= MOST_TERMS else []
    values, triangle = linalg.qr(term_matrix(sample, terms, scaling), mode="economic", check_finite=False)
    # O may be only just independent. With its border, the main directions stand further above the noise.
    directions = np.linalg.svd(triangle[1:, 1:], full_matrices=False)[0][:, : len(inside) - 1]
    basis = np.column_stack([values[:, 0], values[:, 1:] @ directions])
    return np.array([(basis.T * column) @ basis for column in scaling.apply(sample).T])


def zeros_of_moments(moments: np.ndarray, scaling: Scaling, least_share: float) -> Zeros:
    """The nodes of the Gauss quadrature of the data. A node with less than `least_share` stands for noise."""

    def diagonalize(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        _, vectors = np.linalg.eigh(np.tensordot(weights, moments, 1))
        rotated, shares = vectors.T @ moments @ vectors, vectors[0] ** 2
        nodes = np.diagonal(rotated, axis1=1, axis2=2).T
        off_diagonal = np.sum((rotated * (1 - np.eye(len(shares)))) ** 2, axis=(0, 1))
        return float(off_diagonal @ shares), nodes, shares

    squares, nodes, shares = min(map(diagonalize, _linear_forms(len(moments))), key=lambda each: each[0])
    kept = shares >= min(least_share, shares.max())
    return Zeros(nodes[kept] * scaling.scale + scaling.shift, shares[kept], squares**0.5)


def zeros_of_generators(matrices: np.ndarray, polynomials: Polynomials) -> Zeros:
    """The same from the generators alone. Their multiplication matrices are in scaled coordinates.

    Commuting matrices are all triangular in the Schur basis of a random combination of them, with the points
    on their diagonals. Gauss-Newton steps then remove most of the error that comes from not quite commuting.
    """
    scaling, candidates = polynomials.scaling, []
    for weights in _linear_forms(len(matrices)):
        _, vectors = linalg.schur(np.tensordot(weights, matrices, 1))
        candidates.append(np.sum(vectors * (matrices @ vectors), axis=1).T * scaling.scale + scaling.shift)
    points = min(candidates, key=lambda points: np.linalg.norm(polynomials.values(points)))

    gradients = Gradients(polynomials)
    for _ in range(_NEWTON_STEPS):
        values, jacobians = gradients.at(points)
        moved = points - (np.linalg.pinv(jacobians) @ values[..., None])[..., 0] * scaling.scale
        better = np.linalg.norm(polynomials.values(moved), axis=1) < np.linalg.norm(values, axis=1)
        points = np.where(better[:, None], moved, points)
    return Zeros(points, np.full(len(points), 1 / len(points)), commutator_size(matrices))


def _linear_forms(variables: int) -> np.ndarray:
    return np.random.default_rng(0).normal(size=(_LINEAR_FORMS, variables))
