"""Short parts that have nearly the values of a long part of an expression.

A search often first reaches a long expression that only imitates the true one. The values of its parts are
then close to the truth and free of noise, so a short part can be fitted to them directly. That needs no
linear model about a poor fit, and no path of ever better expressions that leads to the short one.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from polyideal._algebra.expressions import Call, Power, Product, Sum, evaluate, form, sum_of, variables
from polyideal._search.generation.editing import edited
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.program import SumNode
from polyideal._search.generation.proposals import (
    Neighbourhood,
    Site,
    best_of_each,
    nearest_exponent,
    simple_argument,
)
from polyideal._search.generation.rounding import nearest_halves
from polyideal._terms.families import Argument, Powers, few_rows, raised

# Functions that are tried beside the families, with the coefficient of their argument. A wave's is fitted.
_BARE = {"log": 1, "sin": 1.0, "cos": 1.0}
_ARGUMENTS = 4  # that are tried for one part
_BUILT, _FITTED = 30, 10  # of products and of sums, the closest are built, and the best of those are fitted
_COUNT = 4  # the rows as which they are ranked: few, since their constants are only those of a grid
_ONE_SIGN = 0.99  # the weighted mean of a part's signs from which its logarithm is fitted
_GRID_ERROR = 1e-4  # the share of the squares that is put down to the coarse grid of a family's constants
_DISTINCT = 1e-10  # a column with a smaller share of its square outside the span of the others adds nothing


class Substitute(NamedTuple):
    squares: float  # of the weighted change in the whole expression
    build: Callable[[], Sum]


def substitutes(around: Neighbourhood) -> Iterator[Sum]:
    """With a short product in place of the factors of a term, or a short sum in place of some terms."""
    problem = around.problem
    sites = [site for site, depth in around.sites() if not depth]
    nodes = [node for node in around.sums if not node.path or len(node.path) == 1 and len(node.terms) > 2]
    for found in (
        [each for site in sites for each in _products(around, site)],
        [each for node in nodes for each in _sums(around, node)],
    ):
        scores: dict[Sum, tuple[float, Sum]] = {}
        for squares, build in sorted(found, key=lambda each: each.squares)[:_BUILT]:
            new = normal_form(build(), problem)
            simple = normal_form(nearest_halves(new), problem)
            scores.setdefault(form(simple), (problem.score(squares, around.prior.of(simple), _COUNT), new))
        yield from (new for _, new in sorted(scores.values(), key=lambda pair: pair[0])[:_FITTED])


def _regression(
    values: np.ndarray, weights: np.ndarray, fixed: Sequence[np.ndarray], columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each of `columns` beside the `fixed` ones: the squares that it leaves, and its coefficient.

    The fit is on `few_rows`, and the columns to choose from are given on those alone.
    """
    rows = few_rows(len(values))
    design, columns, values = (
        each * weights[rows] for each in (np.array(fixed)[:, rows], columns, values[rows])
    )
    basis = linalg.orth(np.nan_to_num(design.T / np.linalg.norm(design, axis=1)), np.sqrt(_DISTINCT))
    residual, outside = (each - each @ basis @ basis.T for each in (values, columns))
    lengths, total = np.sum(outside**2, axis=1), residual @ residual
    sizes = np.where(lengths > _DISTINCT * np.sum(columns**2, axis=1), outside @ residual / lengths, 0.0)
    return (np.fmax(total - sizes**2 * lengths, 0) + _GRID_ERROR * total) * rows.step, sizes


def _columns(powers: Powers) -> set[int]:
    return set(variables(sum_of(Product(1, powers))))


def _arguments_in(base: int | Call) -> list[Powers]:
    """The monomials in a function. A bracket of monomials is a series in the ratio of its first two."""
    if not isinstance(base, Call):
        return []
    terms = base.argument.terms
    inner = [powers for term in terms for each, _ in term.powers for powers in _arguments_in(each)]
    if base.function or len(terms) < 2:
        return [*map(simple_argument, terms), *inner]
    first, second = (dict(term.powers) for term in terms[:2])
    columns = sorted(each for each in {*first, *second} if isinstance(each, int))
    ratio = tuple((column, second.get(column, 0) - first.get(column, 0)) for column in columns)
    return [*inner, simple_argument(Product(1, ratio))]


def _arguments(around: Neighbourhood, part: Sum) -> Iterator[Argument]:
    """The arguments that the part uses, and its columns, each with its reciprocal."""
    columns: list[Powers] = [((column, 1),) for column in variables(part)]
    calls = [base for term in part.terms for base, _ in term.powers if isinstance(base, Call)]
    inside = [((column, 1),) for call in calls for column in variables(call.argument)]
    used = filter(None, _arguments_in(Call("", part)))
    chosen = list(dict.fromkeys([*used, *inside, *columns]))[:_ARGUMENTS]
    if len(columns) == 1 and "log" in around.forms.functions:
        chosen.append(((Call("log", sum_of(Product(1, columns[0]))), 1),))
    for argument in map(around.candidates.argument, chosen):
        if argument.usable:
            yield from around.both_ways(argument)


