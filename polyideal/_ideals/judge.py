"""Deciding a panel of border terms: one pass over the points, then the oracle on the small factor."""

import numpy as np

from polyideal._data.points import Points
from polyideal._ideals.staircase import Decisions
from polyideal._oracles.base import ReducedOracle, into_ball
from polyideal._oracles.factors import GRAM_RESOLUTION, Factor, Panel, sweep
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import Oracle, Solution
from polyideal._oracles.validation import Rules, ask, is_admissible, is_built_in
from polyideal._progress import Progress
from polyideal._terms.passes import inner_products, triangular_factor
from polyideal._terms.term_table import TermTable

_TIE = 1e-9  # a loss and a bound this close, relative to the loss, leave nothing to solve for


class Judge:
    """Holds the factor of O from one panel to the next."""

    def __init__(self, points: Points, oracle: Oracle, rules: Rules, psi: float, progress: Progress) -> None:
        self._points, self._oracle, self._rules, self._psi, self._progress = (
            points,
            oracle,
            rules,
            psi,
            progress,
        )
        self._factor = Factor(np.ones((1, 1)), np.ones((1, 1)))
        self.undecided = 0  # terms that the oracle left open

    def decide(self, table: TermTable) -> Decisions:
        """Decide the terms of `table` that follow those of O."""
        decisions = None
        if is_built_in(self._oracle) and self._oracle._sweeps and self._psi > GRAM_RESOLUTION:
            decisions = self._all_at_once(self._oracle, table)
        return decisions or self._term_by_term(table)

    def _all_at_once(self, oracle: ReducedOracle, table: TermTable) -> Decisions | None:
        """The fast way. It holds if inner products have the digits, and the ball changes no decision."""
        known = len(self._factor.lower)
        count = len(table) - known
        products = inner_products(
            self._points, table, known, lambda share: self._progress.advance(share * count)
        )
        swept = sweep(self._factor, products, self._psi)
        generators = oracle._generators(swept, self._psi, self._progress) if swept else None
        if swept is None or generators is None:
            self._progress.advance(-count)
            return None
        self._factor = swept.factor
        coefficients, losses = generators
        return Decisions(swept.joins, coefficients, np.ones(len(losses)), losses)

    def _term_by_term(self, table: TermTable) -> Decisions:
        known = len(self._factor.lower)
        count = len(table) - known
        lower = triangular_factor(
            self._points, table, lambda share: self._progress.advance(share * count / 2)
        )
        if not (np.abs(lower) < 1e150).all():
            raise ValueError("The powers of the points overflow; use scale='maxabs', or a lower max_degree.")
        panel = Panel(lower, known)
        joins, coefficients = np.zeros(count, bool), np.zeros((count, len(table)))
        leading, losses = np.empty(count), np.empty(count)
        for term in range(count):
            problem = panel.problem(term)
            if generator := self._generator(problem):
                x = into_ball(generator.coefficients, self._rules.radius)
                leading[term] = generator.leading_coefficient
                coefficients[term, : len(x)], losses[term] = x, problem.loss(x, leading[term])
            else:
                joins[term] = True
                panel.admit(term)
            self._progress.advance(0.5)
        self._factor = panel.factor
        return Decisions(joins, coefficients[~joins, : known + joins.sum()], leading[~joins], losses[~joins])

    def _generator(self, problem: Problem) -> Solution | None:
        """A vanishing polynomial, or None on a lower bound above psi. Giving up decides nothing."""
        solution = ask(self._oracle, problem, self._psi)
        if self._vanishes(problem, solution):
            return solution
        solved = is_admissible(solution, self._rules) and solution.lower_bound >= (1 - _TIE) * solution.loss
        if solution.lower_bound > self._psi or (solved and solution.loss > self._psi):
            return None
        self.undecided += 1
        solution = self._rules.exact_solver()._solve(problem, self._psi)
        if solution.stop_reason == "max_iterations":
            raise ArithmeticError("No solver converged on a border term; raise psi, or lower max_degree.")
        return solution if self._vanishes(problem, solution) else None

    def _vanishes(self, problem: Problem, solution: Solution) -> bool:
        x, leading = solution.coefficients, solution.leading_coefficient
        small = problem.loss(x, leading) <= problem.threshold(self._psi, x, leading)
        return small and leading != 0 and is_admissible(solution, self._rules)
