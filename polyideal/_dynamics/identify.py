"""CGIED for differential equations: the invariants first, then the sparsest right-hand sides."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import digits_for
from polyideal._algebra.scaling import Scaling
from polyideal._checks import check_integer
from polyideal._data.inputs import read_noise
from polyideal._dynamics.fitting import fit_series
from polyideal._dynamics.inputs import Series, check_variables, read_series
from polyideal._dynamics.notes import write_notes
from polyideal._dynamics.review import MAX_VARIABLES_WITH_FUNCTIONS, review
from polyideal._dynamics.state_ideal import state_invariants
from polyideal._results.dynamics import MAX_LAGS, Dynamics, left_side, variable_columns, with_steps
from polyideal._results.right_hand_sides import ExpressionRates, PolynomialRates
from polyideal._terms.base_columns import read_functions

_HIGHEST_ORDER = 4
_LARGEST_NOISE = 1e6  # times a state's deviation; the correction takes high powers of this ratio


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
    functions: str | Iterable[Any] | None = None,
    discrete: bool = False,
) -> Dynamics:
    """Find the shortest differential equations, or the shortest map, that the data support.

    Args:
        X: The (m, n) states of one trajectory, as an array, nested list or data frame, or a list of such
            trajectories. With a list, `derivatives` and `controls` are lists too, and `t` may be.
        t: The rising times, even or not, or the time step. It may be left out if `derivatives` are given,
            and for a map.
        derivatives: The (m, n) derivatives of order `ode_order`. Without them a weak form is fitted.
        ode_order: With 2, the equations give x'' from x and x'. If there is no `t`, from x alone.
            For a map, it is the number of lags: with 2, x[n+1] is given by x[n] and x[n-1].
        controls: The (m, k) known inputs, which are variables of the right-hand sides.
        noise: The deviation of the states' noise in their units: one number, or one per state, in order or
            by name. Its bias is removed. None estimates it, and 0 turns the correction off.
        max_degree: Of a polynomial right-hand side.
        names: Of the states, optionally followed by those of the controls.
        functions: None keeps to polynomials. "auto" allows the forms of `find_formula`, such as sin(x) and
            x/(K + x), with fitted constants. A list such as ["sin", "exp"] allows only those functions, and
            quotients and powers.
        discrete: Whether to find a map, which gives the next row of `X` from the last ones.

    >>> t = np.linspace(0, 5, 100)
    >>> identify_dynamics(1 / (1 + 9 * np.exp(-2 * t)), t, names=["p"]).to_text().splitlines()[1]
    "  p' = -2*p^2 + 2*p"
    """
    order, max_degree = check_integer("ode_order", ode_order), check_integer("max_degree", max_degree)
    if not isinstance(discrete, bool | np.bool_):
        raise TypeError(f"discrete must be True or False, not {discrete!r}.")
    if order > (highest := MAX_LAGS if discrete else _HIGHEST_ORDER):
        raise ValueError(f"ode_order must be at most {highest}, not {order}.")
    allowed, discrete = read_functions(functions), bool(discrete)
    names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else names
    series = read_series(X, t, derivatives, controls, names, order, discrete)
    states, inputs = series.state_columns, series.control_columns
    columns = variable_columns(states, 1 if series.t is None else order, inputs, discrete)
    check_variables(len(columns.names), len(series.states))
    if allowed and len(columns.names) > MAX_VARIABLES_WITH_FUNCTIONS:
        raise ValueError(
            f"There are {len(columns.names)} variables, and the limit with functions is "
            f"{MAX_VARIABLES_WITH_FUNCTIONS}; use fewer columns, or leave out functions."
        )

    fit = fit_series(series, order, _read_noise(noise, series), max_degree, discrete)
    reviewed = review(fit, allowed, max_degree)
    equations = [finding.equation for finding in reviewed.findings]
    rates: PolynomialRates | ExpressionRates = PolynomialRates(fit.rates, fit.errors)
    if reviewed.expressions is not None:
        errors = tuple(equation.estimate.standard_errors for equation in equations)
        rates = ExpressionRates(reviewed.expressions, errors, fit.form.scaling.scale)

    flow = rates.values if order == 1 and not discrete else None
    low, high = fit.smoothed.min(axis=0), fit.smoothed.max(axis=0)
    left_sides = [left_side(name, order, discrete, TEXT) for name in states.names]
    notation = with_steps(TEXT, states, order, inputs) if discrete else TEXT
    write = partial(format_expression, names=columns.names, notation=notation)
    return Dynamics(
        _states=states,
        _controls=inputs,
        _rates=rates,
        _invariants=state_invariants(series.states, fit.smoothed, fit.noise, fit.leading, flow),
        _digits=max(digits_for(term, low, high) for term in fit.rates.terms),
        _samples=len(series.states),
        _data_remarks=series.remarks,
        ode_order=order,
        discrete=discrete,
        time_unit=series.time_unit,
        noise=fit.noise,
        residuals=np.array([equation.residual for equation in equations]),
        notes=write_notes(fit, reviewed, left_sides, write, max_degree, had_functions=bool(allowed)),
    )


def _read_noise(noise: Any, series: Series) -> np.ndarray | None:
    levels = read_noise(noise, series.state_columns, "state")
    if levels is not None:
        spreads = Scaling.standard(series.states).scale
        for state in np.flatnonzero(levels / _LARGEST_NOISE > spreads)[:1]:
            raise ValueError(
                f"The noise of {series.state_columns.names[state]!r} is given as {levels[state]:.3g}, "
                f"but the state varies by only {spreads[state]:.3g}; give the noise in the state's units."
            )
    return levels
