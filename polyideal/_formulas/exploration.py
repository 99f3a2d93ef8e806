"""Search in rounds on a few hundred rows, and after each round judge the best on all the rows."""

from collections.abc import Iterable

import numpy as np
from scipy import spatial

from polyideal._algebra.expressions import Product, Sum, evaluate, form, sum_of, variables
from polyideal._evidence.patterns import unit_ranks
from polyideal._formulas.candidates import Candidate, Data, best_of, weights_differ
from polyideal._formulas.links import linked_starts
from polyideal._progress import Progress
from polyideal._search.generation import Forms, Problem, Search, with_unit_constants
from polyideal._search.generation.best_first import ROW_COUNTS
from polyideal._search.generation.least_squares import SHORT_FIT
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.problem import SAMPLE_ROWS
from polyideal._search.generation.starts import envelopes, linear_starts

MAX_STEPS = 5000
_ROUND = 60  # steps, which is about one expansion
# The steps after which transformed targets are searched: first only their starts, and then for longer.
_LINKING, _LINKED_STEPS = (100, 800, 3000), 800
_PLAIN_MISFIT = 0.3  # with a smaller share of misfit in the residuals, a sample is too noisy to show it
_CARRIED = 15  # expressions that each of several rankings hands to a search on other rows or weights
_REWEIGHTING = 0.4  # the spread of the change in log weights at which the search is set up again
_STALE_CELLS = 75.0  # the gain in nats after which cell means are taken about the current fit
_SHORT = 8.0  # the price, beyond that of a product of the columns, up to which no shorter rival is sought
_WIDE = 30  # the ratio of the largest target to the least, from which relative noise is tried
_SMALL_TABLE = 100  # rows, on which many forms fit alike, so that rivals are sought for twice as long
_MAX_CELLS = 800


