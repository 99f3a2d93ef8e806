"""Where a search begins: a constant, a sum of the columns, and a product of their powers."""

from collections.abc import Iterator

import numpy as np

from polyideal._algebra.expressions import Product, Sum, sum_of
from polyideal._fitting.generation.problem import Forms, Problem


def linear_starts(problem: Problem) -> Iterator[Sum]:
    columns = range(problem.X.shape[1])
    yield sum_of(Product(1.0))
    if len(columns) + 2 < problem.count:
        yield sum_of(Product(1.0), *(Product(1.0, ((column, 1),)) for column in columns))


def envelopes(problem: Problem, forms: Forms) -> Iterator[Sum]:
    """The product of powers that follows the size of the target, whatever its sign.

    It comes with real exponents, and with them rounded. A target that changes sign is often such a product
    times a wave or a difference, though the product alone explains none of it.
    """
    if problem.transform is not None or not problem.weighted_target.any():
        return
    columns = [
        column
        for column, nonnegative in enumerate(problem.nonnegative)
        if nonnegative or problem.nonzero[column]
    ]
    sizes = np.abs(problem.weighted_target)
    rows = problem.X[:, columns].all(axis=1)
    size, powers = problem.power_law(
        problem.target, rows * np.minimum(sizes, np.quantile(sizes, 0.3)), columns
    )
    whole = tuple((base, round(exponent)) for base, exponent in powers if -9 < exponent < 9)
    yield sum_of(Product(size, whole))
    real = [(b, e if isinstance(b, int) and problem.nonnegative[b] else round(e)) for b, e in powers]
    yield sum_of(Product(size, tuple(real)))
