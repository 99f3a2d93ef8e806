"""Each property is broken on purpose, in the saved file, and `verify` must name it."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from polyideal import FrankWolfe, load, vanishing_ideal

ANGLES = np.random.default_rng(0).uniform(0, 7, 120)
X = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]) + 0.01 * np.random.default_rng(1).normal(size=(120, 2))
PROPERTIES = ["vanishing", "maximality", "leading_terms", "ball", "order_ideal"]


@pytest.fixture(params=[False, True], ids=["floats", "exact"])
def exact(request):
    return request.param


@pytest.fixture
def tampered(tmp_path, exact):
    def tampered(change, oracle="frank-wolfe"):
        path = tmp_path / "ideal.json"
        vanishing_ideal(X, 0.05, oracle=oracle).save(path)
        document = json.loads(path.read_text())
        assert load(path).verify(X, exact=exact).ok
        change(document)
        path.write_text(json.dumps(document))
        return load(path).verify(X, exact=exact)

    return tampered


def failures(report):
    assert not report.ok and not report
    return [name for name in PROPERTIES if getattr(report, name).status == "failed"]


def rmse(polynomial):
    return np.sqrt(np.mean([float(polynomial(*point)) ** 2 for point in X]))


def drop_first_generator(document):
    del document["rmse"][0], document["polynomials"]["rows"][0]
    return document["leading_terms"].pop(0)


def test_a_changed_coefficient(tampered):
    def change(document):
        document["polynomials"]["rows"][0]["coefficients"][0] += 0.1

    report = tampered(change)
    assert failures(report) == ["vanishing"]
    assert rmse(report.vanishing.witness) == pytest.approx(0.05 - report.vanishing.margin)
    assert "vanishing failed" in str(report) and "x1^2" in report.vanishing.detail


def test_a_dropped_generator(tampered):
    report = tampered(drop_first_generator)
    assert failures(report) == ["maximality"]
    assert report.maximality.witness == (2, 0)


@pytest.mark.parametrize("oracle", ["frank-wolfe", "lstsq", "svd", "gradient", FrankWolfe(1.99)], ids=str)
def test_a_vanishing_term_moved_into_the_order_ideal(tampered, oracle):
    report = tampered(lambda document: document["order_ideal"].append(drop_first_generator(document)), oracle)
    assert failures(report) == ["maximality"]
    assert report.maximality.witness.LM("grlex").exponents == (2, 0)
    assert rmse(report.maximality.witness) <= 0.05


def test_a_wrong_leading_term(tampered):
    report = tampered(lambda document: document["leading_terms"].reverse())
    assert failures(report) == ["leading_terms"]
    assert "not the largest term" in report.leading_terms.detail


def test_a_leading_term_that_divides_another(tampered):
    def change(document):
        terms = document["polynomials"]["terms"]
        terms[document["leading_terms"][-1]] = [9, 0]

    assert "multiple of the leading term x1^2" in tampered(change).leading_terms.detail


@pytest.mark.parametrize("oracle", ["lstsq", "svd"])
def test_a_generator_that_vanishes_by_being_small(tampered, oracle):
    def change(document):
        row = document["polynomials"]["rows"][0]
        row["coefficients"] = [value / 100 for value in row["coefficients"]]

    assert failures(tampered(change, oracle)) == ["leading_terms"]


def test_a_small_generator_does_not_pass_in_the_gradient_norm(tampered):
    def change(document):
        row = document["polynomials"]["rows"][0]
        row["coefficients"] = [value / 100 for value in row["coefficients"]]
        row["coefficients"][0] += 0.01

    assert failures(tampered(change, "gradient")) == ["vanishing"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda document: document.update(points=10**9), "states 1,000,000,000 points, but there are 120"),
        (lambda document: document["rmse"].__setitem__(1, document["rmse"][1] * 0.999), "is stated as"),
        (lambda document: document.update(high=[0.5, 2.0]), "outside the box"),
    ],
)
def test_an_edited_figure_on_which_the_bound_rests(tampered, change, cause):
    report = tampered(change)
    assert failures(report) == []
    assert report.stored_figures.status == "failed" and cause in report.stored_figures.detail
    assert "stored figures failed" in str(report)


def test_an_exceeded_ball(tampered):
    report = tampered(lambda document: document["oracle"].update(radius=1.5))
    assert failures(report) == ["ball"]
    assert report.ball.margin < -0.4


def test_an_order_ideal_with_a_hole(tampered):
    report = tampered(lambda document: document["order_ideal"].pop(2))
    assert "order_ideal" in failures(report)
    assert report.order_ideal.witness == (1, 0)


def test_a_ball_that_hides_nothing(tampered):
    """Under a small ball x^2 rightly joins O; claiming a larger ball makes that wrong."""
    assert failures(tampered(lambda document: document["oracle"].update(radius=5), FrankWolfe(1.2))) == [
        "maximality"
    ]


def test_the_margins_are_the_true_ones():
    ideal = vanishing_ideal(X, 0.05, oracle="lstsq", scale=None)
    values = np.prod(X[:, None, :] ** np.array(ideal.order_ideal), axis=2)
    residuals = [
        np.linalg.lstsq(values[:, :j], values[:, j], rcond=None)[1][0] for j in range(1, values.shape[1])
    ]
    report = ideal.verify(X)
    assert report.maximality.margin == pytest.approx(np.sqrt(min(residuals) / len(X)) - 0.05)
    assert report.vanishing.margin == pytest.approx(0.05 - max(map(rmse, ideal.generators)))


def test_a_close_call_is_undecided_in_floats_and_proved_exactly():
    points = np.array([[0.1], [0.4], [0.9]])
    mean = sum(map(Fraction, points[:, 0])) / 3
    variance = sum((Fraction(value) - mean) ** 2 for value in points[:, 0]) / 3
    near = float(variance) ** 0.5
    above, below = near * (1 + 1e-15), near * (1 - 1e-15)
    assert Fraction(below) ** 2 < variance < Fraction(above) ** 2
    for psi, name, good, bad in [(0.5, "vanishing", above, below), (0.2, "maximality", below, above)]:
        ideal = vanishing_ideal(points, psi, oracle="lstsq", scale=None, max_degree=1)
        for close, proved in [(good, "passed"), (bad, "failed")]:
            report = replace(ideal, psi=close).verify(points)
            assert getattr(report, name).status == "undecided" and not report.ok
            assert getattr(replace(ideal, psi=close).verify(points, exact=True), name).status == proved


def test_exact_verification_of_a_hundred_terms_and_its_limit():
    points = np.random.default_rng(0).random((1000, 8))
    ideal = vanishing_ideal(points, 0.022)
    assert len(ideal.order_ideal) > 80
    assert ideal.verify(points, exact=True).ok
    with pytest.raises(ValueError, match="5,000,000 points times terms"):
        ideal.verify(np.tile(points, (100, 1)), exact=True)
