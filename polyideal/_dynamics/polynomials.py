"""Propose polynomials by CGIED: in the weak form, or at the points for maps and given derivatives."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Sum, polynomial
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._dynamics.series import Series
from polyideal._dynamics.signals import rms, rough_columns
from polyideal._dynamics.state_ideal import state_leading_terms
from polyideal._dynamics.track import Track
from polyideal._dynamics.weak import WeakForm
from polyideal._evidence.column_noise import noise_in_variables
from polyideal._evidence.conventions import VARIANCE_ALLOWANCE
from polyideal._fitting.estimate import Estimate
from polyideal._search.equations import Equation, Stage, stages
from polyideal._search.likelihood import RESOLUTION
from polyideal._search.pointwise import PointForm

# A share of a state's deviation, or of its noise, that is too small to matter: as a part in a linear
# invariant, as the scatter about one, or as a reason to fit again.
_NEGLIGIBLE = 0.02


class Proposal(NamedTuple):
    form: WeakForm | PointForm
    stage: Stage
    beyond: Stage | None  # a better fit past the degree cap
    leading: tuple[Term, ...]  # of the generators among the states
    noise: np.ndarray  # of the states
    smoothed: np.ndarray  # the variables
    held: tuple[int, ...] = ()  # the controls that keep their value from one sample to the next

    def estimates(self, target: int) -> list[Estimate]:
        """The best polynomial for one equation and then its rivals, in the user's units, by falling terms."""
        equation, scale, converted = self.stage.equations[target], self.form.scaling.scale, []
        higher = [self.beyond.equations[target].estimate] if self.beyond else []
        for each in (equation.estimate, *equation.rivals, *higher):
            with np.errstate(all="ignore"):
                exponents = np.reshape(each.terms, (-1, len(scale)))
                sizes = self.form.units[target] / np.prod(scale**exponents, axis=1)
            if not (np.isfinite(sizes).all() and sizes.all()):
                raise ValueError("The terms of these states pass the range of floats; change their units.")
            converted.append(Estimate.of_matrix(each.terms[::-1], (each.matrix * sizes[:, None])[::-1]))
        return converted

    def polynomials(self, target: int) -> list[Sum]:
        return [polynomial(dict(zip(e.terms, e.coefficients, strict=True))) for e in self.estimates(target)]


def propose(series: Series, order: int, max_degree: int, discrete: bool) -> Proposal:
    if discrete:
        return _as_map(series, order, max_degree)
    if series.derivatives.size:
        return _with_derivatives(series, order, max_degree)

    def fit(series: Series) -> Proposal:
        track = Track(series, order)
        return _cgied(WeakForm(track), track.smoothed, rms(track.noise), max_degree)

    fits = [fit(series)]
    if (rough := rough_columns(series.controls, series.pieces)).any():
        # A control that is held until the next sample acts half a step later than the curve through them.
        before = np.arange(len(series.t)) - (np.diff(series.piece, prepend=-1) == 0)
        delayed = np.where(rough, (series.controls + series.controls[before]) / 2, series.controls)
        fits.append(
            fit(replace(series, controls=delayed))._replace(held=tuple(np.flatnonzero(rough).tolist()))
        )
    return min(fits, key=lambda fit: np.prod([each.residual + RESOLUTION for each in fit.stage.equations]))


def _cgied(form: WeakForm | PointForm, smoothed: np.ndarray, noise: np.ndarray, max_degree: int) -> Proposal:
    states = smoothed[:, : len(noise)]
    leading, others = state_leading_terms(states, noise, max_degree), (0,) * (smoothed.shape[1] - len(noise))
    search = stages(form, [term + others for term in leading], exchange=True)
    *_, stage = islice(search, max_degree)
    beyond = next((later for later in search if later.degree > max_degree), None)
    return Proposal(form, _balanced(form, stage, states, leading), beyond, leading, noise, smoothed)


def _balanced(
    form: WeakForm | PointForm, stage: Stage, states: np.ndarray, leading: tuple[Term, ...]
) -> Stage:
    """If S + I + R is constant, then I' is -S' - R'. So the longest equation takes the terms of the others.

    Its own terms may only follow a solver's errors, so they stand only if they leave no misfit and no rival.
    """
    library, equations, scaled = stage.library, list(stage.equations), Scaling.standard(states).apply(states)
    dependent = [term.index(1) for term in leading if sum(term) == 1]
    free = np.delete(np.arange(scaled.shape[1]), dependent)
    for state in dependent:
        weights = np.linalg.lstsq(scaled[:, free], scaled[:, state])[0]
        tied = [state, *free[np.abs(weights) > _NEGLIGIBLE]]
        *others, target = sorted(tied, key=lambda member: len(equations[member].estimate.terms))
        own = equations[target]
        support = tuple(sorted({place for other in others for place in equations[other].support(library)}))
        is_exact = np.std(scaled[:, state] - scaled[:, free] @ weights) < _NEGLIGIBLE
        if is_exact and (own.rivals or own.unexplained) and 0 < len(support) < len(own.estimate.terms):
            problem = form.problem(library, target, own.coefficients(library))
            estimate = form.estimate(library, target, problem, support)
            equations[target] = Equation(estimate, (), *form.misfit(library, target, problem.refit(support)))
    return stage._replace(equations=equations)


