"""A case of the corpus, the outcomes that it can have, and the rule that keeps some cases aside."""

import hashlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import numpy as np
from numpy.random import Generator


class Outcome(StrEnum):
    RIGHT = "right"  # on lawless data: no law is stated
    RIGHT_DOUBTED = "right, doubted"
    INCOMPLETE = "incomplete"  # all that is stated is true, but a law is missing
    NOTHING = "nothing stated"
    UNREFUTED = "shorter, unrefuted"  # a miss that is shorter than the truth, and within 6 of it in BIC
    WRONG_DOUBTED = "wrong, doubted"
    SURE_AND_WRONG = "sure and wrong"
    REFUSED = "refused"  # the package raised a ValueError of its own
    CRASH = "crash"
    TIMEOUT = "out of time"

    @classmethod
    def of(cls, *, right: bool, doubted: bool) -> "Outcome":
        if right:
            return cls.RIGHT_DOUBTED if doubted else cls.RIGHT
        return cls.WRONG_DOUBTED if doubted else cls.SURE_AND_WRONG

    @classmethod
    def on_lawless(cls, *, stated: bool, doubted: bool) -> "Outcome":
        return cls.of(right=False, doubted=doubted) if stated else cls.RIGHT


Scored = tuple[Outcome, object]  # with the result of the public call
LAWLESS = "lawless"  # takes the place of the kind of error, for data that obey no law
OTHER = "other"  # the kind of error of real data, and of tables that mix several kinds


@dataclass(frozen=True)
class Case:
    name: str  # "call/suite/...", which also fixes the seed
    error: str
    run: Callable[[Generator], Scored]  # draws the data, makes the call and scores its result
    known: bool = False  # the package was developed on these very rows, so keeping them aside shows nothing
    limit: float = 20  # CPU seconds
    draw: int = 0  # each other number gives the case new rows

    @property
    def call(self) -> str:
        return self.name.split("/")[0]

    @property
    def suite(self) -> str:
        return self.name.split("/")[1]

    @property
    def is_kept_aside(self) -> bool:
        return not self.known and self._digest("kept aside") % 3 == 0

    @property
    def is_quick(self) -> bool:
        return self._digest("quick") % 4 == 0

    def generator(self) -> Generator:
        return np.random.default_rng(self._digest(f"seed {self.draw}" if self.draw else "seed"))

    def _digest(self, purpose: str) -> int:
        return int.from_bytes(hashlib.sha256(f"{purpose}:{self.name}".encode()).digest()[:8])


def data_folder() -> Path:
    if "POLYIDEAL_DATA" not in os.environ:
        raise SystemExit("Set POLYIDEAL_DATA to the folder of public data sets.")
    return Path(os.environ["POLYIDEAL_DATA"])


def slug(text: str) -> str:
    """The text as a part of a case's name, which a shell takes without quotes."""
    return re.sub(r"[^\w.]+", "-", text).strip("-")
