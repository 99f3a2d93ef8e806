"""The time and memory that `find_relations` takes as a table grows, and how quickly it refuses a wide one.

The tables have three planted laws, and no stray rows or missing cells. Memory is the peak that
`tracemalloc` sees beyond the input, in a run of its own.
"""

import time
import tracemalloc
from collections.abc import Sequence

import numpy as np

from paper_experiments.planted_laws import FIRST_SEED, score
from paper_experiments.planted_tables import planted_table
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import find_relations

SIZES = [(100_000, 40), (1_000_000, 40), (2000, 20), (2000, 200)]
TOO_WIDE = 5000


def cost(rows: int, columns: int, *, memory: bool) -> list[str]:
    table = planted_table(FIRST_SEED, columns, 0, 0, rows=rows, count=3)
    start = time.process_time()
    relations = find_relations(table.X)
    seconds, megabytes = time.process_time() - start, ""
    if memory:
        tracemalloc.start()
        find_relations(table.X)
        megabytes = f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f}"
        tracemalloc.stop()
    return [f"{rows:,}", str(columns), str(sum(score(table, relations).found)), f"{seconds:.1f}", megabytes]


def refusal() -> str:
    X = np.random.default_rng(0).normal(size=(1000, TOO_WIDE))
    start = time.process_time()
    try:
        find_relations(X)
    except ValueError:
        return f"{TOO_WIDE:,} columns are refused after {time.process_time() - start:.2f} CPU seconds."
    return f"{TOO_WIDE:,} columns are not refused."


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    find_relations(planted_table(0, 10, 0, 0, rows=100).X)  # loads the compiled kernels
    sizes = [(300, 10)] if quick else SIZES
    lines = [cost(rows, columns, memory=rows >= 10**6) for rows, columns in sizes]
    table = markdown_table(["Rows", "Columns", "Laws found, of 3", "CPU s", "MB beyond the input"], lines)
    publish("law_costs", f"{table}\n\n{refusal()}", quick=quick)


if __name__ == "__main__":
    main()
