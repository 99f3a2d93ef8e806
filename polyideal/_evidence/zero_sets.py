"""The verdict on a polynomial equation whose zero set may fold, cross itself, or be one of several.

Such an equation gives no column from the others, so the baseline cannot be computed cell by cell. It is
sampled: the same columns are shuffled, and the equation earns what it tells the rows from those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import special

from polyideal._algebra.expressions import Sum, as_polynomial, polynomial_degree
from polyideal._algebra.scaling import Scaling
from polyideal._evidence import conventions as limits
from polyideal._evidence.baseline import saving_over_walks
from polyideal._evidence.column_noise import estimate_noise
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.flexibility import bends_freely
from polyideal._evidence.judge import Context, Judgement
from polyideal._evidence.likelihood import fit_errors
from polyideal._evidence.patterns import unit_ranks
from polyideal._evidence.prior import Prior
from polyideal._evidence.residuals import TINY, Residuals
from polyideal._fitting.estimate import Estimate

_SHUFFLED_ROWS = 1500
_PATTERN_ERRORS = 30
_BANDS = (0.9, 0.97, 1.0)  # the shares of the rows that hold for which a band about the zero set is tried


class Surroundings:
    """The rows `X` on which polynomials are judged, and two tables that look like them but obey no law.

    Both tables have the columns of `population`, which is `X` with its repeats. In the first they are
    independent, and in the second they keep their rank correlations (a Gaussian copula). `rows` stacks `X`
    and these two, and `own`, `shuffled` and `correlated` are its parts.
    """

    def __init__(
        self, X: np.ndarray, population: np.ndarray, noise: np.ndarray | None, context: Context
    ) -> None:
        self.X, self.noise, self.context = X, noise, context
        self.precision = ErrorModel.of_digits(X)
        self.rows = np.vstack([X, _shuffled(population), _correlated(population)])
        self.own, self.shuffled = slice(len(X)), slice(len(X), len(X) + _SHUFFLED_ROWS)
        self.correlated = slice(len(X) + _SHUFFLED_ROWS, None)

    def judge(
        self, values: np.ndarray, gradients: np.ndarray, fitted: int, expression: Sum | None = None
    ) -> "ShapeJudgement":
        """Judge an equation with so many `fitted` constants by its values and gradients on `rows`.

        The variables of `expression` number the columns that it uses. Without one it has no price yet.
        """
        columns = np.flatnonzero(gradients.any(axis=0))
        cells, gradients = self.rows[:, columns], gradients[:, columns]
        everywhere = Residuals(
            cells, values, gradients, self.precision.select(columns), fitted, is_shape=True
        )
        everywhere = _with_curvature(everywhere, self.own)
        own = everywhere.on_rows(self.own)
        if self.noise is not None:
            own = replace(own, given=np.broadcast_to(self.noise[columns], own.X.shape))
        price = Prior(len(own), self.X.shape[1]).of(expression) if expression else 0.0
        return ShapeJudgement(
            fit_errors(own),
            self.context,
            expression,
            price,
            columns=columns,
            surroundings=self,
            everywhere=everywhere,
        )


@dataclass(frozen=True, eq=False)
class ShapeJudgement(Judgement):
    """`companion` is a law of the same ideal. An equation that is as close shares its evidence.

    The equations of a variety may say little one by one: of two skew lines, one says only that z is 0 or 1.
    """

    columns: np.ndarray = field(kw_only=True)  # the places of its own among those of the surroundings
    surroundings: Surroundings = field(kw_only=True)
    everywhere: Residuals = field(kw_only=True)  # on all the rows of the surroundings
    companion: "ShapeJudgement | None" = field(kw_only=True, default=None)
    isolation: float = field(kw_only=True, default=1.0)  # the next distance of its degree, over its own

    def doubts_of_shape(
        self, nearest: float = np.inf, lacking: str = "", estimate: Estimate | None = None
    ) -> Iterator[Doubt]:
        """`nearest` is the distance of the closest polynomial of about its degree that is no law.

        `lacking` names a term that it may have lost to the noise. The `estimate` of its fitted numbers counts
        only if it is flat, since a well fixed curve may have vague ones far from the origin.

        Polynomials close in on any smooth arc, each some times closer than the last. So free constants are
        trusted only where all others stay far off, or where the law is out of line with that progress.
        """
        # In an ideal, a series that fits as well as a plain law may be just another of its members.
        is_member = self.has_plain_numbers and (len(self._witnesses) > 1 or not self.errors.model.is_noisy)
        doubts = self.doubts_of_law(estimate if self._is_flat else None)
        yield from (each for each in doubts if each.kind != "series" or not is_member)
        if self._may_follow_arc(nearest):
            yield doubt("arc")
        if lacking:
            yield doubt("rival", rival=f"the same with a term in {lacking}")

    def is_law_beside(self, laws: Sequence[Judgement]) -> bool:
        """Beside a noisy law, a pattern is more likely the trace of a law of higher degree."""
        may_be_rough = not any(each.errors.model.is_noisy for each in laws)
        return self.is_law and (may_be_rough or self.is_isolated or not self.has_pattern)

    @property
    def is_further_law(self) -> bool:
        """A flexible form can follow whatever set the earlier laws leave, so it adds nothing to them."""
        return self.is_law and all(each.kind != "flexible" for each in self.doubts_of_law())

    def is_one_of_many(self, nearest: float) -> bool:
        """Whether it was bent to rows that another polynomial fits as well, which speaks for neither.

        That is not so for a narrow law beside further columns, as the other may be a law of those. And in
        the plane, all that fit a narrow band of noise trace the same curve, so any of them describes it.
        Some polynomial follows any path that is smooth enough, such as that of a few random walks.
        """
        width = self.surroundings.X.shape[1]
        if self._may_follow_arc(nearest) and min(map(self._lead_over_walks, (1, 2))) < 0:
            return True
        if not self._may_be_correlation and (
            len(self.columns) < width or (width == 2 and not self.has_pattern)
        ):
            return False
        return nearest < limits.NOISE_EXCESS * self.distance and self._may_follow_arc(nearest)

    def _may_follow_arc(self, nearest: float) -> bool:
        is_near = nearest < min(limits.FAR_DISTANCE, self.distance ** (1 / limits.ARC_ORDER))
        is_crowded = nearest < limits.MAX_EXCESS * self.distance
        return is_near and self.expression is not None and bends_freely(self.expression, is_crowded)

    @property
    def model(self) -> ErrorModel:
        """Its errors, in all the columns of the surroundings."""
        return self.errors.model.widened(self.columns, self.surroundings.X.shape[1])

    @cached_property
    def distance(self) -> float:
        """The typical distance of a row that holds from the zero set, in units of the columns' spreads."""
        residuals, holds = self.errors.residuals, self.errors.holds
        slopes = residuals.gradients[holds] * residuals.X[holds].std(axis=0)
        return float(np.linalg.norm(self.errors.deviations[holds]) / (np.linalg.norm(slopes) + TINY))

    @cached_property
    def thinness(self) -> float:
        """A band can hug a few rows by chance. A flat set gives a column, and so has the usual baseline."""
        sampled = self._information(self.surroundings.shuffled) / max(self.errors.holds.mean(), 0.5)
        may_hug = self.errors.model.is_noisy and len(self.errors.scores) < limits.APPROXIMATION_ROWS
        return min(sampled, super().thinness) if may_hug and self._is_flat else sampled

    @property
    def _is_flat(self) -> bool:
        return np.allclose(self.everywhere.gradients, self.everywhere.gradients[0], atol=0)

    @cached_property
    def contrast(self) -> float:
        """How many times wider a band must be to hold the rows of a mere correlation.

        A flat set has none: it differs from a correlation only where the rows form clusters.
        """
        if self._is_flat:
            return 1.0
        misses, holds = np.abs(self._scores), self.errors.holds
        own, other = misses[self.surroundings.own][holds], misses[self.surroundings.correlated]
        return float(np.quantile(other, 0.95 * holds.mean()) / (np.quantile(own, 0.95) + TINY))

    @property
    def is_thin(self) -> bool:
        if not self.errors.model.is_noisy:
            return bool(self.errors.holds.all()) or self.thinness > limits.THIN_SAVING
        if self.errors.residuals.is_noise_given and self.thinness > limits.MIN_INFORMATION:
            return True
        return self._stands_out(limits.THIN_SAVING, limits.MIN_CONTRAST, limits.MIN_GAIN)

    @property
    def _may_be_correlation(self) -> bool:
        clear = limits.CLEAR_SAVING - limits.PLAIN_CREDIT * self.has_plain_numbers
        return self.errors.model.is_noisy and not self._stands_out(
            clear, limits.CLEAR_CONTRAST, limits.CLEAR_GAIN
        )

    @property
    def _is_useful_approximation(self) -> bool:
        is_narrow = self._stands_out(limits.CLEAR_SAVING, limits.CLOSE_CONTRAST, limits.CLEAR_GAIN)
        if self._is_flat and not super()._is_useful_approximation:
            return False  # it is a short law too, and must get the same verdict
        if not self.errors.model.is_noisy:
            return self.share > limits.CLOSE_SHARE
        # With few settings for each constant, some polynomial comes close to any rows.
        is_alone = bool(self.expression) and len(self._witnesses) == 1
        needed = limits.SETTINGS_PER_CONSTANT * self.errors.residuals.constants * is_alone
        return is_narrow and self.share > limits.CLOSE_SHARE and len(self.settings) >= needed

    def _stands_out(self, saving: float, contrast: float, gain: float) -> bool:
        is_thin = any(
            each.thinness > saving or (each.thinness > limits.MIN_INFORMATION and each.contrast > contrast)
            for each in self._witnesses
        )
        # No regression is twice as thin as a clear law, so there a column may gain little.
        return is_thin and (min(self.gains, default=np.inf) > gain or self.thinness > 2 * limits.CLEAR_SAVING)

    @property
    def _witnesses(self) -> list["ShapeJudgement"]:
        if self.companion is None or self.drift[0]:  # a drifting law must beat the previous row by itself
            return [self]
        low, high = sorted(each.distance + limits.FIT_ERROR for each in (self, self.companion))
        return [self, self.companion] if high < limits.SAME_NOISE * low else [self]

    @cached_property
    def saved(self) -> float:
        """The nats by which it beats the baseline, before its price. Each constant uses up one setting."""
        count = np.sum(self.errors.holds[self.settings]) - self.errors.residuals.constants
        correlation, order = self.drift
        saved = self.thinness * max(count, 0)
        return min(saved, saving_over_walks(self.errors, order, correlation)) if correlation else saved

    @cached_property
    def saving(self) -> float:
        if self._lists_levels or self._interpolates:
            return -self.price
        own = max(each.saved for each in self._witnesses) - self.price - self.errors.price
        # With no number to bend, it only completes the ideal of a law that has paid its price.
        paid = [each.saving for each in self._witnesses[1:] if each.expression and self.has_plain_numbers]
        return max([own, *paid])

    @property
    def has_pattern(self) -> bool:
        """Also where the zero set runs between two sheets of rows, so that few residuals are small.

        A short form of laws without a pattern has none, though its singular points may suggest one.
        """
        if self.expression and len(self._witnesses) > 1 and not self._witnesses[1].has_pattern:
            return False
        sizes = np.abs(self.errors.scores[self.errors.holds])
        flatness = np.mean(sizes) ** 2 / (np.mean(sizes**2) + TINY) - 1 / np.sqrt(len(sizes))
        is_flat = self.errors.model.is_noisy and flatness > limits.MAX_FLATNESS[self._may_be_correlation]
        # The nearest points are off by about the distance, and by more where the slope is small, as near a
        # singular point. They feign no larger share of a pattern than that.
        slopes = np.linalg.norm(self.errors.residuals.gradients * self.errors.residuals.spreads, axis=1)
        feigned = self.distance * slopes.mean() / (slopes.min() + TINY)
        return self.pattern.shows(min(limits.MIN_PATTERN, feigned)) or is_flat

    @property
    def is_isolated(self) -> bool:
        return self.isolation > limits.ISOLATION and self.contrast > limits.CLOSE_CONTRAST

    @property
    def _is_misfit(self) -> bool:
        """The power of a line would follow any random walk, so drift is no excuse for a monotone curve."""
        is_excused = self.is_isolated or (self.drift[0] and self.contrast > limits.MIN_CONTRAST)
        return self.pattern.share >= limits.MAX_PATTERN and not is_excused

    @property
    def inflation(self) -> float:
        """A pattern does not average out either. It counts as a few dozen independent errors."""
        misfit = self.has_pattern * self.pattern.share * len(self.settings) / _PATTERN_ERRORS
        return max(super().inflation, np.sqrt(1 + max(misfit, 0)))

    @cached_property
    def _nearest_points(self) -> np.ndarray:
        """One step leaves a row a little on its own side of a curved set. Fresh noise hides which side."""
        X = self.errors.residuals.X
        blur = 2 * self.distance * X.std(axis=0)
        return super()._nearest_points + blur * np.random.default_rng(0).normal(size=X.shape)

    @cached_property
    def _lists_levels(self) -> bool:
        """Whether it has a constant for each of a column's few values, and so would fit any such table.

        The column may be a sum of several. Then all the gradients are parallel, and so are the sheets of the
        zero set. Only two sheets that hold all the rows count as a shape.
        """
        if self.expression is None:
            return False
        slopes, sizes, _ = np.linalg.svd(self.everywhere.gradients * self.errors.residuals.spreads, False)
        is_parallel = sizes[1:].max(initial=0) < limits.FLAT_RATIO * sizes[0]
        along = slopes[self.surroundings.own, 0]
        weaker, stronger = sorted(np.linalg.norm(along[side]) for side in (along < 0, along > 0))
        is_folded = weaker > limits.FLAT_RATIO * stronger
        sheets = (polynomial_degree(self.expression) or 1) + (self.errors.holds.mean() < limits.CLOSE_SHARE)
        return bool(sheets > 2 and is_parallel and is_folded) or self._lists_values

    @cached_property
    def _interpolates(self) -> bool:
        """Whether an exact law's terms could have fitted some row wherever it lay."""
        if self.errors.model.is_noisy or self.expression is None or self.has_plain_numbers:
            return False
        X = self.errors.residuals.X[self.settings[self.errors.holds[self.settings]]]
        exponents = np.array(list(as_polynomial(self.expression, X.shape[1]) or ()))
        values = np.prod((X / (np.abs(X).max(axis=0) + TINY))[:, None] ** exponents, axis=2)
        basis, sizes, _ = np.linalg.svd(values / (np.linalg.norm(values, axis=0) + TINY), full_matrices=False)
        if len(X) < len(exponents):
            return True
        leverage = np.sum(basis[:, :-1] ** 2, axis=1).max()
        return bool(sizes[-2] < limits.ARITHMETIC_ERROR or leverage > 1 - limits.FIT_ERROR)

    @cached_property
    def _scores(self) -> np.ndarray:
        return self.everywhere.values / self.everywhere.deviations(self.errors.model)

    def _information(self, others: slice) -> float:
        """The nats a row by which a band about the zero set tells the rows from the `others`.

        This is the relative entropy between the shares of the two that lie in the band.
        """
        holds, own = self.errors.holds, self.surroundings.own
        deviations, found = self.everywhere.deviations(self.errors.model), 0.0
        for band in np.quantile(np.abs(self._scores[own][holds]), _BANDS, method="higher"):
            widths = np.maximum(band * deviations * (1 + limits.FIT_ERROR), self.everywhere.resolution / 2)
            misses = np.abs(self.everywhere.values) / widths
            share, chance = np.mean(misses[own][self.settings] <= 1), _share_within(misses[others])
            if share > chance:
                found = max(found, special.rel_entr([share, 1 - share], [chance, 1 - chance]).sum())
        return float(found)


