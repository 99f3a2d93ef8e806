"""The speed workloads, and the baseline that is told their answer."""

import math

import numpy as np

PSI = math.sqrt(0.0005)
SHAPES = {"tall": (1_000_000, 3), "deep": (10_000, 8), "wide": (5_000, 20)}
QUICK_SHAPES = {"tall": (20_000, 3), "deep": (1_000, 4), "wide": (300, 8)}
NAMES = ("small", *SHAPES)


def workload(name: str, *, quick: bool = False) -> np.ndarray:
    if name != "small":
        return np.random.default_rng(0).random((QUICK_SHAPES if quick else SHAPES)[name])
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    return ((X - X.min(axis=0)) / np.ptp(X, axis=0))[y == 1]


class KnownAnswer:
    """NumPy, told O and the leading terms: one product per term, one matrix product, one solve."""

    def __init__(self, order_ideal: tuple, leading_terms: tuple) -> None:
        terms = [*order_ideal, *leading_terms]
        rows = {term: row for row, term in enumerate(terms)}
        self.inside, self.steps = len(order_ideal), []
        for term in terms[1:]:
            variable = next(i for i, power in enumerate(term) if power)
            parent = tuple(power - (i == variable) for i, power in enumerate(term))
            self.steps.append((rows[parent], variable))

    def __call__(self, X: np.ndarray) -> np.ndarray:
        columns = np.ascontiguousarray(X.T)
        E = np.empty((len(self.steps) + 1, len(X)))
        E[0] = 1.0
        for row, (parent, variable) in enumerate(self.steps, 1):
            np.multiply(E[parent], columns[variable], out=E[row])
        products = E[: self.inside] @ E.T
        return np.linalg.solve(products[:, : self.inside], products[:, self.inside :])
