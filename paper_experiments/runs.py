"""The single runs behind a table, stored as they finish, so that a long experiment can be split up."""

import argparse
import json
from collections.abc import Callable, Collection, Iterable
from typing import Any

from paper_experiments.report import RESULTS

Run = dict[str, Any]
Case = tuple[str, str, float | str]  # the method, the system and the noise
_KEYS = ("method", "system", "noise")


def add_run_arguments(parser: argparse.ArgumentParser, methods: Collection[str]) -> argparse.ArgumentParser:
    explanation = "measure these, and take the others from the stored runs"
    parser.add_argument("--methods", nargs="*", choices=methods, default=list(methods), help=explanation)
    parser.add_argument("--resume", action="store_true", help="measure only the runs that are not stored")
    return parser


def gather(
    name: str, cases: Iterable[Case], measure: Callable[..., Run], arguments: argparse.Namespace
) -> list[Run]:
    """Measure the cases of the chosen methods. Unless quick, they replace those in ``results/NAME.jsonl``."""
    path, runs = RESULTS / f"{name}.jsonl", {}
    if not arguments.quick and path.exists():
        for run in map(json.loads, path.read_text("utf-8").splitlines()):
            if arguments.resume or run["method"] not in arguments.methods:
                runs[tuple(run[key] for key in _KEYS)] = run
    for case in cases:
        if case[0] in arguments.methods and case not in runs:
            runs[case] = dict(zip(_KEYS, case, strict=True)) | measure(*case)
            if not arguments.quick:
                lines = (json.dumps(run, ensure_ascii=False) + "\n" for run in runs.values())
                path.write_text("".join(lines), "utf-8")
    return list(runs.values())
