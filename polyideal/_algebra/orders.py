"""Term orders. Each compares some weighted degrees in turn, and breaks ties by lex, grlex or grevlex."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from numbers import Real
from operator import mul
from typing import Any, Self

import numpy as np

from polyideal._algebra.border import checked_terms, corners, full_border
from polyideal._algebra.symbolic import from_poly, is_symbolic, variables_of
from polyideal._algebra.terms import Term, from_word
from polyideal._checks import check_choice, check_integer

GRADED_ORDERS = ("grlex", "grevlex")
ORDERS = (*GRADED_ORDERS, "lex")
_KINDS_WITH_ROWS = ("weighted", "block", "matrix")
_LARGEST_WEIGHT = 2**48  # so that weighted degrees fit into 64 bits
Rows = tuple[tuple[int, ...], ...]


@dataclass(frozen=True, repr=False)
class TermOrder:
    """A total order on monomials that multiplication preserves, and in which 1 is the smallest.

    `TermOrder("lex")`, `TermOrder("grlex")` and `TermOrder("grevlex")` take any number of variables.
    `weighted`, `block` and `matrix` make the others. The first variable is the largest.

    >>> terms = [(0, 2, 0), (1, 0, 1), (1, 0, 0)]
    >>> sorted(terms, key=TermOrder("grevlex").key)
    [(1, 0, 0), (1, 0, 1), (0, 2, 0)]
    >>> TermOrder.weighted([5, 1, 1]).leading_term([(0, 4, 0), (1, 0, 0)])
    (1, 0, 0)
    """

    name: str = "grlex"
    _ranking: tuple[int, ...] = ()  # column numbers, the largest variable first; () keeps their order
    _rows: Rows = ()  # weights of the ranked variables; the weighted degrees are compared first
    _ties: str = "lex"  # the order that decides between terms whose weighted degrees are all equal

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", getattr(self.name, "alias", self.name))  # SymPy's named orders
        check_choice("order", self.name, _KINDS_WITH_ROWS if self._rows else ORDERS)
        check_choice("ties", self._ties, ORDERS)
        if sorted(self._ranking) != list(range(len(self._ranking))):
            raise ValueError(f"variable_order must list each column once, not {list(self._ranking)}.")
        if self._rows and self._ranking and len(self._rows[0]) != len(self._ranking):
            raise ValueError(
                f"The {self.name} order is for {len(self._rows[0])} variables, but there are "
                f"{len(self._ranking)} columns."
            )
        for variable, weights in enumerate(zip(*self._rows, strict=True)):
            if next(filter(None, weights), 0) < 0:
                raise ValueError(
                    f"This is no term order: it makes variable {variable + 1} smaller than 1. The first "
                    "entry that is not 0 must be positive in each column of an order's matrix."
                )

    @classmethod
    def weighted(cls, weights: Iterable[float], ties: str = "lex") -> Self:
        """Compare the degrees under positive `weights`, one per variable, and then by the order `ties`."""
        (row,) = _whole_rows([weights])
        if min(row) <= 0:
            raise ValueError(
                f"The weights of a weighted order must be positive, not {list(row)}; for others, use "
                "TermOrder.matrix or TermOrder.block."
            )
        return cls("weighted", (), (row,), getattr(ties, "alias", ties))

    @classmethod
    def block(cls, *blocks: Any) -> Self:
        """Compare the first block of variables, and only on a tie the next: an elimination order.

        A block is a pair of an order and its number of variables, a number of variables (ordered by
        grevlex), or a weighted or matrix order.

        >>> TermOrder.block(("lex", 1), ("grevlex", 2)).leading_term([(1, 0, 0), (0, 5, 5)])
        (1, 0, 0)
        """
        matrices = [_block_order(block)._square_rows() for block in blocks]
        if not matrices:
            raise ValueError("A block order needs at least one block, such as ('grevlex', 2).")
        total, before, rows = sum(len(matrix[0]) for matrix in matrices), 0, []
        for matrix in matrices:
            size = len(matrix[0])
            rows += [(0,) * before + row + (0,) * (total - before - size) for row in matrix]
            before += size
        return cls("block", (), tuple(rows))

    @classmethod
    def matrix(cls, rows: Any) -> Self:
        """Compare the degrees under each row of weights in turn. The matrix has one column per variable.

        It defines a term order if its columns are independent, and the first entry that is not 0 is positive
        in each column. Any other matrix is refused.
        """
        from flint import fmpz_mat

        whole = _whole_rows(rows.tolist() if hasattr(rows, "tolist") else rows)
        if (rank := fmpz_mat(list(map(list, whole))).rank()) < len(whole[0]):
            raise ValueError(
                f"This is no term order: the matrix has rank {rank} for {len(whole[0])} variables, so some "
                "different terms tie. Add rows that break the ties."
            )
        return cls("matrix", (), tuple(row for row in whole if any(row)))

    def key(self, term: Any) -> tuple[Any, ...]:
        """A sort key for an exponent tuple. A (variables, terms) array gives a tuple of arrays."""
        size = len(self._rows[0]) if self._rows else len(self._ranking)
        if size and len(term) != size:
            raise ValueError(f"The order is for {size} variables, but the term {term} has {len(term)}.")
        if isinstance(term, np.ndarray):
            powers = (term.take(self._ranking, axis=0) if self._ranking else term).astype(np.int64)
            return self._ranked_key(powers, powers.sum(axis=0))
        return self._ranked_key(
            [term[column] for column in self._ranking] if self._ranking else term, sum(term)
        )

    __call__ = key  # SymPy takes any such function as an order

    def leading_term(self, polynomial: Any, variables: Sequence[Any] | None = None) -> Any:
        """The largest monomial of a SymPy polynomial, of a dict of coefficients, or of a list of terms.

        SymPy input gives a SymPy monomial. Its `variables` go from the largest down; the default is a
        Poly's own, or the symbols sorted by name.
        """
        if isinstance(polynomial, Mapping):
            polynomial = [term for term, value in polynomial.items() if value]
        terms, write = _read_terms([polynomial] if is_symbolic(polynomial) else polynomial, variables)
        return write(max(terms, key=self.key))

    def border(
        self, terms: Iterable[Any], variables: Sequence[Any] | None = None, *, full: bool = False
    ) -> tuple[Any, ...]:
        """The monomials outside `terms` whose proper divisors are all inside (the corners), ascending.

        With `full`, all the products of a term and a variable that lie outside. Terms are exponent tuples,
        or SymPy monomials in `variables`, and the result is of the same kind.

        >>> inside = [(0, 0), (0, 1)]
        >>> TermOrder().border(inside), TermOrder().border(inside, full=True)
        (((1, 0), (0, 2)), ((1, 0), (0, 2), (1, 1)))
        """
        inside, write = _read_terms(terms, variables)
        return tuple(map(write, sorted((full_border if full else corners)(inside), key=self.key)))

    @property
    def _named(self) -> str:
        """The named order that decides where the rows of weights, if there are any, do not."""
        return self._ties if self._rows else self.name

    @property
    def _by_total_degree(self) -> bool:
        """Whether a term of higher total degree is always the larger."""
        if self._rows:
            return len(set(self._rows[0])) == 1
        return self.name in GRADED_ORDERS or len(self._ranking) == 1

    def _grading(self) -> tuple[int, ...]:
        """The positive weights of the ranked variables whose degree this order compares first."""
        if self._by_total_degree:
            return (1,) * len(self._rows[0] if self._rows else self._ranking)
        if self._rows and min(self._rows[0]) > 0:
            return self._rows[0]
        raise ValueError(
            f"No positive weighted degree grades this {self.name} order: infinitely many terms come before "
            "some variable, so a search by degree would never reach it. The order must be one of 'grlex', "
            "'grevlex' and TermOrder.weighted(...); exact_ideal takes any order."
        )

    def _restricted(self, columns: Sequence[int]) -> Self:
        """The same order on the terms in some of the columns, which are numbered anew."""
        places = [place for place, column in enumerate(self._ranking) if column in columns]
        ranking = tuple(columns.index(self._ranking[place]) for place in places)
        rows = tuple(filter(any, (tuple(row[place] for place in places) for row in self._rows)))
        return replace(self, name=self.name if rows else self._named, _ranking=ranking, _rows=rows)

    def _to_document(self) -> dict[str, Any]:
        weights = {"order_rows": self._rows, "order_ties": self._ties} if self._rows else {}
        return {"order": self.name, "variable_order": self._ranking, **weights}

    @classmethod
    def _from_document(cls, document: Mapping[str, Any], variables: int) -> Self:
        ranking = tuple(check_integer("variable_order", c, least=0) for c in document["variable_order"])
        if len(ranking) != variables:
            raise ValueError("variable_order does not list each column once")
        if document["order"] in _KINDS_WITH_ROWS:
            rows = tuple(row for row in _whole_rows(document["order_rows"]) if any(row))
            return cls(document["order"], ranking, rows, document["order_ties"])
        return cls(document["order"], ranking)

    def __str__(self) -> str:
        return f"weights {', '.join(map(str, self._rows[0]))}" if self.name == "weighted" else self.name

    def __repr__(self) -> str:
        if self.name == "weighted":
            return f"TermOrder.weighted({list(self._rows[0])}, ties={self._ties!r})"
        if self._rows:
            return f"TermOrder.matrix({list(map(list, self._rows))})"
        return f"TermOrder({self.name!r})"

    def _ranked_key(self, powers: Any, total: Any) -> tuple[Any, ...]:
        degrees = [sum(map(mul, row, powers)) for row in self._rows]
        if self._named == "grevlex":
            return (*degrees, total, *[-power for power in reversed(powers)])
        return (*degrees, total, *powers) if self._named == "grlex" else (*degrees, *powers)

    def _square_rows(self) -> Rows:
        """The order as a square matrix: the independent rows of the linear map that its key is."""
        from flint import fmpz_mat

        size = len(self._ranking)
        columns = fmpz_mat([list(self._ranked_key(from_word((place,), size), 1)) for place in range(size)])
        pivots = [next(i for i, value in enumerate(row) if value) for row in columns.rref()[0].tolist()]
        return tuple(tuple(int(columns[place, pivot]) for place in range(size)) for pivot in pivots)


def resolve_order(order: object, ranking: Sequence[int]) -> TermOrder:
    """The user's `order`, which is a name, a TermOrder or a SymPy order, on the columns in `ranking`."""
    name = getattr(order, "alias", None) or order
    if isinstance(order, TermOrder):
        return replace(order, _ranking=tuple(ranking))
    if isinstance(name, str) and name in ORDERS:
        return TermOrder(name, tuple(ranking))
    if callable(order):
        return replace(_from_key(order, len(ranking)), _ranking=tuple(ranking))
    raise ValueError(
        f"order must be one of {', '.join(map(repr, ORDERS))}, a TermOrder or a SymPy order, not {order!r}."
    )


