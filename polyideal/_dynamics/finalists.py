"""The few expressions for one right-hand side that are worth fitting to the whole data."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from polyideal._algebra.expressions import Product, Sum, as_polynomial, constants, form, renumbered, variables
from polyideal._dynamics.starts import Cost, plain_sums, sums_with_a_family
from polyideal._fitting.thresholds import thresholds
from polyideal._search.generation import Forms, Problem, ScoredExpression, Search, with_unit_constants
from polyideal._search.generation.normal_form import normal_form

FEW_VARIABLES = 6  # with more, the search keeps to those of the best plain sums
_MOST_TERMS = 8  # in a sum
_MOST_EXTENSIONS = 2  # finalists that only add terms to a better one; more would crowd out other forms
_RELAXED = 7  # the best start with each number of constants, up to this many, has its exponents varied too


@dataclass(frozen=True)
class Effort:
    """What to search for, and how hard."""

    functions: tuple[str, ...]
    max_degree: int  # of a polynomial
    steps: int = 150  # of the search of formulas, per equation and round
    finalists: int = 6


def degree(expression: Sum) -> int | None:
    """None unless the expression is a polynomial."""
    terms = as_polynomial(expression, max(variables(expression), default=0) + 1)
    if terms is None or any(min(term) < 0 for term in terms):
        return None
    return max(map(sum, terms), default=0)


def is_flexible(expression: Sum) -> bool:
    """Whether it has functions, and so many constants that it can follow almost any smooth rate."""
    most = thresholds.dynamics.max_flexible_constants
    return degree(expression) is None and len(constants(expression)) > most


def finalists(problem: Problem, known: Sequence[Sum], cost: Cost, effort: Effort) -> list[Sum]:
    """The best expressions for the problem, other than the current one, which is the first of `known`."""
    with np.errstate(all="ignore"):
        plain = plain_sums(problem, effort.functions, known, cost)
        columns = list(range(problem.X.shape[1]))
        if len(columns) > FEW_VARIABLES:
            columns = sorted({column for best in plain[:2] for column in variables(best)}) or [0]
        places = {column: place for place, column in enumerate(columns)}

        def narrowed(expressions: Sequence[Sum]) -> list[Sum]:
            return [renumbered(each, places) for each in expressions if places.keys() >= set(variables(each))]

        variance = problem.floor / problem.count
        narrow = Problem(problem.X[:, columns], problem.target, problem.weights, problem.transform, variance)
        found = _searched(
            narrow, narrowed(plain), narrowed(known), lambda each: cost(renumbered(each, columns)), effort
        )
        distinct = {form(each): each for each in (renumbered(each, columns) for each in found)}
        distinct.pop(form(normal_form(known[0], problem)), None)
    return list(distinct.values())[: effort.finalists]


def _searched(problem: Problem, plain: list[Sum], known: list[Sum], cost: Cost, effort: Effort) -> list[Sum]:
    def score(fit: ScoredExpression) -> float:
        return float(problem.deviance(fit.squares)) + cost(fit.expression)

    known = [each for each in known if each.terms]
    search = Search(problem, Forms(effort.functions, fractional=True, brackets=True, max_terms=_MOST_TERMS))
    search.add([*known, *plain], relax=False)
    if problem.X.shape[1] <= FEW_VARIABLES:
        search.add(sums_with_a_family(problem, effort.functions, plain, cost), relax=False)
    if effort.steps:
        by_length = {
            len(constants(fit.expression)): fit for fit in sorted(search.ranked(), key=score, reverse=True)
        }
        search.add([*known[:1], *(by_length[length].expression for length in sorted(by_length)[:_RELAXED])])
        search.run(effort.steps)
    allowed = [fit for fit in search.ranked() if (degree(fit.expression) or 0) <= effort.max_degree]
    leading = islice(_varied(sorted(allowed, key=score)), 2 * effort.finalists)
    fits = filter(None, (with_unit_constants(problem, fit.expression) for fit in leading))
    return [fit.expression for fit in sorted(fits, key=score)]


def _varied(fits: Iterable[ScoredExpression]) -> Iterator[ScoredExpression]:
    """The fits, the best first, less most of those that have all the terms of a better one."""
    better: list[set[Product]] = []
    extensions = 0
    for fit in fits:
        terms = set(form(fit.expression).terms)
        extends = any(terms > other for other in better)
        extensions += extends
        if not extends or extensions <= _MOST_EXTENSIONS:
            better.append(terms)
            yield fit