def _with_derivatives(series: Series, order: int, max_degree: int) -> Proposal:
    count, track = series.states.shape[1], Track(series, order) if series.has_times else None
    points = track.points if track else np.hstack([series.states, series.controls])

    def form_with(level: np.ndarray) -> PointForm:
        return PointForm(points, series.derivatives, np.pad(level, (0, points.shape[1] - count)))

    def implied(form: PointForm, residuals: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        residuals, scale = residuals[form.some_rows], form.scaling.scale[:count]
        slopes = slopes[form.some_rows, :, :count]
        if not track:
            return noise_in_variables(residuals, slopes, RESOLUTION) * scale
        # On coarse samples the track's estimate holds some signal, which the residuals then do not show.
        caused = np.sum((slopes * rms(track.noise) / scale) ** 2, axis=(0, 2))
        allowed = VARIANCE_ALLOWANCE * np.sum(residuals**2, axis=0)
        return rms(track.noise) * np.sqrt(np.min(allowed[caused > 0] / caused[caused > 0], initial=1))

    return _with_noise(form_with, implied, rms(series.noise), max_degree)


def _as_map(series: Series, lags: int, max_degree: int) -> Proposal:
    """The variables are x[n], x[n-1], ..., and then the controls at n.

    A state's noise enters one residual as the target and the next as a variable, and a disturbance that
    drives the map enters only one. The sums and differences of consecutive residuals tell them apart.
    """
    rows = np.concatenate([np.arange(piece.start + lags - 1, piece.stop - 1) for piece in series.pieces])
    points = np.hstack([*(series.states[rows - lag] for lag in range(lags)), series.controls[rows]])
    count, early, late = series.states.shape[1], slice(0, len(rows) - 1, 2), slice(1, len(rows), 2)

    def form_with(level: np.ndarray) -> PointForm:
        noise = np.pad(np.tile(level, lags), (0, series.controls.shape[1]))
        return PointForm(points, series.states[rows + 1], noise, level)

    def implied(form: PointForm, residuals: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        # How the residuals respond to noise of deviation 1, by (row, equation, step from n + 1 back, state).
        past = -(slopes / form.scaling.scale)[:, :, : count * lags].reshape(len(rows), count, lags, count)
        own = np.broadcast_to(np.diag(1 / form.units)[:, None], (len(rows), count, 1, count))
        responses = np.concatenate([own, past], axis=2) * (scale := form.scaling.scale[:count])
        separate = np.sum(responses[early] ** 2 + responses[late] ** 2, axis=2)
        shared = 2 * np.sum(responses[early, :, :-1] * responses[late, :, 1:], axis=2)
        shared[rows[late] != rows[early] + 1] = 0
        combined = np.hstack([residuals[late] + residuals[early], residuals[late] - residuals[early]])
        variances = np.hstack([separate + shared, separate - shared]).clip(0).reshape(-1, count, count)
        return noise_in_variables(combined.reshape(-1, count), np.sqrt(variances), RESOLUTION) * scale

    return _with_noise(form_with, implied, rms(series.noise), max_degree)


def _with_noise(
    form_with: Callable[[np.ndarray], PointForm], implied: Callable, given: np.ndarray, max_degree: int
) -> Proposal:
    """Fit, and estimate the noise that is NaN in `given`, by turns.

    `implied` takes the form, its (rows, equations) residuals, and their slopes in the scaled variables.
    """
    level, unknown = np.nan_to_num(given), np.isnan(given)
    for rounds_left in range(2 * unknown.any(), -1, -1):
        form = form_with(level)
        fit = _cgied(form, form.points, level, max_degree)
        if rounds_left:
            library, equations = fit.stage.library, fit.stage.coefficients
            residuals = [form.residual(library, target, each) for target, each in enumerate(equations)]
            slopes = [library.with_gradient(each, form.points)[1] for each in equations]
            level = np.where(unknown, implied(form, np.stack(residuals, 1), np.stack(slopes, 1)), given)
        if np.allclose(level, fit.noise, _NEGLIGIBLE, 0):
            break
    return fit
