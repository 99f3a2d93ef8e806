"""Cases for `identify_dynamics`."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import sympy
from numpy.random import Generator
from scipy.signal import lfilter

from paper_experiments import ode_catalog, odebench, systems
from paper_experiments.corpus import errors
from paper_experiments.corpus.case import LAWLESS, Case, Outcome, Scored, slug
from paper_experiments.odebench import Benchmark
from paper_experiments.report import is_doubted
from polyideal import identify_dynamics

SAMPLES = (10, 30, 100, 300, 1000, 5000)  # in each of a system's two trajectories
SMALL = [
    Benchmark("decay", ["-0.5*x_0"], [[10], [4]], 8),
    Benchmark("cooling", ["4.2 - 0.21*x_0"], [[90], [2]], 15),
    Benchmark("logistic", ["0.8*x_0 - 0.016*x_0**2"], [[1], [80]], 10),
    Benchmark("second order", ["-0.27*x_0**2"], [[4], [1.5]], 8),
    Benchmark("bistable", ["0.9*x_0 - 0.4*x_0**3"], [[0.1], [-3]], 6),
    Benchmark("spring", ["x_1", "-2.1*x_0 - 0.4*x_1"], [[2, 0], [-1, 3]], 8),
    Benchmark("chain", ["-0.9*x_0", "0.9*x_0 - 0.35*x_1"], [[10, 0.5], [3, 6]], 8),
    Benchmark("predators", ["1.1*x_0 - 0.4*x_0*x_1", "0.2*x_0*x_1 - 0.8*x_1"], [[8, 1], [3, 2]], 10),
    Benchmark("epidemic", ["-1.4*x_0*x_1", "1.4*x_0*x_1 - 0.4*x_1"], [[0.98, 0.02], [0.6, 0.2]], 12),
    Benchmark("Van der Pol", ["x_1", "1.2*x_1 - 1.2*x_0**2*x_1 - x_0"], [[0.5, 0], [-2.5, 2]], 9),
    Benchmark("Duffing", ["x_1", "x_0 - x_0**3 - 0.3*x_1"], [[2, 0], [-0.4, 1]], 9),
    Benchmark("rigid body", ["-x_1*x_2", "x_0*x_2", "-0.6*x_0*x_1"], [[1, 0.2, 1.2], [-0.7, 1, 0.3]], 9),
]
# No polynomial fits, and the quotient is close to a product of powers.
QUOTIENT = Benchmark(
    "hidden quotient",
    [
        "0.2*x_0*(1 - x_0/50) - 0.004*x_0*x_1 - 0.015*x_0*x_1**2/(x_1 + 0.6*x_0)",
        "1 + 0.002*x_0 - 0.12*x_1",
    ],
    [[5, 1]],
    100,
)
SERIES: dict[str, Callable[[Generator, tuple[int, int]], np.ndarray]] = {
    "white-noise": lambda rng, size: rng.normal(5, 1, size),
    "random-walk": lambda rng, size: np.cumsum(rng.normal(size=size), axis=0),
    "walk-with-drift": lambda rng, size: np.cumsum(rng.normal(0.5, 1, size), axis=0),
    "smoothed-noise": lambda rng, size: lfilter(np.hanning(21), 1, rng.normal(size=size), axis=0),
    "heavy-tails": lambda rng, size: rng.standard_cauchy(size),
    "mostly-zeros": lambda rng, size: rng.exponential(size=size) * (rng.random(size) > 0.8),
}


def score(model: Any, system: Benchmark) -> Outcome:
    if not any(each.free_symbols for each in model.expressions):
        return Outcome.NOTHING
    plain = {symbol: sympy.Symbol(symbol.name) for each in model.expressions for symbol in each.free_symbols}
    right = all(system.recovers(state, each.xreplace(plain)) for state, each in enumerate(model.expressions))
    return Outcome.of(right=right, doubted=is_doubted(model))


def with_errors(
    system: Benchmark, kind: str, samples: int, level: float, functions: str | None, rng: Generator
) -> Scored:
    states = errors.measure(kind, np.vstack(system.solve(samples)), level, rng).values
    runs, times = np.split(states, len(system.starts)), np.linspace(0, system.end, samples)
    model = identify_dynamics(runs, times, names=map(str, system.symbols), functions=functions)
    return score(model, system), model


def without_law(kind: str, rng: Generator) -> Scored:
    """A constant rate says only that the series has a trend, and counts as no law."""
    model = identify_dynamics(SERIES[kind](rng, (rng.choice([60, 400]), rng.integers(1, 3))), 0.1)
    stated = any(each.free_symbols for each in model.expressions)
    return Outcome.on_lawless(stated=stated, doubted=is_doubted(model)), model


def _polynomial_systems() -> Iterator[Benchmark]:
    for name, system in (systems.STANDARD | systems.UNSEEN).items():
        rates = system.rates(*sympy.symbols(f"x_:{len(system.start)}"))
        yield Benchmark(name, list(map(str, rates)), [system.start], system.end)


def cases() -> Iterator[Case]:
    for system, kind, samples in errors.crossed(SMALL, SAMPLES):
        run = partial(with_errors, system, kind, samples, 0.05 if kind == "relative" else 0.01, None)
        yield Case(f"dynamics/errors/{kind}/{samples}/{slug(system.name)}", kind, run)
    for system in _polynomial_systems():
        run = partial(with_errors, system, "additive", 2000, 0.02, None)
        yield Case(f"dynamics/catalog/{slug(system.name)}", "additive", run)
    for name, (equations, starts) in (ode_catalog.DEVELOPMENT | ode_catalog.HELD_OUT).items():
        if len(equations) <= 2:  # the others take too long
            run = partial(with_errors, Benchmark(name, equations, starts), "additive", 200, 0.01, "auto")
            yield Case(f"dynamics/functions/{slug(name)}", "additive", run)
    for draw in range(9):
        run = partial(with_errors, Benchmark("", ["-0.5*x_0"], [[10]], 8), "relative", 40, 0.05, None)
        yield Case(f"dynamics/guards/proportional-noise/{draw}", "relative", run)
    run = partial(with_errors, QUOTIENT, "exact", 500, 0, "auto")
    yield Case("dynamics/guards/hidden-quotient", "exact", run, known=True)
    for kind, draw in product(SERIES, range(5)):
        yield Case(f"dynamics/lawless/{kind}/{draw}", LAWLESS, partial(without_law, kind))
    for noise, system in product([0, 0.01, 0.05], odebench.odebench()):
        kind = "additive" if noise else "exact"
        run = partial(with_errors, system, kind, len(odebench.TIMES), noise, "auto")
        yield Case(f"dynamics/odebench/{noise:.2f}/{system.name}", kind, run, known=True, limit=120)
