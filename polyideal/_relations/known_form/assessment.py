"""A solution as the judge needs to see it, and what the result says of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import format_number
from polyideal._data.noise import RELATIVE, GivenNoise
from polyideal._data.table import Table
from polyideal._evidence import constants as evidence
from polyideal._evidence.doubts import Doubt, unless_converged
from polyideal._evidence.forms import unless_in_range
from polyideal._evidence.judge import Context, Judgement
from polyideal._evidence.likelihood import ErrorFit, fit_errors
from polyideal._evidence.patterns import Places
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.mirrors import is_swap
from polyideal._fitting.multistart import ties
from polyideal._fitting.nonlinear import Solution, Spread
from polyideal._relations.known_form.noise import like_columns
from polyideal._relations.known_form.problem import Measurements
from polyideal._results.ranking import Standing

_JUDGED_ROWS = 20_000
# An optimum is refined on all rows if its chi-square on a sample of about this size was within this margin.
_TRUSTED_ROWS, _NEAR = 1000, 20
_OTHER_SHARE = 3.0  # the factor by which an assumed error of a column is changed, to see if that matters


@dataclass(frozen=True, eq=False)
class Assessment:
    data: Measurements  # the rows that were fitted
    given: GivenNoise
    solution: Solution
    shared: np.ndarray
    names: tuple[str, ...]
    labels: tuple[Any, ...]

    @cached_property
    def constants(self) -> GroupConstants:
        level, freedom = self._level
        undetermined = self._spread.undetermined | (not self._freedom and not self._is_given)
        factors = self._spread.factors * max(level, self.data.problem().rounding)
        return GroupConstants(
            self.names, self.labels, self.shared, self.solution.values, factors, undetermined, freedom
        )

    @property
    def chi_square(self) -> float | None:
        return self.solution.loss if self._is_given else None

    @property
    def target_noise(self) -> tuple[float, float, float]:
        """What a new measurement of the target's side will miss the curve by, as in `ErrorModel.levels`."""
        solved, (level, _), model = self.data.equation.solved, self._level, self._errors.model
        error = solved and self.given.errors[solved.target]
        is_bare = bool(solved and self.data.is_vertical and np.all(solved.slopes(self._sample.X) == 1))
        if is_bare and error and error.kind == RELATIVE:
            return 0.0, level * error.size, 0.0
        if is_bare and not error and model.kind == "relative":
            # The model's scale leaves out its tails and stray rows, which an interval must not.
            factor = level / np.sqrt(np.mean(self._errors.deviations**2))
            return model.scaled(factor).levels
        slopes = self._errors.residuals.gradients * self._sample.deviations[:, self.data.noisy]
        unit = 1 / self._sample.weights**2 if self.data.is_vertical else np.sum(slopes**2, axis=1)
        return level * float(np.sqrt(unit.mean())), 0.0, 0.0

    def standing(self, seen: Measurements) -> Standing:
        """`seen` also has the rows that were set aside, so that robust and plain fits can be compared."""
        errors = self._errors if len(seen.X) == len(self.data.X) else self._errors_on(seen)
        length = errors.length * len(seen.X) / len(errors.residuals)
        return Standing(
            length,
            self._spread.rank,
            self._rmse,
            len(seen.X),
            Standing.fingerprint(seen.X[:, self.data.noisy]),
        )

    def doubts(
        self, optima: Sequence[Solution], table: Table, used: list[int], rows: np.ndarray, by: str | None
    ) -> tuple[Doubt, ...]:
        """`optima` are those of the search, and `rows` the numbers of the fitted rows in the table."""
        found, problem = unless_converged(self.solution.converged), self.data.problem()
        if lacking := evidence.unless_rows_remain(self._freedom, self._is_given):
            return (*found, *lacking)
        if not problem.linear.all() and (extreme := unless_in_range(self.solution.values)):
            return (*found, *extreme)
        level, rivals = max(self._level[0], problem.rounding), list(self._rivals(optima))
        found += evidence.doubts_of_constants(problem, self.constants, level)
        found += evidence.doubts_of_optimum(self.constants, self.solution.loss, level, rivals)
        if self._freedom and not ties(problem, self.solution.loss, 0):
            context = self._context(table, used, rows[self._judged(self.data)], by)
            found += self._doubts_of_residuals(Judgement(self._errors, context))
        return tuple(found)

    def _doubts_of_residuals(self, judgement: Judgement) -> Iterator[Doubt]:
        data, sample, (misses, jacobian, nearest) = self.data, self._sample, self._misses
        factors = sample.of_rows(self._spread.factors)
        freedom = len(misses) - self._errors.residuals.constants
        influences = (factors @ (jacobian[:, None] @ factors).mT)[..., 0]
        yield from evidence.unless_balanced(misses, np.sum(influences * jacobian, axis=1), freedom)
        influences = influences[:, ~self._spread.undetermined.any(axis=0)]
        if data.is_vertical:
            yield from evidence.doubts_of_curve(judgement, jacobian / sample.weights[:, None], sample.codes)
            yield from evidence.unless_even(self._errors, influences, sample.weights)
        else:
            yield from evidence.doubts_of_distances(judgement, influences * misses[:, None])
        yield from evidence.doubts_of_weights(self._errors, self.constants, list(self._under_other_errors()))
        if not data.is_vertical and not data.equation.explicit:
            yield from evidence.unless_narrow((sample.X - nearest) / data.scale)
        elif data.is_vertical and data.X.shape[1] > 1:
            yield from evidence.unless_explained(data.target, data.weights, self.solution.loss, self._freedom)

    def summary(self, columns: Sequence[str]) -> Iterator[str]:
        """Sentences that say where the errors were put, and how large they are."""
        noisy = [TEXT.name(name) for name, has in zip(columns, self.data.noisy, strict=True) if has]
        size = format_number(self._rmse, 2)
        if self.data.is_vertical:
            yield f"Least squares, with the errors in {noisy[0]}. Root mean square residual: {size}."
        else:
            if len(noisy) == 1:
                how = "alone"
            elif any(self._is_stated & self.data.noisy):
                how = "as given" if self._is_given else "as given or else estimated"
            else:
                how = "taken as equal" if len(self._units) < 2 else "taken in proportion to their spreads"
            yield f"Orthogonal distance, with the errors in {', '.join(noisy)} {how}."
            yield f"Distance to the rows: {size}."
        if self._is_given:
            total, factor = format_number(self.solution.loss, 3), format_number(self._level[0], 2)
            yield f"Chi-square: {total} on {self._freedom:,} degrees of freedom."
            if np.isfinite(self._level[1]):
                yield f"The standard errors take the noise as {factor} times the given one."

    @property
    def _is_stated(self) -> np.ndarray:
        return np.array([error is not None for error in self.given.errors])

    @property
    def _is_given(self) -> bool:
        return bool(self._is_stated[self.data.noisy].all())

    @cached_property
    def _spread(self) -> Spread:
        return self.data.spread(self.solution, self.shared)

    @property
    def _freedom(self) -> int:
        return len(self.data.X) - self._spread.rank

    @property
    def _level(self) -> tuple[float, float]:
        return evidence.error_level(self.solution.loss, self._freedom, self._is_given)

    @staticmethod
    def _judged(data: Measurements) -> np.ndarray:
        count = len(data.X)
        return np.sort(np.random.default_rng(0).choice(count, min(count, _JUDGED_ROWS), replace=False))

    @cached_property
    def _sample(self) -> Measurements:
        return self.data.on_rows(self._judged(self.data))

    @cached_property
    def _misses(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._sample.misses(self.solution.values)

    @cached_property
    def _errors(self) -> ErrorFit:
        return self._errors_on(self.data)

    def _errors_on(self, data: Measurements) -> ErrorFit:
        sample = data.on_rows(self._judged(data))
        constants = min(self._spread.rank * len(sample.X) // len(data.X), len(sample.X) - 1)
        proportions = sample.deviations.mean(axis=0)[self.data.noisy] if self.data.noisy.sum() > 1 else None
        return fit_errors(sample.residuals(self.solution.values, constants, self._is_stated), proportions)

    @property
    def _rmse(self) -> float:
        """Of the residuals in the target's side, or of the distances in the user's units."""
        if self.data.is_vertical:
            misses = self.data.misses(self.solution.values)[0] / self.data.weights
            return float(np.sqrt(np.mean(misses**2)))
        return float(np.sqrt(np.mean(np.sum((self._sample.X - self._misses[2]) ** 2, axis=1))))

    def _context(self, table: Table, used: list[int], rows: np.ndarray, by: str | None) -> Context:
        sample, order = self._sample, np.argsort(rows)
        places = Places(sample.X[:, ~self.data.noisy]) if sample.is_vertical and len(used) > 1 else None
        labels = {category.name: category.codes[rows] for category in table.categories}
        if len(self.labels) > 1:
            labels[by or "group"] = sample.codes
        skipped = {*self.given.error_columns, by}
        spare = [c for c in table.searched if c not in used and table.columns.names[c] not in skipped]
        cells: Any = table.points.select(spare).take(rows[order])[order.argsort()].T if spare else []
        others = {table.columns.names[column]: values for column, values in zip(spare, cells, strict=True)}
        return Context(places, others, labels, rows)

    def _rivals(self, optima: Sequence[Solution]) -> Iterator[Solution]:
        """The other optima that come near this one, on all the rows. A mere swap of like parts is none."""
        problem, form, own = self.data.problem(), self.data.equation.searched, self.solution
        near = optima[0].loss * (1 + _NEAR / np.clip(self._freedom, 1, _TRUSTED_ROWS))
        for other in (
            self.data.solve(each.values, self.shared) for each in optima[1:] if ties(problem, each.loss, near)
        ):
            is_equal = ties(problem, max(other.loss, own.loss), min(other.loss, own.loss))
            is_same = is_equal & is_swap(form, other.values, own.values)
            yield other._replace(values=np.where(is_same[:, None], own.values, other.values))

    @cached_property
    def _units(self) -> np.ndarray:
        """A mask for each set of like columns, if the proportions of their errors were only assumed."""
        if any(self._is_stated & self.data.noisy):
            return np.empty((0, len(self.data.noisy)), dtype=bool)
        return np.unique(like_columns(self.data.equation.form)[self.data.noisy] & self.data.noisy, axis=0)

    def _under_other_errors(self) -> Iterator[np.ndarray]:
        for columns in self._units if len(self._units) > 1 else ():
            deviations = self.data.deviations * np.where(columns, _OTHER_SHARE, 1)
            yield replace(self.data, deviations=deviations).solve(self.solution.values, self.shared).values
