"""The laws of projective points, which are homogeneous polynomials."""

from dataclasses import replace

import numpy as np

from polyideal._evidence.conventions import DOUBLE_DIGITS_KEPT
from polyideal._relations.conversion import Subtable
from polyideal._relations.dense_answer import budget
from polyideal._relations.merge import Answer
from polyideal._relations.rows import Rows
from polyideal._relations.shapes import Shapes, find_shapes

_LENGTH_RATIO = (
    10.0  # rows whose lengths differ by more are brought to one length, or the longest would decide
)


def projective_answer(table: Subtable, rows: Rows, max_degree: int | None) -> tuple[Answer, Shapes]:
    """The search by degree among the homogeneous polynomials. No other search keeps to those."""
    own = rows.select(table.positions)
    X = own.X[~np.isnan(own.X).any(axis=1) & own.X.any(axis=1)]
    if X.shape[1] < 2 or not len(X):
        raise ValueError("Projective points need at least two columns, and a complete row that is not zero.")
    noise, lengths = own.noise, np.hypot.reduce(X, axis=1, keepdims=True)
    if noise is None and np.quantile(lengths, 0.95) > _LENGTH_RATIO * np.quantile(lengths, 0.05):
        X = X / lengths * np.median(lengths)
    shapes = find_shapes(X, noise, *budget(X.shape[1], max_degree), homogeneous=True)
    # The rounding of an exact law must grow with the row, since any multiple of that is the same point.
    digits = np.full(len(table.columns.names), DOUBLE_DIGITS_KEPT)
    laws = [
        replace(law, _error=replace(law._error, digits=np.minimum(law._error.digits, digits)))
        for law in table.shape_laws(shapes)
    ]
    return Answer(laws, X.shape[1] - shapes.dimension + 1, degree=shapes.degree), shapes
