"""The verdict on formulas for one target: which is best, whether to state it, and its further doubts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    all_powers,
    constants,
    evaluate,
    pieces_of,
    sum_of,
    variables,
)
from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.flexibility import is_flexible
from polyideal._evidence.judge import Judgement
from polyideal._evidence.likelihood import ErrorFit, fit_errors
from polyideal._evidence.patterns import Pattern, serial_correlation, unit_ranks
from polyideal._evidence.residuals import Residuals
from polyideal._evidence.usual_forms import usual_form
from polyideal._fitting.estimate import Estimate

_FADING = 0.5 ** np.arange(1, 12)  # the weights of the earlier rows in a running mean
_BOX_POINTS = 1024  # on which a divisor is searched for a change of sign

NOT_CHOSEN = doubt("alternative")


def fit_target_errors(residuals: Residuals) -> ErrorFit:
    """Noise that is slight beside the rounding is none: constants that are a little off cause as much."""
    errors, rounding = fit_errors(residuals), residuals.precision
    is_slight = np.all(errors.deviations < limits.SLIGHT_NOISE * residuals.deviations(rounding))
    is_rounding = errors.model.is_noisy and is_slight and residuals.given is None
    return replace(errors, model=rounding) if is_rounding else errors


@dataclass(frozen=True, eq=False)
class FormulaJudgement(Judgement):
    """Of y = f(x), where all errors are in y and `context.predictors` holds x."""

    groups: np.ndarray | None = None  # the group of each row, if constants may differ between groups

    @cached_property
    def settings(self) -> np.ndarray:
        if self.groups is None or not (self.context.predictors and self.expression):
            return super().settings
        places = np.column_stack([self.context.predictors.X[:, variables(self.expression)], self.groups])
        return np.unique(places, axis=0, return_index=True)[1]

    @cached_property
    def is_exact(self) -> bool:
        return not self.errors.model.is_noisy and bool(self.errors.strays.mean() < limits.EXACT_STRAYS)

    @cached_property
    def pattern(self) -> Pattern:
        errors, places = self.errors, self.context.predictors
        if places and errors.residuals.is_noise_given:
            # Given errors may be shares of the measured values, and then hold the residuals themselves.
            fitted = errors.residuals.X[:, 0] - errors.residuals.values
            return places.pattern(errors.scores, fitted / np.median(errors.deviations))
        if places and not errors.model.is_noisy and not self.is_exact:
            # An approximation can hold to the last digit on most rows. Those on which it fails lie together.
            return places.pattern(errors.scores * errors.strays)
        return super().pattern

    @property
    def score(self) -> float:
        return super().score + self.correction

    @property
    def correction(self) -> float:
        """Hurvich and Tsai's, since a few constants can fit a few rows closely by chance."""
        residuals = self.errors.residuals
        fitted = residuals.constants + (not residuals.is_noise_given)
        correction = fitted * (fitted + 1) / max(len(residuals) - fitted - 1, 1 / 2)
        return correction * self.errors.model.is_noisy

    @property
    def rival_margin(self) -> float:
        """On a long table, a constant's digits cost so much that their price alone would hide every rival."""
        return max(limits.RIVAL_MARGIN, float(np.log(len(self.errors.residuals))) / 2)

    @cached_property
    def score_under_drift(self) -> float:
        """The score if errors that drift are predicted from the rows before, which takes one more number.

        A fitted share of the last error remains; or all of it and a fitted step, as in a random walk; or the
        running mean of the errors, as in a walk that is measured with noise.
        """
        correlation, order = self.drift
        if not correlation:
            return self.score
        rows, residuals = order[self.errors.holds[order]], self.errors.residuals
        scores, later, earlier = (
            self.errors.scores[rows],
            residuals.on_rows(rows[1:]),
            residuals.values[rows[:-1]],
        )
        memory = scores[1:] @ scores[:-1] / (scores[:-1] @ scores[:-1] + 1e-300)
        running = earlier[0] + np.convolve(earlier - earlier[0], _FADING)[: len(earlier)]
        predictions = memory * earlier, earlier + np.median(later.values - earlier), running
        lengths = [fit_errors(replace(later, values=later.values - each)).length for each in predictions]
        return self.score - max(float(fit_errors(later).length - min(lengths) - np.log(len(rows)) / 2), 0.0)

    def is_supported(self, constant: "FormulaJudgement") -> bool:
        """Whether it holds on most rows, and beats a constant, whose errors may drift as a random walk does.

        Every smooth curve is close to a walk. So one with independent errors stands unless the walk clearly
        wins, if it is thin or the rows were sorted by a column. One whose errors drift must clearly win,
        unless the target is no walk: its steps are smooth, or they alternate as noise does and it is thin.
        """
        if self.errors.holds.mean() < limits.MIN_SHARE or self.score > constant.score - limits.RIVAL_MARGIN:
            return False
        (correlation, order), places = constant.drift, self.context.predictors
        if not (correlation and self.errors.model.is_noisy and places):
            return True
        saving, is_sorted = constant.score_under_drift - self.score_under_drift, _is_sorted(places.X[order])
        is_clear = self.score - self.score_under_drift > limits.MIN_SAVING
        if is_clear or not is_sorted and (self.drift[0] or self.has_pattern):
            steps = np.diff(constant.errors.residuals.values[order])
            alternating = (steps - np.median(steps)) * (-1) ** np.arange(len(steps))
            is_no_walk = serial_correlation(steps) or serial_correlation(alternating) and self.is_thin
            return bool(saving > limits.MIN_SAVING or is_no_walk)
        needed = min(limits.WALK_SHARE * (constant.score - constant.score_under_drift), limits.MIN_SAVING)
        return saving > (-limits.MIN_SAVING if self.is_thin or is_sorted else needed)

    def doubts_of_formula(self, estimate: Estimate, rivals: Sequence[str]) -> Iterator[Doubt]:
        """`rivals` are the different formulas that lag behind it by less than the margin."""
        if self.expression and not variables(self.expression) and not self.is_exact:
            yield doubt("no formula" if self.has_pattern else "unrelated")
            yield from (each for each in self.doubts_of_fit() if each.kind != "pattern")
            return
        yield from self.doubts_of_search(estimate, [(" or ".join(rivals), self.score)] if rivals else ())
        residuals = self.errors.residuals.on_rows(self.errors.holds)
        if self.errors.model.is_noisy and residuals.values.std() > limits.MAX_UNEXPLAINED * residuals.X.std():
            yield doubt("weak")
        if self.errors.model.is_noisy and self.expression and _is_patched(self.expression):
            yield doubt("flexible")
        yield from self.doubts_of_columns()

    def doubts_of_columns(self) -> Iterator[Doubt]:
        """A constant and k - 1 functions of a column take any values at k settings, as a table would."""
        assert self.expression and self.context.predictors
        calls = (base for base, _ in all_powers(self.expression) if isinstance(base, Call))
        sums = [Call("", self.expression), *calls]
        uses = {(*power, name) for name, inside in sums for term in inside.terms for power in term.powers}
        powers = Counter(base for base, _, _ in uses if isinstance(base, int))
        counts = {column: len(np.unique(self.context.predictors.X[:, column])) for column in powers}
        if not self.is_exact and (few := [k for column, k in counts.items() if 2 < k <= powers[column] + 1]):
            yield doubt("few values", count=min(few))


