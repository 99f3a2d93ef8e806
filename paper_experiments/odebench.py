"""How often identify_dynamics and PySINDy recover the 63 systems of ODEBench, and 12 further ones.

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
from scipy.integrate import odeint, solve_ivp
from scipy.optimize import least_squares

from paper_experiments import sindy
from paper_experiments.formula_scoring import EXACT, MAX_MOVE, free_constants, minimize
from paper_experiments.ode_catalog import HELD_OUT
from paper_experiments.report import argument_parser, is_doubted, markdown_table, publish
from paper_experiments.runs import Run, add_run_arguments, gather
from polyideal import identify_dynamics

TIMES = np.linspace(0, 10, 500)
PROTOCOL = (
    "Two trajectories of 500 samples, with one draw of the noise. The search was developed on ODEBench, this "
    "draw included, and has been run on the further systems during development. A miss with no doubt is sure "
    "and wrong unless it is shorter than the truth, and the truth does not beat it by 6 in BIC."
)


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


def is_refuted(system: Benchmark, runs: list[np.ndarray], found: Sequence[sympy.Expr]) -> bool:
    """Whether an answer is no shorter than the truth, or the truth beats it by 6 in BIC.

    Both are fitted by shooting, with their starts. A term without a written coefficient is given one.
    """
    spreads, cells = system.points.std(axis=0), sum(X.size for X in runs)

    def fitted(sides: Sequence[sympy.Expr]) -> tuple[float, int]:
        terms = (
            [(1.0 + 1e-9) * term for term in sympy.Add.make_args(sympy.expand_mul(s, False))] for s in sides
        )
        rates, constants = free_constants(sympy.Tuple(*(sympy.Add(*own) for own in terms)), system.symbols)

        def misses(values: np.ndarray) -> np.ndarray:
            own, starts = values[: len(constants)], values[len(constants) :].reshape(len(runs), -1)
            paths = [odeint(lambda x, _: rates(*x, *own), start, TIMES, rtol=1e-10) for start in starts]
            return np.nan_to_num((np.subtract(paths, runs) / spreads).ravel(), nan=1e3)

        first = np.r_[constants, np.ravel(system.starts)]
        return least_squares(misses, first, x_scale="jac", diff_step=1e-6, max_nfev=20).cost, len(constants)

    (true_cost, true_count), (cost, count) = fitted(system.expressions), fitted(found)
    if (
        sum(map(sympy.count_ops, found)) >= sum(map(sympy.count_ops, system.expressions))
        and count >= true_count
    ):
        return True
    return bool(cells * np.log(cost / true_cost) - (true_count - count) * np.log(cells) > 6)


def ours(system: Benchmark, runs: list[np.ndarray], **arguments: Any) -> Run:
    started = time.process_time()
    model = identify_dynamics(runs, TIMES, names=map(str, system.symbols), **arguments)
    seconds = time.process_time() - started
    recovered = all(system.recovers(state, found) for state, found in enumerate(model.expressions))
    refuted = not (recovered or is_doubted(model)) and is_refuted(system, runs, model.expressions)
    return {
        "recovered": recovered,
        "noted": is_doubted(model),
        "refuted": refuted,
        "seconds": round(seconds, 2),
    }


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
            row = [method, f"{level:.0%}", len(won), sum(won), len(won) - sum(won), *[""] * 5]
            if "noted" in own[0]:
                silent = sum(not run["recovered"] and not run["noted"] for run in own)
                doubted = sum(run["recovered"] and run["noted"] for run in own)
                seconds, sure = [run["seconds"] for run in own], sum(run["refuted"] for run in own)
                row[-5:] = silent, sure, doubted, f"{np.median(seconds):.1f}", f"{max(seconds):.1f}"
            rows.append(row)
    count = sum(polynomial.values())
    header = ["Method", "Noise", f"Recovered, of {len(systems)}", f"Polynomial, of {count}"]
    header += [
        f"Other, of {len(systems) - count}",
        "Missed, no doubt",
        "Of those, sure and wrong",
        "Right, doubted",
        "Median CPU seconds",
        "Most",
    ]
    return markdown_table(header, rows)


def main(argv: Sequence[str] | None = None) -> None:
    arguments = add_run_arguments(argument_parser(__doc__), METHODS).parse_args(argv)
    if arguments.quick:
        levels, groups = [0.01], {"ODEBench": [s for s in odebench() if s.name == "23"]}
    else:
        levels, groups = [0, 0.01], {"ODEBench": odebench(), "Further systems": held_out()}

    by_name = {system.name: system for system in chain(*groups.values())}

    def measure(method: str, name: str, level: float) -> Run:
        return METHODS[method](by_name[name], by_name[name].sample(level))

    cases = ((method, name, level) for method, level, name in product(METHODS, levels, by_name))
    runs = gather("odebench", cases, measure, arguments)
    parts = [f"{title}:\n\n{table(runs, systems, levels)}" for title, systems in groups.items()]
    publish("odebench", "\n\n".join([PROTOCOL, *parts]), quick=arguments.quick)


if __name__ == "__main__":
    main()
