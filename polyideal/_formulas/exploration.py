"""Search in rounds on a few hundred rows, and after each round measure the best on all the rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from polyideal._algebra.expressions import Sum, evaluate, form
from polyideal._fitting.generation import Forms, Problem, Search, fit_constants
from polyideal._formulas.leader import Data, Leader, first_leader
from polyideal._formulas.links import linked_starts
from polyideal._formulas.samples import cell_means, spread_rows
from polyideal._progress import Progress

MAX_STEPS = 5000
_ROUND = 60  # steps
# When transformed targets are searched, for how many steps, and whether with functions and quotients.
_LINKING = ((100, 0, False), (800, 700, True), (3000, 1000, True))
_PLAIN_MISFIT = 0.3  # with a smaller share of misfit in the residuals, a sample is too noisy to show it
_CARRIED = 15  # expressions that each of several rankings hands to a search on other rows or weights
_REWEIGHTING = 0.4  # the spread of the change in log weights at which the search is set up again
_STALE_CELLS = 150.0  # the gain in deviance after which cell means are taken about the new leader
_SHORT = 12.0  # the cost, beyond that of a product of the columns, up to which no shorter rival is sought
_SMALL_TABLE = 100  # rows
_WIDE, _RELATIVE_STEPS = 30.0, 500  # the ratio of largest to least target, and the steps, for relative noise
_PATIENCE = 10  # steps that a shorter rival is sought for, per unit of the leader's further cost


class Exploration:
    """Runs until the leader explains the data and a shorter rival has had its chance, or the steps end."""

    def __init__(self, data: Data, forms: Forms, progress: Progress, starts: Iterable[Sum]) -> None:
        self.data, self.forms, self.progress = data, forms, progress
        self.leader, self.steps = first_leader(data), 0
        self._found_at = 0  # the step at which the leader last changed
        self._averaged = False  # whether the search runs on cell means
        self._begin_search([self.leader.expression, *starts], fresh=True)

    def run(self, budget: int) -> None:
        self.progress.stage("Searching for a formula", budget)
        linking = list(_LINKING)
        self._update_leader()
        self._try_relative_noise(min(_RELATIVE_STEPS, budget // 8))
        while self.steps < budget and not self._settled():
            self._update_search()
            before, linked = self.search.steps, 0
            if self.leader.explains and form(self.leader.expression) not in self.search.expanded:
                self.search.expand(self.leader.expression)
            elif linking and self.steps >= linking[0][0] and not self.leader.exact:
                linked = self._add_linked_starts(*linking.pop(0)[1:])
            else:
                self.search.run(_ROUND)
                if self.search.steps == before:
                    break
            self.steps += self.search.steps - before + linked
            self.progress.advance(self.search.steps - before + linked)
            self._update_leader()

    def contenders(self, count: int) -> list[Sum]:
        """The leader, and the best of the search by several prices of length."""
        rankings = [self.search.ranked(rows)[:count] for rows in (None, 40, 12, 4)]
        expressions = {form(fit.expression): fit.expression for fits in rankings for fit in fits}
        return list((expressions | {form(self.leader.expression): self.leader.expression}).values())

    def _settled(self) -> bool:
        if not self.leader.explains or form(self.leader.expression) not in self.search.expanded:
            return False
        # The longer the leader, the more expressions there are that could be shorter and as good.
        costs = self.search.costs
        further = costs.of(self.leader.expression) - costs.constant - costs.column * self.data.X.shape[1]
        patience = (
            _PATIENCE * further * (0.1 if self.leader.exact else 3 if len(self.data.y) <= _SMALL_TABLE else 1)
        )
        return further <= _SHORT or self.steps - self._found_at >= patience

    def _begin_search(self, starts: list[Sum], fresh: bool) -> None:
        self._basis, self._rows = self.leader, spread_rows(self.leader)
        problem = (
            cell_means(self.leader) if self._averaged else self.data.problem(self.leader.noise, self._rows)
        )
        self.search = Search(problem, self.forms, fresh=fresh)
        self.search.add(starts, relax=False, iterations=6)
        self._measured: set[Sum] = set()

    def _add_linked_starts(self, steps: int, families: bool) -> int:
        problem = self.search.problem
        fitted = evaluate(self.leader.expression, problem.X)
        # The more of the residual is misfit, the nearer the target itself is to the truth.
        share = 1.0 if self._averaged else min(1.5 * self.leader.misfit_share, 1)
        smoothed = fitted + share * (problem.target - fitted)
        starts, taken = linked_starts(problem, replace(self.forms, families=families), smoothed, steps)
        self.search.add(starts)
        return taken

    def _try_relative_noise(self, steps: int) -> None:
        """A target that spans decades gets a search in logarithms, whatever noise the first fits suggest.

        On a small table, a formula and a noise model that neglect the small values can confirm each other.
        """
        y = self.data.y
        if len(y) <= _SMALL_TABLE and y.min() > 0 and y.max() > _WIDE * y.min() and not self.leader.exact:
            starts, taken = linked_starts(Problem(self.data.X, y, 1 / y), self.forms, y, steps)
            self.steps += taken
            self.search.add(starts)
            self._update_leader(starts)

    def _update_leader(self, others: Iterable[Sum] = ()) -> None:
        """Refit the search's best on all the rows, unless they have been."""
        known = {form(self.leader.expression): self.leader.expression}
        rivals = {form(fit.expression): fit.expression for fit in self.search.ranked()[:2]}
        rivals |= {form(other): other for other in others}
        new = {key: rival for key, rival in rivals.items() if key not in self._measured and key not in known}
        if not new:
            return
        self._measured |= set(new)
        if len(self.data.y) <= _SMALL_TABLE:
            # Each is judged with the noise that suits it best, which costs little on few rows.
            defined = (
                each for each in (known | new).values() if np.isfinite(evaluate(each, self.data.X)).all()
            )
            best = min((Leader(self.data, each).refitted() for each in defined), key=Leader.score).expression
        else:
            problem = self.data.problem(self.leader.noise)
            fits = [fit_constants(problem, expression, 4) for expression in (known | new).values()]
            best = min((fit for fit in fits if fit), key=lambda fit: fit.score).expression
        if form(best) not in known:
            self._found_at = self.steps
            self.leader = Leader(self.data, best)
            if self.leader.noise.stray.any() or self.leader.noise.relative:
                self.leader = self.leader.refitted()

    def _update_search(self) -> None:
        """Set the search up again if the noise has changed, or hides the misfit in a sample."""
        leader, sampled = self.leader, len(self._rows) < len(self.data.y)
        if leader is self._basis and self.steps:
            return
        new, old = leader.noise.weights[self._rows], self._basis.noise.weights[self._rows]
        shared = (new > 0) & (old > 0)
        reweighted = np.std(np.log(new[shared] / old[shared])) > _REWEIGHTING
        other_strays = np.any((new == 0) & (old > 0)) or shared.sum() < 0.97 * np.count_nonzero(new)
        hidden = sampled and not self._averaged and not leader.exact and leader.misfit_share < _PLAIN_MISFIT
        stale = self._averaged and self._basis.noise.deviance - leader.noise.deviance > _STALE_CELLS
        if reweighted or other_strays or hidden or stale:
            self._averaged |= hidden
            earlier = self.search
            self._begin_search(self.contenders(_CARRIED), fresh=False)
            self.search.resume(earlier)
