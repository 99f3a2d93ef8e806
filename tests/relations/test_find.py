from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from sympy.abc import x, y, z

from paper_experiments.shape_catalog import DEVELOPMENT, STANDARD, solid_cloud
from paper_experiments.shapes import recovers
from polyideal import find_relations

SHAPES = STANDARD | DEVELOPMENT


def noisy(name, share=0.01, seed=0, count=600):
    return SHAPES[name].sample(share, seed, count)[0]


@cache
def found(name, share):
    X = noisy(name, share, count=2000 if name in ("torus", "lemniscate", "tilted circle") else 500)
    return find_relations(X, names=list("xyz")[: X.shape[1]] if X.shape[1] <= 3 else None)


def degrees(relations):
    return tuple(map(sum, relations.leading_terms))


def equations(X, **options):
    relations = find_relations(X, names="xyzw"[: np.shape(X)[1]].replace("", " ").split(), **options)
    return [generator.as_expr() for generator in relations.rationalize().generators]


@pytest.mark.parametrize("name", [*STANDARD, "close rings", "plane and line", "line in space"])
def test_recovers_the_shape_its_dimension_and_its_noise(name):
    _, clean, noise = SHAPES[name].sample(0.01, 0)
    relations = found(name, 0.01)
    assert recovers(relations, SHAPES[name], clean, noise)
    assert relations.dimension == SHAPES[name].dimension
    assert not relations.doubtful
    if relations.leading_terms:
        assert relations.noise == pytest.approx(noise, rel=0.1)
        assert relations.distance == pytest.approx(noise, rel=0.1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("circle", [x**2 + y**2 - 1]),
        ("nodal cubic", [x**3 + x**2 - y**2]),
        ("tilted circle", [x + y - 2 * z, x**2 + y**2 - 1]),
        ("twisted cubic", [x**2 - y, x * y - z, x * z - y**2]),
        ("Whitney's umbrella", [y**2 * z - x**2]),
    ],
)
@pytest.mark.parametrize("share", [0, 0.01])
def test_gives_the_textbook_equations(name, expected, share):
    assert [generator.as_expr() for generator in found(name, share).rationalize().generators] == expected


def test_a_radius_that_is_no_small_fraction_stays_a_float():
    (circle,) = equations(1.37 * noisy("circle", count=2000))
    constant = circle - x**2 - y**2
    assert isinstance(constant, sympy.Float)
    assert float(constant) == pytest.approx(-(1.37**2), abs=0.003)


def test_standard_errors_match_the_scatter_over_seeds():
    scores = []
    for seed in range(15):
        relations = find_relations(noisy("circle", 0.03, seed, 200) * [1.3, 0.9], max_degree=2)
        found = dict(relations.generators[0].terms())
        for term, true in {(0, 2): (1.3 / 0.9) ** 2, (0, 0): -(1.3**2)}.items():
            scores.append((float(found[term]) - true) / relations.standard_errors[0][term])
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.3


def test_many_points_leave_no_bias_from_the_noise():
    # Plain least squares would be off by twice the noise's variance, 0.0018.
    (circle,) = find_relations(noisy("circle", 0.03, count=200_000)).generators
    coefficients = dict(circle.terms())
    assert -coefficients[0, 0] / np.sqrt(float(coefficients[0, 2])) == pytest.approx(1, abs=5e-4)


@settings(max_examples=2)
@given(st.permutations(range(3)), st.floats(-6, 6), st.floats(0, 6))
def test_offsets_order_and_unit_do_not_matter(order, unit, offset):
    X = noisy("Viviani's curve", count=400)
    moved = (X[:, order] + 10**offset) * 10**unit
    plain, relations = find_relations(X, max_degree=3), find_relations(moved, max_degree=3)
    assert degrees(relations) == degrees(plain) == (2, 2)
    assert relations.noise / 10**unit == pytest.approx(plain.noise[list(order)], rel=0.05)
    assert relations.distance / 10**unit == pytest.approx(0.02, rel=0.15)


def test_each_column_has_its_own_unit_and_noise():
    clean, levels = noisy("circle", 0) * [1e-3, 500], np.array([2e-6, 10])
    relations = find_relations(clean + levels * np.random.default_rng(0).normal(size=clean.shape))
    assert degrees(relations) == (2,)
    assert relations.noise == pytest.approx(levels, rel=0.3)


def test_unrelated_columns_are_left_out():
    rng = np.random.default_rng(0)
    X = np.c_[noisy("circle", count=500), 1e4 * rng.lognormal(size=500), rng.integers(0, 4, 500)]
    assert equations(X, max_degree=4) == [x**2 + y**2 - 1]
    assert np.isnan(find_relations(X, max_degree=2).noise).tolist() == [False, False, True, True]


