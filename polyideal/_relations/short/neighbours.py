"""Propose the forms next to a law, which may be shorter than it or fit as well."""

from collections.abc import Iterator
from itertools import combinations, product

import numpy as np

from polyideal._algebra.expressions import Product
from polyideal._evidence.conventions import RIVAL_MARGIN
from polyideal._evidence.prior import Prior
from polyideal._relations.short.fit import Fit, TermValues, column_norms
from polyideal._relations.short.monomials import cleared, exponents_of
from polyideal._relations.short.simplify import pruned

_LARGE = 0.03  # of the largest term; the others could make up for a smaller one by cancelling each other


def neighbours(fit: Fit) -> Iterator[Fit]:
    """The two likeliest fits in which one new term takes the place of one or two, if they come close.

    The new term is an old one times a small power of a column. Over a narrow range x stands in for 1/x,
    and on three settings a quadratic stands in for anything.
    """
    # The term that stays is the simplest of the large ones, and no constant.
    sizes = column_norms(fit.design.values * fit.coefficients * fit.row_scales[:, None])
    sizes *= [bool(term) for term in fit.terms]
    large = np.flatnonzero(sizes >= _LARGE * sizes.max()).tolist()
    fit = fit.about(min(large, key=lambda place: (len(fit.terms[place]), -sizes[place])))
    exponents, values = _with_new_terms(fit)
    count, rows = len(fit.terms), fit.weights.sum()
    values[:, fit.pivot] += fit.residuals.values
    values *= fit.row_scales[:, None]
    norms = column_norms(values)
    factor = np.asarray(np.linalg.qr(values / norms, mode="r"))
    own = np.sum((fit.residuals.values * fit.row_scales / norms[fit.pivot]) ** 2)
    price = Prior(rows, fit.design.sample.width).of_term(Product(1.0, ((0, 1),)))
    others, forms = [place for place in range(count) if place != fit.pivot], []
    for kept in (each for size in range(max(count - 3, 0), count - 1) for each in combinations(others, size)):
        span = np.linalg.qr(factor[:, kept])[0]
        rest = factor - span @ (span.T @ factor)
        target, new = rest[:, [fit.pivot]], rest[:, count:] / column_norms(rest[:, count:])
        squares = np.sum((target - new * (target.T @ new)) ** 2, axis=0)
        losses = rows / 2 * np.log((squares + 1e-28) / (own + 1e-28)) - price * (count - 2 - len(kept))
        for place in np.flatnonzero(losses < 2 * RIVAL_MARGIN).tolist():
            places = [fit.pivot, *kept, count + place]
            if np.ptp(exponents[places], axis=0).all():  # only laws in the same columns can be compared
                forms.append((round(losses[place], 3), places))
    for _, places in sorted(forms)[:2]:
        terms = cleared([dict(zip(fit.columns, each, strict=True)) for each in exponents[places].tolist()])
        slopes = np.linalg.lstsq(factor[:, places[1:]], -factor[:, fit.pivot])[0]
        start = np.r_[1, slopes] / norms[places] * norms[fit.pivot]
        other = pruned(fit.on(TermValues.of(fit.design.sample, terms), start).converged())
        if other and other.columns == fit.columns:
            yield other


def _with_new_terms(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The exponents of its terms and then of the new ones, and their values at the nearest points."""
    exponents, cells = exponents_of(fit.terms, fit.columns), fit.design.X / fit.design.units
    flags = fit.design.sample.levels[fit.columns] == 2
    terms = dict(zip(map(tuple, exponents.tolist()), fit.instruments.T, strict=True))
    for (term, values), place, power in product(list(terms.items()), range(len(flags)), (1, -1, 2, -2)):
        raised, column = (*term[:place], term[place] + power, *term[place + 1 :]), cells[:, place]
        # The square of a flag is the flag again.
        if (power > 0 or column.all()) and not (flags[place] and raised[place] > 1):
            terms.setdefault(raised, values * column**power)
    return np.array(list(terms)), np.column_stack(list(terms.values()))
