import numpy as np
import pytest
import sympy

from polyideal._algebra.scaling import Scaling
from polyideal._terms.library import Library

x, y, z = sympy.symbols("x y z")
TERMS = [(0, 0, 0), (0, 1, 0), (1, 0, 0), (1, 1, 0), (2, 0, 0), (2, 1, 0), (3, 0, 0), (4, 0, 0)]  # none has z
G = np.arange(1.0, 9.0)[:, None]
g = sum(int(c) * x**i * y**j for c, (i, j, _) in zip(G[:, 0], TERMS, strict=True))


def column(expression):
    return pytest.approx([float(sympy.Poly(expression, x, y, z).coeff_monomial(term)) for term in TERMS])


def test_against_sympy():
    library = Library(TERMS, Scaling.identity(3))
    for place, variable in enumerate((x, y, z)):
        assert library.of_derivatives(np.eye(len(TERMS)), place) @ G[:, 0] == column(g.diff(variable))
    assert library.shifted(G, np.array([2, -3, 1]))[:, 0] == column(g.subs({x: x + 2, y: y - 3}))
    hermite = sum(c * sympy.hermite_prob(i, x) * y**j for (i, j), c in sympy.Poly(g, x, y).terms())
    assert library.blurred(G, np.array([-1.0, 0, 0]))[:, 0] == column(hermite)
