"""Search each group of a table's columns by degree, and join the answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import numpy as np

from polyideal._algebra.printing import count_of
from polyideal._algebra.terms import term_count
from polyideal._evidence.conventions import DOUBLE_DIGITS_KEPT, FIT_ERROR
from polyideal._evidence.dimension import MOST_DIMENSIONS, own_dimension
from polyideal._evidence.judge import Context
from polyideal._evidence.zero_sets import doubts_of_share, errors_of_constant, noise_of_shape
from polyideal._relations.conversion import Subtable
from polyideal._relations.measure import share_of
from polyideal._relations.merge import Answer
from polyideal._relations.rows import Rows
from polyideal._relations.shapes.columns import NARROW_COLUMNS, coordinates, dependent_groups, gives_a_column
from polyideal._relations.shapes.sample import SEARCH_ROWS, ShapeSample
from polyideal._relations.shapes.search import IdealSearch, best_ideal
from polyideal._results.law import Law

_MORE = "Further polynomials come within the noise, so generators may be missing; less noise would tell."
_DEGREE, _TERMS = 6, 750  # by default, which takes about a second
_REQUESTED_TERMS = 3000  # for a degree that the user asks for, which takes a minute
_LENGTH_RATIO = 10.0  # projective points whose lengths differ by more are brought to one length
_LEAST_PART = 0.02  # of a law's slope, in standard units, that a column which matters has
_PLOTTED = 30  # distances of each degree
_SETTINGS_PER_TERM = 1.5  # with fewer, a noisy law of that degree may well be missed


@dataclass(frozen=True, eq=False)
class Shapes:
    """The answer of the search by degree."""

    answer: Answer  # generators of an ideal, of which none follows from lower degrees
    columns: int  # in how many it searched
    degree: int  # it was complete up to this degree
    spectra: tuple[np.ndarray, ...]  # for each degree, the distances of the closest polynomials
    kept: np.ndarray  # the degree and the distance of each law, for the plot of the spectra
    notes: tuple[str, ...]


def dense_shapes(
    table: Subtable, rows: Rows, short: list[Law], max_degree: int | None, width: int
) -> Shapes | None:
    """The shapes in some of the `width` columns that vary. None if too few of the table's are eligible.

    Exact polynomials in only some of those columns are left to the other searches. Most of those that they
    pass over list the values of a count, or the cases of a flag.
    """
    table = coordinates(table, rows.X, short)
    if len(table.positions) < 1 + (_given_noise(table, rows) is None):
        return None
    shapes = _shapes(table, rows, max_degree)
    if len(shapes.answer.columns) == width:
        return shapes
    laws = [law for law in shapes.answer.laws if law._degree == 1 or not _is_exact(law)]
    return replace(shapes, answer=Answer(laws, min(shapes.answer.pinned, len(laws))))


def whole_shape(table: Subtable, rows: Rows, max_degree: int | None) -> Shapes | None:
    """The ideal of a table that is nothing but a variety. None if the other searches may add to it.

    Short laws are slow to find among many dependent columns, as of the atoms of a molecule, and rules would
    cut a union into cases. Neither says more than a sure ideal of the rows' own dimension, unless it has a
    column that was computed from others.
    """
    width = len(table.positions)
    most, is_wide = min(width, MOST_DIMENSIONS), width > NARROW_COLUMNS
    if width <= 2 or (rows.labels and not is_wide):
        return None
    dimension = own_dimension(rows.X[:, table.positions], most)
    if dimension == most or not (shapes := dense_shapes(table, rows, [], max_degree, width)):
        return None
    laws, pinned = shapes.answer.laws, shapes.answer.pinned
    curved = [law for law in laws if law._degree > 1]
    if not curved or any(law.doubts for law in laws) or any(gives_a_column(law, rows.X) for law in curved):
        return None
    # In few columns, a curve with a cusp may need the short laws, and one equation may be a rule's two cases.
    is_beyond_rules = is_wide or (len(laws) > pinned and not shapes.notes)
    return shapes if is_beyond_rules and len(shapes.answer.columns) == width <= pinned + dimension else None


def projective_shapes(table: Subtable, rows: Rows, max_degree: int | None) -> Shapes:
    """The search by degree among the homogeneous polynomials. No other search keeps to those."""
    lengths = np.hypot.reduce(rows.X[:, table.positions], axis=1, initial=0.0)
    rows, lengths = rows.take(np.flatnonzero(lengths > 0)), lengths[lengths > 0, None]
    if len(table.positions) < 2 or not len(lengths):
        raise ValueError("Projective points need at least two columns, and a complete row that is not zero.")
    if rows.noise is None and np.quantile(lengths, 0.95) > _LENGTH_RATIO * np.quantile(lengths, 0.05):
        rows = replace(rows, X=rows.X / lengths * np.median(lengths))
    shapes = _shapes(table, rows, max_degree, homogeneous=True)
    # The rounding of an exact law must grow with the row, since any multiple of that is the same point.
    laws = [
        replace(law, _error=replace(law._error, digits=law._error.digits.clip(max=DOUBLE_DIGITS_KEPT)))
        for law in shapes.answer.laws
    ]
    return replace(shapes, answer=Answer(laws, shapes.answer.pinned + 1, degree=shapes.degree))


def _shapes(table: Subtable, rows: Rows, max_degree: int | None, *, homogeneous: bool = False) -> Shapes:
    """`rows` has all the columns. Those that have all the table's cells are searched."""
    whole, rows = rows.X, rows.take(np.flatnonzero(~np.isnan(rows.X[:, table.positions]).any(axis=1)))
    X, noise, some = rows.X, _given_noise(table, rows), rows.X[:: len(rows.X) // SEARCH_ROWS + 1]
    is_requested = max_degree is not None and term_count(len(table.positions), max_degree) <= _REQUESTED_TERMS
    budget = max_degree or _DEGREE, 2 * _REQUESTED_TERMS if is_requested else _TERMS

    def search(columns: list[int], others: Sequence[int], chosen: np.ndarray) -> IdealSearch:
        context = Context(others={rows.names[p]: X[:, p] for p in others}, labels=rows.labels).on_rows(chosen)
        cells, given = X[:, columns][chosen], None if noise is None else noise[columns]
        sample = ShapeSample(cells, given, context, is_projective=homogeneous)
        found, cluster = best_ideal(Subtable(table.columns, columns), sample, *budget), sample.largest_setting
        # If most rows form one tight cluster, that may be the shape among far strays.
        if not found.laws and len(cells) / 2 < len(cluster) < len(cells) and np.ptp(cells[cluster], 0).all():
            return inner if (inner := search(columns, others, chosen[cluster])).laws else found
        return found

    flat = _constant_laws(table, X, np.zeros(X.shape[1]) if noise is None else noise)
    flat = [law for law in flat if not homogeneous or len(law._fitted.terms) == 1]
    while True:
        varied = left = sorted(set(table.positions) - Answer(flat, 0).columns)
        # The terms grow so fast with the columns that a few unrelated ones would hide a shape. So each group
        # goes first. The columns that are left may hold a law of so many that no two show a dependence.
        searches: list[IdealSearch] = []
        for mask in dependent_groups(some[:, varied]) if len(varied) > 2 and not homogeneous else ():
            group = np.array(varied)[mask].tolist()
            if others := [position for position in left if position not in group]:
                found = search(group, others, np.arange(len(X)))
                # A column with a small part in a law shows in the residuals, if not in the columns.
                if found.laws and all(law.judgement.influence.kind != "influence" for law in found.laws):
                    searches, left = [*searches, found], others
        searches += [search(left, (), np.arange(len(X)))] if len(left) > 1 else []
        judged = [list(found.judged()) for found in searches]
        laws = [law for own in judged for law in own]
        if noise is None and not homogeneous:
            flat += _columns_of_noise(Subtable(table.columns, varied), X, laws)
        if Answer(laws, 0).columns.isdisjoint(Answer(flat, 0).columns):
            break
    # Until the columns of noise are set aside, a true law has many rivals, and yet it shows that noise.
    for found in searches:
        found.drop_if_arbitrary()
    laws = [law for found, own in zip(searches, judged, strict=True) if found.laws for law in own]
    shares = ((law, share_of(law, whole), share_of(law, X)) for law in laws + flat)
    doubts = {law: doubts_of_share(law.doubts, *both) for law, *both in shares}
    flat = [law for law in flat if not doubts[law]]  # the others are constant only on the rows searched
    laws = [replace(law, doubts=doubts[law]) for law in laws] + flat
    pinned = len(flat) + sum(found.codimension for found in searches)
    spectra = zip_longest(*(found.spectra for found in searches), fillvalue=np.empty(0))
    kept = [(law.degree, law.judgement.distance) for found in searches for law in found.laws]
    reached, notes = _reach(max(searches, key=lambda found: found.sample.variables)) if searches else (1, ())
    return Shapes(
        Answer(sorted(laws, key=lambda law: law._degree), pinned),
        columns=len(table.positions),
        degree=max([reached, *(degree for degree, _ in kept)]),
        spectra=tuple(np.sort(np.concatenate(distances))[:_PLOTTED] for distances in spectra),
        kept=np.reshape(kept, (-1, 2)),
        notes=notes + (_MORE,) * any(found.may_lack_generators for found in searches),
    )


def _given_noise(table: Subtable, rows: Rows) -> np.ndarray | None:
    return None if rows.noise is None or np.isnan(rows.noise[table.positions]).any() else rows.noise


def _is_exact(law: Law) -> bool:
    """Whether it holds to the precision of a dense fit."""
    return not law._error.is_noisy and bool(np.all(law._error.steps < 100 * FIT_ERROR * law._scaling.scale))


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


def _constant_laws(table: Subtable, X: np.ndarray, noise: np.ndarray, least: float = 0.0) -> list[Law]:
    """A law for each column that varies by at least so much, and by no more than its noise explains."""
    laws = []
    for place, position in enumerate(table.positions):
        column = X[:, position]
        if (errors := errors_of_constant(column, noise[position])) and errors.additive[0] >= least:
            mean = float(column[0] + np.mean(column - column[0]))
            laws.append(table.constant_law(place, mean, errors, errors.additive[0] / np.sqrt(len(X))))
    return laws
