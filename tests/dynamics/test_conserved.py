from functools import cache

import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from paper_experiments.conserved import is_exact
from paper_experiments.orbits import DEVELOPED, UNSEEN, System
from polyideal import conserved_quantities

T = np.linspace(0, 12, 200)


@cache
def orbits(name, noise=0.01, count=5, samples=200, tolerance=1e-9):
    return DEVELOPED[name].orbits(np.random.default_rng(count), count, samples, noise, tolerance)


def find(name, trajectories=None, **options):
    system = DEVELOPED[name]
    options = {"functions": system.functions, "names": system.states.split(), "max_degree": 4, **options}
    return conserved_quantities(orbits(name) if trajectories is None else trajectories, **options)


@cache
def with_defaults(name):
    return find(name)


def are_exact(name, found):
    system = DEVELOPED[name]
    points = np.random.default_rng(0).uniform(system.low, system.high, (20, len(system.low)))
    plain = dict(zip(found.variables, system.symbols, strict=True))
    return [is_exact(system, each.xreplace(plain), points) for each in found.expressions]


def circles(radii, noise=0.01):
    rng = np.random.default_rng(0)
    return [r * np.c_[np.cos(T + r), np.sin(T + r)] + noise * rng.normal(size=(len(T), 2)) for r in radii]


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("Duffing", 1),
        ("Double well", 1),
        ("Pendulum", 1),
        ("Lotka-Volterra", 1),
        ("Rigid body", 2),
        ("SIR", 2),
    ],
)
def test_noisy_orbits_give_all_their_quantities(name, count):
    found = with_defaults(name)
    assert are_exact(name, found) == [True] * count and found.notes == ()
    assert found.values.shape == found.drift.shape == (5, count)


def test_keplers_three_quantities_are_short_and_independent():
    found = find("Kepler", orbits("Kepler", 0.05, 4, 500), functions=["sqrt"], max_degree=3)
    x, y, u, v = found.variables
    assert are_exact("Kepler", found) == [True] * 3 and [len(each.args) for each in found.expressions] == [
        2,
        3,
        3,
    ]
    assert found.expressions[0].coeff(x * v) == 1
    assert found.expressions[1].coeff(1 / sympy.sqrt(x**2 + y**2)) == pytest.approx(-2, abs=0.05)
    assert sympy.Matrix(found.expressions).jacobian([x, y, u, v]).subs({x: 1, y: 2, u: 3, v: 5}).rank() == 3


def test_a_polynomial_that_bends_itself_to_two_ellipses_is_not_listed():
    found = find("Kepler", orbits("Kepler", count=2), functions=["abs"], max_degree=2)
    assert are_exact("Kepler", found) == [True] and found.notes == ()


@pytest.mark.parametrize("name", ["Damped oscillator", "Damped pendulum", "Van der Pol"])
def test_a_dissipative_system_has_none(name):
    found = find(name)
    assert found.expressions == () and found.notes == () and found.values.shape == (5, 0)
    assert str(found).startswith("No conserved quantity in 5 trajectories")


def test_short_arcs_are_fitted_by_chance_and_a_remark_says_so():
    found = find("Damped, half a turn", orbits("Damped, half a turn", 0.05, 4, 500), max_degree=6)
    assert found.expressions == () and "could fit by chance" in str(found)


@pytest.mark.parametrize("kind", ["normal", "walk"])
def test_noise_conserves_nothing(kind):
    steps = np.random.default_rng(0).normal(size=(4, 150, 2))
    assert (
        conserved_quantities(steps if kind == "normal" else steps.cumsum(axis=1), max_degree=4).expressions
        == ()
    )


def test_a_series_in_place_of_a_cosine_has_a_note_that_names_functions():
    assert any(
        "v^2 - 19.6" in note and 'functions="auto"' in note for note in find("Pendulum", functions=None).notes
    )


def test_one_trajectory_says_what_cannot_be_told():
    found = conserved_quantities(circles([2])[0], max_degree=2)
    assert found.values == pytest.approx(np.array([[4]]), rel=0.01)
    assert "cannot be told from the shape of this one orbit" in found.notes[0]


def test_a_relation_with_one_value_is_no_conserved_quantity():
    found = conserved_quantities(circles([1, 1, 1]), max_degree=2)
    assert found.expressions == () and "has the same value on all the trajectories" in str(found)