class Exploration:
    """Runs until the current fit explains the data and no shorter one turns up, or the steps end."""

    def __init__(self, data: Data, forms: Forms, progress: Progress, starts: Iterable[Sum] = ()) -> None:
        self.data, self.forms, self.progress = data, forms, progress
        self.current, self.steps, self._is_small = _first_candidate(data), 0, len(data.y) <= _SMALL_TABLE
        self._found_at = 0  # the step at which the current fit last changed
        self._averaged = False  # whether the search runs on cell means
        self._begin_search([self.current.expression, *starts], fresh=True)

    def run(self, budget: int) -> None:
        self.progress.stage("Searching for a formula", budget)
        linking, had_turn = list(_LINKING), False
        self._try_relative_noise(budget * _LINKED_STEPS // MAX_STEPS)
        self._update_current()
        while self.steps < budget and not self._settled():
            self._update_search()
            current, before, linked = self.current, self.search.steps, 0
            # An imitation can be mended without end, so the current fit gets at most every other turn.
            is_open = current.explains and form(current.expression) not in self.search.expanded
            if had_turn := is_open and not had_turn:
                self.search.expand(current.expression)
            elif linking and self.steps >= linking[0] and not current.judgement.is_exact:
                linked = self._add_linked_starts(_LINKING.index(linking.pop(0)))
            else:
                self.search.run(_ROUND)
                if self.search.steps == before and not is_open:
                    if current.explains or current.judgement.is_exact or not linking:
                        break
                    # An imitation is as close as the search can tell, but the judge sees its misfit.
                    linked = self._add_linked_starts(_LINKING.index(linking.pop(0)))
            self.steps += self.search.steps - before + linked
            self.progress.advance(self.search.steps - before + linked)
            self._update_current()

    def proposals(self, count: int) -> list[Sum]:
        """The current fit, the best of the search by several prices of length, and the closest."""
        rankings = [self.search.ranked(rows)[: count if rows else 2 * count] for rows in ROW_COUNTS[::-1]]
        best = [fit.expression for fits in (*rankings, self.search.closest()) for fit in fits]
        return list({form(each): each for each in (*best, self.current.expression)}.values())

    def _further_price(self) -> float:
        """The price of the current fit, with its units exact, beyond that of a product of its columns."""
        expression, prior = self.current.expression, self.data.plain.prior
        simplest = with_unit_constants(self.search.problem, expression) or self.current
        product = Product(1.0, tuple((column, 1) for column in variables(expression)))
        return prior.of(simplest.expression) - prior.of(sum_of(product))

    def _settled(self) -> bool:
        current, is_exact = self.current, self.current.judgement.is_exact
        if not current.explains or form(current.expression) not in self.search.expanded:
            return False
        if (price := self._further_price()) <= _SHORT and (is_exact or not self._is_small):
            return True
        # The longer the current fit, the more expressions there are that could be shorter and as good.
        return self.steps - self._found_at >= (price if is_exact else price**2 * (1 + self._is_small))

    def _begin_search(self, starts: list[Sum], fresh: bool) -> None:
        current = self._basis = self.current
        self._rows, self._judged = _spread_rows(current, SAMPLE_ROWS), set[Sum]()
        problem = (
            _cell_means(current) if self._averaged else current.problem(current.search_weights, self._rows)
        )
        self.search = Search(problem, self.forms, fresh=fresh)
        self.search.add(starts, relax=False, iterations=SHORT_FIT + 2)

    def _add_linked_starts(self, turn: int) -> int:
        problem, forms = self.search.problem, self.forms._replace(families=turn > 0)
        fitted = evaluate(self.current.expression, problem.X)
        # The more of the residual is misfit, the nearer the target itself is to the truth.
        share = 1.0 if self._averaged or self._is_small else min(1.5 * self.current.misfit_share, 1)
        smoothed = fitted + share * (problem.target - fitted)
        is_repeat = turn > 1 and self.current.misfit_share > _PLAIN_MISFIT  # so smoothing hardly changed them
        starts, taken = linked_starts(problem, forms, smoothed, _LINKED_STEPS * (turn > 0), is_repeat)
        self.search.add(starts)
        return taken

    def _try_relative_noise(self, steps: int) -> None:
        """A few targets that span decades get a search under relative noise, whatever the first fits suggest.

        Otherwise a formula and errors that neglect the small values, or the large, can confirm each other.
        """
        data, y = self.data, self.data.y
        if self._is_small and 0 < _WIDE * y.min() < y.max() and not self.current.judgement.is_exact:
            starts, self.steps = linked_starts(Problem(data.X, y, 1 / y), self.forms, y, steps)
            self.search.add(starts)
            rivals = (Candidate(data, normal_form(each, data.plain)).refitted() for each in starts)
            self.current = best_of(self.current, *rivals)

    def _update_current(self) -> None:
        """Judge the search's best on all the rows, unless they have been."""
        for fit in self.search.ranked()[:2]:
            if form(fit.expression) not in {*self._judged, form(self.current.expression)}:
                self._judged.add(form(fit.expression))
                if (best := best_of(self.current, self.current.rival(fit.expression))) is not self.current:
                    self.current, self._found_at = best, self.steps

    def _update_search(self) -> None:
        """Set the search up again if the noise has changed, or hides the misfit in a sample."""
        current, basis, rows = self.current, self._basis, self._rows
        if current is basis and self.steps:
            return
        is_sampled = len(rows) < len(self.data.y) and not self._averaged
        hidden = is_sampled and current.errors.model.is_noisy and current.misfit_share < _PLAIN_MISFIT
        stale = self._averaged and basis.errors.length - current.errors.length > _STALE_CELLS
        reweighted = weights_differ(current.search_weights[rows], basis.search_weights[rows], _REWEIGHTING)
        if hidden or stale or reweighted:
            self._averaged |= hidden
            self._begin_search(self.proposals(_CARRIED), fresh=False)


def _first_candidate(data: Data) -> Candidate:
    """The best of a constant, a linear fit and a power law, each fitted without its stray rows."""
    linear = [data.constant.refitted(start) for start in list(linear_starts(data.plain))[1:]]
    powers = [Candidate(data, normal_form(start, data.plain)) for start in list(envelopes(data.plain))[1:]]
    fits = [each.refitted().refitted() for each in linear + powers]
    return min([data.constant, *fits], key=lambda each: each.errors.length + each.judgement.price / 2)


def _spread_rows(current: Candidate, size: int) -> np.ndarray:
    """Evenly spaced rows, of which half are spaced by how far the fitted value stands out of the noise."""
    if (rows := len(current.fitted)) <= size + size // 2:
        return np.arange(rows)
    order = np.argsort(current.fitted, kind="stable")
    signal = (current.fitted / current.errors.deviations)[order] ** 2
    density = np.cumsum(1 + np.fmin(signal / signal.mean(), 2 * rows / size))
    return np.sort(order[np.unique(np.searchsorted(density, (np.arange(size) + 0.5) * density[-1] / size))])


def _cell_means(current: Candidate) -> Problem:
    """One row for each cell of neighbouring rows, which keeps the evidence of all of them.

    A cell's target is the fitted value at its centre plus the mean residual in it. Only the present
    misfit is averaged, so the bias is small where this is needed: when noise hides that misfit in a sample.
    """
    data, masses = current.data, current.search_weights**2
    rows = _spread_rows(current, min(SAMPLE_ROWS // 2 * max(data.X.shape[1], 2), _MAX_CELLS))
    if len(rows) == len(data.y):
        return current.problem(current.search_weights)
    ranks = unit_ranks(data.X)
    cells = spatial.KDTree(ranks[rows]).query(ranks)[1]
    totals = np.bincount(cells, masses)
    means = np.transpose(
        [np.bincount(cells, masses * each) / totals for each in (*data.X.T, data.y - current.fitted)]
    )
    targets = evaluate(current.expression, means[:, :-1]) + means[:, -1]
    # An exact zero stays as a row without weight, so that no expression with a pole there enters the search.
    usable, zeros = np.isfinite(targets), np.argmin(np.abs(data.X), axis=0)
    weights = np.r_[np.sqrt(totals[usable]), np.zeros(len(zeros))]
    return Problem(np.r_[means[usable, :-1], data.X[zeros]], np.r_[targets[usable], data.y[zeros]], weights)
