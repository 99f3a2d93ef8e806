"""Of the polynomials that vanish on a table, keep the fewest that the judge accepts and that generate all."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any, Self

import numpy as np

from polyideal._algebra.exact.groebner import irreducible_factors
from polyideal._algebra.exact.points import Polynomial
from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._evidence.conventions import ARITHMETIC_ERROR, FIT_ERROR
from polyideal._evidence.ideal_membership import codimension, minimal_generators
from polyideal._evidence.judge import Context
from polyideal._evidence.residuals import TINY
from polyideal._evidence.zero_sets import ShapeJudgement, Surroundings
from polyideal._relations.conversion import Subtable
from polyideal._results.fitted import FittedPolynomial
from polyideal._results.law import Law
from polyideal._terms.polynomials import Polynomials

_JUDGED_ROWS, _RANKED_ROWS = 1000, 40
_LEAST_COMPONENT = 0.1  # of the rows


class Proposal:
    """A polynomial in the user's units that vanishes on every row."""

    def __init__(self, fitted: FittedPolynomial, table: "ExactTable", *, is_proved: bool) -> None:
        self.fitted, self.is_proved, self._table = fitted, is_proved, table
        self.is_rational = None not in fitted.rationals
        self.scaled = fitted.in_units(table.scaling).normalized()

    @classmethod
    def of_fractions(cls, law: Polynomial, table: "ExactTable", *, is_proved: bool) -> Self:
        return cls(FittedPolynomial.of_fractions(law, table.scaling.scale), table, is_proved=is_proved)

    @property
    def length(self) -> tuple[int, int, int]:
        digits = sum(value.denominator.bit_length() for value in self.fitted.rationals if value)
        return sum(self.fitted.terms[-1]), len(self.fitted.terms), digits

    @cached_property
    def _factors(self) -> list[dict[Term, int]]:
        if not self.is_rational:
            return [dict.fromkeys(self.fitted.terms, 1)] * (1 + np.all(self.fitted.terms, axis=0).any())
        return irreducible_factors(self.fitted.coefficients)

    @property
    def is_product(self) -> bool:
        """Then its zero set is a union, or it lists the cases in which some law fails."""
        return len(self._factors) > 1 or len(self.fitted.positions) == 1 < sum(self.fitted.terms[-1])

    @property
    def lists_values(self) -> bool:
        """Whether it only says which values a column, or some other quantity, takes."""
        forms = {
            frozenset((term, Fraction(c, each[max(each)])) for term, c in each.items() if any(term))
            for each in self._factors
        }
        return self.is_product and (len(self.fitted.positions) == 1 or (self.is_rational and len(forms) == 1))

    @property
    def is_union(self) -> bool:
        """Whether each factor alone vanishes on many rows. A factor for a few would only excuse strays."""
        if not (self.is_rational and self.is_product) or self.lists_values:
            return False
        X = np.unique(self._table.surroundings.X, axis=0)
        factors = Polynomials.of_mappings(self._factors, Scaling.identity(X.shape[1]))
        vanishes = np.abs(factors.values(X)) <= FIT_ERROR * factors.sizes(X)
        return bool(vanishes[vanishes.sum(axis=1) == 1].sum(axis=0).min() > _LEAST_COMPONENT * len(X))

    @cached_property
    def at_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Its values and gradients on the rows of the surroundings, with the leading term of about size 1."""
        rows = self._table.surroundings.rows
        values, gradients = (each[:, 0] for each in self.scaled.at(rows))
        cancelled = np.abs(values) <= ARITHMETIC_ERROR / 2 * self.scaled.sizes(rows)[:, 0]
        # The square of a noisy law is that small too, so on the table itself only a proof makes it zero.
        cancelled[self._table.surroundings.own] = self.is_proved
        return np.where(cancelled, 0.0, values), gradients / self._table.scaling.scale

    @cached_property
    def verdict(self) -> ShapeJudgement:
        constants, expression = self.fitted.rationals.count(None), self.fitted.expression
        return self._table.surroundings.judge(*self.at_rows, constants, expression)

    @property
    def is_law(self) -> bool:
        return not self.verdict.errors.model.is_noisy and self.verdict.is_law


class ExactTable:
    """The rows `X` as floats. `scaling` gives each column about the size 1, and shifts none."""

    def __init__(self, X: np.ndarray, scaling: Scaling) -> None:
        self.X, self.scaling = X, scaling

    @cached_property
    def surroundings(self) -> Surroundings:
        some = self.X[np.random.default_rng(0).permutation(len(self.X))[:_JUDGED_ROWS]]
        return Surroundings(some, some, None, Context())

    def generators(self, proposals: list[Proposal], tied: set[int] | None) -> list[Proposal]:
        """Products are laws only of a union of varieties, which must tie the columns in `tied`.

        None allows no union. Beside a law that uses a column of two values, products only repeat that law for
        each of the two cases.
        """
        proposals = sorted(proposals, key=lambda each: each.length)
        laws = self._minimal([each for each in proposals if not each.is_product])
        lists = [each for each in proposals if len(each.fitted.positions) == 1 and each.lists_values]
        if len(laws) > 1 and lists:  # some may be a list of a column's values, rewritten by the others
            known = self._minimal([each for each in proposals if each in laws + lists], lists)
            laws = [each for each in known if not each.is_product]
        products = [each for each in proposals if tied is not None and each.is_union]
        has_flag = any(len(np.unique(self.X[:, p])) == 2 for p in _columns(laws))
        is_untied = (tied or set()) - _columns(laws + products)
        if has_flag or is_untied or not any(each.is_law for each in products):
            return laws
        exempt = products + [each for each in proposals if each.lists_values and each.length[0] == 2]
        whole = self._minimal([each for each in proposals if not each.is_product or each in exempt], exempt)
        # All its quadrics are stated, as textbooks do, even if one follows by way of a higher degree.
        whole += [each for each in products if each.length[0] == 2 and each not in whole]
        is_union = any(each in products for each in whole) and self.codimension(whole) < self.X.shape[1]
        return whole if is_union else laws

    def _minimal(self, proposals: list[Proposal], exempt: Sequence[Proposal] = ()) -> list[Proposal]:
        are_rational = all(each.is_rational for each in proposals)
        laws: Any = [
            each.fitted.coefficients if are_rational else each.scaled.scaled(0) for each in proposals
        ]
        places = minimal_generators(laws, lambda place: proposals[place] in exempt or proposals[place].is_law)
        return [proposals[place] for place in places]

    def judged(self, table: Subtable, laws: list[Proposal]) -> list[Law]:
        """Those that the judge accepts, by themselves or else beside the best of them."""
        best = max((law.verdict for law in laws), key=lambda each: each.saving, default=None)
        # The terms of a product cancel, so floats meet it less closely than its slopes suggest.
        steps, accepted = FIT_ERROR * self.scaling.scale * np.any(self.X % 1, axis=0), []
        for law in laws:
            verdict = law.verdict if law.is_law else replace(law.verdict, companion=best)
            if verdict.is_law:
                errors = verdict.model.with_steps(steps * law.is_product)
                accepted.append(
                    table.law(law.fitted, self.scaling, errors, None, [*verdict.doubts_of_shape()])
                )
        return accepted

    def codimension(self, laws: list[Proposal]) -> int:
        if not laws:
            return 0
        # Relative changes of the cells keep the rank clear in columns that span many decades.
        cells = np.abs(self.surroundings.X[:_RANKED_ROWS])
        gradients = np.stack([law.at_rows[1][: len(cells)] for law in laws], axis=1)
        gradients = gradients * np.where(cells > 0, cells, self.scaling.scale)[:, None]
        gradients /= np.abs(gradients).max(axis=2, keepdims=True) + TINY
        return codimension(np.linalg.matrix_rank(gradients, tol=1e-8))


def _columns(laws: list[Proposal]) -> set[int]:
    return {position for law in laws for position in law.fitted.positions}
