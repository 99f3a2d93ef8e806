"""Fit one sum of terms to be constant on each trajectory, and judge how nearly it is.

Noise e in the states changes a function f by grad f . e. The fit minimizes the changes of f along the
trajectories relative to that, as Taubin's fit of a curve does, with each block weighted by its own error.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from polyideal._algebra.expressions import Product, Sum, sum_of, variables
from polyideal._dynamics.conserved.terms import Terms
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.thresholds import thresholds
from polyideal._search.likelihood import Support

_REWEIGHTINGS = 2
_RANK = 1e-13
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

    @cached_property
    def gradient(self) -> np.ndarray:
        return self.terms.gradients[:, :, list(self.support)] @ self.coefficients

    @cached_property
    def weights(self) -> np.ndarray:
        """One over the deviation that noise gives the quantity's mean on each block."""
        blocks = self.terms.blocks
        variances = np.sum((self.gradient * blocks.errors) ** 2, axis=1)
        # Where the gradient vanishes, noise of the second order remains.
        floor = thresholds.series.least_variance_share * np.median(variances * blocks.sizes) / blocks.sizes
        raised = np.maximum(variances, floor) + 1e-12 * variances.max() + 1e-200
        # Noise must leave the same sum of squares whatever the floor does. Otherwise a function of a quantity
        # would seem better than the quantity itself, if it is flat on one trajectory.
        return (raised * (np.mean(variances / raised) or 1.0)) ** -0.5

    @cached_property
    def design(self) -> np.ndarray:
        """The weighted changes of the quantity's terms along the trajectories."""
        return self.terms.blocks.centred(self.terms.values[:, list(self.support)], self.weights)

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.design @ self.coefficients

    @property
    def freedom(self) -> int:
        return len(self.residuals) - self.terms.blocks.trajectories - len(self.support) + 1

    @cached_property
    def squares(self) -> float:
        return float(self.residuals @ self.residuals)

    @cached_property
    def variance(self) -> float:
        """Of a residual. It is near 1 if the quantity is conserved and the noise was measured."""
        return self.squares / max(self.freedom, 1)

    @cached_property
    def random_variance(self) -> float:
        """The part of `variance` that does not persist from block to block, as far as noise can cause it."""
        steps = np.diff(self.residuals)[np.diff(self.terms.blocks.trajectory) == 0]
        return min(float(np.mean(steps**2)) / 2, thresholds.series.noise_allowance)

    @cached_property
    def resolution(self) -> float:
        """The variance of a residual that an accurate solver may cause."""
        return float(np.mean(self._slopes(self.gradient) ** 2)) * thresholds.series.solver_drift**2

    @property
    def is_within_noise(self) -> bool:
        limits = thresholds.series
        by_chance = limits.correlation_allowance + limits.chance_sigmas / np.sqrt(max(self.freedom, 1))
        return self.variance <= max(by_chance * self.random_variance, self.resolution)

    @cached_property
    def independence(self) -> float:
        """The share of the gradient that points away from those of the known quantities."""
        new = self.known.new_part(self.gradient[:, :, None])[:, :, 0]
        return float(np.linalg.norm(self._slopes(new)) / (np.linalg.norm(self._slopes(self.gradient)) or 1.0))

    @cached_property
    def drift(self) -> float:
        """The distance of the trajectories from level sets beyond the noise, in deviations of the states."""
        excess = max(self.variance - self.random_variance, 0)
        return float(np.sqrt(excess / max(np.mean(self._slopes(self.gradient) ** 2), np.finfo(float).tiny)))

    @property
    def drifts_notably(self) -> bool:
        return not self.is_within_noise and self.drift > thresholds.series.notable_drift

    @cached_property
    def separation(self) -> float:
        """The spread of the quantity's values on the trajectories, as a multiple of their error."""
        blocks, values = self.terms.blocks, self.terms.values[:, list(self.support)] @ self.coefficients
        precisions = blocks.totals(self.weights**2)
        levels = blocks.totals(values * self.weights**2) / precisions
        # What is not random does not average out over the blocks of a trajectory.
        systematic = max(
            self.variance - self.random_variance,
            self.resolution,
            thresholds.series.level_error_share * self.variance,
        )
        precisions /= self.random_variance + systematic * np.bincount(blocks.trajectory)
        squares = precisions @ (levels - np.average(levels, weights=precisions)) ** 2
        return float(np.sqrt(squares / max(len(levels) - 1, 1)))

    @cached_property
    def thickness(self) -> float:
        """How far single samples lie from their trajectory's level set, in deviations of the states."""
        slopes = self._slopes(self.gradient) ** 2 / self.terms.blocks.sizes
        return float(np.sqrt(self.variance / max(slopes.mean(), np.finfo(float).tiny)))

    @cached_property
    def main_term(self) -> int:
        """The position of the term that changes most along the trajectories, or else of the largest."""
        sizes = np.abs(self.coefficients)
        return int(np.lexsort((sizes, sizes * np.linalg.norm(self.design, axis=0)))[-1])

    @cached_property
    def term_spread(self) -> float:
        """The largest weighted sum of squares of one term about its mean on all the trajectories."""
        values = self.terms.values[:, list(self.support)] * self.coefficients
        spreads = self.weights**2 @ (values - np.average(values, axis=0, weights=self.weights**2)) ** 2
        return float(spreads.max())

    @property
    def is_linear(self) -> bool:
        return self.degree == 1 and not self.has_function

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

        Functions of `others` do not count. A law stands out. A polynomial that only bends itself to a few
        curves, or a series that was cut short, has other sums beside it that are nearly as constant.
        """
        terms, blocks = self.terms, self.terms.blocks
        chosen = np.union1d(
            np.flatnonzero(~terms.has_function & (terms.degrees <= self.degree)), self.support
        )
        gradients, weights = terms.gradients[:, :, chosen], self.weights[:, None, None]
        floor = (gradients * weights * thresholds.series.solver_drift).reshape(-1, len(chosen))
        noise = Directions(terms, others).new_part(gradients) * blocks.errors[:, :, None] * weights
        changes = np.vstack([blocks.centred(terms.values[:, chosen], self.weights), floor])
        shares = _least_ratios(changes, noise.reshape(-1, len(chosen)))[0] ** 2
        variances = shares / np.maximum(1 - shares, 1e-15)
        return float(variances[1] / variances[0]) if len(variances) > 1 else np.inf

    def estimate(self, pivot: int) -> Estimate:
        """The coefficients and their errors when the term at position `pivot` of the support has 1."""
        coefficients = self.coefficients / self.coefficients[pivot]
        others = np.delete(np.arange(len(self.support)), pivot)
        # An error that is not random counts as only a few observations.
        systematic = max(self.variance - self.random_variance, 0) * (not self.is_within_noise)
        variance = self.variance + systematic * self.freedom / thresholds.series.systematic_rows
        factor = np.zeros((len(self.support), len(others)))
        factor[others] = np.linalg.pinv(np.linalg.qr(self.design[:, others], mode="r"), rcond=_RANK)
        return Estimate(
            self.support, coefficients, factor * np.sqrt(variance) / abs(self.coefficients[pivot])
        )

    def in_user_units(self) -> tuple[Sum, np.ndarray]:
        """The quantity, and its coefficients' standard errors. The first coefficient is exactly 1.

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
        order = [pivot, *(k for k in order if k != pivot)]
        log_units = terms.log_units[support[pivot]] - terms.log_units[support]
        if np.abs(np.r_[log_units, terms.log_units[support]]).max() > _MAX_LOG_UNIT:
            raise ValueError(
                "A conserved quantity is beyond the range of floats in these units; rescale the states."
            )
        estimate = self.estimate(pivot)
        coefficients = (estimate.coefficients * np.exp(log_units)).tolist()
        products = [Product(1 if k == pivot else coefficients[k], terms.factors[support[k]]) for k in order]
        return Sum(tuple(products)), (estimate.standard_errors * np.exp(log_units))[order]

    def _slopes(self, gradient: np.ndarray) -> np.ndarray:
        return np.linalg.norm(gradient, axis=1) * self.weights


def fit_quantity(terms: Terms, support: Support, known: Directions) -> Quantity:
    """The most nearly constant sum of these terms. If that depends on `known`, the best one that does not."""
    blocks, chosen = terms.blocks, list(support)
    gradients = terms.gradients[:, :, chosen]
    for independent in (False, True):
        noise = (known.new_part(gradients) if independent else gradients) * blocks.errors[:, :, None]
        weights = 1 / np.linalg.norm(blocks.errors, axis=1)
        for _ in range(_REWEIGHTINGS + 1):
            changes = blocks.centred(terms.values[:, chosen], weights)
            _, coefficients = _least_ratios(
                changes, (noise * weights[:, None, None]).reshape(-1, len(chosen))
            )
            quantity = Quantity(terms, support, coefficients, known)
            weights = quantity.weights
        if quantity.independence >= thresholds.series.least_independence:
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
