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
