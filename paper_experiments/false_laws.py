"""How often lawless data beat the baseline by k nats, beside the bound exp(-k) of docs/evidence.md.

A table has eight independent columns. An exhaustive search fits the first by every pair of monomials of
degree up to 2 in the others, and hands its closest fit to the judge.
"""

from collections.abc import Sequence
from itertools import combinations, combinations_with_replacement

import numpy as np

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal._algebra.expressions import evaluate, gradient, polynomial
from polyideal._evidence.errors import ErrorModel
from polyideal._evidence.judge import Judgement
from polyideal._evidence.likelihood import fit_errors
from polyideal._evidence.prior import Prior
from polyideal._evidence.residuals import Residuals

COLUMNS = 8
MARGINS = (0, 2, 4, 8)
DRAWS = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "counts": lambda rng, shape: rng.poisson(6, shape) * 1.0,
}
TERMS = np.array(
    [
        np.bincount(np.array(factors, dtype=int), minlength=COLUMNS)
        for degree in range(3)
        for factors in combinations_with_replacement(range(1, COLUMNS), degree)
    ]
)
PAIRS = np.array(list(combinations(range(len(TERMS)), 2)))


def best_saving(X: np.ndarray) -> float:
    designs = np.prod(X[:, None] ** TERMS, axis=2)[:, PAIRS].swapaxes(0, 1)
    slopes = np.linalg.pinv(designs) @ X[:, 0]
    best = np.argmin(np.sum((np.einsum("prt,pt->pr", designs, slopes) - X[:, 0]) ** 2, axis=1))
    right = polynomial(dict(zip(map(tuple, TERMS[PAIRS[best]]), slopes[best], strict=True)))
    gradients = np.eye(COLUMNS)[0] - gradient(right, X)
    used = np.any(gradients, axis=0)
    cells = X[:, used]
    residuals = Residuals(
        cells, X[:, 0] - evaluate(right, X), gradients[:, used], ErrorModel.of_digits(cells), 2
    )
    return Judgement(fit_errors(residuals), price=Prior(len(X), COLUMNS).of(right)).saving


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    rng, tables, lines = np.random.default_rng(0), 3 if quick else 200, []
    for name, draw in DRAWS.items():
        for rows in (5, 10, 50):
            savings = np.array([best_saving(draw(rng, (rows, COLUMNS))) for _ in range(tables)])
            lines.append(
                [name, rows, *(f"{np.mean(savings > k):.1%}" for k in MARGINS), f"{savings.max():.1f}"]
            )
    lines.append(["The bound", "", *(f"{np.exp(-k):.2%}" for k in MARGINS), ""])
    header = ["Columns", "Rows", *(f"Beat it by {k}" for k in MARGINS), "Largest saving"]
    text = f"Each line has {tables} tables, and {len(PAIRS)} fits to each.\n\n{markdown_table(header, lines)}"
    publish("false_laws", text, quick=quick)


if __name__ == "__main__":
    main()
