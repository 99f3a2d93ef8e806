"""The approximate vanishing ideal template: AVI with the SVD oracle, CGAVI with Frank-Wolfe."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polyideal._algebra.orders import TermOrder, resolve_order
from polyideal._algebra.scaling import SCALES, Scaling
from polyideal._algebra.terms import Word
from polyideal._checks import check_choice, check_integer, check_number
from polyideal._data.distinct import distinct_points
from polyideal._data.inputs import read_points
from polyideal._data.points import ArrayPoints
from polyideal._fitting.common_zeros import MOST_TERMS, moment_matrices
from polyideal._ideals.columns import offset_warning, rank_variables
from polyideal._ideals.diagnostics import convergence_warnings, false_ending
from polyideal._ideals.order_ideal import OrderIdeal, ascending, exponents_of
from polyideal._ideals.panel_solver import PanelSolver
from polyideal._oracles.interpolation import INTERPOLATION, Interpolation
from polyideal._oracles.protocol import Oracle
from polyideal._oracles.validation import Rules, resolve
from polyideal._progress import Progress
from polyideal._results.approximate_ideal import ApproximateIdeal
from polyideal._results.ideal import Ideal
from polyideal._results.steps import Step, Steps
from polyideal._terms.polynomials import Polynomials

MAX_TERMS = 20_000


def run_template(inside: OrderIdeal, order: TermOrder, oracle: PanelSolver) -> list[Word]:
    """Grow the order ideal `inside`, which starts as {1}, and return the generators' leading terms."""
    leading = []
    # For each degree in turn, take the border terms in ascending order.
    while border := inside.next_border():
        border = ascending(border, order, len(oracle.points.names))
        # The oracle looks for a vanishing polynomial with this leading term, whose other terms are in O.
        for term, vanishes in oracle.solve(inside, border):
            if vanishes:
                leading.append(term)  # the oracle keeps the polynomial, as a generator
            else:
                inside.add(term)  # at once, so that the next term of the same degree may use it
    return leading


def vanishing_ideal(
    X: Any,
    psi: float,
    *,
    oracle: str | Oracle = "frank-wolfe",
    order: str | TermOrder = "grlex",
    variable_order: str | Sequence[str | int] | None = None,
    scale: str | Scaling | None = "maxabs",
    max_degree: int | None = None,
    max_terms: int = MAX_TERMS,
    names: Iterable[str] | None = None,
    progress: bool | str = "auto",
    trace: bool = False,
) -> Ideal:
    """Build generators whose rmse on the points is at most `psi`, and the order ideal O of other terms.

    Args:
        X: The (m, n) points: an array, nested list, data frame, or Dask array or frame.
        psi: The largest rmse that counts as vanishing, on the scaled points. 0 means zero to rounding, and
            gives O one term for each distinct point; if they are too many for that, `stop_reason` says so.
        oracle: "frank-wolfe", "lstsq", "svd", "gradient", "cvxpy", or an object that follows `Oracle`.
        order: "grlex", "grevlex", or a `TermOrder` or SymPy order that compares a positive weighted degree
            first.
        variable_order: The columns' names or numbers, the largest variable first. None keeps their order.
            With "pearson", a larger summed |correlation| with the other columns makes a larger variable.
        scale: "maxabs" divides each column by its largest size, which keeps sparsity; "minmax" maps it
            onto [0, 1]; None leaves it. Generators are in the user's units either way.
        max_degree: Leave out the terms of a higher total degree.
        max_terms: Refuse a fit with more terms than this, in O and leading together.
        names: One per column. The default is a frame's labels, or x1, x2, ...
        progress: Show a bar: True, False, or "auto" for long work in a terminal or Jupyter.
        trace: Keep what the oracle did with each border term, as `ideal.steps`.

    >>> print(vanishing_ideal([[1, 2], [2, 4], [3, 6]], psi=0, names=["a", "b"]))
    Vanishing ideal of 3 points in a, b (psi = 0, frank-wolfe): 2 generators, 3 terms in O
      a - 0.5*b ≈ 0
      b^3 - 12*b^2 + 44*b - 48 ≈ 0
    """
    options = (order, variable_order, scale, max_degree, max_terms, names, progress, trace)
    ideal, remarks = fit_ideal(X, psi, oracle, *options)
    for remark in remarks:
        warnings.warn(remark, stacklevel=2)
    return ideal


def fit_ideal(
    X: Any,
    psi: float,
    oracle: str | Oracle,
    order: str | TermOrder = "grlex",
    variable_order: str | Sequence[str | int] | None = None,
    scale: str | Scaling | None = "maxabs",
    max_degree: int | None = None,
    max_terms: int = MAX_TERMS,
    names: Iterable[str] | None = None,
    progress: bool | str = "auto",
    trace: bool = False,
) -> tuple[ApproximateIdeal, list[Warning]]:
    """Do the work of `vanishing_ideal`, but return the warnings and do not issue them.

    A caller can then ignore some without a warnings filter, which would act on all threads.
    """
    psi = check_number("psi", psi)
    may_interpolate = oracle in ("frank-wolfe", "lstsq")  # an instance is run just as it is given
    oracle, rules = resolve(oracle, psi)
    check_choice("trace", trace, (False, True))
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
    term_order = resolve_order(order, rank_variables(variable_order, points))
    weights = [weight for _, weight in sorted(zip(term_order._ranking, term_order._grading(), strict=True))]

    def fit(oracle: Oracle, rules: Rules) -> tuple[ApproximateIdeal, PanelSolver]:
        inside = OrderIdeal(weights, max_degree, max_terms)
        steps: list[Step] | None = [] if trace else None
        solver = PanelSolver(points, scaling, oracle, rules, psi or scaling.rounding(high > low), bar, steps)
        leading = run_template(inside, term_order, solver)
        coefficients, places, rmse = solver.generators()
        exponents = np.empty((len(places), len(weights)), np.int16)
        exponents[places] = exponents_of([*inside.places, *leading], len(weights))
        return ApproximateIdeal(
            _columns=points.columns,
            _order=term_order,
            _polynomials=Polynomials(exponents, coefficients, scaling),
            _inside=places[: len(inside)],
            _leading=places[len(inside) :],
            _rmse=rmse,
            psi=psi,
            _rules=rules,
            _cut_at=max_degree if inside.is_cut else None,
            _rows=rows,
            _box=np.array([low, high]),
            _steps=None if steps is None else Steps(steps, points.names, term_order, psi),
        ), solver

    with bar:
        (ideal, solver), sample = fit(oracle, rules), points
        if not psi:
            distinct = distinct_points(points, max(len(ideal._inside), MOST_TERMS))
            ending, few = false_ending(ideal, solver, len(distinct)), len(distinct) <= MOST_TERMS
            if ending and few and may_interpolate:
                ideal, solver = fit(Interpolation(distinct, scaling), rules._replace(name=INTERPOLATION))
                ending = false_ending(ideal, solver, len(distinct))
            ideal = replace(ideal, _ended_by=ending)
            sample = ArrayPoints(distinct, points.columns) if few else points
    # Only `Ideal.points` needs the moments, and the estimators, which pass a `Scaling`, never call it.
    if ideal.stop_reason == "border_exhausted" and not isinstance(scale, Scaling):
        inside = ideal._polynomials.exponents[ideal._inside]
        ideal = replace(ideal, _moments=moment_matrices(sample, inside, scaling))
    remarks = list(convergence_warnings(ideal, solver))
    if scale in ("maxabs", None) and (message := offset_warning(points, ideal)):
        remarks.append(UserWarning(message))
    return ideal, remarks
