import gc
import json
import re
import warnings
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy.abc import t, x, y, z

from polyideal import TermOrder, exact_ideal, load, vanishing_ideal

SIX = [(10, 0), (-10, 0), (0, 10), (0, -10), (7, 7), (-7, -7)]
point_sets = st.lists(st.tuples(*[st.fractions(-3, 3, max_denominator=3)] * 3), min_size=1, max_size=7)
orders = st.sampled_from(["grlex", "lex", TermOrder.weighted([1, 3, 2]), TermOrder.block(1, 2)])


def noisy_circle(radius=1.0, centre=0.0):
    rng = np.random.default_rng(0)
    angle = rng.uniform(0, 2 * np.pi, 1000)
    return centre + radius * (
        np.column_stack([np.cos(angle), np.sin(angle)]) + rng.normal(0, 0.01, (1000, 2))
    )


def clusters(seed, noise):
    rng = np.random.default_rng(seed)
    centres = rng.uniform(-1, 1, (7, 3))
    return centres, np.repeat(centres, 100, axis=0) + rng.normal(0, noise, (700, 3))


@given(point_sets, orders)
def test_an_exact_ideal_gives_back_its_points_and_their_projections(points, order):
    ideal = exact_ideal(points, order, names=list("xyz"), variable_order=list("zxy"))
    assert list(map(tuple, ideal.points(exact=True))) == sorted(set(points))
    smaller = ideal.eliminate(x)
    assert smaller.variables == (y, z) and smaller.verify([point[1:] for point in points]).ok
    assert all(generator in ideal for generator in smaller.generators)


@given(point_sets, orders)
def test_exact_matrices_multiply_and_the_border_basis_vanishes(points, order):
    ideal = exact_ideal(points, order)
    values = sympy.Matrix([[sympy.prod(map(pow, p, term)) for term in ideal.order_ideal] for p in points])
    for column, matrix in enumerate(ideal.multiplication_matrices()):
        assert values * matrix == sympy.diag(*(point[column] for point in points)) * values
    border = TermOrder().border(ideal.order_ideal, full=True)
    outside = [set(g.monoms()) - set(ideal.order_ideal) for g in ideal.border_basis()]
    assert sorted(map(tuple, outside)) == sorted((term,) for term in border)
    assert all(g(*point) == 0 for g in ideal.border_basis() for point in points)


def test_points_of_many_digits():
    points = [(Fraction(10**40 + 1, 3**30), 1), (2**61 - 1, 2), (0, 2)]
    assert list(map(tuple, exact_ideal(points).points(exact=True))) == sorted(points)


def test_membership_and_the_hilbert_function_of_a_twisted_cubic():
    ideal = exact_ideal([(s, s**2, s**3) for s in range(50)], max_degree=2, names=list("xyz"))
    assert y**3 - z**2 in ideal and (x**3 - z) * x**5 in ideal and 0 in ideal
    assert y**2 - z not in ideal and x**3 - y not in ideal and 1 not in ideal
    assert [ideal.hilbert_function(d) for d in range(3)] == [1, 4, 7]
    assert [exact_ideal(SIX).hilbert_function(d) for d in range(5)] == [1, 3, 5, 6, 6]


def test_membership_past_max_degree_completes_the_basis():
    ideal = exact_ideal([(s, s**2, s**3) for s in range(50)], max_degree=2, names=list("txy"))
    assert ideal.leading_terms == ((1, 0, 1), (1, 1, 0), (2, 0, 0))
    assert x**3 - y**2 in ideal
    assert [g.as_expr() for g in ideal.eliminate([t]).generators] == [x**3 - y**2]


@pytest.mark.parametrize("fit", [exact_ideal, lambda X, **options: vanishing_ideal(X, 0, **options)])
def test_what_max_degree_cut_off_is_refused(fit):
    ideal = fit([(i, j, i * j) for i in range(9) for j in range(9)], max_degree=2, names=list("xyz"))
    calls = [ideal.points, ideal.border_basis, ideal.multiplication_matrices]
    for call in [
        *calls,
        lambda: ideal.hilbert_function(3),
        lambda: x**3 in ideal,
        lambda: ideal.reduce(x**3),
    ]:
        with pytest.raises(ValueError, match="max_degree=2"):
            call()
    with pytest.raises(ValueError, match="max_degree=2|Only an exact ideal"):
        ideal.eliminate("z")


@pytest.mark.parametrize(("variables", "cause"), [("w", "w is not among"), ([x, y], "must remain")])
def test_bad_elimination(variables, cause):
    with pytest.raises(ValueError, match=cause):
        exact_ideal(SIX, names=list("xy")).eliminate(variables)


@pytest.mark.parametrize("scale", ["maxabs", "minmax"])
def test_a_fit_of_exact_points_has_the_exact_algebra(scale):
    exact, fitted = exact_ideal(SIX), vanishing_ideal(SIX, 0, oracle="lstsq", scale=scale)
    matrices = fitted.multiplication_matrices()
    assert matrices.commutator < 1e-12 and matrices["x2"] is matrices[1]
    assert np.allclose(list(matrices), np.array([m.tolist() for m in exact.multiplication_matrices()], float))
    for ours, theirs in zip(fitted.border_basis(), exact.border_basis(), strict=True):
        assert (ours - theirs).max_norm() < 1e-8
    assert np.allclose(fitted.points(), exact.points())
    assert np.allclose(replace(fitted, _moments=None).points(), exact.points())
    assert fitted.rationalize().generators == exact.generators


