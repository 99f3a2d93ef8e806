"""Expressions as a person would write them, in any notation, with quotients as fractions."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import groupby

from polyideal._algebra.expressions import (
    COMPARISONS,
    PI,
    Call,
    Number,
    Power,
    Product,
    Sum,
    constants,
    magnitude,
    operands,
    reduced,
)
from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.printing import DIGITS, format_number


def format_expression(
    expression: Sum, names: Sequence[str], notation: Notation = TEXT, digits: int = DIGITS
) -> str:
    """
    >>> bracket = Call("", Sum((Product(0.5), Product(1, ((0, 1),)))))
    >>> format_expression(Sum((Product(2.0, ((0, 1), (bracket, -1))),)), ["x"])
    '2*x/(0.5 + x)'
    """
    return _Printer(names, notation, digits).sum(expression)


class _Printer:
    def __init__(self, names: Sequence[str], notation: Notation, digits: int) -> None:
        self.names, self.notation, self.digits = names, notation, digits

    def sum(self, expression: Sum) -> str:
        terms = list(expression.terms)
        if terms and terms[0].coefficient < 0:
            first = next((place for place, term in enumerate(terms) if term.coefficient > 0), 0)
            terms.insert(0, terms.pop(first))
        text = ""
        for coefficient, powers in terms:
            signs = (" + ", f" {self.notation.minus} ") if text else ("", self.notation.minus)
            text += signs[int(coefficient < 0)] + self.product(magnitude(coefficient), powers)
        return text or "0"

    def product(self, size: Number, powers: Sequence[Power]) -> str:
        notation = self.notation
        top, bottom = (size, 1) if isinstance(size, float) else size.as_integer_ratio()
        above, below = ([text] if (text := self.number(part)) != "1" else [] for part in (top, bottom))
        for base, exponent in sorted(_under_one_root(powers), key=lambda power: power[0] != PI):
            (above if exponent > 0 else below).append(self.power(base, magnitude(exponent)))
        if not below:
            return notation.times.join(above) or "1"
        return notation.quotient(above or ["1"], below)

    def number(self, value: Number) -> str:
        return format_number(value, self.digits if isinstance(value, float) else None, self.notation)

    def power(self, base: int | Call, exponent: Number) -> str:
        notation = self.notation
        is_root = isinstance(exponent, Fraction) and exponent == Fraction(1, 2)
        if not isinstance(base, Call):
            text = notation.name(self.names[base])
            if exponent != 1 and not is_root and self.names[base].endswith("'"):
                text = notation.brackets(text)
        elif base == PI:
            text = notation.pi
        elif base.function == "pow":
            below, above = operands(base)
            raised = self.sum(above) if _is_atom(above) else notation.long_exponent(self.sum(above))
            text = notation.power(
                self.sum(below) if _is_atom(below) else notation.brackets(self.sum(below)), raised
            )
            text = text if exponent == 1 else notation.brackets(text)
        elif base.function in COMPARISONS:
            text = notation.cases(*self.pieces(base))
        elif base.function:
            text = notation.call(base.function, ", ".join(map(self.sum, operands(base))))
        else:
            text = self.sum(base.argument) if is_root else notation.brackets(self.sum(base.argument))
        if is_root:
            return notation.call("sqrt", text)
        if exponent == 1:
            return text
        if isinstance(exponent, Fraction):
            return notation.power(text, notation.long_exponent(str(exponent)))
        return notation.power(text, self.number(exponent))

    def pieces(self, choice: Call) -> tuple[list[tuple[str, str]], str]:
        """The value and the condition of each piece but the last, and the value of that."""
        left, right, then, otherwise = operands(choice)
        piece = (
            self.sum(then),
            f"{self.sum(left)} {self.notation.comparison(choice.function)} {self.sum(right)}",
        )
        match otherwise:
            case Sum((Product(1, ((Call() as inner, 1),)),)) if inner.function in COMPARISONS:
                others, last = self.pieces(inner)
                return [piece, *others], last
        return [piece], self.sum(otherwise)


def _is_atom(expression: Sum) -> bool:
    """Whether it is one name or one plain number, which needs no brackets in a power."""
    match expression:
        case Sum((Product(1, ((int(), 1),)),)):
            return True
        case Sum((Product(int(number), ()),)):
            return number >= 0
    return False


def _under_one_root(powers: Sequence[Power]) -> Sequence[Power]:
    """The square roots of several columns as one root, such as sqrt(L/g)."""
    roots = [
        (b, e) for b, e in powers if not isinstance(b, Call) and isinstance(e, Fraction) and abs(2 * e) == 1
    ]
    if len(roots) < 2:
        return powers
    sign = 1 if any(exponent > 0 for _, exponent in roots) else -1
    inside = Product(1, tuple((base, int(2 * sign * exponent)) for base, exponent in roots))
    return [*(power for power in powers if power not in roots), (Call("", Sum((inside,))), Fraction(sign, 2))]


def factored(expression: Sum) -> Sum:
    """An equal expression in which a factor that all terms of a sum share stands once, before a bracket.

    Neighbouring terms share their functions in the same way, and exact coefficients share their factor.
    The fitted constants keep their values and their order.
    """
    terms = [
        Product(
            c,
            tuple(
                (Call(b.function, factored(b.argument)) if isinstance(b, Call) else b, e) for b, e in powers
            ),
        )
        for c, powers in expression.terms
    ]
    if len(terms) < 2:
        return Sum(tuple(terms))
    exponents = [dict(powers) for _, powers in terms]
    common: dict[int | Call, Number] = {}
    for base in exponents[0]:
        each = [powers.get(base, 0) for powers in exponents]
        if _is_exact(base) and not any(isinstance(e, float) for e in each) and min(each) * max(each) > 0:
            common[base] = min(each, key=magnitude)
    if not common:
        return Sum(tuple(_grouped_by_function(terms)))
    sizes = {magnitude(c) for c, _ in terms}
    size = sizes.pop() if len(sizes) == 1 and not any(isinstance(c, float) for c, _ in terms) else 1
    inside = tuple(
        Product(
            c if size == 1 else reduced(Fraction(c) / size),
            tuple((b, reduced(e - common.get(b, 0))) for b, e in powers if e != common.get(b)),
        )
        for c, powers in terms
    )
    return Sum((Product(size, (*common.items(), (Call("", Sum(inside)), 1))),))


def _grouped_by_function(terms: Sequence[Product]) -> Iterator[Product]:
    """Neighbouring terms with the same functions as one term, as in a + (b - a)*exp(-t)."""

    def functions(term: Product) -> list[Power]:
        named = ((b, e) for b, e in term.powers if isinstance(b, Call) and b.function and b != PI)
        return [(b, e) for b, e in named if _is_exact(b) and not isinstance(e, float)]

    for shared, group in groupby(terms, functions):
        run = tuple(group)
        yield from factored(Sum(run)).terms if shared and len(run) > 1 else run


def _is_exact(base: int | Call) -> bool:
    return not (isinstance(base, Call) and constants(base.argument))
