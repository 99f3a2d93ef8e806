"""Propose that a column is a function of others: a logarithm, an extreme, a rounded value, or a flag."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import product

import numpy as np

from polyideal._algebra.expression_printing import factored
from polyideal._algebra.expressions import Product, Sum, reduced
from polyideal._algebra.terms import raised
from polyideal._evidence.conventions import EXACT_STRAYS, SLIP_SHARE
from polyideal._relations.rules.bench import Bench
from polyideal._relations.rules.screens import (
    Candidate,
    Feature,
    Operand,
    Screen,
    agree,
    logarithms,
    short_number,
)
from polyideal._results.law import Law
from polyideal._search.stepwise import MIN_ROWS
from polyideal._terms.computed import Computed, bare

_NEARLY_ALL = 1 - SLIP_SHARE
_MOST_EXPONENT = 30.0  # a column with larger values is nobody's exponent
_INHERITED = 0.003  # the share of the target's spread by which the rounding of an argument may move it
_PAIRED_ROWS = 12  # on which all pairs of columns are compared


def elementary(bench: Bench, targets: Sequence[int]) -> Iterator[Candidate]:
    """Sums and products with a function of one column, and the exponential of a sum."""
    inputs = [(position,) for position in bench.positions]
    features: list[Feature] = [
        *inputs,
        *((each,) for p in bench.positions for each in _functions_of(bench, p)),
    ]
    screen, plain = bench.screen(features), bench.screen(inputs)
    sources = np.array([min(each.positions) if isinstance(each, Computed) else each for (each,) in features])
    # The logarithm of a root or of an absolute value repeats that of the column.
    in_products = np.array([getattr(each, "kind", "") not in ("sqrt", "abs") for (each,) in features])
    for target in (each for each in targets if len(bench.levels(each)) > MIN_ROWS):
        y, allowed = bench.X[bench.screened, target], sources != target
        yield from screen.sums(target, y, allowed, _INHERITED)
        yield from screen.products(target, y, allowed & in_products, _INHERITED)
        if bench.levels(target)[0] > 0 and (
            fit := plain.close_fit(logarithms(y), allowed[: len(inputs)], _INHERITED)
        ):
            exponent = _linear([bench.positions[place] for place in fit.support], fit.coefficients, 3)
            yield _equal_to(target, Computed("exp", (exponent,)), bench)


def _functions_of(bench: Bench, position: int) -> Iterator[Computed]:
    values = bench.levels(position)
    if len(values) <= MIN_ROWS:
        return
    if SLIP_SHARE < np.mean(values < 0) < 1 - SLIP_SHARE:
        yield Computed.of("abs", position)
    if values[0] >= 0:
        yield Computed.of("sqrt", position)
        yield Computed.of("log", position)
    if 0 <= values[0] <= 1:
        yield Computed("log", (Sum((*bare(position).terms, Product(1))),))
    if np.abs(values).max() < _MOST_EXPONENT:
        yield Computed.of("exp", position)


def extremes(bench: Bench, targets: Sequence[int]) -> Iterator[Candidate]:
    """The least or greatest of some columns and a constant, a sum that is cut off, and a distance."""
    X, positions = bench.X[bench.screened][:, bench.positions], np.array(bench.positions)
    for target in (each for each in targets if len(bench.levels(each)) > 2):
        y, others = bench.X[bench.screened, target], positions != target
        for kind, end in (("min", bench.levels(target)[-1]), ("max", bench.levels(target)[0])):
            beyond = (y[:, None] < X) if kind == "max" else (y[:, None] > X)
            reached = (y[:, None] == X) & (y != end)[:, None]
            bounds = others & (beyond.mean(axis=0) < SLIP_SHARE) & (reached.sum(axis=0) >= MIN_ROWS)
            parts = [bare(position) for position in positions[bounds].tolist()]
            is_cut = np.sum((y == end) & ~(X[:, bounds] == end).any(axis=1)) >= max(MIN_ROWS, len(y) / 50)
            if is_cut and not parts:
                parts = _uncut_sum(bench, X[y != end], y[y != end], others)
            parts += [Sum((Product(reduced(Fraction(repr(float(end))))),))] * bool(is_cut)
            if len(parts) > 1:
                yield from _if_equal(target, Computed(kind, tuple(parts)), bench)
        if bench.levels(target)[0] >= 0 and len(cells := X[y > 0][:_PAIRED_ROWS, others]):
            shares = agree(y[y > 0][:_PAIRED_ROWS, None, None], np.abs(cells[:, :, None] - cells[:, None]))
            for pair in np.argwhere(np.triu(shares) > 0.7)[:1]:
                difference = _linear(positions[others][pair].tolist(), np.array([1.0, -1.0]), 1)
                yield from _if_equal(target, Computed("abs", (difference,)), bench)


def _uncut_sum(bench: Bench, X: np.ndarray, y: np.ndarray, allowed: np.ndarray) -> list[Sum]:
    """The sum that gives the target on these rows, if there is one."""
    if len(y) < 2 * MIN_ROWS or not (fit := Screen([(p,) for p in bench.positions], X).close_fit(y, allowed)):
        return []
    linear = _linear([bench.positions[place] for place in fit.support], fit.coefficients, 3)
    slopes = np.array([float(term.coefficient) for term in linear.terms])
    constant = short_number(round(float(np.nanmedian(y - X[:, fit.support] @ slopes)), 9), 6)
    return [Sum(linear.terms + (Product(reduced(constant)),) * bool(constant))]


def rounded(bench: Bench, law: Law) -> Iterator[Candidate]:
    """The right side of a law that is not exact, with round numbers, rounded up or down."""
    target, coefficients = law._solved_for, law._as_solved.coefficients
    if target is None or law._error.kind == "exact" or not (step := bench.step(target)):
        return
    (divisor, *others) = [raised(term, target, -1) for term in coefficients if term[target]]
    if others or divisor[target]:
        return
    right = {
        tuple(np.subtract(term, divisor).tolist()): -float(value) / step
        for term, value in coefficients.items()
        if not term[target]
    }
    for digits, kind in product((2, 3, 4), ("ceil", "floor")):
        # Rounding one way shifts the fitted constant by half a step.
        shift = 0.5 if kind == "floor" else -0.5
        inside = {t: short_number(c, digits) if any(t) else round(c + shift) for t, c in right.items()}
        terms = (
            Product(reduced(value), tuple((p, power) for p, power in enumerate(term) if power))
            for term, value in sorted(inside.items(), reverse=True)
            if value
        )
        column = Computed(kind, (factored(Sum(tuple(terms))),))
        if agree(bench.X[:, target], step * bench.values(column)) > _NEARLY_ALL:
            yield _equal_to(target, column, bench)
            return


def flags(bench: Bench, targets: Sequence[int], laws: Sequence[Law]) -> Iterator[Candidate]:
    """A column of two values as a condition on another, with which it shares none of the `laws`."""
    for target in (each for each in targets if len(bench.levels(each)) == 2):
        name, (low, high), y = bench.names[target], bench.levels(target), bench.X[:, target]
        barred = {name, *(other for law in laws if name in law.columns for other in law.columns)}
        split = bench.conditions.best(y == high, y == low, barred)
        if split and split.misplaced <= 2 * EXACT_STRAYS:
            terms: list[dict[Operand, int]] = [{split.condition: 1}, {}]
            yield Candidate(target, terms if low else terms[:1], split.choices + np.log(len(bench.names)))


def blanks(bench: Bench, targets: Sequence[int]) -> Iterator[Candidate]:
    """A sum in which a missing cell counts as 0."""
    gaps = np.isnan(bench.X).any(axis=0)
    if not gaps[bench.positions].any():
        return
    operands = [Computed.of("blank", p) if gaps[p] else p for p in bench.positions]
    screen = bench.screen([(operand,) for operand in operands])
    # The total is the column with the fewest blanks.
    for target in sorted(targets, key=lambda position: round(np.isnan(bench.X[:, position]).mean(), 1)):
        allowed = np.array(bench.positions) != target
        for candidate in screen.sums(target, bench.X[bench.screened, target], allowed):
            yield candidate._replace(
                choices=0.0, offered=[operands[place] for place in np.flatnonzero(allowed)]
            )


def _linear(positions: Sequence[int], slopes: np.ndarray, digits: int) -> Sum:
    numbers = (reduced(short_number(slope, digits)) for slope in slopes.tolist())
    return Sum(tuple(Product(c, ((position, 1),)) for c, position in zip(numbers, positions, strict=True)))


def _equal_to(target: int, column: Computed, bench: Bench) -> Candidate:
    """Each term of the arguments was a choice among the columns."""
    terms = sum(len(argument.terms) for argument in column.arguments)
    return Candidate(target, [{column: 1}], terms * np.log(2 * len(bench.positions)))


def _if_equal(target: int, column: Computed, bench: Bench) -> Iterator[Candidate]:
    if agree(bench.X[:, target], bench.values(column), bench.step(target) / 2) > _NEARLY_ALL:
        yield _equal_to(target, column, bench)
