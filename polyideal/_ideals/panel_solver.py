"""Give the border terms to an oracle, a panel at a time, and keep the polynomials that vanish.

A panel is a run of consecutive border terms whose inner products come from one pass over the points.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
from scipy import sparse

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Word
from polyideal._data.points import Points
from polyideal._ideals.order_ideal import OrderIdeal
from polyideal._oracles import validation
from polyideal._oracles.base import into_ball
from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._oracles.interpolation import Interpolation
from polyideal._oracles.panel import Panel, PanelSolutions
from polyideal._oracles.problem import SOLVER_ERROR, ReducedProblem
from polyideal._oracles.protocol import VANISHES, Oracle, Solution, Trace, decided, with_one_iterate
from polyideal._oracles.validation import Rules, call_solve, call_solve_many, check_solution, is_built_in
from polyideal._progress import Progress
from polyideal._results.comparison import GENERATOR, ORDER_IDEAL
from polyideal._results.steps import Step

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
    lower: np.ndarray = field(default_factory=lambda: np.ones((1, 1)))
    # For each panel, what `generators` needs of its vanishing polynomials.
    _found: list[tuple[np.ndarray, ...]] = field(default_factory=list)

    @property
    def _is_trusted(self) -> bool:
        """Whether the oracle is the package's own, so that its solutions need no check."""
        return is_built_in(self.oracle) or isinstance(self.oracle, Interpolation)

    def solve(self, inside: OrderIdeal, border: Sequence[Word]) -> Iterator[tuple[Word, bool]]:
        """Yield each term, and whether it leads a vanishing polynomial.

        The caller must add each term that leads none to `inside`, since later terms are fitted with it.
        """
        self.progress.stage(f"Degree {inside.degree}, {count_of(len(border), 'term')}", len(border))
        while border:
            width = max(_CLUSTER_PANEL if self.points.distributed else _PANEL, len(inside) // 4)
            terms, border = border[:width], border[width:]
            table, advance = inside.table(terms, self.scaling), self.progress.part(len(terms))
            panel = Panel(self.points, table, self.lower, advance)
            solutions = call_solve_many(self.oracle, panel, self.psi)
            if solutions is None or not self._is_trusted:
                solutions = self._solve_each(panel, solutions or [])
            stacked = PanelSolutions.of(panel, solutions)
            self._keep(stacked)
            if self.steps is not None:
                self.steps += self._steps_of(panel, inside.degree, solutions)
            yield from zip(terms, (~stacked.joins).tolist(), strict=True)

    def generators(self) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
        """Their coefficients of all the terms, the places of O and then of the leading terms, their rmse."""
        joins, values, columns, lengths, losses = map(np.concatenate, zip(*self._found, strict=True))
        joins, starts = np.concatenate([[True], joins]), np.concatenate([[0], lengths]).cumsum()
        inside, leading = joins.nonzero()[0], (~joins).nonzero()[0]
        columns = inside.take(columns, mode="clip")
        columns[starts[1:] - 1] = leading
        matrix = sparse.csr_array((values, columns, starts), (len(leading), len(joins)))
        return matrix, np.concatenate([inside, leading]), losses

    def _keep(self, solutions: PanelSolutions) -> None:
        """Keep the non-zero coefficients of each generator in turn, with its leading one last."""
        self.lower, rows = solutions.factor.lower, ~solutions.joins
        values = np.concatenate([-solutions.coefficients, solutions.leading[:, None]], axis=1)[rows]
        stored = (values.ravel() != 0).nonzero()[0]
        numbers, columns = np.divmod(stored, values.shape[1])
        self._found.append(
            (~rows, values.take(stored), columns, np.bincount(numbers), solutions.losses[rows])
        )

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

    def _decide(self, problem: ReducedProblem, solution: Solution) -> Solution:
        """Accept a polynomial that vanishes or a lower bound above psi. Otherwise an exact solver decides."""
        is_optimal = (
            solution.lower_bound >= (1 - SOLVER_ERROR) * solution.loss > self.psi * (1 - SOLVER_ERROR)
        )
        is_excluded = solution.lower_bound > self.psi or (is_optimal and self.rules.admit(solution, problem))
        if not (vanishes := self._vanishes(problem, solution)) and not is_excluded:
            self.unconverged += 1
            exact = self.rules.exact_solver()._solve(problem, self.psi)
            if exact.stop_reason == "max_iterations":
                raise ArithmeticError("No solver converged on a border term; raise psi, or lower max_degree.")
            solution = replace(exact, trace=solution.trace, iterates=solution.iterates)
            vanishes = self._vanishes(problem, solution)
        if vanishes:
            x = into_ball(solution.coefficients, self.rules.radius)
            solution = replace(solution, coefficients=x, loss=problem.loss(x, solution.leading_coefficient))
        return decided(solution, vanishes)

    def _vanishes(self, problem: ReducedProblem, solution: Solution) -> bool:
        """Whether the solution is an admissible polynomial that vanishes. Its loss is computed again."""
        x, leading = solution.coefficients, solution.leading_coefficient
        small = problem.loss(x, leading) <= problem.threshold(self.psi, x, leading, self.rules.radius)
        return small and leading != 0 and self.rules.admit(solution, problem)

    def _steps_of(self, panel: Panel, degree: int, solutions: Sequence[Solution]) -> Iterator[Step]:
        """The iterates of Frank-Wolfe come from a second run, so that tracing cannot change the fit."""
        for problem, solution in zip(panel.problems(solutions), solutions, strict=True):
            if is_built_in(self.oracle) and isinstance(self.oracle, FrankWolfe):
                traced = self.oracle._solve(problem, self.psi, trace=True)
            else:
                traced = (
                    with_one_iterate(solution)
                    if self._is_trusted
                    else validation.with_true_trace(solution, problem)
                )
            decision = GENERATOR if solution.stop_reason == VANISHES else ORDER_IDEAL
            loss, bound, leading = map(
                float, (solution.loss, solution.lower_bound, solution.leading_coefficient)
            )
            trace, iterates = cast(Trace, traced.trace), sparse.csr_array(traced.iterates)
            yield Step(problem.terms[-1], degree, decision, loss, bound, leading, trace, iterates)
