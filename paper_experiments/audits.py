"""Plant typing errors in public tables, learn the laws from the dirty table, and check and fill it.

The tables are read from ``$POLYIDEAL_DATA/tables/``. The time of `check` is measured on a made-up table.
"""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from paper_experiments.report import argument_parser, markdown_table, publish
from polyideal import find_relations

SHARE = 0.02
COLUMNS = {
    "ais": ["bmi", "wt", "ht"],
    "ames": ["area", "Bsmt.Unf.SF"],
    "cia_factbook": ["birth_rate", "population_growth_rate"],
    "diamonds": ["depth", "z"],
    "evals": ["cls_students", "bty_avg"],
    "fastfood": ["cal_fat"],
    "midwest": ["poptotal", "percwhite"],
    "mlb_players_18": ["H", "OPS"],
    "mlb_teams": ["earned_run_average", "earned_runs_allowed"],
}


def mistyped(value: float, rng: np.random.Generator) -> float:
    """Another number: with a shifted decimal point, a wrong sign, or one of its first two digits changed."""
    kind, digits = rng.integers(4), f"{abs(value):.9e}".replace(".", "")
    if kind == 0:
        return value * rng.choice([10, 0.1])
    if kind == 1:
        return -value
    if kind == 2 and digits[0] != digits[1]:
        digits = digits[1] + digits[0] + digits[2:]
    else:
        digits = rng.choice([digit for digit in "123456789" if digit != digits[0]]) + digits[1:]
    return np.sign(value) * float(f"{digits[0]}.{digits[1:]}")


def audit(table: pd.DataFrame, column: str, seed: int) -> list[int]:
    """The counts of one line of the result. The cells mistyped for `check` are emptied for `fill`."""
    rng, values = np.random.default_rng(seed), table[column].to_numpy(float)
    own = find_relations(table)
    law_columns = next((law.columns for law in own.laws if column in law.columns), (column,))
    usable = np.flatnonzero(table[list(law_columns)].notna().all(axis=1) & (values != 0))
    planted = np.sort(rng.choice(usable, round(SHARE * len(table)), replace=False))
    typed, emptied = values.copy(), values.copy()
    typed[planted], emptied[planted] = [mistyped(value, rng) for value in values[planted]], np.nan

    dirty = table.assign(**{column: typed})
    relations = find_relations(dirty)
    report = relations.check(dirty)
    findings = report.to_frame().query("row in @planted").dropna(subset="column")
    named = findings.groupby("row").column.agg(lambda columns: column in set(columns))
    alarms, before = np.setdiff1d(report.rows, planted), own.check(table).rows
    misses = np.abs(relations.fill(table.assign(**{column: emptied}))[column].to_numpy() - values)[planted]
    step = np.diff(np.unique(values[np.isfinite(values)])).min()
    return [
        len(planted),
        np.isin(planted, report.rows).sum(),
        named.sum(),
        len(named) - named.sum(),
        len(np.setdiff1d(alarms, before)),
        len(np.intersect1d(alarms, before)),
        np.isfinite(misses).sum(),
        np.sum(misses <= 1.001 * step),
    ]


def least_time(function: Callable[[], object]) -> float:
    times = []
    for _ in range(5):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def speed(rows: int) -> list[list[str]]:
    """For two kinds of law: the time of `check` over that of `evaluate`, and the false alarms."""
    rng = np.random.default_rng(0)
    height, weight, direction = (
        rng.normal(1.7, 0.1, rows),
        rng.normal(75, 10, rows),
        rng.normal(size=(rows, 3)),
    )
    tables = {
        "rounded quotient": np.c_[height.round(2), weight.round(1), (weight / height**2).round(1)],
        "noisy sphere": direction / np.linalg.norm(direction, axis=1)[:, None]
        + rng.normal(0, 0.01, (rows, 3)),
    }
    lines = []
    for name, X in tables.items():
        relations = find_relations(X[:3000])
        times = [
            least_time(lambda method=method, X=X: method(X))
            for method in (relations.check, relations.evaluate)
        ]
        lines.append([name, f"{rows:,}", f"{times[0] / times[1]:.1f}", str(len(relations.check(X).rows))])
    return lines


def main(argv: Sequence[str] | None = None) -> None:
    quick = argument_parser(__doc__).parse_args(argv).quick
    folder, lines = Path(os.environ["POLYIDEAL_DATA"]) / "tables", []
    for name, columns in ({"ais": ["bmi"]} if quick else COLUMNS).items():
        table = pd.read_csv(folder / f"{name}.csv")
        lines += [[name, column, *audit(table, column, seed)] for seed, column in enumerate(columns)]
    lines.append(["all", "", *np.sum([line[2:] for line in lines], axis=0)])
    header = ["Table", "Column", "Planted", "Caught", "Cell named", "Another cell named", "New alarms"]
    header += ["Alarms that the untouched table has too", "Filled", "Filled to the last digit"]
    timing = markdown_table(
        ["Law", "Rows", "check over evaluate", "False alarms"], speed(5000 if quick else 10**6)
    )
    publish("audits", f"{markdown_table(header, lines)}\n\n{timing}", quick=quick)


if __name__ == "__main__":
    main()
