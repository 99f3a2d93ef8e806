"""How often each public search and fit is right, doubted, or sure and wrong, on data with known answers.

A case's name is "call/suite/...", and fixes its seed. A third of the seeded cases is kept aside, and runs
only with --kept-aside. The suites feynman, srsd and odebench are long, and run only if --suite names them.
README.md in this folder defines the outcomes.
"""

import argparse
import importlib
import multiprocessing
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from paper_experiments.corpus import running, summary
from paper_experiments.corpus.case import Case, Outcome
from paper_experiments.corpus.running import BASELINE, Record

# The modules that hold each call's cases.
CALLS = {
    "laws": ("laws", "law_guards"),
    "shapes": ("shapes", "shape_guards"),
    "formulas": ("formulas",),
    "fits": ("fits",),
    "dynamics": ("dynamics",),
    "conserved": ("conserved",),
}
ON_REQUEST = ("feynman", "srsd", "odebench")
_COMPILING = 300  # further CPU seconds for a call's first case, which may have to compile the inner loops

_chosen: list[Case] = []  # workers inherit it, since cases cannot be pickled


def all_cases(calls: Sequence[str] = tuple(CALLS)) -> list[Case]:
    modules = (importlib.import_module(f"{__package__}.{name}") for call in calls for name in CALLS[call])
    return [case for module in modules for case in module.cases()]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("--call", nargs="+", choices=CALLS, default=list(CALLS))
    add("--suite", nargs="+", help="the second part of a name, such as errors, lawless or guards")
    add("--match", default="", metavar="REGEX", help="only the cases whose name contains it")
    add("--was", nargs="+", choices=list(map(str, Outcome)), metavar="OUTCOME", help="only those that had it")
    add("--quick", action="store_true", help="a fixed quarter of the cases")
    add("--kept-aside", action="store_true", help="the cases that are kept aside, in place of the others")
    add("--draw", type=int, default=0, help="any other number than 0 gives the seeded cases new rows")
    add("--list", action="store_true", help="print the names, and run nothing")
    add("--show", metavar="NAME", help="print one case's result, and the baseline's")
    add("--compare", action="store_true", help="print the answers whose outcome differs from the baseline's")
    add("--store", type=Path, metavar="FILE", help="add records to this file, and skip the cases that it has")
    add("--baseline", type=Path, nargs="+", metavar="FILE", help="stored records, in place of the baseline")
    add("--stored", action="store_true", help="sum up the baseline's records, and run nothing")
    add("--jobs", type=int, default=1, help="the number of processes")
    return parser


def _choose(options: argparse.Namespace, baseline: dict[str, Record]) -> list[Case]:
    calls = [call for call in options.call if not options.show or options.show.startswith(f"{call}/")]
    cases = [replace(case, draw=options.draw) for case in all_cases(calls)]
    cases = [case for case in cases if case.is_kept_aside == options.kept_aside]
    if options.show:
        return [case for case in cases if case.name == options.show]
    return [
        case
        for case in cases
        if (case.suite in options.suite if options.suite else case.suite not in ON_REQUEST)
        and re.search(options.match, case.name)
        and (case.is_quick or not options.quick)
        and (not options.was or (case.name in baseline and baseline[case.name].outcome in options.was))
    ]


def _run_chosen(place: int) -> Record:
    case = _chosen[place]
    is_first = place == 0 or _chosen[place - 1].call != case.call
    return running.run(replace(case, limit=case.limit + _COMPILING) if is_first else case)


def _run(cases: Sequence[Case], jobs: int) -> Iterator[Record]:
    _chosen[:] = cases
    if jobs == 1:
        yield from map(_run_chosen, range(len(cases)))
    else:
        with multiprocessing.get_context("fork").Pool(jobs) as pool:
            yield from pool.imap(_run_chosen, range(len(cases)))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    options = parser.parse_args(arguments)
    baseline = running.read(options.baseline or sorted(BASELINE.glob("*.jsonl")))
    cases = _choose(options, baseline)
    if not cases:
        parser.error("no case matches. --list prints the names, and a case may be kept aside")
    if options.list:
        print("\n".join(case.name for case in cases))
        return
    if options.stored:
        done = baseline
    else:
        done = running.read([options.store] if options.store and options.store.exists() else [])
        for record in _run([case for case in cases if case.name not in done], options.jobs):
            done[record.name] = record
            if options.store:
                running.append(options.store, record)
    records = [done[case.name] for case in cases if case.name in done]
    if options.show:
        print("\n".join(map(summary.described, records)))
        if options.show in baseline and not options.stored:
            print("\nIn the baseline:", summary.described(baseline[options.show]), sep="\n")
        return
    if options.compare:
        print(summary.comparison(records, baseline), end="\n\n")
    print(summary.summary(records, by_error_and_call=len({case.call for case in cases}) > 1))


if __name__ == "__main__":
    main()
