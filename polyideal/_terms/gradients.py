"""The values of polynomials together with their gradients."""

import numpy as np

from polyideal._terms.library import Library
from polyideal._terms.polynomials import Polynomials


class Gradients:
    """Differentiates the polynomials once, so that they can be evaluated on many chunks of points."""

    def __init__(self, polynomials: Polynomials) -> None:
        library = Library.with_divisors(polynomials.terms, polynomials.scaling)
        coefficients = np.zeros((len(library), len(polynomials)))
        coefficients[[library.places[t] for t in polynomials.terms]] = polynomials.coefficients.toarray().T
        self._shape = len(polynomials), 1 + library.variables
        self._stacked = library.with_derivatives(coefficients, polynomials.scaling)

    def at(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values (points, polynomials), and gradients (points, polynomials, variables).

        `X` is in the user's units, and the gradients are with respect to the scaled variables.
        """
        both = self._stacked.values(X).reshape(len(X), *self._shape)
        return both[:, :, 0], both[:, :, 1:]
