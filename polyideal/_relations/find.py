"""The entry point: check the input, set the constant columns aside, search, and examine what was found."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._checks import check_integer
from polyideal._data.inputs import read_noise, read_points
from polyideal._data.points import Points
from polyideal._relations.constants import within_known_noise, within_shared_noise
from polyideal._relations.examination import Examination
from polyideal._relations.findings import Doubt, Findings
from polyideal._relations.outliers import gross_outliers, is_clearer
from polyideal._relations.sample import FIT_ROWS, TERM_BUDGET, Sample
from polyideal._relations.search import search
from polyideal._results.relations import Relations

_DEFAULT_DEGREE = 6
_MOST_TERMS = 3000
_MOST_COLUMNS = 100
_HIGHEST_DEGREE = 12


def find_relations(
    X: Any,
    *,
    noise: float | Sequence[float] | Mapping[str, float] | None = None,
    max_degree: int | None = None,
    names: Iterable[object] | None = None,
) -> Relations:
    """Find the polynomial equations that the points satisfy up to their noise, with no threshold to tune.

    A polynomial is a relation if the points lie in a thin band about its zero set, and its residuals pass a
    test of being pure noise. Multiples of relations of lower degree are left out.

    Args:
        X: The (m, n) points: an array, nested list, data frame, or Dask array or frame.
        noise: The standard deviation of the measurement errors in the units of `X`: one number, or one per
            column, in order or by name. None estimates it.
        max_degree: The highest degree to try. None means 6, or less where that takes over 750 terms.
        names: One per column. The default is a frame's labels, or x1, x2, ...

    >>> angle = np.linspace(0, 6, 50)
    >>> find_relations(np.c_[np.cos(angle), np.sin(angle)], names=["x", "y"]).rationalize().generators
    (Poly(x**2 + y**2 - 1, x, y, domain='QQ'),)
    """
    points = read_points(X, names)
    variables = len(points.names)
    known = read_noise(noise, points.columns, "column")
    degree, max_terms = _limits(max_degree, variables)
    rows = points.sample(FIT_ROWS)

    examination = _examine(points, rows, known, degree, max_terms)
    if examination.sample:
        lowest = min(
            (r.degree for r in examination.found.relations if not r.exact),
            default=len(examination.found.spectra),
        )
        far = gross_outliers(examination.sample, rows[:, examination.varying], lowest)
        if far.any():
            trimmed = _examine(points, rows[~far], known, degree, max_terms)
            if is_clearer(trimmed.found, examination.found):
                reason = f"{far.sum():,} of {len(far):,} rows lie far from the relations, and were left out"
                trimmed.found.doubts.insert(0, Doubt(reason))
                examination = trimmed
    return examination.relations()


def _examine(
    points: Points, rows: np.ndarray, noise: np.ndarray | None, degree: int, max_terms: int
) -> Examination:
    varying = np.ptp(rows, axis=0) > 4 * np.spacing(np.abs(rows).max(axis=0))
    varying &= ~within_known_noise(rows, noise)
    assumed = np.zeros_like(varying)
    while varying.any():
        sample = Sample(rows[:, varying], None if noise is None else noise[varying])
        found = search(sample, degree, max_terms)
        if noise is None and not assumed.any():
            assumed[varying] = within_shared_noise(sample, found.relations)
        if not (assumed & varying).any():
            return Examination(points, rows, noise, varying, assumed, sample, found)
        varying &= ~assumed
    return Examination(points, rows, noise, varying, assumed, None, Findings())


def _limits(max_degree: int | None, variables: int) -> tuple[int, int]:
    """The highest degree and the most terms to search."""
    if variables > _MOST_COLUMNS:
        raise ValueError(
            f"find_relations takes at most {_MOST_COLUMNS} columns, not {variables:,}; choose some."
        )
    degree = 1 if max_degree is None else check_integer("max_degree", max_degree)
    if degree > _HIGHEST_DEGREE:
        raise ValueError(f"max_degree must be at most {_HIGHEST_DEGREE}, not {degree}.")
    if (terms := term_count(variables, degree)) > _MOST_TERMS:
        raise ValueError(
            f"Degree {degree} in {variables} variables has {terms:,} terms, over the limit of "
            f"{_MOST_TERMS:,}; choose fewer columns or a lower max_degree."
        )
    return (_DEFAULT_DEGREE, TERM_BUDGET) if max_degree is None else (degree, 2 * _MOST_TERMS)
