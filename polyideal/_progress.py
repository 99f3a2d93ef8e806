"""A progress bar that costs nothing until the work has run long."""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any, Self

from polyideal._checks import check_choice

_PATIENCE = 1.0  # seconds before "auto" shows a bar


class Progress:
    """A context that shows stages of work on stderr. `setting` is True, False or "auto"."""

    def __init__(self, setting: bool | str = False) -> None:
        check_choice("progress", setting, ("auto", True, False))
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._enabled = watched if setting == "auto" else bool(setting)
        self._due = time.monotonic() + (_PATIENCE if setting == "auto" else 0.0)
        self._bar: Any = None
        self._label, self._total, self._done = "", 1.0, 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def stage(self, label: str, total: float) -> None:
        self._label, self._total, self._done = label, total, 0.0
        if self._bar is not None:
            self._bar.set_description_str(label, refresh=False)
            self._bar.reset()

    def advance(self, amount: float = 1.0) -> None:
        self._done += amount
        if self._enabled and time.monotonic() >= self._due:
            if self._bar is None:
                self._bar = self._open()
            self._bar.update(min(100, int(100 * self._done / self._total)) - self._bar.n)

    def part(self, amount: float) -> Callable[[float], None]:
        """A function that advances the bar by shares of `amount`, and never by more than all of it."""
        end = self._done + amount
        return lambda share: self.advance(min(share * amount, end - self._done))

    def _open(self) -> Any:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # without ipywidgets, tqdm warns and then draws a text bar
            from tqdm.auto import tqdm
        layout = "{desc} {percentage:3.0f}% {bar} {elapsed}"
        return tqdm(desc=self._label, total=100, leave=False, miniters=0, bar_format=layout)
