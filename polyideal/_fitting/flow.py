"""The solutions of differential equations, and their slopes in the parameters, by SciPy's LSODA.

A fit solves its equations thousands of times, so the trees become a list of instructions for one compiled
loop. The slopes are differences between copies of the system that are solved together. The copies take the
same steps, so the solver's error cancels, and they also feel a jump in a right-hand side.
"""

import math
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np
from scipy.integrate import ODEintWarning, odeint
from scipy.interpolate import PPoly

from polyideal._algebra.expressions import COMPARISONS, PI, Call, Sum, alone, evaluate, operands
from polyideal._compile import compiled

_Operation = IntEnum(
    "_Operation",
    "add multiply divide pow max min less at_most equal when unless "
    "exp log sin cos tan abs sign tanh sinh cosh asin acos atan atanh erf erfc",
)
_COMPARED = {"<": "less", ">": "less", "<=": "at_most", ">=": "at_most", "==": "equal"}
_FAR = 1e12  # times the size of the largest state; a solution that gets so far has blown up
SMALL = 1e-4  # of a state's size; below this share, the solver's tolerance is absolute


class Run(NamedTuple):
    """The conditions of one solution."""

    times: np.ndarray  # rising; the states start at the first
    controls: PPoly  # cubic pieces
    offsets: np.ndarray  # what is added to each state's starting expression

    @property
    def longest_step(self) -> float:
        """A longer step could pass over a pulse in the controls."""
        is_driven = np.ptp(self.controls.c[-1], axis=0).any()
        return float(np.median(np.diff(self.controls.x))) if is_driven else np.inf


class Accuracy(NamedTuple):
    tolerance: float  # of the solver, relative
    step: float  # of the differences, as a share of a parameter
    calls: int  # of the right-hand sides for each time, beyond which a solution is given up
    is_central: bool = False


FINE = Accuracy(1e-8, 1e-5, 1000)  # far below the errors of any measurement


