"""Regressions from trajectories alone: the weak form, weighted by the covariance of its errors.

To first order, noise e in the states leaves the residual `derivative @ e_i - average @ (grad f_i . e)` in
equation i. Weighting by its covariance, as WENDy does (Bortz, Messenger and Dukic), is close to maximum
likelihood, and makes the width of the windows matter little.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.ndimage import maximum_filter1d

from polyideal._algebra.scaling import Scaling
from polyideal._data.points import chunk_rows, chunks
from polyideal._dynamics.banded import Covariance, bands
from polyideal._dynamics.signals import jumps
from polyideal._dynamics.track import Track
from polyideal._dynamics.windows import make_windows
from polyideal._fitting.adjusted import Adjusted
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.likelihood import Regression, Support
from polyideal._fitting.thresholds import thresholds
from polyideal._terms.library import Library

_LEAST_WINDOWS = 150
_ROUGH_CONTROL_STRIDE = 8  # samples between the windows, if a control jumps
_MISFITS = np.r_[0, 3.0 ** np.arange(1, -12, -1)]  # the variances tried, as shares of the residual's


class ErrorModel(NamedTuple):
    """The residual of one equation, and what the sampling alone would put into it."""

    residual: np.ndarray
    slopes: np.ndarray  # of the right-hand side in each state, times that state's noise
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
        self._jumps = jumps(track.ticks, scaled[:, count * track.order :], track.pieces)
        signs = np.random.default_rng(0).choice([-1, 1], (self.samples, count))
        self._perturbed = track.smoothed.copy()
        self._perturbed[:, :count] += signs * track.roughness * self.scaling.scale[:count]
        stride = max(1, min(track.stride / 2, self.samples / max(_LEAST_WINDOWS, 20 * scaled.shape[1])))
        if np.any(self._jumps.std(axis=0) > thresholds.dynamics.rough_control):
            stride = max(stride, min(_ROUGH_CONTROL_STRIDE, self.samples / 30))
        gain = max(3, 0.01 / track.roughness.max())
        self.windows = make_windows(track.ticks, track.pieces, track.order, stride, gain)
        derivative, average, _ = self.windows
        self.targets = derivative @ scaled[:, :count]
        reach = abs(average) + abs(derivative)
        self._overlap = bands(average @ average.T, len(bands(reach @ reach.T)))
        self._least_misfits = (
            thresholds.dynamics.solver_error**2 * np.mean(self.targets**2, axis=0) / self._overlap[0].mean()
        )
        self._library: Library | None = None

    def columns(self, library: Library) -> np.ndarray:
        """The unbiased window averages of the centred terms."""
        if library is not self._library:
            self._library, self._hermite = library, library.hermite(self.correction)
            self._columns = self.averages(library, self.track.points) @ self._hermite
        return self._columns

    def averages(self, library: Library, points: np.ndarray) -> np.ndarray:
        average, total = self.windows.average.tocsc(), np.zeros((len(self.targets), len(library)))
        for rows, values in _in_chunks(library, points):
            total += average[:, rows] @ values
        return total

    def error_model(self, library: Library, target: int, coefficients: np.ndarray) -> ErrorModel:
        count = len(self.units)
        residual = self.targets[:, target] - self.columns(library) @ (library.plain @ coefficients)
        values, gradient = library.with_gradient(coefficients, self.track.smoothed)
        slopes = gradient[:, :count] * self.track.roughness
        # Where the first-order noise of a window cancels, the second order is what remains.
        perturbed = library.with_gradient(coefficients, self._perturbed)[1][:, :count] * self.track.roughness
        scatter = np.sum((perturbed - slopes) ** 2, axis=1)
        scatter += np.sum((gradient[:, count * self.track.order :] * self._jumps) ** 2, axis=1)
        quadrature = maximum_filter1d(
            (thresholds.dynamics.quadrature_margin * (self.windows.error @ values)) ** 2, 3
        )
        own = self.response(target, target, slopes)
        others = np.sum(np.delete(slopes, target, axis=1) ** 2, axis=1) + scatter
        covariance = bands(own @ own.T + self.averaged(others), len(self._overlap))
        return ErrorModel(residual, slopes, scatter, quadrature, covariance)

    def fit_misfit(self, target: int, noise: ErrorModel) -> tuple[float, Covariance]:
        """The variance per sample of whatever else drives the state, and the residual's whole covariance."""
        known = noise.covariance.copy()
        known[0] += noise.quadrature
        levels = self._least_misfits[target] + _MISFITS * np.mean(noise.residual**2) / self._overlap[0].mean()
        trials = ((level, Covariance(known + level * self._overlap)) for level in levels)
        return min(trials, key=lambda trial: trial[1].deviance(noise.residual))

    def averaged(self, variances: np.ndarray) -> sparse.csr_array:
        """The covariance of the window averages of independent errors."""
        return _times(self.windows.average, variances) @ self.windows.average.T

    def response(self, target: int, state: int, slopes: np.ndarray) -> sparse.csr_array:
        """The matrix from one state's noise, of deviation 1, to one equation's residual."""
        matrix = _times(self.windows.average, -slopes[:, state])
        return matrix + self.windows.derivative * self.track.roughness[state] if state == target else matrix

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        misfit, covariance = self.fit_misfit(target, self.error_model(library, target, coefficients))
        derivative, average, _ = self.windows
        weighted = covariance.inverse() @ average
        leverage, coupling = (weighted * average).sum(axis=0), (weighted * derivative).sum(axis=0)
        products, sums = np.zeros((len(library), len(library))), np.zeros(len(library))
        for rows, values in _in_chunks(library, self.track.points):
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
        noise, y = self.error_model(library, target, coefficients), self.targets[:, target]
        squares, expected = noise.residual @ noise.residual, noise.covariance[0].sum()
        residual = np.sqrt(squares / max(y @ y, expected))
        # Weighting sees a slow misfit under noise that hides it in the plain sum of squares.
        level, covariance = self.fit_misfit(target, noise)
        alone = Covariance(noise.covariance + self._least_misfits[target] * self._overlap)
        if (
            alone.deviance(noise.residual) - covariance.deviance(noise.residual)
            < thresholds.dynamics.evident_misfit
        ):
            return residual, 0.0
        excess = np.clip(level * self._overlap[0].sum(), squares - 2 * expected, squares)
        return residual, np.sqrt(excess / (excess + np.sum((y - noise.residual) ** 2)))

    def coarseness(self, library: Library, target: int, coefficients: np.ndarray) -> float:
        """The doubt in the integrals, as a share of the derivative."""
        values = library.with_gradient(coefficients, self.track.smoothed)[0]
        return float(
            np.linalg.norm(self.windows.error @ values) / (np.linalg.norm(self.targets[:, target]) or 1)
        )


def _times(matrix: sparse.csr_array, factors: np.ndarray) -> sparse.csr_array:
    """The matrix with its columns scaled."""
    return sparse.csr_array(
        (matrix.data * factors[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
    )


def _in_chunks(library: Library, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    rows = 16 * chunk_rows(len(library))
    for number, chunk in enumerate(chunks(points, rows)):
        yield slice(number * rows, (number + 1) * rows), library.values(chunk)
