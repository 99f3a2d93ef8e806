"""Families of base columns with fitted constants, such as `1 + c*u` or `sin(w*u + p)`, for an argument u.

A family is laid out on a grid of its constants that suits the range of u. The search scores a whole grid
with one matrix product, and fits the constants of the few members that score well.
"""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from polyideal._algebra.expressions import Call, Number, Power, Product, Sum, evaluate, sum_of

Powers = tuple[Power, ...]
_HALF = Fraction(1, 2)
_CYCLES_OF_COLUMN = 60  # the fastest wave that is sought over the range of one column
_CYCLES = 8  # and over the range of a product or a difference, of which there are many more
_FINENESS, _FEW_ROWS = 4, 120  # of the fine grids: members for each one of the usual grids, and rows
_FREQUENCIES_PER_CYCLE = 4  # a wave between two of them keeps 95% of its match
# Shares of the way to where a function is singular, from a tenth to 97%, in equal steps of their odds.
_SHARES = special.expit(np.linspace(-2, 3.4, 7))
# How often an exponential changes by the factor e over the range of u: from nearly a line to nearly a step.
_STEEPNESS = np.geomspace(0.7, 100, 6)
_CENTRES = 5  # of peaks, steps and kinks, with equally many rows around each
_HUGE = 1e100  # a member that passes this, or its reciprocal, could overflow in a sum of squares


def raised(powers: Powers, exponent: Number) -> Powers:
    return tuple((base, power * exponent) for base, power in powers)


