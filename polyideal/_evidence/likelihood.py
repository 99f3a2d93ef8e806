"""Which errors explain some residuals best: none, rounding, or noise of some shape, beside stray rows.

Each candidate model gives every row the chance of its residual, to the resolution of the table. The length
of a model is minus the logarithm of those chances, plus a price for naming it. The shortest model wins.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from polyideal._evidence.conventions import (
    HOLDING_LEVEL,
    LEVEL,
    MAX_RELATIVE,
    MIN_PATTERN,
    MIN_SHARE,
    ROUNDING_LOSS,
    SLIP_SHARE,
    TAILS,
)
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.patterns import has_gap, repeated_values
from polyideal._evidence.precision import half_steps
from polyideal._evidence.residuals import TINY, Residuals
from polyideal._evidence.settings import are_grids, distinct_rows
from polyideal._fitting.robust import MEDIAN_SIZE

_COMPARED_ROWS = 1000  # the kinds of noise are compared on so many rows, and the best is fitted to all
_ROUGH_ROWS = 150  # so many give the level of the noise to a tenth
_GAUSSIAN = 1e6  # degrees of freedom that stand for infinitely many


@dataclass(frozen=True, eq=False)
class ErrorFit:
    """An error model, and how each row fares under it."""

    residuals: Residuals
    model: ErrorModel  # the user's deviations count in it by their root mean square
    deviations: np.ndarray  # the scale of each row's residual
    chances: np.ndarray  # of each residual, to its resolution, if the row is no stray
    price: float  # of naming the model and its levels
    excess: float = 1.0  # by what factor the rows exceed the noise, if the user gave it for every column

    @cached_property
    def _mixture(self) -> tuple[np.ndarray, float]:
        strays = _stray_chances(self.residuals, self.deviations[:, None])
        trust, length = _with_strays(self.chances[:, None], strays)
        return trust[:, 0], float(length[0])

    @property
    def length(self) -> float:
        """Minus the log-likelihood, plus the model's price. It compares equations for the same cells."""
        return self._mixture[1] + self.price

    @property
    def strays(self) -> np.ndarray:
        """For each row, whether it is likelier to be wrong altogether than to follow the model."""
        return self._mixture[0] < 0.5

    @cached_property
    def scores(self) -> np.ndarray:
        """The residuals in units of their deviations."""
        return np.clip(self.residuals.values / self.deviations, -1e9, 1e9)

    @cached_property
    def holds(self) -> np.ndarray:
        """For each row, whether it obeys the equation: it is no stray, or is within the noise's reach."""
        reach = -special.stdtrit(self._tail, HOLDING_LEVEL / 2) * self.model.is_noisy
        return ~self.strays | (np.abs(self.scores) <= reach)

    @cached_property
    def weights(self) -> np.ndarray:
        """What to multiply each residual by, so that least squares takes a step toward the likeliest fit."""
        damping = np.sqrt((self._tail + 1) / (self._tail + self.scores**2))
        return np.where(self.strays, 0.0, damping / self.deviations)

    def takes_few_values(self, rows: np.ndarray) -> bool:
        """Whether the residuals of these distinct rows repeat far more often than such errors would."""
        values, resolution = self.residuals.values[rows], self.residuals.resolution[rows]
        return len(rows) > 0 and repeated_values(values, self.deviations[rows], resolution).shows(MIN_PATTERN)

    @property
    def chi_square(self) -> float | None:
        """Of all the rows under the user's noise, if that was given for every column."""
        if not self.residuals.is_noise_given:
            return None
        return float(np.sum(self.residuals.values**2 / (_given_variances(self.residuals) + TINY**2)))

    @property
    def _tail(self) -> float:
        return min(self.model.degrees_of_freedom, _GAUSSIAN)


