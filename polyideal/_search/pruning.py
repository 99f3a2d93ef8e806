"""Shorten a relation: keep only the terms, in the user's units, that the points support.

Which terms a polynomial has depends on the origin, so terms are dropped in the user's units. The numbers
stay in standard units, where they are well conditioned, and a dropped term is a linear constraint on them.
"""

from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._algebra.scaling import Scaling
from polyideal._evidence.elimination import weak_terms
from polyideal._evidence.prior import Prior
from polyideal._fitting.estimate import Estimate
from polyideal._search.implicit import ImplicitFit
from polyideal._terms.design import Design

_STARTS = 12  # of the search for a sparse combination
_MOST_FOR_STARTS = 60  # with more polynomials to combine than this, there is time for only one start
_MOST_TRIED_ALONE = 6
# Among more columns than this, a basis in few of them is sought first, in so many passes.
_MANY_COLUMNS, _PASSES = 12, 5
_COLUMN_PRICE = 5.0  # in terms
_LOWER_WEIGHT = 0.03  # the lower degrees depend on the origin, so they count for little there


class Pruned(NamedTuple):
    estimate: Estimate  # in standard units
    kept: np.ndarray  # for each term in the user's units, whether the relation has it


class _Sweep(NamedTuple):
    cost: float  # the nats that the dropped terms lose, plus a price for each term that is left
    coefficients: np.ndarray
    dropped: np.ndarray


