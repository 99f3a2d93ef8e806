"""One estimated relation, with the errors of its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.fractions import Rationals, round_to_fractions
from polyideal._results import files
from polyideal._terms.polynomials import Polynomials


@dataclass(frozen=True, eq=False)
class Law:
    """A monic polynomial, twice: in the user's units to be read, and in standard units to be evaluated."""

    estimate: Estimate  # in the user's units, with terms ascending in grlex
    scaled: Estimate  # in standard units, with the same independent errors
    rationals: Rationals

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.estimate.terms

    @property
    def coefficients(self) -> dict[Term, float | Fraction]:
        values = zip(self.terms, self.estimate.coefficients.tolist(), self.rationals, strict=True)
        return {term: value if exact is None else exact for term, value, exact in values}

    @property
    def standard_errors(self) -> np.ndarray:
        return self.estimate.standard_errors

    def rationalized(self) -> Self:
        (estimate, scaled), rationals = round_to_fractions([self.estimate, self.scaled], self.rationals)
        return replace(self, estimate=estimate, scaled=scaled, rationals=rationals)

    def to_document(self) -> dict[str, Any]:
        return {
            "terms": self.terms,
            "user": self.estimate.matrix.tolist(),
            "scaled_terms": self.scaled.terms,
            "scaled": self.scaled.matrix.tolist(),
            "rationals": [exact and exact.as_integer_ratio() for exact in self.rationals],
        }

    @classmethod
    def from_document(cls, document: dict[str, Any], variables: int) -> Self:
        terms, scaled_terms = (
            tuple(map(tuple, files.read_exponents(document[key], variables).tolist()))
            for key in ("terms", "scaled_terms")
        )
        width = max(len(document["user"][0]), 1)
        rationals = tuple(
            None if pair is None else Fraction(pair[0], pair[1]) for pair in document["rationals"]
        )
        if len(rationals) != len(terms):
            raise ValueError("a relation does not have one coefficient per term")
        user = files.read_floats(document["user"], len(terms), width)
        scaled = files.read_floats(document["scaled"], len(scaled_terms), width)
        return cls(Estimate.of_matrix(terms, user), Estimate.of_matrix(scaled_terms, scaled), rationals)


def as_polynomials(laws: Sequence[Law], scaling: Scaling) -> Polynomials:
    places = {term: place for place, term in enumerate(sorted({t for law in laws for t in law.scaled.terms}))}
    coefficients = np.zeros((len(laws), len(places)))
    for row, law in zip(coefficients, laws, strict=True):
        row[[places[term] for term in law.scaled.terms]] = law.scaled.coefficients
    return Polynomials.of(list(places), coefficients, scaling)
