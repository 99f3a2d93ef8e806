"""Explicit equations: the fewest terms that explain each target, from libraries of growing degree.

This is the method that docs/regression.md calls CGL.
"""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.thresholds import thresholds
from polyideal._search.likelihood import Regression, Support
from polyideal._search.selection import proposals, search
from polyideal._terms.library import Library

MOST_TERMS = 40  # in one equation
_REWEIGHTINGS = 4
_BEAM_WIDTH, _LARGEST_BEAM_LIBRARY = 3, 130  # a larger library is searched with a beam of one


class Form(Protocol):
    """A way to turn data into one regression per target. Coefficients are those of plain terms."""

    scaling: Scaling
    samples: int
    units: np.ndarray  # of the targets
    reweights: bool  # whether `problem` depends on the coefficients

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        """The regression, with the weights that are best if `coefficients` are right."""

    def estimate(self, library: Library, target: int, problem: Regression, support: Support) -> Estimate:
        """The coefficients of the terms of `support`, and their covariance."""

    def weighted(
        self, library: Library, target: int, coefficients: np.ndarray, others: Sequence[Term]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The centred terms of the library and `others` as columns, and the target, without any correction.

        The rows are weighted so that their errors have a variance of at least 1.
        """

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        """The residual, and its part that the noise does not explain, as shares of the target."""


class Equation(NamedTuple):
    estimate: Estimate  # of the coefficients of plain terms
    margin: float  # twice the log odds against the best other set of terms
    residual: float  # as a share of the target
    unexplained: float  # the part of the residual that is not noise

    @property
    def degree(self) -> int:
        return max(map(sum, self.estimate.terms), default=0)

    @property
    def is_decisive(self) -> bool:
        return self.margin >= thresholds.dynamics.decisive_margin

    def is_settled(self, searched_degree: int) -> bool:
        """Whether the search can stop, because the last few degrees up to `searched_degree` added no term."""
        least = 1 if self.unexplained < thresholds.dynamics.unexplained_to_look_further else 2
        return max(self.degree, least) + thresholds.dynamics.look_ahead_degrees <= searched_degree

    def support(self, library: Library) -> Support:
        return tuple(library.places[term] for term in self.estimate.terms)

    def coefficients(self, library: Library) -> np.ndarray:
        """One for each term of the library, with zeros for those that the equation lacks."""
        coefficients = np.zeros(len(library))
        coefficients[list(self.support(library))] = self.estimate.coefficients
        return coefficients


class Stage(NamedTuple):
    """The best equations up to some degree."""

    library: Library  # holds their terms
    equations: list[Equation]
    searched: int  # the degree

    @property
    def degree(self) -> int:
        """The highest degree of a term in the equations."""
        return max(equation.degree for equation in self.equations)

    @property
    def coefficients(self) -> np.ndarray:
        return np.array([equation.coefficients(self.library) for equation in self.equations])


def stages(form: Form, leading: Collection[Term] = (), *, exchange: bool = False) -> Iterator[Stage]:
    """The sparsest equations of degree at most 1, 2, ..., until all are settled or the terms run out.

    Frank-Wolfe works on O, the terms that none of `leading` divides. With `exchange`, the other terms may
    then replace those of O, which finds the sparsest of the forms that are equal on the data.
    """
    equations = [Equation(Estimate((), np.zeros(0), np.zeros((0, 0))), 0.0, 1.0, 1.0)] * len(form.units)
    for library in Library.growing(form.scaling, () if exchange else leading):
        allowed, costs = library.standard(leading), library.costs(form.samples)
        equations = [
            last
            if last.is_settled(library.degree - 1)
            else select(form, library, target, last, allowed, costs)
            for target, last in enumerate(equations)
        ]
        yield Stage(library, equations, library.degree)
        if all(equation.is_settled(library.degree) for equation in equations):
            return


def select(
    form: Form, library: Library, target: int, last: Equation, allowed: np.ndarray, costs: np.ndarray
) -> Equation:
    """Select terms and weigh the data by turns, starting from the equation of the last degree."""
    width = _BEAM_WIDTH if len(library) <= _LARGEST_BEAM_LIBRARY else 1
    coefficients, support = last.coefficients(library), last.support(library)
    for _ in range(_REWEIGHTINGS if form.reweights else 1):
        problem, before = form.problem(library, target, coefficients), support
        starts = [before, *proposals(problem, allowed, MOST_TERMS)]
        choices = search(problem, costs, starts, MOST_TERMS, width)
        support, estimate = _significant(form, library, target, problem, choices[0].support, costs)
        coefficients = problem.refit(support)
        if support == before:
            break
    # If terms were dropped as not significant, the sets that only add terms are no rivals.
    dropped = support != choices[0].support
    rivals = (score for score, other in choices[1:] if not (dropped and set(other) >= set(support)))
    margin = next(rivals, np.inf) - choices[0].score
    return Equation(estimate, margin, *form.misfit(library, target, coefficients))


def _significant(
    form: Form, library: Library, target: int, problem: Regression, support: Support, costs: np.ndarray
) -> tuple[Support, Estimate]:
    """Drop each term whose squared t statistic is below its cost, by the form's own standard errors.

    The search takes all rows to have one variance, and so overrates a term that is large on the noisy rows.
    """
    while True:
        estimate = form.estimate(library, target, problem, support)
        evidence = (estimate.coefficients / estimate.standard_errors) ** 2 / costs[list(support)]
        if evidence.min(initial=np.inf) >= 1:
            return support, estimate
        support = tuple(np.delete(support, evidence.argmin()).tolist())
