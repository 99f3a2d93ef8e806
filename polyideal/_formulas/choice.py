"""The final comparison: every proposal is refitted on all the rows, and judged under its own errors."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Product, Sum, form, pieces_of, sum_of, variables
from polyideal._evidence.conventions import MIN_SAVING
from polyideal._evidence.formulas import standings
from polyideal._evidence.usual_forms import usual_form
from polyideal._formulas.candidates import Candidate
from polyideal._search.generation import Forms, Search, same_function, with_unit_constants
from polyideal._search.generation.least_squares import SHORT_FIT

FINALISTS = 8  # by the search's own score; those that trade length for error are judged too
_FRONT_GAIN = 0.9  # such a one must leave at most this share of the squares of each shorter one
_SAME = 0.02  # of a deviation; formulas whose values differ by less are one, written in two ways
ALTERNATIVES = 6


class Choice(NamedTuple):
    best: Candidate
    constant: Candidate
    rivals: list[Candidate]  # different formulas that are nearly as good, or better
    alternatives: list[Candidate]  # the rivals; then usual forms and others that fit well; shorter; longer


def finalists(current: Candidate, forms: Forms, proposals: list[Sum]) -> list[Candidate]:
    """The best two have their exponents rounded again, now on all the rows."""
    search = Search(current.problem(current.search_weights), forms, fresh=False)
    search.add(proposals, relax=False, iterations=SHORT_FIT + 2)
    search.add([fit.expression for fit in search.ranked()[:2]], relax=not current.judgement.is_exact)
    fits, least = search.ranked(), np.inf
    # Most runners-up are the best with an idle part added, and would crowd out the different formulas.
    different = (fit for fit in fits if not same_function(search.problem, fits[0].expression, fit.expression))
    leading = dict.fromkeys([*fits[: FINALISTS // 2], *islice(different, FINALISTS // 2), *search.closest()])
    chosen = [with_unit_constants(search.problem, fit.expression) or fit for fit in leading]
    others = [fit for fit in fits if fit not in leading]
    for fit in sorted(chosen + others, key=lambda fit: (fit.cost, fit.squares)):
        if fit.squares < _FRONT_GAIN * least:
            chosen.append(fit)
            least = fit.squares
    return list(map(current.rival, {form(fit.expression): fit.expression for fit in chosen}.values()))


def choose(candidates: list[Candidate], constant: Candidate) -> Choice:
    """The best candidate, or the constant if the evidence supports nothing more."""
    candidates = [each for each in candidates if variables(each.expression)] or [constant]
    place, margins = standings([each.judgement for each in candidates])
    best = candidates[place] if candidates[place].judgement.is_supported(constant.judgement) else constant
    problem, lags = best.problem(best.errors.weights), dict(zip(candidates, margins, strict=True))
    others = [each for each in sorted(lags, key=lags.__getitem__) if each is not best]

    def is_different(other: Candidate) -> bool:
        """Neither a special case of the best nor a wider form is, unless that does better."""
        first, second = best.expression, other.expression
        if lags[other] < 0 and len(second.terms) > len(first.terms) or pieces_of(first) or pieces_of(second):
            return True
        freed = sum_of(*(Product(float(size), powers) for size, powers in second.terms))
        return not (same_function(problem, first, freed) or same_function(problem, second, first))

    def interest(other: Candidate) -> tuple[bool, ...]:
        is_usual = other in others[:ALTERNATIVES] and usual_form(other.expression)
        is_longer = other.judgement.price > best.judgement.price
        return other not in rivals, not is_usual, other not in near, is_longer

    near = list(islice((each for each in others if lags[each] < MIN_SAVING and is_different(each)), 2))
    rivals = [each for each in near if lags[each] < best.judgement.rival_margin]
    shown = [best]
    for other in sorted([*others, constant], key=interest):
        if all(np.any(np.abs(other.fitted - each.fitted) > _SAME * best.errors.deviations) for each in shown):
            shown.append(other)
    return Choice(best, constant, rivals, shown[1 : 1 + ALTERNATIVES])
