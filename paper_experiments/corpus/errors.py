"""The kinds of error with which every call is crossed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from scipy.signal import lfilter

KINDS = ("exact", "rounding", "additive", "relative", "heavy-tails", "strays", "drift", "groups")
ROWS = (10, 30, 100, 300, 1000, 10_000)
_FREEDOM = 3  # of Student's t, for heavy tails
_STRAY_SHARE = 0.1
_MEMORY = 0.9  # the correlation of a drifting error with the one before it
_GROUPS = np.array(["north", "east", "south", "west"])
_GROUP_OFFSET = 2  # its deviation, in units of the noise within a group

Subject = TypeVar("Subject")


class Measured(NamedTuple):
    values: np.ndarray
    # Maps residuals to numbers whose sum of squares is -2 log-likelihood under the true errors.
    standardize: Callable[[np.ndarray], np.ndarray]
    labels: np.ndarray | None = None  # each row's group
    offsets: Sequence[np.ndarray] = ()  # each group's error


def measure(kind: str, clean: np.ndarray, level: float, rng: Generator) -> Measured:
    """Add errors to a column or a table. `level` is a share of each column's deviation, or of each value."""
    scale, noise, rows = level * clean.std(axis=0), rng.normal(size=clean.shape), len(clean)
    match kind:
        case "exact":
            return Measured(clean.copy(), lambda r: r / (1e-9 * clean.std(axis=0)))
        case "rounding":
            per_unit = 10.0 ** -np.round(np.log10(scale))
            return Measured(np.round(clean * per_unit) / per_unit, lambda r: r * per_unit * np.sqrt(12))
        case "additive":
            return Measured(clean + scale * noise, lambda r: r / scale)
        case "relative":
            return Measured(clean * (1 + level * noise), lambda r: r / (level * clean))
        case "heavy-tails":
            return Measured(
                clean + scale * rng.standard_t(_FREEDOM, clean.shape),
                lambda r: np.sign(r) * np.sqrt((_FREEDOM + 1) * np.log1p((r / scale) ** 2 / _FREEDOM)),
            )
        case "strays":
            values, stray = clean + scale * noise, rng.permutation(rows) < _STRAY_SHARE * rows
            values[stray] = rng.uniform(clean.min(axis=0), clean.max(axis=0), clean.shape)[stray]
            return Measured(values, lambda r: r[~stray] / scale)
        case "drift":
            step = np.sqrt(1 - _MEMORY**2)
            noise[1:] *= step
            drift = lfilter([1], [1, -_MEMORY], noise, axis=0)
            return Measured(clean + scale * drift, lambda r: (r[1:] - _MEMORY * r[:-1]) / (step * scale))
        case "groups":
            group = np.arange(rows) * len(_GROUPS) // rows
            offsets = _GROUP_OFFSET * rng.normal(size=(len(_GROUPS), *clean.shape[1:]))
            members = np.eye(len(_GROUPS))[group]
            shrink = (1 - (1 + _GROUP_OFFSET**2 * members.sum(axis=0)) ** -0.5) / members.sum(axis=0)
            return Measured(
                clean + scale * (noise + offsets[group]),
                lambda r: (r - (members * shrink) @ (members.T @ r)) / scale,
                _GROUPS[group],
                list(scale * offsets),
            )
    raise ValueError(f"unknown kind of error: {kind}")


def crossed(subjects: Iterable[Subject], sizes: Sequence[int] = ROWS) -> Iterator[tuple[Subject, str, int]]:
    """Each subject with each kind of error. The numbers of rows take turns, so each meets every kind."""
    for first, subject in enumerate(subjects):
        for second, kind in enumerate(KINDS):
            yield subject, kind, sizes[(first + second) % len(sizes)]
