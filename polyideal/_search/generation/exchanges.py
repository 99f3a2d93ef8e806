"""The moves that shorten an expression, or exchange one of its parts for another."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, constants, form, sum_of
from polyideal._evidence.elimination import weak_terms
from polyideal._search.generation.editing import replaced
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.program import TermNode
from polyideal._search.generation.proposals import Move, Neighbourhood, Site
from polyideal._terms.families import Powers

_MAX_EXCHANGED = 4  # terms in a sum; a longer one is first shortened
_SMALL_EXPONENT = 0.1
_HALF = Fraction(1, 2)
_BRACKET_EXPONENTS: tuple[Number, ...] = (-3, -2, -3 * _HALF, -1, -_HALF, _HALF, 1, 3 * _HALF, 2, 3)


def weakest_terms(solution: ConstantsFit, unpaid: bool = False) -> list[TermNode]:
    """The terms that could be dropped, the least sure first; or the first that does not pay its price."""
    terms = [term for term in solution.program.terms if term.slot is not None and len(term.parent.terms) > 1]
    slots = np.array([term.slot for term in terms], dtype=int)
    sizes, errors = solution.constants[slots], solution.error_factor[slots] * np.sqrt(solution.variance)
    if unpaid:
        prices = np.array([solution.problem.prior.of_term(term.source) for term in terms])
        return [terms[place] for place in weak_terms(sizes, errors, prices, most=1)[0]]
    return [terms[place] for place in np.argsort(np.abs(sizes) / np.linalg.norm(errors, axis=1))]


def without(solution: ConstantsFit, term: TermNode) -> Sum:
    return replaced(solution.expression, term.parent.path, term.place)


def shortened(around: Neighbourhood) -> Iterator[Sum]:
    """Without a weak term or the first of a bracket; with a monomial or its own argument for a function."""
    for term in weakest_terms(around.solution)[:3]:
        yield without(around.solution, term)
    for term in around.solution.program.terms:
        if term.slot is None and len(term.parent.terms) > 1:
            yield without(around.solution, term)
    for site, position in _calls(around):
        yield from _exchanged(around, site, position, ())
        match site.term.powers[position]:
            case Call("sin" | "tanh" | "asin" | "atanh", argument), exponent:
                yield from _exchanged(around, site, position, ((Call("", argument), exponent),))


def other_exponents(around: Neighbourhood) -> Iterator[Sum]:
    """With the next larger, the next smaller and a fitted exponent on each bracket."""
    for site, position in _calls(around):
        call, exponent = site.term.powers[position]
        assert isinstance(call, Call)
        smaller, larger = ([e for e in _BRACKET_EXPONENTS if sign * e > sign * exponent] for sign in (-1, 1))
        for other in smaller[-1:] + larger[:1] + [float(exponent)] * (not isinstance(exponent, float)):
            if not call.function or call.function != "exp" and isinstance(other, int):
                yield from _exchanged(around, site, position, ((call, other),))


def with_logarithms(around: Neighbourhood) -> Iterator[Sum]:
    """With 1 + e*log(x) in place of x^e, for the fitted exponents e that are near zero."""
    for site in map(around.site_of, around.solution.program.terms if "log" in around.forms.functions else ()):
        size, powers = site.term
        if small := [(b, e) for b, e in powers if isinstance(e, float) and abs(e) < _SMALL_EXPONENT]:
            rest = tuple(power for power in powers if power not in small)
            logarithms = ((e, Call("log", sum_of(Product(1, ((base, 1),))))) for base, e in small)
            yield site.put(
                Product(size, rest), *(Product(size * e, (*rest, (log, 1))) for e, log in logarithms)
            )


def other_terms(around: Neighbourhood) -> Iterator[Move]:
    """With a member of a family in place of a term of the outer sum, or of all but one."""
    terms = around.solution.program.linear
    if not 1 < len(terms) <= _MAX_EXCHANGED:
        return
    rests = [without(around.solution, term) for term in terms if term.source.powers]
    rests += [rest for rest in map(sum_of, around.expression.terms) if terms[2:] and constants(rest)[1:]]
    for rest in (ConstantsFit(around.problem, rest, 3).expression for rest in rests):
        if ConstantsFit(around.problem, rest, 0).squares < np.inf:
            other = Neighbourhood(around.candidates, rest, around.columns)
            for move in other.new_terms(other.solution.program.root, few=True):
                yield move._replace(kind="term exchange", variety=(form(rest), move.variety))


def _calls(around: Neighbourhood) -> Iterator[tuple[Site, int]]:
    """Each function and bracket, by its term and its position there."""
    for term in around.solution.program.terms:
        for position, (base, _) in enumerate(term.source.powers):
            if isinstance(base, Call):
                yield around.site_of(term), position


def _exchanged(around: Neighbourhood, site: Site, position: int, new: Powers) -> Iterator[Sum]:
    """With `new` factors in place of one, and the monomial that best makes up for it."""
    size, powers = site.term
    before, after = around.values((powers[position],)), around.values(new)
    if np.isfinite(after).all():
        scale, monomial = around.nearest_monomial(before / after, site.response)
        yield site.put(Product(size * scale, (*powers[:position], *powers[position + 1 :], *monomial, *new)))
