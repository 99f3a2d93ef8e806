"""The final comparison: every proposal is refitted on all the rows, and judged under its own errors."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Sum, form, variables
from polyideal._evidence.formulas import standings
from polyideal._evidence.usual_forms import usual_form
from polyideal._formulas.breaks import Jump
from polyideal._formulas.candidates import Candidate
from polyideal._search.generation import Forms, ScoredExpression, Search, same_function, with_unit_constants

_POLISHED = 2  # proposals whose exponents are rounded again on all the rows
_FINALISTS = 8  # by the search's own score; those that trade length for error are judged too
_FRONT_GAIN = 0.9  # such a one must leave at most this share of the squares of each shorter one
_SAME = 0.02  # of a deviation; formulas whose values differ by less are one, written in two ways
_RIVALS, _ALTERNATIVES = 2, 6


class Choice(NamedTuple):
    best: Candidate
    rivals: list[Candidate]  # different formulas that are nearly as good, or better
    alternatives: list[Candidate]  # the rivals, then the best usual forms, shorter formulas and longer ones


def finalists(current: Candidate, forms: Forms, proposals: list[Sum]) -> list[Candidate]:
    problem = current.problem(current.search_weights)
    search = Search(problem, forms, fresh=False)
    search.add(proposals, relax=False, iterations=6)
    search.add([fit.expression for fit in search.ranked()[:_POLISHED]], relax=not current.judgement.is_exact)
    best = (with_unit_constants(problem, fit.expression) or fit for fit in search.ranked()[:_FINALISTS])
    fits = [*best, *search.ranked()[_FINALISTS:]]
    chosen = {form(fit.expression): fit.expression for fit in [*fits[:_FINALISTS], *_front(fits)]}
    return [current.rival(expression) for expression in chosen.values()]


def choose(candidates: list[Candidate], constant: Candidate) -> Choice:
    """The best candidate, or the constant if the evidence supports nothing more."""
    candidates = [each for each in candidates if variables(each.expression)] or [constant]
    place, lags = standings([each.judgement for each in candidates])
    best = candidates[place] if candidates[place].judgement.is_supported(constant.judgement) else constant
    problem = best.problem(best.errors.weights)

    def is_rival(other: Candidate) -> bool:
        """Neither a special case of the best nor a wider form is one, unless that does better."""
        if lags[candidates.index(other)] < 0 and len(other.expression.terms) > len(best.expression.terms):
            return True
        pair = best.expression, other.expression
        is_jump = isinstance(best, Jump) or isinstance(other, Jump)
        return is_jump or not (same_function(problem, *pair) or same_function(problem, *pair[::-1]))

    others = [candidates[i] for i in np.argsort(lags, kind="stable") if candidates[i] is not best]
    margin = best.judgement.rival_margin
    rivals = (other for other in others if lags[candidates.index(other)] < margin and is_rival(other))
    close = list(islice(rivals, _RIVALS))

    others += [constant] * (constant not in (best, *others))

    def interest(other: Candidate) -> tuple[bool, ...]:
        is_near = other in others[:_ALTERNATIVES] and usual_form(other.expression)
        return other not in close, not is_near, other.judgement.price > best.judgement.price

    shown = [best]
    for other in sorted(others, key=interest):
        if all(np.any(np.abs(other.fitted - each.fitted) > _SAME * best.errors.deviations) for each in shown):
            shown.append(other)
    return Choice(best, close, shown[1 : 1 + _ALTERNATIVES])


def _front(fits: list[ScoredExpression]) -> list[ScoredExpression]:
    """The fits that are clearly closer than every shorter one."""
    front: list[ScoredExpression] = []
    for fit in sorted(fits, key=lambda fit: (fit.cost, fit.squares)):
        if not front or fit.squares < _FRONT_GAIN * front[-1].squares:
            front.append(fit)
    return front
