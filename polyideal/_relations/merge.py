"""Make one answer of the short laws, the exact laws, and those of the search by degree."""

from dataclasses import dataclass, replace

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._fitting.thresholds import thresholds
from polyideal._relations.conversion import Subtable
from polyideal._relations.coordinates import coordinates
from polyideal._relations.shapes import Shapes, find_shapes
from polyideal._results.law import Law

_GRADIENT_ROWS = 15
_SHORT_TERMS = 8  # a doubted equation of a shape is kept beside sure ones only if it is this short


@dataclass(frozen=True)
class Answer:
    """Laws that have not been measured on the whole table yet."""

    laws: list[Law]
    pinned: int  # how many dimensions they take from the table
    shapes: Shapes | None = None  # the search by degree, if it ran
    columns: Subtable | None = None  # where it ran
    shapes_stand: bool = False  # whether its answer was taken whole, with its doubts and its runner-up
    is_final: bool = False  # whether no further search could add to it
    degree: int = 0  # the search for exact laws was complete up to this degree, if its answer is final


def with_exact_laws(short: list[Law], exact: Answer, rows: np.ndarray) -> Answer:
    """The short laws are preferred where they say as much, since they are chosen to be few and readable."""
    used = {position for law in exact.laws for position in law._positions}
    inside = [law for law in short if set(law._positions) <= used]
    outside = [law for law in short if law not in inside]
    sure = [law for law in inside if not law.doubts and law._error.kind == "exact"]
    is_apart = not any(used.intersection(law._positions) for law in outside if not law._error.is_noisy)
    says_more = exact.pinned > len(sure) and (len(sure) == len(inside) or not sure)
    if is_apart and says_more and not _is_flat(exact.laws):
        return Answer(outside + exact.laws, len(outside) + exact.pinned)
    # A noisy law in the columns of an exact one only says that the other terms are small.
    short = [
        law
        for law in short
        if not law._error.is_noisy or not any(set(law._positions) <= set(e._positions) for e in exact.laws)
    ]
    added = _independent(exact.laws, short, rows)
    return Answer(short + added, len(short) + min(len(added), exact.pinned))


def with_dense_laws(
    known: Answer, table: Subtable, rows: np.ndarray, noise: np.ndarray | None, max_degree: int | None
) -> Answer:
    """Add the dense relations among the columns of `table` to the laws that are known."""
    short, width = known.laws, len(table.positions)
    table = coordinates(table, rows, short)
    if len(table.positions) < (1 if noise is not None else 2):
        return known
    cells = rows[:, table.positions]
    cells = cells[~np.isnan(cells).any(axis=1)]
    degree, max_terms = _budget(max_degree, len(table.positions))
    shapes = find_shapes(cells, None if noise is None else noise[table.positions], degree, max_terms)
    dense = table.shape_laws(shapes)
    pinned = min(len(table.positions) - shapes.dimension, len(dense))
    inside = [law for law in short if set(law._positions) <= set(table.positions)]
    outside = [law for law in short if law not in inside]

    if not short and not dense:
        return Answer([], 0, shapes, table, shapes_stand=True)
    if dense and (not short or (inside and _says_as_much(dense, pinned, inside, width))):
        laws = [_better_form(law, inside, alone=len(dense) == 1) for law in dense]
        # Its note that a curve may be only approximated also applies to a short law with fitted numbers.
        is_new = any(law not in short or (width == 2 and _count_fitted(law) > 1) for law in laws)
        return Answer(outside + laws, known.pinned - len(inside) + pinned, shapes, table, shapes_stand=is_new)
    # A dense law that follows from the short ones uses a column that one of them determines.
    determined = {p for law in inside for p in law._positions if law._solved_for in (None, p)}
    added = [law for law in dense if not determined & set(law._positions) and not (short and law.doubts)]
    # One in the columns of a short law lists the cases of that law's flags, which the search by degree lacks.
    added = [law for law in added if not any(set(law._positions) < set(own._positions) for own in outside)]
    added = _independent(added, short, rows)
    return Answer(short + added, known.pinned + min(len(added), pinned), shapes, table)


