"""The sparsest fit: Frank-Wolfe proposes sets of terms, and exchanges of single terms improve them."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._search.likelihood import RESOLUTION, Regression, Support

_DEPENDENT = 1e-11  # a unit column this near the span of others adds only rounding error
BEAM = 3  # the supports of each size that a search usually keeps
_SIZE_RANGE = 3  # supports whose size is this near the best one's are searched with the whole beam
_TIE_BREAK = 1e-3  # a chi-square far above rounding error, and far below any evidence
_STEPS, _FEW_STEPS = 100_000, 200  # of Frank-Wolfe: in all, and where it only starts a search for few terms
_RADII = (2.0, 1000.0)  # in units of the target, on unit columns; the last leaves the ball inactive


class Choice(NamedTuple):
    score: float
    support: Support


def best_supports(
    problem: Regression,
    prices: np.ndarray,
    starts: Iterable[Support],
    most: int,
    width: int = BEAM,
    steps: int = _FEW_STEPS,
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
    A, psi = problem.unit[:, allowed], max(np.sqrt(2 * variance) / size, RESOLUTION)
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
        q, r = np.linalg.qr(problem.unit[:, list(support)])
        independent = tuple(compress(support, np.abs(r.diagonal()) > _DEPENDENT))
        if independent != support:
            tried[support] = np.inf
            heapq.heappush(queue, Choice(-np.inf, independent))
            continue
        scores = _scores_after_moves(problem, costs, support, q, r)
        tried[support], scores[-1, -1] = scores[-1, -1], np.inf
        scores_by_size[len(support)].append(tried[support])
        best = min(best, Choice(tried[support], support))
        excess = len(support) - len(best.support)
        places = np.arange(scores.size).reshape(scores.shape)
        drops, swaps, additions = places[:-1, -1], places[:-1, :-1].ravel(), places[-1, :-1]
        may_grow = excess < _SIZE_RANGE
        for moves in compress(
            [drops, swaps, additions], [excess > -_SIZE_RANGE, may_grow, may_grow and len(support) < most]
        ):
            for move in moves[least(scores.ravel()[moves], beam)].tolist():
                dropped, added = divmod(move, len(costs) + 1)
                changed = {*support[:dropped], *support[dropped + 1 :], added} - {len(costs)}
                heapq.heappush(queue, Choice(scores[dropped, added], tuple(sorted(changed))))
    return sorted(Choice(score, support) for support, score in tried.items())


def _scores_after_moves(
    problem: Regression, costs: np.ndarray, support: Support, q: np.ndarray, r: np.ndarray
) -> np.ndarray:
    """Entry (i, j) is the score without term i of the support and with column j, from its QR factors.

    The last row drops no term, and the last column adds none.
    """
    residual, inside = problem.y - q @ (problem.y @ q), q.T @ problem.unit
    outside = problem.unit - q @ inside
    # Dropping a term takes one direction out of the span. These are its unit vectors, in the basis q.
    duals = lapack.dtrtri(r)[0] if support else r
    duals = np.vstack([duals / np.linalg.norm(duals, axis=1, keepdims=True), np.zeros(len(support))])
    lost, shared = duals @ (problem.y @ q)[:, None], duals @ inside
    lengths = np.einsum("ij,ij->j", outside, outside) + shared**2
    lengths[:, list(support)] = 0
    squares, is_new = residual @ residual + lost**2, lengths > _DEPENDENT**2
    # Where rounding makes a score uncertain it errs on the low side, so that the support is still tried.
    left = squares * (1 - 1e-12) - (residual @ outside + lost * shared) ** 2 / np.where(is_new, lengths, 1)
    added = np.append(costs, 0)
    dropped = added[[*support, -1]]
    totals, sizes = (
        dropped.sum() + added - dropped[:, None],
        np.full((len(dropped), len(added)), len(support)),
    )
    sizes[:, :-1] += 1
    sizes[:-1] -= 1
    # With few rows to spare, a term removes more than its share of the residual by chance.
    scores = problem.deviance(np.hstack([left, squares])) + totals * problem.rows / (
        problem.rows - sizes
    ).clip(1)
    scores[:, :-1][~is_new] = np.inf
    return scores


def least(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of at most `count` finite scores, the least first."""
    places = np.argpartition(scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    places = places[scores[places] < np.inf]
    return places[np.argsort(scores[places], kind="stable")]
