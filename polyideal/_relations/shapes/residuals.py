"""Noise against misfit: noise is small, has one peak, and cannot be predicted from a point's place."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.spectrum import spectrum
from polyideal._terms.design import Design

_FLOOR = 0.1  # of the residuals' variance, as a share of its mean: it does not vanish where the gradient does


def is_gaussian(points: np.ndarray) -> bool:
    """Whether Mardia's kurtosis, within three standard errors, is at least that of a Gaussian cloud."""
    count, variables = points.shape
    radii = count * np.sum(np.linalg.qr(points - points.mean(axis=0))[0] ** 2, axis=1)
    expected = variables * (variables + 2)
    return bool(np.mean(radii**2) > expected * (count - 1) / (count + 1) - 3 * np.sqrt(8 * expected / count))


class Pattern(NamedTuple):
    misfit: float  # the size of the predictable part of the residuals, over that of the rest
    p_value: float  # of the hypothesis that there is no such part
    excess: float  # the test's chi-square over its degrees of freedom
    sheets: float  # the predictable share of the squared residuals: 1/3 for Gaussian noise, 1 for two sheets


class PatternTest:
    """Regress a candidate's residuals on smooth polynomials of higher degree, which cannot follow noise."""

    def __init__(self, design: Design) -> None:
        self.design = design

    @cached_property
    def _functions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Distances, coefficients and values with mean square 1, the smoothest first."""
        distances, polynomials = spectrum(self.design)
        distances, polynomials = distances[::-1], polynomials[:, ::-1]
        sizes = distances / np.hypot(1, distances)
        real = sizes > 1e-12 * np.sqrt(np.diag(self.design.moments) @ polynomials**2)
        distances, polynomials = distances[real], polynomials[:, real] / sizes[real]
        values = self.design.values @ polynomials
        # A size that the values do not bear out was rounding error, of a function that is zero on the points.
        real = np.abs(np.mean(values**2, axis=0) - 1) < 0.01
        return distances[real], polynomials[:, real], values[:, real]

    def sort(self, candidates: np.ndarray, variances: np.ndarray, fitted: int) -> np.ndarray:
        """The basis of the candidates' span that runs from the least to the most predictable residuals.

        At nearly one distance, true and false polynomials come out of the spectrum mixed. This parts them.
        """
        padded = self.design.padded(candidates)
        values, gradients = self.design.at(padded)
        distances = taubin_distance(values, gradients)
        polynomials, functions = self._smooth(max(distances.min(), 0.75 * distances.max()), fitted)
        products = functions.T @ values / len(values) - polynomials.T @ self.design.noise_products(
            padded, variances
        )
        expected = np.sum(gradients**2 @ variances, axis=1)
        scores = _scores(functions, np.sqrt(expected / expected.mean() + _FLOOR), products)
        return candidates @ linalg.eigh(scores, values.T @ values)[1]

    def __call__(self, candidate: np.ndarray, variances: np.ndarray, fitted: int, rank: int) -> Pattern:
        """Test a Hermite form that had `fitted` free coefficients, and `rank` others sorted before it."""
        count = len(self.design.points)
        candidate = self.design.padded(candidate[:, None])
        values, gradients = (array[:, 0] for array in self.design.at(candidate))
        polynomials, functions = self._smooth(float(taubin_distance(values, gradients)), fitted)
        size = functions.shape[1]

        products = functions.T @ values / count
        rest = values - functions @ products
        expected = gradients**2 @ variances
        variances = variances * np.mean(rest**2) / expected.mean() * count / (count - size)
        products -= polynomials.T @ self.design.noise_products(candidate, variances)[:, 0]
        spread = np.sqrt(expected / expected.mean() + _FLOOR)
        rest /= spread
        explained = count * _scores(functions, spread, products) / (rest @ rest / (count - size))
        # The largest of k sorted chi-squares with f degrees of freedom is near (sqrt(f) + sqrt(k - 1))^2.
        freedom = (np.sqrt(max(size - min(fitted, size // 2), 1)) + np.sqrt(rank)) ** 2

        squares = (values / spread) ** 2
        left = squares - functions @ (functions.T @ squares / count)
        left -= rest * (left @ rest) / (rest @ rest)
        return Pattern(
            misfit=float(np.sqrt(max(explained - freedom, 0) / count)),
            p_value=float(stats.f.sf(explained / freedom, freedom, count - size)),
            excess=float(explained / freedom),
            sheets=float(1 - left @ left / (squares @ squares) * count / (count - size - 1)),
        )

    def _smooth(self, distance: float, fitted: int) -> tuple[np.ndarray, np.ndarray]:
        """The functions that change over twice `distance`, or over five times if that leaves enough."""
        distances, polynomials, functions = self._functions
        count = len(functions)
        size = min(
            max(int(np.sum(distances > max(2 * distance, min(5 * distance, 0.15)))), 1),
            (count + fitted) // 2,
            count - 2,
        )
        return polynomials[:, :size], functions[:, :size]


def _scores(functions: np.ndarray, spread: np.ndarray, products: np.ndarray) -> np.ndarray:
    """The chi-square form of `products`, the means of the functions times residuals of this spread."""
    weighted = functions * spread[:, None]
    return products.T @ np.linalg.solve(
        weighted.T @ weighted / len(spread) + 1e-9 * np.eye(len(products)), products
    )
