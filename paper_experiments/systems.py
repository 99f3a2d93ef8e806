"""Polynomial systems with known equations, and the rule that says whether a fit recovered one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import sympy
from scipy.integrate import solve_ivp

Equation = Mapping[tuple[int, ...], float]


@dataclass(frozen=True)
class System:
    rates: Callable[..., Sequence[Any]]  # of the states, as numbers or as symbols
    start: tuple[float, ...]
    end: float

    @cached_property
    def equations(self) -> list[Equation]:
        variables = sympy.symbols(f"x:{len(self.start)}")
        return [terms_of(sympy.Poly(rate, *variables)) for rate in self.rates(*variables)]

    def solve(self, t: np.ndarray, start: Sequence[float] | None = None) -> np.ndarray:
        first = self.start if start is None else start
        return solve_ivp(
            lambda _, x: self.rates(*x), (t[0], t[-1]), first, "DOP853", t, rtol=1e-11, atol=1e-12
        ).y.T

    @cached_property
    def clean(self) -> tuple[np.ndarray, np.ndarray]:
        t = np.linspace(0, self.end, 5000)
        return t, self.solve(t)

    def sample(self, noise: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """5,000 even times, and the states with noise as a share of each one's deviation."""
        t, X = self.clean
        return t, with_noise(X, noise, seed)


def with_noise(X: np.ndarray, share: float, seed: int) -> np.ndarray:
    return X + share * X.std(axis=0) * np.random.default_rng(seed).standard_normal(X.shape)


def terms_of(polynomial: sympy.Poly) -> Equation:
    return {term: float(value) for term, value in polynomial.terms() if value}


def recovered(found: Sequence[Equation], truth: Sequence[Equation], tolerance: float = 0.1) -> bool:
    """Whether there are exactly the true terms, with each coefficient within `tolerance` of its size."""
    return all(
        set(ours) == set(true) and all(abs(ours[term] / true[term] - 1) <= tolerance for term in true)
        for ours, true in zip(found, truth, strict=True)
    )


STANDARD = {
    "Lorenz": System(lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3), (-8, 8, 27), 20),
    "Rössler": System(lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)), (3, 5, 0), 50),
    "Van der Pol": System(lambda x, y: (y, (1 - x**2) * y - x), (0.1, 0.1), 30),
    "Lotka-Volterra": System(lambda x, y: (0.55 * x - 0.028 * x * y, 0.024 * x * y - 0.8 * y), (30, 4), 40),
    "Duffing": System(lambda x, y: (y, -0.2 * y + x - x**3), (2, 1), 30),
}

# These played no part in the design of the method, or in the choice of its constants.
UNSEEN = {
    "Halvorsen": System(
        lambda x, y, z: (
            -1.4 * x - 4 * y - 4 * z - y**2,
            -1.4 * y - 4 * z - 4 * x - z**2,
            -1.4 * z - 4 * x - 4 * y - x**2,
        ),
        (-1.5, -1.5, 2),
        25,
    ),
    "Rikitake": System(lambda x, y, z: (-2 * x + z * y, -2 * y + (z - 5) * x, 1 - x * y), (1, 0, 4), 50),
    "Shimizu-Morioka": System(
        lambda x, y, z: (y, x - 0.75 * y - x * z, x**2 - 0.45 * z), (0.1, 0.2, 0.1), 100
    ),
    "Cubic Chua": System(lambda x, y, z: (10 * (y - x**3 + x / 7), x - y + z, -16 * y), (0.1, 0, 0), 50),
    "Selkov": System(lambda x, y: (-x + 0.08 * y + x**2 * y, 0.6 - 0.08 * y - x**2 * y), (1.5, 0.3), 50),
    "SIRS, in people": System(
        lambda s, i, r: (-6e-5 * s * i + 0.02 * r, 6e-5 * s * i - 0.2 * i, 0.2 * i - 0.02 * r),
        (9950, 50, 0),
        150,
    ),
    "Rock-paper-scissors": System(
        lambda x, y, z: (x * (y - 2 * z), y * (3 * z - x), z * (2 * x - 3 * y)), (0.1, 0.2, 0.7), 30
    ),
    "Rayleigh, mixed units": System(lambda x, v: (v / 1000, 0.8 * v - 2e-6 * v**3 - 4000 * x), (0.02, 0), 25),
}
