"""How many derived columns of eight public tables `fill` restores, where the rules are no polynomials.

`find_relations` reads each untouched file with its default arguments. Then every eleventh cell of one derived
column is emptied, and `fill` writes them again. The column counts as restored if 90% come back within its
tolerance. The list of columns is model-labelled, and the search for rules was developed on these tables.
"""

import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import find_relations


def _numbers(cells: pd.Series) -> pd.Series:
    """Amounts such as $1,200.50, in which brackets mean a negative one."""
    texts = cells.astype(str).str.replace(r"[$, )]", "", regex=True).str.replace("(", "-")
    return pd.to_numeric(texts, errors="coerce")


def _lines(path: Path, derived: pd.DataFrame) -> Iterator[list[Any]]:
    table, start = pd.read_csv(path), time.process_time()
    relations = find_relations(table)
    seconds = time.process_time() - start
    for column, tolerance in zip(derived.column, derived.tolerance, strict=True):
        emptied = (table.index % 11 == 0) & table[column].notna()
        filled = relations.fill(table.assign(**{column: table[column].mask(emptied)}))[column]
        misses = (_numbers(filled) - _numbers(table[column]))[emptied].abs()
        right, wrong = int((misses <= tolerance).sum()), int((misses > tolerance).sum())
        yield [path.name, column, int(emptied.sum()), right, wrong, f"{seconds:.1f}"]


def main(arguments: Sequence[str] | None = None) -> None:
    quick, folder = (
        argument_parser(__doc__).parse_args(arguments).quick,
        Path(os.environ["POLYIDEAL_DATA"]) / "rules",
    )
    files = list(pd.read_csv(folder / "derived.csv").groupby("file"))
    lines = [line for file, derived in files[-1 if quick else 0 :] for line in _lines(folder / file, derived)]
    restored = sum(right >= 0.9 * emptied for _, _, emptied, right, _, _ in lines)
    right, wrong = (sum(line[place] for line in lines) for place in (3, 4))
    table = markdown_table(["Table", "Column", "Emptied", "Right", "Wrong", "CPU s of the search"], lines)
    summary = f"{restored} of {len(lines)} columns are restored. "
    summary += f"Of {right + wrong:,} filled cells, {wrong} are wrong."
    publish("real_rules", f"{summary}\n\n{table}", quick=quick)


if __name__ == "__main__":
    main()
