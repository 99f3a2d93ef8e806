"""The result of `Ideal.multiplication_matrices`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import DIGITS, format_term
from polyideal._algebra.terms import Term
from polyideal._results.report import SHOWN_TERMS


class MultiplicationMatrices(Sequence[Any]):
    """One matrix per variable, picked by its position, name or symbol.

    Attributes:
        basis: The terms of O, which stand for the rows and the columns.
        commutator: The largest |AB - BA| / (|A| |B|) over the pairs of matrices, in the Frobenius norm and in
            scaled coordinates. It is 0 exactly if the generators are a Gröbner basis.
    """

    def __init__(
        self, matrices: Sequence[Any], commutator: float, basis: tuple[Term, ...], names: tuple[str, ...]
    ) -> None:
        self._matrices, self._names = tuple(matrices), names
        self.commutator, self.basis = commutator, basis

    def __len__(self) -> int:
        return len(self._matrices)

    def __getitem__(self, variable: Any) -> Any:
        if isinstance(variable, str) or hasattr(variable, "name"):
            return dict(zip(self._names, self._matrices, strict=True))[str(variable)]
        return self._matrices[variable]

    def __repr__(self) -> str:
        size = len(self.basis)
        lines = [f"Multiplication matrices of size {size} x {size}, with commutator {self.commutator:.2g}"]
        if max(size, len(self)) <= SHOWN_TERMS:
            lines.append(f"Basis: {', '.join(format_term(term, self._names) for term in self.basis)}")
            for name, matrix in zip(self._names, self._matrices, strict=True):
                lines += [f"{TEXT.name(name)}:", np.array2string(np.array(matrix), precision=DIGITS)]
        return "\n".join(lines)
