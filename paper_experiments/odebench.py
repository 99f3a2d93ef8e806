"""How often identify_dynamics and PySINDy recover the 63 systems of ODEBench, and 12 held-out ones.

Each system gives two trajectories of 500 even samples on [0, 10], with Gaussian noise as a share of each
state's deviation. An equation is recovered if refitting its decimal constants on the clean trajectories makes
it exact, and moves none of them by over a quarter. ODEBench is read from benchmarks/odebench.jsonl in the
folder that POLYIDEAL_DATA names. PySINDy gets the smallest polynomial and Fourier library that holds the true
terms, and the best of the settings of `sindy.py` for each run.
"""

import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import sympy
from scipy.integrate import solve_ivp

from paper_experiments import sindy
from paper_experiments.formula_scoring import EXACT, MAX_MOVE, free_constants, minimize
from paper_experiments.ode_catalog import HELD_OUT
from paper_experiments.report import argument_parser, is_doubted, markdown_table, publish
from paper_experiments.runs import Run, add_run_arguments, gather
from polyideal import identify_dynamics

TIMES = np.linspace(0, 10, 500)


@dataclass(frozen=True)
class Benchmark:
    name: str
    equations: Sequence[str]
    starts: Sequence[Sequence[float]]
    end: float = TIMES[-1]

    @cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return tuple(sympy.symbols(f"x_:{len(self.equations)}"))

    @cached_property
    def expressions(self) -> list[sympy.Expr]:
        return [sympy.parse_expr(equation) for equation in self.equations]

    @cached_property
    def _function(self) -> Callable[..., list[Any]]:
        return sympy.lambdify(self.symbols, self.expressions)

    def solve(self, samples: int) -> list[np.ndarray]:
        """The states at even times from 0 to `end`, for each start."""
        times = np.linspace(0, self.end, samples)
        solve = partial(solve_ivp, method="DOP853", t_eval=times, rtol=1e-11, atol=1e-13)
        return [solve(lambda _, x: self._function(*x), (0, self.end), start).y.T for start in self.starts]

    @cached_property
    def clean(self) -> list[np.ndarray]:
        return self.solve(len(TIMES))

    @cached_property
    def points(self) -> np.ndarray:
        return np.vstack(self.clean)

    @cached_property
    def rates(self) -> np.ndarray:
        return np.column_stack(np.broadcast_arrays(*self._function(*self.points.T)))

    @property
    def is_polynomial(self) -> bool:
        return all(expression.is_polynomial(*self.symbols) for expression in self.expressions)

    def sample(self, noise: float, seed: int = 0) -> list[np.ndarray]:
        rng = np.random.default_rng(seed)
        return [X + noise * self.points.std(axis=0) * rng.standard_normal(X.shape) for X in self.clean]

    def recovers(self, state: int, expression: sympy.Expr) -> bool:
        function, start = free_constants(expression, self.symbols)
        truth = self.rates[:, state]
        size = np.linalg.norm(truth)
        errors, move = minimize(lambda values: (function(*self.points.T, *values) - truth) / size, start, 500)
        return bool(np.linalg.norm(errors) < EXACT and move <= MAX_MOVE)

    def recovers_linear(self, state: int, features: np.ndarray, coefficients: np.ndarray) -> bool:
        """The same rule for a sum of `features`, where it takes one linear fit."""
        used = np.flatnonzero(coefficients)
        factors, error = _linear_fit(features[:, used] * coefficients[used], self.rates[:, state])
        return bool(error < EXACT and np.all(np.abs(factors - 1) <= MAX_MOVE))


def _linear_fit(A: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, float]:
    """The coefficients, and the residual as a share of `y`."""
    norms = np.linalg.norm(A, axis=0)
    coefficients = np.linalg.lstsq(A / norms, y)[0] / norms
    return coefficients, float(np.linalg.norm(A @ coefficients - y) / np.linalg.norm(y))


