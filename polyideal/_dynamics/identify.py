"""CGIED for differential equations: the invariants first, then the sparsest right-hand sides."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.printing import digits_for
from polyideal._checks import check_integer
from polyideal._data.inputs import read_noise
from polyideal._dynamics.fitting import fit_series
from polyideal._dynamics.inputs import read_series
from polyideal._dynamics.notes import write_notes
from polyideal._dynamics.state_ideal import state_invariants
from polyideal._fitting.equations import Stage
from polyideal._results.dynamics import Dynamics, variable_columns
from polyideal._terms.library import check_library
from polyideal._terms.polynomials import Polynomials

_HIGHEST_ORDER = 4


def identify_dynamics(
    X: Any,
    t: Any = None,
    *,
    derivatives: Any = None,
    ode_order: int = 1,
    controls: Any = None,
    noise: float | Sequence[float] | Mapping[str, float] | None = None,
    max_degree: int = 5,
    names: Iterable[str] | None = None,
) -> Dynamics:
    """Find the sparsest polynomial differential equations that the data support.

    Args:
        X: The (m, n) states of one trajectory, as an array, nested list or data frame, or a list of such
            trajectories. With a list, `derivatives` and `controls` are lists too, and `t` may be.
        t: The rising times, even or not, or the time step. It may be left out if `derivatives` are given.
        derivatives: The (m, n) derivatives of order `ode_order`. Without them a weak form is fitted.
        ode_order: With 2, the equations give x'' from x and x'. If there is no `t`, from x alone.
        controls: The (m, k) known inputs, which are variables of the right-hand sides.
        noise: The deviation of the states' noise in their units: one number, or one per state, in order or
            by name. Its bias is removed. None estimates it, and 0 turns the correction off.
        max_degree: Of a right-hand side.
        names: Of the states, optionally followed by those of the controls.

    >>> t = np.linspace(0, 5, 100)
    >>> identify_dynamics(1 / (1 + 9 * np.exp(-2 * t)), t, names=["p"]).to_text().splitlines()[1]
    "  p' = -2*p^2 + 2*p"
    """
    order, max_degree = check_integer("ode_order", ode_order), check_integer("max_degree", max_degree)
    if order > _HIGHEST_ORDER:
        raise ValueError(f"ode_order must be at most {_HIGHEST_ORDER}, not {order}.")
    names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else names
    series = read_series(X, t, derivatives, controls, names, order)
    orders = 1 if series.t is None else order
    columns = variable_columns(series.state_columns, orders, series.control_columns)
    check_library(len(columns.names), 1)
    fit = fit_series(series, order, read_noise(noise, series.state_columns, "state"), max_degree)

    stage, units = fit.stage, fit.units[:, None]
    rates = _polynomials(stage, stage.coefficients * units)
    errors = np.zeros_like(stage.coefficients)
    for row, equation in zip(errors, stage.equations, strict=True):
        row[list(equation.support(stage.library))] = equation.estimate.standard_errors
    low, high = fit.smoothed.min(axis=0), fit.smoothed.max(axis=0)
    return Dynamics(
        _states=series.state_columns,
        _controls=series.control_columns,
        _rates=rates,
        _errors=_polynomials(stage, errors * units),
        _invariants=state_invariants(
            series.states, fit.smoothed, fit.noise, fit.leading, rates.values if order == 1 else None
        ),
        _digits=max(digits_for(term, low, high) for term in rates.terms),
        _samples=len(series.states),
        ode_order=order,
        noise=fit.noise,
        residuals=np.array([equation.residual for equation in stage.equations]),
        notes=write_notes(fit, series.state_columns.names, order, max_degree),
    )


def _polynomials(stage: Stage, coefficients: np.ndarray) -> Polynomials:
    """On the constant and the terms in use."""
    used = np.union1d(0, np.flatnonzero(stage.coefficients.any(axis=0)))
    return Polynomials.of(
        [stage.library.terms[t] for t in used], coefficients[:, used], stage.library.plain_scaling
    )
