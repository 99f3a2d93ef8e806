"""The report of `Ideal.generalization_bound`."""

from dataclasses import dataclass

import numpy as np

from polyideal._results.report import SHOWN_ROWS, Report, more_rows


@dataclass(frozen=True, eq=False, repr=False)
class Bound(Report):
    """With probability `1 - delta`, each generator's rmse on the whole distribution is at most its `rmse`.

    Attributes:
        sample_rmse: On the points that the bound starts from.
        vacuous: Where the bound is no better than what the leading term alone would satisfy in the box.
    """

    rmse: np.ndarray
    sample_rmse: np.ndarray
    vacuous: np.ndarray
    delta: float
    _terms: tuple[str, ...]
    _source: str

    def _heading(self) -> str:
        return f"Bounds on the true rmse from {self._source}, with joint probability {1 - self.delta:.10g}"

    def _table(self) -> list[list[str]]:
        rows = [["leading term", "sample rmse", "bound", ""]]
        for term, seen, bound, empty in zip(
            self._terms, self.sample_rmse, self.rmse, self.vacuous, strict=True
        ):
            rows.append([term, f"{seen:.3g}", f"{bound:.3g}", "vacuous" * bool(empty)])
        return rows[: 1 + SHOWN_ROWS]

    def _remarks(self) -> list[str]:
        remarks = more_rows(len(self.rmse), "`rmse` holds")
        if self.vacuous.any():
            remarks.append(
                f"Vacuous for {self.vacuous.sum()} of {len(self.rmse)}: the leading term alone does as "
                "well, so the bound says nothing. More points, held-out points or a smaller radius may help."
            )
        return remarks
