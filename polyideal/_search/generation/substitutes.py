"""Short parts that have nearly the values of a long part of an expression.

A search often first reaches a long expression that only imitates the true one. The values of its parts are
then close to the truth and free of noise, so a short part can be fitted to them directly. That needs no
linear model about a poor fit, and no path of ever better expressions that leads to the short one.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from polyideal._algebra.expressions import (
    Call,
    Number,
    Power,
    Product,
    Sum,
    evaluate,
    form,
    sum_of,
    variables,
)
from polyideal._search.generation.editing import edited, terms_at
from polyideal._search.generation.exchanges import arguments_in
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.program import SumNode
from polyideal._search.generation.proposals import Neighbourhood, Site, nearest_exponent
from polyideal._search.generation.rounding import nearest_halves
from polyideal._terms.families import Argument, Powers, few_rows

_ARGUMENTS = 4  # that are tried for one part
_BUILT, _FITTED = 20, 6  # of each kind, the closest are built, and the best of those are fitted
_COUNT = 4  # the rows as which they are ranked: few, since their constants are only those of a grid
_ONE_SIGN = 0.995  # the share of a part's weight that must have one sign for its logarithm to be fitted
_GRID_ERROR = 1e-4  # the share of the squares that is put down to the coarse grid of a family's constants
_DISTINCT = 1e-5  # a column that is nearer than this share to the span of the others adds nothing


class Substitute(NamedTuple):
    kind: tuple[str, str]  # what is fitted, and by how many members
    squares: float  # of the weighted change in the whole expression
    build: Callable[[], Sum]


def substitutes(around: Neighbourhood) -> Iterator[Sum]:
    """With a short product in place of the factors of a term, or a short sum in place of some terms.

    The best few of each kind are given, since a coarse grid does more harm to some kinds than to others.
    """
    problem, kinds = around.problem, dict[tuple[str, str], list[Substitute]]()
    for each in sorted(_all_substitutes(around), key=lambda each: each.squares):
        kinds.setdefault(each.kind, []).append(each)
    for closest in kinds.values():
        scores: dict[Sum, tuple[float, Sum]] = {}
        for _, squares, build in closest[:_BUILT]:
            new = normal_form(build(), problem)
            simple = normal_form(nearest_halves(new)[0], problem)
            scores.setdefault(form(simple), (problem.score(squares, around.prior.of(simple), _COUNT), new))
        yield from (new for _, new in sorted(scores.values(), key=lambda pair: pair[0])[:_FITTED])


def _all_substitutes(around: Neighbourhood) -> Iterator[Substitute]:
    for site, depth in around.sites():
        if depth == 0:
            yield from _products(around, site)
    for node in around.sums:
        if len(node.path) <= 1 and (not node.path or len(node.terms) > 2):
            yield from _sums(around, node)


class _Match(NamedTuple):
    kind: str
    squares: float  # that are left
    rows: list[tuple[int, float]]  # the position and the coefficient of each chosen column


class _Regression:
    """Fits values by some fixed columns and one or two more, for many choices of those at once.

    The fit is on a few rows, and the columns to choose from are given on those alone.
    """

    def __init__(self, values: np.ndarray, weights: np.ndarray, fixed: Sequence[np.ndarray]) -> None:
        self.rows = few_rows(len(values))
        self.weights = weights[self.rows]
        design = np.array(fixed)[:, self.rows] * self.weights
        design /= np.linalg.norm(design, axis=1, keepdims=True) + 1e-300
        _, singular, basis = np.linalg.svd(np.nan_to_num(design), full_matrices=False)
        self.basis = basis[singular > 1e-8]
        self.residual = self._outside(values[self.rows])
        self.squares = float(self.residual @ self.residual)

    def _outside(self, columns: np.ndarray) -> np.ndarray:
        weighted = columns * self.weights
        return weighted - weighted @ self.basis.T @ self.basis

    def best(
        self, columns: np.ndarray, groups: Sequence[int], partners: Sequence[int] = ()
    ) -> Iterator[_Match]:
        """For each group of rows of `columns`: its best one, its best two, and its best with a partner."""
        outside = self._outside(columns)
        lengths = np.linalg.norm(outside, axis=1) + 1e-300
        is_new = lengths > _DISTINCT * np.linalg.norm(columns * self.weights, axis=1)
        unit = np.where(is_new[:, None], outside / lengths[:, None], 0.0)
        matches, members = unit @ self.residual, dict[int, list[int]]()
        for row, group in enumerate(groups):
            members.setdefault(group, []).append(row)
        for rows in members.values():
            row = rows[int(np.argmax(np.abs(matches[rows])))]
            yield _Match("one", self._left(matches[row] ** 2), [(row, float(matches[row] / lengths[row]))])
            for kind, others in (("two", rows), ("partnered", [r for r in partners if r not in rows])):
                cosines, own, other = unit[rows] @ unit[others].T, matches[rows, None], matches[others]
                sines = np.where(1 - cosines**2 > _DISTINCT, 1 - cosines**2, np.inf)
                first, second = (own - cosines * other) / sines, (other - cosines * own) / sines
                gains = first * own + second * other
                if gains.max(initial=0) > 0:
                    i, j = np.unravel_index(np.argmax(gains), gains.shape)
                    pair = [(rows[i], first[i, j]), (others[j], second[i, j])]
                    yield _Match(kind, self._left(gains[i, j]), [(r, float(c / lengths[r])) for r, c in pair])

    def _left(self, gain: float) -> float:
        return (max(self.squares - gain, 0.0) + _GRID_ERROR * self.squares) * self.rows.step


def _values(around: Neighbourhood, powers: Powers) -> np.ndarray:
    return evaluate(sum_of(Product(1, powers)), around.problem.X)


def _columns(powers: Powers) -> set[int]:
    return set(variables(sum_of(Product(1, powers))))


def _arguments(around: Neighbourhood, part: Sum) -> Iterator[Argument]:
    """The arguments that the part uses, and its columns, each with its reciprocal."""
    columns: list[Powers] = [((column, 1),) for column in variables(part)]
    calls = [base for term in part.terms for base, _ in term.powers if isinstance(base, Call)]
    inside = [((column, 1),) for call in calls for column in variables(call.argument)]
    used = [powers for call in (*calls, Call("", part)) for powers in arguments_in(call)]
    chosen = list(dict.fromkeys([*used, *inside, *columns]))[:_ARGUMENTS]
    if len(columns) == 1 and "log" in around.forms.functions:
        chosen.append(((Call("log", sum_of(Product(1, columns[0]))), 1),))
    for argument in map(around.candidates.argument, chosen):
        if argument.usable:
            yield from around.both_ways(argument)


def _products(around: Neighbourhood, site: Site) -> Iterator[Substitute]:
    """With new factors in place of those of a term that share a column with one argument."""
    weights = np.abs(site.response * around.problem.weights)

    def keeps_sign(power: Power) -> bool:
        return bool(abs(np.sign(_values(around, (power,))) @ weights) > (2 * _ONE_SIGN - 1) * weights.sum())

    calls = tuple(power for power in site.term.powers if isinstance(power[0], Call) and keeps_sign(power))
    for argument in _arguments(around, sum_of(Product(1, calls))):
        if old := tuple(power for power in calls if _columns((power,)) & _columns(argument.powers)):
            yield from _factors(around, site, old, argument)


def _factors(around: Neighbourhood, site: Site, old: Powers, argument: Argument) -> Iterator[Substitute]:
    """Fit the logarithm of the factors `old` by a monomial and one or two members of families."""
    problem, values = around.problem, _values(around, old)
    kept = tuple(power for power in site.term.powers if power not in old)
    columns = [column for column in sorted(_columns(old)) if problem.positive[column]]
    weights = np.abs(site.response * problem.weights)

    def build(new: Powers) -> Sum:
        size, powers = problem.power_law(values / _values(around, new), weights, columns)
        return site.put(Product(float(site.term.coefficient * size), kept + powers + new))

    regression = _Regression(
        np.log(np.abs(values) + 1e-300),
        np.where(values * (np.sign(values) @ weights) > 0, weights, 0.0),
        [np.ones(len(values)), *problem.logarithms[0][columns]],
    )
    factors, terms = argument.fine_grids
    linear = [row for row, place in enumerate(factors.families) if argument.families[place].linear]
    for kind, squares, rows in regression.best(factors.values, factors.families, linear):
        powers = [_factor(argument, *factors.members[row], exponent) for row, exponent in rows]
        if all(powers):
            yield Substitute(("product", kind), squares, partial(build, tuple(filter(None, powers))))
    if "exp" in around.forms.functions:
        for kind, squares, ((row, size), *_) in regression.best(terms.values, terms.families):
            if kind == "one":
                exponential = Call("exp", sum_of(Product(size, (argument.term(*terms.members[row]),))))
                yield Substitute(("exponential", kind), squares, partial(build, ((exponential, 1),)))


def _factor(argument: Argument, family: int, constants: Sequence[float], estimate: float) -> Power | None:
    """The member with the simple exponent nearest to the estimate; None if that is far from all."""
    call, exponents = argument.member(family, constants), argument.families[family].exponents
    if call.function == "exp":
        return call, estimate  # which the normal form moves into the argument
    further: tuple[Number, ...] = (3, -3) if not call.function else ()
    exponent = nearest_exponent(
        estimate, sorted((*exponents, *further), key=lambda e: abs(e - estimate)), True
    )
    return None if exponent is None else (call, exponent)


def _sums(around: Neighbourhood, node: SumNode) -> Iterator[Substitute]:
    """Fit the terms that depend on an argument by a monomial times a constant and one or two members."""
    X, terms = around.problem.X, terms_at(around.expression, node.path)
    weights = np.abs(node.outer * around.problem.weights)
    values = evaluate(Sum(terms), X)

    def build(products: list[Powers]) -> Sum:
        design = np.nan_to_num([_values(around, powers) * weights for powers in products])
        lengths = np.linalg.norm(design, axis=1) + 1e-300
        sizes = np.linalg.lstsq(design.T / lengths, values * weights, rcond=1e-10)[0] / lengths
        return edited(around.expression, node.path, lambda _: tuple(map(Product, sizes.tolist(), products)))

    for argument in _arguments(around, Sum(terms)):
        own = _columns(argument.powers)
        kept = [term for term in terms if not own <= _columns(term.powers)]
        old = [term for term in terms if term not in kept]
        if not old or len(old) == 1 and not any(isinstance(base, Call) for base, _ in old[0].powers):
            continue
        for monomial in _multipliers(old, own):
            factor = _values(around, monomial)
            if not np.isfinite(factor).all():
                continue
            fixed = [term.powers for term in kept] + [monomial] * all(t.powers != monomial for t in kept)
            regression = _Regression(values, weights, [_values(around, powers) for powers in fixed])
            grid = argument.fine_grids[1]
            for kind, squares, rows in regression.best(grid.values * factor[regression.rows], grid.families):
                new = [(*monomial, argument.term(*grid.members[row])) for row, _ in rows]
                yield Substitute(("sum", kind), squares, partial(build, fixed + new))
            if "log" in around.forms.functions and argument.values.min() > 0 < argument.powers[0][1]:
                logarithm = (*monomial, (Call("log", sum_of(Product(1, argument.powers))), 1))
                for kind, squares, _ in regression.best(
                    _values(around, logarithm)[None, regression.rows], [0]
                ):
                    yield Substitute(("logarithm", kind), squares, partial(build, [*fixed, logarithm]))


def _multipliers(terms: Sequence[Product], own: set[int]) -> list[Powers]:
    """The terms' monomials with their exponents rounded: without the columns `own`, and with them."""
    rounded = nearest_halves(Sum(tuple(terms)))[0].terms
    whole = [tuple(power for power in term.powers if not isinstance(power[0], Call)) for term in rounded]
    without = [tuple(power for power in powers if power[0] not in own) for powers in whole]
    return list(dict.fromkeys([*without, *whole]))[:2]