def few_rows(count: int) -> slice:
    """Evenly spaced rows, enough to compare curves that have no noise."""
    return slice(None, None, -(-count // _FEW_ROWS))


def _subdivided(grid: np.ndarray, parts: int) -> np.ndarray:
    """With each step between two values of one sign divided into equal ratios.

    >>> _subdivided(np.array([-1.0, 1.0, 4.0]), 2)
    array([-1.,  1.,  2.,  4.])
    """
    if parts == 1:
        return grid
    steps = (a * (b / a) ** (np.arange(parts) / parts) if a * b > 0 else [a] for a, b in pairwise(grid))
    return np.concatenate([*steps, grid[-1:]])


def _call(function: str, *terms: Product) -> Call:
    return Call(function, Sum(terms))


def _exponential(u: Powers, rate: Any, size: Any = 1.0) -> Product:
    return Product(size, ((_call("exp", Product(rate, u)), 1),))


def _centred_square(u: Powers, centre: Any, size: Any) -> Product:
    return Product(size, ((_call("", Product(1, u), Product(-centre)), 2),))


class Family(NamedTuple):
    build: Callable[..., Call]  # from the argument and one value of each constant
    grid: Any  # a value, or a tuple of values, for each member
    needs: str = ""  # the function that must be allowed
    exponents: tuple[Number, ...] = (1,)  # that it may have as a factor of a term in use
    added: int | None = None  # the exponent with which it may be a new term
    linear: bool = False  # whether its members are 1 + c*u


def _families(u: np.ndarray) -> Iterator[Family]:
    """The families for an argument with the values `u`."""
    sizes = np.sort(np.abs(u[u != 0]))
    # A curve may bend anywhere among the usual sizes of u, or a little beyond them.
    tail, top, span = len(sizes) // 20, sizes[-1], np.ptp(u)
    rates = 1 / np.geomspace(sizes[tail] / 3, sizes[-1 - tail] * 4, 10)
    centres = np.sort(u)[((np.arange(_CENTRES) + 0.5) / _CENTRES * len(u)).astype(int)]
    gentle, steep = np.split(_STEEPNESS, 2)
    roots = (-2, -1, -_HALF, _HALF, 1, 2)

    def binomial(power: int) -> Callable[..., Call]:
        return lambda u, c: _call("", Product(1), Product(c, raised(u, power)))

    def function_of(name: str, power: int = 1) -> Callable[..., Call]:
        return lambda u, c: _call(name, Product(c, raised(u, power)))

    yield Family(binomial(1), rates, "", roots, -1, linear=True)
    yield Family(binomial(2), rates**2, "", roots, -1)
    yield Family(binomial(4), rates[1:-2] ** 4, "", (-1,), -1)
    yield Family(
        binomial(1), np.r_[-_SHARES, _SHARES if u.min() < 0 else []] / top, "", roots, -1, linear=True
    )
    yield Family(binomial(2), -_SHARES / top**2, "", roots)
    decays = np.r_[-_STEEPNESS[::-1], gentle]
    yield Family(function_of("exp"), decays / span, "exp", (1,), 1)
    yield Family(function_of("exp", 2), decays[:-2] / top**2, "exp", (1,), 1)
    yield Family(lambda u, c: _call("", Product(1), _exponential(u, -c, -1.0)), rates, "exp", (-1, 1, 2))
    yield Family(
        lambda u, c: _call("", Product(1), _exponential(raised(u, 2), -c, -1.0)), rates[1:-2] ** 2, "exp"
    )
    yield Family(lambda u, c: _call("", Product(-1), _exponential(u, c)), rates, "exp", (-1, 1))
    yield Family(
        lambda u, c: _call("", _exponential(u, c, 1), _exponential(u, -c)), rates[2:-1], "exp", (-1, 1)
    )
    yield Family(
        lambda u, centre, c: _call("", Product(1), _exponential(u, c, np.exp(-c * centre))),
        list(product(centres, np.r_[-steep[1::-1], steep[:2]] / span)),
        "exp",
        (-1, 1),
        -1,
    )
    yield Family(function_of("tanh"), rates, "tanh", (1,), 1)
    yield Family(lambda u, c: _call("log", Product(1), Product(c, u)), rates[::2], "log", (1,), 1)
    yield Family(lambda u, c: _call("log", Product(1), Product(-c, u)), _SHARES[2:] / top, "log", (1,), 1)
    yield Family(function_of("log"), np.append(1 / (1 - _SHARES[::2]) / sizes[0], 1), "log", (-1, 1))
    for name, quarter_turns in (("sin", 2), ("cos", 1)):
        angles = _SHARES[2:] * quarter_turns * np.pi / 2
        yield Family(function_of(name), angles / top, name, (-2, -1, 1, 2))
    peaks = list(product(centres, (np.r_[gentle[-1], steep[0]] / span) ** 2))
    yield Family(
        lambda u, centre, c: _call("", Product(1), _centred_square(u, centre, c)), peaks, "", (-1,), -1
    )
    yield Family(lambda u, centre, c: _call("exp", _centred_square(u, centre, -c / 2)), peaks, "exp", (1,), 1)
    yield Family(lambda u, centre: _call("abs", Product(1, u), Product(-centre)), centres, "abs", (), 1)


class FamilyGrid(NamedTuple):
    """The members of all families for one argument, a row for each."""

    members: list[tuple[int, tuple[float, ...]]]  # the family's position and the constants
    values: np.ndarray
    squares: np.ndarray

    @property
    def families(self) -> list[int]:
        return [place for place, _ in self.members]


class Argument:
    """A product of powers u on some rows, with the grids of the families of u."""

    def __init__(self, powers: Powers, X: np.ndarray, functions: Sequence[str]) -> None:
        self.powers, self.functions = powers, functions
        self.values = evaluate(sum_of(Product(1, powers)), X)
        self.usable = bool(np.isfinite(self.values).all() and np.ptp(self.values) > 0)

    @cached_property
    def families(self) -> list[Family]:
        return [
            family for family in _families(self.values) if not family.needs or family.needs in self.functions
        ]

    def member(self, family: int, constants: Sequence[float]) -> Call:
        return self.families[family].build(self.powers, *constants)

    def term(self, family: int, constants: Sequence[float]) -> Power:
        """The member with the exponent that it has as a new term."""
        return self.member(family, constants), self.families[family].added or 1

    @cached_property
    def grids(self) -> tuple[FamilyGrid, FamilyGrid]:
        """The logarithms of the members that keep one sign, and the members as new terms."""
        return self.grids_on(self.values, 1)

    @cached_property
    def fine_grids(self) -> tuple[FamilyGrid, FamilyGrid]:
        """As `grids`, with more members, on the rows `few_rows` alone."""
        return self.grids_on(self.values[few_rows(len(self.values))], _FINENESS)

    def grids_on(self, u: np.ndarray, fineness: int) -> tuple[FamilyGrid, FamilyGrid]:
        """As `grids`, for the values `u`, with `fineness` members for each of the usual ones."""
        members, blocks = [], []
        for place, family in enumerate(self.families):
            grid = np.reshape(family.grid, (len(family.grid), -1))
            if grid.shape[1] == 1:  # a constant of exactly 1 or -1 is common, and replaces a near one
                grid = np.where(np.abs(np.log(np.abs(grid) + 1 / _HUGE)) < 0.25, np.sign(grid), grid)
                grid = _subdivided(grid[:, 0], fineness)[:, None]
            # Constants in the shape of a column broadcast against the rows, so one tree gives the whole grid.
            whole = family.build(((0, 1),), *grid.T[:, :, None])
            blocks.append(evaluate(sum_of(Product(1, ((whole, 1),))), u[:, None]))
            members += [(place, tuple(constants)) for constants in grid.tolist()]
        values = np.concatenate(blocks)
        low, high = values.min(axis=1), values.max(axis=1)
        bounded, one_sign = np.maximum(high, -low) < _HUGE, np.maximum(low, -high) > 1 / _HUGE
        added = np.array([self.families[place].added or 0 for place, _ in members])
        factors = np.flatnonzero(bounded & one_sign)
        terms = np.flatnonzero(bounded & ((added == 1) | (added == -1) & one_sign))
        logarithms, columns = np.log(np.abs(values[factors])), values[terms]
        np.reciprocal(columns, out=columns, where=added[terms, None] < 0)
        return (
            FamilyGrid([members[i] for i in factors], logarithms, logarithms**2),
            FamilyGrid([members[i] for i in terms], columns, columns**2),
        )

    @cached_property
    def waves(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Evenly spaced frequencies w, the rows of cos(w u) and then of sin(w u), and their squares."""
        single = len(self.powers) == 1 and self.powers[0][1] == 1 and not isinstance(self.powers[0][0], Call)
        cycles = min(_CYCLES_OF_COLUMN if single else _CYCLES, len(np.unique(self.values)) / 2.2)
        count = max(int(cycles * _FREQUENCIES_PER_CYCLE), 1)
        step = 2 * np.pi / _FREQUENCIES_PER_CYCLE / np.ptp(self.values)
        turns = np.cumprod(
            np.broadcast_to(np.exp(1j * step * self.values), (count, len(self.values))), axis=0
        )
        values = np.concatenate([turns.real, turns.imag])
        return step * np.arange(1, count + 1), values, values**2
