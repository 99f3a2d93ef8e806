"""Propose polynomials that vanish on floats, to rounding: Buchberger-Möller with a QR factor."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import linalg

from polyideal._algebra.border import successors
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, Word, from_word, to_word
from polyideal._data.points import chunk_rows, chunks
from polyideal._fitting.distance import signed_distances
from polyideal._fitting.estimate import Estimate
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


class _ColumnFit:
    """The least-squares fit of the last of some `columns` by the others. All of them have length 1."""

    def __init__(self, columns: np.ndarray, factor: np.ndarray) -> None:
        """`factor` is the square QR factor of those columns."""
        self.columns, self.factor, self.triangle = columns, factor, factor[:-1, :-1]
        self.coefficients = linalg.solve_triangular(self.triangle, factor[:-1, -1], check_finite=False)
        self.length = float(np.hypot(1, np.linalg.norm(self.coefficients)))
        self.residual = float(abs(factor[-1, -1])) / self.length  # beside the size of the terms

    def without(self, places: np.ndarray) -> "_ColumnFit":
        factor = np.linalg.qr(np.delete(self.factor, places, axis=1), mode="r")
        return _ColumnFit(np.delete(self.columns, places), np.asarray(factor))


def float_laws(
    X: np.ndarray, scaling: Scaling, order: TermOrder, max_degree: int, most_terms: int
) -> tuple[list[Estimate], int]:
    """The laws in scaled coordinates, and the degree up to which all were found."""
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
        kept, fits = _split(np.asarray(np.linalg.qr(values, mode="r")), len(inside), is_noise)
        estimates = (_estimate(fit, terms, lengths) for fit in fits)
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
    polynomial = Polynomials.of(law.terms, law.coefficients[None], scaling)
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
    rank, columns, dependent = max(known, _independent_columns(factor)), np.arange(factor.shape[1]), []
    while rank < min(factor.shape):
        fit = _ColumnFit(columns[: rank + 1], factor[: rank + 1, : rank + 1])
        vanishes = fit.residual <= _ROUNDING
        if vanishes and is_noise(fit):
            break
        if vanishes and _stands_out(short := _pruned(fit)):
            dependent.append(short)
            columns = np.delete(columns, rank)
            factor = linalg.qr_delete(np.eye(len(factor)), factor, rank, which="col", check_finite=False)[1]
        elif fit.residual > _RESOLVED:
            rank += 1
        else:
            break
    return columns[:rank].tolist(), dependent


def _independent_columns(factor: np.ndarray) -> int:
    """The number of columns before the first that vanishes to rounding, from one inverse of the factor."""
    count = int(np.argmin(np.r_[np.abs(factor.diagonal()) > _ROUNDING, False]))
    with np.errstate(over="ignore", invalid="ignore"):
        relative_residuals = 1 / np.linalg.norm(_inverse(factor[:count, :count]), axis=0)
    return int(np.argmin(np.r_[relative_residuals > _ROUNDING, False]))


def _pruned(fit: _ColumnFit) -> _ColumnFit:
    """Drop the needless terms: all that seem so at once, or failing that the weaker half of them."""
    allowed = _PRUNING_GROWTH * max(fit.residual, _EPSILON)
    while True:
        # Dropping one term adds its cost to the residual, in quadrature.
        costs = np.abs(fit.coefficients) / np.linalg.norm(_inverse(fit.triangle), axis=1)
        count = int(np.sum(costs <= allowed * fit.length))
        while count and (fewer := fit.without(np.argsort(costs)[:count])).residual > allowed:
            count //= 2
        if not count:
            return fit
        fit = fewer


def _stands_out(fit: _ColumnFit) -> bool:
    return bool(linalg.svdvals(fit.triangle).min(initial=1) >= _GAP * max(fit.residual, _EPSILON))


def _estimate(fit: _ColumnFit, terms: Sequence[Term], lengths: np.ndarray) -> Estimate:
    """Rounding errors need not average out over the rows, so the whole residual counts as the error."""
    errors = max(fit.residual, _EPSILON) * fit.length * _inverse(fit.triangle)
    matrix = np.column_stack([np.r_[-fit.coefficients, 1], np.pad(errors, [(0, 1), (0, 0)])])
    return Estimate.of_matrix([terms[place] for place in fit.columns], matrix / lengths[fit.columns, None])


def _inverse(triangle: np.ndarray) -> np.ndarray:
    return linalg.lapack.dtrtri(triangle)[0] if len(triangle) else triangle
