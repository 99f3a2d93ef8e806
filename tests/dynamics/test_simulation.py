"""The parts that fits and simulations share: controls, compiled rates, and the refit on long records."""

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp

from polyideal import identify_dynamics, load
from polyideal._algebra.expressions import FUNCTIONS, sum_of
from polyideal._algebra.sympy_equations import to_tree
from polyideal._fitting.flow import Run, System
from polyideal._results.simulation import interpolate_controls

x, y = sympy.symbols("x y")
CALLS = [getattr(sympy, name.replace("abs", "Abs"))(x) for name in sorted({*FUNCTIONS} - {"", "pi"})]
CHOICES = [
    sympy.Piecewise((x, sympy.Rel(x, y, sign)), (y + 1, True)) for sign in ["<", "<=", ">", ">=", "=="]
]


def test_a_smooth_control_is_a_spline_and_one_that_steps_is_held():
    t = np.arange(60.0)
    steps = np.repeat([0, 2, -1], 20) + np.random.default_rng(0).normal(0, 1e-3, 60)
    values = np.c_[np.sin(t / 2), np.exp(-((t - 30) ** 2) / 18), steps, t == 7]
    values[3, 2] = np.nan
    between = t[4:-4] + 0.5
    found = interpolate_controls(t, values)(between)
    assert found[:, 0] == pytest.approx(np.sin(between / 2), abs=1e-3)
    assert found[:, 1] == pytest.approx(np.exp(-((between - 30) ** 2) / 18), abs=1e-3)
    assert np.array_equal(found[:, 2:], values[4:-4, 2:])


@pytest.mark.parametrize(
    "rate", [*CALLS, *CHOICES, x**y, sympy.pi * x**3 / y**2 - x**-5, sympy.Max(x, y) - sympy.Min(x, 2 * y)]
)
def test_compiled_rates_agree_with_sympy(rate):
    system = System((to_tree(rate, ["x", "t", "y"]),), (sum_of(),), np.ones(1), np.ones(1), 0)
    run = Run(np.zeros(1), interpolate_controls(np.zeros(1), np.empty((1, 0))), np.zeros(1))
    points = np.array([[0.3, 0.7], [0.5, 0.5], [0.9, 0.2]])
    found = [system.rate_function(point[1:], run)(0.0, point[:1].copy())[0] for point in points]
    assert found == pytest.approx([float(rate.subs({x: a, y: b})) for a, b in points])


def test_a_coarse_record_is_refitted_on_its_simulation_within_its_errors():
    t, true = np.arange(300) * 0.7, np.array([-2.0, -0.3, -0.5, 1.0])

    def push(t):
        return np.sin(t) + np.cos(0.43 * t)

    def rates(t, z):
        return z[1], true @ [*z, z[0] ** 3, push(t)]

    exact = solve_ivp(rates, t[[0, -1]], [1, 0], "DOP853", t, rtol=1e-8).y[0]
    seen = exact + np.random.default_rng(0).normal(0, 0.003, 300)
    model = identify_dynamics(seen, t, ode_order=2, controls=push(t), max_degree=3, names=["x", "u"])
    table = model.constants.set_index("name").loc[["x'': x", "x'': x'", "x'': x^3", "x'': u"]]
    assert (abs(table.value - true) < 4 * table.standard_error).all() and table.standard_error.max() < 0.02
    assert np.std(model.simulate([1, 0], t, push(t))[:, 0] - seen) == pytest.approx(0.003, rel=0.3)


@pytest.mark.parametrize("hold", [1, 25])
def test_a_control_that_is_held_between_samples_is_held_in_the_simulation_too(hold, tmp_path):
    u, x = np.repeat(np.random.default_rng(0).standard_normal(500 // hold), hold), [0.0]
    for value in u[:-1]:
        x.append(value + (x[-1] - value) * np.exp(-0.05))
    identify_dynamics(x, 0.05, controls=u, max_degree=2).save(tmp_path / "model.json")
    model = load(tmp_path / "model.json")
    assert dict(model.equations[0].terms()) == pytest.approx({(1, 0): -1, (0, 1): 1}, rel=0.03)
    np.testing.assert_allclose(model.simulate([0], 0.05 * np.arange(40), u[:40])[:, 0], x[:40], atol=0.005)
