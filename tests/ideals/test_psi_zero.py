"""At psi = 0, O has one term for each distinct point, or the result says what decided instead."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from polyideal import ConvergenceWarning, FrankWolfe, exact_ideal, load, vanishing_ideal

rng = np.random.default_rng(0)
t, angle, spread = rng.uniform(-1, 1, 30), rng.uniform(0, 1, 36), np.geomspace(0.089, 382, 12)
POINTS = {
    "noisy parabola": np.column_stack([t, t**2 + rng.normal(0, 0.01, 30)]),
    "widely spread": spread[:, None],
    "repeated": np.tile(spread, 3)[:, None],
    "1 to 36": np.arange(1.0, 37)[:, None],
    "offset": 1e8 + np.arange(4.0)[:, None],
    "grid": np.array([(a, b) for a in (0.1, 0.7) for b in spread]),
    "arc": np.column_stack([np.cos(angle), np.sin(angle)]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", ["maxabs", "minmax"])
@pytest.mark.parametrize("name", POINTS)
def test_one_term_for_each_point(name, scale, tmp_path):
    X, distinct = POINTS[name], np.unique(POINTS[name], axis=0)
    vanishing_ideal(X, 0, scale=scale).save(tmp_path / "ideal.json")
    ideal = load(tmp_path / "ideal.json")
    assert (len(ideal.order_ideal), ideal.stop_reason) == (len(distinct), "border_exhausted")
    np.testing.assert_allclose(ideal.points(), distinct, rtol=1e-9, atol=1e-12)
    assert ideal.verify(X).ok and ideal.verify(X, exact=True).ok


@settings(max_examples=6)
@given(st.integers(0, 10**6), st.integers(1, 3), st.sampled_from(["frank-wolfe", "lstsq"]))
def test_the_terms_are_those_of_the_exact_ideal(seed, columns, oracle):
    X = np.exp(np.random.default_rng(seed).normal(0, 2, (14, columns))).round(3)
    assert vanishing_ideal(X, 0, oracle=oracle).order_ideal == exact_ideal(X).order_ideal


def test_the_generator_has_the_points_as_its_roots():
    (generator,) = vanishing_ideal(spread[:, None], 0).generators
    np.testing.assert_allclose(np.array(generator.monic().all_coeffs(), float), np.poly(spread), rtol=1e-12)


def test_a_relation_that_holds_to_rounding_is_still_found():
    ideal = vanishing_ideal(POINTS["arc"], 0, names=["x", "y"])
    assert ideal.to_text().splitlines()[1].strip() == "x^2 + y^2 - 1 ≈ 0"


def test_verify_refutes_an_interpolation_of_other_points():
    report = vanishing_ideal(spread[:, None], 0).verify(spread[1:, None])
    assert report.maximality.status == "failed" and report.maximality.witness.degree() == 11


def test_too_many_points_say_that_rounding_ended_the_search(tmp_path):
    with pytest.warns(ConvergenceWarning, match="Rounding may have decided.*exact_ideal"):
        vanishing_ideal(np.arange(100)[:, None], 0).save(tmp_path / "ideal.json")
    for ideal in (load(tmp_path / "ideal.json"), load(tmp_path / "ideal.json").rationalize()):
        assert ideal.stop_reason == "rounding" and "Rounding ended the search" in str(ideal)
        with pytest.raises(ValueError, match="Rounding ended.*exact_ideal"):
            ideal.points()


def test_a_ball_that_the_user_chose_says_that_it_decided():
    ideal = vanishing_ideal(POINTS["noisy parabola"][:8], 0, oracle=FrankWolfe(2))
    assert len(ideal.order_ideal) > 8 and ideal.stop_reason == "ball"
    with pytest.raises(ValueError, match="ball"):
        ideal.points()
