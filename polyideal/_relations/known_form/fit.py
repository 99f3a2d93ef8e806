"""The entry point: read the table and the equation, find a start, solve, and assess the result."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.sympy_equations import read_equation
from polyideal._checks import ConvergenceWarning, check_choice
from polyideal._data.columns import Columns
from polyideal._data.inputs import read_noise
from polyideal._data.table import read_table
from polyideal._relations.known_form.solver import DistanceProblem, ParameterFit, solve, solve_robustly
from polyideal._relations.known_form.starts import best_starts
from polyideal._relations.known_form.uncertainty import estimate_of, reasons_to_doubt
from polyideal._results.relation_fit import RelationFit
from polyideal._terms.parametric import ParametricEquation

MAX_PARAMETERS = 30
MAX_ROWS = 1_000_000  # of a longer table, a seeded sample is fitted
_TRIAL_ROWS = 1000  # on which the starts are compared


def fit_relation(
    X: Any,
    equation: Any,
    *,
    start: Mapping[Any, float] | None = None,
    noise: float | Sequence[float] | Mapping[str, float] | None = None,
    robust: bool = False,
    names: Iterable[object] | None = None,
) -> RelationFit:
    """Find the parameters that minimize the squared orthogonal distances from the rows to an equation.

    Args:
        X: A table, as for `find_relations`. Rows that lack a cell of the equation are left out.
        equation: A SymPy equation, or an expression that should be zero. A symbol with a column's name
            stands for that column, and every other symbol is a parameter.
        start: Starting values of some or all parameters, by name or symbol. The others are searched for.
        noise: The standard deviation of the errors: one number, or one per column, in order or by name.
            Distances are then measured in these units, and a column with 0 is exact. None takes the same
            unknown noise in every column.
        robust: Set stray rows aside, up to about 30% of them.
        names: One per column. The default is a frame's labels, or x1, x2, ...

    >>> from sympy.abc import a, b, r, x, y
    >>> points = [(4, 2), (1, 5), (-2, 2), (1, -1)]
    >>> fit = fit_relation(points, (x - a) ** 2 + (y - b) ** 2 - r**2, names=["x", "y"])
    >>> {name: round(value, 9) for name, value in fit.parameters.items()}
    {'a': 1.0, 'b': 2.0, 'r': 3.0}
    """
    check_choice("robust", robust, (True, False))
    table = read_table(X, names)
    expression, used, parameter_names = read_equation(equation, table.columns.names, table.left_out)
    if len(parameter_names) > MAX_PARAMETERS:
        raise ValueError(
            f"The equation has {len(parameter_names)} parameters, over the limit of {MAX_PARAMETERS}."
        )
    known, deviations = _read_start(start, parameter_names), _read_deviations(noise, table.columns, used)
    points = table.points.select(used)
    rows = points.sample(MAX_ROWS)
    rows = rows[~np.isnan(rows).any(axis=1)]
    if len(rows) < len(parameter_names):
        raise ValueError(
            f"{count_of(len(rows), 'complete row')} cannot determine {count_of(len(known), 'parameter')}."
        )
    form = ParametricEquation(expression, len(used))
    problem = DistanceProblem(form, rows, deviations, Scaling.robust(rows).scale)
    solution = _best_solution(problem, known, robust)

    fitted = problem.on_rows(solution.holds)
    parameters = _with_plain_signs(fitted, solution.parameters, known)
    fit = fitted.linearize(parameters)
    estimate, undetermined = estimate_of(parameter_names, parameters, fit, noise is not None)
    doubts = list(reasons_to_doubt(fitted, fit, estimate, undetermined, noise is not None))
    if not solution.converged:
        doubts.insert(0, "the solver did not converge; give start= nearer the answer")
        warnings.warn("fit_relation did not converge; give start= nearer the answer.", ConvergenceWarning, 2)
    return RelationFit(
        _columns=table.columns,
        _used=tuple(used),
        _form=form,
        _estimate=estimate,
        _undetermined=tuple(undetermined.tolist()),
        _scale=problem.scale,
        _distance=float(np.sqrt(np.mean(np.sum((fitted.X - fit.nearest.points) ** 2, axis=1)))),
        _counts=(points.summary.rows, len(rows), len(fitted.X)),
        notes=tuple(doubts),
    )


def _best_solution(problem: DistanceProblem, known: np.ndarray, robust: bool) -> ParameterFit:
    """Try each start on a part of the rows, and refine the best on all of them."""
    solver = solve_robustly if robust else solve
    starts = [] if np.isnan(known).any() else [known]
    if robust or not starts:
        starts += list(best_starts(problem.equation, problem.X, problem.deviations, known, robust))
    part = problem
    if len(problem.X) > _TRIAL_ROWS:
        part = problem.on_rows(np.random.default_rng(0).choice(len(problem.X), _TRIAL_ROWS, replace=False))
    best = min((solver(part, start) for start in starts), key=lambda trial: trial.loss, default=None)
    if best is not None and part is not problem:
        best = solver(problem, best.parameters)
    if best is None or not np.isfinite(best.loss):
        raise ValueError(
            "The equation has no finite value and slope on some rows at the starting values; give start= "
            "with values at which it has, or leave out the rows outside its domain."
        )
    return best


def _with_plain_signs(problem: DistanceProblem, parameters: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Where the equation ignores a parameter's sign, as of a radius, take that of its start, or else +."""
    rows, parameters = problem.X[:20], parameters.copy()
    for place in np.flatnonzero((parameters < 0) != (known < 0)):
        flipped = parameters.copy()
        flipped[place] *= -1
        # Off the zero set, so that the values compared are not rounding errors.
        values = [problem.equation.at(rows + problem.scale, each)[0] for each in (parameters, flipped)]
        if np.allclose(values[0], values[1], rtol=1e-13, atol=0):
            parameters = flipped
    return parameters


def _read_start(start: Any, names: Sequence[str]) -> np.ndarray:
    """One value per parameter, which is NaN where none was given."""
    if not (start is None or hasattr(start, "items")):
        raise TypeError(f"start must be a dict from parameters to numbers, not {start!r}.")
    values = np.full(len(names), np.nan)
    for key, value in () if start is None else start.items():
        if str(key) not in names:
            raise ValueError(
                f"start has a value for {str(key)!r}, but the parameters are {', '.join(names)}."
            )
        if not (hasattr(value, "__float__") and np.isfinite(float(value))):
            raise ValueError(f"The start of {str(key)!r} must be a finite number, not {value!r}.")
        values[names.index(str(key))] = float(value)
    return values


def _read_deviations(noise: Any, columns: Columns, used: list[int]) -> np.ndarray:
    """The noise of the equation's columns. It may be given for those alone, or for all columns."""
    if noise is None:
        return np.ones(len(used))
    for_all = hasattr(noise, "__len__") and len(noise) == len(columns.names)
    own = Columns(tuple(columns.names[column] for column in used))
    levels = read_noise(noise, columns if for_all else own, "column")
    assert levels is not None
    levels = levels[used] if for_all else levels
    if not levels.any():
        raise ValueError("noise is 0 in every column of the equation; give a level above 0, or leave it out.")
    return levels
