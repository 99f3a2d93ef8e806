"""Does find_relations give the whole ideal of a variety? It needs Singular, and `POLYIDEAL_DATA`."""

import time
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from paper_experiments.corpus.case import data_folder
from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.variety_catalog import FURTHER, VARIETIES, Variety, degrees_and_dimension, is_its_ideal
from polyideal import Relations, find_relations

ROWS, NOISE, SEED = 1000, 0.001, 2
METHOD = """# Whole ideals of varieties

`python -m paper_experiments.varieties` draws 1,000 points of each variety once, and calls `find_relations`
with its defaults. Exact points must give the ideal that Singular computes from the parametrization. Points
with noise of 0.1% of half the widest column's range must give that ideal once rounded, or the degrees of its
generators. Both must leave its dimension. Times are CPU seconds on one thread of a shared AMD EPYC."""


def outcome(relations: Relations, *, is_right: bool) -> str:
    if is_right:
        return "right, doubted" if relations.doubtful else "right"
    if len(relations.laws) > len(relations.generators) and not relations.doubtful:
        return "stated by cases"
    is_said = relations.doubtful or "may be missing" in str(relations) or not relations.laws
    return "missed, and says so" if is_said else "missed silently"


def row(variety: Variety, seed: int) -> list[object]:
    rng = np.random.default_rng(seed)
    clean, (degrees, dimension) = variety.points(ROWS, rng), degrees_and_dimension(variety)
    cells: list[object] = [
        " ".join(f"{degree}×{count}" for degree, count in Counter(degrees).items()),
        dimension,
    ]
    for share in (0, NOISE):
        start = time.process_time()
        found = find_relations(clean + share * np.ptp(clean, axis=0).max() / 2 * rng.normal(size=clean.shape))
        seconds = time.process_time() - start
        is_right = is_its_ideal(variety, found.rationalize().to_singular())
        if share:
            is_right |= sorted(map(sum, found.leading_terms)) == degrees
        split = f"{len(found.components())} of {len(variety.components)}"
        split += ", and says so" * ("may be a union" in str(found))
        verdict = outcome(found, is_right=is_right and found.dimension == dimension)
        if share and is_right and sorted(map(sum, found.leading_terms)) != degrees:
            verdict = "the ideal, by other degrees"
        cells += [verdict, split, f"{seconds:.1f}"]
    return cells


def section(varieties: Mapping[str, Variety]) -> str:
    rows = [[name, *row(variety, SEED)] for name, variety in varieties.items()]
    header = ["Variety", "Degree × generators", "Dimension"]
    header += [cell for kind in ("Exact", "Noisy") for cell in (kind, "Components", "CPU s")]
    totals = (
        f"{header[place]}: "
        + "; ".join(f"{n} {kind}" for kind, n in Counter(each[place] for each in rows).items())
        for place in (3, 6)
    )
    return ". ".join(totals) + f".\n\n{markdown_table(header, rows)}"


def cyclooctane() -> str:
    table, start = pd.read_csv(data_folder() / "series/cyclooctane.csv"), time.process_time()
    found = find_relations(table)
    seconds = time.process_time() - start
    sizes = Counter((each.total_degree(), len(each.terms())) for each in found.generators)
    return "\n\n".join(
        [
            f"The {len(table):,} conformations of Martin and others take {seconds:.1f} CPU seconds. The laws "
            f"leave the dimension {found.dimension}, with {len(found.doubts)} doubts. "
            f"Components: {len(found.components())}. The result ends: {str(found).splitlines()[-1]}",
            markdown_table(
                ["Degree", "Terms", "Laws"], [[*size, count] for size, count in sorted(sizes.items())]
            ),
        ]
    )


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    find_relations(VARIETIES["nodal cubic"].points(100, np.random.default_rng(0)))  # loads the libraries
    known = dict(list(VARIETIES.items())[: 1 if quick else None])
    parts = [METHOD, "## Varieties on which the search was developed, with other seeds", section(known)]
    if not quick:
        parts += ["## Further varieties, after whose first run the search was mended once", section(FURTHER)]
        parts += ["## Cyclo-octane, on which it was developed", cyclooctane()]
    publish("varieties", "\n\n".join(parts), quick=quick)


if __name__ == "__main__":
    main()
