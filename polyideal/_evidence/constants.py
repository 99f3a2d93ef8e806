"""The errors of a given form's fitted constants, and the reasons to doubt their values."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from polyideal._algebra.notation import TEXT
from polyideal._algebra.printing import count_of, format_number
from polyideal._evidence import conventions as limits
from polyideal._evidence.doubts import Doubt, doubt
from polyideal._evidence.judge import Judgement
from polyideal._evidence.likelihood import ErrorFit
from polyideal._evidence.patterns import among_groups, beside_constants, rank_correlation, strongest
from polyideal._evidence.residuals import TINY
from polyideal._fitting.constants import GroupConstants
from polyideal._fitting.nonlinear import Problem, Solution, descend
from polyideal._fitting.robust import near_rows

_PROFILED_ROWS = 20_000  # a group with more rows is taken at its standard errors, to save time
_RUN = 10  # rows of the table
_LISTED = 6  # constants in one sentence


def error_level(loss: float, freedom: int, is_given: bool) -> tuple[float, float]:
    """The deviation of a weighted residual, and its degrees of freedom, from the sum of their squares.

    Given errors stand unless chi-square refutes them.
    """
    if is_given and not (freedom and special.chdtrc(freedom, loss) < limits.LEVEL):
        return 1.0, np.inf
    return (float(np.sqrt(loss / freedom)), freedom) if freedom else (1.0, 1)


def doubts_of_constants(problem: Problem, constants: GroupConstants, level: float) -> Iterator[Doubt]:
    """Whether the rows determine the constants as their errors say. `level` is from `error_level`."""
    if constants.undetermined.any():
        yield doubt("undetermined", names=_named(constants, constants.undetermined))
    at_bound = np.minimum(constants.values - problem.lower, problem.upper - constants.values)
    at_bound = ~constants.undetermined & (at_bound <= 1e-3 * constants.standard_errors)
    if at_bound.any() and level > problem.rounding:
        yield doubt("bound", names=_named(constants, at_bound))
    if level > problem.rounding and (loose := _are_loose(problem, constants, level) & ~at_bound).any():
        yield doubt("loose", names=_named(constants, loose))


def doubts_of_optimum(
    constants: GroupConstants, loss: float, level: float, others: Sequence[Solution]
) -> Iterator[Doubt]:
    """Whether another local optimum, well outside the errors of the constants, is about as good or better."""
    for other in others:
        differs = np.abs(other.values - constants.values) > limits.DISTINCT_ERRORS * constants.standard_errors
        lead = (other.loss - loss) / (2 * level**2 + 1e-300)
        if differs.any() and lead < limits.RIVAL_MARGIN:
            group = int(differs.any(axis=1).argmax())
            where = (
                f" in group {constants.labels[group]}" if not differs[group, constants.shared].any() else ""
            )
            first, second = (
                ", ".join(
                    f"{TEXT.name(name)} = {format_number(value)}"
                    for name, value in zip(constants.names, values[group].tolist(), strict=True)
                )
                for values in (constants.values, other.values)
            )
            yield doubt(
                "mirror" if lead > -limits.RIVAL_MARGIN else "better", first=first, second=second, where=where
            )
            return


def doubts_of_weights(
    errors: ErrorFit, constants: GroupConstants, shifted: Sequence[np.ndarray]
) -> Iterator[Doubt]:
    """Whether least squares weighed the rows and columns rightly.

    `shifted` holds the values that the constants take under other assumptions on the columns' errors.
    """
    far, scores = ~errors.holds, errors.scores
    if errors.model.degrees_of_freedom <= min(limits.TAILS):
        # Such tails take in even wild rows, which matter if they pull to one side.
        tails = ~near_rows(np.abs(scores), errors.residuals.constants, 0)
        far = tails if abs(scores[tails].sum()) > limits.DISTINCT_ERRORS * np.linalg.norm(scores) else far
    if far.any() and special.pdtrc(far.sum() - 1, limits.HOLDING_LEVEL * len(far)) < 10 * limits.LEVEL:
        yield doubt("outliers", rows=count_of(int(far.sum()), "row"))
    moved = sum(
        np.abs(values - constants.values) > 1.5 * limits.DISTINCT_ERRORS * constants.standard_errors
        for values in shifted
    )
    if np.any(moved) and errors.model.is_noisy:
        yield doubt("assumed", names=_named(constants, np.asarray(moved) > 0))


def unless_even(errors: ErrorFit, influences: np.ndarray, weights: np.ndarray) -> list[Doubt]:
    """Whether noise that grows with the value makes the standard errors too small, by White's sandwich.

    `influences` holds the change in each constant for a unit of each row's weighted residual.
    """
    if errors.model.kind != "relative":
        return []
    variances, sizes = (errors.deviations * weights) ** 2, np.abs(errors.residuals.X[:, 0]) + TINY
    ratios = variances @ influences**2 / (variances.mean() * np.sum(influences**2, axis=0) + 1e-300)
    factor = float(np.sqrt(ratios.max(initial=0)))
    return [doubt("uneven", factor=factor, share=np.median(errors.deviations / sizes))] * (
        factor > limits.NOISE_EXCESS
    )


def unless_balanced(misses: np.ndarray, leverages: np.ndarray, freedom: int) -> list[Doubt]:
    """Whether one far row has drawn the fit to itself, and so hides its own miss.

    That is so if a fit to the other rows would miss it beyond chance (its externally studentized residual),
    and its leverage is over a half, so that it counts for more in its own fitted value than all the others.
    """
    gains = misses**2 / np.maximum(1 - leverages, limits.FIT_ERROR)
    squares = gains * (freedom - 1) / np.maximum(misses @ misses - gains, TINY)
    is_far = squares > special.stdtrit(max(freedom - 1, 1), limits.LEVEL / len(misses)) ** 2
    return [doubt("leverage")] * bool(np.any(is_far & (leverages > 0.5)))


def doubts_of_distances(judgement: Judgement, pulls: np.ndarray) -> list[Doubt]:
    """Its doubts of fit, or else whether the (rows, constants) pulls are alike within groups or runs of rows.

    A closed shape needs this. If a group of rows is moved, its distances still cancel, but its pulls do not.
    """
    if found := list(judgement.doubts_of_fit()):
        return found
    context = judgement.context
    order = np.arange(len(pulls)) if context.positions is None else context.positions.argsort().argsort()
    pulls = pulls / (pulls.std(axis=0) + 1e-300)
    for name, codes in [*context.labels.items(), (None, order // _RUN)]:
        if strongest(among_groups(codes, each) for each in pulls.T).shows(limits.MIN_INFLUENCE):
            return [doubt("drift") if name is None else doubt("groups", name=name)]
    return []


def doubts_of_curve(judgement: Judgement, slopes: np.ndarray, groups: np.ndarray) -> list[Doubt]:
    """Its doubts of fit, or else a hint of groups, drift or a base line, which its constants partly absorb.

    `slopes` holds the (rows, constants) derivatives of the curve, in rows that are sorted by their `groups`.
    """
    context, errors, scores = judgement.context, judgement.errors, judgement.errors.scores
    if found := list(judgement.doubts_of_fit()):
        return found
    for name, codes in context.labels.items():
        chance, share = among_groups(codes, scores)
        if np.exp(chance) * len(context.labels) < limits.DEPENDENCE_LEVEL and share > limits.MIN_INFLUENCE:
            return [doubt("groups", name=name)]
    ordered = scores if context.positions is None else scores[context.positions.argsort()]
    # Each constant lowers the correlation of independent errors by about one part in the rows.
    correlation = rank_correlation(ordered) + errors.residuals.constants / len(scores)
    shows = special.ndtr(-correlation * np.sqrt(len(scores))) < limits.DEPENDENCE_LEVEL
    matters = 1 + correlation > limits.NOISE_EXCESS**2 * (1 - correlation)  # for the standard errors
    if shows and matters and errors.model.is_noisy:
        return [doubt("drift")]
    if not (context.predictors and errors.model.is_noisy):
        return []
    weights, base_line = errors.holds / errors.deviations, np.c_[np.ones(len(scores)), context.predictors.X]
    missing = beside_constants(base_line, slopes, groups, errors.residuals.values, weights)
    return [doubt("pattern")] if strongest([judgement.pattern, missing]).shows() else []


def unless_explained(target: np.ndarray, weights: np.ndarray, loss: float, freedom: int) -> list[Doubt]:
    """Fisher's test of a curve against the weighted mean of its target."""
    total = np.sum(((target - np.average(target, weights=weights**2)) * weights) ** 2)
    chance = special.betainc(
        freedom / 2, max(len(target) - freedom - 1, 1) / 2, loss / total if loss < total else 1
    )
    return [doubt("flat")] if chance > limits.LEVEL and loss > limits.MAX_UNEXPLAINED**2 * total else []


