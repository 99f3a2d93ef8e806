"""Equations in many variables, by column generation: each equation gets a small library of its own.

The terms of a degree are too many to fit at once. They are only priced, by how much each would lower the
residual, and the best of them join the library from which the equation's terms are selected.
"""

from collections.abc import Collection, Iterator
from itertools import combinations_with_replacement, count

import numpy as np

from polyideal._algebra.terms import Term, from_word, raised, term_count
from polyideal._search.equations import Equation, Form, Stage, select, stages
from polyideal._terms.library import MAX_TERMS, Library

MAX_PRICED_VARIABLES = 200  # with more, the equations are linear
_FEW_VARIABLES, _SMALL_LIBRARY = 6, 300  # either one makes it affordable to fit all the terms of a degree
_ADMITTED = 15  # candidates that join a library at a time
_MOST_ROUNDS = 3


def sparse_stages(form: Form, leading: Collection[Term]) -> Iterator[Stage]:
    """As `stages` with exchanges, but the degrees that have too many terms are searched by pricing."""
    variables = len(form.scaling.scale)
    for stage in stages(form, leading, exchange=True):
        yield stage
        if variables > _FEW_VARIABLES and term_count(variables, stage.searched + 1) > _SMALL_LIBRARY:
            break
    equations = stage.equations
    for degree in count(stage.searched + 1):
        if variables > MAX_PRICED_VARIABLES or all(equation.is_settled(degree - 1) for equation in equations):
            return
        equations = [
            last if last.is_settled(degree - 1) else _extend(form, target, last, degree)
            for target, last in enumerate(equations)
        ]
        used = [term for equation in equations for term in equation.estimate.terms]
        yield Stage(Library.with_divisors(used, form.scaling), equations, degree)


def _extend(form: Form, target: int, equation: Equation, degree: int) -> Equation:
    """Price the candidates and select terms by turns, until no candidate gains even half of its cost."""
    variables = len(form.scaling.scale)
    linear = _monomials(range(variables), 1, variables)
    tried: set[Term] = set()
    for _ in range(_MOST_ROUNDS):
        library = Library.with_divisors([*linear, *equation.estimate.terms], form.scaling)
        candidates = _candidates(library, equation, target, degree)
        gains = _gains(form, library, target, equation, candidates)
        gains[[term in tried or term in library.places for term in candidates]] = 0
        if gains.max() < np.log(form.samples * term_count(variables, degree)):
            break
        admitted = [candidates[place] for place in np.argsort(-gains, kind="stable")[:_ADMITTED]]
        own = _variables_of(equation.estimate.terms)
        if term_count(len(own), degree) <= _SMALL_LIBRARY / 2:
            admitted += _monomials(own, degree, variables)
        tried.update(admitted)
        library, before = Library.with_divisors([*library.terms, *admitted], form.scaling), equation
        equation = _select(form, library, target, equation)
        if equation.estimate.terms == before.estimate.terms:
            break
    return equation


def _select(form: Form, library: Library, target: int, last: Equation) -> Equation:
    return select(form, library, target, last, np.arange(len(library)))


def _candidates(library: Library, equation: Equation, target: int, degree: int) -> list[Term]:
    """All the terms of the degree if they are within the limit, or else those near the terms in use."""
    variables = library.variables
    if term_count(variables, degree) <= MAX_TERMS:
        return _monomials(range(variables), degree, variables)
    used = Library.with_divisors(equation.estimate.terms, library.scaling).terms
    own = sorted({target, *_variables_of(equation.estimate.terms)})
    stems = [term for term in used if sum(term) > 1] + [
        from_word((v,) * (degree - 1), variables) for v in own
    ]
    near = {
        raised(stem, variable, 1) for stem in stems if sum(stem) < degree for variable in range(variables)
    }
    near.update(from_word((variable,) * degree, variables) for variable in range(variables))
    near.update(raised(from_word((v,) * (degree - 1), variables), target, 1) for v in range(variables))
    if term_count(len(own), degree) <= MAX_TERMS:
        near.update(_monomials(own, degree, variables))
    return sorted(near)


def _gains(
    form: Form, library: Library, target: int, equation: Equation, candidates: list[Term]
) -> np.ndarray:
    """The chi-square that each candidate would gain if it were fitted together with the whole library."""
    columns, y = form.weighted(library, target, equation.coefficients(library), candidates)
    basis, others = np.linalg.qr(columns[:, : len(library)])[0], columns[:, len(library) :]
    residual, outside = y - basis @ (y @ basis), others - basis @ (basis.T @ others)
    variance = max(residual @ residual / max(len(y) - len(library), 1), 1)
    lengths = np.sum(outside**2, axis=0) + 1e-20 * np.sum(others**2, axis=0)
    return (residual @ outside) ** 2 / np.where(lengths > 0, lengths, 1) / variance


def _monomials(among: Collection[int], degree: int, variables: int) -> list[Term]:
    return [from_word(word, variables) for word in combinations_with_replacement(among, degree)]


def _variables_of(terms: Collection[Term]) -> list[int]:
    return sorted({variable for term in terms for variable, power in enumerate(term) if power})
