"""The rows that lie within the noise of some zero sets, and how much that says about them."""

import numpy as np
from scipy import special

from polyideal._evidence.column_noise import estimate_noise
from polyideal._fitting.robust import MEDIAN_SIZE
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._terms.design import Design

_CHUNK_ROWS = 5000


class Band:
    """A row holds if its residuals are within `limit` deviations for all the polynomials."""

    def __init__(
        self, sample: ShapeSample, design: Design, polynomials: np.ndarray, points: np.ndarray
    ) -> None:
        """The noise is estimated from `points`, in the units of `sample`, of which most must hold."""
        self._design, self._polynomials, self._scaling = design, polynomials, sample.scaling
        values, gradients = design.at(polynomials, points)
        variances = estimate_noise(values, gradients, sample.scaling.scale, sample.noise).variances
        self._variances = variances / variances.max()
        self._floor = thresholds.shapes.variance_floor * np.median(gradients**2 @ self._variances, axis=0)
        typical = np.median(self._distances(points), axis=0) / MEDIAN_SIZE
        self.deviations = np.maximum(typical, sample.rounding)
        self.limit = float(-special.ndtri(thresholds.shapes.stray_level / 2 / len(typical)))

    def _distances(self, points: np.ndarray) -> np.ndarray:
        values, gradients = self._design.at(self._polynomials, points)
        return np.abs(values) / np.sqrt(gradients**2 @ self._variances + self._floor + 1e-300)

    def sigmas(self, rows: np.ndarray) -> np.ndarray:
        """The distance from each row, in the user's units, to each zero set, in deviations."""
        chunks = np.array_split(self._scaling.apply(rows), 1 + len(rows) // _CHUNK_ROWS)
        with np.errstate(over="ignore", invalid="ignore"):
            distances = np.vstack([self._distances(chunk) for chunk in chunks])
        return np.nan_to_num(distances / self.deviations, nan=np.inf)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        return np.all(self.sigmas(rows) < self.limit, axis=1)

    def information(self, rows: np.ndarray, shuffled: np.ndarray) -> np.ndarray:
        """For each polynomial, the nats that its band gives about a row beyond what the separate columns do.

        This is the relative entropy between the shares of the rows and of the shuffled rows in the band.
        It is 0 if the first share is too low, or no higher than the second.
        """
        limits = thresholds.shapes
        share, sigmas = np.mean(self.sigmas(rows) < self.limit, axis=0), self.sigmas(shuffled)
        # A narrow band holds too few shuffled rows to count, so their density is taken in a wider one.
        # That fails where they crowd on the zero set itself, and there the count's lower bound takes over.
        widening = np.maximum(limits.max_band / (self.limit * self.deviations), 1)
        by_density = np.mean(sigmas < self.limit * widening, axis=0) / widening
        counted = np.mean(sigmas < self.limit, axis=0)
        at_least = counted - 2 * (1 - counted) * np.sqrt(counted / len(shuffled))
        chance = np.maximum(by_density, at_least).clip(1e-12, 1 - 1 / len(shuffled))

        entropy = special.rel_entr(share, chance) + special.rel_entr(1 - share, 1 - chance)
        return np.where((share >= limits.min_share) & (share > chance), entropy, 0)
