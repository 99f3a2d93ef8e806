"""How many planted laws `find_relations` finds in wide, dirty tables, and how many false ones it states.

Each table has 2,000 rows and one to four laws. The seeds take turns at 0%, 10% and 30% of stray rows, and
of missing cells. A stated law is true if it holds on the table's values before any noise, rounding or
damage. A planted law is found if it follows from the true laws that are stated.
"""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from paper_experiments.law_scoring import Polynomial, follows, stated_laws, term_values
from paper_experiments.planted_tables import FAMILIES, PlantedTable, planted_table
from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import Relations, find_relations

FIRST_SEED = 9000  # the search was developed on the seeds below 1,000
DAMAGE = list(product([0, 0.1, 0.3], repeat=2))  # the shares of missing cells and of stray rows
TABLES = {10: 54, 40: 27, 200: 3}  # by the number of columns
TOLERANCE = 0.003  # of a law's residual on the clean values, as a share of its largest term


@dataclass(frozen=True)
class Outcome:
    table: PlantedTable
    found: list[bool]  # for each planted law
    found_without_doubt: list[bool]
    false: int  # laws stated with no doubt
    false_with_doubt: int
    seconds: float


def run(seed: int, columns: int) -> Outcome:
    missing, strays = DAMAGE[seed % len(DAMAGE)]
    table = planted_table(seed, columns, strays, missing)
    start = time.process_time()
    relations = find_relations(table.X)
    return score(table, relations, time.process_time() - start)


def score(table: PlantedTable, relations: Relations, seconds: float = 0.0) -> Outcome:
    clean = table.clean[:200]
    stated = stated_laws(relations)
    true = [(polynomial, doubted) for polynomial, doubted in stated if _holds(polynomial, clean)]
    false = Counter(doubted for polynomial, doubted in stated if not _holds(polynomial, clean))
    planted = [law.polynomial(clean.shape[1]) for law in table.laws]
    found, sure = (
        [
            follows(law, [polynomial for polynomial, doubted in true if doubted <= allowed], clean[:9])
            for law in planted
        ]
        for allowed in (True, False)
    )
    return Outcome(table, found, sure, false[False], false[True], seconds)


def _holds(polynomial: Polynomial, X: np.ndarray) -> bool:
    terms = term_values(polynomial, X)
    return bool(np.quantile(np.abs(terms.sum(axis=1)) / np.abs(terms).max(axis=1), 0.8) < TOLERANCE)


def _row(label: object, outcomes: Sequence[Outcome]) -> list[object]:
    found = [flag for outcome in outcomes for flag in outcome.found]
    sure = [flag for outcome in outcomes for flag in outcome.found_without_doubt]
    return [
        label,
        len(outcomes),
        len(found),
        f"{np.mean(found):.1%}",
        f"{np.mean(sure):.1%}",
        sum(outcome.false > 0 for outcome in outcomes),
        sum(outcome.false_with_doubt > 0 for outcome in outcomes),
        f"{np.median([outcome.seconds for outcome in outcomes]):.1f}",
    ]


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    find_relations(planted_table(0, 10, 0, 0, rows=100).X)  # compiles the kernels
    tables = {10: 1} if quick else TABLES
    outcomes = {
        columns: [run(FIRST_SEED + seed, columns) for seed in range(count)]
        for columns, count in tables.items()
    }
    narrow = [outcome for columns, group in outcomes.items() if columns <= 40 for outcome in group]
    header = [
        "Tables",
        "Laws",
        "Found",
        "Found, no doubt",
        "Tables with a false law, no doubt",
        "With a doubt",
        "Median CPU s",
    ]
    by_damage = (
        _row(f"{missing:.0%}, {strays:.0%}", group)
        for missing, strays in DAMAGE
        if (
            group := [each for each in narrow if (each.table.missing, each.table.strays) == (missing, strays)]
        )
    )
    pairs = [
        (law.family, found) for each in narrow for law, found in zip(each.table.laws, each.found, strict=True)
    ]
    counts = Counter(pairs)
    by_family = (
        [family, counts[family, True] + counts[family, False], counts[family, True]] for family in FAMILIES
    )
    sections = [
        markdown_table(["Columns", *header], (_row(columns, group) for columns, group in outcomes.items())),
        "Up to 40 columns, by the damage and by the kind of law:",
        markdown_table(["Missing cells, stray rows", *header], by_damage),
        markdown_table(["Kind", "Laws", "Found"], by_family),
    ]
    publish("planted_laws", "\n\n".join(sections), quick=quick)


if __name__ == "__main__":
    main()
