"""Propose polynomials that vanish on floats, to rounding: Buchberger-Möller with a QR factor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._algebra.border import successors
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, Word, from_word, to_word
from polyideal._data.points import chunk_rows, chunks
from polyideal._fitting.distance import signed_distances
from polyideal._fitting.estimate import Estimate
from polyideal._terms.gradients import Gradients
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import term_matrix

_EPSILON = float(np.finfo(float).eps)
_SPARE_ROWS = 300  # in the sample, beyond one for each term
_DISTANCE_ROWS = 20  # enough to tell noise from rounding
_LEVEL_DIGITS = 9  # values that agree to so many digits count as one
_RESOLVED = _EPSILON / 2  # a relative residual above this still adds a direction to the QR factor
# A polynomial vanishes to rounding if it is this small beside its terms. That leaves some thousands of units
# in the last place for the arithmetic that made the table.
_ROUNDING = 1e-12
# It is a power of a noisy relation if the points are further than this from its zero set, in units of the
# columns' sizes. Its multiples would follow by the hundred, so the search ends there.
_NOISY_DISTANCE = 1e-7
# Any smooth curve is that close to some polynomial, but then one with a term less is nearly as close.
_GAP = 1e5
_PRUNING_GROWTH = 4.0  # terms are dropped while the residual grows by less than this factor


class _ColumnFit(NamedTuple):
    """The least-squares fit of the column at `place` by those at `support`. All the columns have length 1."""

    place: int
    support: np.ndarray
    coefficients: np.ndarray
    triangle: np.ndarray  # the QR factor of the support
    residual: float

    @property
    def relative_residual(self) -> float:
        return self.residual / float(np.hypot(1, np.linalg.norm(self.coefficients)))


def float_laws(
    X: np.ndarray, scaling: Scaling, order: TermOrder, max_degree: int, most_terms: int
) -> tuple[list[Estimate], int]:
    """The laws in scaled coordinates, leading term first, and the degree up to which all were found."""
    variables = X.shape[1]
    rounded = np.round(np.arcsinh(scaling.apply(X)), _LEVEL_DIGITS)
    distinct = np.random.default_rng(0).permutation(np.unique(rounded, axis=0, return_index=True)[1])
    inside: list[Term] = [(0,) * variables]
    layer: list[Word] = [()]
    laws: list[Estimate] = []
    for degree in range(1, max_degree + 1):
        border = sorted((from_word(word, variables) for word in successors(layer, variables)), key=order.key)
        terms = inside + border
        if len(terms) > most_terms:
            return laws, degree - 1
        rows = distinct[: len(terms) + _SPARE_ROWS]
        values, lengths = _unit_columns(X[rows], terms, scaling)
        is_noise = partial(_is_noise, terms=terms, lengths=lengths, X=X[rows], scaling=scaling)
        kept, fits = _split(_triangle(values), len(inside), is_noise)
        estimates = (_estimate(fit, terms, lengths) for fit in fits if len(fit.support) < len(rows))
        laws += [law for law in estimates if holds(law, X, scaling)]
        if len(kept) + len(fits) < len(terms):
            return laws, degree - 1
        layer = [to_word(terms[place]) for place in kept[len(inside) :]]
        inside = [terms[place] for place in kept]
        if not layer:
            break
    return laws, max_degree


def holds(law: Estimate, X: np.ndarray, scaling: Scaling) -> bool:
    """Whether it vanishes on every row, to the rounding of its terms with each column's scale added."""
    for chunk in chunks(X, chunk_rows(len(law.terms))):
        values = term_matrix(chunk, law.terms, scaling) @ law.coefficients
        sizes = term_matrix(np.abs(chunk) + scaling.scale, law.terms, scaling) @ np.abs(law.coefficients)
        if not (np.abs(values) <= _ROUNDING * sizes).all():
            return False
    return True


def _is_noise(
    fit: _ColumnFit, terms: Sequence[Term], lengths: np.ndarray, X: np.ndarray, scaling: Scaling
) -> bool:
    """Whether the fit is small only because its gradient is, as a high power of a noisy relation is."""
    law = _estimate(fit, terms, lengths)
    polynomial = Gradients(Polynomials.of(law.terms, law.coefficients[None], scaling))
    distances = signed_distances(*polynomial.at(X[:_DISTANCE_ROWS]))
    return bool(np.median(np.abs(distances)) > _NOISY_DISTANCE)


def _unit_columns(X: np.ndarray, terms: Sequence[Term], scaling: Scaling) -> tuple[np.ndarray, np.ndarray]:
    """The values of the terms, with columns of length 1, and the lengths by which they were divided.

    Rounding errors grow with the values, so each row is divided by the most that a term can be in it.
    """
    largest = np.maximum(np.abs(scaling.apply(X)).max(axis=1, keepdims=True), 1)
    degrees = np.array(list(map(sum, terms)))
    values = term_matrix(X / largest, terms, scaling) * largest ** (degrees - degrees.max())
    lengths = np.linalg.norm(values, axis=0)
    lengths[lengths == 0] = 1
    return values / lengths, lengths


