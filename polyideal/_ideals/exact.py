"""The vanishing ideal of points over the rationals or a prime field."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.exact.buchberger_moller import MOST_TERMS, Basis, exact_basis
from polyideal._algebra.exact.groebner import cut_basis, groebner_basis
from polyideal._algebra.exact.modular import check_modulus
from polyideal._algebra.exact.points import RationalPoints
from polyideal._algebra.orders import TermOrder, resolve_order
from polyideal._checks import TooManyTerms, check_integer
from polyideal._data.points import ArrayPoints
from polyideal._data.rationals import read_rationals
from polyideal._ideals.columns import rank_variables
from polyideal._results.exact_ideal import ExactIdeal
from polyideal._results.ideal import Ideal

MOST_POINTS, MOST_VARIABLES = 500, 50  # without max_degree
_HIGHEST_DEGREE = 500  # that a saved file can hold


def exact_ideal(
    points: Any,
    order: Any = "grlex",
    *,
    names: Iterable[str] | None = None,
    max_degree: int | None = None,
    variable_order: str | Sequence[str | int] | None = None,
    modulus: int | None = None,
) -> Ideal:
    """The reduced Gröbner basis of all polynomials that are 0 at every point.

    Args:
        points: Rows of integers, fractions, or strings such as "0.1" and "1/3". A float stands for the
            decimal that it prints as. Points may repeat. Without `max_degree`, up to 500 are distinct, in up
            to 50 variables.
        order: "grlex", "grevlex", "lex", a `TermOrder`, or one of SymPy's orders.
        names: One per column. The default is a frame's labels, or x1, x2, ...
        max_degree: Find only the polynomials up to this total degree, and what follows from them. There may
            then be any number of points, and each generator is proved on all of them.
        variable_order: The columns' names or numbers, the largest variable first. None keeps their order.
        modulus: A prime p, to work in the field of p elements and not over the rationals.

    Exact ideals in the same variables and over the same field have `==`, `<=` for containment, `+` for their
    sum and `&` for their intersection.

    >>> print(exact_ideal([(0, 0), (1, "1/2"), (2, 2)], "lex", names=["x", "y"]))
    Exact ideal of 3 points in x, y (lex): 2 generators, 3 terms in O
      y^3 - 5/2*y^2 + y = 0
      x + 2/3*y^2 - 7/3*y = 0
    """
    max_degree = None if max_degree is None else check_integer("max_degree", max_degree)
    if max_degree is not None and max_degree > _HIGHEST_DEGREE:
        raise ValueError(f"max_degree must be at most {_HIGHEST_DEGREE}, not {max_degree}.")
    modulus = check_modulus(modulus)
    given, columns = read_rationals(points, names, modulus=modulus)
    # Only "pearson" looks at the points, and floats are enough for that.
    rounded = given.numerators / given.denominators[:, None] if isinstance(variable_order, str) else []
    ranking = rank_variables(variable_order, ArrayPoints(np.array(rounded, np.float64), columns))
    term_order, distinct = resolve_order(order, ranking), given[given.distinct_rows()]
    if max_degree is not None:
        basis = _basis_up_to(distinct, term_order, max_degree)
    elif len(distinct) <= MOST_POINTS and given.variables <= MOST_VARIABLES:
        basis = exact_basis(distinct, term_order)
    else:
        raise ValueError(
            f"Without max_degree, exact_ideal takes up to {MOST_POINTS} distinct points in {MOST_VARIABLES} "
            f"variables, not {len(distinct):,} in {given.variables}; set max_degree, or use vanishing_ideal."
        )
    return ExactIdeal(columns, term_order, *basis, len(given), distinct.box(), modulus)


def _basis_up_to(points: RationalPoints, order: TermOrder, max_degree: int) -> Basis:
    """Only an order by total degree meets all the polynomials up to a degree, so others start from one."""
    graded = order if order._by_total_degree else TermOrder("grevlex", order._ranking)
    basis = exact_basis(points, graded, max_degree)
    if basis.cut_at is not None and basis.cut_at < max_degree:
        way_out = f"set max_degree={basis.cut_at}" if basis.cut_at else "use vanishing_ideal"
        raise TooManyTerms(
            f"Degree {basis.cut_at + 1} needs more than {MOST_TERMS:,} terms, the limit; use fewer columns, "
            f"or {way_out}."
        )
    if order is graded:
        return basis
    if basis.cut_at is None and len(points) <= MOST_POINTS:
        return exact_basis(points, order)
    return cut_basis(groebner_basis(basis.generators, order, points.modulus), order, max_degree)
