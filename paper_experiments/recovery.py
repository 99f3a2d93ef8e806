"""How often identify_dynamics and PySINDy recover known equations from one noisy trajectory.

A system is recovered when it has exactly the true terms, each coefficient within 10%. polyideal runs with
its default arguments, and with functions="auto" on the first two seeds. PySINDy (the `pysindy` extra) is told
the degree of the equations. It runs with its defaults, and at the settings of `sindy.py`, of which the best
is picked for each run, knowing the truth.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from paper_experiments import sindy
from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.runs import Run, add_run_arguments, gather
from paper_experiments.systems import STANDARD, UNSEEN, Equation, System, recovered, terms_of, with_noise
from polyideal import identify_dynamics

Answers = Iterator[list[Equation]]  # one per setting
OURS, AUTO = "polyideal", "polyideal, auto"
AUTO_SEEDS = 2


def ours(X: Any, t: Any, degree: int = 0, **arguments: Any) -> Answers:
    """polyideal is not told the degree."""
    model = identify_dynamics(X, t, **arguments)
    if all(equation.is_Poly for equation in model.equations):
        yield [terms_of(equation) for equation in model.equations]


def peer(fits: Callable[..., Iterator[np.ndarray]], X: np.ndarray, t: np.ndarray, degree: int) -> Answers:
    library = sindy.library(degree).fit(X)
    terms = [tuple(powers) for powers in library.powers_.tolist()]
    for coefficients in fits(library, [X], t):
        yield [{term: c for term, c in zip(terms, row, strict=True) if c} for row in coefficients]


METHODS: dict[str, Callable[..., Answers]] = {
    OURS: ours,
    AUTO: partial(ours, functions="auto"),
    "PySINDy, defaults": partial(peer, sindy.with_defaults),
    "PySINDy, differences, best": partial(peer, sindy.with_differences),
    "PySINDy, weak, best": partial(peer, sindy.in_weak_form),
}


AWKWARD = ("1,000 random times", "20 runs of 50 samples")


def measure(method: str, system: System, level: float, seeds: int) -> Run:
    """A flag for each seed. Without noise, all seeds give the same fit."""
    degree = max(sum(term) for equation in system.equations for term in equation)
    seeds, wins, seconds = min(seeds, AUTO_SEEDS) if method == AUTO else seeds, [], []
    for seed in range(seeds if level else 1):
        t, X = system.sample(level, seed)
        answers, started = METHODS[method](X, t, degree), time.process_time()
        first = next(answers, None)
        seconds.append(time.process_time() - started)
        found = first is not None and recovered(first, system.equations)
        wins.append(int(found or any(recovered(answer, system.equations) for answer in answers)))
    return {"recovered": wins if level else wins * seeds, "seconds": round(float(np.median(seconds)), 3)}


def measure_awkward(system: System, sampling: str, seeds: int) -> Run:
    """polyideal on a fifth of the samples with 2% noise: at random times, or as 20 separate short runs."""
    (t, clean), wins = system.clean, []
    for seed in range(seeds):
        rows = np.arange(len(t)).reshape(20, -1)[:, :150:3]
        if sampling == AWKWARD[0]:
            rows = np.sort(np.random.default_rng(seed).choice(len(t), len(t) // 5, replace=False))
        X = with_noise(clean, 0.02, seed)
        wins.append(int(recovered(next(ours(X[rows], list(t[rows]))), system.equations)))
    return {"recovered": wins}


def tables(runs: Sequence[Run], systems: Mapping[str, System], levels: Sequence[float]) -> list[str]:
    """One table by method, and one of polyideal by system."""

    def count(chosen: Sequence[Run], noise: float | str) -> str:
        flags = [flag for run in chosen if run["noise"] == noise for flag in run["recovered"]]
        return f"{sum(flags)} of {len(flags)}" if flags else "not run"

    header, by_method = [f"{level:.0%}" for level in levels], []
    for method in METHODS:
        if own := [run for run in runs if run["method"] == method and run["system"] in systems]:
            seconds = np.median([run["seconds"] for run in own if "seconds" in run])
            by_method.append([method, *(count(own, level) for level in levels), f"{seconds:.2f}"])
    own = [run for run in runs if run["method"] == OURS and run["system"] in systems]
    awkward = [sampling for sampling in AWKWARD if any(run["noise"] == sampling for run in own)]
    by_system = [
        [
            name,
            *(count([run for run in own if run["system"] == name], noise) for noise in [*levels, *awkward]),
        ]
        for name in systems
    ]
    return [
        markdown_table(["Recovered", *header, "CPU seconds a fit"], by_method),
        markdown_table([OURS, *header, *awkward], by_system),
    ]


def main(argv: Sequence[str] | None = None) -> None:
    arguments = add_run_arguments(argument_parser(__doc__), METHODS).parse_args(argv)
    levels = [0.01] if arguments.quick else [0, 0.01, 0.05, 0.1, 0.2]
    groups = {"Standard systems": (STANDARD, 10), "Unseen systems": (UNSEEN, 5)}
    if arguments.quick:
        groups = {"Standard systems": ({"Van der Pol": STANDARD["Van der Pol"]}, 1)}

    by_name = {
        name: (system, seeds) for systems, seeds in groups.values() for name, system in systems.items()
    }

    def measure_case(method: str, name: str, noise: float | str) -> Run:
        system, seeds = by_name[name]
        if isinstance(noise, str):
            return measure_awkward(system, noise, seeds)
        return measure(method, system, noise, seeds)

    cases = [*product(METHODS, by_name, levels), *product([OURS], filter(UNSEEN.get, by_name), AWKWARD)]
    runs, parts = gather("recovery", cases, measure_case, arguments), []
    for title, (systems, _) in groups.items():
        parts += [f"{title}, by noise:", *tables(runs, systems, levels)]
    publish("recovery", "\n\n".join(parts), quick=arguments.quick)


if __name__ == "__main__":
    main()
