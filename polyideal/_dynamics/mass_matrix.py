"""Equations with a mass matrix, in which each left side is a sum that holds the other left sides.

Solved for its accelerations, a mechanism such as the double pendulum has long quotients. As relations among
them, its equations are short: Lagrange's equations are linear in the accelerations and quadratic in the
velocities, with factors that depend on the positions.
"""

from collections.abc import Sequence
from itertools import combinations_with_replacement, product

import numpy as np

from polyideal._algebra.expressions import Product, Sum, evaluate, gradient, sum_of
from polyideal._dynamics.adjustment import LinearizedEquations, Model
from polyideal._dynamics.choice import Choice
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.starts import MOST_TERMS
from polyideal._evidence.conventions import MAX_MISFIT
from polyideal._evidence.prior import Prior
from polyideal._search.generation import Problem
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.selection import best_supports
from polyideal._terms.base_columns import base_columns


def with_mass_matrix(explicit: Choice) -> Choice | None:
    """The equations whose last variables are the left sides, if they fit and determine those."""
    track, count = explicit.data.track, len(explicit.data.units)
    assert track
    left_sides = track.derivatives([track.order])
    data = explicit.data.with_variables(left_sides)
    model = explicit.model._replace(states=np.c_[explicit.model.states, left_sides])
    proposed = [_proposed(data, model, target, explicit.functions) for target in range(count)]
    coupled = Choice(data, proposed, explicit.functions, explicit.max_degree)
    slopes = np.stack(
        [gradient(each, model.states)[:, -count:] for each in coupled.model.expressions], axis=1
    )
    # Inertia is mutual. A left side that only one equation holds merely abbreviates its right side.
    is_mutual = slopes.any() and np.array_equal(slopes.any(axis=0), slopes.any(axis=0).T)
    # Two equations may state one relation, which then fixes neither left side.
    is_solvable = np.linalg.det(np.eye(count) - slopes).min() > MAX_MISFIT
    is_better = not coupled.is_lacking and (explicit.is_poor or coupled.price < explicit.price)
    return coupled if is_mutual and is_solvable and is_better else None


def _proposed(data: Observations, model: Model, target: int, functions: Sequence[str]) -> list[Sum]:
    """The best sums for one equation. The first selection gives the weights of the second."""
    count, problem = len(data.units), Problem(model.states, np.ones(len(model.states)))
    columns = [((place, 1),) for place in range(len(data.scale))]
    waves = base_columns(model.states[:, :count], [name for name in functions if name in ("sin", "cos")])
    factors = [(), *columns[:count], *(wave.terms[0].powers for wave in waves)]
    motions = [a + b for a, b in combinations_with_replacement([(), *columns[:-count]], 2)]
    motions += [column for place, column in enumerate(columns[-count:]) if place != target]
    terms = normal_form(sum_of(*(Product(1.0, a + b) for a, b in product(motions, factors))), problem).terms
    terms = tuple(term._replace(coefficient=1.0) for term in terms)
    averages = np.column_stack([data.average @ evaluate(sum_of(term), model.states) for term in terms])
    averages /= data.units[target]
    prices = np.array(list(map(Prior(len(data.points), len(columns)).of_term, terms)))
    for _ in range(2):
        regression = LinearizedEquations(data, model, [target]).regression(averages, data.targets[:, target])
        sums = [
            sum_of(*(Product(float(regression.refit(support)[k]), terms[k].powers) for k in support))
            for _, support in best_supports(regression, prices, [], MOST_TERMS)[:MOST_TERMS]
        ]
        model = model.replaced(target, sums[0])
    return sums