def shared_errors(
    models: list[ErrorModel], values: np.ndarray, gradients: np.ndarray, scale: np.ndarray
) -> list[ErrorModel]:
    """Give the laws of one ideal one noise for each column, which they show together better than alone.

    `values` is (rows, laws) and `gradients` (rows, laws, columns), in units of `scale`. A law keeps its own
    errors if they are not additive, have heavy tails, or are not explained by the shared noise.
    """
    plain = [place for place, each in enumerate(models) if each.kind == "additive"]
    if not plain:
        return models
    variances, shared = estimate_noise(values[:, plain], gradients[:, plain], scale).variances, list(models)
    for place in plain:
        squares, expected = values[:, place] ** 2, gradients[:, place] ** 2 @ variances
        # Rows at singular points pass for heavy tails, though none of them is far off.
        has_tails = np.mean(squares > 16 * expected) > 2 * limits.LEVEL
        if 1 / limits.NOISE_EXCESS < squares.mean() / expected.mean() < limits.NOISE_EXCESS and not has_tails:
            additive = np.sqrt(variances) * scale * gradients[:, place].any(axis=0)
            own = models[place].rounded(additive == 0)
            shared[place] = replace(
                own, additive=additive, degrees_of_freedom=max(own.degrees_of_freedom, limits.TAILS[0])
            )
    return shared


