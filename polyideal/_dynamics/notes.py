"""The reasons to doubt a fit, as sentences."""

from collections.abc import Sequence

import numpy as np

from polyideal._regression.equations import MOST_TERMS, Stage
from polyideal._regression.library import MAX_TERMS
from polyideal._results.printing import text_name

_POOR = 0.05  # of a derivative, left over beyond the noise
_NOISY = 0.5  # of a state's deviation
_DECISIVE = 6  # twice the log odds from which Kass and Raftery call evidence strong
_VAGUE = 0.1  # a coefficient's standard error, as a share of it


def write_notes(
    stage: Stage, beyond: Stage | None, names: Sequence[str], order: int, noise: np.ndarray, max_degree: int
) -> tuple[str, ...]:
    """`beyond` is a fit past `max_degree`, and `noise` a share of each state's deviation."""
    equations, notes = stage.equations, []

    def note(sentence: str, faulty: Sequence[bool], primes: int = order) -> None:
        if which := [
            text_name(name) + "'" * primes for name, fault in zip(names, faulty, strict=False) if fault
        ]:
            notes.append(sentence.format(", ".join(which)))

    worst = max(equation.unexplained for equation in equations)
    poor = [equation.unexplained > _POOR for equation in equations]
    note(
        f"The fit of {{}} is poor: up to {min(worst, 1):.0%} is explained neither by the terms nor by the states' noise.",
        poor,
    )
    if beyond is not None:
        higher = [
            bool(beyond.library.degrees[list(e.support)].max(initial=0) > max_degree)
            for e in beyond.equations
        ]
        note(f"max_degree = {max_degree} limits {{}}: terms of degree {beyond.degree} fit better.", higher)
    if stage.library.degree < max_degree:
        note(
            f"The limit of {MAX_TERMS:,} candidate terms stopped the search for {{}} at degree {stage.library.degree}.",
            [fault and not stage.is_settled(target) for target, fault in enumerate(poor)],
        )
    note(
        f"The limit of {MOST_TERMS} terms in an equation cut {{}} short.",
        [len(e.support) >= MOST_TERMS for e in equations],
    )
    note("Most of the variation of {} looks like noise; sample more finely.", list(noise > _NOISY), 0)
    note(
        "The data are too few, too noisy or too alike to settle the terms of {}: others fit about as well.",
        [equation.margin < _DECISIVE for equation in equations],
    )
    note(
        f"A coefficient of {{}} is uncertain by more than {_VAGUE:.0%}; see standard_errors.",
        [bool(np.any(e.errors > _VAGUE * np.abs(e.coefficients))) for e in equations],
    )
    return tuple(notes)
