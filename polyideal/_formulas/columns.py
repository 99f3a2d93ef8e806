"""Which columns to search: quantities on which the target depends, and whose missing cells cost few rows."""

import re
from itertools import combinations

import numpy as np
from scipy import special

from polyideal._algebra.expressions import Call, all_powers
from polyideal._data.table import MAX_LEVELS
from polyideal._evidence.conventions import LEVEL
from polyideal._evidence.patterns import in_span, smooth_basis, strongest, unit_ranks
from polyideal._formulas.candidates import Candidate
from polyideal._formulas.inputs import MIN_ROWS, Inputs
from polyideal._search.generation.best_first import MAX_COLUMNS
from polyideal._terms.parametric import WAVES

_LEVEL = 0.01  # the chance that any unrelated column is searched, which costs time and little else
_FEW = 4  # so few columns are cheaper to search than to test, and so many curves stand for a column in a test
_FEW_ROWS = 60  # with fewer, the tests miss real effects, and two more columns are searched untested
_SCREENED_ROWS = 5000
_HEADING = re.compile(
    r"(subject|patient|participant|animal|group|run|batch|replicate|plate|site|label)([ ._]?(id|no|number))?"
    r"|(.*[ ._])?id",
    re.IGNORECASE,
)


def quantities(inputs: Inputs) -> Inputs:
    """Without the columns that are headed as labels, and those that the groups' own constants stand for."""
    varying = _varying(inputs.X)
    labels = [column for column in varying if _is_label(inputs.columns.names[column], inputs.X[:, column])]
    inputs = inputs.with_labels(labels if labels != varying else [])
    _, first, groups = np.unique(inputs.groups.codes, return_index=True, return_inverse=True)
    fixed = [c for c in varying if np.array_equal(inputs.X[:, c], inputs.X[first[groups], c])]
    if groups.any() and not set(varying) - {*fixed, *labels}:
        raise ValueError("No column varies within the groups, so none can explain the target there.")
    return inputs.without(fixed, "constant within each group")


def _varying(X: np.ndarray) -> list[int]:
    return np.flatnonzero(np.fmax.reduce(X) > np.fmin.reduce(X)).tolist()


def _is_label(name: str, values: np.ndarray) -> bool:
    levels = np.unique(values[~np.isnan(values)])
    return bool(_HEADING.fullmatch(name)) and not (levels % 1).any() and len(levels) <= len(values) / 2


def unmasked_labels(best: Candidate) -> list[int]:
    """The searched columns that number some groups in an order that means nothing for the target.

    A plain formula that explains the rows shows that its columns are quantities, however they look.
    """
    data, judgement, found = best.data, best.judgement, []
    has_wave = any(
        isinstance(base, Call) and base.function in WAVES for base, _ in all_powers(best.expression)
    )
    if judgement.is_exact or not (
        has_wave or any(judgement.doubts_of_search()) or any(judgement.doubts_of_columns())
    ):
        return []
    for place, column in enumerate(data.X.T):
        levels, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if np.all(np.diff(levels) == 1) and 2 < len(levels) <= MAX_LEVELS and counts.mean() > 2:
            steps = np.diff(np.bincount(codes, unit_ranks(data.y)) / counts)
            # In a random order, two in three steps turn back. Along a quantity, few do.
            found += [place] * bool(np.mean(steps[1:] * steps[:-1] < 0) > 1 / 3)
    return found[: data.X.shape[1] - 1]


