"""How often `find_formula` recovers a known formula, and how often Operon does in ten times the time.

Each part stores one line per formula in results/formulas.jsonl, and results/formulas.md sums up all the
parts that are stored. The Feynman parts need POLYIDEAL_DATA, and "operon" needs the extra of that name.
"""

import json
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from paper_experiments import formula_operon, report
from paper_experiments.formula_scoring import Case, feynman, is_recovered, other_sciences
from polyideal import find_formula

STORE = report.RESULTS / "formulas.jsonl"
OPERON_TIME = 10  # times ours on the same formula
Record = dict[str, Any]


class Part(NamedTuple):
    title: str
    noise: float
    rows: int = 10_000
    unrelated: int = 0


PARTS = {
    "clean": Part("Feynman, no noise", 0.0),
    "1%": Part("Feynman, 1% noise", 0.01),
    "10%": Part("Feynman, 10% noise", 0.1),
    "unrelated": Part("Feynman, 1% noise, five unrelated columns", 0.01, unrelated=5),
    "200": Part("Feynman, 1% noise, 200 rows", 0.01, rows=200),
    "other": Part("Other sciences, 1% noise", 0.01),
    "operon": Part("Feynman, 1% noise, beside Operon", 0.01),
}


def measure(name: str, case: Case) -> Record:
    part = PARTS[name]
    X, y = case.sample(part.rows, part.noise, part.unrelated)
    start = time.process_time()
    formula = find_formula(X, y, progress=False)
    seconds = time.process_time() - start
    record = {
        "part": name,
        "name": case.name,
        "recovered": is_recovered(formula.expression, case, part.unrelated),
        "doubtful": formula.doubtful,
        "seconds": round(seconds, 2),
    }
    if name == "operon":
        expressions, taken = formula_operon.front(X, y, OPERON_TIME * seconds)
        record |= {
            "operon": formula_operon.any_recovers(expressions, case),
            "operon_seconds": round(taken, 1),
        }
    return record


def _summary(title: str, records: Sequence[Record]) -> list[object]:
    seconds = [record["seconds"] for record in records]
    return [
        title,
        f"{sum(record['recovered'] for record in records)} of {len(records)}",
        sum(not record["recovered"] and not record["doubtful"] for record in records),
        sum(record["recovered"] and record["doubtful"] for record in records),
        f"{np.median(seconds):.1f}",
        f"{max(seconds):.0f}",
    ]


def sections(records: Sequence[Record]) -> Iterator[str]:
    parts = {name: own for name in PARTS if (own := [record for record in records if record["part"] == name])}
    header = ["Data", "Recovered", "Wrong, with no doubt", "Right, with a doubt", "Median s", "Longest s"]
    yield report.markdown_table(header, [_summary(PARTS[name].title, own) for name, own in parts.items()])
    if beside := parts.get("operon"):
        ratio = sum(record["operon_seconds"] for record in beside) / sum(
            record["seconds"] for record in beside
        )
        yield (
            f"On the {len(beside)} formulas of the last row, Operon recovers "
            f"{sum(record['operon'] for record in beside)}, in {ratio:.1f} times the CPU time."
        )
    for name, own in parts.items():
        missed = [
            record["name"] + "*" * (not record["doubtful"]) for record in own if not record["recovered"]
        ]
        yield f"Missed in {PARTS[name].title} (* without a doubt): {', '.join(missed) or 'none'}."


def main(argv: Sequence[str] | None = None) -> None:
    parser = report.argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth formula only")
    arguments = parser.parse_args(argv)
    if arguments.quick:
        records = [measure("other", Case("quick", "2.5*a/b", {"a": (1, 5), "b": (1, 5)}))]
    else:
        for name in arguments.parts:
            cases = other_sciences() if name == "other" else feynman()
            new = [measure(name, case) for case in cases[arguments.every // 2 :: arguments.every]]
            stored = map(json.loads, STORE.read_text("utf-8").splitlines() if STORE.exists() else [])
            records = [record for record in stored if record["part"] != name] + new
            STORE.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    report.publish("formulas", "\n\n".join(sections(records)), quick=arguments.quick)


if __name__ == "__main__":
    main()
