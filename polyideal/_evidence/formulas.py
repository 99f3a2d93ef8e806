"""The verdict on formulas for one target: which is best, whether to state it, and its further doubts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import optimize, spatial

from polyideal._algebra.expressions import (
    Call,
    Product,
    Sum,
    all_powers,
    constants,
    evaluate,
    pieces_of,
    polynomial_degree,
    sum_of,
    variables,
)
from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.drift import FIRST_ROWS, drift_saving
from polyideal._evidence.flexibility import is_flexible
from polyideal._evidence.forms import doubts_of_values
from polyideal._evidence.judge import Judgement
from polyideal._evidence.patterns import Pattern, serial_correlation, time_orders, unit_ranks
from polyideal._evidence.residuals import TINY, Residuals
from polyideal._evidence.series import hides_next_term, series_lengths
from polyideal._evidence.usual_forms import usual_form
from polyideal._fitting.estimate import Estimate

_BOUNDING_ROWS = 1000  # the rows that miss by most, among which are those that touch the bound of rounding
_BOX_POINTS = 1024  # on which a divisor is searched for a change of sign

NOT_CHOSEN = doubt("alternative")


def centred_in_rounding(residuals: Residuals, slopes: Callable[[], np.ndarray]) -> Residuals:
    """The residuals at constants that keep them within the target's rounding, if there are such constants.

    Under rounding alone those are the likeliest, while least squares pushes some rows past the bound.
    `slopes` gives the (rows, constants) derivatives of the fitted values.
    """
    bounds = residuals.rounding_bounds[:, 0] + TINY
    misses = residuals.values / bounds
    near = np.flatnonzero(np.abs(misses) < 2)  # the others are strays, or show that there is noise
    if residuals.precision.kind != "rounding" or len(near) < limits.MIN_SHARE * len(misses):
        return residuals
    residuals = replace(residuals, is_centred=True)
    if not (residuals.constants and np.abs(misses[near]).max() > 1 > misses[near].std()):
        return residuals
    changes = np.nan_to_num(slopes() / bounds[:, None])
    changes /= np.abs(changes).max(axis=0) + TINY
    rows = near[np.argsort(-np.abs(misses[near]))[:_BOUNDING_ROWS]]
    # Chebyshev's fit as a linear program, whose last variable is the largest miss.
    sides = np.c_[np.r_[changes[rows], -changes[rows]], -np.ones(2 * len(rows))]
    found = optimize.linprog(
        np.eye(sides.shape[1])[-1], sides, np.r_[misses[rows], -misses[rows]], bounds=(None, None)
    )
    if not found.success or np.abs((misses := misses - changes @ found.x[:-1])[near]).max() > 1:
        return residuals
    return replace(residuals, values=misses * bounds)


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
    def drift_saving(self) -> float:
        """The nats saved if each error is predicted from those before it."""
        orders = time_orders(self._places, self._positions)
        return drift_saving(self.errors, orders) if self.errors.model.is_noisy else 0.0

    def is_supported(self, constant: "FormulaJudgement") -> bool:
        """Whether it holds on most rows, and beats a constant, whose errors may drift as a random walk."""
        if self.errors.holds.mean() < limits.MIN_SHARE or self.score > constant.score - limits.RIVAL_MARGIN:
            return False
        if self.has_pattern and self._savings.sum() < 0:
            return False  # its errors only mimic the target's repeated values, which a constant's cannot
        return self._beats_walk(constant)

    def _beats_walk(self, constant: "FormulaJudgement") -> bool:
        """Every curve is close to a walk, so a formula with the benefit of the doubt need not win.

        It has that if the order of the rows is only that of a column, or if it is thin and its errors are
        independent. One whose own errors drift is a walk with more constants, and must win clearly.
        """
        is_sorted = _is_sorted(self._places[np.argsort(self._positions)])
        if not is_sorted and self._odds_against_walks < -limits.RIVAL_MARGIN:
            return False
        if is_sorted:
            has_benefit = self.drift_saving < limits.MIN_SAVING
        else:
            has_benefit = self.is_thin and not self.drift_saving
        if has_benefit:
            return self._saving_over_walk(constant) > -limits.MIN_SAVING
        # A noisy line saves log(2)/2 on each row, since its steps have twice its variance. Half must show.
        needed = (
            np.inf if self.drift_saving else min(len(self._places) * np.log(2) / 4, constant.drift_saving)
        )
        return bool(
            self._saving_over_walk(constant) > np.clip(needed, limits.RIVAL_MARGIN, limits.MIN_SAVING)
        )

    def _saving_over_walk(self, constant: "FormulaJudgement") -> float:
        """Infinite if the target is no walk. Constants buy the rows that start one, so those do not count."""
        # If even its curvature is smooth along a column, nothing in it is random: it is a function of that.
        curvatures = (np.diff(self.errors.residuals.X[np.argsort(x), 0], 2) for x in self._places.T)
        if not (constant.drift_saving and self.errors.model.is_noisy) or any(
            map(serial_correlation, curvatures)
        ):
            return np.inf
        saving = constant.score - constant.drift_saving - self.score + self.drift_saving
        return saving - FIRST_ROWS * self.thinness

    @property
    def _places(self) -> np.ndarray:
        assert self.context.predictors
        return self.context.predictors.X

    @property
    def _positions(self) -> np.ndarray:
        return np.arange(len(self._places)) if self.context.positions is None else self.context.positions

    @property
    def _trait(self) -> str:
        return super()._trait or ("drift" if self.drift_saving else "")

    def doubts_of_formula(
        self, estimate: Estimate, rivals: Sequence[str], constant: "FormulaJudgement"
    ) -> Iterator[Doubt]:
        """`rivals` are the different formulas that lag behind it by less than the margin."""
        if self.expression and not variables(self.expression) and not self.is_exact:
            yield doubt("no formula" if self.has_pattern else "unrelated")
            yield from (each for each in self.doubts_of_fit() if each.kind != "pattern")
            return
        yield from self.doubts_of_search(estimate, [(" or ".join(rivals), 0.0)] if rivals else ())
        residuals = self.errors.residuals.on_rows(self.errors.holds)
        if self.errors.model.is_noisy and residuals.values.std() > limits.MAX_UNEXPLAINED * residuals.X.std():
            yield doubt("weak")
        if self._may_stand_in:
            yield doubt("flexible")
        if self._may_be_truncated:
            yield doubt("truncated")
        if self.thinness < limits.CLEAR_SAVING and self._saving_over_walk(constant) < limits.MIN_SAVING:
            yield doubt("walk")
        yield from self.doubts_of_columns()

    @property
    def _may_stand_in(self) -> bool:
        """Whether a search would have found as short a form for most other curves that the rows could show.

        The constants of a curve in one column match a few terms of its series, and the form must match the
        rest, which is the curve's detail. That match may be luck if the detail takes fewer nats to describe
        than the form does, or than it takes to name it among the usual forms.
        """
        tree, errors, is_noisy = self.expression, self.errors, self.errors.model.is_noisy
        if not tree or pieces_of(tree) or is_noisy and is_flexible(tree):
            return False
        if len(columns := variables(tree)) != 1 or self.groups is not None:
            return is_noisy and not usual_form(tree) and _is_patched(tree)
        rows, count = errors.holds, errors.residuals.constants
        fitted = errors.residuals.X[:, 0] - errors.residuals.values
        lengths = series_lengths(self._places[rows, columns[0]], fitted[rows], errors.deviations[rows])
        detail = min(np.sort(each)[::-1][count:].sum() for each in lengths)
        price = form.price if (form := usual_form(tree)) else self.price - count * np.log(len(rows)) / 2
        is_series = polynomial_degree(tree) is not None or np.isclose(detail, 0)
        return bool(detail < price and not is_series)

    @property
    def _may_be_truncated(self) -> bool:
        """Whether its terms start a series, as u + v starts u*exp(v/u), and the rows would hide the next.

        Any two terms may. Of more, the three smallest must be in a geometric progression, up to a factor.
        """
        tree, errors = self.expression, self.errors
        if (
            not (tree and len(tree.terms) > 1 and errors.model.is_noisy)
            or usual_form(tree)
            or self.groups is not None
        ):
            return False
        terms = [evaluate(sum_of(term), self._places) * errors.weights for term in tree.terms]
        last, before, *earlier = sorted(terms, key=np.linalg.norm)
        if earlier and not np.isclose(spatial.distance.cosine(before**2, np.abs(last * earlier[0])), 0):
            return False
        return hides_next_term(terms, last**2 / np.where(before == 0, np.inf, before))

    def doubts_of_columns(self) -> Iterator[Doubt]:
        assert self.expression
        return doubts_of_values(self.expression, self._places, self.is_exact)


def standings(judgements: Sequence[FormulaJudgement]) -> tuple[int, np.ndarray]:
    """The place of the formula to state, and the nats by which each lags behind it.

    It is the best, or a shorter usual form that the data hardly tell from that. If even the best leaves a
    pattern, more rows would only buy more terms, so few of them count. A lag is the smaller of those with
    and without the correction for few rows, so that the correction removes no doubt. The prior is
    only rough, so none lags that has at most one more constant and clearly wins by Akaike's criterion.
    """
    prices = np.array([each.price for each in judgements])
    scores = np.array([each.score for each in judgements])
    lengths = scores - [each.drift_saving for each in judgements]
    if all(judgements[int(each.argmin())].has_pattern for each in (lengths, scores)):
        groups = 1 if judgements[0].groups is None else judgements[0].groups.max() + 1
        share = min(limits.APPROXIMATION_ROWS * groups / len(judgements[0].errors.residuals), 1)
        lengths = prices + share * (scores - prices)
    is_usual = np.array([bool(each.expression and usual_form(each.expression)) for each in judgements])
    close = lengths <= lengths.min() + limits.RIVAL_MARGIN * is_usual
    chosen = int(np.lexsort((lengths, prices, ~close))[0])
    uncorrected = lengths - [each.correction for each in judgements]
    lags = np.minimum(lengths - lengths[chosen], uncorrected - uncorrected[chosen])
    counts = np.array([each.errors.residuals.constants for each in judgements])
    akaike = lengths - prices + counts
    is_favoured = (counts <= counts[chosen] + 1) & (akaike < akaike[chosen] - limits.RIVAL_MARGIN)
    return chosen, np.where(is_favoured, np.minimum(lags, 0), lags)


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
    places = max(Counter(base for base in bases if isinstance(base, int)).values(), default=0)
    has_function = any(isinstance(base, Call) for base in bases)
    return has_function and len(constants(expression)) + places - 1 > limits.MAX_FREE_NUMBERS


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
