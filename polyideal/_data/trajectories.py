"""Arguments that hold one trajectory, or a list of them."""

from collections.abc import Sized
from typing import Any

import numpy as np


def is_several(X: Any, t: Any) -> bool:
    """A list of rows is one trajectory. A list of tables, or of long one-dimensional arrays, is several."""
    if not isinstance(X, list | tuple) or not X:
        return getattr(X, "ndim", 0) == 3
    if hasattr(X[0], "columns"):
        return True
    if is_single(X[0]):
        return False
    if any(np.ndim(row) for row in list(X[0])[:1]):
        return True
    if isinstance(t, list | tuple) and t and np.ndim(t[0]):
        return True
    if np.ndim(t) == 1:
        return len(t) == len(X[0]) != len(X)
    return t is not None and len(X[0]) > len(X)


def by_trajectory(X: Any, t: Any, several: bool, **others: Any) -> list[tuple[Any, ...]]:
    """For each trajectory: its states, its times, which all may share, and its part of the `others`."""
    tables = list(X) if several else [X]
    shared = not several or is_single(t) or all(map(is_single, t))
    times = [t] * len(tables) if shared else _per_run("t", t, len(tables), several)
    parts = (_per_run(name, value, len(tables), several) for name, value in others.items())
    return list(zip(tables, times, *parts, strict=True))


def is_single(value: Any) -> bool:
    return isinstance(value, str) or not isinstance(value, Sized)


def _per_run(name: str, value: Any, count: int, several: bool) -> list[Any]:
    if value is None or not several:
        return [value] * count
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != count:
        raise ValueError(f"X holds {count} trajectories, so {name} must be a list with one entry for each.")
    for number in [k for k, entry in enumerate(value) if entry is None][:1]:
        raise ValueError(f"Trajectory {number} (counted from 0) has no {name}; give them for all or none.")
    return list(value)
