"""The price of an expression: minus the logarithm of its chance under a grammar that writes expressions.

The grammar's chances sum to at most one, which gives the bound on false laws in docs/evidence.md.

- An expression is one of the `usual_forms`, which are equally likely, or else a sum.
- A sum has k terms with the chance 2^-k, in any order. With several, some columns may stand before it.
- A term has a coefficient, and Poisson numbers of usual forms, columns, brackets and functions. The last
  three each have an exponent.
- A fitted number also costs half the logarithm of the rows, for its digits, as in Schwarz's criterion.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cache

from polyideal._algebra.expressions import FUNCTIONS, Call, Number, Power, Product, Sum, all_powers, variables
from polyideal._evidence.conventions import PLAIN_NUMBER
from polyideal._evidence.usual_forms import USUAL_FORMS, usual_form

# The chance that a whole expression is a usual form.
_USUAL_SHARE = 0.3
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
    """Whether a number is like 3, 1/2 or 100. Some fraction like 107/5 lies close to any value."""
    if not isinstance(number, int | Fraction):
        return False
    return all(int(str(abs(part)).rstrip("0") or 0) <= PLAIN_NUMBER for part in number.as_integer_ratio())


class Prior:
    """Prices in nats, for expressions in so many columns that are fitted to so many rows.

    >>> prior, x = Prior(rows=100, columns=1), ((0, 1),)
    >>> line = Sum((Product(2.0, x),))
    >>> wave = Sum((Product(2.0, ((Call("sin", line), 1),)),))
    >>> round(prior.of(line)), round(prior.of(wave))
    (7, 11)
    """

    def __init__(self, rows: float, columns: int) -> None:
        self._digits = math.log(max(rows, 2)) / 2
        self.constant = self._digits - math.log(_FITTED)
        self.column = math.log(max(columns, 1) / _COLUMNS)
        self._shared = cache(self._shared_column)

    def of(self, expression: Sum) -> float:
        as_sum = self._sum(expression) - math.log(1 - _USUAL_SHARE)
        return min(as_sum, self._usual(expression) - math.log(_USUAL_SHARE))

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
        return self._sum(Sum((term,)))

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
            return self._sum(call.argument) + power - math.log(_FUNCTIONS * kind)
        # A bracket has at least two terms, which doubles the chance of each length.
        return self._sum(call.argument) + self.exponent(exponent, True) - math.log(2 * _BRACKETS)

    def _usual(self, expression: Sum) -> float:
        """Of naming a usual form, its columns, its coefficients and a free exponent. Infinite for others."""
        if not (form := usual_form(expression)):
            return math.inf
        powers = list(all_powers(expression))
        sums = [expression, *(base.argument for base, _ in powers if isinstance(base, Call))]
        total = math.log(len(USUAL_FORMS)) + form.columns * self.column
        total += sum(self.coefficient(term.coefficient) for each in sums for term in each.terms)
        return total + sum(self.exponent(e) for b, e in powers if "n" in form.letters and isinstance(b, int))

    def _usual_factors(self, powers: Sequence[Power]) -> tuple[float, list[Power]]:
        """The price of the factors of a term that make usual forms, and the other factors."""
        total, others = 0.0, list(powers)
        for power in powers:
            if isinstance(power[0], Call):
                inside = variables(power[0].argument)
                with_columns = (power, *(other for other in others if other[0] in inside))
                for factors in (with_columns, (power,))[len(with_columns) == 1 :]:
                    if (price := self._usual(Sum((Product(1, factors),)))) < math.inf:
                        total += price - self.coefficient(1) - math.log(_USUAL_FACTORS)
                        for factor in factors:
                            others.remove(factor)
                        break
        return total, others

    def _shared_column(self, exponents: Sequence[Number], terms: int) -> float:
        """A column that several terms share is paid for once, if it is cheaper to write it before the sum."""
        least = sum(map(self.power, exponents))
        if len(exponents) > 1:
            for common in {exponent for exponent in exponents if not isinstance(exponent, float)}:
                inside = sum(self.power(exponent - common) for exponent in exponents)
                inside += (terms - len(exponents)) * self.power(-common)
                least = min(least, inside + self.power(common) + math.log(_COLUMNS / _COMMON_COLUMNS))
        return least
