"""The oracle for psi = 0 on few points, where floats have too few digits to tell which terms vanish.

On a dozen widely spread numbers x^7 is a combination of lower powers to 14 digits, though no relation holds.
So this oracle works with hundreds of digits, and tells a relation by a sudden fall of the loss.
"""

from decimal import Context, Decimal, localcontext
from math import prod

import numpy as np

from polyideal._algebra.scaling import ROUNDING, Scaling
from polyideal._algebra.terms import Term, raised
from polyideal._oracles.least_squares import LeastSquares
from polyideal._oracles.panel import Panel
from polyideal._oracles.problem import ReducedProblem
from polyideal._oracles.protocol import Solution, decided

INTERPOLATION = "interpolation"
_ARITHMETIC = Context(prec=400)
_ZERO = Decimal("1e-250")  # relative to a term: what is left of an exact 0 in that arithmetic
# Where no relation holds, the loss of x * t is about that of t times the distance between points along x. A
# loss below this share of the loss of t times the range of x is the rounding of points that obey a relation.
_SUDDEN_FALL = 1e-9


class Interpolation(LeastSquares):
    """Least squares by Gram-Schmidt in decimal arithmetic. One instance serves one fit."""

    _name = INTERPOLATION

    def __init__(self, X: np.ndarray, scaling: Scaling) -> None:
        """`X` holds the distinct points."""
        decimals = np.frompyfunc(Decimal, 1, 1)
        least = np.maximum(_SUDDEN_FALL * np.ptp(X, axis=0), ROUNDING * np.abs(X).max(axis=0))
        self._least_falls = decimals(least / scaling.scale)
        self._losses: dict[Term, Decimal] = {}  # of the terms of O
        self._norms: list[Decimal] = []
        # Each row is an orthonormal polynomial: its values at the points, and then its coefficients.
        self._basis = np.zeros((0, 2 * len(X) + 1), object)
        with localcontext(_ARITHMETIC):
            self._points = (decimals(X) - decimals(scaling.shift)) / decimals(scaling.scale)
            self._decide((0,) * X.shape[1], None)

    def solve_many(self, panel: Panel, psi: float) -> list[Solution]:  # type: ignore[override]
        solutions: list[Solution] = []
        with localcontext(_ARITHMETIC):
            for problem in panel.problems(solutions):
                solutions.append(self._decide(problem.terms[-1], problem))
        return solutions

    def _decide(self, term: Term, problem: ReducedProblem | None) -> Solution:
        rows, count = len(self._points), len(self._basis)
        factors = (self._points[:, column] ** power for column, power in enumerate(term) if power)
        values = prod(factors, start=np.full(rows, Decimal(1)))
        norm = (values @ values).sqrt()
        polynomial = np.append(values, np.arange(rows + 1) == count) * Decimal(1)
        for earlier in self._basis:
            polynomial -= (earlier[:rows] @ polynomial[:rows]) * earlier
        loss = (polynomial[:rows] @ polynomial[:rows]).sqrt()
        tail = -polynomial[rows : rows + count]
        x = np.where(np.abs(tail) * self._norms > _ZERO * norm, tail, 0).astype(float)

        parents = ((raised(term, column, -1), column) for column, power in enumerate(term) if power)
        least = min((self._losses[t] * self._least_falls[column] for t, column in parents), default=0)
        if problem is None or loss > max(least, _ZERO * norm):
            self._basis, self._losses[term] = np.vstack([self._basis, polynomial / loss]), loss
            self._norms.append(norm)
            rmse = float(loss) / rows**0.5
            return decided(Solution(x, rmse, rmse), False)
        solution = Solution(x, problem.loss(x), 0.0)
        # The rounding of the points gives a relation terms like 1e-16*x. An interpolant needs all its terms.
        is_relation = loss > _ZERO * norm
        return decided(self._without_noise(problem, solution, None) if is_relation else solution, True)
