"""A system of differential or difference equations that was fitted to data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import linalg
from scipy.interpolate import PPoly

from polyideal._algebra.expressions import constants
from polyideal._algebra.notation import TEXT, Notation
from polyideal._algebra.printing import count_of, format_polynomial
from polyideal._algebra.symbolic import to_poly
from polyideal._checks import check_integer
from polyideal._data.columns import Columns
from polyideal._data.frames import as_frame
from polyideal._data.inputs import read_array
from polyideal._data.table import read_table
from polyideal._data.times import Times, even_times, read_times
from polyideal._data.trajectories import by_trajectory, is_several, is_single
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.flow import Run, System, first_order
from polyideal._results import files
from polyideal._results.findings import Findings, format_percent
from polyideal._results.right_hand_sides import RightHandSides
from polyideal._results.simulation import Solver, integrate, interpolate_controls, iterate, solution_near
from polyideal._terms.polynomials import Polynomials

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes

MAX_LAGS = 12


def variable_columns(
    states: Columns, orders: int, controls: Columns | None, discrete: bool, forced: bool = False
) -> Columns:
    """The states, their derivatives below `orders` or for a map their earlier values, the controls, and t."""
    suffixes = [f"[n-{order}]" if discrete and order else "'" * order for order in range(orders)]

    def listed(own: Sequence[str], others: Sequence[str]) -> list[str]:
        return [name + suffix for suffix in suffixes for name in own] + [*others] + ["t"] * forced

    names = listed(states.names, controls.names if controls else ())
    labels = listed(states.labels or states.names, (controls.labels or controls.names) if controls else ())
    return Columns.of(len(names), names, labels)


def left_side(name: str, order: int, discrete: bool, notation: Notation) -> str:
    return notation.name(name) + ("[n+1]" if discrete else notation.prime * order)


def with_steps(notation: Notation, states: Columns, lags: int, controls: Columns | None) -> Notation:
    """A notation that writes the variables of a map as x[n], x[n-1], ..., where x is written as before."""
    steps = ["[n]", *(f"[n{notation.minus}{lag}]" for lag in range(1, lags))]
    texts = [notation.name(name) + step for step in steps for name in states.names]
    texts += [notation.name(name) + "[n]" for name in (controls.names if controls else ())]
    names = variable_columns(states, lags, controls, True).names
    return notation.with_names(dict(zip(names, texts, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Dynamics(Findings):
    """The equations that `identify_dynamics` found.

    `variables` holds the states, then their derivatives below `ode_order` (named x', x'', ...) if the fit had
    times, then the controls, and then t if the time forces the system. A map has earlier values (named
    x[n-1], x[n-2], ...) in place of derivatives.

    Attributes:
        ode_order: Of the derivatives that the equations give, or the number of lags of a map.
        discrete: Whether the equations are a map, and give the next states.
        time_unit: "second" if the times were dates, clock times or durations, and otherwise None.
        noise: The deviation of each state's noise, as given or as estimated.
        residuals: For each equation, the size of its residual as a share of its left side's.
        doubts: The reasons to doubt the fit, as sentences. There are none if it is good.
    """

    _kind = "dynamics"
    _states: Columns
    _controls: Columns | None
    _sides: RightHandSides
    _forced: bool  # whether the time is the last variable
    _held: tuple[int, ...]  # the controls that the fit found to keep their value until the next sample
    _invariants: Polynomials  # in the states
    ode_order: int
    discrete: bool
    time_unit: str | None
    noise: np.ndarray
    residuals: np.ndarray

    @cached_property
    def _orders(self) -> int:
        """How many derivatives or lags of each state, from the zeroth on, are variables."""
        controls = len(self._controls.names) if self._controls else 0
        return (len(self._sides.scale) - controls - self._forced) // len(self._sides)

    @cached_property
    def _columns(self) -> Columns:  # type: ignore[override]
        return variable_columns(self._states, self._orders, self._controls, self.discrete, self._forced)

    @cached_property
    def _names(self) -> tuple[str, ...]:
        """Of the variables and then of the left sides, which equations with a mass matrix hold."""
        return (*self._columns.names, *(name + "'" * self.ode_order for name in self._states.names))

    @cached_property
    def equations(self) -> tuple[sympy.Poly | sympy.Expr, ...]:
        """One right-hand side per state, in `variables` and in the user's units.

        A polynomial is a `sympy.Poly`. Only a fit with `functions` can have other expressions. Equations
        with a mass matrix are solved for their left sides.
        """
        return tuple(self._sides.equation(i, self._columns.names) for i in range(len(self._sides)))

    @property
    def expressions(self) -> tuple[sympy.Expr, ...]:
        """The right-hand sides as plain SymPy expressions, whatever their kind."""
        return tuple(equation.as_expr() for equation in self.equations)

    @property
    def standard_errors(self) -> tuple[dict[Any, float], ...]:
        """For each equation, the errors of its constants, if its terms are right.

        Those of a polynomial are keyed by exponent tuple, and the others by their name in `constants`.
        """
        errors = []
        for index, (left, each) in enumerate(self._estimates.items()):
            keys = self._sides.monomials(index) or [f"{left}: {term}" for term in each.terms]
            errors.append(dict(zip(keys, each.standard_errors.tolist(), strict=True)))
        return tuple(errors)

    @cached_property
    def _estimates(self) -> dict[str, Estimate]:
        """Without their correlations. A constant is named by its monomial, or else by its number."""
        errors = (np.hypot.reduce(row, initial=0) for factor in self._sides.factors for row in factor)
        estimates = {}
        for index, values in enumerate(map(constants, self._sides.trees)):
            monomials = self._sides.monomials(index) or ()
            names = [format_polynomial({term: 1}, self._columns.names) for term in monomials]
            terms = tuple(names or (f"c{k + 1}" for k in range(len(values))))
            factor = np.c_[[next(errors) for _ in values]]
            estimates[self._left(index, TEXT)] = Estimate(terms, np.array(values), factor)
        return estimates

    def _fitted_constants(self) -> Estimate:
        factor = linalg.block_diag(np.empty((0, 0)), *self._sides.factors)
        return replace(super()._fitted_constants(), error_factor=factor)

    @cached_property
    def invariants(self) -> tuple[sympy.Poly, ...]:
        """Polynomials in the states that stay zero, such as S + I + R - 1."""
        generators = map(self._invariants.in_user_units, range(len(self._invariants)))
        return tuple(to_poly(generator, self._states.names) for generator in generators)

    def predict(self, X: Any, controls: Any = None) -> np.ndarray:
        """The (points, states) right-hand sides. `X` holds the `variables`, less the `controls` if given.

        The derivatives or earlier values may be left out where no equation has them.
        """
        count, width = len(self._sides), as_frame(X).width
        if self._forced and controls is not None:
            raise ValueError("This model depends on the time; give X all its variables, and no controls.")
        if self._forced or (controls is None and self._controls and width >= len(self._columns.names)):
            return self._sides.values(read_array(X, like=self._columns)[0])
        unused = not self._sides.used[count : count * self._orders].any()
        orders = 1 if unused and width == count else self._orders
        points = read_array(X, like=variable_columns(self._states, orders, None, self.discrete))[0]
        zeros = np.zeros((len(points), count * (self._orders - orders)))
        return self._sides.values(np.hstack([points, zeros, self._read_controls(controls, len(points))]))

    def simulate(self, x0: Any, t: Any, controls: Any = None) -> np.ndarray:
        """Solve from `x0` at `t[0]`. Each row of the result is laid out like `x0`.

        Args:
            x0: The states, followed by their derivatives below `ode_order`, or by their earlier values.
            t: Rising times. A map takes one step from each to the next, and `t` may be the number of rows.
            controls: A function of time, or one row per time, which is held if it steps, or else a spline.

        Raises:
            BlowUpError: If the solution grows without bound.
            ArithmeticError: If it reaches a point where an equation is undefined.
        """
        times = self._read_times(t).values
        row = x0.to_frame().T if hasattr(x0, "to_frame") else x0 if np.ndim(x0) == 2 else [np.ravel(x0)]
        unknowns = variable_columns(self._states, self.ode_order, None, self.discrete)
        if np.size(x0) < len(unknowns.names):
            raise ValueError(f"x0 must hold {', '.join(unknowns.names)}, but its length is {np.size(x0)}.")
        start = read_array(row, like=unknowns)[0]
        if len(start) > 1:
            raise ValueError(f"x0 must be one point, not {len(start)}.")
        return self._solver(times, controls)(start[0], times)

    def plot(
        self, X: Any, t: Any = None, controls: Any = None, ax: Sequence[Axes] | None = None
    ) -> list[Axes]:
        """Draw each trajectory, on one axes per state, and a simulation fitted to its first rows.

        For a map, each state is predicted from the rows before it instead, and `t` may be left out.
        """
        from polyideal._plots.dynamics import plot_simulation

        several = is_several(X, 1 if self.discrete and t is None else t)
        runs = [self._beside_data(*run) for run in by_trajectory(X, t, several, controls=controls)]
        axis = "step" if self.discrete and t is None else runs[0][0].label
        curves = [(run[0].values, *run[1:]) for run in runs]
        return plot_simulation(curves, [*self._states.names, axis], ax)

    def _beside_data(self, X: Any, t: Any, controls: Any) -> tuple[Times, np.ndarray, np.ndarray, str]:
        """One trajectory's times, its states, those of the model, and words for the latter."""
        table = read_table(X, like=self._states)
        for position in table.absent[:1]:
            raise ValueError(f"The column {self._states.names[position]!r} is missing.")
        states = np.asarray(table.points.map(np.asarray, len(self._sides)))
        t = len(states) if self.discrete and t is None else t
        times = even_times(t, len(states)) if is_single(t) and not self.discrete else self._read_times(t)
        if len(times.values) != len(states):
            raise ValueError(f"t has {len(times.values)} times for the {len(states)} rows of X.")
        if (complete := int(np.isfinite(states).all(axis=1).sum())) <= self.ode_order:
            raise ValueError(f"A plot needs at least {self.ode_order + 1} samples, not {complete}.")
        if not self.discrete:
            solver = self._solver(times.values, controls)
            return times, states, *solution_near(solver, states, times.values, self.ode_order)
        rows, inputs = np.arange(self.ode_order - 1, len(states) - 1), self._inputs(times.values, controls)
        past = [states[rows - lag] for lag in range(self.ode_order)]
        ahead = np.full_like(states, np.nan)
        ahead[rows + 1] = self._sides.values(np.c_[*past, [np.ravel(inputs(t)) for t in times.values[rows]]])
        return times, states, ahead, "prediction one step ahead"

    def _read_times(self, t: Any) -> Times:
        if self.discrete and isinstance(t, Integral):
            return Times(np.arange(check_integer("t", t), dtype=float))
        times = read_times(t)
        if times.origin is not None and self.time_unit is None and not self.discrete:
            raise ValueError("The fit had plain numbers as times; give t as numbers in the same unit.")
        return times

    def _read_controls(self, controls: Any, rows: int) -> np.ndarray:
        if self._controls is None:
            if controls is not None:
                raise ValueError("This model was fitted without controls; leave them out.")
            return np.empty((rows, 0))
        if controls is None:
            raise ValueError(f"This model needs its controls: {', '.join(self._controls.names)}.")
        values = read_array(controls, like=self._controls)[0]
        if len(values) != rows:
            raise ValueError(f"controls must have {count_of(rows, 'row')}, not {len(values)}.")
        return values

    def _inputs(self, times: np.ndarray, controls: Any) -> Callable[[float], Any]:
        """The controls as a function of time."""
        if callable(controls):
            self._read_controls([np.ravel(controls(times[0]))], 1)
            return controls
        return interpolate_controls(times, self._read_controls(controls, len(times)), self._held)

    def _solver(self, times: np.ndarray, controls: Any) -> Solver:
        """For any stretch of the `times`."""
        count, inputs = len(self._sides), self._inputs(times, controls)
        known = count * self._orders

        def rule(time: float, x: np.ndarray) -> np.ndarray:
            values = self._sides.values(np.hstack([x[:known], inputs(time), [time] * self._forced]))
            return np.concatenate([values, x[:-count]] if self.discrete else [x[count:], values])

        sizes = np.resize(self._sides.scale[:known], count * self.ode_order)
        if self.discrete:
            return lambda start, t: iterate(rule, start, t, sizes)
        # A longer step could pass over a pulse in the controls.
        step = np.median(np.diff(times)) if self._controls and len(times) > 1 else np.inf
        if self._controls and isinstance(inputs, PPoly) and known == len(sizes):
            # A long record of controls takes millions of steps, which the compiled rates make quick.
            rates = first_order(self._sides.solved, self.ode_order)
            system = System(rates, (), sizes, np.empty(0), len(self._controls.names))
            rule = system.rate_function(np.empty(0), Run(np.zeros(1), inputs, sizes))  # type: ignore[assignment]
        return lambda start, t: integrate(rule, start, t, sizes, step)

    def _heading(self) -> str:
        what = count_of(len(self._sides), "equation")
        if len(self._invariants):
            what += " and " + count_of(len(self._invariants), "invariant")
        return f"Dynamics from {count_of(self._samples, 'sample')}: {what}"

    def _count(self) -> int:
        return len(self._sides) + len(self._invariants)

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        if index >= len(self._sides):
            generator, names = self._invariants.in_user_units(index - len(self._sides)), self._states.names
            text = format_polynomial(generator, names, digits=self._digits, notation=notation, most=most)
            return f"{text} {notation.approximately} 0"
        left = self._left(index, notation)
        if self.discrete:
            notation = with_steps(notation, self._states, self.ode_order, self._controls)
        return f"{left} = {self._sides.text(index, self._names, notation, self._digits, most)}"

    def _left(self, index: int, notation: Notation) -> str:
        return left_side(self._states.names[index], self.ode_order, self.discrete, notation)

    def _remarks(self) -> Sequence[str]:
        noise = format_percent(np.max(self.noise / self._sides.scale[: len(self.noise)]))
        residual, target = format_percent(self.residuals.max()), "it" if self.discrete else "a derivative"
        summary = f"Noise is up to {noise} of a state's spread, and residuals up to {residual} of {target}."
        return [*self._error_remarks(), summary, *self._reports, *self.doubts]

    def _to_document(self) -> dict[str, Any]:
        return {
            "states": files.dump_columns(self._states),
            "controls": self._controls and files.dump_columns(self._controls),
            "ode_order": self.ode_order,
            "discrete": self.discrete,
            "forced": self._forced,
            "held": self._held,
            "time_unit": self.time_unit,
            **self._sides.to_document(),
            "invariants": files.dump_polynomials(self._invariants),
            "noise": self.noise.tolist(),
            "residuals": self.residuals.tolist(),
            **super()._to_document(),
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        if document["version"] == 1:
            document = document | {"discrete": False, "time_unit": None, "remarks": []}
        states, discrete = files.read_columns(document["states"]), document["discrete"]
        controls = None if document["controls"] is None else files.read_columns(document["controls"])
        order = int(files.read_integers(document["ode_order"], MAX_LAGS + 1))
        if not isinstance(discrete, bool) or document["time_unit"] not in (None, "second"):
            raise ValueError("the kind of time is not known")
        count, rates = len(states.names), RightHandSides.from_document(document)
        forced, orders = document.get("forced") is True, {order, order if discrete else 1}
        widths = [len(variable_columns(states, k, controls, discrete, forced).names) for k in orders]
        if not (order and len(rates.scale) in widths and len(rates) == count):
            raise ValueError("the equations do not match the states")
        return cls(
            _states=states,
            _controls=controls,
            _sides=rates,
            _forced=forced,
            _held=tuple(map(int, document.get("held", ()))),
            _invariants=files.read_polynomials(document["invariants"], count),
            ode_order=order,
            discrete=discrete,
            time_unit=document["time_unit"],
            noise=files.read_floats(document["noise"], count),
            residuals=files.read_floats(document["residuals"], count),
            **cls._read_fields(document),
        )
