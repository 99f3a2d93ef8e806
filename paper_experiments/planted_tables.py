"""Wide, dirty tables with known laws, made from a seed."""

from dataclasses import dataclass

import numpy as np

ROWS = 2000
FAMILIES = (
    "sum",
    "weighted sum",
    "product",
    "sum in a ratio",
    "share",
    "change",
    "product in a sum",
    "two products",
)

Powers = dict[int, int]  # the exponent of each column
Terms = list[tuple[float, Powers]]


@dataclass(frozen=True)
class PlantedLaw:
    """The column `derived` is the sum `above` over the sum `below`."""

    family: str
    derived: int
    above: Terms
    below: Terms
    noise: float  # relative; 0 if the column is only rounded

    def values(self, X: np.ndarray) -> np.ndarray:
        above, below = (
            sum(
                factor * np.prod([X[:, j] ** power for j, power in powers.items()], axis=0)
                for factor, powers in terms
            )
            for terms in (self.above, self.below)
        )
        return above / below

    def polynomial(self, columns: int) -> dict[tuple[int, ...], float]:
        """The law with its denominators cleared, monic in grlex."""
        terms = [(-factor, powers) for factor, powers in self.above]
        terms += [(factor, {**powers, self.derived: 1}) for factor, powers in self.below]
        exponents = np.array([[powers.get(j, 0) for j in range(columns)] for _, powers in terms])
        cleared = map(tuple, (exponents - exponents.min(axis=0)).tolist())
        polynomial = dict(zip(cleared, (factor for factor, _ in terms), strict=True))
        leading = polynomial[max(polynomial, key=lambda term: (sum(term), term))]
        return {term: factor / leading for term, factor in polynomial.items()}

    @property
    def columns(self) -> list[int]:
        return sorted({self.derived, *(j for _, powers in self.above + self.below for j in powers)})


@dataclass(frozen=True)
class PlantedTable:
    X: np.ndarray
    clean: np.ndarray  # the values before the derived columns got noise and rounding, and before any damage
    laws: list[PlantedLaw]
    strays: float  # a share of the rows
    missing: float  # a share of the cells


def planted_table(
    seed: int, columns: int, strays: float, missing: float, rows: int = ROWS, count: int | None = None
) -> PlantedTable:
    """A table with one to four laws, or `count`."""
    rng = np.random.default_rng([seed, columns])
    count = int(rng.integers(1, 5)) if count is None else count
    X, places = _correlated_columns(rng, rows, columns), rng.permutation(columns)
    laws, clean = [], X.copy()
    for derived in places[:count].tolist():
        law = _random_law(rng, derived, rng.permutation(places[count:]).tolist(), np.median(X, axis=0))
        clean[:, derived] = law.values(X)
        X[:, derived] = _rounded(
            clean[:, derived] * (1 + law.noise * rng.normal(size=rows)), rng.integers(3, 6)
        )
        laws.append(law)

    # Half of the stray rows are made of other rows' cells. In the others, each law has one mistyped cell.
    wrong = np.flatnonzero(rng.random(rows) < strays)
    mixed, mistyped = wrong[::2], wrong[1::2]
    X[mixed] = X[rng.integers(rows, size=(len(mixed), columns)), np.arange(columns)]
    for law in laws:
        X[mistyped, rng.choice(law.columns, len(mistyped))] *= rng.choice([10, 2, -1, 0], len(mistyped))
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return PlantedTable(X, clean, laws, strays, missing)


def _correlated_columns(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """Positive columns, some skewed, which three common factors correlate by up to about 0.8."""
    loadings = rng.normal(size=(3, columns)) + np.array([[1.0], [0], [0]])
    loadings *= np.sqrt(rng.uniform(0.3, 0.85, columns)) / np.linalg.norm(loadings, axis=0)
    factors, X = rng.normal(size=(rows, 3)), np.empty((rows, columns))
    for column, loading in enumerate(loadings.T):
        normal = factors @ loading + np.sqrt(1 - loading @ loading) * rng.normal(size=rows)
        skewed = np.exp(rng.uniform(0.2, 1.0) * normal)
        values = skewed if rng.random() < 0.6 else np.maximum(1 + 0.2 * normal, 0.1)
        X[:, column] = _rounded(values * 10 ** rng.uniform(1, 2), rng.integers(3, 5))
    return X


def _rounded(values: np.ndarray, digits: int) -> np.ndarray:
    """To the decimal at which a typical value has so many digits."""
    return values.round(digits - 1 - int(np.floor(np.log10(np.median(np.abs(values[:2000]))))))


def _random_law(rng: np.random.Generator, derived: int, inputs: list[int], sizes: np.ndarray) -> PlantedLaw:
    family = str(rng.choice(FAMILIES))
    a, b, c, d, e = inputs[:5]
    one: Terms = [(1.0, {})]
    below = one
    if family == "sum":
        above = [(float(rng.choice([1, 1, 1, 2, -1])), {j: 1}) for j in inputs[: rng.integers(2, 8)]]
    elif family == "weighted sum":
        above = [(rng.uniform(0.5, 2) * 30 / sizes[j], {j: 1}) for j in inputs[: rng.integers(2, 6)]]
    elif family == "product":
        powers = {j: int(rng.choice([1, 1, -1, -1, 2, -2, 3])) for j in inputs[: rng.integers(2, 5)]}
        above = [(10 ** rng.uniform(-1, 2), powers)]
    elif family == "sum in a ratio":
        above, below = (
            [(float(rng.integers(1, 4)), {j: 1}) for j in inputs[1 : rng.integers(3, 6)]],
            [(1.0, {a: 1})],
        )
    elif family == "share":
        above, below = [(100.0, {a: 1})], [(1.0, {j: 1}) for j in inputs[: rng.integers(2, 5)]]
    elif family == "change":
        above, below = [(100.0, {a: 1}), (-100.0, {b: 1})], [(1.0, {b: 1})]
    elif family == "product in a sum":
        above = [(1.0, {a: 1, b: 1}), (round(sizes[a] * sizes[b] / sizes[c]), {c: 1})]
    else:
        balance = sizes[a] * sizes[b] / sizes[c] / (sizes[d] * sizes[e] ** 2)
        above = [(1.0, {a: 1, b: 1, c: -1}), (balance, {d: 1, e: 2})]
    noise = 0.0 if rng.random() < 0.5 else float(10 ** rng.uniform(-3.5, -2.3))
    return PlantedLaw(family, derived, above, below, noise)
