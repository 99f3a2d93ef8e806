"""The final comparison: every contender is refitted against the target itself, on all the rows."""

from itertools import islice
from typing import NamedTuple

from polyideal._algebra.expressions import Sum, form
from polyideal._fitting.generation import Fit, Forms, Problem, Search, same_function, with_unit_constants
from polyideal._fitting.thresholds import thresholds
from polyideal._formulas.leader import Data, Leader

_POLISHED = 2  # contenders whose exponents are rounded again on all the rows
_FINALISTS = 14
_RIVALS, _ALTERNATIVES = 3, 6


class Choice(NamedTuple):
    leader: Leader
    problem: Problem
    best: Fit
    rival: Fit | None  # a different formula that is nearly as likely
    alternatives: list[Fit]


def choose(data: Data, forms: Forms, leader: Leader, contenders: list[Sum]) -> Choice:
    problem = data.problem(leader.noise)
    search = Search(problem, forms, fresh=False)
    search.add(contenders, relax=False, iterations=6)
    search.add([fit.expression for fit in search.ranked()[:_POLISHED]], relax=not leader.exact)
    closest = Leader(data, search.best.expression)
    count = None if leader.explains or closest.explains else thresholds.formulas.approximation_rows

    def rank(fit: Fit) -> float:
        return float(problem.score(fit.squares, fit.cost, count))

    ranked = search.ranked(count)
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
    return Choice(Leader(data, best.expression), problem, best, next(iter(rivals), None), alternatives)


def _front(fits: list[Fit]) -> list[Fit]:
    """The fits that are clearly closer than every shorter one."""
    front: list[Fit] = []
    for fit in sorted(fits, key=lambda fit: (fit.cost, fit.squares)):
        if not front or fit.squares < thresholds.formulas.front_gain * front[-1].squares:
            front.append(fit)
    return front