def standings(judgements: Sequence[FormulaJudgement]) -> tuple[int, np.ndarray]:
    """The place of the formula to state, and the nats by which each lags behind it.

    It is the best, or a shorter usual form that the data hardly tell from that. If even the best leaves a
    pattern, more rows would only buy more terms, so few of them count. A lag is the smaller of those with
    and without the correction for few rows, so that the correction removes no doubt. The prior is
    only rough, so none lags that has at most one more constant and clearly wins by Akaike's criterion.
    """
    prices = np.array([each.price for each in judgements])
    lengths = _by_squares(judgements, np.array([each.score_under_drift for each in judgements]))
    if judgements[int(lengths.argmin())].has_pattern:
        groups = 1 if judgements[0].groups is None else judgements[0].groups.max() + 1
        share = min(limits.APPROXIMATION_ROWS * groups / len(judgements[0].errors.residuals), 1)
        lengths = prices + share * (np.array([each.score for each in judgements]) - prices)
    is_usual = np.array([bool(each.expression and usual_form(each.expression)) for each in judgements])
    close = lengths <= lengths.min() + limits.RIVAL_MARGIN * is_usual
    chosen = int(np.lexsort((lengths, prices, ~close))[0])
    uncorrected = lengths - [each.correction for each in judgements]
    lags = np.minimum(lengths - lengths[chosen], uncorrected - uncorrected[chosen])
    counts = np.array([each.errors.residuals.constants for each in judgements])
    akaike = lengths - prices + counts
    is_favoured = (counts <= counts[chosen] + 1) & (akaike < akaike[chosen] - limits.RIVAL_MARGIN)
    return chosen, np.where(is_favoured, np.minimum(lags, 0), lags)