def _split(
    factor: np.ndarray, known: int, is_noise: Callable[[_ColumnFit], bool]
) -> tuple[list[int], list[_ColumnFit]]:
    """The columns that are independent of those before, and a fit of each other. The first `known` are.

    It stops early if the points run out, or if rounding no longer tells the columns apart.
    """
    size = len(factor)
    known = max(known, _independent_columns(factor))
    if known == factor.shape[1]:
        return list(range(known)), []
    basis, triangle = np.eye(size), np.zeros((size, size), order="F")
    triangle[:known, :known] = factor[:known, :known]
    kept, dependent = list(range(known)), []
    for place in range(known, factor.shape[1]):
        rank, rest = len(kept), factor[:, place].copy()
        projection = np.zeros(rank)
        for _ in range(2):  # Gram-Schmidt is accurate if it is done twice
            step = basis[:rank] @ rest
            projection, rest = projection + step, rest - step @ basis[:rank]
        coefficients = linalg.solve_triangular(triangle[:rank, :rank], projection, check_finite=False)
        fit = _ColumnFit(
            place, np.array(kept), coefficients, triangle[:rank, :rank], float(np.linalg.norm(rest))
        )
        vanishes = fit.relative_residual <= _ROUNDING
        if rank == size or (vanishes and is_noise(fit)):
            break
        if vanishes and _stands_out(short := _pruned(factor, fit)):
            dependent.append(short)
        elif fit.relative_residual > _RESOLVED:
            basis[rank], triangle[:rank, rank] = rest / fit.residual, projection
            triangle[rank, rank] = fit.residual
            kept.append(place)
        else:
            break
    return kept, dependent


def _independent_columns(factor: np.ndarray) -> int:
    """The number of columns before the first that vanishes to rounding, from one inverse of the factor."""
    count = int(np.argmin(np.r_[np.abs(factor.diagonal()) > _ROUNDING, False]))
    with np.errstate(over="ignore", invalid="ignore"):
        relative_residuals = 1 / np.linalg.norm(_inverse(factor[:count, :count]), axis=0)
    return int(np.argmin(np.r_[relative_residuals > _ROUNDING, False]))


def _fit(factor: np.ndarray, place: int, support: np.ndarray) -> _ColumnFit:
    joint = _triangle(factor[:, [*support, place]])
    triangle = joint[:-1, :-1]
    coefficients = linalg.solve_triangular(triangle, joint[:-1, -1]) if len(support) else np.zeros(0)
    return _ColumnFit(place, support, coefficients, triangle, float(abs(joint[-1, -1])))


def _pruned(factor: np.ndarray, fit: _ColumnFit) -> _ColumnFit:
    """Drop the needless terms: all that seem so at once, or failing that the weaker half of them."""
    allowed = _PRUNING_GROWTH * max(fit.relative_residual, _EPSILON)
    while len(fit.support):
        # Dropping one term adds its cost to the residual, in quadrature.
        costs = np.abs(fit.coefficients) / np.linalg.norm(_inverse(fit.triangle), axis=1)
        weakest = np.argsort(costs)
        count = int(np.sum(costs <= allowed * np.hypot(1, np.linalg.norm(fit.coefficients))))
        while (
            count
            and (fewer := _fit(factor, fit.place, fit.support[np.sort(weakest[count:])])).relative_residual
            > allowed
        ):
            count //= 2
        if not count:
            break
        fit = fewer
    return fit


def _stands_out(fit: _ColumnFit) -> bool:
    next_best = linalg.svdvals(fit.triangle)[-1] if len(fit.support) else 1.0
    return bool(next_best >= _GAP * max(fit.relative_residual, _EPSILON))


def _estimate(fit: _ColumnFit, terms: Sequence[Term], lengths: np.ndarray) -> Estimate:
    """Rounding errors need not average out over the rows, so the whole residual counts as the error."""
    places = [fit.place, *fit.support]
    error = max(fit.residual, _EPSILON * float(np.linalg.norm(fit.coefficients)))
    errors = np.vstack([np.zeros(len(fit.support)), error * _inverse(fit.triangle)])
    matrix = np.column_stack([np.r_[1, -fit.coefficients], errors]) * (
        lengths[fit.place] / lengths[places, None]
    )
    return Estimate.of_matrix([terms[place] for place in places], matrix)


def _triangle(matrix: np.ndarray) -> np.ndarray:
    return np.asarray(np.linalg.qr(matrix, mode="r"))


def _inverse(triangle: np.ndarray) -> np.ndarray:
    return linalg.lapack.dtrtri(triangle)[0] if len(triangle) else triangle
