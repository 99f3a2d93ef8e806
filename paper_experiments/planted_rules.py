"""How many planted rules `find_relations` finds among 20 columns, and how often it finds one in noise.

Each table has 600 rows, two labels, two dates and one column y that a rule gives. The rule counts as found
if, with every eleventh y emptied, `fill` restores 90% of those cells to their last digit. The lawless tables
have the same columns without y, with a flag, clock times and random walks among them, and 30 to 600 rows.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import find_relations

FIRST_SEED = 9400  # the search was developed on the seeds below 10
TABLES, LAWLESS_TABLES = 4, 150  # of each kind, and in all


def _hhmm(minutes: Any) -> Any:
    return minutes // 60 % 24 * 100 + minutes % 60


def _with_blanks(table: pd.DataFrame) -> Any:
    table["b"], table["c"] = table.b.mask(table["count"] % 3 == 0), table.c.mask(table["count"] > 25)
    return table[["a", "b", "c"]].sum(axis=1)


def _with_clocks(table: pd.DataFrame) -> Any:
    planned, delay = (table.a * 100 % 1440).round(), table.b.round() - 10
    table["a"], table["b"] = _hhmm(planned), _hhmm(planned + delay)
    return delay


KINDS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "logarithm": lambda t: np.log10(t.a),
    "logarithm of a ratio": lambda t: np.log(t.a / t.b),
    "product with a function": lambda t: t.b * np.log(t.a),
    "exponential": lambda t: 5 * np.exp(-0.02 * t.a),
    "distance": lambda t: (t.a - t.b).abs(),
    "maximum": lambda t: np.maximum(t.a, t.b),
    "sum cut off": lambda t: (t.a - t.b).clip(lower=0),
    "product cut off": lambda t: (t.a * t["count"]).clip(upper=1500),
    "formula": lambda t: t.b * np.exp(-0.03 * t.a),
    "rounding up": lambda t: np.ceil(t.a / 12),
    "blanks": _with_blanks,
    "threshold flag": lambda t: 1 * (t["count"] >= 20),
    "comparison flag": lambda t: 1 * (t.a > t.b),
    "category flag": lambda t: 1 * (t.kind == "red"),
    "cases of a category": lambda t: (t.a * t.b * np.where(t.kind == "red", 0.07, 0.19)).round(2),
    "cases of a threshold": lambda t: t.a + t.b * np.where(t["count"] >= 10, 1, 2),
    "tiers": lambda t: (t.a * t.b * np.select([t["count"] >= 30, t["count"] >= 15], [0.8, 0.9], 1)).round(2),
    "case of zero": lambda t: t.a * (t.kind != "red"),
    "part of a date": lambda t: t.start.dt.month,
    "between dates": lambda t: (t.end - t.start).dt.days,
    "clock times": _with_clocks,
    "change": lambda t: t.groupby("shop").a.diff(),
    "running total": lambda t: t["count"].cumsum(),
    "group total": lambda t: t.groupby("shop").a.transform("sum"),
    "group mean": lambda t: t.groupby("shop").a.transform("mean"),
    "share of a group": lambda t: 100 * t.a / t.groupby("shop").a.transform("sum"),
    "absolute error": lambda t: 100 * (t.a / 2 - t.b).abs() / t.b,
    "case of a minority": lambda t: t.a * t["count"] / t.b + t.c * (t["count"] >= 30),
}


def _unrelated(rng: np.random.Generator, columns: int, rows: int) -> pd.DataFrame:
    """So many numeric columns, and the labels and dates."""
    table = pd.DataFrame(rng.uniform(2, 100, (rows, 3)).round(2), columns=list("abc"))
    table["count"] = rng.integers(0, 40, rows)
    for number in range(4, columns):
        table[f"x{number}"] = rng.lognormal(rng.uniform(0, 4), 0.6, rows).round(rng.integers(0, 4))
    table["kind"] = rng.choice(["red", "green", "blue"], rows)
    table["shop"] = [f"shop {code}" for code in rng.integers(0, 15, rows)]
    table["start"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1500, rows), unit="D")
    table["end"] = table.start + pd.to_timedelta(rng.integers(1, 90, rows), unit="D")
    return table


def planted_table(kind: str, seed: int, columns: int = 20, rows: int = 600) -> pd.DataFrame:
    table = _unrelated(np.random.default_rng([seed, list(KINDS).index(kind)]), columns - 1, rows)
    y = KINDS[kind](table).round(4)
    return table.assign(y=y)


def lawless_table(seed: int, columns: int = 20, rows: int = 600) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    table = _unrelated(rng, columns - 5, rows)
    table["flag"] = rng.random(rows) < rng.choice([0.05, 0.5])
    table[["leaves", "arrives"]] = _hhmm(rng.integers(0, 1440, (rows, 2)))
    table[["walk", "other_walk"]] = rng.normal(0.3, 1, (rows, 2)).cumsum(axis=0).round(1)
    return table


def _outcome(table: pd.DataFrame) -> tuple[bool, int, int, float]:
    """Whether y is restored, the wrong cells, the laws without y, and the seconds of the search."""
    start = time.process_time()
    relations = find_relations(table)
    seconds, emptied = time.process_time() - start, (table.index % 11 == 10) & table.y.notna()
    filled = relations.fill(table.assign(y=table.y.mask(emptied))).y if relations.laws else table.y * np.nan
    misses = (filled - table.y)[emptied].abs()
    strangers = sum("y" not in law.columns for law in relations.laws)
    return (misses < 0.011).mean() >= 0.9, int((misses >= 0.011).sum()), strangers, seconds


def main(arguments: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(arguments).quick
    seeds, lines = range(FIRST_SEED, FIRST_SEED + (1 if quick else TABLES)), []
    for kind in list(KINDS)[: 1 if quick else None]:
        found, wrong, false, seconds = zip(
            *(_outcome(planted_table(kind, seed)) for seed in seeds), strict=True
        )
        lines.append([kind, len(seeds), sum(found), sum(wrong), sum(false), f"{np.median(seconds):.1f}"])
    count = 1 if quick else LAWLESS_TABLES
    tables = (lawless_table(FIRST_SEED + seed, rows=(30, 100, 600)[seed % 3]) for seed in range(count))
    # A rare flag may be constant in a short table, and saying so is no false law.
    stated = sum(any(len(law.columns) > 1 for law in find_relations(table).laws) for table in tables)
    header = ["Kind", "Tables", "Found", "Cells filled wrongly", "False laws", "Median CPU s"]
    text = f"{markdown_table(header, lines)}\n\nOf {count} lawless tables, {stated} got a law."
    publish("planted_rules", text, quick=quick)


if __name__ == "__main__":
    main()
