"""The whole ideal of a variety, its components, and what can be done with them."""

import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy
from numpy.random import default_rng
from sympy.abc import w, x, y, z

import polyideal
from paper_experiments.variety_catalog import VARIETIES, is_its_ideal
from polyideal import find_relations

needs_singular = pytest.mark.skipif(not shutil.which("Singular"), reason="Singular is not installed")


def points(name, noise=0.0, count=400):
    rng = default_rng(0)
    clean = VARIETIES[name].points(count, rng)
    return clean + noise * rng.normal(size=clean.shape)


def find(X, **options):
    return find_relations(X, names=list("xyzw")[: X.shape[1]], **options)


@cache
def _found(name, noise):
    return find(points(name, noise))


def found(name, noise=0):
    return _found(name, noise)


def equations(relations):
    return {generator.as_expr() for generator in relations.rationalize().generators}


@pytest.mark.parametrize(
    ("name", "expected", "dimension"),
    [
        ("curve (t^3, t^4, t^5) on [1, 2]", [x * z - y**2, x**3 - y * z, x**2 * y - z**2], 1),
        ("curve (t^4, t^6, t^7)", [x**3 - y**2, x**2 * y - z**2], 1),
        ("two skew lines", [x * y, x * z, y * z - y, z**2 - z], 1),
    ],
)
def test_exact_points_give_minimal_generators(name, expected, dimension):
    relations = found(name)
    assert (equations(relations), relations.dimension, relations.doubtful) == ({*expected}, dimension, False)
    assert all(law.share == 1 for law in relations.laws)


def test_a_few_rows_give_the_whole_ideal_of_a_union():
    assert equations(find(points("two skew lines", count=60))) == {x * y, x * z, y * z - y, z**2 - z}


def test_a_saved_union_opens():
    union = polyideal.load(Path(__file__).parents[2] / "saved/v3/relations_union.json")
    assert {frozenset(equations(part)) for part in union.components()} == {
        frozenset({y, z}),
        frozenset({x, z - 1}),
    }


def test_the_crossing_of_two_lines_of_integers_obeys_their_law():
    a = np.arange(-40, 41)
    (law,) = find(np.r_[np.c_[a, a], np.c_[a, -a]]).laws
    assert (law.polynomial.as_expr(), law.share) == (x**2 - y**2, 1)


@pytest.mark.parametrize("noise", [0, 0.001])
def test_a_circle_inside_a_sphere_adds_no_plane(noise):
    relations, sphere = found("sphere and circle", noise), x**2 + y**2 + z**2 - 1
    assert [generator.total_degree() for generator in relations.generators] == [3, 4]
    assert (sphere * z).expand() in equations(relations)
    ball, circle = relations.components()
    assert (ball.dimension, equations(ball), circle.dimension) == (2, {sphere}, 1)
    assert [generator.total_degree() for generator in circle.generators] == [1, 2]
    assert np.abs(circle.evaluate([[0.3, 0.4, 0], [0, -0.5, 0]])).max() < 1e-12 + noise


@pytest.mark.parametrize("noise", [0, 0.003])
def test_skew_lines_are_two_components_with_their_rows(noise):
    parts = found("two skew lines", noise).components()
    assert {frozenset(equations(part)) for part in parts} == {frozenset({y, z}), frozenset({x, z - 1})}
    assert [(part.dimension, part.laws[0].rows) for part in parts] == [(1, 200)] * 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("three axes", [{x, y}, {x, z}, {y, z}]),
        ("two crossing circles", [{x**2 + y**2 - 1}, {x**2 + y**2 - 2 * x}]),
    ],
)
def test_noisy_components_that_cross(name, expected):
    parts = found(name, 0.001).components()
    assert {frozenset(equations(part)) for part in parts} == set(map(frozenset, expected))


