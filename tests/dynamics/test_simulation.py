"""The parts that fits and simulations share: controls, compiled rates, and the refit on long records."""

import numpy as np
import pytest
import sympy
from scipy.integrate import solve_ivp

from polyideal._algebra.expressions import FUNCTIONS, constants, polynomial, sum_of
from polyideal._algebra.sympy_equations import to_tree
from polyideal._dynamics.known_system.polish import polish
from polyideal._fitting.flow import Run, System, rates_at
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
    found = rates_at(0.0, points[:, 0].copy(), *system.arguments(points[:, 1:], run))
    assert found == pytest.approx([float(rate.subs({x: a, y: b})) for a, b in points])


def test_polish_recovers_a_driven_oscillator_within_its_errors():
    t, true = np.arange(300) * 0.2, [-2.0, -0.3, -0.5, 1.0]
    solution = solve_ivp(
        lambda t, z: [z[1], true @ np.array([*z, z[0] ** 3, np.sin(t)])],
        t[[0, -1]],
        [1, 0],
        t_eval=t,
        rtol=1e-8,
    )
    seen = solution.y[:1].T + np.random.default_rng(0).normal(0, 0.01, (300, 1))
    rough = polynomial({(1, 0, 0): -1.8, (0, 1, 0): -0.4, (3, 0, 0): -0.6, (0, 0, 1): 0.9})
    found = polish([rough], [(t, seen, np.sin(t)[:, None])], order=2, length=100)
    errors = np.linalg.norm(found.factor, axis=1)
    assert (np.abs(np.subtract(constants(found.trees[0]), true)) < 4 * errors).all()
    assert errors.max() < 0.02
    assert found.misses == pytest.approx([0.01], rel=0.15)
