"""Drop the terms that do not pay for themselves."""

import numpy as np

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
