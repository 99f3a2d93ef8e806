"""CGIED for prediction: CGAVI on the inputs, then CGL on the order ideal."""

import numpy as np

from polyideal._algebra.terms import Term, divides
from polyideal._estimators.cgl import ValidatedPolynomial, fit_cgl, sparsest_form
from polyideal._ideals.invariants import invariants, leading_terms
from polyideal._terms.polynomials import Polynomials

# On standardized columns, a relation within this rmse holds up to the digits that tables keep.
_EXACT_PSI = 1e-5
# Exact relations are sought up to this degree. Higher ones seldom remove a term that a fit would use.
_EXACT_RELATION_DEGREE = 3
# A relation within this rmse makes its terms so nearly dependent that their coefficients are unstable.
_NOISY_PSI = 0.03
# Past this degree, nearly every table of skewed or discrete columns has such near relations.
_NOISY_RELATION_DEGREE = 2


def fit_cgied(
    X: np.ndarray, Y: np.ndarray, degree: int | None, radius: float | None, psi: float | None
) -> tuple[list[ValidatedPolynomial], Polynomials]:
    """One fit per column of `Y`, and the relations among the columns of `X`."""
    last_first = list(reversed(range(X.shape[1])))

    def fits_without(leading: tuple[Term, ...]) -> list[ValidatedPolynomial]:
        return [fit_cgl(X, y, degree, radius, leading) for y in Y.T]

    level = _EXACT_PSI if psi is None else psi
    leading = leading_terms(X, level, degree or _EXACT_RELATION_DEGREE, last_first)
    levels = dict.fromkeys(leading, max(level, _EXACT_PSI))
    fits = fits_without(leading)
    if psi is None:
        noisy = leading_terms(
            X,
            _NOISY_PSI,
            min(degree or _NOISY_RELATION_DEGREE, _NOISY_RELATION_DEGREE),
            last_first,
        )
        if not set(noisy) <= set(leading):
            kept = tuple(term for term in leading if not any(divides(lower, term) for lower in noisy))
            # A target may depend on just the small difference that a noisy relation ignores.
            trials = fits_without(noisy + kept)
            if not any(fit.beats(trial) for fit, trial in zip(fits, trials, strict=True)):
                leading, fits, levels = noisy + kept, trials, levels | dict.fromkeys(noisy, _NOISY_PSI)
    if leading:
        fits = [sparsest_form(fit, X) for fit in fits]
    return fits, invariants(X, {term: levels[term] for term in leading}, noise=np.zeros(X.shape[1]))
