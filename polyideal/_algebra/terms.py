"""Monomials as exponent tuples."""

from collections.abc import Iterator
from itertools import compress, count
from math import comb

Term = tuple[int, ...]
# The same monomial as its variables in rising order: x0 x2^2 is (0, 2, 2). Its length is the degree, so
# work on words does not grow with the number of variables.
Word = tuple[int, ...]


def divides(a: Term, b: Term) -> bool:
    """Whether `b` is a multiple of `a`.

    >>> divides((1, 0), (2, 1)), divides((0, 2), (2, 1))
    (True, False)
    """
    return all(i <= j for i, j in zip(a, b, strict=True))


def product(a: Term, b: Term) -> Term:
    """
    >>> product((1, 0), (2, 1))
    (3, 1)
    """
    return tuple(i + j for i, j in zip(a, b, strict=True))


def quotient(a: Term, b: Term) -> Term:
    """
    >>> quotient((3, 1), (1, 0))
    (2, 1)
    """
    return tuple(i - j for i, j in zip(a, b, strict=True))


def raised(term: Term, variable: int, by: int = 1) -> Term:
    """The term with the exponent of `variable` increased by `by`.

    >>> raised((1, 0), 1), raised((1, 0), 0, -1)
    ((1, 1), (0, 0))
    """
    return (*term[:variable], term[variable] + by, *term[variable + 1 :])


def parents(term: Term) -> Iterator[Term]:
    """The divisors of one degree less.

    >>> list(parents((2, 0, 1)))
    [(1, 0, 1), (2, 0, 0)]
    """
    return (raised(term, variable, -1) for variable, power in enumerate(term) if power)


def to_word(term: Term) -> Word:
    """
    >>> to_word((1, 0, 2))
    (0, 2, 2)
    """
    return tuple([variable for variable in compress(count(), term) for _ in range(term[variable])])


def from_word(word: Word, variables: int) -> Term:
    """
    >>> from_word((0, 2, 2), 3)
    (1, 0, 2)
    """
    term = [0] * variables
    for variable in word:
        term[variable] += 1
    return tuple(term)


def term_count(variables: int, degree: int) -> int:
    """The number of terms of at most this degree.

    >>> term_count(2, 2)
    6
    """
    return comb(variables + degree, degree)
