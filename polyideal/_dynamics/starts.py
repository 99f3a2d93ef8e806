"""Where the search for a right-hand side starts: short sums of the terms that rate laws usually have.

The terms are monomials times the base columns and families that the search of formulas knows. A rate law is
most often a sum of several unrelated effects, which a search that grows one expression reaches only late.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import combinations, combinations_with_replacement, product
from math import comb
from typing import Any, NamedTuple

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, evaluate, sum_of
from polyideal._search.generation import Problem
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.likelihood import Regression
from polyideal._search.selection import proposals, search
from polyideal._terms.base_columns import base_columns
from polyideal._terms.families import Argument, Family, Powers, raised

Cost = Callable[[Sum], float]
_MOST_PRODUCTS = 400  # of one kind; a kind that has more is left out
_MOST_TERMS, _BEAM_WIDTH, _SUMS_KEPT = 12, 3, 6
_POOL, _COMPANIONS = 10, 3  # a family's member is tried beside each set of up to three of ten plain terms
_KINDS_PER_SET, _KEPT_PER_SIZE, _SIGMOIDS_PER_SIZE = 4, 14, 3
_GRID_ROWS = 30
_MIXTURES = (-2, -1, -0.5, 0.5, 1, 2)  # the weights of a second column in a sigmoid, in standard units
_SIGMOID_CENTRES = np.array([-1, -0.3, 0.1, 0.3, 0.5, 0.7, 0.9, 1.3, 2])  # in spans above the least value
_SIGMOID_SLOPES = np.array([-30, -12, -5, -2, -0.7, 0.7, 2, 5, 12, 30])  # per span
_WAVE_ANGLES = np.r_[1:4:0.2, 4:13:0.4]  # of a wave, at the largest value of its argument
_POLE = 1e6  # a term whose largest value is this many times its fourth largest would only mark that row


def plain_sums(problem: Problem, functions: Sequence[str], known: Sequence[Sum], cost: Cost) -> list[Sum]:
    """The best sums of terms with no constants inside, and of those of `known`, whose first is current."""
    own = [term.powers for term in normal_form(known[0], problem).terms]
    given = [term.powers for expression in known for term in expression.terms]
    terms, columns = _columns(problem, [(), *given, *_plain_terms(problem, functions)])
    costs = np.array([cost(_sum([term])) for term in terms])
    regression = Regression(
        columns.T, problem.weighted_target, 0, problem.count, problem.floor / problem.count
    )
    starts = [tuple(place for place, term in enumerate(terms) if term in own)]
    # Frank-Wolfe knows no costs, so it also runs on the cheapest third of the terms alone.
    for allowed in (np.arange(len(terms)), np.flatnonzero(costs <= np.quantile(costs, 1 / 3))):
        starts += proposals(regression, allowed, _MOST_TERMS, steps=4 * _MOST_TERMS)
    choices = search(regression, costs, starts, max(_MOST_TERMS, len(own)), _BEAM_WIDTH)
    best = [choice.support for choice in choices[:_SUMS_KEPT]]
    shorter = {len(support): support for _, support in reversed(choices) if len(support) < len(best[0])}
    return [_sum(terms[place] for place in support) for support in [*best, *shorter.values()] if support]


def _plain_terms(problem: Problem, functions: Sequence[str]) -> Iterator[Powers]:
    linear = _linear(problem)
    one_sign = problem.X.min(axis=0) * problem.X.max(axis=0) > 0
    reciprocals = [raised(linear[column], -1) for column in np.flatnonzero(one_sign)]
    bases = [column.terms[0].powers for column in base_columns(problem.X, functions)]
    waves = [term for term in bases if _is_wave_of_one_column(term)]
    squares, wave_pairs = _products(linear, 2), _products(waves, 2)
    yield from (*linear, *bases, *reciprocals)
    for degree in (2, 3):
        yield from _products(linear, degree)
        yield from _products(reciprocals, degree)
    kinds = [
        (linear + squares, reciprocals),
        (linear + reciprocals, bases),
        (squares, bases),
        (linear, list(_distances(linear))),
        ([(), *linear, *squares], wave_pairs),
        (waves, wave_pairs),
        (waves + wave_pairs, [raised(wave, -1) for wave in waves]),
    ]
    for left, right in kinds:
        if len(left) * len(right) <= _MOST_PRODUCTS:
            yield from (first + second for first, second in product(left, right))
    if len(linear) * len(bases) > _MOST_PRODUCTS:
        yield from wave_pairs


def _distances(linear: Sequence[Powers]) -> Iterator[Powers]:
    """The powers of sqrt(x^2 + y^2) that drag and gravity have in a plane."""
    for pair in combinations(linear, 2):
        square = Call("", sum_of(*(Product(1, raised(column, 2)) for column in pair)))
        yield from (((square, exponent),) for exponent in (Fraction(1, 2), -1, Fraction(-3, 2)))


def _is_wave_of_one_column(term: Powers) -> bool:
    base = term[0][0]
    return isinstance(base, Call) and base.function in ("sin", "cos") and len(base.argument.terms) == 1


class _FineArgument(Argument):
    """With finer grids than the search of formulas has, since here the grid alone ranks the starts."""

    @cached_property
    def families(self) -> list[Family]:
        refined = [family._replace(grid=self._refined(family)) for family in super().families]
        frequencies = _WAVE_ANGLES / np.abs(self.values).max()
        return refined + [
            Family(lambda u, w, name=name: Call(name, sum_of(Product(w, u))), frequencies, name, (), 1)
            for name in ("sin", "cos")
            if name in self.functions
        ]

    def _refined(self, family: Family) -> Any:
        grid, span = np.asarray(family.grid), np.ptp(self.values)
        if _is_sigmoid(family):
            # A trajectory often stays on one side of a sigmoid, or on its straight part.
            return list(product(self.values.min() + span * _SIGMOID_CENTRES, _SIGMOID_SLOPES / span))
        if grid.ndim > 1:
            return grid
        same_sign = grid[:-1] * grid[1:] > 0
        low, high = grid[:-1][same_sign, None], grid[1:][same_sign, None]
        # The cube of a column spans three times as many decades, so its grid needs three times the steps.
        steps = 3 * int(sum(abs(float(exponent)) for _, exponent in self.powers))
        return np.concatenate([grid, (low * (high / low) ** (np.arange(1, steps) / steps)).ravel()])


def _is_sigmoid(family: Family) -> bool:
    return family.needs == "exp" and family.added == -1


class _Member(NamedTuple):
    """A monomial times one member of a family of functions of `argument`."""

    monomial: Powers
    argument: Argument
    family: int
    constants: tuple[float, ...]

    @property
    def powers(self) -> Powers:
        call = self.argument.member(self.family, self.constants)
        return (*self.monomial, (call, self.argument.families[self.family].added or 1))


def sums_with_a_family(
    problem: Problem, functions: Sequence[str], plain: Sequence[Sum], cost: Cost
) -> list[Sum]:
    """The best sums of a monomial times a family's member, such as x*y/(1 + c*x), and a few plain terms."""
    linear, leading = _linear(problem), [term.powers for best in plain[:1] for term in best.terms]
    pool, columns = (
        part[:_POOL] for part in _columns(problem, [(), *linear, *leading, *_products(linear, 2)])
    )
    members, values = _members(problem, functions)
    if not members:
        return []
    numbers: dict[object, int] = {}
    kinds = np.array([numbers.setdefault(member[:3], len(numbers)) for member in members])
    examples = np.unique(kinds, return_index=True)[1]
    costs = np.array([cost(normal_form(_sum([members[place].powers]), problem)) for place in examples])[kinds]
    pool_costs = np.array([cost(_sum([term])) for term in pool])

    # A member is only near its best constants, and companions can make up for that. So the sets of each size
    # compete among themselves, and with a deviance as if there were few rows.
    by_size: dict[tuple[int, int], list[tuple[float, int, list[int]]]] = defaultdict(list)
    # Sigmoids have two constants, so their grid is the coarsest, and they also compete among themselves.
    sigmoids = [
        place
        for place, member in enumerate(members)
        if not member.monomial and _is_sigmoid(member.argument.families[member.family])
    ]
    contests = [
        (np.arange(len(members)), _KEPT_PER_SIZE),
        (np.array(sigmoids, dtype=int), _SIGMOIDS_PER_SIZE),
    ]
    observed = problem.observe(values)
    for chosen, squares in _squares_beside(np.asarray(columns), observed, problem.weighted_target):
        scores = problem.deviance(squares, _GRID_ROWS) + costs + pool_costs[chosen].sum()
        for places, kept in contests:
            best = places[_least(scores[places], 8 * _KINDS_PER_SET)]
            best = best[np.sort(np.unique(kinds[best], return_index=True)[1])][:_KINDS_PER_SET]
            by_size[len(chosen), kept] += [(scores[place], place, chosen) for place in best.tolist()]
    return [
        _sum([members[place].powers, *(pool[each] for each in chosen)])
        for (_, kept), found in by_size.items()
        for _, place, chosen in sorted(found)[:kept]
    ]


