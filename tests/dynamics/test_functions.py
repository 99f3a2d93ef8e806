import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from paper_experiments import fput
from paper_experiments.odebench import TIMES, Benchmark
from paper_experiments.systems import STANDARD, System, with_noise
from polyideal import identify_dynamics, load

PENDULUM = Benchmark("pendulum", ["x_1", "-4*sin(x_0)"], [[2, 0]])
UPTAKE = Benchmark("uptake", ["1.5 - 2.5*x_0/(0.7 + x_0)"], [[6], [0.01]])
x, v = PENDULUM.symbols


def fit(system, noise=0.01, **arguments):
    return identify_dynamics(system.sample(noise), TIMES, names=map(str, system.symbols), **arguments)


def is_recovered(system, model):
    return all(system.recovers(state, found) for state, found in enumerate(model.expressions))


@pytest.mark.parametrize(
    ("equations", "starts", "noise", "functions"),
    [
        (PENDULUM.equations, PENDULUM.starts, 0.02, "auto"),
        (["0.9*x_0**0.75 - 0.5*x_0"], [[0.1], [25]], 0, ["log"]),
        (["0.5*x_0 - 0.2*x_0*log(x_0)"], [[0.3], [40]], 0, ["log"]),
        (["1/(1 + 1.65*exp(-1.04*x_0)) - 0.5"], [[0.8], [0.02]], 0, ["exp"]),
        (["2.4*x_0**3/(8 + x_0**3) - 0.5*x_0"], [[1.7], [1.3]], 0, ["sqrt"]),
    ],
)
def test_equations_with_functions_are_recovered_with_no_note(equations, starts, noise, functions):
    system = Benchmark("", equations, starts)
    model = fit(system, noise, functions=functions)
    assert is_recovered(system, model) and model.notes == ()


def test_constants_and_errors_agree_with_shooting():
    runs, model = UPTAKE.sample(0.01), fit(UPTAKE, functions=["exp"])
    assert is_recovered(UPTAKE, model)

    def misses(p):
        system = System(lambda x: [p[0] - p[1] * x / (p[2] + x)], (), 10)
        return np.concatenate([system.solve(TIMES, [s]) - run for s, run in zip(p[3:], runs, strict=True)])[
            :, 0
        ]

    shot = least_squares(misses, [1.5, 2.5, 0.7, 6, 0.01], diff_step=1e-6, x_scale="jac", max_nfev=4)
    errors = np.sqrt(np.diag(np.linalg.inv(shot.jac.T @ shot.jac)) * np.mean(shot.fun**2))
    (pole,) = sympy.solve(sympy.denom(sympy.together(model.expressions[0])))
    assert -float(pole) == pytest.approx(shot.x[2], abs=0.3 * errors[2])
    shares = model.constants.standard_error / model.constants.value.abs()
    assert any(share == pytest.approx(errors[2] / shot.x[2], rel=0.15) for share in shares)


@settings(max_examples=1, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 1000), st.floats(30, 100))
def test_the_order_of_columns_their_units_and_rounding_change_no_form(seed, unit):
    (X,) = PENDULUM.sample(0.01)
    X = X[::2] * (1 + 1e-15 * np.random.default_rng(seed).standard_normal((250, 2)))
    model = identify_dynamics(X[:, ::-1] * [unit, 1], TIMES[::2], names=["x_1", "x_0"], functions=["sin"])
    assert float(model.expressions[0] / sympy.sin(x)) == pytest.approx(-4 * unit, rel=0.01)
    assert float(model.expressions[1] / v) == pytest.approx(1 / unit, rel=0.01)


def test_a_list_allows_only_its_functions():
    model = fit(Benchmark("", ["0.2 - sin(x_0)"], [[-2.7], [1.7]]), functions=["exp"])
    assert not model.expressions[0].has(sympy.sin, sympy.cos)
    with pytest.raises(ValueError, match="'sine' is not known"):
        fit(PENDULUM, functions=["sine"])


def test_a_polynomial_system_stays_polynomial():
    t = np.linspace(0, 20, 120)
    X = with_noise(STANDARD["Duffing"].solve(t), 0.05, 0)
    assert identify_dynamics(X, t, functions="auto").equations == identify_dynamics(X, t).equations


