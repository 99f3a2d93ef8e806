"""Warnings about a finished fit, where a solver gave up or rounding decided instead of the data."""

from collections.abc import Iterator

import numpy as np

from polyideal._algebra.printing import count_of, format_term
from polyideal._algebra.scaling import ROUNDING
from polyideal._algebra.terms import parents, quotient
from polyideal._checks import ConvergenceWarning
from polyideal._ideals.panel_solver import PanelSolver
from polyideal._oracles.factor import solve_lower
from polyideal._oracles.interpolation import INTERPOLATION
from polyideal._oracles.problem import CHECK_ERROR, SOLVER_ERROR
from polyideal._results.approximate_ideal import ApproximateIdeal


def convergence_warnings(ideal: ApproximateIdeal, solver: PanelSolver) -> Iterator[Warning]:
    if solver.unconverged:
        yield ConvergenceWarning(
            f"The oracle {solver.rules.name} did not converge on {count_of(solver.unconverged, 'term')}, "
            f"which {solver.rules.exact_solver()} decided instead."
        )
    if ideal.psi and (worst := ideal.rmse.max(initial=0.0)) > max(ideal.psi, SOLVER_ERROR):
        yield ConvergenceWarning(
            f"Rounding errors exceed psi = {ideal.psi:g}: a generator vanishes only to an rmse of "
            f"{worst:.2g}; scale the points, raise psi or lower max_degree."
        )
    if term := _first_decided_by_rounding(ideal, solver):
        yield ConvergenceWarning(
            f"Rounding may have decided that {term} leads a generator: at this degree, terms vanish to "
            "rounding even where there is no exact relation. Use exact_ideal, or lower max_degree."
        )


def false_ending(ideal: ApproximateIdeal, solver: PanelSolver, distinct: int) -> str | None:
    """What decided a fit at psi = 0, "ball" or "rounding", if its `distinct` points did not."""
    if len(ideal._inside) > distinct:
        return "ball" if solver.rules.radius < np.inf else "rounding"
    too_few = len(ideal._inside) < distinct and ideal._cut_at is None
    return "rounding" if too_few or _first_decided_by_rounding(ideal, solver) else None


def _first_decided_by_rounding(ideal: ApproximateIdeal, solver: PanelSolver) -> str | None:
    """The first leading term that would have vanished to rounding on points in general position too.

    A term's relative loss is the rmse of its least-squares fit by the earlier terms, divided by the summed
    sizes of the terms in that fit. Where no relation holds, the relative loss of x * t is about that of x
    times that of t, and can be a hundred times smaller. So if that product is within a hundred times the
    rounding error, x * t may vanish for that reason alone.
    """
    if ideal.psi or solver.rules.name == INTERPOLATION:
        return None
    with np.errstate(all="ignore"):
        inverse = solve_lower(solver.lower, np.eye(len(solver.lower)))
        losses = 1 / (np.abs(inverse) @ np.linalg.norm(solver.lower, axis=1))
    # A term that depends on the others is in O only because of the ball, and says nothing about rounding.
    relative = {
        term: loss for term, loss in zip(ideal.order_ideal, losses, strict=True) if loss > CHECK_ERROR
    }
    # Once O has an independent term for each point, every other term does vanish.
    last = ideal._order.key(list(relative)[ideal._rows - 1]) if len(relative) >= ideal._rows else None
    for term in ideal.leading_terms:
        if last is not None and ideal._order.key(term) > last:
            break
        expected = (relative.get(t, 1) * relative.get(quotient(term, t), 1) for t in parents(term))
        if min(expected) < 100 * ROUNDING:
            return format_term(term, ideal._columns.names)
    return None
