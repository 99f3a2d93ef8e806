"""Does find_relations recover shapes from noisy points, and does the template?

A shape is recovered when the relations have exactly its degrees, and its clean points lie within the noise
of their zero sets. The template gets the best of five values of psi for each set of points.
"""

import warnings
from collections import Counter
from collections.abc import Sequence

import numpy as np

from paper_experiments.hard_tables import SHAPES
from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.shape_catalog import STANDARD, Shape
from polyideal import Ideal, Relations, find_relations, vanishing_ideal

SHARES = (0.001, 0.01, 0.03)
PSIS = (0.001, 0.003, 0.01, 0.03, 0.1)
SEED = 200
METHOD = """# Noisy shapes

`python -m paper_experiments.shapes` draws 2,000 points of each shape once, with Gaussian noise as a share of
half the widest column's range. An answer is right if it has exactly the true degrees, and the clean points
lie within the noise of its zero sets. The cube and the Gaussian are solid, so there no law is right.
`vanishing_ideal` gets the best of five values of `psi`, with the oracle `lstsq`, on the first twelve.
The search was developed on all these shapes, with other seeds."""


def recovers(result: Relations | Ideal, shape: Shape, clean: np.ndarray, noise: float) -> bool:
    if sorted(map(sum, result.leading_terms)) != sorted(shape.degrees):
        return False
    step = 1e-5 * np.eye(clean.shape[1])
    slopes = sum(((result.evaluate(clean + h) - result.evaluate(clean - h)) / 2e-5) ** 2 for h in step)
    return bool(np.all(np.mean(result.evaluate(clean) ** 2, axis=0) <= noise**2 * np.mean(slopes, axis=0)))


def template_recovers(X: np.ndarray, shape: Shape, clean: np.ndarray, noise: float) -> bool:
    """A false generator up to degree 6 counts against it; stopping early where one has come saves time."""
    top = max(shape.degrees, default=2)
    for psi in PSIS:
        fits = (
            vanishing_ideal(X, psi, oracle="lstsq", max_degree=degree, progress=False) for degree in (top, 6)
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)
            try:
                if all(recovers(ideal, shape, clean, noise) for ideal in fits):
                    return True
            except ValueError:  # too many terms
                continue
    return False


def outcome(name: str, share: float) -> str:
    X, clean, noise = SHAPES[name].sample(share, SEED)
    relations = find_relations(X)
    if recovers(relations, SHAPES[name], clean, noise):
        return "right, doubted" if relations.doubtful else "right"
    degrees = tuple(map(sum, relations.leading_terms))
    is_true = recovers(relations, SHAPES[name]._replace(degrees=degrees), clean, noise) if degrees else False
    if is_true and not relations.doubtful:
        return (
            "true laws of other degrees"
            if relations.dimension == SHAPES[name].dimension
            else "true, but too few"
        )
    if not relations.laws:
        return "nothing stated"
    return "other, says so" if relations.doubtful or "may be missing" in str(relations) else "other, sure"


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    shares, rows = SHARES[1:2] if quick else SHARES, []
    for name, shape in list(SHAPES.items())[: 1 if quick else None]:
        tried = [shape.sample(share, SEED) for share in shares] if name in STANDARD else []
        template = ("yes" if template_recovers(X, shape, *truth) else "no" for X, *truth in tried)
        rows.append([name, *(outcome(name, share) for share in shares), " / ".join(template)])
    header = ["Shape", *(f"{share:.1%}" for share in shares), "Recovered by `vanishing_ideal`"]
    totals = (
        f"- At {header[place]}: "
        + "; ".join(f"{n} {kind}" for kind, n in Counter(row[place] for row in rows).most_common())
        + "."
        for place in range(1, len(header) - 1)
    )
    publish("shapes", "\n\n".join([METHOD, "\n".join(totals), markdown_table(header, rows)]), quick=quick)


if __name__ == "__main__":
    main()
