"""The interface of an oracle, and the solution that it returns."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

VANISHES, CANNOT_VANISH = "vanishes", "cannot_vanish"


class Trace(NamedTuple):
    """One entry per iterate, from the start on."""

    loss: np.ndarray  # the rmse
    gap: np.ndarray  # the Frank-Wolfe duality gap, which bounds the mean square's distance from its optimum
    nonzeros: np.ndarray


@dataclass(frozen=True, eq=False)
class Solution:
    """The polynomial `leading_coefficient * y - A @ coefficients`, and what the oracle knows about it.

    Attributes:
        loss: Its rmse.
        lower_bound: No admissible polynomial has a smaller rmse.
        stop_reason: "optimal", "vanishes", "cannot_vanish", "max_iterations" or "inaccurate".
        iterates: With `trace=True`, the coefficients of each iterate as rows, from the start on.
    """

    coefficients: np.ndarray
    loss: float
    lower_bound: float
    iterations: int = 0
    stop_reason: str = "optimal"
    leading_coefficient: float = 1.0
    trace: Trace | None = field(default=None, repr=False)
    iterates: np.ndarray | None = field(default=None, repr=False)


def decided(solution: Solution, vanishes: bool) -> Solution:
    """The solution with the stop reason that tells the template what to do with its term."""
    return replace(solution, stop_reason=VANISHES if vanishes else CANNOT_VANISH)


def with_one_iterate(solution: Solution) -> Solution:
    """The solution with the trace of an oracle that does not iterate."""
    loss, iterates = np.array([solution.loss]), solution.coefficients[None]
    trace = Trace(loss, loss**2 - solution.lower_bound**2, np.count_nonzero(iterates, axis=1))
    return replace(solution, trace=trace, iterates=iterates)


@runtime_checkable
class Oracle(Protocol):
    """Any object with `solve`.

    Two optional attributes say which polynomials are admissible: `radius`, the bound on the L1 norm of the
    coefficients (none by default), and `normalization`: "monic" (the default) for leading coefficient 1,
    "unit" for all coefficients having 2-norm 1, or "gradient" for a gradient-weighted norm of 1.

    If `solve` has a parameter `terms`, it is given the exponents of the columns of `A` and then those of `y`.
    If it has a parameter `gradients`, it is given an array of shape (variables, rows, columns + 1), which
    holds the partial derivatives of `[A y]` in the scaled variables.

    An optional method, `solve_many(panel, psi)`, solves for several border terms at once. With
    `A, Y = panel.matrices()` it returns one `Solution` for each column of `Y`, where a column that does not
    vanish is appended to `A` for the columns after it. If the method is missing or returns None, the fit
    calls `solve` for each term.
    """

    def solve(self, A: np.ndarray, y: np.ndarray, psi: float) -> Solution:
        """Minimize the rmse of `y - A @ x`. It may stop once the optimum is known to be on one side of `psi`.

        In a fit, `A` and `y` are reduced to one more row than columns; every rmse is as on the points.
        """
        ...
