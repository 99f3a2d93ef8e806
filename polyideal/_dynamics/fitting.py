"""Propose polynomials: in the weak form, or at the points for maps and given derivatives."""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Sum, polynomial
from polyideal._algebra.terms import Term
from polyideal._dynamics.balance import balance
from polyideal._dynamics.inputs import Series, with_held_controls
from polyideal._dynamics.maps import map_noise, transitions
from polyideal._dynamics.signals import rms, rough_columns
from polyideal._dynamics.state_ideal import state_leading_terms
from polyideal._dynamics.track import Track
from polyideal._dynamics.weak import WeakForm
from polyideal._fitting.estimate import Estimate
from polyideal._search.equations import Stage
from polyideal._search.likelihood import RESOLUTION
from polyideal._search.pointwise import PointForm
from polyideal._search.wide import sparse_stages

_NOISE_TOLERANCE = 0.02  # a smaller change in the noise is worth no further fit


class Proposal(NamedTuple):
    form: WeakForm | PointForm
    stage: Stage
    beyond: Stage | None  # a better fit past the degree cap
    leading: tuple[Term, ...]  # of the generators among the states
    noise: np.ndarray  # of the states
    smoothed: np.ndarray  # the variables
    held: tuple[int, ...] = ()  # the controls that keep their value from one sample to the next

    def in_user_units(self, target: int, estimate: Estimate) -> Estimate:
        """An estimate of the stage, whose terms are then of the user's variables, the highest first."""
        order = sorted(range(len(estimate.terms)), key=lambda i: (sum(estimate.terms[i]), estimate.terms[i]))[
            ::-1
        ]
        terms, scale = [estimate.terms[place] for place in order], self.form.scaling.scale
        with np.errstate(all="ignore"):
            sizes = self.form.units[target] / np.prod(scale ** np.reshape(terms, (-1, len(scale))), axis=1)
        if not (np.isfinite(sizes).all() and sizes.all()):
            raise ValueError("The terms of these states pass the range of floats; change their units.")
        return Estimate.of_matrix(terms, estimate.matrix[order] * sizes[:, None])

    def polynomials(self, target: int) -> list[Sum]:
        """The best for one equation, and then its rivals."""
        equation = self.stage.equations[target]
        higher = [self.beyond.equations[target].estimate] if self.beyond else []
        estimates = (
            self.in_user_units(target, each) for each in (equation.estimate, *equation.rivals, *higher)
        )
        return [polynomial(dict(zip(each.terms, each.coefficients, strict=True))) for each in estimates]


def propose(series: Series, order: int, max_degree: int, discrete: bool) -> Proposal:
    if discrete:
        return _as_map(series, order, max_degree)
    if series.derivatives is not None:
        return _at_points(series, series.derivatives, order, max_degree)
    fits = [_in_weak_form(series, order, max_degree)]
    if (rough := rough_columns(series.controls, series.pieces)).any():
        fit = _in_weak_form(with_held_controls(series, rough), order, max_degree)
        fits.append(fit._replace(held=tuple(np.flatnonzero(rough).tolist())))
    return min(fits, key=lambda fit: np.prod([each.residual + RESOLUTION for each in fit.stage.equations]))


def _in_weak_form(series: Series, order: int, max_degree: int) -> Proposal:
    track = Track(series, order)
    return _cgied(WeakForm(track), track.smoothed, rms(track.noise), max_degree)


def _cgied(form: WeakForm | PointForm, smoothed: np.ndarray, noise: np.ndarray, max_degree: int) -> Proposal:
    leading = state_leading_terms(smoothed[:, : len(noise)], noise, max_degree)
    others = (0,) * (smoothed.shape[1] - len(noise))
    search = sparse_stages(form, [term + others for term in leading])
    *_, stage = islice(search, max_degree)
    beyond = next((later for later in search if later.degree > max_degree), None)
    stage = balance(form, stage, smoothed[:, : len(noise)], leading)
    return Proposal(form, stage, beyond, leading, noise, smoothed)


def _at_points(series: Series, derivatives: np.ndarray, order: int, max_degree: int) -> Proposal:
    count = series.states.shape[1]
    track = None if series.t is None else Track(series, order)
    points = track.points if track else np.hstack([series.states, series.controls])

    def form_with(level: np.ndarray) -> PointForm:
        return PointForm(points, derivatives, np.pad(level, (0, points.shape[1] - count)))

    def implied(form: PointForm, stage: Stage) -> np.ndarray:
        if track:  # on coarse samples its estimate holds some signal, which the residuals then do not show
            return form.bounded_noise(stage.library, stage.coefficients, rms(track.noise))
        return form.implied_noise(stage.library, stage.coefficients, count)

    return _with_noise(form_with, implied, rms(series.noise), max_degree)


def _as_map(series: Series, lags: int, max_degree: int) -> Proposal:
    rows, points, successors = transitions(series, lags)

    def form_with(level: np.ndarray) -> PointForm:
        return PointForm(
            points, successors, np.pad(np.tile(level, lags), (0, series.controls.shape[1])), level
        )

    def implied(form: PointForm, stage: Stage) -> np.ndarray:
        return map_noise(form, stage, rows, lags)

    return _with_noise(form_with, implied, rms(series.noise), max_degree)


def _with_noise(
    form_with: Callable[[np.ndarray], PointForm],
    implied: Callable[[PointForm, Stage], np.ndarray],
    given: np.ndarray,
    max_degree: int,
) -> Proposal:
    """Fit, and estimate from the residuals the noise that is NaN in `given`, by turns."""
    level, unknown = np.nan_to_num(given), np.isnan(given)
    for rounds_left in range(2 * unknown.any(), -1, -1):
        form = form_with(level)
        fit = _cgied(form, form.points, level, max_degree)
        level = np.where(unknown, implied(form, fit.stage), given) if rounds_left else level
        if np.allclose(level, fit.noise, _NOISE_TOLERANCE, 0):
            break
    return fit