def choose_columns(X: np.ndarray, y: np.ndarray) -> tuple[list[int], list[int]]:
    """The columns to search, and the others that have a cell in all the rows that those have.

    Columns join one at a time, the most informative first, while smooth functions of their ranks help to
    explain the ranks of the target or of its size. No stray row and no unit can distort those. A column with
    missing cells joins only if what it explains is worth more than the rows that it loses.
    """
    others, stride, present = _varying(X), -(-len(y) // _SCREENED_ROWS), ~np.isnan(X)
    room = _FEW + 2 if len(y) < _FEW_ROWS else _FEW if len(others) <= _FEW else 1
    level, size = np.log(_LEVEL / max(len(others), 1)), int(np.clip(np.sqrt(len(y)) / _FEW - 1, 0, _FEW))
    targets = special.ndtri(unit_ranks(np.c_[y, np.abs(y)][::stride, : 1 + (y.min() < 0 < y.max())]))
    bases = {column: _curves(X[::stride, column], size) for column in others}
    chosen, information = list[int](), -np.inf
    while others and len(chosen) < MAX_COLUMNS:
        design = np.column_stack([np.ones(len(targets)), *(bases[column] for column in chosen)])
        tests = _tests(design, targets, {column: bases[column] for column in others})
        complete = present[present[:, chosen].all(axis=1)].all(axis=0)
        others.sort(key=lambda column: tests[column][0])
        passed = [c for c in others if tests[c][0] < level and (complete[c] or tests[c][1] > information)]
        if not passed:
            break
        information, best = max((tests[column][1], column) for column in passed)
        chosen.append(best)
        others.remove(best)
    complete, room = present[present[:, chosen].all(axis=1)].all(axis=0), max(room - len(chosen), 0)
    spare = [column for column in others if complete[column]] or others[: not chosen]
    return sorted(chosen + spare[:room]), spare[room:]


def _curves(column: np.ndarray, size: int) -> np.ndarray:
    """The normal scores of a column's ranks, and smooth functions of them. They are NaN at missing cells."""
    ranks, present = np.full(len(column), np.nan), ~np.isnan(column)
    ranks[present] = unit_ranks(column[present])
    return np.column_stack([special.ndtri(ranks), smooth_basis(ranks, size)])


def _tests(
    design: np.ndarray, targets: np.ndarray, bases: dict[int, np.ndarray]
) -> dict[int, tuple[float, float]]:
    """For each basis beside the design: the log chance of its match, alone or times the fitted value; and the
    information with it, which is the rows times the logarithm of how far the targets' unit spread shrinks."""
    tests, spans = dict.fromkeys(bases, (0.0, -np.inf)), dict[bytes, np.ndarray]()
    for column, basis in bases.items():
        rows = ~np.isnan(design.sum(axis=1) + basis[:, 0])
        if rows.sum() >= max(MIN_ROWS, design.shape[1] + _FEW - 1):
            if (key := rows.tobytes()) not in spans:
                spans[key] = np.linalg.qr(design[rows])[0]
            residuals, new = (
                each[rows] - spans[key] @ (spans[key].T @ each[rows]) for each in (targets, basis)
            )
            pairs = zip((targets[rows] - residuals).T, residuals.T, strict=True)
            pattern = strongest(
                in_span(each, own) for f, own in pairs for each in (new, new[:, :2] * f[:, None])
            )
            left = residuals[:, 0] - new @ np.linalg.lstsq(new, residuals[:, 0])[0]
            tests[column] = (
                pattern.log_chance,
                -len(left) * np.log(np.abs(left).mean() * np.sqrt(np.pi / 2) + LEVEL),
            )
    return tests


def missed_columns(best: Candidate, spare: np.ndarray) -> list[int]:
    """The positions in `spare` of the columns on which the residuals depend, the surest first.

    Each is screened alone and times the fitted value. If the formula explains little, so are pairs of
    columns, since a wave of a difference shows in neither of its columns alone.
    """
    errors, count = best.errors, spare.shape[1]
    scores, signal = errors.scores * ~errors.strays, (best.fitted / errors.deviations)[:, None]
    bases = [smooth_basis(ranks, _FEW) for ranks in unit_ranks(np.c_[spare, best.data.X]).T]
    partners = [1.0, signal, *(own[:, :1] * signal for own in bases[count:])]
    tests: list[tuple[float, tuple[int, ...]]] = [
        (in_span(bases[place] * each, scores).log_chance, (place,))
        for place in range(count)
        for each in partners
    ]
    for pair in combinations(range(len(bases))[-2 * MAX_COLUMNS :], 2) if np.var(signal) < 1 else ():
        products = (bases[pair[0]][:, :, None] * bases[pair[1]][:, None, :]).reshape(len(scores), -1)
        tests.append((in_span(products, scores).log_chance, pair))
    passed = (places for chance, places in sorted(tests) if chance < np.log(LEVEL / len(tests)))
    return list(dict.fromkeys(place for places in passed for place in places if place < count))
