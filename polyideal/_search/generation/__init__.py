"""The search for a short expression by column generation: a term is made only when the search reaches it."""

from polyideal._search.generation.best_first import Search
from polyideal._search.generation.finalists import fit_constants, same_function, with_unit_constants
from polyideal._search.generation.problem import Forms, Problem, ScoredExpression

__all__ = [
    "Forms",
    "Problem",
    "ScoredExpression",
    "Search",
    "fit_constants",
    "same_function",
    "with_unit_constants",
]
