"""Find the shortest conserved quantity that is no function of those already known.

A conserved quantity has no target to be regressed on. So a dense eigenvector suggests a direction, and the
shared selection finds few terms whose sum changes little while its gradient agrees with that direction.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._dynamics.conserved.quantity import Directions, Quantity, fit_quantity
from polyideal._dynamics.conserved.terms import Terms
from polyideal._evidence.conventions import RIVAL_MARGIN
from polyideal._fitting.thresholds import thresholds
from polyideal._search.likelihood import Regression, Support
from polyideal._search.selection import proposals, search

MAX_QUANTITY_TERMS = 24
_SEEDS, _FINALISTS, _BEAM = 2, 2, 2
_MOST_FUNCTIONS_RETRIED = 6
_RIDGE = 0.01  # of each term's own noise; it steers the eigenvectors away from long sums that nearly cancel
_SCREENING_ROWS = 80  # the first selection counts the blocks as this many, and so takes only the main terms


class Seed(NamedTuple):
    """Where a selection starts."""

    direction: np.ndarray  # the coefficients of a sum whose gradient the selected sum must partly share
    start: Support  # as places among the allowed terms


class QuantitySearch:
    def __init__(self, terms: Terms, known: Sequence[Quantity]) -> None:
        self.terms, self.known, self.directions = terms, known, Directions(terms, known)
        self._fits: dict[Support, Quantity] = {}

    def best(self) -> Quantity | None:
        limits, best = thresholds.series, None
        for allowed in self._libraries():
            best = self._best_among(allowed, best)
            # Any rival with further terms or functions is near enough for the last selection to find.
            short = best is not None and len(best.support) <= limits.safe_terms
            if best and short and best.is_within_noise and self.is_acceptable(best):
                break
        if best is None or best.drift > limits.hopeless_drift:
            return None
        best = self._with_fewer_functions(self._refined(best))
        if not self.is_acceptable(best):
            return None
        # The runners-up so far mostly extend the best sum. Those that lack its costliest term are its rivals.
        costliest = max(best.support, key=self.terms.costs.__getitem__)
        return best if best.is_linear else self._reselected(best, without=costliest)

    def _best_among(self, allowed: np.ndarray, best: Quantity | None) -> Quantity | None:
        """The best sum of the `allowed` terms, if that is better than the `best` so far."""
        weights, changes = self._even_weights, self._even_changes
        for seed in self._seeds(allowed):
            for support in self._select(changes, weights, allowed, seed, _SCREENING_ROWS):
                quantity = self._pruned(self._fit(support))
                best = quantity if best is None or self._beats(quantity, best) else best
        return best

    def _with_fewer_functions(self, best: Quantity) -> Quantity:
        """Search again with each of its functions alone, as two functions can pass for a polynomial."""
        terms, before = self.terms, best
        functions = [term for term in best.support if terms.has_function[term]]
        monomials = np.flatnonzero(~terms.has_function & (terms.degrees <= max(best.degree, 2)))
        for function in functions if 1 < len(functions) <= _MOST_FUNCTIONS_RETRIED else ():
            allowed = np.r_[monomials, function]
            best = self._best_among(allowed, best) or best
        return best if best is before else self._refined(best)

    @cached_property
    def _even_weights(self) -> np.ndarray:
        """The weights of the blocks while no quantity is known whose gradient could set them."""
        return 1 / np.linalg.norm(self.terms.blocks.errors, axis=1)

    @cached_property
    def _even_changes(self) -> np.ndarray:
        return self._changes(self._even_weights)

    def rival(self, best: Quantity) -> Quantity | None:
        """Another form of the same quantity, with other terms, that the data support nearly as well."""
        for other in self._fits.values():
            nested = set(other.support) >= set(best.support) or set(other.support) <= set(best.support)
            same = _noise_mismatch(best, other) < thresholds.series.least_independence
            if same and not nested and self._margin(best, other) < 2 * RIVAL_MARGIN:
                return other
        return None

    def is_acceptable(self, quantity: Quantity) -> bool:
        limits = thresholds.series
        if quantity.independence < limits.least_independence or quantity.freedom < len(quantity.support):
            return False
        if quantity.term_spread < limits.least_cancellation * quantity.squares:
            return False
        # A quantity that is known shows how accurate the data are, and a further one may not be far worse.
        known = [each for each in self.known if not each.is_linear]
        thickness = max((max(each.thickness, limits.solver_drift) for each in known), default=np.inf)
        if not self.terms.blocks.measured.all() and quantity.thickness > limits.drift_ratio * thickness:
            return False
        drift = max(
            (max(each.drift * (not each.is_within_noise), limits.solver_drift) for each in known),
            default=np.inf,
        )
        allowed = min(limits.max_drift, limits.drift_ratio * drift)
        return quantity.is_within_noise or quantity.drift <= allowed * quantity.independence

    def _libraries(self) -> Iterator[np.ndarray]:
        """Sets of terms, from the simplest to the largest. A large one has many chance solutions."""
        terms, seen = self.terms, set()

        def up_to(degree: int, beside_function: int = -1) -> np.ndarray:
            return terms.degrees <= np.where(terms.has_function, beside_function, degree)

        # Functions of one state mimic each other, so each family is first tried without the others.
        def each_family(allowed: np.ndarray) -> list[np.ndarray]:
            return [allowed & np.isin(terms.families, ["", name]) for name in np.unique(terms.families)]

        small = up_to(1), up_to(2), up_to(3), *each_family(up_to(2, 0)), up_to(2, 0), up_to(4)
        large = *each_family(up_to(2, 2)), up_to(3, 1), up_to(2, 2), up_to(4, 0)
        for allowed in map(np.flatnonzero, (*small, *large, up_to(terms.degree))):
            if allowed.tobytes() not in seen:
                seen.add(allowed.tobytes())
                yield allowed

    def _changes(self, weights: np.ndarray) -> np.ndarray:
        """A matrix R such that |R c|^2 is the weighted sum of the squared changes of the sum c."""
        return np.asarray(np.linalg.qr(self.terms.blocks.centred(self.terms.values, weights), mode="r"))

    def _noise(self, weights: np.ndarray) -> np.ndarray:
        """A matrix N such that noise adds |N c|^2 to |R c|^2 through the new part of the gradient."""
        noise = self._new_gradients * (self.terms.blocks.errors * weights[:, None])[:, :, None]
        return noise.reshape(-1, noise.shape[2])

    @cached_property
    def _new_gradients(self) -> np.ndarray:
        return self.directions.new_part(self.terms.gradients)

    def _seeds(self, allowed: np.ndarray) -> Iterator[Seed]:
        """The most nearly constant dense sums of the `allowed` terms, each with its largest terms."""
        weights, changes = self._even_weights, self._even_changes
        own = np.einsum(
            "bst,bs->t",
            self.terms.gradients[:, :, allowed] ** 2,
            (self.terms.blocks.errors * weights[:, None]) ** 2,
        )
        norms = np.sqrt(np.sum(changes[:, allowed] ** 2, axis=0) + own) + np.finfo(float).tiny
        above, below = changes[:, allowed] / norms, self._noise(weights)[:, allowed] / norms
        ridge = np.diag(_RIDGE * own / norms / norms + 1e-12)
        last = len(allowed) - 1
        vectors = linalg.eigh(
            below.T @ below, above.T @ above + ridge, subset_by_index=(max(last + 1 - _SEEDS, 0), last)
        )[1]
        for vector in vectors.T[::-1]:
            sizes = np.abs(vector) / np.abs(vector).max()
            largest = np.argsort(-sizes)[: min(np.count_nonzero(sizes > 0.02), MAX_QUANTITY_TERMS)]
            direction = np.zeros(len(self.terms.factors))
            direction[allowed] = vector / norms
            yield Seed(direction, tuple(sorted(largest.tolist())))

    def _select(
        self,
        changes: np.ndarray,
        weights: np.ndarray,
        allowed: np.ndarray,
        seed: Seed,
        rows: int,
        finalists: int = _FINALISTS,
    ) -> list[Support]:
        """Sparse sums that change little, given that their gradient has the size 1 along the seed's."""
        noise = self._noise(weights)
        field, noise = noise @ seed.direction, noise[:, allowed]
        if not (size := np.linalg.norm(field)):
            return []
        # One heavy row states the projection. Its weight is the change of a sum that is not conserved at all.
        heavy = 1 / np.sqrt(np.mean(self.terms.blocks.errors**2))
        A = np.vstack([np.linalg.qr(changes[:, allowed], mode="r"), heavy * (field / size) @ noise])
        floor = (heavy * thresholds.series.solver_drift) ** 2 / rows
        problem = Regression(A, np.r_[np.zeros(len(A) - 1), heavy], 0, rows, floor)
        starts = [seed.start, *proposals(problem, np.arange(len(allowed)), MAX_QUANTITY_TERMS)]
        choices = search(problem, self._term_costs[allowed], starts, MAX_QUANTITY_TERMS, _BEAM)
        return [
            tuple(allowed[list(choice.support)].tolist()) for choice in choices[:finalists] if choice.support
        ]

    @cached_property
    def _term_costs(self) -> np.ndarray:
        return self.terms.costs + 2 * np.log(len(self.terms.values))

    def _fit(self, support: Support) -> Quantity:
        if support not in self._fits:
            self._fits[support] = fit_quantity(self.terms, support, self.directions)
        return self._fits[support]

    def _pruned(self, quantity: Quantity) -> Quantity:
        """Drop terms for as long as that gives a better quantity."""
        while len(quantity.support) > 1 and quantity.drift <= thresholds.series.hopeless_drift:
            trials = map(self._fit, self._shorter_supports(quantity))
            shorter = next((trial for trial in trials if self._beats(trial, quantity)), None)
            if shorter is None:
                break
            quantity = shorter
        return quantity

    def _shorter_supports(self, quantity: Quantity) -> Iterator[Support]:
        """The terms after subtracting a known quantity from the sum, or without an uncertain term."""
        support = quantity.support
        for known in self.known:
            exchanged = set(support) ^ set(known.support)
            if 0 < len(exchanged) < len(support):
                yield tuple(sorted(exchanged))
        estimate = quantity.estimate(quantity.main_term)
        doubts = estimate.standard_errors / (np.abs(estimate.coefficients) + np.finfo(float).tiny)
        for place in np.argsort(-doubts)[:3]:
            yield support[:place] + support[place + 1 :]

    def _refined(self, best: Quantity) -> Quantity:
        """Select again among all the terms, with the best sum's own weights, until it stays the best."""
        for _ in range(3):
            before, best = best, self._reselected(best)
            if best is before:
                break
        return best

    def _reselected(self, best: Quantity, without: int | None = None) -> Quantity:
        """The best of `best` and the sums that share its gradient, which may not use the term `without`."""
        direction = np.zeros(len(self.terms.factors))
        direction[list(best.support)] = best.coefficients
        allowed = np.delete(np.arange(len(direction)), [] if without is None else [without])
        start = tuple(np.flatnonzero(direction[allowed]).tolist())
        mostly_noise = best.variance < 2 * best.random_variance
        rows = max(best.freedom, _SCREENING_ROWS) if mostly_noise else _SCREENING_ROWS
        seed = Seed(direction, start)
        for support in self._select(self._changes(best.weights), best.weights, allowed, seed, rows, 4):
            quantity = self._pruned(self._fit(support))
            best = quantity if self._beats(quantity, best) else best
        return best

    def _beats(self, first: Quantity, second: Quantity) -> bool:
        acceptable = self.is_acceptable(first), self.is_acceptable(second)
        if acceptable[0] != acceptable[1]:
            return acceptable[0]
        independent = [each.independence >= thresholds.series.least_independence for each in (first, second)]
        return independent[0] if independent[0] != independent[1] else self._margin(first, second) > 0

    def _margin(self, first: Quantity, second: Quantity) -> float:
        """By how much the data prefer `first`, as a chi-square, after the costs of the terms."""
        better = min(first, second, key=lambda quantity: quantity.variance)
        total = better.resolution / thresholds.series.solver_drift**2 * len(better.residuals)
        scale = Regression(
            np.zeros((1, 1)),
            np.sqrt([max(total, first.squares, second.squares)]),
            0,
            max(better.freedom, 1),
            better.resolution,
            better.random_variance,
        )
        gain = float(scale.deviance(second.squares) - scale.deviance(first.squares))
        # Different quantities see different noise, so their chi-squares differ by chance (Vuong's test).
        if (
            first.is_within_noise == second.is_within_noise
            and self.is_acceptable(first)
            and self.is_acceptable(second)
        ):
            chance = (
                thresholds.series.chance_sigmas
                * 2
                * np.sqrt(len(better.residuals))
                * _noise_mismatch(first, second)
            )
            gain = np.sign(gain) * max(abs(gain) - chance, 0)
        costs = [
            self._term_costs[list(each.support)].sum() + 1e-6 * sum(each.support) for each in (first, second)
        ]
        return float(gain + costs[1] - costs[0])


def _noise_mismatch(first: Quantity, second: Quantity) -> float:
    """Half the deviation of the difference that noise causes between two quantities' squared residuals.

    Where their weighted gradients are equally long, it is the sine of the angle between those.
    """
    a, b = (each.gradient * each.terms.blocks.errors * each.weights[:, None] for each in (first, second))
    aa, bb, ab = (np.sum(x * y, axis=1) for x, y in ((a, a), (b, b), (a, b)))
    return float(np.sqrt(max(np.mean((aa**2 + bb**2) / 2 - ab**2), 0)))
