"""Which account of one column is stated: a polynomial law, a rule with computed columns, or several cases.

Each law has passed the judge on its own rows. Here all are set against the whole column, described alone.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from polyideal._evidence import conventions as limits
from polyideal._evidence.baseline import cell_chances
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.residuals import Residuals
from polyideal._evidence.series import series_degree, series_fits


@dataclass(frozen=True, eq=False)
class Support:
    """How the rows of a table fare under a law that gives its `target`. Arrays have an entry for each row."""

    target: int | None  # None if the law gives no column
    columns: frozenset[int]  # the numeric ones that it needs
    cells: np.ndarray  # of the target
    inputs: Mapping[int, np.ndarray]  # the cells of the other columns of its equation
    misses: np.ndarray  # by how much the law misses the target
    deviations: np.ndarray  # of those misses, under its errors
    holds: np.ndarray
    broken: np.ndarray  # a row that lacks a cell, or is outside the law's condition, is in neither mask
    errors: ErrorModel
    price: float
    doubtful: bool
    fitted: int  # how many of its numbers were left as fitted, such as 4.25817
    chosen: int  # how many are not plain like 3 or 1/2: the fitted ones, and round ones such as 4.26
    is_curved: bool
    is_smooth: bool  # whether all its computed columns are smooth functions
    bends: np.ndarray | None  # if it uses the previous row: the second differences of the target
    is_conditional: bool = False

    def on(self, rows: np.ndarray) -> Self:
        """Under a condition that is true on the rows of this mask. It costs the choice of one cut."""
        holds, broken, price = self.holds & rows, self.broken & rows, self.price + np.log(len(rows))
        return replace(self, holds=holds, broken=broken, price=price, is_conditional=True)

    @property
    def share(self) -> float:
        return self.holds.sum() / max(self.holds.sum() + self.broken.sum(), 1)

    @property
    def is_sound(self) -> bool:
        """Whether it holds to the last digit on nearly all rows, so that nothing better need be sought."""
        return self.is_whole and not self.errors.is_noisy

    @property
    def is_whole(self) -> bool:
        """Whether nearly all rows obey it, with errors that show nothing. Then it has no cases."""
        return not self.doubtful and self.share > 1 - limits.EXACT_STRAYS

    @property
    def is_rule(self) -> bool:
        """Whether a law with computed columns is worth stating.

        Among so many such columns, some law fits a mere majority or approximates a trend. So a rule may fail
        on no more rows than slips do, and has no doubt. Its only noise is what a smooth function makes of the
        rounding of its argument, which a target of whole numbers would hide. With over two chosen numbers,
        that noise could hide the difference from another function.
        """
        is_rigid = not self.fitted and self.chosen <= 2
        inherits_noise = self.is_smooth and is_rigid and np.nanmax(self.cells % 1) > 0
        return (
            self.share >= 1 - limits.SLIP_SHARE
            and not self.doubtful
            and not (self.is_smooth and self._may_approximate)
            and not self._may_be_curve
            and (inherits_noise or not self.errors.is_noisy)
        )

    @property
    def _may_approximate(self) -> bool:
        """Whether its numbers may have bent it to some other curve."""
        return self.chosen > 1 and self.errors.kind != "exact" and _has_series_rival([self], self.chosen)

    @property
    def _may_be_curve(self) -> bool:
        """Whether it may only say that a smooth curve was sampled evenly, as any such obeys some recurrence.

        So a recurrence has round numbers, and is exact, or thin beside a line through the two previous rows.
        """
        if self.bends is None:
            return False
        is_thin = np.nanmean(np.abs(self.bends / self.deviations)[self.holds]) > np.exp(limits.THIN_SAVING)
        return self.fitted > 0 or not (self.errors.kind == "exact" or is_thin)

    def suits(self, rows: np.ndarray) -> bool:
        """Whether nearly all of these rows obey it."""
        return bool(np.sum(self.broken & rows) < limits.SLIP_SHARE / 2 * np.sum(self.holds & rows))

    def extends_to(self, rows: np.ndarray) -> bool:
        """Whether these rows alone would show it, so that it is not carried by the others."""
        own = self.on(rows)
        return not self.errors.is_noisy and own.share > 1 - 2 * limits.EXACT_STRAYS and own.is_telling

    def is_case(self, rows: np.ndarray, siblings: Iterable["Support"]) -> bool:
        """Whether it is the law of these rows, beside the cases that are known.

        Beside an exact case, a law that misses by more than a last digit either way is only an approximation.
        """
        is_exact = not self.errors.is_noisy or np.median(self._widths[self.holds & rows]) <= 2
        return (
            not self.doubtful
            and not (self.is_curved and self.fitted >= len(self.columns))
            and self.suits(rows)
            and (is_exact or all(each.errors.is_noisy for each in siblings))
        )

    @property
    def is_telling(self) -> bool:
        """Whether it beats the baseline of the whole column, as even a constant on a few rows must."""
        return bool(self.savings.sum() - self.price > limits.MIN_SAVING)

    @cached_property
    def savings(self) -> np.ndarray:
        """The nats that it saves on each row. A row that breaks it costs the price of naming a slip."""
        present, alone = ~np.isnan(self.cells), np.ones(len(self.cells))
        alone[present] = cell_chances(self.cells[present, None], self._steps[present, None])[:, 0]
        saved = -np.log(np.minimum(alone * self._widths, 1))
        return np.where(self.holds, saved, self.broken * np.log(limits.SLIP_SHARE))

    @cached_property
    def _steps(self) -> np.ndarray:
        cells = np.nan_to_num(self.cells, nan=np.nanmax(self.cells))
        return Residuals.of_target(cells, cells, 0).steps[:, 0]

    @cached_property
    def _widths(self) -> np.ndarray:
        """How many values of the target's last digit it leaves open, if its errors were even."""
        return np.nan_to_num(np.sqrt(12) * self.deviations / self._steps, nan=np.inf).clip(1, 1e100)


