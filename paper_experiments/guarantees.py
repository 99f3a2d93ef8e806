"""The talk's table of guarantees for AVI and CGAVI, with a measured figure in each cell.

Each run draws a random quadric surface in three variables, and points on it with noise 0.01.
"""

import numpy as np

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import CGLRegressor, FrankWolfe, Ideal, TermOrder, vanishing_ideal

PSI, RADIUS, DELTA, NOISE = 0.02, 10.0, 0.05, 0.01
ORACLES = {"AVI": "svd", "CGAVI": FrankWolfe(RADIUS)}


def surface(seed: int, points: int, draw: int) -> np.ndarray:
    """Points (u, v, f(u, v)) in [-1, 1]^3; `seed` picks the quadratic f, and `draw` the points."""
    weights = np.random.default_rng(seed).normal(size=5)
    rng = np.random.default_rng([seed, draw])
    u, v = rng.uniform(-1, 1, (2, points))
    height = weights @ [u, v, u * u, u * v, v * v] / np.abs(weights).sum()
    return np.column_stack([u, v, np.clip(height + NOISE * rng.normal(size=points), -1, 1)])


def rms(values: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(values**2, axis=0))


def solved_for_height(ideal: Ideal, X: np.ndarray) -> np.ndarray:
    """The best prediction of the last column by a generator c * height - f(u, v); zero if there is none."""
    errors = [X[:, 2]]
    for generator, values in zip(ideal.generators, ideal.evaluate(X).T, strict=True):
        if [term for term in generator.monoms() if term[2]] == [(0, 0, 1)]:
            errors.append(values / float(generator.coeff_monomial((0, 0, 1))))
    return X[:, 2] - min(errors, key=rms)


def predicts_height(prediction: np.ndarray, X: np.ndarray) -> bool:
    return bool(rms(prediction - X[:, 2]) <= 1.1 * NOISE)


def cgl_predicts_height(seed: int) -> bool:
    X, fresh = surface(seed, 1000, 0), surface(seed, 50_000, 2)
    return predicts_height(CGLRegressor().fit(X[:, :2], X[:, 2]).predict(fresh[:, :2]), fresh)


def measure(name: str, seed: int, points: int) -> dict[str, float]:
    X, held_out, fresh = surface(seed, points, 0), surface(seed, points, 1), surface(seed, 50_000, 2)
    ideal = vanishing_ideal(X, PSI, oracle=ORACLES[name], scale=None)
    report, truth = ideal.verify(X), rms(ideal.evaluate(fresh))
    bound, sharp = ideal.generalization_bound(DELTA), ideal.generalization_bound(DELTA, held_out=held_out)
    sizes = [np.abs(np.array(generator.coeffs("grlex"), dtype=float)) for generator in ideal.generators]
    room = sum((sum(t), t) < (sum(lead), lead) for lead in ideal.leading_terms for t in ideal.order_ideal)
    # Under these weights the height is a larger term than every quadratic in u and v, so it can lead.
    order = TermOrder.weighted([1, 1, 3])
    weighted = vanishing_ideal(X, PSI, oracle=ORACLES[name], scale=None, order=order, max_degree=2)
    return {
        "verified": report.ok,
        "margin": report.maximality.margin,
        "target": predicts_height(solved_for_height(ideal, fresh), fresh),
        "weighted target": predicts_height(solved_for_height(weighted, fresh), fresh),
        "leading": min(size[0] / np.linalg.norm(size) for size in sizes),
        "zeros": 1 - sum(len(size) - 1 for size in sizes) / room,
        "excess": (truth / PSI).max(),
        "held": (truth <= bound.rmse).all(),
        "held sharp": (truth <= sharp.rmse).all(),
        "loose": np.median(bound.rmse / truth),
        "loose sharp": np.median(sharp.rmse / truth),
        "vacuous": bound.vacuous.mean(),
    }


def runs(name: str, count: int, points: int) -> dict[str, np.ndarray]:
    rows = [measure(name, seed, points) for seed in range(count)]
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def main(argv: list[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    count, sizes = (2, [1000]) if quick else (100, [100, 1000, 10_000, 100_000])
    found = {points: runs("CGAVI", count if points < 10**5 else 20, points) for points in sizes}
    both = [runs("AVI", count, 1000), found[1000]]
    cells = {
        "Maximality: runs verified": lambda r: f"{r['verified'].sum()} of {count}",
        "Maximality: least margin above psi": lambda r: f"{r['margin'].min():.1e}",
        "Non-homogeneous: runs in which a generator gives z to the noise": lambda r: (
            f"{r['target'].sum()} of {count}"
        ),
        "The same, with the weights 1, 1, 3 for u, v, z": lambda r: (
            f"{r['weighted target'].sum()} of {count}"
        ),
        "Leading term: least coefficient at 2-norm 1": lambda r: f"{r['leading'].min():.3f}",
        "Generalization: largest true rmse over psi": lambda r: f"{r['excess'].max():.2f}",
        "Generalization: runs in which the bound held": lambda r: f"{r['held'].sum()} of {count}",
        "Sparsity: share of zero coefficients": lambda r: f"{r['zeros'].mean():.0%}",
    }
    guarantees = [[label, *map(cell, both)] for label, cell in cells.items()]
    looseness = [
        [
            f"{points:,}",
            *(f"{r[key].sum()} of {len(r[key])}" for key in ("held", "held sharp")),
            *(f"{np.median(r[key]):.1f}" for key in ("loose", "loose sharp")),
            f"{r['vacuous'].mean():.0%}",
        ]
        for points, r in found.items()
    ]
    header = [
        "Points",
        "Bound held",
        "Held-out bound held",
        "Bound over truth",
        "Held-out over truth",
        "Vacuous",
    ]
    fitted = sum(map(cgl_predicts_height, range(count)))
    cgl = f"CGL, told that z is the target, gives it to the noise in {fitted} of {count} runs."
    tables = [markdown_table(["Guarantee", *ORACLES], guarantees), cgl, markdown_table(header, looseness)]
    publish("guarantees", "\n\n".join(tables), quick=quick)


if __name__ == "__main__":
    main()
