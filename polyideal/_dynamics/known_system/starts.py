"""The search for the best optima, with no starting values.

It moves in the coordinates asinh(value / floor). These are logarithms, except that they pass through 0.
"""

import math
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from polyideal._dynamics.known_system.problem import Measurements
from polyideal._dynamics.known_system.scales import Balance
from polyideal._fitting.flow import Accuracy, Run
from polyideal._fitting.multistart import Multistart, Optima, descend_all
from polyideal._fitting.nonlinear import Problem, solve

CLOSE = 1e-3  # of a state's spread; the search tells no closer fits apart
_ROUGH = Accuracy(1e-5, CLOSE, 30)
_EFFORT = 0.065  # for each constant, as a share of a search among curves, whose guesses are far cheaper
_EFFORTFUL = 8  # further constants add no guesses, which bounds the time
_SAME = 0.2  # optima whose coordinates differ by less are one
_BRAKE = 0.1  # a step of 1 in a coordinate is resisted like a miss of this share of all the residuals
_NEGATIVE = 0.1  # the chance of a guess below 0; people write their equations so that few constants are
_SWINGS = 4  # a wave is first fitted up to so many swings, since later ones make many false optima
_FEWEST_TIMES, _MOST_TIMES = 12, 1500  # on which guesses are tried
_KEPT, _STEPS = 4, 15  # optima that are carried on to more times, and the steps that each takes there
_NEAR = 20  # an optimum whose chi-square is within this of the best may turn out to be a rival


def rate_range(runs: list[Run]) -> np.ndarray:
    """The logarithms of the slowest and the fastest rate that these times can show."""
    steps = np.concatenate([np.diff(run.times) for run in runs])
    return -np.log([max(np.ptp(run.times) for run in runs), np.quantile(steps, 0.1)])


