"""The first robust fit of a proposal's terms."""

import numpy as np

from polyideal._evidence.likelihood import rough_noise
from polyideal._fitting.distance import signed_distances
from polyideal._fitting.robust import elemental_fits, robust_deviations
from polyideal._relations.short.fit import Fit, TermValues, column_norms

_RANKING_ROWS = 120
# Among 30% of stray rows, one of so many fits through a few random rows meets none, 19 times in 20.
_ELEMENTAL_FITS = 50
_ELEMENTAL_GAIN = 3.0  # such a fit is taken if it is so many times closer to most rows than the usual one
_NEGLIGIBLE = 1e-7  # a distance in scaled units, below which the fits through a few rows are only rounding


def first_fit(design: TermValues, close: np.ndarray) -> Fit:
    """A converged fit from least squares on the `close` rows, or on those that a much closer fit picks out.

    A rough screen counts many stray rows as close, and least squares follows those that lie far out.
    """
    values, fit = design.values[close], _started_on(design, close)
    others = elemental_fits(values[:, 1:], -values[:, 0], _ELEMENTAL_FITS)
    starts = np.vstack([fit.coefficients, np.column_stack([np.ones(len(others)), others])])
    scales = robust_deviations(_distances(design, starts, _RANKING_ROWS))
    best = int(np.argmin(scales))
    if _ELEMENTAL_GAIN * (scales[best] + _NEGLIGIBLE) > scales[0]:
        return fit
    return _started_on(design, _distances(design, starts[[best]])[0] <= 3 * scales[best] + _NEGLIGIBLE)


def _started_on(design: TermValues, rows: np.ndarray) -> Fit:
    """The robust fit that starts from least squares for the first term on the rows of this mask."""
    values = design.values[rows]
    norms = column_norms(values[:, 1:])
    start = np.r_[1.0, np.linalg.lstsq(values[:, 1:] / norms, -values[:, 0], rcond=1e-13)[0] / norms]
    return Fit(design, start, rough_noise(design.residuals(start))).converged()


def _distances(design: TermValues, coefficients: np.ndarray, rows: int | None = None) -> np.ndarray:
    """The distances of the first `rows` from each polynomial, as (polynomials, rows), in scaled units."""
    gradients = (design.derivatives[:rows] @ coefficients.T).swapaxes(1, 2)
    with np.errstate(over="ignore", invalid="ignore"):
        distances = signed_distances(design.values[:rows] @ coefficients.T, gradients)
    return np.nan_to_num(np.abs(distances), nan=np.inf).T
