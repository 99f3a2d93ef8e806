"""A system of polynomial differential equations that was fitted to data."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from polyideal._algebra.notation import Notation
from polyideal._algebra.printing import count_of, format_number, format_polynomial
from polyideal._algebra.symbolic import to_poly
from polyideal._algebra.terms import Term
from polyideal._data.columns import Columns
from polyideal._data.inputs import as_table, read_array
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.simulation import BlowUpError, fit_start, integrate, read_times
from polyideal._terms.polynomials import Polynomials

if TYPE_CHECKING:
    import sympy
    from matplotlib.axes import Axes


def variable_columns(states: Columns, orders: int, controls: Columns | None) -> Columns:
    """The states, their derivatives below `orders`, and the controls."""

    def listed(own: Sequence[str], others: Sequence[str]) -> list[str]:
        return [name + "'" * order for order in range(orders) for name in own] + list(others)

    names = listed(states.names, controls.names if controls else ())
    labels = listed(states.labels or states.names, (controls.labels or controls.names) if controls else ())
    return Columns.of(len(names), names, labels)


@dataclass(frozen=True, eq=False, repr=False)
class Dynamics(Result):
    """The equations that `identify_dynamics` found.

    `variables` holds the states, then their derivatives below `ode_order` (named x', x'', ...) if the fit had
    times, then the controls.

    Attributes:
        ode_order: Of the derivatives that the equations give.
        noise: The deviation of each state's noise, as given or as estimated.
        residuals: For each equation, the size of its residual as a share of the derivative's.
        notes: The reasons to doubt the fit, as sentences. There are none if it is good.
    """

    _kind = "dynamics"
    _states: Columns
    _controls: Columns | None
    _rates: Polynomials
    _errors: Polynomials  # its coefficients are the standard errors of those of `_rates`
    _invariants: Polynomials  # in the states
    _digits: int
    _samples: int
    ode_order: int
    noise: np.ndarray
    residuals: np.ndarray
    notes: tuple[str, ...]

    @cached_property
    def _orders(self) -> int:
        """How many derivatives of each state, from the zeroth on, are variables."""
        controls = len(self._controls.names) if self._controls else 0
        return (self._rates.exponents.shape[1] - controls) // len(self._rates)

    @cached_property
    def _columns(self) -> Columns:  # type: ignore[override]
        return variable_columns(self._states, self._orders, self._controls)

    @cached_property
    def equations(self) -> tuple[sympy.Poly, ...]:
        """One right-hand side per state, in `variables` and in the user's units."""
        return tuple(
            to_poly(self._rates.in_user_units(i), self._columns.names) for i in range(len(self._rates))
        )

    @property
    def standard_errors(self) -> tuple[dict[Term, float], ...]:
        """For each equation, its coefficients' errors by exponent tuple, if its terms are right."""
        errors = map(self._errors.in_user_units, range(len(self._errors)))
        return tuple({term: float(error) for term, error in each.items()} for each in errors)

    @cached_property
    def invariants(self) -> tuple[sympy.Poly, ...]:
        """Polynomials in the states that stay zero, such as S + I + R - 1."""
        generators = map(self._invariants.in_user_units, range(len(self._invariants)))
        return tuple(to_poly(generator, self._states.names) for generator in generators)

    def predict(self, X: Any, controls: Any = None) -> np.ndarray:
        """The (points, states) right-hand sides. `X` holds the `variables`, less the `controls` if given.

        The derivatives may be left out where no equation has them.
        """
        count, width = len(self._rates), as_table(X)[0].shape[1]
        if controls is None and self._controls and width >= len(self._columns.names):
            return self._rates.values(read_array(X, like=self._columns)[0])
        unused = not self._rates.exponents[:, count : count * self._orders].any()
        orders = 1 if unused and width == count else self._orders
        points = read_array(X, like=variable_columns(self._states, orders, None))[0]
        zeros = np.zeros((len(points), count * (self._orders - orders)))
        return self._rates.values(np.hstack([points, zeros, self._read_controls(controls, len(points))]))

    def simulate(self, x0: Any, t: Any, controls: Any = None) -> np.ndarray:
        """Solve from `x0` at `t[0]`. Each row of the result is laid out like `x0`.

        Args:
            x0: The states, followed by their derivatives below `ode_order`.
            t: Rising times.
            controls: A function of time, or one row per time, between which they change linearly.

        Raises:
            BlowUpError: If the solution grows without bound.
        """
        times = read_times(t)
        row = x0.to_frame().T if hasattr(x0, "to_frame") else x0 if np.ndim(x0) == 2 else [np.ravel(x0)]
        unknowns = variable_columns(self._states, self.ode_order, None)
        if np.size(x0) < len(unknowns.names):
            raise ValueError(
                f"x0 must hold {', '.join(unknowns.names)}, but has {count_of(np.size(x0), 'value')}."
            )
        start = read_array(row, like=unknowns)[0]
        if len(start) > 1:
            raise ValueError(f"x0 must be one point, not {len(start)}.")
        return self._solver(times, controls)(start[0], times)

    def plot(self, X: Any, t: Any, controls: Any = None, ax: Sequence[Axes] | None = None) -> list[Axes]:
        """Draw one trajectory, on one axes per state, and a simulation fitted to its first rows."""
        from polyideal._plots.dynamics import plot_simulation

        states, times = read_array(X, like=self._states)[0], read_times(t)
        if len(times) != len(states):
            raise ValueError(f"t has {len(times)} times for the {len(states)} rows of X.")
        if len(times) <= self.ode_order:
            raise ValueError(f"A plot needs at least {self.ode_order + 1} samples, not {len(times)}.")
        solve = self._solver(times, controls)
        start = fit_start(solve, states, times, self.ode_order)
        try:
            solution, blow_up = solve(start, times), None
        except BlowUpError as error:
            solution, blow_up = (
                solve(start, times[: max(1, np.searchsorted(times, error.time) - 1)]),
                error.time,
            )
        return plot_simulation(
            times, states, solution[:, : len(self._rates)], self._states.names, blow_up, ax
        )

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

    def _solver(self, times: np.ndarray, controls: Any) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
        """A function from a start, and some first part of `times`, to the solution."""
        count, exponents = len(self._rates), self._rates.exponents
        coefficients, scaling = self._rates.coefficients.toarray(), self._rates.scaling
        known = count * self._orders
        if callable(controls):
            self._read_controls([np.ravel(controls(times[0]))], 1)
            inputs = controls
        else:
            table = self._read_controls(controls, len(times)).T.copy()

            def inputs(time: float) -> list[float]:
                return [np.interp(time, times, column) for column in table]

        def rates(time: float, x: np.ndarray) -> np.ndarray:
            z = scaling.apply(np.append(x[:known], inputs(time)))
            return np.concatenate([x[count:], coefficients @ np.prod(z**exponents, axis=1)])

        sizes = np.resize(scaling.scale[:known], count * self.ode_order)
        # A longer step could pass over a pulse in the controls.
        step = np.median(np.diff(times)) if self._controls and len(times) > 1 else np.inf
        return lambda start, t: integrate(rates, start, t, sizes, step)

    def _heading(self) -> str:
        what = count_of(len(self._rates), "equation")
        if len(self._invariants):
            what += " and " + count_of(len(self._invariants), "invariant")
        return f"Dynamics from {count_of(self._samples, 'sample')}: {what}"

    def _count(self) -> int:
        return len(self._rates) + len(self._invariants)

    def _equation(self, index: int, notation: Notation, *, most: int | None) -> str:
        style: dict[str, Any] = {"digits": self._digits, "notation": notation, "most": most}
        if index >= len(self._rates):
            generator = self._invariants.in_user_units(index - len(self._rates))
            return format_polynomial(generator, self._states.names, **style) + (
                f" {notation.approximately} 0"
            )
        name = self._states.names[index]
        left = notation.name(name) + notation.prime * self.ode_order
        return f"{left} = {format_polynomial(self._rates.in_user_units(index), self._columns.names, **style)}"

    def _remarks(self) -> Sequence[str]:
        shares = self.noise / self._rates.scaling.scale[: len(self.noise)]
        noise, residual = (
            format_number(round(100 * float(each.max()), 2), 2) for each in (shares, self.residuals)
        )
        return [
            f"Noise is up to {noise}% of a state's spread, and residuals up to {residual}% of a derivative.",
            *self.notes,
        ]

    def _to_document(self) -> dict[str, Any]:
        return {
            "states": files.dump_columns(self._states),
            "controls": self._controls and files.dump_columns(self._controls),
            "ode_order": self.ode_order,
            "rates": files.dump_polynomials(self._rates),
            "errors": files.dump_polynomials(self._errors),
            "invariants": files.dump_polynomials(self._invariants),
            "digits": self._digits,
            "samples": self._samples,
            "noise": self.noise.tolist(),
            "residuals": self.residuals.tolist(),
            "notes": self.notes,
        }

    @classmethod
    def _from_document(cls, document: dict[str, Any]) -> Self:
        states = files.read_columns(document["states"])
        controls = None if document["controls"] is None else files.read_columns(document["controls"])
        limits = {"ode_order": 10, "digits": 18, "samples": 2**53}
        order, digits, samples = (
            int(files.read_integers(document[key], below)) for key, below in limits.items()
        )
        count, width, notes = len(states.names), len(document["rates"]["scale"]), document["notes"]
        rates, errors = (files.read_polynomials(document[key], width) for key in ("rates", "errors"))
        widths = [len(variable_columns(states, orders, controls).names) for orders in (1, order)]
        if not (order and digits and width in widths and len(rates) == len(errors) == count):
            raise ValueError("the equations do not match the states")
        if not isinstance(notes, list) or not all(isinstance(note, str) for note in notes):
            raise ValueError("the notes are not a list of texts")
        invariants = files.read_polynomials(document["invariants"], count)
        noise, residuals = (files.read_floats(document[key], count) for key in ("noise", "residuals"))
        return cls(
            states,
            controls,
            rates,
            errors,
            invariants,
            digits,
            samples,
            order,
            noise,
            residuals,
            tuple(notes),
        )
