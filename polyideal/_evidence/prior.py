"""The price of an expression: minus the logarithm of its chance under a grammar that writes expressions.

The grammar's chances sum to at most one, which gives the bound on false laws in docs/evidence.md.

- An expression is one of the `usual_forms`, or two pieces that part at a value of a column, or a sum.
- A law either gives one column by an expression, or sets an expression to 0.
- A sum has k terms with the chance 2^-k, in any order. With several, some columns may stand before it.
- A term has a coefficient, and Poisson numbers of usual forms, columns, brackets and functions. The last
  three each have an exponent. A function takes one bare column, or a sum.
- A fitted number also costs half the logarithm of the rows, for its digits, as in Schwarz's criterion.
"""

import math
from collections.abc import Collection, Sequence
from fractions import Fraction
from functools import cache, lru_cache

from polyideal._algebra.expressions import (
    FUNCTIONS,
    Call,
    Number,
    Power,
    Product,
    Sum,
    all_powers,
    length,
    map_constants,
    operands,
    variables,
)
from polyideal._evidence.conventions import PLAIN_NUMBER
from polyideal._evidence.usual_forms import usual_form

# The chance that a whole expression is a usual form, and that it has two pieces.
_USUAL_SHARE, _PIECES_SHARE = 0.4, 0.01
# The chances that a function takes a bare column, and that a usual factor takes a product of columns.
_BARE, _PRODUCT = 0.4, 0.4
# The mean number of factors of each kind in a term, and of columns before a sum.
_COLUMNS, _BRACKETS, _FUNCTIONS, _USUAL_FACTORS, _COMMON_COLUMNS = 1.0, 0.2, 0.2, 0.15, 0.5
# The elementary functions share this chance, and the others the rest. It is also that of an exponent of 1.
_ELEMENTARY, _PLAIN_CALL = ("exp", "log", "sin", "cos", "tanh", "abs"), 0.85
# The chances of a coefficient that is fitted, 1, -1, or another exact number.
_FITTED, _ONE, _MINUS_ONE, _EXACT = 0.35, 0.35, 0.2, 0.1
# The chances of an exponent's denominator. What is left is for the other denominators, and for fitted ones.
_DENOMINATORS, _REAL = {1: 0.85, 2: 0.12, 3: 0.012, 4: 0.012}, 0.001
# The chance that an exponent is the unusual way up: negative, or positive on a bracket.
_INVERTED = 0.38
_REMEMBERED = 4096  # prices, since a search asks for the same ones again and again


@cache
def _exponent_price(numerator: int, denominator: int, is_bracket: bool) -> float:
    """A numerator n has a chance in proportion to 1 / n^2."""
    sign = _INVERTED if (numerator < 0) != is_bracket else 1 - _INVERTED
    kind = _DENOMINATORS.get(denominator, _REAL / denominator**2)
    return -math.log(kind * sign * 6 / (math.pi * numerator) ** 2)


def _whole_number_price(number: int) -> float:
    """Digits d followed by z zeros have the chance 2^-(z+1) / (d (d + 1))."""
    digits = int(str(number).rstrip("0") or 1)
    return (len(str(number)) - len(str(digits)) + 1) * math.log(2) + math.log(digits * (digits + 1))


def is_plain(number: Number | None) -> bool:
    """Whether a number is like 3, 1/2 or 0.004. Some fraction like 107/5 lies close to any value."""
    return isinstance(number, int | Fraction) and (
        max(map(abs, _without_tens(number).as_integer_ratio())) <= PLAIN_NUMBER
    )


@lru_cache(_REMEMBERED)
def _without_tens(number: int | Fraction) -> Fraction:
    """The simplest fraction that differs from it by a power of ten, which a change of units would give."""
    top, bottom = (int(str(part).rstrip("0") or 0) for part in number.as_integer_ratio())
    nearby = (Fraction(top, bottom) * Fraction(10) ** power for power in range(-3, 4))
    return min(nearby, key=lambda each: (abs(each.numerator) * each.denominator, each.denominator))


def _signs_alone(expression: Sum) -> Sum:
    """A key that is equal for expressions whose fitted numbers differ in size alone, as their prices are."""
    return map_constants(expression, lambda value: math.copysign(math.inf, value))


