"""The best-first search over expressions, which lengthens, shortens and exchanges their parts."""

from collections import Counter
from collections.abc import Iterable
from itertools import cycle

import numpy as np

from polyideal._algebra.expressions import Product, Sum, all_powers, constants, form, sum_of, variables
from polyideal._search.generation.lattice import Lattice
from polyideal._search.generation.least_squares import LONG_FIT, SHORT_FIT, ConstantsFit
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.problem import PROPOSAL_ROWS, Forms, Problem, ScoredExpression
from polyideal._search.generation.program import replaced
from polyideal._search.generation.proposals import LEAST_GAIN, Neighbourhood, weakest_terms
from polyideal._search.generation.rounding import HALVES, SIMPLE, nearest_halves, relaxed, rounded
from polyideal._search.generation.starts import envelopes, linear_starts, usual_starts
from polyideal._search.generation.substitutes import substitutes

# No one price of length leads to every formula, so expressions are ranked in turn as if on so many rows.
ROW_COUNTS = (PROPOSAL_ROWS / 4, PROPOSAL_ROWS / 2, PROPOSAL_ROWS / 8, PROPOSAL_ROWS, PROPOSAL_ROWS * 2, None)
_DOMINATED = 12.0  # the penalty per logarithm of the factor by which a fit is worse than one no longer
_AS_CLOSE = 0.04  # in that logarithm; a fit that is as close as a shorter one pays twice more for its length
_NEARLY_SIMPLE = 0.12  # exponents this near to halves are tried at those at once
_NEAR_UNIT = 0.03  # an inner constant this near to 1 is priced as the 1 that it will probably become
_SUBSTITUTING = 250  # steps, after which substitutes are tried though the best has not settled
_MAX_ATTEMPTS = 3  # long fits of one form, from different constants
MAX_COLUMNS = 10  # with more, only the columns in use get continuous exponents


