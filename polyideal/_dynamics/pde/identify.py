"""The public entry: from the user's fields to a `PartialDifferentialEquations`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import permutations
from typing import Any

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._checks import check_integer
from polyideal._data.noise import read_errors
from polyideal._dynamics.pde.equation import MAX_EQUATION_TERMS, EquationFit, Library, fit_equation
from polyideal._dynamics.pde.fields import Fields, as_floats, estimate_noise, fill_lone_gaps, read_fields
from polyideal._dynamics.pde.terms import MAX_TERMS, Factor, Term, make_terms, price
from polyideal._dynamics.pde.weak import WeakForm
from polyideal._dynamics.pde.windows import MAX_WINDOWS, choose_axes
from polyideal._evidence.doubts import Doubt, concerning, unless_within
from polyideal._evidence.fields import FieldFit, misfit_variance, unless_coupled
from polyideal._evidence.forms import doubts_of_form
from polyideal._evidence.prior import Prior
from polyideal._fitting.estimate import Estimate, square_factor
from polyideal._results.pde import PartialDifferentialEquations, Summand, format_side
from polyideal._search.likelihood import RESOLUTION, Support

MAX_ORDER, MAX_DEGREE = 4, 8
_LEAST_WINDOWS = 10
_RIVALS = 10  # the runners-up that are examined; later ones are seldom close


def identify_pde(
    u: Any,
    t: Any = None,
    x: Any = None,
    *,
    max_order: int = 4,
    max_degree: int = 4,
    noise: Any = None,
    names: Iterable[str] | None = None,
) -> PartialDifferentialEquations:
    """Find u_t for each field, as a short sum of products of the fields and their derivatives in space.

    Args:
        u: A real or complex array with time first, a dict of such arrays by name, or an xarray DataArray or
            Dataset. A missing value is NaN or masked.
        t: The evenly spaced times. For xarray it may be a dimension's name, or be left out.
        x: The evenly spaced grid, or a tuple of two or three. For xarray, as for `t`.
        max_order: The most derivatives in one term, up to 4.
        max_degree: The most factors in one term, up to 8.
        noise: The standard deviation of the noise, or a share such as "2%": one for all the fields, a list,
            or a dict by name. That of a field without one is estimated.
        names: Of the fields. The default is the keys of `u`, or "u".

    >>> t, x = np.linspace(0, 1, 40), np.linspace(0, 6, 80)
    >>> u = sum(np.exp(-0.3 * k**2 * t[:, None]) * np.sin(k * x) for k in (1, 2, 3))
    >>> identify_pde(u, t, x).to_text().splitlines()[1]
    '  u_t = 0.3*u_xx'
    """
    for name, value, most in (("max_order", max_order, MAX_ORDER), ("max_degree", max_degree, MAX_DEGREE)):
        if check_integer(name, value) > most:
            raise ValueError(f"{name} must be at most {most}, not {value}.")
    fields = read_fields(u, t, x, names)
    weak, sizes, remarks = _weak_form(fields, noise, max_order)
    is_complex = list(map(np.iscomplexobj, fields.values))
    terms, size_limit = make_terms(is_complex, len(weak.axes) - 1, max_order, max_degree)
    if size_limit:
        remarks.append(
            f"The limit of {MAX_TERMS} terms left out products whose degree plus order passes {size_limit}."
        )
    prior = Prior(weak.usable.sum(), len(sizes) + sum(is_complex))
    library = Library(weak, terms, np.array([price(term, prior) for term in terms]))
    grids = [grid[axis.cells] for grid, axis in zip(fields.grids, weak.axes, strict=True)]
    lengths = np.array([(grid[1] - grid[0]) * axis.half for grid, axis in zip(grids, weak.axes, strict=True)])
    none, named = (0,) * len(grids), fields.columns.names
    own = [Term(none, (Factor(none, field),)) for field in range(len(sizes))]
    fits = [fit_equation(library, term._replace(outer=(1, *none[1:]))) for term in own]
    uncoupled = unless_coupled([sum(terms[place].orders) for fit in fits for place in fit.support])
    sides, doubts = {}, {}
    for name, field, fit, size in zip(named, own, fits, sizes, strict=True):
        convert = partial(_in_user_units, library, fit, size / lengths[0], sizes, lengths)
        sides[name], doubts[f"{name}_t"] = _judged(library, field, fit, convert, named)
        doubts[f"{name}_t"] += uncoupled

    def on_windows(rows: np.ndarray) -> np.ndarray:
        values = np.full(len(weak.usable), np.nan)
        values[weak.usable] = rows[: weak.usable.sum()]
        return values.reshape(weak.shape)

    return PartialDifferentialEquations(
        _columns=fields.columns,
        _sides=tuple(sides.values()),
        _shape=fields.values[0].shape,
        _samples=weak.missing.size,
        _centres=tuple(grid[axis.centres] for grid, axis in zip(grids, weak.axes, strict=True)),
        _means=np.array(list(map(on_windows, (weak.columns(own) * sizes).T))),
        _scores=np.array([on_windows(fit.scores) for fit in fits]),
        _reports=tuple(remarks),
        noise=np.array([np.sqrt(np.mean(each**2)) for each in weak.noise]) * sizes,
        doubts=concerning(doubts),
    )


def _weak_form(fields: Fields, noise: Any, max_order: int) -> tuple[WeakForm, np.ndarray, list[str]]:
    """The weak form of the fields in units of their root mean squares, those units, and remarks."""
    given, parts = read_errors(noise, fields.columns), 1 + any(map(np.iscomplexobj, fields.values))
    axes, features = choose_axes(fields.values, max_order, MAX_WINDOWS // parts)
    values = [as_floats(field[tuple(axis.cells for axis in axes)]) for field in fields.values]
    gaps = sum(int(np.isnan(field).sum()) for field in values)
    for field in values:
        fill_lone_gaps(field, np.argsort(-features))
    filled = gaps - sum(int(np.isnan(field).sum()) for field in values)
    missing, values = np.any(np.isnan(values), axis=0), [np.nan_to_num(field) for field in values]
    sizes = np.array([np.hypot.reduce(np.abs(field), axis=None) / field.size**0.5 or 1.0 for field in values])
    stated, deviations = given.deviations(np.abs(values).reshape(len(values), -1).T).T, []
    for field, whole, own, size in zip(values, fields.values, stated, sizes, strict=True):
        if np.isnan(own).any():
            own = np.broadcast_to(estimate_noise(whole).noise(np.abs(field)), field.shape)
        deviations.append(np.maximum(own.reshape(field.shape) / size, RESOLUTION))
    weak = WeakForm(
        axes, [field / size for field, size in zip(values, sizes, strict=True)], deviations, missing
    )
    if (windows := int(weak.usable.sum())) < _LEAST_WINDOWS:
        raise ValueError(
            f"Only {count_of(windows, 'window')} without missing values fit the grid, and the search needs "
            f"{_LEAST_WINDOWS}; give a larger or finer grid, or lower max_order."
        )
    remarks = [f"Interpolated {count_of(filled, 'lone missing value')}."] * bool(filled)
    if lost := len(weak.usable) - windows:
        remarks.append(f"Left out {count_of(lost, 'window')} with missing values.")
    if missing.shape != fields.values[0].shape:
        remarks.append(f"The search used {' x '.join(map(str, missing.shape))} points of the grid.")
    return weak, sizes, remarks


def _in_user_units(
    library: Library, fit: EquationFit, rate: float, sizes: np.ndarray, lengths: np.ndarray, support: Support
) -> Estimate:
    """The coefficients of the products, after the derivatives of products are multiplied out.

    `rate` is the unit of the left side, `sizes` holds that of each field, and `lengths` that of each axis.
    """
    rows: dict[Summand, np.ndarray] = defaultdict(lambda: np.zeros(len(support)))
    for place, term in enumerate(library.terms[k] for k in support):
        size = rate * np.prod(lengths**term.orders) / np.prod([sizes[each.field] for each in term.factors])
        for factors, multiple in term.expanded().items():
            summand = Summand(term.unit == 1j, tuple((f.field, f.conjugate, f.orders[1:]) for f in factors))
            rows[summand][place] += multiple * size
    influence = fit.problem.influence(support)
    variance = misfit_variance(fit.squares(), len(fit.rows) - len(support))
    matrix = np.reshape(list(rows.values()), (len(rows), len(support)))
    factor = matrix @ square_factor(influence) * np.sqrt(variance) if support else matrix
    return Estimate(tuple(rows), matrix @ influence @ fit.problem.y, factor)


def _judged(
    library: Library, field: Term, fit: EquationFit, convert: Callable, names: Sequence[str]
) -> tuple[Estimate | None, list[Doubt]]:
    """A field's equation, if one is stated, and its doubts."""
    # A wave that keeps its shape only moves, and turns its phase if it is complex.
    moving = [t.factors == field.factors and sum(t.orders) == (t.unit == 1) for t in library.terms]
    A, y, estimate = fit.rows[:, :-1], fit.rows[:, -1], convert(fit.support)
    verdict = FieldFit(A[:, list(fit.support)], y, fit.problem.deviance)
    pairs = permutations(enumerate(library.terms[place] for place in fit.support), 2)
    series = [(i, j) for (i, before), (j, last) in pairs if last.continues(before)]
    doubts = list(verdict.doubts(A[:, moving], library.weak.places, series))
    if not verdict.is_stated(len(estimate.terms)):
        return None, doubts
    doubts += unless_within(f"{MAX_EQUATION_TERMS} terms", len(fit.support) == MAX_EQUATION_TERMS)
    others = ((convert(own), (score - fit.choices[0].score) / 2) for score, own in fit.choices[1:_RIVALS])
    rivals = ((format_side(each, names), by) for each, by in others if not {*each.terms} >= {*estimate.terms})
    return estimate, [*doubts, *doubts_of_form(None, estimate, len(y), True, rivals)]
