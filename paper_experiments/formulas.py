"""How often `find_formula` recovers a known formula, and how often Operon does in ten times the time.

Each part stores one line per formula and seed in results/formulas.jsonl, and results/formulas.md sums up all
the parts that are stored. They need POLYIDEAL_DATA, and "operon" needs the extra of that name. A run that was
stopped goes on with --resume. The outcomes are those of the corpus, on rows from other seeds.
"""

import json
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from paper_experiments import formula_operon, report
from paper_experiments.corpus import formulas as corpus
from paper_experiments.corpus.case import Outcome, Scored, data_folder
from paper_experiments.formula_scoring import Case, feynman

STORE = report.RESULTS / "formulas.jsonl"
SEEDS = {"clean": (1401, 1402), "1%": (1403, 1404), "10%": (1405, 1406), "srsd": (1407,), "operon": (301,)}
ROWS = 10_000
OPERON_TIME = 10  # times ours on the same formula
NOISE = {"clean": 0.0, "1%": 0.01, "10%": 0.1}
PARTS = {
    "clean": "Feynman, no noise",
    "1%": "Feynman, 1% noise",
    "10%": "Feynman, 10% noise",
    "srsd": "SRSD, no noise",
    "operon": "Operon on Feynman, 1% noise",
}
METHOD = (
    "Each count is the mean over the seeds, with the default arguments: 10,000 uniform rows for Feynman, "
    "with noise as a share of the target's root mean square, and 2,000 for SRSD. The search and the prior "
    "were developed on these equations, with other seeds. "
    "The [corpus](../corpus/README.md#outcomes) defines the "
    "outcomes. In SRSD's I.41.16 the target's own arithmetic loses most of its digits, and the formula's "
    "limit is found down to that noise. Times are CPU seconds on one core of a shared AMD EPYC, and include "
    "the scoring."
)
Record = dict[str, Any]
Run = Callable[[np.random.Generator], Scored]


def runs(part: str) -> dict[str, Run]:
    if part == "srsd":
        lines = (data_folder() / "benchmarks/srsd.jsonl").read_text("utf-8").splitlines()
        return {problem["name"]: partial(corpus.srsd, problem) for problem in map(json.loads, lines)}
    if part == "operon":
        return {case.name: partial(_operon, case) for case in feynman()}
    return {case.name: partial(corpus.benchmark, case, ROWS, NOISE[part]) for case in feynman()}


def _operon(case: Case, rng: np.random.Generator) -> Scored:
    seconds = measure("1%", case.name, 0, partial(corpus.benchmark, case, ROWS, NOISE["1%"]))["seconds"]
    rows = case.sample(ROWS, NOISE["1%"], seed=rng.integers(2**32))
    expressions, _ = formula_operon.front(*rows, OPERON_TIME * seconds)
    return Outcome.of(right=formula_operon.any_recovers(expressions, case), doubted=True), ""


def measure(part: str, name: str, seed: int, run: Run) -> Record:
    start = time.process_time()
    outcome, formula = run(np.random.default_rng([seed, zlib.crc32(name.encode())]))
    found = "".join(str(formula).splitlines()[1:2]).strip()
    seconds = round(time.process_time() - start, 2)
    return {
        "part": part,
        "name": name,
        "seed": seed,
        "outcome": str(outcome),
        "found": found,
        "seconds": seconds,
    }


def _is_right(record: Record) -> bool:
    return record["outcome"] in (Outcome.RIGHT, Outcome.RIGHT_DOUBTED)


def _summary(title: str, records: Sequence[Record]) -> list[object]:
    seconds, counts = (
        [record["seconds"] for record in records],
        Counter(record["outcome"] for record in records),
    )
    by_seed = Counter(record["seed"] for record in records if _is_right(record))
    seeds = len(by_seed) or 1
    return [
        title,
        f"{by_seed.total() / seeds:g} of {len(records) // seeds}",
        ", ".join(map(str, by_seed.values())),
        f"{counts[Outcome.SURE_AND_WRONG] / seeds:g}",
        f"{counts[Outcome.RIGHT_DOUBTED] / seeds:g}",
        f"{np.median(seconds):.1f}",
        f"{max(seconds):.0f}",
    ]


def sections(records: Sequence[Record]) -> Iterator[str]:
    parts = {name: own for name in PARTS if (own := [record for record in records if record["part"] == name])}
    operon = parts.pop("operon", [])
    header = [
        "Data",
        "Recovered",
        "By seed",
        "Sure and wrong",
        "Right, with a doubt",
        "Median s",
        "Longest s",
    ]
    yield report.markdown_table(header, [_summary(PARTS[name], own) for name, own in parts.items()])
    yield METHOD
    if operon:
        yield (
            f"Operon, a genetic symbolic regression, recovers {sum(map(_is_right, operon))} of {len(operon)} "
            "Feynman equations at 1% noise, on its own draw of the rows. It evolves 500 expressions on 1,000 "
            "of the rows, with length as a second objective and local fits of the constants. Every close "
            "member of its front is scored, also with its negligible constants set to 0."
        )
    for name, own in parts.items():
        missed = [r["name"] + "*" * (r["outcome"] == Outcome.SURE_AND_WRONG) for r in own if not _is_right(r)]
        listed = ", ".join(dict.fromkeys(missed)) or "none"
        yield f"Missed on some seed in {PARTS[name]} (* sure and wrong): {listed}."


def run_part(name: str, resume: bool) -> list[Record]:
    """Measure a part, and store each record at once. Returns the records of all the stored parts."""
    records = list(map(json.loads, STORE.read_text("utf-8").splitlines() if STORE.exists() else []))
    records = [record for record in records if resume or record["part"] != name]
    done = {(record["name"], record["seed"]) for record in records if record["part"] == name}
    for seed, (case, run) in product(SEEDS[name], runs(name).items()):
        if (case, seed) not in done:
            records.append(measure(name, case, seed, run))
            STORE.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return records


def main(argv: Sequence[str] | None = None) -> None:
    parser = report.argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--resume", action="store_true", help="keep the stored records of these parts")
    arguments = parser.parse_args(argv)
    # This also loads the compiled loops, whose time would otherwise count for the first formula.
    quick = Case("quick", "2.5*a/b", {"a": (1, 5), "b": (1, 5)})
    records = [measure("1%", "quick", 0, partial(corpus.benchmark, quick, ROWS, NOISE["1%"]))]
    for name in [] if arguments.quick else arguments.parts:
        records = run_part(name, arguments.resume)
    report.publish("formulas", "\n\n".join(sections(records)), quick=arguments.quick)


if __name__ == "__main__":
    main()
