"""CGL and CGIED for one target: which degree, which radius, and whether to refit the chosen terms."""

from collections.abc import Collection, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._estimators.ball import Ball, validate_ball
from polyideal._estimators.training_data import FOLDS
from polyideal._search.equations import MOST_TERMS, stages
from polyideal._search.pointwise import PointForm
from polyideal._terms.library import Library
from polyideal._terms.polynomials import Polynomials

# The regressors validate degrees up to this one. Higher powers swing wildly between the points.
_MAX_DEGREE = 6
_ALWAYS_TRIED = 3  # since an odd function gains nothing from degree 2
# A residual below this share of the target's deviation is rounding, and needs no validation.
_EXACT_RESIDUAL = 1e-6
# A short equation has levelled off when two more degrees leave this share of its residual,
_LEVELLED_RESIDUAL_RATIO = 0.8
# unless the residual is still this share of the target, as when only a term of high degree explains it.
_UNEXPLAINED_RESIDUAL = 0.5
# A longer polynomial is harder to read, so it must lower the mean square error by this share.
_WORTHWHILE_GAIN = 0.02
# Ignoring a relation among the columns must lower the error by this many standard errors, or be chance.
_GAIN_STANDARD_ERRORS = 2.0


class ValidatedPolynomial(NamedTuple):
    polynomial: Polynomials
    radius: float | None  # None if the terms were refitted without the ball
    errors: np.ndarray  # each point's squared error when it was held out, for a target of deviation 1

    @property
    def degree(self) -> int:
        return max(map(sum, self.polynomial.scaled(0)), default=0)

    def beats(self, simpler: "ValidatedPolynomial", sigmas: float = _GAIN_STANDARD_ERRORS) -> bool:
        """Whether the held-out error is lower by a worthwhile share, and by `sigmas` standard errors."""
        gains = simpler.errors - self.errors
        return bool(
            gains.mean()
            > max(_WORTHWHILE_GAIN * simpler.errors.mean(), sigmas * gains.std() / np.sqrt(len(gains)))
        )


def fit_cgl(
    X: np.ndarray, y: np.ndarray, degree: int | None, radius: float | None, leading: Collection[Term] = ()
) -> ValidatedPolynomial:
    """The better of a short refitted equation and a fit in the ball, without multiples of `leading`."""
    folds = np.array_split(np.random.default_rng(0).permutation(len(X)), min(FOLDS, len(X)))
    if radius is not None or len(X) < 2 * FOLDS:
        return _in_ball(X, y, degree, radius, leading, folds)
    unit = Scaling.standard(y[:, None]).scale[0]
    equation = _equation(X, y, degree or _MAX_DEGREE, leading)
    short = ValidatedPolynomial(equation, None, ((equation.values(X)[:, 0] - y) / unit) ** 2)
    if short.errors.mean() <= _EXACT_RESIDUAL**2:
        return short
    shrunk = _in_ball(X, y, degree, None, leading, folds)
    # The equation's terms were chosen on the same points, so its errors are too low by up to this factor.
    # It is validated on the folds only if that could change which fit is better.
    optimism = np.exp(4 * len(equation.scaled(0)) * np.log(len(equation.terms)) / len(X))
    if 1 < shrunk.errors.mean() / short.errors.mean() / (1 - _WORTHWHILE_GAIN) < optimism:
        for fold in folds:
            trial = _equation(np.delete(X, fold, axis=0), np.delete(y, fold), max(short.degree, 1), leading)
            short.errors[fold] = ((trial.values(X[fold])[:, 0] - y[fold]) / unit) ** 2
    gain = 1 - shrunk.errors.mean() / short.errors.mean()
    return shrunk if gain > _WORTHWHILE_GAIN else short


def sparsest_form(fit: ValidatedPolynomial, X: np.ndarray) -> ValidatedPolynomial:
    """Rewrite the fit with fewer terms, which may lie outside O, if that keeps its values on the points."""
    count = len(fit.polynomial.scaled(0))
    if fit.radius is not None or not 1 < count <= MOST_TERMS:
        return fit
    values = fit.polynomial.values(X)
    other = _equation(X, values[:, 0], fit.degree, ())
    same = np.abs(other.values(X) - values).max() <= _EXACT_RESIDUAL * np.ptp(values)
    return fit._replace(polynomial=other) if same and len(other.scaled(0)) < count else fit


def _equation(X: np.ndarray, y: np.ndarray, max_degree: int, leading: Collection[Term]) -> Polynomials:
    form = PointForm(X, y[:, None])
    residuals = [np.inf, np.inf]
    for stage in islice(stages(form, leading), max_degree):
        residuals.append(stage.equations[0].residual)
        if (
            residuals[-1] <= _EXACT_RESIDUAL
            or _LEVELLED_RESIDUAL_RATIO * residuals[-3] < residuals[-1] < _UNEXPLAINED_RESIDUAL
        ):
            break
    return Polynomials.of(stage.library.terms, stage.coefficients * form.units, stage.library.plain_scaling)


def _in_ball(
    X: np.ndarray,
    y: np.ndarray,
    degree: int | None,
    radius: float | None,
    leading: Collection[Term],
    folds: Sequence[np.ndarray],
) -> ValidatedPolynomial:
    scaling, target = Scaling.standard(X), Scaling.standard(y[:, None])
    y = target.apply(y)

    def fit(library: Library) -> ValidatedPolynomial:
        chosen, errors = validate_ball(library, X, y, folds, radius)
        coefficients = Ball(library, library.factor(X, y[:, None]), len(X)).fit(chosen) * target.scale
        coefficients[0] += target.shift[0]
        return ValidatedPolynomial(Polynomials.of(library.terms, coefficients[None], scaling), chosen, errors)

    if degree is not None:
        return fit(Library.up_to(degree, scaling, leading))
    libraries = islice(Library.growing(scaling, leading), _MAX_DEGREE)
    best = fit(next(libraries))
    for library in libraries:
        if library.degree > _ALWAYS_TRIED and len(library) > len(X):
            break
        if (trial := fit(library)).beats(best, sigmas=0):
            best = trial
        elif library.degree >= _ALWAYS_TRIED:
            break
    return best
