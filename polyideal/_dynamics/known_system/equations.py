"""From the arguments `equations` and `initial` to trees, and to the role of each symbol."""

from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.expressions import Sum
from polyideal._algebra.sympy_equations import to_tree

MAX_CONSTANTS = 40


class Equations(NamedTuple):
    """The variables of the trees are the states, the controls, the time, and then the constants."""

    states: list[str]
    controls: list[str]
    time: str
    parameters: list[str]
    free: list[str]  # the states whose starting values are fitted; these follow the parameters as constants
    signs: list[int]  # of each constant: 1 or -1 if its symbol was declared with a sign, and else 0
    rates: tuple[Sum, ...]
    starts: tuple[Sum, ...]
    offsets: np.ndarray  # the (groups, states) starting values that were given as numbers, and else 0

    @property
    def constants(self) -> tuple[str, ...]:
        return (*self.parameters, *(f"{state}_0" for state in self.free))


def read_equations(
    equations: Any, initial: Any, columns: Collection[str], time: str | None, labels: Sequence[Any]
) -> Equations:
    """A symbol is a state, the time, one of the `columns` and so a control, or else a parameter."""
    import sympy

    if not (isinstance(equations, Mapping) and equations):
        raise TypeError("equations must be a dict from each state to its rate, such as {x: -k * x}.")
    if not isinstance(initial, Mapping | None):
        raise TypeError(f"initial must be a dict from states to their starting values, not {initial!r}.")
    rates = {str(state): _expression(rate, f"The rate of {state}") for state, rate in equations.items()}
    states, given = list(rates), {str(state): value for state, value in (initial or {}).items()}
    free = [state for state in states if state not in given]
    starts = {state: sympy.Symbol(f"{state}_0") if state in free else sympy.S.Zero for state in states}
    offsets = np.zeros((len(labels), len(states)))
    for state, value in given.items():
        if state not in states:
            raise ValueError(f"initial names {state!r}, but the states are {', '.join(states)}.")
        if getattr(value, "free_symbols", None):
            starts[state] = value
            if {symbol.name for symbol in value.free_symbols} & {*states}:
                raise ValueError(f"The initial value of {state} holds a state; use a parameter instead.")
        else:
            offsets[:, states.index(state)] = [_number(value, state, label) for label in labels]
    written = [*rates.values(), *(starts[state] for state in given)]
    symbols = {symbol.name: symbol for each in written for symbol in each.free_symbols}
    symbols |= {state.name: state for state in equations if isinstance(state, sympy.Symbol)}
    time = str(time) if time in symbols else "the time" if "t" in states else "t"
    controls = [name for name in columns if name in symbols and name not in (*states, time)]
    parameters = sorted(symbols.keys() - {*states, *controls, time})
    if not 0 < (count := len(parameters) + len(free)) <= MAX_CONSTANTS:
        raise ValueError(
            f"There are {count} parameters and starting values to fit; give 1 to {MAX_CONSTANTS}."
        )
    for state in (state for state in free if f"{state}_0" in symbols):
        raise ValueError(
            f"{state}_0 names the fitted start of {state}; rename it, or give initial={{{state}: {state}_0}}."
        )
    declared = (symbols.get(name, sympy.Dummy()) for name in (*parameters, *free))
    signs = [bool(symbol.is_nonnegative) - bool(symbol.is_nonpositive) for symbol in declared]
    order = [*states, *controls, time, *parameters, *(starts[state].name for state in free)]
    trees = (tuple(to_tree(each, order) for each in side.values()) for side in (rates, starts))
    return Equations(states, controls, time, parameters, free, signs, next(trees), next(trees), offsets)


def _expression(value: Any, subject: str) -> Any:
    import sympy

    if isinstance(value, Real) and not isinstance(value, sympy.Expr):
        return sympy.Float(float(value))
    if not isinstance(value, sympy.Expr | sympy.Poly):
        raise TypeError(
            f"{subject} must be a SymPy expression, not {value!r}; build it from sympy.symbols(...). "
            "Text is never parsed."
        )
    return value.as_expr()


def _number(value: Any, state: str, label: Any) -> float:
    if hasattr(value, "keys"):
        if label not in value:
            raise ValueError(f"initial has no value of {state} for the group {label!r}.")
        value = value[label]
    if not (hasattr(value, "__float__") and np.ndim(value) == 0 and np.isfinite(float(value))):
        raise ValueError(f"The initial value of {state} must be a finite number, not {value!r}.")
    return float(value)
