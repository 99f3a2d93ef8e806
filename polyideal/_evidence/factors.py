"""Whether a polynomial says nothing: it is a shorter one times an idle factor, or a list of values."""

import numpy as np

from polyideal._algebra.expressions import Product, Sum, evaluate, gradient, map_terms, variables
from polyideal._evidence.conventions import (
    CELL_LEVEL,
    CLOSE_SHARE,
    EXACT_STRAYS,
    FIT_ERROR,
    IDLE_SLOPE,
    SAME_NOISE,
)
from polyideal._evidence.likelihood import ErrorFit
from polyideal._evidence.prior import is_plain
from polyideal._evidence.residuals import TINY


def has_idle_factor(polynomial: Sum, errors: ErrorFit) -> bool:
    """The shorter polynomial says the same, so it is that one which must pass or fail."""
    X, model = errors.residuals.X[errors.holds], errors.model
    for column in variables(polynomial):
        # A column that divides every term says something only where it is 0 and the rest is not, and once.
        power = min(dict(term.powers).get(column, 0) for term in polynomial.terms)
        if power > 1 or (power and len(polynomial.terms) > 1):
            reach = model.select([column]).tolerances(X[:, [column]], np.ones((len(X), 1)), CELL_LEVEL)
            rest = _divided(polynomial, column)
            needs_it = np.abs(evaluate(rest, X)) > model.tolerances(X, gradient(rest, X))
            if power > 1 or np.mean(needs_it & (np.abs(X[:, column]) <= reach)) < EXACT_STRAYS:
                return True
    if errors.residuals.is_shape:
        return False  # far from the origin, the slopes of any shape cancel
    # Where a law holds, its product with a factor in another column has no slope in that column.
    unsigned = map_terms(polynomial, lambda term: term._replace(coefficient=abs(term.coefficient)))
    with np.errstate(all="ignore"):
        slopes, uncancelled = np.abs(gradient(polynomial, X)), gradient(unsigned, np.abs(X))
    effects = np.abs(errors.residuals.gradients) * errors.residuals.spreads / errors.deviations[:, None]
    is_idle = (IDLE_SLOPE * slopes < uncancelled) & (effects[errors.holds] < IDLE_SLOPE)
    return bool(np.any(is_idle.sum(axis=0) > CLOSE_SHARE * len(X)))


def lists_values(polynomial: Sum, errors: ErrorFit) -> bool:
    """Whether it has a number for each of a column's few values, and so would fit any such table.

    Then the rows of the other values alone leave room for a second polynomial with the same terms.
    """
    X, count = errors.residuals.X[errors.holds], len(polynomial.terms)
    if sum(not is_plain(term.coefficient) for term in polynomial.terms) < 2 or len(X) < 2 * count:
        return False
    if not (few := [column for column in X.T if 2 < len(np.unique(column)) <= count]):
        return False
    values = np.column_stack([evaluate(Sum((term,)), X) + np.zeros(len(X)) for term in polynomial.terms])
    values /= np.abs(values).sum(axis=1, keepdims=True) + TINY
    values /= np.linalg.norm(values, axis=0) + TINY
    second, least = np.linalg.svdvals(values)[-2:]
    noise = SAME_NOISE * max(least, FIT_ERROR)
    others = (values * (column != level)[:, None] for column in few for level in np.unique(column))
    # A short law with a weak term leaves such room on all its rows too, which its vague constant shows.
    is_clear = errors.residuals.is_shape or second > SAME_NOISE * noise
    return is_clear and any(np.linalg.svdvals(each)[-2] < noise for each in others)


def _divided(polynomial: Sum, column: int) -> Sum:
    lowered = (
        (c, ((base, power - (base == column)) for base, power in powers)) for c, powers in polynomial.terms
    )
    return Sum(tuple(Product(c, tuple(each for each in powers if each[1])) for c, powers in lowered))
