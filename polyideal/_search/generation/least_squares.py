"""Fit the constants of one expression, and predict what further columns would gain.

The fit takes Levenberg-Marquardt steps with variable projection, as `_fitting.nonlinear` does. A search makes
thousands of small fits one after another, so this one has no groups or bounds and uses normal equations.
"""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from polyideal._algebra.expressions import Number, Sum, constants, evaluate, with_constants
from polyideal._search.generation.problem import SAMPLE_ROWS, SMALLEST, Problem, ScoredExpression
from polyideal._search.generation.program import Program

SHORT_FIT, LONG_FIT = 4, 20  # iterations: to rank a proposal, and to converge
_RIDGE = 1e-14  # times the diagonal: it keeps dependent columns solvable, and later steps remove its bias
_DEPENDENT = 1e-11  # the share of its square that a column must keep outside the span of the others
_SETTLED = 0.02  # a step that gains less chi-square than this ends the fit
_DAMPING = 1e-4  # of the first step. A step with its reciprocal that still fails shows a minimum
_DAMPING_FACTOR = 25
_SAME = 1e4  # times the squares of rounding, within which two expressions have the same values
_UNTRUSTED = 1e-4  # the share of the squares that no linear model is believed to remove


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
        self.problem, self.program, self._source = problem, Program(problem, expression), expression
        self._linear = np.array([term.slot for term in self.program.linear], dtype=int)
        best = self._try(np.array(constants(expression)))
        if best.squares < np.inf and len(best.constants):
            best = self._descend(best, iterations)
        self.constants, self.residual, self.squares = best

    @cached_property
    def expression(self) -> Sum:
        return with_constants(self._source, self.constants.tolist())

    def with_exact(self, exact: Mapping[int, Number], step: np.ndarray) -> Sum:
        """The expression after a step, with exact numbers in some slots."""
        values = self.program.moved(self.constants, step).tolist()
        return with_constants(self._source, (exact.get(slot, value) for slot, value in enumerate(values)))

    @cached_property
    def linearization(self) -> "Linearization":
        """The program's nodes then hold their values and derivatives at the fit too."""
        self.program.root.forward(self.constants)
        return Linearization(self.problem, self._jacobian(len(self.constants)), self.residual)

    @cached_property
    def errors(self) -> np.ndarray:
        """Times its transpose, the covariance of the constants."""
        variance = max(self.squares, self.problem.floor) / max(self.problem.count - len(self.constants), 1)
        return self.linearization.error_factor * math.sqrt(variance)

    def scored(self, priced_as: Sum | None = None) -> ScoredExpression:
        """With few rows to spare, a constant removes more than its share of the residual, and costs more."""
        rows = self.problem.count
        cost = self.problem.prior.of(priced_as or self.expression) * rows / max(rows - len(self.constants), 1)
        return ScoredExpression(self.expression, self.squares, cost, self.problem.score(self.squares, cost))

    @property
    def is_defined(self) -> bool:
        """Whether it is finite on every row. Under a fitted exponent the fit takes 0 for a tiny number."""
        if self.squares == np.inf or not any(term.exponents for term in self.program.terms):
            return self.squares < np.inf
        return bool(np.isfinite(evaluate(self.expression, self.problem.X)).all())

    def _jacobian(self, count: int) -> np.ndarray:
        """The (constants, targets) weighted derivatives at the constants of the last forward pass."""
        jacobian = np.empty((count, len(self.problem.X)))
        self.program.root.backward(1.0, jacobian)
        # A root has no finite slope at zero, and such a row then says nothing about the constant.
        if not math.isfinite(jacobian.sum()):
            jacobian[~np.isfinite(jacobian)] = 0.0
        return self.problem.observe(jacobian)

    def _try(self, constants: np.ndarray) -> _Iterate:
        """The residual at these constants, once the coefficients of the outer sum are solved for."""
        problem, program = self.problem, self.program
        values = np.empty((len(self._linear) + 1, len(problem.X)))
        values[-1] = program.root.forward(constants)
        for row, term in enumerate(program.linear):
            values[row] = term.value
        values = problem.observe(values)
        columns, residual = values[:-1], problem.weighted_target - values[-1]
        if len(columns):
            change = _solve(columns.dot(columns.T), columns.dot(residual), _RIDGE)
            constants[self._linear] += change
            residual -= change.dot(columns)
            for term in program.linear:
                term.size = constants[term.slot]
        squares = float(residual.dot(residual))
        return _Iterate(constants, residual, squares if squares < np.inf else np.inf)

    def _descend(self, best: _Iterate, iterations: int) -> _Iterate:
        nonlinear = np.ones(len(best.constants))
        nonlinear[self._linear] = 0.0
        if not nonlinear.any():
            return self._try(best.constants)  # a second solve recovers the digits that the first one lost
        damping, stale = _DAMPING, True
        for _ in range(iterations):
            if stale:
                jacobian = self._jacobian(len(nonlinear))
                gram, slope = jacobian.dot(jacobian.T), jacobian.dot(best.residual)
            step = _solve(gram.copy(), slope, _RIDGE + damping * nonlinear)
            trial = self._try(self.program.moved(best.constants, step))
            gain = (best.squares - trial.squares) * self.problem.count / max(best.squares, SMALLEST)
            if stale := gain > 0:
                best = trial
            settled = abs(gain) < _SETTLED and damping < _DAMPING
            if settled or damping > 1 / _DAMPING or best.squares < _DAMPING**2 * self.problem.floor:
                break
            damping = damping / _DAMPING_FACTOR if stale else max(damping, _DAMPING**2) * _DAMPING_FACTOR
        return best


