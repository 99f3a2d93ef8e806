"""How much each column of a law adds to it, measured by a fit without that column."""

from collections.abc import Iterator

import numpy as np

from polyideal._relations.short.fit import Fit
from polyideal._relations.short.monomials import exponents_of

_Parts = tuple[np.ndarray, np.ndarray, np.ndarray]


def column_gains(fit: Fit) -> list[float]:
    """For each column, the factor by which the residuals grow without it."""
    gains = []
    for lost, kept, constant in _factor_parts(fit) if len(fit.terms) == 2 else _term_parts(fit):
        # The other parts may make up for the lost one, but the largest keeps its coefficient.
        free = np.column_stack([np.delete(kept, np.argmax(kept.std(axis=0)), axis=1), constant])
        free /= np.linalg.norm(free, axis=0) + 1e-300
        rise = np.sum((lost - free @ np.linalg.lstsq(free, lost)[0]) ** 2)
        gains.append(float(np.sqrt(1 + rise / (fit.weights @ fit.scores**2 + 1e-9))))
    return gains


def _factor_parts(fit: Fit) -> Iterator[_Parts]:
    """For each column of a product: its weighted logarithm, those of the others, and a constant."""
    used, exponents = (fit.design.X != 0).all(axis=1), exponents_of(fit.terms, fit.columns)
    scales = (fit.row_scales * np.abs(fit.design.values[:, 0]))[used]
    logs = np.log(np.abs(fit.design.X[used])) * (exponents[0] - exponents[1]) * scales[:, None]
    for place in range(len(fit.columns)):
        yield logs[:, place], np.delete(logs, place, axis=1), scales


def _term_parts(fit: Fit) -> Iterator[_Parts]:
    """For each column of a sum: the weighted terms that need it, the others, and a constant.

    The law is first divided by the lowest power of the column that comes with another column. So in
    x*y = a*x + b, which is y = a + b/x, it is the last term that needs x.
    """
    exponents = exponents_of(fit.terms, fit.columns)
    values = fit.design.values * fit.coefficients * fit.row_scales[:, None]
    for powers, cells in zip(exponents.T, (fit.design.X / fit.design.units).T, strict=True):
        has_others = exponents.sum(axis=1) > powers
        power = powers[has_others].min()
        lost, kept = powers != power, (powers == power) & has_others
        yield values[:, lost].sum(axis=1), values[:, kept], cells**power * fit.row_scales
