"""A linear invariant ties equations together: if S + I + R is constant, then I' is -S' - R'."""

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._fitting.equations import Equation, Form, Stage

_TIGHT = 0.02  # of a state's deviation: under more noise, a mere correlation can pass for an invariant
_PART = 0.05  # of the largest standardized coefficient, below which a state has no part in an invariant


def balance(form: Form, stage: Stage, states: np.ndarray, leading: tuple[Term, ...]) -> Stage:
    """Where only one equation of an invariant is in doubt, give it the others' terms if they are fewer."""
    library, equations = stage.library, list(stage.equations)
    Z, dependent = (
        Scaling.standard(states).apply(states),
        [term.index(1) for term in leading if sum(term) == 1],
    )
    free = np.delete(np.arange(Z.shape[1]), dependent)
    for state in dependent:
        relation = np.linalg.lstsq(Z[:, free], Z[:, state])[0]
        if np.std(Z[:, state] - Z[:, free] @ relation) > _TIGHT:
            continue
        weights = np.abs(relation)
        members = [state, *free[weights > _PART * weights.max(initial=1)].tolist()]
        doubtful = [member for member in members if not equations[member].is_decisive]
        if len(doubtful) != 1 or len(members) == 1:
            continue
        (target,) = doubtful
        others = [equations[member] for member in members if member != target]
        support = tuple(sorted({term for equation in others for term in equation.support}))
        if 0 < len(support) < len(equations[target].support):
            problem = form.problem(library, target, equations[target].coefficients)
            coefficients, errors = problem.refit(support), np.zeros(len(library))
            errors[list(support)] = form.errors(library, target, problem, support)
            margin = min(equation.margin for equation in others)
            equations[target] = Equation(
                coefficients, errors, margin, *form.misfit(library, target, coefficients)
            )
    return Stage(library, equations)
