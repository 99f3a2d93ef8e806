"""Real records, which no short equation follows to within their noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polyideal._algebra.expressions import Sum, as_polynomial, polynomial, polynomial_degree
from polyideal._algebra.scaling import Scaling
from polyideal._dynamics.inputs import Series
from polyideal._dynamics.known_system.polish import Polished, polish
from polyideal._evidence.elimination import weak_terms
from polyideal._evidence.prior import Prior
from polyideal._results.right_hand_sides import RightHandSides
from polyideal._terms.library import Library

_SEGMENT = 100  # samples that are simulated from one fitted start
_FOLLOWED = 0.05  # of a state's deviation; a simulation that misses by more says little of the constants
_MOST_CONSTANTS = 20  # each takes one more solution in every step of the fit


def polished(sides: RightHandSides, series: Series, order: int) -> RightHandSides:
    """With the constants whose simulation follows the records best, if it follows them at all.

    Under a misfit no constants are the true ones, and those of the weak form need not simulate well. An
    offset in a sensor brings the divisors of each monomial, so polynomials gain those that pay here.
    """
    assert series.t is not None
    records = [(series.t[rows], series.states[rows], series.controls[rows]) for rows in series.pieces]

    def fitted(trees: Sequence[Sum]) -> Polished | None:
        if not 0 < sum(len(tree.terms) for tree in trees) <= _MOST_CONSTANTS:
            return None
        found = polish(trees, records, order, length=_SEGMENT)
        return found if found and np.all(found.misses < _FOLLOWED * series.states.std(axis=0)) else None

    trees, width = sides.trees, len(sides.scale)
    if all(polynomial_degree(tree) is not None for tree in trees):
        full = [_with_divisors(tree, width) for tree in trees]
        if found := fitted(full):
            prior, terms = Prior(len(series.t), width), [term for tree in found.trees for term in tree.terms]
            is_new = [not term.coefficient for tree in full for term in tree.terms]
            prices = np.where(is_new, list(map(prior.of_term, terms)), -np.inf)
            weak = weak_terms(np.array([term.coefficient for term in terms]), found.factor, prices)[0]
            places = iter(range(len(terms)))
            trees = tuple(
                Sum(tuple(t for t in tree.terms if next(places) not in weak)) for tree in found.trees
            )
    found = fitted(trees)
    return replace(sides, trees=found.trees, factors=(found.factor,)) if found else sides


def _with_divisors(tree: Sum, width: int) -> Sum:
    """A polynomial with a coefficient of 0 for each divisor of its terms that it lacks."""
    own = as_polynomial(tree, width) or {}
    terms = Library.with_divisors(own, Scaling.identity(width)).terms
    return polynomial({term: own.get(term, 0.0) for term in reversed(terms)})
