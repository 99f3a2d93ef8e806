"""Regressions from trajectories alone: the weak form, weighted by the covariance of its errors.

Weighting by that covariance, as WENDy does (Bortz, Messenger and Dukic), is close to maximum likelihood, and
makes the width of the windows matter little.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from polyideal._algebra.expressions import polynomial
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._dynamics.adjustment import LinearizedEquations, Model
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.track import Track
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._fitting.estimate import Estimate
from polyideal._search.likelihood import Regression, Support
from polyideal._terms.library import Library


class WeakForm:
    reweights = True

    def __init__(self, track: Track) -> None:
        self.track, self.scaling, self.samples = track, Scaling.standard(track.points), len(track.points)
        self.data = data = Observations.in_weak_form(track)
        self.units = data.units
        # The coefficients are those of scaled variables and targets.
        ones = np.ones(len(data.scale))
        self._scaled_data = replace(data, points=data.points / data.scale, scale=ones, units=ones)
        states = self.scaling.apply(track.points)[:, : len(self.units)]
        self._principal = np.linalg.svd(states, full_matrices=False)[1:]
        self._as_measured = cache(self._averager(0.0))  # most equations price the same terms

    def _averager(self, noise: np.ndarray | float) -> Callable[[Term], np.ndarray]:
        """A function from a centred term to its window averages, with `noise` taken from the scaled states.

        Hermite's polynomials in place of powers remove the bias that the rest of the noise would cause.
        """
        scaled, variances = self.scaling.apply(self.track.points), np.zeros(self.track.points.shape)
        scaled[:, : len(self.units)] -= noise
        variances[:, : len(self.units)] = (self.track.noise / self.scaling.scale[: len(self.units)]) ** 2

        @cache
        def hermite(variable: int, power: int) -> np.ndarray | float:
            if power < 1:
                return 1.0
            lower = (power - 1) * variances[:, variable] * hermite(variable, power - 2)
            return scaled[:, variable] * hermite(variable, power - 1) - lower

        def average(term: Term) -> np.ndarray:
            factors = (hermite(variable, power) for variable, power in enumerate(term) if power)
            return self.data.average @ math.prod(factors, start=np.ones(self.samples))

        return average

    def _linearized(self, library: Library, target: int, coefficients: np.ndarray) -> LinearizedEquations:
        side = polynomial({library.terms[k]: coefficients[k] for k in np.flatnonzero(coefficients)})
        model = Model((side,) * len(self.units), self.track.smoothed / self.scaling.scale, 0 * self.units)
        return LinearizedEquations(self._scaled_data, model, [target])

    def weighted(
        self, library: Library, target: int, coefficients: np.ndarray, others: Sequence[Term]
    ) -> tuple[np.ndarray, np.ndarray]:
        whiten = self._linearized(library, target, coefficients).weighting.whiten
        columns = np.transpose(list(map(self._as_measured, (*library.terms, *others))))
        return whiten(columns), whiten(self.data.targets[:, target])

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        """Noise that the columns share with the residual would bias the fit, so it is taken out first."""
        local = self._linearized(library, target, coefficients)
        weighted = local.weighting.solve(local.residual[:, 0])
        noise = self.data.propagation.likeliest_noise([target], local.slopes, weighted)
        # Along an exact invariant the states have no such noise, and taking it out would make a false column.
        spreads, directions = self._principal
        directions = directions[np.linalg.norm(noise @ directions.T, axis=0) < spreads]
        columns = np.transpose(list(map(self._averager(noise @ directions.T @ directions), library.terms)))
        centred = local.regression(columns, local.residual[:, 0] + columns @ (library.plain @ coefficients))
        return replace(centred, A=centred.A @ library.plain)

    def estimate(self, library: Library, target: int, problem: Regression, support: Support) -> Estimate:
        return problem.estimate(support, library.terms)

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        return self._linearized(library, target, coefficients).shares(target, SOLVER_ERROR)[:2]
