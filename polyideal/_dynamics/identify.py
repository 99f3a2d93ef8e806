"""CGIED for differential equations: the invariants first, then the sparsest right-hand sides."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import Sum, form
from polyideal._algebra.notation import TEXT
from polyideal._algebra.scaling import Scaling
from polyideal._checks import check_integer
from polyideal._data.trajectories import is_several
from polyideal._dynamics.choice import MAX_DECADES, MAX_VARIABLES_WITH_FUNCTIONS, Choice
from polyideal._dynamics.mass_matrix import with_mass_matrix
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.polynomials import Proposal, propose
from polyideal._dynamics.records import polished
from polyideal._dynamics.repairs import LEAST_SAMPLES, complete_rows, cut, long_gaps, numbered_steps
from polyideal._dynamics.series import Series, read_series
from polyideal._dynamics.state_ideal import state_invariants
from polyideal._dynamics.weak import WeakForm
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._evidence.doubts import Doubt, concerning, unless_within
from polyideal._results.dynamics import MAX_LAGS, Dynamics, left_side, variable_columns, with_steps
from polyideal._results.findings import digits_of
from polyideal._results.right_hand_sides import RightHandSides
from polyideal._search.equations import FEW_VARIABLES, MAX_PRICED_VARIABLES, MOST_TERMS
from polyideal._terms.base_columns import read_functions
from polyideal._terms.library import MAX_TERMS

_HIGHEST_ORDER = 4
_FURTHER_SAMPLES = 4  # in a trajectory, beyond the order: enough for a cubic
_LARGEST_NOISE = 1e6  # times a state's deviation; the correction takes high powers of this ratio


def identify_dynamics(
    X: Any,
    t: Any = None,
    *,
    derivatives: Any = None,
    ode_order: int = 1,
    controls: Any = None,
    noise: Any = None,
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
        noise: The deviation of the states' noise: one entry, or one per state, in order or by name. An entry
            is a number, a share such as "2%", an array, or the name of a column of `X`. The bias of the noise
            is removed. What is not given is estimated, and 0 turns the correction off.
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
    if discrete and derivatives is not None:
        raise ValueError("A map has no derivatives; leave them out, or leave out discrete=True.")
    if t is None and derivatives is None and not discrete:
        raise ValueError("Give t, the times or the time step, or else the derivatives.")
    several = is_several(X, 1 if discrete and t is None else t)
    series = read_series(X, t, names, several, derivatives, controls, noise)
    states, inputs, orders = (
        series.state_columns,
        series.control_columns,
        order if discrete or t is not None else 1,
    )
    _check_size(series, len(states.names) * orders + series.controls.shape[1], bool(allowed))
    series, columns = _prepared(series, order, discrete), variable_columns(states, orders, inputs, discrete)

    proposal = propose(series, order, max_degree, discrete)
    is_timed = series.has_times and not (series.in_seconds or "t" in columns.names)
    choice = _choose(proposal, allowed, max_degree, series.t if is_timed else None)
    choice.finish()
    added = len(choice.data.scale) - len(columns.names)  # the time, or several left sides
    forced, targets = added == 1, range(len(states.names))
    sides = _right_hand_sides(proposal, choice, len(columns.names) + forced)
    # The likeliest fit of an autonomous system of first order is already that of its simulation.
    track = choice.data.track if (inputs or order > 1) and not added else None
    if track and (track.is_coarse or not all(choice.fit(target).explains(target) for target in targets)):
        sides = polished(sides, track, proposal.held)
    notation = with_steps(TEXT, states, order, inputs) if discrete else TEXT
    left_sides = [left_side(name, order, discrete, TEXT) for name in states.names]
    further = ["t"] if forced else [name + "'" * order for name in states.names]
    write = partial(format_expression, names=[*columns.names, *further], notation=notation)
    flow = sides.values if order == 1 and not (discrete or forced) else None
    return Dynamics(
        _states=states,
        _controls=inputs,
        _sides=sides,
        _forced=forced,
        _held=proposal.held,
        _invariants=state_invariants(
            series.states, proposal.smoothed, proposal.noise, proposal.leading, flow
        ),
        _digits=digits_of(sides.trees, choice.data.smoothed),
        _samples=len(series.states),
        _reports=("Time is in seconds, so rates are per second.",) * series.in_seconds + series.remarks,
        ode_order=order,
        discrete=discrete,
        time_unit="second" if series.in_seconds else None,
        noise=proposal.noise,
        residuals=np.array([choice.fit(target).shares(target).residual for target in targets]),
        doubts=concerning({left_sides[target]: _doubts(choice, target, write) for target in targets}),
    )


def _choose(proposal: Proposal, functions: tuple[str, ...], max_degree: int, t: np.ndarray | None) -> Choice:
    """Where polynomials fall short, the left sides are tried as variables, then functions, and then time."""
    regression = proposal.form
    data = regression.data if isinstance(regression, WeakForm) else Observations.at_points(regression)
    has_usual_sizes = np.abs(np.log10(np.r_[data.scale, data.units])).max() <= MAX_DECADES
    if functions and not has_usual_sizes:
        raise ValueError(
            f"functions needs states and rates of sizes within 1e±{MAX_DECADES}; change their units."
        )
    polynomials = list(map(proposal.polynomials, range(len(data.units))))
    choice = Choice(data, polynomials, functions, max_degree)
    track = data.track if functions and len(data.scale) <= FEW_VARIABLES else None
    is_mechanism = track and track.order > 1 and len(data.units) > 1
    if is_mechanism and choice.score.is_lacking and (coupled := with_mass_matrix(choice)):
        return coupled
    if has_usual_sizes and len(data.scale) <= MAX_VARIABLES_WITH_FUNCTIONS:
        choice.try_functions()
    if track and t is not None and len(data.scale) < FEW_VARIABLES and choice.score.is_poor:
        forced = Choice(data.with_variables(t[:, None]), polynomials, functions, max_degree)
        forced.try_functions()
        return choice if forced.score.is_poor else forced
    return choice


def _right_hand_sides(proposal: Proposal, choice: Choice, width: int) -> RightHandSides:
    trees, factors = [], []
    for target in range(len(proposal.noise)):
        fit, proposed = choice.fit(target), proposal.polynomials(target)[0]
        trees.append(fit.model.expressions[target])
        if not choice.data.track and form(trees[-1]) == form(proposed):
            # At single points the likeliest states bias the constants, and the Hermite correction does not.
            trees[-1] = proposed
            factors.append(proposal.estimates(target)[0].error_factor)
        elif target == fit.group[0]:
            factors.append(fit.estimate().error_factor)
    return RightHandSides(tuple(trees), tuple(factors), choice.data.scale[:width])


def _doubts(choice: Choice, target: int, write: Callable[[Sum], str]) -> Iterator[Doubt]:
    yield from choice.doubts(target, write)
    fit = choice.fit(target)
    yield from unless_within(f"{MOST_TERMS} terms", len(fit.model.expressions[target].terms) >= MOST_TERMS)
    is_cut = choice.max_degree > 1 and len(choice.data.scale) > MAX_PRICED_VARIABLES
    limit = f"linear terms, as there are over {MAX_PRICED_VARIABLES} variables"
    yield from unless_within(limit, is_cut and fit.shares(target).residual > SOLVER_ERROR)


def _check_size(series: Series, variables: int, has_functions: bool) -> None:
    """Refuse more variables than the search holds, or very many with too few samples to fit them."""
    limit = MAX_VARIABLES_WITH_FUNCTIONS if has_functions else MAX_TERMS - 1
    if variables > limit:
        raise ValueError(
            f"There are {variables:,} variables, and the limit {'with functions ' * has_functions}is "
            f"{limit:,}; use fewer columns."
        )
    if variables > max(samples := len(series.t), MAX_PRICED_VARIABLES):
        raise ValueError(
            f"There are {variables:,} variables but only {samples:,} samples; use fewer columns."
        )


def _prepared(given: Series, order: int, discrete: bool) -> Series:
    """The complete rows, in pieces without a long gap, or for a map without a skipped step."""
    lengths = np.bincount(given.piece)
    shortest = order + 1 if discrete else order + _FURTHER_SAMPLES if given.has_times else 1
    if lengths.min() < shortest or lengths.sum() < LEAST_SAMPLES:
        place = f"Trajectory {lengths.argmin()} (counted from 0): " * (len(lengths) > 1)
        raise ValueError(
            f"{place}There are too few samples: {lengths.min()}, where a trajectory needs at least "
            f"{shortest}, and a fit {LEAST_SAMPLES} in all."
        )
    series = complete_rows(numbered_steps(given) if discrete else given, given.has_times and not discrete)
    is_weak = not (discrete or series.derivatives.size)
    series = cut(
        series, long_gaps(series, given) if is_weak else discrete & (np.diff(series.t) > 1), shortest
    )
    levels, spreads = np.nan_to_num(series.noise).max(axis=0), Scaling.standard(series.states).scale
    for state in np.flatnonzero(levels / _LARGEST_NOISE > spreads)[:1]:
        raise ValueError(
            f"The noise of {series.state_columns.names[state]!r} is given as {levels[state]:.3g}, "
            f"but the state varies by only {spreads[state]:.3g}; give the noise in the state's units."
        )
    return series
