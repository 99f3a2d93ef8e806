"""A polynomial law as the search by degree and the search for exact laws hand it on."""

from typing import NamedTuple

from polyideal._algebra.expressions import Product, Sum
from polyideal._algebra.scaling import Scaling
from polyideal._evidence.doubts import Doubt
from polyideal._evidence.errors import ErrorModel
from polyideal._results.fitted import FittedPolynomial


class JudgedPolynomial(NamedTuple):
    """A law that the judge has accepted, in all the columns that were searched."""

    fitted: FittedPolynomial
    scaling: Scaling  # the standard units of `fitted.scaled`
    errors: ErrorModel
    doubts: tuple[Doubt, ...]

    def widened(self, positions: list[int], columns: int) -> "JudgedPolynomial":
        """The law in a table of so many columns, of which its own are at `positions`."""
        scaling = Scaling.identity(columns)
        scaling.shift[positions], scaling.scale[positions] = self.scaling.shift, self.scaling.scale
        fitted, errors = self.fitted.widened(positions, columns), self.errors.widened(positions, columns)
        return self._replace(fitted=fitted, scaling=scaling, errors=errors)


def expression_of(polynomial: FittedPolynomial) -> Sum:
    """The polynomial as a tree, whose variables number the columns that it uses."""
    positions = polynomial.positions
    return Sum(
        tuple(
            Product(value, tuple((place, term[p]) for place, p in enumerate(positions) if term[p]))
            for term, value in polynomial.coefficients.items()
        )
    )
