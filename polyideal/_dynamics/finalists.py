"""The few expressions for one right-hand side that are worth fitting to the whole data."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    constants,
    form,
    polynomial_degree,
    renumbered,
    variables,
)
from polyideal._dynamics.starts import MOST_TERMS, plain_sums, powers_beside_lines, sums_with_a_family
from polyideal._evidence.conventions import MISFIT_ROWS
from polyideal._search.equations import FEW_VARIABLES
from polyideal._search.generation import Forms, Problem, ScoredExpression, Search, with_unit_constants

_STEPS = 150  # of the search of formulas
_FINALISTS = 6  # each is fitted to the whole data, which costs as much as some tens of steps


def finalists(
    problem: Problem,
    functions: tuple[str, ...],
    known: Sequence[Sum],
    price: Callable[[Sum], float],
    thorough: bool,
) -> list[Sum]:
    """The best expressions for the problem. The first of `known` is the current one.

    They are the best of the starts. Only if `thorough` does the search of formulas go on from those.
    """

    def score(fit: ScoredExpression, rows: float | None = None) -> float:
        return problem.score(fit.squares, price(renumbered(fit.expression, columns)), rows)

    with np.errstate(all="ignore"):
        plain = plain_sums(problem, functions, known, thorough)
        columns = list(range(problem.X.shape[1]))
        if len(columns) > FEW_VARIABLES:
            columns = sorted({column for best in plain[:2] for column in variables(best)}) or [0]
        places = {column: place for place, column in enumerate(columns)}
        plain, known = (
            [renumbered(each, places) for each in some if each.terms and places.keys() >= {*variables(each)}]
            for some in (plain, known)
        )
        variance = problem.floor / problem.count
        problem = Problem(problem.X[:, columns], problem.target, problem.weights, problem.transform, variance)
        forms = Forms(functions, max_terms=MOST_TERMS)
        search = Search(problem, forms, fresh=thorough)
        search.add([*known, *plain], relax=False)
        if len(columns) <= FEW_VARIABLES:
            search.add(sums_with_a_family(problem, functions, plain, thorough), relax=False)
        if thorough:
            # The best start with each small number of constants has its exponents varied too.
            worst_first = sorted(search.ranked(), key=score, reverse=True)
            best = {len(constants(fit.expression)): fit.expression for fit in worst_first}
            search.add([*known[:1], *(best[length] for length in sorted(best)[: _FINALISTS + 1])])
            search.add(powers_beside_lines(problem))
            search.run(_STEPS)
        leading = sorted(search.ranked(), key=score)[: 2 * _FINALISTS]
        rounded = (with_unit_constants(problem, fit.expression) for fit in leading)
        fits = sorted(filter(None, rounded), key=score)
    distinct = {form(each): each for each in (_opened(fit.expression) for fit in fits)}
    # A misfit counts as few rows, so there the judge may prefer a cheaper expression that leaves more.
    cheaper = sorted(search.ranked(), key=partial(score, rows=MISFIT_ROWS))[: _FINALISTS // 2 * thorough]
    chosen = [*islice(distinct.values(), _FINALISTS), *(_opened(fit.expression) for fit in cheaper)]
    return [renumbered(each, columns) for each in chosen]


def _opened(expression: Sum) -> Sum:
    """With a fitted coefficient for each effect, since each carries the unit of time."""
    terms = []
    for size, powers in expression.terms:
        match powers:
            case (*rest, (Call("", inside), 1)) if not rest or polynomial_degree(inside) is not None:
                terms += [Product(float(size * each), (*rest, *own)) for each, own in inside.terms]
            case _:
                terms.append(Product(float(size), powers))
    return Sum(tuple(terms))