def test_a_union_keeps_its_ideal_beside_a_free_column():
    t, height = default_rng(0).uniform(-3, 3, (2, 400))
    cylinder = x**2 + y**2 - 1
    relations = find(np.c_[np.cos(t), np.sin(t), height] * np.repeat([[1, 1, 1], [0, 0, 1]], 200, axis=0))
    assert equations(relations) == {(x * cylinder).expand(), (y * cylinder).expand()}
    assert [part.dimension for part in relations.components()] == [2, 1]


def test_a_shape_that_misses_half_the_rows_at_one_spot_is_doubted():
    t = default_rng(0).uniform(-3, 3, 200)
    X = np.r_[np.c_[np.cos(t), np.sin(t)], np.zeros((200, 2))] + default_rng(1).normal(0, 0.001, (400, 2))
    assert [doubt.kind for doubt in find(X).doubts] == ["strays"]


def test_a_noisy_monomial_curve_gets_its_whole_ideal():
    relations = found("curve (t^3, t^4, t^5)", 0.001)
    assert equations(relations) == {x * z - y**2, x**3 - y * z, x**2 * y - z**2}
    assert (relations.dimension, relations.doubtful) == (1, False)


def test_the_methods_of_a_variety_say_that_they_skip_other_laws():
    t, free = default_rng(0).uniform(1, 5, (2, 200))
    relations = find(np.c_[t, free, t * free, np.log(free)])
    with pytest.warns(UserWarning, match="log.*sample uses polynomial laws alone"):
        sample = relations.sample(20)
    assert sample[:, 2] == pytest.approx(sample[:, 0] * sample[:, 1])
    with pytest.warns(UserWarning, match="hilbert_function uses"):
        assert relations.hilbert_function(2) == 14
    with pytest.warns(UserWarning, match="to_singular uses"):
        assert "I =\n  -x*y + z;" in relations.to_singular()
    with pytest.warns(UserWarning, match="eliminate uses"):
        assert equations(relations.eliminate("w")) == {x * y - z}
    assert relations.components() == (relations,)


@pytest.mark.parametrize(
    ("name", "noise"),
    [
        ("Viviani's curve", 0.01),
        ("curve (t^2, t^3)", 0.001),
        ("curve (t^3, t^4, t^5)", 0.001),
        ("curve (t^4, t^6, t^7)", 0),
    ],
)
def test_a_curve_with_a_singular_point_is_one_component(name, noise):
    relations = found(name, noise)
    assert relations.components() == (relations,)


def test_noisy_matrices_of_rank_two_give_their_four_minors():
    left, right = default_rng(0).normal(size=(1000, 3, 2)), default_rng(1).normal(size=(1000, 2, 4))
    relations = find_relations((left @ right).reshape(-1, 12) + default_rng(2).normal(0, 0.001, (1000, 12)))
    matrix = sympy.Matrix(3, 4, relations.variables)
    minors = (matrix[:, [other for other in range(4) if other != column]].det() for column in range(4))
    assert equations(relations) == {
        sympy.Poly(each, *relations.variables).monic().as_expr() for each in minors
    }


def test_cyclooctane_gives_short_distance_equations(data):
    relations = find_relations(pd.read_csv(data / "series/cyclooctane.csv"))
    assert sorted(map(sum, relations.leading_terms)) == [1] * 6 + [2] * 16
    lengths = [len(generator.terms()) for generator in relations.generators]
    assert (lengths[:6].count(8), lengths[6:].count(10), relations.dimension) == (3, 16, 2)
    assert not relations.doubtful and "may be a union" in str(relations)


@pytest.mark.parametrize("noise", [0, 0.001])
def test_whitneys_umbrella_is_printed_as_a_polynomial(noise):
    assert "y^2*z - x^2" in str(found("Whitney's umbrella", noise))


def test_laws_that_leave_too_many_dimensions_say_so():
    t = default_rng(0).uniform(0, 60, 1500)
    relations = find(np.c_[np.cos(t), np.sin(t), t])
    assert x**2 + y**2 - 1 in equations(relations)
    assert "missing" in [doubt.kind for doubt in relations.doubts]


