"""Readable relations: a sparse basis, with only the terms in the user's units that the points support."""

from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats

from polyideal._algebra.scaling import Scaling
from polyideal._fitting.estimate import Estimate
from polyideal._fitting.implicit import Fitter
from polyideal._terms.design import Design

_LEVEL = 0.01  # the chance that the relations keep any term that is truly zero


class Sparse(NamedTuple):
    fit: Estimate
    kept: np.ndarray  # for each term in the user's units, whether the relation has it


class Pruner:
    """A term is dropped in the user's units, where the origin is; the numbers stay in standard ones."""

    def __init__(self, design: Design, scaling: Scaling, relations: int) -> None:
        self.design, self.exponents = design, np.array(design.library.terms)
        self._level = _LEVEL / (relations * len(design))
        self._shifts = scaling.shift / scaling.scale

    @cached_property
    def expansion(self) -> np.ndarray:
        """From coefficients in (x - shift) / scale to those in x / scale."""
        return self.design.library.shifted(np.eye(len(self.design)), -self._shifts)

    @cached_property
    def _divides(self) -> np.ndarray:
        return np.array([(term <= self.exponents).all(axis=1) for term in self.exponents])

    def divisors(self, terms: np.ndarray) -> np.ndarray:
        """A mask of the terms that divide one of those in the mask `terms`."""
        return np.asarray(self._divides[:, terms].any(axis=1))

    def _rows(self, dropped: np.ndarray) -> np.ndarray:
        """Unit vectors that read each term's coefficient, given that the `dropped` ones are zero.

        A term whose multiples are all dropped is zero in standard units too. Leaving such terms out keeps the
        rows far from parallel, however distant the origin.
        """
        absent = ~self.divisors(~dropped)
        rows = np.where(absent[:, None], np.eye(len(dropped)), self.expansion * ~absent)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)

    def basis(self, dropped: np.ndarray) -> np.ndarray:
        """Orthonormal, of the polynomials that lack the `dropped` terms."""
        rows = self._rows(dropped)[dropped]
        return np.linalg.qr(rows.T, "complete")[0][:, len(rows) :] if len(rows) else np.eye(len(dropped))

    def sparsest(
        self, fitter: Fitter, relation: np.ndarray, others: np.ndarray, error: float, inflation: float
    ) -> Sparse:
        """The shortest form found of `relation` plus any combination of `others`, all known to `error`."""
        start, dropped = self._start(relation, others, error)
        while True:
            fit = fitter(start, self.basis(dropped), inflation)
            start, fewer = self._eliminate(fit, dropped)
            if fewer.sum() == dropped.sum():
                return Sparse(fit, ~dropped)
            dropped = fewer

    def _start(self, relation: np.ndarray, others: np.ndarray, error: float) -> tuple[np.ndarray, np.ndarray]:
        """A sparse combination, and as many of its zeros as there are `others`, which make it unique."""
        nothing = np.zeros(len(relation), dtype=bool)
        if not others.shape[1]:
            return relation, nothing
        rows, others = self._rows(nothing), np.linalg.qr(others)[0]
        relation = relation - others @ (others.T @ relation)
        relation = relation / np.linalg.norm(relation)
        own, added = rows @ relation, rows @ others
        small, rng = np.clip(error, 0.01, 0.03), np.random.default_rng(0)
        # Reweighted least squares for the sum of log(coefficient^2 + small^2), from several places at once.
        weights = np.exp(rng.normal(0, 4, (12 if others.shape[1] < 60 else 1, len(own), 1)))
        for softness in np.geomspace(np.geomspace(0.3, small, len(weights)), small, 20)[..., None, None]:
            weighted = (added * weights).mT
            shifts = -np.linalg.solve(
                weighted @ added + 1e-12 * np.eye(others.shape[1]), weighted @ own[:, None]
            )
            weights = 1 / ((own[:, None] + added @ shifts) ** 2 + softness**2)
        # Of two forms as short, prefer fewer columns, and "terms of one degree equal a constant".
        degrees = self.exponents.sum(axis=1)
        prices = 1 + 0.2 * (degrees < self.design.library.degree) - 0.3 * (degrees == 0)
        sizes = (own + (added @ shifts)[..., 0]) ** 2
        sizes /= sizes.sum(axis=1, keepdims=True)
        present = sizes / (sizes + small**2)
        columns = (present[..., None] * (self.exponents > 0)).max(axis=1).sum(axis=1)
        weights = weights[np.argmin(present @ prices + 0.2 * columns)]
        pivots = linalg.qr((added * np.sqrt(weights)).T, mode="r", pivoting=True)[1][: others.shape[1]]
        dropped = np.isin(np.arange(len(own)), pivots)
        return relation - others @ np.linalg.lstsq(added[pivots], own[pivots])[0], dropped

    def _eliminate(self, fit: Estimate, dropped: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Wald tests: of whole columns, then of terms, from the top degree down, which no offset affects."""
        freedom = max(len(self.design.points) - int((~dropped).sum()), 1)
        for holds in (self.exponents > 0).T:
            size = int((holds & ~dropped).sum())
            if 0 < size < (~dropped).sum() - 1:
                absent = fit.constraint(self._rows(dropped | holds)[holds & ~dropped])
                if absent.chi_square < size * stats.f.isf(0.01, size, freedom):
                    fit, dropped = fit.given(absent), dropped | holds
        # On few points that level would drop terms that the fit needs.
        critical = stats.t.isf(self._level / 2 if freedom > 30 else _LEVEL / 2, freedom)
        # One sweep is safest far from the origin. Three spare a weak top term until the clutter is gone.
        cost, polynomial, fewer = self._sweep(fit, dropped, [critical])
        gradual = self._sweep(fit, dropped, [critical / 4, critical / 2, critical])
        return gradual[1:] if gradual[0] < cost - critical else (polynomial, fewer)

    def _sweep(
        self, fit: Estimate, dropped: np.ndarray, limits: list[float]
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """Drop the terms that score under each limit in turn. The cost is chi-square plus a price a term."""
        cost, degrees, dropped = 0.0, self.exponents.sum(axis=1), dropped.copy()
        for limit, degree in product(limits, range(self.design.library.degree, -1, -1)):
            rows, tested = self._rows(dropped), np.flatnonzero(~dropped & (degrees == degree))
            while len(tested) and (~dropped).sum() > 1:
                errors = np.linalg.norm(rows[tested] @ fit.error_factor, axis=1)
                scores = np.abs(rows[tested] @ fit.coefficients) / (errors + 1e-300)
                if scores.min() > limit:
                    break
                weakest, cost = tested[scores.argmin()], cost + scores.min() ** 2
                fit, dropped[weakest], tested = (
                    fit.given(fit.constraint(rows[[weakest]])),
                    True,
                    tested[tested != weakest],
                )
        return cost + limits[-1] ** 2 * (~dropped).sum(), fit.coefficients, dropped
