"""Choose the classifier's oracle, psi and C on held-out training points."""

from collections.abc import Iterator, Sequence
from math import ceil, comb
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.base import clone

from polyideal._checks import TooManyTerms
from polyideal._estimators.features import VanishingFeatures
from polyideal._estimators.machines import MAX_VALUES, Design
from polyideal._oracles.protocol import Oracle

# On [0, 1] every coordinate vanishes at the first psi, so that candidate is always small.
PSIS = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0003, 0.0001)
PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)

_FOLDS = 5
_MAX_ROWS = 20_000  # validation samples this many rows
_HELD_OUT = 1500  # and uses no more folds than it takes to hold out this many
_GAIN = 0.99  # a richer model must bring the loss down to this share
_OVERFIT = 1.2  # the search ends at a loss this many times the best, or at the second psi with no gain
_FEW_GENERATORS = 100
_MAX_FEATURES = 15_000
_MAX_TERMS = 2000  # per class, unless the quadratic terms alone are more
_DENSE_POINTS = 30  # per class and column

Fold = tuple[np.ndarray, np.ndarray]


class Trial(NamedTuple):
    oracle: str | Oracle
    psi: float
    C: float
    loss: float
    generators: int


def default_oracles(rows: int, columns: int, classes: int) -> list[str]:
    """Sparse generators overfit less, so dense ones are worth a trial only with many points."""
    return ["frank-wolfe", "lstsq"] if rows >= _DENSE_POINTS * columns * classes else ["frank-wolfe"]


def choose(
    features: VanishingFeatures,
    X: np.ndarray,
    labels: np.ndarray,
    oracles: Sequence[str | Oracle],
    psis: Sequence[float],
    penalties: Sequence[float],
) -> tuple[str | Oracle, float, float]:
    """Return the best oracle, psi and C.

    Each oracle starts at the best psi so far, and lowers it until that stops paying or the ideals grow
    too large.
    """
    folds = _folds(labels)
    if not folds or len(oracles) == len(psis) == len(penalties) == 1:
        return oracles[0], psis[0], penalties[len(penalties) // 2]
    classes = int(labels.max()) + 1
    # Linear generators alone, or a few of any degree, tell little about smaller psi, and cost little.
    few = max(classes * X.shape[1], min(_FEW_GENERATORS, len(X) // 5))
    features = clone(features).set_params(oracle=oracles[0], psi=psis[0])
    best = trial = _try(features, X, labels, folds, penalties)
    if len(psis) > 1:
        features.set_params(max_terms=min(features.max_terms, _affordable_terms(len(X), X.shape[1], classes)))
    for place, oracle in enumerate(oracles):
        failures = 0
        for psi in psis[psis.index(best.psi) if place else 1 :]:
            nearby = penalties[max(penalties.index(trial.C) - 1, 0) :]  # the best C moves little with psi
            try:
                trial = _try(features.set_params(oracle=oracle, psi=psi), X, labels, folds, nearby)
            except TooManyTerms:
                break
            if trial.loss < _GAIN * best.loss:
                best, failures = trial, 0
            elif trial.generators > few:
                failures += 1
                if failures == 2 or trial.loss > _OVERFIT * best.loss:
                    break
        trial = best
    return best.oracle, best.psi, best.C


def _affordable_terms(rows: int, columns: int, classes: int) -> int:
    """Per class. Half the memory is kept back, since the last fit has more points and may need more terms."""
    features = min(_MAX_FEATURES, MAX_VALUES // 2 // rows)
    return max(1, min(features // classes, max(_MAX_TERMS, comb(columns + 2, 2))))


def _folds(labels: np.ndarray) -> list[Fold]:
    """Stratified (train, test) rows. Every class is in every training part, even a class of one point."""
    counts = np.bincount(labels)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_class = np.split(shuffled[np.argsort(labels[shuffled], kind="stable")], counts.cumsum()[:-1])
    samples = [rows[: ceil(len(rows) * _MAX_ROWS / len(labels))] for rows in by_class]
    rows = np.concatenate(samples)
    alone = np.bincount(labels[rows])[labels[rows]] == 1
    fold = np.where(alone, -1, np.arange(len(rows)) % _FOLDS)
    used = np.unique(fold[~alone])[: ceil(_HELD_OUT * _FOLDS / len(rows))]
    return [(rows[fold != k], rows[fold == k]) for k in used]


def _try(
    features: VanishingFeatures,
    X: np.ndarray,
    labels: np.ndarray,
    folds: list[Fold],
    penalties: Sequence[float],
) -> Trial:
    """Raise C on all folds together, until that stops paying."""
    designs = [Design(clone(features).fit(X[train], labels[train]), X[train]) for train, _ in folds]
    paths = [_losses(design, X, labels, fold, penalties) for design, fold in zip(designs, folds, strict=True)]
    best = Trial(features.oracle, features.psi, penalties[0], np.inf, designs[0].generators)
    for C, *losses in zip(penalties, *paths, strict=True):
        loss = np.concatenate(losses).mean()
        if loss >= _GAIN * best.loss:
            break
        best = best._replace(C=C, loss=loss)
    return best


def _losses(
    design: Design, X: np.ndarray, labels: np.ndarray, fold: Fold, penalties: Sequence[float]
) -> Iterator[np.ndarray]:
    """For each C, a smooth error per held-out row: a count of errors is too coarse to choose by."""
    train, test = fold
    columns, own = design.matrix(X[test])[:, :-1], (np.arange(len(test)), labels[test])
    for machines in design.train(X[train], labels[train], penalties):
        scores = columns @ machines.coef.T.astype(columns.dtype) + machines.intercept
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        right = scores[own]
        scores[own] = -np.inf
        yield expit(2 * (scores.max(axis=1) - right)) ** 2
