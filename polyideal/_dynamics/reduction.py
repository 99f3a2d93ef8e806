"""One equation's likelihood on a few hundred samples, which is small enough for the search of formulas.

The search needs only how a candidate differs from the current right-hand side. Along a trajectory that
difference is smooth, so it is interpolated from a few *nodes*. The residual still comes from all samples.
"""

import numpy as np
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.linalg import orth

from polyideal._algebra.expressions import evaluate
from polyideal._dynamics.adjustment import LinearizedEquations
from polyideal._dynamics.track import Track
from polyideal._evidence.conventions import FIT_ERROR
from polyideal._evidence.residuals import TINY
from polyideal._search.generation import Problem

_LEAST_NODES, _MOST_NODES = 150, 300
_LEAST_NODES_IN_PIECE, _SHORTEST_EXCERPT = 6, 50
_NODE_SPACING = 0.7  # along the trajectory, in deviations of the variables and of the right-hand side


def reduced_problem(local: LinearizedEquations, target: int) -> Problem:
    """The regression of one equation, with the constants of the group's others left free."""
    data, own, states = local.data, local.group.index(target), local.model.states
    covariance = local.covariance(local.model.misfits)
    residual = covariance.whiten(local.residual.ravel())
    values = evaluate(local.expressions[own], states)
    if not data.track:
        rows = np.sort(np.random.default_rng(0).permutation(len(states))[: 2 * _MOST_NODES])
        weights = covariance.whiten(np.ones(len(states)))[rows] / data.units[target]
        return Problem(states[rows], values[rows] + residual[rows] / weights, weights)

    path = np.column_stack([states / data.scale, values / (values.std() or 1)])
    nodes, interpolation = _nodes(data.track, path / max(np.sqrt(path.shape[1]) / 2, 1))
    # Whitening looks only backwards in time, so the leading part of a piece can stand on its own.
    covered = abs(data.average) @ (np.diff(interpolation.indptr) == 0) == 0
    rows = np.repeat(covered, len(local.group))
    averages = (data.average @ interpolation).toarray() / data.units[target]
    transform = covariance.whiten(local.in_equation(target, averages))[rows]
    free = covariance.whiten(local.design(without=target))[rows]
    free = orth(free / (np.linalg.norm(free, axis=0) + TINY))
    both = np.column_stack([transform, residual[rows]])
    factor = np.asarray(np.linalg.qr(both - free @ (free.T @ both), mode="r"))[: len(nodes)]
    transform, residual = np.ascontiguousarray(factor[:, :-1]), factor[:, -1]
    # The floor is kept well below what the whole data resolve, so that it hides no finalist.
    floor = local.resolution(target, covariance) / 100
    return Problem(states[nodes], residual + transform @ values[nodes], None, transform, floor)


def _nodes(track: Track, path: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """Samples spaced evenly along `path`, and the (samples, nodes) matrix of cubic interpolation in time.

    If the path needs too many nodes, they cover only the leading part of some pieces.
    """
    steps = [
        np.linalg.norm(np.diff(path[piece], axis=0, prepend=path[piece][:1]), axis=1)
        for piece in track.pieces
    ]
    length = sum(each.sum() for each in steps) / _NODE_SPACING
    # Slow stretches get nodes too, so that none lasts long enough to bend the interpolation.
    idle = max(_LEAST_NODES - length, _LEAST_NODES / 3) / len(path)
    share = max(_MOST_NODES // len(track.pieces), _SHORTEST_EXCERPT)
    nodes: list[int] = []
    blocks = []
    for piece, step in zip(track.pieces, steps, strict=True):
        progress = np.cumsum(np.minimum(step / _NODE_SPACING + idle, 1))
        progress = progress[: np.searchsorted(progress, share, side="right")]
        block = np.zeros((len(step), 0))
        if len(nodes) < _MOST_NODES:
            marks = np.linspace(progress[0], progress[-1], max(round(progress[-1]), _LEAST_NODES_IN_PIECE))
            chosen = np.unique(np.rint(np.interp(marks, progress, np.arange(len(progress)))).astype(int))
            times, block = track.ticks[piece][: len(progress)], np.zeros((len(step), len(chosen)))
            spline = make_interp_spline(times[chosen], np.eye(len(chosen)), min(3, len(chosen) - 1))
            block[: len(times)] = spline(times)
            nodes += (piece.start + chosen).tolist()
        blocks.append(sparse.csr_array(np.where(np.abs(block) > FIT_ERROR, block, 0)))
    return np.array(nodes), sparse.block_diag(blocks, format="csr")
