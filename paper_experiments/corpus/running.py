"""Run a case within its time limit, and keep the records of the baseline."""

import json
import signal
import time
import traceback
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import polyideal
from paper_experiments.corpus.case import Case, Outcome
from paper_experiments.report import RESULTS

BASELINE = RESULTS / "corpus"


class Record(NamedTuple):
    name: str
    error: str
    outcome: str
    seconds: float  # of CPU time, with the drawing of the data and the scoring
    answer: str  # as printed, or the traceback


class _OutOfTime(BaseException):
    """No `except Exception` in the package can swallow it."""


def _interrupt(*_: object) -> None:
    raise _OutOfTime


def run(case: Case) -> Record:
    start = time.process_time()
    signal.signal(signal.SIGPROF, _interrupt)
    signal.setitimer(signal.ITIMER_PROF, case.limit, 1)
    try:
        with warnings.catch_warnings(action="ignore"):
            outcome, result = case.run(case.generator())
            answer = str(result)
    except _OutOfTime:
        outcome, answer = Outcome.TIMEOUT, f"Stopped after {case.limit} CPU seconds."
    except Exception as error:
        refused = _is_refusal(error)
        outcome = Outcome.REFUSED if refused else Outcome.CRASH
        answer = str(error) if refused else traceback.format_exc(limit=-4)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return Record(case.name, case.error, outcome, round(time.process_time() - start, 2), answer)


def _is_refusal(error: Exception) -> bool:
    """Whether the package raised a ValueError on purpose."""
    origin = traceback.extract_tb(error.__traceback__)[-1]
    is_ours = Path(origin.filename).is_relative_to(Path(polyideal.__file__).parent)
    return isinstance(error, ValueError) and is_ours and (origin.line or "").startswith("raise")


def read(paths: Iterable[Path]) -> dict[str, Record]:
    """By name. A later record of a case replaces an earlier one."""
    lines = (line for path in paths for line in path.read_text("utf-8").splitlines())
    return {entry["name"]: Record(**entry) for entry in map(json.loads, lines)}


def append(path: Path, record: Record) -> None:
    with path.open("a", encoding="utf-8") as file:
        print(json.dumps(record._asdict(), ensure_ascii=False), file=file)
