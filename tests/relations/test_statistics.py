import numpy as np
import pytest
import sympy
from numpy.polynomial.hermite_e import hermegauss

from polyideal._terms.design import Design

VARIANCES = np.array([0.04, 0.09])


def test_gradients_agree_with_sympy():
    rng = np.random.default_rng(0)
    design = Design.up_to(3, rng.normal(size=(3, 2)))
    polynomial = rng.normal(size=(len(design), 1))
    x, y = sympy.symbols("x y")
    exact = sympy.Poly.from_dict(dict(zip(design.library.terms, polynomial[:, 0], strict=True)), x, y)
    expected = np.array([[exact.diff(v)(*point) for v in (x, y)] for point in design.points], dtype=float)
    assert design.at(polynomial)[1][:, 0] == pytest.approx(expected)
    mean_square = (polynomial.T @ design.gradient_moments @ polynomial).item()
    assert mean_square == pytest.approx(np.mean(np.sum(expected**2, axis=1)))


def test_adjusted_moments_are_unbiased_by_quadrature():
    nodes, weights = hermegauss(5)
    noise = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2) * np.sqrt(VARIANCES)
    weights = np.outer(weights, weights).ravel() / weights.sum() ** 2
    point = np.array([[0.3, -0.8]])
    design = Design.up_to(4, point + noise).weighted(np.sqrt(weights * len(weights)))
    hermite = design.library.blurred(np.eye(len(design)), -VARIANCES)
    adjusted = (
        hermite.T @ (design.moments - design.library.noise_moments(design.moments, VARIANCES)) @ hermite
    )
    assert adjusted == pytest.approx(Design.up_to(4, point).moments, abs=1e-12)
