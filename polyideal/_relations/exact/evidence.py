"""Whether a polynomial that vanishes on the points is a law, or only a sign of how few they are.

Any k terms have a combination that vanishes on k - 1 points, and a column with k values is a root of a
polynomial of degree k. Such a polynomial changes when a point or a value is left out. A law does not.
"""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from polyideal._algebra.exact.groebner import to_flint_polynomial
from polyideal._algebra.exact.points import Polynomial
from polyideal._algebra.terms import Term
from polyideal._fitting.thresholds import thresholds

# From row numbers to as many of them as possible on which a polynomial's non-leading terms are independent.
RowBasis = Callable[[np.ndarray], np.ndarray]


class Levels:
    """Which rows of a sample have equal values, column by column."""

    def __init__(self, values: np.ndarray) -> None:
        """`values` are the (rows, columns) numbers, or stand-ins that are equal and zero where those are."""
        self._codes = np.column_stack([np.unique(column, return_inverse=True)[1] for column in values.T])
        self._nonzero = values != 0
        self.counts = self._codes.max(axis=0) + 1  # of each column's distinct values

    def confirm(self, terms: Sequence[Term], candidates: int, row_basis: RowBasis) -> bool:
        """Whether the points confirm the one polynomial in `terms` that vanishes on them.

        Its non-leading terms were chosen among `candidates` terms.
        """
        present, unknowns = np.array(terms) > 0, len(terms) - 1
        columns = np.flatnonzero(present.any(axis=0))
        if (
            len(columns) < 2 or present.all(axis=0).any()
        ):  # it only lists values, or has a variable as a factor
            return False
        codes = self._codes[:, columns]
        # Rows that agree in these columns are one point. Where every term is 0, any coefficients would do.
        mixed = codes @ np.random.default_rng(0).integers(2**48, size=len(columns))
        rows = np.sort(np.unique(mixed, return_index=True)[1])
        rows = rows[~(~self._nonzero[rows] @ present.T).all(axis=1)]
        # A spare point obeys a wrong polynomial about as often as one can guess a column's value.
        bits = (len(rows) - unknowns) * math.log2(self.counts[columns].max())
        if bits < math.log2(math.comb(candidates, unknowns)) + thresholds.exact.spare_bits:
            return False
        # A group is one point, or the rows with one value in a column. Each value of a flag may be needed.
        groups = np.column_stack([np.arange(len(codes)), codes[:, self.counts[columns] > 2]])
        return not _some_group_is_needed(rows, groups, unknowns, row_basis)


def _some_group_is_needed(rows: np.ndarray, groups: np.ndarray, rank: int, row_basis: RowBasis) -> bool:
    """Whether the rank falls without some group of rows. Such a group has a row in every row basis."""

    def groups_of(basis: np.ndarray) -> set[tuple[int, int]]:
        return {pair for row in groups[basis].tolist() for pair in enumerate(row)}

    shuffle = np.random.default_rng(0).permutation
    basis = row_basis(rows)
    suspects = groups_of(basis)
    while suspects:
        kind, group = max(suspects)  # values come before single points, since they are larger groups
        others = shuffle(rows[groups[rows, kind] != group])
        # Rows that were not in the last basis go first, so that the next shares few groups with it.
        basis = row_basis(others[np.argsort(np.isin(others, basis), kind="stable")])
        if len(basis) < rank:
            return True
        suspects &= groups_of(basis)
    return False


def lists_cases(polynomial: Polynomial) -> bool:
    """Whether it is a product that only lists the values of a quantity, or the cases in which a law fails.

    A product of two curved factors is kept, as (ad - bc)^2 = 1 says that a determinant is 1 up to its sign.
    """
    factors = [factor for factor, _ in to_flint_polynomial(polynomial).factor()[1]]
    plain = (each.total_degree() == 1 or np.count_nonzero(each.degrees()) == 1 for each in factors)
    return len(factors) > 2 or (len(factors) == 2 and any(plain))


def is_plain_sum(polynomial: Mapping[Term, int], rows: int) -> bool:
    """Whether it says that a column is constant, or that columns add up to a constant, as indicators do."""
    coefficients = [value for term, value in polynomial.items() if any(term)]
    enough_rows = rows >= thresholds.exact.rows_per_indicator * len(coefficients)
    return enough_rows and max(map(sum, polynomial)) == 1 and set(coefficients) == {1}
