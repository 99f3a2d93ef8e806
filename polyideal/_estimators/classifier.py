"""Classification by vanishing ideals."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import check_is_fitted

from polyideal._algebra.notation import TEXT
from polyideal._checks import check_integer, check_number
from polyideal._estimators.features import MAX_DEGREE, VanishingFeatures
from polyideal._estimators.svm_inputs import SvmInputs
from polyideal._estimators.training_data import are_measurements, start_fit, validated, without_gross_errors
from polyideal._estimators.tuning import choose, default_oracles
from polyideal._ideals.template import MAX_TERMS
from polyideal._oracles.protocol import Oracle

# The classifier tries these values of psi in turn. On [0, 1] every coordinate vanishes at the first
# one, so the first candidate is always small.
_PSIS = (0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0003, 0.0001)
# It tries these values of the SVM's C in turn. The error changes little between neighbours.
_PENALTIES = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
_SHOWN_TERMS = 6


class VanishingClassifier(ClassifierMixin, BaseEstimator):
    """A linear SVM on the `VanishingFeatures` of a point and on its coordinates.

    The SVM has the squared hinge loss and an L2 penalty, and sets each class against the rest. A point
    far outside the box of the training points is classified as the nearest point just outside that box.
    A training value that lies extremely far from all others, such as 9999, is clipped in the same way.

    Args:
        psi: As for `VanishingFeatures`. None chooses it by validation on the training points.
        C: The weight of the loss against the penalty. None chooses it likewise.
        oracle: As for `vanishing_ideal`; "svd" gives AVI. None takes "frank-wolfe" (sparse generators), and
            with 30 points or more per class and column validates "lstsq" (dense ones) against it.
        max_degree: The highest degree of a generator, or None for no limit.
        max_terms: Refuse an ideal with more terms than this.
        n_jobs: How many classes' ideals to fit at once, as in joblib.

    Attributes:
        classes_: The labels, sorted.
        ideals_: A dict from each label to its ideal, in the user's units.
        psi_, C_: The values that were given or chosen.
    """

    def __init__(
        self,
        psi: float | None = None,
        *,
        C: float | None = None,
        oracle: str | Oracle | None = None,
        max_degree: int | None = MAX_DEGREE,
        max_terms: int = MAX_TERMS,
        n_jobs: int | None = None,
    ) -> None:
        self.psi = psi
        self.C = C
        self.oracle = oracle
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Fit `X` of shape (m, n) to labels of shape (m,)."""
        start_fit(self, y)
        psis = _PSIS if self.psi is None else [check_number("psi", self.psi)]
        penalties = _PENALTIES if self.C is None else [check_number("C", self.C, positive=True)]
        X, y = validated(self, X, y)
        if type_of_target(y, raise_unknown=True) != "continuous" and are_measurements(y):
            raise ValueError(
                f"y holds {len(np.unique(y))} distinct labels in {len(y)} rows, too many to be classes; to "
                "predict a number, use a regressor such as CGLRegressor."
            )
        check_classification_targets(y)
        X = without_gross_errors(X)
        classes, labels = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes.tolist()[0]!r}; a classifier needs two.")

        oracles = default_oracles(len(X), X.shape[1], len(classes)) if self.oracle is None else [self.oracle]
        features = VanishingFeatures(max_degree=self.max_degree, max_terms=self.max_terms, n_jobs=self.n_jobs)
        oracle, psi, C = choose(features, X, labels, oracles, psis, penalties)
        features.set_params(oracle=oracle, psi=psi)
        features._fit_ideals(X, labels, getattr(self, "feature_names_in_", None))
        self._inputs = SvmInputs(features, X)
        self._weights = next(self._inputs.train(X, labels, [C]))
        self.classes_, self.psi_, self.C_ = classes, psi, C
        self.ideals_ = dict(zip(classes.tolist(), features.ideals_.values(), strict=True))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """A score per row and class; for two classes one per row, which is positive for `classes_[1]`."""
        check_is_fitted(self, "ideals_")
        X = validated(self, X, reset=False)
        scores = self._inputs.scores(X, self._weights)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """The label with the highest score."""
        scores = self.decision_function(X)
        return self.classes_[scores.argmax(axis=1) if scores.ndim == 2 else (scores > 0).astype(int)]

    def explain(self, count: int = 10) -> pd.DataFrame:
        """The `count` generators that move the scores most, the strongest first.

        A row stands for `ideals_[row["class"]].generators[row["number"]]`, and shows its first terms. Its
        "weight" is how far a rise of `|g(x)|` by one standard deviation lowers the score of the class named
        under "against", which is the class that it lowers most. The margin lies at a score of 1.
        """
        check_is_fitted(self, "ideals_")
        count = check_integer("count", count)
        coef, _, spread = self._weights
        effects = (np.vstack([-coef, coef]) if len(coef) == 1 else coef) * spread
        effects = effects[:, : self._inputs.generators]
        weights = -effects.min(axis=0)
        labels = list(self.ideals_)
        generators = self._inputs.features._generators()
        rows = []
        for column in np.argsort(-weights, kind="stable")[:count]:
            place, number = generators[column]
            equation = self.ideals_[labels[place]]._equation(number, TEXT, most=_SHOWN_TERMS)
            against = labels[effects[:, column].argmin()]
            rows.append((labels[place], number, equation, weights[column], against))
        return pd.DataFrame(rows, columns=["class", "number", "generator", "weight", "against"])
