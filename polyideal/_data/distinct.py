"""The points that differ by more than rounding, if they are few."""

import numpy as np

from polyideal._algebra.scaling import ROUNDING, Scaling
from polyideal._data.points import Points, chunk_rows


def distinct_points(points: Points, most: int) -> np.ndarray:
    """One row for each distinct point. Of more than `most` such points, any `most + 1` are returned."""
    scale = Scaling.of_box("maxabs", points.summary.low, points.summary.high).scale

    def distinct(*chunks: np.ndarray) -> np.ndarray:
        rows = np.vstack(chunks)
        return rows[
            np.unique(np.rint(rows / scale / (4 * ROUNDING)), axis=0, return_index=True)[1][: most + 1]
        ]

    sample = distinct(points.sample(2 * most))
    return sample if len(sample) > most else points.reduce(distinct, distinct, chunk_rows(len(scale)))
