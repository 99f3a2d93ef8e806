"""The best-first search over expressions, which lengthens, shortens and exchanges their parts."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle

import numpy as np

from polyideal._algebra.expressions import Product, Sum, form, sum_of, variables
from polyideal._search.generation import exchanges
from polyideal._search.generation.archive import Archive
from polyideal._search.generation.least_squares import ConstantsFit
from polyideal._search.generation.linearization import Linearization
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.problem import Forms, Problem
from polyideal._search.generation.proposals import PROPOSAL_COUNT, Candidates, Neighbourhood
from polyideal._search.generation.rounding import (
    HALVES,
    SIMPLE,
    nearest_halves,
    real_exponents,
    relaxed,
    rounded,
)
from polyideal._search.generation.starts import envelopes, linear_starts, usual_starts
from polyideal._search.generation.substitutes import substitutes

# Far from the truth, any added part lowers the deviance of hundreds of rows by more than it costs. So
# expressions are ranked in turn as if there were only so many rows, which favours short ones; None is all.
_COUNTS = (8, 20, 12, 60, 5, 30, 12, None)
_FINISHING_COUNTS = (40, None, 12, 40, 100)  # the best move by each is fitted to the end, and rounded
_TRIED = {"term": 3, "relaxed term": 2, "function term": 3, "factor": 7, "wave": 4, "term exchange": 3}
_PER_VARIETY = 2
_OTHER_SIGN = 0.1  # with so many targets of the other sign, the rounded envelope is expanded too
_LEAST_GAIN = 12.0  # in chi-square
_NEARLY_SIMPLE = 0.12  # exponents this near to halves are tried at those at once
_SHORT_FIT, _LONG_FIT = 4, 20  # iterations
_EXPANSION_STEPS = 5  # that the scoring of all moves counts for
_MAX_ATTEMPTS = 3  # long fits of one form, from different constants
_MAX_FREE_COLUMNS = 10  # with more, only the columns in use get continuous exponents


class Search(Archive):
    """Fills its archive with ever better expressions. A step is one fit of constants.

    Without `fresh`, it leaves out the starts that take longer, as when it continues another search.
    """

    def __init__(
        self, problem: Problem, forms: Forms, starts: Iterable[Sum] = (), fresh: bool = True
    ) -> None:
        super().__init__(problem, forms)
        self.steps, self._candidates = 0, Candidates(problem, forms)
        self._attempts: Counter[Sum] = Counter()
        self._counts = cycle(_COUNTS)
        self._waiting: list[Sum] = []  # expanded before all others, however badly they fit
        with np.errstate(all="ignore"):
            for start in linear_starts(problem):
                self._prune(self._fit(start, 1))
            if fresh:
                products = [normal_form(start, problem) for start in envelopes(problem)]
                for start in products[:1]:
                    self._finish(self._begin(start))
                changes_sign = np.mean(problem.target * np.median(problem.target) < 0) > _OTHER_SIGN
                self._waiting = products if changes_sign else products[1:]
                self._add_greedily()
                if forms.families:
                    self.add(usual_starts(problem, forms), relax=False, iterations=2 * _SHORT_FIT)
        self.add(starts)

    def add(self, starts: Iterable[Sum], relax: bool = True, iterations: int = _LONG_FIT) -> None:
        """Fit these expressions as they are, and with `relax` try other exponents for them too."""
        with np.errstate(all="ignore"):
            for start in starts:
                solution = self._fit(start, iterations)
                if relax and solution.squares < np.inf:
                    self._finish(self._begin(solution.expression))

    def run(self, steps: int) -> None:
        """Expand the most promising expressions for about `steps` steps, or until one fits exactly."""
        limit = self.steps + steps
        while self.steps < limit and (expression := self._next()):
            self.expand(expression)

    def expand(self, expression: Sum) -> None:
        """Try the most promising changes to one expression."""
        self.expanded.add(form(expression))
        self._fit_changes(expression, self._changes)

    def substitute(self, expression: Sum) -> None:
        """Try short parts that have nearly the values of the long parts of one expression."""
        self._fit_changes(expression, substitutes)

    @np.errstate(all="ignore")
    def _fit_changes(self, expression: Sum, propose: Callable[[Neighbourhood], Iterable[Sum]]) -> None:
        """Fit each proposal for a few iterations, and the best of them to the end."""
        self.steps += _EXPANSION_STEPS
        if not ConstantsFit(self.problem, expression, 0).squares < np.inf:
            return
        changes = propose(Neighbourhood(self._candidates, expression, self._columns(expression)))
        begun = [each for each in map(self._begin, changes) if each.squares < np.inf]
        costs = {each: self.problem.prior.of(nearest_halves(each.expression)) for each in begun}
        for count in _FINISHING_COUNTS[: len(begun)]:
            best = min(costs, key=lambda each: self.problem.score(each.squares, costs[each], count))
            del costs[best]
            self._finish(best)

    def _next(self) -> Sum | None:
        if self.fits and self.best.squares <= self.problem.floor:
            return None if form(self.best.expression) in self.expanded else self.best.expression
        while self._waiting:
            if form(start := self._waiting.pop()) not in self.expanded:
                return start
        return self.most_promising(next(self._counts))

    def _columns(self, expression: Sum) -> tuple[int, ...]:
        count = self.problem.X.shape[1]
        return tuple(range(count)) if count <= _MAX_FREE_COLUMNS else variables(expression)

    def _add_greedily(self) -> None:
        """Conditional gradients on the lattice: add the best step, refit all, and repeat."""
        lattice, solution = self._candidates.lattice, self._fit(sum_of(Product(1.0)), 1)
        for _ in range(min(self.forms.max_terms + 2, self.problem.count // 4)):
            if not self.problem.floor < solution.squares < np.inf:
                break
            model = Linearization(solution)
            gains, sizes = model.gains(lattice.values, lattice.squares, np.ones(len(self.problem.X)))
            left = np.maximum(model.squares - gains, 1e-6 * model.squares)
            step = int(np.argmin(self.problem.score(left, lattice.costs, 2 * PROPOSAL_COUNT)))
            if not self.problem.count * np.log(model.squares / left[step]) > _LEAST_GAIN:
                break
            term = Product(float(sizes[step]), lattice.steps[step])
            solution = self._fit(sum_of(*solution.expression.terms, term), _SHORT_FIT)
        self._prune(solution)

    def _changes(self, around: Neighbourhood) -> Iterator[Sum]:
        yield from exchanges.shortened(around)
        yield from exchanges.other_exponents(around)
        yield from exchanges.with_logarithms(around)
        moves = list(exchanges.other_terms(around)) if self.forms.families else []
        if around.solution.squares > self.problem.floor:
            # A move whose gain is that of noise leads nowhere, unless there are too few rows to tell.
            rows = self.problem.count
            least = around.solution.squares * np.exp(-_LEAST_GAIN / rows) if rows > PROPOSAL_COUNT else np.inf
            moves += (move for move in around.all_moves() if move.squares < least)
        moves.sort(key=lambda move: self.problem.score(move.squares, move.cost, PROPOSAL_COUNT))
        tried: Counter[object] = Counter()
        for move in moves:
            if tried[move.kind] < _TRIED[move.kind] and tried[move.kind, move.variety] < _PER_VARIETY:
                tried.update([move.kind, (move.kind, move.variety)])
                yield move.build()

    def _begin(self, expression: Sum) -> ConstantsFit:
        """A few iterations with the exponents as they are, and a few more with all of them free."""
        is_simple = not real_exponents(expression)
        solution = self._fit(expression, _SHORT_FIT, keep=is_simple)
        if solution.squares == np.inf or is_simple and solution.squares <= self.problem.floor:
            return solution
        doubled = 2 * np.array(real_exponents(solution.expression))
        if 0 < np.abs(doubled - doubled.round()).max(initial=0) < 2 * _NEARLY_SIMPLE:
            self._fit(nearest_halves(solution.expression), _SHORT_FIT)
        self.steps += 1
        return ConstantsFit(self.problem, self._relaxed(solution.expression), _SHORT_FIT)

    def _relaxed(self, expression: Sum) -> Sum:
        return relaxed(expression, self.problem, self._columns(expression))

    def _finish(self, solution: ConstantsFit) -> None:
        """Fit to the end. Then round all the exponents to halves, and also only those that fit."""
        if solution.squares < np.inf and not solution.converged:
            self.steps += 1
            solution = ConstantsFit(self.problem, solution.expression, _LONG_FIT)
        solution = ConstantsFit(
            self.problem, self._relaxed(normal_form(solution.expression, self.problem)), 0
        )
        if solution.squares == np.inf or not 0 < len(solution.constants) < self.problem.count:
            return
        coarse = solution.variance * max(self.problem.count / PROPOSAL_COUNT, 1)
        done = set()
        for allowed, variance, keep_real in (HALVES, coarse, False), (SIMPLE, solution.variance, True):
            starts = rounded(solution, allowed, variance, keep_real)
            key = form(normal_form(starts[0], self.problem))
            if key not in done and self._attempts[key] < _MAX_ATTEMPTS:
                done.add(key)
                self._attempts[key] += 1
                start = min(starts, key=lambda start: ConstantsFit(self.problem, start, 0).squares)
                self._prune(self._fit(start, _LONG_FIT))

    def _prune(self, solution: ConstantsFit) -> None:
        """Drop the weakest term while it does not pay for itself, or while there are too many."""
        while solution.squares < np.inf:
            is_long = len(solution.expression.terms) > self.forms.max_terms
            if not (weak := exchanges.weakest_terms(solution, unpaid=not is_long)):
                break
            solution = self._fit(exchanges.without(solution, weak[0]), _LONG_FIT)

    def _fit(self, expression: Sum, iterations: int, keep: bool = True) -> ConstantsFit:
        self.steps += 1
        solution = ConstantsFit(self.problem, normal_form(expression, self.problem), iterations)
        if keep and solution.squares < np.inf:
            self.keep(solution)
        return solution
