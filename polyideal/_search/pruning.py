"""Shorten relations: keep only the terms, in the user's units, that the points support.

Which terms a polynomial has depends on the origin, so terms are dropped in the user's units. The numbers
stay in standard units, where they are well conditioned, and a dropped term is a linear constraint on them.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg

from polyideal._algebra.scaling import Scaling
from polyideal._algebra.terms import Term
from polyideal._evidence.conventions import ROUNDING_LOSS
from polyideal._evidence.elimination import lost_terms, symmetric_terms, weak_terms
from polyideal._evidence.prior import Prior
from polyideal._fitting.estimate import Estimate
from polyideal._search.implicit import ImplicitFit
from polyideal._search.spectrum import spectrum
from polyideal._terms.design import Design

# The search for a sparse combination takes so many steps. It has so many starts, unless there are more
# polynomials to combine than this.
_STEPS, _STARTS, _MOST_FOR_STARTS = 14, 12, 60
# A coefficient counts as zero under the error of the points, kept between these shares of the whole.
_SMALL = (0.001, 0.03)
_LOWER_WEIGHT = 0.1  # the lower degrees depend on the origin, so their coefficients count for less
# Among more columns than this, linear laws give each a substitute, and a search for few terms stalls. There a
# column costs so many terms, and the search goes over the basis so many times.
_MANY_COLUMNS, _COLUMN_PRICE, _PASSES = 12, 5.0, 4
_RISING_PRICES = (1 / 16, 1 / 4, 1.0)


class Pruned(NamedTuple):
    estimate: Estimate  # in standard units
    kept: np.ndarray  # for each term in the user's units, whether the relation has it
    lacking: Term | None = None  # a dropped term that may well belong to it


class Pruner:
    def __init__(self, design: Design, scaling: Scaling, relations: int, *, homogeneous: bool) -> None:
        """A term costs a fitted constant, and more where so many `relations` have many to choose from."""
        library, prior = design.library, Prior(len(design.points), len(scaling.scale))
        self.design, self.exponents = design, np.array(library.terms)
        self.uses = (self.exponents > 0).T  # for each column, a mask of its terms
        self._price = prior.constant + np.log(relations * len(design)) / 2
        self._random = np.random.default_rng(0)
        self._is_lower = library.degrees < library.degree
        self._excluded, self._is_wide = homogeneous & self._is_lower, library.variables > _MANY_COLUMNS
        # From the coefficients in (x - shift) / scale to those in x / scale.
        self.expansion = library.shifted(np.eye(len(design)), -scaling.shift / scaling.scale)

    def short_basis(
        self, fit: ImplicitFit, block: np.ndarray, multiples: np.ndarray, error: float
    ) -> Iterator[Pruned]:
        """Another basis of the span of `block` modulo `multiples`, all known to `error`, with few terms."""
        block, places = block.copy(), list(range(block.shape[1]))
        for step, place in enumerate(places * (_PASSES if self._is_wide else 1), 1):
            others = np.hstack([multiples, np.delete(block, place, axis=1)])
            block[:, place], dropped = self._sparse_combination(block[:, place], others, error)
            if step > (_PASSES - 1) * len(places) * self._is_wide:
                dropped |= self._excluded
                if self._is_wide:
                    dropped = self._without_idle_columns(block[:, place], dropped, error)
                pruned = self._without_weak_terms(fit, block[:, place], dropped)
                block[:, place] = pruned.estimate.coefficients
                yield pruned if others.size else self._completed(fit, pruned)

    def _completed(self, fit: ImplicitFit, pruned: Pruned) -> Pruned:
        """With the dropped terms that the relation's symmetry suggests, and for which the points speak."""
        kept, start = pruned.kept.copy(), pruned.estimate.coefficients
        allowed = kept | (symmetric_terms(self.exponents, kept) & ~self._excluded)
        if not kept.sum() < allowed.sum() < 2 * kept.sum():
            return pruned
        fitted = self.expansion[allowed] @ fit(start, self.basis(~allowed)).matrix
        terms, errors = self.exponents[allowed], np.linalg.norm(fitted[:, 1:], axis=1)
        clear, likely = lost_terms(terms, kept[allowed], fitted[:, 0], errors)
        kept[allowed] |= clear
        estimate = fit(start, self.basis(~kept)) if clear.any() else pruned.estimate
        return Pruned(estimate, kept, next(map(tuple, terms[likely].tolist()), None))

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
        """`relation` plus some of the `others`, and a mask of as many of its zeros as make it unique.

        It minimizes a sum of logarithms over the terms and the columns, by reweighted least squares.
        """
        dropped, count = np.zeros(len(relation), dtype=bool), others.shape[1]
        if not count:
            return relation, dropped
        rows = self._coefficient_rows(dropped, ~dropped) * np.where(self._is_lower, _LOWER_WEIGHT, 1)[:, None]
        members = np.column_stack([others, relation])
        basis, triangle = np.linalg.qr(rows @ members)
        added, own, small = basis[:, :-1], basis[:, -1], np.clip(error, *_SMALL)
        price = _COLUMN_PRICE if self._is_wide else 1 / _COLUMN_PRICE
        weights = np.ones((1, len(own)))
        if count < _MOST_FOR_STARTS:  # also from random weights, and last from the relation as it is
            given = rows @ relation / np.linalg.norm(rows @ relation)
            random = self._random.lognormal(0, 4, (_STARTS, len(own)))
            weights = np.vstack([weights, random, 1 / (given**2 + small**2)])
        for softness in np.geomspace(np.geomspace(0.1, small, len(weights)), small, _STEPS)[..., None] ** 2:
            weighted = added.T * weights[:, None]
            combinations = own - (added @ np.linalg.solve(weighted @ added, weighted @ own[:, None]))[..., 0]
            shares = combinations**2 / np.sum(combinations**2, axis=1, keepdims=True)
            by_term, by_column = shares + softness, shares @ self.uses.T + softness
            weights = 1 / by_term + price / by_column @ self.uses
        # Of two forms as short, prefer "terms of one degree equal a constant".
        sizes = np.sum(shares[:, 1:] / by_term[:, 1:], axis=1) - price * np.sum(softness / by_column, axis=1)
        best = np.argmin(sizes + shares[:, 0] / by_term[:, 0] / 2)
        pivots = linalg.qr(added.T / np.sqrt(by_term[best]), mode="r", pivoting=True)[1][:count]
        dropped[pivots] = True
        found = members @ linalg.solve_triangular(triangle, basis.T @ combinations[best])
        return found / np.linalg.norm(found), dropped

    def _without_weak_terms(self, fit: ImplicitFit, start: np.ndarray, dropped: np.ndarray) -> Pruned:
        """Fit, and drop terms by Wald's tests, until all that are left pay their price.

        One sweep is the most reliable far from the origin. Sweeps with rising prices spare a weak term of the
        top degree until the false terms that resemble it are gone.
        """
        while True:
            estimate = fit(start, self.basis(dropped))
            sweeps = (self._sweep(estimate, dropped, prices) for prices in ((1.0,), _RISING_PRICES))
            _, start, fewer = min(sweeps, key=lambda sweep: sweep[0])
            if fewer.sum() == dropped.sum():
                coefficients = estimate.coefficients * self.divisors(~dropped)
                return Pruned(replace(estimate, coefficients=coefficients), ~dropped)
            dropped = fewer

    def _without_idle_columns(self, relation: np.ndarray, dropped: np.ndarray, error: float) -> np.ndarray:
        """Also drop the columns that the relation hardly uses, if it stays within `error` without them.

        Among many terms some combinations nearly vanish too, and a fit of all would wander along those.
        """
        squares = (self._coefficient_rows(dropped, ~dropped) @ relation) ** 2
        is_idle = self.uses[:, ~dropped] @ squares < _SMALL[0] * squares.sum()
        fewer = dropped | self.uses[is_idle].any(axis=0)
        is_close = spectrum(self.design, self.basis(fewer)).distances[0] < (1 + ROUNDING_LOSS) * error
        return fewer if is_close else dropped

    def _sweep(
        self, estimate: Estimate, dropped: np.ndarray, prices: tuple[float, ...]
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """For each share of the price in turn, drop the terms that do not pay it.

        It starts at the top degree, whose coefficients do not depend on the origin. Returns the nats lost
        plus the price of the terms that are left, the coefficients, and the mask of the dropped terms.
        """
        cost, degrees, dropped = 0.0, self.design.library.degrees, dropped.copy()
        for share, degree in product(prices, range(degrees.max(), -1, -1)):
            tested = ~dropped & (degrees == degree)
            rows, most = self._coefficient_rows(dropped, tested), int((~dropped).sum()) - 1
            places, constraint = weak_terms(
                rows @ estimate.coefficients, rows @ estimate.error_factor, share * self._price, most
            )
            dropped[np.flatnonzero(tested)[places]] = True
            estimate, cost = estimate.given(constraint), cost + constraint.chi_square / 2
        return cost + self._price * (~dropped).sum(), estimate.coefficients, dropped
