"""Name the wrong cell in a row that breaks a law, where the evidence singles one out."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from polyideal._evidence.conventions import LEVEL
from polyideal._repair.equations import RANGE_MARGIN, ColumnRanges, NoisyEquation
from polyideal._repair.solving import solve_cell

_MISSING_CODES = (99, 999, 9999, 99999, 999999, 99.9, 999.9, 99.99, 999.99, 9999.99)  # with either sign
_SHARP = 0.1  # a value that is known to this share of itself matches a slip by chance once in ten times
_LARGEST_SHIFT = 6  # of a decimal point
# Explanations are ranked by the number of laws that they mend, and then by the signs of a slip.
_PER_LAW = 10


class Diagnosis(NamedTuple):
    """One entry for each row, about one law."""

    column: np.ndarray  # the suspected one, or -1
    suggestion: np.ndarray  # the value that would mend the row
    slip: np.ndarray  # the kind of mistake in words, or ""
    partner: np.ndarray  # the column with which the cell was swapped, or -1


class _Explanation(NamedTuple):
    columns: tuple[int, ...]  # the cells that it changes
    scores: np.ndarray  # for each row; 0 where it fails
    suggestions: np.ndarray  # one column for each of `columns`
    slips: np.ndarray


def diagnose(
    equations: Sequence[NoisyEquation],
    ranges: ColumnRanges,
    X: np.ndarray,
    broken: np.ndarray,
    storage: np.ndarray,
) -> list[Diagnosis]:
    """One diagnosis per law. `broken` is the (rows, laws) mask of the laws that each row of `X` breaks.

    `storage` has the relative error of each column's stored type.
    """
    uses = np.zeros((len(equations), X.shape[1]), dtype=bool)
    for row, equation in zip(uses, equations, strict=True):
        row[equation.columns] = True
    best, ties = np.zeros(broken.shape), np.zeros(broken.shape, dtype=bool)
    column, partner = np.full((2, *broken.shape), -1)
    suggestion, slip = np.full(broken.shape, np.nan), np.full(broken.shape, "", dtype=object)
    for explanation in _explanations(equations, ranges, X, np.abs(X) * storage, broken, uses):
        for law in np.flatnonzero(uses[:, explanation.columns].any(axis=1)).tolist():
            place = int(uses[law, explanation.columns].argmax())
            ties[:, law] |= explanation.scores == best[:, law]
            wins = explanation.scores > best[:, law]
            best[wins, law], ties[wins, law] = explanation.scores[wins], False
            column[wins, law], slip[wins, law] = explanation.columns[place], explanation.slips[wins]
            suggestion[wins, law] = explanation.suggestions[wins, place]
            partner[wins, law] = explanation.columns[1 - place] if len(explanation.columns) == 2 else -1
    column[ties], partner[ties], suggestion[ties], slip[ties] = -1, -1, np.nan, ""
    return [Diagnosis(*parts) for parts in zip(column.T, suggestion.T, slip.T, partner.T, strict=True)]


def _explanations(
    equations: Sequence[NoisyEquation],
    ranges: ColumnRanges,
    X: np.ndarray,
    slack: np.ndarray,
    broken: np.ndarray,
    uses: np.ndarray,
) -> Iterator[_Explanation]:
    """One wrong cell in each column of a broken law, and then two swapped cells."""
    suspects = np.flatnonzero(uses[broken.any(axis=0)].any(axis=0)).tolist()
    for column in suspects:
        yield _wrong_cell(equations, ranges, X, slack, broken[:, uses[:, column]].sum(axis=1), column)
    for pair in combinations(suspects, 2):
        touched = np.flatnonzero(uses[:, pair].any(axis=1)).tolist()
        # A swap breaks a law of each of its cells.
        possible = np.all([broken[:, uses[:, column]].any(axis=1) for column in pair], axis=0)
        involved = [equations[law] for law in touched]
        yield _swapped_cells(involved, ranges, X, slack, broken[:, touched].sum(axis=1) * possible, pair)


def _wrong_cell(
    equations: Sequence[NoisyEquation],
    ranges: ColumnRanges,
    X: np.ndarray,
    slack: np.ndarray,
    mended: np.ndarray,
    column: int,
) -> _Explanation:
    """`mended` counts, for each row, the broken laws that have this column."""
    values, errors = np.full((2, len(X)), np.nan)
    rows, seen = np.flatnonzero(mended), X[:, column]
    values[rows], errors[rows] = solve_cell(equations, ranges, X[rows], slack[rows], column)
    possible = ranges.is_plausible(column, values, errors) & ranges.is_on_grid(column, values, errors)
    returns = _returns_to_bulk(ranges, column, seen, values)
    with np.errstate(all="ignore"):
        shift = np.round(np.log10(np.abs(seen / values)))
        is_shifted = (
            (np.abs(seen / 10**shift - values) <= errors) & (shift != 0) & (abs(shift) <= _LARGEST_SHIFT)
        )
        # A value that is known only roughly matches some slip by chance.
        sharp = errors < _SHARP * np.abs(values)
    # Among the column's usual values, 99 or 0 is a number like any other.
    is_code = np.isin(np.abs(seen), _MISSING_CODES) | np.isin(seen, (0, -1))
    is_code &= ranges.outlyingness(column, seen) > RANGE_MARGIN
    kinds = [is_code, sharp & (np.abs(seen + values) <= errors), sharp & is_shifted]
    slips = np.select(kinds[:2], ["a code for missing", "a wrong sign"], "").astype(object)
    for row in np.flatnonzero(kinds[2] & ~is_code):
        slips[row] = f"a factor of {10 ** int(abs(shift[row])):,}"
    scores = _PER_LAW * mended + 2 * returns + (slips != "")
    return _Explanation(
        (column,), np.where(possible, scores, 0), ranges.rounded(column, values, errors)[:, None], slips
    )


def _swapped_cells(
    equations: Sequence[NoisyEquation],
    ranges: ColumnRanges,
    X: np.ndarray,
    slack: np.ndarray,
    mended: np.ndarray,
    pair: tuple[int, int],
) -> _Explanation:
    possible, returns = mended > 0, np.zeros(len(X), dtype=bool)
    for column, other in (pair, pair[::-1]):
        possible &= ranges.is_plausible(column, X[:, other])
        returns |= _returns_to_bulk(ranges, column, X[:, column], X[:, other])
    swapped, slack = X[possible], slack[possible]
    swapped[:, pair] = swapped[:, pair[::-1]]
    still_broken = [
        each.breaks(swapped[:, each.columns], LEVEL, slack[:, each.columns]) for each in equations
    ]
    possible[possible] = ~np.any(still_broken, axis=0)
    scores = np.where(possible, _PER_LAW * mended + 2 * returns + 1, 0)
    return _Explanation(pair, scores, X[:, pair[::-1]], np.full(len(X), "swapped", dtype=object))


def _returns_to_bulk(ranges: ColumnRanges, column: int, seen: np.ndarray, mended: np.ndarray) -> np.ndarray:
    """Whether a cell lies clearly outside the bulk of its column, and its mended value does not."""
    return (ranges.outlyingness(column, seen) > 2 * RANGE_MARGIN) & (
        ranges.outlyingness(column, mended) <= RANGE_MARGIN
    )
