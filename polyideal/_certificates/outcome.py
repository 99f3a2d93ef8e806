"""The outcome of one check, before its terms are written in the user's names."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from polyideal._algebra.terms import Term

PASSED, UNDECIDED, FAILED = "passed", "undecided", "failed"
WORST_FIRST = (FAILED, UNDECIDED, PASSED)


@dataclass(frozen=True)
class Outcome:
    status: str
    margin: float | None
    message: str  # with a {} for each of `terms`, of which the first is the witness of a failure
    terms: tuple[Term, ...] = ()
    # A polynomial that shows the failure, which is then the witness instead of the first term.
    polynomial: Mapping[Term, float] | Mapping[Term, Fraction] | None = None


def worst(outcomes: Iterable[Outcome]) -> Outcome:
    """The first failure, or else the first that is undecided, or else the first."""
    return min(outcomes, key=lambda outcome: WORST_FIRST.index(outcome.status))
