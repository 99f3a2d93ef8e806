"""Tables that hide a shape, or suggest one that is not there, through find_relations."""

import numpy as np
import pytest
import sympy
from numpy import cos, pi, sin
from numpy.random import default_rng
from sympy.abc import x, y, z

from paper_experiments.hard_tables import CURVES, SHAPES, is_right, noisy, transcendental_curves, with_strays
from polyideal import find_relations


def equations(relations):
    return [generator.as_expr() for generator in relations.rationalize().generators]


def find(X, **options):
    return find_relations(X, names=list("xyz")[: np.shape(X)[1]], **options)


def coefficients(relations):
    (generator,) = relations.generators
    return {term: float(value) for term, value in generator.terms()}


def circle(rng, count=500, angle=2 * pi):
    u = rng.uniform(0, angle, count)
    return np.c_[cos(u), sin(u)]


def test_a_leaning_cylinder_among_stray_rows():
    rng = default_rng(0)
    h = rng.uniform(-2, 2, 2000)
    X = np.c_[circle(rng, 2000), h] + np.outer(h, [0, 0.5, 0])
    relations = find(with_strays(rng, noisy(rng, X, 0.01)))
    true = sympy.Poly(x**2 + (y - z / 2) ** 2 - 1)
    assert coefficients(relations) == pytest.approx({t: float(c) for t, c in true.terms()}, rel=0.005)
    assert relations.laws[0].share == pytest.approx(0.71, abs=0.02)
    assert relations.distance == pytest.approx(0.01, rel=0.15)
    assert not relations.doubtful


@pytest.mark.parametrize("name", ["lemniscate", "torus", "line in space"])
def test_other_shapes_among_stray_rows(name):
    X = with_strays(default_rng(0), SHAPES[name].sample(0.003, 0, 1000)[0])
    assert is_right(find_relations(X), SHAPES[name].degrees)


def test_a_sphere_whose_sensor_mostly_rests():
    rng = default_rng(0)
    directions = rng.normal(size=(600, 3))
    sphere = [10, -20, 5] + 50 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    relations = find(noisy(rng, np.r_[sphere, np.tile(sphere[0], (3000, 1))], 0.5))
    true = sympy.Poly((x - 10) ** 2 + (y + 20) ** 2 + (z - 5) ** 2 - 2500)
    assert coefficients(relations) == pytest.approx({t: float(c) for t, c in true.terms()}, rel=0.03)
    assert not relations.doubtful


def test_indicators_among_normal_columns():
    rng = default_rng(0)
    flag = rng.integers(2, size=500)
    relations = find_relations(
        np.c_[np.eye(4)[rng.integers(4, size=500)], flag, 1 - flag, rng.normal(size=(500, 14))]
    )
    assert set(equations(relations)) == {sum(relations.variables[:4]) - 1, sum(relations.variables[4:6]) - 1}
    assert not relations.doubtful


@pytest.mark.parametrize(("settings", "columns", "repeats"), [(15, 3, 10), (5, 2, 40), (30, 6, 3)])
def test_repeated_settings_are_only_so_many_points(settings, columns, repeats):
    rng = default_rng(0)
    X = noisy(rng, np.repeat(rng.uniform(-1, 1, (settings, columns)), repeats, axis=0), 0.002)
    assert find_relations(X).laws == ()


def test_the_two_levels_of_a_factor_are_no_law():
    rng = default_rng(0)
    level, other = np.tile([1.0, 2.0], 15), rng.uniform(size=30)
    assert find(noisy(rng, np.repeat(np.c_[level, other], 5, axis=0), 0.001)).laws == ()


@pytest.mark.parametrize("seed", range(3))
def test_columns_of_mostly_zeros_have_no_law(seed):
    rng = default_rng(seed)
    assert find(rng.exponential(size=(300, 2)) * (rng.random((300, 2)) > 0.8)).laws == ()


@pytest.mark.parametrize("seed", range(3))
def test_a_random_walk_is_no_law(seed):
    relations = find(np.c_[np.arange(500), np.cumsum(default_rng(seed).normal(1, 1, 500))])
    assert relations.laws == ()


def test_two_walks_in_random_order_are_no_law():
    rng = default_rng(0)
    walks = rng.permutation(np.cumsum(rng.normal(3, 1, (200, 2)), axis=0))
    assert find(walks).laws == ()


def test_a_rounded_ratio_is_not_stated_as_a_long_quadric():
    weight, height = default_rng(0).normal([75, 1.72], [12, 0.1], (300, 2)).T
    relations = find(np.c_[weight, height, (weight / height**2).round(1)])
    assert (equations(relations), relations.doubtful) == ([y**2 * z - x], False)


@pytest.mark.parametrize(
    "curve",
    [
        CURVES["sine"],
        lambda t: (t, np.exp(4 * t - 2)),
        CURVES["cycloid"],
        lambda t: (cos(2 * pi * t) ** 3, sin(2 * pi * t) ** 3),
    ],
    ids=["sine", "exponential", "cycloid", "astroid"],
)
def test_a_polynomial_that_only_follows_a_curve_says_so(curve):
    rng = default_rng(0)
    clean = np.column_stack(curve(rng.uniform(size=1000)))
    relations = find(noisy(rng, clean, 0.005 * np.ptp(clean, axis=0)))
    assert "may only approximate" in str(relations)


