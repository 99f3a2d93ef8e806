"""Columns of numbers that only name groups of rows, such as a subject's number, and are no quantities."""

import re

import numpy as np

from polyideal._algebra.expressions import Call, all_powers
from polyideal._data.table import MAX_LEVELS
from polyideal._evidence.patterns import unit_ranks
from polyideal._formulas.candidates import Candidate
from polyideal._formulas.inputs import Inputs
from polyideal._terms.parametric import WAVES

_HEADING = re.compile(
    r"(subject|patient|participant|animal|group|run|batch|replicate|plate|site|label)([ ._]?(id|no|number))?"
    r"|(.*[ ._])?id",
    re.IGNORECASE,
)


def quantities(inputs: Inputs) -> Inputs:
    """Without the columns that are headed as labels, and those that the groups' own constants stand for."""
    varying = [
        column for column, values in enumerate(inputs.X.T) if np.fmax.reduce(values) > np.fmin.reduce(values)
    ]
    labels = [column for column in varying if _is_label(inputs.columns.names[column], inputs.X[:, column])]
    inputs, codes = inputs.with_labels(labels if labels != varying else []), inputs.groups.codes
    if len(np.unique(codes)) < 2:
        return inputs
    _, first, groups = np.unique(codes, return_index=True, return_inverse=True)
    fixed = [c for c in varying if np.array_equal(inputs.X[:, c], inputs.X[first[groups], c])]
    if not set(varying) - {*fixed, *labels}:
        raise ValueError("No column varies within the groups, so none can explain the target there.")
    return inputs.without(fixed, "constant within each group")


def _is_label(name: str, values: np.ndarray) -> bool:
    levels = np.unique(values[~np.isnan(values)])
    return bool(_HEADING.fullmatch(name)) and not (levels % 1).any() and len(levels) <= len(values) / 2


def unmasked_labels(best: Candidate) -> list[int]:
    """The searched columns that number some groups in an order that means nothing for the target.

    A plain formula that explains the rows shows that its columns are quantities, however they look.
    """
    data, judgement = best.data, best.judgement
    has_wave = any(
        isinstance(base, Call) and base.function in WAVES for base, _ in all_powers(best.expression)
    )
    is_doubted = any(judgement.doubts_of_search()) or any(judgement.doubts_of_columns())
    if judgement.is_exact or data.X.shape[1] < 2 or not (has_wave or is_doubted):
        return []
    found = []
    for place, column in enumerate(data.X.T):
        levels, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if np.all(np.diff(levels) == 1) and 2 < len(levels) <= min(MAX_LEVELS, len(column) / 3):
            steps = np.diff(np.bincount(codes, unit_ranks(data.y)) / counts)
            # In a random order, two in three steps turn back. Along a quantity, few do.
            if np.mean(steps[1:] * steps[:-1] < 0) > 1 / 3:
                found.append(place)
    return found[: data.X.shape[1] - 1]
