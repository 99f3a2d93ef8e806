"""Operon, a genetic symbolic regression, with a budget of CPU time and a generous reading of its answers."""

import time
import warnings
from collections.abc import Iterator

import numpy as np
import sympy

from paper_experiments.formula_scoring import Case, is_recovered, refit

ROWS = 1000  # that it evolves on: ten times the generations serve it better than ten times the rows
_PILOT_EVALUATIONS = 30_000
_SETTINGS = {
    "allowed_symbols": "add,sub,mul,div,constant,variable,square,sqrt,exp,log,sin,cos,tanh",
    "objectives": ["r2", "length"],
    "optimizer_iterations": 5,
    "population_size": 500,
    "max_length": 25,
    "generations": 10**6,
    "n_threads": 1,
    "random_state": 0,
}
_NEAR_BEST = 1.5  # members of the front with a larger multiple of the least squared error cannot be the truth
_NEGLIGIBLE = (1e-4, 3e-3, 3e-2)  # changes of the values, relative to the target, below which a constant goes


def front(X: np.ndarray, y: np.ndarray, seconds: float) -> tuple[list[sympy.Expr], float]:
    """The closest members of Operon's front of length against error, and the CPU time of its run.

    Its own limit is on the wall clock, so a short pilot run turns `seconds` into a number of evaluations.
    """
    from pyoperon.sklearn import SymbolicRegressor

    X, y = np.asfortranarray(X[:ROWS]), y[:ROWS]
    start = time.process_time()
    SymbolicRegressor(max_evaluations=_PILOT_EVALUATIONS, **_SETTINGS).fit(X, y)
    rate, start = _PILOT_EVALUATIONS / (time.process_time() - start), time.process_time()
    model = SymbolicRegressor(max_evaluations=int(rate * seconds), **_SETTINGS).fit(X, y)
    taken = time.process_time() - start
    least = min(member["mean_squared_error"] for member in model.pareto_front_)
    members = [
        m for m in model.pareto_front_ if m["mean_squared_error"] <= _NEAR_BEST * least + 1e-9 * y.var()
    ]
    names = [f"x{place + 1}" for place in range(X.shape[1])]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of a member without variables
        texts = [model.get_model_string(member["tree"], 12, names) for member in members]
    return [sympy.parse_expr(text.replace("^", "**")) for text in texts], taken


def any_recovers(expressions: list[sympy.Expr], case: Case) -> bool:
    """Whether any of the expressions is recovered, as it is or with its negligible constants rounded to 0."""
    X, y = case.sample(400, seed=2000)
    return any(is_recovered(rounded, case) for each in expressions for rounded in _roundings(each, X, y))


def _roundings(expression: sympy.Expr, X: np.ndarray, y: np.ndarray) -> Iterator[sympy.Expr]:
    """The expression, and then with each constant set to 0 that a refit on clean rows can do without."""
    yield expression
    for tolerance in _NEGLIGIBLE:
        for constant in sorted(expression.atoms(sympy.Float), key=abs):
            shorter = expression.xreplace({constant: 0})
            usable = shorter != expression and not shorter.has(sympy.nan, sympy.zoo, sympy.oo, sympy.I)
            if usable and refit(shorter, X, y, evaluations=8)[0] < tolerance:
                expression = shorter
        yield expression