def test_second_order_with_a_control():
    t = np.linspace(0, 15, 200)
    angle = System(lambda x, v, s: (v, -2 * np.sin(x) + 0.5 * np.cos(s), 1), (1.5, 0, 0), 15).solve(t)[:, 0]
    model = identify_dynamics(angle, t, ode_order=2, controls=np.cos(t), functions=["sin"], names=["x", "u"])
    assert "x'' = 0.5*u - 2*sin(x)\n" in str(model)


def test_forcing_by_time(tmp_path):
    t = np.linspace(3, 18, 150)
    clean = 4 * np.exp(3 - t) + (np.sin(2 * t) - 2 * np.cos(2 * t)) / 5 * 3  # x' = -x + 3 sin 2t
    identify_dynamics(with_noise(clean, 0.01, 0), t, functions=["sin"]).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert [str(symbol) for symbol in model.variables] == ["x1", "t"] and not model.doubtful
    np.testing.assert_allclose(model.predict([[1, np.pi / 4]]), [[2]], rtol=0.02)
    np.testing.assert_allclose(model.simulate(clean[50], t[50:])[:, 0], clean[50:], atol=0.02)


def test_the_silverbox_circuit_is_simulated_to_half_a_millivolt(data):
    train, test = (pd.read_csv(data / f"rigs/silverbox_{name}.csv") for name in ("train", "test_multisine"))
    train, test = train[:3000], test[:900]
    model = identify_dynamics(train[["y"]], train.t, ode_order=2, controls=train[["u"]], max_degree=3)
    misses = model.simulate([test.y[0], 0], test.t, test[["u"]])[:, 0] - test.y
    assert np.sqrt(np.mean(misses[500:] ** 2)) < 5e-4


@pytest.mark.parametrize(
    ("equations", "starts", "functions"),
    [
        (["x_1", "-3*x_0 - 0.3*sign(x_1)"], [[4, 0], [-3, 2]], ["abs", "tanh"]),
        (["x_1", "-0.15*x_1 - 2*x_0 - 1.2*Abs(x_0 - 0.7)"], [[3, 0], [-1, 3]], ["abs"]),
        (["1.2 - 0.8*x_0", "2*exp(-0.7*x_0*x_1) - 0.5*x_1"], [[4, 0.1], [0.1, 3]], ["exp"]),
        (["1 - 0.4*x_0", "2*x_0*x_1/(1 + 0.5*x_0 + 0.8*x_1) - x_1"], [[9, 0.1], [0.1, 6]], ["sqrt"]),
    ],
    ids=["friction", "pieces", "a function of a product", "a sum below"],
)
def test_more_right_hand_sides(equations, starts, functions):
    system = Benchmark("", equations, starts)
    assert is_recovered(system, fit(system, 0.003, functions=functions))


def test_a_double_pendulum_is_two_relations_among_its_accelerations(tmp_path):
    def rates(a, b, u, v):
        mass = [[1, 0.5 * np.cos(a - b)], [0.9 * np.cos(a - b), 1]]
        forces = [-6 * np.sin(a) - 0.5 * v**2 * np.sin(a - b), -5 * np.sin(b) + 0.9 * u**2 * np.sin(a - b)]
        return u, v, *np.linalg.solve(mass, forces)

    system, t = System(rates, (1.5, -0.5, 0, 0), 12), np.linspace(0, 8, 300)
    found = identify_dynamics(
        system.solve(t)[:, :2], t, ode_order=2, max_degree=2, functions=["sin", "cos"], names=["a", "b"]
    )
    found.save(tmp_path / "model.json")
    model, point = load(tmp_path / "model.json"), [2, 0.3, -1, 3]
    assert "0.5*b''*cos(a - b)" in str(model) and [str(each) for each in model.variables] == [
        "a",
        "b",
        "a'",
        "b'",
    ]
    np.testing.assert_allclose(model.predict([point])[0], rates(*point)[2:], rtol=2e-3)
    np.testing.assert_allclose(
        sympy.lambdify(model.variables, model.expressions)(*point), rates(*point)[2:], rtol=2e-3
    )
    np.testing.assert_allclose(model.simulate(system.start, t[:60]), system.solve(t)[:60], atol=0.01)


