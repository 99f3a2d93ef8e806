"""Does find_relations see shapes through stray rows and a resting sensor, and invent no law elsewhere?

Each kind of table is drawn with random sizes, noise and layout. An answer is right if its laws have exactly
the true degrees. It is false if a law of another degree has no doubt.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy import cos, pi, sin
from numpy.random import Generator

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.shape_catalog import DEVELOPMENT, HELD_OUT, STANDARD
from polyideal import Relations, find_relations

Table = tuple[np.ndarray, tuple[int, ...]]  # the rows, and the degrees of their laws
SHAPES = STANDARD | DEVELOPMENT | HELD_OUT
# These are not recovered from clean rows with 1% noise either, or have no relation.
_LEFT_OUT = ("astroid", "curve (t, t^2, t^5)", "curve (t, t^3, t^4)", "cube", "Gaussian")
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


def _shape(rng: Generator, count: int) -> tuple[np.ndarray, float, tuple[int, ...]]:
    shape = SHAPES[rng.choice([name for name in SHAPES if name not in _LEFT_OUT])]
    _, clean, noise = shape.sample(rng.choice([0.003, 0.01]), rng.integers(2**32), count)
    return clean, noise, shape.degrees


def stray_rows(rng: Generator) -> Table:
    clean, noise, degrees = _shape(rng, rng.choice([500, 2000]))
    return with_strays(rng, noisy(rng, clean, noise)), degrees


def resting_sensor(rng: Generator) -> Table:
    clean, noise, degrees = _shape(rng, 600)
    spots = np.repeat(clean[: rng.integers(1, 4)], rng.choice([300, 3000]), axis=0)
    return noisy(rng, np.r_[clean, spots], noise), degrees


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


KINDS = (
    stray_rows,
    resting_sensor,
    repeated_settings,
    factorial_designs,
    clusters,
    mostly_zeros,
    random_walks,
    transcendental_curves,
)
OUTCOMES = (
    "right",
    "right, with a doubt",
    "laws missed",
    "wrong, with a doubt",
    "false",
)


def outcome(relations: Relations, degrees: Sequence[int]) -> str:
    """Constant columns are true laws of any table, and are not counted."""
    laws = [law for law in relations._generators if len(law.columns) > 1 or law.polynomial.total_degree() > 1]
    found = Counter(law.polynomial.total_degree() for law in laws)
    sure = Counter(law.polynomial.total_degree() for law in laws if not law.doubts)
    if found == Counter(degrees):
        return OUTCOMES[sure != found]
    if sure - Counter(degrees):
        return "false"
    return "wrong, with a doubt" if sure != found else "laws missed"


def row(kind: Callable[[Generator], Table], seeds: range) -> list[object]:
    tables = (kind(np.random.default_rng(seed)) for seed in seeds)
    counts = Counter(outcome(find_relations(X), degrees) for X, degrees in tables)
    return [kind.__name__.replace("_", " "), len(seeds), *(counts[each] for each in OUTCOMES)]


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=30, help="tables of each kind")
    options = parser.parse_args(arguments)
    quick = options.quick
    seeds = range(8000, 8000 + (1 if quick else options.seeds))  # the search was developed on lower seeds
    header = ["Table", "Tried", *(each.capitalize() for each in OUTCOMES)]
    publish("hard_tables", markdown_table(header, (row(kind, seeds) for kind in KINDS)), quick=quick)


if __name__ == "__main__":
    main()
