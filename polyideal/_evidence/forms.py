"""Doubts about a form that no residual shows: the rows are too few, or too alike, to rule out others."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expressions import Call, Sum, all_powers, polynomial_degree
from polyideal._algebra.printing import count_of
from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.flexibility import is_flexible
from polyideal._fitting.estimate import Estimate


def doubts_of_form(
    expression: Sum | None,
    estimate: Estimate | None,
    settings: int,
    is_noisy: bool,
    rivals: Iterable[tuple[str, float]],
    constants: int | None = None,
) -> Iterator[Doubt]:
    """Reasons to think that another form is the true one, even where the residuals are noise.

    Each of `rivals` is a text, and the nats by which it scores worse. By default the `estimate` holds all
    the `constants`.
    """
    count = constants or (len(estimate.terms) if estimate else 0)
    if settings < (limits.SETTINGS_PER_CONSTANT * count if is_noisy else count + 1):
        yield doubt(
            "few rows", settings=count_of(settings, "distinct setting"), constants=count_of(count, "constant")
        )
    if is_noisy and expression and is_flexible(expression):
        yield doubt("flexible")
    if estimate is not None and len(estimate.terms):
        if expression and polynomial_degree(expression) is None:
            yield from unless_in_range(estimate.coefficients)
        shares = estimate.standard_errors / (np.abs(estimate.coefficients) + 1e-300)
        if not shares[worst := np.argmax(shares)] <= limits.MAX_CONSTANT_ERROR:
            yield doubt("vague", value=estimate.coefficients[worst], error=estimate.standard_errors[worst])
    if (rival := next((text for text, margin in rivals if margin < limits.RIVAL_MARGIN), None)) is not None:
        yield doubt("rival", rival=rival)


def unless_in_range(constants: np.ndarray) -> list[Doubt]:
    """A doubt if a constant is so large or so small that its fit may have stalled, as in a*exp(b*year)."""
    sizes = np.abs(constants[constants != 0])
    is_extreme = np.any((sizes > limits.LARGEST_CONSTANT) | (sizes < 1 / limits.LARGEST_CONSTANT))
    return [doubt("overflow")] if is_extreme else []


def doubts_of_values(expression: Sum, X: np.ndarray, is_exact: bool = False) -> Iterator[Doubt]:
    """A constant and k - 1 functions of a column take any values at k settings, as a table would.

    To take them exactly, they need k fitted numbers.
    """
    most = len(expressions.constants(expression)) if is_exact else np.inf
    calls = (base for base, _ in all_powers(expression) if isinstance(base, Call))
    sums = [Call("", expression), *calls]
    uses = {(*power, name) for name, inside in sums for term in inside.terms for power in term.powers}
    powers = Counter(base for base, _, _ in uses if isinstance(base, int))
    counts = {column: len(np.unique(X[:, column])) for column in powers}
    if few := [count for column, count in counts.items() if 2 < count <= min(powers[column] + 1, most)]:
        yield doubt("few values", count=min(few))
