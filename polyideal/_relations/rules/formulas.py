"""Where a few columns determine another and no short law fits, let the search for formulas propose one."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

import numpy as np

from polyideal._algebra.expressions import (
    COMPARISONS,
    Sum,
    all_powers,
    constants,
    evaluate,
    renumbered,
    with_constants,
)
from polyideal._evidence.conventions import DOUBLE_DIGITS_KEPT, EXACT_STRAYS, SLIP_SHARE
from polyideal._evidence.flexibility import is_flexible
from polyideal._evidence.precision import half_steps, precision_of
from polyideal._evidence.prior import Prior
from polyideal._formulas.find import find_formula
from polyideal._relations.rules.sample import RuleSample
from polyideal._relations.rules.screens import Candidate, agree
from polyideal._relations.rules.trends import Trend
from polyideal._relations.short.limits import PRODUCT_GAIN
from polyideal._search.stepwise import SCREEN_ROWS
from polyideal._terms.computed import Computed

_MOST_SEARCHES = 2  # in one table, as each takes up to a few seconds
_STEPS = 600  # of one search
_COARSEST = 0.03  # the share of its spread that the last digit of a target may be
_DEGREE = 4  # of the polynomial that shows whether the columns determine the target
_DETERMINED = 0.005  # the share of the target's spread that this polynomial may leave


def formulas(sample: RuleSample, targets: Iterable[int]) -> Iterator[Candidate]:
    for target, columns in islice(_determined(sample, targets), _MOST_SEARCHES):
        cells = sample.X[sample.screened][:, [target, *columns]]
        cells = cells[~np.isnan(cells).any(axis=1)][:SCREEN_ROWS]
        found = find_formula(cells[:, 1:], cells[:, 0], max_steps=_STEPS, progress=False)
        trees = [found.rationalize()._tree, found._tree] if _may_be_rule(found._tree) else []
        if expression := _with_fewest_digits(trees, cells):
            price = Prior(len(cells), len(sample.positions)).of(found._tree)
            yield Candidate(target, [{Computed("formula", (renumbered(expression, columns),)): 1}], price)


def _may_be_rule(tree: Sum) -> bool:
    """Polynomials are left to the search for short laws, and pieces to that for cases, which knows slips."""
    functions = {getattr(base, "function", "") for base, _ in all_powers(tree)} - {""}
    is_polynomial = not functions and all(
        isinstance(power, int) and (power > 0 or isinstance(base, int)) for base, power in all_powers(tree)
    )
    return functions.isdisjoint(COMPARISONS) and not is_flexible(tree) and not is_polynomial


def _determined(sample: RuleSample, targets: Iterable[int]) -> Iterator[tuple[int, list[int]]]:
    # The residuals of a law without doubt are noise, which no formula in the same columns would remove.
    known = [each.support.columns for each in sample.laws if not each.support.doubtful]
    for target in targets:
        new = (
            each
            for each in sample.trends(target)
            if not any(target in law and law <= {target, *each.columns} for law in known)
            and not sample.are_tied([target, *each.columns])
        )
        if trend := next((each for each in new if _is_smooth(each, sample.step(target))), None):
            yield target, trend.columns


def _is_smooth(trend: Trend, step: float) -> bool:
    """Whether what it leaves falls with the degree, or is only rounding. Noise would stay."""
    if step * trend.unit > _COARSEST:
        return False  # many formulas would be right to so coarse a digit
    fine = min(trend.leaves(_DEGREE), rough := trend.leaves(2))
    return fine < _DETERMINED and (PRODUCT_GAIN * fine < rough or 2 * fine < step * trend.unit)


def _with_fewest_digits(expressions: list[Sum], cells: np.ndarray) -> Sum | None:
    """Round the constants as far as the first column stays the formula's value, to its last digit."""
    step, digits = precision_of(cells[:, 0])
    tolerances = half_steps(cells[:, :1], np.array([step]), np.array([digits]))[:, 0]
    best, needed = None, 1 - SLIP_SHARE
    for count, expression in product(range(1, DOUBLE_DIGITS_KEPT + 1), expressions):
        rounded = with_constants(expression, [float(f"{each:.{count}g}") for each in constants(expression)])
        if (share := float(agree(cells[:, 0], evaluate(rounded, cells[:, 1:]), tolerances))) > needed:
            best, needed = rounded, share + EXACT_STRAYS / 2
    return best
