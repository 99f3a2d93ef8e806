"""Laws that differ between the rows of a category, or between the two sides of a threshold."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from polyideal._data.table import Category
from polyideal._evidence.conventions import SLIP_SHARE
from polyideal._evidence.patterns import among_groups, failing_groups
from polyideal._relations.rules.bench import Bench, Found
from polyideal._relations.rules.conditions import among
from polyideal._relations.rules.screens import SCREENED_ROWS, Candidate, agree, gains, logarithms, unexplained
from polyideal._relations.short.limits import PROPOSED_SCALE
from polyideal._search.stepwise import MIN_ROWS

_LEAST_ROWS = 2 * MIN_ROWS  # of a case that is searched
_MOST_CASES = 8  # more make a lookup
_TRIED_CATEGORIES = 3  # for one target
_THRESHOLD_COLUMNS = 40  # in a wider table, a threshold is sought only where one law fits most rows
_MISPLACED = 0.3  # of the rows that break a law, or of those that obey it, by a condition that explains them
_FEWER_BREAKS = 3  # cases must leave this many times fewer broken rows than the one law does


def cases_of_law(bench: Bench, known: Found, related: set[str]) -> list[Found]:
    """The cases that explain why a law fails on some rows, or none.

    `related` names the columns in which a slip would show. A threshold on one of them also picks out slips,
    so it needs many rows and a law on each side.
    """
    target = known.law._solved_for
    if target is None or known.broken.sum() < _LEAST_ROWS:
        return []
    tested = known.holds | known.broken
    patterns = [
        (among_groups(category.codes[tested], known.broken[tested] * 1.0), category)
        for category in bench.conditions.categories
        if category.name != bench.names[target]
    ]
    ranked = sorted((pair for pair in patterns if pair[0].shows()), key=lambda pair: -pair[0].share)
    answers = [_by_category(bench, target, category, known) for _, category in ranked[:_TRIED_CATEGORIES]]
    answers = [cases for cases in answers if len(cases) > 1]
    is_common = 1 - known.share > SLIP_SHARE
    split = bench.conditions.best(known.holds, known.broken, {bench.names[target]} if is_common else related)
    if split and split.misplaced < _MISPLACED:
        sides = [(each, bench.values(each) == 1) for each in (split.condition, split.condition.opposite)]
        cases = [
            law.on(where, rows) for where, rows in sides if (law := _law_on(bench, target, rows, [], known))
        ]
        if len(cases) == 2 or related.isdisjoint(split.condition.columns(bench.names)):
            answers.append(cases)
    better = [
        cases
        for cases in answers
        if _FEWER_BREAKS * _count(cases, "broken") < known.broken.sum()
        and _count(cases, "holds") > (1 - SLIP_SHARE) * known.holds.sum()
    ]
    # Each row that the cases leave unexplained costs about as much as a term.
    return min(better, key=lambda cases: sum(c.price for c in cases) - 3 * _count(cases, "holds"), default=[])


def outside_failing_groups(bench: Bench, candidate: Candidate, doubted: Found) -> Found | None:
    """The law of a candidate without the groups of a label in which most rows break it."""
    tested = doubted.holds | doubted.broken
    for category in bench.conditions.categories:
        if len(failing := failing_groups(category.codes[tested], doubted.broken[tested])):
            where = among(category, failing.tolist()).opposite
            rows = bench.values(where) == 1
            law = bench.judged(candidate, rows)
            return law and law.on(where, rows)
    return None


def hidden_cases(bench: Bench, targets: Sequence[int], inputs: Sequence[int]) -> Iterator[list[Found]]:
    """The cases of targets that no law fits on most rows. `inputs` are the columns that no law gives."""
    order = np.random.default_rng(0).permutation(len(bench.X))
    X = bench.X[order][:, inputs]
    forms = (X, logarithms(X))
    overall = [unexplained(form[:SCREENED_ROWS]) for form in forms]
    hopes: dict[int, list[tuple[float, np.ndarray, Category | None]]] = {}
    for part, category in _parts(bench) if targets else ():
        rows = np.flatnonzero(part[order])[:SCREENED_ROWS]
        factors = [gains(each, unexplained(form[rows])) for each, form in zip(overall, forms, strict=True)]
        for position, factor in zip(inputs, np.maximum(*factors), strict=True):
            if factor:
                hopes.setdefault(position, []).append((factor, part, category))
    explained: set[int] = set()
    for target in (each for each in targets if each in hopes and each not in explained):
        for _, part, category in sorted(hopes[target], key=lambda hope: -hope[0])[:_TRIED_CATEGORIES]:
            if category is not None:
                cases = _by_category(bench, target, category, None)
            else:
                law = _law_on(bench, target, part, [], None)
                cases = cases_of_law(bench, law, set(bench.names)) if law else []
            if len(cases) > 1:
                explained.update(*(case.law._positions for case in cases))
                yield cases
                break


def _parts(bench: Bench) -> Iterator[tuple[np.ndarray, Category | None]]:
    """Masks of rows that may all be of one case: each category's largest level, and each column's ends."""
    for category in bench.conditions.categories:
        yield (
            category.codes == np.argmax(np.bincount(category.codes[category.codes >= 0], minlength=1)),
            category,
        )
    for position in bench.positions if len(bench.positions) <= _THRESHOLD_COLUMNS else ():
        column = bench.X[:, position]
        low, high = np.nanquantile(column, [0.25, 0.75])
        yield from ((part, None) for part in (column <= low, column >= high) if part.mean() < 0.5)


def _by_category(bench: Bench, target: int, category: Category, known: Found | None) -> list[Found]:
    """A law for each level, the largest first. Levels that obey the same law make one case."""
    sizes = np.bincount(category.codes[category.codes >= 0], minlength=1)
    levels: dict[Found, list[int]] = {}
    searches = 0
    for code in np.argsort(-sizes, kind="stable").tolist():
        rows = category.codes == code
        law = next((each for each in levels if _suits(each, rows)), None)
        if law is None and searches < _MOST_CASES and sizes[code] >= _LEAST_ROWS:
            law, searches = _law_on(bench, target, rows, list(levels), known), searches + 1
        if law is not None and not np.any(law.broken & ~rows):
            return []  # it needs no condition
        if law is not None:
            levels.setdefault(law, []).append(code)
        elif not levels:
            break
    return [law.on(among(category, codes), np.isin(category.codes, codes)) for law, codes in levels.items()]


def _suits(law: Found, rows: np.ndarray) -> bool:
    """Whether nearly all of these rows obey a law."""
    return bool(np.sum(law.broken & rows) < SLIP_SHARE / 2 * np.sum(law.holds & rows))


def _law_on(
    bench: Bench, target: int, rows: np.ndarray, siblings: Sequence[Found], known: Found | None
) -> Found | None:
    """The law of the target on the rows of a mask: a sum, a product, or the form of another case."""
    some = np.random.default_rng(0).permutation(np.flatnonzero(rows))[:SCREENED_ROWS]
    if len(some) < _LEAST_ROWS:
        return None
    screen, y = bench.screen([(position,) for position in bench.positions], some), bench.X[some, target]
    allowed = np.array(bench.positions) != target
    candidates = chain(
        screen.sums(target, y, allowed, PROPOSED_SCALE),
        screen.products(target, y, allowed, PROPOSED_SCALE),
        *(_same_form(target, each) for each in (*siblings[:1], *filter(None, [known]))),
    )
    best = None
    for law in filter(None, (bench.judged(candidate, rows) for candidate in candidates)):
        if law.law.doubts:
            continue
        if _suits(law, rows) and not law.law._error.is_noisy:
            return _with_fixed_charges(bench, target, rows, law)
        if _suits(law, rows) and (best is None or law.price < best.price):
            best = law
    # Where one case is exact, a loose fit of another is an approximation.
    return best if all(each.law._error.is_noisy for each in filter(None, [*siblings, known])) else None


def _with_fixed_charges(bench: Bench, target: int, rows: np.ndarray, law: Found) -> Found:
    """In a sum, nearly constant columns stand in for each other on all but the rare rows."""
    if law.law._degree > 1 or (law.law._error.kind == "exact" and not np.any(law.broken & rows)):
        return law
    rare = [
        p for p in bench.positions if agree(bench.X[rows, p], np.nanmedian(bench.X[rows, p])) > 1 - SLIP_SHARE
    ]
    terms = [{}, *({p: 1} for p in sorted({*law.law._positions, *rare} - {target}))]
    other = bench.judged(Candidate(target, terms, 0.0), rows)
    sure = [law, other] if other and not other.law.doubts else [law]
    return max(sure, key=lambda each: (each.law._error.kind == "exact", np.sum(each.holds & rows)))


def _same_form(target: int, other: Found) -> Iterator[Candidate]:
    terms = np.array(other.law._fitted.terms)
    pivot = terms[terms[:, target] > 0][0]
    if pivot[target] == 1:
        powers = terms - pivot
        powers[:, target] += 1
        rest = [{p: int(row[p]) for p in np.flatnonzero(row).tolist()} for row in powers]
        yield Candidate(target, [{}, *rest], 0.0)


def _count(cases: Sequence[Found], mask: str) -> int:
    return sum(int(getattr(case, mask).sum()) for case in cases)
