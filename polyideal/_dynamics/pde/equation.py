"""Select the terms of one field's equation, by generalized least squares with errors in the columns too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._dynamics.pde.terms import Factor, Term
from polyideal._dynamics.pde.weak import WeakForm
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._evidence.fields import explains
from polyideal._search.likelihood import Regression, Support
from polyideal._search.selection import Choice, best_supports, search

MAX_EQUATION_TERMS = 14
_ROUNDS, _BEAM, _FIRST_TERMS, _STEPS = 8, 4, 4, 200
_RIVALS = 3  # for an equation of up to so many terms, so many others are fitted too
_FAR = 10  # times the variance of the noise, beyond which that noise hardly matters
_RIDGE = 1e-6  # of each window's variance, for the errors of the sums that stand for integrals


class Column(NamedTuple):
    term: Term
    unit: complex  # 1, or i for the imaginary part of a complex coefficient


@dataclass(frozen=True, eq=False)
class Library:
    weak: WeakForm
    terms: list[Term]
    term_prices: np.ndarray

    @cached_property
    def columns(self) -> list[Column]:
        return [Column(term, unit) for unit in (1, 1j)[: len(self.weak.parts)] for term in self.terms]

    @cached_property
    def prices(self) -> np.ndarray:
        return np.tile(self.term_prices, len(self.weak.parts))

    @cached_property
    def matrix(self) -> np.ndarray:
        return self.matrix_of(self.weak)

    @cached_property
    def plainest(self) -> "Library":
        """The derivatives of at most quadratic products of the fields, whose noise is least."""
        kept = [
            k for k, term in enumerate(self.terms) if len(term.factors) <= 2 and term.outer == term.orders
        ]
        return Library(self.weak, [self.terms[k] for k in kept], self.term_prices[kept])

    @cached_property
    def quieting(self) -> np.ndarray:
        return self.matrix - self.matrix_of(self.weak.quieter)

    def matrix_of(self, weak: WeakForm) -> np.ndarray:
        means = weak.columns(self.terms)
        return self.rows(np.hstack([means, 1j * means]) if len(weak.parts) > 1 else means)

    def rows(self, means: np.ndarray) -> np.ndarray:
        return np.concatenate([part(means) for part in self.weak.parts])


@dataclass(frozen=True, eq=False)
class EquationFit:
    """A selection on whitened rows, which the noise alone would leave independent and of variance 1."""

    A: np.ndarray
    y: np.ndarray
    problem: Regression  # the same, compressed
    choices: list[Choice]  # the best first
    scores: np.ndarray  # each window's residual over its deviation, before the last selection

    @property
    def support(self) -> Support:
        return self.choices[0].support

    @property
    def squares(self) -> float:
        return float(np.sum((self.problem.y - self.problem.A @ self.problem.refit(self.support)) ** 2))

    def equation(self, library: Library) -> dict[Column, float]:
        coefficients = self.problem.refit(self.support)
        return {library.columns[place]: coefficients[place] for place in self.support}


def fit_equation(library: Library, field: int) -> EquationFit:
    """Select among the plainest terms, and from there among all.

    A false start would be hard to leave, since noisy terms raise the variance by which they are judged.
    """
    none = (0,) * len(library.weak.axes)
    left = Term((1, *none[1:]), (Factor(none, field),))
    rates = library.rows(library.weak.columns([left]))[:, 0]
    plain, level = library.plainest, np.sqrt(np.mean(rates**2)) * _RIDGE or 1.0
    fit = _select(plain, plain.matrix / level, rates / level, [], rates, _FIRST_TERMS, np.inf)
    fit = _converged(plain, left, rates, fit.equation(plain), MAX_EQUATION_TERMS // 2)
    fit = _converged(library, left, rates, fit.equation(plain), MAX_EQUATION_TERMS)
    # Each equation has a covariance of its own, under which it may leave only noise where the best did not.
    price = library.prices[list(fit.support)].sum() if explains(fit.squares, len(rates)) else np.inf
    rivals = (own for _, own in fit.choices[1:] if own and library.prices[list(own)].sum() < price)
    for support in dict.fromkeys(
        chain(_shorter(library, fit), islice(rivals, _RIVALS * (len(fit.support) <= _RIVALS)))
    ):
        start = replace(fit, choices=[Choice(0, support)]).equation(library)
        other = _converged(library, left, rates, start, len(support))
        if explains(other.squares, len(rates)):
            other = _converged(library, left, rates, other.equation(library), MAX_EQUATION_TERMS)
            if library.prices[list(other.support)].sum() < price and explains(other.squares, len(rates)):
                return other
    return fit


def _shorter(library: Library, fit: EquationFit) -> Iterator[Support]:
    """Parts of the equation that may do as well, once they are judged by a covariance of their own.

    A sum of terms that is zero but for noise, as u_x + v_y is in a fluid, seems needed under the covariance
    of an equation that holds it. Dropping it there raises the squares by no more than that noise.
    """
    products = {each for place in fit.support for each in library.columns[place].term.expanded()}
    allowed = [set(term.expanded()) <= products for term, _ in library.columns]
    is_single = [len(term.expanded()) == 1 for term, _ in library.columns]
    costs = np.where(allowed, 2 * library.prices, np.inf)
    trials = [(costs, size) for size in range(1, len(fit.support))]
    if len(products) > len(fit.support):
        trials.append((np.where(is_single, costs, np.inf), len(fit.support)))
    for own, size in trials:
        best = replace(fit, choices=search(fit.problem, own, [], size, _BEAM))
        if best.squares < _FAR * len(fit.y):
            yield best.support


def _converged(
    library: Library, left: Term, rates: np.ndarray, side: dict[Column, float], limit: int
) -> EquationFit:
    """Select with the covariance of the last equation, whose right `side` may grow by half, until it stays.

    Noise in the columns would shrink the coefficients, and let false terms cancel the noise of true ones. So
    the columns are taken from fields that were adjusted to obey the last equation (the Gauss-Helmert model).
    """
    weak, tried = library.weak.quieter, []
    for _ in range(_ROUNDS):
        coefficients = np.array([side.get(column, 0) for column in library.columns])
        equation: dict[Term, complex] = {left: 1}
        for (term, unit), value in side.items():
            equation[term] = equation.get(term, 0) - unit * value
        responses, residuals = weak.responses(equation), rates - library.matrix @ coefficients
        covariance = weak.covariance(responses)
        variances = covariance.diagonal() + _RIDGE**2 * np.mean(rates**2)
        covariance[np.diag_indices(len(rates))] += _RIDGE * (variances + variances.mean())
        factor, scores = linalg.cholesky(covariance, lower=True), residuals / np.sqrt(variances)
        A, misfit = library.matrix, max(np.mean(scores**2), 1)
        if misfit < _FAR:
            adjusted = weak.adjusted(responses, linalg.cho_solve((factor, True), residuals))
            A = library.matrix_of(adjusted) + library.quieting
        whitened = linalg.solve_triangular(factor, np.c_[A, residuals + A @ coefficients], lower=True)
        tried.append(tuple(np.flatnonzero(coefficients).tolist()))
        most = min(max(len(side) * 3 // 2, len(side) + 2), limit)
        fit = _select(library, whitened[:, :-1], whitened[:, -1], tried, scores, most, 1.0)
        side = fit.equation(library)
        moves = fit.problem.A @ (fit.problem.refit(fit.support) - coefficients)
        is_settled = fit.support in tried and (moves @ moves < _FAR * misfit or misfit > _FAR**2)
        if is_settled or (len(tried) > 1 and len(tried[-1]) == len(side) == MAX_EQUATION_TERMS):
            break
    return fit


def _select(
    library: Library,
    A: np.ndarray,
    y: np.ndarray,
    starts: Sequence[Support],
    scores: np.ndarray,
    most: int,
    random: float,
) -> EquationFit:
    R = np.asarray(np.linalg.qr(np.c_[A, y], mode="r"))
    # Without noise, a term would still pay for itself by mimicking the errors of a solver or of the sums.
    problem = Regression(R[:, :-1], R[:, -1], 0, len(y), max(1, SOLVER_ERROR**2 * (y @ y)), random)
    return EquationFit(
        A, y, problem, best_supports(problem, library.prices, starts, most, _BEAM, _STEPS), scores
    )
