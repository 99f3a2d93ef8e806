"""The search for the best optimum of a least-squares problem, from many seeded guesses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from polyideal._fitting.nonlinear import Problem, Solution, descend

_WORK = 131_072  # the guesses of one round, times their rows
_FEWEST_GUESSES, _MOST_GUESSES = 32, 512  # for each group in one round
_MAX_ROUNDS = 6
# One guess in so many is kept, and takes so many steps; and then again.
_FIRST_CUT, _SECOND_CUT = (16, 10), (64, 60)
_TIE = 1e-6  # losses that differ by a smaller share are equal


class Optima(NamedTuple):
    """Local optima of each group."""

    values: np.ndarray  # (groups, optima, parameters)
    losses: np.ndarray  # (groups, optima)

    def taken(self, order: np.ndarray) -> Self:
        groups = np.arange(len(order))[:, None]
        return type(self)(self.values[groups, order], self.losses[groups, order])

    def best(self, count: int) -> Self:
        return self.taken(self.losses.argsort(axis=1, kind="stable")[:, :count])

    def joined(self, other: Self) -> Self:
        return type(self)(*map(np.hstack, zip(self, other, strict=True)))


def ties(problem: Problem, losses: np.ndarray | float, best: np.ndarray | float) -> np.ndarray:
    """Whether these losses are as low as the best, to the precision of the solver."""
    return np.asarray(losses <= best * (1 + _TIE) + problem.sizes.sum() * problem.rounding**2)


def best_first(problem: Problem, solutions: list[Solution]) -> list[Solution]:
    """Equally good ones keep their order."""
    least = min((found.loss for found in solutions), default=0.0)
    return sorted(solutions, key=lambda found: least if ties(problem, found.loss, least) else found.loss)


def descend_all(problem: Problem, guesses: np.ndarray, steps: int, free: np.ndarray | bool = True) -> Optima:
    """`descend` for (groups, guesses, parameters) values."""
    groups, count, width = guesses.shape
    free = np.broadcast_to(free, guesses.shape).reshape(-1, width)
    found = descend(problem, guesses.reshape(-1, width), np.repeat(np.arange(groups), count), steps, free)
    return Optima(found.values.reshape(guesses.shape), found.losses.reshape(groups, count))


@dataclass(frozen=True, eq=False)
class Multistart:
    """A problem, and what its caller knows about good guesses.

    Attributes:
        propose: Takes some groups, (groups, guesses, parameters) values, and each group's best values so far
            or None. It returns the values with a guess for each NaN.
        parts: Sets of parameters that belong together, such as a peak's centre and width.
        arrange: Puts the preferred one first among equally good optima. It gets the problem, the optima and
            a mask of the free parameters, and may add optima.
    """

    problem: Problem
    propose: Callable[[np.ndarray, np.ndarray, np.ndarray | None], np.ndarray]
    parts: Sequence[Sequence[int]] = ()
    arrange: Callable[[Problem, Optima, np.ndarray], Optima] = lambda problem, optima, free: optima

    def optima(self, known: np.ndarray, free: np.ndarray, effort: float = 1) -> Optima:
        """Each group's own optima, the best first. `known` holds a start for each parameter, or NaN.

        The first round guesses all unknown parameters. Each later one guesses one part anew beside the best
        values so far, and tries those of other groups. It ends when no group gains.
        """
        problem, rng = self.problem, np.random.default_rng(0)
        groups, width = np.arange(len(problem.sizes)), len(known)
        count = int(effort * np.clip(_WORK // problem.sizes.sum(), _FEWEST_GUESSES, _MOST_GUESSES))
        searched = np.isnan(known) & ~problem.linear
        guesses = np.tile(known, (len(groups), count, 1))
        if not searched.any():
            return descend_all(problem, np.nan_to_num(guesses[:, :1]), _SECOND_CUT[1], free)
        redrawn = [np.isin(range(width), part) for part in self.parts]
        redrawn = np.array([searched, *redrawn, *np.eye(width, dtype=bool)[searched]]) & searched
        found = self._narrowed(self.propose(groups, guesses, None), free)
        for _ in range(_MAX_ROUNDS):
            best, losses = found.values[:, 0], found.losses[:, :1]
            gaps = rng.choice(redrawn, (len(groups), count)) | ~np.isfinite(losses[..., None])
            guesses = self.propose(groups, np.where(gaps & free, np.nan, best[:, None]), best)
            guesses[:, 0] = rng.choice(best, len(groups))
            found = found.joined(self._narrowed(guesses, free)).best(count)
            if ties(problem, losses, found.losses[:, :1]).all():
                break
        return self.arrange(problem, found, free)

    def _narrowed(self, guesses: np.ndarray, free: np.ndarray) -> Optima:
        """Ever more steps from ever fewer guesses. Some go on whatever their first loss, for variety."""
        problem = self.problem
        many, few = (max(guesses.shape[1] // cut, 2) for cut, _ in (_FIRST_CUT, _SECOND_CUT))
        first = descend_all(problem, _within_bounds(problem, guesses), 0, free)
        varied = first.taken(np.isinf(first.losses).argsort(axis=1, kind="stable")[:, :many])
        second = descend_all(problem, first.best(many).joined(varied).values, _FIRST_CUT[1], free)
        return descend_all(problem, second.best(few).values, _SECOND_CUT[1], free).best(few)


def _within_bounds(problem: Problem, guesses: np.ndarray) -> np.ndarray:
    """A guess beyond a bound is mirrored at it. If it then passes the other, it goes anywhere between."""
    lower, upper = problem.lower, problem.upper
    with np.errstate(all="ignore"):
        mirrored = 2 * guesses.clip(lower, upper) - guesses
        anywhere = lower + np.random.default_rng(0).random(guesses.shape) * (upper - lower)
    return np.where((mirrored < lower) | (mirrored > upper), anywhere, mirrored)