def odebench() -> list[Benchmark]:
    if not (folder := os.environ.get("POLYIDEAL_DATA")):
        raise SystemExit("Set POLYIDEAL_DATA to a folder that holds benchmarks/odebench.jsonl.")
    lines = Path(folder, "benchmarks", "odebench.jsonl").read_text("utf-8").splitlines()
    return [Benchmark(str(line["id"]), line["equations"], line["starts"]) for line in map(json.loads, lines)]


def held_out() -> list[Benchmark]:
    return [Benchmark(name, *system) for name, system in HELD_OUT.items()]


def ours(system: Benchmark, runs: list[np.ndarray], **arguments: Any) -> Run:
    started = time.process_time()
    model = identify_dynamics(runs, TIMES, names=map(str, system.symbols), **arguments)
    seconds = time.process_time() - started
    recovered = all(system.recovers(state, found) for state, found in enumerate(model.expressions))
    return {"recovered": recovered, "noted": is_doubted(model), "seconds": round(seconds, 2)}


def peer(system: Benchmark, runs: list[np.ndarray]) -> Run:
    for frequencies, degree in product(range(3), range(1, 6)):
        library = sindy.library(degree, frequencies)
        features = sindy.features(library, system.points)
        if all(_linear_fit(features, rate)[1] < EXACT for rate in system.rates.T):
            fits = chain(
                sindy.in_weak_form(library, runs, TIMES), sindy.with_differences(library, runs, TIMES)
            )
            for coefficients in fits:
                if all(
                    system.recovers_linear(state, features, row) for state, row in enumerate(coefficients)
                ):
                    return {"recovered": True}
    return {"recovered": False}


METHODS: dict[str, Callable[[Benchmark, list[np.ndarray]], Run]] = {
    "polyideal, auto": partial(ours, functions="auto"),
    "polyideal, defaults": ours,
    "PySINDy, best": peer,
}


def table(runs: Sequence[Run], systems: Sequence[Benchmark], levels: Sequence[float]) -> str:
    polynomial, rows = {system.name: system.is_polynomial for system in systems}, []
    for method, level in product(METHODS, levels):
        own = [r for r in runs if (r["method"], r["noise"]) == (method, level) and r["system"] in polynomial]
        if own:
            won = [polynomial[run["system"]] for run in own if run["recovered"]]
            row = [method, f"{level:.0%}", len(won), sum(won), len(won) - sum(won), "", "", ""]
            if "noted" in own[0]:
                silent = sum(not run["recovered"] and not run["noted"] for run in own)
                doubted = sum(run["recovered"] and run["noted"] for run in own)
                row[-3:] = silent, doubted, f"{np.median([run['seconds'] for run in own]):.1f}"
            rows.append(row)
    count = sum(polynomial.values())
    header = ["Method", "Noise", f"Recovered, of {len(systems)}", f"Polynomial, of {count}"]
    header += [
        f"Other, of {len(systems) - count}",
        "Wrong, no note",
        "Right, with a note",
        "Median CPU seconds",
    ]
    return markdown_table(header, rows)


def main(argv: Sequence[str] | None = None) -> None:
    arguments = add_run_arguments(argument_parser(__doc__), METHODS).parse_args(argv)
    if arguments.quick:
        levels, groups = [0.01], {"ODEBench": [s for s in odebench() if s.name == "23"]}
    else:
        levels, groups = [0, 0.01, 0.05], {"ODEBench": odebench(), "Held-out systems": held_out()}

    by_name = {system.name: system for system in chain(*groups.values())}

    def measure(method: str, name: str, level: float) -> Run:
        return METHODS[method](by_name[name], by_name[name].sample(level))

    cases = ((method, name, level) for method, level, name in product(METHODS, levels, by_name))
    runs = gather("odebench", cases, measure, arguments)
    parts = [f"{title}:\n\n{table(runs, systems, levels)}" for title, systems in groups.items()]
    publish("odebench", "\n\n".join(parts), quick=arguments.quick)


if __name__ == "__main__":
    main()
