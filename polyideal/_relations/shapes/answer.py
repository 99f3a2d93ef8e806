"""The answer of the search by degree, and how it is put together from the answers on groups of columns."""

from __future__ import annotations

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import zip_longest

import numpy as np

from polyideal._algebra.scaling import Scaling
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.thresholds import thresholds
from polyideal._results.fitted import FittedPolynomial

_PLOTTED = 30  # distances of each degree


@dataclass(frozen=True, eq=False)
class Shapes:
    """The answer of the search by degree, in the columns and units of the rows that it was given."""

    laws: tuple[FittedPolynomial, ...]  # in ascending degree
    law_doubts: tuple[tuple[str, ...], ...]  # for each law, the reasons to doubt it
    scaling: Scaling  # the standard units of each law's `scaled` form
    holds: np.ndarray  # for each row, False if it was set aside as a stray
    distance: np.ndarray  # for each law, Taubin's distance to the rows that hold, in the user's units
    noise: np.ndarray  # for each column, the deviation of its errors; NaN if it is in no law
    dimension: int
    degree: int  # the search was complete up to this degree
    spectra: tuple[np.ndarray, ...]  # for each degree, the distances of the closest polynomials
    kept: np.ndarray  # the degree and the distance of each relation, for the plot of the spectra
    constant_within_noise: np.ndarray  # for each column, whether its spread is only the noise of the others
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()  # the reasons to doubt that there is no law
    runner_up: Shapes | None = None


def constant_shapes(column: np.ndarray, *, within_noise: bool, degree: int) -> Shapes:
    """The answer on one column that is taken to be constant."""
    mean = column[0] + np.mean(column - column[0])
    deviation = float(np.hypot.reduce(column - mean) / np.sqrt(len(column)))
    error, terms = deviation / np.sqrt(max(len(column) - 1, 1)), ((0,), (1,))
    if abs(mean) <= thresholds.fitting.fraction_sigmas * error:
        scaled = Estimate.of_matrix(terms, np.array([[mean], [1.0]]))
        law = FittedPolynomial(Estimate.of_matrix(terms[1:], np.ones((1, 1))), scaled, (Fraction(1),))
    else:
        user, scaled = (Estimate.of_matrix(terms, np.array([[value, error], [1, 0]])) for value in (-mean, 0))
        law = FittedPolynomial(user, scaled, (None, Fraction(1)))
    return Shapes(
        laws=(law,),
        law_doubts=((),),
        scaling=Scaling(np.array([mean]), np.ones(1)),
        holds=np.ones(len(column), dtype=bool),
        distance=np.array([deviation]),
        noise=np.array([deviation]),
        dimension=0,
        degree=degree,
        spectra=(),
        kept=np.empty((0, 2)),
        constant_within_noise=np.array([within_noise]),
    )


def joined(parts: list[tuple[np.ndarray, Shapes]]) -> Shapes:
    """One answer from the answers on groups of columns. Each comes with the numbers of its columns."""
    answers = [answer for _, answer in parts]
    order = np.argsort(np.concatenate([columns for columns, _ in parts]))

    def by_column(values: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(values)[order]

    entries = [
        (law.widened(columns.tolist(), len(order)), doubts, distance)
        for columns, answer in parts
        for law, doubts, distance in zip(answer.laws, answer.law_doubts, answer.distance, strict=True)
    ]
    entries.sort(key=lambda entry: [(sum(term), [-power for power in term]) for term in entry[0].terms[::-1]])
    spectra = zip_longest(*(answer.spectra for answer in answers), fillvalue=np.empty(0))
    widest = max(answers, key=lambda answer: (len(answer.noise), len(answer.spectra)))
    runner_up = None
    if doubtful := next(
        (answer for answer in answers if answer.runner_up and (answer.laws or not entries)), None
    ):
        swapped = [(c, a.runner_up if a is doubtful else replace(a, runner_up=None)) for c, a in parts]
        runner_up = replace(joined([(c, a) for c, a in swapped if a]), notes=(), doubts=())
    return Shapes(
        laws=tuple(law for law, _, _ in entries),
        law_doubts=tuple(doubts for _, doubts, _ in entries),
        scaling=Scaling(
            by_column([answer.scaling.shift for answer in answers]),
            by_column([answer.scaling.scale for answer in answers]),
        ),
        holds=np.all([answer.holds for answer in answers], axis=0),
        distance=np.array([distance for _, _, distance in entries]),
        noise=by_column([answer.noise for answer in answers]),
        dimension=sum(answer.dimension for answer in answers),
        degree=max([widest.degree, *(sum(law.terms[-1]) for law, _, _ in entries)]),
        spectra=tuple(np.sort(np.concatenate(distances))[:_PLOTTED] for distances in spectra),
        kept=np.vstack([answer.kept for answer in answers]),
        constant_within_noise=by_column([answer.constant_within_noise for answer in answers]),
        notes=tuple(dict.fromkeys(note for answer in answers for note in answer.notes)),
        doubts=() if entries else tuple(doubt for answer in answers for doubt in answer.doubts),
        runner_up=runner_up,
    )