def test_a_column_as_narrow_as_the_noise_is_a_constant():
    X = np.c_[noisy("circle"), np.random.default_rng(0).normal(3, 0.01, 600)]
    assert equations(X) == [z - 3, x**2 + y**2 - 1]
    assert equations(X[:, [0, 2]]) == []
    assert equations(X[:, [0, 2]], noise=0.01) == [y - 3]


def test_much_noise_does_not_make_the_columns_constants():
    for seed in range(100, 103):
        assert degrees(find_relations(noisy("rank one", 0.03, seed), max_degree=2)) == (2, 2, 2)


def test_known_noise_is_a_limit():
    X = noisy("circle")
    assert degrees(find_relations(X, noise=[0.01, 0.01])) == (2,)
    assert degrees(find_relations(X, noise=0.001)) == degrees(find_relations(X, noise=0)) == ()
    assert find_relations(X, noise={"x2": 0.02, "x1": 0.01}).noise.tolist() == [0.01, 0.02]


def test_rounded_measurements():
    relations = find_relations(np.round(50 * noisy("circle", 0)))
    assert degrees(relations) == (2,)
    assert relations.noise == pytest.approx(12**-0.5, rel=0.15)


def test_a_rational_rate_law():
    level = np.linspace(0.05, 2, 80)
    rate = 0.6 - 1.5 * level / (0.3 + level)
    assert equations(np.c_[level, rate]) == [x * y + 9 * x / 10 + 3 * y / 10 - sympy.Rational(9, 50)]


def test_a_curve_that_is_no_complete_intersection():
    t = np.linspace(-1, 1, 200)
    assert degrees(find_relations(np.c_[t, t**3, t**4])) == (2, 3, 3, 3)


@pytest.mark.parametrize("seed", [0, 1, 2, 6, 7, 10, 11, 15])
def test_solid_clouds_have_no_relation(seed):
    relations = find_relations(solid_cloud(seed, 600))
    assert relations.generators == ()
    assert repr(relations).startswith("No relation up to degree")


def test_a_strong_correlation_is_not_stated():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.99], [0.99, 1]], 2000)
    relations = find_relations(X)
    assert degrees(relations) == () and relations.runner_up is None


def test_a_curve_that_is_not_algebraic_is_doubtful():
    t = np.linspace(0, 2, 150)
    relations = find_relations(np.c_[t, special.j0(t)].round(6))
    assert relations.generators and all(law.doubts for law in relations.laws)


def test_stray_rows_are_left_out_and_counted():
    X = noisy("circle")
    X[:8] *= 1.5
    (law,) = find_relations(X, names=["x", "y"]).rationalize().laws
    assert law.polynomial.as_expr() == x**2 + y**2 - 1
    assert law.share == pytest.approx(1 - 8 / 600, abs=1e-3)


def test_a_row_outside_the_sample_is_counted_and_raises_no_doubt():
    X = np.linspace(0, 1, 300_000)[:, None] * [1, 2]
    X[123_456, 1] = 7
    (law,) = find_relations(X).laws
    assert (law.rows, law.share, law.doubts) == (300_000, 299_999 / 300_000, ())


@pytest.mark.parametrize("count", [1, 2, 5])
def test_too_few_points_are_said_to_be(count):
    relations = find_relations(noisy("circle", count=count))
    assert relations.doubtful
    assert "too few" in repr(relations)


def test_constant_and_repeated_columns():
    t = np.linspace(1, 2, 30)
    assert equations(np.c_[t, t, 0 * t, 0 * t + 5]) == [x - y, z, sympy.Symbol("w") - 5]


@pytest.mark.parametrize("frame", [False, True])
def test_dask_gives_the_answer_in_memory(frame):
    array = pytest.importorskip("dask.array")
    X = noisy("circle")
    lazy = array.from_array(X, chunks=(250, 2))
    if frame:
        lazy = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(X), npartitions=3)
    relations, plain = find_relations(lazy), find_relations(X)
    assert relations.generators == plain.generators
    assert relations.distance == pytest.approx(plain.distance)
    assert relations.evaluate(lazy).compute() == pytest.approx(plain.evaluate(X))


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        (2, {"noise": -1}, "noise of 'x1' must be finite"),
        (2, {"noise": [1, 2, 3]}, "one per column"),
        (2, {"noise": "low"}, "does not say whose errors"),
        (2, {"noise": {"a": 1}}, "the columns of numbers are x1, x2"),
        (2, {"max_degree": 0}, "at least 1"),
        (2, {"max_degree": 50}, "at most 12"),
        (500, {}, "at most 250 numeric columns"),
    ],
)
def test_bad_arguments(columns, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        find_relations(np.ones((5, columns)), **options)
