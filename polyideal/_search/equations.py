"""Explicit equations: the fewest terms that explain each target, from libraries of growing degree.

This is the method that docs/regression.md calls CGL.
"""

from collections.abc import Collection, Iterator, Sequence
from itertools import combinations_with_replacement, count
from typing import NamedTuple, Protocol

import numpy as np

from polyideal._algebra.expressions import polynomial
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, from_word, raised, term_count
from polyideal._evidence.conventions import MIN_SAVING
from polyideal._evidence.elimination import weak_terms
from polyideal._evidence.prior import Prior
from polyideal._evidence.residuals import TINY
from polyideal._fitting.estimate import Estimate
from polyideal._search.likelihood import RESOLUTION, Regression, Support
from polyideal._search.selection import BEAM, least, proposals, search
from polyideal._terms.library import MAX_TERMS, Library

MOST_TERMS = 40  # in one equation
MAX_PRICED_VARIABLES = 200  # with more, the equations are linear
FEW_VARIABLES, _SMALL_LIBRARY = 6, 300  # either one makes it affordable to fit all the terms of a degree
_BEAM_LIBRARY = 130  # a larger library is searched with a beam of one
_ADMITTED = 15  # candidates that join a library at a time
_ROUNDS = 4  # of weighing or admitting, and selecting; most equations stay after two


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
        """The centred terms of the library and `others` as weighted columns, and the weighted target."""

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        """The residual, and its part that the noise does not explain, as shares of the target."""


class Equation(NamedTuple):
    estimate: Estimate  # of the coefficients of plain terms
    rivals: Sequence[Estimate]  # other sets of terms that come close
    residual: float  # as a share of the target
    unexplained: float  # the part of the residual that is not noise

    @property
    def degree(self) -> int:
        return max(map(sum, self.estimate.terms), default=0)

    def is_settled(self, searched_degree: int) -> bool:
        """Whether the last two degrees up to `searched_degree` added no term; odd functions skip one.

        An equation that explains under half of its target is searched one degree further.
        """
        return max(self.degree, 1 if self.unexplained < 0.5 else 2) + 2 <= searched_degree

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
    then replace those of O, which finds the sparsest of the forms that are equal on the data. A degree with
    too many terms to fit at once is then searched by column generation.
    """
    equations = [Equation(Estimate((), np.zeros(0), np.zeros((0, 0))), (), 1.0, 1.0)] * len(form.units)
    variables, libraries = len(form.scaling.scale), Library.growing(form.scaling, () if exchange else leading)
    for degree in count(1):
        is_large = degree > 1 and variables > FEW_VARIABLES and term_count(variables, degree) > _SMALL_LIBRARY
        library = None if exchange and is_large else next(libraries, None)
        unsettled = [target for target, last in enumerate(equations) if not last.is_settled(degree - 1)]
        if not (unsettled and (library or exchange and variables <= MAX_PRICED_VARIABLES)):
            return
        for target in unsettled:
            last = equations[target]
            if library:
                equations[target] = _select(form, library, target, last, library.standard(leading))
            else:
                equations[target] = _generated(form, target, last, degree)
        used = (term for equation in equations for term in equation.estimate.terms)
        yield Stage(library or Library.with_divisors(used, form.scaling), equations.copy())


def _generated(form: Form, target: int, equation: Equation, degree: int) -> Equation:
    """Admit the terms that would lower the residual most, select among those, and repeat while that helps.

    The candidates are the powers of each variable, and its products with the divisors of the terms in use.
    """
    variables = len(form.scaling.scale)
    powers = [[from_word((each,) * power, variables) for each in range(variables)] for power in (1, degree)]
    for _ in range(_ROUNDS):
        before, own = equation.estimate.terms, Library.with_divisors(equation.estimate.terms, form.scaling)
        stems = (term for term in own.terms if sum(term) < degree)
        near = {*powers[1], *(raised(stem, each) for stem in stems for each in range(variables))}
        if term_count(variables, degree) <= MAX_TERMS:
            near = set(Library.up_to(degree, form.scaling).terms)
        candidates = sorted(near - {*own.terms})
        columns, y = form.weighted(own, target, equation.coefficients(own), candidates)
        basis, others = np.linalg.qr(columns[:, : len(own)])[0], columns[:, len(own) :]
        outside = others - basis @ (basis.T @ others)
        lengths = np.linalg.norm(outside, axis=0) + RESOLUTION * np.linalg.norm(others, axis=0) + TINY
        admitted = [candidates[place] for place in least(-np.abs(y @ outside) / lengths, _ADMITTED)]
        # Some terms help only together, as those of a cubed difference do.
        used = np.flatnonzero(np.any(own.terms, axis=0)).tolist()
        if term_count(len(used), degree) <= _BEAM_LIBRARY:
            admitted += [from_word(word, variables) for word in combinations_with_replacement(used, degree)]
        library = Library.with_divisors([*powers[0], *before, *admitted], form.scaling)
        equation = _select(form, library, target, equation, np.arange(len(library)))
        if equation.estimate.terms == before:
            break
    return equation


def _select(form: Form, library: Library, target: int, last: Equation, allowed: np.ndarray) -> Equation:
    """Select terms and weigh the data by turns, starting from the equation of the last degree."""
    width = BEAM if len(library) <= _BEAM_LIBRARY else 1
    prior = Prior(form.samples, library.variables)
    prices = np.array([prior.of_term(term) for term in polynomial(dict.fromkeys(library.terms, 1.0)).terms])
    coefficients, support = last.coefficients(library), last.support(library)
    for _ in range(_ROUNDS if form.reweights else 1):
        problem, before = form.problem(library, target, coefficients), support
        starts = [before, *proposals(problem, allowed, MOST_TERMS)]
        choices = search(problem, 2 * prices, starts, MOST_TERMS, width)
        # The search takes all rows to have one variance, so it overrates a term that is large on noisy rows.
        support = choices[0].support
        estimate = form.estimate(library, target, problem, support)
        weak = weak_terms(estimate.coefficients, estimate.error_factor, prices[list(support)])[0]
        support = tuple(np.delete(support, weak).tolist())
        coefficients = problem.refit(support)
        if support == before:
            break
    close = [other for score, other in choices[1:][:2] if score < choices[0].score + 2 * MIN_SAVING]
    return Equation(
        form.estimate(library, target, problem, support) if weak else estimate,
        [problem.estimate(other, library.terms) for other in close if not weak],
        *form.misfit(library, target, coefficients),
    )
