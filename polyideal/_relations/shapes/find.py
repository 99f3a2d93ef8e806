"""Split the columns into constants and independent groups, search each group, and join the answers."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from polyideal._relations.shapes.answer import Shapes, constant_shapes, joined
from polyideal._relations.shapes.constants import constant_columns, constant_within_noise
from polyideal._relations.shapes.generators import GeneratorSearch, stacked
from polyideal._relations.shapes.groups import dependent_groups, predictors_of
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._relations.shapes.search import search
from polyideal._relations.shapes.strays import Search, search_without_strays
from polyideal._relations.shapes.summary import summarize, with_shortage_remark


def find_shapes(rows: np.ndarray, noise: np.ndarray | None, degree: int, max_terms: int) -> Shapes:
    """Find the polynomial relations of the finite `rows`, up to `degree` or as far as `max_terms` reach.

    `noise` holds each column's stated deviation, or is None if the noise is to be estimated.
    """
    by_degree = partial(search, max_degree=degree, max_terms=max_terms)
    constant = constant_columns(rows, noise)
    groups = list(_searched_groups(rows, noise, ~constant, by_degree))
    within_noise = np.zeros_like(constant)
    for columns, found in groups if noise is None else ():
        within_noise |= constant_within_noise(rows, columns, found) & ~constant
    if within_noise.any():
        groups = list(_searched_groups(rows, noise, ~constant & ~within_noise, by_degree))

    parts = [(columns, summarize(found)) for columns, found in groups]
    for column in np.flatnonzero(constant | within_noise):
        answer = constant_shapes(rows[:, column], within_noise=within_noise[column], degree=1)
        parts.append((np.array([column]), answer))
    shapes = joined(parts)
    if len(rows) == 1:
        shapes = replace(shapes, doubts=("one point is too few to tell",))
    elif groups:
        shapes = with_shortage_remark(shapes, max(groups, key=lambda group: len(group[0]))[1])
    return shapes if noise is None else replace(shapes, noise=noise)


def _searched_groups(
    rows: np.ndarray, noise: np.ndarray | None, varying: np.ndarray, by_degree: Search
) -> Iterator[tuple[np.ndarray, GeneratorSearch]]:
    """Yield each group of dependent columns that has relations, and last all the other columns together.

    The others may hold a relation of so many columns that no two or three of them show a dependence.
    """

    def sample_of(columns: np.ndarray) -> ShapeSample:
        return ShapeSample(rows[:, columns], None if noise is None else noise[columns])

    left = np.flatnonzero(varying)
    if not len(left):
        return
    whole = sample_of(left)
    groups = (
        [left[group] for group in dependent_groups(rows[whole.rows_with_tails][:, left])]
        if len(left) > 2
        else []
    )
    for group in groups:
        group = np.intersect1d(group, left)
        while 1 < len(group) < len(left):
            found, others = _search_rows(sample_of(group), by_degree), np.setdiff1d(left, group)
            if not found.relations:
                break
            # A column with a small part in a relation shows in the residuals, if not in the columns.
            residuals = found.sample.design(found.relations[-1].degree).values @ stacked(found.relations)
            missed = others[predictors_of(residuals, rows[found.sample.rows][:, others])]
            if not len(missed):
                yield group, found
                left = others
                break
            group = np.union1d(group, missed)
    yield left, _search_rows(whole if len(left) == whole.variables else sample_of(left), by_degree)


def _search_rows(sample: ShapeSample, by_degree: Search) -> GeneratorSearch:
    """If most rows form one tight cluster, that may be a sensor at rest, or the shape among far strays."""
    found = search_without_strays(sample, by_degree)
    cluster = sample.largest_setting
    if 0.5 < cluster.mean() < sample.chosen.mean() and np.ptp(sample.X[cluster], axis=0).all():
        inner = _search_rows(sample.restricted(cluster), by_degree)  # the cluster may hold the nearest strays
        # If neither has relations, the answer should speak of the rows among which there were more settings.
        ours, theirs = ((each.codimension, each.sample.settings) for each in (inner, found))
        if ours > theirs:
            return inner
    return found
