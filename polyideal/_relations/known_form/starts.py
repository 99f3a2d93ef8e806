"""Starting values for the parameters, found by fitting many seeded guesses at once to a few rows each."""

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._terms.parametric import ParametricEquation

_GUESSES, _ROBUST_GUESSES = 120, 600
_ROWS = 300  # on which the guesses are compared
_FINALISTS = 3
_LEAST_MOVE = 1e-6  # of a column's spread; a shorter move may be lost to rounding


def best_starts(
    equation: ParametricEquation, X: np.ndarray, deviations: np.ndarray, known: np.ndarray, robust: bool
) -> np.ndarray:
    """A few rows of parameters, the most promising first. `known` is NaN where the user gave no start.

    With `robust`, each guess is fitted to hardly more rows than there are parameters, so that some guesses
    see no stray row. The best are then refitted to the half of the rows that is nearest to them.
    """
    rng, count = np.random.default_rng(0), len(known)
    X = rng.permutation(np.unique(X, axis=0))[:_ROWS]
    guesses, is_offset = _guesses(equation, X, known, _ROBUST_GUESSES if robust else _GUESSES, rng)
    size = min(len(X), count + 1 if robust else 4 * count + 8)
    subsets = X[rng.random((len(guesses), len(X))).argsort(axis=1)[:, :size]]
    with np.errstate(all="ignore"):  # many guesses overflow or leave the equation's domain, and rank last
        # Half of the guesses first get their other parameters to match the offsets, which are near already.
        half = slice(None, None, 2)
        guesses[half] = _descend(equation, subsets[half], deviations, guesses[half], 12, ~is_offset, False)
        guesses = _descend(equation, subsets, deviations, guesses, 40)
        kept = (len(X) + count + 1) // 2 if robust else len(X)
        for survivors in (24, 12, 8) if robust else (8,):
            order, nearest, _ = _ranking(equation, X, deviations, guesses, kept)
            chosen = order[:survivors]
            guesses = _descend(equation, X[nearest[chosen]], deviations, guesses[chosen], 15)
        order, _, losses = _ranking(equation, X, deviations, guesses, kept)
    order = order[np.isfinite(losses[order])]
    is_new = np.r_[True, losses[order[1:]] > 1.01 * losses[order[:-1]]][: len(order)]
    return guesses[order[is_new][:_FINALISTS]]


