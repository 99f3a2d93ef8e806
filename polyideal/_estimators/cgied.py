"""CGIED for prediction: CGAVI on the inputs, then CGL on the order ideal."""

import numpy as np

from polyideal._algebra.terms import Term, divides
from polyideal._estimators.cgl import ValidatedPolynomial, fit_cgl, sparsest_form
from polyideal._fitting.thresholds import thresholds
from polyideal._ideals.invariants import invariants, leading_terms
from polyideal._terms.polynomials import Polynomials

_RULES = thresholds.learning


def fit_cgied(
    X: np.ndarray, Y: np.ndarray, degree: int | None, radius: float | None, psi: float | None
) -> tuple[list[ValidatedPolynomial], Polynomials]:
    """One fit per column of `Y`, and the relations among the columns of `X`."""
    last_first = list(reversed(range(X.shape[1])))

    def fits_without(leading: tuple[Term, ...]) -> list[ValidatedPolynomial]:
        return [fit_cgl(X, y, degree, radius, leading) for y in Y.T]

    level = _RULES.exact_psi if psi is None else psi
    leading = leading_terms(X, level, degree or _RULES.exact_relation_degree, last_first)
    levels = dict.fromkeys(leading, max(level, _RULES.exact_psi))
    fits = fits_without(leading)
    if psi is None:
        noisy = leading_terms(
            X,
            _RULES.noisy_psi,
            min(degree or _RULES.noisy_relation_degree, _RULES.noisy_relation_degree),
            last_first,
        )
        if not set(noisy) <= set(leading):
            kept = tuple(term for term in leading if not any(divides(lower, term) for lower in noisy))
            # A target may depend on just the small difference that a noisy relation ignores.
            trials = fits_without(noisy + kept)
            if not any(fit.beats(trial) for fit, trial in zip(fits, trials, strict=True)):
                leading, fits, levels = noisy + kept, trials, levels | dict.fromkeys(noisy, _RULES.noisy_psi)
    if leading:
        fits = [sparsest_form(fit, X) for fit in fits]
    return fits, invariants(X, {term: levels[term] for term in leading}, noise=np.zeros(X.shape[1]))
