"""How well `fit_dynamics` recovers standard models with no start, and simulates the cascaded tanks.

Pass any of the parts `models`, `intervals` and `tanks`; each is stored on its own. The tanks need the folder
of public data sets in POLYIDEAL_DATA.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy import stats
from scipy.integrate import solve_ivp
from sympy import Max, sin, sqrt
from sympy.abc import a, b, c, d, u, x, y, z

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import fit_dynamics

FIRST_SEED = 1000  # the method was developed on lower seeds
DRAWS = 100
NOISE = 0.05  # of each state's standard deviation


class Model(NamedTuple):
    name: str
    equations: dict[sympy.Symbol, sympy.Expr]
    truth: dict[sympy.Symbol, float]
    start: Sequence[float]
    times: np.ndarray
    hidden: tuple[sympy.Symbol, ...] = ()
    given: tuple[sympy.Symbol, ...] = ()  # the states whose starting values the fit is told


MODELS = [
    Model("Michaelis-Menten", {x: -a * x / (b + x)}, {a: 2e-6, b: 3e-4}, [1e-3], np.linspace(0, 1200, 40)),
    Model(
        "Consecutive reactions",
        {x: -a * x, y: a * x - b * y, z: b * y},
        {a: 0.7, b: 0.2},
        [1, 0, 0],
        np.linspace(0, 20, 30),
        hidden=(x,),
        given=(y, z),
    ),
    Model(
        "Robertson (stiff)",
        {x: -a * x + c * y * z, y: a * x - c * y * z - b * y**2, z: b * y**2},
        {a: 0.04, b: 3e7, c: 1e4},
        [1, 0, 0],
        np.r_[0, np.geomspace(1e-4, 1e5, 40)],
        given=(x, y, z),
    ),
    Model(
        "SIR",
        {x: -a * x * y, y: a * x * y - b * y},
        {a: 5e-5, b: 0.15},
        [9980, 20],
        np.arange(61.0),
        hidden=(x,),
    ),
    Model(
        "SEIR",
        {x: -a * x * z, y: a * x * z - b * y, z: b * y - c * z},
        {a: 0.9, b: 0.25, c: 0.12},
        [0.99, 0.01, 0],
        np.arange(0.0, 90, 1.5),
        hidden=(y,),
        given=(y, z),
    ),
    Model(
        "Lotka-Volterra",
        {x: a * x - b * x * y, y: d * x * y - c * y},
        {a: 0.55, b: 0.028, c: 0.8, d: 0.024},
        [33, 6],
        np.linspace(0, 60, 120),
    ),
    Model(
        "Van der Pol",
        {x: y, y: a * (1 - x**2) * y - b * x},
        {a: 2, b: 1.5},
        [1, 0],
        np.linspace(0, 40, 200),
        (y,),
    ),
    Model(
        "Damped pendulum",
        {x: y, y: -a * sin(x) - b * y},
        {a: 39, b: 0.25},
        [2, 0],
        np.linspace(0, 12, 240),
        (y,),
    ),
    Model(
        "FitzHugh-Nagumo",
        {x: c * (x - x**3 / 3 + y), y: -(x - a + b * y) / c},
        {a: 0.2, b: 0.2, c: 3},
        [-1, 1],
        np.linspace(0, 20, 200),
        hidden=(y,),
    ),
    Model(
        "Brusselator",
        {x: a - (b + 1) * x + c * x**2 * y, y: b * x - c * x**2 * y},
        {a: 1, b: 3, c: 1},
        [1, 1],
        np.linspace(0, 30, 120),
    ),
]


def measured(model: Model, seed: int) -> pd.DataFrame:
    states = list(model.equations)
    rates = sympy.lambdify([states], [rate.subs(model.truth) for rate in model.equations.values()])
    span = model.times[[0, -1]]
    exact = solve_ivp(
        lambda _, v: rates(v), span, model.start, "LSODA", model.times, rtol=1e-9, atol=1e-14
    ).y.T
    noisy = exact + NOISE * exact.std(axis=0) * np.random.default_rng(seed).normal(size=exact.shape)
    return pd.DataFrame(noisy, columns=list(map(str, states))).drop(columns=list(map(str, model.hidden)))


def recovery(model: Model, seed: int) -> list[object]:
    starts = zip(model.equations, model.start, strict=True)
    initial = {state: value for state, value in starts if state in model.given}
    table, began = measured(model, seed), time.process_time()
    fit = fit_dynamics(table, model.times, model.equations, initial=initial)
    seconds = time.process_time() - began
    truth = np.array([model.truth[sympy.Symbol(name)] for name in fit.parameters])
    gaps, errors = np.abs([*fit.parameters.values()] - truth), np.array([*fit.standard_errors.values()])
    misses = f"{np.max(gaps / truth):.1%}", f"{np.max(gaps / errors):.1f}"
    doubts = ", ".join(doubt.kind for doubt in fit.doubts) or "none"
    return [model.name, len(model.hidden), len(model.times), *misses, doubts, f"{seconds:.1f}"]


def models(quick: bool) -> str:
    header = ["Model", "Hidden states", "Times", "Miss", "In standard errors", "Doubts", "CPU seconds"]
    rows = (recovery(model, seed) for seed, model in enumerate(MODELS[: 2 if quick else None], FIRST_SEED))
    return (
        f"Each measured state has Gaussian noise of {NOISE:.0%} of its standard deviation, drawn once. No "
        "start, bound or noise is given. Misses are the largest among the parameters. The search was "
        "developed on these models, with other draws of the noise.\n\n" + markdown_table(header, rows)
    )


def intervals(quick: bool) -> str:
    """The systems have solutions in closed form."""
    ten, draws = np.linspace(0, 6, 10), 2 if quick else DRAWS
    decay, chain = {x: -a * x}, {x: -a * x, y: a * x - b * y}
    middle = 1.5 / (1.5 - 0.3) * (np.exp(-0.3 * ten) - np.exp(-1.5 * ten))
    both = pd.DataFrame(
        {"t": np.tile(ten, 2), "run": np.repeat(["p", "q"], 10), "s": 0.05 + np.tile(ten, 2) / 50}
    )
    both["x"] = np.repeat([2, 5], 10) * np.exp(-0.7 * both.t)
    cases = {
        "Decay, 10 rows": (pd.DataFrame({"t": ten, "x": 5 * np.exp(-0.7 * ten)}), decay, {a: 0.7}, 0.1, {}),
        "Chain with a hidden state, 10 rows": (
            pd.DataFrame({"t": ten, "y": middle}),
            chain,
            {a: 1.5, b: 0.3},
            0.01,
            {"initial": {x: 1, y: 0}},
        ),
        "Two runs with error bars, 20 rows": (
            both,
            decay,
            {a: 0.7},
            both.s,
            {"by": "run", "shared": [a], "noise": "s"},
        ),
    }
    rng, rows = np.random.default_rng(FIRST_SEED), []
    for name, (table, equations, truth, size, options) in cases.items():
        state, covered = str(list(equations)[-1]), []
        for _ in range(draws):
            noisy = table.assign(**{state: table[state] + size * rng.normal(size=len(table))})
            fit = fit_dynamics(noisy, "t", equations, **options)
            reach = stats.t.ppf(0.975, np.inf if "noise" in options else len(table) - len(fit.constants))
            values = (fit.derive(each) for each in (a, sympy.log(2) / a))
            exact = truth[a], np.log(2) / truth[a]
            covered.append(
                [abs(v - true) < reach * error for (v, error), true in zip(values, exact, strict=True)]
            )
        rows.append([name, *(f"{share:.0%}" for share in np.mean(covered, axis=0))])
    return (
        f"How often the 95% interval holds the truth, in {draws} draws of Gaussian noise, so to within about "
        f"{2 * np.sqrt(0.05 * 0.95 / draws):.0%}. An interval is the standard error times Student's t, or "
        "the normal quantile where the errors are given. Nothing was developed on these draws.\n\n"
        + markdown_table(["System", "Rate", "Half-life, by `derive`"], rows)
    )


def tanks(quick: bool) -> str:
    folder = Path(os.environ["POLYIDEAL_DATA"]) / "rigs"
    train, test = (
        pd.read_csv(folder / f"tanks_{part}.csv")[: 100 if quick else None] for part in ("train", "test")
    )
    k1, k2, k3, k4, k5 = sympy.symbols("k1:6", positive=True)
    spill = Max(x - 10, 0)
    equations = {
        x: k4 * (u - a) - k1 * sqrt(x) - spill,
        y: k2 * sqrt(x) - k3 * sqrt(y - b) + k5 * spill - Max(y - 10, 0),
    }
    began = time.process_time()
    fit = fit_dynamics(train, "t", equations)
    seconds = time.process_time() - began
    runs = fit.simulate(None, train.t, train[["u"]]), fit.simulate({y: test.y[0]}, test.t, test[["u"]])
    misses = (
        np.sqrt(np.mean((run[:, 1] - part.y) ** 2)) for run, part in zip(runs, (train, test), strict=True)
    )
    row = [*(f"{miss:.3f}" for miss in misses), f"{seconds:.0f}"]
    return (
        "The root mean square error of a free simulation, in volts. The equations are Torricelli's law with "
        "overflow, and with offsets of the pump and the sensor; they were chosen on the fitted record alone. "
        "No start is given. The upper tank is hidden, and starts the test record at its fitted level.\n\n"
        + markdown_table(["Fitted record", "Test record", "CPU seconds"], [row])
        + f"\n\n```\n{fit.to_text()}\n```"
    )


def main(argv: Sequence[str] | None = None) -> None:
    parser, parts = argument_parser(__doc__), {"models": models, "intervals": intervals, "tanks": tanks}
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args(argv)
    for part in arguments.parts:
        publish(f"known_systems_{part}", parts[part](arguments.quick), quick=arguments.quick)


if __name__ == "__main__":
    main()
