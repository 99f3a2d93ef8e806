"""To which digit a column was rounded, judged from its values."""

from typing import NamedTuple

import numpy as np

FLOAT_DIGITS = 15  # the significant digits that survive a round trip through text
SINGLE_DIGITS = 7  # the same for single precision
_LONGER_SHARE = 0.03  # so many values may have more digits than their column, as mistyped cells do
_STRAY_SHARE = 0.3  # so many may have one decimal more
_OFF_LEVEL = 0.2  # of a step, by which levels that were printed with few digits may be off their grid
_FEW_VALUES = 12  # fewer distinct values may all be multiples of 5 or 25 by design
_TEXT_ERROR = 1e-11  # relative; a reader of text may keep only 16 decimals, even of a small number
# For each number of digits, the relative error that arithmetic may have added to a rounded value. From 12
# digits on it must be less, or else full floats would pass for rounded ones by chance.
_FLOAT_TOLERANCES = np.where(np.arange(1, FLOAT_DIGITS + 1) < 12, 1e-14, 2e-15)


class Precision(NamedTuple):
    """Values were rounded to a multiple of `step` or to so many significant `digits`, the coarser one."""

    step: float  # 0 if the column has no fixed last digit
    digits: int


def precision_of(column: np.ndarray) -> Precision:
    """The coarsest rounding that leaves nearly all the values as they are. NaN is ignored.

    >>> precision_of(np.array([0.25, 1.5, 12.13, np.nan]))
    Precision(step=0.01, digits=15)
    >>> precision_of(np.array([0.00123, 0.0456, 7.89, 12.3, 456.0]))
    Precision(step=1e-05, digits=3)
    """
    values = np.unique(np.abs(column[np.isfinite(column) & (column != 0)]))
    values = values[(values > 1e-280) & (values < 1e280)]
    if not len(values):
        return Precision(1.0, FLOAT_DIGITS)
    values = values[:: -(-len(values) // 1000)]
    magnitudes = _magnitudes(values)
    lengths, most_digits = _lengths(values / 10.0**magnitudes, _FLOAT_TOLERANCES), FLOAT_DIGITS
    if _nearly_all(lengths) > SINGLE_DIGITS + 1 and _is_single_precision(values):
        most_digits = SINGLE_DIGITS
        lengths = np.minimum(_lengths(values / 10.0**magnitudes, 7e-8), SINGLE_DIGITS)

    digits, decimals = _nearly_all(lengths), _nearly_all(lengths - 1 - magnitudes)
    if digits >= most_digits and np.mean(lengths >= most_digits - 1) > 0.9:
        return Precision(0.0, most_digits)
    # Nine in ten values use their last decimal. If far fewer do, those were mistyped or came from elsewhere.
    has_room = digits - 1 - magnitudes >= decimals
    uses_last = (lengths - 1 - magnitudes)[has_room] >= decimals
    if decimals > 1 and len(uses_last) >= _FEW_VALUES and uses_last.mean() < _STRAY_SHARE:
        decimals -= 1
    # The digits limit the precision only if many values lack the last decimals, or all of some large ones.
    lacking = lengths[digits - 1 - magnitudes < decimals]
    is_limit = len(lacking) >= 0.15 * len(values) or (len(lacking) > 4 and lacking.max() == digits)
    if decimals <= 0 or not is_limit:
        digits = most_digits
    step = 10.0 ** -max(decimals, 0)
    if len(values) >= _FEW_VALUES and digits == most_digits:
        step *= _common_multiple(values / step)
    return Precision(float(f"{step:.3g}"), digits)


def level_step(column: np.ndarray) -> float:
    """The spacing of even levels that a column takes again and again, or 0. It need be no round number.

    >>> level_step(np.round(np.linspace(0, 5, 100) * 4) / 4), level_step(np.linspace(0, 5, 100))
    (0.25, 0.0)
    """
    levels, counts = np.unique(column, return_counts=True)
    gaps = np.diff(levels[counts > 1])  # a value that occurs once may be a stray
    if len(gaps) <= 2 or counts[counts > 1].sum() < len(column) / 2:
        return 0.0
    multiples = gaps / np.quantile(gaps, 0.25, method="lower")
    whole = np.maximum(np.rint(multiples), 1)
    even = np.abs(multiples - whole) <= _OFF_LEVEL
    return float(gaps[even].sum() / whole[even].sum()) if even.mean() >= 1 - _OFF_LEVEL / 2 else 0.0


def has_single_precision_tail(column: np.ndarray) -> bool:
    """Whether the values went through single precision, which makes 0.30000001192 of 0.3.

    >>> [has_single_precision_tail(np.array([0.3, 1.5], kind).astype(float)) for kind in ("f4", "f8")]
    [True, False]
    """
    values = np.abs(column[(np.abs(column) > 1e-30) & (np.abs(column) < 1e30)])
    if not len(values) or not _is_single_precision(values):
        return False
    return bool(_lengths(values / 10.0 ** _magnitudes(values), _FLOAT_TOLERANCES).max() > SINGLE_DIGITS + 1)


def half_steps(X: np.ndarray, steps: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """For each cell, the most by which rounding to its column's precision may have moved it."""
    widths, limited = np.zeros(X.shape) + steps / 2, digits < FLOAT_DIGITS
    if limited.any():
        with np.errstate(divide="ignore", under="ignore"):
            last = 10.0 ** (_magnitudes(np.abs(X[..., limited])) + 1 - digits[limited])
        widths[..., limited] = np.maximum(widths[..., limited], last / 2)
    return widths


def _magnitudes(values: np.ndarray) -> np.ndarray:
    """The power of ten of each value's first digit."""
    return np.floor(np.log10(values) + 1e-14)


def _lengths(mantissas: np.ndarray, tolerance: float | np.ndarray) -> np.ndarray:
    """How many significant digits each number in [1, 10) has, up to a relative tolerance."""
    shifted = mantissas[:, None] * 10.0 ** np.arange(FLOAT_DIGITS)
    whole = np.abs(shifted - np.rint(shifted)) <= tolerance * shifted
    whole[:, -2:] = False, True
    return whole.argmax(axis=1) + 1


def _nearly_all(counts: np.ndarray) -> int:
    """The least number that nearly all the counts do not exceed."""
    return int(np.sort(counts)[-1 - int(_LONGER_SHARE * len(counts))])


def _is_single_precision(values: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        same = np.abs(values.astype(np.float32) - values) <= _TEXT_ERROR * values
    return bool(same.mean() >= 1 - _LONGER_SHARE)


def _common_multiple(counts: np.ndarray) -> int:
    """The largest round number, such as 5, 25 or 1000, that divides nearly all the whole `counts`."""
    rounds = np.outer(10 ** np.arange(7), [1, 5, 25]).ravel()
    quotients = np.rint(counts)[:, None] / rounds
    divides = np.mean(quotients == np.rint(quotients), axis=0) >= 1 - _LONGER_SHARE
    return int(rounds[divides].max())
