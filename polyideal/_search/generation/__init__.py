"""The search for a short expression by column generation: a term is made only when the search reaches it.

- `best_first` keeps the best fit of each form, and expands the most promising one.
- `proposals` holds the changes to one expression, which draw their new parts from the `lattice`.
- `substitutes` fits short parts to the values of long ones.
- `least_squares` fits the constants of a `program`, and `rounding` makes those exact that can be.
- `normal_form` writes each expression in one way, and `customary_form` as a person would.
"""

from polyideal._search.generation.best_first import Search
from polyideal._search.generation.least_squares import fit_constants, same_function
from polyideal._search.generation.problem import Forms, Problem, ScoredExpression
from polyideal._search.generation.rounding import with_unit_constants

__all__ = [
    "Forms",
    "Problem",
    "ScoredExpression",
    "Search",
    "fit_constants",
    "same_function",
    "with_unit_constants",
]