def test_a_circle_that_is_out_of_round_by_half_its_noise_is_doubted():
    rng = default_rng(0)
    X = circle(rng, 1000)
    assert find(noisy(rng, X * (1 + 0.011 * (4 * X[:, :1] ** 3 - 3 * X[:, :1])), 0.025)).doubtful


def test_a_distant_circle_is_stated_beside_its_time():
    rng = default_rng(0)
    t = rng.uniform(0, 7, 400)
    relations = find(noisy(rng, np.c_[1.37 + cos(t), 0.83 + sin(t), t], 0.004))
    true = sympy.Poly((x - 1.37) ** 2 + (y - 0.83) ** 2 - 1, x, y, z)
    (sure,) = (law.polynomial for law in relations.laws if not law.doubts)
    assert {t: float(c) for t, c in sure.terms()} == pytest.approx(
        {t: float(c) for t, c in true.terms()}, rel=0.01
    )


def test_no_multiple_takes_in_the_exceptions_of_an_equality():
    rng = default_rng([0, 14])
    ordered = rng.integers(1, 90, 400)
    shipped = np.where(rng.random(400) < 0.93, ordered, (ordered * rng.random(400)).astype(int))
    assert all(each.total_degree() == 1 for each in find(np.c_[ordered, shipped]).generators)


def test_integrated_walks_are_no_law():
    assert find(default_rng([0, 18]).normal(size=(3, 200)).cumsum(axis=1).cumsum(axis=1).T).laws == ()


def test_a_noisy_helix_gets_its_cylinder_and_no_approximation():
    rng = default_rng(0)
    t = rng.uniform(size=1000)
    relations = find(noisy(rng, np.c_[cos(4 * pi * t), sin(4 * pi * t), 2 * t], 0.01))
    assert equations(relations) == [x**2 + y**2 - 1] and "may be missing" in str(relations)


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_a_short_arc_of_a_logarithm_is_no_conic(kind):
    rng = default_rng(0)
    price = rng.uniform(44, 70, 500)
    laws = find(noisy(rng, np.c_[price, np.log(price)], 1e-7).astype(kind)).laws
    assert all(law.doubts or law.equation.has(sympy.log, sympy.exp) for law in laws)


@pytest.mark.parametrize("seed", [7004, 7153], ids=["half a sine", "logarithm"])
def test_a_short_conic_that_only_follows_an_arc_is_doubted(seed):
    X, _ = transcendental_curves(default_rng(seed))
    (law,) = find(X).laws
    assert any("may only approximate" in doubt for doubt in law.doubts)


def test_a_tilted_ellipse_and_a_parabola_are_sure_with_any_coefficients():
    rng = default_rng(0)
    t = rng.uniform(0, 3.1, 300)
    for clean in (
        circle(rng) @ [[1.37, 0.41], [-0.23, 0.89]] + [0.7, 2.3],
        np.c_[t, 1.7 + 15.3 * t - 4.9 * t**2],
    ):
        assert is_right(find(noisy(rng, clean, 0.01)), (2,))


def test_a_torus_that_may_have_lost_a_term_to_the_noise_is_doubted():
    relations = find(SHAPES["torus"].sample(0.01, 1, 500)[0])
    assert (0, 0, 4) not in coefficients(relations) and "a term in z^4" in relations.doubts[0]


def test_a_plane_between_three_fees_is_doubted():
    rng = default_rng(1)
    fare, tip = np.round(2 * rng.lognormal(3, 0.6, 400)) / 2, rng.uniform(0, 6, 400).round(2)
    total = (fare + tip + rng.choice([3.3, 3.8, 4.3], 400)).round(2)
    assert [doubt.kind for doubt in find(np.c_[fare, tip, total]).doubts] == ["levels"]


def test_a_solid_ring_is_no_circle():
    rng = default_rng(0)
    assert find(circle(rng, 2000) * rng.uniform(0.8, 1.2, (2000, 1))).laws == ()


def test_the_printed_equation_of_a_distant_arc_is_as_close_as_stated():
    rng = default_rng(0)
    X = noisy(rng, [500.123, -300.456] + 10 * circle(rng, angle=pi / 2), 1e-5)
    relations = find(X)
    printed = sympy.Poly(str(relations).splitlines()[1].split("≈")[0].split("=")[0].replace("^", "**"), x, y)
    values = sympy.lambdify((x, y), printed.as_expr())(*X.T)
    assert np.sqrt(np.mean(values**2)) / 20 < 1.2 * relations.distance[0] < 1.5e-5


@pytest.mark.parametrize("unit", [1e-100, 1e100])
@pytest.mark.parametrize("noise", [0, 0.01])
def test_a_circle_in_extreme_units(unit, noise):
    rng = default_rng(0)
    relations = find(unit * noisy(rng, circle(rng), noise))
    assert coefficients(relations) == pytest.approx(
        {(2, 0): 1, (0, 2): 1, (0, 0): -(unit**2)}, rel=0.01, abs=0
    )


@pytest.mark.parametrize("noise", [0, 0.01])
def test_coefficients_that_no_float_can_hold_are_refused(noise):
    rng = default_rng(0)
    with pytest.raises(ValueError, match="rescale the columns"):
        find(noisy(rng, circle(rng), noise) * [1e-100, 1e100])


def test_a_stated_noise_out_of_all_proportion_is_refused():
    with pytest.raises(ValueError, match="out of all proportion"):
        find(circle(default_rng(0)), noise=1e-300)