def _least(scores: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` least scores, in rising order."""
    places = (
        np.sort(np.argpartition(scores, count)[:count]) if len(scores) > count else np.arange(len(scores))
    )
    return places[np.argsort(scores[places], kind="stable")]


def _members(problem: Problem, functions: Sequence[str]) -> tuple[list[_Member], np.ndarray]:
    """The members that are tried, and their (members, rows) values."""
    members, blocks = [], [np.empty((0, len(problem.X)))]
    for powers, monomials, is_wanted in _arguments(problem):
        argument = _FineArgument(powers, problem.X, functions)
        if argument.usable:
            grid = argument.grids[1]
            rows = [
                row for row, (family, _) in enumerate(grid.members) if is_wanted(argument.families[family])
            ]
            for monomial in monomials:
                blocks.append(grid.values[rows] * evaluate(_sum([monomial]), problem.X))
                members += [_Member(monomial, argument, *grid.members[row]) for row in rows]
    return members, np.vstack(blocks)


def _arguments(problem: Problem) -> Iterator[tuple[Powers, list[Powers], Callable[[Family], bool]]]:
    """Each argument u, the monomials that multiply functions of it, and a test of the families to try.

    A column takes every family. Its cube takes saturations, its reciprocal takes exponentials as in
    Arrhenius' law, and a mixture of two columns takes sigmoids.
    """
    linear, spreads = _linear(problem), problem.X.std(axis=0)
    for column in linear:
        yield (
            column,
            [(), *(column * power + other for power in range(3) for other in linear)],
            lambda _: True,
        )
        yield raised(column, 3), [(), *linear, column * 3], lambda family: not family.needs
        yield raised(column, -1), [(), *linear], lambda family: family.needs == "exp" and family.added == 1
    for first, second in combinations(np.flatnonzero(spreads).tolist(), 2):
        for weight in _MIXTURES:
            mixture = sum_of(
                Product(1, linear[first]),
                Product(float(weight * spreads[first] / spreads[second]), linear[second]),
            )
            yield ((Call("", mixture), 1),), [()], _is_sigmoid


def _squares_beside(
    pool: np.ndarray, candidates: np.ndarray, y: np.ndarray
) -> Iterator[tuple[list[int], np.ndarray]]:
    """For each small set of the pool's rows, the residual squares of y on that set and each candidate."""
    # In an orthonormal basis of the pool, each set takes only a small factorization.
    basis, factor = np.linalg.qr(pool.T)
    both = np.vstack([candidates, y])
    inside = both @ basis
    outside = both - inside @ basis.T
    lengths, products = np.einsum("ij,ij->i", outside, outside), outside @ outside[-1]
    for size in range(min(_COMPANIONS, len(factor)) + 1):
        for chosen in map(list, combinations(range(len(pool)), size)):
            free = inside @ np.linalg.qr(factor[:, chosen], mode="complete")[0][:, size:]
            left, shared = lengths + np.einsum("ij,ij->i", free, free), products + free @ free[-1]
            yield chosen, left[-1] - shared[:-1] ** 2 / (left[:-1] + 1e-300)


def _linear(problem: Problem) -> list[Powers]:
    return [((column, 1),) for column in range(problem.X.shape[1])]


def _products(factors: Sequence[Powers], count: int) -> list[Powers]:
    if comb(len(factors) + count - 1, count) > _MOST_PRODUCTS:
        return []
    return [sum(chosen, ()) for chosen in combinations_with_replacement(factors, count)]


def _sum(terms: Iterable[Powers]) -> Sum:
    return Sum(tuple(Product(1.0, powers) for powers in terms))


def _columns(problem: Problem, terms: Sequence[Powers]) -> tuple[list[Powers], np.ndarray]:
    """The distinct terms that have no pole on the rows, and their (terms, targets) weighted values."""
    forms = (normal_form(sum_of(Product(1, term)), problem).terms for term in terms)
    distinct = list(dict.fromkeys(each[0].powers for each in forms if len(each) == 1))
    values = np.array([evaluate(_sum([term]), problem.X) for term in distinct])
    largest = np.sort(np.abs(values), axis=1)[:, -4:]
    usable = np.flatnonzero(largest[:, -1] < np.minimum(1e100, _POLE * largest[:, 0]))
    return [distinct[place] for place in usable], problem.observe(values[usable])
