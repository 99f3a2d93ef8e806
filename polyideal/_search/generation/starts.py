"""Where a search begins: a constant, a sum of the columns, and a product of their powers."""

from collections.abc import Iterator

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, sum_of
from polyideal._search.generation.problem import Problem
from polyideal._search.generation.proposals import Candidates
from polyideal._terms.families import Powers, raised

_RANKED_CURVES, _CURVES = 80, 30  # members that are ranked, and forms that are then fitted
_CURVE_COUNT = 6  # the rows as which they are ranked: few, since their constants are only those of a grid
_WHOLE = 0.08  # an exponent this near to a whole number counts as one


def linear_starts(problem: Problem) -> Iterator[Sum]:
    columns = range(problem.X.shape[1])
    yield sum_of(Product(1.0))
    if len(columns) + 2 < problem.count:
        yield sum_of(Product(1.0), *(Product(1.0, ((column, 1),)) for column in columns))


def envelopes(problem: Problem) -> Iterator[Sum]:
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


def shared_monomials(problem: Problem) -> list[Powers]:
    """Monomials that all terms may share: 1, and the powers in the envelope whose exponents are whole."""
    real = [power for start in list(envelopes(problem))[1:] for power in start.terms[0].powers]
    whole = tuple(
        (base, round(e)) for base, e in real if 0.5 < abs(float(e)) < 9 and abs(float(e) - round(e)) < _WHOLE
    )
    return [(), whole] if whole else [()]


def single_factors(problem: Problem, candidates: Candidates) -> list[Sum]:
    """For a problem in one column x: the best curves c*h(x)^p and c*x*h(x)^p, for the members h of families.

    Each is compared with the target directly, since a linear model about a poor fit would misjudge them.
    """
    found: dict[tuple[object, ...], tuple[float, Sum]] = {}
    column: Powers = ((0, 1),)
    logarithm: Powers = ((Call("log", sum_of(Product(1, column))), 1),)
    for powers in (column, raised(column, -1), logarithm)[: 2 + ("log" in candidates.forms.functions)]:
        argument = candidates.argument(powers)
        if not argument.usable:
            continue
        grid = argument.grids[0]
        choices = [
            (row, p)
            for row, (place, _) in enumerate(grid.members)
            for p in argument.families[place].exponents
        ]
        curves = np.exp(
            np.array([grid.values[row] * float(p) for row, p in choices]).reshape(-1, len(problem.X))
        )
        for outer, factor in (((), 1.0), (column, problem.X[:, 0])):
            observed = problem.observe(curves * factor)
            gains = (observed @ problem.weighted_target) ** 2 / np.einsum("ij,ij->i", observed, observed)
            left = np.maximum(problem.weighted_target @ problem.weighted_target - gains, problem.floor)
            for best in np.argsort(left)[:_RANKED_CURVES]:
                (row, exponent), squares = choices[best], left[best]
                place, constants = grid.members[row]
                if np.isfinite(squares) and (key := (powers, outer, place, exponent)) not in found:
                    curve = sum_of(Product(1.0, (*outer, (argument.member(place, constants), exponent))))
                    found[key] = problem.score(squares, candidates.costs.of(curve), _CURVE_COUNT), curve
    return [curve for _, curve in sorted(found.values(), key=lambda pair: pair[0])[:_CURVES]]
