"""CGL for prediction: least squares in an L1 ball, on standardized centred terms, by Frank-Wolfe."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.linalg import qr

from polyideal._checks import ConvergenceWarning
from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._oracles.problem import ReducedProblem
from polyideal._terms.library import Library
from polyideal._terms.polynomials import Polynomials

# They try these radii in turn, from a fit that is nearly constant to one that is nearly unconstrained.
_RADII = tuple(2 ** (k / 2) for k in range(-6, 21))
# The held-out error is not smooth in the radius, so the search goes on for this many radii past the best.
_RADII_PAST_BEST = 3
# Each degree makes a term weigh this much more in the ball, since there are more terms of that degree.
_WEIGHT_PER_DEGREE = 2.0
_ROUNDING_SPREAD = 1e-10  # a term with a smaller deviation is constant, and gets no coefficient


class Ball:
    """Fits to a target of deviation 1, at any radius. The constant term does not count towards the radius.

    `factor` is the triangular factor of the library's terms and the target on `rows` points.
    """

    def __init__(self, library: Library, factor: np.ndarray, rows: int) -> None:
        self._factor = factor
        # The constant is the first term, so the other rows of the factor hold the columns less their means.
        centred = np.vstack([factor[1:, 1:], np.zeros(factor.shape[1] - 1)]) / np.sqrt(rows)
        deviations = np.linalg.norm(centred[:, :-1], axis=0)
        weights = _WEIGHT_PER_DEGREE ** (library.degrees[1:] - 1)
        self._units = np.where(deviations > _ROUNDING_SPREAD, deviations * weights, np.inf)
        columns = centred[:, :-1] / self._units
        self._problem = ReducedProblem.of(columns, centred[:, -1]) if columns.size else None
        self._last = np.zeros(len(deviations))

    def fit(self, radius: float) -> np.ndarray:
        """The coefficients of the centred terms. Each call starts from the last, so radii must not fall."""
        if self._problem is not None:
            solution = FrankWolfe(radius=radius)._solve(self._problem, None, self._last)
            if solution.stop_reason == "max_iterations":
                warnings.warn(
                    f"Frank-Wolfe did not converge at radius {radius:g}.", ConvergenceWarning, stacklevel=2
                )
            self._last = solution.coefficients
        slopes, means = self._last / self._units, self._factor[0, 1:] / self._factor[0, 0]
        return np.r_[means[-1] - means[:-1] @ slopes, slopes]


def validate_ball(
    library: Library, X: np.ndarray, y: np.ndarray, folds: Sequence[np.ndarray], radius: float | None
) -> tuple[float, np.ndarray]:
    """The radius with the least held-out error, unless one is given, and each point's squared error there."""
    parts = [library.factor(X[fold], y[fold, None]) for fold in folds]
    balls = [
        Ball(
            library,
            qr(np.vstack(parts[:k] + parts[k + 1 :]), mode="r")[0][: len(library) + 1],
            len(X) - len(fold),
        )
        for k, fold in enumerate(folds)
    ]
    best, least, past_best = (0.0, [np.zeros(0)]), np.inf, 0
    for tried in _RADII if radius is None else [radius]:
        fits = [ball.fit(tried) for ball in balls]
        squares = sum(np.sum((part @ np.r_[fit, -1]) ** 2) for part, fit in zip(parts, fits, strict=True))
        past_best += 1
        if squares < least * (1 - 1e-6):
            best, least, past_best = (tried, fits), squares, 0
        if past_best == _RADII_PAST_BEST:
            break
    errors = np.empty(len(X))
    for fold, fit in zip(folds, best[1], strict=True):
        errors[fold] = (
            Polynomials.of(library.terms, fit[None], library.scaling).values(X[fold])[:, 0] - y[fold]
        )
    return best[0], errors**2
