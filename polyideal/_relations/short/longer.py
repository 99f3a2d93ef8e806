"""Hand a few columns that determine a target to the search on the lattice of exponents.

The screens try products of two columns only. A law with longer terms, such as y = a*b/c + d*e^2, shows
there as a rough fit that names the columns but not the form. The lattice search is slow, so it is called
only where a quadratic in those columns fits far better, which means that the rest is not noise.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement

import numpy as np

from polyideal._algebra.expressions import as_polynomial
from polyideal._fitting.robust import robust_deviation, strict_weights
from polyideal._relations.short.limits import (
    HOPEFUL_SCALE,
    PRODUCT_GAIN,
    PROPOSED_SCALE,
)
from polyideal._relations.short.proposals import Allowed, Proposal, Screen
from polyideal._search import generation
from polyideal._search.stepwise import MIN_ROWS, SCREEN_ROWS

_MOST_COLUMNS = 7
_FEW_COLUMNS = 3  # in so few, the search is quick enough to try powers of the target too
_FORMS = generation.Forms(max_terms=6)
_STEPS = 40  # of the lattice search, which then takes about a tenth of a second
_REFITS = 8


def longer_terms(screen: Screen, target: int, allowed: Allowed) -> Iterator[Proposal]:
    """Propose sums of any monomials in the columns that the target's plain fits chose."""
    sample, tried = screen.sample, []
    for logarithms in (True, False):
        fit = screen.fit(target, allowed, logarithms=logarithms)
        if not fit or not 1e-6 < fit.scale < HOPEFUL_SCALE or set(fit.support) in tried:
            continue
        columns = fit.support[:_MOST_COLUMNS]
        rows = sample.fitting_rows([target, *columns], sample.count)
        rows = rows[np.isfinite(fit.residuals[rows])][:SCREEN_ROWS]
        if len(rows) < (len(columns) + 2) ** 2 or sample.levels[target] < 2 * _MOST_COLUMNS:
            continue
        cells = sample.scaled[np.ix_(rows, [target, *columns])]
        form = np.log(np.abs(cells)) if logarithms else cells
        misses, scale = curved_fit(form, 2, fit.residuals[rows] * fit.spread)
        if scale >= min(PROPOSED_SCALE, fit.scale / PRODUCT_GAIN) * fit.spread:
            continue
        fitted = misses < 3 * scale
        tried.append(set(fit.support))
        close = np.isin(np.arange(sample.count), rows[fitted])
        # A share such as a^2/(a^2 + b^2) is a sum once it is inverted, and a root once it is squared.
        for power in (1, -1, 2) if logarithms and len(columns) <= _FEW_COLUMNS else (1,):
            y, X = cells[fitted, 0] ** power, cells[fitted, 1:]
            weights = 1 / np.hypot(y, 0.3 * np.median(np.abs(y)) + 1e-300) if logarithms else None
            search = generation.Search(generation.Problem(X, y, weights), _FORMS)
            search.run(_STEPS)
            for found in search.ranked()[:1]:
                if monomials := as_polynomial(found.expression, len(columns)):
                    terms = [dict(zip(columns, map(int, term), strict=True)) for term in monomials]
                    yield Proposal.of([{target: power}, *terms], close)


def curved_fit(cells: np.ndarray, degree: int, residuals: np.ndarray) -> tuple[np.ndarray, float]:
    """The residuals of the first column as a polynomial in the others, and their robust deviation.

    The fit starts from the `residuals` of a rougher one.
    """
    low, middle, high = np.quantile(cells[:, 1:], [0.1, 0.5, 0.9], axis=0)
    factors = np.column_stack(
        [np.ones(len(cells)), (cells[:, 1:] - middle) / np.where(high > low, high - low, 1)]
    )
    terms = np.array(list(combinations_with_replacement(range(factors.shape[1]), degree)))
    if len(cells) < 2 * len(terms) + MIN_ROWS:
        return residuals, np.inf
    design, y, scale = factors[:, terms].prod(axis=2), cells[:, 0], robust_deviation(residuals) + 1e-12
    # Far rows start with little weight, since a polynomial could bend to meet each of them.
    reach = 1 / (1 + np.sum(factors[:, 1:] ** 2, axis=1)) ** degree
    for refit in range(_REFITS):
        weighted = design.T * (reach if refit < _REFITS / 2 else 1) * strict_weights(residuals, scale)
        gram = weighted @ design
        gram.flat[:: len(gram) + 1] += 1e-13 * gram.diagonal() + 1e-100
        residuals = np.abs(y - design @ np.linalg.solve(gram, weighted @ y))
        scale = robust_deviation(residuals) + 1e-12
    return residuals, scale / (1 - len(terms) / len(y))
