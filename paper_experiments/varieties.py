"""Does find_relations give the whole ideal of a variety? Singular, which must be installed, is the referee.

On exact points the generators must generate the variety's ideal. With noise they must do so once rounded, or
have the degrees of its generators; and they must leave its dimension.
The noise is 0.1% of half the widest column's range.
"""

import time
from collections import Counter
from collections.abc import Sequence

import numpy as np

from paper_experiments.report import argument_parser, markdown_table, publish
from paper_experiments.variety_catalog import VARIETIES, Variety, degrees_and_dimension, is_its_ideal
from polyideal import Relations, find_relations

ROWS, NOISE = 1000, 0.001


def outcome(relations: Relations, *, is_right: bool) -> str:
    if is_right:
        return "right, doubted" if relations.doubtful else "right"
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
        verdict = outcome(found, is_right=is_right and found.dimension == dimension)
        if share and is_right and sorted(map(sum, found.leading_terms)) != degrees:
            verdict = "the ideal, by other degrees"
        cells += [verdict, split, f"{seconds:.1f}"]
    return cells


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    find_relations(VARIETIES["nodal cubic"].points(100, np.random.default_rng(0)))  # compiles the kernels
    # The search was developed on these varieties, with the seed 0.
    rows = [
        [name, *row(variety, seed=1)] for name, variety in list(VARIETIES.items())[: 1 if quick else None]
    ]
    header = ["Variety", "Degree × generators", "Dimension"]
    header += [cell for kind in ("Exact", "Noisy") for cell in (kind, "Components", "CPU s")]
    totals = (
        f"{header[place]}: "
        + "; ".join(f"{n} {kind}" for kind, n in Counter(each[place] for each in rows).items())
        for place in (3, 6)
    )
    publish("varieties", f"{markdown_table(header, rows)}\n\n" + ". ".join(totals) + ".", quick=quick)


if __name__ == "__main__":
    main()
