"""Fit one sum of terms to be constant on each trajectory, and measure for the judge how nearly it is.

Noise e in the states changes a function f by grad f . e. The fit minimizes the changes of f along the
trajectories relative to that, as Taubin's fit of a curve does, with each block weighted by its own error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyideal._algebra.expression_printing import format_expression
from polyideal._algebra.expressions import Call, Product, Sum, evaluate, sum_of, variables
from polyideal._dynamics.conserved.terms import Terms
from polyideal._evidence.conventions import MAX_DISTANCE, MIN_INDEPENDENCE, SOLVER_ERROR
from polyideal._evidence.level_sets import LevelSets, Offsets, random_part
from polyideal._evidence.residuals import TINY
from polyideal._fitting.estimate import Estimate
from polyideal._search.likelihood import Support

HOPELESS = 10 * MAX_DISTANCE  # a sum with such a misfit is not worth improving
_RANK = 1e-13  # a smaller share of the largest singular value is rounding
_LEAST_VARIANCE = 0.05  # of the median; where the gradient vanishes, noise of the second order remains


class Directions:
    """At each block, the directions in which the quantities that are known so far change."""

    def __init__(self, terms: Terms, known: Sequence["Quantity"]) -> None:
        fields = [quantity.gradient for quantity in known]
        self.basis = np.linalg.qr(np.dstack(fields))[0] if fields else terms.gradients[:, :, :0]

    def new_part(self, gradients: np.ndarray) -> np.ndarray:
        """The part of (blocks, states, any) gradients that no function of the known quantities has."""
        return gradients - self.basis @ (self.basis.mT @ gradients) if self.basis.size else gradients


@dataclass(frozen=True, eq=False)
class Quantity:
    terms: Terms
    support: Support
    coefficients: np.ndarray
    known: Directions
    noise_share: float  # of the estimated variance, for which the means are corrected
    is_biased: bool  # whether the states of each trajectory are taken to have small offsets

    def values(self, terms: Sequence[int] | np.ndarray) -> np.ndarray:
        return self.terms.values[:, terms] - self.noise_share * self.terms.bias[:, terms]

    @cached_property
    def gradient(self) -> np.ndarray:
        return self.terms.gradients[:, :, list(self.support)] @ self.coefficients

    @cached_property
    def weights(self) -> np.ndarray:
        """One over the deviation that noise gives the quantity's mean on each block."""
        blocks = self.terms.blocks
        variances = np.sum((self.gradient * blocks.errors) ** 2, axis=1)
        floor = _LEAST_VARIANCE * np.median(variances * blocks.sizes) / blocks.sizes
        raised = np.maximum(variances, floor) + _RANK * variances.max() + TINY
        # Noise must leave the same sum of squares whatever the floor does. Otherwise a function of a quantity
        # would seem better than the quantity itself, if it is flat on one trajectory.
        return (raised * (np.mean(variances / raised) or 1.0)) ** -0.5

    @cached_property
    def _offsets(self) -> Offsets | None:
        blocks = self.terms.blocks
        return (
            Offsets(blocks.centred(self.gradient, self.weights), blocks.trajectory)
            if self.is_biased
            else None
        )

    def changes(self, values: np.ndarray) -> np.ndarray:
        """How (blocks, any) values change along the trajectories, in units of this quantity's errors."""
        changes = self.terms.blocks.centred(values, self.weights)
        return self._offsets.whiten(changes) if self._offsets else changes

    @cached_property
    def design(self) -> np.ndarray:
        return self.changes(self.values(self.support))

    @cached_property
    def fit(self) -> LevelSets:
        blocks, weighted = self.terms.blocks, self.gradient * self.weights[:, None]
        new = np.linalg.norm(self.known.new_part(weighted[:, :, None]))
        return LevelSets(
            residuals=self.design @ self.coefficients,
            series=blocks.trajectory,
            constants=len(self.support) - 1,
            slope=max(np.sum(weighted**2) / len(weighted), np.finfo(float).tiny),
            responses=weighted * blocks.errors,
            price=self.terms.prices[list(self.support)].sum(),
            offsets=self._offsets,
            independence=0.0 if self._is_disguise else float(new / (np.linalg.norm(weighted) or 1.0)),
            term_squares=np.sum(self._parts**2, axis=0).max(),
        )

    @cached_property
    def _parts(self) -> np.ndarray:
        """Each term of the sum about its mean on all the trajectories, weighted."""
        values = self.values(self.support) * self.coefficients
        return (values - np.average(values, axis=0, weights=self.weights**2)) * self.weights[:, None]

    @property
    def _is_disguise(self) -> bool:
        """Whether it only restates a simpler sum, and so says nothing new.

        That is so if a coefficient is 0, for a lone distance, and for a lone power such as x^4*y^2.
        """
        bases, exponents = zip(*self.terms.factors[self.support[0]], strict=True)
        is_distance = len(bases) == 1 and isinstance(bases[0], Call) and not bases[0].function
        is_power = is_distance or math.gcd(*map(int, exponents)) > 1
        return is_power if len(self.support) == 1 else not self.coefficients.all()

    @property
    def is_safe(self) -> bool:
        return self.fit.is_safe(self.in_user_units[0], self.terms.blocks.turn_back)

    @property
    def differs(self) -> bool:
        """Whether it has different values on the trajectories."""
        return self.fit.levels_differ(np.sum(self._parts.sum(axis=1) ** 2))

    @property
    def degrees(self) -> np.ndarray:
        return self.terms.degrees[list(self.support)]

    def gap(self, others: Sequence["Quantity"]) -> float:
        """The variance of the next best sum of terms as simple as these, as a multiple of the best one's.

        Functions of `others` do not count.
        """
        terms, blocks = self.terms, self.terms.blocks
        is_as_simple = (terms.degrees > 0) & (terms.degrees <= max(self.degrees.max(), 1))
        chosen = np.union1d(np.flatnonzero(is_as_simple), self.support)
        gradients, weights = terms.gradients[:, :, chosen], self.weights[:, None, None]
        floor = (gradients * weights * SOLVER_ERROR).reshape(-1, len(chosen))
        noise = Directions(terms, others).new_part(gradients) * blocks.errors[:, :, None] * weights
        changes = np.vstack([self.changes(self.values(chosen)), floor])
        shares = _least_ratios(changes, noise.reshape(-1, len(chosen)))[0] ** 2
        variances = shares / np.maximum(1 - shares, _RANK)
        return float(variances[1] / variances[0]) if len(variances) > 1 else np.inf

    def estimate(self, pivot: int) -> Estimate:
        """The coefficients and their errors when the term at position `pivot` of the support has 1."""
        others, size = np.delete(np.arange(len(self.support)), pivot), self.coefficients[pivot]
        factor = np.zeros((len(self.support), len(others)))
        factor[others] = np.linalg.pinv(np.linalg.qr(self.design[:, others], mode="r"), rcond=_RANK)
        return Estimate(self.support, self.coefficients / size, factor * self.fit.error_variance**0.5 / size)

    @cached_property
    def in_user_units(self) -> tuple[Sum, Estimate]:
        """The quantity, and its fitted coefficients. The first coefficient is exactly 1.

        That goes to a low monomial whose states are in few other terms, as those of a kinetic energy are.
        """
        terms, support = self.terms, list(self.support)
        states = [variables(sum_of(Product(1, terms.factors[term]))) for term in support]
        overlaps = [sum(bool(set(own) & set(other)) for other in states) for own in states]
        order = sorted(range(len(support)), key=lambda k: (self.degrees[k] or np.inf, states[k]))
        pivot = min(order, key=lambda k: (not self.degrees[k], overlaps[k]))
        order.remove(pivot)
        matrix = (
            self.estimate(pivot).matrix * (terms.units[support[pivot]] / terms.units[support])[:, None]
        )[order]
        estimate = Estimate.of_matrix([terms.factors[support[k]] for k in order], matrix)
        products = map(Product, estimate.coefficients.tolist(), estimate.terms)
        return Sum((Product(1, terms.factors[support[pivot]]), *products)), estimate

    def weighted(self, term: Product) -> np.ndarray:
        """How a term beside those of `in_user_units` changes along the trajectories, in units of errors."""
        blocks, first = self.terms.blocks, self.terms.factors.index(self.in_user_units[0].terms[0].powers)
        size = self.coefficients[self.support.index(first)] / self.terms.units[first]
        return self.changes(size * blocks.means(evaluate(sum_of(term), blocks.samples))[:, None])[:, 0]

    def text(self, names: Sequence[str]) -> str:
        return format_expression(self.in_user_units[0], names)


