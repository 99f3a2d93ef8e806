"""Split the columns into independent groups, search each group by degree, and join the answers."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np
from scipy import sparse, special

from polyideal._algebra.printing import count_of
from polyideal._evidence.conventions import EXACT_STRAYS, FIT_ERROR, LEVEL
from polyideal._evidence.judge import Context
from polyideal._evidence.patterns import unit_ranks
from polyideal._evidence.zero_sets import doubts_of_share, errors_of_constant, noise_of_shape
from polyideal._relations.conversion import Subtable
from polyideal._relations.measure import share_of
from polyideal._relations.merge import Answer
from polyideal._relations.rows import Rows
from polyideal._relations.shapes.sample import SEARCH_ROWS, ShapeSample
from polyideal._relations.shapes.search import IdealSearch, best_ideal
from polyideal._results.law import Law

_MORE = "Further polynomials come within the noise, so generators may be missing; less noise would tell."
_LEAST_PART = 0.02  # of a law's slope, in standard units, that a column which matters has
_PLOTTED = 30  # distances of each degree
_POWERS = 4  # dependence is looked for between polynomials of the columns' ranks up to this degree
_SETTINGS_PER_TERM = 1.5  # with fewer, a noisy law of that degree may well be missed


@dataclass(frozen=True, eq=False)
class Shapes:
    """The answer of the search by degree."""

    laws: list[Law]  # generators of an ideal, of which none follows from lower degrees
    pinned: int  # how many dimensions they take from the table
    degree: int  # the search was complete up to this degree
    spectra: tuple[np.ndarray, ...]  # for each degree, the distances of the closest polynomials
    kept: np.ndarray  # the degree and the distance of each law, for the plot of the spectra
    notes: tuple[str, ...]


def find_shapes(table: Subtable, rows: Rows, degree: int, max_terms: int, *, homogeneous: bool) -> Shapes:
    """Find the polynomial laws of the table's columns, up to `degree` or as far as `max_terms` reach.

    `rows` has all the columns, and no missing cell in those. `homogeneous` admits only laws whose terms all
    have one degree.
    """
    X, noise = rows.X, rows.noise
    if noise is not None and np.isnan(noise[table.positions]).any():
        noise = None

    def search(
        columns: list[int], others: Sequence[int] = (), chosen: np.ndarray | None = None
    ) -> IdealSearch:
        chosen = np.arange(len(X)) if chosen is None else chosen
        context = Context(others={rows.names[p]: X[:, p] for p in others}, labels=rows.labels).on_rows(chosen)
        cells, given = X[:, columns][chosen], None if noise is None else noise[columns]
        sample = ShapeSample(cells, given, context, is_projective=homogeneous)
        found = best_ideal(Subtable(table.columns, columns), sample, degree, max_terms)
        # If most rows form one tight cluster, that may be the shape among far strays.
        cluster = sample.largest_setting
        if not found.laws and len(cells) / 2 < len(cluster) < len(cells) and np.ptp(cells[cluster], 0).all():
            inner = search(columns, others, chosen[cluster])
            return inner if inner.laws else found
        return found

    flat = _constant_laws(table, X, np.zeros(X.shape[1]) if noise is None else noise)
    flat = [law for law in flat if not homogeneous or len(law._fitted.terms) == 1]
    while True:
        left = [position for position in table.positions if all([position] != law._positions for law in flat)]
        searches = [search(left)] if homogeneous else list(_searched_groups(X, left, search))
        laws = [law for found in searches for law in found.judged() if not _has_idle_factor(law, X)]
        if noise is None and not homogeneous:
            flat += _columns_of_noise(Subtable(table.columns, left), X, laws)
        if Answer(laws, 0).columns.isdisjoint(Answer(flat, 0).columns):
            break
    some = X[:: len(X) // SEARCH_ROWS + 1]
    laws = [replace(law, doubts=doubts_of_share(law.doubts, share_of(law, some))) for law in laws]
    spectra = zip_longest(*(found.spectra for found in searches), fillvalue=np.empty(0))
    kept = [(law.degree, law.judgement.distance) for found in searches for law in found.laws]
    widest = max(searches, key=lambda found: found.sample.variables, default=None)
    reached, notes = _reach(widest) if widest else (1, ())
    return Shapes(
        laws=sorted(laws + flat, key=lambda law: law._degree),
        pinned=len(flat) + min(sum(found.codimension for found in searches), len(laws)),
        degree=max([reached, *(degree for degree, _ in kept)]),
        spectra=tuple(np.sort(np.concatenate(distances))[:_PLOTTED] for distances in spectra),
        kept=np.reshape(kept, (-1, 2)),
        notes=notes + (_MORE,) * any(found.may_lack_generators for found in searches),
    )


def _searched_groups(
    X: np.ndarray, left: list[int], search: Callable[..., IdealSearch]
) -> Iterator[IdealSearch]:
    """Yield the search of each group of dependent columns that has laws, and last that of all the others.

    The number of terms grows so fast with the columns that a few unrelated ones would hide a shape. The
    others may hold a law of so many columns that no two of them show a dependence.
    """
    labels, columns = _group_labels(X[:: len(X) // SEARCH_ROWS + 1, left]), np.array(left)
    for label in np.flatnonzero(np.bincount(labels) > 1):
        group = columns[labels == label].tolist()
        if others := [position for position in left if position not in group]:
            found = search(group, others)
            # A column with a small part in a law shows in the residuals, if not in the columns.
            if found.laws and all(law.judgement.influence.kind != "influence" for law in found.laws):
                yield found
                left = others
    if len(left) > 1:
        yield search(left)


def _group_labels(X: np.ndarray) -> np.ndarray:
    """A number for each column, which it shares with those on which it depends beyond chance."""
    if X.shape[1] <= 2:
        return np.zeros(X.shape[1], dtype=int)
    values = np.polynomial.legendre.legvander(2 * unit_ranks(X) - 1, _POWERS)[..., 1:]
    values = (values - values.mean(axis=0)) / (values.std(axis=0) + FIT_ERROR)
    sigmas = np.tensordot(values, values, axes=(0, 0)) / np.sqrt(len(X))
    linked = np.abs(sigmas).max(axis=(1, -1)) > -special.ndtri(LEVEL / 2 / sigmas.size)
    return np.asarray(sparse.csgraph.connected_components(linked, directed=False)[1])


def _reach(found: IdealSearch) -> tuple[int, tuple[str, ...]]:
    """The highest degree at which the settings were enough to show a noisy law, with a note."""
    settings = found.sample.settings
    enough = [settings >= _SETTINGS_PER_TERM * len(distances) for distances in found.spectra]
    degree = [*enough, False].index(False)
    note = f"{count_of(settings, 'distinct point')} are too few to tell beyond degree {degree}."
    return degree, (note,) * (0 < degree < len(enough))


def _columns_of_noise(table: Subtable, X: np.ndarray, laws: list[Law]) -> list[Law]:
    """A column that is all noise looks like an unrelated one, until a shape shows how large the noise is."""
    if not (curved := [law for law in laws if law._degree > 1]):
        return []
    parts = np.array([np.abs(law._fitted.scaled.coefficients) @ law._fitted.scaled.terms for law in laws])
    matters = np.any(parts > _LEAST_PART * parts.max(axis=1, keepdims=True), axis=0)
    levels = np.max([law._error.additive for law in laws], axis=0)[matters]
    doubts = [doubt for law in curved for doubt in law.doubts]
    least, most = noise_of_shape(levels, np.ptp(X[:, matters], axis=0).min() / 2, doubts)
    flat = _constant_laws(table, X, most * ~matters, least)
    # Only a table that holds little but the shape's coordinates is likely to have them all in one unit.
    is_one_instrument = matters.sum() + len(flat) == len(table.positions) and 2 * matters.sum() >= X.shape[1]
    return flat if is_one_instrument else []


def _has_idle_factor(law: Law, X: np.ndarray) -> bool:
    """Whether every term has the square of a column, or a column that is hardly ever 0 within its errors.

    The law without that factor says the same, and was already rejected.
    """
    powers = np.min(law._fitted.terms, axis=0)
    cells, errors = X[:, powers > 0], law._error.select(np.flatnonzero(powers))
    zeros = np.mean(np.abs(cells) <= 3 * errors.deviations(cells), axis=0)
    return bool(powers.max() > 1 or np.any(zeros < EXACT_STRAYS))


def _constant_laws(table: Subtable, X: np.ndarray, noise: np.ndarray, least: float = 0.0) -> list[Law]:
    """A law for each column that varies by at least so much, and by no more than its noise explains."""
    laws = []
    for place, position in enumerate(table.positions):
        column = X[:, position]
        if (errors := errors_of_constant(column, noise[position])) and errors.additive[0] >= least:
            mean = float(column[0] + np.mean(column - column[0]))
            laws.append(table.constant_law(place, mean, errors, errors.additive[0] / np.sqrt(len(X))))
    return laws
