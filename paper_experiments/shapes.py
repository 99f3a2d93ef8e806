"""Does find_relations recover shapes from noisy points, and leave solid clouds alone?

A shape is recovered when the relations have exactly its degrees, and its clean points lie within the noise
of their zero sets. The template gets the best of five values of psi for each set of points.
"""

import time
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.shape_catalog import CLOUDS, DEVELOPMENT, HELD_OUT, STANDARD, Shape, solid_cloud
from polyideal import Ideal, Relations, find_relations, vanishing_ideal

SHARES = (0.001, 0.01, 0.03)
PSIS = (0.001, 0.003, 0.01, 0.03, 0.1)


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


def shape_table(shapes: Mapping[str, Shape], shares: Sequence[float], seeds: range, *, template: bool) -> str:
    rows, solved, wrong = [], Counter(), Counter()
    for name, shape in shapes.items():
        cells, baseline, seconds = [], [], []
        for share in shares:
            right = 0
            for seed in seeds:
                X, clean, noise = shape.sample(share, seed)
                start = time.process_time()
                relations = find_relations(X)
                seconds.append(time.process_time() - start)
                if recovers(relations, shape, clean, noise):
                    right += 1
                else:
                    wrong[
                        "doubtful" if relations.doubtful else "sure" if relations.leading_terms else "none"
                    ] += 1
            cells.append(right)
            solved[share] += right >= 0.9 * len(seeds)
            if template:
                X, clean, noise = shape.sample(share, seeds[0])
                baseline.append("yes" if template_recovers(X, shape, clean, noise) else "no")
        rows.append(
            [name, *cells, f"{np.median(seconds):.2f}", *([" / ".join(baseline)] if template else [])]
        )
    header = ["Shape", *(f"{share:.1%}" for share in shares), "Seconds", *["Template, one seed"] * template]
    totals = ", ".join(f"{solved[share]} at {share:.1%}" for share in shares)
    return (
        f"{markdown_table(header, rows)}\n\n"
        f"Of {len(shapes)} shapes, recovered in 90% of the seeds: {totals}. "
        f"Of the {wrong.total()} other answers, {wrong['doubtful']} are marked doubtful, {wrong['none']} are "
        f'"no relation", and {wrong["sure"]} state relations with no doubt.'
    )


def cloud_table(count: int) -> str:
    found = Counter(
        CLOUDS[seed % 4] for seed in range(count) if find_relations(solid_cloud(seed)).leading_terms
    )
    return markdown_table(
        ["Cloud", "Tried", "With a relation"], [[kind, count // 4, found[kind]] for kind in CLOUDS]
    )


def growth_table(counts: Sequence[int]) -> str:
    rows = []
    for name in ("circle", "torus", "rotations"):
        seconds = []
        for count in counts:
            X = STANDARD[name].sample(0.01, 0, count)[0]
            start = time.process_time()
            degrees = tuple(map(sum, find_relations(X).leading_terms))
            seconds.append(
                f"{time.process_time() - start:.2f}" + " (wrong)" * (degrees != STANDARD[name].degrees)
            )
        rows.append([name, *seconds])
    return markdown_table(["CPU seconds", *(f"{count:,} points" for count in counts)], rows)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="for each shape, with 20 clouds a seed")
    options = parser.parse_args(arguments)
    quick, count = options.quick, options.seeds
    find_relations(STANDARD["circle"].sample(0.01, 0)[0])  # compiles the kernels
    seeds, shares = (range(100, 101), SHARES[1:2]) if quick else (range(100, 100 + count), SHARES)
    sections = {}
    for title, shapes in {"Standard": STANDARD, "Development": DEVELOPMENT, "Further": HELD_OUT}.items():
        chosen = dict(list(shapes.items())[:1]) if quick else shapes
        tried = seeds[:3] if shapes is DEVELOPMENT else seeds
        heading = f"{title} shapes: seeds recovered, of {len(tried)}"
        sections[heading] = shape_table(chosen, shares, tried, template=shapes is STANDARD and count > 1)
    sections["Solid clouds in 2 to 6 variables"] = cloud_table(4 if quick else 20 * count)
    if not quick and count > 1:
        sections["Time against the number of points"] = growth_table([10**4, 10**5, 10**6])
    publish("shapes", "\n\n".join(f"## {title}\n\n{text}" for title, text in sections.items()), quick=quick)


if __name__ == "__main__":
    main()
