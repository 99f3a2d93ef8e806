"""Calling any oracle, built in or the user's own, and validating what it returns."""

import inspect
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from polyideal._checks import check_choice, check_number
from polyideal._oracles.base import BALL_SLACK, ReducedOracle, in_ball
from polyideal._oracles.convex import Cvxpy
from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._oracles.least_squares import LeastSquares
from polyideal._oracles.panel import Panel
from polyideal._oracles.problem import MAX_VALUE, ReducedProblem
from polyideal._oracles.protocol import Oracle, Solution, Trace
from polyideal._oracles.svd import SVD, GradientWeighted

BUILT_IN = {kind._name: kind for kind in (FrankWolfe, LeastSquares, SVD, Cvxpy, GradientWeighted)}
_METHODS = ("solve", "solve_many")
_BUILT_IN_METHODS = {getattr(kind, name, None) for kind in BUILT_IN.values() for name in _METHODS}


class Rules(NamedTuple):
    """An oracle's name, and which polynomials it admits."""

    name: str
    normalization: str
    radius: float  # infinite where there is no ball

    @classmethod
    def checked(cls, name: str, normalization: Any, radius: Any) -> "Rules":
        """From what an oracle or a file states. A radius of None means no ball."""
        check_choice("The oracle's normalization", normalization, ("monic", "unit", "gradient"))
        radius = math.inf if radius in (None, math.inf) else check_number("radius", radius, positive=True)
        if normalization != "monic" and radius < math.inf:
            raise ValueError(f"An oracle with the normalization {normalization!r} cannot have a radius.")
        return cls(str(name), normalization, radius)

    def admit(self, solution: Solution, problem: ReducedProblem) -> bool:
        """Whether the polynomial has this normalization and lies in this ball."""
        x, leading = solution.coefficients, solution.leading_coefficient
        if self.normalization == "monic":
            return leading == 1 and in_ball(x, self.radius)
        return abs(math.hypot(*problem.weights(self.normalization) * np.append(x, leading)) - 1) <= BALL_SLACK

    def exact_solver(self) -> ReducedOracle:
        """The built-in oracle that finds the optimum among these polynomials."""
        if self.normalization != "monic":
            return SVD() if self.normalization == "unit" else GradientWeighted()
        return LeastSquares() if math.isinf(self.radius) else FrankWolfe(self.radius)


def resolve(oracle: str | Oracle, psi: float | None = None) -> tuple[Oracle, Rules]:
    """The oracle for the argument `oracle=` of a fit, and its rules.

    At psi = 0 the points alone fix each generator, so the default oracle then has no ball that could decide.
    Its radius is one that no generator reaches.
    """
    if psi == 0 and oracle == FrankWolfe._name:
        return FrankWolfe(math.sqrt(MAX_VALUE)), Rules(FrankWolfe._name, "monic", math.inf)
    if isinstance(oracle, str):
        check_choice("oracle", oracle, BUILT_IN)
        return resolve(BUILT_IN[oracle]())
    if isinstance(oracle, type) or not callable(getattr(oracle, "solve", None)):
        raise TypeError(
            f"oracle must be a name or an instance with a solve(A, y, psi) method, not {oracle!r}."
        )
    name = next((name for name, kind in BUILT_IN.items() if type(oracle) is kind), type(oracle).__name__)
    normalization, radius = getattr(oracle, "normalization", "monic"), getattr(oracle, "radius", None)
    return oracle, Rules.checked(name, normalization, radius)


def is_built_in(oracle: object) -> TypeGuard[ReducedOracle]:
    """Whether this is a built-in oracle, with no method replaced by a subclass or by assignment."""
    return type(oracle) in BUILT_IN.values() and all(_is_built_in(oracle, name) for name in _METHODS)


def _is_built_in(oracle: object, name: str) -> bool:
    method = getattr(oracle, name, None)
    return getattr(method, "__func__", method) in _BUILT_IN_METHODS


def call_solve(oracle: Oracle, problem: ReducedProblem, psi: float | None) -> Solution:
    """Solve one problem. A built-in oracle takes it as it is, which saves reducing it a second time."""
    if is_built_in(oracle):
        return oracle._solve(problem, psi)
    wanted, extras = inspect.signature(oracle.solve).parameters, dict[str, Any]()
    if "terms" in wanted:
        extras["terms"] = problem.terms
    if "gradients" in wanted:
        extras["gradients"] = problem.gradients()
    solution = oracle.solve(*problem.matrices(), psi or 0.0, **extras)
    return check_solution(solution, problem, f"{type(oracle).__name__}.solve")


def call_solve_many(oracle: Any, panel: Panel, psi: float) -> Sequence[Solution] | None:
    """Solve a whole panel, or return None if the oracle cannot.

    A built-in `solve_many` stands in for the built-in `solve`, so it is not used once that has been replaced.
    """
    is_usable = _is_built_in(oracle, "solve") or not _is_built_in(oracle, "solve_many")
    method = getattr(oracle, "solve_many", None) if is_usable else None
    if (solutions := method and method(panel, psi)) is None:
        return None
    solutions = solutions if isinstance(solutions, Sequence) else list(solutions)
    if len(solutions) != len(panel):
        raise ValueError(
            f"{type(oracle).__name__}.solve_many must return {len(panel)} solutions, one per border term, "
            f"not {len(solutions)}."
        )
    return solutions


def check_solution(solution: object, problem: ReducedProblem, method: str) -> Solution:
    """Refuse anything from a user's `method` that is not a polynomial for this problem."""
    if not isinstance(solution, Solution):
        raise TypeError(f"{method} must return a polyideal.Solution, not a {type(solution).__name__}.")
    x = np.array(solution.coefficients, dtype=np.float64)
    if x.shape != (len(problem),) or not np.isfinite(np.append(x, solution.leading_coefficient)).all():
        raise ValueError(f"{method} must return {len(problem)} finite coefficients, one per column of A.")
    iterates = None if solution.iterates is None else np.array(solution.iterates, np.float64, ndmin=2)
    if iterates is not None and iterates.size and iterates.shape[1:] != x.shape:
        raise ValueError(f"{method} must return iterates as rows of {len(problem)} coefficients.")
    return replace(solution, coefficients=x, iterates=iterates)


def with_true_trace(solution: Solution, problem: ReducedProblem) -> Solution:
    """A user's solution with each iterate's loss computed again, and with no gap that it did not give."""
    iterates, given = solution.iterates, solution.trace and Trace(*map(np.asarray, solution.trace))
    if iterates is None or not iterates.size:
        iterates = solution.coefficients[None]
        if given:
            return replace(solution, trace=given, iterates=iterates)
    losses = np.array([problem.loss(x, solution.leading_coefficient) for x in iterates])
    gaps = given.gap if given and len(given.gap) == len(losses) else np.full(len(losses), np.nan)
    return replace(solution, trace=Trace(losses, gaps, np.count_nonzero(iterates, axis=1)), iterates=iterates)