@dataclass(frozen=True, eq=False)
class Search:
    data: Measurements
    balance: Balance
    first: np.ndarray  # (groups, constants): for a measured state's start, its first value; otherwise NaN

    def optima(self, known: np.ndarray, shared: np.ndarray) -> list[np.ndarray]:
        """Tables of (groups, constants) values: the best, and those that come near. `known` is the start."""
        floors, longest = self.data.system.floors, max(len(run.times) for run in self.data.runs)
        known, early, most = np.arcsinh(known / floors), self._early_times(), min(longest, _MOST_TIMES)
        seeds = self._carried(self._searched(early, known, None), early, most) if 2 * early <= most else None
        found = self._searched(most, known, seeds)
        if not np.isfinite(found.losses[:, 0]).all():
            return []
        if np.isnan(known).all():
            found = found.joined(self._exchanged(found.values[:, 0], most))
        found, problem = self._carried(found, most, longest), self._problem(longest)
        tables = self._joint(problem, found, shared) if len(found.values) > 1 and shared.any() else found
        sizes = problem.sizes if len(tables.losses) > 1 else problem.sizes.sum(keepdims=True)
        is_near = tables.losses <= tables.losses[:, :1] * (1 + _NEAR / sizes[:, None]) + CLOSE**2
        values = np.where(is_near[..., None], tables.values, tables.values[:, :1])[:, is_near.any(axis=0)]
        return [floors * np.sinh(table.reshape(self.first.shape)) for table in values.swapaxes(0, 1)]

    def _problem(self, count: int) -> Problem:
        """On the first `count` times. A row for each coordinate keeps steps short, and adds no loss."""
        plain, floors = self.data.until(count).problem(_ROUGH), self.data.system.floors

        def residuals(points: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            misses, slopes = plain.residuals(floors * np.sinh(points), groups)
            brakes = _BRAKE * np.linalg.norm(misses, axis=1)[:, None, None] * np.eye(len(floors))
            slopes = np.hstack([slopes * (floors * np.cosh(points))[:, None], brakes])
            return np.hstack([misses, np.zeros(points.shape)]), slopes

        lower, upper = np.arcsinh(self.data.bounds / floors)
        return Problem(residuals, plain.sizes + len(floors), lower, upper, plain.linear, CLOSE)

    def _searched(self, count: int, known: np.ndarray, earlier: Optima | None) -> Optima:
        rng, floors = np.random.default_rng(0), self.data.system.floors
        slow, fast = rate_range(self.data.until(count).runs)

        def propose(groups: np.ndarray, template: np.ndarray, best: np.ndarray | None) -> np.ndarray:
            shape = template.shape[:2]
            common, mixing = rng.random((2, *shape, 1))
            rates = common**2 * (1 - mixing) + rng.random((*shape, self.balance.responses.shape[1])) * mixing
            sizes = self.balance.sizes(slow + (fast - slow) * rates)[..., -len(floors) :]
            sizes *= rng.lognormal(0, 0.3 + mixing, template.shape)
            sizes *= np.where(rng.random(template.shape) < _NEGATIVE, -1, 1)
            first = self.first[groups, None] * rng.normal(1, 0.1, template.shape)
            guesses = np.arcsinh(np.where(np.isnan(first), sizes, first) / floors)
            guesses = np.where(np.isnan(template), guesses, template)
            if earlier and best is None:
                guesses[:, : earlier.losses.shape[1]] = earlier.values
            return guesses

        free, effort = np.ones(len(known), dtype=bool), _EFFORT * np.clip(len(known), 2, _EFFORTFUL)
        return Multistart(self._problem(count), propose).optima(known, free, effort)

    def _exchanged(self, best: np.ndarray, count: int) -> Optima:
        """The optima near each group's best with two values exchanged, as two rates in a chain can be."""
        floors, problem = self.data.system.floors, self._problem(count)
        places = np.flatnonzero(np.isnan(self.first).all(axis=0))
        orders = np.tile(np.arange(len(floors)), (1 + math.comb(len(places), 2), 1))
        for order, pair in zip(orders[1:], combinations(places, 2), strict=True):
            order[list(pair)] = pair[::-1]
        guesses = np.arcsinh((floors * np.sinh(best))[:, orders] / floors)
        return descend_all(problem, descend_all(problem, guesses, 3).best(2 * _KEPT).values, _STEPS)

    def _carried(self, found: Optima, count: int, end: int) -> Optima:
        """Follow the best optima on `count` times while that number doubles, up to `end`."""
        while count < end:
            count = min(2 * count, end)
            found = descend_all(self._problem(count), _leading(found).values, _STEPS)
        return _leading(found)

    def _joint(self, problem: Problem, found: Optima, shared: np.ndarray) -> Optima:
        """Optima of all groups as one, from the values that single groups give the shared constants."""
        own, largest = found.values[:, :1], np.argsort(-problem.sizes, kind="stable")[:_KEPT]
        choices = np.vstack([np.median(own, axis=0), *found.values[largest, :2]])
        tried = descend_all(problem, np.where(shared, choices, own), _STEPS, ~shared)
        order = tried.losses.sum(axis=0).argsort()[: _KEPT - 1]
        # SciPy's method takes many short steps if the brakes resist it.
        plain = replace(self.data.problem(_ROUGH), rounding=CLOSE)
        floors = self.data.system.floors
        fits = [solve(plain, floors * np.sinh(tried.values[:, place]), shared) for place in order]
        values = np.array([[np.arcsinh(fit.values / floors).ravel() for fit in fits]])
        return _leading(Optima(values, np.array([[fit.loss for fit in fits]])))

    def _early_times(self) -> int:
        """How many times pass until a state has swung from quartile to quartile `_SWINGS` times."""
        cells, count = self.data.cells, _MOST_TIMES
        for state in np.unique(cells.states):
            own = (cells.states == state) & (cells.groups == np.bincount(cells.groups).argmax())
            values, places = cells.values[own], cells.places[own]
            sides = np.digitize(values, np.quantile(values, [0.25, 0.75])) - 1 if own.any() else values
            swings = places[sides != 0][1:][np.diff(sides[sides != 0]) != 0]
            count = min([count, *swings[_SWINGS - 1 : _SWINGS]])
        latest = cells.places[np.unique(cells.groups, return_index=True)[1]].max()
        return int(max(count, latest + _FEWEST_TIMES))


def _leading(found: Optima) -> Optima:
    """The best few that differ. Among equally good ones, that with the fewest negative values comes first."""
    handicaps = 1 + CLOSE * np.sum(found.values < 0, axis=2)
    found = found.taken(((found.losses + CLOSE**2) * handicaps).argsort(axis=1, kind="stable"))
    gaps = np.abs(found.values[:, :, None] - found.values[:, None]).max(axis=3)
    is_repeated = np.tril(gaps < _SAME, -1).any(axis=2)
    found = found._replace(losses=np.where(is_repeated, np.inf, found.losses))
    return found.taken(is_repeated.argsort(axis=1, kind="stable")[:, :_KEPT])
