"""The standard deviation of Gaussian errors, estimated so that stray rows do not matter."""

import numpy as np
from scipy import special

MEDIAN_SIZE = float(special.ndtri(0.75))  # of a standard normal number
_SHARE = 0.55  # a little over half, so that a fit through half of the rows cannot make it zero
_SIZE_AT_SHARE = float(special.ndtri((1 + _SHARE) / 2))


def robust_deviation(errors: np.ndarray) -> float:
    """The errors' standard deviation if they are Gaussian. It stays bounded whatever two fifths of them do.

    >>> round(robust_deviation(np.random.default_rng(0).normal(0, 3, 10_000)), 1)
    3.0
    """
    place = int(_SHARE * len(errors))
    return float(np.partition(np.abs(errors), place)[place]) / _SIZE_AT_SHARE