def test_a_solvers_drift_adds_no_term_and_is_named():
    found = find("Duffing", orbits("Duffing", 0, 3, 500, 1e-3))
    assert are_exact("Duffing", found) == [True] and "only nearly conserved" in found.notes[0]


def test_values_and_drift():
    fading = [X * np.exp(-0.0005 * T)[:, None] for X in circles([1, 2, 3], 0)]
    found = conserved_quantities(fading, max_degree=2)
    assert found.values[:, 0] == pytest.approx(np.array([1, 4, 9]) * np.exp(-0.006), rel=1e-3)
    assert found.drift[:, 0] == pytest.approx(-0.009 * found.values[:, 0], rel=0.05)


@pytest.mark.parametrize("name", ["Duffing", "Lotka-Volterra"])
def test_samples_too_far_apart_to_measure_the_noise(name):
    assert are_exact(name, find(name, orbits(name, 0.002, 12, 25))) == [True]


def test_the_two_sides_of_collisions_give_momentum():
    rng = np.random.default_rng(0)
    before, kicks = rng.normal(size=(40, 2)), rng.normal(size=(40, 1))
    pairs = np.stack([before, before + kicks * [3, -1]], axis=1) + 0.005 * rng.normal(size=(40, 2, 2))
    found = conserved_quantities(pairs, max_degree=2, names=["u", "v"])
    assert [float(each.coeff(found.variables[1])) for each in found.expressions] == pytest.approx(
        [3], rel=0.01
    )


def test_a_parameter_beside_the_states():
    runs = [
        np.c_[r * np.cos(T * k**0.5), r * k**0.5 * np.sin(T * k**0.5), np.full(len(T), k)]
        for r, k in [(1, 1), (2, 2), (1, 3), (3, 0.5)]
    ]
    assert "Q1 = k\n  Q2 = v^2 + x^2*k\n" in str(
        conserved_quantities(runs, max_degree=3, names=["x", "v", "k"])
    )


@pytest.mark.filterwarnings("error")
def test_a_parameter_with_two_settings_whose_powers_repeat_each_other():
    runs = [
        np.c_[X * [1, k**0.5], np.full(len(T), k)]
        for k, X in zip([1, 2, 1, 2], circles([1, 2, 3, 1.5]), strict=True)
    ]
    found = conserved_quantities(runs, max_degree=4, names=["x", "v", "k"])
    assert str(found.expressions[0]) == "k" and len(found.expressions) == 2
    for k in (1, 2):
        ends = found.evaluate([[1, 0, k], [0, k**0.5, k]])[:, 1]
        assert ends[0] == pytest.approx(ends[1], rel=0.01)


def test_frames_with_row_numbers_missing_cells_and_spikes():
    frames = [pd.DataFrame(X, columns=["x", "v"], copy=True) for X in orbits("Duffing")]
    frames[0].loc[[5, 50], "x"], frames[1].loc[[20, 90], "v"] = np.nan, 40
    found = find("Duffing", [frame.assign(rownames=np.arange(200) + 1) for frame in frames], names=None)
    assert are_exact("Duffing", found) == [True] and found.notes == ()
    assert all(
        words in str(found) for words in ("rownames (row numbers)", "2 spikes, in v", "2 rows with missing")
    )


def test_standard_errors_match_the_scatter_between_samples():
    clean, rng, scores = circles([1, 1.5, 2], 0), np.random.default_rng(1), []
    for _ in range(8):
        found = conserved_quantities(
            [X + 0.05 * rng.normal(size=X.shape) for X in clean], functions=["abs"], max_degree=2
        )
        term = found.variables[1] ** 2
        scores.append((float(found.expressions[0].coeff(term)) - 1) / found.standard_errors[0][term])
    assert 0.5 < np.sqrt(np.mean(np.square(scores))) < 1.7


