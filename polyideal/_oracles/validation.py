"""Putting a question to any oracle, ours or the user's."""

import math
from dataclasses import replace
from typing import NamedTuple, TypeGuard

import numpy as np

from polyideal._checks import check_choice, check_number
from polyideal._oracles.base import ReducedOracle, in_ball
from polyideal._oracles.convex import Cvxpy
from polyideal._oracles.frank_wolfe import FrankWolfe
from polyideal._oracles.least_squares import LeastSquares
from polyideal._oracles.problem import Problem
from polyideal._oracles.protocol import Oracle, Solution
from polyideal._oracles.svd import SVD

BUILT_IN = {kind._name: kind for kind in (FrankWolfe, LeastSquares, SVD, Cvxpy)}
NORMALIZATIONS = ("monic", "unit")


class Rules(NamedTuple):
    """An oracle's name, and which polynomials it admits."""

    name: str
    normalization: str
    radius: float  # infinite where there is no ball

    def exact_solver(self) -> ReducedOracle:
        if self.normalization == "unit":
            return SVD()
        return LeastSquares() if math.isinf(self.radius) else FrankWolfe(self.radius)


def resolve(oracle: str | Oracle) -> tuple[Oracle, Rules]:
    if isinstance(oracle, str):
        check_choice("oracle", oracle, BUILT_IN)
        return resolve(BUILT_IN[oracle]())
    if isinstance(oracle, type) or not callable(getattr(oracle, "solve", None)):
        raise TypeError(
            f"oracle must be a name or an instance with a solve(A, y, psi) method, not {oracle!r}."
        )
    normalization, radius = getattr(oracle, "normalization", "monic"), getattr(oracle, "radius", None)
    check_choice("The oracle's normalization", normalization, NORMALIZATIONS)
    radius = math.inf if radius in (None, math.inf) else check_number("radius", radius, positive=True)
    if normalization == "unit" and radius < math.inf:
        raise ValueError("An oracle with the normalization 'unit' cannot have a radius.")
    name = oracle._name if is_built_in(oracle) else type(oracle).__name__
    return oracle, Rules(name, normalization, radius)


def is_built_in(oracle: object) -> TypeGuard[ReducedOracle]:
    """A user's subclass is not: it may override `solve`, which the shortcuts would pass by."""
    return type(oracle) in BUILT_IN.values()


def ask(oracle: Oracle, problem: Problem, psi: float | None) -> Solution:
    if is_built_in(oracle):
        return oracle._solve(problem, psi)
    solution, name = oracle.solve(*problem.matrices(), psi or 0.0), type(oracle).__name__
    if not isinstance(solution, Solution):
        raise TypeError(f"{name}.solve must return a polyideal.Solution, not a {type(solution).__name__}.")
    x = np.asarray(solution.coefficients, dtype=np.float64)
    if (
        x.shape != (len(problem),)
        or not np.isfinite(x).all()
        or not math.isfinite(solution.leading_coefficient)
    ):
        raise ValueError(f"{name}.solve must return {len(problem)} finite coefficients, one per column of A.")
    return replace(solution, coefficients=x)


def is_admissible(solution: Solution, rules: Rules) -> bool:
    x, leading = solution.coefficients, solution.leading_coefficient
    if rules.normalization == "unit":
        return math.isclose(math.hypot(leading, *x), 1, rel_tol=1e-12)
    return leading == 1 and in_ball(x, rules.radius)
