"""Formulas in two pieces. The search finds a bend as an absolute value, and a jump is found here."""

import numpy as np

from polyideal._algebra import expressions
from polyideal._algebra.expressions import Call, Product, Sum, constants, sum_of, two_pieces, with_constants
from polyideal._evidence.elimination import weak_terms
from polyideal._fitting.estimate import Estimate
from polyideal._formulas.candidates import Candidate
from polyideal._search.generation import Forms, Problem, Search
from polyideal._search.generation.normal_form import normal_form

_NUDGE = 1e-4  # of a standard error, by which a constant is moved to see how those of the pieces follow


def with_jump(current: Candidate, forms: Forms) -> Candidate | None:
    """The split of one column at which two linear pieces fit best, each then in the form that suits it."""
    data, weights = current.data, 1 / current.errors.deviations
    design = np.column_stack([np.ones(len(data.y)), (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)])
    rows = np.c_[design, data.y] * weights[:, None]
    splits = [(*split, column) for column, x in enumerate(data.X.T) if (split := _best_split(rows, x))]
    if not splits:
        return None
    _, place, column = max(splits)
    problems = (current.problem(weights, (data.X[:, column] < place) == side) for side in (True, False))
    pieces = (Search(problem, forms, fresh=False).ranked()[0].expression for problem in problems)
    return Candidate(data, two_pieces(column, place, *pieces))


def _best_split(rows: np.ndarray, column: np.ndarray) -> tuple[float, float] | None:
    """The squares of the last of `rows` that the others explain on both sides, and the middle of the gap."""
    order = np.argsort(column, kind="stable")
    column, sums = column[order], np.cumsum(rows[order, :-1, None] * rows[order, None], axis=0)
    ends = np.flatnonzero(np.diff(column) > 0)
    if not len(ends := ends[np.minimum(ends + 1, len(rows) - ends - 1) > rows.shape[1]]):
        return None
    sides, ridge = np.array([sums[ends], sums[-1] - sums[ends]]), 1e-12 * np.diag(sums[-1].diagonal())
    gains = np.sum(sides[..., -1:] * np.linalg.solve(sides[..., :-1] + ridge, sides[..., -1:]), axis=0)
    best = ends[np.argmax(gains := gains[..., 0].sum(axis=1))]
    return float(gains.max()), float(column[best : best + 2].mean())


def in_pieces(tree: Sum, factor: np.ndarray, rows: Problem) -> tuple[Sum, np.ndarray]:
    """A formula with a break as two pieces, and the error factor of their constants. Others are kept."""
    if jump := expressions.pieces_of(tree):
        # It may lie anywhere between two rows, which its derivative of zero does not show.
        x, place, factor = rows.X[:, jump[0]], jump[1], factor.copy()
        factor[0], factor[:, 0] = 0.0, 0.0
        factor[0, 0] = (x[x >= place].min() - x[x < place].max()) / np.sqrt(12)
        return tree, factor
    if not (pieces := _unbent(tree, rows)):
        return tree, factor
    values, own = np.array(constants(tree)), np.array(constants(pieces))
    moved = (_unbent(with_constants(tree, (values + _NUDGE * error).tolist()), rows) for error in factor.T)
    changes = np.transpose([constants(each or pieces) - own for each in moved]) / _NUDGE
    # A piece may well be flat, or pass through the origin.
    zeros, constraint = weak_terms(own, changes, np.r_[0.0, np.full(len(own) - 1, rows.prior.constant)])
    estimate = Estimate(tuple(own), own, changes).given(constraint)
    numbers = [0 if place in zeros else value for place, value in enumerate(estimate.coefficients.tolist())]
    column, place, *parts = expressions.pieces_of(with_constants(pieces, numbers))
    parts = [sum_of(*(term for term in part.terms if term.coefficient)) for part in parts]
    return two_pieces(column, place, *parts), np.delete(estimate.error_factor, zeros, axis=0)


def _unbent(tree: Sum, rows: Problem) -> Sum | None:
    """The pieces of a sum of monomials and a multiple of |a + b*x|, if that bends among the rows."""
    plain = [term for term in tree.terms if not any(isinstance(base, Call) for base, _ in term.powers)]
    match [term for term in tree.terms if term not in plain]:
        case [Product(size, ((Call("abs", Sum((Product(a, ()), Product(b, ((int(x), 1),))))), 1),))]:
            if rows.X[:, x].min() < (place := float(-a / b)) < rows.X[:, x].max():
                slopes = (sign * float(size) * abs(float(b)) for sign in (-1, 1))
                sums = (sum_of(*plain, Product(-s * place), Product(s, ((x, 1),))) for s in slopes)
                return two_pieces(x, place, *(normal_form(each, rows) for each in sums))
    return None
