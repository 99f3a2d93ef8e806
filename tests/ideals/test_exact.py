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
from sympy.abc import x, y, z
from sympy.polys.orderings import build_product_order

from polyideal import TermOrder, exact_ideal, load, vanishing_ideal
from polyideal._algebra.exact.modular import primes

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
    assert ideal.order_ideal == ((0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (0, 3))
    assert ideal.generators[0].as_expr() == x**2 + sympy.Rational(2, 49) * x * y + y**2 - 100
    assert "x^2 + 2/49*x*y + y^2 - 100 = 0" in str(ideal)
    assert ideal.evaluate([(1, 1)])[0, 0] == float(Fraction(2, 49) - 98)


def singular(script):
    if not shutil.which("Singular"):
        pytest.skip("Singular is not installed")
    done = subprocess.run(
        ["Singular", "-q"], input=script + "quit;", text=True, capture_output=True, check=True
    )
    assert "?" not in done.stdout, done.stdout
    return done.stdout.split()


def singular_basis(ring, ideal):
    """Singular's reduced Gröbner basis, as sets of terms."""
    script = (
        f"ring r = 0, {ring}; option(redSB); ideal g = simplify(std({ideal}), 1); poly p;"
        "for (int i = 1; i <= size(g); i++) { p = g[i]; while (p != 0) {"
        'print(string(i) + ";" + string(leadexp(p)) + ";" + string(leadcoef(p))); p = p - lead(p); } }'
    )
    basis = {}
    for index, term, value in (line.split(";") for line in singular(script)):
        basis.setdefault(index, set()).add((tuple(map(int, term.split(","))), sympy.Rational(value)))
    return set(map(frozenset, basis.values()))


def as_sets(ideal):
    return {frozenset(generator.terms()) for generator in ideal.generators}


EVERY_KIND = [
    ("grlex", "Dp"),
    (sympy.grevlex, "dp"),
    ("lex", "lp"),
    (TermOrder.weighted([3, 1, 2]), "Wp(3, 1, 2)"),
    (TermOrder.weighted([1, 4, 2], ties="grevlex"), "(a(1, 4, 2), dp)"),
    (TermOrder.block(("grevlex", 2), ("lex", 1)), "(dp(2), lp(1))"),
    (build_product_order((("lex", x), ("grlex", y, z)), [x, y, z]), "(lp(1), Dp(2))"),
    (TermOrder.matrix([[1, 0, 2], [0, 1, -1], [-1, 0, 0]]), "M(1, 0, 2, 0, 1, -1, -1, 0, 0)"),
]


@pytest.mark.parametrize(("order", "theirs"), EVERY_KIND, ids=[theirs for _, theirs in EVERY_KIND])
@pytest.mark.parametrize("seed", range(2))
def test_it_matches_singular_which_reads_its_export(order, theirs, seed, tmp_path):
    points = np.random.default_rng(seed).integers(-4, 5, (8 + 9 * seed, 3)).tolist()
    parts = ", ".join(f"ideal(x - ({a}), y - ({b}), z - ({c}))" for a, b, c in points)
    exact_ideal(points, order, names=["x", "y", "z"]).save(tmp_path / "ideal.json")
    ideal = load(tmp_path / "ideal.json")
    assert as_sets(ideal) == singular_basis(f"(x, y, z), {theirs}", f"intersect({parts})")
    assert ideal.verify(points).ok
    # The generators' leading terms alone give the dimension only if the exported order is the right one.
    dimensions = singular(ideal.to_singular() + "vdim(std(I)); vdim(std(lead(I)));")
    assert dimensions == [str(len(set(map(tuple, points))))] * 2


@pytest.mark.parametrize(("order", "theirs"), EVERY_KIND, ids=[theirs for _, theirs in EVERY_KIND])
def test_max_degree_gives_the_ideal_of_the_laws_in_any_order(order, theirs):
    points = [(t**2, t**3 - t, t**4) for t in range(-30, 30)]
    ideal = exact_ideal(points, order, max_degree=3)
    basis = singular_basis(f"(x, y, z), {theirs}", "ideal(z - x^2, y^2 - x*(x - 1)^2)")
    if theirs in ("Dp", "dp"):  # an order by degree stops at that degree
        basis = {terms for terms in basis if all(sum(term) <= 3 for term, _ in terms)}
    assert as_sets(ideal) == basis
    assert ideal.stop_reason == "max_degree" and ideal.verify(points).ok


def test_singular_reads_any_names_and_floats():
    names = ["ring", "a", "I", 'a "b"\n; quit; \\', "x", "x2", "2nd", "α", "β"]
    points = np.random.default_rng(0).integers(-(10**12), 10**12, (4, len(names)))
    ideal = exact_ideal(points, TermOrder.weighted(range(1, 10)), names=names, variable_order=names[::-1])
    assert singular(ideal.to_singular() + "vdim(std(I));") == ["4"]
    assert '// vRing is the column "ring"' in ideal.to_singular()
    line = vanishing_ideal([[1e-7, 1.0], [2e-7, 2.0], [4e-7, 4.0]], 0, max_degree=1, names=["x", "y"])
    (value,) = singular(line.to_singular() + "subst(I[1], x, 0, y, 10000000);")
    assert float(value) == pytest.approx(-1)


def test_variable_order_is_a_permutation_of_the_columns():
    frame = pd.DataFrame(np.random.default_rng(0).integers(-3, 4, (9, 3)), columns=list("xyz"))
    order = TermOrder.weighted([3, 1, 1])
    ranked, moved = (
        exact_ideal(frame, order, variable_order=["z", 0, "y"]),
        exact_ideal(frame[list("zxy")], order),
    )
    assert [g.as_expr() for g in ranked.generators] == [g.as_expr() for g in moved.generators]


def test_a_grid_up_to_a_degree():
    ideal = exact_ideal(
        [(i, j, i * j) for i in range(20) for j in range(20)], max_degree=2, names=list("xyz")
    )
    assert [g.as_expr() for g in ideal.generators] == [x * y - z]


def test_each_of_a_hundred_thousand_rows_counts():
    a, b = np.random.default_rng(0).integers(-(10**9), 10**9, (2, 100_000))
    points = np.column_stack([a, b, a * b])
    ideal = exact_ideal(points, max_degree=2, names=list("xyz"))
    assert [g.as_expr() for g in ideal.generators] == [x * y - z]
    points[76_543, 2] += 1
    assert exact_ideal(points, max_degree=2).generators == ()
    assert "row 76543" in ideal.verify(points).vanishing.detail


def test_overflow_proves_nothing():
    assert exact_ideal([(0, 5), (7, 0), (3, 0), (0, 1), (0, 0)]).evaluate([(2**32, 2**32)])[0, 0] == 2.0**64


def test_the_minors_of_matrices_of_rank_two():
    rng = np.random.default_rng(0)
    matrices = rng.integers(-9, 10, (2000, 4, 2)) @ rng.integers(-9, 10, (2000, 2, 4))
    ideal = exact_ideal(matrices.reshape(-1, 16), max_degree=3)
    entries = sympy.Matrix(4, 4, ideal.variables)
    minors = {entries.minor(i, j, method="laplace").expand() for i in range(4) for j in range(4)}
    assert {g.as_expr() for g in ideal.generators} == minors


def test_too_many_terms_are_refused():
    with pytest.raises(ValueError, match="set max_degree=1"):
        exact_ideal(np.random.default_rng(0).integers(0, 99, (4000, 80)), max_degree=2)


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
    prime = next(primes(np.array([1])))
    assert exact_ideal([(0,), (prime,)]).order_ideal == ((0,), (1,))
    assert exact_ideal([(0, 0), (1, prime)]).order_ideal == ((0, 0), (0, 1))
    assert exact_ideal([(0,), (Fraction(1, prime),)]).order_ideal == ((0,), (1,))


def test_ways_to_write_a_number():
    expected = exact_ideal([(Fraction(1, 10), 2**70 + 1), (Fraction(1, 3), 250)]).generators
    assert exact_ideal([("0.1", 2**70 + 1), ("1/3", "2.5e2")]).generators == expected
    assert exact_ideal([(0.1, str(2**70 + 1)), (sympy.Rational(1, 3), 250.0)]).generators == expected
    single = np.array([[0.1, 0.3333333], [2.5, 1e22]], np.float32)
    for table in (single, list(single), pd.DataFrame(single)):
        assert (
            exact_ideal(table).generators == exact_ideal([("1/10", "0.3333333"), ("5/2", 10**22)]).generators
        )
    assert exact_ideal(np.array([2**64 - 1], np.uint64)).points(exact=True).tolist() == [[2**64 - 1]]
    frame = pd.DataFrame({"x1": [0.5, 1.5], "x2": [2**60 + 1, 3]})
    assert exact_ideal(frame).generators == exact_ideal([("1/2", 2**60 + 1), ("3/2", 3)]).generators


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([(1, "two")], "'two' in row 0"),
        ([(1, "1/0")], "'1/0'"),
        ([(1, "1e999999999")], "1e999999999"),
        ([(1, float("nan"))], "nan"),
        (np.array([[0.5, 2**60 + 1]]), "last digits may be lost"),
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
    assert replace(ideal, _rows=6000).verify(SIX).stored_figures.status == "failed"
    witness = ideal.verify(SIX[:5]).maximality.witness
    assert not witness.is_zero and all(witness(*point) == 0 for point in SIX[:5])
    first = {**ideal._generators[0], (0, 0): Fraction(-100) + Fraction(1, 10**40)}
    assert (
        replace(ideal, _generators=(first, *ideal._generators[1:])).verify(SIX).vanishing.status == "failed"
    )
