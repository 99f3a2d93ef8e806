"""From checked data to polynomials: in the weak form, or at the points for maps and given derivatives."""

from collections.abc import Callable
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._dynamics.balance import balance
from polyideal._dynamics.inputs import Series, with_held_controls
from polyideal._dynamics.joint import refit_jointly
from polyideal._dynamics.maps import map_noise, transitions
from polyideal._dynamics.state_ideal import state_leading_terms
from polyideal._dynamics.track import make_track
from polyideal._dynamics.weak import WeakForm
from polyideal._search.equations import Stage
from polyideal._search.pointwise import PointForm
from polyideal._search.wide import sparse_stages
from polyideal._terms.polynomials import Polynomials

_NOISE_ROUNDS, _NOISE_TOLERANCE = 2, 0.02


class FittedModel(NamedTuple):
    form: WeakForm | PointForm
    stage: Stage
    beyond: Stage | None  # a better fit past the degree cap
    leading: tuple[Term, ...]  # of the generators among the states
    noise: np.ndarray  # of the states
    smoothed: np.ndarray  # the variables
    coarseness: np.ndarray  # of each equation's integrals

    @property
    def rates(self) -> Polynomials:
        return self._polynomials([equation.estimate.coefficients for equation in self.stage.equations])

    @property
    def errors(self) -> Polynomials:
        """Its coefficients are the standard errors of those of `rates`."""
        return self._polynomials([equation.estimate.standard_errors for equation in self.stage.equations])

    def _polynomials(self, values: list[np.ndarray]) -> Polynomials:
        """On the constant and the terms in use."""
        library, equations = self.stage.library, self.stage.equations
        coefficients = np.zeros((len(equations), len(library)))
        for row, equation, own in zip(coefficients, equations, values, strict=True):
            row[list(equation.support(library))] = own
        used = np.union1d(0, np.flatnonzero(self.stage.coefficients.any(axis=0)))
        terms = [library.terms[place] for place in used]
        return Polynomials.of(terms, coefficients[:, used] * self.form.units[:, None], library.plain_scaling)


def fit_series(
    series: Series, order: int, noise: np.ndarray | None, max_degree: int, discrete: bool
) -> FittedModel:
    if discrete:
        return _as_map(series, order, noise, max_degree)
    if series.derivatives is not None:
        return _at_points(series, series.derivatives, order, noise, max_degree)
    readings = filter(None, (series, with_held_controls(series)))
    fits = [_in_weak_form(reading, order, noise, max_degree) for reading in readings]
    return min(fits, key=lambda fit: np.prod([equation.residual + 1e-9 for equation in fit.stage.equations]))


def _cgied(
    form: WeakForm | PointForm, smoothed: np.ndarray, noise: np.ndarray, max_degree: int
) -> FittedModel:
    leading = state_leading_terms(smoothed[:, : len(noise)], noise, max_degree)
    others = (0,) * (smoothed.shape[1] - len(noise))
    search = sparse_stages(form, [term + others for term in leading])
    *_, stage = islice(search, max_degree)
    beyond = next((later for later in search if later.degree > max_degree), None)
    stage = balance(form, stage, smoothed[:, : len(noise)], leading)
    return FittedModel(form, stage, beyond, leading, noise, smoothed, np.zeros(len(noise)))


def _in_weak_form(series: Series, order: int, noise: np.ndarray | None, max_degree: int) -> FittedModel:
    track = make_track(series, order, noise)
    form = WeakForm(track)
    fit = _cgied(form, track.smoothed, track.noise, max_degree)
    stage = refit_jointly(form, fit.stage)
    coarseness = [form.coarseness(stage.library, i, row) for i, row in enumerate(stage.coefficients)]
    return fit._replace(stage=stage, coarseness=np.array(coarseness))


def _at_points(
    series: Series, derivatives: np.ndarray, order: int, noise: np.ndarray | None, max_degree: int
) -> FittedModel:
    count = series.states.shape[1]
    track = None if series.t is None else make_track(series, order, noise)
    points = track.points if track else np.hstack([series.states, series.controls])

    def form_with(level: np.ndarray) -> PointForm:
        return PointForm(points, derivatives, np.pad(level, (0, points.shape[1] - count)))

    def implied(form: PointForm, stage: Stage) -> np.ndarray:
        if track:  # on coarse samples its estimate holds some signal, which the residuals then do not show
            return track.noise * form.noise_share(stage.library, stage.coefficients, track.noise)
        return form.implied_noise(stage.library, stage.coefficients, count)

    return _with_noise(form_with, implied, noise, count, max_degree)


def _as_map(series: Series, lags: int, noise: np.ndarray | None, max_degree: int) -> FittedModel:
    rows, points, successors = transitions(series, lags)

    def form_with(level: np.ndarray) -> PointForm:
        return PointForm(
            points, successors, np.pad(np.tile(level, lags), (0, series.controls.shape[1])), level
        )

    def implied(form: PointForm, stage: Stage) -> np.ndarray:
        return map_noise(form, stage, rows, lags)

    return _with_noise(form_with, implied, noise, successors.shape[1], max_degree)


def _with_noise(
    form_with: Callable[[np.ndarray], PointForm],
    implied: Callable[[PointForm, Stage], np.ndarray],
    noise: np.ndarray | None,
    count: int,
    max_degree: int,
) -> FittedModel:
    """Fit at the given noise, or else fit and estimate the noise from the residuals by turns."""
    level = np.zeros(count) if noise is None else noise
    for rounds_left in range(_NOISE_ROUNDS if noise is None else 0, -1, -1):
        form = form_with(level)
        fit = _cgied(form, form.points, level, max_degree)
        if not rounds_left or np.allclose(level := implied(form, fit.stage), fit.noise, _NOISE_TOLERANCE, 0):
            break
    return fit
