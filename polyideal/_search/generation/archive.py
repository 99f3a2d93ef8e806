"""The best fit of each form that a search has tried, and the choice of the next one to expand."""

import numpy as np

from polyideal._algebra.expressions import Number, Sum, form
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.problem import Forms, Problem, ScoredExpression

_NEAR_UNIT = 0.03  # an inner constant this near to 1 is priced as the 1 that it will probably become
_FEW_ROWS = 60  # on which a constant lands near 1 by chance too often for that
_DOMINATED = 12.0  # the penalty per logarithm of the factor by which a fit is worse than one no longer
_PADDED = 2.0  # the penalty per unit of cost by which a fit is longer than one as close
_AS_CLOSE = 0.04  # in the logarithm of the squares


def scored(solution: ConstantsFit, priced_as: Sum | None = None) -> ScoredExpression:
    problem = solution.problem
    # With few rows to spare, a constant removes more than its share of the residual by chance.
    inflation = problem.count / max(problem.count - len(solution.constants), 1)
    cost = problem.prior.of(priced_as or solution.expression) * inflation
    return ScoredExpression(
        solution.expression, solution.squares, cost, float(problem.score(solution.squares, cost))
    )


def _with_units(solution: ConstantsFit) -> Sum:
    values = solution.constants
    inner = (
        term.slot
        for term in solution.program.terms
        if term.slot is not None and term.parent.path and not term.columns
    )
    units: dict[int, Number] = {
        slot: int(np.sign(values[slot])) for slot in inner if abs(abs(values[slot]) - 1) < _NEAR_UNIT
    }
    return solution.program.expression(values, units) if units else solution.expression


class Archive:
    def __init__(self, problem: Problem, forms: Forms) -> None:
        self.problem, self.forms = problem, forms
        self.fits: dict[Sum, ScoredExpression] = {}
        self.expanded: set[Sum] = set()  # the forms whose moves have been tried

    @property
    def best(self) -> ScoredExpression:
        return min(self.fits.values(), key=lambda fit: fit.score)

    def ranked(self, count: int | None = None) -> list[ScoredExpression]:
        """All fits, the best first. With `count`, as if there were at most that many rows."""
        return sorted(self.fits.values(), key=lambda fit: self.problem.score(fit.squares, fit.cost, count))

    def keep(self, solution: ConstantsFit) -> None:
        """Keep a solution if its form is allowed, and it is the best of that form."""
        key = form(solution.expression)
        known = self.fits.get(key)
        if (known is None or solution.squares < known.squares) and self._allows(solution):
            self.fits[key] = scored(
                solution, _with_units(solution) if self.problem.count > _FEW_ROWS else None
            )
            if known is not None and solution.squares < known.squares / 2:
                self.expanded.discard(key)

    def _allows(self, solution: ConstantsFit) -> bool:
        is_short = len(solution.expression.terms) <= self.forms.max_terms
        return is_short and len(solution.constants) <= max(self.problem.count - 2, 1) and solution.is_defined

    def most_promising(self, count: int | None) -> Sum | None:
        """The best unexpanded one, as if on `count` rows, with a penalty for lying behind the front."""
        keys = sorted(self.fits, key=lambda key: self.fits[key].cost)
        waiting = [place for place, key in enumerate(keys) if key not in self.expanded]
        if not waiting:
            return None
        squares, costs = np.transpose([(self.fits[key].squares, self.fits[key].cost) for key in keys])
        errors = np.log(np.maximum(squares, self.problem.floor))
        front = np.minimum.accumulate(errors)
        shortest = costs[np.searchsorted(-front, -(errors + _AS_CLOSE))]
        penalties = _DOMINATED * (errors - front) + _PADDED * (costs - shortest) * (
            errors - front < _AS_CLOSE
        )
        scores = self.problem.score(squares, costs + penalties, count)
        return self.fits[keys[waiting[int(np.argmin(scores[waiting]))]]].expression
