"""Regressions from trajectories alone: the weak form, weighted by the covariance of its errors.

Weighting by that covariance, as WENDy does (Bortz, Messenger and Dukic), is close to maximum likelihood, and
makes the width of the windows matter little.
"""

from collections.abc import Iterator, Sequence
from math import factorial
from typing import NamedTuple

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._data.points import chunk_rows
from polyideal._dynamics.banded import Covariance
from polyideal._dynamics.propagation import Propagation
from polyideal._dynamics.signals import centred_differences, rms
from polyideal._dynamics.track import Track
from polyideal._dynamics.windows import make_windows
from polyideal._fitting.estimate import Estimate
from polyideal._search.adjusted import Adjusted
from polyideal._search.likelihood import Regression, Support
from polyideal._terms.library import Library

SOLVER_ERROR = 1e-4  # the share of a derivative by which a solver that made the data may be off
_LEAST_WINDOWS = 150
# A control whose jumps are this share of its deviation needs windows this far apart, which average them out.
_ROUGH_CONTROL, _ROUGH_CONTROL_STRIDE = 0.1, 8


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
        self.track, self.scaling = track, Scaling.standard(track.points)
        (samples, count), self._scaled = track.noise.shape, self.scaling.apply(track.points)
        self.units = self.scaling.scale[:count] / track.step**track.order
        self._variances = (track.noise / self.scaling.scale[:count]) ** 2
        self.jumps = centred_differences(track.ticks, self._scaled[:, count * track.order :], track.pieces, 6)
        signs = np.random.default_rng(0).choice([-1, 1], (samples, count))
        self._perturbed = track.smoothed.copy()
        self._perturbed[:, :count] += signs * track.roughness * self.scaling.scale[:count]
        stride = max(1, min(track.stride / 2, samples / max(_LEAST_WINDOWS, 20 * len(self.scaling.scale))))
        if np.any(rms(self.jumps) > _ROUGH_CONTROL):
            stride = max(stride, min(_ROUGH_CONTROL_STRIDE, samples / 30))
        gain = max(3, 0.01 / rms(track.roughness).max())
        self.stride, self.windows = stride, make_windows(track.ticks, track.pieces, track.order, stride, gain)
        self.targets = self.windows.derivative @ self._scaled[:, :count]
        self.samples, self.propagation = samples, Propagation(self.windows, track.roughness)
        self._least_misfits = SOLVER_ERROR**2 * self.propagation.per_sample(self.targets)
        self._priced: tuple[Sequence[Term], np.ndarray] = (), np.empty((len(self.targets), 0))
        self._library: Library | None = None

    def columns(self, library: Library) -> np.ndarray:
        """The unbiased window averages of the centred terms."""
        if library is not self._library:
            self._library, self._columns = library, self._averages(library.terms)
        return self._columns

    def _averages(self, terms: Sequence[Term]) -> np.ndarray:
        average = self.windows.average.tocsc()
        return sum(average[:, rows] @ values for rows, values in self._hermite_values(terms))

    def _hermite_values(self, terms: Sequence[Term]) -> Iterator[tuple[slice, np.ndarray]]:
        """In chunks of samples, the terms with each power replaced by Hermite's polynomial for its noise."""
        exponents, size = np.array(terms), 16 * chunk_rows(len(terms))
        for first in range(0, len(self._scaled), size):
            rows = slice(first, first + size)
            values = np.ones((len(terms), len(self._scaled[rows])))
            for variable, (z, powers) in enumerate(zip(self._scaled[rows].T, exponents.T, strict=True)):
                variance = self._variances[rows, variable] if variable < len(self.units) else 0.0
                before, factor = 0.0, 1.0
                for power in range(powers.max()):
                    before, factor = factor, z * factor - power * variance * before
                    values[powers == power + 1] *= factor
            yield rows, values.T

    def error_model(self, library: Library, target: int, coefficients: np.ndarray) -> SamplingErrors:
        count = len(self.units)
        residual = self.targets[:, target] - self.columns(library) @ (library.plain @ coefficients)
        values, gradient = library.with_gradient(coefficients, self.track.smoothed)
        slopes = gradient[:, :count]
        # Where the first-order noise of a window cancels, the second order is what remains.
        perturbed = library.with_gradient(coefficients, self._perturbed)[1][:, :count]
        scatter = np.sum(((perturbed - slopes) * self.track.roughness) ** 2, axis=1)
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
            self._priced = others, self._averages(others)
        whiten = self.fit_misfit(target, self.error_model(library, target, coefficients))[1].whiten
        return whiten(np.hstack([self.columns(library), self._priced[1]])), whiten(self.targets[:, target])

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        misfit, covariance = self.fit_misfit(target, self.error_model(library, target, coefficients))
        derivative, average, _ = self.windows
        weighted = covariance.inverse() @ average
        leverage, coupling = (weighted * average).sum(axis=0), (weighted * derivative).sum(axis=0)
        # What the noise adds to the products of the columns with each other, and with the target.
        excess, sums = np.zeros((len(library), len(library))), np.zeros(len(library))
        for rows, values in self._hermite_values(library.terms):
            sums += (coupling[rows] * self._variances[rows, target]) @ values
            for variances, orders in zip(self._variances[rows].T, library.derivatives, strict=False):
                for order, (sources, images, factors) in enumerate(orders, 1):
                    slopes, weights = factors * values.T[images], (-variances) ** order / factorial(order)
                    excess[np.ix_(sources, sources)] -= slopes * (leverage[rows] * weights) @ slopes.T
        cross = library.of_derivatives(sums, target)
        # Better terms may remove the misfit above its floor, but not the rest of the variance.
        removable = misfit - self._least_misfits[target]
        variance = max(1 - removable * leverage.sum() / len(self.targets), 1e-12)
        whiten = covariance.whiten
        adjusted = Adjusted.of(library, whiten(self.columns(library)), excess)
        return adjusted.problem(whiten(self.targets[:, target]), cross, len(self.targets), variance, variance)

    def estimate(self, library: Library, target: int, problem: Regression, support: Support) -> Estimate:
        return problem.estimate(support, library.terms)

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        errors = self.error_model(library, target, coefficients)
        misfit = self.fit_misfit(target, errors)[0] - self._least_misfits[target]
        return self.propagation.shares(misfit, errors.residual, self.targets[:, target])
