"""Putting border terms to an oracle, a panel at a time, so that many terms share a pass over the points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Word
from polyideal._data.points import Points
from polyideal._ideals.order_ideal import OrderIdeal
from polyideal._oracles.base import into_ball
from polyideal._oracles.panel import Panel
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import VANISHES, Oracle, Solution, decided
from polyideal._oracles.sweep import Factor, GrowingQR
from polyideal._oracles.validation import (
    Rules,
    call_solve,
    call_solve_many,
    check_solution,
    is_admissible,
    is_built_in,
)
from polyideal._progress import Progress

_TIE = 1e-9  # a loss and a lower bound this close, relative to the loss, mean that the problem is solved
# A wide border is cut into panels, so that a term is multiplied only with its own panel and with O. On a
# cluster each pass reads the data again, so panels are wider there.
_PANEL, _CLUSTER_PANEL = 256, 2048


@dataclass(eq=False)
class PanelSolver:
    """An oracle, with the points and the factor of O that it works on during one fit."""

    points: Points
    scaling: Scaling
    oracle: Oracle
    rules: Rules
    psi: float
    progress: Progress
    unconverged: int = 0  # how many terms the oracle left undecided
    _factor: Factor = field(default_factory=lambda: Factor(np.ones((1, 1)), np.ones((1, 1))))

    def solve(self, inside: OrderIdeal, border: Sequence[Word]) -> Iterator[tuple[Word, Solution]]:
        """Yield each term with a solution whose stop reason is "vanishes" or "cannot_vanish".

        The caller must add each term that cannot vanish to `inside`, since later terms are fitted with it.
        """
        self.progress.stage(f"Degree {inside.degree}, {count_of(len(border), 'term')}", len(border))
        while border:
            width = max(_CLUSTER_PANEL if self.points.distributed else _PANEL, len(inside) // 4)
            terms, border = border[:width], border[width:]
            table, advance = inside.table(terms, self.scaling), self.progress.part(len(terms))
            panel = Panel(self.points, table, len(inside), self._factor, advance)
            solutions = call_solve_many(self.oracle, panel, self.psi)
            if solutions is None or not is_built_in(self.oracle):
                solutions = self._solve_each(panel, solutions or [])
            self._factor = panel.factor
            yield from zip(terms, solutions, strict=True)

    def _solve_each(self, panel: Panel, proposed: Sequence[Solution]) -> list[Solution]:
        """The default for `solve_many`: a loop over `solve`, in which every solution is checked.

        The solutions that a user's `solve_many` has `proposed` take the place of the calls to `solve`.
        """
        qr, solutions = GrowingQR(panel.triangular_factor, panel.known), []
        for term in range(len(panel)):
            problem = qr.problem(term)
            if proposed:
                solution = check_solution(proposed[term], problem, f"{self.rules.name}.solve_many")
            else:
                solution = call_solve(self.oracle, problem, self.psi)
            solutions.append(self._decide(problem, solution))
            if solutions[-1].stop_reason != VANISHES:
                qr.add(term)
            panel.advance(0)
        panel.factor = qr.factor
        return solutions

    def _decide(self, problem: Problem, solution: Solution) -> Solution:
        """Accept a polynomial that vanishes or a lower bound above psi. Otherwise an exact solver decides."""
        vanishes = self._vanishes(problem, solution)
        if not vanishes and not self._excludes(solution):
            self.unconverged += 1
            solution = self.rules.exact_solver()._solve(problem, self.psi)
            if solution.stop_reason == "max_iterations":
                raise ArithmeticError("No solver converged on a border term; raise psi, or lower max_degree.")
            vanishes = self._vanishes(problem, solution)
        if vanishes:
            x = into_ball(solution.coefficients, self.rules.radius)
            solution = replace(solution, coefficients=x, loss=problem.loss(x, solution.leading_coefficient))
        return decided(solution, vanishes)

    def _vanishes(self, problem: Problem, solution: Solution) -> bool:
        """Whether the solution is an admissible polynomial that vanishes. Its loss is computed again."""
        x, leading = solution.coefficients, solution.leading_coefficient
        small = problem.loss(x, leading) <= problem.threshold(self.psi, x, leading)
        return small and leading != 0 and is_admissible(solution, self.rules)

    def _excludes(self, solution: Solution) -> bool:
        """Whether the solution shows that no admissible polynomial vanishes."""
        optimal = is_admissible(solution, self.rules) and solution.lower_bound >= (1 - _TIE) * solution.loss
        return solution.lower_bound > self.psi or (optimal and solution.loss > self.psi)
