"""The moves that shorten an expression, or exchange one of its parts for another."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, evaluate, reduced, sum_of
from polyideal._fitting.generation.editing import replaced, terms_at
from polyideal._fitting.generation.least_squares import Solution
from polyideal._fitting.generation.program import TermNode
from polyideal._fitting.generation.proposals import Neighbourhood, Proposal, simple_argument
from polyideal._terms.families import raised

_HALF = Fraction(1, 2)
_BRACKET_EXPONENTS: tuple[Number, ...] = (-3, -2, -3 * _HALF, -1, -_HALF, _HALF, 1, 3 * _HALF, 2, 3)


def weakest_terms(solution: Solution) -> list[tuple[float, TermNode]]:
    """The terms that could be dropped, each after Wald's estimate of the squares that this would add."""
    variances = solution.covariance.diagonal()
    terms = [
        (float(solution.constants[term.slot] ** 2 / variances[term.slot]), term)
        for term in solution.program.terms
        if term.slot is not None and len(term.parent.terms) > 1
    ]
    return sorted(terms, key=lambda pair: pair[0])


def without(solution: Solution, term: TermNode) -> Sum:
    return replaced(solution.expression, term.parent.path, term.place)


def shortened(around: Neighbourhood) -> Iterator[Sum]:
    """Without a weak term, without the first term of a bracket, or with a monomial in place of a factor."""
    for _, term in weakest_terms(around.solution)[:3]:
        yield without(around.solution, term)
    for term in around.solution.program.terms:
        if term.slot is None and len(term.parent.terms) > 2:
            yield without(around.solution, term)
        for position in _call_positions(term):
            yield _without_factor(around, term, position)


def other_exponents(around: Neighbourhood) -> Iterator[Sum]:
    """With the next larger, the next smaller and a fitted exponent on each bracket."""
    allowed: list[Number] = [e for e in _BRACKET_EXPONENTS if around.forms.fractional or isinstance(e, int)]
    for term in around.solution.program.terms:
        site = around.site_of(term)
        for position in _call_positions(term):
            call, exponent = site.term.powers[position]
            if not isinstance(call, Call) or call.function == "exp":
                continue
            others: list[Number] = [e for e in allowed if e < exponent][-1:] + [
                e for e in allowed if e > exponent
            ][:1]
            if around.forms.fractional and not isinstance(exponent, float):
                others.append(float(exponent))
            for other in others if not call.function else [e for e in others if isinstance(e, int)]:
                new = (_rescaled(call, float(exponent / other)), other)
                before, after = (
                    evaluate(sum_of(Product(1, (power,))), around.problem.X)
                    for power in ((call, exponent), new)
                )
                if np.isfinite(after).all():
                    size, powers = around.nearest_monomial(before / after, site.response)
                    kept = site.term.powers[:position] + site.term.powers[position + 1 :]
                    yield site.put(Product(site.term.coefficient * size, (*kept, *powers, new)))


def other_factors(around: Neighbourhood) -> Iterator[Proposal]:
    """With a member of another family in place of a factor, on the argument that the fit has found."""
    for term in around.solution.program.terms:
        for position in _call_positions(term):
            call = terms_at(around.expression, term.parent.path)[term.place].powers[position][0]
            arguments = [around.candidates.argument(powers) for powers in _arguments_in(call)]
            bare = _without_factor(around, term, position)
            if not arguments or not Solution(around.problem, bare, 0).squares < np.inf:
                continue
            other = Neighbourhood(around.candidates, bare, around.columns)
            place = (term.parent.path, term.place)
            site = other.site_of(
                next(t for t in other.solution.program.terms if (t.parent.path, t.place) == place)
            )
            for argument in arguments:
                if argument.usable:
                    yield from (move._replace(kind="exchange") for move in other.factors(site, argument))


def _arguments_in(call: int | Call) -> list:
    found = []
    for term in call.argument.terms if isinstance(call, Call) else ():
        found.append(simple_argument(term))
        for base, _ in term.powers:
            found += _arguments_in(base)
    if isinstance(call, Call) and not call.function and len(call.argument.terms) == 2:
        first, second = (term.powers for term in call.argument.terms)
        ratio: dict[int | Call, Number] = dict(second)
        for base, exponent in raised(first, -1):
            ratio[base] = reduced(ratio.get(base, 0) + exponent)
        if not any(isinstance(base, Call) for base in ratio):
            found = [simple_argument(Product(1, tuple(sorted(ratio.items()))))]
    return [powers for powers in dict.fromkeys(found) if powers][:2]


def _call_positions(term: TermNode) -> list[int]:
    return [position for position, (base, _) in enumerate(term.source.powers) if isinstance(base, Call)]


def _without_factor(around: Neighbourhood, term: TermNode, position: int) -> Sum:
    site = around.site_of(term)
    coefficient, powers = site.term
    factor = evaluate(sum_of(Product(1, (powers[position],))), around.problem.X)
    size, monomial = around.nearest_monomial(factor, site.response)
    return site.put(Product(coefficient * size, powers[:position] + powers[position + 1 :] + monomial))


def _rescaled(call: Call, ratio: float) -> Call:
    """(1 + c u)^p is near (1 + c u p / q)^q where c u is small, which makes that a good start."""
    first, *rest = call.argument.terms
    if call.function or ratio < 0 or ratio > 1 and any(c * first.coefficient < 0 for c, _ in rest):
        return call
    return Call("", Sum((first, *(Product(c * ratio, powers) for c, powers in rest))))
