"""The values of vanishing polynomials as features."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted

from polyideal._algebra.scaling import Scaling
from polyideal._estimators.training_data import are_measurements, start_fit, validated, without_gross_errors
from polyideal._ideals.template import MAX_TERMS, vanishing_ideal
from polyideal._oracles.protocol import Oracle

MAX_DEGREE = 10  # as in the experiments of Wirth, Kera and Pokutta


class VanishingFeatures(TransformerMixin, BaseEstimator):
    """Map a point `x` to `|g(x)|` for every generator `g` of every class's vanishing ideal.

    Fitted without labels, or with a regression's target, it builds one ideal of all the points. All classes
    share one scaling, which maps the training points onto [0, 1]; `psi` applies there.

    Args:
        psi: The largest rmse on its class's points at which a polynomial counts as vanishing.
        oracle: As for `vanishing_ideal`: "frank-wolfe" gives CGAVI, and "svd" gives AVI.
        max_degree: The highest degree of a generator, or None for no limit.
        max_terms: Refuse an ideal with more terms than this.
        n_jobs: How many classes to fit at once, as in joblib.

    Attributes:
        ideals_: A dict from each label to its ideal, in the user's units and in the order of the features.
            Without labels, the one key is None.

    >>> X = [[0, 0], [1, 1], [2, 2], [0, 2], [1, 1], [2, 0]]
    >>> features = VanishingFeatures(max_degree=1).fit(X, ["up"] * 3 + ["down"] * 3)
    >>> features.get_feature_names_out().tolist()
    ['down_g0', 'up_g0']
    >>> features.transform([[0.5, 0.5]]).round(6).tolist()
    [[0.5, 0.0]]
    """

    def __init__(
        self,
        psi: float = 0.05,
        *,
        oracle: str | Oracle = "frank-wolfe",
        max_degree: int | None = MAX_DEGREE,
        max_terms: int = MAX_TERMS,
        n_jobs: int | None = None,
    ) -> None:
        self.psi = psi
        self.oracle = oracle
        self.max_degree = max_degree
        self.max_terms = max_terms
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the ideals from `X` of shape (m, n) and, if given, labels of shape (m,)."""
        start_fit(self, y)
        if y is None:
            X = validated(self, X)
        else:
            X, y = validated(self, X, y, multi_output=True)
            classes = type_of_target(y, raise_unknown=True) in ("binary", "multiclass")
            y = y.ravel() if classes and not are_measurements(y) else None
        for row, column in np.argwhere(without_gross_errors(X) != X)[:1]:
            warnings.warn(
                f"Row {row}, column {column} (counted from 0) holds {X[row, column]:g}, which lies so far "
                "from the others that psi means little for them; remove such rows, or transform the column.",
                stacklevel=2,
            )
        return self._fit_ideals(X, y, getattr(self, "feature_names_in_", None))

    def _fit_ideals(self, X: np.ndarray, y: np.ndarray | None, names: np.ndarray | None = None) -> Self:
        """As `fit`, for points and labels that are already checked."""
        labels = [None] if y is None else np.unique(y).tolist()
        groups = [X] if y is None else [X[y == label] for label in labels]
        options = {
            "oracle": self.oracle,
            "scale": Scaling.of_box("minmax", X.min(axis=0), X.max(axis=0)),
            "max_degree": self.max_degree,
            "max_terms": self.max_terms,
            "names": names,
            "progress": False,
        }
        ideals = Parallel(self.n_jobs, prefer="threads")(
            delayed(vanishing_ideal)(group, self.psi, **options) for group in groups
        )
        self.ideals_ = dict(zip(labels, ideals, strict=True))
        return self

    def transform(self, X: Any) -> np.ndarray:
        """The (m, generators) absolute values, class after class."""
        check_is_fitted(self, "ideals_")
        X = validated(self, X, reset=False)
        with np.errstate(over="ignore", invalid="ignore"):
            values = self._values(X)
        if not np.isfinite(values).all():
            row = np.flatnonzero(~np.isfinite(values).all(axis=1))[0]
            raise ValueError(f"Row {row} lies so far from the training points that its features overflow.")
        return values

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """`LABEL_gI` stands for `ideals_[LABEL].generators[I]`; without labels, the names are `gI`."""
        check_is_fitted(self, "ideals_")
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # checks the argument
        names = [f"g{i}" if label is None else f"{label}_g{i}" for label, i in self._generators()]
        return np.array(names, dtype=object)

    def _generators(self) -> list[tuple[Any, int]]:
        """For each feature, its class and its number in that class's ideal."""
        return [(label, i) for label, ideal in self.ideals_.items() for i in range(len(ideal._polynomials))]

    def _values(self, X: np.ndarray) -> np.ndarray:
        values = np.hstack([ideal._polynomials.values(X) for ideal in self.ideals_.values()])
        return np.abs(values, out=values)
