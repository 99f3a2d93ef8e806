"""How often identify_dynamics and PySINDy recover known equations from one noisy trajectory.

A system is recovered when it has exactly the true terms, each coefficient within 10%. polyideal runs with
its default arguments, and with functions="auto" on fewer seeds. PySINDy (the `pysindy` extra) is told the
degree of the equations. It runs with its defaults, and at the settings of `sindy.py`, of which the best is
picked for each run, knowing the truth.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from paper_experiments import sindy
from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.runs import Run, add_methods, gather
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


def measure(method: str, name: str, system: System, levels: Sequence[float], seeds: int) -> Iterator[Run]:
    """One run per level of noise, with a flag per seed. Without noise, all seeds give the same fit."""
    degree = max(sum(term) for equation in system.equations for term in equation)
    seeds = min(seeds, AUTO_SEEDS) if method == AUTO else seeds
    for level in levels:
        wins, seconds = [], []
        for seed in range(seeds if level else 1):
            t, X = system.sample(level, seed)
            answers, started = METHODS[method](X, t, degree), time.process_time()
            first = next(answers, None)
            seconds.append(time.process_time() - started)
            found = first is not None and recovered(first, system.equations)
            wins.append(int(found or any(recovered(answer, system.equations) for answer in answers)))
        run = {"system": name, "noise": level, "recovered": wins if level else wins * seeds}
        yield run | {"seconds": round(float(np.median(seconds)), 3)}
    if method == OURS and system not in STANDARD.values():
        for sampling, wins in awkward_samples(system, seeds).items():
            yield {"system": name, "noise": sampling, "recovered": wins}


AWKWARD = ("1,000 random times", "20 runs of 50 samples")


def awkward_samples(system: System, seeds: int) -> dict[str, list[int]]:
    """polyideal on a fifth of the samples with 2% noise: at random times, and as 20 separate short runs."""
    t, clean = system.clean
    wins: dict[str, list[int]] = {sampling: [] for sampling in AWKWARD}
    for seed in range(seeds):
        X, rng = with_noise(clean, 0.02, seed), np.random.default_rng(seed)
        kept = np.sort(rng.choice(len(t), len(t) // 5, replace=False))
        short_runs = np.arange(len(t)).reshape(20, -1)[:, :150:3]
        for sampling, rows in zip(AWKWARD, [kept, short_runs], strict=True):
            wins[sampling].append(int(recovered(next(ours(X[rows], list(t[rows]))), system.equations)))
    return wins


def tables(runs: Sequence[Run], systems: Mapping[str, System], levels: Sequence[float]) -> list[str]:
    """One table by method, and one of polyideal by system."""

    def count(chosen: Sequence[Run], noise: float | str) -> str:
        flags = [flag for run in chosen if run["noise"] == noise for flag in run["recovered"]]
        return f"{sum(flags)} of {len(flags)}"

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
    arguments = add_methods(argument_parser(__doc__), METHODS).parse_args(argv)
    levels = [0.01] if arguments.quick else [0, 0.01, 0.05, 0.1, 0.2]
    groups = {"Standard systems": (STANDARD, 10), "Unseen systems": (UNSEEN, 5)}
    if arguments.quick:
        groups = {"Standard systems": ({"Van der Pol": STANDARD["Van der Pol"]}, 1)}

    def measure_all(method: str) -> Iterator[Run]:
        for systems, seeds in groups.values():
            for name, system in systems.items():
                yield from measure(method, name, system, levels, seeds)

    runs, parts = gather("recovery", arguments.methods, measure_all, quick=arguments.quick), []
    for title, (systems, _) in groups.items():
        parts += [f"{title}, by noise:", *tables(runs, systems, levels)]
    publish("recovery", "\n\n".join(parts), quick=arguments.quick)


if __name__ == "__main__":
    main()
