"""The methods that polyideal is compared with, each tuned on its training part alone."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, LinearSVC

from paper_experiments.datasets import Split


class SubsampledFolds:
    """Three folds of the first `rows` training rows, to tune quickly and then refit on all."""

    def __init__(self, rows: int) -> None:
        self.rows = rows

    def get_n_splits(self, *_: object, **__: object) -> int:
        return 3

    def split(self, X: np.ndarray, y: np.ndarray, groups: None = None) -> list[Split]:
        return list(StratifiedKFold(3).split(X[: self.rows], y[: self.rows]))


def linear_svm(cv: object = 5) -> BaseEstimator:
    """A linear SVM on standardized columns."""
    search = GridSearchCV(LinearSVC(dual=False), {"C": [0.01, 0.1, 1, 10]}, cv=cv)
    return make_pipeline(StandardScaler(), search)


def rbf_svm() -> BaseEstimator:
    """An RBF SVM on standardized columns."""
    grid = {"C": [0.1, 1, 10, 100, 1000], "gamma": [0.0001, 0.001, 0.01, 0.1, 1]}
    return make_pipeline(StandardScaler(), GridSearchCV(SVC(), grid, cv=5))


def image_rbf_svm(cv: object) -> BaseEstimator:
    """An RBF SVM on principal components, which keep their own scales."""
    return GridSearchCV(SVC(cache_size=2000), {"C": [3, 10, 30], "gamma": [0.01, 0.02, 0.04]}, cv=cv)


def rbf_svr() -> BaseEstimator:
    """An RBF support vector regression, with columns and target standardized."""
    grid = {"C": [0.3, 1, 3, 10, 30, 100], "gamma": [0.01, 0.03, 0.1, 0.3], "epsilon": [0.1, 0.2]}
    folds = KFold(5, shuffle=True, random_state=0)
    return standardized(GridSearchCV(SVR(), grid, cv=folds, scoring="neg_mean_squared_error"))


def standardized(regressor: BaseEstimator) -> BaseEstimator:
    """Standardize the columns and the target for a regressor."""
    return TransformedTargetRegressor(
        make_pipeline(StandardScaler(), regressor), transformer=StandardScaler()
    )
