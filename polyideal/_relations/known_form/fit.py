"""The entry point: read the table and the equation, find the optima, and hand the best to the judge."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.sympy_equations import read_equation
from polyideal._checks import ConvergenceWarning, check_choice
from polyideal._data.groups import Groups, read_groups
from polyideal._data.noise import GivenNoise, read_errors
from polyideal._data.table import Table, read_table
from polyideal._fitting.arguments import read_bounds, read_shared, read_start
from polyideal._fitting.nonlinear import Solution, count_values
from polyideal._relations.known_form.assessment import Assessment
from polyideal._relations.known_form.noise import first_deviations, needs_reweighting, reweighted
from polyideal._relations.known_form.problem import Measurements
from polyideal._relations.known_form.starts import optima, solve_robustly
from polyideal._results.relation_fit import RelationFit
from polyideal._terms.parametric import ParametricEquation

MAX_PARAMETERS = 30
MAX_ROWS = 1_000_000  # of a longer table, a seeded sample is fitted
_REWEIGHTINGS = 4


def fit_relation(
    X: Any,
    equation: Any,
    *,
    start: Mapping[Any, float] | None = None,
    noise: Any = None,
    robust: bool = False,
    names: Iterable[object] | None = None,
    bounds: Mapping[Any, tuple[float | None, float | None]] | None = None,
    by: Any = None,
    shared: Iterable[Any] = (),
) -> RelationFit:
    """Fit the parameters of an equation of known form. No starting values are needed.

    `sympy.Eq(column, ...)` puts the errors in that column, and is fitted by least squares. Any other equation
    has errors in all its columns, and is fitted by orthogonal distance.

    Args:
        X: A table, as for `find_relations`. Rows that lack a cell of the equation are left out.
        equation: A SymPy equation, or an expression that should be zero. A symbol with a column's name
            stands for that column, and every other symbol is a parameter.
        start: Starting values of some or all parameters, by name or symbol. The others are searched for.
        noise: The standard deviations of the errors: a dict for some columns, or a list for all. An entry is
            a number, a share such as "2%", an array with an error for each row, or the name of a column of
            those. A column with 0 is exact. A lone entry is for the columns that have the errors.
        robust: Set stray rows aside, up to about 30% of them.
        names: One per column. The default is a frame's labels, or x1, x2, ...
        bounds: For some parameters, a lower and an upper bound, of which one may be None.
        by: The name of a column of labels, or a label for each row. Each group gets its own parameters.
        shared: The parameters that have one value in all groups.

    >>> from sympy.abc import a, b, r, x, y
    >>> points = [(4, 2), (1, 5), (-2, 2), (1, -1)]
    >>> fit = fit_relation(points, (x - a) ** 2 + (y - b) ** 2 - r**2, names=["x", "y"])
    >>> {name: round(value, 9) for name, value in fit.parameters.items()}
    {'a': 1.0, 'b': 2.0, 'r': 3.0}
    """
    check_choice("robust", robust, (True, False))
    table = read_table(X, names)
    left, right, used, parameters, signs = read_equation(equation, table.columns.names, table.left_out)
    if len(parameters) > MAX_PARAMETERS:
        raise ValueError(
            f"The equation has {len(parameters)} parameters, over the limit of {MAX_PARAMETERS}."
        )
    written = ParametricEquation(left, right, len(used), len(parameters))
    limits = read_bounds(bounds, parameters, signs)
    known, is_shared = read_start(start, parameters, limits), read_shared(shared, parameters, by is not None)
    given = _read_noise(noise, table, used, written)
    data, rows, groups = _measurements(table, used, written, limits, given, read_groups(by, table))
    given, count = given.take(rows), is_shared.sum() + len(groups.labels) * np.sum(~is_shared)
    if len(rows) < count:
        raise ValueError(
            f"{count_of(len(rows), 'complete row')} cannot determine {count_of(count, 'parameter')}."
        )

    for row in rows[~np.isfinite(data.target)][:1]:
        raise ValueError(f"The target's side has no value in row {row} (counted from 0); leave that row out.")
    found = optima(data, known, is_shared, robust)
    if not found:
        raise ValueError(
            "The equation has no finite value and slope on some rows at the starting values; give start= "
            "with values at which it has, or leave out the rows outside its domain."
        )
    if not np.isnan(known).all():  # the start decides, and a search says if it misses a better optimum
        found += optima(data, np.full(len(known), np.nan), is_shared, robust)
    data, kept, solution = _refined(data, given, found[0].values, is_shared, robust)
    if not np.isfinite(solution.loss):
        raise ValueError(
            "The equation has no finite value on some rows; leave out the rows outside its domain."
        )
    if not solution.converged:
        warnings.warn("fit_relation did not converge; give start= nearer the answer.", ConvergenceWarning, 2)

    fit = Assessment(
        data.on_rows(kept), given.take(kept), solution, is_shared, tuple(parameters), groups.labels
    )
    return RelationFit(
        doubts=fit.doubts(found, table, used, rows[kept], groups.column),
        chi_square=fit.chi_square,
        _columns=table.columns,
        _used=tuple(used),
        _written=written,
        _constants=fit.constants,
        _by=groups.column,
        _scale=data.scale,
        _ranges=np.array([fit.data.X.min(axis=0), fit.data.X.max(axis=0)]),
        _noise=fit.target_noise,
        _error_column=given.error_columns[0] if data.is_vertical and given.error_columns else None,
        _standing=fit.standing(data),
        _counts=(table.points.summary.rows, len(rows), len(fit.data.X)),
        _summary=(*fit.summary(table.columns.select(used).names), *table.remarks),
    )


def _read_noise(noise: Any, table: Table, used: list[int], equation: ParametricEquation) -> GivenNoise:
    """The noise of the equation's columns. It may be given for those alone, or for all columns."""
    target, own = equation.explicit.target if equation.explicit else None, table.columns.select(used)
    count = len(noise) if isinstance(noise, list | tuple) or np.ndim(noise) else None
    if hasattr(noise, "keys") or count == len(table.columns.names):
        given = read_errors(noise, table.columns, table, target=None if target is None else used[target])
        return replace(given, errors=tuple(given.errors[column] for column in used))
    if count is None and target is not None:  # a lone entry belongs to the column that has the errors
        noise = {own.names[target]: noise}
    return read_errors(noise, own, table, target=target)


