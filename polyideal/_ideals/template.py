"""The approximate vanishing ideal template: AVI with the SVD oracle, CGAVI with Frank-Wolfe."""

import warnings
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import numpy as np

from polyideal._algebra.orders import GRADED_ORDERS, TermOrder
from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import SCALES, Scaling
from polyideal._checks import ConvergenceWarning, TooManyTerms, check_choice, check_integer, check_number
from polyideal._data.inputs import read_points
from polyideal._ideals.columns import offset_warning, rank_variables
from polyideal._ideals.judge import Judge
from polyideal._ideals.staircase import Staircase
from polyideal._oracles.protocol import Oracle
from polyideal._oracles.validation import resolve
from polyideal._progress import Progress
from polyideal._results.approximate_ideal import ApproximateIdeal
from polyideal._results.ideal import Ideal

MAX_TERMS = 20_000
_HIGHEST_DEGREE = 200
_NEGLIGIBLE = 1e-10  # an rmse that needs no warning, even where psi is smaller still
# A wide border is cut into panels, so that terms are multiplied only with their panel and with O. On a
# cluster each pass reads the data again, so panels are wider.
_PANEL, _CLUSTER_PANEL = 256, 2048


def vanishing_ideal(
    X: Any,
    psi: float,
    *,
    oracle: str | Oracle = "frank-wolfe",
    order: str = "grlex",
    variable_order: str | Sequence[str | int] | None = None,
    scale: str | Scaling | None = "maxabs",
    max_degree: int | None = None,
    max_terms: int = MAX_TERMS,
    names: Iterable[str] | None = None,
    progress: bool | str = "auto",
) -> Ideal:
    """Build generators whose rmse on the points is at most `psi`, and the order ideal O of other terms.

    Args:
        X: The (m, n) points: an array, nested list, data frame, or Dask array or frame.
        psi: The largest rmse that counts as vanishing, on the scaled points. 0 means zero to rounding.
        oracle: "frank-wolfe", "lstsq", "svd", "cvxpy", or an object that follows `Oracle`.
        order: The term order, "grlex" or "grevlex".
        variable_order: The columns' names or numbers, the largest variable first. None keeps their order.
            With "pearson", a larger summed |correlation| with the other columns makes a larger variable.
        scale: "maxabs" divides each column by its largest size, which keeps sparsity; "minmax" maps it
            onto [0, 1]; None leaves it. Generators are in the user's units either way.
        max_degree: Stop after this degree.
        max_terms: Refuse a fit with more terms than this, in O and leading together.
        names: One per column. The default is a frame's labels, or x1, x2, ...
        progress: Show a bar: True, False, or "auto" for long work in a terminal or Jupyter.

    >>> print(vanishing_ideal([[1, 2], [2, 4], [3, 6]], psi=0, names=["a", "b"]))
    Vanishing ideal of 3 points in a, b (psi = 0, frank-wolfe): 2 generators, 3 terms in O
      a - 0.5*b ≈ 0
      b^3 - 12*b^2 + 44*b - 48 ≈ 0
    """
    psi = check_number("psi", psi)
    oracle, rules = resolve(oracle)
    check_choice("order", order, GRADED_ORDERS)
    if not isinstance(scale, Scaling):  # the estimators fit every class in one box
        check_choice("scale", scale, SCALES)
    max_terms = check_integer("max_terms", max_terms)
    max_degree = None if max_degree is None else check_integer("max_degree", max_degree)
    if psi >= 1 and rules.normalization == "unit":
        raise ValueError(
            f"psi must be below 1 for the oracle {rules.name}: at {psi:g} the constant 1 vanishes."
        )
    bar = Progress(progress)
    points = read_points(X, names)
    rows, low, high, _ = points.summary
    scaling = scale if isinstance(scale, Scaling) else Scaling.of_box(scale, low, high)
    staircase = Staircase(TermOrder(order, rank_variables(variable_order, points)), scaling)

    with bar:
        judge = Judge(points, oracle, rules, psi or scaling.rounding(high > low), bar)
        width = _CLUSTER_PANEL if points.distributed else _PANEL
        cut_at = _search(staircase, judge, max_degree, max_terms, width, bar)

    inside = staircase.inside
    ideal = ApproximateIdeal(
        _columns=points.columns,
        _order=staircase.order,
        _polynomials=staircase.generators(),
        _inside=np.flatnonzero(inside),
        _leading=np.flatnonzero(~inside),
        _rmse=staircase.losses,
        _psi=psi,
        _rules=rules,
        _cut_at=cut_at,
        _rows=rows,
        _low=low,
        _high=high,
    )
    if judge.undecided:
        message = (
            f"The oracle {rules.name} did not converge on {count_of(judge.undecided, 'term')}, which "
            f"{rules.exact_solver()} decided instead."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if psi and (worst := ideal.rmse.max(initial=0.0)) > max(psi, _NEGLIGIBLE):
        message = (
            f"Rounding errors exceed psi = {psi:g}: a generator vanishes only to an rmse of {worst:.2g}; "
            "scale the points, raise psi or lower max_degree."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    if scale in ("maxabs", None) and (remark := offset_warning(points, ideal)):
        warnings.warn(remark, stacklevel=2)
    return ideal


def _search(
    staircase: Staircase, judge: Judge, max_degree: int | None, max_terms: int, width: int, progress: Progress
) -> int | None:
    """The template. Returns `max_degree` if that cut the search, and None if the border ran out."""
    for degree in count(1):
        if max_degree is not None and degree > max_degree:
            return max_degree if staircase.next_border(1) else None
        room = max_terms - staircase.seen
        border = staircase.next_border(room + 1)
        if not border:
            break
        _check_limits(degree, len(border) > room, max_terms)
        progress.stage(f"Degree {degree}, {count_of(len(border), 'term')}", len(border))
        while border:
            size = max(width, staircase.size // 4)
            panel, border = border[:size], border[size:]
            staircase.record(panel, judge.decide(staircase.table(panel)))
    return None


def _check_limits(degree: int, too_many: bool, max_terms: int) -> None:
    if too_many:
        lower = f", or set max_degree={degree - 1}" if degree > 1 else ", or use fewer columns"
        raise TooManyTerms(
            f"Degree {degree} needs more than max_terms={max_terms} terms; raise psi or max_terms{lower}."
        )
    if degree > _HIGHEST_DEGREE:
        raise ValueError(
            f"The search has not ended by degree {_HIGHEST_DEGREE}, the limit; raise psi or the oracle's "
            "radius, scale the points, or set max_degree."
        )