def unless_rows_remain(freedom: int, is_given: bool) -> list[Doubt]:
    return [] if freedom or is_given else [doubt("no freedom")]


def unless_narrow(moves: np.ndarray) -> list[Doubt]:
    """`moves` takes each row to an implicit equation, in units of the columns' spreads."""
    return [doubt("wide")] if np.sqrt(np.mean(np.sum(moves**2, axis=1))) > limits.MAX_SCATTER else []


def _are_loose(problem: Problem, constants: GroupConstants, level: float) -> np.ndarray:
    """Which constants can move by two standard errors at a quarter of the loss that this should cost.

    That is the profile likelihood, taken for those whose error is large beside their value.
    """
    errors, loose = constants.standard_errors, np.zeros(constants.values.shape, dtype=bool)
    own = ~constants.shared | (len(errors) == 1)
    large = own & np.isfinite(errors) & (errors > limits.MAX_CONSTANT_ERROR * np.abs(constants.values))
    groups, places = np.nonzero(large & (problem.sizes <= _PROFILED_ROWS)[:, None])
    least = descend(problem, constants.values[groups], groups, 0, False).losses
    direction = constants.factors[groups, places] * own / errors[groups, places, None]
    held = np.arange(len(own)) == places[:, None]
    for sign in (2, -2):
        moved = constants.values[groups] + sign * (constants.factors[groups] @ direction[..., None])[..., 0]
        inside = ~(held & ((moved < problem.lower) | (moved > problem.upper))).any(axis=1)
        rise = (descend(problem, moved, groups, 15, own & ~held).losses - least) / level**2
        loose[groups, places] |= inside & (rise < np.sum(direction**2, axis=1))
    return loose


def _named(constants: GroupConstants, mask: np.ndarray) -> str:
    places, groups = constants.listed
    names = [
        TEXT.name(constants.names[place])
        + ("" if constants.shared[place] else f" of {constants.labels[group]}")
        for place, group in zip(places, groups, strict=True)
        if mask[group, place]
    ]
    return ", ".join(names[:_LISTED]) + (
        f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    )
