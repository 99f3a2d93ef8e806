"""The search: a best-first walk over expressions, which lengthens, shortens and exchanges their parts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import cycle

import numpy as np

from polyideal._algebra.expressions import (
    Sum,
    all_powers,
    evaluate,
    form,
    variables,
)
from polyideal._fitting.generation import exchanges
from polyideal._fitting.generation.costs import Costs
from polyideal._fitting.generation.least_squares import Solution
from polyideal._fitting.generation.normal_form import normal_form
from polyideal._fitting.generation.problem import Fit, Forms, Problem
from polyideal._fitting.generation.proposals import Candidates, Neighbourhood, Proposal
from polyideal._fitting.generation.rounding import HALVES, SIMPLE, WHOLE, relaxed, rounded
from polyideal._fitting.generation.starts import envelopes, linear_starts

# Far from the truth, any added part lowers the deviance of hundreds of rows by more than it costs. So
# expressions are ranked in turn as if there were only this many rows, which favours short ones, and by all.
_COUNTS = (8, 20, 4, None, 12, 50)
_PROPOSAL_COUNT = 40  # the rows as which moves are ranked, and exponents are rounded by force
_TRIED = {"term": 4, "relaxed term": 3, "function term": 3, "factor": 8, "wave": 4, "exchange": 4}
_PER_VARIETY = 2
_FINISHED = 4  # moves of one expression that are fitted to the end and rounded
_SHORT_FIT, _LONG_FIT = 5, 25  # iterations
_MAX_ATTEMPTS = 3  # fits of one form, from different constants
_MAX_FREE_COLUMNS = 10  # with more, only the columns in use get continuous exponents


class Search:
    """Holds the best fit of each form that was tried. A step is one fit of constants."""

    def __init__(
        self, problem: Problem, forms: Forms, starts: Iterable[Sum] = (), fresh: bool = True
    ) -> None:
        self.problem, self.forms, self.steps = problem, forms, 0
        self.fits: dict[Sum, Fit] = {}
        self.expanded: set[Sum] = set()
        self._attempts: Counter[Sum] = Counter()
        self._counts = cycle(_COUNTS)
        self._waiting: list[Sum] = []  # expanded before all others, however badly they fit
        with np.errstate(all="ignore"):
            self._candidates = Candidates(problem, forms)
            self.costs = self._candidates.costs
            for start in linear_starts(problem):
                self._pruned(self._fit(start, 1))
            for start in envelopes(problem, forms) if fresh else ():
                self._waiting.append(normal_form(start, problem))
                self._finish(self._begin(start))
        self.add(starts)

    def add(self, starts: Iterable[Sum], relax: bool = True) -> None:
        """Fit these expressions as they are, and with `relax` try other exponents for them too."""
        with np.errstate(all="ignore"):
            for start in starts:
                solution = self._fit(start, _LONG_FIT)
                if relax and solution.squares < np.inf:
                    self._finish(self._begin(solution.expression))

    @property
    def best(self) -> Fit:
        return min(self.fits.values(), key=lambda fit: fit.score)

    def ranked(self, count: int | None = None) -> list[Fit]:
        """All fits, the best first. With `count`, as if there were only that many rows."""
        return sorted(self.fits.values(), key=lambda fit: self._rank(fit.squares, fit.cost, count))

    @property
    def exact(self) -> bool:
        """Whether the best fit is down to the known noise or to rounding, and no move improves it."""
        return self.best.squares <= self.problem.floor and form(self.best.expression) in self.expanded

    def run(self, steps: int) -> None:
        """Expand the most promising expressions until about `steps` more steps are taken."""
        limit = self.steps + steps
        with np.errstate(all="ignore"):
            while self.steps < limit and not self.exact and (expression := self._next()):
                self.expanded.add(form(expression))
                self.steps += 1
                self._expand(expression)

    def _rank(self, squares: float, cost: float, count: int | None) -> float:
        rows = self.problem.count
        return float(self.problem.deviance(squares, min(count or rows, rows))) + cost

    def _next(self) -> Sum | None:
        if self.best.squares <= self.problem.floor:
            return self.best.expression
        while self._waiting:
            if form(start := self._waiting.pop()) not in self.expanded:
                return start
        fits, count = [fit for key, fit in self.fits.items() if key not in self.expanded], next(self._counts)
        return (
            min(fits, key=lambda fit: self._rank(fit.squares, fit.cost, count)).expression if fits else None
        )

    def _columns(self, expression: Sum) -> tuple[int, ...]:
        count = self.problem.X.shape[1]
        return tuple(range(count)) if count <= _MAX_FREE_COLUMNS else variables(expression)

    def _expand(self, expression: Sum) -> None:
        if not Solution(self.problem, expression, 0).squares < np.inf:
            return
        around = Neighbourhood(self._candidates, expression, self._columns(expression))
        cost = self.costs.of(expression)
        begun = [(self._begin(shorter), cost - 20) for shorter in exchanges.shortened(around)]
        begun += [(self._begin(other), cost) for other in exchanges.other_exponents(around)]
        moves = [*exchanges.other_factors(around)]
        if around.solution.squares > self.problem.floor:
            moves += around.all_moves()
        for move in self._chosen(moves):
            begun.append((self._begin(move.build()), cost + move.cost * (move.kind != "exchange")))
        begun.sort(key=lambda pair: self._rank(pair[0].squares, pair[1], _PROPOSAL_COUNT))
        for solution, _ in begun[:_FINISHED]:
            self._finish(solution)
        begun = sorted(begun[_FINISHED:], key=lambda pair: pair[0].squares)
        for solution, _ in begun[:2]:
            self._round(solution, real=False)

    def _chosen(self, moves: list[Proposal]) -> Iterator[Proposal]:
        """The most promising moves of each kind."""
        kinds: Counter[object] = Counter()
        for move in sorted(moves, key=lambda move: self._rank(move.squares, move.cost, _PROPOSAL_COUNT)):
            if kinds[move.kind] < _TRIED[move.kind] and kinds[move.kind, move.variety] < _PER_VARIETY:
                kinds.update([move.kind, (move.kind, move.variety)])
                yield move

    def _begin(self, expression: Sum) -> Solution:
        """A few iterations with the exponents as they are, and a few more with all of them free."""
        expression = normal_form(expression, self.problem)
        if not _has_real_exponent(expression):
            solution = self._fit(expression, _SHORT_FIT)
            if solution.squares <= self.problem.floor or solution.squares == np.inf:
                return solution
            expression = solution.expression
        self.steps += 1
        return Solution(
            self.problem, relaxed(expression, self.problem, self._columns(expression)), _SHORT_FIT
        )

    def _finish(self, solution: Solution) -> None:
        if solution.squares < np.inf:
            if not solution.converged:
                self.steps += 1
                solution = Solution(self.problem, solution.expression, _LONG_FIT)
            self._round(solution, real=self.forms.fractional)

    def _round(self, solution: Solution, real: bool) -> None:
        """Round all exponents to whole numbers or halves; with `real`, also only those that fit."""
        if not 0 < len(solution.constants) < self.problem.count or solution.squares == np.inf:
            return
        balanced = normal_form(solution.expression, self.problem)
        solution = Solution(self.problem, relaxed(balanced, self.problem, self._columns(balanced)), 0)
        if solution.squares == np.inf:
            return
        coarse = solution.variance * max(self.problem.count / _PROPOSAL_COUNT, 1)
        ways = [(HALVES if self.forms.fractional else WHOLE, coarse, False)]
        ways += [(SIMPLE, solution.variance, True)] if real else []
        done = set()
        for allowed, variance, keep_real in ways:
            starts = [
                normal_form(s, self.problem)
                for s in rounded(solution, self.costs, allowed, variance, keep_real)
            ]
            key = form(starts[0])
            if key not in done and self._attempts[key] < _MAX_ATTEMPTS:
                done.add(key)
                start = min(starts, key=lambda start: Solution(self.problem, start, 0).squares)
                self._pruned(self._fit(start, _LONG_FIT))

    def _pruned(self, solution: Solution) -> None:
        """Drop the weakest term while it gains less than it costs, or while there are too many."""
        while solution.squares < np.inf and (weakest := exchanges.weakest_terms(solution)):
            loss, term = weakest[0]
            fits = len(solution.expression.terms) <= self.forms.max_terms
            if fits and not loss / solution.variance < self.costs.of_term(term.source):
                break
            solution = self._fit(exchanges.without(solution, term), _LONG_FIT)

    def _fit(self, expression: Sum, iterations: int) -> Solution:
        """Fit the constants of an expression in normal form, and keep the result if it is allowed."""
        self.steps += 1
        solution = Solution(self.problem, normal_form(expression, self.problem), iterations)
        if solution.squares < np.inf and self._allowed(solution):
            fit = scored(solution, self.costs)
            key = form(fit.expression)
            self._attempts[key] += iterations == _LONG_FIT
            known = self.fits.get(key)
            if known is None or fit.squares < known.squares:
                self.fits[key] = fit
                if known is not None and fit.squares < 0.5 * known.squares:
                    self.expanded.discard(key)
        return solution

    def _allowed(self, solution: Solution) -> bool:
        expression = solution.expression
        if len(expression.terms) > self.forms.max_terms or len(solution.constants) > max(
            self.problem.count - 2, 1
        ):
            return False
        if not self.forms.fractional and any(not isinstance(e, int) for _, e in all_powers(expression)):
            return False
        if not _has_real_exponent(expression):
            return True
        # The fit takes a zero for a tiny number, and keeps a term's size apart from its units.
        return bool(np.isfinite(evaluate(expression, self.problem.X)).all())


def scored(solution: Solution, costs: Costs) -> Fit:
    problem = solution.problem
    # With few rows to spare, a constant removes more than its share of the residual by chance.
    cost = costs.of(solution.expression) * problem.count / max(problem.count - len(solution.constants), 1)
    return Fit(solution.expression, solution.squares, cost, float(problem.deviance(solution.squares)) + cost)


def _has_real_exponent(expression: Sum) -> bool:
    return any(isinstance(exponent, float) for _, exponent in all_powers(expression))