def _products(around: Neighbourhood, site: Site) -> Iterator[Substitute]:
    """Fit the logarithm of one factor, or of all in the same columns, by a monomial and a member."""
    problem, weights = around.problem, np.abs(site.response * around.problem.weights)

    def keeps_sign(power: Power) -> bool:
        return bool(abs(np.sign(around.values((power,))) @ weights) > _ONE_SIGN * weights.sum())

    def build(old: Powers, columns: list[int], new: Power) -> Sum:
        size, powers = problem.power_law(around.values(old + raised((new,), -1)), weights, columns)
        kept = (power for power in site.term.powers if power not in old)
        return site.put(Product(float(site.term.coefficient * size), (*kept, *powers, new)))

    calls = tuple(power for power in site.term.powers if isinstance(power[0], Call) and keeps_sign(power))
    parts = dict.fromkeys([calls, *((call,) for call in calls)])
    pairs = [(part, each) for part in parts for each in _arguments(around, sum_of(Product(1, part)))]
    for part, argument in pairs:
        old = tuple(power for power in part if _columns((power,)) & _columns(argument.powers))
        columns = [column for column in sorted(_columns(old)) if problem.positive[column]]
        values, grid = around.values(old), argument.fine_grids[0]
        squares, estimates = _regression(
            np.log(np.abs(values) + 1e-300),
            np.where(values * (np.sign(values) @ weights) > 0, weights, 0.0),
            [np.ones(len(values)), *problem.logarithms[0][columns]],
            grid.values,
        )
        for row in best_of_each(grid.families, -squares):
            call, estimate = argument.member(*grid.members[row]), float(estimates[row])
            simple = sorted(
                argument.families[grid.members[row][0]].exponents, key=lambda e: abs(e - estimate)
            )
            # The normal form moves the exponent of an exponential into its argument.
            if exponent := estimate if call.function == "exp" else nearest_exponent(estimate, simple):
                yield Substitute(squares[row], partial(build, old, columns, (call, exponent)))


def _sums(around: Neighbourhood, node: SumNode) -> Iterator[Substitute]:
    """Fit the terms in the same columns by a monomial times a constant and one function of an argument."""
    part = node.expression(around.solution.constants.tolist())
    values, weights = evaluate(part, around.problem.X), np.abs(node.outer * around.problem.weights)

    def build(products: list[Powers]) -> Sum:
        design = np.nan_to_num([around.values(powers) * weights for powers in products])
        lengths = np.linalg.norm(design, axis=1) + 1e-300
        sizes = np.linalg.lstsq(design.T / lengths, values * weights, rcond=_DISTINCT)[0] / lengths
        return edited(around.expression, node.path, lambda _: tuple(map(Product, sizes.tolist(), products)))

    rows, names = few_rows(len(values)), [name for name in _BARE if name in around.forms.functions]
    largest = sorted(
        part.terms, key=lambda term: -np.abs(term.coefficient * around.values(term.powers)) @ weights
    )
    for argument in _arguments(around, part):
        own, grid = _columns(argument.powers), argument.fine_grids[1]
        bare = {name: (Call(name, sum_of(Product(_BARE[name], argument.powers))), 1) for name in names}
        columns = np.vstack([grid.values, *(around.values((each,))[rows] for each in bare.values())])
        families: list[Any] = [*grid.families, *names]
        for monomial in _multipliers([term for term in largest if own <= _columns(term.powers)][:2], own):
            if not np.isfinite(factor := around.values(monomial)).all():
                continue
            kept = (term.powers for term in part.terms if _columns(term.powers) != own | _columns(monomial))
            fixed = list(dict.fromkeys([*kept, monomial]))
            squares, sizes = _regression(
                values, weights, [*map(around.values, fixed)], columns * factor[rows]
            )
            for row in filter(sizes.item, best_of_each(families, -squares)):
                new = bare.get(families[row]) or argument.term(*grid.members[row])
                yield Substitute(squares[row], partial(build, [*fixed, (*monomial, new)]))


def _multipliers(terms: Sequence[Product], own: set[int]) -> list[Powers]:
    """The terms' monomials with rounded exponents: without the columns `own`, and the first with them."""
    rounded = nearest_halves(Sum(tuple(terms))).terms
    whole = [tuple(power for power in term.powers if not isinstance(power[0], Call)) for term in rounded]
    without = [tuple(power for power in powers if power[0] not in own) for powers in whole]
    return list(dict.fromkeys([*without, *whole[:1]]))
