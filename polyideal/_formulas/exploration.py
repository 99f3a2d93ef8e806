"""Search in rounds on a few hundred rows, and after each round judge the best on all the rows."""

from collections.abc import Iterable

import numpy as np

from polyideal._algebra.expressions import Product, Sum, evaluate, form, sum_of, variables
from polyideal._evidence.usual_forms import usual_form
from polyideal._formulas.candidates import Candidate, Data
from polyideal._formulas.links import linked_starts
from polyideal._formulas.samples import cell_means, spread_rows
from polyideal._progress import Progress
from polyideal._search.generation import Forms, Problem, Search, with_unit_constants
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.starts import envelopes, linear_starts

MAX_STEPS = 5000
_ROUND = 60  # steps
# When transformed targets are searched, for how many steps, and whether with functions and quotients.
_LINKING = ((100, 0, False), (800, 700, True), (3000, 1000, True))
_PLAIN_MISFIT = 0.3  # with a smaller share of misfit in the residuals, a sample is too noisy to show it
_CARRIED = 15  # expressions that each of several rankings hands to a search on other rows or weights
_REWEIGHTING = 0.4  # the spread of the change in log weights at which the search is set up again
_STALE_CELLS = 75.0  # the gain in nats after which cell means are taken about the current fit
_SHORT = 8.0  # the price, beyond that of a product of the columns, up to which no shorter rival is sought
_SUBSTITUTING = 300  # steps between two searches for substitutes, while nothing explains the data
_PATIENCE = 15  # steps that a shorter rival is sought for, per nat of the current fit's further price
_WIDE = 30  # the ratio of the largest target to the least, from which relative noise is tried
_SMALL_TABLE = 100  # rows, on which many forms fit alike, so that rivals are sought for longer