def outdoes(account: Sequence[Support], rival: Sequence[Support], *, by_exceptions: bool = False) -> bool:
    """Whether one law, or the cases of one column, describe it better than the rival does.

    The shorter description wins. A small difference on each row that both describe is no evidence, unless
    the account is to win `by_exceptions`: then each row counts that only one of them fits. Where the rows
    cannot tell, the one without doubts, fitted numbers or noise wins.
    """
    gains = sum(each.savings for each in account) - sum(each.savings for each in rival)
    own_rows, rival_rows = (
        np.any([each.holds if by_exceptions else each.holds | each.broken for each in laws], axis=0)
        for laws in (account, rival)
    )
    shared = own_rows & rival_rows
    slack = limits.ROUNDING_LOSS * shared.sum()
    gain = np.sum(gains) - np.clip(np.sum(gains * shared), -slack, slack)
    own, other = (
        max((each.doubtful, each.fitted > 0, each.errors.is_noisy) for each in laws)
        for laws in (account, rival)
    )
    cost = sum(each.price for each in account) - sum(each.price for each in rival)
    if own != other and abs(gain) < abs(cost) + limits.RIVAL_MARGIN:
        return own < other
    return bool(gain > cost)


def mends(account: Sequence[Support], law: Support) -> bool:
    """Whether it explains the rows that break a law. One that explains only a few mimics their true cause.

    Within noise, any curve is a few simple pieces, so noisy cases must also fit better than one series.
    """
    is_whole = sum(each.broken.sum() for each in account) < limits.UNMENDED_SHARE * law.broken.sum()
    is_noisy = any(each.errors.is_noisy for each in account)
    return (
        bool(is_whole)
        and not _is_lookup(account)
        and outdoes(account, [law], by_exceptions=True)
        and not (is_noisy and _has_series_rival(account, sum(len(each.columns) for each in account)))
    )


def _is_lookup(cases: Sequence[Support]) -> bool:
    """Whether the cases mostly list a value for each level, which is no law."""
    constants = sum(not each.inputs for each in cases)
    return constants == len(cases) or constants > limits.MAX_CONSTANT_CASES


def _has_series_rival(account: Sequence[Support], numbers: int) -> bool:
    """Whether one series in its columns, with two more numbers, fits the rows that obey it as well."""
    inputs = np.column_stack(list({k: x for each in account for k, x in each.inputs.items()}.values()))
    holds = [each.holds & (each.deviations > 0) for each in account]
    rows = np.any(holds, axis=0) & np.isfinite(inputs).all(axis=1)
    if not rows.any():
        return False
    weights = 1 / np.select(holds, [each.deviations for each in account])[rows]
    scores = np.select(holds, [each.misses for each in account])[rows] * weights
    degree = series_degree(inputs.shape[1], numbers + 2)
    return series_fits(inputs[rows], account[0].cells[rows], weights, scores, degree, limits.ROUNDING_LOSS)


def rules_out_cases(law: Support, case: Support) -> bool:
    """Whether a law in the columns of a case already describes all the rows."""
    return law.is_whole and case.target in law.columns and law.columns <= case.columns


def stands_in(rule: Support, law: Support) -> bool:
    """Whether a function with fitted numbers only imitates a polynomial law that is as short, and sure."""
    is_close = law.is_whole and law.columns <= rule.columns
    return rule.is_smooth and rule.fitted > 0 and is_close and law.price < rule.price + limits.RIVAL_MARGIN


def only_relates_inputs(columns: Iterable[object], errors: ErrorModel, of_rule: Iterable[object]) -> bool:
    """Among the columns of a rule, a noisy law says only how the rule's inputs go together."""
    return errors.is_noisy and set(columns) <= set(of_rule)


def gives_way(law: Support, account: Sequence[Support]) -> bool:
    """Whether a polynomial law only approximates a stated account, or states a part of it.

    A doubted law with all the columns of a smooth rule is that rule's series, mended by further columns.
    """
    first, columns = account[0], frozenset().union(*(each.columns for each in account))
    is_within = law.columns <= columns and first.target in law.columns
    is_within |= only_relates_inputs(law.columns, law.errors, columns)
    is_within |= law.doubtful and not first.is_conditional and first.is_smooth and columns <= law.columns
    if law.is_sound and not first.is_conditional:
        return is_within and (law.fitted > 0 or bool(np.any(first.holds & ~law.holds & ~law.broken)))
    return is_within or law.target == first.target
