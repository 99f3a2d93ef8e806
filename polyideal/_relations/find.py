"""The entry point: check the input, set the constant columns aside, search, and report."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from polyideal._checks import check_integer, check_number
from polyideal._engine.inputs import read_points
from polyideal._engine.points import Points
from polyideal._relations.constants import within_known_noise, within_shared_noise
from polyideal._relations.findings import Doubt, Findings
from polyideal._relations.outliers import gross_outliers, is_clearer
from polyideal._relations.report import Report
from polyideal._relations.sample import FIT_ROWS, TERM_BUDGET, Sample
from polyideal._relations.search import search
from polyideal._relations.space import term_count
from polyideal._results.relations import Relations

_DEFAULT_DEGREE = 6
_MOST_TERMS = 3000
_HIGHEST_DEGREE = 12


def find_relations(
    X: Any,
    *,
    noise: float | Sequence[float] | None = None,
    max_degree: int | None = None,
    names: Iterable[object] | None = None,
) -> Relations:
    """Find the polynomial equations that the points satisfy up to their noise, with no threshold to tune.

    A polynomial is a relation if the points lie in a thin band about its zero set, and its residuals pass a
    test of being pure noise. Multiples of relations of lower degree are left out.

    Parameters
    ----------
    X : array, nested list, data frame or Dask collection, of shape (points, variables)
    noise : the standard deviation of the measurement errors in the units of `X`, as one number or one per
        column. By default it is estimated.
    max_degree : the highest degree to try. By default 6, or less where that would take more than 750 terms.
    names : one per column. By default a frame's own, or x1, x2, ...

    Examples
    --------
    >>> angle = np.linspace(0, 6, 50)
    >>> find_relations(np.c_[np.cos(angle), np.sin(angle)], names=["x", "y"]).rationalize().generators
    (Poly(x**2 + y**2 - 1, x, y, domain='QQ'),)
    """
    points = read_points(X, names)
    variables = len(points.names)
    known = _known_noise(noise, points.names)
    degree, max_terms = _limits(max_degree, variables)
    rows = points.sample(min(FIT_ROWS, 4_000_000 // variables))

    report = _examine(points, rows, known, degree, max_terms)
    if report.sample:
        lowest = min(
            (r.degree for r in report.found.relations if not r.exact), default=len(report.found.spectra)
        )
        far = gross_outliers(report.sample, rows[:, report.varying], lowest)
        if far.any():
            trimmed = _examine(points, rows[~far], known, degree, max_terms)
            if is_clearer(trimmed.found, report.found):
                reason = f"{far.sum():,} of {len(far):,} rows lie far from the relations, and were left out"
                trimmed.found.doubts.insert(0, Doubt(reason))
                report = trimmed
    return report.relations()


def _examine(
    points: Points, rows: np.ndarray, noise: np.ndarray | None, degree: int, max_terms: int
) -> Report:
    varying = np.ptp(rows, axis=0) > 4 * np.spacing(np.abs(rows).max(axis=0))
    varying &= ~within_known_noise(rows, noise)
    assumed = np.zeros_like(varying)
    while varying.any():
        sample = Sample(rows[:, varying], None if noise is None else noise[varying])
        found = search(sample, degree, max_terms)
        if noise is None and not assumed.any():
            assumed[varying] = within_shared_noise(sample, found.relations)
        if not (assumed & varying).any():
            return Report(points, rows, noise, varying, assumed, sample, found)
        varying &= ~assumed
    return Report(points, rows, noise, varying, assumed, None, Findings())


def _known_noise(noise: object, names: Sequence[str]) -> np.ndarray | None:
    if noise is None:
        return None
    if hasattr(noise, "keys"):
        levels = {str(name): level for name, level in dict(noise).items()}  # type: ignore[call-overload]
        if set(levels) != set(names):
            raise ValueError(
                f"noise has levels for {', '.join(levels)}, but the columns are {', '.join(names)}."
            )
        noise = [levels[name] for name in names]
    given = np.asarray(noise, dtype=object)
    if given.ndim and given.shape != (len(names),):
        raise ValueError(f"noise must be one number or one per column ({len(names)}), not {given.size}.")
    return np.array([check_number("noise", level) for level in np.broadcast_to(given, len(names))])


def _limits(max_degree: int | None, variables: int) -> tuple[int, int]:
    """The highest degree and the most terms to search."""
    degree = 1 if max_degree is None else check_integer("max_degree", max_degree)
    if degree > _HIGHEST_DEGREE:
        raise ValueError(f"max_degree must be at most {_HIGHEST_DEGREE}, not {degree}.")
    if (terms := term_count(variables, degree)) > _MOST_TERMS:
        raise ValueError(
            f"Degree {degree} in {variables:,} variables has {terms:,} terms, and the limit is {_MOST_TERMS:,}; "
            f"choose fewer columns{' or a lower max_degree' if degree > 1 else ''}."
        )
    return (_DEFAULT_DEGREE, max(TERM_BUDGET, terms)) if max_degree is None else (degree, 2 * _MOST_TERMS)
