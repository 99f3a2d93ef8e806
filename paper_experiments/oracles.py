"""The oracles and VCA, compared on sparsity, on stability under noise and scaling, and on classification."""

import warnings
from collections.abc import Callable
from itertools import product

import numpy as np
from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import LinearSVC

from paper_experiments.datasets import load, splits
from paper_experiments.report import argument_parser, markdown_table, mean_and_spread, publish
from paper_experiments.vca import VCA
from polyideal import vanishing_ideal

METHODS = ("frank-wolfe", "lstsq", "svd", "gradient", "VCA")
# Each shape maps two uniform numbers in [-1, 1] to a point, and has so many generators of degree 1, 2, ...
SHAPES: dict[str, tuple[Callable, list[int]]] = {
    "circle": (lambda s, t: [np.cos(np.pi * s), np.sin(np.pi * s)], [0, 1]),
    "nodal cubic": (lambda s, t: [2 * s**2 - 1, s * (2 * s**2 - 1)], [0, 0, 1]),
    "figure eight": (lambda s, t: [np.cos(np.pi * s), np.sin(2 * np.pi * s)], [0, 0, 0, 1]),
    "twisted cubic": (lambda s, t: [s, s**2, s**3], [0, 3]),
    "saddle": (lambda s, t: [s, t, s * t], [0, 1]),
}
PSIS = np.geomspace(1e-3, 0.9, 40)
NOISES, FACTORS = (0.01, 0.03, 0.1), (0.01, 0.1, 10, 100)
TUNED_PSIS, PENALTIES = (0.5, 0.2, 0.1, 0.05, 0.02, 0.005), (0.03, 1.0)
Values = Callable[[np.ndarray], list[np.ndarray]]


def fit(method: str, X: np.ndarray, psi: float, max_degree: int) -> Values:
    """A function that evaluates the generators on any points, degree by degree. The points are not scaled."""
    if method == "VCA":
        return VCA(X, psi, max_degree).evaluate_by_degree
    ideal = vanishing_ideal(X, psi, oracle=method, scale=None, max_degree=max_degree, progress=False)
    degrees = np.array(list(map(sum, ideal.leading_terms)))
    return lambda Z: np.split(ideal.evaluate(Z), np.searchsorted(degrees, range(2, max_degree + 1)), axis=1)


def is_right(method: str, X: np.ndarray, psi: float, expected: list[int]) -> bool:
    """Whether each degree has the expected number of generators that are independent as polynomials.

    Some of VCA's generators are the zero polynomial, written in another way. These are not held against it.
    """
    if method == "svd" and psi >= 1:
        return False
    anywhere = np.abs(X).max() * np.random.default_rng(0).uniform(-1, 1, (40, X.shape[1]))
    layers = fit(method, X, psi, len(expected))(anywhere)
    counts = [values.shape[1] for values in layers]
    if method == "VCA":
        counts = [
            int(np.linalg.matrix_rank(values, tol=1e-7 * psi)) if values.size else 0 for values in layers
        ]
    return counts == expected


def sample(shape: str, noise: float, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    clean = np.column_stack(SHAPES[shape][0](*rng.uniform(-1, 1, (2, 200))))
    return clean + rng.normal(0, noise, clean.shape)


def terms_per_generator(values: Values, variables: int, degree: int) -> float:
    """The mean number of monomials in the generators of one degree, found by interpolating their values."""
    terms = [term for term in product(range(degree + 1), repeat=variables) if sum(term) <= degree]
    Z = np.random.default_rng(0).uniform(-1, 1, (4 * len(terms), variables))
    coefficients = np.linalg.lstsq(
        np.prod(Z[:, None] ** np.array(terms), axis=2), values(Z)[degree - 1], rcond=None
    )[0]
    counts = (np.abs(coefficients) > 1e-9).sum(axis=0)
    return counts[counts > 0].mean()


def stability_row(method: str, seeds: range, psis: np.ndarray) -> list[object]:
    """Each method gets every psi of the grid. Sparsity and scaling use the middle of those that are right."""
    windows: dict[float, list[np.ndarray]] = {noise: [] for noise in NOISES}
    terms, scaled = [], []
    for shape, seed, noise in product(SHAPES, seeds, NOISES):
        X, expected = sample(shape, noise, seed), SHAPES[shape][1]
        right = psis[[is_right(method, X, psi, expected) for psi in psis]]
        windows[noise].append(right)
        if noise == NOISES[0] and len(right):
            psi, degree = right[len(right) // 2], len(expected)
            terms.append(terms_per_generator(fit(method, X, psi, degree), X.shape[1], degree))
            scaled += [is_right(method, factor * X, factor * psi, expected) for factor in FACTORS]
    width = np.median([right[-1] / right[0] for right in windows[NOISES[0]] if len(right)])
    found = [f"{sum(len(right) > 0 for right in runs)} of {len(runs)}" for runs in windows.values()]
    return [method, f"{np.mean(terms):.1f}", *found, f"{width:.1f}", f"{sum(scaled)} of {len(scaled)}"]


def errors(
    method: str, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray, psi: float
) -> list:
    """For each penalty, the test error of a linear SVM on the absolute values of each class's generators."""
    Z, degree = MinMaxScaler().fit(X[train]).transform(X), 4 if X.shape[1] < 10 else 2
    fits = [fit(method, Z[train][y[train] == label], psi, degree) for label in np.unique(y)]
    features = np.abs(np.hstack([values for generators in fits for values in generators(Z)]))
    features = features[:, features[train].std(axis=0) > 1e-9]
    if not features.size:
        return [1.0] * len(PENALTIES)
    models = (make_pipeline(StandardScaler(), LinearSVC(C=C, tol=1e-3, random_state=0)) for C in PENALTIES)
    return [1 - model.fit(features[train], y[train]).score(features[test], y[test]) for model in models]


def tuned_error(method: str, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    """The test error in percent, with psi and the penalty chosen on three folds of the training rows."""
    folds = [(train[a], train[b]) for a, b in StratifiedKFold(3).split(train, y[train])]
    scores = np.mean([[errors(method, X, y, *fold, psi) for psi in TUNED_PSIS] for fold in folds], axis=0)
    psi, penalty = np.unravel_index(scores.argmin(), scores.shape)
    return 100 * errors(method, X, y, train, test, TUNED_PSIS[psi])[penalty]


def classification_column(name: str, count: int) -> list[str]:
    X, y = map(np.asarray, load_wine(return_X_y=True) if name == "wine" else load(name))
    parts = splits(len(X), 0.6, count)
    return [mean_and_spread([tuned_error(method, X, y, *part) for part in parts], 1) for method in METHODS]


def main(argv: list[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    seeds, tables = (range(1), ["wine"]) if quick else (range(5), ["wine", "seeds", "banknote", "cancer"])
    psis = PSIS[::4] if quick else PSIS
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the grids go far beyond the settings that suit the data
        stability = [stability_row(method, seeds, psis) for method in METHODS[-2 if quick else 0 :]]
        columns = [classification_column(name, 1 if quick else 5) for name in tables]
    header = ["Method", "Terms per generator", *(f"Right at noise {noise}" for noise in NOISES)]
    texts = [
        markdown_table([*header, "Width of the range of psi", "Right after scaling"], stability),
        markdown_table(["Test error, %", *tables], zip(METHODS, *columns, strict=True)),
    ]
    publish("oracles", "\n\n".join(texts), quick=quick)


if __name__ == "__main__":
    main()
