"""The points at which an ideal's generators nearly vanish, from the joint eigenvectors of matrices.

Multiplying by a variable is a linear map on the polynomials with terms in O. If O has one term for each
point, these maps commute, and their joint eigenvalues are the coordinates of the points.
"""

import warnings

import numpy as np
from scipy import linalg

from polyideal._algebra.border import full_border
from polyideal._algebra.quotient import commutator_size
from polyideal._algebra.scaling import ROUNDING, Scaling
from polyideal._data.points import Points
from polyideal._oracles.problem import SOLVER_ERROR
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import term_matrix

MOST_TERMS, MOST_VARIABLES = 60, 10  # for moment matrices; within these they add little to the time of a fit
_MOMENT_ROWS = 4096
# So many random combinations of the variables are tried. One with nearly equal values at two of the points
# cannot tell those apart.
_LINEAR_FORMS = 16
_NEWTON_STEPS = 5
_SLACK = 1.5  # times psi: a generator that vanishes on the points may do so less well at their centres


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


def common_zeros(
    matrices: np.ndarray, polynomials: Polynomials, psi: float, *, are_moments: bool
) -> np.ndarray:
    """The sorted points in the user's units, from multiplication matrices in scaled coordinates.

    Commuting matrices are all triangular in the Schur basis of a random combination of them, with the points
    on their diagonals. Moment matrices give the nodes of the data's Gauss quadrature, each with a share of
    the data. One with less than psi^2 stands for noise. The generators' own matrices do not quite commute,
    and Gauss-Newton steps remove most of that error.
    """
    scaling, size = polynomials.scaling, matrices.shape[1]

    def triangularize(weights: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        vectors = linalg.schur(np.tensordot(weights, matrices, 1))[1]
        rotated, shares = vectors.T @ matrices @ vectors, vectors[0] ** 2
        points = np.diagonal(rotated, axis1=1, axis2=2).T * scaling.scale + scaling.shift
        if not are_moments:
            return float(np.linalg.norm(polynomials.values(points))), points, np.full(size, 1 / size)
        return float(np.sum((rotated * (1 - np.eye(size))) ** 2 * shares) ** 0.5), points, shares

    forms = np.random.default_rng(0).normal(size=(_LINEAR_FORMS, len(matrices)))
    commutator, points, shares = min(map(triangularize, forms), key=lambda each: each[0])
    points, shares = (each[shares >= min(psi**2, shares.max())] for each in (points, shares))
    for _ in range(0 if are_moments else _NEWTON_STEPS):
        values, jacobians = polynomials.at(points)
        moved = points - (np.linalg.pinv(jacobians) @ values[..., None])[..., 0] * scaling.scale
        better = np.linalg.norm(polynomials.values(moved), axis=1) < np.linalg.norm(values, axis=1)
        points = np.where(better[:, None], moved, points)
    commutator = commutator if are_moments else commutator_size(matrices)
    miss = np.sqrt(shares @ polynomials.values(points) ** 2).max()
    level = max(psi, SOLVER_ERROR, ROUNDING * abs(polynomials.coefficients).sum(axis=1).max())
    if max(miss, commutator) > _SLACK * level:
        message = (
            f"The generators have no {len(points)} common zeros to within psi = {psi:g}: their rmse at these "
            f"points reaches {miss:.2g}, and the matrices commute to {commutator:.2g}. The data may not lie "
            "in tight clusters, or psi may not suit them."
        )
        warnings.warn(message, stacklevel=4)
    # Coordinates that are equal but for rounding must not decide the order of the rows.
    return points[np.lexsort(scaling.apply(points).round(8).T[::-1])]