def fit_errors(residuals: Residuals, proportions: np.ndarray | None = None) -> ErrorFit:
    """The shortest description of the residuals. `proportions` offers a further shape of additive noise.

    >>> x = np.linspace(1, 100, 300)
    >>> noise = np.random.default_rng(0).normal(0, 0.02, 300)
    >>> targets = x, x.round(1), x + noise, x + x * noise
    >>> [fit_errors(Residuals.of_target(y, x, 0)).model.kind for y in targets]
    ['exact', 'rounding', 'additive', 'relative']
    """
    bounded = fit_rounding(residuals)
    if bounded and bounded.chances.min() == 1:
        return bounded  # no noise could do better
    noisy = fit_noise(residuals, proportions)
    # A fitted constant can centre a few fees within the bound of rounding, but they do not fill it.
    if bounded and residuals.constants:
        rows = distinct_rows(residuals.X)
        if bounded.takes_few_values(rows) or has_gap(bounded.scores[rows]):
            return noisy
    # Real rounding errors are not quite even, so a bound that holds as often as the noise has some leeway.
    leeway = bounded and ROUNDING_LOSS * len(residuals) * (bounded.holds.sum() >= noisy.holds.sum())
    return bounded if bounded and bounded.length <= noisy.length + (leeway or 0) else noisy


def allows_round_numbers(rounded: ErrorFit, fitted: ErrorFit) -> bool:
    """Whether fixing some constants at round numbers loses no more than chance would have gained them."""
    fixed = max(fitted.residuals.constants - rounded.residuals.constants, 1)
    # Heavy tails show errors of several kinds, under which small differences in likelihood mean little.
    leeway = ROUNDING_LOSS * len(fitted.residuals) * np.isfinite(fitted.model.degrees_of_freedom)
    # Halves that were all rounded up keep to one side of the bound, which costs half of its width.
    is_exact = fitted.model.kind == "exact" or fitted.model is fitted.residuals.arithmetic
    if not rounded.model.is_noisy and not is_exact and rounded.holds.sum() >= fitted.holds.sum():
        leeway = math.log(2) * len(fitted.residuals)
    return bool(rounded.length - fitted.length < special.chdtri(fixed, LEVEL) / 2 + leeway)


def fit_rounding(residuals: Residuals) -> ErrorFit | None:
    """The best model without noise. None if none covers most rows, or if the user gave some noise."""
    if residuals.given is not None and np.any(residuals.given > 0):
        return None
    count, sizes, fits = len(residuals), np.abs(residuals.values), []
    # Constants from least squares are a little off, which widens each row's bound by about this factor.
    widening = 1 + 2 * math.sqrt(residuals.constants / count) * (not residuals.is_centred)
    for model, cell_bounds, price in _roundings(residuals):
        parts = np.abs(residuals.gradients) * cell_bounds
        bounds = parts.sum(axis=1) * widening + TINY
        inside = sizes <= bounds
        if inside.sum() - residuals.constants < MIN_SHARE * (count - residuals.constants):
            continue
        # One rounding error is uniform. A sum of several is taken as a beta variable of the same variance.
        variances = np.sum(parts**2, axis=1) / 3 + TINY**2
        shape = np.maximum((parts.sum(axis=1) ** 2 / variances - 1) / 2, 1)
        height = (1 - np.minimum(sizes / bounds, 0.9) ** 2) ** (shape - 1) / special.beta(0.5, shape)
        chances = np.minimum(height * residuals.resolution / bounds, 1) * inside
        fits.append(ErrorFit(residuals, model, np.sqrt(variances), chances, price))
        if chances.min() == 1:
            break
    best = min(fits, key=lambda fit: fit.length, default=None)
    if best is None or best.chances.all():
        return best
    # Cells that agree exactly on nearly all rows were not rounded, so a miss by one digit is a slip.
    is_unrounded = best.model.kind == "exact" or best.model is residuals.arithmetic
    if is_unrounded and best.strays.mean() < SLIP_SHARE:
        return best
    while True:
        covered = np.count_nonzero(best.chances)
        wider = [_mixed(best, wide) for wide in fits if np.count_nonzero(wide.chances) > covered]
        if (mixture := min([best, *wider], key=lambda fit: fit.length)) is best:
            return best
        best = mixture


