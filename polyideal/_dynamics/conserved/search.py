"""Find the shortest conserved quantity that is no function of those already known.

A conserved quantity has no target to be regressed on. So a dense eigenvector suggests a direction, and the
shared selection finds few terms whose sum changes little while its gradient agrees with that direction.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy import linalg

from polyideal._dynamics.conserved.quantity import HOPELESS, Directions, Quantity, fit_quantity
from polyideal._dynamics.conserved.terms import Terms
from polyideal._evidence.conventions import RIVAL_MARGIN, SOLVER_ERROR
from polyideal._evidence.elimination import weak_terms
from polyideal._search.likelihood import Regression, Support
from polyideal._search.selection import best_supports
from polyideal._terms.families import Powers

MAX_QUANTITY_TERMS = 24
_WIDTH = 2  # the number of seeds, of finalists, and of supports in the beam
_LOW_DEGREE = 4  # that of the usual potentials
_MOST_FITS = 500  # margins are not transitive, so reselection might otherwise go in a circle
_RIDGE = 0.01  # of each term's own noise; it steers the eigenvectors away from long sums that nearly cancel
_SCREENING_ROWS = 80  # the first selection counts the blocks as this many, and so takes only the main terms


class QuantitySearch:
    def __init__(self, terms: Terms, known: Sequence[Quantity]) -> None:
        self.terms, self.known, self.directions = terms, known, Directions(terms, known)
        self._new_gradients = self.directions.new_part(terms.gradients)
        self._fits: dict[Support, Quantity] = {}
        self._matrices_of = lru_cache(1)(self._weighted_matrices)

    def best(self, first: Support | None = None) -> Quantity | None:
        """The best sum that holds, which must beat that of the terms `first`.

        Many terms have many chance solutions, so the cheapest are tried before the others.
        """
        terms, weights = self.terms, 1 / np.linalg.norm(self.terms.blocks.errors, axis=1)
        best = self._fit(first) if first else None
        changes, noise = self._matrices(terms.blocks.centred(terms.values - terms.bias, weights), weights)
        for allowed in self._libraries():
            for seed in self._seeds(changes[:, allowed], noise[:, allowed], weights, allowed):
                best = self._select(changes, noise, allowed, *seed, _SCREENING_ROWS, best)
            if best and best.fit.holds and not best.fit.misfit and best.is_safe:
                break
        if best is None or best.fit.misfit > HOPELESS:
            return None
        while (better := self._reselected(best)) is not best and len(self._fits) < _MOST_FITS:
            best = better
        if not best.fit.holds:
            return None
        # The runners-up so far mostly extend the best sum. Rivals lack its dearest term, or every function,
        # or have one kind of function where it has a series or another kind.
        dearest = max(best.support, key=terms.prices.__getitem__)
        best = self._reselected(best, np.arange(len(terms.prices)) != dearest)
        if not set(best.degrees) <= {1, 2}:
            for allowed in self._with_each_kind(is_bare=True):
                best = self._reselected(best, allowed)
        return best if best.degrees.all() else self._reselected(best, terms.degrees > 0)

    def rivals(self, best: Quantity) -> list[tuple[Quantity, float]]:
        """The other sums that come close, the best first, with the nats by which each lags."""
        lags = ((other, best.fit.lag(other.fit)) for other in self._fits.values() if other is not best)
        return sorted((each for each in lags if each[1] < RIVAL_MARGIN), key=lambda rival: rival[1])

    def _libraries(self) -> Iterator[np.ndarray]:
        """The monomials of each low degree, then the quadratic ones with functions, and then all terms."""
        degrees = self.terms.degrees
        sets = [(degrees > 0) & (degrees <= degree) for degree in range(1, _LOW_DEGREE + 1)]
        sets += [*self._with_each_kind(is_bare=True), *self._with_each_kind(is_bare=False), degrees >= 0]
        return map(np.flatnonzero, {each.tobytes(): each for each in sets}.values())

    def _with_each_kind(self, is_bare: bool) -> Iterator[np.ndarray]:
        """Masks of the quadratic monomials with one kind of function, since kinds mimic each other; then all.

        A bare function has no monomial beside it.
        """
        degrees, kinds = self.terms.degrees, np.array(list(map(_kind, self.terms.factors)))
        functions = (degrees == 0) & [len(term) == 1 or not is_bare for term in self.terms.factors]
        quadratic = np.isin(degrees, (1, 2))
        for kind in np.unique(kinds[functions]):
            yield quadratic | (functions & (kinds == kind))
        if functions.any():
            yield quadratic | functions

    def _matrices(self, changes: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Matrices R and N for the sum with the coefficients c.

        |R c|^2 is the sum of its squared `changes`. Noise adds |N c|^2 to that through the new part of its
        gradient.
        """
        noise = self._new_gradients * (self.terms.blocks.errors * weights[:, None])[:, :, None]
        return np.asarray(np.linalg.qr(changes, mode="r")), noise.reshape(-1, noise.shape[2])

    def _weighted_matrices(self, best: Quantity) -> tuple[np.ndarray, np.ndarray]:
        return self._matrices(best.changes(best.values(np.arange(len(self.terms.factors)))), best.weights)

    def _seeds(
        self, changes: np.ndarray, noise: np.ndarray, weights: np.ndarray, allowed: np.ndarray
    ) -> Iterator[tuple[np.ndarray, Support]]:
        """The most nearly constant dense sums of the `allowed` terms, each with its largest terms."""
        errors = self.terms.blocks.errors * weights[:, None]
        own = np.einsum("bst,bs->t", self.terms.gradients[:, :, allowed] ** 2, errors**2)
        norms = np.sqrt(np.sum(changes**2, axis=0) + own) + np.finfo(float).tiny
        above, below, last = changes / norms, noise / norms, len(allowed) - 1
        ridge = np.diag(_RIDGE * own / norms / norms + 1e-12)
        wanted = max(last + 1 - _WIDTH, 0), last
        vectors = linalg.eigh(below.T @ below, above.T @ above + ridge, subset_by_index=wanted)[1]
        for vector in vectors.T[::-1]:
            sizes = np.abs(vector) / np.abs(vector).max()
            largest = np.argsort(-sizes)[: min(np.count_nonzero(sizes > 2 * _RIDGE), MAX_QUANTITY_TERMS)]
            yield noise @ (vector / norms), tuple(sorted(largest.tolist()))

    def _select(
        self,
        changes: np.ndarray,
        noise: np.ndarray,
        allowed: np.ndarray,
        field: np.ndarray,
        start: Support,
        rows: int,
        best: Quantity | None,
    ) -> Quantity | None:
        """The best of `best` and the sparse sums that change little, with a gradient of 1 along `field`."""
        if not (size := np.linalg.norm(field)):
            return best
        # One heavy row states the projection. Its weight is the change of a sum that is not conserved at all.
        heavy = 1 / np.sqrt(np.mean(self.terms.blocks.errors**2))
        A = np.vstack([np.linalg.qr(changes[:, allowed], mode="r"), heavy * field / size @ noise[:, allowed]])
        problem = Regression(
            A, np.r_[np.zeros(len(A) - 1), heavy], 0, rows, (heavy * SOLVER_ERROR) ** 2 / rows
        )
        choices = best_supports(problem, self.terms.prices[allowed], [start], MAX_QUANTITY_TERMS, _WIDTH)
        for support in [choice.support for choice in choices if choice.support][:_WIDTH]:
            quantity = self._pruned(self._fit(tuple(allowed[list(support)].tolist())))
            best = quantity if best is None or quantity.fit.beats(best.fit) else best
        return best

    def _reselected(self, best: Quantity, mask: np.ndarray | None = None) -> Quantity:
        """Select again, with the weights and the gradient of `best`, among all terms or those of a mask."""
        changes, noise = self._matrices_of(best)
        allowed = np.arange(noise.shape[1]) if mask is None else np.flatnonzero(mask)
        field = noise[:, list(best.support)] @ best.coefficients
        start = tuple(np.flatnonzero(np.isin(allowed, best.support)).tolist())
        rows = max(best.fit.freedom * (best.fit.variance < 2 * best.fit.random), _SCREENING_ROWS)
        return self._select(changes, noise, allowed, field, start, rows, best) or best

    def _fit(self, support: Support) -> Quantity:
        if support not in self._fits:
            self._fits[support] = fit_quantity(self.terms, support, self.directions)
        return self._fits[support]

    def _pruned(self, quantity: Quantity) -> Quantity:
        """Drop the weak terms, or subtract a known quantity, for as long as that gives a better one."""
        support = quantity.support
        if quantity.fit.misfit > HOPELESS:
            return quantity
        sizes = np.abs(quantity.coefficients)
        main = int(np.lexsort((sizes, sizes * np.linalg.norm(quantity.design, axis=0)))[-1])
        estimate = quantity.estimate(main)
        prices = self.terms.prices[list(support)]
        weak = weak_terms(estimate.coefficients, estimate.error_factor, prices, 1)[0]
        shared = [[term] for term in support if any(term in known.support for known in self.known)]
        for changed in [[support[place] for place in weak], *(each.support for each in self.known), *shared]:
            shorter = tuple(sorted(set(support) ^ set(changed)))
            if 0 < len(shorter) < len(support) and self._fit(shorter).fit.beats(quantity.fit):
                return self._pruned(self._fit(shorter))
        return quantity


def _kind(term: Powers) -> str:
    """The function of the last factor, with sines as cosines; or nothing for a root or an inverse."""
    return getattr(term[-1][0], "function", "").replace("sin", "cos")
