"""The reasons to doubt a fit, as sentences."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from polyideal._algebra.notation import TEXT
from polyideal._dynamics.fitting import Fit
from polyideal._fitting.equations import MOST_TERMS
from polyideal._fitting.thresholds import thresholds
from polyideal._terms.library import MAX_TERMS


def write_notes(fit: Fit, names: Sequence[str], order: int, max_degree: int) -> tuple[str, ...]:
    rates = [TEXT.name(name) + "'" * order for name in names]
    notes = []
    for sentence, faults in _checks(fit, max_degree):
        if which := [rate for rate, fault in zip(rates, faults, strict=True) if fault]:
            notes.append(sentence.replace("...", ", ".join(which)))
    return tuple(notes)


def _checks(fit: Fit, max_degree: int) -> Iterator[tuple[str, Any]]:
    """Sentences, each with the equations of which it is true."""
    limits, stage, (library, equations) = thresholds.dynamics, fit.stage, fit.stage
    unexplained = np.minimum([equation.unexplained for equation in equations], 1)
    poor = unexplained > limits.poor_fit
    yield (
        f"The fit of ... is poor: the terms and the states' noise leave {unexplained.max():.0%} unexplained.",
        poor,
    )
    if fit.beyond:
        higher = fit.beyond.coefficients[:, fit.beyond.library.degrees > max_degree].any(axis=1)
        yield f"max_degree = {max_degree} limits ...: terms of degree {fit.beyond.degree} fit better.", higher
    if library.degree < max_degree:
        cut = poor & ~np.array([equation.is_settled(library.degree) for equation in equations])
        yield (
            f"The limit of {MAX_TERMS:,} candidates ended the search for ... at degree {library.degree}.",
            cut,
        )
    full = np.count_nonzero(stage.coefficients, axis=1) >= MOST_TERMS
    yield f"The limit of {MOST_TERMS} terms in an equation cut ... short.", full
    noisy = fit.noise > limits.mostly_noise * library.scaling.scale[: len(equations)]
    yield "The changes behind ... look mostly like noise.", noisy
    yield "The samples are too far apart to follow ... closely.", fit.coarseness > limits.coarse_sampling
    unsure = [not equation.is_decisive for equation in equations]
    yield "The data are too few, noisy or alike to settle the terms of ...: others fit about as well.", unsure
    share, estimates = limits.uncertain_coefficient, [equation.estimate for equation in equations]
    vague = [np.any(each.standard_errors > share * np.abs(each.coefficients)) for each in estimates]
    yield f"A coefficient of ... is uncertain by more than {share:.0%}; see standard_errors.", vague
