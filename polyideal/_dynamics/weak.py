"""Regressions from trajectories alone: the weak form, weighted by the covariance of its errors.

Weighting by that covariance, as WENDy does (Bortz, Messenger and Dukic), is close to maximum likelihood, and
makes the width of the windows matter little.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polyideal._algebra.expressions import polynomial
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._data.points import chunk_rows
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
        self._priced: tuple[Sequence[Term], np.ndarray] = (), np.empty(0)

    def _averages(self, terms: Sequence[Term], noise: np.ndarray | float = 0.0) -> np.ndarray:
        """The window averages of the centred terms, once some `noise` is taken from the scaled states.

        Hermite's polynomials in place of powers remove the bias that the rest of the noise would cause.
        """
        scaled, variances = self.scaling.apply(self.track.points), np.zeros(self.track.points.shape)
        scaled[:, : len(self.units)] -= noise
        variances[:, : len(self.units)] = (self.track.noise / self.scaling.scale[: len(self.units)]) ** 2
        exponents, size, average = np.array(terms), 16 * chunk_rows(len(terms)), self.data.average.tocsc()
        averages = np.zeros((average.shape[0], len(terms)))
        for rows in (slice(first, first + size) for first in range(0, self.samples, size)):
            values = np.ones((len(terms), len(scaled[rows])))
            for z, variance, powers in zip(scaled[rows].T, variances[rows].T, exponents.T, strict=True):
                before, factor = 0.0, 1.0
                for power in range(powers.max()):
                    before, factor = factor, z * factor - power * variance * before
                    values[powers == power + 1] *= factor
            averages += average[:, rows] @ values.T
        return averages

    def _linearized(self, library: Library, target: int, coefficients: np.ndarray) -> LinearizedEquations:
        side = polynomial({library.terms[k]: coefficients[k] for k in np.flatnonzero(coefficients)})
        model = Model((side,) * len(self.units), self.track.smoothed / self.scaling.scale, 0 * self.units)
        return LinearizedEquations(self._scaled_data, model, [target])

    def weighted(
        self, library: Library, target: int, coefficients: np.ndarray, others: Sequence[Term]
    ) -> tuple[np.ndarray, np.ndarray]:
        if (terms := (*library.terms, *others)) != self._priced[0]:  # most equations price the same terms
            self._priced = terms, self._averages(terms)
        whiten = self._linearized(library, target, coefficients).weighting.whiten
        return whiten(self._priced[1]), whiten(self.data.targets[:, target])

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        """Noise that the columns share with the residual would bias the fit, so it is taken out first."""
        local = self._linearized(library, target, coefficients)
        weighted = local.weighting.solve(local.residual[:, 0])
        noise = self.data.propagation.likeliest_noise([target], local.slopes, weighted)
        # Along an exact invariant the states have no such noise, and taking it out would make a false column.
        spreads, directions = self._principal
        directions = directions[np.linalg.norm(noise @ directions.T, axis=0) < spreads]
        columns = self._averages(library.terms, noise @ directions.T @ directions)
        centred = local.regression(columns, local.residual[:, 0] + columns @ (library.plain @ coefficients))
        return replace(centred, A=centred.A @ library.plain)

    def estimate(self, library: Library, target: int, problem: Regression, support: Support) -> Estimate:
        return problem.estimate(support, library.terms)

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        return self._linearized(library, target, coefficients).shares(target, SOLVER_ERROR)[:2]
