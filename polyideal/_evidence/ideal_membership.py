"""What some polynomial laws imply: the polynomials that follow from them, and the directions that they fix.

A polynomial follows if it is a combination of their multiples. With fitted coefficients that is decided
degree by degree, by the rank of those multiples. With fractions it is proved by a Gröbner basis.
"""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from math import factorial, prod
from typing import Any

import numpy as np

from polyideal._algebra.exact.groebner import follows_from
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, term_count
from polyideal._evidence import conventions as limits
from polyideal._fitting.projection import Equations
from polyideal._terms.library import Library

_MOST_TERMS = 500  # of the degree in which exact laws with floats are compared
_NEWTON_STEPS = 4


def split_by_ideal(library: Library, laws: Sequence[np.ndarray], error: float) -> tuple[np.ndarray, ...]:
    """Bases of the multiples of some laws among the library's polynomials, and of a complement.

    Each law holds the coefficients of all the terms up to its own degree, which are known to about `error`.
    """
    if not laws:
        return np.zeros((len(library), 0)), np.eye(len(library))
    blocks = [np.transpose([law for law in laws if len(law) == size]) for size in sorted({*map(len, laws)})]
    # In Bombieri's norm a product is about as long as its factors. So a combination of the multiples is
    # nearly zero only if it would be exactly zero without the errors.
    weights = _bombieri_weights(library)
    products = weights * np.hstack([library.multiples(np.linalg.qr(block)[0]) for block in blocks])
    products /= np.linalg.norm(products, axis=0)
    squares, vectors = np.linalg.eigh(products @ products.T)
    inside = squares > np.clip(2 * error, *limits.SYZYGY_ERRORS) ** 2
    return vectors[:, inside] / weights, vectors[:, ~inside] / weights


def _bombieri_weights(library: Library) -> np.ndarray:
    homogeneous = [(*term, library.degree - sum(term)) for term in library.terms]
    return np.sqrt([[float(prod(map(factorial, term)))] for term in homogeneous])


def minimal_generators(laws: Sequence[Mapping[Term, Any]], is_law: Callable[[int], bool]) -> list[int]:
    """The places of exact laws that generate all, and of which none follows from the rest.

    The laws come in the order of preference. Those with floats must be in columns of about the size 1.
    `is_law` takes a place, and is asked only about those that do not follow from earlier ones.
    """
    chosen: list[int] = []
    for place, law in enumerate(laws):
        if not _follows(law, [laws[other] for other in chosen]) and is_law(place):
            chosen.append(place)
    for place in chosen[-2::-1]:
        if _follows(laws[place], [laws[other] for other in chosen if other != place]):
            chosen.remove(place)
    return chosen


def _follows(law: Mapping[Term, Any], given: Sequence[Mapping[Term, Any]]) -> bool:
    if all(isinstance(value, Fraction) for each in (law, *given) for value in each.values()):
        return follows_from(dict(law), [dict(each) for each in given])
    # The leading terms of multiples may cancel, so the degree goes a little past the law's own.
    variables, own = len(next(iter(law))), max(map(sum, law))
    degrees = [degree for degree in range(own, own + 3) if term_count(variables, degree) <= _MOST_TERMS]
    if not degrees:
        return False
    library = Library.up_to(degrees[-1], Scaling.identity(variables))
    vectors = [library.coefficients(each) for each in given if max(map(sum, each)) <= library.degree]
    multiples, target = split_by_ideal(library, vectors, 0.0)[0], library.coefficients(law)
    target = np.pad(target / np.linalg.norm(target), (0, len(library) - len(target)))
    rest = target - multiples @ np.linalg.lstsq(multiples, target)[0]
    return bool(np.linalg.norm(rest) < limits.SYZYGY_ERRORS[0])


def normal_spaces(equations: Equations, points: np.ndarray, distance: float) -> np.ndarray:
    """The projections across the zero set, near each of some points that lie about `distance` off it.

    The points are in units of their spreads. The trace of a projection is the rank of the Jacobian there.
    """
    # In a basis with uncorrelated gradients of one size, a single tolerance serves all the equations.
    gradients = equations(points)[1]
    squares, rotation = np.linalg.eigh(np.mean(gradients @ gradients.mT, axis=0))
    mixing = rotation / np.sqrt(squares.clip(1e-12 * squares[-1]))
    tolerance = np.clip(limits.ZERO_SLOPE * distance, *limits.ZERO_SLOPES)
    # Equations that are dependent on the zero set have independent gradients off it. So the points are first
    # moved onto it, by damped Gauss-Newton steps.
    for _ in range(_NEWTON_STEPS):
        values, gradients = equations(points)
        values, gradients = values @ mixing, mixing.T @ gradients
        damping = tolerance**2 + 1e-12 * np.sum(gradients**2, axis=(1, 2), keepdims=True)
        normal = gradients.mT @ gradients + damping * np.eye(points.shape[1])
        points = points - np.linalg.solve(normal, gradients.mT @ values[..., None])[..., 0]
    _, slopes, directions = np.linalg.svd(mixing.T @ equations(points)[1], full_matrices=False)
    return directions.mT @ (directions * (slopes > tolerance)[..., None])


def hilbert_function(library: Library, laws: Sequence[np.ndarray], degree: int, error: float) -> int:
    """How many polynomials up to `degree` are independent modulo the laws' multiples in the library.

    In a library of a higher degree, that includes the combinations whose leading terms cancel.
    """
    complement = split_by_ideal(library, laws, error)[1]
    # A polynomial is in the ideal if the complement's functionals vanish on it.
    functionals = np.linalg.qr(complement * _bombieri_weights(library))[0][library.degrees <= degree]
    return int(np.linalg.matrix_rank(functionals, tol=limits.SYZYGY_ERRORS[0]))


def codimension(ranks: np.ndarray) -> int:
    """That of the largest component which holds enough of the points, given the Jacobian's rank at each."""
    return max(int(np.quantile(ranks, limits.SINGULAR_SHARE, method="lower")), int(ranks.any()))
