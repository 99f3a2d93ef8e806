"""Search in rounds on a few hundred rows, and after each round measure the best on all the rows."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from polyideal._algebra.expressions import Call, Sum, evaluate, form, variables
from polyideal._formulas.full_fit import SMALL_TABLE, Data, FullFit, initial_fit
from polyideal._formulas.links import linked_starts
from polyideal._formulas.samples import cell_means, spread_rows
from polyideal._progress import Progress
from polyideal._search.generation import Forms, Problem, Search, fit_constants

MAX_STEPS = 5000
_ROUND = 60  # steps
# When transformed targets are searched, for how many steps, and whether with functions and quotients.
_LINKING = ((100, 0, False), (800, 700, True), (3000, 1000, True))
_PLAIN_MISFIT = 0.3  # with a smaller share of misfit in the residuals, a sample is too noisy to show it
_CARRIED = 15  # expressions that each of several rankings hands to a search on other rows or weights
_REWEIGHTING = 0.4  # the spread of the change in log weights at which the search is set up again
_STALE_CELLS = 150.0  # the gain in deviance after which cell means are taken about the current fit
_SHORT = 12.0  # the cost, beyond that of a product of the columns, up to which no shorter rival is sought
_SUBSTITUTING = 300  # steps between two searches for substitutes, while nothing explains the data
_WIDE, _RELATIVE_STEPS = 30.0, 500  # the ratio of largest to least target, and the steps, for relative noise
_PATIENCE = 10  # steps that a shorter rival is sought for, per unit of the current fit's further cost


class Exploration:
    """Runs until the current fit explains the data and no shorter one turns up, or the steps end."""

    def __init__(self, data: Data, forms: Forms, progress: Progress, starts: Iterable[Sum]) -> None:
        self.data, self.forms, self.progress = data, forms, progress
        self.current, self.steps = initial_fit(data), 0
        self._found_at = 0  # the step at which the current fit last changed
        self._substituted: dict[Sum, int] = {}  # the step at which substitutes were sought for each form
        self._averaged = False  # whether the search runs on cell means
        self._begin_search([self.current.expression, *starts], fresh=True)

    def run(self, budget: int) -> None:
        self.progress.stage("Searching for a formula", budget)
        linking = list(_LINKING)
        self._update_current()
        self._try_relative_noise(min(_RELATIVE_STEPS, budget // 8))
        while self.steps < budget and not self._settled():
            self._update_search()
            before, linked = self.search.steps, 0
            if self.current.explains and form(self.current.expression) not in self.search.expanded:
                self.search.expand(self.current.expression)
            elif self._wants_substitutes():
                self._substituted[form(self.current.expression)] = self.steps
                self.search.substitute(self.current.expression)
            elif linking and self.steps >= linking[0][0] and not self.current.exact:
                linked = self._add_linked_starts(*linking.pop(0)[1:])
            else:
                self.search.run(_ROUND)
                if self.search.steps == before:
                    break
            self.steps += self.search.steps - before + linked
            self.progress.advance(self.search.steps - before + linked)
            self._update_current()

    def candidates(self, count: int) -> list[Sum]:
        """The current fit, and the best of the search by several prices of length."""
        rankings = [self.search.ranked(rows)[:count] for rows in (None, 40, 12, 4)]
        expressions = {form(fit.expression): fit.expression for fits in rankings for fit in fits}
        return list((expressions | {form(self.current.expression): self.current.expression}).values())

    def _further_cost(self) -> float:
        """The cost of the current fit beyond that of a product of its columns."""
        costs, expression = self.search.costs, self.current.expression
        spared = 1 + sum(self.data.repeated_constants(expression))
        return costs.of(expression) - costs.constant * spared - costs.column * len(variables(expression))

    def _is_short(self) -> bool:
        """Whether no rival needs to be sought. On a small table, only a product of powers has none."""
        terms = self.current.expression.terms
        is_product = len(terms) == 1 and not any(isinstance(base, Call) for base, _ in terms[0].powers)
        may_be_short = is_product or self.current.exact or len(self.data.y) > SMALL_TABLE
        return may_be_short and self._further_cost() <= _SHORT

    def _wants_substitutes(self) -> bool:
        current = self.current
        if current.exact or self._is_short() or form(current.expression) in self._substituted:
            return False
        return current.explains or self.steps >= max(self._substituted.values(), default=0) + _SUBSTITUTING

    def _settled(self) -> bool:
        current = self.current
        if not current.explains or form(current.expression) not in self.search.expanded:
            return False
        # The longer the current fit, the more expressions there are that could be shorter and as good.
        patience = _PATIENCE * max(self._further_cost(), _SHORT)
        patience *= 0.1 if current.exact else 3 if len(self.data.y) <= SMALL_TABLE else 1
        return self._is_short() or self.steps - self._found_at >= patience and not self._wants_substitutes()

    def _begin_search(self, starts: list[Sum], fresh: bool) -> None:
        self._basis, self._rows = self.current, spread_rows(self.current)
        problem = (
            cell_means(self.current) if self._averaged else self.data.problem(self.current.noise, self._rows)
        )
        self.search = Search(problem, self.forms, fresh=fresh)
        self.search.add(starts, relax=False, iterations=6)
        self._measured: set[Sum] = set()

    def _add_linked_starts(self, steps: int, families: bool) -> int:
        problem = self.search.problem
        fitted = evaluate(self.current.expression, problem.X)
        # The more of the residual is misfit, the nearer the target itself is to the truth.
        share = 1.0 if self._averaged else min(1.5 * self.current.misfit_share, 1)
        smoothed = fitted + share * (problem.target - fitted)
        starts, taken = linked_starts(problem, replace(self.forms, families=families), smoothed, steps)
        self.search.add(starts)
        return taken

    def _try_relative_noise(self, steps: int) -> None:
        """A target that spans decades gets a search in logarithms, whatever noise the first fits suggest.

        On a small table, a formula and a noise model that neglect the small values can confirm each other.
        """
        y = self.data.y
        if len(y) <= SMALL_TABLE and y.min() > 0 and y.max() > _WIDE * y.min() and not self.current.exact:
            starts, taken = linked_starts(Problem(self.data.X, y, 1 / y), self.forms, y, steps)
            self.steps += taken
            self.search.add(starts)
            self._update_current(starts)

    def _update_current(self, others: Iterable[Sum] = ()) -> None:
        """Refit the search's best on all the rows, unless they have been."""
        known = {form(self.current.expression): self.current.expression}
        rivals = {form(fit.expression): fit.expression for fit in self.search.ranked()[:2]}
        rivals |= {form(other): other for other in others}
        new = {key: rival for key, rival in rivals.items() if key not in self._measured and key not in known}
        if not new:
            return
        self._measured |= set(new)
        if len(self.data.y) <= SMALL_TABLE:
            # Each is judged with the noise that suits it best, which costs little on few rows.
            defined = (
                each for each in (known | new).values() if np.isfinite(evaluate(each, self.data.X)).all()
            )
            best = min(
                (FullFit(self.data, each).refitted() for each in defined), key=FullFit.score
            ).expression
        else:
            problem = self.data.problem(self.current.noise)
            fits = [fit_constants(problem, expression, 4) for expression in (known | new).values()]
            best = min((fit for fit in fits if fit), key=lambda fit: fit.score).expression
        if form(best) not in known:
            self._found_at = self.steps
            earlier, self.current = self.current.noise, FullFit(self.data, best)
            # Constants that were fitted with the wrong weights leave a misfit, even in the true form.
            if any(noise.stray.any() or noise.relative for noise in (earlier, self.current.noise)):
                self.current = self.current.refitted()

    def _update_search(self) -> None:
        """Set the search up again if the noise has changed, or hides the misfit in a sample."""
        current, sampled = self.current, len(self._rows) < len(self.data.y)
        if current is self._basis and self.steps:
            return
        new, old = current.noise.weights[self._rows], self._basis.noise.weights[self._rows]
        shared = (new > 0) & (old > 0)
        reweighted = np.std(np.log(new[shared] / old[shared])) > _REWEIGHTING
        other_strays = np.any((new == 0) & (old > 0)) or shared.sum() < 0.97 * np.count_nonzero(new)
        hidden = sampled and not self._averaged and not current.exact and current.misfit_share < _PLAIN_MISFIT
        stale = self._averaged and self._basis.noise.deviance - current.noise.deviance > _STALE_CELLS
        if reweighted or other_strays or hidden or stale:
            self._averaged |= hidden
            earlier = self.search
            self._begin_search(self.candidates(_CARRIED), fresh=False)
            self.search.resume(earlier)