def _measurements(
    table: Table,
    used: list[int],
    equation: ParametricEquation,
    bounds: np.ndarray,
    given: GivenNoise,
    groups: Groups,
) -> tuple[Measurements, np.ndarray, Groups]:
    """The complete rows sorted by group, their numbers in the table, and the groups that have any."""
    rows = table.points.sample_rows(MAX_ROWS)
    X = table.points.select(used).take(rows)
    order = np.flatnonzero(~np.isnan(X).any(axis=1) & (groups.codes[rows] >= 0))
    if not len(order):
        raise ValueError(
            "No row has all the columns of the equation, so 0 complete rows cannot determine it."
        )
    order = order[np.argsort(groups.codes[rows[order]], kind="stable")]
    rows, X, present = rows[order], X[order], np.bincount(groups.codes[rows[order]]) > 0
    groups = groups._replace(
        codes=(present.cumsum() - 1)[groups.codes[rows]],
        labels=tuple(groups.labels[code] for code in np.flatnonzero(present)),
    )
    scale = Scaling.robust(X).scale
    deviations = first_deviations(equation, X, scale, given.take(rows))
    for row in rows[~deviations.any(axis=1)][:1]:
        where = f" in row {row} (counted from 0)" if deviations.any() else ""
        raise ValueError(
            f"noise is 0 in every column of the equation{where}; give a level above 0, or leave it out."
        )
    solved, noisy = equation.solved, np.flatnonzero(deviations.any(axis=0)).tolist()
    is_vertical = bool(solved and noisy == [solved.target])
    is_uniform = bool(solved and given.errors[solved.target] is None)
    return (
        Measurements(equation, X, groups.codes, deviations, scale, bounds, is_vertical, is_uniform),
        rows,
        groups,
    )


def _refined(
    data: Measurements, given: GivenNoise, values: np.ndarray, shared: np.ndarray, robust: bool
) -> tuple[Measurements, Any, Solution]:
    """The measurements with their final deviations, the rows that are kept, and the solution on those."""
    kept: Any = slice(None)
    for turn in range(_REWEIGHTINGS if needs_reweighting(data, given) else 1):
        if turn:
            data = reweighted(data, given, values, kept, len(data.X[kept]) - count_values(values, shared))
        solution, kept = (
            solve_robustly(data, values, shared) if robust else (data.solve(values, shared), kept)
        )
        values = solution.values
    return data, kept, data.on_rows(kept).solve(values, shared) if robust else solution