class Pruner:
    def __init__(self, design: Design, scaling: Scaling, relations: int, *, homogeneous: bool) -> None:
        """A term costs a fitted constant, and more where so many `relations` have many to choose from."""
        self.design, self.exponents = design, np.array(design.library.terms)
        self._price = (
            Prior(len(design.points), len(scaling.scale)).constant + np.log(relations * len(design)) / 2
        )
        self._excluded = homogeneous & (design.library.degrees < design.library.degree)
        # From the coefficients in (x - shift) / scale to those in x / scale.
        self.expansion = design.library.shifted(np.eye(len(design)), -scaling.shift / scaling.scale)

    def in_few_columns(self, block: np.ndarray, multiples: np.ndarray) -> np.ndarray:
        """Another basis of the span of `block`, modulo `multiples`, whose members each use few columns.

        Among many columns, linear laws give each a substitute, and a search for few terms stalls. So each
        member in turn minimizes a sum of logarithms over its terms and its columns, by reweighting.
        """
        library, block, uses = self.design.library, block.copy(), (self.exponents > 0).T
        everything = np.ones(len(library), dtype=bool)
        sizes = np.where(library.degrees == library.degree, 1, _LOWER_WEIGHT)[:, None]
        rows = self._coefficient_rows(~everything, everything) * sizes
        for place in list(range(block.shape[1])) * _PASSES * (library.variables > _MANY_COLUMNS):
            members = np.column_stack([multiples, np.delete(block, place, axis=1), block[:, place]])
            basis, triangle = np.linalg.qr(rows @ members)
            added, own, weights = basis[:, :-1], basis[:, -1], np.ones(len(library))
            for softness in np.geomspace(0.1, 0.003, 14) ** 2:
                weighted = added.T * weights
                combination = own - added @ np.linalg.solve(weighted @ added, weighted @ own)
                shares = combination**2 / (combination @ combination)
                weights = 1 / (shares + softness) + _COLUMN_PRICE / (uses @ shares + softness) @ uses
            found = members @ linalg.solve_triangular(triangle, basis.T @ combination)
            block[:, place] = found / np.linalg.norm(found)
        return block

    def shortest(self, fit: ImplicitFit, relation: np.ndarray, others: np.ndarray, error: float) -> Pruned:
        """The shortest form found of `relation` plus any combination of `others`, all known to `error`."""
        start, dropped = self._sparse_combination(relation, others, error)
        dropped |= self._excluded
        while True:
            estimate = fit(start, self.basis(dropped))
            start, more_dropped = self._drop_insignificant(estimate, dropped)
            if more_dropped.sum() == dropped.sum():
                return Pruned(estimate, ~dropped)
            dropped = more_dropped

    def unpruned(self, fit: ImplicitFit, relation: np.ndarray) -> Pruned:
        """The relation as it is, with the errors of a fit of all the terms."""
        estimate, kept = fit(relation, self.basis(self._excluded)), ~self._excluded
        return Pruned(Estimate(estimate.terms, relation * kept, estimate.error_factor), kept)

    def divisors(self, terms: np.ndarray) -> np.ndarray:
        """A mask of the terms that divide one of those in the mask `terms`."""
        return np.asarray(self._divides[:, terms].any(axis=1))

    def basis(self, dropped: np.ndarray) -> np.ndarray:
        """An orthonormal basis of the polynomials that lack the `dropped` terms."""
        present = self.divisors(~dropped)
        rows = self._coefficient_rows(dropped, dropped & present)[:, present]
        return np.eye(len(dropped))[:, present] @ np.linalg.qr(rows.T, "complete")[0][:, len(rows) :]

    @cached_property
    def _divides(self) -> np.ndarray:
        return np.array([(term <= self.exponents).all(axis=1) for term in self.exponents])

    def _coefficient_rows(self, dropped: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Rows that map a polynomial in standard units to the coefficients of the `wanted` plain terms.

        Each is scaled to length 1, and assumes that the `dropped` terms are zero.

        A term whose multiples are all dropped is zero in standard units too. Leaving such terms out keeps the
        rows far from parallel, however distant the origin is.
        """
        present, terms = self.divisors(~dropped), np.flatnonzero(wanted)
        rows = self.expansion[terms] * present
        rows[np.arange(len(terms)), terms] = 1
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def _sparse_combination(
        self, relation: np.ndarray, others: np.ndarray, error: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """A sparse combination, and a mask of as many of its zeros as it takes to make it unique."""
        dropped, count = np.zeros(len(relation), dtype=bool), others.shape[1]
        if not count:
            return relation, dropped
        rows, others = self._coefficient_rows(dropped, ~dropped), np.linalg.qr(others)[0]
        outside = relation - others @ (others.T @ relation)
        given, relation = rows @ relation / np.linalg.norm(outside), outside / np.linalg.norm(outside)
        own, added = rows @ relation, rows @ others
        # A coefficient under `small` counts as zero. Among many terms even the large ones are small.
        small = np.clip(error, 0.01 if count < _MOST_FOR_STARTS else 0.003, 0.03)
        combinations = np.vstack([_log_sparse(own, added, small), given])

        # Of two forms as short, prefer fewer columns, and "terms of one degree equal a constant".
        degrees = self.design.library.degrees
        prices = 1 + 0.2 * (degrees < degrees.max()) - 0.3 * (degrees == 0)
        shares = combinations**2 / np.sum(combinations**2, axis=1, keepdims=True)
        present = shares / (shares + small**2)
        columns = (present[..., None] * (self.exponents > 0)).max(axis=1).sum(axis=1)
        best = np.argmin(present @ prices + 0.2 * columns)
        pivots = linalg.qr(added.T / np.hypot(combinations[best], small), mode="r", pivoting=True)[1][:count]
        dropped[pivots] = True
        return relation - others @ np.linalg.lstsq(added[pivots], own[pivots])[0], dropped

    def _drop_insignificant(self, estimate: Estimate, dropped: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Wald's tests of whole columns, and then of single terms. Returns the coefficients and the mask."""
        price = self._price
        for has_column in (self.exponents > 0).T:
            size = int((has_column & ~dropped).sum())
            if 0 < size < (~dropped).sum() - 1:
                absent = estimate.constraint(
                    self._coefficient_rows(dropped | has_column, has_column & ~dropped)
                )
                if absent.chi_square / 2 < price + size:
                    estimate, dropped = estimate.given(absent), dropped | has_column
        # Several orders of dropping terms are tried, and the first is kept unless another is clearly better.
        # One sweep is the most reliable far from the origin. Three sweeps with rising prices spare a weak
        # term of the top degree until the false terms that resemble it are gone.
        plain = self._sweep(estimate, dropped, [price])
        others = [self._sweep(estimate, dropped, [price / 16, price / 4, price])]
        # A few terms of the top degree can stand in for each other, so each is also tried alone.
        top = ~dropped & (self.design.library.degrees == self.design.library.degree)
        for term in np.flatnonzero(top) if 1 < top.sum() <= _MOST_TRIED_ALONE else ():
            rest = top & (np.arange(len(top)) != term)
            alone = estimate.constraint(self._coefficient_rows(dropped, rest))
            if alone.chi_square / 2 < plain.cost:
                sweep = self._sweep(estimate.given(alone), dropped | rest, [price])
                others.append(sweep._replace(cost=sweep.cost + alone.chi_square / 2))
        other = min(others, key=lambda sweep: sweep.cost)
        best = other if other.cost < plain.cost - price / 4 else plain
        return best.coefficients, best.dropped

    def _sweep(self, estimate: Estimate, dropped: np.ndarray, prices: list[float]) -> _Sweep:
        """For each price in turn, drop the terms that do not pay it.

        It starts at the top degree, whose coefficients do not depend on the origin.
        """
        cost, degrees, dropped = 0.0, self.design.library.degrees, dropped.copy()
        for price, degree in product(prices, range(degrees.max(), -1, -1)):
            tested = ~dropped & (degrees == degree)
            rows, most = self._coefficient_rows(dropped, tested), int((~dropped).sum()) - 1
            places, constraint = weak_terms(
                rows @ estimate.coefficients, rows @ estimate.error_factor, price, most
            )
            dropped[np.flatnonzero(tested)[places]] = True
            estimate, cost = estimate.given(constraint), cost + constraint.chi_square / 2
        return _Sweep(cost + prices[-1] * (~dropped).sum(), estimate.coefficients, dropped)


def _log_sparse(own: np.ndarray, added: np.ndarray, small: float) -> np.ndarray:
    """Local minima of sum(log(c^2 + small^2)) over c = own + added @ x, by reweighted least squares.

    Returns each start's c, as a row. A start begins with a larger `small`, and lowers it.
    """
    if added.shape[1] < _MOST_FOR_STARTS:
        weights, steps = np.exp(np.random.default_rng(0).normal(0, 4, (_STARTS, len(own)))), 20
    else:
        weights, steps = np.ones((1, len(own))), 40
    for softness in np.geomspace(np.geomspace(0.3, small, len(weights)), small, steps):
        weighted = added.T * weights[:, None]
        shifts = np.linalg.solve(weighted @ added + 1e-12 * np.eye(added.shape[1]), weighted @ own[:, None])
        combinations = own - (added @ shifts)[..., 0]
        weights = 1 / (combinations**2 + softness[:, None] ** 2)
    return combinations
