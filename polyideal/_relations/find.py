"""The entry point: check the input, set the constant columns aside, search, and examine what was found."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._algebra.terms import term_count
from polyideal._checks import check_integer
from polyideal._data.inputs import read_noise, read_points
from polyideal._data.points import Points
from polyideal._fitting.distance import distance_to_points
from polyideal._relations.shapes import Shapes, find_shapes
from polyideal._results.law import as_polynomials
from polyideal._results.relations import Relations

_DEFAULT_DEGREE = 6
_DEFAULT_TERMS = 750
_SAMPLED_ROWS = 100_000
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
    shapes = find_shapes(points.sample(_SAMPLED_ROWS), known, degree, max_terms)
    return _as_result(shapes, points, known is not None)


def _as_result(shapes: Shapes, points: Points, noise_given: bool) -> Relations:
    """Measure the laws on all the points."""
    doubts = [*shapes.doubts, *(doubt for reasons in shapes.law_doubts for doubt in reasons)]
    distance = distance_to_points(as_polynomials(shapes.laws, shapes.scaling), points)
    rounding = 1e3 * np.spacing(np.abs([points.summary.low, points.summary.high]).max())
    if not doubts and shapes.holds.all() and np.any(distance > 3 * shapes.distance + rounding):
        doubts.append("some rows lie far from a relation that holds on a sample of them")
    return Relations(
        dimension=shapes.dimension,
        runner_up=shapes.runner_up and _as_result(shapes.runner_up, points, noise_given),
        _columns=points.columns,
        _laws=shapes.laws,
        _scaling=shapes.scaling,
        _noise=shapes.noise,
        _noise_given=noise_given,
        _distance=distance,
        _degree=shapes.degree,
        _spectra=shapes.spectra,
        _kept=shapes.kept,
        _doubts=tuple(dict.fromkeys(doubts)),
        _notes=(*shapes.notes, *_constant_note(shapes, points)),
        _rows=points.summary.rows,
        _box=np.stack([points.summary.low, points.summary.high]),
    )


def _constant_note(shapes: Shapes, points: Points) -> list[str]:
    names = ", ".join(TEXT.name(name) for name in np.array(points.names)[shapes.constant_within_noise])
    return (
        [f"Taken as constant, being no wider than the noise of the other columns: {names}."] if names else []
    )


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
    return (_DEFAULT_DEGREE, _DEFAULT_TERMS) if max_degree is None else (degree, 2 * _MOST_TERMS)
