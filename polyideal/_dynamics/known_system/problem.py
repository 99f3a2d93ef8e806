"""The measured cells of a system, and the least-squares problem of simulating them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from polyideal._dynamics.signals import pieces_of
from polyideal._fitting.flow import FINE, SMALL, Accuracy, Run, System
from polyideal._fitting.nonlinear import Problem, Spread, spread_of

_FINEST = Accuracy(1e-10, FINE.step, 3000, is_central=True)  # for the slopes that give standard errors
_TRUSTED = 1e-6  # the share of a solution, or of its slopes, that may be the solver's error


class Cells(NamedTuple):
    """Each array has an entry per measured cell. They are sorted by group, and then by time."""

    groups: np.ndarray
    places: np.ndarray  # among the times of the group
    states: np.ndarray
    rows: np.ndarray  # of the table
    values: np.ndarray
    deviations: np.ndarray  # by which the residuals are divided

    def take(self, chosen: np.ndarray | slice) -> "Cells":
        return Cells(*(each[chosen] for each in self))


@dataclass(frozen=True, eq=False)
class Measurements:
    system: System
    runs: list[Run]
    cells: Cells
    bounds: np.ndarray

    def until(self, count: int) -> Self:
        """The first `count` times of each group."""
        runs = [run._replace(times=run.times[:count]) for run in self.runs]
        return replace(self, runs=runs, cells=self.cells.take(self.cells.places < count))

    def weighted(self, deviations: np.ndarray) -> Self:
        return replace(self, cells=self.cells._replace(deviations=deviations))

    @cached_property
    def resolution(self) -> np.ndarray:
        """For each cell, a miss that may be the solver's own."""
        return _TRUSTED * (np.abs(self.cells.values) + SMALL * self.system.sizes[self.cells.states])

    def fitted(self, values: np.ndarray) -> np.ndarray:
        """The simulated cells, for (groups, constants) values."""
        pairs = zip(map(self.system.solutions, values[:, None], self.runs), self._by_group, strict=True)
        return np.concatenate([found[cells.places, cells.states, 0] for found, cells in pairs])

    def slopes(self, values: np.ndarray) -> np.ndarray:
        """The (cells, constants) derivatives of the simulated cells."""
        weighted = [self._misses(own, group, FINE)[1] for group, own in enumerate(values)]
        return np.concatenate(weighted) * self.cells.deviations[:, None]

    def problem(self, accuracy: Accuracy = FINE) -> Problem:
        def residuals(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            misses, slopes = zip(*map(self._misses, values, groups, [accuracy] * len(groups)), strict=True)
            return np.array(misses), np.array(slopes)

        sizes, linear = np.bincount(self.cells.groups), np.zeros(self.bounds.shape[1], dtype=bool)
        rounding = float(np.sqrt(np.mean((self.resolution / self.cells.deviations) ** 2)))
        return Problem(residuals, sizes, self.bounds[0], self.bounds[1], linear, rounding)

    def spread(self, values: np.ndarray, shared: np.ndarray) -> Spread:
        """From the best slopes that the solver gives. An effect within its error counts as none."""
        finest, fine = self.problem(_FINEST), self.problem()

        def residuals(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            misses, slopes = finest.residuals(values, groups)
            if not np.isfinite(slopes).all():
                misses, slopes = fine.residuals(values, groups)
            effects = np.abs(slopes).max(axis=1) * np.hypot(values, self.system.floors)
            return misses, slopes * (effects > fine.rounding)[:, None]

        return spread_of(replace(fine, residuals=residuals), values, shared, 10 * _TRUSTED)

    @cached_property
    def _by_group(self) -> list[Cells]:
        return list(map(self.cells.take, pieces_of(self.cells.groups)))

    def _misses(self, values: np.ndarray, group: int, accuracy: Accuracy) -> tuple[np.ndarray, np.ndarray]:
        cells = self._by_group[group]
        found, slopes = self.system.with_slopes(values, self.runs[group], accuracy)
        misses = found[cells.places, cells.states] - cells.values
        return misses / cells.deviations, slopes[cells.places, cells.states] / cells.deviations[:, None]
