"""How often `find_formula` recovers a known formula, and how often Operon does in ten times the time.

Each part stores one line per formula in results/formulas.jsonl, and results/formulas.md sums up all the
parts that are stored. The Feynman parts need POLYIDEAL_DATA, and "operon" needs the extra of that name.
A run that was stopped goes on with --resume.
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
    "operon": Part("Operon on Feynman, 1% noise", 0.01),
}


def measure(name: str, case: Case) -> Record:
    part = PARTS[name]
    X, y = case.sample(part.rows, part.noise, part.unrelated)
    start = time.process_time()
    formula = find_formula(X, y, progress=False)
    seconds = time.process_time() - start
    record: Record = {"part": name, "name": case.name}
    if name == "operon":
        expressions, seconds = formula_operon.front(X, y, OPERON_TIME * seconds)
        record["recovered"] = formula_operon.any_recovers(expressions, case)
    else:
        record["recovered"] = is_recovered(formula.expression, case, part.unrelated)
        record |= {"doubtful": formula.doubtful, "found": formula.to_text().splitlines()[1].strip()}
    return record | {"seconds": round(seconds, 2)}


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
    operon = parts.pop("operon", [])
    header = ["Data", "Recovered", "Wrong, with no doubt", "Right, with a doubt", "Median s", "Longest s"]
    yield report.markdown_table(header, [_summary(PARTS[name].title, own) for name, own in parts.items()])
    ours = {record["name"]: record for record in parts.get("1%", [])}
    if pairs := [(record, ours[record["name"]]) for record in operon if record["name"] in ours]:
        recovered, seconds = (
            [sum(record[field] for record in side) for side in zip(*pairs, strict=True)]
            for field in ("recovered", "seconds")
        )
        yield (
            f"On {len(pairs)} of the Feynman equations at 1% noise, Operon recovers {recovered[0]} in "
            f"{seconds[0]:.0f} s, and find_formula {recovered[1]} in {seconds[1]:.0f} s."
        )
    for name, own in parts.items():
        missed = [
            record["name"] + "*" * (not record["doubtful"]) for record in own if not record["recovered"]
        ]
        yield f"Missed in {PARTS[name].title} (* without a doubt): {', '.join(missed) or 'none'}."


def run_part(name: str, resume: bool) -> list[Record]:
    """Measure a part, and store each record at once. Returns the records of all the stored parts."""
    records = list(map(json.loads, STORE.read_text("utf-8").splitlines() if STORE.exists() else []))
    records = [record for record in records if resume or record["part"] != name]
    done = {record["name"] for record in records if record["part"] == name}
    for case in other_sciences() if name == "other" else feynman():
        if case.name not in done:
            records.append(measure(name, case))
            STORE.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return records


def main(argv: Sequence[str] | None = None) -> None:
    parser = report.argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--resume", action="store_true", help="keep the stored records of these parts")
    arguments = parser.parse_args(argv)
    # This also loads the compiled loops, whose time would otherwise count for the first formula.
    records = [measure("other", Case("quick", "2.5*a/b", {"a": (1, 5), "b": (1, 5)}))]
    for name in [] if arguments.quick else arguments.parts:
        records = run_part(name, arguments.resume)
    report.publish("formulas", "\n\n".join(sections(records)), quick=arguments.quick)


if __name__ == "__main__":
    main()
