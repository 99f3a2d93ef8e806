"""Choose the classifier's oracle, psi and C on held-out training points."""

from collections.abc import Iterator, Sequence
from math import ceil, comb
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from sklearn.base import clone

from polyideal._checks import TooManyTerms
from polyideal._estimators.features import VanishingFeatures
from polyideal._estimators.svm_inputs import MAX_VALUES, SvmInputs
from polyideal._estimators.training_data import FOLDS
from polyideal._oracles.protocol import Oracle

# Validation uses a sample of this many rows, since more rows seldom change which candidate is best.
_MAX_VALIDATION_ROWS = 20_000
# This many held-out rows rank the candidates well enough, so no further folds are fitted.
_HELD_OUT_ROWS = 1500
# A richer model must lower the held-out loss to this share of the best; a smaller gain may be chance.
_REQUIRED_LOSS_RATIO = 0.99
# A held-out loss this many times the best shows overfitting, which a smaller psi only makes worse.
_OVERFIT_LOSS_RATIO = 1.2
# One value of psi may bring no gain by chance, so the search ends at the second.
_MAX_TRIALS_WITHOUT_GAIN = 2
# A candidate with so few generators costs little and says little about smaller psi, so it ends no search.
_FEW_GENERATORS = 100
# Dense generators overfit unless there are this many rows per class and column.
_ROWS_FOR_DENSE_GENERATORS = 30
# The search stops before its ideals grow past these sizes, to bound its time and memory.
_MAX_FEATURES = 15_000  # of all classes together
_MAX_TERMS = 2000  # of one class, unless its quadratic terms alone are more

Fold = tuple[np.ndarray, np.ndarray]  # the training rows and the held-out rows


class Trial(NamedTuple):
    """An oracle and psi, with their best C and its held-out loss."""

    oracle: str | Oracle
    psi: float
    C: float
    loss: float
    generators: int


def default_oracles(rows: int, columns: int, classes: int) -> list[str]:
    """Sparse generators overfit less, so dense ones are worth a trial only with many points."""
    many = rows >= _ROWS_FOR_DENSE_GENERATORS * columns * classes
    return ["frank-wolfe", "lstsq"] if many else ["frank-wolfe"]


def choose(
    features: VanishingFeatures,
    X: np.ndarray,
    labels: np.ndarray,
    oracles: Sequence[str | Oracle],
    psis: Sequence[float],
    penalties: Sequence[float],
) -> tuple[str | Oracle, float, float]:
    """Return the best oracle, psi and C.

    Each oracle starts at the best psi so far, and lowers it until the held-out loss stops falling or the
    ideals grow too large.
    """
    folds = _folds(labels)
    if not folds or len(oracles) == len(psis) == len(penalties) == 1:
        return oracles[0], psis[0], penalties[len(penalties) // 2]
    classes = int(labels.max()) + 1
    # A candidate with linear generators alone, or with few of any degree, does not end the search.
    few = max(classes * X.shape[1], min(_FEW_GENERATORS, len(X) // 5))
    features = clone(features).set_params(oracle=oracles[0], psi=psis[0])
    best = trial = _validate(features, X, labels, folds, penalties)
    if len(psis) > 1:
        features.set_params(max_terms=min(features.max_terms, _affordable_terms(len(X), X.shape[1], classes)))
    for place, oracle in enumerate(oracles):
        failures = 0
        for psi in psis[psis.index(best.psi) if place else 1 :]:
            nearby = penalties[max(penalties.index(trial.C) - 1, 0) :]  # the best C moves little with psi
            try:
                trial = _validate(features.set_params(oracle=oracle, psi=psi), X, labels, folds, nearby)
            except TooManyTerms:
                break
            if trial.loss < _REQUIRED_LOSS_RATIO * best.loss:
                best, failures = trial, 0
            elif trial.generators > few:
                failures += 1
                if failures == _MAX_TRIALS_WITHOUT_GAIN or trial.loss > _OVERFIT_LOSS_RATIO * best.loss:
                    break
        trial = best
    return best.oracle, best.psi, best.C


def _affordable_terms(rows: int, columns: int, classes: int) -> int:
    """The most terms that a class may have during the search.

    Half the memory is kept back, since the last fit has more points and may need more terms.
    """
    features = min(_MAX_FEATURES, MAX_VALUES // 2 // rows)
    return max(1, min(features // classes, max(_MAX_TERMS, comb(columns + 2, 2))))


def _folds(labels: np.ndarray) -> list[Fold]:
    """Stratified (train, test) rows. Every class is in every training part, even a class of one point."""
    counts = np.bincount(labels)
    shuffled = np.random.default_rng(0).permutation(len(labels))
    by_class = np.split(shuffled[np.argsort(labels[shuffled], kind="stable")], counts.cumsum()[:-1])
    samples = [rows[: ceil(len(rows) * _MAX_VALIDATION_ROWS / len(labels))] for rows in by_class]
    rows = np.concatenate(samples)
    alone = np.bincount(labels[rows])[labels[rows]] == 1
    fold = np.where(alone, -1, np.arange(len(rows)) % FOLDS)
    used = np.unique(fold[~alone])[: ceil(_HELD_OUT_ROWS * FOLDS / len(rows))]
    return [(rows[fold != k], rows[fold == k]) for k in used]


def _validate(
    features: VanishingFeatures,
    X: np.ndarray,
    labels: np.ndarray,
    folds: list[Fold],
    penalties: Sequence[float],
) -> Trial:
    """Fit the ideals on each fold, and raise C on all folds together until the loss stops falling."""
    fold_inputs = [
        SvmInputs(clone(features)._fit_ideals(X[train], labels[train]), X[train]) for train, _ in folds
    ]
    paths = [
        _held_out_losses(inputs, X, labels, fold, penalties)
        for inputs, fold in zip(fold_inputs, folds, strict=True)
    ]
    best = Trial(features.oracle, features.psi, penalties[0], np.inf, fold_inputs[0].generators)
    for C, *losses in zip(penalties, *paths, strict=True):
        loss = np.concatenate(losses).mean()
        if loss >= _REQUIRED_LOSS_RATIO * best.loss:
            break
        best = best._replace(C=C, loss=loss)
    return best


def _held_out_losses(
    inputs: SvmInputs, X: np.ndarray, labels: np.ndarray, fold: Fold, penalties: Sequence[float]
) -> Iterator[np.ndarray]:
    """For each C, a smooth error per held-out row: a count of errors is too coarse to choose by."""
    train, test = fold
    columns, own = inputs.matrix(X[test])[:, :-1], (np.arange(len(test)), labels[test])
    for weights in inputs.train(X[train], labels[train], penalties, rough=True):
        scores = columns @ weights.coef.T.astype(columns.dtype) + weights.intercept
        if scores.shape[1] == 1:
            scores = np.hstack([-scores, scores])
        right = scores[own]
        scores[own] = -np.inf
        yield expit(2 * (scores.max(axis=1) - right)) ** 2
