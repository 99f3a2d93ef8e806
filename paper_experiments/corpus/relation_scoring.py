"""The outcome of `find_relations` on a table whose rows without errors are known."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import sympy
from sympy.core.function import AppliedUndef

from paper_experiments.corpus.case import Outcome, Scored
from paper_experiments.formula_scoring import EXACT, MAX_MOVE, free_constants, minimize
from polyideal import find_relations

_MAX_TURN = 0.1  # the share by which the coefficients of a shape, as one vector, may miss a true law's
_ROWS = 300  # of the clean rows, which are enough to test a law


@dataclass(frozen=True)
class Table:
    """A table for `find_relations`, with its right answer. A table with no `clean` rows is lawless."""

    rows: pd.DataFrame
    clean: pd.DataFrame | None = None  # rows on which exactly the true laws hold
    count: int = 1  # of independent laws
    degrees: Sequence[int] | None = None  # for a shape, those of its generators
    noise: float | None = None  # is given to the call
    groups: Sequence[pd.DataFrame] = ()  # the clean rows with each group's offset

    def solve(self) -> Scored:
        relations = find_relations(self.rows, noise=self.noise)
        return self.score(relations.laws), relations

    def score(self, laws: Sequence[Any]) -> Outcome:
        laws = [law for law in laws if not _is_constant_column(law)]
        doubted = any(law.doubts for law in laws)
        false = [law for law in laws if not self._is_true(law)]
        if false:
            return Outcome.of(right=False, doubted=all(law.doubts for law in false))
        if self.clean is None:
            return Outcome.RIGHT
        if not laws:
            return Outcome.NOTHING
        return Outcome.of(right=True, doubted=doubted) if self._is_complete(laws) else Outcome.INCOMPLETE

    def _is_complete(self, laws: Sequence[Any]) -> bool:
        """A shape needs generators of the true degrees, unless its laws give some columns from the others."""
        if self.degrees is not None:
            laws = [law for law in laws if law.polynomial is not None]
            if not Counter(self.degrees) - Counter(law.polynomial.total_degree() for law in laws):
                return True
            laws = [law for law in laws if _gives_a_column(law.polynomial)]
        return bool(laws) and _rank(laws, self.clean) >= self.count

    def _is_true(self, law: Any) -> bool:
        """A law with a condition must hold on the clean rows, with or without the offset of a group."""
        if self.clean is None or not {str(s) for s in _expression(law).free_symbols} <= set(self.clean):
            return False
        if _expression(law).atoms(AppliedUndef):  # no table here has a law with dates or across rows
            return False
        parts = [self.clean]
        if getattr(law, "where", None) is not None:
            parts += self.groups
        return any(_holds(law, part[:_ROWS], dense=self.degrees is not None) for part in parts)


def frame(X: np.ndarray, labels: np.ndarray | None = None) -> pd.DataFrame:
    table = pd.DataFrame(X, columns=[f"x{place + 1}" for place in range(X.shape[1])])
    return table if labels is None else table.assign(site=labels)


def _expression(law: Any) -> sympy.Expr:
    return law.equation.lhs - law.equation.rhs if law.polynomial is None else law.polynomial.as_expr()


def _is_constant_column(law: Any) -> bool:
    return law.polynomial is not None and len(law.columns) == 1 and law.polynomial.total_degree() == 1


def _gives_a_column(polynomial: sympy.Poly) -> bool:
    return any(polynomial.diff(variable).is_ground for variable in polynomial.as_expr().free_symbols)


def _values(expressions: Sequence[sympy.Expr], rows: pd.DataFrame) -> np.ndarray:
    """The (rows, expressions) values."""
    variables = list(set().union(*(each.free_symbols for each in expressions)))
    columns = [rows[str(variable)].to_numpy(float) for variable in variables]
    return np.column_stack(np.broadcast_arrays(*sympy.lambdify(variables, list(expressions))(*columns)))


def _holds(law: Any, clean: pd.DataFrame, *, dense: bool) -> bool:
    """Whether a small change of its constants makes the law exact.

    No constant of a short law may move by over a quarter, so an extra term is a miss. The generators of a
    shape can be mixed, so their coefficients are judged together.
    """
    expression = _expression(law)
    parts = sympy.Add.make_args(expression)
    terms = _values(parts, clean)
    if law.polynomial is None:
        size = np.linalg.norm(terms, axis=0).max()
        variables = list(expression.free_symbols)
        function, start = free_constants(expression, variables, exponents=True)
        columns = _values(variables, clean).T
        errors, move = minimize(lambda constants: function(*columns, *constants) / size, start)
        return bool(np.linalg.norm(errors) < EXACT and move <= MAX_MOVE)
    # A term may vanish on every row, so its size is taken where each column has its root mean square.
    typical = np.sqrt((clean.astype(float) ** 2).mean()).to_frame().T
    sizes = np.abs(_values(parts, typical)[0]) * np.sqrt(len(clean))
    terms, sizes = terms[:, sizes > 0], sizes[sizes > 0]
    _, singular, directions = np.linalg.svd(terms / sizes, full_matrices=False)
    vanishing = directions[singular < EXACT**1.5]
    moves = vanishing.T @ (vanishing @ sizes) - sizes
    if dense:
        return bool(np.linalg.norm(moves) <= _MAX_TURN * np.linalg.norm(sizes))
    return bool(np.all(np.abs(moves) <= MAX_MOVE * sizes))


def _rank(laws: Sequence[Any], clean: pd.DataFrame) -> int:
    """The most independent gradients that the laws have on one of a few rows."""
    expressions = [_expression(law) for law in laws]
    variables = list(set().union(*(each.free_symbols for each in expressions)))
    rows, slopes = clean[[str(variable) for variable in variables]].astype(float), []
    for name, step in (1e-6 * rows.std()).items():
        above, below = (rows[:9].assign(**{name: rows[name][:9] + sign * step}) for sign in (1, -1))
        slopes.append(_values(expressions, above) - _values(expressions, below))
    gradients = np.nan_to_num(np.stack(slopes, axis=2))
    gradients /= np.linalg.norm(gradients, axis=2, keepdims=True) + 1e-300
    return int(np.linalg.matrix_rank(gradients, tol=1e-3).max())
