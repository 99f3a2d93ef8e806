"""Which columns to search: those on which the target depends, and whose missing cells cost few rows."""

import numpy as np
from scipy import special

from polyideal._fitting.thresholds import thresholds
from polyideal._formulas.residuals import log_p_value, smooth_basis, unit_ranks

MAX_SEARCHED = 10  # columns in one search
MIN_ROWS = 5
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
            chances = [log_p_value(basis, residual[own]) for residual in residuals]
            chances += [
                log_p_value(basis[:, :2] * f[own, None], r[own])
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
    level = np.log(thresholds.formulas.column_level / max(len(varying), 1))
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