def _from_key(key: Callable[[Term], Any], variables: int) -> TermOrder:
    """SymPy's orders are sort keys that are linear in the exponents, so the variables give their matrix."""

    def flatten(value: Any) -> Iterator[Any]:
        for part in value if isinstance(value, tuple | list) else [value]:
            yield from flatten(part) if isinstance(part, tuple | list) else [part]

    try:
        columns = [list(flatten(key(from_word((place,), variables)))) for place in range(variables)]
    except IndexError:
        raise ValueError(f"The order {key} is for more than the {variables} variables here.") from None
    rows = list(zip(*columns, strict=True))
    for term in (tuple(range(2, variables + 2)), tuple(range(variables + 1, 1, -1))):
        if list(flatten(key(term))) != [sum(map(mul, row, term)) for row in rows]:
            raise ValueError(f"The order {key} does not compare weighted degrees; use TermOrder.matrix.")
    return TermOrder.matrix(rows)


def _block_order(block: Any) -> TermOrder:
    if isinstance(block, TermOrder) and block._rows:
        block = (block, len(block._rows[0]))
    order, size = block if isinstance(block, tuple | list) and len(block) == 2 else ("grevlex", block)
    return resolve_order(order, range(check_integer("A block's number of variables", size)))


def _whole_rows(rows: Any) -> Rows:
    """Multiply each row of weights by its common denominator, which does not change the order."""
    try:
        given = [list(row) for row in rows]
        if not all(isinstance(value, Real) for row in given for value in row):
            raise TypeError
        exact = [[Fraction(str(value)) for value in row] for row in given]
    except (TypeError, ValueError):
        raise ValueError(f"The weights of an order must be rows of finite numbers, not {rows!r}.") from None
    if len({len(row) for row in exact}) != 1 or not exact[0]:
        raise ValueError("The weights of an order must be rows with one number for each variable.")
    units = [math.lcm(*(value.denominator for value in row)) for row in exact]
    whole = tuple(tuple(int(value * unit) for value in row) for row, unit in zip(exact, units, strict=True))
    if max(abs(value) for row in whole for value in row) > _LARGEST_WEIGHT:
        raise ValueError(
            "The weights of an order have too many digits; give small whole numbers or fractions."
        )
    return whole


def _read_terms(
    terms: Iterable[Any], variables: Sequence[Any] | None
) -> tuple[list[Term], Callable[[Term], Any]]:
    """Exponent tuples from tuples or SymPy objects, and the function that converts a tuple back."""
    given = list(terms)
    if not any(is_symbolic(term) or isinstance(term, int) for term in given):
        return checked_terms(given), tuple
    symbols = variables_of(given, variables)
    names = list(map(str, symbols))
    exponents = [term for each in given for term in from_poly(each, names)[0]]
    return checked_terms(exponents), lambda term: math.prod(map(pow, symbols, term))
