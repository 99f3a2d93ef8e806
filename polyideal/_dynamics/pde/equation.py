"""Select the terms of one field's equation, by generalized least squares with errors in the columns too."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._dynamics.pde.terms import Term
from polyideal._dynamics.pde.weak import WeakForm
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._evidence.fields import price_if_explained
from polyideal._search.likelihood import Regression, Support
from polyideal._search.selection import Choice, best_supports, search

MAX_EQUATION_TERMS = 14
_ROUNDS = 8  # of weighing and selecting; more change no equation
_FEW = 4  # the supports in the beam, the terms of a first equation, and a bound on its rivals
_FAR = 10  # times the variance of the noise, beyond which that noise hardly matters
_RIDGE = 1e-6  # of each window's variance, for the errors of the sums that stand for integrals


@dataclass(frozen=True, eq=False)
class Library:
    """The terms that are plain come first, so they have the same places in `plainest`."""

    weak: WeakForm
    terms: list[Term]
    prices: np.ndarray

    @cached_property
    def plainest(self) -> "Library":
        count = sum(term.is_plain for term in self.terms)
        return Library(self.weak, self.terms[:count], self.prices[:count])

    @cached_property
    def matrix(self) -> np.ndarray:
        return self.weak.columns(self.terms)

    @cached_property
    def quieting(self) -> np.ndarray:
        return self.matrix - self.weak.quieter.columns(self.terms)


class EquationFit(NamedTuple):
    """A selection on whitened rows, which the noise alone would leave independent and of variance 1."""

    rows: np.ndarray  # the columns of the terms, and then that of the rate
    problem: Regression  # the same, compressed
    choices: list[Choice]  # the best first
    scores: np.ndarray  # each window's residual over its deviation, before the last selection

    @property
    def support(self) -> Support:
        return self.choices[0].support

    def squares(self, support: Support | None = None) -> float:
        coefficients = self.problem.refit(self.support if support is None else support)
        return float(np.sum((self.problem.y - self.problem.A @ coefficients) ** 2))


def fit_equation(library: Library, left: Term) -> EquationFit:
    """Select among the plainest terms, and from there among all.

    A false start would be hard to leave, since noisy terms raise the variance by which they are judged.
    """
    plain, rates = library.plainest, library.weak.columns([left])[:, 0]
    level = np.sqrt(np.mean(rates**2)) * _RIDGE or 1.0
    fit = _select(plain, np.c_[plain.matrix, rates] / level, [], rates, _FEW, np.inf)
    fit = _converged(plain, left, fit, fit.support, MAX_EQUATION_TERMS // 2)
    fit = _converged(library, left, fit, fit.support, MAX_EQUATION_TERMS)

    def score(own: EquationFit) -> float:
        return price_if_explained(library.prices[list(own.support)].sum(), own.squares(), len(rates))

    # Each equation has a covariance of its own, under which it may leave only noise where the best did not.
    rivals = (own for _, own in fit.choices[1:] if own and library.prices[list(own)].sum() < score(fit))
    close = islice(rivals, _FEW - 1 if len(fit.support) < _FEW else 0)
    for support in dict.fromkeys(chain(_shorter(library, fit), close)):
        if score(other := _converged(library, left, fit, support, len(support))) < np.inf:
            other = _converged(library, left, other, other.support, MAX_EQUATION_TERMS)
        if score(other) < score(fit):
            return other
    return fit


def _shorter(library: Library, fit: EquationFit) -> Iterator[Support]:
    """Parts of the equation that may do as well, once they are judged by a covariance of their own.

    A sum of terms that is zero but for noise, as u_x + v_y is in a fluid, seems needed under the covariance
    of an equation that holds it. Dropping it there raises the squares by no more than that noise.
    """
    expanded = [set(term.expanded()) for term in library.terms]
    products = {each for place in fit.support for each in expanded[place]}
    costs = np.where([each <= products for each in expanded], 2 * library.prices, np.inf)
    trials = [(costs, size) for size in range(1, len(fit.support))]
    if len(products) > len(fit.support):
        trials.append((np.where([len(each) == 1 for each in expanded], costs, np.inf), len(fit.support)))
    supports = (search(fit.problem, own, [], size, _FEW)[0].support for own, size in trials)
    return (support for support in supports if fit.squares(support) < _FAR * len(fit.rows))


def _converged(library: Library, left: Term, fit: EquationFit, support: Support, limit: int) -> EquationFit:
    """Select with the covariance of the last equation, whose `support` may grow by half, until it stays.

    Noise in the columns would shrink the coefficients, and let false terms cancel the noise of true ones. So
    the columns are taken from fields that were adjusted to obey the last equation (the Gauss-Helmert model).
    """
    weak, rates, tried = library.weak.quieter, library.weak.columns([left])[:, 0], []
    for _ in range(_ROUNDS):
        coefficients = np.pad(fit.problem.refit(support), (0, len(library.terms) - fit.problem.A.shape[1]))
        responses = weak.responses({left: 1, **{library.terms[k]: -coefficients[k] for k in support}})
        covariance, residuals = weak.covariance(responses), rates - library.matrix @ coefficients
        variances = covariance.diagonal() + _RIDGE**2 * np.mean(rates**2)
        covariance[np.diag_indices(len(rates))] += _RIDGE * (variances + variances.mean())
        factor, scores = linalg.cholesky(covariance, lower=True), residuals / np.sqrt(variances)
        A, misfit = library.matrix, max(np.mean(scores**2), 1)
        if misfit < _FAR:
            adjusted = weak.adjusted(responses, linalg.cho_solve((factor, True), residuals))
            A = adjusted.columns(library.terms) + library.quieting
        whitened = linalg.solve_triangular(factor, np.c_[A, residuals + A @ coefficients], lower=True)
        tried.append(support)
        most = min(len(support) + max(len(support) // 2, 2), limit)
        fit = _select(library, whitened, tried, scores, most, 1)
        support = fit.support
        moves = fit.problem.A @ (fit.problem.refit(support) - coefficients)
        is_settled = support in tried and (moves @ moves < _FAR * misfit or misfit > _FAR**2)
        if is_settled or (len(tried) > 1 and len(tried[-1]) == len(support) == MAX_EQUATION_TERMS):
            break
    return fit


def _select(
    library: Library, rows: np.ndarray, starts: list[Support], scores: np.ndarray, most: int, random: float
) -> EquationFit:
    R, y = np.asarray(np.linalg.qr(rows, mode="r")), rows[:, -1]
    # Without noise, a term would still pay for itself by mimicking the errors of a solver or of the sums.
    problem = Regression(R[:, :-1], R[:, -1], 0, len(y), max(1, SOLVER_ERROR**2 * (y @ y)), random)
    choices = best_supports(problem, library.prices, starts, most, _FEW)
    return EquationFit(rows, problem, choices, scores)
