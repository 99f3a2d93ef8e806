"""Which columns to search: those on which the target depends, and whose missing cells cost few rows."""

from itertools import combinations

import numpy as np
from scipy import special

from polyideal._evidence.patterns import in_span, smooth_basis, unit_ranks
from polyideal._formulas.candidates import Candidate
from polyideal._formulas.inputs import MIN_ROWS

MAX_SEARCHED = 10  # columns in one search
_LEVEL = 0.01  # the chance that any unrelated column is searched, which costs time and little else
_ALWAYS_SEARCHED = 4  # so few columns are cheaper to search than to test
_FEW_ROWS = 60  # with fewer, the tests miss real effects, and more columns are searched untested
_SCREENED_VALUES = 150_000  # rows times columns on which the columns are tested


def _scores(values: np.ndarray) -> np.ndarray:
    """Normal scores of the ranks, which no stray row and no unit can distort. NaN stays."""
    present, scores = ~np.isnan(values), np.full(len(values), np.nan)
    scores[present] = special.ndtri(unit_ranks(values[present]))
    return scores


class _AdditiveModel:
    """Smooth functions of single columns, fitted to the ranks of the target and of its size."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.present = ~np.isnan(X)
        self.targets = np.array([_scores(y), _scores(np.abs(y))] if y.min() < 0 < y.max() else [_scores(y)])
        size = int(np.clip(np.sqrt(len(y)) / 4 - 1, 0, 5))
        scores = (np.nan_to_num(_scores(column)) for column in X.T)
        self.bases = [np.column_stack([z, smooth_basis(special.ndtr(z), size)]) for z in scores]

    def test(self, chosen: list[int], candidates: list[int]) -> list[tuple[float, float]]:
        """For each candidate beside the chosen columns: its log p-value, and the information with it."""
        rows = self.present[:, chosen].all(axis=1)
        design = np.column_stack([np.ones(rows.sum()), *(self.bases[column][rows] for column in chosen)])
        span = np.linalg.qr(design)[0]
        fitted = self.targets[:, rows] @ span @ span.T
        residuals = self.targets[:, rows] - fitted
        results = []
        for column in candidates:
            own = self.present[rows, column]
            if own.sum() < max(MIN_ROWS, design.shape[1] + 3):
                results.append((0.0, -np.inf))
                continue
            basis = self.bases[column][rows]
            basis = (basis - span @ (span.T @ basis))[own] if own.all() else _outside(basis[own], design[own])
            chances = [in_span(basis, residual[own]).log_chance for residual in residuals]
            chances += [
                in_span(basis[:, :2] * f[own, None], r[own]).log_chance
                for f, r in zip(fitted, residuals, strict=True)
            ]
            left = _outside(residuals[0, own], basis)
            results.append((min(chances) + np.log(len(chances)), _information(left)))
        return results


def _outside(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    return values - design @ np.linalg.lstsq(design, values, rcond=1e-9)[0]


def _information(residuals: np.ndarray) -> float:
    """The rows times the logarithm of how far the unit spread of the scores has shrunk."""
    return float(-len(residuals) * np.log(np.mean(np.abs(residuals)) / np.sqrt(2 / np.pi) + 1e-3))


def choose_columns(X: np.ndarray, y: np.ndarray) -> tuple[list[int], list[int]]:
    """The columns to search, and the others that have a cell in all the rows that those have.

    Columns join one at a time, the most informative first. One with missing cells joins only if what it
    explains is worth more than the rows that it loses.
    """
    varying = [c for c, values in enumerate(X.T) if len(np.unique(values[~np.isnan(values)])) > 1]
    stride = -(-len(y) // max(_SCREENED_VALUES // max(len(varying), 1), 1000))
    model, information = _AdditiveModel(X[::stride], y[::stride]), -np.inf
    chosen: list[int] = []
    level = np.log(_LEVEL / max(len(varying), 1))
    others = list(varying)
    while others and len(chosen) < MAX_SEARCHED:
        tests = dict(zip(others, model.test(chosen, others), strict=True))
        complete = _complete(X, chosen, others)
        passed = [
            c
            for c, (chance, gain) in tests.items()
            if chance < level and (c in complete or gain > information)
        ]
        if not passed:
            others.sort(key=lambda column: tests[column][0])
            break
        best = max(passed, key=lambda column: tests[column][1])
        chosen.append(best)
        others.remove(best)
        information = tests[best][1]
    spare = _complete(X, chosen, others)
    if not chosen and not spare and others:
        spare = others[:1]
    room = _ALWAYS_SEARCHED if len(varying) <= _ALWAYS_SEARCHED else 0
    room = max(room, 6 if len(y) < _FEW_ROWS else 0 if chosen else 1) - len(chosen)
    return sorted(chosen + spare[: max(room, 0)]), spare[max(room, 0) :]


def _complete(X: np.ndarray, chosen: list[int], others: list[int]) -> list[int]:
    rows = ~np.isnan(X[:, chosen]).any(axis=1)
    return [column for column in others if not np.isnan(X[rows, column]).any()]


def missed_columns(best: Candidate, spare: np.ndarray) -> list[int]:
    """The positions in `spare` of the columns on which the residuals depend, the surest first.

    Each is screened alone and times the fitted value. If the formula explains little, so are pairs of
    columns, since a wave of a difference shows in neither of its columns alone.
    """
    errors, count = best.errors, spare.shape[1]
    scores, signal = errors.scores * ~errors.strays, (best.fitted / errors.deviations)[:, None]
    bases = [smooth_basis(ranks, _ALWAYS_SEARCHED) for ranks in unit_ranks(np.c_[spare, best.data.X]).T]
    partners = [1.0, signal, *(own[:, :1] * signal for own in bases[count:])]
    tests: list[tuple[float, tuple[int, ...]]] = [
        (in_span(bases[place] * partner, scores).log_chance, (place,))
        for place in range(count)
        for partner in partners
    ]
    if np.var(signal) < 1:
        for pair in combinations(range(len(bases))[-2 * MAX_SEARCHED :], 2):
            products = (bases[pair[0]][:, :, None] * bases[pair[1]][:, None, :]).reshape(len(scores), -1)
            tests.append((in_span(products, scores).log_chance, pair))
    passed = (places for chance, places in sorted(tests) if chance < np.log(_LEVEL / 10 / len(tests)))
    return list(dict.fromkeys(place for places in passed for place in places if place < count))
