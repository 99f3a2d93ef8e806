"""Real records, which no short equation follows to within their noise, are refitted on their simulation."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg

from polyideal._algebra import expressions
from polyideal._algebra.expressions import Sum, as_polynomial, polynomial, polynomial_degree
from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.signals import rms
from polyideal._dynamics.track import Track
from polyideal._evidence.constants import error_level
from polyideal._evidence.conventions import MAX_MISFIT
from polyideal._evidence.elimination import weak_terms
from polyideal._evidence.prior import Prior
from polyideal._evidence.whitened import inflation
from polyideal._fitting.estimate import square_factor
from polyideal._fitting.flow import Accuracy, Run, System, first_order
from polyideal._fitting.nonlinear import Problem, descend, spread_of
from polyideal._results.right_hand_sides import RightHandSides
from polyideal._results.simulation import interpolate_controls
from polyideal._terms.library import Library

_ACCURACY = Accuracy(1e-6, 1e-5, 200)
_SEGMENTS = _STEPS = 12  # more of either cost time, and hardly change the constants
# A segment is simulated from one fitted start. It spans so many of the states' main features, within these
# numbers of samples.
_FEATURES, _SAMPLES = 10, (100, 500)
_MOST_CONSTANTS = 20  # each takes one more solution in every step of the fit


def polished(sides: RightHandSides, track: Track, held: Collection[int]) -> RightHandSides:
    """With the constants whose simulation follows the records best, if it follows them at all.

    Under a misfit no constants are the true ones, and those of the weak form need not simulate well. An
    offset in a sensor brings the divisors of each monomial, so polynomials gain those that pay here.
    """
    segments, trees, width = _Segments(track, held), sides.trees, len(sides.scale)
    if all(polynomial_degree(tree) is not None for tree in trees):
        full = [_with_divisors(tree, width) for tree in trees]
        if found := segments.refit(full):
            (trees, factor), prior = found, Prior(len(track.points), width)
            terms = [term for tree in trees for term in tree.terms]
            is_new = [not term.coefficient for tree in full for term in tree.terms]
            prices = np.where(is_new, list(map(prior.of_term, terms)), -np.inf)
            weak = weak_terms(np.array([term.coefficient for term in terms]), factor, prices)[0]
            places = iter(range(len(terms)))
            trees = tuple(Sum(tuple(t for t in tree.terms if next(places) not in weak)) for tree in trees)
    found = segments.refit(trees)
    return replace(sides, trees=found[0], factors=found[1:]) if found else sides


def _with_divisors(tree: Sum, width: int) -> Sum:
    """A polynomial with a coefficient of 0 for each divisor of its terms that it lacks."""
    own = as_polynomial(tree, width) or {}
    terms = Library.with_divisors(own, Scaling.identity(width)).terms
    return polynomial({term: own.get(term, 0.0) for term in reversed(terms)})


class _Segments:
    """Short stretches that are spread over the records, so that the time does not grow with their length."""

    def __init__(self, track: Track, held: Collection[int]) -> None:
        series, order = track.series, track.order
        length = int(np.clip(_FEATURES * track.scales.features.min(), *_SAMPLES))
        pieces = (np.arange(piece.start, piece.stop) for piece in series.pieces)
        cuts = [rows for own in pieces for rows in np.array_split(own, -(-len(own) // length))]
        parts = [cuts[k] for k in np.unique(np.linspace(0, len(cuts) - 1, _SEGMENTS).round().astype(int))]
        self.order, self.controls, self.spreads = order, series.controls.shape[1], series.states.std(axis=0)
        unknowns = track.smoothed[:, : order * len(self.spreads)]
        self.starts, self.sizes = unknowns[[rows[0] for rows in parts]], np.abs(unknowns).max(axis=0)
        segments = list(map(series.take, parts))
        self.runs = [Run(s.t, interpolate_controls(s.t, s.controls, held), 0 * self.sizes) for s in segments]
        self.seen = [segment.states for segment in segments]

    def refit(self, trees: Sequence[Sum]) -> tuple[tuple[Sum, ...], np.ndarray] | None:
        """The trees with their best constants, and the factor of those constants' covariance.

        Each segment has its own fitted start. The result is None unless the simulation follows the segments.
        """
        given, count, width = list(map(expressions.constants, trees)), len(trees), len(self.sizes)
        constants = np.concatenate(given)
        firsts = width + self.controls + 1 + np.cumsum([0, *map(len, given)])
        if not (0 < (known := len(constants)) <= _MOST_CONSTANTS and self.spreads.all()):
            return None
        rates = first_order([*map(expressions.constants_as_columns, trees, firsts.tolist())], self.order)
        starts = tuple(expressions.alone(int(firsts[-1]) + state) for state in range(width))
        system = System(rates, starts, self.sizes, np.r_[constants == 0, self.sizes], self.controls)

        def misses(values: np.ndarray, _: object = None) -> tuple[np.ndarray, np.ndarray]:
            residuals, slopes, starts = [], [], values[0, known:].reshape(-1, width)
            for run, states, start in zip(self.runs, self.seen, starts, strict=True):
                found, own = system.with_slopes(np.r_[values[0, :known], start], run, _ACCURACY)
                residuals.append(((found[:, :count] - states) / self.spreads).ravel())
                slopes.append((own[:, :count] / self.spreads[:, None]).reshape(states.size, -1))
            of_starts = linalg.block_diag(*(each[:, known:] for each in slopes))
            return np.concatenate(residuals)[None], np.c_[np.vstack(slopes)[:, :known], of_starts][None]

        first, cells = np.concatenate([constants, *self.starts]), sum(states.size for states in self.seen)
        free, rounding = np.full(len(first), np.inf), 10 * _ACCURACY.tolerance * np.sqrt(cells)
        problem = Problem(misses, np.array([cells]), -free, free, free < 0, rounding)
        found = descend(problem, first[None], np.zeros(1, dtype=int), _STEPS)
        residuals = misses(found.values)[0].reshape(-1, count)
        if not np.all(rms(residuals) < MAX_MISFIT):  # such a simulation says little of the constants
            return None
        level = error_level(found.losses[0], cells - len(first), False)[0] * max(map(inflation, residuals.T))
        factor = spread_of(problem, found.values, free > 0).factors[0, :known] * level
        values = iter(found.values[0].tolist())
        return tuple(expressions.with_constants(tree, values) for tree in trees), square_factor(factor)
