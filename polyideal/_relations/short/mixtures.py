"""Read sums inside a law from the fractional exponents of a fitted product.

The logarithm of a sum of products is roughly a mixture of their logarithms, each weighted by its share of the
sum. So `a*b + c^2` is fitted as about `a^0.5 * b^0.5 * c`, and `a/(a + b)` as about `a^0.5 / b^0.5`.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from polyideal._fitting.robust import MEDIAN_SIZE
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.short.proposals import Allowed, Proposal, Screen

_MOST_COLUMNS = 6
_ROWS = 120  # enough to rank the splits
_SHARES = (0.25, 0.5, 0.75)  # that the first product may have of the sum
_HIGHEST_POWER = 3
_REFITS = 3


def ratios_of_sums(screen: Screen, target: int, allowed: Allowed) -> Iterator[Proposal]:
    """Exponents that add up to zero suggest a ratio of two sums of the columns, such as a share."""
    limits, fit = thresholds.laws, screen.fit(target, allowed, logarithms=True)
    if not fit or not 1e-6 < fit.scale < limits.hopeful_scale or not 1 < len(fit.support) <= _MOST_COLUMNS:
        return
    if abs(fit.coefficients.sum()) < limits.exponent_tolerance:
        columns = [fit.support[place] for place in np.argsort(fit.coefficients)]
        falling = int(np.sum(fit.coefficients < 0))
        # A share has all the columns in its denominator, and a relative change has all in its numerator.
        for above, below in ((columns[falling:], columns), (columns, columns[:falling])):
            if above and below:
                terms = [{target: 1, column: 1} for column in below] + [{column: 1} for column in above]
                yield Proposal.of(terms, fit.close)


def sums_of_two_products(screen: Screen, target: int, allowed: Allowed) -> Iterator[Proposal]:
    """The best way to split the fitted product in two, if their sum fits the target far better."""
    limits, sample = thresholds.laws, screen.sample
    fit = screen.fit(target, allowed, logarithms=True)
    if not fit or not 1e-6 < fit.scale < limits.hopeful_scale or len(fit.support) < 3:
        return
    columns, rows = fit.support[:_MOST_COLUMNS], np.flatnonzero(fit.close)[:_ROWS]
    cells = sample.scaled[np.ix_(rows, [target, *columns])]
    if len(rows) < 3 * limits.rows_per_term:
        return
    splits = _splits(fit.coefficients[:_MOST_COLUMNS])
    # Each product is divided by the target, so that the residuals are relative, as those of `fit` are.
    logs = np.log(np.abs(cells))
    signs = 1 - 2 * ((splits @ (cells[:, 1:] < 0).T + (cells[:, 0] < 0)) % 2)
    sizes = splits @ logs[:, 1:].T - logs[:, 0]
    values = signs * np.exp((sizes - np.median(sizes, axis=2, keepdims=True)).clip(-30, 30))
    weights = 1 / (1 + np.sum(values**2, axis=1) / 50)
    for _ in range(_REFITS):
        weighted = values * weights[:, None]
        grams = weighted @ values.swapaxes(1, 2) + 1e-9 * np.eye(2)
        residuals = 1 - np.sum(np.linalg.solve(grams, weighted.sum(axis=2, keepdims=True)) * values, axis=1)
        scales = np.median(np.abs(residuals), axis=1) / MEDIAN_SIZE + 1e-12
        weights = 1 / (1 + (residuals / (2.5 * scales[:, None])) ** 2) ** 2
    best = int(np.argmin(scales))
    if scales[best] < fit.scale * fit.spread / limits.product_gain:
        terms = [dict(zip(columns, powers, strict=True)) for powers in splits[best].tolist()]
        yield Proposal.of([{target: 1}, *terms], fit.close)


def _splits(exponents: np.ndarray) -> np.ndarray:
    """The (splits, 2, columns) whole exponents of two products whose mixture could have these."""
    # A column is in the first product, in the second, or, if its exponent is large enough, in both.
    choices = [[(1, 0), (0, 1), (1, 1)][: 2 + (abs(exponent) > _SHARES[-1])] for exponent in exponents]
    members = np.array(list(product(*choices))).swapaxes(1, 2)
    shares = np.array([[share, 1 - share] for share in _SHARES])
    powers = np.rint(np.abs(exponents) / (shares[:, None, None] @ members + 1e-9)).clip(1, _HIGHEST_POWER)
    splits = (np.sign(exponents) * powers * members).astype(int).reshape(-1, 2, len(exponents))
    return np.unique(
        splits[np.argmax(splits[:, 0] != 0, axis=1) <= np.argmax(splits[:, 1] != 0, axis=1)], axis=0
    )
