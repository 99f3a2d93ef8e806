"""A few stray rows, which would otherwise hide a relation or raise its degree."""

import numpy as np

from polyideal._algebra.terms import term_count
from polyideal._fitting.distance import signed_distances
from polyideal._fitting.spectrum import spectrum
from polyideal._relations.shapes.findings import Findings
from polyideal._relations.shapes.sample import Sample
from polyideal._relations.shapes.verdict import THICK
from polyideal._terms.design import Design

_MOST = 0.03  # of the rows
_FAR = 7.0  # times the scatter of the rest
_MOST_TERMS = 130


def gross_outliers(sample: Sample, rows: np.ndarray, max_degree: int) -> np.ndarray:
    """A mask of the `rows` far from the simplest zero set that fits the others (least trimmed squares)."""
    spared = sample.count - int(np.ceil(_MOST * sample.count))
    for degree in range(1, max_degree + 1):
        if term_count(sample.variables, degree) > min(_MOST_TERMS, sample.count / 4):
            break
        design, misses = sample.design(degree), np.abs(sample.points).max(axis=1)
        for _ in range(4):
            trimmed = Design.up_to(degree, sample.points[np.argsort(misses)[:spared]])
            distances, polynomials = spectrum(trimmed)
            if distances[0] > 1.5 * THICK or not np.ptp(trimmed.points, axis=0).all():
                break
            polynomials = polynomials[
                :, distances <= min(2.5 * distances[0], max(distances[0], THICK / 2)) + sample.rounding
            ]
            misses = _misses(design, polynomials, sample.points)
        else:
            limit = _FAR * max(np.quantile(misses, 0.68), sample.rounding)
            if limit < _FAR * THICK / 2 and 0 < np.mean(misses > limit) <= _MOST:
                parts = np.array_split(sample.scaling.apply(rows), 1 + len(rows) // 5000)
                return np.concatenate([_misses(design, polynomials, part) for part in parts]) > limit
    return np.zeros(len(rows), dtype=bool)


def _misses(design: Design, polynomials: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.sqrt(np.mean(signed_distances(*design.at(polynomials, points)) ** 2, axis=1))


def is_clearer(trimmed: Findings, whole: Findings) -> bool:
    """Whether leaving rows out gave relations of lower degree, more of them, or much closer ones."""
    if not trimmed.relations or len(trimmed.doubts) > len(whole.doubts):
        return False
    ours, theirs = (
        [relation.degree for relation in found.relations] + [np.inf] for found in (trimmed, whole)
    )
    # The distances of exact relations are rounding errors, which must not be compared.
    closer = trimmed.distance < 0.7 * whole.distance and not all(r.exact for r in whole.relations)
    return ours < theirs or (ours == theirs and closer)
