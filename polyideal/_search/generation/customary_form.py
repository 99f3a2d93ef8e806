"""Rewrite a found expression as a person would write it."""

import math
from fractions import Fraction

from polyideal._algebra.expression_printing import factored
from polyideal._algebra.expressions import (
    Call,
    Number,
    Power,
    Product,
    Sum,
    constants,
    operation,
    reduced,
    sum_of,
)
from polyideal._terms.families import raised

_FAR_FROM_ONE = 2.0  # in the logarithm


def as_written(expression: Sum) -> Sum:
    """An equal expression with as many constants, in the customary form and with common factors taken out."""
    return factored(_customary(_with_bare_logarithm(expression)))


def _with_bare_logarithm(expression: Sum) -> Sum:
    """b*log(c*u) as a + b*log(u), unless c would be the only fitted number of the two."""
    offset = sum(size for size, powers in expression.terms if not powers)
    terms = [term for term in expression.terms if term.powers]
    for place, term in enumerate(terms):
        match term:
            case Product(size, ((Call("log", Sum((Product(float(scale), powers),))), 1),)) if scale > 0:
                if isinstance(size, float) or isinstance(offset, float):
                    terms[place] = Product(size, ((Call("log", sum_of(Product(1, powers))), 1),))
                    return _with_bare_logarithm(sum_of(Product(offset + size * math.log(scale)), *terms))
    return expression


def _customary(expression: Sum) -> Sum:
    return Sum(tuple(map(_customary_product, expression.terms)))


def _customary_product(term: Product) -> Product:
    coefficient, powers = term.coefficient, list[Power]()
    for base, exponent in term.powers:
        if isinstance(base, Call):
            terms = _customary(base.argument).terms
            exponents = [power for _, power in _beside_one(terms)]
            divides = exponents and all(not isinstance(power, float) and power < 0 for power in exponents)
            is_shift = len(exponents) == 1 and exponents[0] > 0
            if not base.function and exponent in (-1, -2) and divides:
                # 1 + K/x becomes (K + x)/x.
                inverse = raised(terms[1].powers, -1)
                powers += raised(inverse, -exponent)
                terms = (Product(terms[1].coefficient), Product(terms[0].coefficient, inverse))
            elif base.function in ("", "abs") and isinstance(coefficient, float) and is_shift:
                # 1 + c*x becomes K + x, as in Michaelis and Menten's law.
                size = abs(float(terms[1].coefficient))
                coefficient *= size ** float(exponent)
                terms = (
                    Product(terms[0].coefficient / size),
                    Product(1 if terms[1].coefficient > 0 else -1, terms[1].powers),
                )
            elif not base.function and len(terms) == 2 and not terms[0].powers:
                terms = (terms[0], _with_midpoint(terms[1]))
            if coefficient < 0 and exponent in (1, -1) and (turned := _negated(base.function, terms)):
                coefficient, terms = -coefficient, turned
            base = _as_power(Call(base.function, Sum(terms)))
        powers.append((base, exponent))
    merged: dict[int | Call, Number] = {}
    for base, exponent in sorted(powers, key=lambda power: isinstance(power[0], Call)):
        merged[base] = reduced(merged.get(base, 0) + exponent)
    return Product(coefficient, tuple(power for power in merged.items() if power[1]))


def _as_power(call: Call) -> Call:
    """exp(v*log(a) + v*log(b)) as (a*b)^v, if it has no fitted number."""
    bases, exponents = list[Power](), set()
    for size, powers in call.argument.terms:
        match powers:
            case (*others, (Call("log", Sum((Product(1, inside),))), 1)) if others:
                bases += raised(inside, size)
                exponents.add(tuple(others))
            case _:
                return call
    if call.function != "exp" or len(exponents) != 1 or constants(call.argument):
        return call
    return operation("pow", sum_of(Product(1, tuple(bases))), sum_of(Product(1, exponents.pop())))


def _with_midpoint(term: Product) -> Product:
    """c*exp(k*x) as exp(k*(x - m)), as in a logistic curve, if c is far from 1."""
    size = term.coefficient
    match term.powers:
        case ((Call("exp", Sum((Product(float() as rate, ((int(), 1),) as column),))), 1),):
            if isinstance(size, float) and size and rate and abs(math.log(abs(size))) > _FAR_FROM_ONE:
                shifted = Call("", sum_of(Product(1, column), Product(math.log(abs(size)) / rate)))
                exponential = Call("exp", sum_of(Product(rate, ((shifted, 1),))))
                return Product(1 if size > 0 else -1, ((exponential, 1),))
    return term


def _beside_one(terms: tuple[Product, ...]) -> tuple[Power, ...]:
    """The u of 1 + c*u, if c is fitted and u a product of powers of columns. Empty for any other sum."""
    match terms:
        case Product(int() | Fraction(), ()), Product(float(size), powers) if size:
            return () if any(isinstance(base, Call) for base, _ in powers) else powers
    return ()


def _negated(function: str, terms: tuple[Product, ...]) -> tuple[Product, ...] | None:
    """The argument at which a difference, or the logarithm of a ratio, has the opposite sign."""
    if not function and min(c for c, _ in terms) < 0:
        return tuple(Product(-c, powers) for c, powers in terms)
    if function == "log" and len(terms) == 1 and min(e for _, e in terms[0].powers) < 0:
        coefficient, powers = terms[0]
        return (Product(coefficient if coefficient in (1, -1) else 1 / coefficient, raised(powers, -1)),)
    return None
