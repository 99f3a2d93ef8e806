"""The search for the best optimum of a least-squares problem, from many seeded guesses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from polyideal._fitting.nonlinear import Problem, Solution, descend, solve

_WORK = 2**17  # the guesses of one round, times their rows
_FEWEST_GUESSES, _MOST_GUESSES = 32, 512  # for each group in one round
_MAX_ROUNDS = 6
_TRIAL_GROUPS = 16  # on which the values of shared parameters are compared
_CHOICES = 8  # of such values
_NEAR = 1.5  # a choice whose loss there is larger by this factor is not extended to all groups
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

    def with_more(self, groups: np.ndarray, new: Self) -> Self:
        """With `new` optima for some groups. The other groups get copies with an infinite loss."""
        values = self.values[:, :1].repeat(new.losses.shape[1], axis=1)
        losses = np.full(values.shape[:2], np.inf)
        values[groups], losses[groups] = new
        return self.joined(type(self)(values, losses))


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

    def on_groups(self, chosen: np.ndarray) -> Self:
        return replace(
            self,
            problem=self.problem.on_groups(chosen),
            propose=lambda groups, *others: self.propose(chosen[groups], *others),
        )

    def optima(self, known: np.ndarray, free: np.ndarray, effort: float = 1) -> Optima:
        """Each group's own optima, the best first. `known` holds a start for each parameter, or NaN.

        The first round guesses all unknown parameters. Each later one guesses one part anew beside the best
        values so far, and tries those of other groups. It ends when no group gains.
        """
        problem, rng = self.problem, np.random.default_rng(0)
        groups, width = np.arange(len(problem.sizes)), len(known)
        count = int(effort * np.clip(_WORK // problem.sizes.sum(), _FEWEST_GUESSES, _MOST_GUESSES))
        searched = np.isnan(known) & ~problem.linear
        if not searched.any():
            return descend_all(problem, np.tile(np.nan_to_num(known), (len(groups), 1, 1)), 100, free)
        redrawn = [np.isin(range(width), part) for part in self.parts]
        redrawn = np.array([searched, *redrawn, *np.eye(width, dtype=bool)[searched]]) & searched
        found = self._narrowed(self.propose(groups, np.tile(known, (len(groups), count, 1)), None), free)
        for _ in range(_MAX_ROUNDS):
            best, active = found.values[groups, 0], self.on_groups(groups)
            gaps = rng.choice(redrawn, (len(groups), count)) | ~np.isfinite(found.losses[groups, :1, None])
            guesses = self.propose(groups, np.where(gaps & free, np.nan, best[:, None]), best)
            guesses[:, 0] = rng.choice(found.values[:, 0], len(groups))
            new = active._narrowed(guesses, free)
            gains = ~ties(problem, found.losses[groups, 0], new.losses[:, 0])
            found, groups = found.with_more(groups, new).best(count), groups[gains]
            if not len(groups):
                break
        return self.arrange(problem, found, free)

    def shared_starts(self, known: np.ndarray, shared: np.ndarray) -> list[np.ndarray]:
        """Tables of (groups, parameters) values in which the `shared` ones are equal, the best first.

        Their values are taken from a fit to all rows together, and from single groups. Each choice is then
        fitted to a few groups, and those that are best there are extended to all groups.
        """
        trial = self.on_groups(np.argsort(-self.problem.sizes, kind="stable")[:_TRIAL_GROUPS])
        choices: list[np.ndarray] = []
        for source in (replace(trial, problem=_pooled(trial.problem)), trial.on_groups(np.arange(2))):
            found = source.optima(known, np.ones(len(known), dtype=bool), effort=0.5)
            choices += list(found.values[ties(source.problem, found.losses, found.losses[:, :1])])

        def table(search: Self, choice: np.ndarray, effort: float) -> np.ndarray:
            return search.optima(np.where(shared, choice, known), ~shared, effort).values[:, 0]

        starts = (table(trial, choice, 0.25) for choice in _distinct(choices, shared)[:_CHOICES])
        fits = best_first(trial.problem, [solve(trial.problem, start, shared) for start in starts])
        near = [fit.values[0] for fit in fits if ties(trial.problem, fit.loss, _NEAR * fits[0].loss)]
        return [table(self, choice, 1) for choice in _distinct(near, shared)[:2]]

    def _narrowed(self, guesses: np.ndarray, free: np.ndarray) -> Optima:
        """Ever more steps from ever fewer guesses. Some go on whatever their first loss, for variety."""
        count, problem = guesses.shape[1], self.problem
        first = descend_all(problem, _within_bounds(problem, guesses), 0, free)
        varied = first.taken(np.isinf(first.losses).argsort(axis=1, kind="stable")[:, : max(count // 16, 2)])
        second = descend_all(problem, first.best(max(count // 16, 2)).joined(varied).values, 10, free)
        return descend_all(problem, second.best(max(count // 64, 2)).values, 60, free).best(count)


def _distinct(choices: list[np.ndarray], shared: np.ndarray) -> list[np.ndarray]:
    """Those whose shared values differ from the ones before them."""
    kept: list[np.ndarray] = []
    for choice in choices:
        if not any(np.allclose(choice[shared], other[shared], rtol=0.01, atol=0) for other in kept):
            kept.append(choice)
    return kept


def _within_bounds(problem: Problem, guesses: np.ndarray) -> np.ndarray:
    """A guess beyond a bound is mirrored at it. If it then passes the other, it goes anywhere between."""
    lower, upper = problem.lower, problem.upper
    with np.errstate(all="ignore"):
        mirrored = 2 * guesses.clip(lower, upper) - guesses
        anywhere = lower + np.random.default_rng(0).random(guesses.shape) * (upper - lower)
    return np.where((mirrored < lower) | (mirrored > upper), anywhere, mirrored)


def _pooled(problem: Problem) -> Problem:
    """The problem in which all rows are one group."""
    groups = np.arange(len(problem.sizes))

    def residuals(values: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        triangles = problem.triangles(np.repeat(values, len(groups), axis=0), np.tile(groups, len(values)))
        rows = triangles.reshape(len(values), -1, values.shape[1] + 1)
        return rows[..., -1], rows[..., :-1]

    return replace(problem, residuals=residuals, sizes=np.array([len(groups) * (len(problem.lower) + 1)]))
