"""A linear invariant ties equations together: if S + I + R is constant, then I' is -S' - R'."""

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._search.equations import Equation, Form, Stage

_SCATTER = 0.02  # of a state's deviation; a correlation can pass a looser test, and a smaller part is none


def balance(form: Form, stage: Stage, states: np.ndarray, leading: tuple[Term, ...]) -> Stage:
    """Give the longest equation of each linear invariant the terms of the others, if they are fewer.

    Its own terms may only follow a solver's errors, so they stand only if they leave no misfit and no rival.
    """
    library, equations, scaled = stage.library, list(stage.equations), Scaling.standard(states).apply(states)
    dependent = [term.index(1) for term in leading if sum(term) == 1]
    free = np.delete(np.arange(scaled.shape[1]), dependent)
    for state in dependent:
        weights = np.linalg.lstsq(scaled[:, free], scaled[:, state])[0]
        tied = [state, *free[np.abs(weights) > _SCATTER]]
        *others, target = sorted(tied, key=lambda member: len(equations[member].estimate.terms))
        own, support = (
            equations[target],
            tuple(sorted({p for i in others for p in equations[i].support(library)})),
        )
        is_exact = np.std(scaled[:, state] - scaled[:, free] @ weights) < _SCATTER
        if is_exact and (own.rivals or own.unexplained) and 0 < len(support) < len(own.estimate.terms):
            problem = form.problem(library, target, own.coefficients(library))
            estimate = form.estimate(library, target, problem, support)
            equations[target] = Equation(estimate, (), *form.misfit(library, target, problem.refit(support)))
    return stage._replace(equations=equations)
