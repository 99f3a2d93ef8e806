"""What every experiment shares: its command line, its table, and where its result goes."""

import argparse
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from polyideal._results.report import for_console

RESULTS = Path(__file__).parent / "results"


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    """Return a parser that knows ``--quick``; an experiment may add arguments of its own."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--quick", action="store_true", help="a small run that stores nothing")
    return parser


def is_doubted(result: Any) -> bool:
    """Whether a result has a doubt. In the second release, some results have only `notes` to say so."""
    return bool(result.doubtful if hasattr(result, "doubtful") else result.notes)


def mean_and_spread(values: ArrayLike, digits: int = 2) -> str:
    """Format the mean, with the standard deviation in brackets.

    >>> mean_and_spread([1, 3])
    '2.00 (1.00)'
    """
    numbers = np.asarray(values, dtype=float)
    return f"{numbers.mean():.{digits}f} ({numbers.std():.{digits}f})"


def markdown_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Format the rows as a Markdown table, each cell by `str`."""
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(name: str, text: str, *, quick: bool) -> None:
    """Print a result, and store it as ``results/NAME.md`` unless the run was quick."""
    print(for_console(text))
    if not quick:
        RESULTS.mkdir(exist_ok=True)
        (RESULTS / f"{name}.md").write_text(text + "\n", encoding="utf-8")
