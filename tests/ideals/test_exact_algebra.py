"""Exact ideals over prime fields, and the operations on exact ideals, against Singular."""

import shutil
import subprocess
from fractions import Fraction

import flint
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy.abc import x, y, z

from polyideal import exact_ideal, load, vanishing_ideal

NAMES = ["x", "y", "z"]
CUBIC = [(t, t**2, t**3) for t in range(-20, 20)]
PLANE = [(a, b, a + b) for a in range(7) for b in range(7)]


def assert_singular_finds(ideal, expected):
    """The export defines the ring. Its generators must be Singular's reduced basis of `expected`."""
    if not shutil.which("Singular"):
        pytest.skip("Singular is not installed")
    script = ideal.to_singular() + (
        f"option(redSB); ideal G = simplify(std({expected}), 1); int same; char(R); size(G);"
        "for (int i = 1; i <= size(G); i++) { for (int j = 1; j <= size(I); j++) {"
        "same = same + (G[i] == I[j]); } kill j; } same; quit;"
    )
    done = subprocess.run(["Singular", "-q"], input=script, text=True, capture_output=True, check=True)
    count = str(len(ideal.generators))
    assert done.stdout.split() == [str(ideal.generators[0].domain.characteristic()), count, count]


def of_points(points):
    return "intersect({})".format(", ".join(f"ideal(x - ({a}), y - ({b}), z - ({c}))" for a, b, c in points))


@pytest.mark.parametrize("order", ["grevlex", "lex"])
@pytest.mark.parametrize("modulus", [None, 2, 3, 7, 32003, 2**31 - 1])
def test_fields_sums_and_intersections_agree_with_singular(modulus, order, tmp_path):
    points = np.random.default_rng(0).integers(-9, 10, (16, 3)).tolist()
    first, second = points[:11], points[6:]
    exact_ideal(first, order, names=NAMES, modulus=modulus).save(tmp_path / "ideal.json")
    one, other = load(tmp_path / "ideal.json"), exact_ideal(second, names=NAMES, modulus=modulus)
    assert_singular_finds(one, of_points(first))
    assert_singular_finds(one + other, f"{of_points(first)} + {of_points(second)}")
    assert_singular_finds(one & other, f"intersect({of_points(first)}, {of_points(second)})")
    assert one.verify(first).ok and (one & other).verify(np.unique(points, axis=0)).vanishing.ok


@pytest.mark.parametrize("modulus", [None, 101])
def test_operations_on_varieties_agree_with_singular(modulus, tmp_path):
    cubic = exact_ideal(CUBIC, names=NAMES, max_degree=2, modulus=modulus)
    plane = exact_ideal(PLANE, names=NAMES, max_degree=1, modulus=modulus)
    theirs = "ideal(y - x^2, z - x^3)"
    (cubic & plane).save(tmp_path / "ideal.json")
    assert_singular_finds(load(tmp_path / "ideal.json"), f"intersect({theirs}, ideal(x + y - z))")
    assert_singular_finds(cubic + plane, f"{theirs} + ideal(x + y - z)")
    assert cubic & plane <= cubic <= cubic + plane and not cubic <= plane
    assert cubic == exact_ideal(CUBIC, "lex", names=NAMES, max_degree=3, modulus=modulus)
    assert cubic <= exact_ideal(CUBIC[:5], names=NAMES, modulus=modulus)
    assert z**2 - y**3 in cubic and (cubic & plane).verify(CUBIC + PLANE).ok
    assert [g.as_expr() for g in cubic.eliminate("x").generators] == [y**3 - z**2]


point_sets = st.sets(st.tuples(*[st.integers(0, 2)] * 2), min_size=1)


@given(point_sets, point_sets, st.sampled_from([None, 3, 5, 2**61 - 1]))
def test_ideals_mirror_their_sets_of_points(a, b, modulus):
    one, other = exact_ideal(sorted(a), modulus=modulus), exact_ideal(sorted(b), "lex", modulus=modulus)
    assert (one == other, one <= other, one >= other) == (a == b, a >= b, a <= b)
    assert len({one, other}) == 1 + (a != b)
    assert set(map(tuple, (one + other).points().tolist())) == a & b
    assert one & other == exact_ideal(sorted(a | b), modulus=modulus)


