"""One form for all the groups of rows, in which the score decides which constants they share."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from polyideal._algebra.expressions import Sum, constants, form
from polyideal._evidence.conventions import RIVAL_MARGIN
from polyideal._fitting.nonlinear import descend, solve, spread_of
from polyideal._formulas.candidates import Candidate, Data
from polyideal._formulas.choice import FINALISTS
from polyideal._search.generation.least_squares import LONG_FIT

_ROUGH, _CLOSE = 0.3, 0.02  # standard errors, to which the constants are fitted in a trial and at the end
_DOUBTFUL = 3  # sharing is tried unless it seems to lose so many times what it spares


def grouped_finalists(data: Data, proposals: Iterable[Sum]) -> list[Candidate]:
    """Each form is fitted to every group apart. The most promising ones then share constants."""
    apart = [_apart(data, each) for each in {form(each): each for each in proposals}.values()]
    savings = {each: _savings(each) for each in apart}
    apart.sort(
        key=lambda each: each.judgement.score - each.judgement.correction - savings[each].clip(0).sum()
    )
    return [_with_shared_constants(each, savings[each]) for each in apart[:FINALISTS]]


def _apart(data: Data, expression: Sum) -> Candidate:
    tree, groups = data.written(expression), np.arange(data.groups.max() + 1)
    values, given = np.tile(constants(tree), (len(groups), 1)), data.deviations(expression)
    weights = np.ones(len(data.y)) if given is None or not given.all() else 1 / given
    for _ in range(2):
        values = descend(data.regression(tree, weights), values, groups, LONG_FIT // 2).values
        found = Candidate(data, expression, values, np.zeros(values.shape[1], dtype=bool))
        weights = found.errors.weights
    return found


def _savings(apart: Candidate) -> np.ndarray:
    """For each constant, about the nats that sharing it would save, judged by the groups' errors."""
    values = apart.values
    assert values is not None
    spread = spread_of(apart.data.regression(apart.written, apart.errors.weights), values, apart.shared)
    precisions = np.linalg.norm(spread.factors, axis=2) ** -2
    means = np.sum(precisions * values, axis=0) / precisions.sum(axis=0)
    losses = np.nan_to_num(np.sum(precisions * (values - means) ** 2, axis=0) / 2, nan=np.inf)
    return apart.data.plain.prior.of_groups([False], len(values)) - losses


def _with_shared_constants(best: Candidate, savings: np.ndarray) -> Candidate:
    """Share each constant in turn unless the score clearly speaks against it, the least different first."""

    def sharing(shared: np.ndarray, within: float) -> Candidate:
        assert best.values is not None
        start = np.where(shared, constants(best.written), best.values)
        problem = best.data.regression(best.written, best.errors.weights)
        found = solve(replace(problem, rounding=max(problem.rounding, within)), start, shared)
        return Candidate(best.data, best.expression, found.values, shared)

    price = best.data.plain.prior.of_groups([False], best.data.groups.max() + 1)
    for place in np.argsort(-savings)[: np.sum(savings > -_DOUBTFUL * price)]:
        trial = sharing(best.shared | (np.arange(len(savings)) == place), _ROUGH)
        best = trial if trial.judgement.score < best.judgement.score + RIVAL_MARGIN else best
    return sharing(best.shared, _CLOSE)
