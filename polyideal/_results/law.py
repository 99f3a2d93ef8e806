"""One estimated relation, with the errors of its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._results import files
from polyideal._terms.polynomials import Polynomials

_SIGMAS = 3.5
_LARGEST_DENOMINATOR = 1000


@dataclass(frozen=True, eq=False)
class Law:
    """A monic polynomial, twice: in the user's units to be read, and in standard units to be evaluated.

    In each matrix the first column holds the coefficients, and the rest, E, their errors: E @ E.T is the
    covariance. Both share the independent errors that E's columns stand for.
    """

    terms: tuple[Term, ...]  # ascending in grlex
    user: np.ndarray
    scaled_terms: tuple[Term, ...]
    scaled: np.ndarray
    rationals: tuple[Fraction | None, ...]  # the coefficients that are exact

    @property
    def coefficients(self) -> dict[Term, float | Fraction]:
        values = zip(self.terms, self.user[:, 0].tolist(), self.rationals, strict=True)
        return {term: value if exact is None else exact for term, value, exact in values}

    @property
    def standard_errors(self) -> np.ndarray:
        return np.hypot.reduce(self.user[:, 1:], axis=1, initial=0.0)

    def rationalized(self) -> Self:
        """Fix the surest coefficient, move the others as their covariance says, and go on."""
        law = self
        while True:
            errors = law.standard_errors
            choices = [
                (errors[place] * fraction.denominator**2, place, fraction)
                for place, exact in enumerate(law.rationals)
                if exact is None and (fraction := _telling_fraction(law.user[place, 0], errors[place]))
            ]
            if not choices:
                return law
            law = law._fixed(*min(choices)[1:])

    def _fixed(self, place: int, value: Fraction) -> Self:
        error = max(self.standard_errors[place], 1e-300)
        direction = self.user[place, 1:] / error
        change = np.r_[(self.user[place, 0] - float(value)) / error, direction]
        user, scaled = (
            matrix - np.outer(matrix[:, 1:] @ direction, change) for matrix in (self.user, self.scaled)
        )
        user[place] = 0
        user[place, 0] = value
        rationals = (*self.rationals[:place], value, *self.rationals[place + 1 :])
        return replace(self, user=user, scaled=scaled, rationals=rationals)

    def to_document(self) -> dict[str, Any]:
        return {
            "terms": self.terms,
            "user": self.user.tolist(),
            "scaled_terms": self.scaled_terms,
            "scaled": self.scaled.tolist(),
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
        return cls(
            terms,
            user,
            scaled_terms,
            files.read_floats(document["scaled"], len(scaled_terms), width),
            rationals,
        )


def as_polynomials(laws: Sequence[Law], scaling: Scaling) -> Polynomials:
    places = {term: place for place, term in enumerate(sorted({t for law in laws for t in law.scaled_terms}))}
    coefficients = np.zeros((len(laws), len(places)))
    for row, law in zip(coefficients, laws, strict=True):
        row[[places[term] for term in law.scaled_terms]] = law.scaled[:, 0]
    return Polynomials.of(list(places), coefficients, scaling)


def _telling_fraction(value: float, error: float) -> Fraction | None:
    """The fraction within the error of `value`, if its denominator q is too small for that to be chance.

    A random number lies within w of a fraction of denominator up to q with a chance of about w q^2. The
    limit on that chance falls with q, so that its sum over all q stays small too.

    >>> _telling_fraction(0.4991, 0.001), _telling_fraction(1.8769, 0.001)
    (Fraction(1, 2), None)
    """
    reach = _SIGMAS * error + 1e-13 * abs(value)
    largest = min(int((0.25 / max(reach, 1e-300)) ** 0.25), _LARGEST_DENOMINATOR)
    if not largest:
        return None
    fraction = Fraction(value).limit_denominator(largest)
    return fraction if abs(fraction - value) <= reach else None
