"""The last touches to the expressions that a search returns."""

from collections.abc import Iterator

import numpy as np

from polyideal._algebra.expressions import Sum, constant_gradient
from polyideal._fitting.generation.costs import Costs
from polyideal._fitting.generation.least_squares import Solution
from polyideal._fitting.generation.normal_form import normal_form
from polyideal._fitting.generation.problem import Fit, Problem
from polyideal._fitting.generation.walk import scored
from polyideal._fitting.thresholds import thresholds

_ITERATIONS = 60


def fit_constants(problem: Problem, expression: Sum, iterations: int = _ITERATIONS) -> Fit | None:
    """Refit the constants of an expression. None if it is undefined on some row."""
    with np.errstate(all="ignore"):
        solution = Solution(problem, expression, iterations)
        return scored(solution, Costs(problem)) if solution.squares < np.inf else None


def error_factor(problem: Problem, expression: Sum) -> np.ndarray:
    """A matrix F such that `F @ F.T` is the covariance of the constants, in the order of `constants`."""
    with np.errstate(all="ignore"):
        variance = Solution(problem, expression, 0).variance
    jacobian = problem.observe(np.nan_to_num(constant_gradient(expression, problem.X).T, posinf=0, neginf=0))
    lengths = np.hypot.reduce(jacobian, axis=1, keepdims=True) + 1e-300
    vectors, singular, _ = np.linalg.svd(jacobian / lengths, full_matrices=False)
    return np.sqrt(variance) * vectors / np.maximum(singular, 1e-15) / lengths


def covariance(problem: Problem, expression: Sum) -> np.ndarray:
    factor = error_factor(problem, expression)
    return factor @ factor.T


def with_unit_constants(problem: Problem, expression: Sum) -> Fit | None:
    """Refit, with each coefficient inside a function or bracket exactly 1 or -1 where the data agree."""
    with np.errstate(all="ignore"):
        solution = Solution(problem, expression, _ITERATIONS)
        if solution.squares == np.inf:
            return None
        while simpler := next(_with_one_more_unit(solution), None):
            solution = simpler
        return scored(solution, Costs(problem))


def _with_one_more_unit(solution: Solution) -> Iterator[Solution]:
    limits, problem = thresholds.formulas, solution.problem
    variances = solution.covariance.diagonal() * solution.variance
    tests = [
        ((abs(solution.constants[term.slot]) - 1) ** 2 / variances[term.slot], term.slot)
        for term in solution.program.terms
        if term.slot is not None and term.parent.path and not term.columns
        if variances[term.slot] < limits.unit_error**2
    ]
    for chi_square, slot in sorted(tests):
        if chi_square < 2 * limits.unit_chi_square:
            exact = solution.program.expression(
                solution.constants, {slot: int(np.sign(solution.constants[slot]))}
            )
            simpler = Solution(problem, normal_form(exact, problem), _ITERATIONS)
            if (
                problem.deviance(simpler.squares) - problem.deviance(solution.squares)
                < limits.unit_chi_square
            ):
                yield simpler
