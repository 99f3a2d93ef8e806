"""The arguments that speak of parameters by name: `start`, `bounds` and `shared`."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np


def read_start(start: Any, names: Sequence[str], bounds: np.ndarray) -> np.ndarray:
    """One value per parameter, which is NaN where none was given."""
    values = np.full(len(names), np.nan)
    for place, value in _entries("start", start, names, "numbers"):
        name, (lower, upper) = names[place], bounds[:, place]
        if not (hasattr(value, "__float__") and np.isfinite(float(value))):
            raise ValueError(f"The start of {name!r} must be a finite number, not {value!r}.")
        if not lower <= float(value) <= upper:
            raise ValueError(
                f"The start of {name!r} is {float(value):g}, outside its bounds {lower:g} and {upper:g}; "
                "move the start, or leave it out."
            )
        values[place] = float(value)
    return values


def read_bounds(bounds: Any, names: Sequence[str], signs: Sequence[int]) -> np.ndarray:
    """The lower bounds, and then the upper ones. A sign of 1 or -1 keeps a parameter on that side of 0."""
    limits = np.array([[0 if sign > 0 else -np.inf, 0 if sign < 0 else np.inf] for sign in signs])
    for place, pair in _entries("bounds", bounds, names, "pairs (lower, upper)"):
        try:
            lower, upper = (
                float(own if given is None else given) for given, own in zip(pair, limits[place], strict=True)
            )
        except (TypeError, ValueError):
            raise TypeError(
                f"The bounds of {names[place]!r} must be two numbers or None, not {pair!r}."
            ) from None
        limits[place] = np.maximum(lower, limits[place, 0]), np.minimum(upper, limits[place, 1])
        if not limits[place, 0] < limits[place, 1]:
            raise ValueError(
                f"The bounds {pair!r} of {names[place]!r} leave it no room"
                + " with the sign that its symbol was declared with" * (lower < upper)
                + "; the lower must be below the upper. To fix a parameter, put its value into the equation."
            )
    return limits.T


def read_shared(shared: Any, names: Sequence[str], has_groups: bool) -> np.ndarray:
    """A mask of the parameters that have one value in all groups. Without groups, that is all of them."""
    listed = list(shared) if isinstance(shared, Iterable) and not isinstance(shared, str) else [shared]
    if listed and not has_groups:
        raise ValueError("shared names the parameters that groups have in common, so it needs by=.")
    return np.isin(range(len(names)), [_place("shared", key, names) for key in listed]) | (not has_groups)


def _entries(argument: str, mapping: Any, names: Sequence[str], kind: str) -> list[tuple[int, Any]]:
    if not (mapping is None or hasattr(mapping, "items")):
        raise TypeError(f"{argument} must be a dict from parameters to {kind}, not {mapping!r}.")
    return (
        [] if mapping is None else [(_place(argument, key, names), value) for key, value in mapping.items()]
    )


def _place(argument: str, key: Any, names: Sequence[str]) -> int:
    if str(key) not in names:
        raise ValueError(f"{argument} names {str(key)!r}, but the parameters are {', '.join(names)}.")
    return names.index(str(key))
