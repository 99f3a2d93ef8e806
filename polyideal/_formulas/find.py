"""`find_formula`: choose the columns, search, compare the finalists, and say how far to trust the best."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import Sum, constants, evaluate, renumbered
from polyideal._algebra.printing import count_of
from polyideal._checks import check_integer
from polyideal._fitting.estimate import Estimate
from polyideal._formulas import doubts
from polyideal._formulas.choice import ChosenFormula, choose
from polyideal._formulas.columns import MAX_SEARCHED, choose_columns
from polyideal._formulas.exploration import MAX_STEPS, Exploration
from polyideal._formulas.full_fit import Data, FullFit
from polyideal._formulas.inputs import Inputs, read_inputs, require_rows
from polyideal._formulas.units import in_units
from polyideal._progress import Progress
from polyideal._results.formula import Formula
from polyideal._search.generation import Forms, Problem, error_factor
from polyideal._search.generation.customary_form import as_written
from polyideal._search.generation.normal_form import normal_form
from polyideal._terms.base_columns import read_functions


def find_formula(
    X: Any,
    y: Any,
    *,
    functions: Any = "auto",
    names: Iterable[object] | None = None,
    max_steps: int = MAX_STEPS,
    progress: bool | str = "auto",
) -> Formula:
    """Find a short formula for `y` in terms of the columns of `X`.

    Args:
        X: A table with one observation per row and at most 100 columns of numbers. Text columns, unrelated
            columns, missing cells and stray rows may stay in it.
        y: One value per row, or the name of a column of `X`.
        functions: "auto" for sin, cos, exp, log, tanh, abs and sqrt, or a list of some of these, as names or
            SymPy functions. Powers, quotients and roots are allowed even with an empty list.
        names: One for each column, in place of the table's own.
        max_steps: The search ends after about so many fits of constants, or sooner once it is done.
        progress: True, False, or "auto" for a bar if the search is long and someone is watching.

    >>> x = np.linspace(0.5, 8, 30)
    >>> find_formula(x, 3 * x / (2 + x), names=["x"]).rationalize().expression
    3*x/(x + 2)
    """
    forms = Forms(read_functions(functions), fractional=True, brackets=True, max_terms=10)
    budget = check_integer("max_steps", max_steps)
    with Progress(progress) as bar, np.errstate(all="ignore"):
        inputs = read_inputs(X, y, names)
        order = np.lexsort((*inputs.X.T, inputs.y))
        inputs = inputs._replace(X=inputs.X[order], y=inputs.y[order])
        searched, spare = choose_columns(inputs.X, inputs.y)
        choice = _search(inputs, searched, forms, budget, bar)
        if missed := _missed_columns(inputs, searched, spare, choice.full):
            wider = sorted(searched + missed)
            starts = [renumbered(choice.best.expression, [wider.index(column) for column in searched])]
            searched, choice = wider, _search(inputs, wider, forms, budget // 2, bar, starts)
        return _result(inputs, searched, choice)


def _rows(inputs: Inputs, columns: Iterable[int]) -> np.ndarray:
    return ~np.isnan(inputs.X[:, list(columns)]).any(axis=1)


def _search(
    inputs: Inputs,
    columns: list[int],
    forms: Forms,
    budget: int,
    progress: Progress,
    starts: Iterable[Sum] = (),
) -> ChosenFormula:
    if not columns:
        raise ValueError("No column varies over the rows that have a target, so none can explain it.")
    rows = _rows(inputs, columns)
    require_rows(int(rows.sum()), "the target and a column that varies")
    data = Data.scaled(inputs.X[:, columns][rows], inputs.y[rows])
    exploration = Exploration(data, forms, progress, starts)
    exploration.run(budget)
    return choose(data, forms, exploration.current, exploration.candidates(6))


def _missed_columns(inputs: Inputs, searched: list[int], spare: list[int], full: FullFit) -> list[int]:
    """Columns that were passed over, but on which the residuals depend, alone or in a pair."""
    if full.exact or not spare:
        return []
    values = inputs.X[:, spare][_rows(inputs, searched)]
    found = full.data.tests.related_columns(values, full.scaled, full.fitted / full.noise.deviations)
    return [spare[place] for place in found][: MAX_SEARCHED - len(searched)]


def _result(inputs: Inputs, searched: list[int], choice: ChosenFormula) -> Formula:
    data, noise, names = choice.full.data, choice.full.noise, inputs.columns.names
    rows = _rows(inputs, searched)
    X, y = inputs.X[:, searched][rows], inputs.y[rows]
    problem = Problem(X, y, choice.problem.weights / data.target_unit)

    def formula_of(found: Sum) -> Formula:
        expression = as_written(normal_form(in_units(found, data.units, data.target_unit), problem))
        values, full = np.array(constants(expression)), FullFit(data, found)
        estimate = Estimate(tuple(range(len(values))), values, error_factor(problem, expression))
        reasons = [
            *doubts.doubts_of_fit(full),
            *doubts.doubts_of_form(expression, estimate, X, full.exact),
        ]
        poles = list(doubts.poles(expression, X, [names[column] for column in searched]))
        errors = (y - evaluate(expression, X))[~noise.stray]
        return Formula(
            _columns=inputs.columns,
            _target=inputs.target,
            _target_place=inputs.target_place,
            _tree=renumbered(expression, searched),
            _error_factor=estimate.error_factor,
            _rows=len(y),
            rmse=float(np.hypot.reduce(errors) / np.sqrt(len(errors))),
            _noise=(0.0, 0.0)
            if full.exact
            else (full.noise.additive * data.target_unit, full.noise.relative),
            _explains=bool(full.explains),
            _doubts=(*reasons, *(() if full.exact else poles)),
            _notes=tuple(poles if full.exact else ()),
        )

    formula = formula_of(choice.best.expression)
    if not np.isfinite([formula.rmse, *formula._error_factor.ravel()]).all():
        raise ValueError(
            "The formula's constants are beyond the range of floats; give the columns other units."
        )
    alternatives = [formula_of(fit.expression) for fit in choice.alternatives]
    rivals = [
        f"The data hardly tell it from {format_expression(other._tree, names)}."
        for other, fit in zip(alternatives, choice.alternatives, strict=True)
        if fit is choice.rival
    ]
    notes = list(formula._notes)
    if strays := int(noise.stray.sum()):
        notes.append(f"Left out of the fit, as far beyond the noise: {count_of(strays, 'stray row')}.")
    if missing := len(inputs.y) - len(y):
        notes.append(f"Left out for missing cells: {count_of(missing, 'row')}.")
    not_chosen = "It is an alternative, and the data favour another formula."
    return replace(
        formula,
        _doubts=(*formula._doubts, *rivals),
        _notes=(*notes, *inputs.notes),
        _alternatives=tuple(
            replace(other, _doubts=(*other._doubts, not_chosen))
            for other in alternatives
            if np.isfinite([other.rmse, *other._error_factor.ravel()]).all()
        ),
    )
