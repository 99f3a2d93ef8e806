"""A solution as the judge needs to see it. Each measured state has its own errors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polyideal._data.noise import PER_ROW, RELATIVE, GivenError
from polyideal._dynamics.known_system.problem import Measurements
from polyideal._evidence import constants as evidence
from polyideal._evidence.doubts import Doubt, unless_converged
from polyideal._evidence.judge import Context, Judgement
from polyideal._evidence.likelihood import ErrorFit, fit_errors
from polyideal._evidence.patterns import Places
from polyideal._evidence.residuals import Residuals
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.multistart import ties
from polyideal._fitting.nonlinear import Solution, Spread, count_values
from polyideal._results.ranking import Standing


@dataclass(frozen=True, eq=False)
class Assessment:
    data: Measurements
    solution: Solution
    shared: np.ndarray
    given: dict[int, GivenError | None]  # for each measured state
    names: tuple[str, ...]
    labels: tuple[Any, ...]
    by: str

    def deviations(self) -> np.ndarray:
        """For each cell, as given, or else as the residuals of its state show them."""
        cells = self.data.cells
        deviations = np.where(np.isnan(self._stated), cells.deviations, self._stated)
        # A state with few cells could be fitted exactly, and would then take all the weight.
        enough = np.bincount(cells.states)[list(self.given)].min() > self.solution.values.shape[1] + 1
        for state, errors in self._errors.items():
            if self.given[state] is None and enough and errors.model.is_noisy:
                own, freedom = cells.states == state, len(errors.residuals) - errors.residuals.constants
                level = evidence.error_level(float(np.sum(errors.scores**2)), freedom, False)[0]
                deviations[own] = level * errors.deviations
            elif self.given[state] is None and any(self.given.values()):
                deviations[cells.states == state] = np.sqrt(np.mean(errors.residuals.values**2))
        return np.maximum(deviations, self.data.resolution)

    @cached_property
    def constants(self) -> GroupConstants:
        level, freedom = self._level
        inflation = max((judgement.inflation for judgement in self._judgements), default=1)
        undetermined = self._spread.undetermined | (not self.freedom and not self.is_given)
        values, factors = self.solution.values, self._spread.factors * level * inflation
        return GroupConstants(self.names, self.labels, self.shared, values, factors, undetermined, freedom)

    def doubts(self, rivals: Sequence[Solution]) -> tuple[Doubt, ...]:
        found, problem = unless_converged(self.solution.converged), self.data.problem()
        if lacking := evidence.unless_rows_remain(self.freedom, self.is_given):
            return (*found, *lacking)
        level = max(self._level[0], problem.rounding)
        found += evidence.doubts_of_constants(problem, self.constants, level)
        found += evidence.doubts_of_optimum(self.constants, self.solution.loss, level, rivals)
        return (*found, *{each.kind: each for each in self._doubts_of_states()}.values())

    def _doubts_of_states(self) -> Iterator[Doubt]:
        cells, slopes = self.data.cells, self.data.slopes(self.solution.values)
        for state, judgement in zip(self._errors, self._judgements, strict=False):
            own = cells.states == state
            yield from evidence.doubts_of_curve(judgement, slopes[own], cells.groups[own])

    @property
    def standing(self) -> Standing:
        values, length = self.data.cells.values, sum(errors.length for errors in self._errors.values())
        rmse = float(np.sqrt(np.mean((values - self._fitted) ** 2)))
        return Standing(length, self._spread.rank, rmse, len(values), Standing.fingerprint(values[:, None]))

    @property
    def misses(self) -> dict[int, float]:
        """The root mean square residual of each measured state."""
        return {state: np.sqrt(np.mean(each.residuals.values**2)) for state, each in self._errors.items()}

    @property
    def is_given(self) -> bool:
        return all(self.given.values())

    @property
    def freedom(self) -> int:
        return len(self._fitted) - self._spread.rank

    @cached_property
    def _fitted(self) -> np.ndarray:
        return self.data.fitted(self.solution.values)

    @cached_property
    def _spread(self) -> Spread:
        return self.data.spread(self.solution.values, self.shared)

    @property
    def _level(self) -> tuple[float, float]:
        return evidence.error_level(self.solution.loss, self.freedom, self.is_given)

    @cached_property
    def _stated(self) -> np.ndarray:
        """A relative error is taken of the simulated value, but of at least half the least measured one."""
        cells, stated = self.data.cells, np.full(len(self._fitted), np.nan)
        for state, error in self.given.items():
            if error:
                own = cells.states == state
                least = min(np.abs(cells.values[own & (cells.values != 0)]), default=0) / 2
                size = error.size[cells.rows[own]] if error.kind == PER_ROW else error.size
                stated[own] = size * (np.abs(self._fitted[own]).clip(least) if error.kind == RELATIVE else 1)
        return stated

    @cached_property
    def _errors(self) -> dict[int, ErrorFit]:
        cells, found = self.data.cells, {}
        for state, error in self.given.items():
            own = cells.states == state
            count = min(round(count_values(self.solution.values, self.shared) * own.mean()), own.sum() - 1)
            given = self._stated[own] if error else None
            residuals = Residuals.of_target(cells.values[own], self._fitted[own], int(count), given=given)
            found[state] = fit_errors(residuals)
        return found

    @cached_property
    def _judgements(self) -> list[Judgement]:
        """None is needed where the residuals are the solver's own errors."""
        cells, found = self.data.cells, list[Judgement]()
        if not self.freedom or ties(self.data.problem(), self.solution.loss, 0):
            return found
        firsts = np.cumsum([0, *(len(run.times) for run in self.data.runs)])
        times = np.concatenate([run.times for run in self.data.runs])[firsts[cells.groups] + cells.places]
        for state, errors in self._errors.items():
            own = cells.states == state
            labels = {self.by: cells.groups[own]} if len(self.labels) > 1 else {}
            found.append(Judgement(errors, Context(Places(times[own, None]), labels=labels)))
        return found
