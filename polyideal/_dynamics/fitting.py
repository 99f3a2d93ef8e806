"""From checked data to equations: in the weak form, or at the points if derivatives are given."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._dynamics.balance import balance
from polyideal._dynamics.inputs import Series, with_held_controls
from polyideal._dynamics.joint import refit_jointly
from polyideal._dynamics.state_ideal import state_leading_terms
from polyideal._dynamics.track import make_track
from polyideal._dynamics.weak import WeakForm
from polyideal._fitting.equations import Form, Stage, stages
from polyideal._fitting.pointwise import PointForm

_NOISE_ROUNDS = 2


class Fit(NamedTuple):
    stage: Stage
    beyond: Stage | None  # a better fit past the degree cap
    leading: tuple[Term, ...]  # of the generators among the states
    units: np.ndarray  # of the right-hand sides
    noise: np.ndarray  # of the states
    smoothed: np.ndarray  # the variables
    coarseness: np.ndarray  # of each equation's integrals


def fit_series(series: Series, order: int, noise: np.ndarray | None, max_degree: int) -> Fit:
    if series.derivatives is not None:
        return _at_points(series, series.derivatives, order, noise, max_degree)
    readings = filter(None, (series, with_held_controls(series)))
    fits = [_in_weak_form(reading, order, noise, max_degree) for reading in readings]
    return min(fits, key=lambda fit: np.prod([equation.residual + 1e-9 for equation in fit.stage.equations]))


def _cgied(form: Form, smoothed: np.ndarray, noise: np.ndarray, max_degree: int) -> Fit:
    leading = state_leading_terms(smoothed[:, : len(noise)], noise, max_degree)
    others = (0,) * (smoothed.shape[1] - len(noise))
    search = stages(form, [term + others for term in leading], exchange=True)
    *_, stage = islice(search, max_degree)
    beyond = next((later for later in search if later.degree > max_degree), None)
    stage = balance(form, stage, smoothed[:, : len(noise)], leading)
    return Fit(stage, beyond, leading, form.units, noise, smoothed, np.zeros(len(noise)))


def _in_weak_form(series: Series, order: int, noise: np.ndarray | None, max_degree: int) -> Fit:
    track = make_track(series, order, noise)
    form = WeakForm(track)
    fit = _cgied(form, track.smoothed, track.noise, max_degree)
    stage = refit_jointly(form, fit.stage)
    coarseness = [form.coarseness(stage.library, i, row) for i, row in enumerate(stage.coefficients)]
    return fit._replace(stage=stage, coarseness=np.array(coarseness))


def _at_points(
    series: Series, derivatives: np.ndarray, order: int, noise: np.ndarray | None, max_degree: int
) -> Fit:
    count = series.states.shape[1]
    track = None if series.t is None else make_track(series, order, noise)
    points = track.points if track else np.hstack([series.states, series.controls])

    def fit_with(level: np.ndarray) -> tuple[PointForm, Fit]:
        form = PointForm(points, derivatives, np.pad(level, (0, points.shape[1] - count)))
        return form, _cgied(form, points, level, max_degree)

    if noise is not None:
        return fit_with(noise)[1]
    form, fit = fit_with(np.zeros(count))
    for _ in range(_NOISE_ROUNDS):
        if track:  # on coarse samples its estimate holds some signal, which the residuals then do not show
            level = track.noise * form.noise_share(fit.stage.library, fit.stage.coefficients, track.noise)
        else:
            level = form.implied_noise(fit.stage.library, fit.stage.coefficients, count)
        if np.allclose(level, fit.noise, rtol=0.02, atol=0):
            break
        form, fit = fit_with(level)
    return fit
