"""Propose laws with the previous row's values or a group's totals, within the groups of some keys."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum
from polyideal._data.cells import DATES, TEXT
from polyideal._evidence.conventions import MIN_SHARE, SLIP_SHARE
from polyideal._fitting.robust import medians
from polyideal._relations.rules.sample import RuleSample
from polyideal._relations.rules.screens import (
    Candidate,
    Feature,
    Operand,
    agree,
    gains,
    logarithms,
    unexplained,
)
from polyideal._search.stepwise import MIN_ROWS
from polyideal._terms.computed import Computed, bare

_MOST_KEYS, _PAIRED_KEYS = 10, 4  # columns that are tried as keys, and the first of them in pairs
_KEY_ROWS = 2000  # the first rows, among which a key must repeat its values
_COMPARED_ROWS = 100  # on which a column is compared with each total
_SHARE_TOLERANCE = 0.02  # by which the rounded shares of a group may miss their whole

Keys = tuple[str, ...]


def keys_of(sample: RuleSample) -> list[Keys]:
    """No key, and then columns of text or of whole numbers whose values repeat, alone and in pairs."""
    import pandas as pd

    table, whole = sample.source.table, sample.source.whole
    if whole is None:
        return []
    cells = {name: table.other(name) for name, kind in table.left_out.items() if kind in (TEXT, DATES)}
    labels = len(cells)
    cells |= {sample.names[p]: whole[p] for p in sample.positions if sample.step(p) >= 1}
    ranks = {}
    for place, (name, column) in enumerate(cells.items()):
        codes = pd.factorize(pd.Series(column[:_KEY_ROWS]).astype(str))[0]
        if 0 < codes.max() < 0.6 * len(codes):
            # Numbers whose equal values stand together are more likely names than amounts.
            ranks[name] = (place >= labels) * np.count_nonzero(np.diff(codes)) / codes.max()
    names = sorted(ranks, key=ranks.__getitem__)[:_MOST_KEYS]
    distinct: dict[int, Keys] = {}
    for keys in [(), *((name,) for name in names), *combinations(names[:_PAIRED_KEYS], 2)]:
        distinct.setdefault(hash(sample.source.groups(keys).tobytes()), keys)
    return list(distinct.values())


def previous_rows(
    sample: RuleSample, targets: Sequence[int], all_keys: Sequence[Keys], inputs: Sequence[int]
) -> Iterator[Candidate]:
    """Sums and products with previous values and changes. `inputs` are the columns that no law gives."""
    own: list[Feature] = [(position,) for position in inputs]
    X, count = sample.matrix(own), len(inputs)
    plain, plain_logs = unexplained(X), unexplained(logarithms(X))
    for keys in all_keys:
        before = {p: Computed.of("previous", p, names=keys) for p in sample.positions}
        earlier = sample.matrix([(before[position],) for position in inputs])
        in_sum = gains(plain, unexplained(np.hstack([X, earlier]))[:count])
        in_product = gains(plain_logs, unexplained(logarithms(np.hstack([X, earlier, X - earlier])))[:count])
        in_sum += gains(plain, unexplained(np.hstack([X, logarithms(X / earlier)]))[:count])
        is_short = len(X) < 3 * count + 4 * MIN_ROWS and not keys  # too short for those regressions
        # A column that nearly always changes by the same amount is a grid, or a lookup by the keys.
        changes = agree(X - earlier, medians(X - earlier)) < 1 - 2 * SLIP_SHARE
        hopeful = [
            inputs[place] for place in np.flatnonzero(changes & (in_sum + in_product + is_short > 0)).tolist()
        ]
        if not set(hopeful) & set(targets):
            continue
        features: list[Feature] = [
            *((position,) for position in sample.positions),
            *((position, before[position]) for position in sample.positions),
            *(_change_of_logarithm(position, keys) for position in sample.positions),
            *((before[position],) for position in sample.positions),
        ]
        screen, sources = sample.screen(features), np.tile(sample.positions, 4)
        # The previous value of a column that stays within each group is only that column again.
        cells, *_, earlier = np.hsplit(sample.matrix(features), 4)
        stays = np.tile(agree(cells, earlier) > 1 - SLIP_SHARE, 4) & (
            np.arange(len(sources)) >= cells.shape[1]
        )
        naming = np.log(len(all_keys))
        for target in (each for each in targets if each in hopeful):
            y, change = sample.matrix([(target,), (target, before[target])]).T
            itself = stays | (sources == target) & (np.arange(len(sources)) < 3 * len(sample.positions))
            running = (
                each._replace(terms=[*each.terms, {before[target]: 1}])
                for form in (screen.sums, screen.products)
                for each in form(target, change, ~stays & (sources != target))
            )
            found = [*running, *screen.sums(target, y, ~itself), *screen.products(target, y, ~itself)]
            for each in sorted(filter(_needs_order, found), key=lambda each: sum(map(len, each.terms))):
                yield each._replace(choices=each.choices + naming)


def _change_of_logarithm(position: int, keys: Keys) -> Feature:
    logarithm = Sum((Product(1, ((Call("log", bare(position)), 1),)),))
    return Computed.of("log", position), Computed("previous", (logarithm,), names=keys)


def _needs_order(candidate: Candidate) -> bool:
    """If each of its columns comes with its previous value, it only says that some function of them stays.

    That is a grid, or a law within the rows whose constant is looked up by the keys.
    """
    operands = {candidate.target}.union(*candidate.terms)
    earlier = {each for each in operands if getattr(each, "kind", "") == "previous"}
    sides = (
        {each if isinstance(each, int) else min(each.positions) for each in side}
        for side in (earlier, operands - earlier)
    )
    return next(sides) != next(sides)


def totals(sample: RuleSample, targets: Sequence[int], all_keys: Sequence[Keys]) -> Iterator[Candidate]:
    """A column that is a group's total or mean, or its share of that total or distance from that mean."""
    rows, choices = sample.screened[:_COMPARED_ROWS], np.log(len(sample.positions) * max(len(all_keys), 1))
    cells = sample.X[rows][:, sample.positions]
    # Many means and totals agree with 0, with a common value, or with a column of a few small counts.
    telling = np.where((cells == 0) | (cells == medians(cells)), np.nan, cells)
    targets = [
        p for p in targets if len(sample.levels(p)) > 2 and np.nanstd(sample.X[:, p]) > 2 * sample.step(p)
    ]
    for keys in all_keys:
        groups = sample.source.groups(keys)
        sizes = np.bincount(groups)[groups[sample.rows.places[rows]]][:, None]
        if np.mean(sizes > 1) < MIN_SHARE:
            continue
        columns = [Computed.of("total", position, names=keys) for position in sample.positions]
        sums = np.where(sizes > 1, sample.matrix([(column,) for column in columns], rows), np.nan)
        means, shares = sums / sizes, cells / np.where(sums == 0, np.nan, sums)
        forms = [("total", sums, False), ("mean", means, False), ("mean", cells - means, True)] * bool(keys)
        varies = agree(cells, means) < 1 - SLIP_SHARE
        for target in targets:
            own, step = sample.positions.index(target), sample.step(target)
            y, others = telling[:, [own]], varies & np.isin(sample.positions, sample.allowed(target))
            for kind, values, with_cell in forms:
                for place in np.flatnonzero(others & (agree(y, values, step / 2) > MIN_SHARE)):
                    operands: list[Operand] = [replace(columns[place], kind=kind)]
                    operands += [sample.positions[place]] * with_cell
                    yield Candidate(target, [{operand: 1} for operand in operands], choices)
            for whole in (1.0, 100.0):
                if agree(sums[:, own], np.array(whole), _SHARE_TOLERANCE * whole) > MIN_SHARE:
                    for place in np.flatnonzero(
                        others & (agree(y, whole * shares, step + 1e-4 * y) > MIN_SHARE)
                    ):
                        yield Candidate(target, [{sample.positions[place]: 1, columns[place]: -1}], choices)
