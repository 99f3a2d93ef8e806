"""Formulas in two pieces. The search finds a bend as an absolute value, and a jump is found here."""

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    constants,
    operands,
    operation,
    sum_of,
    variables,
    with_constants,
)
from polyideal._evidence.elimination import weak_terms
from polyideal._fitting.estimate import Estimate
from polyideal._formulas.candidates import Candidate, Data
from polyideal._search.generation import Forms, Problem, Search
from polyideal._search.generation.normal_form import normal_form

_PIECE_ROWS = 4  # the fewest on either side of a jump
_NUDGE = 1e-4  # of a standard error, by which a constant is moved to see how those of the pieces follow


class Jump(Candidate):
    def __init__(self, data: Data, column: int, place: float, pieces: list[Sum]) -> None:
        super().__init__(data, _pieces(column, place, *pieces))
        self._tree = _pieces(column, float(place * data.units[column]), *map(data.written, pieces))

    @property
    def written(self) -> tuple[Sum, np.ndarray, np.ndarray]:
        return self._tree, np.array([constants(self._tree)]), np.ones(len(constants(self._tree)), dtype=bool)


def with_jump(current: Candidate, forms: Forms) -> Candidate | None:
    """The split of one column at which two linear pieces fit best, each then in the form that suits it."""
    data, weights = current.data, 1 / current.errors.deviations
    design = np.column_stack([np.ones(len(data.y)), (data.X - data.X.mean(axis=0)) / data.X.std(axis=0)])
    splits = [_best_split(design * weights[:, None], data.y * weights, column) for column in data.X.T]
    column = int(np.argmax([gain for gain, _ in splits]))
    gain, place = splits[column]
    if not gain > -np.inf:
        return None
    below = data.X[:, column] < place
    pieces = [
        Search(current.problem(weights, rows), forms, fresh=False).best.expression for rows in (below, ~below)
    ]
    return Jump(data, column, place, pieces)


def _best_split(design: np.ndarray, y: np.ndarray, column: np.ndarray) -> tuple[float, float]:
    """The squares that least squares on both sides explain, and the middle of the gap between those."""
    order = np.argsort(column, kind="stable")
    column, rows = column[order], design[order]
    grams, products = (
        np.cumsum(rows[:, :, None] * rows[:, None], axis=0),
        np.cumsum(rows.T * y[order], axis=1).T,
    )
    ends = np.flatnonzero(np.diff(column) > 0)
    ends = ends[np.minimum(ends + 1, len(y) - ends - 1) >= max(_PIECE_ROWS, design.shape[1] + 2)]
    if not len(ends):
        return -np.inf, 0.0
    ridge, gains = 1e-12 * np.diag(grams[-1].diagonal()), np.zeros(len(ends))
    for gram, product in (
        (grams[ends], products[ends]),
        (grams[-1] - grams[ends], products[-1] - products[ends]),
    ):
        gains += np.sum(product * np.linalg.solve(gram + ridge, product[..., None])[..., 0], axis=1)
    best = ends[np.argmax(gains)]
    return float(gains.max()), float(column[best : best + 2].mean())


def _pieces(column: int, place: float, below: Sum, above: Sum) -> Sum:
    condition = sum_of(Product(1, ((column, 1),))), sum_of(Product(place))
    return sum_of(Product(1, ((operation("<", *condition, below, above), 1),)))


def in_pieces(tree: Sum, factor: np.ndarray, rows: Problem) -> tuple[Sum, np.ndarray]:
    """A formula with a break as two pieces, and the error factor of their constants. Others are kept."""
    match tree:
        case Sum((Product(1, ((Call("<") as jump, 1),)),)):
            # The jump may lie anywhere between two rows, which its derivative of zero does not show.
            x = rows.X[:, variables(operands(jump)[0])[0]]
            below, factor = x < constants(tree)[0], factor.copy()
            factor[0], factor[:, 0] = 0.0, 0.0
            factor[0, 0] = (x[~below].min() - x[below].max()) / np.sqrt(12)
            return tree, factor
    if not (pieces := _unbent(tree, rows)):
        return tree, factor
    values, own = np.array(constants(tree)), np.array(constants(pieces))
    moved = (_unbent(with_constants(tree, (values + _NUDGE * error).tolist()), rows) for error in factor.T)
    changes = np.transpose([constants(each or pieces) - own for each in moved]) / _NUDGE
    estimate = Estimate(tuple(own), own, changes)
    # A piece may well be flat, or pass through the origin.
    zeros, constraint = weak_terms(own, changes, np.r_[0.0, np.full(len(own) - 1, rows.prior.constant)])
    estimate = estimate.given(constraint)
    numbers = [0 if place in zeros else value for place, value in enumerate(estimate.coefficients.tolist())]
    ((bend, _),) = with_constants(pieces, numbers).terms[0].powers
    assert isinstance(bend, Call)
    parts = (sum_of(*(term for term in part.terms if term.coefficient)) for part in operands(bend))
    return sum_of(Product(1, ((operation("<", *parts), 1),))), np.delete(estimate.error_factor, zeros, axis=0)


def _unbent(tree: Sum, rows: Problem) -> Sum | None:
    """The pieces of a sum of monomials and a multiple of |a + b*x|, if that bends among the rows."""
    plain = [term for term in tree.terms if not any(isinstance(base, Call) for base, _ in term.powers)]
    match [term for term in tree.terms if term not in plain]:
        case [
            Product(size, ((Call("abs", Sum((Product(a, ()), Product(b, ((int(x), 1),) as powers)))), 1),))
        ]:
            if rows.X[:, x].min() < (place := float(-a / b)) < rows.X[:, x].max():
                slopes = (sign * float(size) * abs(float(b)) for sign in (-1, 1))
                sums = (sum_of(*plain, Product(-slope * place), Product(slope, powers)) for slope in slopes)
                return _pieces(x, place, *(normal_form(each, rows) for each in sums))
    return None