@dataclass(frozen=True, eq=False)
class System:
    """The variables of the trees are the states, the controls, the time, and then the parameters."""

    rates: tuple[Sum, ...]
    starts: tuple[Sum, ...]  # they use no state
    sizes: np.ndarray  # typical of each state
    floors: np.ndarray  # for each parameter, a size that is as good as 0
    controls: int

    def start(self, values: np.ndarray, run: Run) -> np.ndarray:
        """The (copies, states) starting states for (copies, parameters) values."""
        known = np.r_[np.zeros(len(self.rates)), run.controls(run.times[0]), run.times[0]]
        points = np.hstack([np.tile(known, (len(values), 1)), values])
        return np.transpose([evaluate(tree, points) for tree in self.starts]) + run.offsets

    def _arguments(self, values: np.ndarray, run: Run, calls: float, far: float) -> tuple[np.ndarray, ...]:
        """What `_rates_at` takes after the time and the states."""
        code, numbers, outputs = self._program
        first, registers = len(self.rates) + self.controls + 1, np.repeat(numbers[:, None], len(values), 1)
        registers[first : first + values.shape[1]] = values.T
        return code, outputs, registers, run.controls.x, run.controls.c, np.array([calls, run.times[0], far])

    def rate_function(self, values: np.ndarray, run: Run) -> Callable[[float, np.ndarray], np.ndarray]:
        """From the time and the states to the rates, which are NaN where one of them is undefined."""
        *arguments, status = self._arguments(values[None], run, np.inf, np.inf)

        def rates(time: float, states: np.ndarray) -> np.ndarray:
            status[0] = np.inf
            found = _rates_at(time - run.times[0], states, *arguments, status)
            return found if status[0] else found * np.nan

        return rates

    def solutions(self, values: np.ndarray, run: Run, accuracy: Accuracy = FINE) -> np.ndarray:
        """The (times, states, copies) solutions. All are NaN if one of them fails."""
        width, passed = len(self.rates), run.times - run.times[0]
        calls = accuracy.calls * (len(passed) + 100)
        start = self.start(values, run).ravel()
        found, far = np.full((len(passed), len(start)), np.nan), _FAR * self.sizes.max()
        arguments = self._arguments(values, run, calls, far)
        least = np.tile(accuracy.tolerance * SMALL * self.sizes, len(values))
        steps = {"hmax": np.nan_to_num(run.longest_step, posinf=0), "mxstep": calls}
        # The copies do not act on each other, so the Jacobian is banded.
        solve = partial(odeint, tfirst=True, ml=width - 1, mu=width - 1, **steps)
        with warnings.catch_warnings(action="error", category=ODEintWarning), suppress(ODEintWarning):
            if np.abs(start).max() < far:
                found = solve(_rates_at, start, passed, arguments, rtol=accuracy.tolerance, atol=least)
        found[:] = found if arguments[-1][0] > 0 else np.nan
        return found.reshape(len(passed), len(values), width).transpose(0, 2, 1)

    def with_slopes(self, values: np.ndarray, run: Run, accuracy: Accuracy) -> tuple[np.ndarray, np.ndarray]:
        """The (times, states) solution for one set of values, and along one more axis its slopes in them."""
        steps, count = accuracy.step * np.hypot(values, self.floors), len(values)
        moves = np.vstack([np.zeros(count), np.diag(steps), *[-np.diag(steps)] * accuracy.is_central])
        found = self.solutions(values + moves, run, accuracy)
        behind = found[..., count + 1 :] if accuracy.is_central else found[..., :1]
        return found[..., 0], (found[..., 1 : count + 1] - behind) / (steps * (1 + accuracy.is_central))

    @cached_property
    def _program(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The instructions, the first contents of the registers, and the register of each rate."""
        numbers = [0.0] * (len(self.rates) + self.controls + 1 + len(self.floors))
        code: dict[tuple[int, int, int], int] = {}

        def number(value: float) -> int:
            numbers.append(float(value))
            return len(numbers) - 1

        def emit(name: str, a: int, b: int = 0) -> int:
            key = _Operation[name].value, a, b
            return code[key] if key in code else code.setdefault(key, number(0))

        def base(of: int | Call) -> int:
            if not isinstance(of, Call):
                return of
            if of == PI:
                return number(math.pi)
            parts = list(map(node, operands(of)))
            if of.function in COMPARISONS:
                holds = emit(_COMPARED[of.function], *parts[1::-1] if ">" in of.function else parts[:2])
                return emit("add", emit("when", holds, parts[2]), emit("unless", holds, parts[3]))
            return emit(of.function, *parts) if of.function else parts[0]

        def node(tree: Sum) -> int:
            terms = []
            for coefficient, powers in tree.terms:
                product = number(float(coefficient))
                for of, exponent in powers:
                    if exponent in (1, 2, 3, -1, -2):
                        for _ in range(abs(int(exponent))):
                            product = emit("multiply" if exponent > 0 else "divide", product, base(of))
                    else:
                        product = emit("multiply", product, emit("pow", base(of), number(float(exponent))))
                terms.append(product)
            return reduce(lambda a, b: emit("add", a, b), terms or [number(0)])

        outputs = np.array([node(tree) for tree in self.rates])
        instructions = np.array([(*key, target) for key, target in code.items()], dtype=int).reshape(-1, 4)
        return instructions, np.array(numbers), outputs


def first_order(highest: Sequence[Sum], order: int) -> tuple[Sum, ...]:
    """The rates of the states and of their lower derivatives, from the derivatives of this `order`."""
    return (*map(alone, range(len(highest), len(highest) * order)), *highest)


@compiled
def _apply(operation: int, a: float, b: float) -> float:
    match operation:
        case _Operation.divide:
            return a / b
        case _Operation.pow:  # the solver may take an emptied state a little below 0, where it has no root
            return (a if b == math.floor(b) else max(a, 0.0)) ** b
        case _Operation.max | _Operation.min:
            return max(a, b) if operation == _Operation.max else min(a, b)
        case _Operation.less | _Operation.at_most | _Operation.equal:
            return 1.0 * (a < b and operation != _Operation.equal or a == b and operation != _Operation.less)
        case _Operation.when | _Operation.unless:
            return b if (a != 0) == (operation == _Operation.when) else 0.0
        case _Operation.exp:
            return math.exp(a)
        case _Operation.log:
            return math.log(a)
        case _Operation.sin:
            return math.sin(a)
        case _Operation.cos:
            return math.cos(a)
        case _Operation.tan:
            return math.tan(a)
        case _Operation.abs:
            return abs(a)
        case _Operation.sign:
            return np.sign(a)
        case _Operation.tanh:
            return math.tanh(a)
        case _Operation.sinh:
            return math.sinh(a)
        case _Operation.cosh:
            return math.cosh(a)
        case _Operation.asin:
            return math.asin(a)
        case _Operation.acos:
            return math.acos(a)
        case _Operation.atan:
            return math.atan(a)
        case _Operation.atanh:
            return math.atanh(a)
        case _Operation.erf:
            return math.erf(a)
    return math.erfc(a)


@compiled
def _rates_at(
    passed: float,
    states: np.ndarray,
    code: np.ndarray,
    outputs: np.ndarray,
    registers: np.ndarray,
    breaks: np.ndarray,
    pieces: np.ndarray,
    status: np.ndarray,
) -> np.ndarray:
    """The rates of all copies. `status` holds the calls that are left, the first time, and a limit on states.

    A state beyond it, or an undefined rate, uses up the calls. All later rates are 0, which ends the solver.
    """
    width, copies, time, rates = len(outputs), registers.shape[1], status[1] + passed, np.zeros(len(states))
    status[0] -= 1
    if status[0] <= 0:
        return rates
    piece = min(max(np.searchsorted(breaks, time, side="right") - 1, 0), len(breaks) - 2)
    for control in range(pieces.shape[2]):
        value = 0.0
        for coefficient in pieces[:, piece, control]:
            value = value * (time - breaks[piece]) + coefficient
        registers[width + control] = value
    registers[width + pieces.shape[2]] = time
    for copy in range(copies):
        for state in range(width):
            registers[state, copy] = states[copy * width + state]
    for line in range(len(code)):
        operation, a, b, target = code[line]
        for copy in range(copies):
            x, y = registers[a, copy], registers[b, copy]
            value = x * y if operation == _Operation.multiply else x + y
            registers[target, copy] = value if operation <= _Operation.multiply else _apply(operation, x, y)
    for copy in range(copies):
        for state in range(width):
            rates[copy * width + state] = registers[outputs[state], copy]
            if not abs(rates[copy * width + state]) < 1e100 or abs(states[copy * width + state]) > status[2]:
                status[0] = 0
                return np.zeros(len(states))
    return rates
