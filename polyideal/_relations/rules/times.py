"""Propose that a column is a part of a date, or the time between two dates or two clock times."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import combinations, permutations, product

import numpy as np

from polyideal._data.cells import DATES, TEXT
from polyideal._data.times import TimeError, to_seconds
from polyideal._evidence.conventions import MIN_SHARE
from polyideal._relations.rules.sample import RuleSample
from polyideal._relations.rules.screens import Candidate, Feature, agree
from polyideal._terms.computed import DATE_PARTS, MINUTES_PER_DAY, SECONDS, Computed, clock_minutes

_MOST_TIMES = 8  # columns of dates, and of clock times, whose pairs are tried
_CLOCK_VALUES = 15  # so many numbers all end in 00 to 59 by chance once in 2,000 times


def dates(sample: RuleSample, targets: Iterable[int]) -> Iterator[Candidate]:
    if not (names := list(_date_columns(sample))[:_MOST_TIMES]):
        return
    columns = [Computed(kind, names=(name,)) for name, kind in product(names, (*DATE_PARTS, "days"))]
    columns += [_later_first(sample, pair) for pair in combinations(names, 2)]
    features: list[Feature] = [*((column,) for column in columns), *((p,) for p in sample.positions)]
    screen = sample.screen(features)
    for target in targets:
        y = sample.X[sample.screened, target]
        # A part of a date alone comes first, since other columns often repeat it.
        yield from screen.sums(target, y, np.arange(len(features)) < len(columns))
        others = np.array([feature != (target,) for feature in features])
        yield from screen.sums(target, y, others)
        yield from screen.products(target, y, others) if len(names) > 1 else ()


def _date_columns(sample: RuleSample) -> Iterator[str]:
    table = sample.source.table
    for place, (name, kind) in sorted(table._others.items()):
        with suppress(TimeError):
            is_date = kind in (DATES, TEXT) and to_seconds(table._frame.glance(place)[:1]).size
            if is_date and np.isfinite(sample.source.seconds(name)).any():
                yield name


def _later_first(sample: RuleSample, pair: tuple[str, str]) -> Computed:
    first, second = map(sample.source.seconds, pair)
    return Computed("days", names=pair if np.sum(first > second) > np.sum(first < second) else pair[::-1])


def in_other_units(column: Computed) -> Sequence[str]:
    """The kinds of column that differ from this one by a factor."""
    return {"days": list(SECONDS)[1:], "log": ["log10", "log2"]}.get(column.kind, [])


def clocks(sample: RuleSample, targets: Sequence[int]) -> Iterator[Candidate]:
    """The minutes or hours between two times that are written as hhmm, across midnight too."""
    times = [position for position in sample.positions if _is_clock(sample.levels(position))][:_MOST_TIMES]
    X, half_day = sample.X[sample.screened], MINUTES_PER_DAY / 2
    for pair in permutations(times, 2):
        between = clock_minutes(X[:, pair[0]]) - clock_minutes(X[:, pair[1]])
        for target, unit in product((each for each in targets if each not in pair), (1, 60)):
            misses = (unit * X[:, target] - between + half_day) % MINUTES_PER_DAY - half_day
            if agree(misses, np.zeros(1), unit * sample.step(target) / 2 * (unit > 1)) > MIN_SHARE:
                # The day is cut in the middle of the stretch that no row reaches.
                low, high = unit * np.nanquantile(sample.X[:, target], [0.001, 0.999])
                least = float(np.floor((low + high) / 2 - half_day))
                column = Computed.of("clock", *pair, edges=(least,))
                yield Candidate(target, [{column: 1}], 2 * np.log(len(times)))


def _is_clock(values: np.ndarray) -> bool:
    is_time = (values % 1 == 0) & (values % 100 < 60) & (values >= 0) & (values <= 2400)
    return len(values) >= _CLOCK_VALUES and is_time.mean() > 0.98 and values[-1] >= 100
