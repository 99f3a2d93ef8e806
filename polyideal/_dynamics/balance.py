"""A linear invariant ties equations together: if S + I + R is constant, then I' is -S' - R'."""

from collections.abc import Iterator

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.thresholds import thresholds
from polyideal._search.equations import Equation, Form, Stage


def balance(form: Form, stage: Stage, states: np.ndarray, leading: tuple[Term, ...]) -> Stage:
    """Give the longest equation of each linear invariant the terms of the others, if they are fewer.

    The other equations and the invariant determine it. Its own terms stand only if its own data settle them,
    and a margin over rival terms settles nothing when the residual is not random.
    """
    library, equations = stage.library, list(stage.equations)
    for members in _tied_states(states, leading):
        target = max(members, key=lambda member: len(equations[member].estimate.terms))
        own, others = equations[target], [equations[member] for member in members if member != target]
        support = tuple(sorted({place for equation in others for place in equation.support(library)}))
        if own.is_decisive and not own.unexplained:
            continue
        if 0 < len(support) < len(own.estimate.terms):
            problem = form.problem(library, target, own.coefficients(library))
            equations[target] = Equation(
                form.estimate(library, target, problem, support),
                min(equation.margin for equation in others),
                *form.misfit(library, target, problem.refit(support)),
            )
    return stage._replace(equations=equations)


def _tied_states(states: np.ndarray, leading: tuple[Term, ...]) -> Iterator[list[int]]:
    """For each linear leading term whose relation holds closely, the states that take part in it."""
    scaled = Scaling.standard(states).apply(states)
    dependent = [term.index(1) for term in leading if sum(term) == 1]
    free = np.delete(np.arange(scaled.shape[1]), dependent)
    for state in dependent:
        relation = np.linalg.lstsq(scaled[:, free], scaled[:, state])[0]
        if np.std(scaled[:, state] - scaled[:, free] @ relation) <= thresholds.dynamics.tie_scatter:
            weights = np.abs(relation)
            taking_part = weights > thresholds.dynamics.tie_least_weight * weights.max(initial=1)
            yield [state, *free[taking_part].tolist()]