@pytest.mark.parametrize("name", ["curve (t^2, t^3)", "Whitney's umbrella"])
def test_every_point_of_a_box_is_projected_onto_a_singular_variety(name):
    relations = found(name)
    box = default_rng(0).uniform(-1, 1, (300, len(relations.variables)))
    projected = relations.project(box)
    assert np.abs(relations.evaluate(projected)).max() < 1e-8


@pytest.mark.parametrize(("name", "noise"), [("sphere and circle", 0), ("twisted cubic", 0.001)])
def test_samples_lie_on_the_variety_and_in_the_box(name, noise):
    relations, X = found(name, noise), points(name, noise)
    sample = relations.sample(101, seed=3)
    assert sample.shape == (101, 3) and np.array_equal(sample, relations.sample(101, seed=3))
    assert np.all((X.min(axis=0) <= sample) & (sample <= X.max(axis=0)))
    assert np.abs(relations.evaluate(sample)).max() < 1e-8 + noise
    assert np.all(np.ptp(sample, axis=0) > 0.7 * np.ptp(X, axis=0))


@pytest.mark.parametrize("noise", [0, 0.001])
@pytest.mark.parametrize("units", [1, [np.pi, np.e, 2**0.5]])
def test_the_hilbert_function_of_the_twisted_cubic(noise, units):
    relations = found("twisted cubic", noise) if units == 1 else find(points("twisted cubic", noise) * units)
    assert [relations.hilbert_function(degree) for degree in range(5)] == [1, 4, 7, 10, 13]


def test_elimination_gives_the_plane_curve():
    curve = found("twisted cubic", 0.001).eliminate("x")
    assert (equations(curve), curve.dimension, curve.variables) == ({y**3 - z**2}, 1, (y, z))
    assert curve.check(points("twisted cubic", 0.001)[:, 1:]).ok
    assert found("twisted cubic").eliminate([x, y]).laws == ()


def test_elimination_refuses_estimates_and_unknown_names():
    with pytest.raises(ValueError, match="simple fractions"):
        find(points("twisted cubic") * [np.pi, np.e, 1]).eliminate("x")
    with pytest.raises(ValueError, match="q is not among"):
        found("twisted cubic").eliminate("q")


@needs_singular
def test_singular_reads_the_ideal():
    script = find_relations(points("two linked circles")).to_singular()
    assert is_its_ideal(VARIETIES["two linked circles"], script)
    assert not is_its_ideal(VARIETIES["two skew lines"], script)


def test_the_script_for_macaulay2():
    assert (
        "R = QQ[x, y, MonomialOrder => GRevLex];\nI = ideal(\n  x^3 - y^2);"
        in found("curve (t^2, t^3)").to_macaulay2()
    )


@pytest.mark.parametrize(("noise", "decades"), [(0, 0), (0, 6), (0.001, 0)])
def test_projective_points_have_homogeneous_laws(noise, decades):
    rng = default_rng(0)
    cubic = np.c_[np.ones(400), points("twisted cubic")] * 10 ** rng.uniform(0, decades, (400, 1))
    relations = find(cubic + noise * rng.normal(size=cubic.shape), homogeneous=True)
    assert equations(relations) == {x * z - y**2, x * w - y * z, y * w - z**2}
    assert (relations.dimension, relations.hilbert_function(3), relations.doubtful) == (1, 10, False)
    assert min(law.share for law in relations.laws) > 0.99


def test_components_are_saved_and_drawn(tmp_path):
    relations = found("sphere and circle")
    relations.save(tmp_path / "union.json")
    loaded = polyideal.load(tmp_path / "union.json")
    assert list(map(str, loaded.components())) == list(map(str, relations.components()))
    drawn = loaded.plot(points("sphere and circle")).collections
    assert [len(each.get_offsets()) for each in drawn] == [0, 200, 200]
