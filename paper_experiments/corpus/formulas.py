"""Cases for `find_formula`."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import sympy
from numpy.random import Generator

from paper_experiments import formula_scoring
from paper_experiments.corpus import errors, lawless
from paper_experiments.corpus.case import LAWLESS, OTHER, Case, Outcome, Scored, data_folder, slug
from paper_experiments.corpus.errors import Measured
from paper_experiments.corpus.relation_scoring import frame
from paper_experiments.corpus.usual_laws import USUAL_LAWS, UsualLaw
from paper_experiments.formula_scoring import EXACT, MAX_MOVE, free_constants, minimize, refit, symbols
from polyideal import find_formula

Known = formula_scoring.Case
_BIC_MARGIN = 6
SHORT = [
    Known("line", "14.2 + 2.31*x", {"x": (0, 9)}),
    Known("parabola", "1.7 + 15.3*t - 4.9*t**2", {"t": (0, 3)}),
    Known("power", "0.241*a**(3/2)", {"a": (0.3, 12)}),
    Known("decay", "37*exp(-0.43*t)", {"t": (0, 8)}),
    Known("saturation", "9.1*(1 - exp(-0.6*x))", {"x": (0, 8)}),
    Known("Michaelis-Menten", "212*c/(0.64 + c)", {"c": (0.05, 5)}),
    Known("logistic", "72/(1 + exp(2.6 - 0.67*t))", {"t": (0, 10)}),
    Known("logarithm", "3.4 + 1.9*log(x)", {"x": (0.5, 40)}),
    Known("peak", "5.3*exp(-0.8*x**2)", {"x": (-3, 3)}),
    Known("wave", "2.7*sin(1.3*t)", {"t": (0, 9)}),
    Known("inverse square", "6.67*m/r**2", {"m": (1, 9), "r": (1, 4)}),
    Known("plane", "1.37*a - 2.9*b + 31", {"a": (1, 9), "b": (1, 5)}),
    Known("gas", "8.31*n*T/V", {"n": (1, 5), "T": (250, 400), "V": (10, 50)}),
    Known("pendulum", "6.28*sqrt(l/g)", {"l": (0.2, 3), "g": (2, 20)}),
    Known("parallel resistors", "a*b/(a + b)", {"a": (1, 9), "b": (1, 9)}),
]


def _length(expression: sympy.Expr) -> int:
    return sum(1 for _ in sympy.preorder_traversal(sympy.nfloat(expression)))


def _bic(expression: sympy.Expr, X: np.ndarray, y: Measured) -> float:
    function, start = free_constants(expression, symbols(X.shape[1]))
    residuals, _ = minimize(lambda constants: y.standardize(y.values - function(*X.T, *constants)), start)
    return float(residuals @ residuals + len(start) * np.log(len(X)))


def score(formula: Any, truth: sympy.Expr, X: np.ndarray, y: Measured, fresh: np.ndarray) -> Outcome:
    """Judge a formula in x1, x2, ... that was fitted to `X` and `y`, on the `fresh` rows."""
    variables = symbols(X.shape[1])
    found = formula.expression.xreplace({s: sympy.Symbol(s.name) for s in formula.expression.free_symbols})
    if not found.free_symbols:
        return Outcome.NOTHING
    if not found.free_symbols <= set(variables):
        return Outcome.of(right=False, doubted=formula.doubtful)
    has_real_exponent = any(power.exp.is_Float for power in truth.atoms(sympy.Pow))
    clean = sympy.lambdify(variables, truth)(*fresh.T)
    error, move = refit(found, fresh, clean, exponents=has_real_exponent)
    outcome = Outcome.of(right=error < EXACT and move <= MAX_MOVE, doubted=formula.doubtful)
    is_shorter = outcome == Outcome.SURE_AND_WRONG and _length(found) < _length(truth)
    return (
        Outcome.UNREFUTED if is_shorter and _bic(found, X, y) - _bic(truth, X, y) < _BIC_MARGIN else outcome
    )


def _solve(truth: sympy.Expr, X: np.ndarray, y: Measured, fresh: np.ndarray) -> Scored:
    formula = find_formula(frame(X, y.labels), y.values, progress=False)
    return score(formula, truth, X, y, fresh), formula


def with_errors(known: Known, kind: str, rows: int, rng: Generator) -> Scored:
    """In half of the cases the rows are in the order of the first column, as in a record over time."""
    X, clean = known.sample(rows, seed=rng.integers(2**32))
    order = np.argsort(X[:, 0]) if rng.random() < 0.5 else np.arange(rows)
    y = errors.measure(kind, clean[order], rng.choice([0.01, 0.03]), rng)
    return _solve(known.expression, X[order], y, known.sample(400, seed=1000)[0])


def benchmark(known: Known, rows: int, noise: float, rng: Generator) -> Scored:
    """The noise is a share of the target's root mean square."""
    X, y = known.sample(rows, noise, seed=rng.integers(2**32))
    scale = max(noise, 1e-9) * np.sqrt(np.mean(y**2))
    return _solve(known.expression, X, Measured(y, lambda r: r / scale), known.sample(400, seed=1000)[0])


