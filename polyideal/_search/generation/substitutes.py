"""Short parts that have nearly the values of a long part of an expression.

A search often first reaches a long expression that only imitates the true one. Its values are then close to
the truth and free of noise, so column generation can fit a short part to them directly, on a few rows and a
fine grid. That needs no path of ever better expressions that leads to the short one.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from operator import itemgetter

import numpy as np

from polyideal._algebra.expressions import Call, Product, Sum, evaluate, form, sum_of, variables
from polyideal._search.generation.lattice import Lattice
from polyideal._search.generation.least_squares import ConstantsFit, Linearization
from polyideal._search.generation.normal_form import normal_form
from polyideal._search.generation.problem import PROPOSAL_ROWS, Forms, Problem
from polyideal._search.generation.program import replaced
from polyideal._search.generation.proposals import (
    FEW,
    LEAST_GAIN,
    Move,
    Neighbourhood,
    Site,
    as_argument,
    monomial_of,
)
from polyideal._search.generation.rounding import nearest_halves
from polyideal._terms.families import Argument, FamilyGrid, Powers, few_rows

_KEPT = 6  # of the shortest substitutes, which are ranked as if on so few rows; and as many of the closest
_GRID_ERROR = 1e-5  # the share of the squares by which the right member of a grid may miss


def substitutes(
    whole: Problem, lattice: Lattice, forms: Forms, expression: Sum, squares: float, columns: Sequence[int]
) -> Iterator[Sum]:
    """With a member of a family in place of some factors of a term, or of some terms."""
    rows, unseen = few_rows(len(whole.X)), LEAST_GAIN * squares / whole.count**2
    problem = Problem(
        whole.X[rows], evaluate(expression, whole.X[rows]), whole.row_weights[rows], variance=unseen
    )
    if (copy := ConstantsFit(problem, expression, 0)).squares == np.inf:
        return
    around = _Substitution(copy, lattice.on_few_rows, forms, columns)
    for moves in list(around.other_factors()), list(around.other_terms()):
        chosen: dict[Sum, Sum] = {}
        for count, least in (_KEPT, _GRID_ERROR * np.sum(problem.weighted_target**2)), (PROPOSAL_ROWS, 0.0):
            ranked, own = [], [move._replace(squares=max(move.squares, least)) for move in moves]
            for move in sorted(own, key=lambda m: problem.score(m.squares, m.cost, count))[: FEW * _KEPT]:
                simple = normal_form(nearest_halves(new := normal_form(move.build(), problem)), problem)
                ranked.append(
                    (problem.score(move.squares, problem.prior.of(simple), count), form(simple), new)
                )
            others = {key: new for _, key, new in sorted(ranked, key=itemgetter(0)) if key not in chosen}
            chosen.update(islice(others.items(), _KEPT))
        yield from chosen.values()


class _Substitution(Neighbourhood):
    def other_factors(self) -> Iterator[Move]:
        """Fit the logarithm of one factor, or of all in an argument's columns, by a monomial and a member."""
        problem = self.problem
        for site in self._sites():
            calls = tuple(power for power in site.term.powers if isinstance(power[0], Call))
            for part in dict.fromkeys([calls, *((call,) for call in calls)]):
                for argument in self._arguments_of(sum_of(Product(1, part))):
                    old = tuple(power for power in part if _columns((power,)) & _columns(argument.powers))
                    free = [problem.logarithms[0][c] for c in _columns(old) if problem.positive[c]]
                    rows = np.array([self.values(()), *free, np.log(np.abs(self.values(old)))])
                    rows = problem.observe(np.nan_to_num(rows * site.response))
                    for move in self._factors(
                        site, argument, Linearization(problem, rows[:-1], rows[-1]), old
                    ):
                        yield move._replace(cost=move.cost - self._price_of_factor(old))

    def other_terms(self) -> Iterator[Move]:
        """Fit the terms in some columns, or their functions, by a monomial times a constant and a member."""
        weights = self.problem.weights
        sizes = {t.source: np.abs(t.size * t.value * weights).sum() for t in self.solution.program.root.terms}
        terms = sorted(sizes, key=sizes.__getitem__, reverse=True)
        plain = [term.powers for term in terms if term.powers == monomial_of(term)]
        for argument in self._arguments_of(self.expression):
            own = _columns(argument.powers)
            whole = [
                monomial_of(t) for t in nearest_halves(sum_of(*terms)).terms if own <= _columns(t.powers)
            ]
            others = [tuple(power for power in powers if power[0] not in own) for powers in whole[:2]]
            for monomial in dict.fromkeys([*others, *whole[:1]]):
                unlike = [term.powers for term in terms if _columns(term.powers) != own | _columns(monomial)]
                for kept in dict.fromkeys(
                    tuple(dict.fromkeys([*unlike, *more, monomial])) for more in ([], plain)
                ):
                    rest = ConstantsFit(self.problem, sum_of(*(Product(1.0, powers) for powers in kept)), 0)
                    if len(kept) <= len(terms) and self.problem.floor < rest.squares < np.inf:
                        end = Site(
                            self.values(monomial),
                            Product(1.0, monomial),
                            partial(sum_of, *rest.expression.terms),
                        )
                        for move in self._function_terms(end, argument, rest.linearization):
                            yield move._replace(cost=move.cost + self.prior.of(rest.expression))

    def _sites(self) -> Iterator[Site]:
        """Also the sum in a logarithm, whose factors are terms of the whole."""
        yield from super()._sites()
        for term in self.solution.program.root.terms:
            for call, node in zip(_calls(term.source.powers), term.calls, strict=True):
                if call.function == "log" and len(call.argument.terms) > 1:
                    put = partial(replaced, self.expression, node.argument.path, slice(None))
                    whole = Product(1.0, ((Call("", call.argument), 1),))
                    yield Site(node.argument.outer * node.argument.value, whole, put)

    def _grids(self, argument: Argument) -> tuple[FamilyGrid, FamilyGrid]:
        return argument.fine_grids

    def _arguments_of(self, part: Sum) -> list[Argument]:
        """The arguments that a part uses, and its columns."""
        used = list(dict.fromkeys(filter(None, _arguments_in(Call("", part)))))[:FEW]
        return self._usable(used, variables(part)[: FEW + 1 - len(used)], len(variables(part)) == 1)


def _calls(powers: Powers) -> list[Call]:
    return [base for base, _ in powers if isinstance(base, Call)]


def _columns(powers: Powers) -> set[int]:
    return set(variables(sum_of(Product(1, powers))))


def _arguments_in(base: int | Call) -> list[Powers]:
    """The monomials in a function. A bracket of monomials is a series in the ratio of its first two."""
    if not isinstance(base, Call):
        return []
    terms = base.argument.terms
    inner = [powers for term in terms for each, _ in term.powers for powers in _arguments_in(each)]
    if base.function or len(terms) < 2:
        return [*map(as_argument, terms), *inner]
    first, second = (dict(monomial_of(term)) for term in terms[:2])
    ratio = tuple(
        (column, second.get(column, 0) - first.get(column, 0)) for column in sorted({*first, *second})
    )
    return [*inner, as_argument(Product(1, ratio))]
