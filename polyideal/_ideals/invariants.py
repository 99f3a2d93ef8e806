"""Invariants: short polynomial equations that the inputs of a regression obey, such as S + I + R = 1.

They make different right-hand sides equal on the data, so they are found before the terms are selected. This
is the first step of CGIED, which docs/regression.md defines.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, term_count
from polyideal._fitting.distance import taubin_distance
from polyideal._ideals.template import vanishing_ideal
from polyideal._search.adjusted import Adjusted
from polyideal._search.equations import MOST_TERMS
from polyideal._search.likelihood import RESOLUTION, Regression
from polyideal._search.selection import proposals, search
from polyideal._terms.library import MAX_TERMS, Library
from polyideal._terms.polynomials import Polynomials

_HOPELESS = 3  # a generator that misses its tolerance by this factor with all terms will not meet it with few
_MOST_DIGITS = 280  # of a term's unit, which leaves its coefficient some room in a float


def leading_terms(X: np.ndarray, psi: float, max_degree: int, order: str | list[int]) -> tuple[Term, ...]:
    """The leading terms that CGAVI finds on the standardized columns.

    With more terms than points some polynomial always vanishes, so the degree is lowered until there are at
    most half as many terms as points.
    """
    rows, variables = X.shape
    if rows <= variables + 2:
        return ()
    points = Scaling.standard(X).apply(X)
    run = partial(vanishing_ideal, points, psi, variable_order=order, scale=None, progress=False)
    linear = run(max_degree=1).leading_terms
    room = min(rows // 2, MAX_TERMS)
    degree = sum(term_count(variables - len(linear), d) <= room for d in range(1, max_degree + 1))
    return run(max_degree=degree).leading_terms if degree > 1 else linear


class InvariantCandidate(NamedTuple):
    """A candidate for an invariant."""

    leading: Term
    library: Library
    coefficients: np.ndarray  # of its plain terms

    def distance(self, X: np.ndarray, units: np.ndarray | float) -> float:
        """Taubin's distance from the points to the zero set, in `units` of the standardized columns.

        The rmse would mislead here. If g is small then g^2 has a far smaller rmse, though its zero set is no
        nearer to the points.
        """
        values, slopes = self.library.with_gradient(self.coefficients, X)
        return float(taubin_distance(values, slopes * units))


def invariants(
    X: np.ndarray,
    tolerances: Mapping[Term, np.ndarray | float],
    noise: np.ndarray,
    further_test: Callable[[InvariantCandidate], float] = lambda generator: 0.0,
) -> Polynomials:
    """The short generators that lie near the points, each with the coefficient 1 on the term printed first.

    `tolerances` maps each leading term to its generator's largest distance from the standardized points.
    A generator must also score at most 1 in `further_test`.

    CGAVI's own coefficients are rough, since it stops as soon as a generator vanishes, and they are dense in
    plain terms. So each leading term is fitted again with the terms of O, without the bias of `noise`, and
    the fewest plain terms are selected.
    """

    def miss(generator: InvariantCandidate) -> float:
        return max(generator.distance(X, tolerances[generator.leading]), further_test(generator))

    scaling, leading = Scaling.standard(X), tuple(tolerances)
    library = Library.up_to(max(map(sum, leading), default=0), scaling)
    standard, costs = library.standard(leading), library.costs(len(X))
    noise = noise / scaling.scale
    columns = library.factor(X, X[:, :0]) @ library.hermite(noise)
    moments = Adjusted.of(library, columns, library.noise_moments(columns.T @ columns, noise**2)).matrix
    rows = []
    for term in leading:
        place, others = library.places[term], standard[library.degrees[standard] <= sum(term)]
        A, y = columns[:, others], columns[:, place]
        left = y - A @ np.linalg.lstsq(A, y)[0]
        problem = Regression(moments[:, others], moments[:, place], left @ left, len(X), RESOLUTION**2)
        row, everything = np.zeros(len(library)), np.arange(len(others))
        row[place], row[others] = 1, -problem.refit(tuple(everything))
        if miss(InvariantCandidate(term, library, row)) > _HOPELESS:
            continue
        most = max(MOST_TERMS, X.shape[1])
        best = search(problem, costs[others], proposals(problem, everything, most), most, 1)[0]
        row[others] = -problem.refit(best.support)
        if miss(InvariantCandidate(term, library, row)) <= 1:
            rows.append(_monic(row, library))
    return Polynomials.of(library.terms, np.reshape(rows, (-1, len(library))), library.plain_scaling)


def _monic(row: np.ndarray, library: Library) -> np.ndarray:
    """Scale the coefficients so that, in the user's units, that of the term printed first is 1.

    In extreme units the others would then pass the range of floats, and the last one is made -1 instead.
    """
    last, first = np.flatnonzero(row)[[0, -1]]
    scale, term = library.scaling.scale, library.terms[first]
    if abs(np.log10(scale) @ term) > _MOST_DIGITS:
        return -row / row[last]
    return row * np.prod(scale**term) / row[first]