def _mixed(narrow: ErrorFit, wide: ErrorFit) -> ErrorFit:
    """Most rows were rounded in one way and some more coarsely, so that only the wide bound holds for all."""
    share = min(2 * np.mean((narrow.chances == 0) & (wide.chances > 0)), 1)
    chances = (1 - share) * narrow.chances + share * wide.chances
    return replace(wide, chances=chances, price=narrow.price + wide.price + 1)


def _roundings(residuals: Residuals) -> Iterator[tuple[ErrorModel, np.ndarray, float]]:
    """The ways in which the cells may have been rounded, each with a bound for every cell, and a price."""
    X, precision, width = residuals.X, residuals.precision, residuals.X.shape[1]
    if width > 1:
        precision = precision.rounded(~are_grids(X))
    # Whole numbers may be counts, but multiples of ten are decimals in a smaller unit.
    decimal, naming = precision.steps != 1, math.log(width)
    models = [(ErrorModel.exact(width), 0.0), (residuals.arithmetic, 1.0)]
    models += [(precision.rounded(column), 1 + naming) for column in np.eye(width, dtype=bool)]
    models += [(precision.rounded(decimal), 2 + naming), (precision, 2 + naming)] * (width > 1)
    # Digits may have been cut off. That leaves tenths or hundredths, and never halves or quarters.
    usual = 2 * np.sort(half_steps(X, precision.steps, precision.digits), axis=0)[len(X) // 2]
    is_cut = (usual > 0) & (usual != 1) & np.isclose(np.log10(usual + TINY), np.rint(np.log10(usual + TINY)))
    models.append((replace(precision, steps=2 * usual * is_cut), 4 + naming))
    yield from ((model, model.rounding(X), price) for model, price in models)
    # Some rows may have been written with fewer decimals. Far more cells then end in zeros than by chance.
    steps, bounds = precision.steps.copy(), precision.rounded(decimal).rounding(X)
    for factor in (10, 100):
        coarse = np.where(precision.steps > 0, factor * precision.steps, np.inf)
        is_short = (np.abs((X / coarse + 0.5) % 1 - 0.5) < 1e-4) & (X != 0)
        is_short &= decimal & (coarse < np.inf) & (is_short.mean(axis=0) > 1.5 / factor + 0.02)
        if is_short.any():
            steps, bounds = (
                np.where(is_short.any(axis=0), coarse, steps),
                np.where(is_short, coarse / 2, bounds),
            )
            yield replace(precision.rounded(decimal), steps=steps * decimal), bounds, 4 + naming


class _Shape(NamedTuple):
    """Noise in each column beside its rounding. Its variance is in proportion to a level."""

    rounding: ErrorModel
    sizes: np.ndarray  # (3, columns): its additive, relative and counting deviations at a level of 1
    level: float
    price: float

    def model(self, level: float, tail: float = np.inf) -> ErrorModel:
        additive, relative, counting = np.sqrt(level) * self.sizes
        return replace(
            self.rounding, additive=additive, relative=relative, counting=counting, degrees_of_freedom=tail
        )

    def variances(self, residuals: Residuals) -> tuple[np.ndarray, np.ndarray]:
        """The (rows, 1) variances of the residuals for a level of 1, and those for a level of 0."""
        shapes = _shape_variances(residuals, self.sizes[None])
        return shapes, _floor(residuals, self.rounding)[:, None]


def _best_shape(residuals: Residuals, proportions: np.ndarray | None, steps: int) -> _Shape:
    sizes, prices = _shapes(residuals, proportions)
    # Each shape is tried beside the rounding of all the columns, and of none, since settings are exact.
    width, count = residuals.X.shape[1], len(prices)
    roundings = [residuals.precision, ErrorModel.exact(width)][:width]
    floors = np.column_stack([_floor(residuals, rounding) for rounding in roundings]).repeat(count, axis=1)
    shapes = np.tile(_shape_variances(residuals, sizes), len(roundings))
    starts = _median_levels(residuals, shapes, floors)
    levels, lengths = _fit_levels(residuals, shapes, floors, starts, TAILS[0], steps)
    if width > 1:
        # Deviations that are as large as the values would explain each residual by its own size.
        lengths[np.tile(sizes[:, 1].any(axis=1), len(roundings)) & (levels > MAX_RELATIVE**2)] = np.inf
    best = int(np.argmin(lengths + np.tile(prices, len(roundings))))
    place = best % count
    return _Shape(roundings[best // count], sizes[place], levels[best], prices[place])


def rough_noise(residuals: Residuals) -> ErrorModel:
    """The first step of `fit_noise` alone, which is enough to weight the rows while a fit converges."""
    shape = _best_shape(residuals.on_rows(slice(None, None, len(residuals) // _ROUGH_ROWS or 1)), None, 0)
    return shape.model(shape.level)


def fit_noise(residuals: Residuals, proportions: np.ndarray | None = None) -> ErrorFit:
    """The best model with noise: its growth with the value, the columns that have it, and its tails."""
    stride = -(-len(residuals) // _COMPARED_ROWS)
    some = residuals.on_rows(slice(None, None, stride)) if stride > 1 else residuals
    shape = _best_shape(some, proportions, 1)
    # The Gaussian also starts from the mean square, so that it disowns no row of a small table lightly.
    tails, (shapes, floors) = np.array([_GAUSSIAN, _GAUSSIAN, *TAILS]), shape.variances(some)
    starts = np.full(len(tails), shape.level)
    starts[0] = max(np.mean((some.values[:, None] ** 2 - floors) / shapes), shape.level)
    levels, lengths = _fit_levels(some, shapes, floors, starts, tails, 5)
    tail_prices = np.where(tails < _GAUSSIAN, math.log(len(residuals)) / 2, 0)
    best = int(np.argmin(lengths + tail_prices))
    level, tail = levels[[best]], tails[best]
    if stride > 1:
        shapes, floors = shape.variances(residuals)
        level = _fit_levels(residuals, shapes, floors, level, tail, 2)[0]

    price = shape.price + tail_prices[best] + 2 + math.log(len(residuals)) / 2
    model = shape.model(level[0], tail if tail < _GAUSSIAN else np.inf)
    fit = _noisy_fit(residuals, model, (floors + level * shapes)[:, 0], price)
    return fit if residuals.given is None else _with_given(fit, shape.rounding)


def _with_given(fit: ErrorFit, rounding: ErrorModel) -> ErrorFit:
    """Add the user's noise to the model. If that is all of it, it stands unless the rows exceed it."""
    residuals, given = fit.residuals, fit.residuals.given
    assert given is not None
    given, sizes = np.nan_to_num(given), np.abs(residuals.X)
    shares = given.sum(axis=0) / (sizes.sum(axis=0) + TINY)
    relative = shares * np.isclose(given, shares * sizes, atol=0).all(axis=0)
    additive, model = np.sqrt(np.mean(given**2, axis=0)) * (relative == 0), fit.model
    if not residuals.is_noise_given:
        additive, relative = np.hypot(model.additive, additive), np.hypot(model.relative, relative)
        return replace(fit, model=replace(model, additive=additive, relative=relative))
    model = replace(rounding, additive=additive, relative=relative)
    stated = _noisy_fit(residuals, model, _floor(residuals, rounding), 0.0)
    if stated.length <= fit.length:
        return stated
    excess = float(np.median(fit.deviations / stated.deviations))
    wider = replace(fit.model, additive=excess * additive, relative=excess * relative)
    return replace(fit, model=wider, excess=excess)


def _noisy_fit(residuals: Residuals, model: ErrorModel, variances: np.ndarray, price: float) -> ErrorFit:
    tail, half = min(model.degrees_of_freedom, _GAUSSIAN), residuals.resolution / 2
    chances = np.minimum(_density(residuals.values**2 / variances, variances, tail) * 2 * half, 1)
    # Where the noise is hardly wider than a step of the table, its density must be summed over that step.
    coarse = np.flatnonzero(half**2 > variances / 10)
    half, sizes = half[coarse], np.abs(residuals.values[coarse])
    beyond_step = np.sqrt(np.maximum(variances[coarse] - half**2 / 3, variances[coarse] / 100))
    low, high = (special.stdtr(tail, (edge - sizes) / beyond_step) for edge in (-half, half))
    chances[coarse] = high - low
    return ErrorFit(residuals, model, np.sqrt(variances), chances, price)


def _shapes(residuals: Residuals, proportions: np.ndarray | None) -> tuple[np.ndarray, ...]:
    """The (shapes, 3, columns) sizes of each shape of noise, as `_Shape` has them, and its price."""
    width, spreads, given = residuals.X.shape[1], residuals.spreads + TINY, residuals.given
    if given is not None and residuals.is_noise_given:
        return np.outer([1, 0, 0], np.sqrt(np.mean(given**2, axis=0)))[None], np.zeros(1)
    unknown = np.ones(width) if given is None else np.isnan(given).any(axis=0) * 1.0
    unknown, none = unknown if unknown.any() else np.ones(width), np.zeros(width)
    if (measured := unknown * ~residuals.are_set).any():
        unknown = measured
    shapes = [((spreads * unknown, none, none), 0.0), ((none, unknown, none), 1.0)]
    if unknown.sum() > 1:
        shapes.append(((spreads.min() * unknown, none, none), 1.0))  # the columns share their unit
        for column in np.eye(width)[unknown > 0]:
            alone = (spreads * column, none, none), (none, column, none)
            shapes += [(each, 2 + math.log(width)) for each in alone]
    else:
        # Noise of both kinds is additive below some size of the value, and relative above it.
        sizes, price = np.sort(np.abs(residuals.X @ unknown)), 2 + math.log(len(residuals)) / 2
        knees = sizes[(np.array([0.03, 0.2, 0.5, 0.8, 0.97]) * len(sizes)).astype(int)]
        shapes += [((knee * unknown, unknown, none), price) for knee in knees]
        if (residuals.X @ unknown).min() >= 0:
            is_whole = residuals.precision.steps @ unknown >= 1  # as counts are, unless they were scaled
            shapes.append(((none, none, np.sqrt(spreads) * unknown), 1.0 if is_whole else price))
    if proportions is not None:
        shapes.append(((proportions * unknown, none, none), (width - 1) * math.log(len(residuals)) / 2))
    return tuple(map(np.array, zip(*shapes, strict=True)))


def _shape_variances(residuals: Residuals, sizes: np.ndarray) -> np.ndarray:
    """The (rows, shapes) variance that each shape gives the residuals."""
    if residuals.is_noise_given:
        return _given_variances(residuals)[:, None] + TINY**2
    X, gradients, (additive, relative, counting) = residuals.X, residuals.gradients, sizes.swapaxes(0, 1)
    # Relative noise in one column is in proportion to the value that the other columns give it, or else a
    # column of mostly zeros would explain each residual by that residual itself.
    is_alone = np.count_nonzero(relative, axis=1) == 1
    implied = gradients * X - residuals.values[:, None]
    shares = np.where(is_alone, (implied**2 * (X != 0)) @ relative.T, (gradients * X) ** 2 @ relative.T)
    return gradients**2 @ additive.T**2 + shares + np.abs(gradients * implied) @ counting.T**2 + TINY**2


def _given_variances(residuals: Residuals) -> np.ndarray:
    given = 0.0 if residuals.given is None else np.nan_to_num(residuals.given)
    return np.sum((residuals.gradients * given) ** 2, axis=1)


def _floor(residuals: Residuals, rounding: ErrorModel) -> np.ndarray:
    """The variance of each residual that is known beforehand. A stated error includes the rounding."""
    known = np.maximum(residuals.deviations(rounding), residuals.least_deviations) ** 2
    return known if residuals.given is None else np.maximum(known, _given_variances(residuals))


def _median_levels(residuals: Residuals, shapes: np.ndarray, floors: np.ndarray) -> np.ndarray:
    """For each shape, the level at which `floor + level * shape` fits the median of the rows that hold."""
    squares, count = residuals.values[:, None] ** 2, len(residuals)
    # A fit may pass through as many rows as it has constants, and rows of zeros fit any law.
    idle = min(
        residuals.constants + int(np.sum(~np.any(residuals.gradients * residuals.X, axis=1))), count - 1
    )
    with np.errstate(over="ignore"):
        needed = np.sort((squares / MEDIAN_SIZE**2 - floors) / shapes, axis=0)[idle:]
        holding, each = np.full(shapes.shape[1], len(needed)), np.arange(shapes.shape[1])
        for _ in range(3):
            levels = np.clip(needed[holding // 2, each], 0, 1e100)
            holding = np.sum(squares <= 16 * (floors + levels * shapes), axis=0) - idle
            holding = np.maximum(holding, int(MIN_SHARE * len(needed)))
        return np.maximum(levels, np.median(floors / shapes, axis=0).clip(max=1e100) / 10)


def _fit_levels(
    residuals: Residuals,
    shapes: np.ndarray,
    floors: np.ndarray,
    levels: np.ndarray,
    tails: np.ndarray | float,
    steps: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Improve each level by steps of expectation and maximization. Returns the levels and their lengths."""
    squares, resolution = residuals.values[:, None] ** 2, residuals.resolution[:, None]
    spare = max(len(residuals) - residuals.constants, 1) / len(residuals)
    with np.errstate(over="ignore", under="ignore"):
        for step in range(steps + 1):
            variances = floors + levels * shapes
            ratios = np.minimum(squares / variances, 1e100)
            chances = np.minimum(_density(ratios, variances, tails) * resolution, 1)
            trust, lengths = _with_strays(chances, _stray_chances(residuals, np.sqrt(variances)))
            if step < steps:
                # Fisher's scoring step: each row counts by the share of its variance that the level sets.
                shares = 1 - floors / variances
                seen = ratios * (tails + 1) / (tails + ratios) / spare
                change = np.sum(trust * shares * (seen - 1), axis=0) / (
                    np.sum(trust * shares**2, axis=0) + TINY
                )
                levels = levels * np.clip(1 + change, 0.1, 10)
    return levels, lengths


def _density(ratios: np.ndarray, variances: np.ndarray, tails: np.ndarray | float) -> np.ndarray:
    """Of Student's t, at residuals whose squares are these ratios of the variances."""
    peak = special.poch(tails / 2, 0.5) / np.sqrt(tails * np.pi)
    with np.errstate(under="ignore"):
        return peak * np.exp(-(tails + 1) / 2 * np.log1p(ratios / tails)) / np.sqrt(variances)


def _stray_chances(residuals: Residuals, deviations: np.ndarray) -> np.ndarray:
    """The chance of each residual if its row is wrong altogether, so that any order of size is as likely.

    Sizes run from the (rows, models) `deviations` to a hundred times what the columns' spreads could cause.
    Beside a shape they are about its own size.
    """
    resolution = residuals.resolution[:, None]
    if residuals.is_shape:
        slopes = np.linalg.norm(residuals.gradients * residuals.spreads, axis=1, keepdims=True)
        width = slopes / 2 + resolution
        return resolution / np.pi / (width + residuals.values[:, None] ** 2 / width) + 1e-300
    reach = 100 * (np.abs(residuals.gradients) @ residuals.spreads[:, None] + resolution)
    sizes = np.abs(residuals.values)[:, None] + resolution + deviations
    return resolution / (2 * np.log(reach / resolution)) / sizes + 1e-300


def _with_strays(chances: np.ndarray, strays: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column of `chances`: how likely each row is to be no stray, and the length of them all.

    The share of stray rows is a fitted number, and there are none unless they pay for it.
    """
    count, doubted = len(chances), chances < strays
    pure = -np.log(chances + 1e-300).sum(axis=0)
    if not doubted.any():
        return np.ones(chances.shape), pure
    for _ in range(2):
        share = (doubted.sum(axis=0) / count).clip(0.5 / count, 1 - MIN_SHARE)
        mixed = (1 - share) * chances + (stray := share * strays)
        doubted = stray / mixed
    mixture = math.log(count) / 2 + 2 - np.log(mixed).sum(axis=0)
    mixture[np.count_nonzero(doubted > 0.5, axis=0) > (1 - MIN_SHARE) * count] = np.inf
    return 1 - doubted * (mixture < pure), np.minimum(mixture, pure)
