"""Approximate ideals that were saved in each version of the format open whole."""

from pathlib import Path

import numpy as np
import pytest

from polyideal import load

SAVED = Path(__file__).parents[1] / "saved"
RNG = np.random.default_rng(0)
ANGLES = RNG.uniform(0, 2 * np.pi, 1000)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) + RNG.normal(0, 0.01, (1000, 2))
U = RNG.uniform(-1, 1, 200)


@pytest.mark.parametrize(
    ("name", "points", "first"),
    [
        ("ideal_gradient", CIRCLE[:200], (2, 0)),
        ("ideal_weighted", np.column_stack([U, 1 - 2 * U**2]), (0, 1)),
    ],
)
def test_version_2_verifies_on_its_points(name, points, first):
    ideal = load(SAVED / "v2" / f"{name}.json")
    assert ideal.leading_terms[0] == first and ideal.verify(points).ok


def test_version_1_survives_saving_again(tmp_path):
    old = load(SAVED / "v1" / "ideal.json")
    old.save(tmp_path / "ideal.json")
    new = load(tmp_path / "ideal.json")
    assert (new.generators, new.order_ideal, new.to_text()) == (
        old.generators,
        old.order_ideal,
        old.to_text(),
    )
    assert new.rmse.tolist() == old.rmse.tolist() and len(old.generators) > 0