def _independent(new: list[Law], known: list[Law], rows: np.ndarray) -> list[Law]:
    """The new laws whose gradients lie outside the span of the known ones', on most of some rows."""
    if not new or not known:
        return new
    rows = rows[:: -(-len(rows) // _GRADIENT_ROWS)]
    gradients = np.zeros((len(rows), rows.shape[1], len(known) + len(new)))
    for place, law in enumerate([*known, *new]):
        gradients[:, law._positions, place] = np.nan_to_num(law._equation.at(rows[:, law._positions])[1])
    gradients *= np.nanmax(np.abs(rows), axis=0, initial=0)[:, None]
    gradients /= np.linalg.norm(gradients, axis=1, keepdims=True) + 1e-300
    kept = list(range(len(known)))
    for place in range(len(known), gradients.shape[2]):
        span, own = gradients[:, :, kept], gradients[:, :, [place]]
        outside = np.linalg.norm(own - span @ (np.linalg.pinv(span, rcond=1e-9) @ own), axis=1)
        if np.median(outside) > thresholds.laws.independent_angle:
            kept.append(place)
    return [new[place - len(known)] for place in kept[len(known) :]]


def _budget(max_degree: int | None, columns: int) -> tuple[int, int]:
    """The highest degree and the most terms of the search by degree."""
    limits = thresholds.laws
    if max_degree is not None and term_count(columns, max_degree) <= limits.requested_terms:
        return max_degree, 2 * limits.requested_terms
    return max_degree or limits.default_degree, limits.default_terms


def _says_as_much(dense: list[Law], pinned: int, short: list[Law], width: int) -> bool:
    """Whether the dense relations say all that the short laws among their columns say, and no less simply."""
    sure = [law for law in short if not law.doubts]
    if pinned < len(sure):
        return False
    terms = {law._fitted.terms for law in dense}
    if all(law._fitted.terms in terms for law in short) and len(dense) == pinned:
        return True
    if any(law.doubts for law in dense):
        is_larger_shape = _count_columns(dense) == width and len(dense) > len(sure) and _is_partly_sure(dense)
        return (pinned > len(short) and not sure) or (is_larger_shape and _length(dense) <= _SHORT_TERMS)
    if sure and _count_columns(dense) < width:
        return False
    if pinned > len(sure):
        return True
    # A curve or surface may need more equations than it has dimensions missing, as the twisted cubic does.
    return (
        len(dense) > pinned
        and all(law._error.kind in ("exact", "additive") or law._solved_for is None for law in sure)
        and _length(dense) <= _length(sure) + 2
    )


def _better_form(law: Law, short: list[Law], *, alone: bool) -> Law:
    """The short law with the same terms, if its errors are other than the Gaussian noise of the dense fit."""
    for twin in short:
        if twin._fitted.terms == law._fitted.terms:
            # The short fit of a plane allows for stray rows and heavy tails in its standard errors.
            is_plane = alone and law._degree == 1 and not twin.doubts
            if twin._error.kind != "additive" or is_plane or (law.doubts and not twin.doubts):
                return twin
            if alone and not law.doubts:
                return replace(law, _solved_for=twin._solved_for)
    return law


def _is_partly_sure(laws: list[Law]) -> bool:
    return any(not law.doubts for law in laws)


def _is_flat(laws: list[Law]) -> bool:
    return all(law._degree == 1 for law in laws)


def _count_fitted(law: Law) -> int:
    """How many of its coefficients are no round numbers."""
    return law._rounded.rationals.count(None)


def _count_columns(laws: list[Law]) -> int:
    return len({position for law in laws for position in law._positions})


def _length(laws: list[Law]) -> int:
    return max(len(law._fitted.terms) for law in laws)
