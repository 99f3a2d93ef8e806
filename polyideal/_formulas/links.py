"""Starts from a transformed target: if g(y) is a short sum, then y is the inverse of g around that sum."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, alone, differentiate, evaluate, reduced, sum_of
from polyideal._search.generation import Forms, Problem, Search
from polyideal._search.generation.best_first import ROW_COUNTS
from polyideal._search.generation.lattice import Lattice
from polyideal._search.generation.problem import PROPOSAL_ROWS
from polyideal._search.generation.starts import envelopes
from polyideal._terms.families import Powers


class Link(NamedTuple):
    """g(y) is this power of this function of y."""

    function: str
    exponent: int
    inverse: str
    needs: str  # the function that must be allowed
    low: float  # the range of the targets that it takes
    high: float


_LINKS = (
    Link("", -1, "", "", -np.inf, np.inf),
    Link("", 2, "", "sqrt", 0, np.inf),
    Link("log", 1, "exp", "exp", 0, np.inf),
    Link("", -2, "", "sqrt", 0, np.inf),
    Link("sin", 1, "asin", "sin", -np.pi / 2, np.pi / 2),
    Link("tanh", 1, "atanh", "tanh", -np.pi, np.pi),
    Link("cos", 1, "acos", "cos", 0, np.pi),
    Link("exp", 1, "log", "log", -200.0, 200.0),
)
# The share of the rows that may lie outside a link's range, or where it is flattest. And a function is nearly
# linear, and so no link, if the targets fill a smaller share of its range.
_TAIL = 0.1
_CONTINUED = 4  # links


def linked_starts(
    problem: Problem, forms: Forms, smoothed: np.ndarray, steps: int, is_repeat: bool = False
) -> tuple[list[Sum], int]:
    """Start a search for each link, and continue the best ones for `steps`. Also returns the steps taken.

    The weighted residual of a link is that of the target itself to first order, so links can be compared.
    If the same targets were searched before, the links that were not continued then get their turn.
    """

    def rank(search: Search) -> float:
        own = search.problem
        fit = search.ranked(PROPOSAL_ROWS)[0]
        return float(own.score(fit.squares * problem.count / own.count, fit.cost, PROPOSAL_ROWS))

    signs = _sign_factor(problem)
    factor = evaluate(sum_of(Product(1, signs)), problem.X)
    problem = Problem(problem.X, problem.target / factor, problem.weights * np.abs(factor))
    smoothed = smoothed / factor
    lattice = Lattice(problem, forms.functions)
    links = {
        Search(own, forms, lattice=lattice if len(own.X) == len(problem.X) else None): (link, sign)
        for own, link, sign in _linked_problems(problem, forms, smoothed)
    }
    searches = sorted((search for search in links if search.fits), key=rank)
    searches = searches[_CONTINUED * is_repeat :] or searches
    for count in _CONTINUED, 1:
        for search in searches[:count]:
            search.run(steps // 2 // count)
        searches.sort(key=rank)
    starts = [
        sum_of(
            Product(sign, (*signs, (Call(link.inverse, fit.expression), reduced(Fraction(1, link.exponent)))))
        )
        for search in searches[:_CONTINUED]
        for link, sign in [links[search]]
        for fit in dict.fromkeys(search.ranked(count)[0] for count in (ROW_COUNTS[0], ROW_COUNTS[-2]))
    ]
    return starts, sum(search.steps for search in searches)


def _sign_factor(problem: Problem) -> Powers:
    """The columns whose product gives the target its sign, if some do. Roots and logarithms need one sign."""
    odd = (
        base for each in islice(envelopes(problem), 1) for base, power in each.terms[0].powers if power % 2
    )
    columns = [base for base in odd if isinstance(base, int) and problem.X[:, base].min() < 0]
    signs = np.sign(problem.target * problem.X[:, columns].prod(axis=1))
    return tuple((column, 1) for column in columns) if abs(signs.mean()) > 1 - _TAIL and signs.all() else ()


def _linked_problems(
    problem: Problem, forms: Forms, smoothed: np.ndarray
) -> Iterator[tuple[Problem, Link, float]]:
    """Noise biases g(y), so g is linearized about the `smoothed` target, and its slope weights the rows."""
    usual_sign, size = 1.0 if np.median(smoothed) >= 0 else -1.0, np.quantile(np.abs(smoothed), 1 - _TAIL)
    for link in (link for link in _LINKS if link.needs in ("", *forms.functions)):
        is_exponential = link.function == "exp"
        if size < (1 if is_exponential else _TAIL * link.high if link.high < np.inf else 0):
            continue
        for sign in (1.0, -1.0) * forms.families if is_exponential else (usual_sign,):
            centre = sign * smoothed
            value, slopes = differentiate(
                alone(Call(link.function, alone(0)), link.exponent), [centre], range(1)
            )
            target, slopes = value + slopes[:, 0] * (sign * problem.target - centre), np.abs(slopes[:, 0])
            # Where g is flat, the first order overstates how much a misfit in g(y) matters for y.
            weights = problem.weights / np.maximum(slopes, np.nanquantile(slopes, _TAIL))
            inside = (link.low < centre) & (centre < link.high)
            usable = inside & np.isfinite(target * weights) & (weights > 0)
            if inside.mean() > 1 - _TAIL and usable.mean() > 1 / 2:
                yield Problem(problem.X[usable], target[usable], weights[usable]), link, sign
