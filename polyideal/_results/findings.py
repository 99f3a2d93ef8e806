"""What the results of the searches in time series and fields share."""

from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from polyideal._algebra.expressions import Sum, as_polynomial, sum_of
from polyideal._algebra.printing import DIGITS, digits_for
from polyideal._evidence.doubts import Doubt, dump_doubts, read_doubts
from polyideal._fitting.estimate import Estimate
from polyideal._results.base import Result
from polyideal._results.judged import Judged, joined


def digits_of(sums: Iterable[Sum], X: np.ndarray) -> int:
    """How many digits to print. Far from the origin the monomials nearly cancel on `X`, and need more."""
    terms = (sum_of(term) for each in sums for term in each.terms)
    monomials = (monomial for term in terms for monomial in as_polynomial(term, X.shape[1]) or ())
    return max(map(partial(digits_for, low=X.min(axis=0), high=X.max(axis=0)), monomials), default=DIGITS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings(Result, Judged):
    doubts: tuple[Doubt, ...]
    _reports: tuple[str, ...]  # what was done to the data, and what was searched; these are no doubts

    @property
    def notes(self) -> tuple[Doubt, ...]:
        """Another name for `doubts`."""
        return self.doubts

    @property
    @abstractmethod
    def _estimates(self) -> dict[str, Estimate]:
        """By left side, the constants of each equation. Their `terms` are texts."""

    def _fitted_constants(self) -> Estimate:
        named = (
            replace(each, terms=tuple((f"{left}: {term}", None) for term in each.terms))
            for left, each in self._estimates.items()
        )
        return joined(list(named))

    def _to_document(self) -> dict[str, Any]:
        return {"remarks": self._reports, "doubts": dump_doubts(self.doubts)}

    @staticmethod
    def _read_fields(document: dict[str, Any]) -> dict[str, Any]:
        """Before version 3 the doubts were called notes."""
        remarks, doubts = document["remarks"], document["doubts" if "doubts" in document else "notes"]
        if not (isinstance(doubts, list) and isinstance(remarks, list) and {*map(type, remarks)} <= {str}):
            raise ValueError("the remarks or the doubts are not a list of texts")
        return {"doubts": read_doubts(doubts), "_reports": tuple(remarks)}
