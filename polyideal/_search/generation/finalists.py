"""The last touches to the expressions that a search returns."""

from collections.abc import Iterator

import numpy as np

from polyideal._algebra.expressions import Sum, constant_gradient, evaluate, sum_of, variables
from polyideal._fitting.thresholds import thresholds
from polyideal._search.generation.archive import scored
from polyideal._search.generation.costs import Costs
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.problem import Problem, ScoredExpression
from polyideal._search.generation.program import TermNode

_ITERATIONS = 60
_COMPARED_ROWS = 300


def fit_constants(
    problem: Problem, expression: Sum, iterations: int = _ITERATIONS
) -> ScoredExpression | None:
    """Refit the constants of an expression. None if it is undefined on some row."""
    with np.errstate(all="ignore"):
        solution = ConstantsFit(problem, expression, iterations)
        return scored(solution, Costs(problem)) if solution.is_defined else None


def same_function(problem: Problem, first: Sum, second: Sum) -> bool:
    """Whether a refit gives `second` the very values of `first`, as when an identity rewrites it."""
    X = problem.X[:: -(-len(problem.X) // _COMPARED_ROWS)]
    clean = Problem(X, evaluate(first, X))
    fit = fit_constants(clean, second)
    return fit is not None and fit.squares <= 1e4 * clean.floor


def error_factor(problem: Problem, expression: Sum) -> np.ndarray:
    """A matrix F such that `F @ F.T` is the covariance of the constants, in the order of `constants`."""
    with np.errstate(all="ignore"):
        variance = ConstantsFit(problem, expression, 0).variance
    jacobian = problem.observe(np.nan_to_num(constant_gradient(expression, problem.X).T, posinf=0, neginf=0))
    lengths = np.hypot.reduce(jacobian, axis=1, keepdims=True)
    lengths[lengths < 1e-280] = 1e-280  # a constant that has no effect gets a huge error, but a finite one
    vectors, singular, _ = np.linalg.svd(jacobian / lengths, full_matrices=False)
    return np.clip(np.sqrt(variance) * vectors / np.maximum(singular, 1e-15) / lengths, -1e300, 1e300)


def covariance(problem: Problem, expression: Sum) -> np.ndarray:
    factor = error_factor(problem, expression)
    return factor @ factor.T


def with_unit_constants(problem: Problem, expression: Sum) -> ScoredExpression | None:
    """Refit, with each coefficient inside a function or bracket exactly 1 or -1 where the data agree."""
    with np.errstate(all="ignore"):
        solution = ConstantsFit(problem, expression, _ITERATIONS)
        if not solution.is_defined:
            return None
        while simpler := next(_with_one_more_unit(solution), None):
            solution = simpler
        return scored(solution, Costs(problem))


def _largest_error(term: TermNode) -> float:
    """A constant beside a single column carries that column's unit, and is seldom 1 unless it has none."""
    columns = variables(sum_of(*(each.source for each in term.parent.terms)))
    return thresholds.formulas.unit_error / (1 if len(columns) > 1 else 5)


def _with_one_more_unit(solution: ConstantsFit) -> Iterator[ConstantsFit]:
    limits, problem = thresholds.formulas, solution.problem
    variances = solution.covariance.diagonal() * solution.variance
    tests = [
        ((abs(solution.constants[term.slot]) - 1) ** 2 / variances[term.slot], term.slot)
        for term in solution.program.terms
        if term.slot is not None and term.parent.path and not term.columns
        if variances[term.slot] < _largest_error(term) ** 2
    ]
    for chi_square, slot in sorted(tests):
        if chi_square < 2 * limits.unit_chi_square:
            exact = solution.program.expression(
                solution.constants, {slot: int(np.sign(solution.constants[slot]))}
            )
            simpler = ConstantsFit(problem, normal_form(exact, problem), _ITERATIONS)
            loss = problem.deviance(simpler.squares) - problem.deviance(solution.squares)
            # The normal form may rescale a bracket and so free the constant again, which must end the loop.
            if loss < limits.unit_chi_square and len(simpler.constants) < len(solution.constants):
                yield simpler
