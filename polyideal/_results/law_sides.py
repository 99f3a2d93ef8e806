"""The two sides of a law on the rows of a table, which its plot sets against each other."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.notation import Notation
from polyideal._algebra.printing import format_polynomial
from polyideal._algebra.solved_form import format_solved
from polyideal._algebra.terms import Term
from polyideal._data.points import Points
from polyideal._plots.laws import Sides
from polyideal._plots.zero_sets import drawn_rows
from polyideal._repair.equations import NoisyEquation
from polyideal._repair.screening import screen
from polyideal._terms.term_table import term_matrix

_DRAWN_BREAKS = 2000
_LABEL_TERMS = 6


def law_sides(
    equation: NoisyEquation,
    printed: Mapping[Term, Any],
    solved_for: int | None,
    names: Sequence[str],
    digits: int,
    points: Points,
    notation: Notation,
) -> Sides:
    """The sides on a sample of the rows that hold, and on the rows that break the law.

    `printed` has the law's coefficients as they are printed. `solved_for` is the position of a column.
    """
    cells, broken = _drawn_cells(equation, points)
    own = equation.columns.tolist()

    def values(part: Mapping[Term, Any]) -> np.ndarray:
        terms = [tuple(term[column] for column in own) for term in part]
        return term_matrix(cells, terms) @ np.array(list(part.values()), float)

    if solved_for is None:
        left, right = _split_by_sign(printed)
        labels = [format_polynomial(part, names, most=_LABEL_TERMS) for part in (left, right)]
        return Sides(labels[0], labels[1], values(left), values(right), broken)
    # The law reads solved_for^power * divisor + rest = 0.
    power = max(term[solved_for] for term in printed)
    rest = {term: value for term, value in printed.items() if not term[solved_for]}
    divisor = {
        (*t[:solved_for], 0, *t[solved_for + 1 :]): value for t, value in printed.items() if t[solved_for]
    }
    with np.errstate(all="ignore"):
        solved = -values(rest) / values(divisor)
    left_label, right_label = format_solved(printed, solved_for, names, digits, notation)
    return Sides(left_label, right_label, cells[:, own.index(solved_for)] ** power, solved, broken)


def _drawn_cells(equation: NoisyEquation, points: Points) -> tuple[np.ndarray, np.ndarray]:
    """The law's cells in the rows to draw, and a mask of the rows that break it."""
    breaking = screen([equation], points).cells[:_DRAWN_BREAKS, equation.columns]
    sample, seen = drawn_rows(points.select(equation.columns.tolist())), set(map(bytes, breaking))
    cells = np.vstack([sample[[bytes(row) not in seen for row in sample]], breaking])
    return cells, np.arange(len(cells)) >= len(cells) - len(breaking)


def _split_by_sign(polynomial: Mapping[Term, Any]) -> tuple[dict[Term, Any], dict[Term, Any]]:
    """The positive terms go left and the others right. If all are positive, the first one goes right."""
    left = {term: value for term, value in polynomial.items() if value > 0}
    if len(left) == len(polynomial) > 1:
        del left[next(iter(left))]
    return left, {term: -value for term, value in polynomial.items() if term not in left}
