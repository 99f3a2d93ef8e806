"""Rewrite a polynomial by equations that need not be a Gröbner basis, and solve one for a variable."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

from polyideal._algebra.division import remainder
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import ROUNDING
from polyideal._algebra.terms import Term, divides, product, quotient

if TYPE_CHECKING:
    import sympy

Exact = Mapping[Term, Fraction]


def rewrite(
    polynomial: Exact, equations: Sequence[Exact], order: TermOrder, exact: bool
) -> dict[Term, Fraction]:
    """The remainder of the polynomial after division by the equations, in a graded order.

    `exact` equations are first completed by Buchberger's algorithm, up to the polynomial's degree. The
    S-polynomials of estimated ones hold only their errors, so those are just reduced by each other.
    """
    degree, tolerance = max(map(sum, polynomial), default=0), 0.0 if exact else ROUNDING
    basis: dict[Term, Exact] = {}
    pending = sorted(equations, key=lambda equation: order.key(max(equation, key=order.key)), reverse=True)
    while pending:
        new = remainder(pending.pop(), list(basis), basis.__getitem__, order, tolerance)
        if not new:
            continue
        lead = max(new, key=order.key)
        for other in basis if exact else ():
            multiple = tuple(map(max, lead, other))
            if sum(multiple) <= degree and not divides(product(lead, other), multiple):
                # Division takes the older equation first, and so turns this multiple into their S-polynomial.
                shifted = {product(term, quotient(multiple, lead)): value for term, value in new.items()}
                pending.insert(0, shifted)
        basis[lead] = new
    return remainder(polynomial, list(basis), basis.__getitem__, order, tolerance)


def branches(polynomial: sympy.Poly, variable: sympy.Symbol) -> tuple[sympy.Expr, ...]:
    """The roots of the polynomial in one of its variables, without the complex roots of a pure power."""
    import sympy

    place = polynomial.gens.index(variable)
    parts = defaultdict(list)
    for term, value in polynomial.terms():
        factors = (
            symbol**power for symbol, power in zip(polynomial.gens, term, strict=True) if symbol != variable
        )
        parts[term[place]].append((1 if value == sympy.Float(1) else value) * sympy.Mul(*factors))
    coefficients = {power: sympy.Add(*terms) for power, terms in parts.items()}
    degree = max(coefficients)
    if coefficients.keys() <= {0, degree}:
        ratio = -coefficients.get(0, sympy.S.Zero) / coefficients[degree]
        if degree == 1 or ratio == 0:
            return (ratio,)
        root = sympy.root(ratio, degree)
        return (sympy.sign(ratio) * sympy.root(abs(ratio), degree),) if degree % 2 else (-root, root)
    # SymPy's formulas are fast and exact on bare symbols, so the coefficients go in afterwards.
    unknowns = {power: sympy.Dummy() for power in coefficients}
    roots = sympy.roots(
        sympy.Add(*(unknown * variable**power for power, unknown in unknowns.items())), variable
    )
    if sum(roots.values()) < degree:
        raise ValueError(
            f"The law has degree {degree} in {variable}, and no formula gives its roots; use fill()."
        )
    return tuple(
        root.xreplace({unknowns[power]: coefficients[power] for power in unknowns}) for root in roots
    )
