"""The report of `Ideal.verify`."""

from dataclasses import dataclass
from typing import Any

from polyideal._certificates.outcome import FAILED, PASSED, UNDECIDED
from polyideal._results.report import Report


@dataclass(frozen=True)
class Check:
    """One property.

    Attributes:
        status: "passed", "failed", or "undecided" where the arithmetic cannot tell.
        margin: How far the closest case is from failing, or None for a property of terms alone.
        witness: None if it passed; otherwise a SymPy polynomial in the user's units, or a term's exponents.
    """

    status: str
    margin: float | None
    detail: str
    witness: Any = None

    @property
    def ok(self) -> bool:
        return self.status == PASSED


@dataclass(frozen=True, repr=False)
class Verification(Report):
    """Each guarantee with its margin. It is true, like `ok`, only if all of them passed."""

    vanishing: Check
    maximality: Check
    leading_terms: Check
    ball: Check
    order_ideal: Check
    _setting: str
    _witnesses: tuple[str, ...]
    stored_figures: Check | None = None  # what an approximate ideal states about its points

    @property
    def ok(self) -> bool:
        return all(check.ok for check in self._checks().values())

    def __bool__(self) -> bool:
        return self.ok

    def _checks(self) -> dict[str, Check]:
        names = ("stored_figures", "vanishing", "maximality", "leading_terms", "ball", "order_ideal")
        return {name.replace("_", " "): check for name in names if (check := getattr(self, name))}

    def _heading(self) -> str:
        outcomes = []
        for status in (FAILED, UNDECIDED):
            if names := [name for name, check in self._checks().items() if check.status == status]:
                outcomes.append(f"{' and '.join(names)} {status}")
        failure = f"Not verified {self._setting}: {'; '.join(outcomes)}"
        return failure if outcomes else f"Verified {self._setting}"

    def _table(self) -> list[list[str]]:
        rows = [["property", "status", "margin", "detail"]]
        for name, check in self._checks().items():
            margin = "" if check.margin is None else f"{check.margin:.3g}"
            rows.append([name, check.status, margin, check.detail])
        return rows

    def _remarks(self) -> tuple[str, ...]:
        return self._witnesses
