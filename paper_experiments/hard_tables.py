"""Tables that hide a shape, or suggest one that is not there. The corpus and the tests draw them."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from numpy import cos, pi, sin
from numpy.random import Generator

from paper_experiments.shape_catalog import DEVELOPMENT, HELD_OUT, STANDARD
from polyideal import Relations

Table = tuple[np.ndarray, tuple[int, ...]]  # the rows, and the degrees of their laws
SHAPES = STANDARD | DEVELOPMENT | HELD_OUT
CURVES: dict[str, Callable[[np.ndarray], tuple]] = {
    "sine": lambda t: (t, sin(2 * pi * t)),
    "half a sine": lambda t: (t, sin(pi * t)),
    "exponential": lambda t: (t, np.exp(3 * t)),
    "decay": lambda t: (t, np.exp(-5 * t)),
    "logarithm": lambda t: (t, np.log(1 + 9 * t)),
    "tanh": lambda t: (t, np.tanh(6 * t - 3)),
    "bell": lambda t: (t, np.exp(-((4 * t - 2) ** 2))),
    "arctangent": lambda t: (t, np.arctan(4 * t)),
    "spiral": lambda t: (t * cos(9 * t), t * sin(9 * t)),
    "cycloid": lambda t: (2 * pi * t - sin(2 * pi * t), 1 - cos(2 * pi * t)),
}


def noisy(rng: Generator, X: np.ndarray, noise: float | np.ndarray) -> np.ndarray:
    return X + noise * rng.normal(size=np.shape(X))


def with_strays(rng: Generator, X: np.ndarray, share: float = 0.3) -> np.ndarray:
    """Replace a share of the rows by points that are uniform in the surrounding box."""
    count = int(share * len(X))
    return rng.permutation(np.r_[X[count:], rng.uniform(X.min(axis=0), X.max(axis=0), (count, X.shape[1]))])


def repeated_settings(rng: Generator) -> Table:
    settings = rng.uniform(-1, 1, (rng.choice([3, 4, 5, 6, 8, 10, 15, 20, 30, 50]), rng.choice([2, 3, 4, 6])))
    rows = np.repeat(settings, rng.choice([2, 3, 5, 10, 40]), axis=0)
    return noisy(rng, rows, rng.choice([0, 1e-4, 0.002, 0.01, 0.03])), ()


def factorial_designs(rng: Generator) -> Table:
    """Each combination of levels has a random response, and is measured several times."""
    levels = [np.arange(1, rng.integers(3, 7)) * rng.choice([0.5, 1, 10]) for _ in range(rng.integers(2, 4))]
    grid = np.array(list(itertools.product(*levels)))
    rows = np.repeat(np.c_[grid, rng.normal(size=len(grid))], rng.choice([3, 10]), axis=0)
    return noisy(rng, rows, np.r_[[rng.choice([0, 0.002, 0.02])] * len(levels), 0.01]), ()


def clusters(rng: Generator) -> Table:
    centres = rng.uniform(-1, 1, (rng.choice([3, 4, 5, 7, 10]), rng.integers(2, 5)))
    rows = rng.choice(centres, rng.choice([150, 1000]), p=rng.dirichlet(np.full(len(centres), 2)))
    return noisy(rng, rows, rng.choice([0.01, 0.03, 0.1]) * rng.uniform(0.3, 1, rows.shape[1])), ()


def mostly_zeros(rng: Generator) -> Table:
    size = (rng.choice([60, 300, 2000]), rng.choice([2, 3, 5]))
    rows = rng.exponential(size=size) * (rng.random(size) > rng.choice([0.5, 0.8, 0.95]))
    return noisy(rng, np.ceil(3 * rows) if rng.random() < 0.3 else rows, rng.choice([0, 0, 0.003])), ()


def random_walks(rng: Generator) -> Table:
    """Two or three columns, of which the first may be the index. Some tables are in random order."""
    steps = rng.normal(rng.choice([0, 0.3, 1, 3]), 1, (rng.choice([50, 200, 1000]), rng.integers(2, 4)))
    if rng.random() < 0.5:
        steps[:, 0] = 1
    walks = np.cumsum(steps, axis=0)
    return rng.permutation(walks) if rng.random() < 0.2 else walks, ()


def transcendental_curves(rng: Generator) -> Table:
    clean = np.column_stack(CURVES[rng.choice(list(CURVES))](rng.uniform(size=rng.choice([200, 2000]))))
    return noisy(rng, clean, rng.choice([1e-6, 1e-4, 0.001, 0.01]) * np.ptp(clean, axis=0) / 2), ()


def is_right(relations: Relations, degrees: Sequence[int]) -> bool:
    """Whether the laws have exactly these degrees, and no doubt. Constant columns are not counted."""
    laws = [law for law in relations.laws if len(law.columns) > 1]
    return [law.polynomial.total_degree() for law in laws] == sorted(degrees) and not relations.doubtful
