import numpy as np
import pytest
import sympy
from numpy.polynomial.hermite_e import hermegauss
from scipy import stats

from paper_experiments.shape_catalog import STANDARD
from polyideal._relations.candidates import candidates
from polyideal._relations.sample import Sample
from polyideal._relations.space import Space
from polyideal._relations.spectrum import spectrum

VARIANCES = np.array([0.04, 0.09])


def test_gradients_agree_with_sympy():
    rng = np.random.default_rng(0)
    space = Space(rng.normal(size=(3, 2)), 3)
    polynomial = rng.normal(size=(len(space), 1))
    x, y = sympy.symbols("x y")
    exact = sympy.Poly.from_dict(dict(zip(space.terms, polynomial[:, 0], strict=True)), x, y)
    expected = np.array([[exact.diff(v)(*point) for v in (x, y)] for point in space.points], dtype=float)
    assert space.at(polynomial)[1][:, 0] == pytest.approx(expected)
    mean_square = (polynomial.T @ space.gradient_moments @ polynomial).item()
    assert mean_square == pytest.approx(np.mean(np.sum(expected**2, axis=1)))


def test_adjusted_moments_are_unbiased_by_quadrature():
    nodes, weights = hermegauss(5)
    noise = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2) * np.sqrt(VARIANCES)
    weights = np.outer(weights, weights).ravel() / weights.sum() ** 2
    point = np.array([[0.3, -0.8]])
    space = Space(point + noise, 4, np.sqrt(weights * len(weights)))
    hermite = space.blurred(np.eye(len(space)), -VARIANCES)
    adjusted = hermite.T @ (space.moments - space.noise_moments(space.moments, VARIANCES)) @ hermite
    assert adjusted == pytest.approx(Space(point, 4).moments, abs=1e-12)


def test_noise_products_are_exact_for_quadrics():
    space = Space(np.random.default_rng(0).normal(size=(20, 2)), 4)
    quadrics = space.padded(np.eye(6))
    assert space.noise_products(quadrics, VARIANCES) == pytest.approx(
        space.noise_moments(space.moments, VARIANCES) @ quadrics
    )


def test_the_pattern_test_keeps_its_level():
    p_values = []
    for seed in range(100):
        sample = Sample(STANDARD["circle"].sample(0.02, seed, 300)[0], None)
        (circle,) = candidates(sample, 2, spectrum(sample.space(2)), None, np.inf)
        p_values.append(circle.pattern.p_value)
    assert np.sum(np.less(p_values, 0.1)) <= stats.binom.isf(0.01, 100, 0.1)
    assert np.sum(np.less(p_values, 0.5)) > 20
