"""Polynomials modulo an ideal with a finite O: the border basis and the multiplication matrices."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from polyideal._algebra.border import full_border
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.terms import Term, raised

_MOST_ENTRIES = 1e8  # of all the matrices together


class Quotient:
    """Writes each term of the full border as a combination of the terms of O, its normal form.

    The coefficients may be floats or elements of any exact field, whose 1 is `one`. Column j of
    `matrices[i]` is the normal form of variable i times term j of O.
    """

    def __init__(
        self, inside: Sequence[Term], generators: Sequence[Mapping[Term, Any]], order: TermOrder, one: Any
    ) -> None:
        size, variables = len(inside), len(inside[0])
        if variables * size**2 > _MOST_ENTRIES:
            raise ValueError(
                f"{variables:,} matrices of {size:,} rows have more than {_MOST_ENTRIES:.0e} entries, the "
                "limit; use fewer columns or a larger psi."
            )
        self.inside, self._one = inside, one
        self._places = {term: place for place, term in enumerate(inside)}
        self.matrices = np.full((variables, size, size), one - one)
        for place, term in enumerate(inside):
            for variable, parent in self.parents_inside(term):
                self.matrices[variable, place, parent] = one

        by_lead = {max(generator, key=order.key): generator for generator in generators}
        self.forms: dict[Term, np.ndarray] = {}  # of the full border, ascending
        for term in sorted(full_border(inside), key=order.key):
            form = self._solved_for(term, by_lead[term]) if term in by_lead else self._from_parent(term)
            self.forms[term] = form
            for variable, parent in self.parents_inside(term):
                self.matrices[variable, :, parent] = form

    def parents_inside(self, term: Term) -> list[tuple[int, int]]:
        """Each variable that leaves a term of O when it is divided out, with the place of that term."""
        pairs = ((variable, raised(term, variable, -1)) for variable, power in enumerate(term) if power)
        return [(variable, self._places[parent]) for variable, parent in pairs if parent in self._places]

    def _solved_for(self, lead: Term, generator: Mapping[Term, Any]) -> np.ndarray:
        form = np.full(len(self.inside), self._one - self._one)
        for term, value in generator.items():
            if term != lead:
                form[self._places[term]] = -value / generator[lead]
        return form

    def _from_parent(self, term: Term) -> np.ndarray:
        """Multiply the form of a parent in the border. That needs only smaller terms, which are known."""
        variable = next(i for i, power in enumerate(term) if power and raised(term, i, -1) in self.forms)
        factor, matrix = self.forms[raised(term, variable, -1)], self.matrices[variable]
        used = np.flatnonzero(factor != 0)
        return matrix[:, used] @ factor[used] + (self._one - self._one)


def commutator_size(matrices: np.ndarray) -> float:
    """The largest |AB - BA| / (|A| |B|) over the pairs of float matrices, in the Frobenius norm.

    >>> commutator_size(np.array([[[0, 1], [0, 0]], [[1, 0], [0, 0]]]))
    1.0
    """
    unit = [matrix / np.linalg.norm(matrix) for matrix in matrices if matrix.any()]
    return max((float(np.linalg.norm(a @ b - b @ a)) for a, b in combinations(unit, 2)), default=0.0)
