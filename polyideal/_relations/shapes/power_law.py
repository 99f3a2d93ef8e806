"""A relation of two terms, which few points or a narrow range can hide from the search by degree."""

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._relations.shapes.refit import law_with_terms
from polyideal._relations.shapes.sample import Sample
from polyideal._results.fitted import FittedPolynomial as Law

_HIGHEST_POWER = 4
_SCATTER = 0.02  # of the logarithms about the law, as a share of their least spread


def power_law(sample: Sample, max_terms: int) -> Law | None:
    """Among positive columns, a linear relation of the logarithms with small whole coefficients."""
    X = sample.points + sample.scaling.shift / sample.scaling.scale
    positive = (X > 0).all(axis=0)
    if not 2 <= positive.sum() <= sample.count - 3:
        return None
    logs = np.log(X[:, positive])
    means, spreads = logs.mean(axis=0), logs.std(axis=0)
    normal = np.linalg.svd((logs - means) / spreads, full_matrices=False)[2][-1] / spreads
    normal /= np.abs(normal).max()
    best = np.std(logs @ normal)
    for highest in range(1, _HIGHEST_POWER + 1):
        whole = np.rint(highest * normal)
        scatter = np.std(logs @ whole)
        if scatter <= min(
            3 * highest * best + sample.rounding, _SCATTER * np.abs(whole * spreads)[whole != 0].min()
        ):
            powers = np.zeros(sample.variables, dtype=int)
            powers[positive] = whole
            terms = [tuple(np.maximum(sign * powers, 0).tolist()) for sign in (1, -1)]
            if term_count(sample.variables, max(map(sum, terms))) <= max_terms:
                return law_with_terms(terms, [1.0, -np.exp(means @ whole)], sample)
    return None
