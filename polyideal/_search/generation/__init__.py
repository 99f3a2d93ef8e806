"""The search for a short expression by column generation: a term is made only when the search reaches it."""

from collections.abc import Iterable

from polyideal._algebra.expressions import Sum, form
from polyideal._search.generation.best_first import Search
from polyideal._search.generation.finalists import (
    fit_constants,
    same_function,
    with_unit_constants,
)
from polyideal._search.generation.problem import Forms, Problem, ScoredExpression

__all__ = [
    "ScoredExpression",
    "Forms",
    "Problem",
    "Search",
    "fit_constants",
    "same_function",
    "search",
    "with_unit_constants",
]


def search(
    problem: Problem, forms: Forms, *, steps: int = 40, starts: Iterable[Sum] = (), keep: int = 8
) -> list[ScoredExpression]:
    """The `keep` best expressions that about `steps` fits reach from the usual starts and from `starts`."""
    found = Search(problem, forms, starts)
    found.run(steps)
    fits = (with_unit_constants(problem, fit.expression) for fit in found.ranked()[:keep])
    distinct = {form(fit.expression): fit for fit in fits if fit}
    return sorted(distinct.values(), key=lambda fit: fit.score)
