"""How often identify_dynamics and PySINDy recover known equations from one noisy trajectory.

A system is recovered when it has exactly the true terms, each coefficient within 10%. polyideal runs with
its default arguments. PySINDy (the `pysindy` extra) is told that the equations are at most cubic, and runs
with its defaults; with the best of five thresholds and two differentiators; and with its weak-form library
and the best of five thresholds. "Best" is picked for each run, knowing the truth.
"""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.systems import STANDARD, UNSEEN, Equation, System, recovered, terms_of, with_noise
from polyideal import identify_dynamics

THRESHOLDS = (0.005, 0.01, 0.05, 0.1, 0.5)
Method = Callable[[np.ndarray, np.ndarray], Iterator[list[Equation]]]  # one answer per setting


def polyideal_default(X: np.ndarray, t: np.ndarray) -> Iterator[list[Equation]]:
    yield [terms_of(equation) for equation in identify_dynamics(X, t).equations]


def sindy(X: np.ndarray, t: np.ndarray, **settings: object) -> list[Equation]:
    import pysindy

    cubic = pysindy.PolynomialLibrary(degree=3).fit(X)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of thresholds that leave no term
        model = pysindy.SINDy(**{"feature_library": cubic, **settings}).fit(X, t)
    terms = [tuple(powers) for powers in cubic.powers_.tolist()]
    return [{term: c for term, c in zip(terms, row, strict=True) if c} for row in model.coefficients()]


def sindy_default(X: np.ndarray, t: np.ndarray) -> Iterator[list[Equation]]:
    yield sindy(X, t)


def sindy_tuned(X: np.ndarray, t: np.ndarray) -> Iterator[list[Equation]]:
    import pysindy

    for method in (pysindy.FiniteDifference, pysindy.SmoothedFiniteDifference):
        for threshold in THRESHOLDS:
            yield sindy(X, t, optimizer=pysindy.STLSQ(threshold), differentiation_method=method())


def sindy_weak(X: np.ndarray, t: np.ndarray) -> Iterator[list[Equation]]:
    import pysindy

    np.random.seed(0)  # PySINDy draws its windows from the global generator
    library = pysindy.WeakPDELibrary(pysindy.PolynomialLibrary(degree=3), spatiotemporal_grid=t, K=200)
    for threshold in THRESHOLDS:
        yield sindy(X, t, optimizer=pysindy.STLSQ(threshold), feature_library=library)


METHODS: dict[str, Method] = {
    "polyideal": polyideal_default,
    "PySINDy, defaults": sindy_default,
    "PySINDy, best of 10": sindy_tuned,
    "PySINDy, weak, best of 5": sindy_weak,
}


def compare(systems: Mapping[str, System], levels: Sequence[float], seeds: int) -> str:
    """One table by method, and one of polyideal by system. Without noise, all seeds give the same run."""
    wins = np.zeros((len(METHODS), len(systems), len(levels)), dtype=int)
    seconds: list[list[float]] = [[] for _ in METHODS]
    for row, system in enumerate(systems.values()):
        for column, level in enumerate(levels):
            for seed in range(seeds if level else 1):
                t, X = system.sample(level, seed)
                for number, method in enumerate(METHODS.values()):
                    answers, started = method(X, t), time.process_time()
                    first = next(answers)
                    seconds[number].append(time.process_time() - started)
                    found = recovered(first, system.equations) or any(
                        recovered(a, system.equations) for a in answers
                    )
                    wins[number, row, column] += found * (1 if level else seeds)
    header = [f"{level:.0%}" for level in levels]
    by_method = [
        [name, *won.sum(axis=0), f"{np.median(times):.2f}"]
        for name, won, times in zip(METHODS, wins, seconds, strict=True)
    ]
    by_system = [[name, *won] for name, won in zip(systems, wins[0], strict=True)]
    return "\n\n".join(
        [
            markdown_table([f"Recovered of {seeds * len(systems)}", *header, "CPU seconds a fit"], by_method),
            markdown_table([f"polyideal, of {seeds}", *header], by_system),
        ]
    )


def awkward_samples(systems: Mapping[str, System], seeds: int) -> str:
    """polyideal on a fifth of the samples with 2% noise: at random times, and as 20 separate short runs."""
    rows = []
    for name, system in systems.items():
        (t, clean), wins = system.clean, np.zeros(2, dtype=int)
        for seed in range(seeds):
            X, rng = with_noise(clean, 0.02, seed), np.random.default_rng(seed)
            kept = np.sort(rng.choice(len(t), len(t) // 5, replace=False))
            runs = np.arange(len(t)).reshape(20, -1)[:, :150:3]
            for column, sample in enumerate([kept, runs]):
                found = next(polyideal_default(X[sample], list(t[sample])))
                wins[column] += recovered(found, system.equations)
        rows.append([name, *wins])
    return markdown_table([f"polyideal, of {seeds}", "1,000 random times", "20 runs of 50 samples"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    if quick:
        one = {"Van der Pol": STANDARD["Van der Pol"]}
        parts = [compare(one, [0.01], 1), awkward_samples(one, 1)]
    else:
        levels = [0, 0.01, 0.05, 0.1, 0.2]
        parts = ["Standard systems, by noise:", compare(STANDARD, levels, 10)]
        parts += ["Unseen systems, by noise:", compare(UNSEEN, levels, 5)]
        parts += ["Unseen systems, sampled awkwardly:", awkward_samples(UNSEEN, 5)]
    publish("recovery", "\n\n".join(parts), quick=quick)


if __name__ == "__main__":
    main()
