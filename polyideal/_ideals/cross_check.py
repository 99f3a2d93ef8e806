"""Check the oracles against each other, and against the theory."""

import warnings
from typing import Any

from polyideal._checks import ConvergenceWarning, check_number
from polyideal._ideals.oracle_comparison import OracleComparison
from polyideal._ideals.template import fit_ideal
from polyideal._oracles.base import DEFAULT_RADIUS
from polyideal._oracles.convex import AGREEMENT
from polyideal._oracles.protocol import Oracle
from polyideal._results.comparison import AGREES, FAULT, Comparison, Decision


def cross_check(
    X: Any, psi: float, radius: float = DEFAULT_RADIUS, *, oracle: Oracle | str | None = None, **options: Any
) -> Comparison:
    """Put the same (O, t) to all five oracles at every step of a Frank-Wolfe fit, and compare the results.

    Each loss is recomputed, each lower bound is held against the optimum, and the chain
    `svd <= lstsq / sqrt(1 + |x|^2) <= lstsq <= cvxpy = frank-wolfe` is tested, with the same first
    step for the gradient oracle in its own norm. Decisions that differ by the
    normalization, an active ball or a tie are what the theory expects; anything else is a fault. Each oracle
    then runs alone, to show where it first parts from the others.

    Args:
        radius: Of the ball of the cvxpy and Frank-Wolfe oracles.
        oracle: An oracle of your own, to be checked beside them.
        options: As for `vanishing_ideal`: order, scale, max_degree and so on.
    """
    comparison = OracleComparison(check_number("radius", radius, positive=True), oracle)
    if check_number("psi", psi) >= 1:
        raise ValueError(f"psi must be below 1 to compare with the SVD oracle, not {psi:g}.")
    # A solver that does not converge is listed in the report, and needs no warning.
    shared, remarks = fit_ideal(X, psi, comparison, **options)
    for remark in remarks:
        if not isinstance(remark, ConvergenceWarning):
            warnings.warn(remark, stacklevel=2)
    steps = comparison.steps
    options |= {"max_degree": max(map(sum, steps))}
    runs = {name: fit_ideal(X, psi, own, **options)[0] for name, (own, _) in comparison.oracles.items()}

    partings: dict[str, Decision | None] = dict.fromkeys(runs)
    for name, run in runs.items():
        if differences := set(run.order_ideal) ^ set(shared.order_ideal):
            # Up to the first difference the run had the shared O, so the shared step must explain it.
            step = steps[min(differences, key=shared._order.key)]
            if step[name].verdict == AGREES:
                tie = abs(step[name].loss - psi) <= AGREEMENT * psi
                note = "" if tie else "its own run decides otherwise on the same problem"
                step[name] = step[name]._replace(verdict="tie" if tie else FAULT, note=note)
            partings[name] = step[name]
    decisions = tuple(decision for step in steps.values() for decision in step.values())
    return Comparison(decisions, partings, shared._columns.names, f"psi = {psi:g}, radius = {radius:g}")