def _in_one_column(expression: Sum, products: set[tuple[Power, ...]]) -> Sum:
    """With the first column in the place of each term's product of columns, which is added to `products`."""
    terms = []
    for coefficient, powers in expression.terms:
        calls = [
            (Call(b.function, _in_one_column(b.argument, products)), e)
            for b, e in powers
            if isinstance(b, Call)
        ]
        if columns := tuple(power for power in powers if not isinstance(power[0], Call)):
            products.add(columns)
        terms.append(Product(coefficient, (*calls, (0, 1)) if columns else tuple(calls)))
    return Sum(tuple(terms))


class Prior:
    """Prices in nats, for expressions in so many columns that are fitted to so many rows.

    >>> prior, x = Prior(rows=100, columns=1), ((0, 1),)
    >>> line = Sum((Product(2.0, x),))
    >>> wave = Sum((Product(2.0, ((Call("sin", line), 1),)),))
    >>> round(prior.of(line)), round(prior.of(wave))
    (7, 12)
    """

    def __init__(self, rows: float, columns: int) -> None:
        self._digits = math.log(max(rows, 2)) / 2
        self.constant = self._digits - math.log(_FITTED)
        self.column = math.log(max(columns, 1) / _COLUMNS)
        self._shared, self._known = cache(self._shared_column), lru_cache(_REMEMBERED)(self._sum)
        self._known_factor = lru_cache(_REMEMBERED)(self._usual_factor)

    def of(self, expression: Sum) -> float:
        match expression:
            case Sum((Product(1, ((Call("<") as pieces, 1),)),)):
                column, place, below, above = operands(pieces)
                if len(variables(column)) == length(column) == 1 and not variables(place):
                    return (
                        self.column
                        + self.constant
                        + self.of(below)
                        + self.of(above)
                        - math.log(_PIECES_SHARE)
                    )
        as_sum = self._known(_signs_alone(expression)) - math.log(1 - _USUAL_SHARE - _PIECES_SHARE)
        return min(as_sum, self._usual(expression) - math.log(_USUAL_SHARE))

    def in_any_units(self, polynomial: Sum) -> float:
        """For the choice among laws, which a change of units by a power of ten must not affect.

        Units also decide which term has the coefficient 1, so each exact one is tried in that place.
        """

        def divided(unit: Fraction) -> Sum:
            terms = (
                Product(size if isinstance(size, float) else _without_tens(size / unit), powers)
                for size, powers in polynomial.terms
            )
            return Sum(tuple(terms))

        exact = {abs(Fraction(size)) for size, _ in polynomial.terms if size and not isinstance(size, float)}
        return min(self.of(divided(unit)) for unit in exact or [Fraction(1)])

    def of_law(self, polynomial: Sum) -> float:
        """Of the equation `polynomial = 0`. Half of all laws give one column, and pay for the other side."""
        prices = [self.of(polynomial)]
        for term in polynomial.terms:
            match term:
                case Product(1, ((int(column), 1),)):
                    others = (each for each in polynomial.terms if each != term)
                    rest = Sum(tuple(Product(-coefficient, powers) for coefficient, powers in others))
                    if column not in variables(rest):
                        prices.append(self.column + self.of(rest))
        return min(prices) + math.log(2)

    def _sum(self, expression: Sum) -> float:
        count, factors = len(expression.terms), _COLUMNS + _BRACKETS + _FUNCTIONS + _USUAL_FACTORS
        total = count * (math.log(2) + factors) - math.lgamma(count + 1)
        exponents: dict[int, list[Number]] = {}
        for coefficient, powers in expression.terms:
            usual, others = self._usual_factors(powers)
            total += self.coefficient(coefficient) + usual
            for base, exponent in others:
                if isinstance(base, Call):
                    total += self._call(base, exponent)
                else:
                    # All fitted exponents cost the same, so one value stands for them in the cache.
                    exponents.setdefault(base, []).append(math.inf if type(exponent) is float else exponent)
        total += _COMMON_COLUMNS * (count > 1)
        return total + sum(self._shared(tuple(each), count) for each in exponents.values())

    def of_term(self, term: Product) -> float:
        """About what the term adds to a sum with which it shares nothing."""
        return self._known(_signs_alone(Sum((term,))))

    def of_groups(self, shared: Collection[bool], groups: int) -> float:
        """Of saying which constants the groups share, and of each further group's value of the others."""
        digits = max(self._digits - math.log(groups) / 2, math.log(2))
        return sum(math.log(2) + (groups - 1) * digits * (not is_shared) for is_shared in shared)

    def coefficient(self, number: Number) -> float:
        if isinstance(number, float):
            return self.constant
        if abs(number) == 1:
            return -math.log(_ONE if number > 0 else _MINUS_ONE)
        return sum(map(_whole_number_price, abs(Fraction(number)).as_integer_ratio())) - math.log(_EXACT / 2)

    def exponent(self, exponent: Number, is_bracket: bool = False) -> float:
        if isinstance(exponent, float):
            return self._digits - math.log(_REAL)
        return _exponent_price(exponent.numerator, exponent.denominator, is_bracket)

    def power(self, exponent: Number) -> float:
        """Of a column with this exponent."""
        return self.column + self.exponent(exponent) if exponent else 0.0

    def _call(self, call: Call, exponent: Number) -> float:
        if call.function:
            is_elementary = call.function in _ELEMENTARY
            kind = _PLAIN_CALL / len(_ELEMENTARY) if is_elementary else (1 - _PLAIN_CALL) / len(FUNCTIONS)
            is_plain_call = exponent == 1 and not isinstance(exponent, float)
            power = -math.log(_PLAIN_CALL if is_plain_call else 1 - _PLAIN_CALL)
            power += 0.0 if is_plain_call else self.exponent(exponent)
            match call.argument:
                case Sum((Product(int(1), ((int(), int(1)),)),)):
                    return self.column + power - math.log(_FUNCTIONS * kind * _BARE)
            return self._sum(call.argument) + power - math.log(_FUNCTIONS * kind * (1 - _BARE))
        # A bracket has at least two terms, which doubles the chance of each length.
        return self._sum(call.argument) + self.exponent(exponent, True) - math.log(2 * _BRACKETS)

    def _each(self, powers: Sequence[Power]) -> float:
        return sum(self._call(b, e) if isinstance(b, Call) else self.power(e) for b, e in powers)

    def _usual(self, expression: Sum) -> float:
        """Of naming a usual form, its columns, its coefficients and a free exponent. Infinite for others."""
        if not (form := usual_form(expression)):
            return math.inf
        powers = list(all_powers(expression))
        sums = [expression, *(base.argument for base, _ in powers if isinstance(base, Call))]
        total = form.price + form.columns * self.column
        total += sum(self.coefficient(term.coefficient) for each in sums for term in each.terms)
        return total + sum(self.exponent(e) for b, e in powers if "n" in form.letters and isinstance(b, int))

    def _usual_factors(self, powers: Sequence[Power]) -> tuple[float, list[Power]]:
        """The price of the factors of a term that are cheaper as usual forms, and the other factors."""
        total, others = 0.0, list(powers)
        for power in powers:
            if isinstance(power[0], Call):
                inside = variables(power[0].argument)
                with_columns = (power, *(other for other in others if other[0] in inside))
                for factors in (with_columns, (power,))[len(with_columns) == 1 :]:
                    price = self._known_factor(Sum((Product(1, factors),)))
                    if price < math.inf and price < self._each(factors):
                        total += price
                        for factor in factors:
                            others.remove(factor)
                        break
        return total, others

    def _usual_factor(self, factor: Sum) -> float:
        """A product of columns may stand in the place of a form's only column."""
        price, products = self._usual(factor) - math.log(1 - _PRODUCT), set[tuple[Power, ...]]()
        if price == math.inf and len(variables(factor)) > 1:
            price = self._usual(_in_one_column(factor, products)) - self.column - math.log(_PRODUCT)
            price += _COLUMNS + self._each(products.pop()) if len(products) == 1 else math.inf
        return price - self.coefficient(1) - math.log(_USUAL_FACTORS)

    def _shared_column(self, exponents: Sequence[Number], terms: int) -> float:
        """A column that several terms share is paid for once, if it is cheaper to write it before the sum."""
        least = sum(map(self.power, exponents))
        if len(exponents) > 1:
            for common in {exponent for exponent in exponents if not isinstance(exponent, float)}:
                inside = sum(self.power(exponent - common) for exponent in exponents)
                inside += (terms - len(exponents)) * self.power(-common)
                least = min(least, inside + self.power(common) + math.log(_COLUMNS / _COMMON_COLUMNS))
        return least
