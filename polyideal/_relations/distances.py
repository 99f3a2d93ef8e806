"""How far all the points lie from each zero set, in one pass over them."""

import operator
from functools import partial

import numpy as np
from scipy import sparse

from polyideal._algebra.terms import raised
from polyideal._data.points import Points, chunk_rows
from polyideal._terms.polynomials import Polynomials


def distances(polynomials: Polynomials, points: Points) -> np.ndarray:
    """rmse(g) / rms(|grad g|) in the user's units."""
    if not len(polynomials):
        return np.empty(0)
    stacked = with_gradients(polynomials)
    sums = points.reduce(partial(_squares, stacked), operator.add, 4 * chunk_rows(len(stacked)))
    sizes = np.sqrt(sums).reshape(len(polynomials), -1)
    return sizes[:, 0] / np.hypot.reduce(sizes[:, 1:] / polynomials.scaling.scale, axis=1)


def with_gradients(polynomials: Polynomials) -> Polynomials:
    """Each polynomial, brought to size 1, and after it its derivatives in standard units.

    The terms must include their divisors.
    """
    width = 1 + polynomials.exponents.shape[1]
    places = {term: place for place, term in enumerate(polynomials.terms)}
    entries = []
    for index in range(len(polynomials)):
        polynomial = polynomials.scaled(index)
        size = max(abs(value) for term, value in polynomial.items() if any(term))
        for term, value in polynomial.items():
            entries.append((index * width, places[term], value / size))
            entries += [
                (index * width + 1 + variable, places[raised(term, variable, -1)], power * value / size)
                for variable, power in enumerate(term)
                if power
            ]
    rows, columns, values = zip(*entries, strict=True)
    stacked = sparse.csr_array((values, (rows, columns)), (len(polynomials) * width, len(places)))
    return Polynomials(polynomials.exponents, stacked, polynomials.scaling)


def _squares(polynomials: Polynomials, chunk: np.ndarray) -> np.ndarray:
    values = polynomials.values(chunk)
    return np.einsum("ij,ij->j", values, values)
