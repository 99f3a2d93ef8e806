"""The terms of which a conserved quantity may be a sum, with their means and gradients on each block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations, combinations_with_replacement, islice, permutations

import numpy as np

from polyideal._algebra.expressions import Call, Power, Product, Sum, evaluate, gradient, sum_of, variables
from polyideal._algebra.terms import term_count
from polyideal._dynamics.conserved.blocks import Blocks
from polyideal._evidence.prior import Prior
from polyideal._terms.base_columns import base_columns
from polyideal._terms.library import Library

MAX_MONOMIALS = 500
_MAX_FUNCTION_TERMS = 400
_MAX_EXPONENT = 15  # the exponential of a wider state would only mark its largest sample
Factors = tuple[Power, ...]


@dataclass(frozen=True, eq=False)
class Terms:
    """The monomials by degree, and then the terms with a function. There is no constant."""

    blocks: Blocks
    factors: list[Factors]  # each term in the user's units
    log_units: np.ndarray  # a column below is its term divided by the exponential of this
    degrees: np.ndarray  # of the monomial in each term
    families: np.ndarray  # the name of each term's function, "power" for roots and inverses, or "" for none
    prices: np.ndarray
    values: np.ndarray  # (blocks, terms): the means
    bias: np.ndarray  # in the same shape: what the estimated noise adds to them, which is s^2 f'' / 2
    gradients: np.ndarray  # (blocks, states, terms): in the standardized states

    @cached_property
    def has_function(self) -> np.ndarray:
        return self.families != ""

    @property
    def degree(self) -> int:
        return int(self.degrees[~self.has_function].max())


def make_terms(blocks: Blocks, max_degree: int, functions: Sequence[str]) -> Terms:
    """The degree is lowered until there are at most `MAX_MONOMIALS`."""
    states = blocks.samples.shape[1]
    degree = next(
        d for d in range(min(max_degree, MAX_MONOMIALS), 0, -1) if term_count(states, d) <= MAX_MONOMIALS
    )
    library = Library.up_to(degree, blocks.scaling)
    values, bias, gradients = _monomial_columns(blocks, library)
    factors: list[Factors] = [
        tuple((j, power) for j, power in enumerate(term) if power) for term in library.terms[1:]
    ]
    log_units, degrees = np.array(library.terms[1:]) @ np.log(blocks.scaling.scale), library.degrees[1:]
    extra = [
        (own, low, *columns)
        for own, low in _function_terms(blocks, functions, degree)
        if (columns := _function_columns(blocks, own))
    ]
    if extra:
        own, lows, means, biases, slopes, units = zip(*extra, strict=True)
        factors, degrees, log_units = [*factors, *own], np.r_[degrees, lows], np.r_[log_units, np.log(units)]
        values, bias = np.column_stack([values, *means]), np.column_stack([bias, *biases])
        gradients = np.dstack([gradients, *slopes])
    families, prior = np.array(list(map(_family, factors))), Prior(len(values), states)
    prices = np.array([prior.of_term(Product(1.0, own)) for own in factors])
    return Terms(blocks, factors, log_units, degrees, families, prices, values, bias, gradients)


def _monomial_columns(blocks: Blocks, library: Library) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    plain, middle = library.plain[:, 1:], library.values(blocks.centres)
    derivatives = library.gradient(np.eye(len(library)))
    slopes = middle @ derivatives
    bias = np.einsum("sbt,bs->bt", slopes @ derivatives, blocks.noise**2 / 2)
    return blocks.means(library.values(blocks.samples)) @ plain, bias @ plain, (slopes @ plain).swapaxes(0, 1)


def _function_columns(blocks: Blocks, factors: Factors) -> tuple[np.ndarray | float, ...]:
    """A term's means, bias and gradients in a unit of its own, and that unit; or nothing, if undefined."""
    term, centres = sum_of(Product(1, factors)), blocks.centres
    with np.errstate(all="ignore"):
        means = blocks.means(evaluate(term, blocks.samples)[:, None])[:, 0]
        middle, bias = evaluate(term, centres), np.zeros(len(centres))
        for state in variables(term):
            shift = blocks.noise * blocks.scaling.scale * np.eye(centres.shape[1])[state]
            bias += (evaluate(term, centres + shift) + evaluate(term, centres - shift)) / 2 - middle
        slopes = gradient(term, centres) * blocks.scaling.scale
        unit = float(np.abs(slopes).max())
    if not (np.isfinite(means).all() and np.finfo(float).tiny < unit < np.inf):
        return ()
    return means / unit, np.where(np.isfinite(bias), bias, 0) / unit, slopes / unit, unit


def _function_terms(blocks: Blocks, functions: Sequence[str], degree: int) -> Iterator[tuple[Factors, int]]:
    """Functions alone, and then times monomials of degree 1 and 2, each with that degree."""
    if not functions:
        return iter(())
    X = blocks.samples
    plain = [column.terms[0].powers for column in base_columns(blocks.centres, functions)]
    waves = [own for own in plain if isinstance(base := own[0][0], Call) and base.function in ("sin", "cos")]
    waves += [((own[0][0], 2),) for own in waves if _is_sine_of_a_state(own)]
    signed = np.flatnonzero((X.min(axis=0) > 0) | (X.max(axis=0) < 0)).tolist()
    inverses: list[Factors] = [((state, power),) for power in (-1, -2) for state in signed]
    if "sqrt" in functions:
        inverses += [((_squared_length(group), Fraction(-1, 2)),) for group in _groups(X.shape[1])]
        plain += [((_squared_length(group), Fraction(1, 2)),) for group in _groups(X.shape[1])]
    if "exp" in functions:
        bounded = np.flatnonzero(np.abs(X).max(axis=0) < _MAX_EXPONENT).tolist()
        plain += [
            ((Call("exp", sum_of(Product(rate, ((state, 1),)))), 1),)
            for rate in (-1, 2, -2)
            for state in bounded
        ]
        plain += [((Call("exp", _difference(*pair)), 1),) for pair in permutations(bounded, 2)]

    def terms() -> Iterator[tuple[Factors, int]]:
        yield from ((own, 0) for own in dict.fromkeys([*plain, *inverses, *waves]))
        for low in range(1, min(degree, 2) + 1):
            for own in (*inverses, *waves):
                for word in combinations_with_replacement(range(X.shape[1]), low):
                    # A wave goes with velocities, not with its own angle. A state would cancel its inverse.
                    inside = variables(sum_of(Product(1, own))) if own in waves else (own[0][0],)
                    if not set(word) & set(inside):
                        yield (*((state, word.count(state)) for state in dict.fromkeys(word)), *own), low

    return islice(terms(), _MAX_FUNCTION_TERMS)


def _family(factors: Factors) -> str:
    base, exponent = factors[-1]
    if isinstance(base, Call) and base.function:
        return base.function.replace("sin", "cos")
    return "" if isinstance(exponent, int) and exponent > 0 else "power"


def _is_sine_of_a_state(factors: Factors) -> bool:
    base = factors[0][0]
    return isinstance(base, Call) and base.function == "sin" and len(base.argument.terms) == 1


def _groups(states: int) -> Iterator[tuple[int, ...]]:
    """The states that may be the coordinates of a point in the plane or in space."""
    yield from combinations(range(states), 2)
    yield from combinations(range(states if states >= 6 else 0), 3)


def _squared_length(group: Sequence[int]) -> Call:
    return Call("", Sum(tuple(Product(1, ((state, 2),)) for state in group)))


def _difference(first: int, second: int) -> Sum:
    return sum_of(Product(1, ((first, 1),)), Product(-1, ((second, 1),)))
