"""Where the search for a right-hand side starts: short sums of products of simple factors.

A rate is most often a sum of unrelated effects, which a search that grows one expression reaches only late.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, combinations_with_replacement, permutations, product
from math import isqrt

import numpy as np

from polyideal._algebra.expressions import Call, Number, Product, Sum, evaluate, sum_of
from polyideal._evidence.residuals import TINY
from polyideal._evidence.usual_forms import USUAL_FORMS
from polyideal._search.equations import FEW_VARIABLES
from polyideal._search.generation import Problem
from polyideal._search.likelihood import RESOLUTION, Regression
from polyideal._search.selection import BEAM, best_supports, least
from polyideal._terms.base_columns import FUNCTION_NAMES, base_columns
from polyideal._terms.families import Argument, Powers, raised

MOST_TERMS = 8  # in a sum with functions
_MOST_PRODUCTS = 1000  # more of them are not listed
_KEPT = 6  # of the plain sums, and of the kinds of member beside one set of companions
_KEPT_PER_SIZE = 16  # of the sums with a member and so many companions
_POOL, _COMPANIONS = 10, 3  # a member is tried beside each set of up to three of ten plain terms
_FINE = 3  # members of a family of one column, for each of its usual grid
_GRID_ROWS = 30  # members are only near their best constants, so they are ranked as if on so few rows
_POLE = 1e6  # a term whose largest value is this many times its third largest would only mark that row


class Terms(dict[Powers, tuple[np.ndarray, float]]):
    """Products of powers that have no pole on a problem's rows, each with its values and its price."""

    def __init__(self, problem: Problem, terms: Iterable[Powers] = ()) -> None:
        self.problem = problem
        for term in map(_collected, terms):
            self._add(term, evaluate(as_sum([term]), problem.X), problem.prior.of_term(Product(1.0, term)))

    def _add(self, term: Powers, values: np.ndarray, price: float) -> None:
        sizes = np.sort(np.abs(values))
        if term not in self and sizes[-1] < min(1 / TINY, _POLE * sizes[:-2].max()):
            self[term] = values, price

    def multiply(self, left: "Terms", right: "Terms") -> None:
        """Add each of `left` times each of `right`, unless they are too many. The factors' prices add up."""
        once = self.problem.prior.of_term(Product(1.0))
        for a, b in product(left, right) if len(left) * len(right) <= _MOST_PRODUCTS else ():
            self._add(_collected(a + b), left[a][0] * right[b][0], left[a][1] + right[b][1] - once)

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The (terms, rows) values, and the prices."""
        values, prices = zip(*self.values(), strict=True)
        return np.array(values), np.array(prices)


def _collected(term: Powers) -> Powers:
    """With each base once, in a fixed order."""
    exponents: dict[int | Call, Number] = {}
    for base, exponent in term:
        exponents[base] = exponents.get(base, 0) + exponent
    return tuple(sorted((power for power in exponents.items() if power[1]), key=repr))


def as_sum(terms: Iterable[Powers]) -> Sum:
    return Sum(tuple(Product(1.0, powers) for powers in terms))


def monomials(columns: Iterable[int], degree: int) -> list[Powers]:
    """Those up to `degree` in these columns, from the constant on."""
    words = (word for size in range(degree + 1) for word in combinations_with_replacement(columns, size))
    return [tuple((column, word.count(column)) for column in dict.fromkeys(word)) for word in words]


def plain_sums(problem: Problem, functions: Sequence[str], known: Sequence[Sum], thorough: bool) -> list[Sum]:
    """The best sums of terms with no constants inside, and of those of `known`, whose first is current.

    The terms are a factor times a column. If `thorough`, they are also products of two cheap factors, and
    those of the best sums then gain a third.
    """
    factors, rows = Terms(problem, _factors(problem, functions)), problem.count
    sums = [list(Terms(problem, (term.powers for term in known[0].terms)))]
    terms = Terms(problem, [(), *factors, *(term.powers for each in known for term in each.terms)])
    terms.multiply(Terms(problem, monomials(range(problem.X.shape[1]), 1)[1:]), factors)
    cheapest = Terms(problem, sorted(factors, key=lambda each: factors[each][1])[: isqrt(_MOST_PRODUCTS)])
    for lap in range(1 + thorough):
        stems = list(dict.fromkeys(term for each in reversed(sums) for term in each))
        if thorough:
            longer = Terms(problem, stems[: _MOST_PRODUCTS // len(factors)])
            terms.multiply(*((longer, factors) if lap else (cheapest, cheapest)))
        listed, (values, prices) = list(terms), terms.arrays
        columns = problem.observe(values).T
        regression = Regression(columns, problem.weighted_target, 0, rows, problem.floor / rows)
        starts = [tuple(sorted(map(listed.index, sums[0]))), *_best_pairs(regression, 2 * prices)]
        most = max(MOST_TERMS, len(sums[0]))
        best = [each.support for each in best_supports(regression, prices, starts, most, BEAM, MOST_TERMS**2)]
        # Under a misfit the judge may prefer a far shorter sum.
        shorter = {len(support): support for support in reversed(best) if len(support) < len(best[0])}
        chosen = (*best[:_KEPT], *sorted(shorter.values(), key=len))
        sums = [[listed[place] for place in support] for support in chosen]
    return [as_sum(each) for each in sums if each]


def _best_pairs(problem: Regression, costs: np.ndarray) -> list[tuple[int, ...]]:
    """Of all pairs. Two terms that nearly cancel are of no use alone, so exchanges miss them."""
    cosines, matches = problem.unit.T @ problem.unit, problem.y @ problem.unit
    first, second = np.nonzero(np.triu(1 - cosines**2 > RESOLUTION))
    cosines = cosines[first, second]
    gains = matches[first] ** 2 + (matches[second] - cosines * matches[first]) ** 2 / (1 - cosines**2)
    scores = problem.deviance(problem.y @ problem.y - gains) + costs[first] + costs[second]
    return [(int(first[pair]), int(second[pair])) for pair in least(scores, _KEPT)]


def _factors(problem: Problem, functions: Sequence[str]) -> Iterator[Powers]:
    """The columns and their functions, their reciprocals where they avoid zero, and usual forms."""
    columns = range(problem.X.shape[1])
    factors = monomials(columns, 1)[1:]
    factors += [each.terms[0].powers for each in base_columns(problem.X, functions)]
    sizes = [base for ((base, _),) in factors if isinstance(base, Call) and base.function == "abs"]
    factors += [((base._replace(function="sign"), 1),) for base in sizes]
    yield from factors
    if len(columns) > FEW_VARIABLES:
        return
    for factor, (values, _) in Terms(problem, factors).items():
        if values.min() * values.max() > 0 or _GRID_ROWS * np.abs(values).min() > np.abs(values).max():
            yield raised(factor, -1)
    for form in (form for form in USUAL_FORMS if form.letters == ["a"]):
        is_allowed = all(name in functions for name in FUNCTION_NAMES if name in form.formula)
        for own in permutations(columns, form.columns) if is_allowed else ():
            yield form.expression({"a": 1.0}, own).terms[0].powers
    yield from monomials(columns, 2)[1:]


def sums_with_a_family(
    problem: Problem, functions: Sequence[str], plain: Sequence[Sum], thorough: bool
) -> Iterator[Sum]:
    """The best sums of a monomial times a family's member, such as x*y/(1 + c*x), and a few plain terms."""
    columns, leading = range(problem.X.shape[1]), [term.powers for best in plain[:1] for term in best.terms]
    # The terms of a long sum only imitate the function, and must not crowd out the monomials.
    pool = Terms(problem, [*monomials(columns, 1), *leading[: _POOL // 2], *monomials(columns, 2), *leading])
    kinds, blocks = [], []  # a kind is a monomial times one family of one argument, and has a block of values
    for powers, degree, fineness in _arguments(problem, thorough):
        if (argument := Argument(powers, problem.X, functions)).usable:
            grid = argument.grids_on(argument.values, fineness)[1]
            for monomial, family in product(monomials(columns, degree), np.unique(grid.families)):
                own = np.flatnonzero(grid.families == family)
                kinds.append((monomial, argument, [grid.members[place] for place in own]))
                blocks.append(grid.values[own] * evaluate(as_sum([monomial]), problem.X))

    def member(kind: int, place: int) -> Powers:
        monomial, argument, members = kinds[kind]
        return (*monomial, argument.term(*members[place]))

    if not kinds:
        return
    prices = np.array([problem.prior.of_term(Product(1.0, member(kind, 0))) for kind in range(len(kinds))])
    listed, (values, own_prices), ends = list(pool), pool.arrays, np.cumsum([0, *map(len, blocks)])
    # In an orthonormal basis of the pool, each set of companions takes only a small factorization.
    basis, factor = np.linalg.qr(problem.observe(values[:_POOL]).T)
    both = np.vstack([problem.observe(np.vstack(blocks)), problem.weighted_target])
    outside = both - (inside := both @ basis) @ basis.T
    lengths, products = np.einsum("ij,ij->i", outside, outside), outside @ outside[-1]
    # Companions can make up for a member's rough constants, so only sets of one size compete.
    for size in range(min(_COMPANIONS, len(factor)) + 1):
        found = []
        for chosen in map(list, combinations(range(factor.shape[1]), size)):
            free = inside @ np.linalg.qr(factor[:, chosen], mode="complete")[0][:, size:]
            left, shared = lengths + np.einsum("ij,ij->i", free, free), products + free @ free[-1]
            squares = np.fmin(left[-1] - shared[:-1] ** 2 / (left[:-1] + TINY**2), left[-1])
            scores = problem.score(np.minimum.reduceat(squares, ends[:-1]), prices, _GRID_ROWS)
            for kind in least(scores, _KEPT).tolist():
                best = int(squares[ends[kind] : ends[kind + 1]].argmin())
                found.append((scores[kind] + own_prices[chosen].sum(), kind, best, chosen))
        for _, kind, best, chosen in sorted(found)[:_KEPT_PER_SIZE]:
            yield as_sum([member(kind, best), *(listed[place] for place in chosen)])


def _arguments(problem: Problem, thorough: bool) -> Iterator[tuple[Powers, int, int]]:
    """What a member may be a function of, each with the degree of its monomials and the fineness of its grid.

    They are the columns, and if `thorough` also products, quotients and sums.
    """
    linear, X = monomials(range(problem.X.shape[1]), 1)[1:], problem.X
    yield from ((column, 2, _FINE) for column in linear)
    if not thorough:
        return
    yield from ((raised(column, -1), 1, _FINE) for column in linear)
    yield from ((a + b, 1, 1) for a, b in combinations(linear, 2))
    yield from ((a + raised(b, -1), 1, 1) for a, b in permutations(linear, 2))
    # A function of a sum of two columns slopes as the best plane does.
    slopes = np.linalg.lstsq(problem.observe(np.vstack([X.T, np.ones(len(X))])).T, problem.weighted_target)[0]
    for i, j in combinations(np.flatnonzero(slopes[:-1]).tolist(), 2):
        yield _bracket({i: 1, j: float(slopes[j] / slopes[i])}), 1, 1
    # Amounts that saturate a rate together add up, each in a unit of its own.
    if len(amounts := np.flatnonzero(X.mean(axis=0) > X.std(axis=0) / 2).tolist()) > 1:
        yield _bracket({k: float(1 / X[:, k].mean()) for k in amounts}), 2, 1


def _bracket(weights: Mapping[int, Number]) -> Powers:
    return ((Call("", sum_of(*(Product(weight, ((k, 1),)) for k, weight in weights.items()))), 1),)


def powers_beside_lines(problem: Problem) -> Iterator[Sum]:
    """The usual forms with a free exponent, which no grid has, each added to a linear function."""
    line = as_sum(monomials(range(problem.X.shape[1]), 1)).terms
    for form, column in product(USUAL_FORMS, np.flatnonzero(problem.positive).tolist()):
        if "n" in form.letters:
            constants = dict.fromkeys(form.letters, float(problem.X[:, column].mean())) | {"n": 2.0}
            yield sum_of(*line, *form.expression(constants, [column]).terms)
