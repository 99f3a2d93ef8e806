"""The reasons to doubt a fit, as sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._dynamics.fitting import Fit
from polyideal._fitting.equations import MOST_TERMS
from polyideal._terms.library import MAX_TERMS

_POOR = 0.05  # of a derivative, left over beyond the noise
_COARSE = 0.02  # of a derivative, in doubt between the samples
_NOISY = 0.5  # of a state's deviation
_VAGUE = 0.1  # a coefficient's standard error, as a share of it


def write_notes(fit: Fit, names: Sequence[str], order: int, max_degree: int) -> tuple[str, ...]:
    rates = [TEXT.name(name) + "'" * order for name in names]
    notes = []
    for sentence, faults in _checks(fit, max_degree):
        if which := [rate for rate, fault in zip(rates, faults, strict=True) if fault]:
            notes.append(sentence.replace("...", ", ".join(which)))
    return tuple(notes)


def _checks(fit: Fit, max_degree: int) -> Iterator[tuple[str, Any]]:
    """Sentences, each with the equations of which it is true."""
    stage, (library, equations) = fit.stage, fit.stage
    unexplained = np.minimum([equation.unexplained for equation in equations], 1)
    poor = unexplained > _POOR
    yield (
        f"The fit of ... is poor: the terms and the states' noise leave {unexplained.max():.0%} unexplained.",
        poor,
    )
    if fit.beyond:
        higher = fit.beyond.coefficients[:, fit.beyond.library.degrees > max_degree].any(axis=1)
        yield f"max_degree = {max_degree} limits ...: terms of degree {fit.beyond.degree} fit better.", higher
    if library.degree < max_degree:
        cut = poor & ~np.array([stage.is_settled(target) for target in range(len(equations))])
        yield (
            f"The limit of {MAX_TERMS:,} candidates ended the search for ... at degree {library.degree}.",
            cut,
        )
    full = np.count_nonzero(stage.coefficients, axis=1) >= MOST_TERMS
    yield f"The limit of {MOST_TERMS} terms in an equation cut ... short.", full
    noisy = fit.noise > _NOISY * library.scaling.scale[: len(equations)]
    yield "The changes behind ... look mostly like noise.", noisy
    yield "The samples are too far apart to follow ... closely.", fit.coarseness > _COARSE
    unsure = [not equation.is_decisive for equation in equations]
    yield "The data are too few, noisy or alike to settle the terms of ...: others fit about as well.", unsure
    vague = [np.any(equation.errors > _VAGUE * np.abs(equation.coefficients)) for equation in equations]
    yield f"A coefficient of ... is uncertain by more than {_VAGUE:.0%}; see standard_errors.", vague