def fit_quantity(terms: Terms, support: Support, known: Directions) -> Quantity:
    """The most nearly constant sum of these terms. If that depends on `known`, the best one that does not.

    Where its residuals look as if each trajectory had a biased sensor, it is also fitted with such biases.
    """
    blocks, gradients = terms.blocks, terms.gradients[:, :, list(support)]

    def refitted(noise: np.ndarray, last: Quantity | None, is_biased: bool = False) -> Quantity:
        # Fast motion passes for noise in differences of the samples, but not in these residuals.
        share = min(random_part(last.design @ last.coefficients, blocks.trajectory), 1) if last else 0.0
        weights = last.weights if last else 1 / np.linalg.norm(blocks.errors, axis=1)
        values = terms.values[:, list(support)] - share * terms.bias[:, list(support)]
        changes = last.changes(values) if last else blocks.centred(values, weights)
        below = (noise * (blocks.errors * weights[:, None])[:, :, None]).reshape(-1, len(support))
        return Quantity(terms, support, _least_ratios(changes, below)[1], known, share, is_biased)

    for noise in gradients, known.new_part(gradients):
        quantity = refitted(noise, refitted(noise, refitted(noise, None)))
        if quantity.fit.independence >= MIN_INDEPENDENCE:
            break
    if blocks.turn_back and quantity.fit.misfit < HOPELESS and quantity.fit.has_offsets:
        biased = refitted(noise, refitted(noise, replace(quantity, is_biased=True), True), True)
        return biased if not biased.fit.misfit and biased.fit.margin(quantity.fit) > 0 else quantity
    return quantity


def _least_ratios(above: np.ndarray, below: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stationary values of |above @ c| / |both @ c|, ascending, and the vector c of the least.

    `both` is the two matrices stacked. This generalized singular value decomposition squares no matrix.
    """
    both = np.vstack([np.linalg.qr(above, mode="r"), np.linalg.qr(below, mode="r")])
    norms = np.linalg.norm(both, axis=0)
    norms[norms == 0] = 1
    left, values, right = np.linalg.svd(both / norms, full_matrices=False)
    rank = max(np.count_nonzero(values > _RANK * values[0]), 1)
    _, ratios, directions = np.linalg.svd(left[: min(above.shape), :rank])
    least = directions[-1] / np.where(values[:rank] > 0, values[:rank], 1)
    return ratios[::-1], least @ right[:rank] / norms
