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
from polyideal._search.generation.editing import replaced, terms_at
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.program import TermNode
from polyideal._search.generation.proposals import Move, Neighbourhood, simple_argument
from polyideal._terms.families import Powers, raised

_MAX_EXCHANGED = 4  # terms in a sum; a longer one is first shortened
# For each function that may enclose the whole: the function that allows it, and its largest arguments to try.
_OUTER_FUNCTIONS = {
    "asin": ("sin", (0.6, 0.8, 0.95)),
    "atanh": ("tanh", (0.6, 0.9)),
    "sin": ("sin", (0.8, 1.4)),
    "tanh": ("tanh", (0.8, 1.6, 3.0)),
}
_OUTER_GAIN = 0.3  # the share of the squares that an outer function must remove
_HALF = Fraction(1, 2)
_BRACKET_EXPONENTS: tuple[Number, ...] = (-3, -2, -3 * _HALF, -1, -_HALF, _HALF, 1, 3 * _HALF, 2, 3)


def weakest_terms(solution: ConstantsFit) -> list[tuple[float, TermNode]]:
    """The terms that could be dropped, each after Wald's estimate of the squares that this would add."""
    variances = solution.covariance.diagonal()
    terms = [
        (float(solution.constants[term.slot] ** 2 / variances[term.slot]), term)
        for term in solution.program.terms
        if term.slot is not None and len(term.parent.terms) > 1
    ]
    return sorted(terms, key=lambda pair: pair[0])


def without(solution: ConstantsFit, term: TermNode) -> Sum:
    return replaced(solution.expression, term.parent.path, term.place)


def shortened(around: Neighbourhood) -> Iterator[Sum]:
    """Without a weak term or the first of a bracket; with a monomial or its argument for a function."""
    for _, term in weakest_terms(around.solution)[:3]:
        yield without(around.solution, term)
    for term in around.solution.program.terms:
        if term.slot is None and len(term.parent.terms) > 1:
            yield without(around.solution, term)
        for position in _call_positions(term):
            yield _without_factor(around, term, position)
            site = around.site_of(term)
            call, exponent = site.term.powers[position]
            if isinstance(call, Call) and call.function in _OUTER_FUNCTIONS:  # each is near its argument at 0
                powers = list(site.term.powers)
                powers[position] = Call("", call.argument), exponent
                yield site.put(Product(site.term.coefficient, tuple(powers)))
            if isinstance(call, Call) and call.function == "log" and not call.argument.terms[0].powers:
                powers = list(site.term.powers)  # log(1 + u) is near u
                powers[position] = Call("", Sum(call.argument.terms[1:])), exponent
                yield site.put(Product(site.term.coefficient, tuple(powers)))


def over_one_divisor(around: Neighbourhood) -> Iterator[Sum]:
    """With c*u/(1 + u) in place of c - c/(1 + u), which has a constant more."""
    terms = around.expression.terms
    for term in terms:
        match term.powers:
            case (*shared, (Call("", Sum((Product(one, ()), Product(size, powers)))), -1)) if size:
                rest = [other for other in terms if other is not term and other.powers != tuple(shared)]
                if len(rest) == len(terms) - 2:
                    # The columns stay above the line, since they may be zero.
                    calls = tuple(power for power in powers if isinstance(power[0], Call))
                    columns = powers[: len(powers) - len(calls)]
                    divisor = Call("", sum_of(Product(one / size, raised(calls, -1)), Product(1, columns)))
                    yield sum_of(*rest, Product(-term.coefficient * one, (*shared, *columns, (divisor, -1))))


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


def in_outer_functions(around: Neighbourhood) -> Iterator[Sum]:
    """The whole expression f inside the function g for which g(c f) / c best lowers the residual, if any."""
    values, model = around.solution.program.root.value, around.fixed
    members = [
        (name, largest / np.abs(values).max())
        for name, (needs, arguments) in _OUTER_FUNCTIONS.items()
        if needs in around.forms.functions
        for largest in arguments
    ]
    if not (members and np.ndim(values)):
        return
    bends = np.array([FUNCTIONS[name].value(scale * values) / scale - values for name, scale in members])
    gains, sizes = model.gains(bends, bends**2, 1.0)
    gains = np.where((sizes > 0.5) & (sizes < 3), gains, 0.0)
    for best in np.argsort(-gains)[: min(np.count_nonzero(gains > _OUTER_GAIN * model.squares), 2)]:
        name, scale = members[best]
        inside = Sum(tuple(Product(float(c * scale), powers) for c, powers in around.expression.terms))
        yield sum_of(Product(float(1 / scale), ((Call(name, inside), 1),)))


def with_shared_factor(around: Neighbourhood) -> Iterator[Sum]:
    """With a factor of one term on the whole sum, in place of the functions and brackets of all the terms."""
    terms, X = around.expression.terms, around.problem.X
    factors = [power for term in terms for power in term.powers if isinstance(power[0], Call)]
    if len(terms) < 2 or not around.forms.brackets:
        return
    for factor in factors[:3]:
        shared, plain = evaluate(sum_of(Product(1, (factor,))), X), []
        for term in terms:
            calls = tuple(power for power in term.powers if isinstance(power[0], Call))
            ratio = evaluate(sum_of(Product(1, calls)), X) / shared
            size, powers = around.nearest_monomial(ratio, evaluate(sum_of(term), X))
            plain.append(
                Product(term.coefficient * size, (*(p for p in term.powers if p not in calls), *powers))
            )
        yield sum_of(Product(1.0, ((Call("", Sum(tuple(plain))), 1), factor)))


def other_factors(around: Neighbourhood) -> Iterator[Move]:
    """With a member of another family in place of a factor, on the argument that the fit has found."""
    for term in around.solution.program.terms:
        for position in _call_positions(term):
            call = terms_at(around.expression, term.parent.path)[term.place].powers[position][0]
            arguments = [around.candidates.argument(powers) for powers in arguments_in(call)]
            bare = _without_factor(around, term, position)
            if not arguments or not ConstantsFit(around.problem, bare, 0).squares < np.inf:
                continue
            other = Neighbourhood(around.candidates, bare, around.columns)
            place = (term.parent.path, term.place)
            site = other.site_of(
                next(t for t in other.solution.program.terms if (t.parent.path, t.place) == place)
            )
            for argument in arguments:
                if argument.usable:
                    yield from (move._replace(kind="exchange") for move in other.factors(site, argument))


def other_terms(around: Neighbourhood) -> Iterator[Move]:
    """With a member of a family in place of a term of the outer sum, or of all but the strongest term."""
    terms = [term for _, term in weakest_terms(around.solution) if not term.parent.path]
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
