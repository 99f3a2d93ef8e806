"""Read sums inside a law from the fractional exponents of a fitted product.

The logarithm of a sum of products is roughly a mixture of their logarithms, each weighted by its share of the
sum. So `a*b + c^2` is fitted as about `a^0.5 * b^0.5 * c`, and `a/(a + b)` as about `a^0.5 / b^0.5`.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from polyideal._fitting.robust import MEDIAN_SIZE, strict_weights
from polyideal._relations.short.limits import (
    EXPONENT_TOLERANCE,
    HOPEFUL_SCALE,
    PRODUCT_GAIN,
    PROPOSED_SCALE,
)
from polyideal._relations.short.proposals import Allowed, Proposal, Screen
from polyideal._search.stepwise import MIN_ROWS

_MOST_COLUMNS = 6
_ROWS = 150  # enough to rank the splits
_SHARES = (0.25, 0.5, 0.75)  # that the first product may have of the sum
_HIGHEST_POWER = 3
_REFITS = 3
_LARGEST_SCALE = 0.6  # of the product's residual; two products that vary widely leave a large one
_FACTORS = [pair for power in (-2, -1, 1, 2) for pair in ((power, 0), (0, power))]
_FACTOR_GAIN = 0.85  # a further factor must shrink the residual to this share


def ratios_of_sums(screen: Screen, target: int, allowed: Allowed) -> Iterator[Proposal]:
    """Exponents that add up to zero suggest a ratio of two sums of the columns, such as a share."""
    fit = screen.fit(target, allowed, logarithms=True)
    if not fit or not 1e-6 < fit.scale < HOPEFUL_SCALE or not 1 < len(fit.support) <= _MOST_COLUMNS:
        return
    if abs(fit.coefficients.sum()) < EXPONENT_TOLERANCE:
        columns = [fit.support[place] for place in np.argsort(fit.coefficients)]
        falling = int(np.sum(fit.coefficients < 0))
        # A share has all the columns in its denominator, and a relative change has all in its numerator.
        for above, below in ((columns[falling:], columns), (columns, columns[:falling])):
            if above and below:
                terms = [{target: 1, column: 1} for column in below] + [{column: 1} for column in above]
                yield Proposal.of(terms, fit.close)


def sums_of_two_products(screen: Screen, target: int, allowed: Allowed) -> Iterator[Proposal]:
    """The best way to split the fitted product in two, if their sum fits the target far better.

    A factor that was too weak to show in the product shows in the residuals of the sum, and is added.
    """
    fit = screen.fit(target, allowed, logarithms=True)
    if not fit or not 1e-6 < fit.scale < _LARGEST_SCALE or len(fit.support) < 2:
        return
    X, columns = screen.sample.scaled[fit.close], fit.support[:_MOST_COLUMNS]
    best = _best_sum(X, target, columns, _splits(fit.coefficients[:_MOST_COLUMNS]))
    while best and len(best.columns) < _MOST_COLUMNS and (others := sorted(allowed - set(best.columns))):
        column = others[_best_factor(best, np.log(np.abs(X[best.rows][:, others]) + 1e-300))]
        splits = np.array([np.column_stack([best.powers, factor]) for factor in _FACTORS])
        wider = _best_sum(X, target, [*best.columns, column], splits)
        if not wider or wider.scale > _FACTOR_GAIN * best.scale:
            break
        best = wider
    if best and best.scale < min(fit.scale / PRODUCT_GAIN, PROPOSED_SCALE) * fit.spread:
        terms = [dict(zip(best.columns, powers, strict=True)) for powers in best.powers.tolist()]
        yield Proposal.of([{target: 1}, *terms], fit.close)


class _Sum(NamedTuple):
    """Two products fitted to a target. Both are divided by it, so that the residuals are relative."""

    columns: list[int]
    powers: np.ndarray  # (2, columns)
    rows: np.ndarray
    products: np.ndarray  # (2, rows), with their coefficients
    weights: np.ndarray
    scale: float


def _best_sum(X: np.ndarray, target: int, columns: list[int], splits: np.ndarray) -> _Sum | None:
    """The split whose robust fit leaves the least residual. None if too few rows have the cells."""
    cells = X[:, [target, *columns]]
    rows = np.flatnonzero((np.abs(cells) > 0).all(axis=1))[:_ROWS]
    if len(rows) < 5 * MIN_ROWS:
        return None
    logs, negative = np.log(np.abs(cells[rows])), cells[rows] < 0
    sizes = splits @ logs[:, 1:].T - logs[:, 0]
    values = np.exp((sizes - np.median(sizes, axis=2, keepdims=True)).clip(-30, 30))
    if negative.any():
        values *= 1 - 2 * ((splits @ negative[:, 1:].T + negative[:, 0]) % 2)
    weights = 1 / (1 + np.sum(values**2, axis=1) / 50)  # so that no far row decides the first fit
    for _ in range(_REFITS):
        weighted = values * weights[:, None]
        grams = weighted @ values.swapaxes(1, 2)
        grams += 1e-12 * np.trace(grams, axis1=1, axis2=2)[:, None, None] * np.eye(2)
        products = np.linalg.solve(grams, weighted.sum(axis=2, keepdims=True)) * values
        residuals = 1 - products.sum(axis=1)
        scales = np.median(np.abs(residuals), axis=1) / MEDIAN_SIZE + 1e-12
        weights = strict_weights(residuals, scales[:, None])
    best = int(np.argmin(scales))
    return _Sum(columns, splits[best], rows, products[best], weights[best], float(scales[best]))


def _best_factor(fit: _Sum, logs: np.ndarray) -> int:
    """The place of the column, among these logarithms, whose power in one product would help most."""
    known = np.abs(logs) < 600  # neither missing nor of zero
    logs = np.where(known, logs, 0)
    logs = known * (logs - logs.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    matches = (fit.products * fit.weights * (1 - fit.products.sum(axis=0))) @ logs
    norms = (fit.products**2 * fit.weights) @ logs**2
    return int(np.argmax((matches**2 / (norms + 1e-300)).max(axis=0)))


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