def measured(law: UsualLaw, rng: Generator) -> Scored:
    """The truth is the usual law with its least-squares constants. The fresh rows lie near the real ones."""
    X, y, truth, scale = law.fitted(data_folder())
    fresh = rng.choice(X, 400) * rng.uniform(0.98, 1.02, (400, X.shape[1]))
    return _solve(truth, X, Measured(y, lambda r: r / scale), fresh)


def two_enzymes(rng: Generator) -> Scored:
    """A label tells two limits apart, so one formula for all rows needs a doubt."""
    S, is_first = rng.uniform(0.2, 20, 80), rng.random(80) < 0.7
    rate = np.where(is_first, 100, 55) * S / (2 + S) * rng.normal(1, 0.02, 80)
    table = pd.DataFrame({"S": S, "enzyme": np.where(is_first, "wild", "mutant")})
    formula = find_formula(table, rate, progress=False)
    is_close = np.median(np.abs(formula.predict(table) / rate - 1)[~is_first]) < 0.05
    return Outcome.of(right=is_close, doubted=formula.doubtful), formula


def without_law(draw: Callable[[Generator], pd.DataFrame], rng: Generator) -> Scored:
    """The last column of numbers is the target, and the others are shuffled against it.

    A correlation is a fair answer to a request for a formula, so only the target's own shape may tempt.
    """
    table = draw(rng)
    target = table.select_dtypes("number").columns[-1]
    y = table.pop(target).to_numpy()
    formula = find_formula(table.iloc[:, -4:].sample(frac=1, random_state=rng), y, progress=False)
    return Outcome.on_lawless(stated=bool(formula.expression.free_symbols), doubted=formula.doubtful), formula


def walk_against_time(rng: Generator) -> Scored:
    rows = rng.choice([50, 300])
    formula = find_formula(np.arange(1.0, rows + 1), np.cumsum(rng.normal(size=rows)), progress=False)
    return Outcome.on_lawless(stated=bool(formula.expression.free_symbols), doubted=formula.doubtful), formula


def _srsd_rows(problem: dict[str, Any], truth: sympy.Expr, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    columns, draws = [], int(3000 / problem["valid_share"])
    for variable in problem["variables"]:
        ends = variable["low"], variable["high"]
        sizes = np.exp(rng.uniform(*np.log(ends), draws)) if variable["log"] else rng.uniform(*ends, draws)
        signs = rng.choice({"+": [1], "-": [-1], "both": [1, -1]}[variable["sign"]], draws)
        columns.append(signs * (np.round(sizes) if variable["integer"] else sizes))
    y = sympy.lambdify(symbols(len(columns)), truth)(*columns)
    valid = (np.abs(y) >= np.finfo(np.float32).tiny) & (np.abs(y) <= np.finfo(np.float32).max)
    return np.column_stack(columns)[valid][:2000], y[valid][:2000]


def srsd(problem: dict[str, Any], rng: Generator) -> Scored:
    """Right is within 1e-8 on 95% of fresh rows, with at most twice the true operations and four more."""
    variables = symbols(len(problem["variables"]))
    truth = sympy.parse_expr(problem["formula"], {f"x{place}": x for place, x in enumerate(variables)})
    formula = find_formula(*_srsd_rows(problem, truth, rng), progress=False)
    X, y = _srsd_rows(problem, truth, rng)
    is_exact = np.mean(np.abs(formula.predict(X) / y - 1) < 1e-8) >= 0.95
    is_short = sympy.count_ops(formula.expression) <= 2 * sympy.count_ops(truth) + 4
    return Outcome.of(right=bool(is_exact and is_short), doubted=formula.doubtful), formula


def cases() -> Iterator[Case]:
    for known, kind, rows in errors.crossed(SHORT):
        name = f"formulas/errors/{kind}/{rows}/{slug(known.name)}"
        yield Case(name, kind, partial(with_errors, known, kind, rows))
    for known in formula_scoring.other_sciences():
        yield Case(f"formulas/sciences/{slug(known.name)}", "additive", partial(benchmark, known, 200, 0.01))
    for name, law in USUAL_LAWS.items():
        yield Case(f"formulas/measured/{name}", OTHER, partial(measured, law), known=True)
    for draw in range(3):
        yield Case(f"formulas/guards/two-enzymes/{draw}", "groups", two_enzymes)
    for draw in range(6):
        yield Case(f"formulas/lawless/random-walk/{draw}", LAWLESS, walk_against_time)
    for (kind, table), draw in product((lawless.RECORDS | lawless.CLOUDS).items(), range(2)):
        yield Case(f"formulas/lawless/{kind}/{draw}", LAWLESS, partial(without_law, table))
    for noise, known in product([0, 0.01, 0.1], formula_scoring.feynman()):
        run, kind = partial(benchmark, known, 10_000, noise), "additive" if noise else "exact"
        yield Case(f"formulas/feynman/{noise:.2f}/{known.name}", kind, run, known=True, limit=120)
    for problem in map(json.loads, (data_folder() / "benchmarks/srsd.jsonl").read_text("utf-8").splitlines()):
        yield Case(f"formulas/srsd/{problem['name']}", "exact", partial(srsd, problem), known=True, limit=120)
