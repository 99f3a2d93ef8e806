"""The final comparison: every candidate is refitted against the target itself, on all the rows."""

from itertools import islice
from typing import NamedTuple

from polyideal._algebra.expressions import Sum, form
from polyideal._fitting.thresholds import thresholds
from polyideal._formulas.full_fit import Data, FullFit
from polyideal._search.generation import (
    Forms,
    Problem,
    ScoredExpression,
    Search,
    same_function,
    with_unit_constants,
)

_POLISHED = 2  # candidates whose exponents are rounded again on all the rows
_FINALISTS = 14
_SPARED = 0.7  # of its cost; less than all, so that a form with one constant for both is preferred
_RIVALS, _ALTERNATIVES = 3, 6


class ChosenFormula(NamedTuple):
    full: FullFit
    problem: Problem
    best: ScoredExpression
    rival: ScoredExpression | None  # a different formula that is nearly as likely
    alternatives: list[ScoredExpression]


def choose(data: Data, forms: Forms, current: FullFit, candidates: list[Sum]) -> ChosenFormula:
    problem = data.problem(current.noise)
    search = Search(problem, forms, fresh=False)
    search.add(candidates, relax=False, iterations=6)
    search.add([fit.expression for fit in search.ranked()[:_POLISHED]], relax=not current.exact)
    closest = FullFit(data, search.best.expression)
    count = None if current.explains or closest.explains else thresholds.formulas.approximation_rows

    def rank(fit: ScoredExpression) -> float:
        # As an inner constant of 1 costs nothing, an outer one that repeats another costs little.
        spared = _SPARED * search.costs.constant * data.repeated_constants(fit.expression)[0]
        return float(problem.score(fit.squares, fit.cost - spared, count))

    ranked = sorted(search.fits.values(), key=rank)
    near = [fit for fit in ranked[:_FINALISTS] if rank(fit) < rank(ranked[0]) + 3 * search.costs.constant]
    simpler = (with_unit_constants(problem, fit.expression) or fit for fit in near)
    fits = sorted({form(fit.expression): fit for fit in [*ranked[len(near) :], *simpler]}.values(), key=rank)
    best = fits[0]
    close = (fit for fit in fits[1:] if rank(fit) < rank(best) + thresholds.formulas.rival_margin)
    different = (fit for fit in close if not same_function(problem, best.expression, fit.expression))
    rivals = list(islice(different, _RIVALS))
    others = rivals + [fit for fit in _front(fits) if fit is not best]
    alternatives = sorted(
        dict.fromkeys(others), key=lambda fit: (fit.cost > best.cost and fit not in rivals, rank(fit))
    )[:_ALTERNATIVES]
    return ChosenFormula(
        FullFit(data, best.expression), problem, best, next(iter(rivals), None), alternatives
    )


def _front(fits: list[ScoredExpression]) -> list[ScoredExpression]:
    """The fits that are clearly closer than every shorter one."""
    front: list[ScoredExpression] = []
    for fit in sorted(fits, key=lambda fit: (fit.cost, fit.squares)):
        if not front or fit.squares < thresholds.formulas.front_gain * front[-1].squares:
            front.append(fit)
    return front
