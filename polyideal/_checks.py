"""Checks of plain arguments, each failing with one sentence that names the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real


class ConvergenceWarning(UserWarning):
    """A solver stopped before it had decided its problem."""


class TooManyTerms(ValueError):
    """A search would pass its limit on terms."""


def check_number(name: str, value: object, *, positive: bool = False) -> float:
    """Return `value` as a finite float that is at least 0, or above 0 if `positive`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not math.isfinite(number) or number < 0 or (positive and number == 0):
        raise ValueError(
            f"{name} must be finite and {'above' if positive else 'at least'} 0, not {number:g}."
        )
    return number


def check_integer(name: str, value: object, *, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not isinstance(value, str | bool | None) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
