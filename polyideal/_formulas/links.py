"""Starts from a transformed target: if g(y) is a short sum, then y is the inverse of g around that sum."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, sum_of
from polyideal._search.generation import Forms, Problem, Search


class Link(NamedTuple):
    value: Callable[[np.ndarray], np.ndarray]
    slope: Callable[[np.ndarray], np.ndarray]
    inverse: str  # the function that undoes it, and the power of that
    exponent: Number = 1
    needs: str = ""
    bound: float = np.inf  # on the size of the target


_POWER_LINKS = (
    Link(np.reciprocal, lambda y: -(y**-2), "", -1),
    Link(np.square, lambda y: 2 * y, "", Fraction(1, 2), "sqrt"),
    Link(np.log, np.reciprocal, "exp", 1, "exp"),
    Link(lambda y: y**-2, lambda y: -2 * y**-3, "", Fraction(-1, 2), "sqrt"),
)
_SINE = Link(np.sin, np.cos, "asin", 1, "sin", np.pi / 2)
_COSINE = Link(np.cos, lambda y: -np.sin(y), "acos", 1, "cos", np.pi)
_TANH = Link(np.tanh, lambda y: np.cosh(y) ** -2, "atanh", 1, "tanh", np.pi)
_EXPONENTIAL = Link(np.exp, np.exp, "log", 1, "log", 200.0)
_ONE_SIGN = 0.9  # the share of the rows that must have the same sign for a power or a logarithm of the target
_COMPARED_ROWS = 30  # links are ranked as if on so few rows, which favours the one with a short sum


def linked_starts(problem: Problem, forms: Forms, smoothed: np.ndarray, steps: int) -> tuple[list[Sum], int]:
    """Start a search for each link, and continue the best ones for `steps`. Also returns the steps taken.

    The weighted residual of a link is that of the target itself to first order, so links can be compared.
    """
    searches = [
        (link, sign, Search(own, forms)) for link, sign, own in _linked_problems(problem, forms, smoothed)
    ]

    def rank(entry: tuple[Link, float, Search]) -> float:
        fit, own = entry[2].ranked(_COMPARED_ROWS)[0], entry[2].problem
        return float(own.score(fit.squares * problem.count / own.count, fit.cost, _COMPARED_ROWS))

    searches = sorted((entry for entry in searches if entry[2].fits), key=rank)
    for _, _, search in searches[:4]:
        search.run(steps // 6)
    searches.sort(key=rank)
    for _, _, search in searches[:1]:
        search.run(steps // 3)
    starts = [
        sum_of(Product(sign, ((Call(link.inverse, fit.expression), link.exponent),)))
        for link, sign, search in searches[:3]
        for fit in dict.fromkeys([search.ranked(12)[0], search.ranked(60)[0]])
    ]
    return starts, sum(search.steps for _, _, search in searches)


def _linked_problems(
    problem: Problem, forms: Forms, smoothed: np.ndarray
) -> Iterator[tuple[Link, float, Problem]]:
    """Noise biases g(y), so g is linearized about the `smoothed` target, and its slope weights the rows."""
    sign = 1.0 if np.median(smoothed) >= 0 else -1.0
    links = [(link, sign) for link in _POWER_LINKS if np.mean(sign * smoothed > 0) > _ONE_SIGN]
    links = links or [(_POWER_LINKS[0], 1.0)]  # a reciprocal may change its sign, at a pole
    size = np.quantile(np.abs(smoothed), 0.98)
    bounded = [_SINE, _TANH] + [_COSINE] * bool(smoothed.min() >= 0)
    links += [(link, 1.0) for link in bounded if link.bound / 10 < size < link.bound]
    links += [(_EXPONENTIAL, sign) for sign in (1.0, -1.0) if size > 1 and forms.families]
    for link, sign in links:
        if link.needs and link.needs not in forms.functions:
            continue
        with np.errstate(all="ignore"):
            centre = sign * smoothed
            slope = link.slope(centre)
            target = link.value(centre) + slope * (sign * problem.target - centre)
            # Where g is flat, the first order overstates how much a misfit in g(y) matters for y.
            weights = problem.weights / np.maximum(np.abs(slope), np.nanquantile(np.abs(slope), 0.15))
        usable = np.isfinite(target) & np.isfinite(weights) & (weights > 0)
        usable &= (np.abs(centre) < 0.97 * link.bound) & ((centre > 0) | (link not in _POWER_LINKS[1:]))
        if usable.sum() > len(usable) / 2:
            yield link, sign, Problem(problem.X[usable], target[usable], weights[usable])
