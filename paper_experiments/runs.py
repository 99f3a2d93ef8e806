"""The single runs behind a table, stored by method, so that one method can be measured again on its own."""

import argparse
import json
from collections.abc import Callable, Collection, Iterable
from typing import Any

from paper_experiments.report import RESULTS

Run = dict[str, Any]


def add_methods(parser: argparse.ArgumentParser, methods: Collection[str]) -> argparse.ArgumentParser:
    explanation = "measure these, and take the others from the stored runs"
    parser.add_argument("--methods", nargs="*", choices=methods, default=list(methods), help=explanation)
    return parser


def gather(
    name: str, methods: Iterable[str], measure: Callable[[str], Iterable[Run]], *, quick: bool
) -> list[Run]:
    """Measure `methods`. Unless `quick`, their runs replace those stored in ``results/NAME.jsonl``."""
    path = RESULTS / f"{name}.jsonl"
    runs = [] if quick or not path.exists() else list(map(json.loads, path.read_text("utf-8").splitlines()))
    for method in methods:
        runs = [run for run in runs if run["method"] != method]
        runs += [{"method": method, **run} for run in measure(method)]
        if not quick:
            path.write_text("".join(json.dumps(run, ensure_ascii=False) + "\n" for run in runs), "utf-8")
    return runs
