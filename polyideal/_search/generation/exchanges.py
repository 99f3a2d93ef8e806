"""The moves that shorten an expression, or exchange one of its parts for another."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from polyideal._algebra.expressions import (
    FUNCTIONS,
    Call,
    Number,
    Product,
    Sum,
    constants,
    evaluate,
    form,
    reduced,
    sum_of,
)
from polyideal._evidence.elimination import weak_terms
from polyideal._search.generation.editing import replaced
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.program import TermNode
from polyideal._search.generation.proposals import Move, Neighbourhood, simple_argument
from polyideal._terms.families import Powers, raised

_MAX_EXCHANGED = 4  # terms in a sum; a longer one is first shortened
_REACHES = np.array([0.5, 0.8, 0.95])  # the largest arguments that an outer function is tried at
_OUTER_GAIN = 0.3  # the share of the squares that it must remove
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
    """Without a weak term or the first of a bracket; with a monomial for a function."""
    for term in weakest_terms(around.solution)[:3]:
        yield without(around.solution, term)
    for term in around.solution.program.terms:
        if term.slot is None and len(term.parent.terms) > 1:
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


def with_logarithms(around: Neighbourhood) -> Iterator[Sum]:
    """With 1 + e*log(x) in place of x^e, for the fitted exponents e that are near zero."""
    for site in map(around.site_of, around.solution.program.terms if "log" in around.forms.functions else ()):
        size, powers = site.term
        small = [power for power in powers if isinstance(power[1], float) and abs(power[1]) < _SMALL_EXPONENT]
        if small:
            rest = tuple(power for power in powers if power not in small)
            logarithms = ((e, Call("log", sum_of(Product(1, ((base, 1),))))) for base, e in small)
            yield site.put(
                Product(size, rest), *(Product(size * e, (*rest, (log, 1))) for e, log in logarithms)
            )


def in_outer_functions(around: Neighbourhood) -> Iterator[Sum]:
    """The whole expression f inside the function g for which g(c f) / c best lowers the residual, if any."""
    values, model = around.solution.program.root.value, around.fixed
    members = [
        (name, largest / np.abs(values).max())
        for name in ("asin", "atanh", "sin", "tanh")
        if name.removeprefix("a") in around.forms.functions
        for largest in (_REACHES if name.startswith("a") else 2 * _REACHES)
    ]
    if members and np.ndim(values):
        bends = np.array([FUNCTIONS[name].value(scale * values) / scale - values for name, scale in members])
        gains, sizes = model.gains(bends, bends**2, 1.0)
        best = int(np.argmax(gains * (np.abs(np.log2(sizes.clip(1e-9))) < 1.5)))
        if gains[best] > _OUTER_GAIN * model.squares:
            name, scale = members[best]
            inside = Sum(tuple(Product(float(c * scale), powers) for c, powers in around.expression.terms))
            yield sum_of(Product(float(1 / scale), ((Call(name, inside), 1),)))


def other_terms(around: Neighbourhood) -> Iterator[Move]:
    """With a member of a family in place of a term of the outer sum, or of all but the strongest term."""
    terms = around.solution.program.linear
    if not 1 < len(terms) <= _MAX_EXCHANGED:
        return
    rests = [without(around.solution, term) for term in terms if term.source.powers]
    rests += [
        sum_of(term)
        for term in around.expression.terms
        if len(terms) > 2 and len(constants(sum_of(term))) > 1
    ]
    for rest in rests:
        rest = ConstantsFit(around.problem, rest, 3).expression
        if ConstantsFit(around.problem, rest, 0).squares < np.inf:
            other = Neighbourhood(around.candidates, rest, around.columns)
            for move in other.new_terms(other.solution.program.root, few=True):
                yield move._replace(kind="term exchange", variety=(form(rest), move.variety))


def arguments_in(call: int | Call) -> list[Powers]:
    found = []
    for term in call.argument.terms if isinstance(call, Call) else ():
        found.append(simple_argument(term))
        for base, _ in term.powers:
            found += arguments_in(base)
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
