"""A polynomial equation written as one column in terms of the others, such as `z = depth*(x + y)/200`."""

from collections.abc import Sequence
from fractions import Fraction

from polyideal._algebra.notation import Notation
from polyideal._algebra.printing import format_factors, format_number, format_term
from polyideal._algebra.symbolic import Coefficients
from polyideal._algebra.terms import Term, quotient, raised, to_word

_Sum = dict[Term, float | Fraction]
_DECIMAL = 10**12  # a fraction whose denominator divides this is a short decimal
_LONG_DIVISOR = 100  # a fraction with a larger one is easier to read as x/2.54 than as 50*x/127


def can_solve_for(terms: Sequence[Term], column: int) -> bool:
    """Whether some of the terms have one and the same power of the column, and the others have none."""
    powers = {term[column] for term in terms}
    return len(powers) == 2 and 0 in powers


def format_solved(
    polynomial: Coefficients, column: int, names: Sequence[str], digits: int, notation: Notation
) -> tuple[str, str]:
    """The two sides of the equation `polynomial = 0`, solved for a power of the column.

    >>> from polyideal._algebra.notation import TEXT
    >>> law = {(1, 0, 0, 0): Fraction(200), (0, 1, 1, 0): Fraction(-1), (0, 1, 0, 1): Fraction(-1)}
    >>> [" = ".join(format_solved(law, column, "zdxy", 4, TEXT)) for column in (0, 1)]
    ['z = d*(x + y)/200', 'd = 200*z/(x + y)']
    """
    power = max(term[column] for term in polynomial)
    above = {term: -value for term, value in polynomial.items() if not term[column]}
    below = {raised(term, column, -power): value for term, value in polynomial.items() if term[column]}
    left = format_term(raised((0,) * len(names), column, power), names, notation)
    if not above:
        return left, "0"
    if quotients := _quotients(above, below):
        return left, _sum(quotients, names, digits, notation)
    (size, top), (divisor, bottom) = (_factors(part, names, digits, notation) for part in (above, below))
    size /= divisor
    if size == 1 and not bottom and len(above) > 1 and len(top) == 1:
        return left, _sum({term: value / divisor for term, value in above.items()}, names, digits, notation)
    return left, notation.minus * (size < 0) + _product(max(size, -size), top, bottom, digits, notation)


def _quotients(above: _Sum, below: _Sum) -> _Sum:
    """The terms, each divided by a denominator that cancels from one of them, as in `a*b/c + d`; else none.

    A relative change such as `100*(a - b)/b` stays one fraction.
    """
    (denominator, divisor), *others = below.items()
    if others or not any(denominator) or len(above) == 1:
        return {}
    terms = {quotient(term, denominator): value / divisor for term, value in above.items()}
    is_change = len({abs(value) for value in terms.values()}) == 1
    return terms if any(min(term) >= 0 and (any(term) or not is_change) for term in terms) else {}


def _factors(
    terms: _Sum, names: Sequence[str], digits: int, notation: Notation
) -> tuple[float | Fraction, list[str]]:
    """A sum as a number times written factors: the columns that all its terms share, and what is left."""
    common = tuple(map(min, zip(*terms, strict=True)))
    factors = format_factors(to_word(common), names, notation)
    if len(terms) == 1:
        return next(iter(terms.values())), factors
    size = _common_number(list(terms.values())) * (1 if max(terms.values()) > 0 else -1)
    rest = {quotient(term, common): value / size for term, value in terms.items()}
    return size, [*factors, notation.brackets(_sum(rest, names, digits, notation))]


def _common_number(values: list[float | Fraction]) -> Fraction:
    """The factor that makes the coefficients shorter when it is taken out, or 1."""
    exact = [value for value in values if isinstance(value, Fraction)]
    if len(exact) < len(values):
        return Fraction(1)
    least = min(map(abs, exact))
    is_shared = least.denominator == 1 or all(value.denominator > 1 for value in exact)
    return least if is_shared and not any(value % least for value in exact) else Fraction(1)


def _sum(terms: _Sum, names: Sequence[str], digits: int, notation: Notation) -> str:
    """The positive terms and then the negative ones, in the order of the columns, and the constant last.

    The constant comes first if it is the only positive term, as in `1 - x`.
    """
    order = sorted(terms, key=lambda term: (any(term), terms[term] > 0, sum(term), term), reverse=True)
    if terms[order[0]] < 0 < terms[order[-1]]:
        order.insert(0, order.pop())
    text = ""
    for term in order:
        signs = (" + ", f" {notation.minus} ") if text else ("", notation.minus)
        factors, bottom = (
            format_factors(to_word(each), names, notation) for each in (term, tuple(-power for power in term))
        )
        text += signs[terms[term] < 0] + _product(
            max(terms[term], -terms[term]), factors, bottom, digits, notation
        )
    return text


def _product(
    size: float | Fraction, top: list[str], bottom: list[str], digits: int, notation: Notation
) -> str:
    """A positive number times the factors of `top`, over those of `bottom`."""
    if not isinstance(size, Fraction):
        number = format_number(size, digits, notation)
    elif _is_decimal(size) and (size.numerator > 1 or not top):
        number = format_number(size, 30, notation)
    elif size.denominator > _LONG_DIVISOR and _is_decimal(1 / size):
        number, bottom = "1", [format_number(1 / size, 30, notation), *bottom]
    else:
        number, divisor = (format_number(part, None) for part in size.as_integer_ratio())
        bottom = [divisor] * (size.denominator > 1) + bottom
    above = top if number == "1" and top else [number, *top]
    return notation.quotient(above, bottom) if bottom else notation.times.join(above)


def _is_decimal(size: Fraction) -> bool:
    return size.denominator > 1 and not _DECIMAL % size.denominator
