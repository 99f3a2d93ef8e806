import itertools
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy.abc import x, y, z

from polyideal._algebra.symbolic import to_poly
from polyideal._relations.exact import find_exact_laws


def laws(*columns, names="xyzuvw", max_degree=None):
    found = find_exact_laws([np.asarray(column) for column in columns], max_degree)
    exact = [all(isinstance(value, Fraction) for value in law.values()) for law in found.polynomials]
    names = list(names)[: len(columns)]
    return [to_poly(law, names, exact=e).as_expr() for law, e in zip(found.polynomials, exact, strict=True)]


def test_computed_floats_give_their_short_law():
    s = np.linspace(-1, 1, 200)
    assert laws(s**3, s**5) == [x**5 - y**3]


def test_products_give_two_binomials_and_not_the_cubic_that_follows():
    t = np.random.default_rng(1).uniform(0.3, 1, (4, 100))
    found = laws(*(a * b for a, b in itertools.combinations(t, 2)))
    u, v, w = sympy.symbols("u v w")
    assert len(found) == 2 and set(found) <= {x * w - y * v, x * w - z * u, y * v - z * u}


@pytest.mark.parametrize("patch", [(-1, 1), (-0.5, 0.5)])
def test_ennepers_surface(patch):
    u, v = np.random.default_rng(0).uniform(*patch, (2, 3000))

    def surface(u, v):
        return u - u**3 / 3 + u * v**2, v**3 / 3 - v - u**2 * v, u**2 - v**2

    (law,) = laws(*surface(u, v), max_degree=9)
    assert len(law.args) == 23 and sympy.Poly(law, x, y, z)(*surface(Fraction(7, 3), Fraction(2, 5))) == 0


def test_irrational_coefficients_stay_floats_and_are_minimal():
    s = np.linspace(-1, 2, 200)
    found = find_exact_laws([np.sqrt(2) * s, np.e * s**2, s**3])
    assert (len(found.polynomials), found.dimension, found.proved) == (2, 1, [False, False])
    assert found.polynomials[1] == pytest.approx({(2, 0, 0): 1, (0, 1, 0): -2 / np.e}, rel=1e-12)


def test_integers_past_the_floats_are_exact():
    n = np.arange(10**6, 10**6 + 50).astype(object)
    assert laws(n, n**3 + 1) == [x**3 - y + 1]
    assert laws(n, n**3 + np.random.default_rng(0).integers(0, 999, 50).astype(object)) == []


def test_an_unrelated_column_hides_no_law_of_a_pair():
    n, rng = np.arange(40), np.random.default_rng(0)
    (alone,) = laws(n, np.cumsum(n**6))
    assert laws(n, np.cumsum(n**6), rng.integers(0, 99, 40)) == [alone]
    found = find_exact_laws([n, np.cumsum(n**6), rng.normal(size=40), np.full(40, np.nan)])
    assert (found.columns, found.dimension, found.settled) == ({0, 1}, 3, False)


@pytest.mark.parametrize("kind", [int, float])
def test_one_wrong_row_among_many_breaks_the_law(kind):
    a, b = np.random.default_rng(0).uniform(1, 999, (2, 20_000)).astype(kind)
    c = a * b
    assert laws(a, b, c, max_degree=2) == [x * y - z]
    for row in (3, 12_345):
        wrong = c.copy()
        wrong[row] += 1
        assert laws(a, b, wrong, max_degree=2) == []


@pytest.mark.parametrize("curve", [np.sin, np.exp, np.log1p, np.arctan])
@pytest.mark.parametrize("length", [0.005, 0.3, 6])
def test_a_transcendental_curve_has_none(curve, length):
    s = np.linspace(0, length, 300)
    assert laws(s, curve(s)) == []


@pytest.mark.parametrize("unit", [1, np.pi])
def test_few_values_give_no_law_of_their_own(unit):
    level, other = np.repeat(np.arange(1, 8), 20), np.random.default_rng(0).integers(0, 999, 140)
    assert laws(level * unit, level**2 * unit**2) == [x**2 - y]
    assert laws(level * unit, np.array([3, 1, 4, 9, 5, 2, 6])[level - 1], other) == []
    # Seven lines, one for each level, lie on a surface of low degree.
    slopes = np.array([3, 1, 4, 9, 5, 2, 6])[level - 1]
    assert laws(level * unit, other, slopes * other) == []


@pytest.mark.parametrize("step", [1, np.pi / 100])
def test_a_count_that_restarts_is_no_law(step):
    assert laws(np.arange(200) * step, np.arange(200) % 50 * step) == []


def test_a_law_that_holds_in_one_case_is_not_multiplied_by_the_other():
    s = np.linspace(0.1, 2, 200)
    assert laws(s, np.where(np.arange(200) % 2, s**2, 1.0)) == []
    assert laws(s, np.where(np.arange(200) % 2, s**2, s + 1)) == []


def test_a_law_that_holds_where_a_column_is_not_zero_is_not_multiplied_by_it():
    s, odd, (u, v) = np.linspace(0.1, 2, 200), np.arange(200) % 2, np.random.default_rng(0).random((2, 200))
    assert laws(u * odd, np.where(odd, np.pi * s**2, v), s, max_degree=3) == []


def test_a_law_whose_coefficients_no_float_can_hold_is_left_out():
    s = np.linspace(0.1, 2, 200)
    assert laws(np.cos(s) * 1e-100, np.sin(s) * 1e100) == []


def test_a_table_with_many_laws_is_searched_to_a_higher_degree():
    a = np.random.default_rng(0).integers(1, 50, (7, 900))
    found = find_exact_laws([*a, a[:4].prod(axis=0), a[:4].sum(axis=0), a[4:].sum(axis=0)])
    assert sorted(map(len, found.polynomials)) == [2, 4, 5]


def test_a_few_lines_whose_labels_are_hidden_are_no_law():
    rng, t = np.random.default_rng(0), np.arange(40)[:, None]
    points = np.concatenate([rng.integers(-999, 999, 3) + t * rng.integers(-999, 999, 3) for _ in range(3)])
    assert laws(*points.T) == []


@pytest.mark.parametrize("seed", range(12))
def test_small_tables_of_flags_and_counts_have_none(seed):
    rng = np.random.default_rng(seed)
    table = rng.poisson(rng.uniform(0.2, 1, 14), (30, 14)).clip(max=1 + seed % 2)
    assert find_exact_laws(list(table.T)).polynomials == []


def test_indicators_add_up_to_one():
    assert laws(*np.eye(3, dtype=int)[np.arange(30) % 3].T) == [x + y + z - 1]


@settings(max_examples=10)
@given(st.permutations(range(3)), st.integers(0, 99), st.sampled_from([1, 1000, 2.0**-30]), st.booleans())
def test_the_layout_of_the_table_changes_no_law(places, seed, unit, jitter):
    rng = np.random.default_rng(seed)
    a, b = rng.permutation(np.random.default_rng(0).integers(1, 99, (150, 2))).T
    columns = [a, b, (a * a * b + 3 * b) * unit * (1 + 2e-16 * rng.normal(size=150) * jitter)]
    (law,) = laws(*(columns[place] for place in places), names=["xyz"[place] for place in places])
    coefficients = {term: float(value) for term, value in law.as_coefficients_dict().items()}
    assert coefficients == pytest.approx({x**2 * y: 1, y: 3, z: -1 / unit}, rel=1e-9)