@np.errstate(all="ignore")
def fit_constants(problem: Problem, expression: Sum, iterations: int = 2 * LONG_FIT) -> ConstantsFit | None:
    """Refit the constants of an expression. None if it is undefined on some row."""
    solution = ConstantsFit(problem, expression, iterations)
    return solution if solution.is_defined else None


def same_function(problem: Problem, first: Sum, second: Sum) -> bool:
    """Whether a refit gives `second` the very values of `first`, as when an identity rewrites it."""
    X = problem.X[:: -(-len(problem.X) // SAMPLE_ROWS)]
    clean = Problem(X, evaluate(first, X))
    fit = fit_constants(clean, second)
    return fit is not None and fit.squares <= _SAME * clean.floor


def _solve(gram: np.ndarray, right: np.ndarray, ridge: float | np.ndarray) -> np.ndarray:
    """Solve with the diagonal grown by the share `ridge`, in place. Zero if there is no Cholesky factor."""
    diagonal = gram.ravel()[:: len(right) + 1]
    diagonal += diagonal * ridge + SMALLEST
    _, solution, failed = lapack.dposv(gram.T, right, overwrite_a=True)
    return np.zeros(len(right)) if failed else solution


class Linearization:
    """A weighted residual, and the span of the derivatives by which a refit could lower it.

    A new column is scored by how much it lowers the residual once both are projected off that span. This is
    the linear oracle of a fully corrective conditional gradient method, and scores thousands at once.
    """

    def __init__(self, problem: Problem, jacobian: np.ndarray, residual: np.ndarray) -> None:
        lengths = np.sqrt(np.sum(jacobian**2, axis=1, keepdims=True) + SMALLEST)
        unit = np.nan_to_num(jacobian / lengths)
        sizes, vectors = np.linalg.eigh(unit @ unit.T)
        vectors /= np.sqrt(np.abs(sizes) + _DEPENDENT / 2)
        self.problem, self.error_factor = problem, vectors / lengths
        basis = vectors[:, sizes > _DEPENDENT].T @ unit
        self.residual = residual - (basis @ residual) @ basis
        self.squares = float(self.residual @ self.residual)
        self._directions = np.vstack([self.residual, basis])

    def left(self, gains: Any) -> Any:
        """The squares after these gains."""
        return np.maximum(self.squares - gains, _UNTRUSTED * self.squares)

    def gains(self, columns: np.ndarray, squares: np.ndarray, factor: Any) -> tuple[np.ndarray, np.ndarray]:
        """How much each row of `columns` times `factor` would lower the squares, and its coefficient then."""
        matches, lengths = self.project(columns, squares, factor)
        coefficients = np.where(lengths > 0, matches / lengths, 0.0)
        return coefficients * matches, coefficients

    def project(self, columns: np.ndarray, squares: np.ndarray, factor: Any) -> tuple[np.ndarray, np.ndarray]:
        """For each column times `factor`: its product with the residual, and its square off the span.

        `squares` holds the squares of `columns`, which many calls share. A useless column gets zeros.
        """
        if self.problem.transform is None:
            factor = factor * self.problem.weights
            products, lengths = columns @ (self._directions * factor).T, squares @ (factor * factor)
        else:
            observed = self.problem.observe(columns * factor)
            products, lengths = observed @ self._directions.T, np.einsum("ij,ij->i", observed, observed)
        outside = lengths - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
        usable = (outside > _DEPENDENT * lengths) & (lengths < np.inf)
        return np.where(usable, products[:, 0], 0.0), np.where(usable, outside, 0.0)
