import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

from polyideal import exact_ideal, vanishing_ideal
from polyideal._ideals.exact import _primes

SIX = [(10, 0), (-10, 0), (0, 10), (0, -10), (7, 7), (-7, -7)]
ORDERS = ["grlex", "grevlex", "lex"]
coordinates = st.fractions(-3, 3, max_denominator=2)
point_sets = st.integers(1, 3).flatmap(
    lambda n: st.lists(st.tuples(*[coordinates] * n), min_size=1, max_size=8)
)


@given(point_sets, st.sampled_from(ORDERS))
def test_it_is_the_reduced_groebner_basis(points, order):
    ideal = exact_ideal(points, order)
    basis = sympy.groebner(ideal.generators, *ideal.variables, order=order, domain="QQ")
    assert set(basis.polys) == set(ideal.generators)
    assert all(generator(*point) == 0 for generator in ideal.generators for point in points)
    assert len(ideal.order_ideal) == len(set(points))
    assert not ideal.evaluate(points).any()
    assert ideal.verify(points).ok
    polynomial = (sum(ideal.variables) + 1) ** 4
    assert ideal.reduce(polynomial) == basis.reduce(polynomial)[1]


def test_the_ellipse_has_its_exact_coefficients():
    ideal = exact_ideal(SIX, names=["x", "y"])
    x, y = ideal.variables
    assert ideal.order_ideal == ((0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (0, 3))
    assert ideal.generators[0].as_expr() == x**2 + sympy.Rational(2, 49) * x * y + y**2 - 100
    assert "x^2 + 2/49*x*y + y^2 - 100 = 0" in str(ideal)
    assert ideal.evaluate([(1, 1)])[0, 0] == float(Fraction(2, 49) - 98)


@pytest.mark.skipif(not shutil.which("Singular"), reason="Singular is not installed")
@pytest.mark.parametrize(("order", "theirs"), [("grlex", "Dp"), ("grevlex", "dp"), ("lex", "lp")])
@pytest.mark.parametrize("seed", range(3))
def test_it_matches_singular(order, theirs, seed):
    points = np.random.default_rng(seed).integers(-4, 5, (8 + 5 * seed, 3)).tolist()
    parts = ", ".join(f"ideal(x - ({a}), y - ({b}), z - ({c}))" for a, b, c in points)
    script = (
        f"ring r = 0, (x, y, z), {theirs}; option(redSB); ideal g = simplify(std(intersect({parts})), 1);"
        "for (int i = 1; i <= size(g); i++) { poly p = g[i]; while (p != 0) {"
        'print(string(i) + ";" + string(leadexp(p)) + ";" + string(leadcoef(p)));'
        "p = p - lead(p); } kill p; } quit;"
    )
    output = subprocess.run(
        ["Singular", "-q"], input=script, text=True, capture_output=True, check=True
    ).stdout
    basis = {}
    for index, term, value in (line.split(";") for line in output.split()):
        basis.setdefault(index, set()).add((tuple(map(int, term.split(","))), sympy.Rational(value)))
    ours = {frozenset(generator.terms()) for generator in exact_ideal(points, order).generators}
    assert ours == set(map(frozenset, basis.values()))


@pytest.mark.parametrize("order", ORDERS[:2])
@pytest.mark.parametrize("seed", range(10))
def test_the_numeric_fit_finds_the_same_terms(order, seed):
    points = np.random.default_rng(seed).integers(-2, 3, (18, 3))
    numeric = vanishing_ideal(points, 0, oracle="lstsq", order=order)
    assert numeric.order_ideal == exact_ideal(points, order).order_ideal


def test_a_hundred_points():
    points = np.random.default_rng(0).integers(-9, 10, (100, 3))
    ideal = exact_ideal(points)
    assert len(ideal.order_ideal) == len(np.unique(points, axis=0))
    assert ideal.verify(points).ok


def test_an_unlucky_prime_is_passed_over():
    prime = next(_primes([(Fraction(1),)]))
    assert exact_ideal([(0,), (prime,)]).order_ideal == ((0,), (1,))
    assert exact_ideal([(0, 0), (1, prime)]).order_ideal == ((0, 0), (0, 1))
    assert exact_ideal([(0,), (Fraction(1, prime),)]).order_ideal == ((0,), (1,))


def test_ways_to_write_a_number():
    expected = exact_ideal([(Fraction(1, 10), 2**70 + 1), (Fraction(1, 3), 250)]).generators
    assert exact_ideal([("0.1", 2**70 + 1), ("1/3", "2.5e2")]).generators == expected
    assert exact_ideal([(0.1, str(2**70 + 1)), (sympy.Rational(1, 3), 250.0)]).generators == expected
    frame = pd.DataFrame({"x1": [0.5, 1.5], "x2": [2**60 + 1, 3]})
    assert exact_ideal(frame).generators == exact_ideal([("1/2", 2**60 + 1), ("3/2", 3)]).generators


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([(1, "two")], "'two' in row 0"),
        ([(1, "1/0")], "'1/0'"),
        ([(1, "1e999999999")], "1e999999999"),
        ([(1, float("nan"))], "nan"),
        ([(1, 2), (3,)], "differ in length"),
        ([], "no rows"),
        ([(i,) for i in range(501)], "500 distinct points"),
        (np.random.default_rng(0).random((300, 3)), "digits"),
    ],
)
def test_bad_points(points, cause):
    with pytest.raises(ValueError, match=cause):
        exact_ideal(points)


def test_verify_can_fail():
    ideal = exact_ideal(SIX)
    assert ideal.verify([*SIX, (1, 1)]).vanishing.status == "failed"
    witness = ideal.verify(SIX[:5]).maximality.witness
    assert not witness.is_zero and all(witness(*point) == 0 for point in SIX[:5])
    first = {**ideal._generators[0], (0, 0): Fraction(-100) + Fraction(1, 10**40)}
    assert (
        replace(ideal, _generators=(first, *ideal._generators[1:])).verify(SIX).vanishing.status == "failed"
    )
