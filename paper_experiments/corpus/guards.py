"""Cases from tables that were each made to fool `find_relations` in one way."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

import numpy as np
from numpy.random import Generator

from paper_experiments.corpus.case import LAWLESS, OTHER, Case, Scored
from paper_experiments.corpus.relation_scoring import Table

Draw = Callable[[Generator], Table]


def guard_cases(call: str, lawful: Mapping[str, Draw], lawless: Mapping[str, Draw]) -> Iterator[Case]:
    """Each table is drawn twice: with the seed 0, on which the search was developed, and with a fresh one."""

    def run(draw: Draw, seed: int | None, rng: Generator) -> Scored:
        return draw(rng if seed is None else np.random.default_rng(seed)).solve()

    for error, tables in {OTHER: lawful, LAWLESS: lawless}.items():
        for name, draw in tables.items():
            yield Case(f"{call}/guards/{name}/known", error, partial(run, draw, 0), known=True)
            yield Case(f"{call}/guards/{name}/fresh", error, partial(run, draw, None))
