"""Tables that hide a shape, or suggest one that is not there."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy import cos, pi, sin
from numpy.random import Generator

from paper_experiments import hard_tables
from paper_experiments.corpus.case import LAWLESS, Case, Scored
from paper_experiments.corpus.guards import Draw, guard_cases
from paper_experiments.corpus.lawless import messy
from paper_experiments.corpus.relation_scoring import Table, frame
from paper_experiments.corpus.shapes import shape_table
from paper_experiments.hard_tables import SHAPES, noisy, with_strays
from paper_experiments.shape_catalog import Draws

Points = Callable[[Generator], np.ndarray]
Spoil = Callable[[Generator, np.ndarray], np.ndarray]


def shape(points: Points, noise: float, *degrees: int, spoil: Spoil = lambda _, X: X) -> Draw:
    """With no degrees, the points lie on a curve or surface that no polynomial gives."""

    def draw(rng: Generator) -> Table:
        clean = points(rng)
        X = spoil(rng, noisy(rng, clean, noise))
        return Table(frame(X), frame(clean), max(len(degrees), 1), degrees or None)

    return draw


def listed(name: str, share: float, rows: int) -> Draw:
    return lambda rng: shape_table(name, SHAPES[name].sample(share, rng.integers(2**32), rows)[0])


def lawless(points: Points, noise: float | None = None) -> Draw:
    return lambda rng: Table(frame(points(rng)), noise=noise)


def circle(rng: Generator, count: int = 300, angle: float = 2 * pi) -> np.ndarray:
    u = rng.uniform(0, angle, count)
    return np.c_[cos(u), sin(u)]


def sphere(rng: Generator, count: int, columns: int) -> np.ndarray:
    return Draws(rng, count).sphere(columns).T


def out_of_round(rng: Generator, wobble: float) -> np.ndarray:
    X = circle(rng, 1000)
    return X * (1 + wobble * (4 * X[:, :1] ** 3 - 3 * X[:, :1]))


def helix(rng: Generator) -> np.ndarray:
    t = rng.uniform(0, rng.choice([12, 19]), 800)
    return np.c_[cos(t), sin(t), t / 6]


def leaning_cylinder(rng: Generator) -> np.ndarray:
    return np.c_[circle(rng, 1000), np.zeros(1000)] + np.outer(rng.uniform(-2, 2, 1000), [0, 0.5, 1])


def sine_surface(rng: Generator) -> np.ndarray:
    a, b, c = rng.uniform(0, 3, (3, 1500))
    return np.c_[a, b, c, sin(a + b) * c]


def bent_sheet(rng: Generator) -> np.ndarray:
    X = rng.uniform(size=(600, 4))
    return np.c_[X, (X @ rng.uniform(0.5, 1, 4)) ** 2]


def graph(function: Callable[[np.ndarray], np.ndarray], low: float, high: float) -> Points:
    return lambda rng: np.c_[(x := rng.uniform(low, high, 500)), function(x)]


def indicators(rng: Generator) -> np.ndarray:
    flag = rng.integers(2, size=500)
    return np.c_[np.eye(4)[rng.integers(4, size=500)], flag, 1 - flag, rng.normal(size=(500, 14))]


def stated_wide_noise(rng: Generator) -> Table:
    clean = circle(rng, 1000)
    return Table(frame(noisy(rng, clean, 0.16)), frame(clean), degrees=(2,), noise=0.16)


LAWFUL = {
    "far-strays": shape(circle, 0.01, 2, spoil=lambda rng, X: np.r_[X, rng.uniform(-1e3, 1e3, (100, 2))]),
    "leaning-cylinder-among-strays": shape(leaning_cylinder, 0.01, 2, spoil=with_strays),
    "deltoid-among-strays": shape(
        lambda rng: SHAPES["deltoid"].sample(0, 0, 500)[1], 0.008, 4, spoil=with_strays
    ),
    "sphere-mostly-at-rest": shape(
        lambda rng: [10, -20, 5] + 50 * sphere(rng, 600, 3),
        0.5,
        2,
        spoil=lambda rng, X: np.r_[X, noisy(rng, np.tile(X[0], (3000, 1)), 0.5)],
    ),
    "torus-beside-unrelated-columns": shape(
        lambda rng: np.c_[SHAPES["torus"].sample(0, 0, 600)[1], rng.normal(size=(600, 8))], 0.015, 4
    ),
    "parallel-lines": shape(lambda rng: np.c_[rng.integers(2, size=300), rng.uniform(size=300)], 0.001, 2),
    "close-rings": shape(lambda rng: circle(rng, 1000) * rng.choice([0.9, 1], (1000, 1)), 0.003, 4),
    "cardioid-of-few-points": listed("cardioid", 0.001, 60),
    "triple-product-of-few-points": listed("circle and triple product", 0.001, 30),
    "three-axes": listed("three axes", 0.001, 2000),
    "noisy-umbrella": listed("Whitney's umbrella", 0.03, 1000),
    "noisy-cusp": listed("cusp", 0.03, 500),
    "flat-curve": listed("curve (t, t^3, t^4)", 0.01, 60),
    "drift-of-an-integrator": shape(
        lambda rng: np.c_[cos(t := np.linspace(0, 6, 300) + rng.uniform()), sin(t)],
        0,
        2,
        spoil=lambda _, X: X * (1 + 2e-9 * np.arange(300)[:, None]),
    ),
    "cylinder-of-a-helix": shape(helix, 0.003, 2),
    "quadric-in-five-columns": shape(bent_sheet, 0.005, 2),
    "sphere-in-16-columns": shape(lambda rng: sphere(rng, 800, 16), 0.01, 2),
    "ellipsoid-in-16-columns": shape(lambda rng: sphere(rng, 800, 16) * rng.uniform(1, 2, 16), 0.015, 2),
    "beside-a-narrow-column": shape(lambda rng: np.c_[circle(rng), rng.uniform(3, 3.04, 300)], 0.01, 2),
    "wide-ring-beside-a-narrow-column": shape(
        lambda rng: np.c_[circle(rng, 2000), rng.normal(0, 0.05, 2000)], 0.09, 2
    ),
    "other-units": shape(
        lambda rng: np.c_[circle(rng) * [1, 1000], rng.normal(3, 10, 300)],
        0,
        2,
        spoil=lambda rng, X: noisy(rng, X, np.array([0.01, 10, 0])),
    ),
    "stated-wide-noise": stated_wide_noise,
    "tilted-ellipse": shape(lambda rng: circle(rng) @ [[1.37, 0.41], [-0.23, 0.89]] + [0.7, 2.3], 0.01, 2),
    "parabola": shape(graph(lambda t: 1.7 + 15.3 * t - 4.9 * t**2, 0, 3.1), 0.01, 2),
    "distant-arc": shape(lambda rng: [500.123, -300.456] + 10 * circle(rng, 500, pi / 2), 1e-5, 2),
    "sheared-trifolium": shape(
        lambda rng: SHAPES["trifolium"].sample(0, 0, 600)[1] @ rng.normal(size=(2, 2)) + [0.3, 0.7], 0.005, 4
    ),
    "plane-among-five-noisy-columns": shape(
        lambda rng: rng.uniform(size=(500, 4)) @ np.c_[np.eye(4), np.ones(4)] @ (np.eye(5) + 1), 0.12, 1
    ),
    "indicators": shape(indicators, 0, 1, 1),
    "slightly-out-of-round": shape(partial(out_of_round, wobble=0.0015), 0.001),
    "out-of-round-in-much-noise": shape(partial(out_of_round, wobble=0.012), 0.025),
    "sine-surface": shape(sine_surface, 0.005),
    "short-arc-of-a-logarithm": shape(graph(np.log, 44, 70), 1e-7),
}


def trends(rng: Generator) -> np.ndarray:
    t, columns = np.linspace(0, 1, rng.choice([40, 130]))[:, None], rng.choice([3, 6])
    return 0.02 * np.cumsum(rng.normal(size=(len(t), columns)), axis=0) + t ** rng.uniform(0.5, 3, columns)


def line_through_half(rng: Generator) -> np.ndarray:
    X = rng.normal(size=(400, 2))
    X[:220, 1] = noisy(rng, X[:220, 0], 0.01)
    return X


def two_axes_and_two_rows(rng: Generator) -> np.ndarray:
    X = rng.exponential(size=(80, 2))
    X[:39, 0] = X[39:78, 1] = 0
    return X


def few_huge_rows(rng: Generator) -> np.ndarray:
    X = rng.uniform(1, 2, (45, 2))
    X[:3] *= 10 ** rng.uniform(12, 14, (3, 1))
    return X


def two_levels_among_repeats(rng: Generator) -> np.ndarray:
    return noisy(rng, np.repeat(np.c_[np.tile([1.0, 2.0], 15), rng.uniform(size=30)], 5, axis=0), 0.001)


WITHOUT_LAW = {
    "correlation": lawless(lambda rng: rng.multivariate_normal([0, 0], [[1, 0.99], [0.99, 1]], 1000)),
    "solid-ring": lawless(lambda rng: circle(rng, 2000) * rng.uniform(0.8, 1.2, (2000, 1))),
    "far-beyond-the-stated-noise": lawless(lambda rng: noisy(rng, circle(rng), 0.01), 0.003),
    "line-through-half": lawless(line_through_half),
    "trends": lawless(trends),
    "walk-beside-its-time": lawless(lambda rng: np.c_[np.arange(500), np.cumsum(rng.normal(1, 1, 500))]),
    "shuffled-walks": lawless(lambda rng: rng.permutation(np.cumsum(rng.normal(3, 1, (200, 2)), axis=0))),
    "two-axes-and-two-rows": lawless(two_axes_and_two_rows),
    "few-huge-rows": lawless(few_huge_rows),
    "very-skewed": lawless(lambda rng: rng.exponential(size=(2000, 2)) ** 2),
    "two-levels-among-repeats": lawless(two_levels_among_repeats),
}
# The draws of lawless tables that once got a law, by their seeds.
TEMPTING: dict[str, tuple[Points, tuple[int, ...]]] = {
    "trends": (trends, (7,)),
    "messy": (messy, (86, 118, 213)),
    "random-walks": (lambda rng: hard_tables.random_walks(rng)[0], (102,)),
    "clusters": (lambda rng: hard_tables.clusters(rng)[0], (124,)),
    "repeated-settings": (lambda rng: hard_tables.repeated_settings(rng)[0], (107, 113)),
    "factorial": (lambda rng: hard_tables.factorial_designs(rng)[0], (120,)),
    "mostly-zeros": (lambda rng: hard_tables.mostly_zeros(rng)[0], (112, 114)),
}


def _tempting(points: Points, seed: int, _: Generator) -> Scored:
    return Table(frame(points(np.random.default_rng(seed)))).solve()


def cases() -> Iterator[Case]:
    yield from guard_cases("shapes", LAWFUL, WITHOUT_LAW)
    for name, (points, seeds) in TEMPTING.items():
        for seed in seeds:
            yield Case(f"shapes/guards/{name}/{seed}", LAWLESS, partial(_tempting, points, seed), known=True)
