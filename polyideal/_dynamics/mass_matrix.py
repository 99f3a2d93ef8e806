"""Equations with a mass matrix, in which each left side is a sum that holds the other left sides.

Solved for its accelerations, a mechanism such as the double pendulum has long quotients. As relations among
them, its equations are short: Lagrange's equations are linear in the accelerations and quadratic in the
velocities, with factors that depend on the positions.
"""

from collections.abc import Sequence

import numpy as np

from polyideal._algebra.expressions import Product, Sum, gradient, sum_of
from polyideal._dynamics.adjustment import LinearizedEquations, Model
from polyideal._dynamics.choice import Choice
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.starts import MOST_TERMS, Terms, monomials
from polyideal._evidence.conventions import MAX_MISFIT
from polyideal._search.generation import Problem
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
    return coupled if is_mutual and is_solvable and coupled.score.replaces(explicit.score) else None


def _proposed(data: Observations, model: Model, target: int, functions: Sequence[str]) -> list[Sum]:
    """The best sums for one equation. The first selection gives the weights of the second."""
    count, width = len(data.units), len(data.scale)
    problem = Problem(model.states, np.ones(len(model.states)))
    waves = base_columns(model.states[:, :count], [name for name in functions if name in ("sin", "cos")])
    factors = [*monomials(range(count), 1), *(wave.terms[0].powers for wave in waves)]
    others = [((width - count + place, 1),) for place in range(count) if place != target]
    table = Terms(problem, (a + b for a in (*monomials(range(width - count), 2), *others) for b in factors))
    terms, (values, prices) = list(table), table.arrays
    averages = data.average @ values.T / data.units[target]
    for _ in range(2):
        regression = LinearizedEquations(data, model, [target]).regression(averages, data.targets[:, target])
        sums = [
            sum_of(*(Product(float(regression.refit(support)[k]), terms[k]) for k in support))
            for _, support in best_supports(regression, prices, [], MOST_TERMS)[:MOST_TERMS]
        ]
        model = model.replaced(target, sums[0])
    return sums
