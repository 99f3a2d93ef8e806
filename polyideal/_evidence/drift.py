"""How much shorter errors are to describe if each is predicted from those before it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from polyideal._evidence.likelihood import ErrorFit, fit_errors
from polyideal._evidence.residuals import TINY

FIRST_ROWS = 2  # they start a drift, and nothing predicts them
_MEMORY = 12  # rows in a running mean, in which each counts half as much as the next


def drift_saving(errors: ErrorFit, orders: Iterable[np.ndarray]) -> float:
    """The nats saved by the best kind of drift in the best of these orders of the rows, or 0.

    The kinds are compared by the mean size of what they leave, and the best is given its own error model.
    """
    best, found = 0.0, None
    for rows in (order[errors.holds[order]] for order in orders):
        values, later = errors.residuals.values[rows], rows[FIRST_ROWS:]
        for surprises, numbers in _surprises(values) if len(later) > FIRST_ROWS else ():
            sizes = np.abs([values[FIRST_ROWS:], surprises]) @ (1 / errors.deviations[later]) + TINY
            price = 2 + numbers * np.log(len(rows)) / 2
            if (saving := len(later) * np.log(sizes[0] / sizes[1]) - price) > best:
                best, found = saving, (errors.residuals.on_rows(later), surprises, price)
    if found is None:
        return 0.0
    own, surprises, price = found
    return max(float(fit_errors(own).length - fit_errors(replace(own, values=surprises)).length - price), 0.0)


def _surprises(values: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """For each kind of drift, what it does not predict of the later values, and how many numbers it takes.

    A share of the last value remains; or the values are a random walk, with or without a steady step; or
    their steps are one, which makes them smooth. Each walk may also be measured with noise.
    """
    share = max(values[1:] @ values[:-1] / (values[:-1] @ values[:-1] + TINY), 0)
    yield (values[1:] - share * values[:-1])[1:], 1
    steps = np.diff(values)
    for is_noisy, weights in enumerate([np.ones(1), 0.5 ** np.arange(_MEMORY)]):
        # The steps with fading weights add up to a value's distance from the running mean.
        plain, steady = (
            np.convolve(each, weights)[: len(steps)] for each in (steps, steps - np.median(steps))
        )
        yield plain[1:], is_noisy
        yield steady[1:], is_noisy + 1
        yield np.convolve(np.convolve(np.diff(steps), weights), weights)[: len(steps) - 1], is_noisy
