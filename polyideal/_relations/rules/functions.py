"""Propose that a column is a function of others: a logarithm, an extreme, a rounded value, or a flag."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from polyideal._algebra.expressions import Product, Sum, evaluate, reduced
from polyideal._evidence.conventions import EXACT_STRAYS, SLIP_SHARE
from polyideal._evidence.discrete import shows_cut, shows_rounding
from polyideal._fitting.robust import medians
from polyideal._relations.logarithms import Logarithm
from polyideal._relations.rules.sample import RuleSample
from polyideal._relations.rules.screens import (
    Candidate,
    Feature,
    Operand,
    agree,
    logarithms,
    short_number,
)
from polyideal._relations.rules.tested import TestedLaw
from polyideal._relations.short.limits import SCREEN_TERMS
from polyideal._results.law import Law
from polyideal._search.stepwise import MIN_ROWS
from polyideal._terms.computed import Computed, bare, without_rounding_error

_NEARLY_ALL = 1 - SLIP_SHARE
_MOST_EXPONENT = 30.0  # a column with larger values is nobody's exponent
_INHERITED = 0.003  # the share of the target's spread by which the rounding of an argument may move it
_ROUNDED_TERMS = 3  # a longer sum that gives the right whole number may only be an approximation
_PAIRED_ROWS = 12  # on which all pairs of columns are compared


def logarithm(sample: RuleSample, known: Logarithm) -> Candidate:
    argument = Sum((*bare(sample.positions[known.argument]).terms, *[Product(1)] * known.offset))
    return _equal_to(sample.positions[known.position], Computed(known.function, (argument,)), sample)


def elementary(sample: RuleSample, targets: Iterable[int]) -> Iterator[Candidate]:
    """Sums and products with a function of one column, and the exponential of a sum."""
    inputs = [(position,) for position in sample.positions]
    features: list[Feature] = [
        *inputs,
        *((each,) for p in sample.positions for each in _functions_of(sample, p)),
    ]
    screen = sample.screen(features)
    sources = np.array([min(each.positions) if isinstance(each, Computed) else each for (each,) in features])
    # The logarithm of a root or of an absolute value repeats that of the column.
    in_products = np.array([getattr(each, "kind", "") not in ("sqrt", "abs") for (each,) in features])
    for target in (each for each in targets if len(sample.levels(each)) > MIN_ROWS):
        y, allowed = sample.X[sample.screened, target], np.isin(sources, sample.allowed(target))
        yield from screen.sums(target, y, allowed, _INHERITED)
        if fit := screen.close_fit(
            logarithms(y), allowed & (np.arange(len(features)) < len(inputs)), _INHERITED
        ):
            slopes = (reduced(short_number(slope, 3)) for slope in fit.coefficients.tolist())
            terms = (
                Product(c, ((sample.positions[p], 1),)) for c, p in zip(slopes, fit.support, strict=True)
            )
            yield _equal_to(target, Computed("exp", (Sum(tuple(terms)),)), sample)
        yield from screen.products(target, y, allowed & in_products, _INHERITED)


def _functions_of(sample: RuleSample, position: int) -> Iterator[Computed]:
    values = sample.levels(position)
    if len(values) <= MIN_ROWS:
        return
    if SLIP_SHARE < np.mean(values < 0) < 1 - SLIP_SHARE:
        yield Computed.of("abs", position)
    if values[0] >= 0:
        yield Computed.of("sqrt", position)
        yield Computed.of("log", position)
    if np.abs(values).max() < _MOST_EXPONENT:
        yield Computed.of("exp", position)


def extremes(sample: RuleSample, targets: Sequence[int]) -> Iterator[Candidate]:
    """The least or greatest of some columns and a constant, and the distance between two columns."""
    X, positions = sample.X[:, sample.positions], np.array(sample.positions)
    for target in (each for each in targets if len(sample.levels(each)) > 2):
        y, others = sample.X[:, target], positions != target
        equal = others & (y[:, None] == X)
        for kind, end in (("min", sample.levels(target)[-1]), ("max", sample.levels(target)[0])):
            beyond = (y[:, None] < X) if kind == "max" else (y[:, None] > X)
            reached = equal & (beyond.mean(axis=0) < SLIP_SHARE / 2)
            # A column counts if it alone gives the target on some row.
            bounds = reached[(reached.sum(axis=1) == 1) & (y != end)].any(axis=0)
            parts = [bare(position) for position in positions[bounds].tolist()]
            if np.sum((y == end) & ~equal[:, bounds].any(axis=1)) >= MIN_ROWS:
                parts.append(Sum((Product(float(end)),)))
            if len(parts) > 1 and reached.sum(axis=0)[bounds].max() < _NEARLY_ALL * len(y):
                yield from if_equal(target, Computed(kind, tuple(parts)), sample)
        if sample.levels(target)[0] >= 0 and len(cells := X[y > 0][:_PAIRED_ROWS, others]):
            shares = agree(y[y > 0][:_PAIRED_ROWS, None, None], np.abs(cells[:, :, None] - cells[:, None]))
            for pair in np.argwhere(np.triu(shares) > 0.7)[:1]:
                yield from if_equal(target, Computed("abs", (_difference(positions[others][pair]),)), sample)


def rounded(sample: RuleSample, targets: Iterable[int], laws: Sequence[TestedLaw]) -> Iterator[Candidate]:
    """The right side of a law that is not exact, or a multiple of one column, rounded up or down."""
    sides = [(each.law._solved_for, each.right_side) for each in laws if each.law._error.kind != "exact"]
    X = np.ma.masked_invalid(sample.X[sample.screened])
    X -= X.mean(axis=0)
    for target in (each for each in targets if sample.step(each) >= 1 and len(sample.levels(each)) > 2):
        # The column is the target times a width, plus a remainder that has nothing to do with the target.
        products, squares = (X * X[:, [target]]).mean(axis=0).filled(0), X.var(axis=0).filled(0)
        matches = np.nan_to_num(products**2 / squares / squares[target])
        best = max(sample.allowed(target), key=matches.__getitem__, default=target)
        if best != target and matches[best] > _NEARLY_ALL:
            sides.append((target, Sum((Product(squares[target] / products[best], ((best, 1),)),))))
    for column, side in sides:
        if column is not None and side and sample.step(column):
            yield from sorted(_rounded(sample, column, side), key=lambda each: each.choices)[:1]


def _rounded(sample: RuleSample, target: int, side: Sum) -> Iterator[Candidate]:
    y, step = sample.X[:, target], sample.step(target)
    step *= math.gcd(*map(round, np.diff(sample.levels(target)) / step)) or 1
    for digits, (kind, shift) in product((1, 2, 3, 4), (("floor", 0.5), ("ceil", -0.5))):
        terms = [
            Product(reduced(short_number(float(term.coefficient) / step, digits)), term.powers)
            for term in side.terms
            if term.powers
        ]
        # Rounding one way shifts the constant by half a step.
        constant = np.round(medians(y / step - evaluate(Sum(tuple(terms)), sample.X)) + shift)
        terms += [Product(int(constant))] if np.abs(constant) > 0 else []
        column = Computed(kind, (Sum(tuple(terms)),))
        fits = len(terms) <= _ROUNDED_TERMS and agree(y, step * sample.values(column)) > _NEARLY_ALL
        if fits and shows_rounding(2 * shift * (evaluate(column.arguments[0], sample.X) - y / step), y):
            yield _equal_to(target, column, sample)


def flags(sample: RuleSample, targets: Iterable[int], laws: Sequence[Law]) -> Iterator[Candidate]:
    """A column of two values as a condition on others, with which it shares none of the `laws`."""
    X = sample.X[sample.screened[: 5 * _PAIRED_ROWS]]
    for target in (each for each in targets if len(sample.levels(each)) == 2):
        name, (low, high), y = sample.names[target], sample.levels(target), sample.X[:, target]
        barred = {name, *(other for law in laws if name in law.columns for other in law.columns)}
        # Of all pairs of columns, the one whose order goes best with the flag.
        free = np.array([p for p in sample.positions if sample.names[p] not in barred], dtype=int)
        greater, is_high = X[:, free, None] > X[:, None, free], X[:, target] == high
        matches = greater[is_high].sum(axis=0) - greater[~is_high].sum(axis=0)
        pairs = np.argwhere(matches == matches.max(initial=1))[:1]
        split = sample.conditions.best(y == high, y == low, barred, [_difference(free[p]) for p in pairs])
        if split and split.misplaced <= 2 * EXACT_STRAYS and _is_sharp(split.condition, sample):
            terms: list[dict[Operand, int]] = [{split.condition: 1}, {}]
            yield Candidate(target, terms if low else terms[:1], split.choices + np.log(len(sample.names)))


def _is_sharp(condition: Computed, sample: RuleSample) -> bool:
    """Whether the rows show a cut at each threshold that it has."""
    if condition.kind != "within":
        return True
    values, edges = without_rounding_error(evaluate(condition.arguments[0], sample.X)), condition.edges
    return all(shows_cut(values, *cut) for cut in (edges[:2], edges[2:]) if np.isfinite(cut).all())


def blanks(sample: RuleSample, targets: Sequence[int]) -> Iterator[Candidate]:
    """A sum in which a missing cell counts as 0."""
    gaps = np.isnan(sample.X).any(axis=0)
    if not gaps[sample.positions].any():
        return
    operands = [Computed.of("blank", p) if gaps[p] else p for p in sample.positions]
    screen = sample.screen([(operand,) for operand in operands], SCREEN_TERMS)
    # The total is the column with the fewest blanks.
    for target in sorted(targets, key=lambda position: round(np.isnan(sample.X[:, position]).mean(), 1)):
        allowed = np.array(sample.positions) != target
        for candidate in screen.sums(target, sample.X[sample.screened, target], allowed):
            yield candidate._replace(
                choices=0.0, offered=[operands[place] for place in np.flatnonzero(allowed)]
            )


def _difference(pair: np.ndarray) -> Sum:
    return Sum(tuple(Product(sign, ((p, 1),)) for sign, p in zip((1, -1), pair.tolist(), strict=True)))


def _equal_to(target: int, column: Computed, sample: RuleSample) -> Candidate:
    """Each term of the arguments was a choice among the columns."""
    terms = sum(len(argument.terms) for argument in column.arguments)
    return Candidate(target, [{column: 1}], terms * np.log(2 * len(sample.positions)))


def if_equal(target: int, column: Computed, sample: RuleSample) -> Iterator[Candidate]:
    if agree(sample.X[:, target], sample.values(column), sample.step(target) / 2) > _NEARLY_ALL:
        yield _equal_to(target, column, sample)
