"""The rival that every curved law has: a power series, which follows any smooth function for a while."""

from collections.abc import Callable, Iterator, Sequence
from itertools import permutations

import numpy as np

from polyideal._algebra.border import standard_terms
from polyideal._algebra.expressions import Product, Sum, as_polynomial, constants, polynomial, variables
from polyideal._algebra.terms import divides, term_count
from polyideal._evidence.conventions import MIN_SAVING, NEXT_TERM, RIVAL_MARGIN, ROUNDING_LOSS
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.flexibility import has_plain_numbers
from polyideal._evidence.likelihood import ErrorFit

_MOST_TERMS = 40  # a longer series is no rival to a short law


def has_series_rival(errors: ErrorFit, expression: Sum) -> bool:
    """Whether the rows show too little of a law's curve to tell it from a series in one of its columns.

    A plain sum is a rival to a noisy or fitted product. A law of several terms with numbers chosen to fit
    could have followed many a function, so a series with two more numbers is a rival to it too.
    """
    width = errors.residuals.X.shape[1]
    terms = as_polynomial(expression, width)
    if errors.model.kind == "exact" or width < 2 or (terms and max(map(sum, terms)) == 1):
        return False
    # Where its columns recur in many terms, these make up for each other, and some plain numbers always fit.
    is_rigid = len(expression.terms) <= (width + 1 if has_plain_numbers(expression) else 2)
    length = 2 if is_rigid else len(expression.terms) + 1
    degree = series_degree(width - 1, length)
    if is_rigid and not errors.model.is_noisy and not constants(expression):
        return False
    rows, residuals = errors.holds, errors.residuals
    X, leeway = residuals.X[rows], 0.0 if is_rigid else ROUNDING_LOSS
    for place in range(width):
        own = [term for term in terms or () if term[place]]
        if terms and len(own) == 1 == sum(own[0]) and max(map(sum, terms)) <= degree:
            continue  # the law is itself such a series
        others, weights = (
            np.delete(X, place, axis=1),
            residuals.gradients[rows, place] / errors.deviations[rows],
        )
        if series_fits(others, X[:, place], weights, errors.scores[rows], degree, leeway):
            return True
    return False


def unless_whole(expression: Sum, weighted: Callable[[Product], np.ndarray]) -> list[Doubt]:
    """A doubt if a term may be the last that the rows show of a series. `weighted` is in units of the noise.

    Such a term is a multiple of another one. A line alone, whose other term is the constant, is no series.
    """
    width = max(variables(expression), default=0) + 1
    terms = as_polynomial(expression, width) if constants(expression) else None
    pairs = permutations((terms or {}).items(), 2)
    following = [
        polynomial({tuple(2 * np.array(last) - before): size**2 / first}).terms[0]
        for (before, first), (last, size) in pairs
        if first and any(before) and divides(before, last)
    ]
    own = list(map(weighted, expression.terms)) if following else []
    return [doubt("truncated")] * any(hides_next_term(own, weighted(each)) for each in following)


def hides_next_term(terms: Sequence[np.ndarray], following: np.ndarray) -> bool:
    """Whether a series could go on unseen after its terms. A geometric one would go on with `following`."""
    # The constants would make up for the part of it that lies in the span of the terms.
    unseen = NEXT_TERM * (following - np.linalg.lstsq(np.transpose(terms), following)[0] @ terms)
    return bool(unseen @ unseen / 2 < MIN_SAVING)


def series_lengths(x: np.ndarray, curve: np.ndarray, deviations: np.ndarray) -> Iterator[np.ndarray]:
    """The nats that each term of a curve's orthogonal series takes, to the precision of these deviations.

    There is one series in x, and one in its logarithm if it is positive.
    """
    for column in (x, np.log(x)) if x.min() > 0 else (x,):
        scaled = 2 * (column - column.min()) / (np.ptp(column) or 1) - 1
        series = np.polynomial.chebyshev.chebvander(scaled, min(len(np.unique(x)), _MOST_TERMS) - 1)
        yield np.log(np.hypot(1, (curve / deviations) @ np.linalg.qr(series / deviations[:, None])[0]))


def series_degree(columns: int, length: int) -> int:
    """The least degree at which a series in so many columns has so many terms."""
    return next(each for each in range(1, length + 1) if term_count(columns, each) >= length)


def series_fits(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray, scores: np.ndarray, degree: int, leeway: float
) -> bool:
    """Whether a series for `y` fits as well as a law whose weighted misses are `scores`.

    It may lose `leeway` nats on each row, and the margin of a rival in all.
    """
    if term_count(X.shape[1], degree) > _MOST_TERMS:
        return False
    X = X - X.mean(axis=0)
    X /= np.abs(X).max(axis=0) + 1e-300
    exponents = standard_terms((), X.shape[1], degree)
    series, own = (
        np.prod(X[:, None] ** np.array(exponents), axis=2) * weights[:, None],
        (y - y.mean()) * weights,
    )
    squares = np.sum((own - series @ np.linalg.lstsq(series, own)[0]) ** 2)
    loss = (np.log(squares + 1e-300) - np.log(scores @ scores + 1e-300)) / 2
    return bool(loss < leeway + RIVAL_MARGIN / len(y))
