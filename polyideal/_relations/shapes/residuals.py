"""Tell noise from misfit: noise has one peak, and cannot be predicted from where a point lies."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from polyideal._evidence.column_noise import residual_variances
from polyideal._fitting.distance import taubin_distance
from polyideal._fitting.thresholds import thresholds
from polyideal._search.spectrum import spectrum
from polyideal._terms.design import Design


class Pattern(NamedTuple):
    misfit: float  # the size of the predictable part of the residuals, over that of the rest
    p_value: float  # of the hypothesis that no part is predictable
    reduced_chi_square: float
    predictable_share: float  # of the squared residuals: 1/3 for Gaussian noise, and 1 between two sheets


class PatternTest:
    """Regress a polynomial's residuals on smooth polynomials of higher degree, which cannot follow noise.

    The tested polynomials are Hermite forms, whose mean under the noise is zero on the true zero set.
    `variances` holds each column's noise, and `fitted` is the number of coefficients that were fitted.
    """

    def __init__(self, design: Design) -> None:
        self.design = design

    def __call__(self, form: np.ndarray, variances: np.ndarray, fitted: int, place: int) -> Pattern:
        """Test one polynomial, which had this `place` in the result of `separate`."""
        count = len(self.design.points)
        form = self.design.padded(form[:, None])
        values, gradients = self.design.at(form)
        polynomials, functions = self._smoother_than(taubin_distance(values, gradients).item(), fitted)
        size, residuals = functions.shape[1], values[:, 0]

        products = functions.T @ residuals / count
        unexplained = residuals - functions @ products
        # The noise of a point enters both its residual and the test functions, which biases their products.
        noise_level = np.sum(unexplained**2) / (count - size) / np.mean(gradients**2 @ variances)
        products -= polynomials.T @ self.design.noise_products(form, noise_level * variances)[:, 0]
        deviations = np.sqrt(residual_variances(gradients, variances)[:, 0])
        unexplained /= deviations
        variance = unexplained @ unexplained / (count - size)
        chi_square = count * _chi_square_form(functions, deviations, products) / variance
        # The largest of k sorted chi-squares with f degrees of freedom is near (sqrt(f) + sqrt(k - 1))^2.
        freedom = (np.sqrt(max(size - min(fitted, size // 2), 1)) + np.sqrt(place)) ** 2

        squares = (residuals / deviations) ** 2
        rest = squares - functions @ (functions.T @ squares / count)
        rest -= unexplained * (rest @ unexplained) / (unexplained @ unexplained)
        return Pattern(
            misfit=float(np.sqrt(max(chi_square - freedom, 0) / count)),
            p_value=float(special.fdtrc(freedom, count - size, chi_square / freedom)),
            reduced_chi_square=float(chi_square / freedom),
            predictable_share=float(1 - rest @ rest / (squares @ squares) * count / (count - size - 1)),
        )

    def separate(self, forms: np.ndarray, variances: np.ndarray, fitted: int) -> np.ndarray:
        """The basis of the span of `forms` that runs from the least to the most predictable residuals.

        True and false polynomials at nearly one distance come out of the spectrum as mixtures.
        """
        padded = self.design.padded(forms)
        values, gradients = self.design.at(padded)
        distances = taubin_distance(values, gradients)
        polynomials, functions = self._smoother_than(max(distances.min(), 0.75 * distances.max()), fitted)
        products = functions.T @ values / len(values)
        products -= polynomials.T @ self.design.noise_products(padded, variances)
        joint_gradients = np.linalg.norm(gradients, axis=1, keepdims=True)
        deviations = np.sqrt(residual_variances(joint_gradients, variances)[:, 0])
        return forms @ linalg.eigh(_chi_square_form(functions, deviations, products), values.T @ values)[1]

    @cached_property
    def _functions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Orthonormal test functions, the smoothest first: their lengths, coefficients and values.

        A function's length, rms(f) / rms(|grad f|), is the distance over which it changes.
        """
        lengths, polynomials = spectrum(self.design)
        lengths, polynomials = lengths[::-1], polynomials[:, ::-1]
        sizes = lengths / np.hypot(1, lengths)
        nonzero = sizes > 1e-12 * np.sqrt(np.diag(self.design.moments) @ polynomials**2)
        lengths, polynomials = lengths[nonzero], polynomials[:, nonzero] / sizes[nonzero]
        values = self.design.values @ polynomials
        # If the values do not have the size that was computed, that size was only rounding error.
        nonzero = np.abs(np.mean(values**2, axis=0) - 1) < 0.01
        return lengths[nonzero], polynomials[:, nonzero], values[:, nonzero]

    def _smoother_than(self, distance: float, fitted: int) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and values of the functions that cannot follow noise of this size."""
        limits, (lengths, polynomials, functions) = thresholds.shapes, self._functions
        shortest = np.clip(
            limits.smooth_length, limits.least_smoothness * distance, limits.smoothness * distance
        )
        # Half of the degrees of freedom that the fit left are kept for the estimate of the noise.
        most = min((len(functions) + fitted) // 2, len(functions) - 2)
        size = min(max(int(np.sum(lengths > shortest)), 1), most)
        return polynomials[:, :size], functions[:, :size]


def _chi_square_form(functions: np.ndarray, deviations: np.ndarray, products: np.ndarray) -> np.ndarray:
    """`products.T @ inverse(C) @ products`, for C the covariance of the functions times such residuals."""
    weighted = functions * deviations[:, None]
    covariance = weighted.T @ weighted / len(deviations) + 1e-9 * np.eye(len(products))
    return products.T @ np.linalg.solve(covariance, products)