def test_a_measured_pendulum_gets_its_sine_and_no_terms_for_the_misfit(data):
    table = pd.read_csv(data / "rigs/pendulum_single_train.csv")[:12_000:10]
    runs = [run for _, run in table.groupby("segment")]
    model = identify_dynamics(
        [run[["theta"]] for run in runs], [run.t for run in runs], ode_order=2, functions=["sin"]
    )
    assert float(model.expressions[0].coeff(sympy.sin(model.variables[0]))) == pytest.approx(64.2, rel=0.01)
    assert len(model.constants) <= 2


def test_given_derivatives():
    X = np.random.default_rng(0).uniform(0.1, 5, (300, 1))
    rates = with_noise(3 * np.exp(-1.5 * X) - 0.4 * X, 0.01, 0)
    (found,) = identify_dynamics(X, derivatives=rates, functions=["exp"], names=["x_0"]).expressions
    assert Benchmark("", ["3*exp(-1.5*x_0) - 0.4*x_0"], [[0.1], [5]]).recovers(0, found)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_by_default_a_pendulum_stays_polynomial_and_a_note_names_functions(noise):
    model = fit(PENDULUM, noise)
    assert all(equation.is_Poly for equation in model.equations)
    assert any("sin(x_0)" in note and 'functions="auto"' in note for note in model.notes)


def test_a_close_approximation_is_found_out_on_other_stretches():
    model = fit(Benchmark("", ["0.4*x_0 - 0.004*x_0**2 - 0.24*x_0/(x_0 + 50)"], [[21], [44]]), 0)
    assert model.residuals[0] < 1e-3 and any("stretch" in note for note in model.notes)


def test_exact_data_need_an_exact_equation():
    t = np.linspace(0, 30, 400)
    ripple = System(lambda x, v: (v, (1 - x**2) * v - x + 0.02 * np.sin(9 * x)), (2, 0), 30)
    assert "inexact" in [each.kind for each in identify_dynamics(ripple.solve(t), t, max_degree=3).doubts]


def test_a_long_polynomial_in_one_variable_is_doubted_unless_it_is_exact():
    quartic = Benchmark("", ["0.5 + x_0 - 2*x_0**2 + 1.5*x_0**3 - 0.4*x_0**4"], [[-0.2], [2.6]])
    assert fit(quartic, 0).notes == ()
    assert fit(quartic, 0.002).doubtful


def test_a_weak_constant_is_found_or_doubted():
    harvest = Benchmark("", ["0.4*x_0 - 0.004*x_0**2 - 0.3"], [[14.3], [34.2]])
    for seed in range(2):
        model = identify_dynamics(harvest.sample(0.01, seed), TIMES, names=["x_0"])
        assert is_recovered(harvest, model) or model.notes


def test_a_parabola_that_stands_in_for_gompertz_growth_says_so():
    model = fit(Benchmark("", ["0.032*x_0*log(2.29*x_0)"], [[1.73], [9.5]]))
    assert any("log(x_0)" in note or "log(2." in note for note in model.notes)


def test_an_expression_that_bends_to_exact_data_says_so():
    system = Benchmark("", ["0.2*x_0**1.2*(1 - x_0) - 0.8*x_0*(1 - x_0)**1.2"], [[0.83], [0.34]])
    model = fit(system, 0, functions=["sqrt"])
    assert is_recovered(system, model) or model.doubtful


def test_a_quotient_with_two_states_below():
    rates = [
        "0.2*x_0*(1 - x_0/50) - 0.004*x_0*x_1 - 0.015*x_0*x_1**2/(x_1 + 0.6*x_0)",
        "1 + 0.002*x_0 - 0.12*x_1",
    ]
    # Ten times the rates on [0, 10] are the same trajectory as on [0, 100].
    system = Benchmark("", [f"10*({rate})" for rate in rates], [[5, 1]])
    model = fit(system, 0, functions=["sqrt"])
    assert is_recovered(system, model) or model.doubtful


def test_sines_of_differences_do_not_replace_the_cubes_that_they_imitate():
    assert set(fput.second_equation(2, functions=["sin"], max_degree=3)) == set(fput.true_equations(3)[1])


def test_a_state_that_is_all_noise_about_one_level_gets_no_function():
    rng = np.random.default_rng(4)
    found = identify_dynamics(np.c_[rng.poisson(0.3, 15), rng.normal(size=15)], 1.0, functions="auto")
    assert not any(expression.free_symbols for expression in found.expressions)
