"""`find_formula` as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from polyideal._estimators.training_data import start_fit, validated
from polyideal._formulas import find_formula
from polyideal._formulas.exploration import MAX_STEPS
from polyideal._formulas.inputs import MIN_ROWS


class FormulaRegressor(RegressorMixin, BaseEstimator):
    """Predict with the short formula that `find_formula` finds. Missing cells may be NaN.

    Args:
        functions, max_steps: As for `find_formula`.

    Attributes:
        formula_: The formula, with its doubts and alternatives.
    """

    def __init__(self, *, functions: Any = "auto", max_steps: int = MAX_STEPS) -> None:
        self.functions = functions
        self.max_steps = max_steps

    def fit(self, X: Any, y: Any) -> Self:
        """Fit `X` of shape (m, n) to `y` of shape (m,)."""
        start_fit(self, y)
        X, y = validated(
            self,
            X,
            y,
            y_numeric=True,
            ensure_all_finite="allow-nan",
            ensure_min_samples=MIN_ROWS,
        )
        names = getattr(self, "feature_names_in_", None)
        self.formula_ = find_formula(
            X, y, functions=self.functions, names=names, max_steps=self.max_steps, progress=False
        )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The values of `formula_`: NaN where it is undefined, or where a cell that it needs is missing."""
        check_is_fitted(self, "formula_")
        return self.formula_.predict(validated(self, X, ensure_all_finite="allow-nan", reset=False))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