@settings(max_examples=2)
@given(st.permutations(range(5)), st.booleans(), st.lists(st.integers(-30, 30), min_size=2, max_size=2))
def test_order_units_jitter_and_an_unrelated_state_change_nothing(order, swap, powers):
    rng, units, columns = (
        np.random.default_rng(0),
        np.r_[10.0 ** np.array(powers), 1],
        [2, 1, 0] if swap else [0, 1, 2],
    )
    runs = [
        np.c_[X, rng.normal(size=len(X))] * units * (1 + 1e-15 * rng.normal(size=(len(X), 3)))
        for X in orbits("Duffing")
    ]
    found = conserved_quantities(
        [runs[k][:, columns] for k in order],
        functions=["abs"],
        max_degree=4,
        names=np.array(["x", "v", "w"])[columns],
    )
    assert (
        sorted(map(str, found.standard_errors[0])) == ["v**2", "x**2", "x**4"] and len(found.expressions) == 1
    )
    ratios = found.values[:, 0] / units[1] ** 2 / with_defaults("Duffing").values[order, 0]
    assert ratios == pytest.approx(np.ones(5), rel=0.01)


@pytest.mark.parametrize(
    ("trajectories", "options", "message"),
    [
        ([np.ones((30, 2)), np.ones((30, 3))], {}, "Trajectory 1 .* Expected 2 columns"),
        ([np.ones((30, 2)), np.ones((1, 2))], {}, "Trajectory 1 .* under 2 complete rows"),
        ([np.ones((3, 2))] * 2, {}, "too few samples: 6"),
        ([np.ones((50, 31))], {}, "31 states, and the limit is 30"),
        (circles([1, 2]), {"functions": ["gamma"]}, "'gamma' is not known"),
        (circles([1, 2]), {"max_degree": 0}, "max_degree must be at least 1"),
        ([X * 1e200 for X in circles([1, 2])], {"max_degree": 2}, "rescale the states"),
    ],
)
def test_bad_input_names_the_cause(trajectories, options, message):
    with pytest.raises(ValueError, match=message):
        conserved_quantities(trajectories, **options)


def test_a_function_of_a_quantity_that_is_flat_on_one_orbit_is_not_preferred():
    system = DEVELOPED["Rock-paper-scissors"]
    found = conserved_quantities(system.orbits(np.random.default_rng(1), 6, 400, 0.02), names=list("abc"))
    assert "Q1 = a*b*c\n" in str(found) and found.notes == ()


def test_weak_damping_is_named_and_not_blamed_on_polynomials():
    (note,) = conserved_quantities(
        [X * np.exp(-T / 600)[:, None] for X in circles([1, 2, 3])], max_degree=2
    ).notes
    assert "only nearly conserved" in note


@pytest.mark.filterwarnings("error")
def test_states_at_rest():
    found = conserved_quantities([np.full((30, 2), k) for k in (1, 2.5, 3)], max_degree=2)
    assert found.values.tolist() == [[1], [2.5], [3]]


def test_a_long_sum_that_nearly_repeats_a_known_quantity_is_not_listed():
    orbits = DEVELOPED["Kepler, polar"].orbits(np.random.default_rng(2), 6, 400, 0.05)
    found = conserved_quantities(orbits, functions="auto", names=list("rvw"))
    assert list(map(str, found.expressions)) == ["r**2*w"]


def test_a_sum_that_bends_itself_to_decays_is_not_listed():
    chain = System("a b", "-1.3*a, 1.3*a - 0.47*b", "", [0.5, 0], [2, 1], 1)
    found = conserved_quantities(chain.orbits(np.random.default_rng(35), 4, 200, 0.03), functions="auto")
    assert found.expressions == ()


def test_a_sum_on_arcs_that_never_turn_back_is_doubted():
    falls = System("x v", "v, -1 - x", "", [0, -1], [2, 1], 1).orbits(np.random.default_rng(0), 6, 200, 0.002)
    assert [each.kind for each in conserved_quantities(falls, max_degree=2).doubts] == ["arcs"]


def test_an_epidemic_has_its_two_quantities_and_no_third():
    system = UNSEEN["SEIR"]
    orbits = system.orbits(np.random.default_rng(101), 6, 100, 0)
    found = conserved_quantities(orbits, functions=["log", "sqrt"], max_degree=2, names=list("SEIR"))
    assert "Q1 = R + 0.3333*log(S)\n  Q2 = S + E + I + R\nQ1 " in str(found) and not found.doubtful


