"""The L1 reference oracle, on cvxpy and Clarabel."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import orth

from polyideal._checks import check_number
from polyideal._oracles.base import DEFAULT_RADIUS, NEGLIGIBLE_LOSS, ReducedOracle, into_ball
from polyideal._oracles.problem import SOLVER_ERROR, ReducedProblem
from polyideal._oracles.protocol import Solution

_TOLERANCES = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), 1e-11)  # about the least it reaches
_ONE_THREAD = threading.Lock()  # cvxpy numbers its variables with a counter that all threads share
AGREEMENT = 1e-6  # of a loss: the accuracy to which it must meet its bound, or another solver's optimum


@dataclass(frozen=True)
class Cvxpy(ReducedOracle):
    """Minimize `rmse(y - A x)` subject to `|x|_1 <= radius`, with an interior-point solver.

    The solver's status is not taken as evidence: loss, norm and lower bound are recomputed from its point.
    """

    radius: float = DEFAULT_RADIUS
    _name = "cvxpy"

    def __post_init__(self) -> None:
        check_number("radius", self.radius, positive=True)

    def _solve(self, problem: ReducedProblem, psi: float | None) -> Solution:
        rough, iterations = self._interior_point(problem)
        x, loss = rough, problem.loss(rough)
        bound = problem.bound(problem.residual(x), self.radius)
        for polished, residual in self._polished(problem, rough):
            bound = max(bound, problem.bound(residual, self.radius))
            if problem.loss(polished) <= loss + NEGLIGIBLE_LOSS * problem.size(x):
                x, loss = polished, problem.loss(polished)
            if converged := loss - bound <= problem.threshold(AGREEMENT * loss, x):
                break
        reason = "optimal" if converged else "inaccurate"
        return self._without_noise(problem, Solution(x, loss, min(bound, loss), iterations, reason), psi)

    def _interior_point(self, problem: ReducedProblem) -> tuple[np.ndarray, int]:
        import cvxpy

        if not problem.target.any():
            return np.zeros(len(problem)), 0
        with _ONE_THREAD:
            # The norm is not squared: squaring would square the accuracy that a small loss needs.
            x, unit = cvxpy.Variable(len(problem)), problem.target_norm
            residual = (problem.columns.T / unit) @ x - problem.target / unit
            program = cvxpy.Problem(cvxpy.Minimize(cvxpy.norm2(residual)), [cvxpy.norm1(x) <= self.radius])
            data, chain, inverse_data = program.get_problem_data(cvxpy.CLARABEL, solver_opts={})
        # `program.solve` would also warn that a solution "may be inaccurate", which the caller measures. That
        # warning could only be silenced for all threads at once.
        found = chain.invert(chain.solve_via_data(program, data, solver_opts=dict(_TOLERANCES)), inverse_data)
        point = np.ravel(found.primal_vars.get(x.id, np.zeros(len(problem))))
        return into_ball(point, self.radius), int(found.attr.get("num_iters") or 0)

    def _polished(self, problem: ReducedProblem, x: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Exact optima, with residuals, on the faces of the ball where `x` seems to lie, and inside it."""
        if np.abs(x).sum() > 0.99 * self.radius:
            for share in np.geomspace(AGREEMENT**0.5, SOLVER_ERROR, 4):  # under which a coefficient is 0
                face = np.abs(x) > share * np.abs(x).max()
                vertices = self.radius * np.diag(np.sign(x))[face]
                yield self._affine_optimum(problem, vertices[0], vertices[1:] - vertices[0], x * face)
        yield self._affine_optimum(problem, np.zeros(len(x)), np.eye(len(x)), x)

    def _affine_optimum(
        self, problem: ReducedProblem, origin: np.ndarray, directions: np.ndarray, near: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The minimizer over `origin + span(directions)` that is closest to `near`, if there are several."""
        x = origin + np.linalg.lstsq(directions.T, near - origin, rcond=None)[0] @ directions
        images = (directions @ problem.columns).T
        x = x + np.linalg.lstsq(images, problem.residual(x), rcond=None)[0] @ directions
        # The bound multiplies any error along the face by the radius, so project it away.
        residual = problem.residual(x)
        if images.size:
            basis = orth(images)
            residual -= basis @ (basis.T @ residual)
        return into_ball(x, self.radius), residual
