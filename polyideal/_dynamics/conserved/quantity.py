"""Fit one sum of terms to be constant on each trajectory, and measure for the judge how nearly it is.

Noise e in the states changes a function f by grad f . e. The fit minimizes the changes of f along the
trajectories relative to that, as Taubin's fit of a curve does, with each block weighted by its own error.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, sum_of, variables
from polyideal._dynamics.conserved.terms import Terms
from polyideal._evidence.conventions import MIN_INDEPENDENCE, SOLVER_ERROR
from polyideal._evidence.level_sets import LevelSets
from polyideal._fitting.estimate import Estimate
from polyideal._search.likelihood import Support

_RANK = 1e-13
_LEAST_VARIANCE = 0.05  # of the median; where the gradient vanishes, noise of the second order remains
_MAX_LOG_UNIT = 680  # floats end near exp(709)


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
        raised = np.maximum(variances, floor) + 1e-12 * variances.max() + 1e-200
        # Noise must leave the same sum of squares whatever the floor does. Otherwise a function of a quantity
        # would seem better than the quantity itself, if it is flat on one trajectory.
        return (raised * (np.mean(variances / raised) or 1.0)) ** -0.5

    @cached_property
    def design(self) -> np.ndarray:
        """The weighted changes of the quantity's terms along the trajectories."""
        return self.terms.blocks.centred(self.values(self.support), self.weights)

    @cached_property
    def fit(self) -> LevelSets:
        blocks, weighted = self.terms.blocks, self.gradient * self.weights[:, None]
        return LevelSets(
            residuals=self.design @ self.coefficients,
            series=blocks.trajectory,
            constants=len(self.support) - 1,
            slope=max(np.sum(weighted**2) / len(weighted), np.finfo(float).tiny),
            responses=weighted * blocks.errors,
            price=self.terms.prices[list(self.support)].sum(),
        )

    @cached_property
    def independence(self) -> float:
        """The share of the gradient that points away from those of the known quantities."""
        weighted = (self.gradient * self.weights[:, None])[:, :, None]
        return float(np.linalg.norm(self.known.new_part(weighted)) / (np.linalg.norm(weighted) or 1.0))

    @cached_property
    def _parts(self) -> np.ndarray:
        """Each term of the sum about its mean on all the trajectories, weighted."""
        values = self.values(self.support) * self.coefficients
        return (values - np.average(values, axis=0, weights=self.weights**2)) * self.weights[:, None]

    @cached_property
    def holds(self) -> bool:
        # A lone distance disguises the polynomial under its root, and a lone x^4*y^2 disguises x^2*y.
        bases, exponents = zip(*self.terms.factors[self.support[0]], strict=True)
        is_distance = len(bases) == 1 and isinstance(bases[0], Call) and not bases[0].function
        is_disguise = len(self.support) == 1 and (is_distance or math.gcd(*map(int, exponents)) > 1)
        return not is_disguise and self.fit.holds(self.independence, np.sum(self._parts**2, axis=0).max())

    @property
    def differs(self) -> bool:
        """Whether it has different values on the trajectories."""
        return self.fit.levels_differ(np.sum(self._parts.sum(axis=1) ** 2))

    @property
    def degree(self) -> int:
        """The highest among the monomials."""
        chosen = list(self.support)
        return int(self.terms.degrees[chosen][~self.terms.has_function[chosen]].max(initial=1))

    @property
    def has_function(self) -> bool:
        return bool(self.terms.has_function[list(self.support)].any())

    def gap(self, others: Sequence["Quantity"]) -> float:
        """The variance of the next best sum of terms as simple as these, as a multiple of the best one's.

        Functions of `others` do not count.
        """
        terms, blocks = self.terms, self.terms.blocks
        chosen = np.union1d(
            np.flatnonzero(~terms.has_function & (terms.degrees <= self.degree)), self.support
        )
        gradients, weights = terms.gradients[:, :, chosen], self.weights[:, None, None]
        floor = (gradients * weights * SOLVER_ERROR).reshape(-1, len(chosen))
        noise = Directions(terms, others).new_part(gradients) * blocks.errors[:, :, None] * weights
        changes = np.vstack([blocks.centred(self.values(chosen), self.weights), floor])
        shares = _least_ratios(changes, noise.reshape(-1, len(chosen)))[0] ** 2
        variances = shares / np.maximum(1 - shares, 1e-15)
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
        ranks = [
            (terms.has_function[term], terms.degrees[term], own)
            for term, own in zip(support, states, strict=True)
        ]
        order = sorted(range(len(support)), key=ranks.__getitem__)
        pivot = min(order, key=lambda k: (ranks[k][0], overlaps[k]))
        order.remove(pivot)
        log_units = terms.log_units[support[pivot]] - terms.log_units[support]
        if np.abs(np.r_[log_units, terms.log_units[support]]).max() > _MAX_LOG_UNIT:
            raise ValueError(
                "A conserved quantity is beyond the range of floats in these units; rescale the states."
            )
        matrix = (self.estimate(pivot).matrix * np.exp(log_units)[:, None])[order]
        estimate = Estimate.of_matrix([terms.factors[support[k]] for k in order], matrix)
        products = map(Product, estimate.coefficients.tolist(), estimate.terms)
        return Sum((Product(1, terms.factors[support[pivot]]), *products)), estimate


def fit_quantity(terms: Terms, support: Support, known: Directions) -> Quantity:
    """The most nearly constant sum of these terms. If that depends on `known`, the best one that does not."""
    blocks, chosen = terms.blocks, list(support)
    gradients = terms.gradients[:, :, chosen]
    for independent in (False, True):
        noise = (known.new_part(gradients) if independent else gradients) * blocks.errors[:, :, None]
        weights, share = 1 / np.linalg.norm(blocks.errors, axis=1), 0.0
        for _ in range(3):
            changes = blocks.centred(terms.values[:, chosen] - share * terms.bias[:, chosen], weights)
            below = (noise * weights[:, None, None]).reshape(-1, len(chosen))
            quantity = Quantity(terms, support, _least_ratios(changes, below)[1], known, share)
            # Fast motion passes for noise in differences of the samples, but not in these residuals.
            weights, share = quantity.weights, min(quantity.fit.random, 1)
        if quantity.independence >= MIN_INDEPENDENCE:
            break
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