def _by_squares(judgements: Sequence[FormulaJudgement], lengths: np.ndarray) -> np.ndarray:
    """The lengths, once a shorter formula that is exact to rounding may also win by its squares.

    Least squares can push a few rows just past the bound of rounding, and an idle constant pull them back.
    """
    best = judgements[int(lengths.argmin())]
    if best.errors.model.kind != "rounding":
        return lengths
    rows, deviations = best.errors.holds, best.errors.deviations
    misses = np.array([each.errors.residuals.values[rows] for each in judgements]) / deviations[rows]
    own = np.sum(misses.clip(-1e9, 1e9) ** 2, axis=1) / 2 + [each.price for each in judgements]
    is_shorter = [each.errors.model.kind == "rounding" and each.price < best.price for each in judgements]
    return np.where(is_shorter, np.minimum(own - own[lengths.argmin()] + lengths.min(), lengths), lengths)


def _is_sorted(X: np.ndarray) -> bool:
    """Whether the rows were sorted, if only roughly, by a column whose steps are too uneven for a clock."""
    steps, places = np.diff(X, axis=0), unit_ranks(np.arange(len(X))) - 1 / 2
    is_sorted = np.abs(places @ unit_ranks(X)) > limits.SORTED * (places @ places)
    is_sorted |= steps.min(axis=0) * steps.max(axis=0) >= 0
    return bool(np.any(is_sorted & (steps.std(axis=0) > abs(steps.mean(axis=0)) / 2)))


def _is_patched(expression: Sum) -> bool:
    """Whether it is flexible once each further place of a column counts as a free number.

    A search that lacks the true function of a column mends its stand-in by another, and that by a third.
    """
    bases = [base for base, _ in all_powers(expression)]
    places = max(Counter(base for base in bases if isinstance(base, int)).values())
    has_function = any(isinstance(base, Call) for base in bases)
    is_new = (
        has_function
        and not usual_form(expression)
        and not pieces_of(expression)
        and not is_flexible(expression)
    )
    return is_new and len(constants(expression)) + places - 1 > limits.MAX_FREE_NUMBERS


def poles(expression: Sum, X: np.ndarray, text: Callable[[Sum], str]) -> Iterator[Doubt]:
    """A doubt for each divisor that is zero somewhere within the ranges of the columns."""
    low, high = X.min(axis=0), X.max(axis=0)
    points = np.vstack([X, low + (high - low) * np.random.default_rng(0).random((_BOX_POINTS, X.shape[1]))])
    for base in dict.fromkeys(base for base, exponent in all_powers(expression) if exponent < 0):
        is_bracket = isinstance(base, Call) and base.function in ("", "abs")
        divisor = base.argument if isinstance(base, Call) and is_bracket else sum_of(Product(1, ((base, 1),)))
        values = evaluate(divisor, points)
        if (values <= 0).any() and (values >= 0).any():
            yield doubt("pole", zero=text(divisor))
