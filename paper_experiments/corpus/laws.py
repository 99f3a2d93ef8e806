"""Cases for the short laws of `find_relations`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator

from paper_experiments import planted_laws, real_tables
from paper_experiments.corpus import errors, lawless
from paper_experiments.corpus.case import LAWLESS, OTHER, Case, Outcome, Scored, data_folder
from paper_experiments.corpus.relation_scoring import Table, frame
from paper_experiments.planted_tables import planted_table


def with_errors(kind: str, rows: int, rng: Generator) -> Scored:
    """One law among six columns, with errors in its derived column."""
    planted = planted_table(rng.integers(2**32), 6, 0, 0, max(rows, 300), count=1)
    X, derived = planted.clean[:rows].copy(), planted.laws[0].derived
    y = errors.measure(kind, X[:, derived], rng.choice([0.001, 0.003, 0.01]), rng)
    X[:, derived] = y.values
    groups = [frame(planted.clean + offset * np.eye(X.shape[1])[derived]) for offset in y.offsets]
    return Table(frame(X, y.labels), frame(planted.clean), groups=groups).solve()


def damaged(columns: int, missing: float, strays: float, rng: Generator) -> Scored:
    planted = planted_table(rng.integers(2**32), columns, strays, missing, rows=1000)
    return Table(frame(planted.X), frame(planted.clean), len(planted.laws)).solve()


def real(file: str, known: list[str], _: Generator) -> Scored:
    """The list of known laws is not complete, so no stated law counts as wrong."""
    relations, found, _seconds = real_tables.run(data_folder() / "tables" / file, known)
    if all(found):
        return Outcome.of(right=True, doubted=relations.doubtful), relations
    return Outcome.INCOMPLETE if any(found) else Outcome.NOTHING, relations


def lawless_cases(
    call: str, kinds: Mapping[str, Callable[[Generator], pd.DataFrame]], draws: int
) -> Iterator[Case]:
    def run(kind: str, rng: Generator) -> Scored:
        return Table(kinds[kind](rng)).solve()

    for kind, draw in product(kinds, range(draws)):
        yield Case(f"{call}/lawless/{kind}/{draw}", LAWLESS, partial(run, kind))


def cases() -> Iterator[Case]:
    for draw, kind, rows in errors.crossed(range(24)):
        yield Case(f"laws/errors/{kind}/{rows}/{draw}", kind, partial(with_errors, kind, rows))
    for (missing, strays), (draw, columns) in product(planted_laws.DAMAGE, enumerate([10, 10, 20])):
        name = f"laws/planted/missing-{missing}/strays-{strays}/{draw}"
        yield Case(name, OTHER, partial(damaged, columns, missing, strays))
    yield from lawless_cases("laws", lawless.RECORDS, 15)
    for file, known in real_tables.known_laws(data_folder() / "tables").items():
        if known:
            name = f"laws/real/{file.removesuffix('.csv')}"
            yield Case(name, OTHER, partial(real, file, known), known=True, limit=60)
