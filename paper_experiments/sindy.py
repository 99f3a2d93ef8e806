"""PySINDy at each of many settings, so that an experiment can pick the best one knowing the truth.

The features of a library are computed once, and STLSQ then runs on them at every threshold. STLSQ's default
ridge of 0.05 swamps the small integrals of the weak form, so it is all but switched off.
"""

import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

THRESHOLDS = (0.05, 0.1, 0.01, 0.2, 0.5, 0.02, 0.005, 1e-3, 1e-4, 1e-5, 1e-6)
# With normalized columns a coefficient is the size of its term, so these are shares of the derivative's norm.
SHARES = (0.03, 0.01, 0.1, 0.003, 0.001)
HALF_WIDTHS = (1 / 100, 1 / 20)  # of a window, as shares of the time span; the second is PySINDy's default
WINDOWS = 1000
RIDGE = 1e-12


def library(degree: int, frequencies: int = 0) -> Any:
    """Polynomials with the constant, and the sines and cosines of each state if there are `frequencies`."""
    import pysindy

    polynomials = pysindy.PolynomialLibrary(degree=degree)
    return polynomials + pysindy.FourierLibrary(frequencies) if frequencies else polynomials


def features(terms: Any, X: np.ndarray) -> np.ndarray:
    return np.asarray(terms.fit_transform(X))


def with_differences(terms: Any, runs: Sequence[np.ndarray], t: np.ndarray) -> Iterator[np.ndarray]:
    """The coefficients for each differentiator and threshold."""
    import pysindy

    for method in (pysindy.SmoothedFiniteDifference(), pysindy.FiniteDifference(order=6)):
        rates, states = [], []
        for X in runs:
            rates.append(np.asarray(method(X, t)))
            states.append(np.asarray(method.smoothed_x_))
        yield from _thresholded(features(terms, np.vstack(states)), np.vstack(rates))


def in_weak_form(terms: Any, runs: Sequence[np.ndarray], t: np.ndarray) -> Iterator[np.ndarray]:
    """The coefficients for each width of the windows and each threshold."""
    for share in HALF_WIDTHS:
        weak = _weak_library(float(t[-1]), len(t), share)
        weak.function_library = terms
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of how PySINDy labels the axes of its own arrays
            A = np.vstack([features(weak, X) for X in runs])
            Y = np.vstack([weak.convert_u_dot_integral(X) for X in runs])
        yield from _thresholded(A, Y)


@lru_cache(maxsize=len(HALF_WIDTHS))
def _weak_library(end: float, samples: int, share: float) -> Any:
    """Laying out the windows takes longer than a fit, and depends on the even times alone."""
    import pysindy

    np.random.seed(0)  # PySINDy draws its windows from the global generator
    grid = np.linspace(0, end, samples)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return pysindy.WeakPDELibrary(library(1), spatiotemporal_grid=grid, K=WINDOWS, H_xt=share * end)


def _thresholded(A: np.ndarray, Y: np.ndarray) -> Iterator[np.ndarray]:
    import pysindy

    size = np.linalg.norm(Y, axis=0).min()
    settings = [(threshold, False) for threshold in THRESHOLDS] + [(share * size, True) for share in SHARES]
    for threshold, normalize in settings:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of thresholds that leave no term, and of the small ridge
            fit = pysindy.STLSQ(threshold, alpha=RIDGE, normalize_columns=normalize).fit(A, Y)
        yield fit.coef_
