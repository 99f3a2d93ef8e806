"""Laws that differ between the rows of a category, or between the sides of a threshold or a crossing."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from polyideal._algebra.expressions import Product, Sum, evaluate
from polyideal._data.table import Category
from polyideal._evidence.conventions import MIN_SHARE, SLIP_SHARE
from polyideal._evidence.patterns import among_groups, failing_groups
from polyideal._evidence.residuals import TINY
from polyideal._evidence.rules import mends, outdoes
from polyideal._fitting.robust import medians
from polyideal._relations.rules.conditions import among
from polyideal._relations.rules.functions import if_equal
from polyideal._relations.rules.sample import RuleSample
from polyideal._relations.rules.screens import (
    SCREENED_ROWS,
    Candidate,
    Operand,
    agree,
    gains,
    logarithms,
    unexplained,
)
from polyideal._relations.rules.tested import Account, TestedLaw, best_of, supports
from polyideal._search.stepwise import MIN_ROWS
from polyideal._terms.computed import Computed

_LEAST_ROWS = 2 * MIN_ROWS  # of a case that is searched
_MOST_CASES = 8  # that are searched for one column
_TRIED_PARTS = 3  # for one target
_THRESHOLD_COLUMNS = 40  # in a wider table, a threshold is sought only where one law fits most rows
_MISPLACED = 0.3  # of the rows that break a law, or of those that obey it, by a condition that explains them
_LEVEL_SHARE = 0.3  # of the variance about a trend, which a level explains if it is a case
_CLOSE = 0.02  # the most of its spread that a regression leaves of a column within one case

# Rows that may all be of one case, and what picks them: a category, or the position of a column.
Part = tuple[np.ndarray, Category | int]


def cases_of_law(sample: RuleSample, known: TestedLaw, related: set[str]) -> Account:
    """The cases that explain why a law fails on some rows, or one law with `min` or `max`, or nothing.

    `related` names the columns in which a slip would show. A threshold on one of them also picks out slips,
    so it needs many rows and a law on each side.
    """
    target = known.law._solved_for
    if target is None or known.support.broken.sum() < _LEAST_ROWS:
        return []
    if (extreme := _extreme(sample, target, known)) and mends([extreme.support], known.support):
        return [extreme]
    tested, own = known.support.holds | known.support.broken, sample.barred(target)
    patterns = [
        (among_groups(category.codes[tested], known.support.broken[tested] * 1.0), category)
        for category in sample.conditions.categories
        if category.name not in own
    ]
    ranked = sorted((pair for pair in patterns if pair[0].shows()), key=lambda pair: -pair[0].share)
    answers = [_by_category(sample, target, category, known) for _, category in ranked[:_TRIED_PARTS]]
    answers = [cases for cases in answers if len(cases) > 1]
    is_common = 1 - known.support.share > SLIP_SHARE
    sides = [known.right_side] if known.right_side and is_common else []
    split = sample.conditions.best(
        known.support.holds, known.support.broken, own if is_common else own | related, sides
    )
    if split and split.misplaced < _MISPLACED:
        cases = _by_threshold(sample, target, split.condition, known)
        if len(cases) > 1 or related.isdisjoint(split.condition.columns(sample.names)):
            answers.append(cases)
    return best_of([cases for cases in answers if cases and mends(supports(cases), known.support)])


def outside_failing_groups(sample: RuleSample, candidate: Candidate, doubted: TestedLaw) -> TestedLaw | None:
    """The law of a candidate without the groups of a label in which most rows break it."""
    tested = doubted.support.holds | doubted.support.broken
    for category in sample.conditions.categories:
        if len(failing := failing_groups(category.codes[tested], doubted.support.broken[tested])):
            where = among(category, failing.tolist()).opposite
            rows = sample.values(where) == 1
            law = sample.judged(candidate, rows)
            return law and law.on(where, rows)
    return None


def hidden_cases(
    sample: RuleSample, parts: Sequence[Part], targets: Sequence[int], inputs: Sequence[int]
) -> Iterator[Account]:
    """The cases of targets that no law fits on most rows. `inputs` are the columns that no law gives."""
    order = np.random.default_rng(0).permutation(len(sample.X))
    X = sample.X[order][:, inputs]
    forms = (X, logarithms(X))
    overall = [unexplained(form[:SCREENED_ROWS]) for form in forms]
    hopes: list[tuple[float, int, Part]] = []
    for part, picker in parts if targets else ():
        rows = np.flatnonzero(part[order])[:SCREENED_ROWS]
        shares = [unexplained(form[rows]) for form in forms]
        factors = np.maximum(*map(gains, overall, shares))
        if isinstance(picker, int) and picker in inputs and part.mean() >= 0.5:
            # Logarithms pass over zeros, so a product that is cut off at 0 fits no better without them.
            place = inputs.index(picker)
            factors[place] += 1
        for place in np.flatnonzero(factors * (np.fmin(*shares) < (2 * _CLOSE) ** 2)).tolist():
            hopes += [(factors[place], inputs[place], (part, picker))] * (inputs[place] in targets)
    hopes.sort(key=lambda hope: -hope[0])
    explained: set[int] = set()
    searches = 0  # which end once many have been in vain
    tried: set[object] = set()  # one law is found for each of its columns, and on many stretches
    likely = {column for factor, column, _ in hopes if factor > _CLOSE**-2}
    for target in sorted(targets, key=lambda each: each not in likely):
        if target in explained or len(sample.levels(target)) <= 2:
            continue
        best = [part for _, column, part in hopes if column == target][:_TRIED_PARTS]
        for place, (part, picker) in enumerate(chain(best, _level_with_trend(sample, target, parts))):
            if isinstance(picker, Category) and picker.name in sample.barred(target):
                continue
            searches += 1
            if searches > 2 * _TRIED_PARTS * (1 + len(explained)):
                return
            some = np.isin(np.arange(len(part)), order[part[order]][: SCREENED_ROWS // 2])
            if (
                not (law := _law_on(sample, target, some, [], is_curved=place >= len(best)))
                or law.is_constant
            ):
                continue
            if (trial := (law.law._fitted.terms, getattr(picker, "name", None))) in tried:
                continue
            tried.add(trial)
            if isinstance(picker, int):
                cases = cases_of_law(sample, law, set(sample.names))
            else:
                cases = _by_category(sample, target, picker, law)
                cases = cases if cases and mends(supports(cases), law.support) else []
            if len(cases) > 1 or (cases and not cases[0].law._where):
                explained.update(law.law._positions)
                yield cases
                break


def _level_with_trend(sample: RuleSample, target: int, parts: Sequence[Part]) -> Iterator[Part]:
    """The level that best explains the residuals of a trend, if the target is smooth on its rows."""
    levels = [part for part in parts if isinstance(part[1], Category)]
    for trend in sample.trends(target) if levels else ():
        scores = trend.residuals / (trend.residuals.std() + TINY)
        shares = [among_groups(rows[sample.screened][trend.rows], scores).share for rows, _ in levels]
        part = levels[int(np.argmax(shares))]
        if max(shares) > _LEVEL_SHARE and trend.leaves(2, part[0][sample.screened]) < _CLOSE:
            yield part
            return


def largest_levels(sample: RuleSample) -> Iterator[Part]:
    for category in sample.conditions.categories:
        sizes = np.bincount(category.codes[category.codes >= 0], minlength=1)
        yield category.codes == np.argmax(sizes), category


def stretches(sample: RuleSample) -> Iterator[Part]:
    """The outer quarters of each column, and what lies between its bounds if many rows reach those."""
    for position in sample.positions:
        column, levels = sample.X[:, position], sample.levels(position)
        low, high = np.nanquantile(column, [0.25, 0.75])
        for part in (column <= low, column >= high) if len(sample.positions) <= _THRESHOLD_COLUMNS else ():
            if part.mean() < 0.5:
                yield part, position
        bounded = np.isin(column, levels[[0, -1]])
        if len(levels) > _LEAST_ROWS <= bounded.sum():
            yield ~bounded, position


def _extreme(sample: RuleSample, target: int, known: TestedLaw) -> TestedLaw | None:
    """The law that the target is an absolute value, is cut off, or changes its law where two cross."""
    if known.law._error.is_noisy or not (side := known.right_side):
        return None
    y, levels, values = sample.X[:, target], sample.levels(target), evaluate(side, sample.X)
    low, high = (Sum((Product(float(level)),)) for level in levels[[0, -1]])
    above = np.mean((y > values)[known.support.broken])
    if agree(y[known.support.broken], -values[known.support.broken], sample.step(target)) > 1 - SLIP_SHARE:
        column = Computed("abs", (side,))
    elif SLIP_SHARE < above < 1 - SLIP_SHARE:
        column = Computed("clip", (side, low, high))
    else:
        kind, bound, level = ("max", low, levels[0]) if above > 0.5 else ("min", high, levels[-1])
        is_cut = np.mean(np.isclose(y[known.support.broken], level)) > 0.5
        other = None if is_cut else _law_on(sample, target, known.support.broken, [known])
        column = Computed(kind, (side, (other and other.right_side) or bound))
    found = next(filter(None, map(sample.judged, if_equal(target, column, sample))), None)
    return found if found and found.support.is_rule else None


def _by_category(sample: RuleSample, target: int, category: Category, known: TestedLaw) -> list[TestedLaw]:
    """A law for each level, the largest first. Levels that obey the same law make one case."""
    sizes = np.bincount(category.codes[category.codes >= 0], minlength=1)
    levels: dict[TestedLaw, list[int]] = {}
    searches = 0
    for code in np.argsort(-sizes, kind="stable").tolist():
        rows = category.codes == code
        law = next((each for each in levels if each.support.suits(rows)), None)
        if law is None and searches < _MOST_CASES and sizes[code] >= _LEAST_ROWS:
            law, searches = _law_on(sample, target, rows, [*levels, known]), searches + 1
        if law is not None and not np.any(law.support.broken & ~rows):
            return []  # it needs no condition
        if law is not None:
            levels.setdefault(law, []).append(code)
        elif not levels:
            break
    return [law.on(among(category, codes), np.isin(category.codes, codes)) for law, codes in levels.items()]


def _by_threshold(sample: RuleSample, target: int, where: Computed, known: TestedLaw) -> list[TestedLaw]:
    """A law on each side of a condition. A side that has none is split further, from its lower end."""
    inside, rest = sample.values(where) == 1, sample.values(where) == 0
    if not (first := _law_on(sample, target, inside, [known])) or first.is_constant:
        return []
    cases = [first.on(where, inside)]
    if second := _law_on(sample, target, rest, [first]):
        return [*cases, second.on(where.opposite, rest)]
    while where.kind == "within" and rest.sum() >= _LEAST_ROWS and len(cases) < _MOST_CASES:
        x = evaluate(where.arguments[0], sample.X)
        lowest = rest & (x <= np.sort(x[rest])[max(rest.sum() // _MOST_CASES, _LEAST_ROWS - 1)])
        law = _law_on(sample, target, rest, cases) if len(cases) > 1 else None
        law = law or _law_on(sample, target, lowest, cases)
        split = law and sample.conditions.interval(
            where.arguments[0], law.support.holds & rest, law.support.broken | ~rest
        )
        if (
            not law
            or not split
            or not (rows := sample.values(split.condition) == 1).any()
            or np.any(rows & ~rest)
        ):
            break
        if law := _law_on(sample, target, rows, [law, *cases]):
            cases.append(law.on(split.condition, rows))
        rest &= ~rows
    return cases


def _law_on(
    sample: RuleSample, target: int, rows: np.ndarray, siblings: Sequence[TestedLaw], is_curved: bool = False
) -> TestedLaw | None:
    """The law of the target on the rows of a mask: a constant, the form of another case, or a short law.

    The longer forms are slow to search. They are tried if `is_curved`, or if exact cases fail on these rows.
    """
    y = sample.X[rows, target]
    if np.sum(~np.isnan(y)) < _LEAST_ROWS:
        return None
    middle = float(np.nanquantile(y, 0.5, method="lower"))
    if agree(y, np.array(middle)) > 1 - SLIP_SHARE / 2:
        constant = sample.constant(target, middle)
        return constant if constant.support.on(rows).is_telling else None
    siblings, best = [each for each in siblings if not each.is_constant], None
    alike = (sample.judged(form, rows) for each in siblings[:1] for form in _same_form(target, each))
    exact = [each.support.on(rows) for each in siblings if not each.law._error.is_noisy]
    is_curved |= bool(exact) and all(each.share < MIN_SHARE for each in exact)
    for law in chain(filter(None, alike), sample.searched(target, rows, is_curved)):
        if law.support.is_case(rows, supports(siblings)):
            if not law.law._error.is_noisy:
                return _with_fixed_charges(sample, target, rows, law)
            best = _better_on(rows, best or law, law)
    return best


def _better_on(rows: np.ndarray, law: TestedLaw, other: TestedLaw) -> TestedLaw:
    return other if outdoes([other.support.on(rows)], [law.support.on(rows)], by_exceptions=True) else law


def _with_fixed_charges(sample: RuleSample, target: int, rows: np.ndarray, law: TestedLaw) -> TestedLaw:
    """In a sum, nearly constant columns stand in for each other on all but the rare rows."""
    if law.law._degree > 1 or (law.law._error.kind == "exact" and not np.any(law.support.broken & rows)):
        return law
    rare = [
        p for p in sample.positions if agree(sample.X[rows, p], medians(sample.X[rows, p])) > 1 - SLIP_SHARE
    ]
    terms: list[dict[Operand, int]] = [{p: 1} for p in sorted({*law.law._positions, *rare} - {target})]
    other = sample.judged(Candidate(target, [{}, *terms], 0.0), rows)
    return _better_on(rows, law, other) if other and not other.law.doubts else law


def _same_form(target: int, other: TestedLaw) -> Iterator[Candidate]:
    terms = np.array(other.law._fitted.terms)
    pivot = terms[terms[:, target] > 0][0]
    if pivot[target] == 1:
        powers = terms - pivot
        powers[:, target] += 1
        rest: list[dict[Operand, int]] = [
            {p: int(row[p]) for p in np.flatnonzero(row).tolist()} for row in powers
        ]
        yield Candidate(target, [{}, *rest], 0.0)