@pytest.mark.parametrize("oracle", ["frank-wolfe", "lstsq", "svd"])
@pytest.mark.parametrize("seed", range(100, 104))
def test_the_centres_of_seven_clusters(oracle, seed, tmp_path):
    centres, X = clusters(seed, noise=0.001)
    vanishing_ideal(X, 0.01, oracle=oracle).save(tmp_path / "ideal.json")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        found = load(tmp_path / "ideal.json").points()
    assert found.shape == (7, 3) and np.abs(found - centres[np.argsort(centres[:, 0])]).max() < 0.001


def test_a_noisy_circle_is_no_groebner_basis_and_has_no_points():
    ideal = vanishing_ideal(noisy_circle(), 0.05, names=list("xy"))
    assert ideal.multiplication_matrices().commutator > 0.01
    assert any(not ideal.reduce(x * g.as_expr()).is_zero for g in ideal.generators)
    assert all(v * g.as_expr() in ideal for g in ideal.generators for v in (1, x, y))
    with pytest.warns(UserWarning, match="tight clusters"):
        ideal.points()


@pytest.mark.parametrize("scale", ["maxabs", "minmax"])
@pytest.mark.parametrize("size", [1e-3, 1, 1e6])
def test_approximate_membership_ignores_units(size, scale):
    ideal = vanishing_ideal(
        noisy_circle(size), 0.02 if scale == "minmax" else 0.05, scale=scale, names=list("xy")
    )
    assert 1e9 * (x**2 + y**2 - size**2) in ideal
    assert 1e-9 * (x**2 + y**2 - 1.3 * size**2) not in ideal and x not in ideal


@pytest.mark.parametrize("oracle", ["frank-wolfe", "svd"])
def test_rationalize_keeps_the_guarantee_and_is_saved(oracle, tmp_path):
    X = noisy_circle(2.0)
    vanishing_ideal(X, 0.05, oracle=oracle, names=list("xy")).rationalize().save(tmp_path / "ideal.json")
    rounded = load(tmp_path / "ideal.json")
    assert rounded.generators[0] == sympy.Poly(x**2 + y**2 - 4, domain="QQ") and "x^2 + y^2 - 4 ≈ 0" in str(
        rounded
    )
    values = rounded.evaluate(X)
    assert np.allclose(values[:, 0], (X**2).sum(axis=1) - 4)
    assert (np.sqrt(np.mean(values**2, axis=0)) <= rounded.rmse * (1 + 1e-9)).all()
    assert rounded.verify(X).ok
    path = tmp_path / "ideal.json"
    document = json.loads(path.read_text())
    first = document["rounded"][0]
    first["fractions"][first["terms"].index([0, 0])] = [-5, 1]
    path.write_text(json.dumps(document))
    assert load(path).verify(X).vanishing.status == "failed"


def test_rationalize_leaves_what_the_points_resolve():
    angle = np.linspace(0, 6, 200)
    ideal = vanishing_ideal(0.995 * np.column_stack([np.cos(angle), np.sin(angle)]), 0.05, max_degree=2)
    assert float(ideal.rationalize().generators[0].coeff_monomial(1)) == pytest.approx(-(0.995**2))


def test_macaulay2_script():
    ideal = exact_ideal([(0, 0), (1, "1/2")], TermOrder.weighted([1, 2], "grlex"), names=["x", "body mass"])
    assert ideal.to_macaulay2().splitlines() == [
        '-- vBodyMass is the column "body mass"',
        "R = QQ[x, vBodyMass, MonomialOrder => {Weights => {1, 2}, Weights => {1, 1}, Lex}];",
        "I = ideal(",
        "  vBodyMass - 1/2*x,",
        "  x^2 - x);",
    ]


def test_saved_files_of_both_versions_have_the_algebra():
    saved = Path(__file__).parents[1] / "saved"
    assert load(saved / "v1/exact_ideal.json").points().tolist() == sorted(map(list, SIX))
    cubic = load(saved / "v2/exact_ideal_block_cut.json")
    assert cubic.generators[0].as_expr() == x**3 - y**2 and cubic.stop_reason == "max_degree"
    assert load(saved / "v2/rationalized_ideal.json").generators[0].as_expr() == x**2 + y**2 - 4


def test_a_wide_ideal_prints_its_terms_in_order():
    X = np.random.default_rng(0).random((3, 1500))
    ideal = vanishing_ideal(X, 0, oracle="lstsq", max_degree=1, variable_order=range(1499, -1, -1))
    assert re.findall(r"x\d+", ideal.to_text().splitlines()[-2]) == ["x1500", "x2", "x1"]
    with pytest.raises(ValueError, match="recursion limit"):
        _ = ideal.generators
    assert gc.isenabled()
