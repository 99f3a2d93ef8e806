"""The properties that terms and coefficients decide alone, with no points and no rounding."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import Term, divides, from_word, parents, to_word
from polyideal._certificates.outcome import FAILED, PASSED, UNDECIDED, Outcome
from polyideal._oracles.base import BALL_SLACK
from polyideal._oracles.validation import Rules

Generator = Mapping[Term, Any]  # of floats or fractions


def check_closure(inside: Sequence[Term], variables: int) -> Outcome:
    members = set(inside)
    if (0,) * variables not in members:
        return Outcome(FAILED, None, "{} is not in O", ((0,) * variables,))
    for term in inside:
        for parent in parents(term):
            if parent not in members:
                return Outcome(FAILED, None, "{} is not in O, but its multiple {} is", (parent, term))
    return Outcome(PASSED, None, "O is closed under division")


def check_coverage(
    inside: Sequence[Term], leading: Sequence[Term], variables: int, max_degree: int | None
) -> Outcome:
    """Every monomial outside O is a multiple of one whose parents are all in O, so only those are tried."""
    members, leads = set(map(to_word, inside)), set(map(to_word, leading))
    stems = (word for word in members if max_degree is None or len(word) < max_degree)
    parents_inside = Counter(tuple(sorted((*word, j))) for word in stems for j in range(variables))
    corners = (word for word, count in parents_inside.items() if count == len(set(word)))
    for word in sorted(set(corners) - members - leads, key=lambda word: (len(word), word)):
        term = from_word(word, variables)
        if not any(divides(lead, term) for lead in leading):
            return Outcome(FAILED, None, "{} is neither in O nor a multiple of a leading term", (term,))
    reach = "" if max_degree is None else f" up to degree {max_degree}"
    return Outcome(PASSED, None, f"the leading terms cover all others{reach}")


def check_leading_terms(
    generators: Sequence[Generator],
    leading: Sequence[Term],
    inside: Sequence[Term],
    order: TermOrder,
    rules: Rules,
) -> Outcome:
    """The margin is the smallest leading coefficient at 2-norm 1, less the floor that the ball promises."""
    _, normalization, radius = rules
    members, repeats = set(inside), Counter(leading)
    closed = check_closure(inside, len(order._ranking)).status == PASSED
    keys = {term: order.key(term) for term in {*leading, *(term for g in generators for term in g)}}
    smallest = math.inf
    for lead, generator in zip(leading, generators, strict=True):
        largest = max(generator, key=keys.__getitem__, default=lead)
        if largest != lead or lead not in generator:
            return Outcome(FAILED, None, "{} is not the largest term of its generator", (lead,))
        if lead in members:
            return Outcome(FAILED, None, "the leading term {} is in O", (lead,))
        if strays := generator.keys() - members - {lead}:
            return Outcome(FAILED, None, "{} is outside O, but in the generator of {}", (min(strays), lead))
        if repeats[lead] > 1:
            return Outcome(FAILED, None, "{} leads more than one generator", (lead,))
        if not (closed and members.issuperset(parents(lead))):  # otherwise its divisors are all in O
            for other in leading:
                if other != lead and divides(other, lead):
                    return Outcome(FAILED, None, "{} is a multiple of the leading term {}", (lead, other))
        top = max(map(abs, generator.values()))
        length = math.hypot(*(float(value / top) for value in generator.values()))
        # The gradient-weighted norm depends on the points, so the check of vanishing divides by it instead.
        normal = generator[lead] == 1 if normalization == "monic" else abs(length * top - 1) <= BALL_SLACK
        if not normal and normalization != "gradient":
            wanted = "leading coefficient 1" if normalization == "monic" else "2-norm 1"
            return Outcome(FAILED, None, f"the generator of {{}} does not have {wanted}", (lead,), generator)
        smallest = min(smallest, float(abs(generator[lead]) / top) / length)
    if not generators:
        return Outcome(PASSED, None, "there are no generators")
    floor = 1 / math.hypot(1, radius)
    promise = f" (the ball promises {floor:.3g})" if floor else ""
    least = f"at 2-norm 1 the least coefficient is {smallest:.3g}{promise}"
    return Outcome(PASSED, smallest - floor, f"each leads its generator and divides no other; {least}")


def check_ball(
    generators: Sequence[Generator], leading: Sequence[Term], radius: float, exact: bool
) -> Outcome:
    if math.isinf(radius) or not generators:
        return Outcome(PASSED, None, "there is no ball" if generators else "there are no generators")
    # fsum rounds once, at the end, so the sign of each margin is exact.
    margins = [
        math.fsum([radius, *(-abs(value) for term, value in generator.items() if term != lead)])
        for lead, generator in zip(leading, generators, strict=True)
    ]
    margin = min(margins)
    if margin >= 0:
        return Outcome(PASSED, margin, f"the largest L1 norm is {radius - margin:.4g}, of radius {radius:g}")
    status, index = FAILED if exact or margin < -BALL_SLACK * radius else UNDECIDED, margins.index(margin)
    message = f"the generator of {{}} exceeds the radius {radius:g} by {-margin:.3g}"
    return Outcome(status, margin, message, (leading[index],), generators[index])
