"""Propose polynomials that vanish on floats, to rounding: Buchberger-Möller with a QR factor."""

import numpy as np
from scipy import linalg

from polyideal._algebra.border import successors
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term, from_word, to_word
from polyideal._evidence.conventions import FIT_ERROR
from polyideal._fitting.distance import signed_distances
from polyideal._fitting.estimate import Estimate
from polyideal._results.fitted import FittedPolynomial
from polyideal._terms.polynomials import Polynomials
from polyideal._terms.term_table import term_matrix

_EPSILON = float(np.finfo(float).eps)
_SPARE_ROWS = 300  # in the sample, beyond one for each term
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
) -> tuple[list[FittedPolynomial], int]:
    """The laws, and the degree up to which all were found."""
    levels = np.round(np.arcsinh(scaling.apply(X)) / FIT_ERROR)
    distinct = np.random.default_rng(0).permutation(np.unique(levels, axis=0, return_index=True)[1])
    inside: list[Term] = [(0,) * X.shape[1]]
    laws: list[FittedPolynomial] = []
    for degree in range(1, max_degree + 1):
        layer = [to_word(term) for term in inside if sum(term) == degree - 1]
        terms = inside + sorted(
            (from_word(word, X.shape[1]) for word in successors(layer, X.shape[1])), key=order.key
        )
        if len(terms) > most_terms:
            return laws, degree - 1
        if len(terms) == len(inside):
            break
        inside, found = _split(X[distinct[: len(terms) + _SPARE_ROWS]], scaling, terms, len(inside))
        laws += filter(None, (_in_user_units(law, X, scaling) for law in found if _holds(law, X, scaling)))
        if len(inside) + len(found) < len(terms):
            return laws, degree - 1
    return laws, max_degree


def _split(
    X: np.ndarray, scaling: Scaling, terms: list[Term], known: int
) -> tuple[list[Term], list[Estimate]]:
    """The terms that are independent of those before, as the first `known` are, and a law for each other.

    It stops early if the points run out, or if rounding no longer tells the terms apart.
    """
    # Rounding errors grow with the values, so each row is divided by the most that a term can be in it.
    largest = np.maximum(np.abs(scaling.apply(X)).max(axis=1, keepdims=True), 1)
    degrees = np.sum(terms, axis=1)
    values = term_matrix(X / largest, terms, scaling) * largest ** (degrees - degrees.max())
    lengths = np.linalg.norm(values, axis=0)
    lengths[lengths == 0] = 1

    def estimate(fit: _ColumnFit) -> Estimate:
        """Rounding errors need not average out over the rows, so the whole residual counts as the error."""
        errors = max(fit.residual, _EPSILON) * fit.length * _inverse(fit.triangle)
        matrix = np.column_stack([np.r_[-fit.coefficients, 1], np.pad(errors, [(0, 1), (0, 0)])])
        return Estimate.of_matrix(
            [terms[place] for place in fit.columns], matrix / lengths[fit.columns, None]
        )

    factor, columns, laws = np.asarray(np.linalg.qr(values / lengths, mode="r")), np.arange(len(terms)), []
    rank = max(known, _independent_columns(factor))
    while rank < min(factor.shape):
        fit = _ColumnFit(columns[: rank + 1], factor[: rank + 1, : rank + 1])
        vanishes = fit.residual <= _ROUNDING
        if vanishes and _distance(estimate(fit), X, scaling) > _NOISY_DISTANCE:
            break
        if vanishes and _stands_out(short := _pruned(fit)):
            laws.append(estimate(short))
            columns = np.delete(columns, rank)
            factor = linalg.qr_delete(np.eye(len(factor)), factor, rank, which="col", check_finite=False)[1]
        elif fit.residual > _RESOLVED:
            rank += 1
        else:
            break
    return [terms[place] for place in columns[:rank]], laws


def _distance(law: Estimate, X: np.ndarray, scaling: Scaling) -> float:
    polynomial = Polynomials.of(law.terms, law.coefficients[None], scaling)
    return float(np.median(np.abs(signed_distances(*polynomial.at(X[:_SPARE_ROWS])))))


def _holds(law: Estimate, X: np.ndarray, scaling: Scaling) -> bool:
    """Whether it vanishes on every row, to the rounding of its terms with each column's scale added."""
    polynomial = Polynomials.of(law.terms, law.coefficients[None], scaling)
    return bool(
        np.all(np.abs(polynomial.values(X)) <= _ROUNDING * polynomial.sizes(np.abs(X) + scaling.scale))
    )


def _in_user_units(law: Estimate, X: np.ndarray, scaling: Scaling) -> FittedPolynomial | None:
    """Make the law monic in the user's units, with fractions for its coefficients if all are near one."""
    with np.errstate(all="ignore"):
        user = Estimate.of_matrix(law.terms, law.matrix / np.prod(scaling.scale**law.terms, axis=1)[:, None])
    fitted = FittedPolynomial.unshifted(user, (None,) * len(law.terms), scaling.scale)
    rounded = fitted.rationalized()
    rounded = FittedPolynomial.unshifted(rounded.estimate, rounded.rationals, scaling.scale)
    if None not in rounded.rationals and _holds(rounded.scaled, X, scaling):
        return rounded
    # On a very short arc each term brings an approximation much closer, but no coefficient is well fixed.
    matrix = fitted.scaled.matrix / fitted.scaled.coefficients[-1]
    return fitted if np.linalg.norm(matrix[:, 1:]) <= FIT_ERROR * np.linalg.norm(matrix[:, 0]) else None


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


def _inverse(triangle: np.ndarray) -> np.ndarray:
    return linalg.lapack.dtrtri(triangle)[0] if len(triangle) else triangle
