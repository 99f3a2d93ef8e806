"""The sparsest fit: Frank-Wolfe proposes sets of terms, and exchanges of single terms improve them."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._search.likelihood import Regression, Support

_DEPENDENT = 1e-11  # a unit column this near the span of others adds only rounding error
_SIZE_RANGE = 3  # supports whose size is this near the best one's are searched with the whole beam
_TIE_BREAK = 1e-3  # a chi-square far above rounding error, and far below any evidence
_STEPS = 100_000  # of Frank-Wolfe, unless the caller allows fewer
_RADII = (2.0, 1000.0)  # in units of the target, on unit columns; the last leaves the ball inactive


class Choice(NamedTuple):
    score: float
    support: Support


def best_supports(
    problem: Regression,
    prices: np.ndarray,
    starts: Iterable[Support],
    most: int,
    width: int = 3,
    steps: int = _STEPS,
) -> list[Choice]:
    """The whole selection, for terms with `prices` in nats."""
    starts = [*starts, *proposals(problem, np.arange(len(prices)), most, steps)]
    return search(problem, 2 * prices, starts, most, width)


def proposals(problem: Regression, allowed: np.ndarray, most: int, steps: int = _STEPS) -> list[Support]:
    """The supports that Frank-Wolfe reaches on the `allowed` columns, in L1 balls of several radii.

    Each run stops at the residual that the noise should leave, or after `steps` steps, and keeps its
    `most` largest terms. Frank-Wolfe adds terms even where no single one is worth its cost. So it finds
    terms that help only together, such as those of (a - b)^3 for correlated a and b, which the exchanges in
    `search` would miss.
    """
    size = np.linalg.norm(problem.y)
    if not size:
        return []
    spare = problem.rows - len(problem.y)
    variance = max(problem.variance, problem.rest / spare if spare > 0 else 0)
    A, psi = problem.unit[:, allowed], max(np.sqrt(2 * variance) / size, 1e-7)
    supports = []
    for radius in _RADII:
        solver = FrankWolfe(radius=radius, max_iterations=steps)
        weights = np.abs(solver.solve(A, problem.y / size, psi=psi).coefficients)
        largest = np.argsort(-weights)[: min(most, np.count_nonzero(weights))]
        supports.append(tuple(sorted(allowed[largest].tolist())))
    return supports


def search(
    problem: Regression, costs: np.ndarray, starts: Iterable[Support], most: int, width: int
) -> list[Choice]:
    """The supports of at most `most` terms that were tried, with the least deviance plus cost first.

    This is a floating search: it keeps the best `width` supports of each size, and tries to add, drop or
    swap one term in each of them. Sizes past the best are kept too, since some terms help only together.
    """
    most = min(most, int(problem.rows) - 2)
    # Where the columns obey an exact relation, many supports fit equally well. The earlier columns then win,
    # or else rounding would choose which supports are kept, and so where the search ends.
    costs = costs + _TIE_BREAK * np.sqrt(np.arange(len(costs)))
    queue = [Choice(-np.inf, start[: max(most, 0)]) for start in dict.fromkeys([(), *starts])]
    heapq.heapify(queue)
    tried: dict[Support, float] = {}
    scores_by_size: dict[int, list[float]] = defaultdict(list)
    best = Choice(np.inf, ())
    while queue:
        expected, support = heapq.heappop(queue)
        excess = len(support) - len(best.support)
        beam = width if abs(excess) < _SIZE_RANGE else 1
        if support in tried or sum(score <= expected for score in scores_by_size[len(support)]) >= beam:
            continue
        fit = _SupportFit(problem, costs, support)
        tried[support] = fit.score
        if fit.independent != support:
            heapq.heappush(queue, Choice(-np.inf, fit.independent))
            continue
        scores_by_size[len(support)].append(fit.score)
        best = min(best, Choice(fit.score, support))
        excess = len(support) - len(best.support)
        moves = [*fit.drops(beam)] if excess > -_SIZE_RANGE else []
        if excess < _SIZE_RANGE:
            moves += [*fit.swaps(beam), *(fit.additions(beam) if len(support) < most else ())]
        for choice in moves:
            heapq.heappush(queue, choice)
    return sorted(Choice(score, support) for support, score in tried.items())


class _SupportFit:
    """Least squares on one support, and from its factors the scores of all supports one step away."""

    def __init__(self, problem: Regression, costs: np.ndarray, support: Support) -> None:
        self.problem, self.costs, self.support = problem, costs, support
        self.q, self.r = np.linalg.qr(problem.unit[:, list(support)])
        pivots = np.abs(self.r.diagonal())
        self.independent = tuple(
            term for term, pivot in zip(support, pivots, strict=False) if pivot > _DEPENDENT
        )
        self.residual = problem.y - self.q @ (problem.y @ self.q)
        self.squares, self.cost = self.residual @ self.residual, costs[list(support)].sum()
        self.score = float(self._score(self.squares, self.cost, 0)) if self.independent == support else np.inf

    def _score(self, squares: np.ndarray, cost: np.ndarray, change: int) -> np.ndarray:
        # With few rows to spare, a term removes more than its share of the residual by chance.
        rows = self.problem.rows
        return self.problem.deviance(squares) + cost * rows / max(rows - len(self.support) - change, 1)

    @cached_property
    def _others(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What adding each column needs to know about it.

        These are its coordinates in the support's orthonormal basis q, the squared length of its part outside
        the span of q, and the product of that part with the residual.
        """
        inside = self.q.T @ self.problem.unit
        outside = self.problem.unit - self.q @ inside
        return inside, np.einsum("ij,ij->j", outside, outside), self.residual @ outside

    @cached_property
    def _without(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """What dropping each term of the support would change.

        These are the unit vector that the span would lose, in the basis q, the component of y along that
        vector, whose square the residual would gain, and the cost of the remaining terms.
        """
        duals = lapack.dtrtri(self.r)[0] if self.support else self.r
        duals = duals / np.linalg.norm(duals, axis=1, keepdims=True)
        return duals, duals @ (self.problem.y @ self.q), self.cost - self.costs[list(self.support)]

    def additions(self, count: int) -> Iterator[Choice]:
        _, lengths, gains = self._others
        scores = self._after(self.squares, gains, lengths, self.cost + self.costs, 1)
        for term in _least(scores, count):
            yield Choice(scores[term], tuple(sorted((*self.support, term))))

    def drops(self, count: int) -> Iterator[Choice]:
        _, lost, cost = self._without
        scores = self._score(self.squares + lost**2, cost, -1)
        for place in _least(scores, count):
            yield Choice(scores[place], self.support[:place] + self.support[place + 1 :])

    def swaps(self, count: int) -> Iterator[Choice]:
        (inside, lengths, gains), (duals, lost, cost) = self._others, self._without
        shared, lost = duals @ inside, lost[:, None]
        gains, lengths = gains + lost * shared, lengths + shared**2
        scores = self._after(self.squares + lost**2, gains, lengths, cost[:, None] + self.costs, 0)
        for pair in _least(scores.ravel(), count):
            place, term = divmod(pair, len(self.costs))
            kept = self.support[:place] + self.support[place + 1 :]
            yield Choice(scores[place, term], tuple(sorted((*kept, term))))

    def _after(
        self, squares: np.ndarray, gains: np.ndarray, lengths: np.ndarray, cost: np.ndarray, change: int
    ) -> np.ndarray:
        """The score after adding each column, where `change` is the net change in the number of terms.

        Where rounding makes a score uncertain it errs on the low side, so that the support is still tried.
        """
        left = squares * (1 - 1e-12) - gains**2 / np.maximum(lengths, _DEPENDENT**2)
        scores = np.where(lengths > _DEPENDENT**2, self._score(left, cost, change), np.inf)
        scores[..., list(self.support)] = np.inf
        return scores


def _least(scores: np.ndarray, count: int) -> list[int]:
    places = np.argpartition(scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    return places[scores[places] < np.inf].tolist()
