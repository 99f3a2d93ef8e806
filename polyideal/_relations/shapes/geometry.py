"""How many directions a set of relations pins down at each point."""

import numpy as np

from polyideal._terms.design import Design

_POINTS = 200


def normal_ranks(design: Design, relations: list[np.ndarray], distance: float) -> np.ndarray:
    """The rank of the relations' Jacobian on their zero set, near points that lie `distance` off."""
    points = design.points[
        np.linspace(0, len(design.points) - 1, min(_POINTS, len(design.points))).astype(int)
    ]
    if not relations:
        return np.zeros(len(points), dtype=int)
    polynomials = np.hstack([design.padded(block) for block in relations])
    gradients = design.at(polynomials, points)[1]
    squares, turn = np.linalg.eigh(np.einsum("pav,pbv->ab", gradients, gradients) / len(points))
    polynomials = polynomials @ (turn / np.sqrt(squares.clip(1e-12 * squares[-1])))
    zero = np.clip(10 * distance, 1e-4, 0.15)
    # Off the zero set, relations that are dependent on it have independent gradients. So go there first.
    for _ in range(4):
        values, gradients = design.at(polynomials, points)
        damping = zero**2 + 1e-12 * np.sum(gradients**2, axis=(1, 2), keepdims=True)
        normal = gradients.mT @ gradients + damping * np.eye(design.library.variables)
        points = points - np.linalg.solve(normal, gradients.mT @ values[..., None])[..., 0]
    return (np.linalg.svd(design.at(polynomials, points)[1], compute_uv=False) > zero).sum(axis=1)


def codimension(ranks: np.ndarray) -> int:
    """That of the largest component with a quarter of the points. Fewer than that may be singular ones."""
    return max(int(np.quantile(ranks, 0.25, method="lower")), int(ranks.any()))


def normal_frames(design: Design, relations: list[np.ndarray], count: int) -> np.ndarray:
    """At each point, `count` orthonormal directions across the zero set: (points, count, variables)."""
    gradients = design.at(np.hstack([design.padded(block) for block in relations]))[1]
    return np.linalg.eigh(gradients.mT @ gradients)[1].mT[:, -count:]
