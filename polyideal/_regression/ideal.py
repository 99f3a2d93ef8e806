"""The first step of CGIED: CGAVI on the inputs, and its generators as short equations."""

from functools import partial
from typing import NamedTuple

import numpy as np

from polyideal._algebra.terms import Term
from polyideal._engine.polynomials import Polynomials
from polyideal._ideals.template import vanishing_ideal
from polyideal._regression.adjusted import Adjusted, hermite, noise_products
from polyideal._regression.equations import MOST_TERMS
from polyideal._regression.library import MAX_TERMS, Library, library_size, standardizing
from polyideal._regression.likelihood import Regression
from polyideal._regression.selection import proposals, search

_RESOLUTION = 1e-7


def leading_terms(X: np.ndarray, psi: float, max_degree: int, order: str | list[int]) -> tuple[Term, ...]:
    """Those of CGAVI on the standardized columns, up to the degree at which the points can tell.

    Any polynomial space with more terms than points holds relations, so its size is kept under half of them.
    """
    rows, variables = X.shape
    if rows <= variables + 2:
        return ()
    points = standardizing(X).apply(X)
    run = partial(vanishing_ideal, points, psi, variable_order=order, scale=None, progress=False)
    linear = run(max_degree=1).leading_terms
    room = min(rows // 2, MAX_TERMS)
    degree = sum(library_size(variables - len(linear), d) <= room for d in range(1, max_degree + 1))
    return run(max_degree=degree).leading_terms if degree > 1 else linear


class Generators(NamedTuple):
    library: Library
    coefficients: np.ndarray  # (generators, plain terms)

    def distances(self, X: np.ndarray, units: np.ndarray | float) -> np.ndarray:
        """Taubin's distance from the points to each zero set, in `units` of the standardized columns.

        A square of a small quantity vanishes easily, but is no nearer to the points than that quantity.
        """
        pairs = (self.library.with_gradient(row, X) for row in self.coefficients)
        return np.array(
            [np.linalg.norm(values) / max(np.linalg.norm(slopes * units), 1e-300) for values, slopes in pairs]
        )

    def monic(self, keep: np.ndarray) -> Polynomials:
        """Some of the generators, with the coefficient 1, in the user's units, on the term that prints first."""
        rows, scaling = self.coefficients[keep], self.library.plain_scaling
        for row in rows:
            first = np.flatnonzero(row)[-1]
            row *= np.prod(scaling.scale ** self.library.terms[first]) / row[first]
        return Polynomials.of(self.library.terms, rows, scaling)


def sparse_relations(X: np.ndarray, leading: tuple[Term, ...], noise: np.ndarray) -> Generators:
    """Each leading term less its sparsest fit on O, with the bias of `noise` removed.

    CGAVI stops as soon as a generator vanishes, and works on centred terms. This refit gives the digits, and
    the short form in plain terms.
    """
    scaling = standardizing(X)
    library = Library.up_to(max(map(sum, leading), default=0), scaling)
    standard = np.array(
        [library.places[term] for term in Library.up_to(library.degree, scaling, leading).terms]
    )
    columns = library.factor(X, X[:, :0]) @ hermite(library, noise / scaling.scale)
    moments = Adjusted.of(
        library, columns, noise_products(library, columns.T @ columns, noise / scaling.scale)
    )
    costs = library.costs(len(X))
    coefficients = np.zeros((len(leading), len(library)))
    for row, term in zip(coefficients, leading, strict=True):
        place, others = library.places[term], standard[library.degrees[standard] <= sum(term)]
        fitted = columns[:, others] @ np.linalg.lstsq(columns[:, others], columns[:, place])[0]
        rest = float(np.sum((columns[:, place] - fitted) ** 2))
        problem = Regression(
            moments.matrix[:, others], moments.matrix[:, place], rest, len(X), _RESOLUTION**2
        )
        most, everything = max(MOST_TERMS, X.shape[1]), np.arange(len(others))
        best = search(problem, costs[others], proposals(problem, everything, most), most, 1)[0]
        row[place], row[others] = 1, -problem.refit(best.support)
    return Generators(library, coefficients)
