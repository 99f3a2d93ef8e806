"""The approximate vanishing ideal template: AVI with the SVD oracle, CGAVI with Frank-Wolfe."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.orders import GRADED_ORDERS, TermOrder
from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import SCALES, Scaling
from polyideal._checks import ConvergenceWarning, check_choice, check_integer, check_number
from polyideal._data.inputs import read_points
from polyideal._ideals.columns import offset_warning, rank_variables
from polyideal._ideals.generators import Generators
from polyideal._ideals.order_ideal import OrderIdeal, ascending
from polyideal._ideals.panel_solver import PanelSolver
from polyideal._oracles.protocol import VANISHES, Oracle
from polyideal._oracles.validation import resolve
from polyideal._progress import Progress
from polyideal._results.approximate_ideal import ApproximateIdeal
from polyideal._results.ideal import Ideal

MAX_TERMS = 20_000
_NEGLIGIBLE = 1e-10  # an rmse that needs no warning, even where psi is smaller still


def run_template(inside: OrderIdeal, order: TermOrder, oracle: PanelSolver) -> Generators:
    """Grow the order ideal `inside`, which starts as {1}, and return the generators."""
    generators = Generators()
    # For each degree in turn, take the border terms in ascending order.
    while border := inside.next_border():
        border = ascending(border, order, len(oracle.points.names))
        # The oracle looks for a polynomial with this leading term, whose other terms are in O.
        for term, polynomial in oracle.solve(inside, border):
            if polynomial.stop_reason == VANISHES:
                generators.add(term, polynomial)
            else:
                # The term joins O at once, so the next term of the same degree may use it.
                inside.add(term)
    return generators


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
    term_order = TermOrder(order, rank_variables(variable_order, points))

    inside = OrderIdeal([1] * len(low), max_degree, max_terms)
    solver = PanelSolver(points, scaling, oracle, rules, psi or scaling.rounding(high > low), bar)
    with bar:
        generators = run_template(inside, term_order, solver)

    polynomials, inside_places, leading_places = generators.polynomials(inside, scaling)
    ideal = ApproximateIdeal(
        _columns=points.columns,
        _order=term_order,
        _polynomials=polynomials,
        _inside=inside_places,
        _leading=leading_places,
        _rmse=np.array(generators.losses),
        _psi=psi,
        _rules=rules,
        _cut_at=max_degree if inside.is_cut else None,
        _rows=rows,
        _low=low,
        _high=high,
    )
    if solver.unconverged:
        message = (
            f"The oracle {rules.name} did not converge on {count_of(solver.unconverged, 'term')}, which "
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
