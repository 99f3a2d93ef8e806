"""Linear support vector machines along a path of penalties.

Each SVM minimizes `|w|^2 / 2 + C * sum(max(0, 1 - sign * (features @ w))^2)`, as scikit-learn's
`LinearSVC` does. That solver has neither a warm start nor dense linear algebra, and validation needs both:
it fits hundreds of SVMs to dense, strongly correlated features. docs/classification.md has the measurement.

Small problems are solved by Newton's method, and large ones by SciPy's L-BFGS.
"""

import warnings
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd

from polyideal._compile import compiled

_NEWTON_SIZE = 600  # past this many rows and columns, a Newton step costs more than it saves
_NEWTON_WORK = 1e10  # and likewise past this many multiplications for one step of all SVMs
_MAX_STEPS = 1000
_TOLERANCE = 1e-4  # on a step's decrease, relative to the objective
# The same for L-BFGS, whose last steps are many and gain little. Held-out losses settle at the rough one.
_LBFGS_TOLERANCE, _ROUGH_TOLERANCE = 3e-4, 4e-3
_RANK = 100  # of the preconditioner
_SAMPLE_ROWS = 5000  # the preconditioner is made from about so many rows
_SHARE_INSIDE = 0.2  # the preconditioner's first guess at the share of rows inside the margin
_TILE = 4  # rows, whose scores the compiled pass sums at once
_FIRST_STEPS = 6  # with that guess, after which these rows are roughly known


def svm_path(
    features: np.ndarray, signs: np.ndarray, penalties: Iterable[float], *, rough: bool = False
) -> Iterator[np.ndarray]:
    """Yield (p, k) weights for each C in turn, from (m, p) features and (m, k) signs of ±1.

    With `rough`, a large problem is solved only well enough to compare it with others on held-out points.
    """
    size = min(features.shape)
    small = size <= _NEWTON_SIZE and size * features.size * signs.shape[1] <= _NEWTON_WORK
    solver = _Newton(features) if small else _Lbfgs(features, _ROUGH_TOLERANCE if rough else _LBFGS_TOLERANCE)
    weights = np.zeros((features.shape[1], signs.shape[1]))
    for C in penalties:
        weights, converged = solver.solve(signs, C, weights)
        if not converged:
            message = f"The linear SVM did not converge at C={C:g}; a smaller C is easier."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        yield weights


def _objective(weights: np.ndarray, slack: np.ndarray, C: float) -> float:
    loss = np.maximum(slack, 0)
    return float(np.vdot(weights, weights) / 2 + C * np.vdot(loss, loss))


class _Newton:
    """Keerthi and DeCoste's method: on the rows inside the margin, the objective is a ridge regression."""

    def __init__(self, features: np.ndarray) -> None:
        self.features = np.ascontiguousarray(features, dtype=np.float64)
        self.kernel = self.features @ self.features.T if len(features) <= _NEWTON_SIZE else None

    def solve(self, signs: np.ndarray, C: float, start: np.ndarray) -> tuple[np.ndarray, bool]:
        solutions = [self._solve_one(*columns, C) for columns in zip(signs.T, start.T, strict=True)]
        weights, converged = zip(*solutions, strict=True)
        return np.column_stack(weights), all(converged)

    def _solve_one(self, sign: np.ndarray, weights: np.ndarray, C: float) -> tuple[np.ndarray, bool]:
        slack = 1 - sign * (self.features @ weights)
        for _ in range(_MAX_STEPS):
            step = self._ridge(np.flatnonzero(slack > 0), sign, 0.5 / C) - weights
            change = -sign * (self.features @ step)
            before = _objective(weights, slack, C)
            expected_gain = -(weights @ step + 2 * C * (np.maximum(slack, 0) @ change))
            if np.array_equal(slack > 0, slack + change > 0):
                return weights + step, True
            if expected_gain <= _TOLERANCE * before:
                return weights, True
            while _objective(weights + step, slack + change, C) > before - expected_gain / 100:
                step, change, expected_gain = step / 2, change / 2, expected_gain / 2
            weights, slack = weights + step, slack + change
        return weights, False

    def _ridge(self, rows: np.ndarray, sign: np.ndarray, damping: float) -> np.ndarray:
        """Fit the signs of these rows, through the smaller of the two equivalent systems."""
        block = self.features[rows]
        if len(rows) > block.shape[1]:
            return _solve_damped(block.T @ block, damping, sign[rows] @ block)
        kernel = block @ block.T if self.kernel is None else self.kernel[rows][:, rows]
        return _solve_damped(kernel, damping, sign[rows]) @ block


def _solve_damped(gram: np.ndarray, damping: float, right_side: np.ndarray) -> np.ndarray:
    gram.flat[:: len(gram) + 1] += damping
    return cho_solve(cho_factor(gram, lower=True, check_finite=False), right_side, check_finite=False)


