"""One form for all the groups of rows, in which the score decides which constants they share."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from polyideal._algebra.expressions import Sum, constants, form, with_constants
from polyideal._evidence.conventions import RIVAL_MARGIN
from polyideal._fitting.nonlinear import count_values, descend, solve, spread_of
from polyideal._formulas.candidates import Candidate, Data
from polyideal._terms.parametric import ParametricForm

_STEPS = 12  # of the first fit of each form to each group
_DOUBTFUL = 3  # sharing is tried unless it seems to lose so many times what it spares
_SHARED = 8  # forms for which it is tried which constants can be shared


class GroupedCandidate(Candidate):
    """`expression` has the constants of some group. The others are in `values`, as in `written`."""

    def __init__(self, data: Data, expression: Sum, values: np.ndarray, shared: np.ndarray) -> None:
        self.values, self.shared = values, shared
        curve = ParametricForm.of_constants(data.written(expression), data.X.shape[1])
        fitted = curve.in_parameters(data.X * data.units[:-1], values[data.groups])[0] / data.units[-1]
        price = data.prior.of(expression) + data.prior.of_groups(shared, len(values))
        self._judge(data, expression, fitted, count_values(values, shared), price)

    @property
    def written(self) -> tuple[Sum, np.ndarray, np.ndarray]:
        tree = with_constants(self.data.written(self.expression), np.median(self.values, axis=0).tolist())
        return tree, self.values, self.shared

    @cached_property
    def savings(self) -> np.ndarray:
        """For each constant, about the nats that sharing it would save, judged by the groups' errors."""
        problem = self.data.regression(self.written[0], self.errors.weights)
        precisions = np.linalg.norm(spread_of(problem, self.values, self.shared).factors, axis=2) ** -2
        means = np.sum(precisions * self.values, axis=0) / precisions.sum(axis=0)
        losses = np.nan_to_num(np.sum(precisions * (self.values - means) ** 2, axis=0) / 2, nan=np.inf)
        return self.data.prior.of_groups([False], len(self.values)) - losses

    def sharing(self, shared: np.ndarray) -> "GroupedCandidate":
        """Fitted anew under its own errors, with one value for all groups in each `shared` constant."""
        start = np.where(shared, np.median(self.values, axis=0), self.values)
        problem = self.data.regression(self.written[0], self.errors.weights)
        return GroupedCandidate(self.data, self.expression, solve(problem, start, shared).values, shared)


def grouped_finalists(data: Data, proposals: Iterable[Sum]) -> list[Candidate]:
    distinct = {form(expression): expression for expression in proposals}
    apart = [_apart(data, each) for each in distinct.values()]
    apart.sort(key=lambda each: each.judgement.score - each.judgement.correction - each.savings.clip(0).sum())
    return [*map(_with_shared_constants, apart[:_SHARED])]


def _apart(data: Data, expression: Sum) -> GroupedCandidate:
    """With all its constants fitted to each group on its own."""
    tree, groups = data.written(expression), np.arange(data.groups.max() + 1)
    values, given = np.tile(constants(tree), (len(groups), 1)), data.deviations(expression)
    weights = np.ones(len(data.y)) if given is None else 1 / np.maximum(given, given.max() / 1e6 + 1e-300)
    for _ in range(2):
        values = descend(data.regression(tree, weights), values, groups, _STEPS).values
        found = GroupedCandidate(data, expression, values, np.zeros(values.shape[1], dtype=bool))
        weights = found.errors.weights
    return found


def _with_shared_constants(best: GroupedCandidate) -> GroupedCandidate:
    """Share each constant in turn unless the score clearly speaks against it, the least different first."""
    savings, price = best.savings, best.data.prior.of_groups([False], len(best.values))
    for place in np.argsort(-savings)[: np.sum(savings > -_DOUBTFUL * price)]:
        trial = best.sharing(best.shared | (np.arange(len(best.shared)) == place))
        best = trial if trial.judgement.score < best.judgement.score + RIVAL_MARGIN else best
    return best.sharing(best.shared)
