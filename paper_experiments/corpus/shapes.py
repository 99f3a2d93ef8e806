"""Cases for the shapes of `find_relations`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from numpy.random import Generator

from paper_experiments import hard_tables
from paper_experiments.corpus import errors, lawless
from paper_experiments.corpus.case import OTHER, Case, Scored, slug
from paper_experiments.corpus.laws import lawless_cases
from paper_experiments.corpus.relation_scoring import Table, frame
from paper_experiments.hard_tables import CURVES, SHAPES

CROSSED = (
    "circle",
    "nodal cubic",
    "lemniscate",
    "tilted circle",
    "twisted cubic",
    "torus",
    "line in space",
    "crossing lines",
    "cone",
    "hyperbola",
    "figure of eight",
    "saddle curve",
    "Cayley's cubic",
    "Clifford torus",
    "half circle",
    "monkey saddle",
    "cardioid",
    "Viviani's curve",
)


def clean_points(name: str, rows: int, rng: Generator) -> np.ndarray:
    return SHAPES[name].sample(0, rng.integers(2**32), rows)[1]


def shape_table(name: str, X: np.ndarray) -> Table:
    clean = clean_points(name, 300, np.random.default_rng(0))
    return Table(frame(X), frame(clean), X.shape[1] - SHAPES[name].dimension, SHAPES[name].degrees)


def with_errors(name: str, kind: str, rows: int, rng: Generator) -> Scored:
    X = errors.measure(kind, clean_points(name, rows, rng), rng.choice([0.003, 0.01]), rng)
    table = shape_table(name, X.values)
    groups = [table.clean + offset for offset in X.offsets]
    return replace(table, rows=frame(X.values, X.labels), groups=groups).solve()


def from_catalog(name: str, rng: Generator) -> Scored:
    return shape_table(name, SHAPES[name].sample(0.01, rng.integers(2**32), 1000)[0]).solve()


def among_strays(name: str, rng: Generator) -> Scored:
    X = SHAPES[name].sample(0.003, rng.integers(2**32), 500)[0]
    return shape_table(name, hard_tables.with_strays(rng, X)).solve()


def mostly_at_rest(name: str, rng: Generator) -> Scored:
    clean = clean_points(name, 400, rng)
    rows = np.r_[clean, np.repeat(clean[: rng.integers(1, 4)], 600, axis=0)]
    return shape_table(name, errors.measure("additive", rows, 0.005, rng).values).solve()


def transcendental(name: str, rng: Generator) -> Scored:
    """No polynomial is true of these curves, so only a law with functions can be right."""
    clean = np.column_stack(CURVES[name](rng.uniform(size=300)))
    X = errors.measure("additive", clean, rng.choice([1e-6, 1e-4, 0.002, 0.02]), rng).values
    return Table(frame(X), frame(clean)).solve()


def cases() -> Iterator[Case]:
    for name, kind, rows in errors.crossed(CROSSED):
        yield Case(f"shapes/errors/{kind}/{rows}/{slug(name)}", kind, partial(with_errors, name, kind, rows))
    for name, shape in SHAPES.items():
        if shape.degrees:
            yield Case(f"shapes/catalog/{slug(name)}", "additive", partial(from_catalog, name))
    for name in CROSSED[:12]:
        yield Case(f"shapes/hard/strays/{slug(name)}", "strays", partial(among_strays, name))
        yield Case(f"shapes/hard/at-rest/{slug(name)}", OTHER, partial(mostly_at_rest, name))
    for name, draw in product(CURVES, range(2)):
        yield Case(f"shapes/transcendental/{slug(name)}/{draw}", "additive", partial(transcendental, name))
    yield from lawless_cases("shapes", lawless.CLOUDS, 15)
