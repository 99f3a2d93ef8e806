"""Small inputs with known answers that trip other tools."""

import tracemalloc
import warnings

import numpy as np
import pytest

from polyideal import vanishing_ideal

SEVEN = [(0, 2), (0, -2), (1, 3), (2, 0), (3, 1), (5, -1), (6, 0)]
SIX = [(10, 0), (-10, 0), (0, 10), (0, -10), (7, 7), (-7, -7)]


@pytest.fixture(params=["frank-wolfe", "lstsq", "svd", "cvxpy"])
def fit(request):
    def fit(X, psi=0, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            return vanishing_ideal(X, psi, oracle=request.param, **options)

    return fit


def coefficients(generator):
    return {term: float(value / generator.LC("grlex")) for term, value in generator.terms()}


def test_seven_points_on_no_conic(fit):
    ideal = fit(SEVEN)
    assert len(ideal.order_ideal) == 7
    assert [sum(term) for term in ideal.leading_terms] == [3, 3, 3, 4]


def test_six_points_on_an_ellipse(fit):
    ideal = fit(SIX)
    assert ideal.order_ideal == ((0, 0), (0, 1), (1, 0), (0, 2), (1, 1), (0, 3))
    assert coefficients(ideal.generators[0]) == pytest.approx(
        {(2, 0): 1, (1, 1): 2 / 49, (0, 2): 1, (0, 0): -100}
    )


def test_a_line_and_a_parabola(fit):
    ideal = fit([(a, 2 * a, a * a) for a in range(1, 9)])
    a, b, c = ideal.variables
    for member in (b - 2 * a, c - a**2):
        assert max(map(abs, ideal.reduce(member).coeffs())) < 1e-10
    assert max(map(abs, ideal.reduce(c - a).coeffs())) > 0.1


@pytest.mark.parametrize("shape", [(5, 8), (10, 2)])
def test_one_term_per_point(fit, shape):
    assert len(fit(np.random.default_rng(0).uniform(-1, 1, shape)).order_ideal) == shape[0]


@pytest.mark.parametrize("psi", [0, 0.05])
def test_repeats_and_order_change_nothing(fit, psi):
    X = np.random.default_rng(1).uniform(-1, 1, (12, 2))
    ideal = fit(X, psi)
    for other in (fit(np.tile(X, (10, 1)), psi), fit(np.random.default_rng(2).permutation(X), psi)):
        assert other.leading_terms == ideal.leading_terms
        for ours, theirs in zip(ideal.generators, other.generators, strict=True):
            assert coefficients(ours) == pytest.approx(coefficients(theirs), rel=1e-7)


@pytest.mark.parametrize("factors", [100, [1e-6, 1], [1e150, 1e-150]])
@pytest.mark.parametrize("psi", [0, 0.05])
def test_units_change_no_term(fit, factors, psi):
    scaled, plain = fit(np.multiply(SEVEN, factors), psi), fit(SEVEN, psi)
    assert scaled.leading_terms == plain.leading_terms
    assert [g.monoms() for g in scaled.generators] == [g.monoms() for g in plain.generators]


@pytest.mark.parametrize("psi", [0, 0.01])
def test_degenerate_columns(fit, psi):
    x = np.linspace(-1, 2, 9)
    text = fit(np.column_stack([np.full(9, 5.0), np.zeros(9), x, x]), psi, max_degree=1).to_text()
    assert text.splitlines()[1:4] == ["  x3 - x4 ≈ 0", "  x2 ≈ 0", "  x1 - 5 ≈ 0"]
    assert fit([[3, 0, -2]], psi).to_text().splitlines()[1:] == ["  x3 + 2 ≈ 0", "  x2 ≈ 0", "  x1 - 3 ≈ 0"]


def test_few_points_in_many_variables():
    X = np.random.default_rng(0).uniform(-1, 1, (20, 500))
    ideal = vanishing_ideal(X, 1e-10, oracle="lstsq")
    assert len(ideal.order_ideal) == 20
    assert np.abs(ideal.evaluate(X)).max() < 1e-10
    assert len(vanishing_ideal(X, 1e-10).order_ideal) >= 20
    assert "more generators" in str(ideal)


def test_a_huge_border_is_refused_before_it_is_built():
    X = np.random.default_rng(0).uniform(-1, 1, (700, 600))
    vanishing_ideal(X[:, :120], 1e-3, max_degree=1)
    tracemalloc.start()
    with pytest.raises(ValueError, match="Degree 2 needs more than max_terms=20000"):
        vanishing_ideal(X, 1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6  # the border's 180,300 exponent tuples would take 870 MB
