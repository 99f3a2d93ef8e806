"""The entry point: read the table, run the searches on a sample of its rows, and measure the laws on all."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from polyideal._checks import check_integer
from polyideal._data.cells import warn_of_large_integers
from polyideal._data.inputs import check_noise_range
from polyideal._data.noise import read_errors
from polyideal._data.table import read_table
from polyideal._relations.assembly import Assembly
from polyideal._relations.components import with_components
from polyideal._relations.conversion import Subtable
from polyideal._relations.rows import Rows
from polyideal._relations.searches import Outcome, run_searches
from polyideal._relations.shapes.find import projective_shapes
from polyideal._relations.short.limits import HIGHEST_DEGREE
from polyideal._relations.trivial import Triage, set_aside_trivial
from polyideal._results.relations import Relations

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

    >>> import numpy as np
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
        found = Outcome(shapes.answer, shapes)
    else:
        triage = set_aside_trivial(columns, rows.X, table.points.summary)
        found = run_searches(table, triage, rows, max_degree)
    if not found.answer.degree and not table.points.distributed:
        for position in table.searched:
            warn_of_large_integers(table.original(position), table.columns.names[position])
    whole = Assembly(table, rows.X, triage, rows.noise, max_degree, given.error_columns).relations(found)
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


def _check_limits(columns: int, max_degree: int | None) -> None:
    if columns > _MOST_COLUMNS:
        raise ValueError(
            f"find_relations takes at most {_MOST_COLUMNS} numeric columns, not {columns:,}; choose some."
        )
    if max_degree is not None and check_integer("max_degree", max_degree) > HIGHEST_DEGREE:
        raise ValueError(f"max_degree must be at most {HIGHEST_DEGREE}, not {max_degree}.")
