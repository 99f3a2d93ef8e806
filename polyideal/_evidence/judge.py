"""The verdict on one candidate equation: its errors, its score, whether it is a law, and its doubts."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import Sum, evaluate, polynomial_degree, sum_of, variables
from polyideal._evidence import conventions as limits
from polyideal._evidence import patterns
from polyideal._evidence.baseline import banding, cell_chances, saving_over_walks, savings
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.factors import has_idle_factor, lists_values
from polyideal._evidence.flexibility import has_plain_numbers, is_elementary, is_flexible
from polyideal._evidence.forms import doubts_of_form
from polyideal._evidence.likelihood import ErrorFit
from polyideal._evidence.patterns import Pattern, Places
from polyideal._evidence.residuals import TINY
from polyideal._evidence.series import has_series_rival, unless_whole
from polyideal._evidence.settings import distinct_rows, distinct_settings
from polyideal._evidence.strays import trait_of_strays
from polyideal._fitting.estimate import Estimate


@dataclass(frozen=True, eq=False)
class Context:
    """What else is known of the rows that a candidate was fitted to. Each array has an entry per row."""

    predictors: Places | None = None  # the columns that it uses and takes as exact; None if all have errors
    others: Mapping[str, np.ndarray] = field(default_factory=dict)  # other numeric columns, by name
    labels: Mapping[str, np.ndarray] = field(default_factory=dict)  # codes of groups, by the column's name
    positions: np.ndarray | None = None  # each row's place in the table; None if they are in that order

    def on_rows(self, rows: np.ndarray) -> "Context":
        """The context of the rows with these numbers."""
        return Context(
            self.predictors and Places(self.predictors.X[rows]),
            {name: column[rows] for name, column in self.others.items()},
            {name: codes[rows] for name, codes in self.labels.items()},
            rows if self.positions is None else self.positions[rows],
        )


class Influence(NamedTuple):
    """A column outside an equation on which its residuals depend."""

    kind: str = ""  # of the doubt: "groups" for a column of labels, "influence" for one of numbers
    name: str = ""
    share: float = 0.0  # of the residuals' variance


@dataclass(frozen=True, eq=False)
class Judgement:
    """Each member is computed when it is first asked for.

    There are three lists of doubts, each with those of the one before: `doubts_of_fit` for a form that
    the user gave, `doubts_of_search` for one that a search chose, and `doubts_of_law` for a law of a table.
    """

    errors: ErrorFit
    context: Context = field(default_factory=Context)
    expression: Sum | None = None  # the form, with floats for its fitted constants
    price: float = 0.0  # of that form, from `Prior`
    gains: Sequence[float] = ()  # for each column, the factor by which the residuals grow without it

    @property
    def score(self) -> float:
        """The description length, by which candidates for the same cells are compared. Lower is better."""
        return self.errors.length + self.price

    # --- Among laws in the same cells ---

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better. Over a short range many a curve passes for a plain sum, so it must win clearly."""
        is_curved = self.expression is not None and polynomial_degree(self.expression) != 1
        return not self.is_law, self.score + limits.RIVAL_MARGIN * is_curved

    @property
    def needs_rivals(self) -> bool:
        """Whether it is a law whose numbers could have made up for a slightly wrong form."""
        return self.is_law and not (
            self.has_plain_numbers or (self.expression and is_elementary(self.expression))
        )

    def lag(self, rival: "Judgement") -> float:
        return rival.rank[1] - self.rank[1]

    # --- The three verdicts ---

    def doubts_of_fit(self) -> Iterator[Doubt]:
        """Reasons to think that the residuals are not noise."""
        errors, (kind, name, share) = self.errors, self.influence
        if errors.excess > limits.NOISE_EXCESS:
            yield doubt("excess", factor=errors.excess)
        if kind:
            yield doubt(kind, name=name)
        # A column that explains the residuals also causes their pattern. One that explains strays does not.
        if not share and (trait := self._trait):
            yield doubt(trait)
        if kind := trait_of_strays(errors, (self.context.predictors or errors.residuals).X):
            yield doubt(kind)

    def doubts_of_search(
        self, estimate: Estimate | None = None, rivals: Iterable[tuple[str, float]] = ()
    ) -> Iterator[Doubt]:
        """Also the reasons to think that another form is the true one.

        `rivals` holds different equations for the same cells, the best first: each text, and its lag in nats.
        """
        yield from self.doubts_of_fit()
        count, is_noisy = self.errors.residuals.constants, self.errors.model.is_noisy
        holding = int(self.errors.holds[self.settings].sum())  # a stray row tests no form
        yield from doubts_of_form(self.expression, estimate, holding, is_noisy, rivals, count)

    def doubts_of_law(
        self, estimate: Estimate | None = None, rivals: Iterable[tuple[str, float]] = ()
    ) -> Iterator[Doubt]:
        """Also the reasons to think that it is only a correlation, or an approximation."""
        yield from self.doubts_of_search(estimate, rivals)
        errors, count, X = self.errors, self.errors.residuals.constants, self.errors.residuals.X
        if self.expression and has_series_rival(errors, self.expression):
            yield doubt("series")
        elif self.expression and errors.model.kind != "exact" and not errors.residuals.is_shape:
            yield from unless_whole(self.expression, lambda term: evaluate(sum_of(term), X) * errors.weights)
        if self._is_bent:
            yield doubt("flexible")
        if errors.model.is_noisy and patterns.is_skewed(errors.scores[errors.holds], is_fitted=count > 0):
            yield doubt("skew")
        if self._may_be_correlation:
            yield doubt("scatter")
        elif self._odds_against_walks < 0:
            yield doubt("walk")

    @cached_property
    def is_law(self) -> bool:
        """Whether it is worth stating.

        A doubt about its form leaves it an approximation, which is worth stating only if it is close.
        A constant that is hardly fixed is no such doubt, so the estimate plays no part here.
        """
        return self._is_supported and (
            self._is_useful_approximation
            or {each.kind for each in self.doubts_of_law()} <= self._harmless_doubts
        )

    @property
    def may_be_case(self) -> bool:
        """Whether it holds to the last digit on most rows, so that it may be a law under some condition."""
        return not self.errors.model.is_noisy and self._is_supported

    @cached_property
    def _is_supported(self) -> bool:
        """The tests that every stated law passes, the quickest first."""
        return (
            self.share >= limits.MIN_SHARE
            and self.is_thin
            and self._respects_given_noise
            and self.saving > limits.MIN_SAVING
            and (self.influence.share < limits.MAX_PATTERN or self.influence.kind == "groups")
            and not self._is_misfit
            and self._beats_walks
            and not (self.expression and has_idle_factor(self.expression, self.errors))
            and not self._lists_values
        )

    @property
    def _respects_given_noise(self) -> bool:
        is_denied = self.errors.model.is_noisy and self.errors.residuals.is_noise_denied
        return self.errors.excess < limits.MAX_EXCESS and not is_denied

    @property
    def _beats_walks(self) -> bool:
        """Whether random walks are no better account. A narrow law may lose a little, and is then doubted.

        A flexible form follows any smooth path, so it must also beat walks whose steps are a walk.
        """
        if not self._odds_against_walks > (0 if self._may_be_correlation else -limits.RIVAL_MARGIN):
            return False
        return not (self.expression and is_flexible(self.expression) and self._lead_over_walks(2) < 0)

    @cached_property
    def _lists_values(self) -> bool:
        return self.expression is not None and lists_values(self.expression, self.errors)

    @property
    def _is_bent(self) -> bool:
        """Whether a curved law has a constant for each column, and too few noisy rows to test them.

        From three constants and the third degree on, it follows so many functions that only exact rows do.
        A form that is flexible on any rows has that doubt already, and shapes have a test of their own.
        """
        residuals, expression, model = self.errors.residuals, self.expression, self.errors.model
        if not expression or model.kind == "exact" or residuals.is_shape or is_flexible(expression):
            return False
        degree, count = polynomial_degree(expression) or 2, residuals.constants
        is_untested = model.is_noisy and len(self.settings) < limits.SETTINGS_PER_BENDING_CONSTANT * count
        is_coarse = model is not residuals.arithmetic and min(degree, count) > 2
        return degree > 1 and count >= residuals.X.shape[1] and (is_untested or is_coarse)

    @property
    def _is_misfit(self) -> bool:
        """Whether the residuals are mostly predictable, and so no errors."""
        return self.pattern.share >= limits.MAX_PATTERN and not self.drift[0]

    # --- Against the baseline ---

    @cached_property
    def settings(self) -> np.ndarray:
        """One row of each distinct setting. Rows that repeat one show the noise, but test no form."""
        if self._fits_nothing:
            return np.arange(len(self.errors.residuals))
        predictors = self.context.predictors
        if predictors is None:
            residuals, is_noisy = self.errors.residuals, self.errors.model.is_noisy
            slopes = np.abs(residuals.gradients) / self.errors.deviations[:, None]
            return distinct_settings(residuals.X, slopes) if is_noisy else distinct_rows(residuals.X)
        used = list(variables(self.expression)) if self.expression else slice(None)
        return distinct_rows(predictors.X[:, used])

    @property
    def _fits_nothing(self) -> bool:
        """Whether it is so rigid that every row tests it. Some line passes through any two settings.

        A flag has no other values to which such a line could be carried.
        """
        if self.errors.model.kind != "exact" or not (self.expression and is_elementary(self.expression)):
            return False
        X, numbers = self.errors.residuals.X, sum(abs(c) != 1 for c, _ in self.expression.terms)
        return len(distinct_rows(X)) > numbers or bool(np.isin(X, (0, 1)).all(axis=0).any())

    @cached_property
    def _alone(self) -> np.ndarray:
        residuals = self.errors.residuals
        return cell_chances(residuals.X[self.settings], residuals.steps[self.settings])

    @cached_property
    def _savings(self) -> np.ndarray:
        return savings(self.errors, self.settings, self._alone)

    @cached_property
    def share(self) -> float:
        """The share of the settings that hold, each counted by how much it tests a column, for the worst."""
        surprise = 1 - self._alone + 1e-9
        return float(np.min(self.errors.holds[self.settings] @ surprise / surprise.sum(axis=0)))

    @cached_property
    def thinness(self) -> float:
        """The nats that it saves on a row that holds, in the column that it pins down best."""
        holds = self.errors.holds[self.settings]
        return float((holds @ self._savings).max() / max(holds.sum(), 1) - np.log(max(holds.mean(), 0.5)))

    @property
    def is_thin(self) -> bool:
        """Whether it saves enough on each row to be stated. It may still be only a strong correlation."""
        if self.errors.model.is_noisy:
            return self.thinness > limits.THIN_SAVING and self._least_gain > limits.MIN_GAIN
        shares = self._savings.sum(axis=0) / (1e-9 - np.log(self._alone).sum(axis=0))
        return self.thinness > limits.THIN_SAVING or shares.max() > limits.THIN_SHARE

    @property
    def _least_gain(self) -> float:
        """Among its columns. No regression has plain numbers, so with those a gain counts double."""
        return min(self.gains, default=np.inf) * (1 + self.has_plain_numbers)

    @property
    def _may_be_correlation(self) -> bool:
        """Whether a strong correlation could be as thin. Plain numbers speak against that.

        Fitted numbers can bring a correlation within the rounding of coarse columns.
        """
        clear = limits.CLEAR_SAVING - limits.PLAIN_CREDIT * self.has_plain_numbers
        is_clear = self.thinness > clear and self._least_gain > limits.CLEAR_GAIN
        is_fitted = self.errors.model.kind == "rounding" and self.errors.residuals.constants > 0
        return (self.errors.model.is_noisy or is_fitted) and not is_clear

    @property
    def _harmless_doubts(self) -> set[str]:
        """The kinds of doubt with which a law is still stated, even if it is no useful approximation.

        Groups, drift and strays concern its errors and not its form, so a firm law may have those. Any
        other law may be doubted only for its scatter. Exceptions say nothing against the rows that hold.
        """
        is_whole = self.share > limits.CLOSE_SHARE
        is_firm = is_whole and not self._may_be_correlation
        return {"exceptions"} | ({"groups", "drift", "strays", "walk"} if is_firm else {"scatter"})

    @property
    def _is_useful_approximation(self) -> bool:
        """Whether it is worth knowing even as an approximation.

        Many columns always have some that are loose or long, so among others it must be close and short.
        """
        least = 0.0
        if self.context.others:
            if self.errors.residuals.constants > limits.MAX_APPROXIMATE_CONSTANTS:
                return False
            least = limits.CLOSE_SAVING - 2 * limits.PLAIN_CREDIT * self.has_plain_numbers
        is_narrow = not self.errors.model.is_noisy or (self.thinness > least and not self._may_be_correlation)
        return is_narrow and self.share > limits.CLOSE_SHARE

    @cached_property
    def saving(self) -> float:
        """The nats by which it beats the baseline, after its price. Each constant uses up one setting."""
        saved = self._savings.sum(axis=0).max() * (1 - self.errors.residuals.constants / len(self.settings))
        # Rows that repeat a setting fix its place more closely, but for their misfit. Their noise must be
        # described without a law too.
        repeats = len(self.errors.residuals) / len(self.settings)
        if self.errors.model.is_noisy and repeats >= 2:
            spare = len(self.settings) - self.errors.residuals.constants
            saved += self.errors.price - spare * np.log(min(1 / repeats + max(self.pattern.share, 0), 1)) / 2
        correlation, order = self.drift
        if correlation:
            saved = min(saved, saving_over_walks(self.errors, order, correlation))
        # That pays for the digits of the constants, which the price has counted too.
        digits = self.errors.residuals.constants * np.log(len(self.settings)) / 2
        return float(saved + digits - self.price - self.errors.price)

    # --- Whether the residuals are noise ---

    @cached_property
    def has_plain_numbers(self) -> bool:
        return self.expression is not None and has_plain_numbers(self.expression)

    @cached_property
    def _is_settled(self) -> bool:
        """Whether it holds to the last digit, with no constant that could have bent it to do so."""
        errors = self.errors
        is_rigid = self.has_plain_numbers or errors.model is errors.residuals.arithmetic
        return errors.model.kind == "exact" or (not errors.model.is_noisy and is_rigid)

    @cached_property
    def pattern(self) -> Pattern:
        """How the residuals depend on the equation's own columns."""
        errors, residuals, places = self.errors, self.errors.residuals, self.context.predictors
        if (of_codes := self._pattern_of_codes).shows(limits.MAX_PATTERN):
            return of_codes
        if self._is_settled:
            return Pattern()
        if places is None:
            rows = np.flatnonzero(errors.holds)
            rows = rows[distinct_rows(residuals.X[rows])]
            # Points that differ by far less than their errors must tie, as their order follows the residuals.
            grain = np.min(errors.model.deviations(residuals.X[rows]), axis=0, initial=np.inf) / 1000 + TINY
            places = Places(np.rint(self._nearest_points[rows] / grain))
            scores, signal = errors.scores[rows], None
        else:
            scores, signal = errors.scores, self._nearest_points[:, 0] / errors.deviations
        return places.pattern(scores, signal) if errors.model.is_noisy else places.curve(scores, signal)

    @property
    def _pattern_of_codes(self) -> Pattern:
        """What was rounded to one of a few values lay anywhere in its step. Otherwise those are codes."""
        errors, X = self.errors, self.errors.residuals.X
        if errors.model.kind != "rounding" or self.context.predictors:
            return Pattern()
        rows = self.settings[errors.holds[self.settings]]
        coarse = X.T[limits.PLAIN_NUMBER * errors.model.steps > np.ptp(X, axis=0)]
        return patterns.strongest(patterns.among_groups(x[rows], errors.scores[rows]) for x in coarse)

    @property
    def has_pattern(self) -> bool:
        is_plain_regression = self.errors.residuals.X.shape[1] == 1 and self.errors.model.is_noisy
        return self.pattern.shows(0.0 if is_plain_regression else limits.MIN_PATTERN)

    @cached_property
    def _nearest_points(self) -> np.ndarray:
        """Each row moved onto the law. Unlike the row, that point is unrelated to its residual."""
        return self.errors.residuals.X - self.errors.residuals.moves(self.errors.model)

    @cached_property
    def influence(self) -> Influence:
        """The other column that explains most of the residuals, or else of the rows that break it."""
        errors, labels, holds = self.errors, self.context.labels, self.errors.holds
        tests: dict[tuple[str, str], Pattern] = {}
        scores = errors.scores[holds]
        if errors.model.is_noisy:
            tests |= {("groups", name): patterns.among_groups(labels[name][holds], scores) for name in labels}
            others = self.context.others.items()
            tests |= {("influence", name): patterns.along(column[holds], scores) for name, column in others}
        found = patterns.strongest(tests.values())
        if tests and found.shows(max(limits.MIN_INFLUENCE, self.pattern.share)):
            return next(Influence(*key, found.share) for key in tests if tests[key].share == found.share)
        failing = (name for name in labels if len(patterns.failing_groups(labels[name], ~holds)))
        return next((Influence("groups", name) for name in failing), Influence())

    @cached_property
    def _time_orders(self) -> list[np.ndarray]:
        """The orders of the rows in which its errors could drift. Those of rounding do not."""
        errors, context = self.errors, self.context
        positions = np.arange(len(errors.residuals)) if context.positions is None else context.positions
        orders = patterns.time_orders((context.predictors or errors.residuals).X, positions)
        # Within a setting, a measured column would sort the rows by their noise.
        most = errors.model.is_noisy and (None if 2 * len(self.settings) > len(positions) else 1)
        return list(islice(orders, most))

    @cached_property
    def drift(self) -> tuple[float, np.ndarray]:
        """The correlation of the errors from row to row, or 0, and the order in which it shows."""
        tests = (
            (patterns.serial_correlation(self.errors.scores[order]), order) for order in self._time_orders
        )
        return max(tests, key=lambda test: test[0], default=(0.0, np.empty(0)))

    def _lead_over_walks(self, integrals: int = 1) -> float:
        """The nats by which it is likelier than random walks, whose drift may not show on few rows."""
        correlation, order = self.drift
        orders = [order] if correlation else self._time_orders
        leads = (saving_over_walks(self.errors, each, correlation, integrals) for each in orders)
        return min(leads, default=np.inf) - np.log1p(len(self.context.others))  # each was a further try

    @cached_property
    def _odds_against_walks(self) -> float:
        """In nats. A walk with steps so steady that it looks like a narrow law is rare, and so is dear.

        A law whose errors drift has met the walks in its `saving`.
        """
        rarity = limits.STEADINESS_PRICE * max(self.thinness - limits.CLEAR_SAVING, 0)
        return np.inf if self.drift[0] else self._lead_over_walks() + rarity

    @property
    def _trait(self) -> str:
        """How the residuals differ from noise, if they do. A pattern or a few levels can look like drift."""
        if self.has_pattern:
            return "pattern"
        if self._has_levels:
            return "levels"
        return "drift" if self.drift[0] else ""

    @property
    def inflation(self) -> float:
        """The factor by which drift widens the standard errors."""
        correlation = min(self.drift[0], 1 - 2 / len(self.errors.residuals))
        return float(np.sqrt((1 + correlation) / (1 - correlation))) if correlation > 0 else 1.0

    @property
    def _has_levels(self) -> bool:
        """Whether the residuals take a few values, or lie in bands as under several laws."""
        errors, rows = self.errors, self.settings[self.errors.holds[self.settings]]
        return errors.model.is_noisy and (
            errors.takes_few_values(rows) or banding(errors, rows) > limits.MAX_BANDING
        )
