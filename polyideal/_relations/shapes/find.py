"""Set the constant columns and the stray rows aside, and search the rest."""

from dataclasses import replace

import numpy as np

from polyideal._relations.shapes.answer import Examination, Shapes
from polyideal._relations.shapes.constants import within_known_noise, within_shared_noise
from polyideal._relations.shapes.findings import Doubt, Findings
from polyideal._relations.shapes.outliers import gross_outliers, is_clearer
from polyideal._relations.shapes.sample import Sample
from polyideal._relations.shapes.search import search


def find_shapes(rows: np.ndarray, noise: np.ndarray | None, degree: int, max_terms: int) -> Shapes:
    """Find the relations of the finite `rows` up to `degree`, or as far as `max_terms` terms reach."""
    examination = _examine(rows, noise, degree, max_terms)
    if examination.sample:
        lowest = min(
            (r.degree for r in examination.found.relations if not r.exact),
            default=len(examination.found.spectra),
        )
        far = gross_outliers(examination.sample, rows[:, examination.varying], lowest)
        if far.any():
            trimmed = _examine(rows[~far], noise, degree, max_terms)
            if is_clearer(trimmed.found, examination.found):
                reason = f"{far.sum():,} of {len(far):,} rows lie far from the relations, and were left out"
                trimmed.found.doubts.insert(0, Doubt(reason))
                return replace(trimmed.shapes(), holds=~far)
    return examination.shapes()


def _examine(rows: np.ndarray, noise: np.ndarray | None, degree: int, max_terms: int) -> Examination:
    varying = np.ptp(rows, axis=0) > 4 * np.spacing(np.abs(rows).max(axis=0))
    varying &= ~within_known_noise(rows, noise)
    assumed = np.zeros_like(varying)
    while varying.any():
        sample = Sample(rows[:, varying], None if noise is None else noise[varying])
        found = search(sample, degree, max_terms)
        if noise is None and not assumed.any():
            assumed[varying] = within_shared_noise(sample, found.relations)
        if not (assumed & varying).any():
            return Examination(rows, noise, varying, assumed, sample, found)
        varying &= ~assumed
    return Examination(rows, noise, varying, assumed, None, Findings())
