"""A fitted polynomial in the form in which the judge prices it."""

from polyideal._algebra.expressions import Product, Sum
from polyideal._results.fitted import FittedPolynomial


def expression_of(polynomial: FittedPolynomial) -> Sum:
    """The polynomial as a tree, whose variables number the columns that it uses."""
    positions = polynomial.positions
    return Sum(
        tuple(
            Product(value, tuple((place, term[p]) for place, p in enumerate(positions) if term[p]))
            for term, value in polynomial.coefficients.items()
        )
    )
