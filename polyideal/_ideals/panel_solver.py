"""Give the border terms to an oracle, a panel at a time.

A panel is a run of consecutive border terms whose inner products come from one pass over the points.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Word
from polyideal._data.points import Points
from polyideal._ideals.generators import Generator
from polyideal._ideals.order_ideal import OrderIdeal
from polyideal._oracles.base import into_ball
from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._oracles.interpolation import Interpolation
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.protocol import VANISHES, Oracle, Solution, decided, with_one_iterate
from polyideal._oracles.sweep import Factor
from polyideal._oracles.validation import (
    Rules,
    call_solve,
    call_solve_many,
    check_solution,
    is_admissible,
    is_built_in,
    with_true_trace,
)
from polyideal._progress import Progress
from polyideal._results.comparison import GENERATOR, ORDER_IDEAL
from polyideal._results.steps import Step

_TIE = 1e-9  # a loss and a lower bound this close, relative to the loss, mean that the problem is solved
# A wide border is cut into panels, so that a term is multiplied only with its own panel and with O. On a
# cluster each pass reads the data again, so panels are wider there.
_PANEL, _CLUSTER_PANEL = 256, 2048


@dataclass(eq=False)
class PanelSolver:
    """An oracle during one fit, with the points and the triangular factor of the values of O on them."""

    points: Points
    scaling: Scaling
    oracle: Oracle
    rules: Rules
    psi: float
    progress: Progress
    steps: list[Step] | None  # collects the steps, if the fit is traced
    unconverged: int = 0  # how many terms the oracle left undecided
    factor: Factor = field(default_factory=lambda: Factor(np.ones((1, 1)), np.ones((1, 1))))

    @property
    def _is_trusted(self) -> bool:
        """Whether the oracle is the package's own, so that its solutions need no check."""
        return is_built_in(self.oracle) or isinstance(self.oracle, Interpolation)

    def solve(self, inside: OrderIdeal, border: Sequence[Word]) -> Iterator[tuple[Word, Generator | None]]:
        """Yield each term with a vanishing polynomial that it leads, or with None if there is none.

        The caller must add each term that has none to `inside`, since later terms are fitted with it.
        """
        self.progress.stage(f"Degree {inside.degree}, {count_of(len(border), 'term')}", len(border))
        while border:
            width = max(_CLUSTER_PANEL if self.points.distributed else _PANEL, len(inside) // 4)
            terms, border = border[:width], border[width:]
            table, advance = inside.table(terms, self.scaling), self.progress.part(len(terms))
            panel = Panel(self.points, table, len(inside), self.factor, advance)
            solutions = call_solve_many(self.oracle, panel, self.psi)
            if solutions is None or not self._is_trusted:
                solutions = self._solve_each(panel, solutions or [])
            self.factor = panel.factor
            if self.steps is not None:
                self.steps += self._steps_of(panel, inside.degree, solutions)
            stacked = PanelSolutions.of(solutions)
            for row, joins in enumerate(stacked.joins.tolist()):
                yield terms[row], None if joins else (stacked, row)

    def _solve_each(self, panel: Panel, proposed: Sequence[Solution]) -> list[Solution]:
        """The default for `solve_many`: a loop over `solve`, in which every solution is checked.

        The solutions that a user's `solve_many` has `proposed` take the place of the calls to `solve`.
        """
        solutions: list[Solution] = []
        for term, problem in enumerate(panel.problems(solutions)):
            if proposed:
                solution = check_solution(proposed[term], problem, f"{self.rules.name}.solve_many")
            else:
                solution = call_solve(self.oracle, problem, self.psi)
            solutions.append(self._decide(problem, solution))
        return solutions

    def _steps_of(self, panel: Panel, degree: int, solutions: Sequence[Solution]) -> Iterator[Step]:
        """The steps of a decided panel, for a traced fit.

        The iterates of Frank-Wolfe come from a second run, so that tracing cannot change the fit.
        """
        for problem, solution in zip(panel.problems(solutions), solutions, strict=True):
            if is_built_in(self.oracle) and isinstance(self.oracle, FrankWolfe):
                traced = self.oracle._solve(problem, self.psi, trace=True)
            else:
                traced = (
                    with_one_iterate(solution) if self._is_trusted else with_true_trace(solution, problem)
                )
            yield Step(
                term=problem.terms[-1],
                degree=degree,
                decision=GENERATOR if solution.stop_reason == VANISHES else ORDER_IDEAL,
                loss=float(solution.loss),
                lower_bound=float(solution.lower_bound),
                leading_coefficient=float(solution.leading_coefficient),
                trace=traced.trace,  # type: ignore[arg-type]
                _iterates=sparse.csr_array(traced.iterates),
            )

    def _decide(self, problem: ReducedProblem, solution: Solution) -> Solution:
        """Accept a polynomial that vanishes or a lower bound above psi. Otherwise an exact solver decides."""
        vanishes = self._vanishes(problem, solution)
        if not vanishes and not self._excludes(problem, solution):
            self.unconverged += 1
            exact = self.rules.exact_solver()._solve(problem, self.psi)
            solution = replace(exact, trace=solution.trace, iterates=solution.iterates)
            if solution.stop_reason == "max_iterations":
                raise ArithmeticError("No solver converged on a border term; raise psi, or lower max_degree.")
            vanishes = self._vanishes(problem, solution)
        if vanishes:
            x = into_ball(solution.coefficients, self.rules.radius)
            solution = replace(solution, coefficients=x, loss=problem.loss(x, solution.leading_coefficient))
        return decided(solution, vanishes)

    def _vanishes(self, problem: ReducedProblem, solution: Solution) -> bool:
        """Whether the solution is an admissible polynomial that vanishes. Its loss is computed again."""
        x, leading = solution.coefficients, solution.leading_coefficient
        small = problem.loss(x, leading) <= problem.threshold(self.psi, x, leading, self.rules.radius)
        return small and leading != 0 and is_admissible(solution, problem, self.rules)

    def _excludes(self, problem: ReducedProblem, solution: Solution) -> bool:
        """Whether the solution shows that no admissible polynomial vanishes."""
        optimal = (
            is_admissible(solution, problem, self.rules)
            and solution.lower_bound >= (1 - _TIE) * solution.loss
        )
        return solution.lower_bound > self.psi or (optimal and solution.loss > self.psi)