class Exploration:
    """Runs until the current fit explains the data and no shorter one turns up, or the steps end."""

    def __init__(self, data: Data, forms: Forms, progress: Progress, starts: Iterable[Sum] = ()) -> None:
        self.data, self.forms, self.progress = data, forms, progress
        self.current, self.steps = _first_candidate(data), 0
        self._found_at = 0  # the step at which the current fit last changed
        self._substituted: dict[Sum, int] = {}  # the step at which substitutes were sought for each form
        self._averaged = False  # whether the search runs on cell means
        self._begin_search([self.current.expression, *starts], fresh=True)

    def run(self, budget: int) -> None:
        self.progress.stage("Searching for a formula", budget)
        linking = list(_LINKING)
        self._update_current(self._in_logarithms(budget // 10))
        while self.steps < budget and not self._settled():
            self._update_search()
            before, linked = self.search.steps, 0
            if self.current.explains and form(self.current.expression) not in self.search.expanded:
                self.search.expand(self.current.expression)
            elif self._wants_substitutes():
                self._substituted[form(self.current.expression)] = self.steps
                self.search.substitute(self.current.expression)
            elif linking and self.steps >= linking[0][0] and not self.current.judgement.is_exact:
                linked = self._add_linked_starts(*linking.pop(0)[1:])
            else:
                self.search.run(_ROUND)
                if self.search.steps == before:
                    break
            self.steps += self.search.steps - before + linked
            self.progress.advance(self.search.steps - before + linked)
            self._update_current()

    def proposals(self, count: int) -> list[Sum]:
        """The current fit, and the best of the search by several prices of length."""
        rankings = [self.search.ranked(rows)[:count] for rows in (None, 40, 12, 4)]
        expressions = {form(fit.expression): fit.expression for fits in rankings for fit in fits}
        return list((expressions | {form(self.current.expression): self.current.expression}).values())

    def usual_proposals(self) -> list[Sum]:
        return [fit.expression for fit in self.search.ranked() if usual_form(fit.expression)][:_CARRIED]

    def _further_price(self) -> float:
        """The price of the current fit, with its units exact, beyond that of a product of its columns."""
        expression, prior = self.current.expression, self.data.prior
        simplest = with_unit_constants(self.search.problem, expression) or self.current
        product = Product(1.0, tuple((column, 1) for column in variables(expression)))
        return prior.of(simplest.expression) - prior.of(sum_of(product))

    def _needs_no_rival(self) -> bool:
        is_telling = self.current.judgement.is_exact or len(self.data.y) > _SMALL_TABLE
        return is_telling and self._further_price() <= _SHORT

    def _wants_substitutes(self) -> bool:
        current = self.current
        if current.judgement.is_exact or form(current.expression) in self._substituted:
            return False
        if current.explains:
            return not self._needs_no_rival()
        return self.steps >= max(self._substituted.values(), default=0) + _SUBSTITUTING

    def _settled(self) -> bool:
        current = self.current
        if not current.explains or form(current.expression) not in self.search.expanded:
            return False
        # The longer the current fit, the more expressions there are that could be shorter and as good.
        patience = _PATIENCE * max(self._further_price(), _SHORT)
        patience *= 0.1 if current.judgement.is_exact else 2 if len(self.data.y) <= _SMALL_TABLE else 1
        is_tired = self.steps - self._found_at >= patience and not self._wants_substitutes()
        return is_tired or self._needs_no_rival()

    def _begin_search(self, starts: list[Sum], fresh: bool) -> None:
        current = self._basis = self.current
        self._rows = spread_rows(current)
        problem = (
            cell_means(current) if self._averaged else current.problem(current.search_weights, self._rows)
        )
        self.search = Search(problem, self.forms, fresh=fresh)
        self.search.add(starts, relax=False, iterations=6)
        self._judged: set[Sum] = set()

    def _add_linked_starts(self, steps: int, families: bool) -> int:
        problem = self.search.problem
        fitted = evaluate(self.current.expression, problem.X)
        # The more of the residual is misfit, the nearer the target itself is to the truth.
        is_plain = self._averaged or len(self.data.y) <= _SMALL_TABLE
        share = 1.0 if is_plain else min(1.5 * self.current.misfit_share, 1)
        smoothed = fitted + share * (problem.target - fitted)
        starts, taken = linked_starts(problem, self.forms._replace(families=families), smoothed, steps)
        self.search.add(starts)
        return taken

    def _in_logarithms(self, steps: int) -> list[Sum]:
        """A few targets that span decades get a search under relative noise, whatever the first fits suggest.

        Otherwise a formula and errors that neglect the small values, or the large, can confirm each other.
        """
        X, y = self.data.X, self.data.y
        if len(y) > _SMALL_TABLE or not 0 < _WIDE * y.min() < y.max() or self.current.judgement.is_exact:
            return []
        starts, self.steps = linked_starts(Problem(X, y, 1 / y), self.forms, y, steps)
        self.search.add(starts)
        return starts

    def _update_current(self, others: Iterable[Sum] = ()) -> None:
        """Judge the search's best on all the rows, unless they have been."""
        for rival in (Candidate(self.data, normal_form(each, self.data.plain)).refitted() for each in others):
            self.current = min(self.current, rival, key=lambda each: each.judgement.score)
        for fit in self.search.ranked()[:2]:
            if form(fit.expression) not in {*self._judged, form(self.current.expression)}:
                self._judged.add(form(fit.expression))
                rival = self.current.rival(fit.expression)
                if rival.judgement.score < self.current.judgement.score:
                    self.current, self._found_at = rival, self.steps

    def _update_search(self) -> None:
        """Set the search up again if the noise has changed, or hides the misfit in a sample."""
        current, sampled = self.current, len(self._rows) < len(self.data.y)
        if current is self._basis and self.steps:
            return
        new, old = current.search_weights[self._rows], self._basis.search_weights[self._rows]
        shared = (new > 0) & (old > 0)
        reweighted = (
            np.any((new > 0) != (old > 0)) or np.std(np.log(new[shared] / old[shared])) > _REWEIGHTING
        )
        is_noisy = current.errors.model.is_noisy
        hidden = sampled and is_noisy and not self._averaged and current.misfit_share < _PLAIN_MISFIT
        stale = self._averaged and self._basis.errors.length - current.errors.length > _STALE_CELLS
        if reweighted or hidden or stale:
            self._averaged |= hidden
            self._begin_search(self.proposals(_CARRIED), fresh=False)


def _first_candidate(data: Data) -> Candidate:
    """The best of a constant, a linear fit and a power law, each fitted without its stray rows."""
    linear = [data.constant.refitted(start) for start in list(linear_starts(data.plain))[1:]]
    powers = [Candidate(data, normal_form(start, data.plain)) for start in list(envelopes(data.plain))[1:]]
    fits = [each.refitted().refitted() for each in linear + powers]
    return min([data.constant, *fits], key=lambda each: each.errors.length + each.judgement.price / 2)