def doubts_of_share(doubts: Sequence[Doubt], share: float, searched: float) -> tuple[Doubt, ...]:
    """With a doubt if the law holds on too small a share of all the rows, repeated settings included.

    So it does if that is well below its share of the `searched` rows, which had the other columns too.
    """
    least = max(1 - limits.MAX_STRAYS, searched - limits.SLIP_SHARE)
    is_news = share < least and all(each.kind != "strays" for each in doubts)
    return (*doubts, *[doubt("strays")] * is_news)


def noise_of_shape(levels: np.ndarray, spread: float, doubts: Sequence[Doubt]) -> tuple[float, float]:
    """The least and the most noise of another column from the instrument that measured a curved shape.

    Both are 0 unless the shape is short and thin, and the noise of its columns has about one of these
    `levels`. That varies by some times between columns, which counts if it is fine beside their `spread`.
    """
    if np.ptp(levels) >= levels.min() or any(each.kind in ("flexible", "scatter") for each in doubts):
        return 0.0, 0.0
    level, most = float(levels.mean()), limits.SAME_NOISE * levels.mean()
    return level / limits.SAME_NOISE, float(np.clip(limits.FINE_NOISE * spread, level, most))


def errors_of_constant(column: np.ndarray, noise: float) -> ErrorModel | None:
    """The errors of a column that is a constant plus this noise. None if it varies by more than that."""
    deviation = float(Scaling.standard(column[:, None]).scale[0]) if np.ptp(column) else 0.0
    by_chance = np.sqrt(special.chdtri(len(column), limits.LEVEL) / len(column))
    if deviation > limits.CONSTANT_EXCESS * by_chance * noise + 2 * np.spacing(np.abs(column).max()):
        return None
    return replace(ErrorModel.exact(1), additive=np.array([deviation]))


