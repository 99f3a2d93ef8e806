import numpy as np
import pytest
import sympy
from sympy.abc import x, y, z

from polyideal import find_relations
from polyideal._algebra.rewriting import branches

T = np.linspace(-1, 1, 60)


@pytest.fixture(scope="module")
def cubic():
    return find_relations(np.c_[T, T**2, T**3], names=["x", "y", "z"], max_degree=2).rationalize()


@pytest.mark.parametrize("polynomial", [y**3 - z**2, x**5 + x * y + 1, x * y * z**2 - y**4, z])
def test_reduce_gives_the_normal_form_of_exact_laws(cubic, polynomial):
    basis = sympy.groebner([x**2 - y, x**3 - z], x, y, z, order="grlex")
    assert cubic.reduce(polynomial).as_expr() == basis.reduce(polynomial)[1]


def test_reduce_by_an_estimated_law():
    X = 1.37 * np.c_[np.cos(3 * T), np.sin(3 * T)] + np.random.default_rng(0).normal(0, 0.003, (60, 2))
    relations = find_relations(X, names=["x", "y"])
    assert relations.reduce(x * relations.generators[0].as_expr()).is_zero
    assert float(relations.reduce(x**2 + y**2)(0, 0)) == pytest.approx(1.37**2, abs=0.01)


@pytest.mark.parametrize(
    ("polynomial", "count"),
    [
        (x * y + x * z - 200, 1),
        (x**2 + y**2 - 9, 2),
        (x**3 - 1.5 * y**2, 1),
        (x**3 + y * z, 1),
        (x**2 + x * y - z, 2),
    ],
)
def test_each_branch_solves_the_equation(polynomial, count):
    found = branches(sympy.Poly(polynomial, x, y, z), x)
    assert len(found) == count
    for branch in found:
        value = float(branch.subs({y: 2, z: 5}))
        assert float(polynomial.subs({x: value, y: 2, z: 5})) == pytest.approx(0, abs=1e-12)


def test_solve_for_takes_a_name_or_a_symbol(cubic):
    law = next(law for law in cubic.laws if law.columns == ("x", "y"))
    assert law.solve_for("y") == (x**2,)
    assert law.solve_for(x) == (-sympy.sqrt(y), sympy.sqrt(y))
    with pytest.raises(ValueError, match="no column 'z'; it uses x, y"):
        law.solve_for(z)


def test_a_general_quintic_has_no_formula():
    with pytest.raises(ValueError, match="degree 5"):
        branches(sympy.Poly(x**5 + x * y + z, x, y, z), x)
