"""What the results of the searches in time series and fields share."""

import sys
from abc import abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from polyideal._algebra.expressions import Sum, as_polynomial, sum_of
from polyideal._algebra.printing import DIGITS, digits_for, format_number
from polyideal._evidence.doubts import Doubt, dump_doubts, read_doubts
from polyideal._fitting.estimate import Estimate
from polyideal._results import files
from polyideal._results.base import Result
from polyideal._results.judged import Judged, error_remarks, joined

_LISTED_CONSTANTS = 24  # the errors of more are summed up in one sentence


def format_percent(share: float) -> str:
    return format_number(round(100 * float(share), 2), 2) + "%"


def digits_of(sums: Iterable[Sum], X: np.ndarray) -> int:
    """How many digits to print. Far from the origin the monomials nearly cancel on `X`, and need more."""
    terms = (sum_of(term) for each in sums for term in each.terms)
    monomials = (monomial for term in terms for monomial in as_polynomial(term, X.shape[1]) or ())
    return max(map(partial(digits_for, low=X.min(axis=0), high=X.max(axis=0)), monomials), default=DIGITS)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Findings(Result, Judged):
    doubts: tuple[Doubt, ...]
    _samples: int
    _digits: int = DIGITS  # the significant digits that are printed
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

    def _error_remarks(self) -> list[str]:
        """The standard errors, unless they are below the last printed digit."""
        every = self._fitted_constants()
        if len(every.terms) > _LISTED_CONSTANTS:
            share = np.max(every.standard_errors / np.abs(every.coefficients))
            return [f"Standard errors are up to {format_percent(share)} of a constant."]
        return [line for each in self._estimates.items() for line in error_remarks(*each, self._digits)]

    def _to_document(self) -> dict[str, Any]:
        counts = {"digits": self._digits, "samples": self._samples}
        return {**counts, "remarks": self._reports, "doubts": dump_doubts(self.doubts)}

    @staticmethod
    def _read_fields(document: dict[str, Any]) -> dict[str, Any]:
        """Before version 3 the doubts were called notes."""
        remarks, doubts = document["remarks"], document["doubts" if "doubts" in document else "notes"]
        if not (isinstance(doubts, list) and isinstance(remarks, list) and {*map(type, remarks)} <= {str}):
            raise ValueError("the remarks or the doubts are not a list of texts")
        digits = int(files.read_integers(document.get("digits", DIGITS), sys.float_info.dig + 1))
        samples = int(files.read_integers(document.get("samples", 0), sys.maxsize))
        if not digits:
            raise ValueError("it has no digits")
        counts = {"_digits": digits, "_samples": samples}
        return {"doubts": read_doubts(doubts), "_reports": tuple(remarks), **counts}
