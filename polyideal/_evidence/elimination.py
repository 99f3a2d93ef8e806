"""Drop the terms that do not pay for themselves."""

import numpy as np

from polyideal._evidence.conventions import RIVAL_MARGIN
from polyideal._evidence.residuals import TINY
from polyideal._fitting.estimate import Constraint


def weak_terms(
    values: np.ndarray, error_factor: np.ndarray, prices: np.ndarray | float, most: int | None = None
) -> tuple[list[int], Constraint]:
    """Backward elimination: set the weakest value to zero, update the others by their covariance, and repeat.

    A value is weak if setting it to zero loses fewer nats than its price; the loss is half of Wald's
    chi-square. Returns the places of at most `most` values, and the constraint that they are zero.

    >>> weak_terms(np.array([5.0, 0.1, -3.0]), 0.2 * np.eye(3), prices=4.0)[0]
    [1]
    """
    values, errors = values.copy(), error_factor.copy()
    places: list[int] = []
    directions, deviations = [], []
    while len(places) < (len(values) if most is None else min(most, len(values))):
        sizes = np.sqrt(np.einsum("ij,ij->i", errors, errors)) + 1e-300
        losses = np.minimum(np.abs(values), 1e100 * sizes) / sizes
        margins = losses**2 / 2 - prices
        margins[places] = np.inf
        weakest = int(margins.argmin())
        if margins[weakest] > 0:
            break
        places.append(weakest)
        directions.append(errors[weakest] / sizes[weakest])
        deviations.append(values[weakest] / sizes[weakest])
        response = errors @ directions[-1]
        values -= response * deviations[-1]
        errors -= np.outer(response, directions[-1])
    rows = np.reshape(directions, (len(places), errors.shape[1]))
    return places, Constraint(rows, np.array(deviations), np.dot(deviations, deviations))


def symmetric_terms(exponents: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """A mask of the other terms, in a polynomial's own columns and degree, that keep its mirror symmetries.

    >>> symmetric_terms(np.arange(5)[:, None], np.array([True, False, False, False, True])).tolist()
    [False, False, True, False, False]
    """
    own = exponents[kept]
    is_even = np.ptp(own % 2, axis=0) == 0  # then mirroring this column keeps the zero set
    is_allowed = ((exponents % 2 == own[0] % 2) | ~is_even) & (own.any(axis=0) | (exponents == 0))
    return is_allowed.all(axis=1) & (exponents.sum(axis=1) <= own.sum(axis=1).max()) & ~kept


def lost_terms(
    exponents: np.ndarray, kept: np.ndarray, values: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the terms that are not `kept` and yet belong to a polynomial: clearly, or else likely.

    `exponents` lists the terms that a polynomial's symmetries allow, with their `values` and `errors`.
    A term's odds are those of being kept, and its size is expected to be in line with the others', in a
    way that no unit changes. So a term that the rows can neither show nor rule out stays likely.
    """
    powers = np.c_[exponents, np.ones(len(exponents))]
    sizes = np.exp(powers @ np.linalg.lstsq(powers[kept], np.log(np.abs(values[kept]) + TINY))[0])
    variances = errors**2 + TINY**2
    widened = variances + sizes**2
    evidence = (values**2 / variances - values**2 / widened + np.log(variances / widened)) / 2
    odds = np.where(kept, -np.inf, evidence + np.log(kept.sum() / np.sum(~kept)))
    return odds > RIVAL_MARGIN, (odds > 0) & (odds <= RIVAL_MARGIN)
