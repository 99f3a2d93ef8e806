import numpy as np
import pytest
import sympy
from numpy.polynomial.hermite_e import hermegauss
from scipy import stats

from paper_experiments.shape_catalog import STANDARD
from polyideal._relations.shapes.candidates import candidates
from polyideal._relations.shapes.sample import ShapeSample
from polyideal._search.spectrum import spectrum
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
    design = Design.up_to(4, point + noise, np.sqrt(weights * len(weights)))
    hermite = design.library.blurred(np.eye(len(design)), -VARIANCES)
    adjusted = (
        hermite.T @ (design.moments - design.library.noise_moments(design.moments, VARIANCES)) @ hermite
    )
    assert adjusted == pytest.approx(Design.up_to(4, point).moments, abs=1e-12)


def test_noise_products_are_exact_for_quadrics():
    design = Design.up_to(4, np.random.default_rng(0).normal(size=(20, 2)))
    quadrics = design.padded(np.eye(6))
    assert design.noise_products(quadrics, VARIANCES) == pytest.approx(
        design.library.noise_moments(design.moments, VARIANCES) @ quadrics
    )


def test_the_pattern_test_keeps_its_level():
    p_values = []
    for seed in range(100):
        sample = ShapeSample(STANDARD["circle"].sample(0.02, seed, 300)[0], None)
        (circle,) = candidates(sample, 2, spectrum(sample.design(2)), None, 0.2)
        p_values.append(circle.pattern.p_value)
    assert np.sum(np.less(p_values, 0.1)) <= stats.binom.isf(0.01, 100, 0.1)
    assert np.sum(np.less(p_values, 0.5)) > 20
