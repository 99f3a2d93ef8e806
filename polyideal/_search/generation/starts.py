"""Where a search begins: a constant, a sum of the columns, a product of their powers, and the usual forms."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import Any

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, all_powers, evaluate, sum_of
from polyideal._evidence.usual_forms import USUAL_FORMS, UsualForm
from polyideal._search.generation.problem import Forms, Problem
from polyideal._search.generation.rounding import SIMPLE
from polyideal._terms.families import Powers

_MAX_USUAL_COLUMNS = 2  # with more, the whole is seldom a usual form
_GRID = 7  # values of each constant of a usual form


def linear_starts(problem: Problem) -> Iterator[Sum]:
    columns = range(problem.X.shape[1])
    yield sum_of(Product(1.0))
    if len(columns) + 2 < problem.count:
        yield sum_of(Product(1.0), *(Product(1.0, ((column, 1),)) for column in columns))


def envelopes(problem: Problem) -> Iterator[Sum]:
    """The product of powers that follows the size of the target, whatever its sign.

    It comes with real exponents, and with them rounded. A target that changes sign is often such a product
    times a wave or a difference, though the product alone explains none of it.
    """
    if problem.transform is not None or not problem.weighted_target.any():
        return
    columns = np.flatnonzero(np.logical_or(problem.nonnegative, problem.X.all(axis=0))).tolist()
    sizes = np.abs(problem.weighted_target)
    rows = problem.X[:, columns].all(axis=1)
    size, powers = problem.power_law(
        problem.target, rows * np.minimum(sizes, np.quantile(sizes, 0.3)), columns
    )
    whole = tuple((base, round(exponent)) for base, exponent in powers if abs(float(exponent)) < SIMPLE[-1])
    yield sum_of(Product(size, whole))
    real = [(b, e if isinstance(b, int) and problem.nonnegative[b] else round(e)) for b, e in powers]
    yield sum_of(Product(size, tuple(real)))


def usual_starts(problem: Problem, forms: Forms, envelope: Powers) -> Iterator[Sum]:
    """Each usual form in each column, times the envelope in the others, with the best constants on a grid.

    They are compared with the target directly, since a linear model about a poor fit would misjudge them.
    """
    width = problem.X.shape[1]
    if not forms.families or width > _MAX_USUAL_COLUMNS:
        return
    for columns in (*permutations(range(width), 1), *permutations(range(width), 2)):
        grids = _grids(problem.X[:, columns[0]] / (problem.X[:, columns[1]] if columns[1:] else 1))
        for form in (form for form in USUAL_FORMS if form.columns == len(columns)):
            # A letter without a grid scales a term, or is an exponent, which starts between 1 and 2.
            members = np.array(
                list(product(*(grids.get(each, [1 + 0.5 * (each == "n")]) for each in form.letters)))
            )
            factor = tuple(power for power in envelope if power[0] not in columns)
            # Constants in the shape of a column broadcast against the rows, so one tree gives the whole grid.
            whole = _member(
                form, [each[:, None] if np.ptp(each) else each[0] for each in members.T], columns, factor
            )
            needs = {base.function for base, _ in all_powers(whole) if isinstance(base, Call)}
            if needs <= {"", *forms.functions} and (best := _best_member(problem, whole)) is not None:
                yield _member(form, members[best].tolist(), columns, factor)


def _member(form: UsualForm, values: list[Any], columns: Sequence[int], factor: Powers) -> Sum:
    terms = form.expression(dict(zip(form.letters, values, strict=True)), columns).terms
    return sum_of(*(Product(size, powers + factor) for size, powers in terms))


def _grids(x: np.ndarray) -> dict[str, np.ndarray]:
    """The values to try for each letter of the usual forms that does not just scale a term."""
    sizes = np.append(np.abs(x[np.isfinite(x) & (x != 0)]), 1.0)[: len(x)]
    scales = np.geomspace(np.quantile(sizes, 1 / 20) / 2, 2 * sizes.max(), _GRID)
    widths = (np.ptp(x) or 1) * np.geomspace(1 / 30, 2, _GRID)
    places = np.quantile(x, (np.arange(2 * _GRID) + 0.5) / (2 * _GRID))
    return {
        "K": scales,
        "r": 1 / scales,
        "s": 2 / scales,
        "k": np.r_[1 / widths, -1 / widths],
        "w": widths,
        "m": places,
        "c": np.exp(np.linspace(-_GRID, _GRID, _GRID)),
    }


def _best_member(problem: Problem, grid: Sum) -> int | None:
    """The member whose terms, in their best sizes, leave the least squares. None if none is finite."""
    terms = np.broadcast_arrays(*(np.atleast_2d(evaluate(sum_of(term), problem.X)) for term in grid.terms))
    design = np.stack([problem.observe(values) for values in terms], axis=2)
    finite = np.flatnonzero(np.isfinite(np.sum(design**2, axis=(1, 2))))
    gains = np.sum((problem.weighted_target @ np.linalg.qr(design[finite])[0]) ** 2, axis=1)
    return int(finite[np.argmax(gains)]) if len(finite) else None
