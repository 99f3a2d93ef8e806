"""Regressions from trajectories alone: the weak form, weighted by the covariance of its errors.

Weighting by that covariance, as WENDy does (Bortz, Messenger and Dukic), is close to maximum likelihood, and
makes the width of the windows matter little.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._data.points import chunk_rows, chunks
from polyideal._dynamics.banded import Covariance
from polyideal._dynamics.propagation import Propagation
from polyideal._dynamics.signals import jumps
from polyideal._dynamics.track import Track
from polyideal._dynamics.windows import make_windows
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.thresholds import thresholds
from polyideal._search.adjusted import Adjusted
from polyideal._search.likelihood import Regression, Support
from polyideal._terms.library import Library
from polyideal._terms.term_table import term_matrix

_LEAST_WINDOWS = 150
_ROUGH_CONTROL_STRIDE = 8  # samples between the windows, if a control jumps


class SamplingErrors(NamedTuple):
    """The residual of one equation, and what the sampling alone would put into it."""

    residual: np.ndarray
    slopes: np.ndarray  # of the right-hand side in each scaled state
    scatter: np.ndarray  # a variance per sample, from products of noises and from controls that jump
    quadrature: np.ndarray  # a variance per window
    covariance: np.ndarray  # the bands of what the states' noise and the scatter cause


class WeakForm:
    reweights = True

    def __init__(self, track: Track) -> None:
        self.track, self.samples, self.scaling = track, len(track.points), Scaling.standard(track.points)
        count = len(track.noise)
        self.units = self.scaling.scale[:count] / track.step**track.order
        self.correction = np.pad(track.noise, (0, track.points.shape[1] - count)) / self.scaling.scale
        scaled = self.scaling.apply(track.points)
        self.jumps = jumps(track.ticks, scaled[:, count * track.order :], track.pieces)
        signs = np.random.default_rng(0).choice([-1, 1], (self.samples, count))
        self._perturbed = track.smoothed.copy()
        self._perturbed[:, :count] += signs * track.roughness * self.scaling.scale[:count]
        stride = max(1, min(track.stride / 2, self.samples / max(_LEAST_WINDOWS, 20 * scaled.shape[1])))
        if np.any(self.jumps.std(axis=0) > thresholds.dynamics.rough_control):
            stride = max(stride, min(_ROUGH_CONTROL_STRIDE, self.samples / 30))
        gain = max(3, 0.01 / track.roughness.max())
        self.stride, self.windows = stride, make_windows(track.ticks, track.pieces, track.order, stride, gain)
        self.targets = self.windows.derivative @ scaled[:, :count]
        self.propagation = Propagation(self.windows, track.roughness)
        self._least_misfits = thresholds.dynamics.solver_error**2 * self.propagation.per_sample(self.targets)
        self._priced: tuple[Sequence[Term], np.ndarray] = (), np.empty((len(self.targets), 0))
        self._library: Library | None = None

    def columns(self, library: Library) -> np.ndarray:
        """The unbiased window averages of the centred terms."""
        if library is not self._library:
            self._library, self._hermite = library, library.hermite(self.correction)
            self._columns = self.averages(library.terms, self.track.points) @ self._hermite
        return self._columns

    def averages(self, terms: Sequence[Term], points: np.ndarray) -> np.ndarray:
        average, total = self.windows.average.tocsc(), np.zeros((len(self.targets), len(terms)))
        for rows, values in self._in_chunks(terms, points):
            total += average[:, rows] @ values
        return total

    def _in_chunks(self, terms: Sequence[Term], points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        rows = 16 * chunk_rows(len(terms))
        for number, chunk in enumerate(chunks(points, rows)):
            yield slice(number * rows, (number + 1) * rows), term_matrix(chunk, terms, self.scaling)

    def error_model(self, library: Library, target: int, coefficients: np.ndarray) -> SamplingErrors:
        count = len(self.units)
        residual = self.targets[:, target] - self.columns(library) @ (library.plain @ coefficients)
        values, gradient = library.with_gradient(coefficients, self.track.smoothed)
        slopes = gradient[:, :count]
        # Where the first-order noise of a window cancels, the second order is what remains.
        perturbed = library.with_gradient(coefficients, self._perturbed)[1][:, :count]
        scatter = (perturbed - slopes) ** 2 @ self.track.roughness**2
        scatter += np.sum((gradient[:, count * self.track.order :] * self.jumps) ** 2, axis=1)
        covariance = self.propagation.covariance([target], slopes[:, None], scatter[:, None])
        return SamplingErrors(residual, slopes, scatter, self.propagation.quadrature(values), covariance)

    def fit_misfit(self, target: int, errors: SamplingErrors) -> tuple[float, Covariance]:
        """The variance per sample of whatever else drives the state, and the residual's whole covariance."""
        least = self._least_misfits[target]
        return self.propagation.fit_misfit(errors.covariance, errors.quadrature, errors.residual, least)

    def weighted(
        self, library: Library, target: int, coefficients: np.ndarray, others: Sequence[Term]
    ) -> tuple[np.ndarray, np.ndarray]:
        if others != self._priced[0]:  # all the equations price the same terms, unless these are too many
            self._priced = others, self.averages(others, self.track.points)
        whiten = self.fit_misfit(target, self.error_model(library, target, coefficients))[1].whiten
        return whiten(np.hstack([self.columns(library), self._priced[1]])), whiten(self.targets[:, target])

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        misfit, covariance = self.fit_misfit(target, self.error_model(library, target, coefficients))
        derivative, average, _ = self.windows
        weighted = covariance.inverse() @ average
        leverage, coupling = (weighted * average).sum(axis=0), (weighted * derivative).sum(axis=0)
        products, sums = np.zeros((len(library), len(library))), np.zeros(len(library))
        for rows, values in self._in_chunks(library.terms, self.track.points):
            products += values.T * leverage[rows] @ values
            sums += coupling[rows] @ values
        excess = library.noise_moments(self._hermite.T @ products @ self._hermite, self.correction**2)
        cross = self.correction[target] ** 2 * library.of_derivatives(sums @ self._hermite, target)
        # Better terms may remove the misfit above its floor, but not the rest of the variance.
        removable = misfit - self._least_misfits[target]
        variance = max(1 - removable * leverage.sum() / len(self.targets), 1e-12)
        whiten = covariance.whiten
        adjusted = Adjusted.of(library, whiten(self.columns(library)), excess)
        return adjusted.problem(whiten(self.targets[:, target]), cross, len(self.targets), variance, variance)

    def estimate(self, library: Library, target: int, problem: Regression, support: Support) -> Estimate:
        return problem.estimate(support, library.terms)

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        errors, least = self.error_model(library, target, coefficients), self._least_misfits[target]
        return self.propagation.shares(
            errors.covariance, errors.quadrature, errors.residual, self.targets[:, target], least
        )

    def coarseness(self, library: Library, target: int, coefficients: np.ndarray) -> float:
        values = library.with_gradient(coefficients, self.track.smoothed)[0]
        return self.propagation.coarseness(values, self.targets[:, target])
