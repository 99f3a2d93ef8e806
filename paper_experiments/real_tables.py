"""The laws that `find_relations` finds in public tables, untouched and with default arguments.

The tables and the list of their known laws are read from ``$POLYIDEAL_DATA/tables/``. A known law counts
as found if it follows from the stated ones. The search was developed on these tables.
"""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import sympy

from paper_experiments.law_scoring import follows, stated_laws
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import Relations, find_relations


class Outcome(NamedTuple):
    relations: Relations
    found: list[bool]  # for each known law
    seconds: float


def known_laws(folder: Path) -> dict[str, list[str]]:
    """By file: expressions that are about zero, with `_` for each `.` in a column's name."""
    listed = pd.read_csv(folder / "laws.csv")
    return {file: list(group.law.dropna()) for file, group in listed.groupby("file", sort=False)}


def run(path: Path, known: Sequence[str]) -> Outcome:
    table = pd.read_csv(path)
    start = time.process_time()
    relations = find_relations(table)
    seconds = time.process_time() - start
    cells = table[list(map(str, relations.variables))]
    symbols = {name: sympy.Symbol(name) for name in cells.columns.str.replace(".", "_")}
    stated, found = [polynomial for polynomial, _ in stated_laws(relations)], []
    for text in known:
        law = {
            term: float(value)
            for term, value in sympy.Poly(sympy.parse_expr(text, symbols), *symbols.values()).terms()
        }
        own = cells.loc[:, np.any(list(law), axis=0)]
        rows = cells[(own.abs() > 0).all(axis=1)].fillna(1.0).to_numpy(float)[:25]
        found.append(follows(law, stated, rows))
    return Outcome(relations, found, seconds)


def _row(file: str, outcome: Outcome) -> list[object]:
    laws = outcome.relations.laws
    return [
        file,
        len(outcome.found),
        sum(outcome.found),
        len(laws),
        sum(bool(law.doubts) for law in laws),
        max((len(polynomial) for polynomial, _ in stated_laws(outcome.relations)), default=0),
        f"{outcome.seconds:.1f}",
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    folder = Path(os.environ["POLYIDEAL_DATA"]) / "tables"
    known = {file: laws for file, laws in known_laws(folder).items() if not quick or file == "ais.csv"}
    find_relations(pd.read_csv(folder / "ais.csv"))  # loads the compiled kernels
    outcomes = {file: run(folder / file, laws) for file, laws in known.items()}
    found = [flag for outcome in outcomes.values() for flag in outcome.found]
    header = ["Table", "Known laws", "Found", "Laws stated", "With a doubt", "Most terms", "CPU s"]
    answers = "\n\n".join(f"{file}: {outcome.relations}" for file, outcome in outcomes.items())
    sections = [
        f"{sum(found)} of {len(found)} known laws are found.",
        markdown_table(header, (_row(file, outcome) for file, outcome in outcomes.items())),
        f"```text\n{answers}\n```",
    ]
    publish("real_tables", "\n\n".join(sections), quick=quick)


if __name__ == "__main__":
    main()
