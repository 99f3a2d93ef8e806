"""What a set of relations implies: the directions that it pins down, and the polynomials that follow."""

from math import factorial, prod

import numpy as np

from polyideal._fitting.thresholds import thresholds
from polyideal._terms.design import Design

_EXAMINED_POINTS = 200


def jacobian_ranks(design: Design, polynomials: np.ndarray, distance: float) -> np.ndarray:
    """The rank of the polynomials' Jacobian on their zero set, near some points that lie `distance` off."""
    points, limits = design.points[:_EXAMINED_POINTS], thresholds.shapes
    # In a basis with uncorrelated gradients of one size, a single tolerance serves all the polynomials.
    gradients = design.at(polynomials, points)[1]
    squares, rotation = np.linalg.eigh(np.mean(gradients @ gradients.mT, axis=0))
    polynomials = polynomials @ (rotation / np.sqrt(squares.clip(1e-12 * squares[-1])))
    tolerance = np.clip(limits.zero_gradient * distance, 1e-4, limits.smooth_length)
    # Relations that are dependent on the zero set have independent gradients off it. So the points are first
    # moved onto it, by damped Gauss-Newton steps.
    for _ in range(4):
        values, gradients = design.at(polynomials, points)
        damping = tolerance**2 + 1e-12 * np.sum(gradients**2, axis=(1, 2), keepdims=True)
        normal = gradients.mT @ gradients + damping * np.eye(design.library.variables)
        points = points - np.linalg.solve(normal, gradients.mT @ values[..., None])[..., 0]
    return (np.linalg.svd(design.at(polynomials, points)[1], compute_uv=False) > tolerance).sum(axis=1)


def codimension(ranks: np.ndarray) -> int:
    """The codimension of the largest component that holds enough of the points, given their ranks."""
    return max(int(np.quantile(ranks, thresholds.shapes.min_component, method="lower")), int(ranks.any()))


def normal_directions(design: Design, polynomials: np.ndarray, count: int) -> np.ndarray:
    """At each point, `count` orthonormal directions across the zero set: (points, count, variables)."""
    gradients = design.at(polynomials)[1]
    if polynomials.shape[1] == 1:
        return gradients / (np.linalg.norm(gradients, axis=2, keepdims=True) + 1e-300)
    return np.linalg.eigh(gradients.mT @ gradients)[1].mT[:, -count:]


def split_by_ideal(design: Design, blocks: list[np.ndarray], error: float) -> tuple[np.ndarray, np.ndarray]:
    """Bases of the multiples of some relations among the design's polynomials, and of a complement.

    Each block holds relations of one degree as columns, and their coefficients are known to about `error`.
    """
    library = design.library
    if not blocks:
        return np.zeros((len(library), 0)), np.eye(len(library))
    # In Bombieri's norm a product is about as long as its factors. So a combination of the multiples is
    # nearly zero only if it would be exactly zero without the errors.
    homogeneous = [(*term, library.degree - sum(term)) for term in library.terms]
    weights = np.sqrt([[float(prod(map(factorial, term)))] for term in homogeneous])
    products = weights * np.hstack([design.multiples(np.linalg.qr(block)[0]) for block in blocks])
    products /= np.linalg.norm(products, axis=0)
    squares, vectors = np.linalg.eigh(products @ products.T)
    inside = squares > np.clip(2 * error, 1e-6, 0.1) ** 2
    return vectors[:, inside] / weights, vectors[:, ~inside] / weights
