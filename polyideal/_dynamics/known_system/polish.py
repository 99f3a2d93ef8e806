"""Refitting the constants of given right-hand sides, so that their simulation follows long records."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.interpolate import make_interp_spline

from polyideal._algebra import expressions
from polyideal._algebra.expressions import Product, Sum, sum_of
from polyideal._evidence.constants import error_level
from polyideal._evidence.judge import Judgement
from polyideal._evidence.likelihood import fit_errors
from polyideal._evidence.residuals import Residuals
from polyideal._fitting.flow import Accuracy, Run, System
from polyideal._fitting.nonlinear import Problem, descend, spread_of
from polyideal._results.simulation import interpolate_controls

_ACCURACY = Accuracy(1e-6, 1e-5, 200)
_SEGMENTS, _STEPS = 12, 12  # more of either cost time, and hardly change the constants


class Polished(NamedTuple):
    trees: tuple[Sum, ...]
    factor: np.ndarray  # F, where F F' is the covariance of all the trees' constants in their order
    misses: np.ndarray  # for each state, the root mean square error of the simulated segments
    converged: bool


def polish(
    trees: Sequence[Sum],
    records: Sequence[tuple[np.ndarray, np.ndarray, np.ndarray]],
    order: int = 1,
    held: np.ndarray | None = None,
    length: int = 400,
) -> Polished | None:
    """Least squares on the error of simulation, from the trees' own constants. None if they cannot be solved.

    Segments of `length` rows are spread over the records, and each has its own fitted start, so the time does
    not grow with the records. A chaotic system needs segments that are short enough to follow.

    Args:
        trees: The derivatives of this `order`, in the states, their lower derivatives, and the controls.
        records: Each has rising times, and the complete states and controls with a row for each time.
        held: As for `interpolate_controls`.
    """
    count, width, controls = len(trees), len(trees) * order, records[0][2].shape[1]
    cuts = [
        (record, rows)
        for record in records
        for rows in np.array_split(np.arange(len(record[0])), -(-len(record[0]) // length))
    ]
    runs, seen, starts = [], [], []
    for place in np.unique(np.linspace(0, len(cuts) - 1, _SEGMENTS).round().astype(int)):
        t, states, inputs = (part[cuts[place][1]] for part in cuts[place][0])
        runs.append(Run(t, interpolate_controls(t, inputs, held), np.zeros(width)))
        seen.append(states)
        spline = make_interp_spline(t, states, min(max(order, 3), len(t) - 1))
        starts.append(np.concatenate([spline(t[0], k) for k in range(order)]))
    given = [expressions.constants(tree) for tree in trees]
    constants, firsts = np.concatenate(given), width + controls + 1 + np.cumsum([0, *map(len, given)])
    spreads, known = np.vstack(seen).std(axis=0) + np.finfo(float).tiny, len(constants)
    sizes = np.maximum(np.abs(starts).max(axis=0), np.outer(np.ptp(t) ** -np.arange(order), spreads).ravel())
    system = System(
        (*map(variable, range(count, width)), *map(expressions.constants_as_columns, trees, firsts.tolist())),
        tuple(variable(firsts[-1] + state) for state in range(width)),
        sizes,
        np.r_[np.where(constants == 0, 1, 0), sizes],
        controls,
    )

    def misses(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        residuals, slopes = [], []
        for run, states, start in zip(runs, seen, values[known:].reshape(-1, width), strict=True):
            found, own = system.with_slopes(np.r_[values[:known], start], run, _ACCURACY)
            residuals.append(((found[:, :count] - states) / spreads).ravel())
            slopes.append((own[:, :count] / spreads[:, None]).reshape(states.size, -1))
        of_starts = linalg.block_diag(*(each[:, known:] for each in slopes))
        return np.concatenate(residuals), np.c_[np.vstack(slopes)[:, :known], of_starts]

    first, cells = np.concatenate([constants, *starts]), sum(states.size for states in seen)
    free, linear = np.full(len(first), np.inf), np.zeros(len(first), dtype=bool)
    problem = Problem(
        lambda values, _: tuple(part[None] for part in misses(values[0])),  # type: ignore[arg-type, return-value]
        np.array([cells]),
        -free,
        free,
        linear,
        10 * _ACCURACY.tolerance * np.sqrt(cells),
    )
    found = descend(problem, first[None], np.zeros(1, dtype=int), _STEPS)
    if not np.isfinite(found.losses[0]):
        return None
    residuals = misses(found.values[0])[0].reshape(-1, count)
    level = error_level(found.losses[0], cells - len(first), False)[0]
    errors = (fit_errors(Residuals.of_target(each, 0 * each, 0)) for each in residuals.T)
    level *= max(Judgement(each).inflation for each in errors)
    factor = spread_of(problem, found.values, ~linear).factors[0, :known] * level
    parts = np.split(found.values[0, :known], firsts[1:-1] - firsts[0])
    return Polished(
        tuple(expressions.with_constants(tree, own.tolist()) for tree, own in zip(trees, parts, strict=True)),
        np.asarray(np.linalg.qr(factor.T, mode="r")).T,
        spreads * np.sqrt(np.mean(residuals**2, axis=0)),
        bool(found.converged[0]),
    )


def variable(place: int) -> Sum:
    return sum_of(Product(1, ((int(place), 1),)))
