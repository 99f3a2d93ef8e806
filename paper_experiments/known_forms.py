"""How often the 95% intervals of `fit_relation` cover the truth, and what large fits cost.

Pass any of the parts `curves`, `shapes` and `scale`; each is stored on its own.
"""

import time
import tracemalloc
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy
from scipy import stats
from sympy.abc import a, b, c, x, y

from paper_experiments.known_form_catalog import CIRCLE, FORMS, Form
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import fit_relation

FIRST_SEED = 1000  # the method was developed on lower seeds
SHAPE_ROWS = 200


class Curve(NamedTuple):
    form: sympy.Expr
    truth: dict[sympy.Symbol, float]  # with groups, `a` differs between them and the others are shared
    derived: sympy.Expr
    end: float  # of the range of x


CURVES = [
    Curve(a * x + b, {a: 2, b: 5}, -b / a, 5),
    Curve(a * x / (b + x), {a: 10, b: 2}, a / b, 12),
    Curve(a * sympy.exp(-b * x) + c, {a: 10, b: 0.8, c: 2}, sympy.log(2) / b, 5),
    Curve(a / (1 + sympy.exp(-b * (x - c))), {a: 10, b: 1.2, c: 4}, a * b / 4, 9),
]
# The rows in each group, the groups, and whether each row has its own given error.
DESIGNS = [(10, 1, False), (10, 1, True), (100, 1, False), (10, 4, False), (10, 4, True)]


def covered(curve: Curve, rows: int, groups: int, has_bars: bool, seed: int) -> list[float]:
    """The share of parameters, derived values, true values and new measurements that their intervals hold."""
    rng, function = np.random.default_rng(seed), sympy.lambdify([x, *curve.truth], curve.form)
    truths = [{**curve.truth, a: curve.truth[a] * (1 + group / 4)} for group in range(groups)]

    def measured(across: np.ndarray) -> pd.DataFrame:
        parts = [
            pd.DataFrame({"group": g, "x": across, "clean": function(across, *own.values())})
            for g, own in enumerate(truths)
        ]
        table = pd.concat(parts, ignore_index=True)
        table["sigma"] = rng.uniform(0.1, 0.5, len(table)) if has_bars else 0.3
        return table.assign(y=rng.normal(table.clean, table.sigma))

    table, new = (
        measured(np.linspace(0.05, 1, rows) * curve.end),
        measured(rng.uniform(0.05, 1, 10) * curve.end),
    )
    options = {"by": "group", "shared": set(curve.truth) - {a}} if groups > 1 else {}
    fit = fit_relation(
        table.drop(columns="clean"), sympy.Eq(y, curve.form), noise="sigma" if has_bars else None, **options
    )
    reach = stats.norm.ppf(0.975) if has_bars else stats.t.ppf(0.975, len(table) - len(fit.constants))

    def holds(expression: sympy.Expr) -> list[bool]:
        found = fit.derive(expression)
        pairs = found.items() if isinstance(found, dict) else [(0, found)]
        return [abs(value - float(expression.subs(truths[g]))) < reach * error for g, (value, error) in pairs]

    inside = [
        np.mean((ends[:, 0] < values) & (values < ends[:, 1]))
        for ends, values in [(fit.interval(new, kind="confidence"), new.clean), (fit.interval(new), new.y)]
    ]
    parameters = [each for symbol in curve.truth for each in holds(symbol)]
    return [np.mean(parameters), np.mean(holds(curve.derived)), *inside, fit.doubtful]


def curves(quick: bool) -> str:
    runs, lines = 1 if quick else 200, []
    for place, (rows, groups, has_bars) in enumerate(DESIGNS):
        seeds = range(FIRST_SEED + place * runs, FIRST_SEED + (place + 1) * runs)
        shares = np.mean(
            [covered(CURVES[seed % len(CURVES)], rows, groups, has_bars, seed) for seed in seeds], axis=0
        )
        lines.append(
            [rows, groups, "given" if has_bars else "estimated", runs, *(f"{share:.1%}" for share in shares)]
        )
    header = [
        "Rows a group",
        "Groups",
        "Errors",
        "Fits",
        "Parameters",
        "Derived values",
        "True curve",
        "New measurements",
        "Doubted",
    ]
    return markdown_table(header, lines)


def shape_coverage(form: Form, runs: int, stray: float) -> list[str]:
    """The coverage over all parameters, the runs that are far off, those with a doubt, and the time."""
    scores, doubted, start = [], 0, time.process_time()
    for seed in range(FIRST_SEED, FIRST_SEED + runs):
        fit = fit_relation(
            form.sample(SHAPE_ROWS, seed, stray), form.equation, robust=stray > 0, **form.options
        )
        errors = fit.standard_errors
        scores.append(
            [abs(fit.parameters[name] - true) / errors[name] for name, true in form.parameters.items()]
        )
        doubted += fit.doubtful
    far, seconds = np.sum(np.max(scores, axis=1) > 6), (time.process_time() - start) / runs
    return [
        f"{np.mean(np.less(scores, 1.96)):.1%} of {np.size(scores)}",
        f"{far}",
        f"{doubted}",
        f"{seconds:.2f}",
    ]


def shapes(quick: bool) -> str:
    rows = [
        [name, f"{stray:.0%}", runs, *shape_coverage(FORMS[name], runs, stray)]
        for stray, runs in ([(0.0, 3)] if quick else [(0.0, 15), (0.3, 4)])
        for name in (["circle"] if quick else FORMS)
    ]
    return markdown_table(
        ["Form", "Stray rows", "Runs", "Covered", "Runs over 6 errors off", "Doubted", "CPU seconds"], rows
    )


def large_problems(size: int) -> Iterator[tuple[str, pd.DataFrame, sympy.Basic, dict]]:
    rng, group = np.random.default_rng(FIRST_SEED), np.repeat(np.arange(size), 20)
    times, heights = np.tile(np.linspace(0, 5, 20), size), rng.uniform(2, 9, size)[group]
    table = pd.DataFrame({"group": group, "x": times, "y": rng.normal(heights * np.exp(-times) + 1, 0.05)})
    decay, name = sympy.Eq(y, a * sympy.exp(-b * x) + c), f"{size:,} decays of 20 rows"
    yield name, table, decay, {"by": "group"}
    yield f"{name}, with a shared rate", table, decay, {"by": "group", "shared": [b]}
    points = FORMS["circle"].sample(size**2, FIRST_SEED)
    yield f"a circle through {size**2:,} rows", pd.DataFrame(points, columns=["x", "y"]), CIRCLE, {}


def scale(quick: bool) -> str:
    """Each problem is fitted twice, since tracing the memory takes time."""
    rows = []
    for name, table, equation, options in large_problems(5 if quick else 1000):
        start = time.process_time()
        fit_relation(table, equation, **options)
        seconds = time.process_time() - start
        tracemalloc.start()
        fit_relation(table, equation, **options)
        rows.append([name, f"{seconds:.1f}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"])
        tracemalloc.stop()
    return markdown_table(["Problem", "CPU seconds", "Peak MB that the fit allocates"], rows)


def main(argv: Sequence[str] | None = None) -> None:
    parser, parts = argument_parser(__doc__), {"curves": curves, "shapes": shapes, "scale": scale}
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args(argv)
    for part in arguments.parts:
        publish(f"known_forms_{part}", parts[part](arguments.quick), quick=arguments.quick)


if __name__ == "__main__":
    main()
