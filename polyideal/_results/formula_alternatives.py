"""The formulas that trade length for error, as a list, a table and a plot."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from polyideal._algebra.expressions import length
from polyideal._algebra.notation import UNICODE
from polyideal._algebra.printing import count_of, format_number
from polyideal._results.report import Math, Report

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


class Alternatives(Report, Sequence[Any]):
    """A sequence of formulas, close rivals first. Its printed table and its plot show the chosen one too.

    The length of a formula is the number of its columns, constants, exponents and functions.
    """

    def __init__(self, chosen: Any, others: Sequence[Any]) -> None:
        self._chosen, self._others = chosen, others

    def __len__(self) -> int:
        return len(self._others)

    def __getitem__(self, index: Any) -> Any:
        return self._others[index]

    def to_frame(self) -> pd.DataFrame:
        """One row for each alternative, with its `length`, `rmse` and SymPy `expression`."""
        import pandas as pd

        rows = [(length(other._tree), other.rmse, other.expression) for other in self._others]
        return pd.DataFrame(rows, columns=["length", "rmse", "expression"])

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the error of each formula against its length."""
        from polyideal._plots.formulas import plot_alternatives

        formulas = [self._chosen, *self._others]
        return plot_alternatives([(length(f._tree), f.rmse, f._right_side(UNICODE)) for f in formulas], ax)

    def _heading(self) -> str:
        return f"The chosen formula and {count_of(len(self), 'alternative')}"

    def _table(self) -> Sequence[Sequence[str]]:
        rows = [
            (
                str(label),
                str(length(formula._tree)),
                format_number(formula.rmse, 3),
                Math.of(formula._right_side),
            )
            for label, formula in [("chosen", self._chosen), *enumerate(self._others)]
        ]
        return [("", "length", "rmse", "formula"), *rows]
