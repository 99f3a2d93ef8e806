"""`find_formula`: choose the columns, search, compare the finalists, and say how far to trust the best."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from polyideal._algebra.expressions import Sum, pieces_of, renumbered
from polyideal._checks import check_integer
from polyideal._evidence.conventions import RIVAL_MARGIN
from polyideal._evidence.usual_forms import usual_form
from polyideal._formulas.breaks import with_jump
from polyideal._formulas.candidates import Candidate, Data, best_of
from polyideal._formulas.choice import ALTERNATIVES, FINALISTS, Choice, choose, finalists
from polyideal._formulas.columns import choose_columns, missed_columns, quantities, unmasked_labels
from polyideal._formulas.exploration import MAX_STEPS, Exploration
from polyideal._formulas.groups import grouped_finalists
from polyideal._formulas.inputs import MIN_ROWS, Inputs, read_inputs, require_rows
from polyideal._formulas.statement import statement
from polyideal._progress import Progress
from polyideal._results.formula import Formula
from polyideal._search.generation import Forms, Search
from polyideal._search.generation.best_first import MAX_COLUMNS
from polyideal._terms.base_columns import read_functions


def find_formula(
    X: Any,
    y: Any,
    *,
    functions: Any = "auto",
    names: Iterable[object] | None = None,
    max_steps: int = MAX_STEPS,
    progress: bool | str = "auto",
    noise: Any = None,
    by: Any = None,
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
        noise: The standard deviation of the target's errors: a number, a share such as "2%", an array with an
            error for each row, or the name of a column of those. A dict may give those of columns too.
        by: The name of a column of labels, or a label for each row. All groups get one form, and the data
            decide which of its constants they share.

    >>> x = np.linspace(0.5, 8, 30)
    >>> find_formula(x, 3 * x / (2 + x), names=["x"]).rationalize().expression
    3*x/(x + 2)
    """
    forms = Forms(read_functions(functions))
    budget = check_integer("max_steps", max_steps)
    with Progress(progress) as bar, np.errstate(all="ignore"):
        inputs = quantities(read_inputs(X, y, names, noise, by))
        searched, choice = _search(inputs, forms, budget, bar)
        if by is None and (labels := unmasked_labels(choice.best)):
            inputs = inputs.with_labels([searched[place] for place in labels])
            searched, choice = _search(inputs, forms, budget, bar)
        return statement(inputs, searched, choice)


def _search(inputs: Inputs, forms: Forms, budget: int, bar: Progress) -> tuple[list[int], Choice]:
    """On the columns that seem to matter, and once more if the residuals show that others do."""
    searched, spare = choose_columns(inputs.X, inputs.y)
    if not searched:
        raise ValueError("No column varies over the rows that have a target, so none can explain it.")
    rows = inputs.complete(searched)
    require_rows(len(rows.y), "the target and a column that varies")
    choice = _choice(Data.of(rows, searched), forms, budget, bar)
    if not spare or choice.best.judgement.is_exact:
        return searched, choice
    missed = [spare[place] for place in missed_columns(choice.best, rows.X[:, spare])]
    wider, best = sorted([*searched, *missed][:MAX_COLUMNS]), choice.best.expression
    if wider == searched:
        return searched, choice
    starts = [] if pieces_of(best) else [renumbered(best, [wider.index(column) for column in searched])]
    return wider, _choice(Data.of(rows, wider), forms, budget // 2, bar, starts)


def _choice(data: Data, forms: Forms, budget: int, bar: Progress, starts: Iterable[Sum] = ()) -> Choice:
    def explored(rows: Data, steps: int) -> tuple[list[Candidate], Search]:
        exploration = Exploration(rows, forms, bar, starts)
        exploration.run(steps)
        return finalists(exploration.current, forms, exploration.proposals(ALTERNATIVES)), exploration.search

    if data.groups.any():  # the pooled rows and the two largest groups each propose forms
        sizes, proposals = np.bincount(data.groups), []
        largest = [group for group in np.argsort(-sizes, kind="stable") if sizes[group] >= MIN_ROWS]
        sources = [data, *map(data.of_group, largest[:2])]
        for candidates, search in (explored(rows, budget // len(sources)) for rows in sources):
            usual = [fit.expression for fit in search.ranked() if usual_form(fit.expression)]
            proposals += [*usual[: 2 * FINALISTS], *(each.expression for each in candidates)]
        return choose(
            grouped_finalists(data, proposals), *grouped_finalists(data, [data.constant.expression])
        )
    candidates = explored(data, budget)[0]
    best = best_of(data.constant, *candidates)
    jump = None if best.judgement.is_exact else with_jump(best, forms)
    # A jump has a bend as a special case, and would be its rival unless it were left out.
    if jump and jump.judgement.score < best.judgement.score - RIVAL_MARGIN:
        candidates.append(jump)
    return choose(candidates, data.constant)
