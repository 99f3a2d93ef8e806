"""Shapes with known relations, and solid clouds with none."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import cos, sin
from scipy.spatial.transform import Rotation


class Draws:
    """Fresh random parameters for `count` points."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self.rng, self.count = rng, count
        self.u, self.v, self.w = rng.uniform(0, 2 * np.pi, (3, count))
        self.r, self.s, self.t = rng.uniform(-1, 1, (3, count))

    def box(self, columns: int) -> np.ndarray:
        return self.rng.uniform(-1, 1, (columns, self.count))

    def sphere(self, columns: int) -> np.ndarray:
        normal = self.rng.normal(size=(columns, self.count))
        return normal / np.linalg.norm(normal, axis=0)

    def union(self, *parts: tuple) -> np.ndarray:
        return np.choose(
            self.rng.integers(len(parts), size=self.count), [np.broadcast_arrays(*p) for p in parts]
        )

    def outer(self, a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
        return [x * y for x in a for y in b]

    def rotations(self) -> np.ndarray:
        return Rotation.from_quat(self.sphere(4).T).as_matrix().reshape(-1, 9).T


class Shape(NamedTuple):
    columns: Callable[[Draws], object]
    degrees: tuple[int, ...]
    dimension: int

    def sample(self, share: float, seed: int, count: int = 2000) -> tuple[np.ndarray, np.ndarray, float]:
        """Noisy points, clean points, and the noise: `share` of half the widest column's range."""
        rng = np.random.default_rng(seed)
        clean = np.array(self.columns(Draws(rng, count))).T
        noise = share * np.ptp(clean, axis=0).max() / 2
        return clean + noise * rng.normal(size=clean.shape), clean, noise


STANDARD = {
    "circle": Shape(lambda p: (cos(p.u), sin(p.u)), (2,), 1),
    "nodal cubic": Shape(lambda p: ((w := 1.4 * p.t) ** 2 - 1, w**3 - w), (3,), 1),
    "lemniscate": Shape(lambda p: np.array([cos(p.u), sin(p.u) * cos(p.u)]) / (1 + sin(p.u) ** 2), (4,), 1),
    "tilted circle": Shape(lambda p: (cos(p.u), sin(p.u), (cos(p.u) + sin(p.u)) / 2), (1, 2), 1),
    "twisted cubic": Shape(lambda p: (p.t, p.t**2, p.t**3), (2, 2, 2), 1),
    "Viviani's curve": Shape(lambda p: (1 + cos(2 * p.u), sin(2 * p.u), 2 * sin(p.u)), (2, 2), 1),
    "Whitney's umbrella": Shape(lambda p: (p.s * p.t, p.s, p.t**2), (3,), 2),
    "torus": Shape(lambda p: ((2 + cos(p.v)) * cos(p.u), (2 + cos(p.v)) * sin(p.u), sin(p.v)), (4,), 2),
    "rank one": Shape(lambda p: p.outer(p.box(2), p.box(3)), (2, 2, 2), 4),
    "rotations": Shape(Draws.rotations, (2,) * 20, 3),
    "cube": Shape(lambda p: p.box(3), (), 3),
    "Gaussian": Shape(lambda p: p.rng.normal(size=(3, p.count)), (), 3),
}

# The method was developed on these and on the standard shapes.
DEVELOPMENT = {
    "line in space": Shape(lambda p: (p.t, 0.5 * p.t + 1, -p.t), (1, 1), 1),
    "half circle": Shape(lambda p: (cos(p.u / 2), sin(p.u / 2)), (2,), 1),
    "cusp": Shape(lambda p: (p.t**2, p.t**3), (3,), 1),
    "cubic graph": Shape(lambda p: (p.t, p.t**3), (3,), 1),
    "cardioid": Shape(lambda p: ((1 - cos(p.u)) * cos(p.u), (1 - cos(p.u)) * sin(p.u)), (4,), 1),
    "four-leaved rose": Shape(lambda p: (cos(2 * p.u) * cos(p.u), cos(2 * p.u) * sin(p.u)), (6,), 1),
    "crossing lines": Shape(lambda p: p.union((p.t, 0), (0, p.t)), (2,), 1),
    "close rings": Shape(lambda p: p.union(*[(r * cos(p.u), r * sin(p.u)) for r in (0.8, 1)]), (4,), 1),
    "circle and line": Shape(lambda p: p.union((cos(p.u), sin(p.u)), (1.5 * p.t, p.t)), (3,), 1),
    "plane and line": Shape(lambda p: p.union((p.s, p.t, 0), (0, 0, p.t)), (2, 2), 2),
    "cone": Shape(lambda p: (p.t * cos(p.u), p.t * sin(p.u), p.t), (2,), 2),
    "thin torus": Shape(lambda p: ((4 + cos(p.v)) * cos(p.u), (4 + cos(p.v)) * sin(p.u), sin(p.v)), (4,), 2),
    "curve (t, t^2, t^5)": Shape(lambda p: (p.t, p.t**2, p.t**5), (2, 3, 3), 1),
    "curve (t, t^3, t^4)": Shape(lambda p: (p.t, p.t**3, p.t**4), (2, 3, 3, 3), 1),
    "rational normal quartic": Shape(lambda p: (p.t, p.t**2, p.t**3, p.t**4), (2,) * 6, 1),
    "Clifford torus": Shape(lambda p: (cos(p.u), sin(p.u), cos(p.v), sin(p.v)), (2, 2), 2),
    "circle, 3 extra columns": Shape(lambda p: (cos(p.u), sin(p.u), *p.box(3)), (2,), 4),
    "sphere in 6 variables": Shape(lambda p: p.sphere(6), (2,), 5),
    "circle and triple product": Shape(
        lambda p: (cos(p.u), sin(p.u), p.s, p.t, p.s * p.t * cos(p.u)), (2, 3), 3
    ),
}

# These were first run after the method was fixed.
HELD_OUT = {
    "hyperbola": Shape(lambda p: (np.exp(p.t), np.exp(-p.t)), (2,), 1),
    "deltoid": Shape(lambda p: (2 * cos(p.u) + cos(2 * p.u), 2 * sin(p.u) - sin(2 * p.u)), (4,), 1),
    "trifolium": Shape(lambda p: (cos(3 * p.u) * cos(p.u), cos(3 * p.u) * sin(p.u)), (4,), 1),
    "figure of eight": Shape(lambda p: (cos(p.u), sin(2 * p.u)), (4,), 1),
    "astroid": Shape(lambda p: (cos(p.u) ** 3, sin(p.u) ** 3), (6,), 1),
    "triangle of lines": Shape(lambda p: p.union((p.t, -0.5), (-0.5, p.t), (p.t, -p.t)), (3,), 1),
    "two crossing circles": Shape(lambda p: p.union(*[(c + cos(p.u), sin(p.u)) for c in (0, 1)]), (4,), 1),
    "skew lines": Shape(lambda p: p.union((p.t, 0, -0.5), (0, p.t, 0.5)), (2,) * 4, 1),
    "three axes": Shape(lambda p: p.union((p.t, 0, 0), (0, p.t, 0), (0, 0, p.t)), (2,) * 3, 1),
    "saddle curve": Shape(lambda p: (cos(p.u), sin(p.u), cos(2 * p.u)), (2, 2), 1),
    "crown": Shape(lambda p: (cos(p.u), sin(p.u), cos(3 * p.u)), (2, 3), 1),
    "monkey saddle": Shape(lambda p: (p.s, p.t, (p.s**3 - 3 * p.s * p.t**2) / 2), (3,), 2),
    "Cayley's cubic": Shape(lambda p: (cos(p.u), cos(p.v), cos(p.u + p.v)), (3,), 2),
    "Roman surface": Shape(lambda p: (x := p.sphere(3)) * np.roll(x, 1, axis=0), (4,), 2),
    "cubic scroll": Shape(lambda p: (p.t, p.t**2, p.s, p.s * p.t), (2, 2, 2), 2),
    "Veronese surface": Shape(lambda p: (p.s, p.t, p.s**2, p.s * p.t, p.t**2), (2,) * 6, 2),
    "orthonormal pairs": Shape(lambda p: p.rotations()[:6], (2, 2, 2), 3),
    "rank one, 3 x 3": Shape(lambda p: p.outer(p.box(3), p.box(3)), (2,) * 9, 5),
    "sphere, sum, extra column": Shape(lambda p: (*(x := p.sphere(3)), (x[0] + x[1]) / 2, p.t), (1, 2), 3),
}

CLOUDS = ("uniform", "Gaussian", "skewed", "correlated")


def solid_cloud(seed: int, count: int = 2000) -> np.ndarray:
    """The seed runs through the kinds of cloud, and through 2 to 6 variables."""
    rng = np.random.default_rng(seed)
    kind, shape = CLOUDS[seed % 4], (count, 2 + seed % 5)
    if kind == "uniform":
        return rng.uniform(-1, 1, shape)
    if kind == "skewed":
        return rng.lognormal(size=shape) if rng.random() < 0.5 else rng.exponential(size=shape)
    points = rng.normal(size=shape)
    if kind == "correlated":
        correlation = rng.uniform(0.5, 0.95)
        return np.sqrt(1 - correlation) * points + np.sqrt(correlation) * rng.normal(size=(count, 1))
    return points
