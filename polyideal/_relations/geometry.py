"""How many directions a set of relations pins down at each point."""

import numpy as np

from polyideal._relations.space import Space

_POINTS = 200


def normal_ranks(space: Space, relations: list[np.ndarray], distance: float) -> np.ndarray:
    """The rank of the relations' Jacobian on their zero set, near points that lie `distance` off."""
    points = space.points[np.linspace(0, len(space.points) - 1, min(_POINTS, len(space.points))).astype(int)]
    if not relations:
        return np.zeros(len(points), dtype=int)
    polynomials = np.hstack([space.padded(block) for block in relations])
    gradients = space.at(polynomials, points)[1]
    squares, turn = np.linalg.eigh(np.einsum("pav,pbv->ab", gradients, gradients) / len(points))
    polynomials = polynomials @ (turn / np.sqrt(squares.clip(1e-12 * squares[-1])))
    zero = np.clip(10 * distance, 1e-4, 0.15)
    # Off the zero set, relations that are dependent on it have independent gradients. So go there first.
    for _ in range(4):
        values, gradients = space.at(polynomials, points)
        damping = zero**2 + 1e-12 * np.sum(gradients**2, axis=(1, 2), keepdims=True)
        normal = gradients.mT @ gradients + damping * np.eye(space.variables)
        points = points - np.linalg.solve(normal, gradients.mT @ values[..., None])[..., 0]
    return (np.linalg.svd(space.at(polynomials, points)[1], compute_uv=False) > zero).sum(axis=1)


def codimension(ranks: np.ndarray) -> int:
    """That of the largest component with a quarter of the points. Fewer than that may be singular ones."""
    return max(int(np.quantile(ranks, 0.25, method="lower")), int(ranks.any()))


def normal_frames(space: Space, relations: list[np.ndarray], count: int) -> np.ndarray:
    """At each point, `count` orthonormal directions across the zero set: (points, count, variables)."""
    gradients = space.at(np.hstack([space.padded(block) for block in relations]))[1]
    return np.linalg.eigh(gradients.mT @ gradients)[1].mT[:, -count:]