def test_ideals_with_no_common_point_add_up_to_the_whole_ring(tmp_path):
    point = exact_ideal([(0, 0)], names=["x", "y"])
    (point + exact_ideal([(1, 2)], names=["x", "y"])).save(tmp_path / "ideal.json")
    whole = load(tmp_path / "ideal.json")
    assert whole.to_text() == "Exact ideal in x, y (grlex): 1 generator, 0 terms in O\n  1 = 0"
    assert 1 in whole and whole.hilbert_function(3) == 0 and whole & point == point


def test_algebra_modulo_a_prime():
    ideal = exact_ideal([(0, 1), (8, "1/2"), (1, 4), (2, -1)], "lex", names=["x", "y"], modulus=7)
    assert ideal.points().tolist() == [[0, 1], [1, 4], [2, 6]]
    assert "(lex, modulo 7)" in str(ideal) and "R = ZZ/7[x, y," in ideal.to_macaulay2()
    assert x**7 - x in ideal and 7 * x in ideal and x not in ideal
    assert (
        ideal.reduce(x**9 / 2)
        == sympy.groebner(ideal.generators, x, y, modulus=7).reduce(sympy.Poly(4 * x**9, x, y, modulus=7))[1]
    )
    assert ideal.evaluate([(3, 3)]).tolist() == [[int(g(3, 3)) % 7 for g in ideal.generators]]
    matrices = ideal.multiplication_matrices()
    assert not any(entry % 7 for entry in matrices[x] * matrices[y] - matrices[y] * matrices[x])
    assert all(g(2, 6) == 0 for g in ideal.border_basis())
    assert ideal.eliminate(y) == exact_ideal([[0], [1], [2]], names=["x"], modulus=7)
    assert ideal.verify([(0, 1), (1, 4)]).maximality.witness(1, 4) == 0
    assert ideal.verify([(0, 1), (1, 4), (2, 5)]).vanishing.status == "failed"


def test_singular_reads_a_prime_too_large_for_its_fields():
    points = [(1, 2, 3), (2**60, 5, -1), (4, 4, 4)]
    ideal = exact_ideal(points, names=NAMES, modulus=2**61 - 1)
    assert f"ring R = (integer, {2**61 - 1})" in ideal.to_singular() and ideal.verify(points).ok


@pytest.mark.parametrize("half", [sympy.QQ(1, 2), sympy.Rational(1, 2), flint.fmpq(1, 2)], ids=repr)
def test_every_rational_type(half):
    expected = exact_ideal([(Fraction(1, 2), 3), (0, 2**70)])
    rows = [(half, flint.fmpz(3)), (sympy.ZZ(0), sympy.Integer(2**70))]
    assert exact_ideal(rows) == exact_ideal(np.array(rows, object)) == expected
    assert exact_ideal(sympy.Matrix([(half, 3), (0, 2**70)])) == expected


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: exact_ideal([[1]], modulus=6), "must be a prime, which 6 is not"),
        (lambda: exact_ideal([[1]], modulus=1), "modulus must be at least 2"),
        (lambda: exact_ideal([[1]], modulus=7.0), "whole number"),
        (lambda: exact_ideal([["1/7"]], modulus=7), "1/7 has no value modulo 7"),
        (lambda: exact_ideal([[1]], modulus=7) + exact_ideal([[1]]), r"different rings, GF\(7\).* and QQ"),
        (lambda: exact_ideal([[1]]) & exact_ideal([[1]], names=["a"]), "different rings"),
        (lambda: exact_ideal([[1]]) <= exact_ideal([[1, 2]]), "different rings"),
        (lambda: exact_ideal([[1]]) + vanishing_ideal([[1]], 0), "Only exact ideals"),
        (lambda: exact_ideal([[1, 2]], modulus=7).plot([[1, 2]]), "no real zero set"),
    ],
)
def test_bad_arguments(call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call()
