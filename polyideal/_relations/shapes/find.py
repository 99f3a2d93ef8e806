"""Split the columns into independent groups, search each group by degree, and join the answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import zip_longest

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._algebra.scaling import Scaling
from polyideal._evidence.judge import Context
from polyideal._evidence.zero_sets import errors_of_constant
from polyideal._fitting.estimate import Estimate
from polyideal._relations.polynomials import JudgedPolynomial
from polyideal._relations.shapes.groups import dependent_groups, predictors_of
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._relations.shapes.search import IdealSearch, best_ideal
from polyideal._results.fitted import FittedPolynomial

_MORE = "Further polynomials come within the noise, so generators may be missing; less noise would tell."
_NOISE_RATIO, _FINE_NOISE = 3.0, 0.01  # the second is in spreads
_LEAST_PART = 0.02  # of a law's slope, in standard units, that a column which matters has
_PLOTTED = 30  # distances of each degree
_GROUPED_ROWS = 3000
_SETTINGS_PER_TERM = 1.5  # with fewer, a noisy law of that degree may well be missed


@dataclass(frozen=True, eq=False)
class Shapes:
    """The answer of the search by degree, in the columns and units of the rows that it was given."""

    laws: tuple[JudgedPolynomial, ...]  # generators of an ideal, of which none follows from lower degrees
    dimension: int
    degree: int  # the search was complete up to this degree
    spectra: tuple[np.ndarray, ...]  # for each degree, the distances of the closest polynomials
    kept: np.ndarray  # the degree and the distance of each law, for the plot of the spectra
    notes: tuple[str, ...]


def find_shapes(
    rows: np.ndarray,
    noise: np.ndarray | None,
    degree: int,
    max_terms: int,
    context: Context | None = None,
    *,
    homogeneous: bool = False,
) -> Shapes:
    """Find the polynomial laws of the finite `rows`, up to `degree` or as far as `max_terms` reach.

    `noise` holds each column's stated deviation, or is None if the noise is to be estimated.
    `homogeneous` admits only laws whose terms all have one degree.
    """
    width, context = rows.shape[1], context or Context()

    def search(columns: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> IdealSearch:
        numbers, given = np.arange(len(rows))[chosen], None if noise is None else noise[columns]
        X = rows[np.ix_(numbers, columns)]
        sample = ShapeSample(X, given, context.on_rows(numbers), is_projective=homogeneous)
        found = best_ideal(sample, degree, max_terms)
        # If most rows form one tight cluster, that may be the shape among far strays.
        cluster = found.sample.largest_setting
        if not found.laws and len(X) / 2 < len(cluster) < len(X) and np.ptp(X[cluster], axis=0).all():
            inner = search(columns, numbers[cluster])
            return inner if inner.laws else found
        return found

    flat = _constant_laws(rows, np.zeros(width) if noise is None else np.nan_to_num(noise))
    if homogeneous:
        flat = {position: law for position, law in flat.items() if len(law.fitted.terms) == 1}
    while True:
        left = np.setdiff1d(np.arange(width), list(flat))
        groups = [(left, search(left))] if homogeneous else list(_searched_groups(rows, left, search))
        laws = [law.widened(columns.tolist(), width) for columns, found in groups for law in found.judged()]
        # A column that is all noise looks like an unrelated one, until a shape shows how large the noise is.
        if noise is None and laws and not homogeneous:
            flat = _constant_laws(rows, _shared_noise(laws)) | flat
        if not any(position in flat for law in laws for position in law.fitted.positions):
            break
    laws += flat.values()
    searches = [found for _, found in groups]
    spectra = zip_longest(*(found.spectra for found in searches), fillvalue=np.empty(0))
    kept = [(law.degree, law.judgement.distance) for found in searches for law in found.laws]
    widest = max(searches, key=lambda found: found.sample.variables, default=None)
    reached, notes = _reach(widest) if widest else (1, ())
    return Shapes(
        laws=tuple(sorted(laws, key=lambda law: sum(law.fitted.terms[-1]))),
        dimension=width - len(flat) - sum(found.codimension for found in searches),
        degree=max([reached, *(degree for degree, _ in kept)]),
        spectra=tuple(np.sort(np.concatenate(distances))[:_PLOTTED] for distances in spectra),
        kept=np.reshape(kept, (-1, 2)),
        notes=notes + (_MORE,) * any(found.may_lack_generators for found in searches),
    )


def _searched_groups(
    rows: np.ndarray, left: np.ndarray, search: Callable[[np.ndarray], IdealSearch]
) -> Iterator[tuple[np.ndarray, IdealSearch]]:
    """Yield each group of dependent columns that has laws, and last all the other columns together.

    The others may hold a law of so many columns that no two or three of them show a dependence.
    """
    some = rows[:: -(-len(rows) // _GROUPED_ROWS), left]
    for group in [left[places] for places in dependent_groups(some)] if len(left) > 2 else []:
        group = np.intersect1d(group, left)
        while 1 < len(group) < len(left):
            found, others = search(group), np.setdiff1d(left, group)
            if not found.laws:
                break
            # A column with a small part in a law shows in the residuals, if not in the columns.
            residuals = np.transpose([law.judgement.errors.scores for law in found.laws])
            is_whole = len(found.sample.X) == len(rows)
            missed = others[predictors_of(residuals, rows[found.sample.rows][:, others]) & is_whole]
            if not len(missed):
                yield group, found
                left = others
                break
            group = np.union1d(group, missed)
    if len(left) > 1:
        yield left, search(left)


def _reach(found: IdealSearch) -> tuple[int, tuple[str, ...]]:
    """The highest degree at which the settings were enough to show a noisy law, with a note."""
    settings = found.sample.settings
    enough = [settings >= _SETTINGS_PER_TERM * len(distances) for distances in found.spectra]
    degree = [*enough, False].index(False)
    note = f"{count_of(settings, 'distinct point')} are too few to tell beyond degree {degree}."
    return degree, (note,) * (0 < degree < len(enough))


def _shared_noise(laws: list[JudgedPolynomial]) -> np.ndarray:
    """The noise of the columns that hardly matter to a curved shape, if its own have one level. Otherwise 0.

    One instrument's noise varies by some times from column to column, which is allowed for if it is fine.
    """
    parts = np.array([np.abs(law.fitted.scaled.coefficients) @ law.fitted.scaled.terms for law in laws])
    matters = np.any(parts > _LEAST_PART * parts.max(axis=1, keepdims=True), axis=0)
    levels = np.max([law.errors.additive for law in laws], axis=0)[matters]
    is_shape = any(sum(law.fitted.terms[-1]) > 1 for law in laws) and np.ptp(levels) < levels.min()
    level, spread = levels.mean() * is_shape, max(law.scaling.scale[matters].min() for law in laws)
    return np.clip(_FINE_NOISE * spread, level, _NOISE_RATIO * level) * ~matters


def _constant_laws(rows: np.ndarray, noise: np.ndarray) -> dict[int, JudgedPolynomial]:
    """By position, a law for each column that varies by no more than its noise explains."""
    laws, terms = {}, ((0,), (1,))
    for position, column in enumerate(rows.T):
        if errors := errors_of_constant(column, noise[position]):
            mean, error = column[0] + np.mean(column - column[0]), errors.additive[0] / np.sqrt(len(column))
            estimate = Estimate.of_matrix(terms, np.array([[-mean, error], [1, 0]]))
            fitted = FittedPolynomial(estimate, estimate, (None, Fraction(1)))
            if abs(mean) <= 3 * error:
                fitted = FittedPolynomial(
                    Estimate.of_matrix(terms[1:], np.c_[1.0, 0]), estimate, (Fraction(1),)
                )
            law = JudgedPolynomial(fitted, Scaling.identity(1), errors, ())
            laws[position] = law.widened([position], rows.shape[1])
    return laws
