"""Cases for `conserved_quantities`."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.random import Generator

from paper_experiments import conserved
from paper_experiments.corpus import errors
from paper_experiments.corpus.case import LAWLESS, Case, Outcome, Scored, slug
from paper_experiments.corpus.dynamics import SERIES
from paper_experiments.orbits import DEVELOPED, UNSEEN, System
from paper_experiments.report import is_doubted
from polyideal import conserved_quantities

SYSTEMS = DEVELOPED | UNSEEN
ORBITS = 4  # one for each group of the errors
SAMPLES = (10, 30, 100, 300, 1000, 2500)  # in each orbit
CROSSED = (
    "Duffing",
    "Pendulum",
    "Lotka-Volterra",
    "Rigid body",
    "Sextic well",
    "Maxwell-Bloch",
    "Toda oscillator",
    "Rock-paper-scissors",
    "Double well",
)


def with_errors(system: System, kind: str, samples: int, rng: Generator, *, numbered: bool = False) -> Scored:
    """`numbered` adds a column with the number of the run, which is no conserved quantity."""
    clean = np.vstack(system.orbits(rng, ORBITS, samples, 0))
    orbits = np.split(errors.measure(kind, clean, 0.01, rng).values, ORBITS)
    frames = [pd.DataFrame(X, columns=system.states.split()) for X in orbits]
    if numbered:
        frames = [each.assign(run=number + 1) for number, each in enumerate(frames)]
    found = conserved_quantities(frames, functions=system.functions)
    doubted, names = is_doubted(found), {s.name for each in found.expressions for s in each.free_symbols}
    if not system.quantities:
        return Outcome.on_lawless(stated=bool(found.expressions), doubted=doubted), found
    if not found.expressions:
        return Outcome.NOTHING, found
    if "run" in names:
        return Outcome.of(right=False, doubted=doubted), found
    run = conserved.score(system, found, rng)
    return Outcome.of(
        right=run.right, doubted=doubted
    ) if run.right or run.wrong else Outcome.INCOMPLETE, found


def without_law(kind: str, rng: Generator) -> Scored:
    size = rng.choice([40, 200]), rng.integers(2, 4)
    found = conserved_quantities([SERIES[kind](rng, size) for _ in range(ORBITS)])
    return Outcome.on_lawless(stated=bool(found.expressions), doubted=is_doubted(found)), found


def cases() -> Iterator[Case]:
    for name, kind, samples in errors.crossed(CROSSED, SAMPLES):
        run = partial(with_errors, SYSTEMS[name], kind, samples)
        yield Case(f"conserved/errors/{kind}/{samples}/{slug(name)}", kind, run)
    for name, system in SYSTEMS.items():
        run = partial(with_errors, system, "additive", 200)
        if not system.quantities:
            yield Case(f"conserved/lawless/{slug(name)}", LAWLESS, run)
        elif name not in CROSSED:
            yield Case(f"conserved/catalog/{slug(name)}", "additive", run)
    run = partial(with_errors, SYSTEMS["Lotka-Volterra"], "additive", 200, numbered=True)
    yield Case("conserved/guards/numbered-runs", "additive", run, known=True)
    for kind, draw in product(SERIES, range(3)):
        yield Case(f"conserved/lawless/{kind}/{draw}", LAWLESS, partial(without_law, kind))
