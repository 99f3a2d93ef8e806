"""The report of `cross_check`."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from polyideal._algebra.notation import Notation
from polyideal._algebra.printing import count_of, format_term
from polyideal._algebra.terms import Term
from polyideal._results.report import SHOWN_ROWS, Math, Report, more_rows

if TYPE_CHECKING:
    import pandas as pd

GENERATOR, ORDER_IDEAL, UNDECIDED = "generator", "order ideal", "undecided"
AGREES, FAULT = "agrees", "fault"
EXPECTED = {"normalization": "another normalization", "ball": "an active ball", "tie": "a tie with psi"}


class Decision(NamedTuple):
    """One oracle's answer for one term, against the O that all oracles were given."""

    term: Term
    oracle: str
    decision: str  # "generator", "order ideal" or "undecided"
    loss: float  # recomputed from its coefficients
    lower_bound: float
    l1_norm: float
    verdict: str  # "agrees" with Frank-Wolfe; differs by "normalization", "ball" or "tie"; or is a "fault"
    note: str  # what the fault is


@dataclass(frozen=True, repr=False)
class Comparison(Report):
    """Each decision by each oracle. It is true, like `ok`, if none is a fault.

    Attributes:
        partings: For each oracle, its decision where its own run first leaves Frank-Wolfe's, or None.
    """

    decisions: tuple[Decision, ...]
    partings: dict[str, Decision | None]
    _names: tuple[str, ...]
    _setting: str

    @property
    def faults(self) -> tuple[Decision, ...]:
        return tuple(decision for decision in self.decisions if decision.verdict == FAULT)

    @property
    def ok(self) -> bool:
        return not self.faults

    def __bool__(self) -> bool:
        return self.ok

    def to_frame(self) -> pd.DataFrame:
        """One row per term and oracle."""
        import pandas as pd

        return pd.DataFrame([row._replace(term=self._term(row)) for row in self.decisions])  # type: ignore[arg-type]

    def _term(self, decision: Decision) -> str:
        return format_term(decision.term, self._names)

    def _parting(self, decision: Decision, notation: Notation) -> str:
        term = format_term(decision.term, self._names, notation)
        return f"parts at {term}, by {EXPECTED.get(decision.verdict, 'a fault')}"

    def _heading(self) -> str:
        terms = count_of(len(self.decisions) // len(self.partings), "term")
        outcome = "no fault" if self.ok else count_of(len(self.faults), "fault")
        return f"Cross-check of {terms} ({self._setting}): {outcome}"

    def _table(self) -> list[list[str]]:
        rows = [["oracle", "agrees", "differs as theory expects", "faults", "its own run"]]
        for oracle, parting in self.partings.items():
            verdicts = Counter(decision.verdict for decision in self.decisions if decision.oracle == oracle)
            expected = ", ".join(f"{verdicts[reason]} ({reason})" for reason in EXPECTED if verdicts[reason])
            run = Math.of(partial(self._parting, parting)) if parting else "the same terms"
            rows.append([oracle, str(verdicts[AGREES]), expected or "0", str(verdicts[FAULT]), run])
        return rows

    def _remarks(self) -> list[str]:
        lines = [f"Fault of {fault.oracle} at {self._term(fault)}: {fault.note}." for fault in self.faults]
        return lines[:SHOWN_ROWS] + more_rows(len(lines), "to_frame() gives")
