"""The terms of which a right-hand side may be a sum, and their prices."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Product
from polyideal._dynamics.pde.windows import Orders
from polyideal._evidence.prior import Prior

MAX_TERMS = 600


class Factor(NamedTuple):
    """A derivative of a field, or of its complex conjugate."""

    orders: Orders
    field: int
    conjugate: bool = False


Factors = tuple[Factor, ...]


class Term(NamedTuple):
    """The derivative `outer` of a product. The windows take that derivative, and so need no smoothness."""

    outer: Orders
    factors: Factors
    unit: complex = 1  # i for the imaginary part of a complex coefficient

    @property
    def is_plain(self) -> bool:
        """Whether it is a derivative of an at most quadratic product of the fields, whose noise is least."""
        return len(self.factors) <= 2 and self.outer == self.orders

    @property
    def orders(self) -> Orders:
        return tuple(map(sum, zip(self.outer, *(factor.orders for factor in self.factors), strict=True)))

    def continues(self, other: "Term") -> bool:
        """Whether it would come later in a series: it has more factors, or pairs of further derivatives."""
        further = np.subtract(self.orders, other.orders)
        own, others = (Counter(factor.field for factor in term.factors) for term in (self, other))
        if not further.any():
            return bool(others) and own > others
        return own == others and any(other.orders) and further.min() >= 0 and not np.any(further % 2)

    def expanded(self) -> Counter[Factors]:
        """The products that Leibniz's rule gives, each with its multiple."""
        products = Counter({self.factors: 1})
        for axis in (axis for axis, order in enumerate(self.outer) for _ in range(order)):
            before, products = products, Counter()
            for factors, multiple in before.items():
                for place, factor in enumerate(factors):
                    orders = tuple(order + (each == axis) for each, order in enumerate(factor.orders))
                    others = factors[:place] + factors[place + 1 :]
                    products[tuple(sorted((*others, factor._replace(orders=orders))))] += multiple
        return products


def make_terms(
    is_complex: Sequence[bool], dimensions: int, max_order: int, max_degree: int
) -> tuple[list[Term], int | None]:
    """The terms, the plain ones first; and the most that degree plus order may be, if that was lowered."""
    none = (0,) * (dimensions + 1)
    derivatives = [
        (0, *own) for own in product(range(max_order, -1, -1), repeat=dimensions) if sum(own) <= max_order
    ]
    factors = sorted(
        Factor(orders, field, conjugate)
        for orders in derivatives
        for field, own in enumerate(is_complex)
        for conjugate in (False, True)[: 1 + own]
    )

    def of_size(degree: int, order: int) -> Iterator[Term]:
        divergences = [
            Term(outer, own)
            for own in _products(factors, degree, 0)
            for outer in derivatives
            if sum(outer) == order
        ]
        yield from divergences
        # A product such as u*u_x is itself a derivative, which the windows integrate more exactly.
        whole = {next(iter(each)) for term in divergences if len(each := term.expanded()) == 1}
        yield from (Term(none, own) for own in _products(factors, degree, order) if own not in whole)

    terms = [Term(none, ()), *(term for order in range(max_order + 1) for term in of_size(1, order))]
    limit = None
    for size in range(2, max_degree + max_order + 1):
        degrees = range(max(2, size - max_order), min(size, max_degree) + 1)
        more = [term for degree in degrees for term in of_size(degree, size - degree)]
        if len(terms) + len(more) > MAX_TERMS:
            limit = size - 1
            break
        terms += more
    terms += [term._replace(unit=1j) for term in terms] * any(is_complex)
    return sorted(terms, key=lambda term: not term.is_plain), limit


def _products(factors: Sequence[Factor], degree: int, order: int) -> Iterator[Factors]:
    """The products of `degree` of these factors whose orders sum to `order`."""
    if not degree:
        yield from [()] * (not order)
        return
    allowed = [factor for factor in factors if sum(factor.orders) <= order]
    for place, first in enumerate(allowed):
        yield from (
            (first, *rest) for rest in _products(allowed[place:], degree - 1, order - sum(first.orders))
        )


def price(term: Term, prior: Prior) -> float:
    """That of the products as they are printed, with one constant. Each derivative halves the chance."""
    products = [Product(1, tuple(enumerate(Counter(factors).values()))) for factors in term.expanded()]
    derivatives = sum(term.orders) * math.log(2 * (len(term.outer) - 1))
    return prior.constant + derivatives + sum(prior.of_term(each) - prior.coefficient(1) for each in products)
