import numpy as np
import pytest
import sympy

from paper_experiments.maps_and_rings import orbit
from paper_experiments.systems import recovered, terms_of, with_noise
from polyideal import identify_dynamics


def found(model):
    return [terms_of(equation) for equation in model.equations]


LOGISTIC = orbit(lambda x: [3.9 * x * (1 - x)], [0.3])
HENON = orbit(lambda x, y: [1 - 1.4 * x**2 + y, 0.3 * x], [0.1, 0.1])


@pytest.mark.parametrize("noise", [0, 0.02])
@pytest.mark.parametrize(
    ("X", "truth"),
    [(LOGISTIC, [{(1,): 3.9, (2,): -3.9}]), (HENON, [{(0, 0): 1, (2, 0): -1.4, (0, 1): 1}, {(1, 0): 0.3}])],
)
def test_the_logistic_and_henon_maps_are_recovered(X, truth, noise):
    model = identify_dynamics(with_noise(X, noise, 0), discrete=True)
    assert recovered(found(model), truth, 0.02 if noise else 1e-9) and model.notes == ()
    np.testing.assert_allclose(model.noise / X.std(axis=0), noise, rtol=0.3, atol=1e-9)


def test_lags_stand_in_for_a_hidden_state():
    model = identify_dynamics(HENON[:, 0], discrete=True, ode_order=2, names=["x"])
    assert "x[n+1] = -1.4*x[n]^2 + 0.3*x[n-1] + 1\n" in str(model)
    assert [str(symbol) for symbol in model.variables] == ["x", "x[n-1]"]


def test_measurement_noise_is_corrected_for_in_a_linear_map():
    X, truth = with_noise(np.cos(0.4 * np.arange(800)), 0.1, 0), [{(1, 0): 2 * np.cos(0.4), (0, 1): -1}]
    arguments = {"discrete": True, "ode_order": 2, "max_degree": 1}
    assert recovered(found(identify_dynamics(X, **arguments)), truth, 0.03)
    assert not recovered(found(identify_dynamics(X, noise=0, **arguments)), truth, 0.08)


def test_a_disturbance_that_drives_the_map_is_not_taken_for_measurement_noise():
    u, shocks = np.random.default_rng(0).standard_normal((2, 1000))
    x = [0.0]
    for push in (0.5 * u + 0.3 * shocks)[:-1]:
        x.append(0.8 * x[-1] + push)
    model = identify_dynamics(x, controls=u, discrete=True)
    assert recovered(found(model), [{(1, 0): 0.8, (0, 1): 0.5}], 0.05) and not model.noise.any()


def test_no_step_is_taken_across_orbits_or_missing_rows():
    X = LOGISTIC[:60].copy()
    X[20] = np.nan
    model = identify_dynamics([X, LOGISTIC[200:230]], discrete=True)
    assert recovered(found(model), [{(1,): 3.9, (2,): -3.9}], 1e-9)


def test_a_map_with_a_function():
    X = with_noise(orbit(lambda x: [x * np.exp(2.8 * (1 - x))], [0.3], 300), 0.01, 0)
    (found,) = identify_dynamics(X, discrete=True, functions="auto", names=["x"]).expressions
    x = sympy.Symbol("x")
    assert float(sympy.simplify(sympy.log(found / x).diff(x))) == pytest.approx(-2.8, rel=0.02)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"discrete": "yes"}, "True or False"), ({"discrete": True, "ode_order": 13}, "at most 12")],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        identify_dynamics(LOGISTIC, **arguments)
