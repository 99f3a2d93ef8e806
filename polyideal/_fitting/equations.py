"""Sparse equations over terms that grow degree by degree: CGL, where the fit is read as an equation."""

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.likelihood import Regression, Support
from polyideal._fitting.selection import proposals, search
from polyideal._terms.library import Library

MOST_TERMS = 40  # in one equation
_DECISIVE = 6  # twice the log odds, about 20 to 1
_REWEIGHTINGS = 4
_LOOK_AHEAD = 2  # degrees past the highest in use; one is too few, as an odd function skips every other
_BROAD_UP_TO = 130  # terms in a library that is searched in breadth


class Form(Protocol):
    """A way to turn data into one regression per target. Coefficients are those of plain terms."""

    scaling: Scaling
    samples: int
    units: np.ndarray  # of the targets
    reweights: bool  # whether `problem` depends on the coefficients

    def problem(self, library: Library, target: int, coefficients: np.ndarray) -> Regression:
        """The regression, weighted as is best if `coefficients` are right."""

    def errors(self, library: Library, target: int, problem: Regression, support: Support) -> np.ndarray:
        """The standard errors of the coefficients of `support`."""

    def misfit(self, library: Library, target: int, coefficients: np.ndarray) -> tuple[float, float]:
        """The residual, and its part that the noise does not explain, as shares of the target."""


class Equation(NamedTuple):
    coefficients: np.ndarray
    errors: np.ndarray
    margin: float  # twice the log odds against the best set of terms that lacks one of these
    residual: float  # as a share of the target
    unexplained: float  # the part of the residual that is not noise

    @property
    def support(self) -> Support:
        return tuple(np.flatnonzero(self.coefficients).tolist())

    @property
    def is_decisive(self) -> bool:
        return self.margin >= _DECISIVE

    def padded(self, size: int) -> "Equation":
        extra = (0, size - len(self.coefficients))
        return self._replace(coefficients=np.pad(self.coefficients, extra), errors=np.pad(self.errors, extra))


class Stage(NamedTuple):
    library: Library
    equations: list[Equation]

    def is_settled(self, target: int) -> bool:
        """Whether so many degrees have added nothing that higher ones are not worth a try."""
        equation = self.equations[target]
        used = self.library.degrees[list(equation.support)].max(
            initial=1 if equation.unexplained < 0.5 else 2
        )
        return bool(used + _LOOK_AHEAD <= self.library.degree)

    @property
    def degree(self) -> int:
        """The highest in use."""
        return int(self.library.degrees[self.coefficients.any(axis=0)].max(initial=0))

    @property
    def coefficients(self) -> np.ndarray:
        return np.array([equation.coefficients for equation in self.equations])


def stages(form: Form, leading: Collection[Term] = (), *, exchange: bool = False) -> Iterator[Stage]:
    """The sparsest equations of degree at most 1, 2, ..., until all are settled or the terms run out.

    Frank-Wolfe works on O, the terms that none of `leading` divides. With `exchange`, the other terms may
    then replace those of O, which finds the sparsest of the forms that are equal on the data.
    """
    stage = None
    for library in Library.growing(form.scaling, () if exchange else leading):
        allowed = library.standard(leading)
        equations = []
        for target in range(len(form.units)):
            last = stage.equations[target] if stage else Equation(np.zeros(0), np.zeros(0), 0.0, 1.0, 1.0)
            last = last.padded(len(library))
            settled = stage and stage.is_settled(target)
            equations.append(last if settled else _improve(form, library, target, last, allowed))
        stage = Stage(library, equations)
        yield stage
        if all(map(stage.is_settled, range(len(equations)))):
            return


def _improve(form: Form, library: Library, target: int, last: Equation, allowed: np.ndarray) -> Equation:
    costs, width = library.costs(form.samples), 3 if len(library) <= _BROAD_UP_TO else 1
    coefficients, support = last.coefficients, last.support
    for _ in range(_REWEIGHTINGS if form.reweights else 1):
        problem, before = form.problem(library, target, coefficients), support
        choices = search(
            problem, costs, [before, *proposals(problem, allowed, MOST_TERMS)], MOST_TERMS, width
        )
        support, deviations = _significant(form, library, target, problem, choices[0].support, costs)
        coefficients = problem.refit(support)
        if support == before:
            break
    errors = np.zeros(len(library))
    errors[list(support)] = deviations
    rivals = (choice.score for choice in choices if not set(choice.support) >= set(support))
    margin = next(rivals, np.inf) - choices[0].score
    return Equation(coefficients, errors, margin, *form.misfit(library, target, coefficients))


def _significant(
    form: Form, library: Library, target: int, problem: Regression, support: Support, costs: np.ndarray
) -> tuple[Support, np.ndarray]:
    """Drop the terms that seem to pay their cost only because the errors are larger where they are."""
    while support:
        errors = form.errors(library, target, problem, support)
        evidence = (problem.refit(support)[list(support)] / errors) ** 2 / costs[list(support)]
        if evidence.min() >= 1:
            return support, errors
        support = tuple(np.delete(support, evidence.argmin()).tolist())
    return (), np.zeros(0)