class Search:
    """Keeps the best fit of each form, and expands the most promising. A step is one fit of constants.

    Without `fresh`, it leaves out the starts that take longer, as when it continues another search. It may
    share the `lattice` of a search on the same rows.
    """

    @np.errstate(all="ignore")
    def __init__(self, problem: Problem, forms: Forms, fresh: bool = True, lattice: Lattice | None = None):
        self.problem, self.forms = problem, forms
        self.steps, self._substituted_at = 0, -_SUBSTITUTING / 2
        self.fits: dict[Sum, ScoredExpression] = {}
        self.expanded: set[Sum] = set()  # the forms whose changes have been tried
        self._attempts, self._counts = Counter[Sum](), cycle(ROW_COUNTS)
        self.lattice = lattice or Lattice(problem, forms.functions)
        self._waiting: list[Sum] = []  # expanded before all others, however badly they fit
        for start in linear_starts(problem):
            self._prune(self._fit(start, 1))
        if fresh:
            products = [normal_form(start, problem) for start in envelopes(problem)]
            self.add(products[:1])
            self._waiting = products if problem.target.min() * problem.target.max() < 0 else products[1:]
            self._add_greedily()
            if all(fit.squares > problem.floor for fit in self.fits.values()):
                envelope = products[0].terms[0].powers if products else ()
                self.add(usual_starts(problem, forms, envelope), relax=False, iterations=2 * LONG_FIT)

    def ranked(self, count: float | None = None) -> list[ScoredExpression]:
        """All fits, the best first. With `count`, as if there were at most that many rows."""
        fits = list(self.fits.values())
        scores = self.problem.score(
            [fit.squares for fit in fits], np.array([fit.cost for fit in fits]), count
        )
        return [fits[place] for place in np.argsort(scores, kind="stable")]

    def closest(self) -> list[ScoredExpression]:
        """For each number of constants up to that of the best, the fit that leaves least at any price."""
        fits = sorted(self.fits.values(), key=lambda fit: fit.squares, reverse=True)
        most = len(constants(self.ranked()[0].expression))
        return [
            fit for count, fit in {len(constants(f.expression)): f for f in fits}.items() if count <= most
        ]

    @np.errstate(all="ignore")
    def add(self, starts: Iterable[Sum], relax: bool = True, iterations: int = LONG_FIT) -> None:
        """Fit these expressions as they are, and with `relax` try other exponents for them too."""
        for start in starts:
            if (solution := self._fit(start, iterations)).squares < np.inf and relax:
                self._finish(solution)

    def run(self, steps: int) -> None:
        """Expand the most promising expressions for about `steps` steps, or until one fits exactly."""
        limit = self.steps + steps
        while self.steps < limit and (expression := self._next()):
            self.expand(expression)

    @np.errstate(all="ignore")
    def expand(self, expression: Sum) -> None:
        """Try the most promising changes to one expression.

        The best expression may only imitate a shorter one. So substitutes are tried for it once its changes
        bring no better one, and now and then while they do.
        """
        self.expanded.add(form(expression))
        self.steps += len(ROW_COUNTS)  # for the scoring of the changes
        if (solution := ConstantsFit(self.problem, expression, 0)).squares < np.inf:
            around = Neighbourhood(solution, self.lattice, self.forms, self._columns(expression))
            self._fit_changes(around.changes())
        if self.forms.families and self.fits:
            best, squares, _, _ = self.ranked()[0]
            is_due = form(best) == form(expression) or self.steps >= self._substituted_at + _SUBSTITUTING
            if is_due and squares > self.problem.floor:
                shorter = substitutes(
                    self.problem, self.lattice, self.forms, best, squares, self._columns(best)
                )
                self._fit_changes(shorter, closer_than=squares)
                self._substituted_at = self.steps

    def _fit_changes(self, changes: Iterable[Sum], closer_than: float = 0.0) -> None:
        """Fit each for a few iterations, and the best by each price of length to the end."""
        begun = [fit for each in changes if (fit := self._begin(each, closer_than)).squares < np.inf]
        costs = {each: self.problem.prior.of(nearest_halves(each.expression)) for each in begun}
        for count in ROW_COUNTS[::-1][: min(len(begun), len(ROW_COUNTS) - 1)]:
            best = min(costs, key=lambda each: self.problem.score(each.squares, costs[each], count))
            del costs[best]
            self._finish(best)

    def _next(self) -> Sum | None:
        """The best unexpanded expression, with a penalty for lying behind the front of cost and error."""
        for best in self.ranked()[:1]:
            if best.squares <= self.problem.floor:
                return None if form(best.expression) in self.expanded else best.expression
        while self._waiting:
            if form(start := self._waiting.pop()) not in self.expanded:
                return start
        keys = sorted(self.fits, key=lambda key: self.fits[key].cost)
        if not (open_places := [place for place, key in enumerate(keys) if key not in self.expanded]):
            return None
        squares, costs = np.transpose([(self.fits[key].squares, self.fits[key].cost) for key in keys])
        errors = np.log(np.maximum(squares, self.problem.floor))
        front = np.minimum.accumulate(errors)
        padding = (costs - costs[np.searchsorted(-front, -errors - _AS_CLOSE)]) * (errors - front < _AS_CLOSE)
        scores = self.problem.score(
            squares, costs + _DOMINATED * (errors - front) + 2 * padding, next(self._counts)
        )
        return self.fits[keys[open_places[int(np.argmin(scores[open_places]))]]].expression

    def _columns(self, expression: Sum) -> tuple[int, ...]:
        count = self.problem.X.shape[1]
        return tuple(range(count)) if count <= MAX_COLUMNS else variables(expression)

    def _add_greedily(self) -> None:
        """Conditional gradients on the lattice: add the best step, refit all, and repeat."""
        steps, solution = self.lattice.steps, self._fit(sum_of(Product(1.0)), 1)
        for _ in range(min(self.forms.max_terms + 2, self.problem.count // 4)):
            if not self.problem.floor < solution.squares < np.inf:
                break
            model = solution.linearization
            gains, sizes = model.gains(steps.values, steps.squares, steps.values[0])
            step = int(np.argmin(self.problem.score(model.left(gains), steps.costs, 2 * PROPOSAL_ROWS)))
            if not self.problem.count * np.log(model.squares / model.left(gains[step])) > LEAST_GAIN:
                break
            term = Product(float(sizes[step]), steps.powers[step])
            solution = self._fit(sum_of(*solution.expression.terms, term), SHORT_FIT)
        self._prune(solution)

    def _begin(self, expression: Sum, closer_than: float) -> ConstantsFit:
        """A few iterations with the exponents as they are, and a few more with all of them free.

        A substitute that is closer than the expression which it came from may have made other terms idle.
        """
        is_simple = not _real_exponents(expression)
        solution = self._fit(expression, SHORT_FIT, keep=is_simple)
        if solution.squares == np.inf or is_simple and solution.squares <= self.problem.floor:
            return solution
        doubled = 2 * np.array(_real_exponents(solution.expression))
        if 0 < np.abs(doubled - doubled.round()).max(initial=0) < 2 * _NEARLY_SIMPLE:
            self._fit(nearest_halves(solution.expression), SHORT_FIT)
        elif is_simple and solution.squares < closer_than:
            self._prune(solution)
        return self._fit_relaxed(solution.expression, SHORT_FIT)

    def _finish(self, solution: ConstantsFit) -> None:
        """Fit to the end with free exponents. Then round them all to halves, and also only those that fit."""
        solution = self._fit_relaxed(solution.expression, LONG_FIT)
        solution = self._fit_relaxed(normal_form(solution.expression, self.problem), 0)
        if solution.squares == np.inf or not 0 < len(solution.constants) < self.problem.count:
            return
        coarse = rounded(solution, HALVES, max(self.problem.count / PROPOSAL_ROWS, 1), keep_real=False)
        both = coarse, rounded(solution, SIMPLE, 1, keep_real=True)
        for key, starts in {form(normal_form(each[0], self.problem)): each for each in both}.items():
            self._attempts[key] += 1
            if self._attempts[key] <= _MAX_ATTEMPTS:
                start = min(starts, key=lambda start: ConstantsFit(self.problem, start, 0).squares)
                self._prune(self._fit(start, LONG_FIT))

    def _prune(self, solution: ConstantsFit) -> None:
        """Drop the weakest term while it does not pay for itself, or while there are too many."""
        while solution.squares < np.inf:
            is_long = len(solution.expression.terms) > self.forms.max_terms
            if not (weak := weakest_terms(solution, unpaid=not is_long)):
                break
            solution = self._fit(replaced(solution.expression, weak[0].parent.path, weak[0].place), LONG_FIT)

    def _fit_relaxed(self, expression: Sum, iterations: int) -> ConstantsFit:
        self.steps += bool(iterations)
        return ConstantsFit(
            self.problem, relaxed(expression, self.problem, self._columns(expression)), iterations
        )

    def _fit(self, expression: Sum, iterations: int, keep: bool = True) -> ConstantsFit:
        """Fit the normal form. Keep the fit if that form is allowed, and it is the best of that form."""
        self.steps += 1
        solution = ConstantsFit(self.problem, normal_form(expression, self.problem), iterations)
        known = self.fits.get(key := form(solution.expression))
        is_short = len(key.terms) <= self.forms.max_terms and len(solution.constants) < max(
            self.problem.count - 1, 2
        )
        is_closer = solution.squares < (known.squares if known else np.inf)
        if keep and is_short and is_closer and solution.is_defined:
            self.fits[key] = solution.scored(_with_units(solution))
            if known and solution.squares < known.squares / 2:
                self.expanded.discard(key)
        return solution


def _real_exponents(expression: Sum) -> list[float]:
    return [exponent for _, exponent in all_powers(expression) if isinstance(exponent, float)]


def _with_units(solution: ConstantsFit) -> Sum | None:
    """On few rows, a constant lands near 1 by chance too often for this."""
    values, terms = solution.constants, solution.program.terms
    inner = (term.slot for term in terms if term.slot is not None and term.parent.path and not term.exponents)
    units = {slot: round(values[slot]) for slot in inner if abs(abs(values[slot]) - 1) < _NEAR_UNIT}
    return (
        solution.with_exact(units, 0 * values) if units and solution.problem.count > PROPOSAL_ROWS else None
    )
