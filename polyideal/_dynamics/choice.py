"""From the proposed polynomials to the equations that are stated, each with its doubts."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    all_powers,
    form,
    polynomial_degree,
    renumbered,
    sum_of,
    variables,
)
from polyideal._dynamics.adjustment import LinearizedEquations, Model, adjusted, first_model
from polyideal._dynamics.challengers import Outcome, challenge, moved_terms, pricing
from polyideal._dynamics.finalists import finalists
from polyideal._dynamics.observations import Observations
from polyideal._dynamics.reduction import reduced_problem
from polyideal._dynamics.signals import rms
from polyideal._evidence.contest import SystemScore, beat_the_baseline, gain_over_drift
from polyideal._evidence.conventions import SOLVER_ERROR
from polyideal._evidence.doubts import Doubt, unless_best
from polyideal._evidence.flexibility import is_flexible
from polyideal._evidence.forms import doubts_of_form, doubts_of_values
from polyideal._evidence.whitened import doubts_of_whitened_fit
from polyideal._search.equations import FEW_VARIABLES
from polyideal._search.generation.customary_form import as_written
from polyideal._search.likelihood import RESOLUTION
from polyideal._terms.base_columns import FUNCTION_NAMES

MAX_VARIABLES_WITH_FUNCTIONS = 50  # the functions of a difference grow with the square of their number
MAX_DECADES = 20  # past so many powers of ten in a variable, the search of formulas would overflow
_CONSTANT = sum_of(Product(0.0))
_ROUNDS = 3  # of searches of one equation, after those of the others changed
_SHORT = 3  # terms; whatever is cheaper than a quadratic of so few is among the starts


class Choice:
    """Holds the best right-hand sides so far. A change to one sharpens those that share its noise."""

    def __init__(
        self,
        data: Observations,
        proposed: Sequence[Sequence[Sum]],
        functions: tuple[str, ...],
        max_degree: int,
    ) -> None:
        """`proposed` holds some polynomials for each equation, the best first."""
        self.data, self.functions, self.max_degree = data, functions, max_degree
        self.model = first_model(data, [polynomials[0] for polynomials in proposed])
        self._fits: dict[int, LinearizedEquations] = {}
        self._rivals: dict[int, list[tuple[Sum, float]]] = {}
        self._searched: set[int] = set()  # the equations that had a thorough search
        for target, polynomials in enumerate(proposed):
            self._take(target, challenge(self.fit(target), target, polynomials[1:], self._is_allowed))

    def fit(self, target: int) -> LinearizedEquations:
        """The equations of the target's group, with their constants and the states fitted."""
        if target not in self._fits:
            self._keep(adjusted(self.data, self.model, target))
        return self._fits[target]

    @property
    def score(self) -> SystemScore:
        expressions = self.model.expressions
        return SystemScore(
            any(self.fit(i).shares(i).is_poor for i in range(len(expressions))),
            any(map(is_flexible, expressions)),
            sum(pricing(self.fit(i), i)(each) for i, each in enumerate(expressions)),
        )

    def try_functions(self) -> None:
        """Search the equations for other forms. Without `functions`, those mostly raise doubts."""
        width, targets = len(self.data.scale), list(range(len(self.model.expressions)))
        if width > FEW_VARIABLES or not self.functions:
            targets = sorted(filter(self._is_suspect, targets), key=lambda i: -self.fit(i).shares(i).misfit)
        if not self.functions:
            # The work grows with the variables, and one equation is enough to suggest functions.
            targets = targets[: max(FEW_VARIABLES // width, 1)]
        pending = set(targets)
        for target in targets * (_ROUNDS if self.functions else 1):
            if target in pending:
                pending.remove(target)
                before = self.model.expressions[target]
                self._search(target)
                if form(self.model.expressions[target]) != form(before):
                    pending.update(self.data.group(target))

    def finish(self) -> None:
        """Write the equations as a person would. One that does not beat its baseline gives way to that."""
        stated = beat_the_baseline(savings := np.array(list(map(self._saving, range(len(self.data.units))))))
        for target, expression in enumerate(self.model.expressions):
            if variables(expression) and not stated[target]:
                excluded = [each for each in self._rivals[target] if not self._is_allowed(each[0])]
                lag = 0.0 if self.fit(target).explains(target) else -float(savings[target])
                self._rivals[target] = [*excluded, (expression, lag)]
                self._keep(adjusted(self.data, self.model.replaced(target, _CONSTANT), target))
            elif polynomial_degree(expression) is None:
                self._keep(adjusted(self.data, self.model.replaced(target, _customary(expression)), target))

    def _saving(self, target: int) -> float:
        """Over the baseline, which has a constant rate and takes all else for random steps."""
        if not variables(expression := self.fit(target).model.expressions[target]):
            return 0.0
        own = LinearizedEquations(self.data, self.model, [target])
        constant = self.model.replaced(target, _CONSTANT)
        for _ in range(2):
            constant = LinearizedEquations(self.data, constant, [target]).step(target)[0]
        alone = LinearizedEquations(self.data, constant, [target])
        ours, theirs, weighting = own.residual[:, 0], alone.residual[:, 0], own.weighting
        gain = (alone.weighting.deviance(theirs) - weighting.deviance(ours)) / 2
        level = own.clear_misfit(target, SOLVER_ERROR)
        misfit = level * (self.data.average @ (self.data.average.T @ weighting.solve(ours)))
        signal = own.variation(target, weighting, own.targets[:, 0] - ours)
        gain = gain_over_drift(gain, signal, ours, theirs, misfit, len(own.constants))
        price = pricing(own, target)
        return gain - price(expression) + price(_CONSTANT)

    def doubts(self, target: int, write: Callable[[Sum], str] = str) -> Iterator[Doubt]:
        """`write` gives the text of a rival."""
        fit, noise = self.fit(target), rms(self.data.propagation.deviations)[target]
        shares, estimate = fit.shares(target), fit.estimate(target)
        yield from doubts_of_whitened_fit(shares, noise, len(estimate.terms), *fit.gain_by_stretch(target))
        others, expression = self._rivals[target], fit.model.expressions[target]
        for rival, margin in [each for each in others if not self._is_allowed(each[0])][:1]:
            way_out = f"max_degree={degree}" if (degree := polynomial_degree(rival)) else 'functions="auto"'
            yield from unless_best(write(_customary(rival)), margin, way_out)
        # A flexible form has rivals without number.
        allowed = [] if is_flexible(expression) else [each for each in others if self._is_allowed(each[0])]
        rivals = [(write(_customary(rival)), margin) for rival, margin in allowed]
        rivals += [
            (f"the same with {write(new)} in equation {other + 1}, in place of {write(old)}", margin)
            for old, other, new, margin in moved_terms(fit, target)
        ]
        is_exact = shares.residual < RESOLUTION and polynomial_degree(expression) is not None
        yield from doubts_of_form(expression, estimate, len(fit.residual), not is_exact, rivals)
        yield from doubts_of_values(expression, self.data.points)

    def _is_allowed(self, expression: Sum) -> bool:
        if (degree := polynomial_degree(expression)) is not None:
            return degree <= self.max_degree
        names = {base.function for base, _ in all_powers(expression) if isinstance(base, Call)}
        return bool(self.functions) and ("sign" not in names or "abs" in self.functions)

    def _is_suspect(self, target: int) -> bool:
        """Whether other forms are worth a look. A power may be the start of some function's series."""
        kinds = {doubt.kind for doubt in self.doubts(target)}
        has_power = any(power != 1 for _, power in all_powers(self.model.expressions[target]))
        return (has_power or bool(kinds)) and "weak" not in kinds

    def _search(self, target: int) -> None:
        fit, own = self.fit(target), self.model.expressions[target]
        is_short = len(own.terms) <= _SHORT and polynomial_degree(own) in (0, 1, 2)
        thorough = bool(self.functions) and not (
            (target in self._searched or is_short) and fit.explains(target)
        )
        self._searched.update([target] * thorough)
        rivals = [rival for rival, _ in self._rivals[target][:1]]
        known = [own, *rivals, *_borrowed(self.model, target)]
        problem = reduced_problem(fit, target)
        found = finalists(problem, self.functions or FUNCTION_NAMES, known, pricing(fit, target), thorough)
        is_kept = not self.functions and fit.explains(target)
        is_allowed = (lambda _: False) if is_kept else self._is_allowed
        self._take(target, challenge(fit, target, [*rivals, *found], is_allowed))

    def _take(self, target: int, outcome: Outcome) -> None:
        self._rivals[target] = outcome.rivals
        if outcome.winner is not self.fit(target):
            self._keep(adjusted(self.data, outcome.winner.model, target))

    def _keep(self, fit: LinearizedEquations) -> None:
        self.model = fit.model
        self._fits.update(dict.fromkeys(fit.group, fit))


def _customary(expression: Sum) -> Sum:
    """Each term as a person would write it. No factor is taken out, since the terms are separate effects."""
    return Sum(tuple(as_written(sum_of(term)).terms[0] for term in expression.terms))


def _borrowed(model: Model, target: int) -> Iterator[Sum]:
    """Nearby right-hand sides as they are, and with the states renamed as symmetry would have it."""
    count, columns = len(model.expressions), model.states.shape[1]
    for other in range(max(target - 2, 0), min(target + 2, count - 1) + 1):
        expression = model.expressions[other]
        if other != target and polynomial_degree(expression) is None:
            swapped, rotated = np.arange(columns), np.arange(columns)
            swapped[[other, target]] = target, other
            rotated[:count] = np.roll(rotated[:count], other - target)
            yield from (expression, *(renumbered(expression, each.tolist()) for each in (swapped, rotated)))
