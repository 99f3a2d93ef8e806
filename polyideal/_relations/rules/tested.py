"""A law of the rules' search, with how the sampled rows fare under it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polyideal._algebra.expression_printing import factored
from polyideal._algebra.expressions import Sum, constants, polynomial, reduced
from polyideal._algebra.terms import raised
from polyideal._evidence.prior import is_plain
from polyideal._evidence.rules import Support, outdoes
from polyideal._relations.measure import on_rows
from polyideal._results.law import Law
from polyideal._terms.computed import SMOOTH, Computed


@dataclass(frozen=True, eq=False)
class TestedLaw:
    law: Law
    support: Support

    @classmethod
    def of(cls, X: np.ndarray, law: Law, price: float, bends: np.ndarray | None) -> "TestedLaw":
        """`X` has the computed columns too. `bends` is as in `Support`."""
        complete, cells, values, gradients, obeying = on_rows(law, X)
        target, computed = law._positions[0] if law._solved_for is None else law._solved_for, law._computed
        holds, (misses, deviations) = complete.copy(), np.full((2, len(X)), np.nan)
        slopes = np.abs(gradients[:, law._positions.index(target)])
        holds[complete], misses[complete] = obeying, values / slopes
        deviations[complete] = law._equation.error.residual_deviations(cells, gradients) / slopes
        own = frozenset(position for position in law._positions if position < X.shape[1] - len(computed))
        columns = own.union(*(each.positions for each in computed))
        inner = [c for each in computed if each.kind in SMOOTH for c in constants(each.arguments[0])]
        support = Support(
            law._solved_for,
            columns,
            cells=X[:, target],
            inputs={position: X[:, position] for position in columns - {target}},
            misses=misses,
            deviations=deviations,
            holds=holds,
            broken=complete & ~holds,
            errors=law._error,
            price=price,
            doubtful=law.doubtful,
            fitted=law._rounded.rationals.count(None) + sum(float(f"{c:.3g}") != c for c in inner),
            chosen=sum(not is_plain(each) for each in (*law._rounded.rationals, *inner)),
            is_curved=law._degree > 1 or bool(computed),
            is_smooth=all(each.kind in SMOOTH for each in computed),
            bends=bends,
        )
        return cls(law, support)

    @property
    def is_constant(self) -> bool:
        return len(self.law._positions) == 1

    @property
    def gives_column(self) -> bool:
        return self.law._equation.solved_for is not None

    @property
    def right_side(self) -> Sum | None:
        """With its round numbers. None unless the law gives its column as a sum of products."""
        target, coefficients = self.law._solved_for, self.law._rounded.coefficients
        divisors = [term for term in coefficients if target is not None and term[target]]
        if target is None or len(divisors) != 1 or divisors[0][target] > 1:
            return None
        divisor = raised(divisors[0], target, -1)
        terms = {
            tuple(np.subtract(term, divisor).tolist()): reduced(-value)
            for term, value in sorted(coefficients.items(), reverse=True)
            if not term[target]
        }
        return factored(polynomial(terms)) if terms else None

    def on(self, where: Computed, rows: np.ndarray) -> "TestedLaw":
        """Under a condition, which is true on the rows of this mask."""
        names = self.law._columns.names
        needed = {names.index(name) for name in where.columns(names) if name in names}
        support = replace(self.support.on(rows), columns=self.support.columns | needed)
        return TestedLaw(replace(self.law, _where=where), support)


Account = Sequence[TestedLaw]  # of one column: a law, or its cases


def supports(account: Account) -> list[Support]:
    return [each.support for each in account]


def best_of(accounts: Sequence[Account]) -> Account:
    """The account that the judge prefers, if there is any. A tie goes to the earlier."""
    best = accounts[0] if accounts else []
    for other in accounts[1:]:
        best = other if outdoes(supports(other), supports(best)) else best
    return best
