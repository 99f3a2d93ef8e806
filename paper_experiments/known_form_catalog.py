"""Equations of known form, each with true parameters and a way to draw noisy points on it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy
from sympy.abc import a, b, c, r, t, x, y, z

A, B, C, D, E, F, P, R, T, V, u, v = sympy.symbols("A B C D E F P R T V u v")
TURN = 2 * np.pi


class Form(NamedTuple):
    equation: sympy.Expr
    names: str  # of the columns, one letter each
    parameters: dict[str, float]
    points: Callable[[np.ndarray, np.ndarray], np.ndarray]  # from two uniform numbers in [0, 1] a row
    noise: float | list[float]  # a list is also given to the fit

    def sample(self, rows: int, seed: int, stray: float = 0.0) -> np.ndarray:
        """Noisy rows, of which the share `stray` is replaced by rows uniform in the surrounding box."""
        rng = np.random.default_rng(seed)
        X = self.points(*rng.random((2, rows)))
        low, high, count = X.min(axis=0), X.max(axis=0), int(stray * rows)
        X += rng.normal(size=X.shape) * self.noise
        X[:count] = rng.uniform(low, high, (count, X.shape[1]))
        return X

    @property
    def options(self) -> dict:
        return {"names": list(self.names), "noise": self.noise if isinstance(self.noise, list) else None}


def _directions(s: np.ndarray, h: np.ndarray) -> np.ndarray:
    ring = np.sqrt(1 - (2 * h - 1) ** 2)
    return np.c_[ring * np.cos(TURN * s), ring * np.sin(TURN * s), 2 * h - 1]


def _cylinder(s: np.ndarray, h: np.ndarray) -> np.ndarray:
    axis = np.array([0.3, -0.2, 1])
    across = np.linalg.svd(axis[None])[2][1:]
    return [4, -1, 0] + 10 * h[:, None] * axis + 2 * np.c_[np.cos(TURN * s), np.sin(TURN * s)] @ across


def _gas(s: np.ndarray, h: np.ndarray) -> np.ndarray:
    volume, temperature = 0.1 + 0.9 * s, 320 + 150 * h
    return np.c_[0.08314 * temperature / (volume - 0.0427) - 3.64 / volume**2, volume, temperature]


def _torus(s: np.ndarray, h: np.ndarray) -> np.ndarray:
    ring = 30 + 8 * np.cos(TURN * h)
    return np.c_[ring * np.cos(TURN * s) + 100, ring * np.sin(TURN * s) - 50, 8 * np.sin(TURN * h) + 7]


_OFFSET, _AXIS = sympy.Matrix([x - a, y - b, z - c]), sympy.Matrix([u, v, 1])
_SOFT_IRON = np.array([[4.0, 0.5, -0.3], [0.5, 5.0, 0.4], [-0.3, 0.4, 3.5]]) * 1e-4
_ALONG, _ACROSS = (
    (x - a) * sympy.cos(t) + (y - b) * sympy.sin(t),
    (y - b) * sympy.cos(t) - (x - a) * sympy.sin(t),
)
CIRCLE = (x - a) ** 2 + (y - b) ** 2 - r**2

FORMS = {
    "circle": Form(
        CIRCLE,
        "xy",
        {"a": 3, "b": -2, "r": 5},
        lambda s, _: [3, -2] + 5 * _directions(s, 0.5 + 0 * s)[:, :2],
        0.05,
    ),
    "arc of 60 degrees": Form(
        CIRCLE,
        "xy",
        {"a": 500, "b": -300, "r": 10},
        lambda s, _: [500, -300] + 10 * _directions(s / 6, 0.5 + 0 * s)[:, :2],
        0.005,
    ),
    "turned ellipse": Form(
        (_ALONG / A) ** 2 + (_ACROSS / B) ** 2 - 1,
        "xy",
        {"a": 20, "b": 7},  # the axes can trade places with a quarter turn
        lambda s, _: [20, 7] + _directions(s, 0.5 + 0 * s)[:, :2] @ [[4.0, 3.0], [-1.2, 1.6]],
        0.03,
    ),
    "cylinder": Form(
        sum(_OFFSET.subs(c, 0).cross(_AXIS).applyfunc(lambda part: part**2)) - r**2 * _AXIS.dot(_AXIS),
        "xyz",
        {"a": 4, "b": -1, "u": 0.3, "v": -0.2, "r": 2},
        _cylinder,
        0.02,
    ),
    "ellipsoid": Form(
        (x - a) ** 2 / A**2 + (y - b) ** 2 / B**2 + (z - c) ** 2 / C**2 - 1,
        "xyz",
        {"a": 120, "b": -340, "c": 55, "A": 480, "B": 520, "C": 450},
        lambda s, h: [120, -340, 55] + _directions(s, h) * [480, 520, 450],
        4.0,
    ),
    "magnetometer": Form(
        (_OFFSET.T * sympy.Matrix([[A, D, E], [D, B, F], [E, F, C]]) * _OFFSET)[0] - 1,
        "xyz",
        {"a": 12, "b": -30, "c": 8, "A": 4e-4, "B": 5e-4, "C": 3.5e-4, "D": 5e-5, "E": -3e-5, "F": 4e-5},
        lambda s, h: [12, -30, 8] + _directions(s, h) @ np.linalg.inv(np.linalg.cholesky(_SOFT_IRON)),
        0.4,
    ),
    "torus": Form(
        (_OFFSET.dot(_OFFSET) + R**2 - r**2) ** 2 - 4 * R**2 * ((x - a) ** 2 + (y - b) ** 2),
        "xyz",
        {"a": 100, "b": -50, "c": 7, "R": 30, "r": 8},
        _torus,
        0.1,
    ),
    "van der Waals": Form(
        (P + a / V**2) * (V - b) - R * T,
        "PVT",
        {"a": 3.64, "b": 0.0427, "R": 0.08314},
        _gas,
        [0.1, 0.0005, 0.1],
    ),
    "decay": Form(
        y - A * sympy.exp(-x / t) - c,
        "xy",
        {"A": 60, "t": 90, "c": 20},
        lambda s, _: np.c_[400 * s, 60 * np.exp(-400 * s / 90) + 20],
        [0.0, 0.5],
    ),
}
