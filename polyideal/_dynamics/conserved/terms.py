"""The terms of which a conserved quantity may be a sum, with their means and gradients on each block."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import chain, combinations, islice, permutations, product

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, evaluate, sum_of, variables
from polyideal._algebra.terms import term_count
from polyideal._dynamics.conserved.blocks import Blocks
from polyideal._dynamics.starts import monomials
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._evidence.prior import Prior
from polyideal._terms.base_columns import base_columns
from polyideal._terms.families import Powers

MAX_MONOMIALS = 500
_MAX_FUNCTION_TERMS = 400
_MAX_EXPONENT = 15  # the exponential of a wider state would only mark its largest sample
_MAX_DECADES = 290  # of a monomial, since floats end near 1e308


@dataclass(frozen=True, eq=False)
class Terms:
    """The monomials by degree, and then the terms with a function. There is no constant."""

    blocks: Blocks
    factors: list[Powers]  # each term in the user's units
    degrees: np.ndarray  # of the monomials; 0 for a term with a function
    prices: np.ndarray
    units: np.ndarray  # each column below is its term divided by this
    values: np.ndarray  # (blocks, terms): the means
    bias: np.ndarray  # in the same shape: what the estimated noise adds to them, which is s^2 f'' / 2
    gradients: np.ndarray  # (blocks, states, terms): in the standardized states


def make_terms(blocks: Blocks, max_degree: int, functions: Sequence[str]) -> Terms:
    """The degree is lowered until there are at most `MAX_MONOMIALS`."""
    count, states = blocks.centres.shape
    degree = sum(term_count(states, d) <= MAX_MONOMIALS for d in range(1, min(max_degree, MAX_MONOMIALS) + 1))
    if degree * np.abs(np.log10(blocks.scale)).max() > _MAX_DECADES:
        raise ValueError("The monomials pass the range of floats; rescale the states, or lower max_degree.")
    listed = {each: sum(dict(each).values()) for each in monomials(range(states), degree)[1:]}
    listed |= dict.fromkeys(islice(_with_functions(blocks, functions, degree), _MAX_FUNCTION_TERMS), 0)
    # The derivatives are central differences, over a distance that is too small to be any evidence.
    shifts = np.diag(SOLVER_ERROR * blocks.scale)[:, None]
    points = np.vstack(
        [*(blocks.centres + shifts), *(blocks.centres - shifts), blocks.centres, blocks.samples]
    )
    factor, found = cache(lambda power: evaluate(sum_of(Product(1, (power,))), points)), {}
    for term in listed:
        with np.errstate(all="ignore"):
            near, samples = np.split(math.prod(map(factor, term)), [-len(blocks.samples)])
            above, below = near[:-count].reshape(2, states, count)
            slopes, bends = (above - below).T / 2, (above + below - 2 * near[-count:]).T
            unit = np.abs(slopes).max() / SOLVER_ERROR
        if np.isfinite(samples).all() and 0 < unit < np.inf:
            bias = np.sum(bends / unit * (blocks.noise / SOLVER_ERROR) ** 2, axis=1) / 2
            found[term] = unit, blocks.means(samples / unit), bias, slopes / unit / SOLVER_ERROR
    prior, degrees = Prior(count, states), np.array([listed[term] for term in found])
    prices = np.array([prior.of_term(Product(1.0, term)) for term in found])
    columns = (np.stack(each, axis=-1) for each in zip(*found.values(), strict=True))
    return Terms(blocks, list(found), degrees, prices, *columns)


def _with_functions(blocks: Blocks, functions: Sequence[str], degree: int) -> Iterator[Powers]:
    """Functions alone, and then inverses and waves times the monomials of degree 1 and 2."""
    X, states = blocks.samples, blocks.samples.shape[1]
    plain = [column.terms[0].powers for column in base_columns(blocks.centres, functions)]
    calls = [base for ((base, _),) in plain if isinstance(base, Call)]
    waves: list[Powers] = [((call, 1),) for call in calls if call.function in ("sin", "cos")]
    waves += [((call, 2),) for call in calls if call.function == "sin" and len(call.argument.terms) == 1]
    signed = np.flatnonzero((X.min(axis=0) > 0) | (X.max(axis=0) < 0)).tolist() if functions else []
    inverses: list[Powers] = [((state, power),) for power in (-1, -2) for state in signed]
    # Two states may be a point in the plane. A point in space takes three, and three more for its velocity.
    for size in (2, 3) if "sqrt" in functions else ():
        for point in combinations(range(states if size == 2 or states >= 2 * size else 0), size):
            square = Call("", Sum(tuple(Product(1, ((state, 2),)) for state in point)))
            plain.append(((square, Fraction(1, 2)),))
            inverses.append(((square, Fraction(-1, 2)),))
    bounded = np.flatnonzero(np.abs(X).max(axis=0) < _MAX_EXPONENT).tolist() if "exp" in functions else []
    exponents = [{state: rate} for rate in (-1, 2, -2) for state in bounded]
    for rates in (*exponents, *({a: 1, b: -1} for a, b in permutations(bounded, 2))):
        plain.append(((Call("exp", sum_of(*(Product(rate, ((k, 1),)) for k, rate in rates.items()))), 1),))
    yield from dict.fromkeys(chain(plain, inverses, waves))
    for monomial, own in product(monomials(range(states), min(degree, 2))[1:], [*inverses, *waves]):
        # A wave goes with velocities, not with its own angle. A state would cancel its inverse.
        inside = variables(sum_of(Product(1, own))) if own in waves else (own[0][0],)
        if not dict(monomial).keys() & inside:
            yield monomial + own
