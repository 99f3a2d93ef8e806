"""Tables with exact laws, through find_relations."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy.abc import x, y, z

from polyideal import find_relations
from polyideal._relations.exact import floats


def equations(X, **options):
    relations = find_relations(X, names=list("xyz")[: np.shape(X)[1]], **options)
    assert not relations.doubtful
    return [generator.as_expr() for generator in relations.rationalize().generators]


@pytest.mark.parametrize("noise", [None, 0])
def test_a_monomial_curve(noise):
    s = np.linspace(-1, 1, 200)
    assert equations(np.c_[s**3, s**5], noise=noise) == [x**5 - y**3]


@pytest.mark.parametrize(("power", "count"), [(4, 60), (6, 20)])
def test_power_sums_are_exact_also_from_few_points(power, count):
    n = np.arange(count)
    (law,) = find_relations(np.c_[n, np.cumsum(n**power)], names=["x", "y"]).generators
    assert law == sympy.Poly(sympy.summation(z**power, (z, 0, x)) - y, x, y).monic()


def test_products_of_pairs_give_two_binomials():
    t = np.random.default_rng(1).uniform(0.3, 1, (100, 4))
    relations = find_relations(np.column_stack([a * b for a, b in itertools.combinations(t.T, 2)]))
    assert [(law.total_degree(), len(law.terms())) for law in relations.generators] == [(2, 2)] * 2
    assert (relations.dimension, relations.doubtful) == (4, False)


def test_ennepers_surface():
    def surface(u, v):
        return u - u**3 / 3 + u * v**2, v**3 / 3 - v - u**2 * v, u**2 - v**2

    X = np.column_stack(surface(*np.random.default_rng(0).uniform(-1.5, 1.5, (2, 3000))))
    (law,) = equations(X, max_degree=9)
    assert len(law.args) == 23 and sympy.Poly(law, x, y, z)(*surface(Fraction(7, 3), Fraction(2, 5))) == 0


def test_matrices_of_rank_two_give_their_minors():
    left, right = np.random.default_rng(0).normal(size=(2, 2000, 4, 2))
    relations = find_relations((left @ right.mT).reshape(-1, 16), max_degree=3).rationalize()
    matrix = sympy.Matrix(4, 4, relations.variables)
    minors = {
        sympy.Poly(matrix.minor(i, j), *relations.variables).monic().as_expr() for i, j in np.ndindex(4, 4)
    }
    assert {generator.as_expr() for generator in relations.generators} == minors
    assert relations.dimension == 12


def test_no_time_goes_to_the_powers_of_a_noisy_plane(monkeypatch):
    monkeypatch.setattr(floats, "_pruned", lambda *_: pytest.fail("a power of the plane was pruned"))
    rng = np.random.default_rng(0)
    a, b = rng.uniform(-1, 1, (2, 700))
    assert equations(np.c_[a, b, a + b + rng.normal(0, 0.01, 700)]) == [x + y - z]