class _Lbfgs:
    """L-BFGS on all SVMs at once, preconditioned in the few directions in which the features vary most.

    An SVM's curvature comes from its rows inside the margin, so each SVM has a preconditioner of its own.
    It is made from the rows that were inside when L-BFGS last ended.
    """

    def __init__(self, features: np.ndarray, tolerance: float) -> None:
        self.features, self.tolerance = np.ascontiguousarray(features), tolerance
        self.stride = 1 + len(features) // _SAMPLE_ROWS
        few = np.ascontiguousarray(features[:: 2 * self.stride])
        _, singular_values, directions = randomized_svd(few, _RANK, n_iter=1, random_state=0)
        self.directions = directions.astype(np.float64)
        self.coordinates = (features[:: self.stride] @ directions.T).astype(np.float64)
        # The features' sum of squares in any other direction is at most about this.
        self.rest = float(singular_values[-1]) ** 2 * len(features) / len(few)
        self.inside: np.ndarray | None = None  # (rows, SVMs)

    def solve(self, signs: np.ndarray, C: float, start: np.ndarray) -> tuple[np.ndarray, bool]:
        if self.inside is None:
            guess = np.full(signs.shape, _SHARE_INSIDE)
            start, _ = self._descend(signs, C, start, guess, min(_FIRST_STEPS, _MAX_STEPS), 1.0)
        assert self.inside is not None
        return self._descend(signs, C, start, self.inside, _MAX_STEPS, 0.1)

    def _descend(
        self, signs: np.ndarray, C: float, start: np.ndarray, inside: np.ndarray, steps: int, reach: float
    ) -> tuple[np.ndarray, bool]:
        """Take at most so many steps. With a `reach` of 1, the first could remove much of the loss."""
        features, precondition = self.features, self._preconditioner(inside, C)
        unit = reach * np.sqrt(C * max(inside.sum(), 1))  # L-BFGS's first step has length 1
        slack = np.empty(signs.shape)

        def objective_and_gradient(move: np.ndarray) -> tuple[float, np.ndarray]:
            weights = start + unit * precondition(move.reshape(start.shape))
            rows = np.ascontiguousarray(weights.T, features.dtype)
            pull = np.zeros_like(rows)
            _hinge_pass(features, signs, rows, slack, pull)
            return _objective(weights, slack, C), unit * precondition(weights - 2 * C * pull.T).ravel()

        options = {"ftol": self.tolerance, "maxiter": steps}
        found = minimize(
            objective_and_gradient, np.zeros(start.size), jac=True, method="L-BFGS-B", options=options
        )
        self.inside = slack > 0
        return start + unit * precondition(found.x.reshape(start.shape)), found.success

    def _preconditioner(self, inside: np.ndarray, C: float) -> Callable[[np.ndarray], np.ndarray]:
        """Multiplication of each SVM's column by an estimate of its Hessian to the power -1/2."""
        grams = [(self.coordinates.T * rows) @ self.coordinates for rows in inside[:: self.stride].T]
        squares, axes = np.linalg.eigh(self.stride * np.array(grams))
        elsewhere = (1 + 2 * C * self.rest * inside.mean(axis=0)) ** -0.5
        changes = (1 + 2 * C * np.maximum(squares, 0)) ** -0.5 - elsewhere[:, None]
        blocks = (axes * changes[:, None, :]) @ axes.transpose(0, 2, 1)

        def precondition(vectors: np.ndarray) -> np.ndarray:
            along = np.einsum("kij,jk->ik", blocks, self.directions @ vectors)
            return elsewhere * vectors + self.directions.T @ along

        return precondition


@compiled
def _hinge_pass(
    features: np.ndarray,
    signs: np.ndarray,
    weights: np.ndarray,
    slack: np.ndarray,
    pull: np.ndarray,
) -> None:
    """Fill in each row's `slack`, and add the rows inside the margin to `pull`, each times sign and slack.

    `weights` and `pull` have a row for each SVM. This takes half the time of two BLAS products, since it
    reads the features once and skips the rows outside the margin. The scores of four rows and two SVMs stay
    in registers.
    """
    last, svms, zero = len(features) - 1, len(weights), features.dtype.type(0)
    for i in range(0, last + 1, _TILE):
        a, b = features[i], features[min(i + 1, last)]
        c, d = features[min(i + 2, last)], features[min(i + _TILE - 1, last)]
        for k in range(0, svms, 2):
            u, v = weights[k], weights[min(k + 1, svms - 1)]
            au = bu = cu = du = av = bv = cv = dv = zero
            for j in range(len(a)):
                au, bu, cu, du = au + a[j] * u[j], bu + b[j] * u[j], cu + c[j] * u[j], du + d[j] * u[j]
                av, bv, cv, dv = av + a[j] * v[j], bv + b[j] * v[j], cv + c[j] * v[j], dv + d[j] * v[j]
            scores = (au, bu, cu, du), (av, bv, cv, dv)
            for svm in range(k, min(k + 2, svms)):
                for row in range(i, min(i + _TILE, last + 1)):
                    slack[row, svm] = 1 - signs[row, svm] * scores[svm - k][row - i]
                    if slack[row, svm] > 0:
                        size = features.dtype.type(signs[row, svm] * slack[row, svm])
                        source = features[row]
                        target = pull[svm]
                        for j in range(len(source)):
                            target[j] += size * source[j]
