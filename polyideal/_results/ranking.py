"""`compare`: which of several fits to the same measurements the data prefer."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from scipy import special

from polyideal._evidence.prior import Prior
from polyideal._results import files

if TYPE_CHECKING:
    import pandas as pd


class Standing(NamedTuple):
    """What `compare` needs of a result, which holds it as `_standing`."""

    length: float  # of the residuals under their error model, in nats
    constants: int
    rmse: float
    rows: int
    cells: str  # a fingerprint of the measurements that it explains

    @staticmethod
    def fingerprint(cells: np.ndarray) -> str:
        """Of (rows, columns) cells, whatever the order of their rows and columns."""
        columns = (
            hashlib.sha256(np.sort(column + 0.0).astype("<f8").tobytes()).digest() for column in cells.T
        )
        return hashlib.sha256(b"".join(sorted(columns))).hexdigest()[:16]

    @classmethod
    def from_document(cls, fields: list[Any]) -> Self:
        *numbers, cells = fields
        length, constants, rmse, rows = files.read_floats(numbers, len(numbers)).tolist()
        return cls(length, int(constants), rmse, int(rows), str(cells))


def compare(results: Iterable[Any] | Mapping[Any, Any]) -> pd.DataFrame:
    """Rank results of `fit_relation` and `find_formula` for the same measurements.

    The frame has a row for each result, in the order given and under its key if `results` is a dict. `score`
    is the length of the residuals plus the price of the constants, in nats, and lower is better.
    `probability` takes the forms as equally likely beforehand, and one of them as true.
    """
    import pandas as pd

    named = dict(results) if isinstance(results, Mapping) else dict(enumerate(results))
    if not named:
        raise ValueError("There are no results to compare.")
    standings: dict[Any, Any] = {key: getattr(result, "_standing", None) for key, result in named.items()}
    first = next(iter(named))
    for key, standing in standings.items():
        if standing is None:
            raise TypeError(
                f"Result {key!r} has no score; compare takes results of fit_relation and find_formula, "
                "and one that an earlier release saved must be fitted again."
            )
        if standing.cells != standings[first].cells:
            raise ValueError(
                f"Results {first!r} and {key!r} were fitted to different data ({standings[first].rows:,} and "
                f"{standing.rows:,} rows); fit them to the same rows, with the errors in the same columns."
            )
    frame = pd.DataFrame(standings.values(), index=list(named))
    frame["score"] = frame["length"] + frame["constants"] * Prior(standings[first].rows, 1).constant
    frame["probability"] = special.softmax(-frame["score"].to_numpy())
    return frame[["score", "probability", "constants", "rmse"]]
