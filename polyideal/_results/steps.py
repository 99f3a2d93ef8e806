"""The steps of a traced fit: what the oracle did with each border term."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from polyideal._algebra.notation import UNICODE, Notation
from polyideal._algebra.orders import TermOrder
from polyideal._algebra.printing import format_polynomial, format_term
from polyideal._algebra.terms import Term
from polyideal._oracles.protocol import Trace
from polyideal._results.comparison import GENERATOR, ORDER_IDEAL
from polyideal._results.report import SHOWN_ROWS, SHOWN_TERMS, Math, Report, more_rows

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Step(Report):
    """One border term. It shows itself as a table of the oracle's iterates.

    Attributes:
        degree: Of the term, in the grading of the term order.
        decision: "generator" if a polynomial vanished, and "order ideal" if the term joined O.
        loss: The rmse of the oracle's last polynomial.
        lower_bound: No admissible polynomial with this leading term has a smaller rmse.
        trace: The `loss`, the duality `gap` and the number of `nonzeros` of each iterate. A gap that the
            oracle did not give is NaN.
    """

    term: Term
    degree: int
    decision: str
    loss: float
    lower_bound: float
    leading_coefficient: float
    trace: Trace
    _iterates: sparse.csr_array
    _fit: Any = None  # the `Steps` of which this is one

    @property
    def iterates(self) -> np.ndarray:
        """A row x for each iterate: `leading_coefficient * term - x @ order_ideal`, in scaled variables."""
        return self._iterates.toarray()

    @cached_property
    def order_ideal(self) -> tuple[Term, ...]:
        """The terms of O when the oracle was called."""
        return (0,) * len(self.term), *self._earlier(ORDER_IDEAL)

    @property
    def leading_terms(self) -> tuple[Term, ...]:
        """Those of the generators found before."""
        return self._earlier(GENERATOR)

    @property
    def border(self) -> tuple[Term, ...]:
        """All the border terms of this degree, in the order in which they are decided."""
        return tuple(step.term for step in self._fit if step.degree == self.degree)

    def _earlier(self, decision: str) -> tuple[Term, ...]:
        steps = takewhile(lambda step: step is not self, self._fit[:])
        return tuple(step.term for step in steps if step.decision == decision)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the loss of each iterate, the lower bound and psi."""
        from polyideal._plots.ideals import plot_iterates

        term = format_term(self.term, self._fit._names, UNICODE)
        return plot_iterates(self.trace, self.lower_bound, self._fit._psi, term, ax)

    def plot_staircase(self, ax: Axes | None = None) -> Axes:
        """Draw O and its border as the oracle found them, with this step's term marked."""
        from polyideal._plots.ideals import plot_staircase

        return plot_staircase(self.order_ideal, self.leading_terms, self._fit._names, ax, self.term)

    def _heading(self) -> str:
        def write(notation: Notation) -> str:
            term = format_term(self.term, self._fit._names, notation)
            inside = _braced(self.order_ideal, self._fit._names, notation)
            return f"{term} against O = {inside} {outcome}: {figures}"

        outcome = "leads a generator" if self.decision == GENERATOR else "joins O"
        figures = f"loss {self.loss:.3g}, lower bound {self.lower_bound:.3g}"
        return Math.of(write)

    def _table(self) -> list[list[str]]:
        rows = [["iterate", "loss", "gap", "polynomial in the scaled variables"]]
        first = len(self.trace.loss) - len(self.iterates)  # an oracle may give a trace without its iterates
        for number, x in enumerate(self.iterates[:SHOWN_ROWS], first):
            loss, gap = self.trace.loss[number], self.trace.gap[number]
            polynomial = Math.of(partial(self._polynomial, x))
            rows.append([str(number), f"{loss:.3g}", "" if np.isnan(gap) else f"{gap:.3g}", polynomial])
        return rows

    def _polynomial(self, x: np.ndarray, notation: Notation) -> str:
        terms = dict(zip([*self.order_ideal, self.term], [*-x, self.leading_coefficient], strict=True))
        key, names = self._fit._order.key, self._fit._names
        return format_polynomial(terms, names, key=key, notation=notation, most=SHOWN_TERMS)

    def _remarks(self) -> list[str]:
        return more_rows(len(self.iterates), "`iterates` holds")


class Steps(Report, Sequence[Step]):
    """A `Step` for each border term, in the order in which they were decided."""

    def __init__(self, steps: Sequence[Step], names: tuple[str, ...], order: TermOrder, psi: float) -> None:
        self._steps = tuple(replace(step, _fit=self) for step in steps)
        self._names, self._order, self._psi = names, order, psi

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice) and not -len(self) <= index < len(self):
            raise IndexError(f"There is no step {index}: the fit has the steps 0 to {len(self) - 1}.")
        return self._steps[index]

    def to_frame(self) -> pd.DataFrame:
        """One row per step."""
        import pandas as pd

        columns = ["degree", "term", "order_ideal", "loss", "lower_bound", "iterations", "decision"]
        return pd.DataFrame(map(self._row, self), columns=columns).rename_axis("step")

    def _row(self, step: Step) -> list[Any]:
        term = Math.of(partial(format_term, step.term, self._names))
        inside, count = Math.of(partial(_braced, step.order_ideal, self._names)), len(step.trace.loss) - 1
        return [step.degree, term, inside, step.loss, step.lower_bound, count, step.decision]

    def _heading(self) -> str:
        return "Steps of the fit, one for each border term"

    def _table(self) -> list[list[str]]:
        rows = [["step", "degree", "term", "O so far", "loss", "lower bound", "iterations", "decision"]]
        for number, step in enumerate(self[:SHOWN_ROWS]):
            degree, term, inside, loss, bound, *rest = self._row(step)
            rows.append(
                [str(number), str(degree), term, inside, f"{loss:.3g}", f"{bound:.3g}", *map(str, rest)]
            )
        return rows

    def _remarks(self) -> list[str]:
        return more_rows(len(self), "to_frame() gives")


def _braced(terms: Sequence[Term], names: Sequence[str], notation: Notation) -> str:
    """A set of terms as text. Of a long one, the first term and the last few are shown."""
    if len(terms) <= SHOWN_TERMS:
        return "{" + ", ".join(format_term(term, names, notation) for term in terms) + "}"
    return f"{{1, ..., {_braced(terms[-2:], names, notation)[1:]} ({len(terms):,} terms)"
