"""The last touches to the expressions that a search returns."""

from collections.abc import Iterator

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, evaluate, sum_of, variables
from polyideal._evidence.elimination import weak_terms
from polyideal._search.generation.archive import scored
from polyideal._search.generation.editing import Terms, edited
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.problem import Problem, ScoredExpression
from polyideal._search.generation.program import TermNode

_ITERATIONS = 60
_COMPARED_ROWS = 300
_LEEWAY = 1.0  # nats that a unit may lose, since it is the plainer statement
_UNIT_ERROR = 0.15  # any constant is near 1 within a larger standard error


def fit_constants(
    problem: Problem, expression: Sum, iterations: int = _ITERATIONS
) -> ScoredExpression | None:
    """Refit the constants of an expression. None if it is undefined on some row."""
    with np.errstate(all="ignore"):
        solution = ConstantsFit(problem, expression, iterations)
        return scored(solution) if solution.is_defined else None


def same_function(problem: Problem, first: Sum, second: Sum) -> bool:
    """Whether a refit gives `second` the very values of `first`, as when an identity rewrites it."""
    X = problem.X[:: -(-len(problem.X) // _COMPARED_ROWS)]
    clean = Problem(X, evaluate(first, X))
    fit = fit_constants(clean, second)
    return fit is not None and fit.squares <= 1e4 * clean.floor


def with_unit_constants(problem: Problem, expression: Sum) -> ScoredExpression | None:
    """Refit, with the coefficients that need carry no unit at exactly 1 or -1, where the data agree.

    Those are the ones inside functions and brackets, one before a lone function, and the ratios in a sum.
    """
    with np.errstate(all="ignore"):
        solution = ConstantsFit(problem, expression, _ITERATIONS)
        if not solution.is_defined:
            return None
        while simpler := _with_more_units(solution, most=1) or next(filter(None, _with_ties(solution)), None):
            solution = simpler
        return scored(solution)


def _with_ties(solution: ConstantsFit) -> Iterator[ConstantsFit | None]:
    """Each sum in turn as its first coefficient times a bracket, whose coefficients may then be units."""

    def factored(terms: Terms) -> Terms:
        (first, powers), *others = terms
        ratios = (Product(float(size / first), powers) for size, powers in others)
        return (Product(first, ((Call("", sum_of(Product(1, powers), *ratios)), 1),)),)

    for term in solution.program.terms:
        if (
            term.place == 0
            and term.slot is not None
            and solution.constants[term.slot]
            and term.parent.terms[1:]
        ):
            tied = ConstantsFit(solution.problem, edited(solution.expression, term.parent.path, factored), 0)
            yield _with_more_units(tied, most=None) if tied.is_defined else None


def _with_more_units(solution: ConstantsFit, most: int | None) -> ConstantsFit | None:
    problem, errors = solution.problem, solution.error_factor * np.sqrt(solution.variance)
    is_single = sum(bool(term.powers) for term in solution.expression.terms) == 1
    slots = [
        term.slot
        for term in solution.program.terms
        if term.slot is not None
        and not term.columns
        and np.linalg.norm(errors[term.slot]) < _largest_error(term)
        if term.parent.path or is_single and 0 < len(term.calls) == len(term.source.powers)
    ]
    signs = np.sign(solution.constants[slots])
    units = weak_terms(
        solution.constants[slots] - signs, errors[slots], problem.prior.constant + _LEEWAY, most
    )[0]
    if not units:
        return None
    exact = solution.program.expression(solution.constants, {slots[i]: int(signs[i]) for i in units})
    simpler = ConstantsFit(problem, normal_form(exact, problem), _ITERATIONS)
    # The normal form may rescale a bracket and so free a constant again, which must end the search for more.
    is_simpler = simpler.is_defined and len(simpler.constants) < len(solution.constants)
    return simpler if is_simpler and scored(simpler).score < scored(solution).score + _LEEWAY else None


def _largest_error(term: TermNode) -> float:
    """A constant beside a single column carries that column's unit, and is seldom 1 unless it has none."""
    columns = variables(sum_of(*(each.source for each in term.parent.terms)))
    return _UNIT_ERROR if len(columns) > 1 else _UNIT_ERROR**2