def _share_within(misses: np.ndarray) -> float:
    """The chance of a miss up to 1. A narrow band holds too few to count, so wider ones are scaled down."""
    ordered, counts = np.sort(misses), np.arange(1, len(misses) + 1)
    at_least = counts - 2 * np.sqrt(counts * (1 - counts / len(misses)))
    by_density = np.max(at_least / np.maximum(ordered, 1))
    return float(np.clip(by_density / len(misses), TINY, 1 - limits.FIT_ERROR))


def _with_curvature(residuals: Residuals, own: slice) -> Residuals:
    """Where the gradient vanishes, noise still moves g in the second order. So the slopes get a floor."""
    slopes = np.sum((residuals.gradients * residuals.X[own].std(axis=0)) ** 2, axis=1) + TINY**2
    floor = (
        limits.CURVATURE * np.median(np.abs(residuals.values[own])) * np.quantile(slopes[own], 0.75) ** 0.5
    )
    return replace(residuals, gradients=residuals.gradients * np.sqrt(1 + floor / slopes)[:, None])


def _shuffled(X: np.ndarray) -> np.ndarray:
    """No row takes two cells from one row of `X` if that can be helped, since those would obey the law."""
    rng, (count, width) = np.random.default_rng(0), X.shape
    steps = rng.integers(1, max(count // width, 1) + 1, size=(_SHUFFLED_ROWS, width))
    rows = (
        rng.integers(count, size=(_SHUFFLED_ROWS, 1)) + rng.permuted(steps.cumsum(axis=1), axis=1)
    ) % count
    return np.take_along_axis(X, rng.permutation(count)[rows], axis=0)


def _correlated(X: np.ndarray) -> np.ndarray:
    scores = special.ndtri(unit_ranks(X))
    draws = np.random.default_rng(0).normal(size=(_SHUFFLED_ROWS, min(X.shape))) @ np.linalg.qr(scores, "r")
    places = np.argsort(np.argsort(draws, axis=0), axis=0) * len(X) // _SHUFFLED_ROWS
    return np.take_along_axis(np.sort(X, axis=0), places, axis=0)