def test_a_sum_that_bends_to_arcs_hides_no_quantity_of_a_noisy_epidemic():
    orbits = UNSEEN["SEIR"].orbits(np.random.default_rng(101), 6, 400, 0.05)
    found = conserved_quantities(orbits, functions=["log"], max_degree=4, names=list("SEIR"))
    assert [sorted(map(str, each)) for each in found.standard_errors] == [["R", "log(S)"], list("EIRS")]


def test_a_far_closer_sum_wins_on_sparse_samples():
    found = find("Sextic well", orbits("Sextic well", 0.01, 4, 30), max_degree=6)
    assert are_exact("Sextic well", found) == [True]


def test_one_wild_sample_does_not_choose_between_two_forms():
    runs = [X.copy() for X in orbits("Lotka-Volterra", 0.005, 4, 10)]
    runs[0][3] += 0.04 * np.vstack(runs).std(axis=0)
    found = find("Lotka-Volterra", runs)
    assert are_exact("Lotka-Volterra", found) == [True]


def test_a_narrow_swing_does_not_tell_a_cosine_from_a_square():
    swings = System("x v", "v, -sin(x)", "", [0.1, 0], [0.5, 0.1], 20).orbits(
        np.random.default_rng(3), 4, 300, 0.02
    )
    assert "rival" in [each.kind for each in conserved_quantities(swings, functions="auto").doubts]


def test_a_column_that_numbers_the_runs_is_no_quantity_and_hides_none():
    frames = [
        pd.DataFrame(X, columns=["x", "y"]).assign(run=k) for k, X in enumerate(orbits("Lotka-Volterra"))
    ]
    found = find("Lotka-Volterra", frames, names=None, functions=["log"], max_degree=2)
    assert [sorted(map(str, each)) for each in found.standard_errors] == [["log(x)", "log(y)", "x", "y"]]
    assert not found.doubtful and "run only numbers the trajectories" in str(found)


def test_a_sensor_with_another_bias_in_each_run_is_doubted():
    biased = [X + [0.007 * (-1) ** k, 0] for k, X in enumerate(circles([1, 1.5, 2, 2.5]))]
    assert conserved_quantities(biased, max_degree=2).doubtful


def test_biases_of_twice_the_noise_neither_hide_a_quantity_nor_lengthen_it():
    runs, rng = orbits("Duffing"), np.random.default_rng(0)
    found = find("Duffing", [X + 0.02 * np.vstack(runs).std(axis=0) * rng.normal(size=2) for X in runs])
    assert are_exact("Duffing", found) == [True] and [each.kind for each in found.doubts] == ["groups"]


def swinging(force, amplitudes):
    t, rng = np.linspace(0, 20, 200), np.random.default_rng(0)
    runs = (
        solve_ivp(lambda _, z: (z[1], force(z[0])), (0, 20), (a, 0), t_eval=t, rtol=1e-9) for a in amplitudes
    )
    return [run.y.T + 0.02 * run.y.std(axis=1) * rng.normal(size=(200, 2)) for run in runs]


def test_a_pendulum_of_moderate_swing_gets_its_cosine_and_no_series():
    found = conserved_quantities(
        swinging(lambda x: -np.sin(x), (0.5, 1, 1.6)), functions="auto", names=["x", "v"]
    )
    assert sorted(map(str, found.standard_errors[0])) == ["cos(x)", "v**2"] and not found.doubtful


def test_the_series_of_a_morse_potential_is_doubted():
    found = conserved_quantities(
        swinging(lambda x: 2 * np.expm1(-x) * np.exp(-x), (0.2, 0.4, 0.6)), max_degree=4
    )
    assert "truncated" in [each.kind for each in found.doubts]


@pytest.mark.parametrize("seed", range(2))
def test_small_swings_do_not_pass_for_a_spring_without_a_doubt(seed):
    def swing(angle):
        motion = solve_ivp(lambda t, z: [z[1], -4 * np.sin(z[0])], (0, 12), [angle, 0], t_eval=T, rtol=1e-9)
        return rng.normal(motion.y.T, 0.012)

    rng = np.random.default_rng(seed)
    found = conserved_quantities([swing(angle) for angle in (0.2, 0.4, 0.6)], names=["x", "v"])
    assert [doubt for doubt in found.doubts if doubt.kind == "excluded" and "cos(x)" in doubt]
