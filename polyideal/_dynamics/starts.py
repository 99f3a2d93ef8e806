"""Where the search for a right-hand side starts: short sums of products of simple factors.

A rate is most often a sum of unrelated effects, which a search that grows one expression reaches only late.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement, permutations, product
from math import isqrt

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, evaluate, sum_of, variables
from polyideal._evidence.residuals import TINY
from polyideal._evidence.usual_forms import USUAL_FORMS
from polyideal._search.generation import Problem
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.likelihood import RESOLUTION, Regression
from polyideal._search.selection import proposals, search
from polyideal._terms.base_columns import FUNCTION_NAMES, base_columns
from polyideal._terms.families import Argument, Powers, raised

MOST_TERMS = 8  # in a sum with functions
FEW_VARIABLES = 6  # with more, only plain sums are tried, and the search keeps to their variables
_MOST_PRODUCTS = 1000  # more of them are not listed
_KEPT = 6  # of the plain sums, and of the kinds of member beside one set of companions
_KEPT_PER_SIZE = 16  # of the sums with a member and so many companions
_POOL, _COMPANIONS = 10, 3  # a member is tried beside each set of up to three of ten plain terms
_GRID_ROWS = 30  # members are only near their best constants, so they are ranked as if on so few rows
_POLE = 1e6  # a term whose largest value is this many times its third largest would only mark that row


def plain_sums(problem: Problem, functions: Sequence[str], known: Sequence[Sum], thorough: bool) -> list[Sum]:
    """The best sums of terms with no constants inside, and of those of `known`, whose first is current.

    The terms are a factor times a column. If `thorough`, they are also products of two cheap factors, and
    those of the best sums then gain a third.
    """
    linear, factors = _linear(problem), _factors(problem, functions)
    sums = [[term.powers for term in normal_form(known[0], problem).terms]]
    new = [(), *factors, *(term.powers for expression in known for term in expression.terms)]
    cheapest = sorted(factors, key=lambda factor: problem.prior.of_term(Product(1.0, factor)))[
        : isqrt(_MOST_PRODUCTS)
    ]
    new += _products(linear, factors) + _products(cheapest, cheapest) * thorough
    tried: dict[Powers, tuple[np.ndarray, float]] = {}
    for _ in range(1 + thorough):
        for term, column in zip(*_columns(problem, new), strict=True):
            tried.setdefault(term, (column, 2 * problem.prior.of_term(Product(1.0, term))))
        terms, (columns, costs) = list(tried), map(np.array, zip(*tried.values(), strict=True))
        rows = problem.count
        regression = Regression(columns.T, problem.weighted_target, 0, rows, problem.floor / rows)
        starts = [tuple(place for place, term in enumerate(terms) if term in sums[0])]
        starts += proposals(regression, np.arange(len(terms)), MOST_TERMS, steps=MOST_TERMS**2)
        starts += _best_pairs(regression, costs)
        choices = search(regression, costs, starts, max(MOST_TERMS, len(sums[0])), _COMPANIONS)
        best = [choice.support for choice in choices[:_KEPT]]
        # Under a misfit the judge may prefer a far shorter sum.
        for most in range(1, len(best[0])):
            best.append(search(regression, costs, [], most, 1)[0].support)
        sums = [[terms[place] for place in support] for support in best]
        stems = list(dict.fromkeys(term for each in reversed(sums) for term in each))
        new = _products(stems[: _MOST_PRODUCTS // len(factors)], factors)
    return [_sum(each) for each in sums if each]


def _best_pairs(problem: Regression, costs: np.ndarray) -> list[tuple[int, ...]]:
    """Of all pairs. Two terms that nearly cancel are of no use alone, so exchanges miss them."""
    cosines, matches = problem.unit.T @ problem.unit, problem.y @ problem.unit
    first, second = np.nonzero(np.triu(1 - cosines**2 > RESOLUTION))
    cosines = cosines[first, second]
    gains = matches[first] ** 2 + (matches[second] - cosines * matches[first]) ** 2 / (1 - cosines**2)
    scores = problem.deviance(problem.y @ problem.y - gains) + costs[first] + costs[second]
    return [(int(first[pair]), int(second[pair])) for pair in np.argsort(scores)[:_KEPT]]


def _factors(problem: Problem, functions: Sequence[str]) -> list[Powers]:
    """The columns and their functions, their reciprocals where they avoid zero, and usual forms."""
    linear, count = _linear(problem), problem.X.shape[1]
    factors = linear + [column.terms[0].powers for column in base_columns(problem.X, functions)]
    sizes = (base for ((base, _),) in factors if isinstance(base, Call) and base.function == "abs")
    factors += [((base._replace(function="sign"), 1),) for base in list(sizes)]
    if count > FEW_VARIABLES:
        return factors
    values = (evaluate(_sum([factor]), problem.X) for factor in factors)
    factors += [raised(each, -1) for each, v in zip(factors[:], values, strict=False) if _avoids_zero(v)]
    for form in (
        form for form in USUAL_FORMS if form.letters == ["a"] and set(functions) >= _needs(form.formula)
    ):
        factors += [
            form.expression({"a": 1.0}, each).terms[0].powers
            for each in permutations(range(count), form.columns)
        ]
    return _columns(problem, factors + _products(linear, linear))[0]


def _avoids_zero(values: np.ndarray) -> bool:
    return bool(values.min() * values.max() > 0 or _GRID_ROWS * np.abs(values).min() > np.abs(values).max())


def _needs(formula: str) -> set[str]:
    return {name for name in FUNCTION_NAMES if name in formula}


def sums_with_a_family(
    problem: Problem, functions: Sequence[str], plain: Sequence[Sum], thorough: bool
) -> list[Sum]:
    """The best sums of a monomial times a family's member, such as x*y/(1 + c*x), and a few plain terms.

    A member is a function of a column, or if `thorough` also of a product, a quotient or a sum.
    """
    linear, leading = _linear(problem), [term.powers for best in plain[:1] for term in best.terms]
    monomials = [(), *linear, *(a + b for a, b in combinations_with_replacement(linear, 2))]
    pool, columns = (part[:_POOL] for part in _columns(problem, [(), *linear, *leading, *monomials]))
    arguments = [(column, monomials) for column in linear]
    if thorough:
        inverses = [raised(column, -1) for column in linear]
        pairs = [*inverses, *(a + b for a, b in combinations(linear, 2))]
        pairs += [a + raised(b, -1) for a, b in permutations(linear, 2)]
        # A function of a sum of two columns slopes as the best plane does.
        slopes = np.linalg.lstsq(
            problem.observe(np.vstack([problem.X.T, np.ones(len(problem.X))])).T, problem.weighted_target
        )[0]
        for i, j in combinations(np.flatnonzero(slopes[:-1]).tolist(), 2):
            pairs.append(_bracket({i: 1, j: float(slopes[j] / slopes[i])}))
        arguments += [(pair, [(), *linear]) for pair in pairs]
        # Amounts that saturate a rate together add up, each in a unit of its own.
        means = problem.X.mean(axis=0)
        if len(amounts := np.flatnonzero(means > problem.X.std(axis=0) / 2).tolist()) > 1:
            arguments.append((_bracket({k: float(1 / means[k]) for k in amounts}), monomials))
    members, kinds, values = _members(problem, functions, arguments)
    examples = (_member(*members[place]) for place in np.unique(kinds, return_index=True)[1])
    prices = np.array(
        [problem.prior.of_term(normal_form(_sum([each]), problem).terms[0]) for each in examples]
    )[kinds]

    # Companions can make up for a member's rough constants, so only sets of one size compete.
    by_size: dict[int, list[tuple[float, int, list[int]]]] = defaultdict(list)
    for chosen, squares in _squares_beside(
        np.asarray(columns), problem.observe(values), problem.weighted_target
    ):
        scores = _GRID_ROWS * np.log(np.maximum(squares, problem.floor)) / 2 + prices
        best = np.flatnonzero(scores <= np.partition(scores, _KEPT**2)[_KEPT**2])
        best = best[np.argsort(scores[best], kind="stable")]
        price = sum(problem.prior.of_term(Product(1.0, pool[each])) for each in chosen)
        for place in best[np.sort(np.unique(kinds[best], return_index=True)[1])][:_KEPT].tolist():
            by_size[len(chosen)].append((scores[place] + price, place, chosen))
    return [
        _sum([_member(*members[place]), *(pool[each] for each in chosen)])
        for found in by_size.values()
        for _, place, chosen in sorted(found)[:_KEPT_PER_SIZE]
    ]


def powers_beside_lines(problem: Problem) -> Iterator[Sum]:
    """The usual forms with a free exponent, which no grid has, each added to a linear function."""
    line = _sum([(), *_linear(problem)]).terms
    for form, column in product(USUAL_FORMS, np.flatnonzero(problem.positive).tolist()):
        if "n" in form.letters:
            constants = dict.fromkeys(form.letters, float(problem.X[:, column].mean())) | {"n": 2.0}
            yield sum_of(*line, *form.expression(constants, [column]).terms)


def _member(monomial: Powers, argument: Argument, family: int, constants: Sequence[float]) -> Powers:
    return (*monomial, argument.term(family, constants))


def _members(
    problem: Problem, functions: Sequence[str], arguments: Iterable[tuple[Powers, list[Powers]]]
) -> tuple[list[tuple], np.ndarray, np.ndarray]:
    """The arguments of `_member` for each member, a number for its kind, and the (members, rows) values."""
    members, blocks = [], [np.empty((0, len(problem.X)))]
    for powers, monomials in arguments:
        argument = Argument(powers, problem.X, functions)
        if argument.usable:
            grid = argument._grids(argument.values, 3 if len(variables(_sum([powers]))) == 1 else 1)[1]
            for monomial in monomials:
                blocks.append(grid.values * evaluate(_sum([monomial]), problem.X))
                members += [(monomial, argument, *member) for member in grid.members]
    numbers: dict[object, int] = {}
    return (
        members,
        np.array([numbers.setdefault(each[:-1], len(numbers)) for each in members]),
        np.vstack(blocks),
    )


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
    for size in range(min(_COMPANIONS, len(factor)) + 1 if len(candidates) else 0):
        for chosen in map(list, combinations(range(len(pool)), size)):
            free = inside @ np.linalg.qr(factor[:, chosen], mode="complete")[0][:, size:]
            left, shared = lengths + np.einsum("ij,ij->i", free, free), products + free @ free[-1]
            yield chosen, left[-1] - shared[:-1] ** 2 / (left[:-1] + TINY**2)


def _bracket(weights: Mapping[int, Number]) -> Powers:
    return ((Call("", sum_of(*(Product(weight, ((k, 1),)) for k, weight in weights.items()))), 1),)


def _linear(problem: Problem) -> list[Powers]:
    return [((column, 1),) for column in range(problem.X.shape[1])]


def _products(left: Sequence[Powers], right: Sequence[Powers]) -> list[Powers]:
    """Of each of `left` and each of `right`, unless they are too many."""
    pairs = product(left, right) if len(left) * len(right) <= _MOST_PRODUCTS else ()
    return [first + second for first, second in pairs]


def _sum(terms: Iterable[Powers]) -> Sum:
    return Sum(tuple(Product(1.0, powers) for powers in terms))


def _columns(problem: Problem, terms: Sequence[Powers]) -> tuple[list[Powers], np.ndarray]:
    """The distinct terms that have no pole on the rows, and their (terms, targets) weighted values."""
    forms = (normal_form(sum_of(Product(1, term)), problem).terms for term in dict.fromkeys(terms))
    distinct = list(dict.fromkeys(each[0].powers for each in forms if len(each) == 1))
    values = np.reshape([evaluate(_sum([term]), problem.X) for term in distinct], (-1, len(problem.X)))
    sizes = np.sort(np.abs(values), axis=1)
    usable = np.flatnonzero(sizes[:, -1] < np.minimum(1 / TINY, _POLE * sizes[:, :-2].max(axis=1)))
    return [distinct[place] for place in usable], problem.observe(values[usable])
