"""The entry point: read the table, run the searches on a sample of its rows, and measure the laws on all."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from polyideal._checks import check_integer
from polyideal._data.cells import warn_of_large_integers
from polyideal._data.inputs import check_noise_range
from polyideal._data.noise import read_errors
from polyideal._data.table import Table, read_table
from polyideal._evidence.dimension import doubts_of_dimension
from polyideal._evidence.doubts import unless_enough_rows
from polyideal._evidence.precision import precision_of
from polyideal._evidence.selection import Selection
from polyideal._progress import Progress
from polyideal._relations.components import with_components
from polyideal._relations.conversion import Subtable
from polyideal._relations.exact.find import completed_curve, exact_answer
from polyideal._relations.measure import bulk_of, measured, noise_of
from polyideal._relations.merge import Answer, merged
from polyideal._relations.rows import Rows
from polyideal._relations.rules.search import find_rules
from polyideal._relations.shapes.find import Shapes, dense_shapes, projective_shapes, whole_shape
from polyideal._relations.short.limits import HIGHEST_DEGREE, MAX_TERMS, SAMPLED_ROWS
from polyideal._relations.short.search import find_short_laws
from polyideal._relations.trivial import Triage, set_aside_trivial
from polyideal._results.law import Law
from polyideal._results.relations import Relations
from polyideal._results.rule import Rule

_SAMPLED_ROWS = 100_000
_SAMPLED_CELLS = 4_000_000
_MOST_COLUMNS = 250


def find_relations(
    X: Any,
    *,
    noise: Any = None,
    max_degree: int | None = None,
    names: Iterable[object] | None = None,
    homogeneous: bool = False,
) -> Relations:
    """Find the equations that the rows of a table obey up to rounding or noise, with no threshold to tune.

    Short laws, such as sums, products and ratios, are sought among all the columns, and dense shapes,
    such as a torus, among a few. A column that those leave open may get a law with a function, a date,
    other rows, or cases. A law may fail on some rows. Laws that follow from others are left out.

    Args:
        X: The table: an array, nested list, or pandas, Polars, Arrow or Dask table. Text serves as labels,
            row numbers are left out, and a missing cell costs only the laws that need it.
        noise: The standard deviation of the errors: one entry for all columns, a list, or a mapping from some
            names. An entry is a number, a share such as "2%", an error for each row, or the name of a column
            of errors. What is not given is estimated.
        max_degree: The highest degree of a law, with its denominators cleared. None means 12 for short
            laws, and for dense shapes 6, or less where that takes over 750 terms.
        names: One per column. The default is a frame's labels, or x1, x2, ...
        homogeneous: True takes the rows for projective points, and seeks homogeneous polynomials alone.

    >>> weight, height = np.random.default_rng(0).uniform([50, 1.5], [110, 2], (200, 2)).round(2).T
    >>> table = np.column_stack([weight, height, (weight / height**2).round(1)])
    >>> find_relations(table, names=["weight", "height", "bmi"])
    1 relation among 200 rows and 3 columns
      bmi = weight/height^2
          exact to rounding on all 200 rows
    """
    table = read_table(X, names, warn_of_rounding=False)
    count = len(table.columns.names)
    _check_limits(count, max_degree)
    given = read_errors(noise, table.columns, table)
    rows = Rows.sampled(table, given, min(_SAMPLED_ROWS, _SAMPLED_CELLS // count))
    check_noise_range(rows.noise, table.points)
    searched = [each for each in table.searched if table.columns.names[each] not in given.error_columns]
    columns = Subtable(table.columns, searched)
    if homogeneous:
        triage, shapes = Triage([], searched, [], []), projective_shapes(columns, rows, max_degree)
        found = _Found(shapes.answer, shapes)
    else:
        triage = set_aside_trivial(columns, rows.X, table.points.summary)
        found = _search(table, triage, rows, max_degree)
    if not found.answer.degree and not table.points.distributed:
        for position in table.searched:
            warn_of_large_integers(table.original(position), table.columns.names[position])
    whole = _Assembly(table, rows.X, triage, rows.noise, max_degree, given.error_columns).relations(found)
    if found.rules:
        return whole

    is_noisy = any(law._error.is_noisy for law in whole.laws)
    levels = {name: level for name, level in zip(table.columns.names, whole.noise, strict=True) if level > 0}
    search = partial(
        find_relations,
        noise=levels if is_noisy else None,
        max_degree=max_degree,
        names=table.columns.names,
        homogeneous=homogeneous,
    )
    return with_components(replace(whole, _homogeneous=bool(homogeneous)), rows.X, search)


class _Found(NamedTuple):
    answer: Answer
    shapes: Shapes | None = None  # the search by degree, if it ran
    runner_up: Answer | None = None  # the answer of another search, where that differs
    rules: Sequence[Rule] = ()


def _search(table: Table, triage: Triage, sample: Rows, max_degree: int | None) -> _Found:
    """Look for exact laws, then for short ones, then for rules, and last for dense shapes."""
    varied, rows, width = Subtable(table.columns, triage.varied), sample.X, len(triage.varied)
    is_noisy = sample.noise is not None and np.any(sample.noise > 0)
    exact = Answer([], 0) if is_noisy else exact_answer(table, varied, rows, max_degree)
    if exact.is_final and len(exact.laws) > exact.pinned:
        return _Found(exact)  # a whole ideal, which rules would only cut into cases
    if exact.is_final or not width:
        return _with_rules(exact, table, sample, triage)
    if whole := whole_shape(varied, sample, max_degree):
        return _Found(whole.answer, whole)
    with Progress("auto") as progress:
        pairs = [(each.position, each.argument) for each in triage.logarithms]
        found = find_short_laws(sample.select(triage.varied), pairs, max_degree or HIGHEST_DEGREE, progress)
        selection = Selection(rows[:: -(-len(rows) // SAMPLED_ROWS)])
        laws = [varied.short_law(law) for law in found if not law.is_partial]
        known = merged(Answer(laws, len(laws)), exact, width, selection)
        progress.stage("Rules", 1)
        ruled = _with_rules(
            known, table, sample, triage, [varied.short_law(law) for law in found if law.is_partial]
        )
        known = ruled.answer
        progress.stage("Dense shapes", 1)
        if not ruled.rules and (curve := completed_curve(varied, rows, known.laws, max_degree)):
            return _Found(curve)
        # A dense polynomial would only list the values of a flag, or approximate a rule.
        within = [rule for rule in ruled.rules if not rule._is_across_rows]
        skipped = {*triage.two_valued, *(rule._solved_for for rule in within)}
        others = Subtable(table.columns, [position for position in triage.varied if position not in skipped])
        if not (shapes := dense_shapes(others, sample, known.laws, max_degree, width)):
            return ruled
    dense = shapes.answer
    # Among the columns of a rule, a noisy law says only how its inputs go together.
    inside = (any(set(law.columns) <= set(rule.columns) for rule in within) for law in dense.laws)
    if within and all(inside) and all(law._error.is_noisy for law in dense.laws):
        return ruled
    answer = merged(known, dense, width, selection)
    stated = {law._fitted.terms for law in answer.laws}
    rivals = (each for each in (known, dense) if {law._fitted.terms for law in each.laws} - stated)
    return _Found(answer, shapes, next(rivals, None), ruled.rules)


def _with_rules(
    answer: Answer, table: Table, rows: Rows, triage: Triage, parts: Sequence[Law] = ()
) -> _Found:
    """With the rules, and without the polynomial laws that they outdo."""
    rules, outdone = find_rules(table, rows, triage, answer.laws, parts)
    laws = [law for law in answer.laws if law not in outdone]
    return _Found(Answer(laws, min(answer.pinned, len(laws))) if outdone else answer, rules=rules)


def _check_limits(columns: int, max_degree: int | None) -> None:
    if columns > _MOST_COLUMNS:
        raise ValueError(
            f"find_relations takes at most {_MOST_COLUMNS} numeric columns, not {columns:,}; choose some."
        )
    if max_degree is not None and check_integer("max_degree", max_degree) > HIGHEST_DEGREE:
        raise ValueError(f"max_degree must be at most {HIGHEST_DEGREE}, not {max_degree}.")


@dataclass(frozen=True, eq=False)
class _Assembly:
    """What is known of the table, with which an answer becomes a result."""

    table: Table
    rows: np.ndarray
    triage: Triage
    noise: np.ndarray | None
    max_degree: int | None
    error_columns: tuple[str, ...]

    def relations(self, found: _Found) -> Relations:
        answer, shapes = found.answer, found.shapes
        summary, names = self.table.points.summary, self.table.columns.names
        laws = sorted([*self.triage.laws, *answer.laws], key=_order)
        laws = measured(laws, self.table.points, self.rows)
        noise = noise_of(laws, self.rows)
        if self.noise is not None:
            noise = np.where(np.isnan(self.noise), noise, self.noise)
        doubts = [
            *unless_enough_rows(summary.rows, len(answer.laws) + len(found.rules)),
            *(doubt for law in laws for doubt in law.doubts),
        ]
        if answer.laws:
            ruled = {rule._solved_for for rule in found.rules}
            free = [position for position in self.triage.varied if position not in ruled - answer.columns]
            doubts += doubts_of_dimension(self.rows[:, free], len(free) - answer.pinned)
        covered = shapes and shapes.columns == len(self.triage.varied)
        # Several noisy laws in all the columns are a curve or surface, even if each gives a column.
        is_shape = sum(law._error.is_noisy for law in answer.laws) > 1 and answer.columns >= {
            *self.triage.varied
        }
        is_shape |= any(law._solved_for is None for law in answer.laws)
        notes = shapes.notes if shapes and is_shape else ()
        used = {name for rule in found.rules for name in rule.columns}
        return Relations(
            laws=(*laws, *found.rules),
            dimension=max(
                len(self.table.searched) - len(self.error_columns) - len(self.triage.laws) - answer.pinned, 0
            ),
            runner_up=self.relations(_Found(found.runner_up)) if doubts and found.runner_up else None,
            _columns=self.table.columns,
            _noise=noise,
            _noise_given=self.noise is not None,
            _degree=shapes.degree if shapes and covered else answer.degree,
            _spectra=shapes.spectra if shapes else (),
            _kept=shapes.kept if shapes else np.empty((0, 2)),
            doubts=tuple(dict.fromkeys(doubts)),
            _notes=(*self.table.remarks, *self._unsought(), *notes),
            _searched=self._searched(found),
            _left_out_columns=tuple(
                name for name in (*self.table.left_out, *self.error_columns) if name not in used
            ),
            _two_valued=tuple(names[position] for position in self.triage.two_valued),
            _rows=summary.rows,
            _box=np.where(summary.present > 0, [summary.low, summary.high], 0.0),
            _bulk=bulk_of(laws, self.rows),
            _last_digits=self._last_digits,
        )

    @cached_property
    def _last_digits(self) -> np.ndarray:
        """A column of multiples of 5 or 10 is still written to its last whole digit."""
        steps = np.array([precision_of(column[:5000]).step for column in self.rows.T])
        return (
            np.where(steps > 0, 10 ** np.floor(np.log10(steps + 1e-300) + 1e-9), 0.0).clip(max=1)
            if len(steps)
            else steps
        )

    def _unsought(self) -> list[str]:
        return [
            "Laws across rows were not sought, as the table is not in memory."
        ] * self.table.points.distributed

    def _searched(self, found: _Found) -> str:
        degree = self.max_degree or HIGHEST_DEGREE
        text = f"Searched: sums, products and ratios of up to {MAX_TERMS} terms and degree {degree}"
        if found.shapes and found.shapes.degree:
            text += f", and every polynomial up to degree {found.shapes.degree}"
            if found.shapes.columns < len(self.triage.varied):
                text += f" in {found.shapes.columns} of the columns"
        return text + "."


def _order(law: Law) -> list[tuple[int, list[int]]]:
    """By ascending degree, and then in the order of the columns."""
    return [(sum(term), [-power for power in term]) for term in law._fitted.terms[::-1]]
