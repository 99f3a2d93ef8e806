"""Fit the constants of one expression, by Levenberg-Marquardt steps with variable projection."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyideal._algebra.expressions import Sum, evaluate
from polyideal._search.generation.problem import Problem
from polyideal._search.generation.program import Program

_RIDGE = 1e-14  # times the diagonal: it keeps dependent columns solvable, and later steps remove its bias
_SETTLED = 0.02  # a step that gains less chi-square than this ends the fit
_MAX_DAMPING = 1e4  # a step this short that still fails shows a minimum


class _Iterate(NamedTuple):
    constants: np.ndarray
    residual: np.ndarray
    squares: float


class ConstantsFit:
    """The constants of a form after at most `iterations` steps from those of `expression`.

    `squares` is infinite if the expression is undefined on some row. Overflow is expected on the way, so
    callers silence NumPy's floating-point warnings.
    """

    def __init__(self, problem: Problem, expression: Sum, iterations: int) -> None:
        self.problem, self.program = problem, Program(problem, expression)
        self._linear = np.array([term.slot for term in self.program.linear], dtype=int)
        self.converged = False
        best = self._try(self.program.start.copy())
        if best.squares < np.inf and len(best.constants):
            best = self._descend(best, iterations)
        self.constants, self.residual, self.squares = best

    @cached_property
    def expression(self) -> Sum:
        return self.program.expression(self.constants)

    @cached_property
    def jacobian(self) -> np.ndarray:
        """The (constants, targets) weighted derivatives. The program's nodes then hold their values too."""
        self.program.root.forward(self.constants)
        return self._jacobian(self.constants)

    @cached_property
    def error_factor(self) -> np.ndarray:
        """Times its transpose, the covariance of the constants for a unit variance of the residuals."""
        lengths = np.linalg.norm(self.jacobian, axis=1, keepdims=True) + 1e-150
        unit = np.nan_to_num(self.jacobian / lengths)
        sizes, vectors = np.linalg.eigh(unit @ unit.T)
        return vectors / np.sqrt(np.abs(sizes) + 100 * _RIDGE) / lengths

    @property
    def is_defined(self) -> bool:
        """Whether the expression, as it is written, is finite on every row.

        With a fitted exponent the fit alone does not show that: it takes a zero for a tiny number, and it
        keeps the size of a term apart from the units of its columns.
        """
        if self.squares == np.inf or not any(term.columns for term in self.program.terms):
            return self.squares < np.inf
        return bool(np.isfinite(evaluate(self.expression, self.problem.X)).all())

    @property
    def variance(self) -> float:
        return max(self.squares, self.problem.floor) / max(self.problem.count - len(self.constants), 1)

    def _jacobian(self, constants: np.ndarray) -> np.ndarray:
        jacobian = self.program.jacobian(constants)
        # A root has no finite slope at zero, and such a row then says nothing about the constant.
        if not math.isfinite(jacobian.sum()):
            jacobian[~np.isfinite(jacobian)] = 0.0
        return self.problem.observe(jacobian)

    def _try(self, constants: np.ndarray) -> _Iterate:
        """The residual at these constants, once the coefficients of the outer sum are solved for."""
        problem, program = self.problem, self.program
        values = program.root.forward(constants)
        if not isinstance(values, np.ndarray):
            values = np.full(len(problem.X), values)
        residual = problem.weighted_target - problem.observe(values)
        if len(self._linear):
            columns = np.empty((len(self._linear), len(values)))
            for row, term in enumerate(program.linear):
                columns[row] = term.value
            columns = problem.observe(columns)
            change = _solve(columns.dot(columns.T), columns.dot(residual), _RIDGE)
            constants[self._linear] += change
            residual -= change.dot(columns)
        squares = float(residual.dot(residual))
        return _Iterate(constants, residual, squares if squares < np.inf else np.inf)

    def _descend(self, best: _Iterate, iterations: int) -> _Iterate:
        nonlinear = np.ones(len(best.constants))
        nonlinear[self._linear] = 0.0
        if not nonlinear.any():
            self.converged = True
            return self._try(best.constants)  # a second solve recovers the digits that the first one lost
        damping, stale = 1e-4, True
        for _ in range(iterations):
            if stale:
                jacobian = self._jacobian(best.constants)
                gram, slope = jacobian.dot(jacobian.T), jacobian.dot(best.residual)
            step = _solve(gram.copy(), slope, _RIDGE + damping * nonlinear)
            trial = self._try(self.program.moved(best.constants, step))
            gain = (best.squares - trial.squares) * self.problem.count / max(best.squares, 1e-300)
            stale = gain > 0
            if stale:
                best = trial
            settled = abs(gain) < _SETTLED and damping < 1e-4
            if settled or damping > _MAX_DAMPING or best.squares < 1e-8 * self.problem.floor:
                self.converged = True
                break
            damping = damping / 30 if stale else max(damping * 20, 1e-7)
        return best


def _solve(gram: np.ndarray, right: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """Solve with the diagonal grown by the share `ridge`, which overwrites `gram`.

    The answer is zero where rounding leaves no Cholesky factor.
    """
    if len(right) == 1:
        return right / (gram[0] * (1 + ridge) + 1e-300)
    diagonal = gram.ravel()[:: len(right) + 1]
    diagonal += diagonal * ridge + 1e-300
    _, solution, failed = lapack.dposv(gram.T, right, overwrite_a=True)
    return np.zeros(len(right)) if failed else solution