def _guesses(
    equation: ParametricEquation, X: np.ndarray, known: np.ndarray, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Random parameters of the sizes that the columns suggest, and a mask of those that offset a column."""
    scaling = Scaling.standard(X)
    spreads, sizes = scaling.scale, np.hypot(scaling.shift, scaling.scale)
    powers = np.array([[1], [1], [2], [-1], [-2]])
    pool = np.r_[np.ones(2 * len(sizes)), (spreads**powers).ravel(), (sizes**powers).ravel()]
    picks = rng.integers(len(pool), size=(count, len(known)))
    picks[: count // 2] = picks[: count // 2, :1]  # parameters often share a unit, as an ellipsoid's axes do
    signs = np.where(rng.random(picks.shape) < 0.8, 1, -1)
    guesses = pool[picks] * signs * rng.lognormal(0, 0.7, picks.shape)

    # If g depends on a parameter p only through x - p or x + p, its slopes in p and x agree up to the sign.
    _, slopes, responses = equation.at(X[:8], np.abs(guesses[-32:, None]))
    finite = np.isfinite(slopes).all(axis=2) & np.isfinite(responses).all(axis=2)
    slopes, responses, is_offset = slopes[finite], responses[finite], np.zeros(len(known), dtype=bool)
    for parameter, column, sign in np.ndindex(len(known), X.shape[1], 2):
        direction = 1 - 2 * sign
        if slopes[:, column].any() and np.allclose(
            responses[:, parameter], -direction * slopes[:, column], atol=0
        ):
            distances = rng.normal(size=count) * rng.choice([0.1, 0.5, 3], count)
            guesses[:, parameter] = direction * (scaling.shift[column] + spreads[column] * distances)
            is_offset[parameter] = True
    return np.where(np.isnan(known), guesses, known), is_offset


def _ranking(
    equation: ParametricEquation, X: np.ndarray, deviations: np.ndarray, guesses: np.ndarray, kept: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The guesses' order from best to worst, each one's `kept` nearest rows, and its loss on those."""
    values, slopes, _ = equation.at(X, guesses[:, None])
    steepness, spreads = np.linalg.norm(slopes * deviations, axis=2), Scaling.standard(X).scale
    distances, widest = values / steepness, np.min(spreads / deviations)
    # A very steep g makes every first-order distance small, so g must really change its sign about there.
    moves = (2 * distances + _LEAST_MOVE * widest * np.sign(distances)) / steepness
    beyond = equation.at(X - moves[..., None] * slopes * deviations**2, guesses[:, None])[0]
    crosses = (np.sign(beyond) * np.sign(values) <= 0) & np.isfinite(steepness)
    squares = np.where(crosses, distances, np.maximum(np.abs(distances), widest)) ** 2
    nearest = squares.argsort(axis=1)[:, :kept]
    losses = np.take_along_axis(squares, nearest, axis=1).sum(axis=1)
    return losses.argsort(kind="stable"), nearest, losses


def _descend(
    equation: ParametricEquation,
    rows: np.ndarray,
    deviations: np.ndarray,
    guesses: np.ndarray,
    steps: int,
    free: np.ndarray | bool = True,
    normalize: bool = True,
) -> np.ndarray:
    """Take Levenberg-Marquardt steps from every guess at once, each on its own (rows, columns) points.

    The loss is Taubin's distance, or without `normalize` the mean square of g itself. SciPy's solver takes
    one start at a time, which would cost seconds for these hundreds.
    """
    guesses, damping = guesses.copy(), np.full(len(guesses), 1e-3)
    residuals, jacobians = _linearize(equation, rows, deviations, guesses, normalize)
    for _ in range(steps):
        lengths = np.linalg.norm(jacobians, axis=1, keepdims=True)
        lengths = np.where(free & (lengths > 0), lengths, np.inf)
        unit = np.nan_to_num(jacobians / lengths, posinf=0, neginf=0)
        normal = unit.mT @ unit + damping[:, None, None] * np.eye(guesses.shape[1])
        trials = guesses - np.linalg.solve(normal, unit.mT @ residuals[..., None])[..., 0] / lengths[:, 0]
        new_residuals, new_jacobians = _linearize(equation, rows, deviations, trials, normalize)
        better = np.sum(new_residuals**2, axis=1) < np.sum(residuals**2, axis=1)
        guesses[better], residuals[better] = trials[better], new_residuals[better]
        jacobians[better] = new_jacobians[better]
        damping = np.where(better, damping / 8, damping * 6).clip(1e-12, 1e8)
    return guesses


def _linearize(
    equation: ParametricEquation,
    rows: np.ndarray,
    deviations: np.ndarray,
    guesses: np.ndarray,
    normalize: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The residuals (guesses, rows), and their derivatives in the parameters."""
    values, slopes, responses = equation.at(rows, guesses[:, None])
    if not normalize:
        return values, responses
    steepness = np.sqrt(np.sum((slopes * deviations) ** 2, axis=2).mean(axis=1))[:, None, None]
    steepness[np.isinf(steepness)] = np.nan  # an overflow would make every residual 0
    # The derivative of the steepness in the parameters is that of the responses along the gradient.
    direction = slopes * deviations**2 / steepness
    length = 1e-6 / (np.abs(direction).max(axis=1) / np.ptp(rows, axis=1).clip(1e-150)).max(axis=1)
    length = length[:, None, None]
    change = (equation.at(rows + length * direction, guesses[:, None])[2] - responses) / length
    residuals = values[..., None] / steepness
    return residuals[..., 0], (responses - residuals * change.mean(axis=1, keepdims=True)) / steepness
